"""Individuals with few calls, and axes that follow missing calls."""

import numpy as np

from whichk.core.checks.axes import Axes
from whichk.core.checks.findings import MissingAxis
from whichk.core.checks.markers import Floats, Markers, Singles
from whichk.core.checks.similarity import Similarity, added, similarity, top_axes
from whichk.core.data.genotypes import Genotypes

FOLLOWS = 0.7  # the correlation from which half of an axis is explained


def missing_shares(data: Genotypes) -> Floats:
    """For each individual, the share of the loci at which it has no call."""
    return (data.n_snps - data.loci_called) / data.n_snps


def few_calls(missing: Floats) -> tuple[tuple[int, float], ...]:
    """Those who have less than half as many calls as is usual in the sample."""
    rows = np.flatnonzero(1 - missing < np.median(1 - missing) / 2)
    return tuple((int(row), float(missing[row])) for row in rows[np.argsort(-missing[rows], kind="stable")])


def missing_axes(markers: Markers, alike: Similarity, axes: Axes, missing: Floats) -> tuple[MissingAxis, ...]:
    """Among the axes that repeat."""
    scores, share = axes.scores[:, axes.repeats], missing[alike.rows]
    if not scores.size or share.max() < 0.02:
        return ()
    shared = added(alike.counts)
    own = np.maximum(shared.diagonal(), 1e-3)
    together: Singles = np.divide(shared, own)
    together /= own[:, None]
    del shared
    np.fill_diagonal(together, np.median(together))
    together /= max(together.mean(), 1e-30)
    pattern = top_axes(together, 1, np.full(len(own), len(own) ** -0.5))[1][:, 0]
    del together
    fades = _fades(markers, alike, axes) if scores.shape[1] > 1 and share.mean() > 0.03 else np.zeros(scores.shape[1])
    found = []
    for axis, score in enumerate(scores.T):
        by_share, by_pattern = correlation(score, share), correlation(score, pattern)
        if _is_clear(abs(by_share), len(score)) and _is_graded(score, share * np.sign(by_share)):
            found.append(MissingAxis(axis, "share", abs(by_share), True))
        elif axis and fades[axis] and _is_clear(r := _within_groups(score, pattern, scores[:, :axis]), len(score), 0.5):
            found.append(MissingAxis(axis, "pattern", r, True))
        elif _is_clear(abs(by_pattern), len(score)):
            crosses = axis > 0 and _crosses(score, pattern * np.sign(by_pattern), scores[:, 0])
            found.append(MissingAxis(axis, "pattern", abs(by_pattern), crosses))
        elif _is_clear(abs(by_share), len(score)):
            found.append(MissingAxis(axis, "share", abs(by_share), False))
    return tuple(found)


def _is_graded(score: Floats, share: Floats) -> bool:
    """A population with poorer samples just differs from the rest. Poor calls move each individual by their number."""
    if sum(len(side) * share[side].var() for side in _sides(share)) < 0.12 * len(share) * share.var():
        return False  # two levels of missing calls, where an even spread would leave a quarter of the variance
    return all(_is_clear(correlation(score[side], share[side]), len(score), 0.25) for side in _sides(score))


def _crosses(score: Floats, pattern: Floats, main: Floats) -> bool:
    """Whether the axis parts both sides of the main one in the same way, as a batch does and no ancestry would."""
    return all(
        _is_clear(correlation(score[side], pattern[side]), len(side), 0.6) and score[side].var() > score.var() / 2
        for side in _sides(main)
    )


def _fades(markers: Markers, alike: Similarity, axes: Axes) -> np.ndarray:
    """For each axis, whether the best-called markers lack it.

    A marker is centred on those who have it. Where libraries hold different populations, that centre differs with the
    library, and each population seems to fall in two.
    """
    called = markers.data.called[markers.columns]
    best = markers.take(np.flatnonzero(called >= np.quantile(called, 0.75)))
    if best.weight.sum() < 50:
        return np.zeros(len(axes.strength), bool)
    halves = [slice(0, len(best) // 2), slice(len(best) // 2, len(best))]
    lost = axes.strength_in(alike.mean) - axes.strength_in(similarity(best, alike.rows, halves).mean)
    return lost > np.maximum(axes.strength / 2, 2 * axes.error)


def _within_groups(score: Floats, pattern: Floats, stronger: Floats) -> float:
    """The correlation with the pattern, if each group on the stronger axes may follow it in its own way."""
    groups = np.column_stack([np.ones(len(score)), stronger])
    terms = np.hstack([groups, groups * pattern[:, None]])
    if 2 * terms.shape[1] > len(score):
        return 0.0
    return correlation(score, terms @ np.linalg.lstsq(terms, score)[0])


def correlation(x: Floats, y: Floats) -> float:
    x, y = x - x.mean(), y - y.mean()
    return float(x @ y / max(np.sqrt((x @ x) * (y @ y)), 1e-30))


def _is_clear(r: float, n: int, least: float = FOLLOWS) -> bool:
    return r > max(least, np.tanh(3 / np.sqrt(max(n - 3, 1))))


def _sides(score: Floats) -> tuple[np.ndarray, np.ndarray]:
    """The two groups that leave the least variance."""
    order = np.argsort(score)
    below = np.arange(1, len(score))
    cut = int((np.cumsum(score[order] - score.mean())[:-1] ** 2 / (below * below[::-1])).argmax()) + 1
    return order[:cut], order[cut:]
