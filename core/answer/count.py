"""The count of the axes that are signs of populations. K is one more, and needs no fit."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from whichk.core import thresholds
from whichk.core.answer.drawn import k_to_draw
from whichk.core.answer.inside import all_axes
from whichk.core.answer.resolution import fst_between_two
from whichk.core.answer.shape import Shape, find_shape
from whichk.core.answer.support import RESAMPLES, is_in_doubt, support_of
from whichk.core.answer.verdicts import Axis, Candidate, scores_of
from whichk.core.checks.findings import Checks
from whichk.core.checks.markers import Floats, Markers
from whichk.core.checks.similarity import Similarity, loadings, project
from whichk.core.checks.survey import Survey, survey
from whichk.core.checks.unrelated import Unrelated
from whichk.core.data.genotypes import Genotypes

TOO_FEW = "There are too few individuals and loci to show even strong structure."


@dataclass(frozen=True, eq=False)
class Count:
    k: int | None  # the finest K that the data support
    shape: Shape | None
    scores: Floats = field(repr=False)  # N × (k − 1): everybody's place on the axes that count
    reason: str = ""  # why there is no K
    axes: tuple[Axis, ...] = ()  # the whole sample's, with the first few that fail; then those inside clusters
    range: tuple[int, int] | None = None  # the least and the largest K that the data leave open
    support: dict[int, float] = field(default_factory=dict)  # each K's share of the resamples
    resamples: int = 0  # none are made where no axis is near its threshold
    main_k: int | None = None  # the K to draw: `k`, or a lower one if the axes fade out
    open_ended: bool = False  # whether the axes fade into the noise, so that more data would show more of them
    at_least: bool = False  # whether every axis that could be tried counts, so that K may be higher
    resolution: float | None = None  # the F_ST from which two of K + 1 equal populations are usually told apart
    n_used: int = 0  # individuals on whom the axes were found


@dataclass(frozen=True, eq=False)
class Examination:
    """All that is learnt of a sample before any fit."""

    checks: Checks
    count: Count
    outside_regions: NDArray[np.bool_]  # for each locus
    region_strength: float  # of the linked regions together, in the units of `Axis.strength`
    unrelated: Unrelated | None
    markers: Markers  # with those in the linked regions

    @property
    def needs_resampling(self) -> bool:
        """Whether there is a K, but an axis is so near its threshold that only resamples can give K's range."""
        return self.count.k is not None and not self.count.range


def examine(data: Genotypes) -> Examination:
    """The survey and answer stages: the checks and the count, without resampling.

    The count's `range` and `support` are empty if an axis is near its threshold; `count_axes` fills them in.
    """
    return examine_survey(survey(data))


def check(data: Genotypes) -> Checks:
    """The survey's findings, with those that only the axes show: missing calls that make one, and inversions."""
    return examine(data).checks


def count_axes(data: Genotypes) -> Count:
    """The K that the genotypes support, with its range and the evidence for it."""
    return with_support(examine(data)).count


def with_support(examination: Examination) -> Examination:
    """The examination with its count resampled, if the count is in doubt."""
    if not examination.needs_resampling:
        return examination
    count, markers = examination.count, examination.markers
    assert count.k and examination.unrelated
    support = support_of(markers.take(examination.outside_regions[markers.locus]), examination.unrelated)
    span = min(count.k, *support), max(count.k, *support)
    return replace(examination, count=replace(count, range=span, support=support, resamples=RESAMPLES))


def examine_survey(surveyed: Survey) -> Examination:
    """Count the axes of a surveyed sample, and add to its checks what only the axes show."""
    markers, alike, checks, runs = surveyed.markers, surveyed.alike, surveyed.checks, list(surveyed.runs)
    if alike is None or surveyed.unrelated is None:
        count = Count(None, None, np.zeros((markers.data.n_samples, 0)), surveyed.reason)
    else:
        candidates = all_axes(markers, surveyed.unrelated, alike)
        runs += [each.inversion for each in candidates if each.inversion]
        checks = replace(checks, missing_axes=tuple(each.missing for each in candidates if each.missing))
        count = _count_of(markers, alike, candidates)
    outside = np.ones(markers.data.n_snps, bool)
    for run in runs:
        outside[run.loci] = False
    checks = replace(checks, regions=tuple(sorted((run.region for run in runs), key=lambda each: -each.strength)))
    return Examination(
        checks, count, outside, sum(run.eigenvalue for run in runs), surveyed.unrelated, surveyed.all_markers
    )


def _count_of(markers: Markers, alike: Similarity, candidates: list[Candidate]) -> Count:
    """K with its shape and its resolution, from the verdicts on the axes."""
    n, counted = len(alike.rows), [each for each in candidates if each.axis.counts]
    ploidy = markers.data.ploidy
    if not counted and fst_between_two(candidates[0].axis.least_strength, n, 2, ploidy) > thresholds.COARSEST:
        return Count(None, None, np.zeros((markers.data.n_samples, 0)), TOO_FEW)
    k, scores, strengths = len(counted) + 1, scores_of(counted, n), [each.axis.strength for each in counted]
    axes = [
        replace(each.axis, share=each.axis.counts * each.axis.strength / (sum(strengths) or 1)) for each in candidates
    ]
    open_ended, sure = _fade_out(axes), not is_in_doubt(axes)
    return Count(
        k,
        find_shape(scores, np.array([each.scatter for each in counted])),
        _scores_of_all(markers, alike, scores),
        axes=tuple(axes),
        range=(k, k) if sure else None,
        support={k: 1.0} if sure else {},
        main_k=k_to_draw(markers, alike.rows, scores, strengths) if open_ended else k,
        open_ended=open_ended,
        at_least=[axis for axis in axes if not axis.inside_cluster][-1].counts,
        resolution=fst_between_two(_next_detectable(candidates), n, k + 1, ploidy),
        n_used=n,
    )


def _next_detectable(candidates: Sequence[Candidate]) -> float:
    """The strength from which a further axis would count: in the whole sample, or else inside a typical cluster."""
    whole = [each for each in candidates if not each.axis.inside_cluster]
    strength = next((each for each in whole if not each.axis.counts), whole[-1]).detectable
    inside = [each.detectable for each in candidates if each.axis.inside_cluster and not each.axis.counts]
    return min(strength, float(np.median(inside))) if inside else strength


def _fade_out(axes: Sequence[Axis]) -> bool:
    """Whether three or more axes count, and their strengths fade into the noise with no clear last one.

    Either the weakest is small beside the second strongest and some are faint, or any axis of the whole sample beats
    the noise but is rejected as "weak" or "local".
    """
    counted = sorted((axis for axis in axes if axis.counts), key=lambda axis: -axis.strength)
    if len(counted) < 3:
        return False
    dwindle = counted[-1].strength < thresholds.PARTLY * counted[1].strength
    return (dwindle and any(axis.is_faint for axis in counted)) or any(
        axis.verdict in ("weak", "local") for axis in axes if not axis.inside_cluster
    )


def _scores_of_all(markers: Markers, alike: Similarity, scores: Floats) -> Floats:
    """The scores of all individuals. Those who were left out are placed by least squares on the markers' loadings."""
    placed = np.zeros((markers.data.n_samples, scores.shape[1]))
    placed[alike.rows] = scores
    others = np.setdiff1d(np.arange(len(placed)), alike.rows)
    if len(others) and scores.size:
        centred = scores - scores.mean(0)
        weights = np.linalg.pinv(centred).T / alike.called[:, None]
        axes = loadings(markers, alike.rows, np.column_stack([weights, 1 / alike.called / len(scores)]))
        products = axes[:-1] @ axes.T / markers.variances.sum()
        along = project(markers, others, axes[:-1]) - products[:, -1]
        placed[others] = scores.mean(0) + np.linalg.lstsq(products[:, :-1], along.T)[0].T
    return placed
