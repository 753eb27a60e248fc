"""Keeps a long-running server's memory from growing, and its garbage collections from stalling visitors."""

import asyncio
import ctypes
import gc
import platform
import threading

from whichk.core.runtime.heap import WORTH, make_room

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8

_glibc = ctypes.CDLL("libc.so.6") if platform.libc_ver()[0] == "glibc" else None
_release_is_scheduled = threading.Event()


def configure() -> None:
    """Tune the garbage collector and glibc's allocator for a server. Call it once, at the start."""
    # A full collection stops every visitor for as long as it takes to walk through all of their plots.
    gc.set_threshold(20_000, 20, 100)
    if _glibc:
        # By default each thread gets a heap of its own, and each heap keeps the most that it ever held.
        _glibc.mallopt(M_ARENA_MAX, 1)
        # Arrays that a fit makes again and again are reused, not fetched from the system each time.
        _glibc.mallopt(M_MMAP_THRESHOLD, 32 << 20)
        _glibc.mallopt(M_TRIM_THRESHOLD, 256 << 20)


def release_soon(loop: asyncio.AbstractEventLoop) -> None:
    """Return closed tabs' memory to the system in a few seconds, so that tabs that close together cost one pass."""
    if not _release_is_scheduled.is_set():
        _release_is_scheduled.set()
        loop.call_soon_threadsafe(loop.call_later, 3, _release)


def _release() -> None:
    _release_is_scheduled.clear()
    gc.collect()
    make_room(WORTH)
