"""The layout of bytes that a dissector cannot decode."""

from sokudiss.layout import Bytes, Layout


class Undecoded(Layout):
    message_name = "UNDECODED"
    fields_desc = [Bytes("data", doc="Bytes that could not be decoded")]
