"""Each leading axis of a sample, with the verdict on it: ancestry, noise, or something else that has a name.

An axis is "local" if it falls into the noise without its best locus or block; if loci are linked, and it is found in
one half of the genome but not confirmed in the other; or if it is an inversion's. `depth.py` has the tests for
"missing".
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import numpy as np

from whichk.core import thresholds
from whichk.core.answer.axes import SPARE, find_axes
from whichk.core.answer.depth import made_by_calls
from whichk.core.answer.genome_wide import along_genome
from whichk.core.answer.held_out import repeat_in_both_halves
from whichk.core.answer.resolution import detectable_strength
from whichk.core.checks.bits import Indices
from whichk.core.checks.findings import MissingAxis
from whichk.core.checks.markers import Floats, Markers
from whichk.core.checks.missing import missing_shares
from whichk.core.checks.regions import FEWEST_MARKERS, Run, scattered_inversion
from whichk.core.checks.similarity import Similarity
from whichk.core.runtime.scheduler import together

# "weak": no stronger than distant relatives make it; "few": it rests on one or two individuals; "family": it parts
# the members of one; "local": a part of the genome makes it; "missing": missing or poor calls make it.
Verdict = Literal["repeats", "noise", "weak", "few", "family", "local", "missing"]


@dataclass(frozen=True)
class Axis:
    verdict: Verdict
    eigenvalue: float
    threshold: float  # the eigenvalue that the axis needs, which is higher if one block of loci gives much of it
    error: float  # the unit in which an eigenvalue of the noise varies
    strength: float  # the eigenvalue less what noise adds to it: 2 × F_ST × a group's size, between two equal groups
    least_strength: float  # the least strength that would pass the test against the noise
    rests_on: float  # the effective number of individuals who carry the axis
    share: float = 0.0  # of the structure on all counted axes
    inside_cluster: bool = False  # whether it showed only among the members of one cluster

    @property
    def counts(self) -> bool:
        return self.verdict == "repeats"

    @property
    def is_faint(self) -> bool:
        """Whether it beats the noise, but with less than `FADING` times the least strength that passes."""
        return self.verdict != "noise" and self.strength < thresholds.FADING * self.least_strength

    @property
    def rejected(self) -> bool:
        """Whether it stands clear of the noise, and still is no sign of a population."""
        return self.verdict not in ("repeats", "noise", "weak")


@dataclass(frozen=True, eq=False)
class Candidate:
    """A tested axis, with the individuals' scores on it and what the checks should report of it."""

    axis: Axis
    scores: Floats = field(repr=False)  # n
    scatter: float  # the variance that noise gives a score
    detectable: float  # the true strength from which an axis in this one's place would usually count
    missing: MissingAxis | None = None  # how it goes with missing calls, if it does
    inversion: Run | None = None  # the scattered loci that make it, if they do


def scores_of(candidates: Sequence[Candidate], n: int) -> Floats:
    """n × candidates."""
    return np.reshape([each.scores for each in candidates], (len(candidates), n)).T


def judge_axes(markers: Markers, alike: Similarity, family: Indices, most: int) -> list[Candidate]:
    """The axes that beat the noise and the next few, each with the first verdict that applies to it.

    Relatives among `alike.rows` share a number in `family`. At most `most` axes are tried.
    """
    # Most of the individuals and of the markers must be left to measure the noise.
    axes = find_axes(
        alike, min(most, max(min(len(alike.rows) // 3, max(len(markers) // thresholds.MARKERS_PER_AXIS, SPARE + 1)), 2))
    )
    rests_on, scores, scatter = axes.rests_on, axes.scores, axes.scatter
    with_missing_calls, genome = together(
        partial(made_by_calls, markers, alike, axes, missing_shares(markers.data)[alike.rows]),
        partial(along_genome, markers, alike, axes),
    )
    families = [axes.vectors[family == number] for number in np.unique(family[family >= 0])]
    in_a_family = np.max([np.zeros(len(rests_on)), *(len(each) * each.var(0) for each in families)], axis=0)
    # Without the block that does most for it, an axis must still stand above the noise's edge.
    threshold, significant = axes.threshold, axes.significant
    needed = np.maximum(threshold, (axes.edge + axes.eigenvalue - genome.without_best_block()))
    repeats = repeat_in_both_halves(alike, axes) if markers.linked and axes.n_passing else np.ones(len(needed), bool)
    # Strengths are reported for the similarities themselves, before individuals were scaled to be equally noisy.
    unscaled = np.square(axes.vectors / axes.scale[:, None]).sum(0)
    detectable = detectable_strength(axes, linked=markers.linked) * unscaled
    figures = (
        axes.eigenvalue,
        needed,
        axes.error,
        *(axes.strength_of(each) * unscaled for each in (axes.eigenvalue, threshold)),
        rests_on,
    )

    def candidate(i: int) -> Candidate:
        passes, inversion = axes.eigenvalue[i] > threshold[i], None
        if passes and markers.n_loci >= FEWEST_MARKERS and len(carriers := genome.sole_carriers(i)):
            inversion = scattered_inversion(markers, alike.rows, carriers, scores[:, i], threshold[i])
        verdicts: dict[Verdict, bool] = {
            "noise": axes.eigenvalue[i] <= significant[i],
            "weak": not passes,
            "few": rests_on[i] < thresholds.FEWEST_MEMBERS,
            "family": in_a_family[i] > thresholds.MOSTLY,
            "missing": i in with_missing_calls and with_missing_calls[i].artefact,
            "local": axes.eigenvalue[i] <= needed[i] or not repeats[i] or inversion is not None,
            "repeats": True,
        }
        verdict = next(name for name, applies in verdicts.items() if applies)
        eigenvalue, required, error, strength, least, members = (float(each[i]) for each in figures)
        axis = Axis(verdict, eigenvalue, required, error, strength, least, members)
        follows = with_missing_calls.get(i) if verdict in ("missing", "repeats") else None
        return Candidate(axis, scores[:, i], scatter[i], float(detectable[i]), follows, inversion)

    return [candidate(i) for i in range(len(needed))]
