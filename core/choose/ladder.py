"""What each added cluster does: whom it parts, how much of the structure that is, and whether it is real."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture.align import match
from whichk.core.admixture.results import Fit

Floats = NDArray[np.float64]
Verdict = Literal["repeats", "family", "linked region", "outliers", "noise", "unclear", "unknown"]

NAMED = 12  # individuals; a side of up to this many lists them
CLEAR = 0.5  # of a repeating axis: a step that adds more repeats, whoever is in its cluster
PARTLY = 0.25  # and one that adds this much repeats unless relatives or a region explain it
FOLLOWS = 0.3  # of the variance along a region's own axis, that a step must add to be following the region
RELATED = 0.5  # of a cluster, that must be relatives of others in it for it to be a family
FEW, MANY = 3, 10  # individuals: so few, parted from so many, are outliers if they are far apart
FAR, CHANCE = 0.1, 5  # that F_ST, and what it must exceed in units of 1 / √loci


@dataclass(frozen=True)
class Part:
    group: str
    count: int  # of its members on this side
    size: int


@dataclass(frozen=True)
class Side:
    """The individuals who are mainly of one cluster."""

    column: int  # of this K's Q, from 0
    size: int
    parts: tuple[Part, ...]  # the largest first; none without labels
    members: tuple[str, ...]  # their IDs, if they are few


@dataclass(frozen=True)
class Step:
    """From K − 1 clusters to K."""

    k: int
    sides: tuple[Side, Side]  # the two clusters that come of one, a family or else the smaller first
    share: float | None  # of all structure that repeats; None unless this step's does
    fst: float  # between the sides
    verdict: Verdict
    region: int | None = None  # which linked region it follows


class Yardstick(NamedTuple):
    """What the steps are judged by. It comes from the genotypes alone."""

    axes: Floats | None  # N × A: scores on the axes that repeat; None where the data are too few to tell
    strengths: Floats  # A
    unrelated: NDArray[np.bool_]  # N: who was used to find them
    family: NDArray[np.intp]  # N: a number shared by relatives, and −1 for those who have none
    regions: Floats  # N × R: scores on each linked region's own axis


@dataclass
class _Judge:
    """Goes up the ladder, keeping how much of each axis the last fit held."""

    yardstick: Yardstick
    credited: int = 0
    held: Floats = field(init=False)

    def __post_init__(self) -> None:
        axes, _, rows, _, regions = self.yardstick
        real = _basis((regions[:, :0] if axes is None else axes)[rows])
        # A region's frequencies differ between populations too, and that part of it is no cause of a cluster.
        own = regions[rows] - regions[rows].mean(0)
        own -= real @ (real.T @ own)
        self.directions = np.hstack([real, own / np.maximum(np.linalg.norm(own, axis=0), 1e-12)])
        self.n_axes, self.held = real.shape[1], np.zeros(self.directions.shape[1])

    def only_a_family(self, q: Floats, column: int) -> bool:
        """Whether relatives fill a cluster, and no axis that repeats sets its members apart."""
        members = _basis((q.argmax(1) == column)[self.yardstick.unrelated, None].astype(float))
        set_apart = np.square(members.T @ self.directions[:, : self.n_axes]).sum() > PARTLY
        return not set_apart and _is_a_family(q, column, self.yardstick.family)

    def step(self, q: Floats, first: int) -> tuple[Verdict, float | None, int | None]:
        axes, strengths, rows, family, _ = self.yardstick
        before, self.held = self.held, np.square(_basis(q[rows][:, 1:]).T @ self.directions).sum(0)
        real, regional = np.split(self.held - before, [self.n_axes])
        if real.sum() > CLEAR and self.only_a_family(q, first):
            self.held = before  # its own population leans toward it, but has yet to get a cluster
            return "family", None, None
        if real.sum() <= CLEAR or self.credited == self.n_axes:
            if _is_a_family(q, first, family):
                return "family", None, None
            if regional.max(initial=0) > FOLLOWS:
                return "linked region", None, int(regional.argmax())
            if real.sum() <= PARTLY or self.credited == self.n_axes:
                return "unknown" if axes is None else "noise", None, None
        self.credited += 1
        return "repeats", max(float(real @ strengths / strengths.sum()), 0.0), None


def climb(
    fits: Mapping[int, Fit],
    fst: Mapping[int, Floats],
    yardstick: Yardstick,
    samples: Sequence[str],
    labels: Sequence[str] | None,
) -> tuple[Step, ...]:
    """A step for each K from 2 up. `fst` has each K's matrix between clusters."""
    judge, steps = _Judge(yardstick), []
    for k in range(2, max(fits, default=1) + 1):
        q, coarse = fits[k].q, fits[k - 1].q
        order = match(q, coarse)
        new, sibling = int(order[-1]), int(order[(q[:, order[-1]] @ coarse).argmax()])
        sides = (side(q, column, samples, labels) for column in (new, sibling))
        a, b = sorted(sides, key=lambda each: (not judge.only_a_family(q, each.column), each.size))
        apart = float(fst[k][new, sibling])
        verdict, share, region = judge.step(q, a.column)
        if verdict == "noise" and k <= judge.n_axes + 1:  # the data hold structure for it, which it does not follow
            verdict = "unclear"
        far = apart > max(FAR, CHANCE / np.sqrt(fits[k].p.shape[1]))
        if verdict == "noise" and far and a.size <= FEW and b.size >= MANY:
            verdict = "outliers"
        steps.append(Step(k, (a, b), share, apart, verdict, region))
    return tuple(steps)


def side(q: Floats, column: int, samples: Sequence[str], labels: Sequence[str] | None) -> Side:
    rows = np.flatnonzero(q.argmax(1) == column).tolist()
    sizes, counts = Counter(labels or ()), Counter(labels[row] for row in rows) if labels else Counter()
    parts = tuple(Part(group, count, sizes[group]) for group, count in counts.most_common())
    return Side(column, len(rows), parts, tuple(samples[row] for row in rows) if len(rows) <= NAMED else ())


def _basis(columns: Floats) -> Floats:
    """The centred columns made orthonormal, in their order. One that adds no direction is 0."""
    basis, triangle = np.linalg.qr(columns - columns.mean(0))
    return basis * (np.abs(triangle.diagonal()) > 1e-3)


def _is_a_family(q: Floats, column: int, family: NDArray[np.intp]) -> bool:
    inside = (q.argmax(1) == column) & (family >= 0)
    together = np.isin(family, np.flatnonzero(np.bincount(family[inside]) > 1)) & inside
    weight = np.square(q[:, column])
    return bool(weight[together].sum() > RELATED * weight.sum())
