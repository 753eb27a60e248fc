"""Match clusters between fits, so that a colour keeps its meaning."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment


def match(q: NDArray[np.floating], reference: NDArray[np.floating]) -> NDArray[np.intp]:
    """The order of the columns of `q` (N × K) that brings it closest to `reference` (N × any number).

    Where `q` has more columns, those without a partner come last, the largest first.
    """
    # Of a squared distance, only the cross term and the chosen columns' own norms depend on the assignment.
    cost = (reference**2).sum(0)[:, None] + (q**2).sum(0) - 2 * reference.T @ q
    partners = linear_sum_assignment(cost)[1]
    by_size = np.argsort(-q.sum(0), kind="stable")
    return np.concatenate([partners, by_size[~np.isin(by_size, partners)]])
