"""Findings about the capture itself, whatever the game."""

from sokudiss.sessions.findings import FindingType

TRUNCATED = FindingType(
    "capture.truncated",
    "note",
    "The capture holds only part of a message: a snap length cut it, or the capture ends in it.",
    "Capture whole packets: `pktmon start --capture --pkt-size 0`, or `tcpdump -s 0`.",
)
HOLE = FindingType(
    "capture.hole",
    "note",
    "Bytes of a game's TCP stream are missing from the capture. This is not a fault of the game.",
    "Capture with a filter or a larger buffer, so that the capture tool keeps up.",
)
MALFORMED = FindingType(
    "capture.malformed",
    "warning",
    "A message breaks its layout.",
    "Look at it with -V -x. An unknown mod or version, or a damaged capture, can be the cause.",
)
TOO_MANY_FLOWS = FindingType(
    "capture.too_many_flows",
    "warning",
    "There are more game flows than are analysed. Their messages are still listed.",
    "Split the capture, by time with `editcap -i 600` or by address with -Y and -w.",
)
FAULT = FindingType(
    "capture.dissector_error",
    "error",
    "An exception in a dissector, a plugin's included, cost a message.",
    "This is a bug in sokudiss or the plugin. Please report it with the capture.",
)
