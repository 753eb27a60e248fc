"""Match clusters between fits, so that a colour keeps its meaning."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

# Two fits are alike if they disagree on less than the fraction SAME of all ancestry, and on less than SAME_CLUSTER of
# each cluster's ancestry. The second test is needed above the true K, where a cluster can be too small to show in the
# total.
SAME = 0.02
SAME_CLUSTER = 0.1


def _assign(cost: NDArray[np.floating]) -> NDArray[np.intp]:
    """For each row of `cost`, the column that it gets in the assignment of least total cost."""
    from scipy.optimize import linear_sum_assignment  # imported late, because it takes 0.1 s

    return linear_sum_assignment(cost)[1]


def match(q: NDArray[np.floating], reference: NDArray[np.floating]) -> NDArray[np.intp]:
    """The order of the columns of `q` (N × K) that brings it closest to `reference` (N × any number).

    Where `q` has more columns, those without a partner come last, the largest first.
    """
    # Of a squared distance, only the cross term and the chosen columns' own norms depend on the assignment.
    cost = (reference**2).sum(0)[:, None] + (q**2).sum(0) - 2 * reference.T @ q
    partners = _assign(cost)
    by_size = np.argsort(-q.sum(0), kind="stable")
    return np.fromiter(dict.fromkeys([*partners.tolist(), *by_size.tolist()]), np.intp)


def alike(q: NDArray[np.floating], other: NDArray[np.floating]) -> bool:
    """Whether two Qs (N × K) are so close, once their clusters are matched, that they lead to the same optimum."""
    q = q[:, match(q, other)]
    difference, size = np.abs(q - other).sum(0), (q + other).sum(0)
    return bool(difference.sum() < SAME * size.sum() and (difference < SAME_CLUSTER * size).all())


def number_clusters(
    q_by_k: Mapping[int, NDArray[np.floating]], truth: NDArray[np.floating] | None = None
) -> dict[int, NDArray[np.intp]]:
    """Number the columns of each K's Q, so that a cluster keeps its number, and so its colour, from K to K + 1.

    `q_by_k` has the Q (N × K) of every K from 1 up. With `truth` (N × populations), cluster i is population i. A
    cluster that merges several populations has the number of one of them.
    """

    def inherit(
        q: NDArray[np.floating], source: NDArray[np.floating], source_numbers: NDArray[np.intp]
    ) -> NDArray[np.intp]:
        """Numbers for the columns of `q`, from the matching columns of `source`, whose numbers are `source_numbers`."""
        if q.shape[1] < source.shape[1]:
            # A cluster that merges equal parts takes the lower number, or noise would make its colour flicker.
            return source_numbers[_assign(-(q.T @ source) * 0.8**source_numbers)]
        numbers = np.empty(q.shape[1], np.intp)
        numbers[match(q, source)] = np.concatenate([source_numbers, np.arange(len(source_numbers), q.shape[1])])
        return numbers

    truth = q_by_k[1] if truth is None else truth
    anchor = min(truth.shape[1], max(q_by_k))
    numbers = {anchor: inherit(q_by_k[anchor], truth, np.arange(truth.shape[1]))}
    for k in (*range(anchor - 1, 0, -1), *range(anchor + 1, max(q_by_k) + 1)):
        neighbour = k + 1 if k < anchor else k - 1
        numbers[k] = inherit(q_by_k[k], q_by_k[neighbour], numbers[neighbour])
    return numbers
