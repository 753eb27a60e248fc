"""The processor's population-count instruction, for kernels."""

from typing import Any

from numba import types
from numba.extending import intrinsic


@intrinsic
def ones(_: Any, word: Any) -> Any:
    """The number of bits that are set in a uint64."""
    return types.int64(types.uint64), lambda context, builder, signature, values: builder.ctpop(values[0])
