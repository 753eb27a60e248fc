"""What each added cluster does: whom it parts, how much of the structure that is, and whether it is real.

A step repeats if it adds half of a counted axis to the span of Q, among unrelated individuals, and its cluster is no
family. Otherwise it is a family if relatives fill its cluster, or a linked region if it adds a quarter of that region's
axis. Failing those, a quarter of a counted axis is enough, and less is noise.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from whichk.core import thresholds
from whichk.core.admixture.align import match
from whichk.core.admixture.results import Fit
from whichk.core.answer.count import Count
from whichk.core.answer.families import Families
from whichk.core.answer.regression import centred_basis
from whichk.core.checks import Checks

Floats = NDArray[np.float64]
# "repeats": the new cluster follows an axis that counts; "unclear": it follows none, although K is within the answer;
# "noise": it follows none, and K is above the answer; "unknown": the data are too few for an answer.
Verdict = Literal["repeats", "family", "linked region", "outliers", "noise", "unclear", "unknown"]

NAMED = 12  # individuals; a side of up to this many lists them


@dataclass(frozen=True)
class Part:
    """A labelled group's part in a cluster."""

    group: str
    count: int  # of its members on this side
    size: int  # of the whole group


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
    sides: tuple[Side, Side]  # the two clusters into which one splits. A family comes first, or else the smaller
    share: float | None  # its share of all the structure that repeats; None unless its verdict is "repeats"
    fst: float  # between the sides
    verdict: Verdict
    region: int | None = None  # which linked region it follows


class _StepJudge:
    """Judges the fits in order of K, by how much more of the counted axes each explains than the fit before it.

    `r_squared` is the R² of each counted axis, and then of each linked region's axis, on the last fit's Q.
    `n_repeating` is the number of steps that were found to repeat, which cannot exceed the number of axes.
    """

    def __init__(self, count: Count, checks: Checks) -> None:
        n = len(count.scores)
        self.has_answer, self.unrelated = count.k is not None, ~np.isin(np.arange(n), checks.set_aside)
        family = np.full(n, -1)
        for number, rows in enumerate(checks.families):
            family[list(rows)] = number
        self.families = Families.of(family, self.unrelated, count.scores)
        self.strengths = np.array([axis.strength for axis in count.axes if axis.counts])
        axes = self.families.axes
        # A region's frequencies differ between populations too, and that part of it is no cause of a cluster.
        regions = np.reshape([region.scores for region in checks.regions], (-1, n)).T[self.unrelated]
        regions = regions - regions.mean(0)
        regions -= axes @ (axes.T @ regions)
        self.directions = np.hstack([axes, regions / np.maximum(np.linalg.norm(regions, axis=0), 1e-12)])
        self.n_axes, self.r_squared, self.n_repeating = axes.shape[1], np.zeros(self.directions.shape[1]), 0

    def step(self, q: Floats, new: int) -> tuple[Verdict, float | None, int | None]:
        """The verdict on the cluster in column `new`, its share of the structure, and any region that it follows."""
        before, self.r_squared = (
            self.r_squared,
            np.square(centred_basis(q[self.unrelated][:, 1:]).T @ self.directions).sum(0),
        )
        on_axes, on_regions = np.split(self.r_squared - before, [self.n_axes])
        gain = on_axes.sum() * (self.n_repeating < self.n_axes)
        if on_axes.sum() > thresholds.MOSTLY and self.families.is_family(q, new):
            self.r_squared = before  # the family's population has yet to get a cluster, so its axis stays unexplained
            return "family", None, None
        if gain <= thresholds.MOSTLY:
            if self.families.relatives_fill(q, new):
                return "family", None, None
            if on_regions.max(initial=0) > thresholds.PARTLY:
                return "linked region", None, int(on_regions.argmax())
            if gain <= thresholds.PARTLY:
                return "noise" if self.has_answer else "unknown", None, None
        self.n_repeating += 1
        return "repeats", max(float(on_axes @ self.strengths / self.strengths.sum()), 0.0), None


def climb(
    fits: Mapping[int, Fit],
    fst: Mapping[int, Floats],
    count: Count,
    checks: Checks,
    samples: Sequence[str],
    labels: Sequence[str] | None,
) -> tuple[Step, ...]:
    """A step for each K from 2 up. `fst` has each K's matrix of F_ST between its clusters."""
    ladder, steps = _StepJudge(count, checks), []
    for k in range(2, max(fits, default=1) + 1):
        q, coarse = fits[k].q, fits[k - 1].q
        order = match(q, coarse)
        new, sibling = int(order[-1]), int(order[(q[:, order[-1]] @ coarse).argmax()])
        sides = (side(q, column, samples, labels) for column in (new, sibling))
        small, large = sorted(sides, key=lambda each: (not ladder.families.is_family(q, each.column), each.size))
        fst_of_sides = float(fst[k][new, sibling])
        verdict, share, region = ladder.step(q, small.column)
        if verdict == "noise" and k <= ladder.n_axes + 1:  # the data hold structure for it, which it does not follow
            verdict = "unclear"
        far = fst_of_sides > max(
            thresholds.OUTLYING, 5 / np.sqrt(fits[k].p.shape[1])
        )  # a few loci put anybody far away
        if verdict == "noise" and far and small.size <= np.ceil(thresholds.FEWEST_MEMBERS) < large.size / 3:
            verdict = "outliers"
        steps.append(Step(k, (small, large), share, fst_of_sides, verdict, region))
    return tuple(steps)


def side(q: Floats, column: int, samples: Sequence[str], labels: Sequence[str] | None) -> Side:
    """The individuals whose largest share in `q` (N × K) is in `column`."""
    rows = np.flatnonzero(q.argmax(1) == column).tolist()
    sizes, counts = Counter(labels or ()), Counter(labels[row] for row in rows) if labels else Counter()
    parts = tuple(Part(group, count, sizes[group]) for group, count in counts.most_common())
    return Side(column, len(rows), parts, tuple(samples[row] for row in rows) if len(rows) <= NAMED else ())
