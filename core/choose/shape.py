"""Whether the individuals form clusters or a continuum, judged by their scores on the axes that repeat.

K clusters need K − 1 axes. A continuum gives axes too, but its individuals neither gather in K places nor leave gaps.
"""

from typing import Literal, NamedTuple

import numpy as np

from whichk.core.checks.markers import Floats, some
from whichk.core.checks.missing import correlation

Shape = Literal["none", "clusters", "gradient"]

ROWS = 1000  # individuals enough to see a shape
GAP = 0.45  # an even spread leaves 0.1; a row of populations, each drifted from the last, leaves 0.5 if they are six
LOOSE = 1.6  # K points with noise give 1
HEAP = 2.0  # an even spread gives about 1
INSIDE = 0.025  # an evenly filled simplex gives 0.01, and a square 0.06 or more
BETWEEN = 0.4
WEB = 0.07  # trees give 0 or less, and square lattices 0.1 to 0.3
ROW, LATTICE = 7, 9  # the fewest clusters that are taken for a continuum if they stand in one


class Signs(NamedTuple):
    gap: float  # the empty share of the way between the two sides of a split, averaged by the splits' weights
    looseness: float  # the variance inside K clusters over the variance that noise gives
    heap: float  # how much denser the clusters' densest places are than the places between them
    between: float  # the share of the clusters that lie between two others, with no drift of their own
    outside: float  # how far individuals lie outside the simplex of the K most extreme ones, in shares of a corner
    row: float  # the correlation of the clusters' squared distances with their steps apart along the first axis
    web: float  # how far the distances between clusters are from a tree's


def find_shape(scores: Floats, scatter: Floats) -> Shape:
    """`scatter` is the variance that noise gives each of the n × axes scores."""
    if not scores.size:
        return "none"
    rows = some(np.arange(len(scores)), ROWS)
    found = signs(scores[rows], scatter.mean(0) + 1e-12)
    k = scores.shape[1] + 1
    if k >= LATTICE and found.web > WEB and (found.looseness <= LOOSE or (found.gap < GAP and found.heap < HEAP)):
        return "gradient"
    if k >= ROW and found.row > 0.95 and found.gap < 1.25 * GAP:
        return "gradient"
    if found.gap >= GAP:
        return "clusters"
    if found.between >= BETWEEN and (k >= ROW or (k > 3 and found.looseness > LOOSE and found.heap < 1.25 * HEAP)):
        return "gradient"
    # What is left has no gaps: weak clusters that overlap, clusters joined by admixed individuals, or a continuum.
    if found.looseness <= LOOSE or found.heap >= (HEAP if k > 2 else 0.8 * HEAP):
        return "clusters"
    return "clusters" if k > 2 and found.outside < INSIDE and not found.between else "gradient"


def signs(scores: Floats, noise: Floats) -> Signs:
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import cdist

    n, splits = scores.shape
    tree = linkage(scores, "ward")
    members = [[row] for row in range(n)]
    for left, right in tree[:, :2].astype(int).tolist():
        members.append(members[left] + members[right])
    top = tree[-splits:, :2].astype(int)
    gaps = [_gap(scores[members[left]], scores[members[right]]) for left, right in top]

    centres = np.array([scores[members[node]].mean(0) for node in top.flat if node < len(members) - splits])
    for _ in range(5):
        cluster = cdist(scores, centres).argmin(1)
        clusters = [np.flatnonzero(cluster == each) for each in np.unique(cluster)]
        centres = np.array([scores[rows].mean(0) for rows in clusters])
    inside = sum(len(rows) * scores[rows].var(0).sum() for rows in clusters) / max(n - len(clusters), 1)

    near = cdist(scores, scores, "sqeuclidean") < noise.sum() + 1.5 * np.sqrt(2 * noise @ noise)
    density = near.sum(1)
    peaks = [rows[density[rows].argmax()] for rows in clusters]
    away = density[~near[peaks].any(0)]
    # The highest of many counts lies above their mean by chance.
    height = np.median(density[peaks] - 1.5 * np.sqrt(density[peaks]))
    apart = cdist(centres, centres, "sqeuclidean")
    return Signs(
        gap=float(np.average(gaps, weights=tree[-splits:, 2] ** 2 + 1e-30)),
        looseness=float(inside / noise.sum()),
        heap=float(height / np.median(away)) if len(away) else np.inf,
        between=float(np.mean([_lies_between(centres, each) for each in range(len(centres))])),
        outside=_outside(scores),
        row=_row(apart, centres[:, scores.var(0).argmax()].argsort().argsort()),
        web=_web(apart, np.median(noise), n / len(centres)),
    )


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


def _row(distances: Floats, places: np.ndarray) -> float:
    first, second = np.triu_indices(len(places), 1)
    steps = np.abs(places[first] - places[second])
    return correlation(distances[first, second], steps.astype(float)) if len(steps) else 0.0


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
