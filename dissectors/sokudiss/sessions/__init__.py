"""What a protocol builds on to turn messages into sessions and findings."""
