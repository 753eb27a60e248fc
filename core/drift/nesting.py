"""Order the factors as a tree: one factor is nested in another if its individuals also load on the other."""

import numpy as np

from whichk.core.drift.dense import Floats

WITHIN = 0.8  # the fraction of a factor's summed loadings that its parent must cover


def parents(loadings: Floats) -> list[int | None]:
    """For each row of K × N loadings, the index of the smallest larger row that covers it, or None."""
    mass = loadings.sum(1)
    by_size = [int(k) for k in np.argsort(-mass, kind="stable")]
    parent_of: list[int | None] = [None] * len(mass)
    for place, k in enumerate(by_size):
        covered = np.minimum(loadings, loadings[k]).sum(1) >= WITHIN * mass[k]
        parent_of[k] = next((j for j in reversed(by_size[:place]) if covered[j]), None)
    return parent_of


def steady_order(loadings: Floats) -> list[int]:
    """An order of the rows of K × N loadings: from the root down, and within a level by the individuals' order."""
    parent = parents(loadings)
    middle = loadings**2 @ np.arange(loadings.shape[1]) / np.maximum((loadings**2).sum(1), 1e-300)

    def depth(k: int | None) -> int:
        return 0 if k is None else 1 + depth(parent[k])

    return sorted(range(len(loadings)), key=lambda k: (depth(k), middle[k]))
