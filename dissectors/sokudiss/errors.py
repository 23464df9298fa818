"""The errors a user can act on. Each text is one line: the cause, then the way out."""

import os

STRICT_VARIABLE = "SOKUDISS_STRICT"
"""If set, an exception in a protocol's code is raised instead of reported."""


def describe_fault(error: Exception) -> str:
    """Words for a bug in a protocol's code. Tests and fuzzers get the exception itself."""
    if os.environ.get(STRICT_VARIABLE):
        raise error
    return f"{type(error).__name__}: {error}"[:200]


class SokudissError(Exception):
    """Bad input or bad usage, as opposed to a fault in sokudiss."""


class CaptureError(SokudissError):
    """A capture file or interface cannot be read."""
