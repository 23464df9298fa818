"""A synthetic, event-driven network, captured at every machine with one clock in seconds."""
