"""The processor's count of a word's bits, for kernels."""

from typing import Any

from numba import types
from numba.extending import intrinsic


@intrinsic
def ones(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, values: builder.ctpop(values[0])
