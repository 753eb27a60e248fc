"""f₂ between clusters or groups, in units of F: the squared difference of frequencies over p(1 − p).

Only products of two different individuals enter, at the markers where both have a call. So neither sampling noise nor
missing calls add to a distance.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from whichk.core.checks.bits import Indices
from whichk.core.checks.markers import Floats
from whichk.core.tree.kept import Chunk, Kept


@dataclass(frozen=True, eq=False)
class Distances:
    """f₂ between M clusters or groups, by blocks of loci. Over any set of blocks it is Σ `sums` / Σ `weights`."""

    sums: Floats  # blocks × M × M
    weights: Floats  # the same, or blocks × 1 × 1

    @property
    def f2(self) -> Floats:
        return _ratio(self.sums.sum(0), self.weights.sum(0))

    def counted(self, times: Floats) -> Floats:
        """Draws × M × M: f₂ in resamples, where `times` (draws × blocks) says how often each block is drawn."""
        return _ratio(np.tensordot(times, self.sums, 1), np.tensordot(times, self.weights, 1))

    def without_each_block(self) -> Floats:
        """Blocks × M × M: f₂ with each block left out in turn, for the jackknife."""
        return self.counted(1 - np.eye(len(self.sums)))


def jackknife_error(without_each_block: Floats) -> Floats:
    """The standard error of a statistic, from its values with each block left out, along the first axis."""
    return np.sqrt((len(without_each_block) - 1) * without_each_block.var(0))


def between_clusters(kept: Kept, q: Floats, blocks: tuple[slice, ...]) -> Distances:
    """f₂ from the clusters' covariance C, by least squares: individuals i ≠ j have the expected product q_iᵀ C q_j.

    `q` is n × K, for `kept.rows`. Each sum over pairs is the square of a sum over individuals, less their own terms.
    Then f₂(a, b) = C_aa + C_bb − 2 C_ab.

    """
    n, k = q.shape
    upper = np.triu_indices(k)
    place = np.zeros((k, k), np.intp)  # of each entry of a symmetric matrix, among those of its upper triangle
    place[upper] = place.T[upper] = np.arange(len(upper[0]))
    q_products = q[:, upper[0]] * q[:, upper[1]]
    q32, q_products32 = q.T.astype(np.float32), q_products.T.astype(np.float32)

    def add_up(chunks: Iterable[Chunk]) -> tuple[Floats, Floats, Floats, float]:
        """A block's part of the normal equations.

        `products` is their right side, and `design` their left side over all pairs. `self_pairs` is each individual's
        weight as a pair with itself, which is taken off `design` below. The last value is the block's own weight.
        """
        products, design, self_pairs = np.zeros((k, k)), np.zeros((len(q_products.T), len(q_products.T))), np.zeros(n)
        own_weight = 0.0
        for chunk, scores, weights in chunks:
            own_weight += kept.markers.variances[chunk].sum()
            # Dividing by each marker's variance makes the sums ratios of sums, in which a marker is weighted once.
            weights /= np.sqrt(kept.markers.variances[chunk], dtype=np.float32)
            scores *= weights
            weights *= weights
            totals, called = q32 @ scores, (q_products32 @ weights).astype(float)
            products += totals @ totals.T - (q_products32 @ np.einsum("ij,ij->i", scores, scores))[place]
            design += called * kept.markers.variances[chunk] @ called.T
            self_pairs += np.square(weights, out=weights) @ kept.markers.variances[chunk].astype(np.float32)
        return products, design, self_pairs, own_weight

    products, design, self_pairs, weight = (
        np.array(each) for each in zip(*kept.map_blocks(add_up, kept.rows, blocks), strict=True)
    )
    pairs = design.sum(0) - q_products.T * self_pairs.sum(0) @ q_products
    normal = pairs[place[:, None, :, None], place[None, :, None, :]].reshape(k * k, k * k)
    covariance = np.linalg.lstsq(normal, products.reshape(-1, k * k).T)[0].T.reshape(-1, k, k)
    variance = np.einsum("bii->bi", covariance)
    f2 = variance[:, :, None] + variance[:, None, :] - covariance - covariance.transpose(0, 2, 1)
    return Distances(f2, (weight / weight.sum())[:, None, None])


def between_groups(kept: Kept, rows: Indices, group: Indices) -> Distances:
    """f₂ between groups, at the markers where both have at least two calls. `group` numbers `rows` from 0."""
    members = (group == np.arange(group.max() + 1)[:, None]).astype(np.float32)

    def add_up(chunks: Iterable[Chunk]) -> tuple[Floats, Floats]:
        sums, shared = np.zeros((2, len(members), len(members)))
        for chunk, scores, weights in chunks:
            scores *= weights
            weights *= weights
            total, called = (members @ scores).astype(float), (members @ weights).astype(float)
            pairs = called**2 - members @ np.square(weights, out=weights)
            usable = pairs > 1e-3 * called**2  # a single call leaves only a rounding error
            mean = _ratio(total, called) * usable
            square = _ratio(total**2 - members @ np.square(scores, out=scores), pairs * usable)
            counted = usable * kept.markers.variances[chunk]
            half = square @ counted.T - mean * counted @ mean.T
            sums += half + half.T
            shared += counted @ usable.T
        np.fill_diagonal(sums, 0)
        return sums, shared

    return Distances(*(np.array(each) for each in zip(*kept.map_blocks(add_up, rows, kept.blocks), strict=True)))


def _ratio(sums: Floats, weights: Floats) -> Floats:
    return np.divide(sums, weights, out=np.zeros_like(sums), where=weights > 0)
