"""Finding the IP packet in a frame. Link types are those of tcpdump.org/linktypes.html.

Each header has a parser, which names the parser of what follows it. dpkt's Ethernet and PPP are
not used, as they decode everything inside them, to any depth.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

from sokudiss.limits import limit
from sokudiss.transport.packets.wifi import SNAP, contents, ppi_shows_damage, radiotap_shows_damage

_MAX_HEADERS = limit(
    32, "headers", "IP", "Link headers, tags and labels before an IP header", "it counts as not IP"
)
ETHERNET, _RAW_IP, _CISCO_HDLC = 1, 101, 104
_IP_TYPES = IPV4_TYPE, IPV6_TYPE = b"\x08\x00", b"\x86\xdd"
_PLAIN_IPV4 = b"\x45"
_NFLOG_PAYLOAD = 9
_PRISM_SIZE, _AVS_MAGIC = 144, b"\x80\x21\x10"

Header = tuple[str, "Parser | None", bytes]
"""A header's title, the parser of its content (None if that is unknown), and the content."""
Parser = Callable[[bytes], Header]
UNKNOWN: Header = ("", None, b"")
DAMAGED: Header = ("received damaged", None, b"")
"""The header of a frame that failed a check, so that no program got it."""


def raw_ip(data: bytes) -> Header:
    """The last of a chain of parsers: what remains is an IP packet."""
    return "", None, data


def peel(parser: Parser | None, data: bytes, titles: list[str] | None = None) -> list[bytes]:
    """The bytes from each IP header on. The headers before them are added to `titles`.

    Only an 802.11 frame can hold several packets.
    """
    for _ in range(_MAX_HEADERS + 1):
        if parser is raw_ip:
            return [data]
        if parser is None:
            break
        if parser is wifi:
            if titles is not None:
                titles.append("802.11")
            return [
                packet
                for each in contents(data)
                for packet in peel(ETHER_TYPES.get(each[:2]), each[2:], titles)
            ]
        title, parser, data = parser(data)
        if title and titles is not None:
            titles.append(title)
    return []


def ethernet(data: bytes) -> Header:
    return "Ethernet", ETHER_TYPES.get(data[12:14]), data[14:]


def _vlan(data: bytes) -> Header:
    return f"VLAN {int.from_bytes(data[:2]) & 0xFFF}", ETHER_TYPES.get(data[2:4]), data[4:]


def _pppoe(data: bytes) -> Header:
    return f"PPPoE session {int.from_bytes(data[2:4])}", ppp, data[6:]


def ppp(data: bytes) -> Header:
    if data[:1] in (b"\x0f", b"\x8f"):
        return LINK_TYPES[_CISCO_HDLC].parser(data)
    # The address and control bytes, and a protocol's leading zero, may be compressed away.
    data = data.removeprefix(b"\xff\x03")
    size = 1 if int.from_bytes(data[:1]) & 1 else 2
    return "PPP", _PPP_PROTOCOLS.get(int.from_bytes(data[:size])), data[size:]


def mpls(data: bytes) -> Header:
    from dpkt.ethernet import MPLSlabel

    if len(data) < 4:
        return UNKNOWN
    label = MPLSlabel(data[:4])
    return f"MPLS label {label.val}", _mpls_payload if label.s else mpls, data[4:]


def _mpls_payload(data: bytes) -> Header:
    """A guess at what MPLS carries: IP, or Ethernet with or without a control word."""
    if data[:1] == _PLAIN_IPV4 or _ip_length(data) == len(data):
        return "", raw_ip, data
    if data[:1] < b"\x10" and data[16:18] in ETHER_TYPES:
        return "Pseudowire control word", ethernet, data[4:]
    return "", ethernet if data[12:14] in ETHER_TYPES else raw_ip, data


def wifi(data: bytes) -> Header:
    """The mark of an 802.11 frame in a chain of parsers. `peel` takes that apart."""
    return "", None, data


def _radiotap(data: bytes) -> Header:
    size = int.from_bytes(data[2:4], "little")
    return DAMAGED if radiotap_shows_damage(data[:size]) else ("Radiotap", wifi, data[size:])


def _prism(data: bytes) -> Header:
    # Some drivers write an AVS header under Prism's link type.
    if data.startswith(_AVS_MAGIC):
        return _avs(data)
    return "Prism", wifi, data[_PRISM_SIZE:]


def _avs(data: bytes) -> Header:
    return "AVS", wifi, data[int.from_bytes(data[4:8]) :]


def _nflog(data: bytes) -> Header:
    # Attributes are in the capturing machine's byte order. Their types are small, flags aside.
    order: Literal["big", "little"] = "big" if int.from_bytes(data[7:8]) & 0x3F else "little"
    position = 4
    while (size := int.from_bytes(data[position : position + 2], order)) >= 4:
        if int.from_bytes(data[position + 2 : position + 4], order) == _NFLOG_PAYLOAD:
            return "NFLOG", raw_ip, data[position + 4 : position + size]
        position += size + -size % 4
    return UNKNOWN


def _pktap(data: bytes) -> Header:
    order: Literal["big", "little"] = "big" if data[:2] == b"\0\0" else "little"
    size, link_type = int.from_bytes(data[:4], order), int.from_bytes(data[8:12], order)
    return "PKTAP", _parser_of(link_type), data[size:]


def _ppi(data: bytes) -> Header:
    size, link_type = int.from_bytes(data[2:4], "little"), int.from_bytes(data[4:8], "little")
    return DAMAGED if ppi_shows_damage(data[:size]) else ("PPI", _parser_of(link_type), data[size:])


def _parser_of(link_type: int) -> Parser | None:
    return LINK_TYPES[link_type].parser if link_type in LINK_TYPES else None


ETHER_TYPES: dict[bytes, Parser] = {
    IPV4_TYPE: raw_ip,
    IPV6_TYPE: raw_ip,
    b"\x81\x00": _vlan,
    b"\x88\xa8": _vlan,
    b"\x91\x00": _vlan,
    b"\x88\x47": mpls,
    b"\x88\x48": mpls,
    b"\x88\x64": _pppoe,
}
_PPP_PROTOCOLS: dict[int, Parser] = {0x21: raw_ip, 0x57: raw_ip, 0x281: mpls, 0x283: mpls}


class LinkType(NamedTuple):
    name: str
    parser: Parser
    header_size: int | None = None
    """The header's size, or None if it varies."""
    type_offset: int | None = None
    """Where the header holds an EtherType."""


def _fixed(name: str, size: int, type_offset: int | None = None) -> LinkType:
    def parser(data: bytes) -> Header:
        if type_offset is None:
            return name, raw_ip, data[size:]
        return name, ETHER_TYPES.get(data[type_offset : type_offset + 2]), data[size:]

    return LinkType(name, parser, size, type_offset)


# A loopback header's address family differs between systems; the IP version says the same.
LINK_TYPES: dict[int, LinkType] = {
    0: _fixed("Loopback", 4),
    ETHERNET: LinkType("Ethernet", ethernet, 14, 12),
    9: LinkType("PPP", ppp),
    12: _fixed("Raw IP", 0),
    14: _fixed("Raw IP", 0),
    50: LinkType("PPP", ppp),
    51: LinkType("PPPoE", _pppoe),
    _RAW_IP: _fixed("Raw IP", 0),
    _CISCO_HDLC: _fixed("Cisco HDLC", 4, 2),
    105: LinkType("802.11", wifi),
    108: _fixed("Loopback", 4),
    113: _fixed("Linux cooked", 16, 14),
    119: LinkType("Prism 802.11", _prism),
    127: LinkType("Radiotap 802.11", _radiotap),
    149: LinkType("PKTAP", _pktap),  # As macOS itself numbers it.
    163: LinkType("AVS 802.11", _avs),
    192: LinkType("PPI", _ppi),
    204: LinkType("PPP", lambda data: ("", ppp, data[1:])),  # After a byte for the direction.
    228: _fixed("Raw IPv4", 0),
    229: _fixed("Raw IPv6", 0),
    239: LinkType("NFLOG", _nflog),
    258: LinkType("PKTAP", _pktap),
    276: _fixed("Linux cooked v2", 20, 0),
}


def ip_packets(
    link: LinkType, data: bytes, cut: int = 0, titles: list[str] | None = None
) -> list[bytes]:
    """Each packet of a frame, from its first IP header on. `cut` is what the snap length took."""
    # All IPv6 comes this way, as do samples of the rest, so the usual form is spared the chain.
    if link.parser is ethernet and data[12:14] in _IP_TYPES and data[:1] != _PLAIN_IPV4:
        if titles is not None:
            titles.append(link.name)
        return [data[14:]]
    parser = _true_parser(data, cut) if link.parser is ethernet else link.parser
    return peel(parser, data, titles)


def _true_parser(data: bytes, cut: int) -> Parser:
    """The parser of a frame labelled as Ethernet, which on Windows may be raw IP or 802.11."""
    # No station has an address that starts like an IPv4 header: 0x45 has the multicast bit.
    is_ipv4 = data[:1] == _PLAIN_IPV4
    if data[12:14] in ETHER_TYPES and not is_ipv4:
        return ethernet
    if _ip_length(data) == len(data) + cut or (is_ipv4 and data[12:14] not in ETHER_TYPES):
        return LINK_TYPES[_RAW_IP].parser
    is_data_frame = int.from_bytes(data[:1]) & 0x0F == 0x08
    return wifi if is_data_frame and data.find(SNAP, 24, 64) >= 0 else ethernet


def _ip_length(data: bytes) -> int | None:
    """The length that the bytes declare, if they start like an IP header."""
    version = int.from_bytes(data[:1]) >> 4
    if version == 4:
        return int.from_bytes(data[2:4])
    return 40 + int.from_bytes(data[4:6]) if version == 6 else None
