"""What a sweep's rows add up to: how often each criterion is right, and where it turns wrong."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whichk.core.choose import CRITERIA
from whichk.core.sweep import TRUE_K, Row

OUTCOMES = ("right", "too low", "too high", "no pick")


class Boundary(NamedTuple):
    """The ratio F_root / F_sub at which half of the picks are too low, with a 90 % credible interval."""

    f_sub: float
    n_samples: int
    n_snps: int
    ratio: float
    low: float
    high: float


def outcome(pick: int | None) -> str:
    return "no pick" if pick is None else "right" if pick == TRUE_K else "too low" if pick < TRUE_K else "too high"


def scoreboard(rows: Sequence[Row]) -> dict[str, Counter[str]]:
    return {name: Counter(outcome(row.picks[name]) for row in rows) for name in CRITERIA}


def observed_boundaries(rows: Sequence[Row], criterion: str) -> list[Boundary]:
    """One for each F_sub, N and L at which the picks turn too low as the ratio rises.

    The chance of a low pick is logistic in log ratio. Its midpoint and width have flat priors on a grid, which
    keeps the interval honest when the picks separate perfectly.
    """
    series = defaultdict(list)
    for setting, picks in rows:
        if (pick := picks[criterion]) is not None:
            series[setting[1:4]].append((np.log(setting.f_root / setting.f_sub), pick < TRUE_K))
    found = []
    for key, points in sorted(series.items()):
        x, where = np.unique([x for x, _ in points], return_inverse=True)
        total, low = np.bincount(where), np.bincount(where, [is_low for _, is_low in points])
        if low.sum() in (0, total.sum()) or x @ low / low.sum() <= x @ total / total.sum():
            continue
        middles = np.linspace(x[0], x[-1], 400)
        z = (x - middles[:, None, None]) / np.geomspace(0.01, 1, 12)[:, None]
        loglik = z @ low - np.logaddexp(0, z) @ total
        mass = np.cumsum(np.exp(loglik - loglik.max()).sum(1))
        ratio, lower, upper = np.exp(np.interp([0.5, 0.05, 0.95], mass / mass[-1], middles)).tolist()
        found.append(Boundary(*key, ratio, lower, upper))
    return found
