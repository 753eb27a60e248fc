"""The one place for numba's options.

Kernels are serial and release the GIL. None is `parallel=True`: called from two threads, such a kernel
aborts the process on the only threading layer that every user has.

A kernel holds a compiled copy of all that it calls, but numba watches only the kernel's own file. So its cache
is stamped here with its module and every whichk module that this imports, directly or not.
"""

import hashlib
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import config, njit

# All of fastmath except the promises of no NaN and no infinity, which would hide a failed step.
FAST = {"nsz", "arcp", "contract", "afn", "reassoc"}
# Only imports at the top level make names that a kernel can use. Parsing the files would slow every start.
_IMPORT = re.compile(r"\n(?:from (whichk[\w.]*) import (\([^)]*|.*)|import (whichk[\w.]*))")

inline: Callable[[Callable[..., Any]], Any] = njit(inline="always", error_model="numpy", fastmath=FAST)


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """`options` are numba's, for a kernel that needs others than the usual."""
    compiled = njit(**{"nogil": True, "error_model": "numpy", "fastmath": FAST} | options)(function)
    if config.DISABLE_JIT:
        return compiled
    try:
        compiled.enable_caching()
    except RuntimeError:  # no folder can be written to, so each process compiles for itself
        return compiled
    compiled._cache._cache_file._source_stamp = _stamp(function.__module__)
    return compiled


@cache
def _stamp(module: str) -> dict[str, bytes]:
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
