"""Products and leading eigenvectors of the genotype matrix, shared by starts, criteria and plots."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from whichk.core import thresholds
from whichk.core.data.bits import EVERY
from whichk.core.data.blocks import lines_per_block, ranges
from whichk.core.data.by_passes import Leading, leading_by_passes
from whichk.core.data.eigen import leading, scaled_matrix
from whichk.core.data.genotypes import Genotypes
from whichk.core.runtime.scheduler import checkpoint, in_waves, progress, spread, working

AXES = 40  # enough for the eigen-gap's regression at the largest Kmax
BLOCKS_AT_ONCE = 4  # blocks in memory at a time
PANEL = 512  # rows in one product: about 10 ms of work
WHOLE = 1024  # a block of up to this many rows is multiplied in one piece, which saves a third of the time
# At a locus with many alleles, a rarer allele is scaled as if it had this many copies, or the locus's mean if lower.
RARE = 10
EXACT = 3000  # the largest size at which XXᵀ is formed and decomposed directly; it then takes 108 MB


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The principal components: the leading eigenvalues and eigenvectors of XXᵀ.

    X is N × columns. Each SNP is centred and divided by √(m·f(1 − f)), for ploidy m and allele frequency f, and missing
    calls are 0. At loci with many alleles, each allele's column is divided by √(m·f).
    """

    values: NDArray[np.float64]  # the leading eigenvalues, largest first, all positive
    vectors: NDArray[np.float64]  # N × len(values), orthonormal
    total: float  # the sum of all eigenvalues
    total_squares: float  # the sum of their squares; an estimate where N and L are both above EXACT
    rank: int  # how many eigenvalues can be positive: min(N − 1, free frequencies)
    # N × axes: coordinates from pairs of different individuals alone. None if calls are even, or XXᵀ was not formed.
    from_pairs: NDArray[np.float64] | None = None

    @property
    def coordinates(self) -> NDArray[np.float64]:
        """N × axes, strongest first: the individuals' places, from which a fit takes its starts."""
        return self.vectors * np.sqrt(self.values) if self.from_pairs is None else self.from_pairs

    @property
    def is_degenerate(self) -> bool:
        """Whether a few eigenvalues make up the whole sum, although many more could be positive."""
        return 2 * len(self.values) < self.rank and self.values.sum() > (1 - 1e-4) * self.total


def gram(block: Callable[[slice], NDArray[np.floating]], parts: Iterable[slice]) -> NDArray[np.float64]:
    """The sum of BBᵀ over B = block(part), without ever holding the whole matrix."""

    def product_or_block(part: slice) -> NDArray[np.floating]:
        """The block's product if it has few rows. Otherwise the block itself, which the cores multiply by panels."""
        values = block(part)
        return values @ values.T if len(values) <= WHOLE else values

    parts = list(parts)
    total = np.zeros((0, 0))
    for wave, blocks in enumerate(in_waves(product_or_block, parts, BLOCKS_AT_ONCE)):
        progress("", wave * BLOCKS_AT_ONCE / len(parts))
        size = len(blocks[0])
        total = total if wave else np.zeros((size, size))
        height = -(-size // -(-size // PANEL))
        panels = ranges(size, height) if size > WHOLE else []
        if panels:
            pairs = [*itertools.combinations(panels, 2), *zip(panels, panels, strict=True)]
            spread(partial(_add_products, total, blocks), pairs)
        else:
            for product in blocks:
                total += product
    for rows, columns in itertools.combinations(panels, 2):
        total[columns, rows] = total[rows, columns].T
    return total


def _add_products(total: NDArray[np.float64], blocks: list[NDArray[np.floating]], pair: tuple[slice, slice]) -> None:
    for block in blocks:
        checkpoint()
        total[pair] += block[pair[0]] @ block[pair[1]].T


def free_frequencies(data: Genotypes) -> int:
    """The number of allele frequencies that are free to vary: at each locus, one less than the alleles that occur."""
    if data.loci.by_allele:
        return int((_alleles(data) - 1).clip(0).sum())
    return int(((data.frequency > 0) & (data.frequency < 1)).sum())


def _alleles(data: Genotypes) -> NDArray[np.intp]:
    """For each locus, the number of alleles that occur."""
    return np.add.reduceat(data.frequency > 0, data.loci.edges[:-1], dtype=np.intp)


def _variances(data: Genotypes) -> NDArray[np.float64]:
    """The square of the number by which each column is divided.

    A locus's allele counts have the covariance m(diag f − ffᵀ). Dividing each by √(m·f) makes this a projection, so
    every free frequency has the same weight, and a SNP gives the same result in two columns as in one. Among many
    alleles, rare ones get less weight, or else an individual with a few rare alleles would form an axis.
    """
    f = data.frequency
    if not data.loci.by_allele:
        return data.ploidy * f * (1 - f)
    alleles = np.repeat(_alleles(data), np.diff(data.loci.edges)).clip(1)
    least = np.minimum(RARE / data.called.clip(1), data.ploidy / alleles)
    return np.maximum(data.ploidy * f, least * (alleles > 2))


def column_scales(data: Genotypes) -> NDArray[np.float32]:
    """What each centred column is multiplied by; 0 if it does not vary."""
    variance = _variances(data)
    return np.divide(1, np.sqrt(variance), out=np.zeros_like(variance), where=variance > 0).astype(np.float32)


def spectrum(data: Genotypes) -> Spectrum:
    """Decompose the smaller of XXᵀ and XᵀX, which have the same eigenvalues.

    Where XXᵀ is formed and call rates are uneven, the starts' coordinates are made from it too.
    This takes a pass over the calls, so a stage that needs the result takes it as its argument `axes`.
    """
    scale = column_scales(data)

    wide = data.n_samples <= data.n_columns
    parts = data.snp_blocks() if wide else ranges(data.n_samples, lines_per_block(data.n_columns, least=256))

    def block(part: slice) -> NDArray[np.float32]:
        return data.whitened(part, scale[part]) if wide else data.whitened(EVERY, scale, part).T

    with working():
        progress("Finding principal components")
        side, from_pairs = min(data.shape), None
        if side <= EXACT:
            eigen = _decompose(product := gram(block, parts))
            if wide and _has_uneven_calls(data):
                from_pairs = _coordinates_from_pairs(product, data.loci_called / data.n_snps)
        else:
            eigen = leading_by_passes(block, parts, side, AXES)
        values, vectors = eigen.values, eigen.vectors
        if not wide:
            axes = (vectors / np.sqrt(np.maximum(values, 1e-30))).astype(np.float32)
            vectors = np.vstack(spread(lambda rows: block(rows).T @ axes, parts), dtype=np.float64)
    positive = values > 1e-5 * values[0]
    values, vectors = values[positive], _with_steady_signs(vectors[:, positive])
    rank = min(data.n_samples - 1, free_frequencies(data))
    return Spectrum(values, vectors, eigen.total, eigen.total_squares, rank, from_pairs)


def _has_uneven_calls(data: Genotypes) -> bool:
    """Whether unequal call rates spread the eigenvalues at least half as much as sampling noise does, by √(N / L)."""
    noise = np.sqrt(data.n_samples / data.n_columns)
    return bool(data.loci_called.std() > thresholds.MOSTLY * noise * data.loci_called.mean())


def _coordinates_from_pairs(product: NDArray[np.float64], call_rates: NDArray[np.float64]) -> NDArray[np.float64]:
    """N × axes, from XXᵀ without its diagonal.

    An individual's product with itself grows with its number of calls. In the principal components, single individuals
    of a well-called population can therefore outrank the split of two poorly called ones, and a fit would miss it.
    """
    # Dividing by the root of its call rate makes each individual equally noisy. The floor on that rate keeps a nearly
    # empty row from becoming an outlier.
    scale = 1 / np.sqrt(np.maximum(call_rates, thresholds.FEWEST_CALLS * call_rates.mean()), dtype=np.float32)
    values, vectors = leading(scaled_matrix(product.astype(np.float32), scale, 0), AXES)
    # Scaling once more undoes the pull of an individual's missing calls toward the mean.
    return _with_steady_signs(vectors[:, values > 0]) * np.sqrt(values[values > 0]) * scale[:, None]


def _with_steady_signs(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    """An eigenvector's sign is arbitrary. Fixing it keeps starts and plots steady as the data change a little."""
    return vectors * np.where(np.linspace(1, 0, len(vectors)) ** 2 @ vectors < 0, -1, 1)


def _decompose(product: NDArray[np.float64]) -> Leading:
    """The leading eigenpairs of a Gram matrix, with exact sums of all its eigenvalues and of their squares."""
    values, vectors = leading(product.astype(np.float32), AXES)
    return Leading(values, vectors, float(np.trace(product)), float(np.vdot(product, product)))
