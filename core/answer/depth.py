"""Axes that come from the sequencing and not from ancestry: from which calls are missing, or from few reads."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc, ndtr

from whichk.core import thresholds
from whichk.core.answer.axes import Axes, unexplained_variance
from whichk.core.answer.clusters import clusters_of
from whichk.core.answer.regression import RIDGE, residual, sequential_fits
from whichk.core.checks.bits import Indices
from whichk.core.checks.findings import MissingAxis
from whichk.core.checks.markers import Floats, Markers
from whichk.core.checks.similarity import Similarity, project
from whichk.core.runtime.remember import remembered

MOST_CALLS = 1 << 21  # calls on which the axes are fitted again


def made_by_calls(markers: Markers, alike: Similarity, axes: Axes, missing: Floats) -> dict[int, MissingAxis]:
    """The passing axes that go with missing calls, by their index, and whether each is an artefact of them.

    `missing` is each individual's share of missing calls.
    """
    count, scores, following = axes.n_passing, axes.scores, dict[int, MissingAxis]()
    if not count or not missing.any():
        return following
    cluster, calls = clusters_of(scores[:, :count]), _OwnCalls(markers, alike)
    refitted = _on_own_calls(markers, alike, axes) if count > 1 else axes.eigenvalue
    for i in range(count):
        stronger = [j for j in range(i) if j not in following or not following[j].artefact]
        if r := _follows_depth(scores[:, i], scores[:, stronger], missing, cluster, calls):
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
    # For each marker: each axis's sum of squares after the stronger axes, and the share of the axis that can be told
    # from those among the individuals who have a call.
    gains, information = sequential_fits(called.T, design, scores.T @ design)
    fitted = information > 10 * RIDGE
    degrees = called.sum(0) - fitted.sum(1)
    # Individuals with few calls are scaled down, and so is what an axis that they carry gains by chance.
    noise = _noise_of_a_score(markers, alike, axes)
    carriers_noise = called.T @ (design**2 * noise[:, None]) / (called.T @ design**2 + 1e-30)
    residual_noise = np.maximum(called.T @ noise - (carriers_noise * fitted).sum(1), noise.min())
    by_chance = carriers_noise * ((np.einsum("ij,ij->j", scores, scores) - gains.sum(1)) / residual_noise)[:, None]
    excess = ((gains - by_chance) * fitted * (degrees > 0)[:, None]).sum(0)
    return (excess / (markers.variances @ information))[1:]


def _noise_of_a_score(markers: Markers, alike: Similarity, axes: Axes) -> Floats:
    """For each individual, the variance of one of its scaled scores that the passing axes do not explain."""
    explained = np.square(axes.scores[:, : axes.n_passing]).sum(1)
    return unexplained_variance(alike, explained) * axes.scale**2 / markers.data.row_weights[alike.rows]


def _follows_depth(score: Floats, stronger: Floats, missing: Floats, cluster: Indices, calls: "_OwnCalls") -> float:
    """The axis's correlation with missing calls, if they move individuals along it and explain most of it; or else 0.

    The score is regressed on the share of missing calls, with a slope that may change along the `stronger` axes. A real
    population may simply have poorer samples, but its members' scores do not then change with their missing calls.
    So the slopes are taken inside clusters, and there apart for the poorer and the better samples, since a few of a
    poor population's members may fall into their neighbours' cluster.

    Where depths are of two kinds there may be no slope inside. The slope is then taken across the whole sample, but
    only if the poorer samples' own calls bear the marks of few reads.
    """
    ancestry = np.column_stack([np.ones(len(score)), stronger])
    terms, score = ancestry * (missing - missing.mean())[:, None], residual(score, ancestry)
    if residual(score, np.hstack([ancestry, terms])).var() > (1 - thresholds.MOSTLY) * score.var():
        return 0.0  # not even the best slopes explain most of the axis
    cells = np.unique(2 * cluster + (missing > missing.mean()), return_inverse=True)[1]
    partitions = [np.eye(cells.max() + 1)[cells]]
    if calls.differ_beyond_drift(score, ancestry, poor=residual(missing, ancestry) > 0):
        partitions.append(ancestry[:, :1])
    for parts in partitions:
        design = np.column_stack([ancestry[:, 1:], parts])
        x, y = residual(ancestry * residual(missing, parts)[:, None], design), residual(score, design)
        slopes, degrees = np.linalg.lstsq(x, y)[0], max(len(y) - design.shape[1] - x.shape[1], 1)
        f_ratio = np.var(x @ slopes) / x.shape[1] / (np.var(y - x @ slopes) / degrees + 1e-30)
        explained = 1 - np.var(score - residual(terms @ slopes, ancestry)) / (score.var() + 1e-30)
        if explained > thresholds.MOSTLY and fdtrc(x.shape[1], degrees, f_ratio) < 2 * ndtr(-thresholds.CRITICAL):
            return float(np.sqrt(explained))
    return 0.0


@dataclass(frozen=True, eq=False)
class _OwnCalls:
    """What each individual's own calls say of their quality, whoever else is in the sample."""

    markers: Markers
    alike: Similarity

    @remembered
    def self_similarity(self) -> Floats:
        return self.alike.mean.diagonal().astype(float)

    @remembered
    def inbreeding(self) -> Floats:
        """The correlation between an individual's gene copies, plus a constant.

        This is the self-similarity without its part that merely counts the minor alleles that the individual carries.
        """
        markers, f = self.markers, self.markers.frequency
        per_copy = (1 - 2 * f) * np.sqrt(markers.variances / np.maximum(markers.data.ploidy * f * (1 - f), 1e-12))
        return self.self_similarity - project(markers, self.alike.rows, per_copy[None].astype(np.float32))[:, 0]

    def differ_beyond_drift(self, score: Floats, ancestry: Floats, *, poor: NDArray[np.bool_]) -> bool:
        """Whether the `poor` samples differ from the others by more than the drift along the axis can explain.

        Calls from a read or two lie near the sample's mean, which lowers the self-similarity. Misread alleles raise it,
        and lost heterozygotes raise the inbreeding. Drift changes both by up to about the squared distance between the
        axis's ends. But beside a population that has lost its rare alleles, the self-similarity of the others is
        higher by somewhat more, so a rise must be twice that.

        Only the axis's carriers are compared, and only among those who are alike on the axes in `ancestry`.
        """
        if self.markers.data.doses or poor.all() or not poor.any():  # the weights of doses already allow for few reads
            return False

        def contrast(side: NDArray[np.bool_]) -> Floats:
            """Weights that give the mean of the carriers on one side, less that of the others."""
            one, other = (part * score**2 for part in (side, ~side))
            return one / (one.sum() + 1e-30) - other / (other.sum() + 1e-30)

        drift, poor_less_good = float(contrast(score > 0) @ score) ** 2, contrast(poor)

        def difference(values: Floats) -> tuple[float, float]:
            """The poor samples' excess, and how large chance may make it."""
            scatter = residual(values, np.column_stack([ancestry, poor]))
            error = float(np.linalg.norm(poor_less_good * scatter))
            return float(poor_less_good @ residual(values, ancestry)), thresholds.CRITICAL * error

        excess, chance = difference(self.self_similarity)
        if abs(excess) <= drift + chance:
            return False
        return excess < 0 or excess > drift / thresholds.MOSTLY or difference(self.inbreeding)[0] > drift
