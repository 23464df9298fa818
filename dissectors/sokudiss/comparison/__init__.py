"""One game, captured on several machines: finding the same packets in each file."""
