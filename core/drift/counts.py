"""The Gram matrix YYᵀ of genotypes with no missing call, counted exactly from their bits."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.bits import BOTH, SOME
from whichk.core.data.genotypes import Genotypes
from whichk.core.drift.dense import Floats
from whichk.core.runtime.jit import kernel
from whichk.core.runtime.popcount import ones
from whichk.core.runtime.scheduler import progress, spread

TILES = 512  # tiles of 32 columns that are taken at a time: 4 kB for each individual
TASK = 20_000_000  # pairs × words between checkpoints: about 10 ms
LEAST_WORK = 500_000_000  # below this N²L, BLAS takes 2 ms, so a small fit need not wait for the kernel to compile


def is_countable(data: Genotypes) -> bool:
    """Whether `counted_gram` can take these genotypes, and they are large enough for it to pay."""
    is_worth_it = data.n_samples**2 * data.n_columns >= LEAST_WORK
    return is_worth_it and not data.doses and bool((data.called == data.n_samples).all())


def counted_gram(data: Genotypes) -> Floats:
    """YYᵀ (N × N), from the squared distances between individuals, since 2xy = x² + y² − (x − y)²."""
    n, words = data.n_samples, data.bits.words
    distances, squares = np.zeros((n, n)), np.zeros(n)
    for start in range(0, words.shape[1], TILES):
        progress("", start / words.shape[1])
        tiles = words[:, start : start + TILES, :n].transpose(2, 0, 1)
        pairs = np.zeros((n, 2, tiles.shape[2] + tiles.shape[2] % 2), np.uint32)
        pairs[..., : tiles.shape[2]] = tiles
        planes = pairs.view(np.uint64)
        some, both = planes[:, SOME], planes[:, BOTH]
        squares += (np.bitwise_count(some) + 3 * np.bitwise_count(some & both)).sum(1)
        parts = 2 + n * some.size // 2 // TASK
        spread(partial(_add_distances, distances, planes, parts), range(parts))
    distances += distances.T
    distances -= squares
    distances -= squares[:, None]
    distances *= -(data.ploidy**2) / 8  # the bits of a haploid call are a homozygote's
    return distances


@kernel
def _add_distances(out: Floats, planes: NDArray[np.uint64], parts: int, part: int) -> None:
    """Add the squared distances between individuals to one part of the rows of `out`, below its diagonal.

    Calls that differ in one bit plane are one allele copy apart, and calls that differ in both are two copies apart.
    """
    for i in range(part, len(planes), parts):
        for j in range(i):
            total = 0
            for w in range(planes.shape[2]):
                some, both = planes[i, SOME, w] ^ planes[j, SOME, w], planes[i, BOTH, w] ^ planes[j, BOTH, w]
                total += ones(some ^ both) + 4 * ones(some & both)
            out[i, j] += total
