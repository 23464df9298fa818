"""The three-pane terminal browser."""
