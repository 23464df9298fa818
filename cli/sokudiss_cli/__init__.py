"""The sokudiss command."""
