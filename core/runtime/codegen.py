"""The private parts of numba's code generator that the vector types need. tests/core/test_jit.py tries each.

With `NO_ALLOCATION`, a kernel counts no references. That saves a third of a Newton step, and 1 to 2 % of the sampler.
"""

from typing import Any

from numba import config
from numba.core.cgutils import get_or_insert_function, global_constant, intp_t, pack_array, voidptr_t
from numba.core.codegen import get_host_cpu_features

__all__ = [
    "NO_ALLOCATION",
    "get_or_insert_function",
    "global_constant",
    "has_avx512",
    "intp_t",
    "pack_array",
    "target_context",
    "voidptr_t",
]

NO_ALLOCATION: Any = {"_nrt": False}  # options of a kernel that makes no array, and so counts no references


def has_avx512() -> bool:
    """Whether kernels are compiled for 512-bit registers."""
    return "+avx512f" in (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES)


def target_context() -> Any:
    """numba's CPU context, which maps its types to LLVM's. It is imported only when something is compiled."""
    from numba.core.registry import cpu_target

    return cpu_target.target_context
