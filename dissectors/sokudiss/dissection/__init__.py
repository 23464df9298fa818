"""What a protocol builds on to turn payloads into messages."""
