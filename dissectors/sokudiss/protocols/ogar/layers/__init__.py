"""The messages of OgarII: its two protocol families, and the WebSocket around them."""

from sokudiss.layout import by_class_name, layouts_in
from sokudiss.protocols.ogar.layers import common, legacy_client, legacy_server, modern, websocket

LAYOUTS = layouts_in(common, modern, legacy_client, legacy_server, websocket)
globals().update(by_class_name(LAYOUTS))

# Where two modules use one name, the modern protocol's class keeps it, or else the client's.
LegacyBorder, LegacyCamera = legacy_server.Border, legacy_server.Camera
ServerChat, ServerChatWide = legacy_server.Chat, legacy_server.ChatWide
WebSocketPing, WebSocketPong = websocket.Ping, websocket.Pong
