"""The criterion that counts the axes of structure which repeat in held-out parts of the genome."""

import itertools
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from whichk.core.checks.axes import CRITICAL, SPARE
from whichk.core.checks.survey import survey
from whichk.core.choose.criteria import NO_GENOTYPES, Choice, Evidence, criterion
from whichk.core.choose.shape import Shape, find_shape
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.once import once

FEWEST = 2.5  # individuals that an axis must rest on
MOST = 0.75  # of the structure
SEVERAL = 3  # axes
COARSEST = 0.2  # if even this F_ST could go unseen, finding no axis says nothing

Verdict = Literal["repeats", "noise", "weak", "few", "family", "local", "missing"]


@dataclass(frozen=True)
class Axis:
    strength: float  # in held-out parts: about 2 × F_ST × a group's size, between two equal groups
    error: float
    threshold: float  # the strength that it needs to repeat
    rests_on: float  # the effective number of individuals
    share: float  # of the structure on all counted axes; 0 if it does not count
    # "weak": no stronger than distant relatives make it; "few": it rests on one or two individuals; "family": it parts
    # the members of one; "local": half of the genome lacks it; "missing": it follows missing calls.
    verdict: Verdict

    @property
    def counts(self) -> bool:
        return self.verdict == "repeats"


@dataclass(frozen=True, eq=False)
class HeldOut:
    k: int | None  # one more than the axes that count: the finest K that the data support
    shape: Shape | None
    reason: str = ""  # why there is no K
    axes: tuple[Axis, ...] = ()  # all that repeat, and the next few
    scores: NDArray[np.float64] = field(default_factory=lambda: np.zeros((0, 0)), repr=False)  # N × (k − 1)
    main_k: int | None = None  # `k`, or a lower K that holds most of the structure while the rest is fine detail
    open_ended: bool = False  # whether the axes fade into the noise, so that more data would show more of them
    at_least: bool = False  # whether every axis that could be tried repeats, so that K may be higher
    resolution: float | None = None  # about the least F_ST between two halves of the sample that would be seen
    n_used: int = 0  # individuals on whom the axes were found


@once
def count_axes(data: Genotypes) -> HeldOut:
    """Asking again about the same genotypes costs nothing."""
    found = survey(data)
    axes = found.axes
    if axes is None or found.rows is None or found.scores is None:
        return HeldOut(None, None, found.reason, scores=np.zeros((data.n_samples, 0)))
    repeating = int(axes.repeats.sum())
    artefacts = [each.axis for each in found.checks.missing_axes if each.artefact]

    members = (np.flatnonzero(np.isin(found.rows, family)) for family in found.checks.families if len(family) > 3)
    families = [family for family in members if len(family) > 1]

    def verdict(i: int) -> Verdict:
        if i >= repeating:
            return "weak" if CRITICAL * axes.error[i] < axes.strength[i] <= axes.threshold[i] else "noise"
        if axes.rests_on[i] < FEWEST:
            return "few"
        score = axes.scores[:, i]
        if any(score[rows].var() > score.var() * max(3, len(score) / len(rows) / 3) for rows in families):
            return "family"
        return "local" if axes.local[i] else "missing" if i in artefacts else "repeats"

    verdicts = [verdict(i) for i in range(min(repeating + SPARE, len(axes.strength)))]
    counted = [i for i, each in enumerate(verdicts) if each == "repeats"]
    scores, shares = axes.scores[:, counted], np.zeros(len(verdicts))
    shares[counted] = scores.var(0) / scores.var(0).sum()
    figures = zip(axes.strength, axes.error, axes.threshold, axes.rests_on, shares, verdicts, strict=False)
    tried = tuple(Axis(float(a), float(b), float(c), float(d), float(e), each) for a, b, c, d, e, each in figures)
    steps = [axis for axis in tried if axis.counts]
    # An axis must be found in training before it can be measured, which takes a strength of about √(N / L) more.
    n = len(scores)
    resolution = float(axes.threshold[0] + axes.error[0] * np.sqrt(n) / 2) / (n * data.ploidy / 2)
    if not steps and resolution > COARSEST:
        reason = "There are too few individuals and loci to show even strong structure."
        return HeldOut(None, None, reason, scores=found.scores[:, counted])
    open_ended = len(steps) >= SEVERAL and (
        steps[-1].strength < 1.5 * steps[-1].threshold or any(a.strength > 3 * a.error for a in tried[repeating:])
    )
    return HeldOut(
        k=len(steps) + 1,
        shape=find_shape(scores, axes.scatter[:, counted]),
        axes=tried,
        scores=found.scores[:, counted],
        main_k=_main_k(steps, 1 if open_ended else SEVERAL),
        open_ended=open_ended,
        at_least=repeating == len(axes.strength),
        resolution=resolution,
        n_used=n,
    )


def _main_k(steps: list[Axis], fewest: int) -> int:
    """K before the sharpest drop in strength, once most of the structure is held, if `fewest` axes follow it."""
    if not steps:
        return 1
    strengths = np.array([*(axis.strength for axis in steps), steps[-1].threshold])
    held = np.cumsum([axis.share for axis in steps])
    main = int(np.where(held >= MOST, strengths[:-1] / strengths[1:], 0).argmax()) + 1
    return 1 + (main if len(steps) - main >= fewest else len(steps))


@criterion(
    "Held-out test",
    "strength / threshold",
    "Counts axes that repeat in held-out parts of the genome, with relatives and linked regions set aside.",
    threshold=1.0,
    digits=2,
)
def held_out(evidence: Evidence) -> Choice:
    """The value at K is that of the axis which the K-th cluster needs. Axes that are set aside have none."""
    if evidence.data is None:
        return NO_GENOTYPES
    found = count_axes(evidence.data)
    values = [axis.strength / axis.threshold for axis in found.axes if axis.counts]
    # The test stops at the first axis that fails, so a later one that passes by chance has no place in the curve.
    beyond = (axis.strength / axis.threshold for axis in found.axes if axis.verdict in ("noise", "weak"))
    values += itertools.takewhile(lambda value: value <= 1, beyond)
    return Choice(dict(enumerate(values, start=2)), found.k, found.reason)
