"""Missing calls as RADseq has them.

A call is missing where there is no read. The number of reads is geometric, and its mean is the individual's depth times
the locus's yield in the individual's library. Both are log-normal. The calls that remain are right.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtri

from whichk.core.data.genotypes import MISSING
from whichk.core.runtime.jit import kernel
from whichk.core.simulation.bits import bits32, stream

LIBRARIES = 2
# Standard deviations of ln(reads): between individuals, between loci, and between libraries at one locus.
DEPTH, LOCUS, LIBRARY = 1.0, 0.7, 1.5

# A table from the mean of ln(reads), `_LEVELS`, to the log of the share of calls that are lost, `_LOG_LOST`.
_LEVELS = np.linspace(25, -5, 121)
_SPREAD = ndtri((np.arange(200) + 0.5) / 200) * np.linalg.norm([DEPTH, LOCUS, LIBRARY])
_LOG_LOST = np.log(expit(_SPREAD - _LEVELS[:, None]).mean(1))


class Reads(NamedTuple):
    """A call's expected number of reads is depths[individual] × yields[its library, locus]."""

    keys: NDArray[np.uint64]  # N: each individual's random key
    library: NDArray[np.intp]  # N
    depths: NDArray[np.float32]  # N
    yields: NDArray[np.float32]  # libraries × L


def libraries(keys: NDArray[np.uint64]) -> NDArray[np.intp]:
    """Each individual's sequencing library, which is independent of its group."""
    return (keys % LIBRARIES).astype(np.intp)


def expected_reads(keys: NDArray[np.uint64], count: int, missing: float, seed: int) -> Reads:
    """Draw individuals' depths and `count` loci's yields, scaled to lose the share `missing` of calls on average."""
    level = np.interp(np.log(missing), _LOG_LOST, _LEVELS)
    depths = np.exp(level + DEPTH * ndtri(((keys >> 40) + 0.5) / 2**24))
    normals = stream(seed, 4).standard_normal((count, 1 + LIBRARIES), np.float32).T
    yields = np.exp(LOCUS * normals[0] + LIBRARY * normals[1:], order="C")
    return Reads(keys, libraries(keys), depths.astype(np.float32), yields)


@kernel
def lose_calls(
    calls: NDArray[np.int8],
    start: int,
    keys: NDArray[np.uint64],
    library: NDArray[np.intp],
    depths: NDArray[np.float32],
    yields: NDArray[np.float32],
) -> None:
    """Set to MISSING the calls that get no read. `calls` is N × some loci, the first of which is locus `start`."""
    for i in range(len(calls)):
        row, reads, depth = calls[i], yields[library[i], start:], depths[i]
        key = np.uint32(keys[i] * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32))
        for j in range(len(row)):
            u = np.float32(np.int32(bits32(key, start + j) >> 8 | 1))
            row[j] |= np.int8(MISSING * (u + u * depth * reads[j] < np.float32(2**24)))
