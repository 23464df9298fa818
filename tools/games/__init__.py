"""Synthetic traffic for each game, built with its own layouts."""
