"""Reassembling matches, and getting them back out of the capture."""
