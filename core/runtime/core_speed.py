"""How fast this machine's cores do the kernels' arithmetic, so that even the first forecast of a fit suits them."""

import timeit
from functools import cache

import numpy as np
from numpy.typing import NDArray

from whichk.core.runtime.jit import kernel_without_allocation
from whichk.core.runtime.simd import WIDTH, load, store

DIVISIONS = 1 << 20  # in one trial, which takes well under a millisecond
TRIALS = 5  # the quickest counts, since other programs can only slow a trial


@cache
def seconds_per_division() -> float:
    """The time for one number's division and addition, in vectors as wide as those of the fits."""
    values = np.ones(WIDTH, np.float32)
    return min(timeit.repeat(lambda: _divide(values, DIVISIONS // WIDTH), number=1, repeat=TRIALS)) / DIVISIONS


@kernel_without_allocation
def _divide(values: NDArray[np.float32], times: int) -> None:
    """Each step needs the result of the last, so the compiler can leave none out."""
    lanes = load(values, 0)
    for _ in range(times):
        lanes = 1.0 / lanes + 1.0
    store(values, 0, lanes)
