"""The one place for numba's options.

Kernels are serial and release the GIL. None is `parallel=True`: called from two threads, such a kernel
aborts the process on the only threading layer that every user has.

Fits iterate inside their kernels, because each return to Python waits for the GIL behind the server.
"""

from collections.abc import Callable
from typing import Any

from numba import config, njit
from numba.extending import overload, register_jitable

from whichk.core.runtime.codegen import NO_ALLOCATION
from whichk.core.runtime.kernel_cache import cache_on_disk

# All of fastmath except the promises of no NaN and no infinity, which would hide a failed step.
FAST = {"nsz", "arcp", "contract", "afn", "reassoc"}
_USUAL = {"error_model": "numpy", "fastmath": FAST, "no_cfunc_wrapper": True}

# Compiled into each kernel that calls it. LLVM does the inlining: numba's own would type and lower every copy anew.
inline: Callable[[Callable[..., Any]], Any] = register_jitable(forceinline=True, **_USUAL)


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function as a cached kernel. `options` override the usual ones of numba's `njit`."""
    compiled = njit(**_USUAL | {"nogil": True} | options)(function)
    if not config.DISABLE_JIT:
        cache_on_disk(compiled, function)
    return compiled


def kernel_without_allocation(function: Callable[..., Any]) -> Any:
    """A kernel that makes no array, and so need not count the references to those that it is given."""
    return kernel(function, **NO_ALLOCATION)


def by_type(choose: Callable[..., Callable[..., Any]]) -> Any:
    """A function for kernels that inlines whichever `inline` function `choose` picks from its arguments' numba types.

    Unlike the branches of an `if`, the functions that are not picked cost no time to compile.
    """
    overload(choose, jit_options={"forceinline": True, **_USUAL}, strict=False)(choose)
    return choose
