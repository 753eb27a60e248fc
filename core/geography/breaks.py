"""For each step of the ladder (from K − 1 to K), judge whether it is a barrier or isolation by distance explains it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from whichk.core import thresholds
from whichk.core.admixture.results import Fit
from whichk.core.answer.ladder import Step
from whichk.core.checks.markers import Markers
from whichk.core.data.coordinates import Coordinates
from whichk.core.geography.boundary import FEWEST_INDIVIDUALS, FOLDS, Contrast, Mask, contrast
from whichk.core.geography.pairs import Floats, Pairs, find_pairs
from whichk.core.runtime.scheduler import checkpoint

Verdict = Literal["break", "distance", "unknown"]
# Why a step cannot be told. "gap": no pairs on one side are about as far apart as those across. "one site": a side
# is a single site, whose own drift looks like a break. "few": a side has too few individuals with coordinates, or
# there are too few loci. "noise": the data fit both a break and distance.
Doubt = Literal["gap", "one site", "few", "noise"]

DRAWN = 1200  # the most pairs within clusters that are kept for a plot, and the most between clusters


@dataclass(frozen=True, eq=False)
class Scatter:
    """Pairs to draw, taken evenly over their geographic distances."""

    geographic: NDArray[np.float32] = field(repr=False)
    genetic: NDArray[np.float32] = field(repr=False)
    between: NDArray[np.bool_] = field(repr=False)  # whether the two are mainly of different clusters


@dataclass(frozen=True, eq=False)
class Crossing:
    """The verdict on one step of the ladder, with the pairs across its boundary."""

    k: int
    verdict: Verdict
    doubt: Doubt | None  # only where the verdict is "unknown"
    contrast: Contrast | None
    pairs: Scatter  # pairs among the members of the two clusters that the step separates


@dataclass(frozen=True, eq=False)
class Geography:
    """How a fit's clusters relate to the sampling sites."""

    k: int  # the K to which `correlation` and `pairs` refer
    correlation: float | None  # of genetic with geographic distance inside clusters; None if either is constant
    pairs: Scatter
    steps: tuple[Crossing, ...]  # for the ladder's steps that repeat
    unit: str  # of geographic distance
    n_samples: int  # the individuals who were compared
    n_sites: int

    @property
    def breaks(self) -> tuple[int, ...]:
        """The Ks whose step is a break."""
        return self.with_verdict("break")

    def with_verdict(self, verdict: Verdict) -> tuple[int, ...]:
        return tuple(step.k for step in self.steps if step.verdict == verdict)

    def step(self, k: int) -> Crossing | None:
        return next((step for step in self.steps if step.k == k), None)


def find_breaks(
    markers: Markers,
    coordinates: Coordinates,
    fits: Mapping[int, Fit],
    ladder: Sequence[Step],
    k: int,
    set_aside: Sequence[int] = (),
) -> Geography | None:
    """Judge the steps of `ladder` that repeat, and describe the clusters at `k`. None without two sites to compare.

    `markers` come from `find_markers(data)`. The rows in `set_aside`, such as relatives, are left out.
    """
    rows = np.setdiff1d(np.flatnonzero(coordinates.known), set_aside)
    if not len(markers) or len(coordinates.take(rows).sites()[0]) < 2:
        return None
    pairs = find_pairs(markers, coordinates, rows)
    steps = []
    for step in ladder:
        if step.verdict == "repeats":
            checkpoint()
            main = fits[step.k].q[pairs.rows].argmax(1)
            steps.append(_crossing(step.k, pairs, *(main == side.column for side in step.sides)))
    main = fits[k].q[pairs.rows].argmax(1)
    between = main[pairs.first] != main[pairs.second]
    correlation = _correlation(pairs.distance[~between], pairs.genetic[~between], main[pairs.first[~between]])
    n_sites = len(np.unique(pairs.site))
    return Geography(k, correlation, _scatter(pairs, between), tuple(steps), coordinates.unit, len(main), n_sites)


def _crossing(k: int, pairs: Pairs, first_side: Mask, second_side: Mask) -> Crossing:
    members = first_side | second_side
    pairs = pairs.take(members[pairs.first] & members[pairs.second])
    drawn = _scatter(pairs, first_side[pairs.first] != first_side[pairs.second])
    if min(first_side.sum(), second_side.sum()) < FEWEST_INDIVIDUALS or pairs.by_block.shape[1] < FOLDS:
        return Crossing(k, "unknown", "few", None, drawn)
    compared = contrast(pairs, first_side, second_side)
    return Crossing(k, *_verdict(compared), compared, drawn)


def _verdict(compared: Contrast | None) -> tuple[Verdict, Doubt | None]:
    if compared is None:
        return "unknown", "gap"
    excess = compared.across - compared.at_most
    if excess > thresholds.CRITICAL * compared.error and compared.across > thresholds.BREAK * compared.at_most:
        return ("break", None) if compared.sites > 1 or compared.distance == 0 else ("unknown", "one site")
    if compared.across + 2 * compared.error < thresholds.RULED_OUT * compared.at_least:
        return "distance", None
    bounds_are_loose = compared.at_most - compared.at_least > 2 * compared.error
    return "unknown", "gap" if bounds_are_loose else "noise"


def _scatter(pairs: Pairs, between: Mask) -> Scatter:
    kinds = [np.flatnonzero(between == kind) for kind in (False, True)]
    drawn = np.concatenate([kind[:: max(-(-len(kind) // DRAWN), 1)] for kind in kinds])
    return Scatter(pairs.distance[drawn].astype(np.float32), pairs.by_block[drawn].mean(1), between[drawn])


def _correlation(geographic: Floats, genetic: Floats, cluster: NDArray[np.intp]) -> float | None:
    """Pearson's correlation of the pairs' two distances, after both are centred within each cluster."""
    sizes = np.bincount(cluster).clip(1)
    x, y = (values - (np.bincount(cluster, values) / sizes)[cluster] for values in (geographic, genetic))
    if len(x) < 3 or np.allclose(x, 0, atol=1e-9 * geographic.max()) or not y.any():
        return None
    return float(x @ y / np.sqrt((x @ x) * (y @ y)))
