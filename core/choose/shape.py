"""Whether the individuals form clusters or a continuum, judged by their scores on the axes that repeat.

K clusters need K − 1 axes. A continuum gives axes too, but its individuals neither gather in K places nor leave gaps.
"""

from typing import Literal

import numpy as np

from whichk.core.checks.markers import Floats, some
from whichk.core.checks.missing import correlation
from whichk.core.runtime.remember import remembered

Shape = Literal["none", "clusters", "gradient"]

ROWS = 1000  # individuals enough to see a shape
FEWEST = 25  # individuals; among fewer, chance hides the gaps between clusters
GAP = 0.45  # an even spread leaves 0.1; a row of populations, each drifted from the last, leaves 0.5 if they are six
LOOSE = 1.6  # K points with noise give 1
HEAP = 2.0  # an even spread gives about 1
INSIDE = 0.025  # an evenly filled simplex gives 0.01, and a square 0.06 or more
BETWEEN = 0.4
WEB = 0.07  # trees give 0 or less, and square lattices 0.1 to 0.3
ROW, LATTICE = 7, 9  # the fewest clusters that are taken for a continuum if they stand in one


def find_shape(scores: Floats, scatter: Floats) -> Shape:
    """`scatter` is the variance that noise gives each of the n × axes scores."""
    if not scores.size:
        return "none"
    if len(scores) < FEWEST:
        return "clusters"
    cloud = Cloud(scores[some(np.arange(len(scores)), ROWS)], scatter.mean(0) + 1e-12)
    return "gradient" if _is_chain(cloud) or _is_even(cloud) else "clusters"


def _is_chain(cloud: "Cloud") -> bool:
    """Whether the clusters, however distinct, are only stations in a row or on a lattice."""
    k, loose, joined = cloud.k, cloud.looseness() > LOOSE, cloud.gap < GAP
    if k >= LATTICE and cloud.web > WEB and (not loose or (joined and cloud.heap < HEAP)):
        return True
    if k >= ROW and cloud.row > 0.95 and cloud.gap < 1.25 * GAP:
        return True
    return k > 3 and joined and cloud.between >= BETWEEN and (k >= ROW or (loose and cloud.heap < 1.25 * HEAP))


def _is_even(cloud: "Cloud") -> bool:
    """Whether the individuals are spread out, and that has none of the causes that clusters would give it."""
    k, looseness = cloud.k, cloud.looseness()
    if cloud.gap >= GAP or looseness <= max(LOOSE, 1 + 7 / np.sqrt(len(cloud.scores))):
        return False  # apart, or overlapping only through noise
    if cloud.heap >= (HEAP if k > 2 else 0.8 * HEAP):
        return False  # joined by admixed individuals
    if k > 2 and cloud.outside < INSIDE and not cloud.between:
        return False  # all admixed from K sources
    # Further centres shrink the variance on an even line by the square of their number. Admixed groups do better.
    finer = ((more, cloud.looseness(more)) for more in range(k + 1, k + 4))
    return not any(left < LOOSE and looseness > 1.15 * (more / k) ** 2 * left for more, left in finer)


class Cloud:
    """The signs of a shape in n × axes scores, whose noise has the given variance on each axis."""

    def __init__(self, scores: Floats, noise: Floats) -> None:
        from scipy.cluster.hierarchy import linkage

        self.scores, self.noise, self.k = scores, noise, scores.shape[1] + 1
        self.tree = linkage(scores, "ward")
        self.members = [[row] for row in range(len(scores))]
        for left, right in self.tree[:, :2].astype(int).tolist():
            self.members.append(self.members[left] + self.members[right])
        self.clusters = self._partition(self.k)
        self.centres = np.array([scores[rows].mean(0) for rows in self.clusters])

    def _partition(self, count: int) -> list[np.ndarray]:
        """The rows of each cluster, by k-means from the top of Ward's tree."""
        top = self.tree[1 - count :, :2].astype(int).flat
        clusters = [np.array(self.members[node]) for node in top if node <= len(self.members) - count]
        for _ in range(5):
            nearest = _apart(self.scores, np.array([self.scores[rows].mean(0) for rows in clusters])).argmin(1)
            clusters = [np.flatnonzero(nearest == each) for each in np.unique(nearest)]
        return clusters

    def looseness(self, count: int | None = None) -> float:
        """The variance inside K clusters, or `count` of them, over the variance that noise gives."""
        clusters = self._partition(count) if count else self.clusters
        inside = sum(len(rows) * self.scores[rows].var(0).sum() for rows in clusters)
        return float(inside / max(len(self.scores) - len(clusters), 1) / self.noise.sum())

    @remembered
    def gap(self) -> float:
        """The empty share of the way between the two sides of a split, averaged by the splits' weights."""
        top = self.tree[1 - self.k :]
        gaps = [_gap(*(self.scores[self.members[node]] for node in sides)) for sides in top[:, :2].astype(int)]
        return float(np.average(gaps, weights=top[:, 2] ** 2 + 1e-30))

    @remembered
    def heap(self) -> float:
        """How much denser the clusters' densest places are than the places between them."""
        near = _apart(self.scores, self.scores) < self.noise.sum() + 1.5 * np.sqrt(2 * self.noise @ self.noise)
        density = near.sum(1)
        peaks = [rows[density[rows].argmax()] for rows in self.clusters]
        away = density[~near[peaks].any(0)]
        # The highest of many counts lies above their mean by chance.
        height = np.median(density[peaks] - 1.5 * np.sqrt(density[peaks]))
        return float(height / np.median(away)) if len(away) else np.inf

    @remembered
    def between(self) -> float:
        """The share of the clusters that lie between two others, with no drift of their own."""
        return float(np.mean([_lies_between(self.centres, each) for each in range(len(self.centres))]))

    @remembered
    def outside(self) -> float:
        """How far individuals lie outside the simplex of the K most extreme ones, in shares of a corner."""
        return _outside(self.scores)

    @remembered
    def row(self) -> float:
        """The correlation of the clusters' squared distances with their steps apart along the main axis."""
        places = self.centres[:, self.scores.var(0).argmax()].argsort().argsort().astype(float)
        pairs = np.triu_indices(len(places), 1)
        return correlation(_apart(self.centres, self.centres)[pairs], np.abs(places[:, None] - places)[pairs])

    @remembered
    def web(self) -> float:
        """How far the distances between the clusters are from a tree's."""
        size = len(self.scores) / len(self.centres)
        return _web(_apart(self.centres, self.centres), float(np.median(self.noise)), size)


def _apart(first: Floats, second: Floats) -> Floats:
    return (first**2).sum(1)[:, None] + (second**2).sum(1) - 2 * first @ second.T


def _gap(first: Floats, second: Floats) -> float:
    way = second.mean(0) - first.mean(0)
    ahead, behind = np.sort(second @ way), np.sort(first @ way)
    return float((ahead[len(ahead) // 20] - behind[-1 - len(behind) // 20]) / max(way @ way, 1e-30))


def _lies_between(centres: Floats, which: int) -> bool:
    """By the f₃ statistic, over the squared distance to the nearest other. A leaf of a tree gives about ½."""
    ways = np.delete(centres, which, axis=0) - centres[which]
    products = ways @ ways.T
    return len(ways) > 1 and bool(products.min() < 0.1 * products.diagonal().min())


def _outside(scores: Floats) -> float:
    """Mixtures of K sources fill a simplex. A curve, a square or a disc bulges out of any that is drawn inside it."""
    away = scores - scores.mean(0)
    corners = [int((away**2).sum(1).argmax())]
    away = scores - scores[corners[0]]
    for _ in range(scores.shape[1]):
        lengths = (away**2).sum(1)
        corners.append(int(lengths.argmax()))
        away -= np.outer(away @ away[corners[-1]], away[corners[-1]] / max(lengths.max(), 1e-30))
    points = np.column_stack([scores, np.ones(len(scores))])
    for _ in range(3 * len(corners)):  # each swap makes the simplex larger
        shares = points @ np.linalg.pinv(points[corners])
        row, corner = np.unravel_index(np.abs(shares).argmax(), shares.shape)
        if abs(shares[row, corner]) < 1.01:
            break
        corners[corner] = int(row)
    return float(np.maximum(-shares, 0).sum(1).mean())


def _web(distances: Floats, noise: float, size: float) -> float:
    """Of the three ways to pair four leaves of a tree, the two with the larger sums of distances tie."""
    if len(distances) < 4:
        return 0.0
    a, b, c, d = np.random.default_rng(0).random((500, len(distances))).argsort(1)[:, :4].T
    sums = np.sort(
        [distances[a, b] + distances[c, d], distances[a, c] + distances[b, d], distances[a, d] + distances[b, c]], 0
    )
    chance = np.sqrt(2 * noise) * (sums.mean() / 2 + 2 / size)  # of a squared distance, with about 1 / noise markers
    return float((np.mean(sums[2] - sums[1]) - chance) / max(np.mean(sums[2] - sums[0]), 0.1 * sums.mean(), 1e-30))
