"""The start from a tree of clusters, whose shape is held if a free fit leaves it.

On genotypes a short branch's loadings are uncertain, and their prior pulls each to 0 or 1 by itself. An individual's
loadings on two sister branches then no longer add up to its loading on their parent.

A loading starts as the share of Q in the clusters below its branch. Q's noise is removed first, which moves no share by
over 0.15. The shape is held if a free fit empties a branch, or moves the mean loadings of some alike individuals
further than `EXACT` from every mixture of the leaves, or further than `CLOSE` from their start.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whichk.core import thresholds
from whichk.core.drift.ascent import PLAIN, Ascent, begin
from whichk.core.drift.dense import Floats
from whichk.core.drift.mixing import CLOSE, EXACT, simplex_weights
from whichk.core.drift.prepared import DriftData


@dataclass(frozen=True, eq=False)
class ClusterStart:
    shares: Floats  # N × clusters: each individual's ancestry, which sums to 1
    clades: NDArray[np.bool_]  # K × clusters: those below each branch. The root is first, and parents precede children

    @property
    def loadings(self) -> Floats:
        """K × N: the share of each individual's ancestry that went down each branch."""
        is_root = self.clades.all(1, keepdims=True)  # whose loadings must be 1 without a rounding error
        return np.where(is_root, 1.0, np.clip(self.clades @ self.shares.T, 0, 1))


def fit_from_clusters(data: DriftData, start: ClusterStart, tolerance: float, max_iter: int) -> tuple[Ascent, bool]:
    """The unpenalised fit, and whether its loadings had to be held at the start's."""
    held = begin(data, start.loadings)
    held.state.held[:] = True
    held.climb(0, tolerance, max_iter)

    def keeps_tree(free: Ascent) -> bool:
        return not (free.empty() & ~held.empty()).any() and _is_on_tree(free.state.loadings, start)

    # A fit that leaves the tree mostly does so at once, and then its long climb is spared.
    free = begin(data, start.loadings).climb(0, tolerance, min(PLAIN, max_iter))
    if not free.converged and max_iter > PLAIN and keeps_tree(free):
        so_far = free.trace
        free.climb(0, tolerance, max_iter - PLAIN)
        free.trace = np.concatenate([so_far, free.trace])
    return (free, False) if keeps_tree(free) else (held, True)


def _is_on_tree(loadings: Floats, start: ClusterStart) -> bool:
    """Whether each set of alike individuals still loads as some mixture of the tree's leaves, near where it began."""
    sets, leaves, at_first = alike(start.shares), start.clades.T.astype(float), start.loadings
    for members in sets == np.unique(sets)[:, None]:
        mean = loadings[:, members].mean(1)
        off_tree = abs(simplex_weights(leaves, mean) @ leaves - mean).max()
        if off_tree > EXACT or abs(mean - at_first[:, members].mean(1)).max() > CLOSE:
            return False
    return True


def alike(shares: Floats) -> NDArray[np.intp]:
    """For N × clusters shares, N numbers that are equal for those who are of one cluster, or mix the same two.

    A mixed set that is too small is counted with its members' main clusters.
    """
    k, (second, main) = shares.shape[1], np.argsort(shares)[:, -2:].T
    is_mixed = shares[np.arange(len(main)), second] > thresholds.MIXED
    sets = np.where(is_mixed, k * (1 + np.minimum(main, second)) + np.maximum(main, second), main)
    return np.where(np.bincount(sets)[sets] < thresholds.FEWEST_ALIKE, main, sets)
