"""Starting points for K clusters, from the principal components and from the fit of K − 1.

All starts are computed from the individuals' principal coordinates (N × at most 40), so they cost next to nothing.
"""

import itertools
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from whichk.core import thresholds
from whichk.core.admixture.align import match
from whichk.core.data.spectrum import Spectrum

Matrix = NDArray[np.float64]
# A start is Q (N × K) and a mixing matrix (K × K − 1), which makes the start's P from the P of K − 1. Without a mixing
# matrix, every cluster starts from the pooled allele frequencies.
Start = tuple[Matrix, Matrix | None]

FAMILY_SEEDS = 48  # the individuals with the largest residuals, around each of whom a small group is sought
ALIKE = 0.5  # the largest summed difference between the ancestries of two groups that are joined


def starts(spectrum: Spectrum, q: Matrix, rng: np.random.Generator) -> Iterator[Start]:
    """An endless supply of starts with one cluster more than `q`, the most promising first."""
    k = q.shape[1] + 1
    points = spectrum.coordinates
    if points.shape[1] < k - 1:  # too few individuals or SNPs to span the clusters
        points = np.hstack([points, rng.normal(size=(len(q), k - 1)) * 1e-3 * (1 + np.abs(points).sum())])

    def fresh() -> Start:
        return _simplex(points[:, : k - 1], rng), None

    yield fresh()
    regression = np.linalg.pinv(q.T @ q, hermitian=True) @ q.T
    explained = q @ (regression @ points)
    residual = points - explained
    with_cluster = partial(_with_cluster, q)
    families = _families(q, regression, explained, residual)
    for split in _splits(q, residual):
        yield with_cluster(split)
        yield from map(with_cluster, itertools.islice(families, 1))
    yield from map(with_cluster, families)
    while True:
        leading = residual[:, : k + 3]
        cluster = rng.choice(k - 1, p=q.sum(0) / q.sum())
        yield with_cluster(_split(q, cluster, leading @ rng.normal(size=leading.shape[1])))
        yield fresh()


def keeps_frequencies(start: Start) -> bool:
    """Whether the start builds on the allele frequencies of K − 1, and not on the pooled ones."""
    return start[1] is not None


def unions(q: Matrix, tried: Iterable[Matrix]) -> Iterator[Start]:
    """Starts that join the new clusters of two of the `tried` Qs, which come best first.

    Two families of like ancestry can gain more from one shared cluster than either does alone.
    """
    groups: list[Matrix] = []
    for each in tried:
        new = each[:, match(each, q)[-1]]
        if all(new @ group < 0.5 * (new @ new) for group in groups):
            for group in groups:
                if np.abs((new / new.sum() - group / group.sum()) @ q).sum() < ALIKE:
                    yield _with_cluster(q, q * np.maximum(new, group)[:, None])
            groups.append(new)


def _with_cluster(q: Matrix, taken: Matrix) -> Start:
    """Give the ancestry `taken` (N × K − 1) to a new cluster."""
    taken_from = taken.sum(0) + 1e-9
    return np.column_stack([q - taken, taken.sum(1)]), np.vstack(
        [np.eye(len(taken_from)), taken_from / taken_from.sum()]
    )


def _simplex(points: Matrix, rng: np.random.Generator, k: int | None = None) -> Matrix:
    """Q (N × K), with each individual as a mixture of the most extreme of the `points` (N × dimensions).

    There is one corner more than there are dimensions, or `k` if it is given. The first corner is a random individual.
    """
    corners = [rng.integers(len(points))]
    rest = points - points[corners[0]]
    for _ in range(k - 1 if k else points.shape[1]):
        corners.append(np.einsum("ij,ij->i", rest, rest).argmax())
        axis = rest[corners[-1]]
        rest = rest - np.outer(rest @ axis, axis / (axis @ axis + 1e-30))
    lifted = np.column_stack([points / (points.std() + 1e-30), np.ones(len(points))])
    centres = lifted[corners]
    for _ in range(4):
        q = np.linalg.solve(centres @ centres.T + 1e-6 * np.eye(len(centres)), centres @ lifted.T).T.clip(1e-5)
        q /= q.sum(1, keepdims=True)
        weights = np.square(q * q)
        centres = weights.T @ lifted / weights.sum(0)[:, None]
    return q


def _splits(q: Matrix, residual: Matrix) -> Iterator[Matrix]:
    """For each cluster, the ancestry (N × K − 1) that a split along its leading residual axis gives to a new cluster.

    The cluster with the largest residual eigenvalue comes first.
    """
    weighted = q.T[:, :, None] * residual
    scatter = weighted.transpose(0, 2, 1) @ weighted
    power = scatter
    for _ in range(6):  # the 64th power has the leading eigenvector in its columns, at a tenth of eigh's cost
        power = power / (np.trace(power, axis1=1, axis2=2)[:, None, None] + 1e-30)
        power = power @ power
    axes = power[np.arange(len(power)), np.diagonal(power, axis1=1, axis2=2).argmax(1)]
    strength = np.einsum("kij,kji->k", power, scatter) / (np.trace(power, axis1=1, axis2=2) + 1e-30)
    for cluster in np.argsort(-strength, kind="stable"):
        yield _split(q, int(cluster), residual @ axes[cluster])


def _split(q: Matrix, cluster: int, score: Matrix) -> Matrix:
    """N × K − 1: the part of one cluster's ancestry that lies in the longer tail of `score` (N)."""
    membership = q[:, cluster]
    score = score / (np.sqrt(membership @ score**2 / membership.sum()) + 1e-30)
    if membership @ (score * score * score) < 0:
        score = -score
    taken = np.zeros_like(q)
    taken[:, cluster] = membership * np.clip(0.4 + 0.35 * score, 0, 1)
    return taken


def _families(q: Matrix, regression: Matrix, explained: Matrix, residual: Matrix) -> Iterator[Matrix]:
    """The ancestry (N × K − 1) of distinct small groups with similar residuals, the most promising first.

    Past the true K, the best new cluster is often a family. Its members come to share one set of allele frequencies. So
    the fit gains their common residual, and loses the differences between them that the present clusters explain. A
    group of one individual is also tried with its best partner, as a pair.
    """
    residual_norms, explained_norms = (
        np.einsum("ij,ij->i", residual, residual),
        np.einsum("ij,ij->i", explained, explained),
    )
    seeds = np.argsort(-residual_norms, kind="stable")[:FAMILY_SEEDS]
    direction = residual[seeds]
    for _ in range(4):
        likeness = direction @ residual.T
        membership = np.clip(5 * likeness / (likeness.max(1, keepdims=True) + 1e-30) - 2.5, 0, 1)
        direction = membership @ residual
    lone = membership[membership.sum(1) < 1.5].argmax(1)
    pair_gain = residual_norms - explained_norms + 2 * (residual[lone] @ residual.T + explained[lone] @ explained.T)
    rows, pairs = np.arange(len(lone)), np.zeros_like(pair_gain)
    pair_gain[rows, lone] = -np.inf
    pairs[rows, lone] = pairs[rows, pair_gain.argmax(1)] = 1
    membership = np.vstack([membership, pairs])
    novelty = membership - membership @ regression.T @ q.T
    scatter = membership @ explained_norms - ((membership @ explained) ** 2).sum(1) / (membership.sum(1) + 1e-9)
    gain = ((membership @ residual) ** 2).sum(1) / ((novelty**2).sum(1) + 1e-9) - scatter
    overlap = membership @ membership.T
    alike = overlap >= 0.7 * np.sqrt(np.outer(overlap.diagonal(), overlap.diagonal()))
    covered = np.zeros(len(membership), bool)
    for family in np.argsort(-gain, kind="stable"):
        if not covered[family]:
            covered |= alike[family]
            yield q * membership[family][:, None]


def misses_an_axis(q: Matrix, axes: Matrix) -> bool:
    """Whether Q explains less than half of the variance along any of the `axes` (N × A)."""
    centred = axes - axes.mean(0)
    residual = centred - q @ np.linalg.lstsq(q, centred)[0]
    return bool((np.square(residual).sum(0) > thresholds.MOSTLY * np.square(centred).sum(0)).any())


def along_axes(axes: Matrix, q: Matrix, rng: np.random.Generator) -> Iterator[Start]:
    """Starts with one cluster more than `q` that follow the `axes` (N × A): from their corners, and from `q`.

    Unlike the principal components, the `axes` are not shrunk by missing calls, nor dominated by relatives.
    """
    k = q.shape[1] + 1
    if axes.shape[1] >= k - 1:
        yield _simplex(axes[:, : k - 1], rng), None
    for split in itertools.islice(_splits(q, axes - q @ np.linalg.lstsq(q, axes)[0]), 2):
        yield _with_cluster(q, split)
    if axes.shape[1] >= k:
        yield from ((_simplex(axes, rng, k), None) for _ in range(2))
