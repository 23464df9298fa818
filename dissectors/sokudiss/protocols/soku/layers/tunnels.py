"""Tools that get the game through NAT: IPv6Map, Autopunch and Proxypunch."""

from sokudiss.layout import U8, U16BE, Bool, Group, IPv4, IPv6, Layout, Padding, Traffic, WireField
from sokudiss.protocols.soku.layers.common import packet_type
from sokudiss.protocols.soku.layers.joining import child_id, port_hint

AUTOPUNCH_PORT = 14763
PROXYPUNCH_DATA = b"\xcc"
"""Followed by one of the game's datagrams."""


class Address6(Layout):
    line = "[{address}]:{port}"
    fields_desc = [IPv6("address", doc="IP address"), U16BE("port", passing=True, doc="UDP port")]


def _ipv6map(kind: int) -> list[WireField]:
    return [packet_type(0x36), U8("ipv6map_type", kind, doc="IPv6Map's sub-type")]


def _ipv6map_punch(kind: int) -> list[WireField]:
    return [
        *_ipv6map(kind),
        Bool("is_response", doc="Whether it answers a request"),
        Group("address", Address6, doc="The node that wants to be contacted"),
    ]


class Ipv6MapPing(Layout):
    message_name = "IPV6MAP_PING"
    answered_by = ["IPV6MAP_PONG"]
    traffic = Traffic.INCIDENTAL
    line = ""
    fields_desc = [*_ipv6map(0)]


class Ipv6MapPong(Layout):
    message_name = "IPV6MAP_PONG"
    traffic = Traffic.INCIDENTAL
    line = ""
    fields_desc = [*_ipv6map(1)]


class Ipv6MapPunchToRelay(Layout):
    message_name = "IPV6MAP_PUNCH_TO_RELAY"
    traffic = Traffic.INCIDENTAL
    line = "{address}"
    fields_desc = [*_ipv6map_punch(2)]


class Ipv6MapPunchFromRelay(Layout):
    message_name = "IPV6MAP_PUNCH_FROM_RELAY"
    traffic = Traffic.INCIDENTAL
    line = "{address}"
    fields_desc = [*_ipv6map_punch(3)]


class Ipv6MapHello(Layout):
    message_name = "IPV6MAP_HELLO"
    traffic = Traffic.ROUTINE
    line = "to {peer_address} for {target_address}"
    fields_desc = [
        *_ipv6map(4),
        Group("peer_address", Address6, doc="Where this datagram is being sent"),
        Group("target_address", Address6, doc="The node that the sender wants to reach"),
        port_hint(),
    ]


class Ipv6MapRedirect(Layout):
    message_name = "IPV6MAP_REDIRECT"
    line = "to {target_address}"
    fields_desc = [
        *_ipv6map(5),
        child_id(),
        Group("target_address", Address6, doc="The node that the receiver should try"),
        Padding("padding", 48),
    ]


def _own_port() -> U16BE:
    return U16BE("own_port", 10800, passing=True, doc="The sender's port on its own machine")


def _peer_ip() -> IPv4:
    return IPv4("peer_ip", doc="The address that Autopunch is asked about")


def _peer_port() -> U16BE:
    return U16BE("peer_port", 10800, passing=True, doc="The peer's port on its own machine")


class AutopunchRegister(Layout):
    message_name = "AUTOPUNCH_REGISTER"
    traffic = Traffic.INCIDENTAL
    line = "port {own_port}"
    fields_desc = [_own_port()]


class AutopunchLookup(Layout):
    message_name = "AUTOPUNCH_LOOKUP"
    answered_by = ["AUTOPUNCH_ANSWER"]
    echoed = ["peer_ip", "peer_port"]
    traffic = Traffic.INCIDENTAL
    line = "{peer_ip}:{peer_port}"
    fields_desc = [_own_port(), _peer_ip(), _peer_port()]


class AutopunchAnswer(Layout):
    message_name = "AUTOPUNCH_ANSWER"
    traffic = Traffic.INCIDENTAL
    line = "{peer_ip}:{peer_port} is at port {nat_port}"
    fields_desc = [
        _peer_port(),
        U16BE("nat_port", passing=True, doc="The peer's port outside its NAT"),
        _peer_ip(),
    ]


class AutopunchPunch(Layout):
    message_name = "AUTOPUNCH_PUNCH"
    traffic = Traffic.INCIDENTAL
    line = ""
    fields_desc = [packet_type(0x00)]


class ProxypunchKeepalive(Layout):
    message_name = "PROXYPUNCH_KEEPALIVE"
    traffic = Traffic.INCIDENTAL
    line = ""
    fields_desc = [packet_type(0xCD)]
