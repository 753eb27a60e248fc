"""Axes that come from the sequencing and not from ancestry: from which calls are missing, or from few reads."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc, ndtr

from whichk.core import thresholds
from whichk.core.answer.axes import Axes
from whichk.core.answer.clusters import clusters_of
from whichk.core.answer.regression import RIDGE, forward_solve, normal_matrices, residual
from whichk.core.checks.bits import Indices
from whichk.core.checks.findings import MissingAxis
from whichk.core.checks.markers import Floats, Markers
from whichk.core.checks.similarity import Similarity

MOST_CALLS = 1 << 21  # on which the axes are fitted again


def made_by_calls(markers: Markers, alike: Similarity, axes: Axes, missing: Floats) -> dict[int, MissingAxis]:
    """The passing axes that go with missing calls, by their index, and whether each is an artefact of them."""
    count, scores, following = axes.n_passing, axes.scores, dict[int, MissingAxis]()
    if not count or not missing.any():
        return following
    cluster, own = clusters_of(scores[:, :count]), alike.mean.diagonal()
    if markers.data.doses:  # their weights allow for few reads, so nobody is drawn to the mean
        own = np.ones(len(own), np.float32)
    refitted = _on_own_calls(markers, alike, axes) if count > 1 else axes.eigenvalue
    for i in range(count):
        stronger = [j for j in range(i) if j not in following or not following[j].artefact]
        if r := _follows_depth(scores[:, i], scores[:, stronger], missing, own, cluster):
            following[i] = MissingAxis(i, "share", r, True)
        elif refitted[i] < axes.edge[i]:
            lost = np.clip(1 - refitted[i] / axes.eigenvalue[i], 0, 1)
            following[i] = MissingAxis(i, "pattern", float(np.sqrt(lost)), True)
        elif missing.std() and (r := abs(np.corrcoef(scores[:, i], missing)[0, 1])) ** 2 > thresholds.MOSTLY:
            following[i] = MissingAxis(i, "share", float(r), False)
    return following


def _on_own_calls(markers: Markers, alike: Similarity, axes: Axes) -> Floats:
    """The passing axes' eigenvalues if each marker is regressed on them among the individuals who have a call there.

    A marker is centred on those who have it. Where libraries or depths hold different populations, the centres differ
    too, and each population seems to fall in two. A regression that holds the stronger axes is free of that.
    """
    most = max(MOST_CALLS // max(len(alike.rows), axes.n_passing**2), 1024)
    markers = markers.take(np.arange(0, len(markers), -(-len(markers) // most)))
    design = np.column_stack([axes.scale / np.linalg.norm(axes.scale), axes.vectors[:, : axes.n_passing]])
    called = np.sign(markers.weights(alike.rows))
    scores = (
        markers.scores(alike.rows) * (axes.scale / markers.data.row_weights[alike.rows]).astype(np.float32)[:, None]
    )
    # Each axis's sum of squares after the stronger ones, and how much of the axis the marker's callers leave for that.
    triangle = np.linalg.cholesky(normal_matrices(called.T, design))
    gains = forward_solve(triangle, scores.T @ design) ** 2
    information = np.diagonal(triangle, axis1=1, axis2=2) ** 2
    fitted = information > 10 * RIDGE
    free = called.sum(0) - fitted.sum(1)
    by_chance = (np.einsum("ij,ij->j", scores, scores) - gains.sum(1)) / np.maximum(free, 1)
    excess = ((gains - by_chance[:, None]) * fitted * (free > 0)[:, None]).sum(0)
    return (excess / (markers.variances @ information))[1:]


def _follows_depth(score: Floats, stronger: Floats, missing: Floats, own: np.ndarray, cluster: Indices) -> float:
    """The axis's correlation with missing calls, if they move individuals along it and it is little else; or else 0.

    The score is regressed on the share of missing calls, with a slope that may change along the `stronger` axes. A real
    population may simply have poorer samples, but its members' scores do not then change with their missing calls.
    So the slopes are taken inside clusters, and there apart for the poorer and the better samples, since a few of a
    poor population's members may fall into their neighbours' cluster.

    Where depths are of two kinds there may be no slope inside. The sign is then an individual's similarity with itself,
    `own`: it falls where calls from a read or two lie close to the sample's mean, and rises where heterozygotes are
    lost. Drift changes it by less than the square of the distance between the axis's ends, and poor calls by more.
    Both are measured among the individuals who carry the axis.
    """
    groups = np.column_stack([np.ones(len(score)), stronger])
    terms, score = groups * (missing - missing.mean())[:, None], residual(score, groups)
    if residual(score, np.hstack([groups, terms])).var() > (1 - thresholds.MOSTLY) * score.var():
        return 0.0  # not even the best slopes explain most of the axis
    # Drift raises `own` too, so the two kinds are compared only among those who are alike on the stronger axes.
    own, poor = residual(own.astype(float), groups), residual(missing, groups) > 0
    cells = np.unique(2 * cluster + (missing > missing.mean()), return_inverse=True)[1]
    partitions = [np.eye(cells.max() + 1)[cells]]

    def among_carriers(values: Floats, part: NDArray[np.bool_]) -> float:
        return float(values[part] @ score[part] ** 2 / (score[part] @ score[part] + 1e-30))

    distance = among_carriers(score, score > 0) - among_carriers(score, score < 0)
    if poor.any() and not poor.all() and abs(among_carriers(own, ~poor) - among_carriers(own, poor)) > distance**2:
        partitions.append(groups[:, :1])
    for parts in partitions:
        design = np.column_stack([groups[:, 1:], parts])
        x, y = residual(groups * residual(missing, parts)[:, None], design), residual(score, design)
        slopes, free = np.linalg.lstsq(x, y)[0], max(len(y) - design.shape[1] - x.shape[1], 1)
        f = np.var(x @ slopes) / x.shape[1] / (np.var(y - x @ slopes) / free + 1e-30)
        explained = 1 - np.var(score - residual(terms @ slopes, groups)) / (score.var() + 1e-30)
        if explained > thresholds.MOSTLY and fdtrc(x.shape[1], free, f) < 2 * ndtr(-thresholds.CRITICAL):
            return float(np.sqrt(explained))
    return 0.0
