"""Individuals with few calls, and axes that follow missing calls."""

import numpy as np

from whichk.core.checks.bits import pieces
from whichk.core.checks.findings import MissingAxis
from whichk.core.checks.markers import Floats
from whichk.core.checks.similarity import Similarity, top_axes
from whichk.core.data.genotypes import BLOCK, Genotypes

FOLLOWS = 0.7  # the correlation from which half of an axis is explained


def missing_shares(data: Genotypes) -> Floats:
    """For each individual, the share of the loci at which it has no call."""
    if (data.called == data.n_samples).all():
        return np.zeros(data.n_samples)
    columns = data.loci.edges[:-1] if data.loci.by_allele else slice(None)
    bands = pieces(data.n_samples, BLOCK // data.n_columns)
    return np.concatenate([(data.calls[band, columns] < 0).sum(1, dtype=np.int32) for band in bands]) / data.n_snps


def few_calls(missing: Floats) -> tuple[tuple[int, float], ...]:
    """Those who have less than half as many calls as is usual in the sample."""
    rows = np.flatnonzero(1 - missing < np.median(1 - missing) / 2)
    return tuple((int(row), float(missing[row])) for row in rows[np.argsort(-missing[rows], kind="stable")])


def missing_axes(scores: Floats, alike: Similarity, missing: Floats) -> tuple[MissingAxis, ...]:
    """Of the n × axes scores of `alike`'s rows."""
    share = missing[alike.rows]
    if not scores.size or share.max() < 0.01:
        return ()
    shared = sum(alike.counts[1:], alike.counts[0])
    if len(shared) == 1:
        return ()
    own = np.maximum(shared.diagonal(), 1e-3)
    together = shared / own / own[:, None]
    np.fill_diagonal(together, np.median(together))
    pattern = top_axes(together / together.mean(), 1, np.full(len(own), len(own) ** -0.5))[1][:, 0]
    found = []
    for axis, score in enumerate(scores.T):
        by_share, by_pattern = _correlation(score, share), abs(_correlation(score, pattern))
        if _is_clear(abs(by_share), len(score)):
            # A population with poorer samples differs from the rest; poor calls move each individual by their number.
            inside = [_correlation(score[side], share[side]) * np.sign(by_share) for side in _sides(score)]
            graded = all(_is_clear(r, len(score) // 2, 0.3) for r in inside)
            found.append(MissingAxis(axis, "share", abs(by_share), graded))
        elif _is_clear(by_pattern, len(score)):
            found.append(MissingAxis(axis, "pattern", by_pattern, False))
    return tuple(found)


def _correlation(x: Floats, y: Floats) -> float:
    x, y = x - x.mean(), y - y.mean()
    return float(x @ y / max(np.sqrt((x @ x) * (y @ y)), 1e-30))


def _is_clear(correlation: float, n: int, least: float = FOLLOWS) -> bool:
    return correlation > max(least, np.tanh(3 / np.sqrt(max(n - 3, 1))))


def _sides(score: Floats) -> tuple[np.ndarray, np.ndarray]:
    """The two groups that leave the least variance."""
    order = np.argsort(score)
    below = np.arange(1, len(score))
    cut = int((np.cumsum(score[order] - score.mean())[:-1] ** 2 / (below * below[::-1])).argmax()) + 1
    return order[:cut], order[cut:]
