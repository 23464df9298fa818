"""Files, pipes and interfaces in, frames out; and writing pcapng."""
