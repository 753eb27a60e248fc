"""The start from a tree of ADMIXTURE's clusters. If a free fit departs from the tree, the loadings are held on it.

Holding is needed because, on genotypes, a short branch's loadings are uncertain, and their prior pulls each separately
to 0 or 1. An individual's loadings on two sister branches then no longer add up to its loading on their parent.

A loading starts as the individual's ancestry proportion in the clusters below the branch. The caller has removed Q's
noise, which moves no proportion by over 0.15. The loadings are held if a free fit empties a branch, or moves the mean
loadings of a set of similar individuals further than `EXACT` from every mixture of the leaves, or further than `CLOSE`
from their start.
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
    """A rooted tree of clusters, and the individuals' ancestry in its leaves."""

    ancestry: Floats  # N × clusters ancestry proportions
    # K × clusters: the clusters below each branch. The root is first, and parents precede children.
    clades: NDArray[np.bool_]

    @property
    def loadings(self) -> Floats:
        """K × N: the proportion of each individual's ancestry that went down each branch."""
        is_root = self.clades.all(1, keepdims=True)  # the root's loadings must be exactly 1
        return np.where(is_root, 1.0, np.clip(self.clades @ self.ancestry.T, 0, 1))


def fit_from_clusters(data: DriftData, start: ClusterStart, tolerance: float, max_iter: int) -> tuple[Ascent, bool]:
    """The unpenalised fit, and whether its loadings had to be held at the start's."""
    held = begin(data, start.loadings)
    held.state.held[:] = True
    held.climb(0, tolerance, max_iter)

    def keeps_tree(free: Ascent) -> bool:
        return not (free.empty() & ~held.empty()).any() and _is_on_tree(free.state.loadings, start)

    # A fit that leaves the tree mostly does so at once, so a short climb is tested before a long one is made.
    free = begin(data, start.loadings).climb(0, tolerance, min(PLAIN, max_iter))
    if not free.converged and max_iter > PLAIN and keeps_tree(free):
        so_far = free.trace
        free.climb(0, tolerance, max_iter - PLAIN)
        free.trace = np.concatenate([so_far, free.trace])
    return (free, False) if keeps_tree(free) else (held, True)


def _is_on_tree(loadings: Floats, start: ClusterStart) -> bool:
    """Whether each set of similar individuals still loads as a mixture of the tree's leaves, near where it began."""
    sets, leaves, at_first = ancestry_sets(start.ancestry), start.clades.T.astype(float), start.loadings
    for members in sets == np.unique(sets)[:, None]:
        mean = loadings[:, members].mean(1)
        off_tree = abs(simplex_weights(leaves, mean) @ leaves - mean).max()
        if off_tree > EXACT or abs(mean - at_first[:, members].mean(1)).max() > CLOSE:
            return False
    return True


def ancestry_sets(ancestry: Floats) -> NDArray[np.intp]:
    """N set numbers, from N × clusters ancestry. A set is the members of one cluster, or the mixtures of one pair.

    The members of a mixed set that is too small are counted with their main clusters.
    """
    k, (second, main) = ancestry.shape[1], np.argsort(ancestry)[:, -2:].T
    is_mixed = ancestry[np.arange(len(main)), second] > thresholds.MIXED
    sets = np.where(is_mixed, k * (1 + np.minimum(main, second)) + np.maximum(main, second), main)
    return np.where(np.bincount(sets)[sets] < thresholds.FEWEST_ALIKE, main, sets)
