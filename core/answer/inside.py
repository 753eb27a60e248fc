"""The whole sample's axes and, where loci are few, a second look inside each cluster.

Noise grows with the number of individuals. So the split of two close populations may be lost in a sample of eight,
and plain among their own members, scored by their own allele frequencies.
"""

from dataclasses import replace

import numpy as np

from whichk.core import thresholds
from whichk.core.answer.axes import SPARE
from whichk.core.answer.clusters import clusters_of
from whichk.core.answer.verdicts import Candidate, judge_axes, scores_of
from whichk.core.checks.bits import Indices
from whichk.core.checks.markers import Floats, Markers
from whichk.core.checks.similarity import Similarity, similarity
from whichk.core.checks.survey import FEWEST_LOCI, FEWEST_ROWS
from whichk.core.checks.unrelated import Unrelated
from whichk.core.options import MAX_K


def all_axes(markers: Markers, sample: Unrelated, alike: Similarity) -> list[Candidate]:
    """The whole sample's axes and, if noise could hide a strong one, the leading axis inside each cluster.

    A cluster's axis is dropped if the earlier axes already explain it. The search ends when no cluster splits.
    """
    axes = judge_axes(markers, alike, sample.family, MAX_K + SPARE - 1)
    if min(each.axis.least_strength for each in axes) < thresholds.STRONG:
        return axes
    n, leading_axes = len(alike.rows), dict[bytes, Candidate | None]()
    while 0 < len(counted := [each for each in axes if each.axis.counts]) < MAX_K - 1:
        cluster = clusters_of(scores_of(counted, n))
        known = scores_of([each for each in axes if each.axis.verdict not in ("noise", "weak", "local")], n)
        new = []
        for places in (np.flatnonzero(cluster == each) for each in np.unique(cluster)):
            if (key := places.tobytes()) not in leading_axes:
                leading_axes[key] = _leading_axis(markers, alike, sample.family, places)
            if (first := leading_axes[key]) and not _is_known(first.scores[places], known[places]):
                new.append(first)
        if not any(each.axis.counts for each in new):
            return axes + new
        axes += [each for each in new if each.axis.counts]
    return axes


def _leading_axis(markers: Markers, alike: Similarity, family: Indices, places: Indices) -> Candidate | None:
    """The leading axis among `alike.rows[places]`, by their own allele frequencies. Everybody else scores 0 on it."""
    rows = alike.rows[places]
    if len(rows) < 2 * FEWEST_ROWS or (own := markers.among(rows)).n_loci < FEWEST_LOCI:
        return None
    first = judge_axes(own, similarity(own, rows), family[places], SPARE + 1)[0]
    # The scores take the length that the axis has in the whole sample's similarities.
    unit = first.scores - first.scores.mean()
    unit /= np.linalg.norm(unit) + 1e-30
    pairs = alike.mean[np.ix_(places, places)].astype(float)
    np.fill_diagonal(pairs, (pairs.sum(1) - pairs.diagonal()) / (len(places) - 1))
    scores = np.zeros(len(alike.rows))
    scores[places] = unit * np.sqrt(max(unit @ pairs @ unit, 1e-9))
    scatter = first.scatter * scores.var() / (first.scores.var() + 1e-30)
    axis = replace(first.axis, inside_cluster=True)
    return Candidate(axis, scores, scatter, first.detectable)


def _is_known(scores: Floats, known: Floats) -> bool:
    """Whether the known axes already spread a cluster's members along a new one, as they do admixed individuals."""
    return bool(np.square(scores @ known).sum() > thresholds.MOSTLY * (scores @ scores) ** 2)
