"""Where, along a line of a sweep, a criterion turns from right to wrong. Places are on the scale of `Axis.scaled`.

The chance of a wrong pick has one of three shapes: a flat rate, one logistic turn, or a band between two such turns.
Midpoints and log widths have flat priors on a grid, which keeps intervals honest when the picks separate perfectly.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import bdtr, betaln, entr, expit, logit, logsumexp

Floats = NDArray[np.float64]

ODDS = 10.0  # the Bayes factor by which a shape must beat each simpler one
WIDTHS = np.geomspace(0.01, 1, 12)
QUANTILES = (0.5, 0.05, 0.95)
SIGNIFICANCE = 0.05  # at which the picks at one place refute what is said of them


class Interval(NamedTuple):
    """A posterior median, with a 90 % credible interval."""

    at: float
    low: float
    high: float


class Tally(NamedTuple):
    """The picks at each place of a line, from the lowest place up."""

    places: tuple[float, ...]
    right: tuple[int, ...]
    wrong: tuple[int, ...]

    @classmethod
    def of(cls, places: Sequence[float], is_right: Sequence[bool]) -> Self:
        distinct, where = np.unique(places, return_inverse=True)
        right = np.bincount(where, is_right).astype(int)
        return cls(*(tuple(each.tolist()) for each in (distinct, right, np.bincount(where) - right)))


class Turns(NamedTuple):
    boundaries: tuple[Interval, ...]  # one or two midpoints, the lower first
    starts_right: bool  # whether the picks are right below the first boundary


@lru_cache(256)  # a running sweep is drawn again and again, and most of its lines have not changed
def find_turns(tally: Tally) -> Turns | None:
    """The boundaries along a line of the sweep, or None if one constant rate of right picks explains it.

    One boundary, and then two, are taken if the picks bear them out and favour them by `ODDS` over the simpler model.
    """
    if not any(tally.right) or not any(tally.wrong) or len(tally.places) < 2:
        return None
    best, to_beat = None, betaln(sum(tally.right) + 1, sum(tally.wrong) + 1)
    for turns, evidence in (_one_turn(tally), _two_turns(tally)):
        if evidence >= to_beat + np.log(ODDS) and _is_borne_out(tally, turns):
            best, to_beat = turns, evidence
    return best


def refutes(agreeing: NDArray[np.integer], total: NDArray[np.integer], chance: float) -> bool:
    """Whether at any place significantly fewer picks agree than would with this chance, by a binomial test."""
    return bool((bdtr(agreeing, total, chance) < SIGNIFICANCE).any())


def _is_borne_out(tally: Tally, turns: Turns) -> bool:
    """Most picks of each stretch must be as the shape says, and no place clear of the boundaries may refute it."""
    places, right, wrong = map(np.array, tally)
    stretch = np.searchsorted([boundary.at for boundary in turns.boundaries], places)
    agreeing, total = np.where(stretch % 2 != turns.starts_right, right, wrong), right + wrong
    margins = np.bincount(stretch, 2 * agreeing - total, minlength=len(turns.boundaries) + 1)
    clear = np.all([(places < each.low) | (places > each.high) for each in turns.boundaries], axis=0)
    return bool((margins > 0).all()) and not refutes(agreeing[clear], total[clear], 0.5)


def _one_turn(tally: Tally) -> tuple[Turns, float]:
    """With the log of the marginal likelihood."""
    midpoints = np.linspace(tally.places[0], tally.places[-1], 400)
    loglik = np.stack([_logistic_loglik(tally, midpoints, sign * WIDTHS) for sign in (1, -1)])
    starts_right, weights, evidence = _posterior(loglik)
    return Turns((_interval(midpoints, weights),), starts_right), evidence


def _two_turns(tally: Tally) -> tuple[Turns, float]:
    """With the log of the marginal likelihood."""
    edges = np.linspace(tally.places[0], tally.places[-1], 65)
    lower, upper, inside = _bands(np.array(tally.places), (edges[1:] + edges[:-1]) / 2)
    logs = np.log(inside), np.log1p(-inside)
    counts = (tally.right, tally.wrong), (tally.wrong, tally.right)
    loglik = np.stack([sum(np.tensordot(n, log, 1) for n, log in zip(each, logs, strict=True)) for each in counts])
    starts_right, weights, evidence = _posterior(loglik)
    boundaries = tuple(_interval(edges[1:], np.bincount(end, weights, len(edges) - 1)) for end in (lower, upper))
    return Turns(boundaries, starts_right), evidence


def _logistic_loglik(tally: Tally, midpoints: Floats, widths: Floats) -> Floats:
    """Midpoints × widths. The chance of a right pick rises along the line, or falls where the width is negative."""
    log_odds = (np.array(tally.places) - midpoints[:, None, None]) / widths[:, None]
    return log_odds @ tally.right - np.logaddexp(0, log_odds) @ np.add(tally.right, tally.wrong)


def _past(places: Floats, midpoints: Floats, widths: Floats) -> Floats:
    """Places × midpoints × widths: a logistic chance that rises at the midpoint, and is never quite 0 or 1."""
    return expit((places[:, None, None] - midpoints[:, None]) / widths).clip(1e-9, 1 - 1e-9)


def _bands(places: Floats, midpoints: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """Each pair of midpoints as two indices, and the places × pairs × widths chances of lying between the two."""
    lower, upper = np.triu_indices(len(midpoints), 1)
    past = _past(places, midpoints, WIDTHS[::2])
    return lower, upper, past[:, lower] * (1 - past[:, upper])


def _posterior(loglik: Floats) -> tuple[bool, Floats, float]:
    """From (starts wrong, starts right) × midpoints × widths: the likelier start, its midpoints' weights, and the log
    of the marginal likelihood."""
    weights = np.exp(loglik - loglik.max()).sum(2)
    start = int(weights.sum(1).argmax())
    return bool(start), weights[start], float(logsumexp(loglik) - np.log(loglik.size))


def _interval(places: Floats, weights: ArrayLike) -> Interval:
    mass = np.cumsum(weights)
    return Interval(*map(float, np.interp(QUANTILES, mass / mass[-1], places)))


def reached(tally: Tally, chance: float) -> Interval:
    """Where a rising chance of a right pick gets to `chance`. The answer may lie beyond the ends of the line."""
    midpoints, widths = np.linspace(tally.places[0] - 3, tally.places[-1] + 3, 300), np.geomspace(0.05, 2, 12)
    loglik = _logistic_loglik(tally, midpoints, widths).ravel()
    places = (midpoints[:, None] + logit(chance) * widths).ravel()
    order = np.argsort(places)
    return _interval(places[order], np.exp(loglik - loglik.max())[order])


class Seeker:
    """Rates a line's places by what one more pick there would tell of the boundaries: their mutual information.

    A hypothesis is a set of boundaries (none, one or two) with the side that is right. Its variants, which are not
    sought, are the widths of its turns or else its flat rate.
    """

    def __init__(self, places: Sequence[float]) -> None:
        line, widths = np.array(places), WIDTHS[::2]
        rates = np.broadcast_to((np.arange(len(widths)) + 0.5) / len(widths), (len(line), 1, len(widths)))
        turns = _past(line, np.linspace(line[0], line[-1], 200), widths)
        bands = _bands(line, np.linspace(line[0], line[-1], 34)[1:-1])[2]
        shapes = [rates, np.hstack([turns, 1 - turns]), np.hstack([bands, 1 - bands])]
        self._chances = np.hstack(shapes).clip(1e-9, 1 - 1e-9)  # of a right pick: places × hypotheses × variants
        # A band is sought as it is reported: only once the picks favour it by `ODDS`.
        odds = zip(shapes, (1, 1, 1 / ODDS), strict=True)
        prior = np.vstack([np.full(shape.shape[1:], weight / shape[0].size) for shape, weight in odds])
        self.prior = prior / prior.sum()

    def updated(self, belief: Floats, place: int, is_right: bool) -> Floats:
        """`belief` is hypotheses × variants, like `prior`."""
        belief = belief * (self._chances[place] if is_right else 1 - self._chances[place])
        return np.maximum(belief / belief.sum(), 1e-200)

    def information(self, belief: Floats) -> Floats:
        """For each place."""
        hypotheses = belief.sum(1)
        chances = np.einsum("phv,hv->ph", self._chances, belief) / hypotheses
        return _entropy(chances @ hypotheses) - _entropy(chances) @ hypotheses


def _entropy(p: Floats) -> Floats:
    return entr(p) + entr(1 - p)
