"""What a sweep's rows add up to: how often each criterion is right, and where it turns wrong."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln

from whichk.core.choose import CRITERIA
from whichk.core.sweep import TRUE_K, Row, Setting

OUTCOMES = ("right", "too low", "too high", "no pick")
ODDS = 10.0  # how much better than a flat rate a turn must explain the picks


class Boundary(NamedTuple):
    """The ratio F_root / F_sub at which half of the picks are too low, with a 90 % credible interval."""

    f_sub: float
    n_samples: int
    n_snps: int
    ratio: float
    low: float
    high: float


class Trend(NamedTuple):
    """How a criterion's low picks follow the ratio, at one F_sub, N and L."""

    f_sub: float
    n_samples: int
    n_snps: int
    too_low: int
    picks: int
    boundary: Boundary | None

    @property
    def kind(self) -> Literal["turns", "never", "always", "no turn"]:
        if self.boundary:
            return "turns"
        return "never" if not self.too_low else "always" if self.too_low == self.picks else "no turn"


def outcome(pick: int | None) -> str:
    return "no pick" if pick is None else "right" if pick == TRUE_K else "too low" if pick < TRUE_K else "too high"


def picks_of(rows: Iterable[Row], criterion: str) -> list[tuple[Setting, int | None]]:
    """From the rows to which the criterion was applied. The others say nothing of it."""
    return [(row.setting, row.picks[criterion]) for row in rows if criterion in row.picks]


def scoreboard(rows: Sequence[Row]) -> dict[str, Counter[str]]:
    return {name: Counter(outcome(pick) for _, pick in picks_of(rows, name)) for name in CRITERIA}


def trends(rows: Sequence[Row], criterion: str) -> list[Trend]:
    """One for each F_sub, N and L at which the criterion has a pick."""
    series = defaultdict(list)
    for setting, pick in picks_of(rows, criterion):
        if pick is not None:
            series[setting[1:4]].append((np.log(setting.f_root / setting.f_sub), pick < TRUE_K))
    found = []
    for key, points in sorted(series.items()):
        x, where = np.unique([x for x, _ in points], return_inverse=True)
        total, low = np.bincount(where), np.bincount(where, [is_low for _, is_low in points])
        turn = _turn(x, low, total)
        found.append(Trend(*key, int(low.sum()), len(points), Boundary(*key, *turn) if turn else None))
    return found


def observed_boundaries(rows: Sequence[Row], criterion: str) -> list[Boundary]:
    """One for each F_sub, N and L at which the picks turn too low as the ratio rises."""
    return [trend.boundary for trend in trends(rows, criterion) if trend.boundary]


def _turn(x: NDArray[np.float64], low: NDArray[np.number], total: NDArray[np.intp]) -> list[float] | None:
    """The ratio of the turn and its interval, if a turn beats a flat rate. `low` of `total` picks are at log ratio `x`.

    In a turn, the chance of a low pick is logistic in `x`. Its midpoint and width have flat priors on a grid, which
    keeps the interval honest when the picks separate perfectly. The flat rate has a flat prior too, and the two are
    compared by their Bayes factor.
    """
    lows, others = low.sum(), total.sum() - low.sum()
    if not lows or not others:
        return None
    middles = np.linspace(x[0], x[-1], 400)
    z = (x - middles[:, None, None]) / np.geomspace(0.01, 1, 12)[:, None]
    loglik = z @ low - np.logaddexp(0, z) @ total
    weights = np.exp(loglik - loglik.max())
    if loglik.max() + np.log(weights.mean()) - betaln(lows + 1, others + 1) < np.log(ODDS):
        return None
    mass = np.cumsum(weights.sum(1))
    return list(map(float, np.exp(np.interp([0.5, 0.05, 0.95], mass / mass[-1], middles))))
