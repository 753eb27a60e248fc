"""Neighbour joining (Saitou and Nei 1987), and the branches' lengths by least squares.

A branch is a row of K flags, which mark the leaves on one side of it.
"""

import numpy as np
from numpy.typing import NDArray

from whichk.core.checks.markers import Floats

Flags = NDArray[np.bool_]


def join(f2: Floats) -> Flags:
    """Neighbour joining on several matrices of distances at once (draws × K × K).

    Returns each tree's inner branches (draws × K − 3 × K), with the flags on the side that lacks leaf 0.
    """
    f2, (draws, k, _) = f2.copy(), f2.shape
    each, active = np.arange(draws), np.ones((draws, k), bool)
    leaves, inner = np.tile(np.eye(k, dtype=bool), (draws, 1, 1)), np.zeros((draws, max(k - 3, 0), k), bool)
    for step in range(k - 3):
        totals = (f2 * active[:, None]).sum(2)
        score = (k - step - 2) * f2 - totals[:, :, None] - totals[:, None]
        score[~(active[:, :, None] & active[:, None]) | np.eye(k, dtype=bool)] = np.inf
        a, b = np.divmod(score.reshape(draws, -1).argmin(1), k)
        f2[each, a] = f2[each, :, a] = (f2[each, a] + f2[each, b] - f2[each, a, b][:, None]) / 2
        active[each, b] = False
        leaves[each, a] |= leaves[each, b]
        inner[:, step] = leaves[each, a]
    return inner ^ inner[:, :, :1]


def crossings(branches: Flags) -> Floats:
    """Pairs of leaves × branches: 1 where the path between the two runs along the branch."""
    return (branches.T[:, None] != branches.T)[_pairs(branches.shape[1])].astype(float)


def _pairs(k: int) -> Flags:
    """The upper triangle, in the order of `np.triu_indices`, which is slow for a moving slider."""
    return np.arange(k)[:, None] < np.arange(k)


def fit_tree(f2: Floats) -> tuple[Flags, Floats]:
    """The branches (2K − 3 × K, the tips first), and their lengths by non-negative least squares."""
    from scipy.optimize import nnls

    branches = np.vstack([np.eye(len(f2), dtype=bool), join(f2[None])[0]])
    return branches, nnls(crossings(branches), f2[_pairs(len(f2))])[0]
