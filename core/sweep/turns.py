"""Bayesian estimates of where, along a line of a sweep, a criterion turns from right to wrong.

A place is a value of x on the scale of `Axis.scaled`. The chance of a wrong pick has one of three shapes: a flat rate,
one logistic turn, or a band between two such turns. Midpoints and log widths have flat priors on a grid, which keeps
the intervals from collapsing when right and wrong picks separate perfectly.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import bdtr, betaln, entr, expit, logit, logsumexp

Floats = NDArray[np.float64]

ODDS = 10.0  # the Bayes factor by which a shape must beat each simpler one
WIDTHS = np.geomspace(0.01, 1, 12)  # the scales of a logistic turn that are tried
QUANTILES = (0.5, 0.05, 0.95)
SIGNIFICANCE = 0.05  # the level of the binomial test in `refutes`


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
    for turns, log_marginal in (_one_turn(tally), _two_turns(tally)):
        if log_marginal >= to_beat + np.log(ODDS) and _is_borne_out(tally, turns):
            best, to_beat = turns, log_marginal
    return best


def refutes(agreeing: NDArray[np.integer], total: NDArray[np.integer], chance: float) -> bool:
    """Whether at any place significantly fewer picks agree than would with this chance, by a binomial test."""
    return bool((bdtr(agreeing, total, chance) < SIGNIFICANCE).any())


def _is_borne_out(tally: Tally, turns: Turns) -> bool:
    """Whether the picks agree with the boundaries.

    Most picks between two boundaries must be as predicted, and no place outside the boundaries' intervals may refute
    it.
    """
    places, right, wrong = map(np.array, tally)
    stretch = np.searchsorted([boundary.at for boundary in turns.boundaries], places)
    agreeing, total = np.where(stretch % 2 != turns.starts_right, right, wrong), right + wrong
    margins = np.bincount(stretch, 2 * agreeing - total, minlength=len(turns.boundaries) + 1)
    clear = np.all([(places < each.low) | (places > each.high) for each in turns.boundaries], axis=0)
    return bool((margins > 0).all()) and not refutes(agreeing[clear], total[clear], 0.5)


def _one_turn(tally: Tally) -> tuple[Turns, float]:
    """The best single boundary, and the log marginal likelihood of that model."""
    midpoints = np.linspace(tally.places[0], tally.places[-1], 400)
    loglik = np.stack([_logistic_loglik(tally, midpoints, sign * WIDTHS) for sign in (1, -1)])
    starts_right, weights, log_marginal = _posterior(loglik)
    return Turns((_interval(midpoints, weights),), starts_right), log_marginal


def _two_turns(tally: Tally) -> tuple[Turns, float]:
    """The best pair of boundaries, and the log marginal likelihood of that model."""
    edges = np.linspace(tally.places[0], tally.places[-1], 65)
    lower, upper, inside = _bands(np.array(tally.places), (edges[1:] + edges[:-1]) / 2)
    logs = np.log(inside), np.log1p(-inside)
    counts = (tally.right, tally.wrong), (tally.wrong, tally.right)
    loglik = np.stack([sum(np.tensordot(n, log, 1) for n, log in zip(each, logs, strict=True)) for each in counts])
    starts_right, weights, log_marginal = _posterior(loglik)
    boundaries = tuple(_interval(edges[1:], np.bincount(end, weights, len(edges) - 1)) for end in (lower, upper))
    return Turns(boundaries, starts_right), log_marginal


def _logistic_loglik(tally: Tally, midpoints: Floats, widths: Floats) -> Floats:
    """The log-likelihood, midpoints × widths. A right pick's chance rises with x, or falls for a negative width."""
    log_odds = (np.array(tally.places) - midpoints[:, None, None]) / widths[:, None]
    return log_odds @ tally.right - np.logaddexp(0, log_odds) @ np.add(tally.right, tally.wrong)


def _logistic_rise(places: Floats, midpoints: Floats, widths: Floats) -> Floats:
    """Places × midpoints × widths: a logistic chance that rises at the midpoint, and is never quite 0 or 1."""
    return expit((places[:, None, None] - midpoints[:, None]) / widths).clip(1e-9, 1 - 1e-9)


def _bands(places: Floats, midpoints: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """Each pair of midpoints as two indices, and the places × pairs × widths chances of lying between the two."""
    lower, upper = np.triu_indices(len(midpoints), 1)
    rise = _logistic_rise(places, midpoints, WIDTHS[::2])
    return lower, upper, rise[:, lower] * (1 - rise[:, upper])


def _posterior(loglik: Floats) -> tuple[bool, Floats, float]:
    """Whether the line more likely starts right, its midpoints' posterior weights, and the log marginal likelihood.

    `loglik` is 2 × midpoints × widths: first for a line that starts wrong, and then for one that starts right.
    """
    weights = np.exp(loglik - loglik.max()).sum(2)
    start = int(weights.sum(1).argmax())
    return bool(start), weights[start], float(logsumexp(loglik) - np.log(loglik.size))


def _interval(places: Floats, weights: ArrayLike) -> Interval:
    mass = np.cumsum(weights)
    return Interval(*map(float, np.interp(QUANTILES, mass / mass[-1], places)))


def reached(tally: Tally, chance: float) -> Interval:
    """The place at which a rising chance of a right pick reaches `chance`. It may lie beyond the line's ends."""
    midpoints, widths = np.linspace(tally.places[0] - 3, tally.places[-1] + 3, 300), np.geomspace(0.05, 2, 12)
    loglik = _logistic_loglik(tally, midpoints, widths).ravel()
    places = (midpoints[:, None] + logit(chance) * widths).ravel()
    order = np.argsort(places)
    return _interval(places[order], np.exp(loglik - loglik.max())[order])


class BoundarySearch:
    """Chooses where an adaptive line fits next, by the mutual information of one more pick and the boundaries.

    A hypothesis is a set of boundaries (none, one or two) together with the side that is right. Its variants are
    nuisance parameters: the widths of its turns, or else its flat rate.
    """

    def __init__(self, places: Sequence[float]) -> None:
        line, widths = np.array(places), WIDTHS[::2]
        rates = np.broadcast_to((np.arange(len(widths)) + 0.5) / len(widths), (len(line), 1, len(widths)))
        turns = _logistic_rise(line, np.linspace(line[0], line[-1], 200), widths)
        bands = _bands(line, np.linspace(line[0], line[-1], 34)[1:-1])[2]
        shapes = [rates, np.hstack([turns, 1 - turns]), np.hstack([bands, 1 - bands])]
        self._chances = np.hstack(shapes).clip(1e-9, 1 - 1e-9)  # of a right pick: places × hypotheses × variants
        # A band's prior is lower by `ODDS`, since a band is reported only once the picks favour it by that much.
        odds = zip(shapes, (1, 1, 1 / ODDS), strict=True)
        prior = np.vstack([np.full(shape.shape[1:], weight / shape[0].size) for shape, weight in odds])
        self.prior = prior / prior.sum()

    def updated(self, posterior: Floats, place: int, is_right: bool) -> Floats:
        """The posterior (hypotheses × variants, like `prior`) after one more pick at `place`."""
        posterior = posterior * (self._chances[place] if is_right else 1 - self._chances[place])
        return np.maximum(posterior / posterior.sum(), 1e-200)

    def information(self, posterior: Floats) -> Floats:
        """For each place, the mutual information between a pick there and the hypothesis."""
        hypotheses = posterior.sum(1)
        chances = np.einsum("phv,hv->ph", self._chances, posterior) / hypotheses
        return _entropy(chances @ hypotheses) - _entropy(chances) @ hypotheses


def _entropy(p: Floats) -> Floats:
    return entr(p) + entr(1 - p)
