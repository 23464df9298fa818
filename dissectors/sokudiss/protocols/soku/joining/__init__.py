"""How a player or a spectator got in, or why it did not."""
