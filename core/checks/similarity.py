"""How alike each pair of individuals is, in each part of the genome."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from whichk.core.checks.bits import Indices, pieces
from whichk.core.checks.markers import Floats, Markers, Singles
from whichk.core.runtime.jit import kernel
from whichk.core.runtime.scheduler import checkpoint, spread

T = TypeVar("T")
R = TypeVar("R")

MANY_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Similarity:
    """The mean product of two individuals' standardised calls, which is twice their kinship in a single population.

    Each pair is averaged over the markers that both have: otherwise shared gaps would pass for structure.
    """

    rows: Indices  # n rows of the data
    sums: list[Singles]  # for each part of the genome, n × n
    counts: list[Singles]  # the weight behind those sums: n × n, or 1 × 1 where no call is missing
    mean: Singles  # n × n, over all parts
    variance: Singles  # of `mean`, from how much the parts disagree

    @property
    def noise(self) -> Floats:
        """For each individual, a factor such that a pair's variance is about the product of its two."""
        each = (self.variance.sum(1, dtype=float) - self.variance.diagonal()) / (len(self.rows) - 1) + 1e-12
        return each / np.sqrt(each.mean())

    def among(self, kept: Indices) -> "Similarity":
        """It takes this one's memory, since a copy would double the checks' peak."""
        if len(kept) == len(self.rows):
            return self

        def cut(matrix: Singles) -> Singles:
            if len(matrix) == 1:
                return matrix
            smaller = matrix.reshape(-1)[: len(kept) ** 2].reshape(len(kept), len(kept))
            for band in bands(len(kept)):  # `kept` ascends, so no row is overwritten before it is read
                smaller[band] = matrix[kept[band]].take(kept, axis=1)
            return smaller

        sums, counts = [cut(each) for each in self.sums], [cut(each) for each in self.counts]
        return Similarity(self.rows[kept], sums, counts, cut(self.mean), cut(self.variance))


def by_part(work: Callable[[T], R], parts: Sequence[T], n: int) -> list[R]:
    """`spread` for work that needs n × n matrices of its own. Where those are large, only two are under way."""
    step = len(parts) if n <= MANY_ROWS else 2
    return [result for start in range(0, len(parts), step) for result in spread(work, parts[start : start + step])]


def bands(n: int) -> list[slice]:
    """Of an n × n matrix's rows, so that its temporaries are small and stay in the cache."""
    return pieces(n, (1 << 17) // n)


def rows_of(counts: Singles, band: slice) -> Singles:
    return counts[band] if len(counts) > 1 else counts


def added(matrices: list[Singles]) -> Singles:
    return sum(matrices[1:], matrices[0])


def ratio(sums: Singles, counts: Singles) -> Singles:
    return np.divide(sums, np.maximum(counts, np.float32(1e-3)))


def similarity(markers: Markers, rows: Indices, parts: list[slice], *, weighted: bool = True) -> Similarity:
    gaps = bool((markers.data.called < markers.data.n_samples).any())

    def add_up(part: slice) -> tuple[Singles, Singles]:
        sums = np.zeros((len(rows), len(rows)), np.float32)
        counts = np.zeros(sums.shape if gaps else (1, 1), np.float32)
        for chunk in markers.chunks(len(rows), part):
            checkpoint()
            values, present = markers.standardised(rows, chunk, weighted=weighted)
            present = present[: len(counts)]
            sums += values @ values.T
            counts += present @ present.T
        return sums, counts

    sums, counts = map(list, zip(*by_part(add_up, parts, len(rows)), strict=True))
    return from_parts(rows, sums, counts)


def from_parts(rows: Indices, sums: list[Singles], counts: list[Singles]) -> Similarity:
    mean, variance = np.empty_like(sums[0]), np.empty_like(sums[0])
    for band in bands(len(rows)):
        part_sums, part_counts = [each[band] for each in sums], [rows_of(each, band) for each in counts]
        weight = added(part_counts)
        mean[band] = ratio(added(part_sums), weight)
        squares = [ratio((s - mean[band] * c) ** 2, c) for s, c in zip(part_sums, part_counts, strict=True)]
        variance[band] = ratio(added(squares), weight * (len(sums) - 1))
    return Similarity(rows, sums, counts, mean, variance)


def top_axes(matrix: Singles, count: int, without: Floats | Singles) -> tuple[Floats, Floats]:
    """The largest eigenvalues and their vectors, at right angles to the unit vector `without`.

    A fixed number of Lanczos steps finds all that stand clear of the noise, and spends nothing on sorting the noise.
    """
    steps = min(24 + 2 * count, len(matrix) - 1)
    basis = np.random.default_rng(0).standard_normal((steps + 2, len(matrix)), np.float32)
    basis[0] = without
    reduced = np.zeros((steps + 2, steps + 2))
    stride = max(50_000_000 // matrix.size, 1)
    for start in range(0, steps + 1, stride):
        checkpoint()
        _lanczos(matrix, basis, reduced, start, min(start + stride, steps + 1))
    values, vectors = np.linalg.eigh(reduced[1:-1, 1:-1])
    return values[::-1][:count], basis[1:-1].T @ vectors[:, ::-1][:, :count]


@kernel
def _lanczos(matrix: Singles, basis: Singles, reduced: Floats, start: int, stop: int) -> None:
    """Extend the orthonormal rows of `basis`, whose later rows are random, and fill in basis · matrix · basisᵀ."""
    n = len(matrix)
    product = np.zeros(n, np.float32)
    for step in range(start, stop):
        new = basis[step + 1]
        size = np.float32(1e-30)
        for i in range(n if step else 0):
            total = np.float32(0)
            for j in range(n):
                total += matrix[i, j] * basis[step, j]
            product[i] = total
            size += total * total
        for earlier in range(step + 1):
            total = np.float32(0)
            for j in range(n):
                total += product[j] * basis[earlier, j]
            reduced[step, earlier] = total
        # A trace of the random row stays, which carries on where the matrix has no further direction to give.
        trace = np.float32(1e-5) * np.sqrt(size / np.float32(n)) + np.float32(1e-12)
        for j in range(n):
            new[j] = product[j] + trace * new[j]
        for _ in range(2):
            for earlier in range(step + 1):
                total = np.float32(0)
                for j in range(n):
                    total += new[j] * basis[earlier, j]
                for j in range(n):
                    new[j] -= total * basis[earlier, j]
            size = np.float32(1e-37)
            for j in range(n):
                size += new[j] * new[j]
            for j in range(n):
                new[j] /= np.sqrt(size)


def loadings(markers: Markers, rows: Indices, vectors: Floats, part: slice = slice(None)) -> Singles:
    """Axes × markers, unweighted: the standardised calls of `rows`, summed with the weights in `vectors`."""
    weights = vectors.T.astype(np.float32)
    chunks = markers.chunks(len(rows), part)
    return np.hstack(spread(lambda chunk: weights @ markers.standardised(rows, chunk, weighted=False)[0], chunks))


def project(markers: Markers, rows: Indices, axes: Singles, part: slice, *, weighted: bool) -> Floats:
    """Rows × axes: the mean over each individual's own markers in `part` of its calls times their loadings."""
    start = part.start or 0
    if weighted:
        axes = axes * np.sqrt(markers.weight[part]).astype(np.float32)

    def of(band: slice) -> Floats:
        height = band.stop - band.start
        sums, weights = np.zeros((height, len(axes))), np.zeros((height, 1))
        for chunk in markers.chunks(height, part):
            checkpoint()
            values, present = markers.standardised(rows[band], chunk, weighted=weighted)
            sums += values @ axes[:, chunk.start - start : chunk.stop - start].T
            weights[:, 0] += np.einsum("ij,ij->i", present, present)
        return sums / np.maximum(weights, 1e-9)

    return np.vstack(spread(of, pieces(len(rows), 2048)))
