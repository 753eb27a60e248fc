"""numba's cache of compiled kernels, made safe for several processes and quick to read.

All that depends on the internals of numba's cache is here, and tests/core/test_jit.py fails if they change.

A kernel holds a compiled copy of all that it calls, but numba watches only the kernel's own file. So its cache
is stamped here with its module and every whichk module that this imports, directly or not.

With these internals, a cached kernel loads 0.1 s sooner, and two processes that start together cannot mix their files.
"""

import hashlib
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

# Only imports at the top level make names that a kernel can use. Parsing the files would slow every start.
_IMPORT = re.compile(r"\n(?:from (whichk[\w.]*) import (\([^)]*|.*)|import (whichk[\w.]*))")

# For each package's name, a function that says whether another process is still compiling its kernels into the cache.
coming: dict[str, Callable[[], bool]] = {}


class KernelCache(FunctionCache):
    """A kernel's disk cache, which goes stale when its module or any whichk module that it imports changes."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._package = function.__module__.rpartition(".")[0]
        self._cache_file = _Files(self.cache_path, self._impl.filename_base, _stamp(function.__module__))

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load a cached kernel, waiting if another process is compiling it.

        Compiled code needs only numba's runtime, so this skips the 0.1 s in which numba would import its compiler.
        """
        rtsys.initialize(context)
        while True:
            expected = coming.get(self._package, bool)()
            with self._guard_against_spurious_io_errors():
                if compiled := self._load_overload(signature, context):
                    return compiled
            if not expected:
                return None
            time.sleep(0.02)


class _Files(IndexDataCacheFile):
    """Cache files that each record which code they hold.

    numba writes its index before the code, and numbers the files without a lock. After a kill, or beside another
    writer, the index can therefore point to a file with other code.
    """

    def save(self, key: Any, data: Any) -> None:
        with suppress(OSError):  # with no room for the cache, the next process compiles the kernel again
            super().save(key, (self._source_stamp, key, data))

    def load(self, key: Any) -> Any:
        entry = super().load(key)
        return entry[2] if entry and entry[:2] == (self._source_stamp, key) else None


def cache_on_disk(kernel: Any, function: Callable[..., Any]) -> None:
    """Give a kernel, which was compiled from `function`, a `KernelCache`."""
    with suppress(RuntimeError):  # no folder can be written to, so each process compiles for itself
        kernel._cache = KernelCache(function)


def is_missing(kernel: Any) -> bool:
    """Whether a kernel is not yet compiled, and has a disk cache through which another process could supply it."""
    own = getattr(kernel, "_cache", None)
    return isinstance(own, KernelCache) and not kernel.signatures and not own._cache_file._load_index()


@cache
def _stamp(module: str) -> dict[str, bytes]:
    """The digests of a module's source and of every whichk module that it imports, directly or not."""
    stamp, todo = {}, [module]
    while todo:
        if (name := todo.pop()) not in stamp:
            stamp[name], imported = _source(name)
            todo += imported
    return stamp


@cache
def _source(module: str) -> tuple[bytes, list[str]]:
    """A digest of a loaded module's file, and the whichk modules that it takes names from."""
    file = getattr(sys.modules.get(module), "__file__", None)
    text = Path(file).read_text("utf-8") if file else ""
    imported = []
    for parent, names, whole in _IMPORT.findall("\n" + text):
        children = [f"{parent}.{name}" for name in re.findall(r"\w+", names)]
        imported += [whole] if whole else [child if child in sys.modules else parent for child in children]
    return hashlib.sha256(text.encode()).digest(), imported
