"""The messages of OgarII: its two protocol families, and the WebSocket around them."""

from sokudiss.layout import layouts_in
from sokudiss.protocols.ogar.layers import common, legacy_client, legacy_server, modern, websocket

LAYOUTS = layouts_in(common, modern, legacy_client, legacy_server, websocket)
