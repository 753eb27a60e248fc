"""Starting points for K clusters, from the spectrum and from the fit with one cluster fewer.

All of this works on the individuals' principal coordinates (N × at most 40), so it costs next to nothing.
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
# Q (N × K), and the mixing (K × K − 1) that makes P of the frequencies below. With none, P starts from the pooled ones.
Start = tuple[Matrix, Matrix | None]

FAMILY_SEEDS = 48
ALIKE = 0.5  # the largest summed difference between the ancestries of two groups that are joined


def starts(spectrum: Spectrum, q: Matrix, rng: np.random.Generator) -> Iterator[Start]:
    """An endless supply of starts with one cluster more than `q`, the most promising first."""
    k = q.shape[1] + 1
    points = spectrum.vectors * np.sqrt(spectrum.values)
    if points.shape[1] < k - 1:  # too few individuals or SNPs to span the clusters
        points = np.hstack([points, rng.normal(size=(len(q), k - 1)) * 1e-3 * (1 + np.abs(points).sum())])

    def fresh() -> Start:
        return _simplex(points[:, : k - 1], rng), None

    yield fresh()
    fitted = np.linalg.pinv(q.T @ q, hermitian=True) @ q.T
    explained = q @ (fitted @ points)
    residual = points - explained
    with_cluster = partial(_with_cluster, q)
    families = _families(q, fitted, explained, residual)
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
    """Whether the start builds on the frequencies of the K below, and not on the pooled ones."""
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
    shares = taken.sum(0) + 1e-9
    return np.column_stack([q - taken, taken.sum(1)]), np.vstack([np.eye(len(shares)), shares / shares.sum()])


def _simplex(points: Matrix, rng: np.random.Generator, k: int | None = None) -> Matrix:
    """Each individual as a mixture of the cloud's corners, or of `k` of them. The first is a random individual."""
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
    """Each cluster cut along its main unexplained axis, the one with most to explain first."""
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
    """The part of a cluster that lies on the longer tail of `score`."""
    member = q[:, cluster]
    score = score / (np.sqrt(member @ score**2 / member.sum()) + 1e-30)
    if member @ (score * score * score) < 0:
        score = -score
    taken = np.zeros_like(q)
    taken[:, cluster] = member * np.clip(0.4 + 0.35 * score, 0, 1)
    return taken


def _families(q: Matrix, fitted: Matrix, explained: Matrix, residual: Matrix) -> Iterator[Matrix]:
    """Distinct small groups with alike residuals. Past the true K the best cluster is often a family.

    Its members come to share one set of frequencies, so it gains their common residual, and loses the differences
    between them that the present clusters explain. A lone individual also competes as one of a pair.
    """
    lost, kept = np.einsum("ij,ij->i", residual, residual), np.einsum("ij,ij->i", explained, explained)
    seeds = np.argsort(-lost, kind="stable")[:FAMILY_SEEDS]
    direction = residual[seeds]
    for _ in range(4):
        likeness = direction @ residual.T
        member = np.clip(5 * likeness / (likeness.max(1, keepdims=True) + 1e-30) - 2.5, 0, 1)
        direction = member @ residual
    lone = member[member.sum(1) < 1.5].argmax(1)
    worth = lost - kept + 2 * (residual[lone] @ residual.T + explained[lone] @ explained.T)
    rows, pairs = np.arange(len(lone)), np.zeros_like(worth)
    worth[rows, lone] = -np.inf
    pairs[rows, lone] = pairs[rows, worth.argmax(1)] = 1
    member = np.vstack([member, pairs])
    novelty = member - member @ fitted.T @ q.T
    scatter = member @ kept - ((member @ explained) ** 2).sum(1) / (member.sum(1) + 1e-9)
    gain = ((member @ residual) ** 2).sum(1) / ((novelty**2).sum(1) + 1e-9) - scatter
    overlap = member @ member.T
    alike = overlap >= 0.7 * np.sqrt(np.outer(overlap.diagonal(), overlap.diagonal()))
    covered = np.zeros(len(member), bool)
    for family in np.argsort(-gain, kind="stable"):
        if not covered[family]:
            covered |= alike[family]
            yield q * member[family][:, None]


def misses_an_axis(q: Matrix, axes: Matrix) -> bool:
    """Whether Q explains less than half of any of the `axes` (N × A)."""
    wanted = axes - axes.mean(0)
    left = wanted - q @ np.linalg.lstsq(q, wanted)[0]
    return bool((np.square(left).sum(0) > thresholds.MOSTLY * np.square(wanted).sum(0)).any())


def along_axes(axes: Matrix, q: Matrix, rng: np.random.Generator) -> Iterator[Start]:
    """Starts with one cluster more than `q` that follow the `axes` (N × A): from their corners, and from `q`.

    Unlike the spectrum's, these axes are not drawn toward the centre by missing calls, nor led by relatives.
    """
    k = q.shape[1] + 1
    if axes.shape[1] >= k - 1:
        yield _simplex(axes[:, : k - 1], rng), None
    for split in itertools.islice(_splits(q, axes - q @ np.linalg.lstsq(q, axes)[0]), 2):
        yield _with_cluster(q, split)
    if axes.shape[1] >= k:
        yield from ((_simplex(axes, rng, k), None) for _ in range(2))
