"""Finding the IP packet in a frame. Link types are those of tcpdump.org/linktypes.html."""

from collections.abc import Callable
from typing import NamedTuple

ETHERNET = 1
IPV4_TYPE, IPV6_TYPE = b"\x08\x00", b"\x86\xdd"
_VLAN_TYPES = frozenset({b"\x81\x00", b"\x88\xa8", b"\x91\x00"})
_PPPOE_SESSION = b"\x88\x64"
_PPP_IP = frozenset({b"\x00\x21", b"\x00\x57"})
_SNAP = b"\xaa\xaa\x03\x00\x00\x00"


class LinkType(NamedTuple):
    name: str
    header_size: int = 0
    type_offset: int | None = None
    """Where the header holds an EtherType."""
    unwrap: Callable[[bytes], bytes] | None = None
    """Strips a header of variable size, returning the IP packet."""


def _follow_types(data: bytes, ether_type: bytes, position: int) -> bytes:
    while ether_type in _VLAN_TYPES:
        ether_type, position = data[position + 2 : position + 4], position + 4
    if ether_type == _PPPOE_SESSION and data[position + 6 : position + 8] in _PPP_IP:
        return data[position + 8 :]
    return data[position:] if ether_type in (IPV4_TYPE, IPV6_TYPE) else b""


def _wifi(data: bytes) -> bytes:
    from dpkt import UnpackError, ieee80211

    try:
        frame = ieee80211.IEEE80211(data)
    # dpkt lets KeyError out for the subtypes it has no class for.
    except (UnpackError, KeyError):
        return b""
    if frame.type != ieee80211.DATA_TYPE:
        return b""
    # Alignment padding, an HT control word or an A-MSDU header may come before the SNAP header.
    body = bytes(frame.data)
    snap = body.find(_SNAP, 0, 32)
    return _follow_types(body, body[snap + 6 : snap + 8], snap + 8) if snap >= 0 else b""


def _wifi_after_radio_header(data: bytes) -> bytes:
    return _wifi(data[int.from_bytes(data[2:4], "little") :])


# A loopback header's address family differs between systems; the IP version says the same.
LINK_TYPES = {
    0: LinkType("Loopback", 4),
    ETHERNET: LinkType("Ethernet", 14, 12),
    12: LinkType("Raw IP"),
    14: LinkType("Raw IP"),
    101: LinkType("Raw IP"),
    105: LinkType("802.11", unwrap=_wifi),
    108: LinkType("Loopback", 4),
    113: LinkType("Linux cooked", 16, 14),
    127: LinkType("Radiotap 802.11", unwrap=_wifi_after_radio_header),
    228: LinkType("Raw IPv4"),
    229: LinkType("Raw IPv6"),
    276: LinkType("Linux cooked v2", 20, 0),
}


def ip_packet(link: LinkType, data: bytes) -> bytes:
    """The frame from its IP header on, or nothing if it holds no IP."""
    if link.unwrap:
        return link.unwrap(data)
    if link.type_offset is None:
        return data[link.header_size :]
    return _follow_types(data, data[link.type_offset : link.type_offset + 2], link.header_size)
