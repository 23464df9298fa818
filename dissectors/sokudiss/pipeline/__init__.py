"""Joins the layers: frames in; messages, sessions and findings out."""
