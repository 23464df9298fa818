"""The errors a user can act on. Each text is one line: the cause, then the way out."""


class SokudissError(Exception):
    """Bad input or bad usage, as opposed to a fault in sokudiss."""


class CaptureError(SokudissError):
    """A capture file or interface cannot be read."""
