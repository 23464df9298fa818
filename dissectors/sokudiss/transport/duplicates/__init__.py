"""Packets that a capture holds more than once: finding them, and keeping one vantage point."""
