"""The genetic similarity of each pair of individuals: a genomic relationship matrix, with a measure of its noise."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from whichk.core.checks.bits import Indices, pieces
from whichk.core.checks.markers import Floats, Markers, Singles
from whichk.core.runtime.remember import remembered
from whichk.core.runtime.scheduler import checkpoint, spread

MOST_ROWS = 3000  # individuals in the n × n matrices; any others are projected onto the axes of these
NO_MARKERS = np.float32(1e-3)  # added to a pair's weight, so that two who share no marker have a similarity of 0


@dataclass(frozen=True, eq=False)
class Similarity:
    """The mean product of two individuals' scores, which in a single population is twice their kinship.

    Each pair is averaged over the markers that both have, since shared gaps would otherwise pass for structure.
    """

    rows: Indices  # n rows of the data, in the canonical order
    mean: Singles  # n × n
    difference: Singles  # n × n: the genome's first half less its second, which is pure noise, on the scale of `mean`
    called: Floats  # n: each individual's call rate, with the markers weighted
    minor_load: Floats  # n: each individual's mean score, which falls where its calls lean toward the major alleles
    first_share: float = 0.5  # the share of the markers' weight that is in the genome's first half

    @remembered
    def noise(self) -> Floats:
        """n factors, such that noise[i] × noise[j] is about the sampling variance of mean[i, j]."""
        squares = np.einsum("ij,ij->i", self.difference, self.difference) - self.difference.diagonal() ** 2
        variances = np.maximum(squares, 0, dtype=float) / (len(self.rows) - 1) + 1e-12
        return variances / np.sqrt(variances.mean())

    def half(self, which: int) -> Singles:
        """The n × n similarities from the genome's first half alone (`which` is 0), or from its second (1)."""
        odds = np.float32(np.sqrt((1 - self.first_share) / self.first_share))
        return self.mean - self.difference / odds if which else self.mean + self.difference * odds

    def places(self, rows: Indices) -> Indices:
        """The index in `self.rows` of each of the data's `rows`, or −1 for a row that is not there."""
        places = np.full(max(self.rows.max(), rows.max(initial=0)) + 1, -1)
        places[self.rows] = np.arange(len(self.rows))
        return places[rows]

    def without_minor_load(self) -> "Similarity":
        """The similarities without the part that `minor_load` explains.

        Low-depth calls are biased toward the major alleles, which makes any two such individuals look related.
        """
        load = self.minor_load.astype(np.float32)
        return replace(self, mean=self.mean - np.outer(load, load))

    def among(self, places: Indices) -> "Similarity":
        """The similarities among the individuals at these indices into `rows`."""
        if np.array_equal(places, np.arange(len(self.rows))):
            return self
        mean, difference = (matrix[places].take(places, axis=1) for matrix in (self.mean, self.difference))
        return Similarity(
            self.rows[places], mean, difference, self.called[places], self.minor_load[places], self.first_share
        )


class HalfSums(NamedTuple):
    """Sums over the markers of one half of the genome, from which `from_sums` makes the similarities."""

    products: Singles  # n × n: the sum of the products of two individuals' scores
    shared: Singles  # n × n: the same sum for their weights; 1 × 1 if no call is missing
    load: Floats  # n: the sum of each individual's scores
    weight: float  # the sum of the markers' variances

    def less(self, part: "HalfSums") -> "HalfSums":
        """These sums without `part`, the sums of some of their markers. The result overwrites the arrays of `part`."""
        products = np.subtract(self.products, part.products, out=part.products)
        shared = np.subtract(self.shared, part.shared, out=part.shared)
        return HalfSums(products, shared, self.load - part.load, self.weight - part.weight)

    def among(self, places: Indices) -> "HalfSums":
        products, shared = (each[places].take(places, axis=1) if len(each) > 1 else each for each in self[:2])
        return HalfSums(products, shared, self.load[places], self.weight)


def similarity(markers: Markers, rows: Indices) -> Similarity:
    """The similarities of `rows`. The genome's halves are summed apart, and their disagreement measures the noise."""
    return from_sums(rows, *spread(partial(add_up, markers, rows), markers.halves()))


def add_up(markers: Markers, rows: Indices, part: slice = slice(None)) -> HalfSums:
    """The sums for `rows` over the markers in `part`."""
    n, has_missing = len(rows), bool(markers.data.doses or (markers.data.called < markers.data.n_samples).any())
    products, shared = np.zeros((n, n), np.float32), np.zeros((n, n) if has_missing else (1, 1), np.float32)
    load = np.zeros(n)
    for chunk in markers.chunks(n, part):
        checkpoint()
        scores, weights = markers.scores(rows, chunk), markers.weights(rows[: len(shared)], chunk)
        products += scores @ scores.T
        shared += weights @ weights.T
        load += scores @ np.sqrt(markers.weight[chunk], dtype=np.float32)
    if markers.data.doses:  # an individual's own scores have the variance of their weight, and not of its square
        shared[np.diag_indices(n)] /= markers.data.row_weights[rows]
    return HalfSums(products, shared, load, float(markers.variances[part].sum()))


def from_sums(rows: Indices, first: HalfSums, second: HalfSums) -> Similarity:
    """The similarities that two halves' sums give. They overwrite the halves' `products`."""
    n, mean, difference = len(rows), first.products, second.products
    called = np.broadcast_to(first.shared.diagonal() + second.shared.diagonal() + 2 * NO_MARKERS, n).astype(float)
    for band in pieces(n, (1 << 17) // n):  # so that temporaries stay in the cache
        a, b = (half.shared[band if len(half.shared) > 1 else 0] + NO_MARKERS for half in (first, second))
        half_difference = (mean[band] / a - difference[band] / b) * (np.sqrt(a * b) / (a + b))
        mean[band], difference[band] = (mean[band] + difference[band]) / (a + b), half_difference
    weight = first.weight + second.weight
    call_rates, load = np.maximum(called / weight, 1e-6), (first.load + second.load) / called
    return Similarity(rows, mean, difference, call_rates, load, first.weight / weight)


def loadings(markers: Markers, rows: Indices, vectors: Floats, part: slice = slice(None)) -> Singles:
    """Axes × markers: each marker's loading on the eigenvectors in `vectors` (rows × axes)."""
    weights = vectors.T.astype(np.float32)
    return np.hstack(spread(lambda chunk: weights @ markers.scores(rows, chunk), markers.chunks(len(rows), part)))


def project(markers: Markers, rows: Indices, axes: Singles) -> Floats:
    """Rows × axes: the mean, over each individual's own calls, of its scores times the markers' loadings in `axes`."""

    def of(band: slice) -> Floats:
        height = band.stop - band.start
        sums, called = np.zeros((height, len(axes))), np.zeros((height, 1))
        for chunk in markers.chunks(height):
            checkpoint()
            weights = markers.weights(rows[band], chunk)
            sums += markers.scores(rows[band], chunk) @ axes[:, chunk].T
            called[:, 0] += np.einsum("ij,ij->i", weights, weights)
        return sums / np.maximum(called / markers.data.row_weights[rows[band], None], 1e-9)

    return np.vstack(spread(of, pieces(len(rows), 2048)))
