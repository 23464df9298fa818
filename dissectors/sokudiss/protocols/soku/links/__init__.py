"""Traffic between two peers after a join: host and client, or a spectator and its parent."""
