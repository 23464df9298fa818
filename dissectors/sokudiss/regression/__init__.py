"""Captures as regression tests."""
