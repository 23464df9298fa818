"""Reading records from a stream without a system call for each, and without waiting on a pipe."""

import zlib
from gzip import BadGzipFile
from io import BufferedIOBase

from sokudiss.limits import KIB, MIB, limit

MAX_RECORD = limit(
    16 * MIB, "bytes", "Captures", "One record or block", "reading stops there with a warning"
)
_CHUNK = 64 * KIB


class Damaged(Exception):
    """The file cannot be followed past this point."""


class Truncated(Damaged):
    """The file ends inside a record."""


def refill(stream: BufferedIOBase, unread: bytes, needed: int) -> bytes:
    """Extend `unread` to `needed` bytes or more. Empty means that the stream ended cleanly."""
    if needed > MAX_RECORD:
        raise Damaged(f"a record claims {needed:,} bytes")
    chunks, size = [unread], len(unread)
    while size < needed:
        try:
            chunk = stream.read1(_CHUNK)
        except EOFError:
            raise Truncated from None
        except (BadGzipFile, zlib.error) as error:
            raise Damaged(f"gzip: {error}") from None
        if not chunk:
            if size:
                raise Truncated
            break
        chunks.append(chunk)
        size += len(chunk)
    return b"".join(chunks)
