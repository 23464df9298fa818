"""Ways to show messages and reports."""
