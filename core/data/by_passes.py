"""The leading eigenvectors of XXᵀ in a fixed number of passes over X, for cohorts whose XXᵀ is too large to form."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.eigen import Singles, lanczos, orthonormal
from whichk.core.runtime.scheduler import PARTIAL_SUMS, checkpoint, progress, spread

VECTORS = 48  # Lanczos vectors that each pass adds
PASSES = 16
PROBES = 256  # random vectors in the first pass, from which the spread of the other eigenvalues is estimated


class Leading(NamedTuple):
    """The leading eigenvalues and eigenvectors, with two sums over the whole spectrum."""

    values: NDArray[np.float64]  # largest first
    vectors: NDArray[np.float64]  # side × len(values)
    total: float  # the sum of all eigenvalues
    total_squares: float  # the sum of their squares


def leading_by_passes(block: Callable[[slice], Singles], ranges: Sequence[slice], side: int, count: int) -> Leading:
    """The `count` leading eigenpairs. X has `side` rows, and `block(r)` gives its columns for each r in `ranges`."""

    def times(rows: Singles, measure: bool = False) -> tuple[Singles, float]:
        """rows × XXᵀ, and X's sum of squares if asked for."""

        def part(run: Sequence[slice]) -> tuple[Singles, float]:
            product, squares = np.zeros_like(rows), 0.0
            for each in run:
                checkpoint()
                x = block(each)
                product += rows @ x @ x.T
                squares += np.einsum("ij,ij->j", x, x).sum(dtype=float) if measure else 0
            return product, squares

        runs = (ranges[first::PARTIAL_SUMS] for first in range(PARTIAL_SUMS))
        products, squares = zip(*spread(part, runs), strict=True)
        return sum(products[1:], products[0]), sum(squares)

    def one_pass(rows: Singles) -> Singles:
        progress("", next(passes) / PASSES)
        return times(rows)[0]

    passes = iter(range(PASSES))
    probes = orthonormal(np.random.default_rng(0).standard_normal((PROBES, side), np.float32))
    probe_products, total = times(probes, True)
    values, vectors = lanczos(one_pass, side, count, PASSES, start=probe_products[:VECTORS])

    # Estimate the other eigenvalues' sum of squares from the probes. The estimate is precise only once the leading axes
    # and the mean of the others are subtracted.
    n_other = side - count
    mean = (total - values.sum()) / n_other
    probe_products -= np.float32(mean) * probes
    axes = vectors.astype(np.float32)
    squared_deviations = np.square(probe_products - probe_products @ axes @ axes.T).sum(dtype=float) * side / PROBES
    return Leading(values, vectors, total, float(values @ values + n_other * mean**2 + squared_deviations))
