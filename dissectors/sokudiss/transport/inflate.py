"""zlib decompression with a cap on the size of the result."""

import zlib


class InflateError(Exception):
    """The data cannot be inflated. The text is shown to the user."""


def inflate(data: bytes, max_size: int) -> bytes:
    """Inflate one whole zlib stream."""
    inflater = zlib.decompressobj()
    try:
        plain = inflater.decompress(data, max_size + 1)
    except zlib.error as error:
        raise InflateError(f"the zlib stream is damaged ({error})") from None
    if len(plain) > max_size:
        raise InflateError(f"the zlib stream inflates to over the limit of {max_size:,} bytes")
    if not inflater.eof:
        raise InflateError("the zlib stream ends early")
    return plain
