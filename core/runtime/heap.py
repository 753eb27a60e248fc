"""Giving freed memory back to the system.

glibc keeps freed arrays of up to 32 MB, in a heap for each thread, where the next stage of a fit seldom reuses them.
"""

import ctypes
import sys

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None

WORTH = 2_000_000  # bytes; arrays smaller than this are quicker to reuse than to request from the system again


def make_room(size: int) -> None:
    """Return freed memory to the system before work on arrays of about `size` bytes, if they are large."""
    if _trim and size >= WORTH:
        _trim(0)
