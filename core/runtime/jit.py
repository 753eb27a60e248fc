"""The one place for numba's options.

Kernels are serial and release the GIL. None is `parallel=True`: called from two threads, such a kernel
aborts the process on the only threading layer that every user has. numba's cache does not notice a change
in another file: after changing a kernel, touch the files whose kernels call it.
"""

from collections.abc import Callable
from typing import Any

from numba import njit

# All of fastmath except the promises of no NaN and no infinity, which would hide a failed step.
FAST = {"nsz", "arcp", "contract", "afn", "reassoc"}

kernel: Callable[[Callable[..., Any]], Any] = njit(nogil=True, cache=True, error_model="numpy", fastmath=FAST)
inline: Callable[[Callable[..., Any]], Any] = njit(inline="always", error_model="numpy", fastmath=FAST)
