"""Frames in; datagrams, ordered stream bytes and holes out."""
