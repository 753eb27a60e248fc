"""Match clusters between fits, so that a colour keeps its meaning."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

SAME = 0.02  # alike fits disagree on less than this share of all ancestry,
SAME_CLUSTER = 0.1  # and of each cluster's: past the true K, a cluster can be too small to count in the whole


def _cheapest(cost: NDArray[np.floating]) -> NDArray[np.intp]:
    """The columns that the rows take, one each."""
    from scipy.optimize import linear_sum_assignment  # 0.1 s, which a command that matches nothing is spared

    return linear_sum_assignment(cost)[1]


def match(q: NDArray[np.floating], reference: NDArray[np.floating]) -> NDArray[np.intp]:
    """The order of the columns of `q` (N × K) that brings it closest to `reference` (N × any number).

    Where `q` has more columns, those without a partner come last, the largest first.
    """
    # Of a squared distance, only the cross term and the chosen columns' own norms depend on the assignment.
    cost = (reference**2).sum(0)[:, None] + (q**2).sum(0) - 2 * reference.T @ q
    partners = _cheapest(cost)
    by_size = np.argsort(-q.sum(0), kind="stable")
    return np.fromiter(dict.fromkeys([*partners.tolist(), *by_size.tolist()]), np.intp)


def alike(q: NDArray[np.floating], other: NDArray[np.floating]) -> bool:
    """Whether two ascents with the same K are bound for the same optimum."""
    q = q[:, match(q, other)]
    apart, held = np.abs(q - other).sum(0), (q + other).sum(0)
    return bool(apart.sum() < SAME * held.sum() and (apart < SAME_CLUSTER * held).all())


def number_clusters(
    ladder: Mapping[int, NDArray[np.floating]], truth: NDArray[np.floating] | None = None
) -> dict[int, NDArray[np.intp]]:
    """For each K from 1 up, a number for each column of its Q, kept by the cluster that lives on at K + 1.

    With `truth` (N × populations), cluster i is population i. A merged cluster has one of its parts' numbers.
    """

    def inherit(q: NDArray[np.floating], source: NDArray[np.floating], names: NDArray[np.intp]) -> NDArray[np.intp]:
        if q.shape[1] < source.shape[1]:
            # Between equal parts take the lower number, or the colour would flicker with the noise.
            return names[_cheapest(-(q.T @ source) * 0.8**names)]
        numbers = np.empty(q.shape[1], np.intp)
        numbers[match(q, source)] = np.concatenate([names, np.arange(len(names), q.shape[1])])
        return numbers

    truth = ladder[1] if truth is None else truth
    anchor = min(truth.shape[1], max(ladder))
    numbers = {anchor: inherit(ladder[anchor], truth, np.arange(truth.shape[1]))}
    for k in (*range(anchor - 1, 0, -1), *range(anchor + 1, max(ladder) + 1)):
        neighbour = k + 1 if k < anchor else k - 1
        numbers[k] = inherit(ladder[k], ladder[neighbour], numbers[neighbour])
    return numbers
