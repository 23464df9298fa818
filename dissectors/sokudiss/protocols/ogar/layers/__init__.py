"""The messages of OgarII: its two protocol families, and the WebSocket around them."""
