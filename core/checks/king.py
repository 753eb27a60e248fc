"""KING-robust kinship (Manichaikul et al. 2010), of a pair and of a whole group, with its standard error.

Relatives share more alleles than others do, and so do the members of a population. Relatives, however, are as
heterozygous as anybody, whereas drift costs heterozygotes. So kinship is 1 − between / within: `between` is the chance
that alleles of two individuals differ, and `within` the chance that one individual's two alleles do.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from whichk.core import thresholds
from whichk.core.checks.bits import Indices, individual_planes, pair_counts, pieces
from whichk.core.checks.findings import SIBLING_KINSHIP
from whichk.core.checks.markers import Floats, Markers
from whichk.core.checks.similarity import Similarity
from whichk.core.data.genotypes import BLOCK, Genotypes
from whichk.core.runtime.remember import remembered

MOST_MARKERS = 32_768  # markers enough to tell third-degree relatives from unrelated individuals
MOST_MEMBERS = 64  # a larger group's kinship is measured on this many of its members
UNLINKED = 0.75  # `King.unit_variance` at unlinked SNPs with a frequency of one half
BLOCKS = 16  # blocks of the genome for the jackknife
ONE_SD_QUANTILES = (0.16, 0.5, 0.84)  # a normal distribution's mean, and one standard deviation to either side


def critical_errors(n: int) -> float:
    """The z-score that a pair's kinship needs to be significant, after Bonferroni's correction for n individuals."""
    return float(-ndtri(thresholds.FALSE_PAIRS / max(n * (n - 1) / 2, 1)))


def kinship(data: Genotypes, first: ArrayLike, second: ArrayLike) -> Floats:
    """KING-robust kinship of the rows first[i] and second[i], as in PLINK 2. NaN if either has no heterozygote."""
    distance, *heterozygotes = counts_of_pairs(data, first, second, np.arange(data.n_columns))
    fewer = np.minimum(*heterozygotes)
    return 0.5 - distance / np.where(fewer > 0, 4 * fewer, np.nan)


def counts_of_pairs(data: Genotypes, first: ArrayLike, second: ArrayLike, columns: Indices) -> Floats:
    """3 × pairs: the `pair_counts` of the rows first[i] and second[i] at `columns`, in bounded memory."""
    rows, places = np.unique(np.array([first, second], np.intp), return_inverse=True)
    a, b = places.reshape(2, -1)
    counts = np.zeros((3, len(a)))
    for part in pieces(len(columns), min(max(16 * BLOCK // max(len(rows), 1), 1024), 4 * MOST_MARKERS)):
        counts += pair_counts(individual_planes(data, rows, columns[part]), a, b)
    return counts


def ratio_of_blocks(numerator: Floats, denominator: Floats) -> tuple[Floats, Floats]:
    """A ratio of two sums over the genome, and its block-jackknife standard error. Both arrays are blocks × …."""
    total = np.maximum(denominator.sum(0), 1e-9)
    ratio = numerator.sum(0) / total
    residuals, n_blocks = numerator - ratio * denominator, len(numerator)
    return ratio, np.linalg.norm(residuals, axis=0) / total * np.sqrt(n_blocks / max(n_blocks - 1, 1))


@dataclass(frozen=True, eq=False)
class King:
    """An estimator of kinship for one sample: its markers, its noise, and the biases that all pairs share."""

    markers: Markers
    columns: Indices  # thinned by the markers' weights, so that no linked region decides a kinship
    missing: Floats  # N: each individual's share of missing calls
    unit_variance: float  # the variance of a pair's kinship, times the pair's number of heterozygous calls
    inbreeding: float = 0.0  # the sample's median F, which pulls every kinship down
    inbreeding_sd: float = 0.0  # the standard deviation of F between individuals
    false_kinship: float = 0.0  # the kinship that false heterozygotes give to any two members of a population

    def corrected(self, kinship: ArrayLike) -> Floats:
        """Kinships without `false_kinship`. Duplicates keep their one half."""
        return np.subtract(kinship, self.false_kinship) / (1 - 2 * self.false_kinship)

    def of_pairs(self, first: Indices, second: Indices) -> tuple[Floats, Floats]:
        """The kinship of the rows first[i] and second[i], and its standard error.

        Low depth distorts heterozygosity, so that is taken from the member of the pair with fewer missing calls.
        """
        distance, a, b = counts_of_pairs(self.markers.data, first, second, self.columns)
        first_is_better = np.sign(self.missing[second] - self.missing[first])
        heterozygotes = np.maximum((a + b + first_is_better * (a - b)) / 2, 0.5)
        return 1 - (distance + a + b) / (4 * heterozygotes), np.sqrt(self.unit_variance / np.maximum(a + b, 1))

    @remembered
    def _sorted_columns(self) -> tuple[Indices, Indices]:
        """`columns` in the file's order, which is quickest to decode, and each column's index in that order."""
        return np.unique(self.columns, return_inverse=True)

    def of_group(self, rows: Indices) -> tuple[float, float]:
        """The mean kinship of all pairs of `rows`, and its standard error.

        Low depth loses heterozygotes or creates false ones, so heterozygosity is measured only on the half of the group
        with fewer missing calls.
        """
        rows = self.markers.in_order(rows)[:MOST_MEMBERS]
        is_better = self.missing[rows] <= np.median(self.missing[rows])
        # One decoding counts all three genotypes, each in seven bits of a number that a float32 holds exactly.
        in_file_order, places = self._sorted_columns
        coded = self.markers.data.valued([[1], [1 << 7], [1 << 14]], rows, in_file_order)
        sums = (np.array([np.ones(len(rows)), is_better], np.float32) @ coded).astype(np.int32).take(places, axis=1)
        (zero, one, two), better = ((each >> np.array([[0], [7], [14]]) & 127).astype(float) for each in sums)
        called, better_called = zero + one + two, better.sum(0)
        weight = better_called * (called - 1)
        # At each marker, the chance that alleles of two different members differ.
        differ = (2 * zero * two + one * (zero + two) + one * (one - 1) / 2) / np.maximum(called * (called - 1), 1)
        blocks = [block.start for block in pieces(len(one), -(-len(one) // BLOCKS))]
        within = np.add.reduceat(better[1] * (called - 1), blocks)
        ratio, error = ratio_of_blocks(np.add.reduceat(weight * differ, blocks), within)
        # Low depth is assumed to lose at most twice as large a share of heterozygotes as of calls. That limits how far
        # the better-called half can move the ratio from the whole group's.
        extra_missing = self.missing[rows].mean() - self.missing[rows][is_better].mean()
        ratio_of_all = (called * (called - 1)) @ differ / max(one @ (called - 1), 1e-9)
        ratio = np.maximum(ratio, ratio_of_all * (1 - 2 * extra_missing))
        least_error = np.sqrt(self.unit_variance / max(within.sum(), 1e-9))
        return float(self.corrected(1 - ratio)), float(max(error, least_error))


def prepare_king(markers: Markers, similarity: Similarity, missing: Floats) -> King:
    """Thin the markers for linkage, drop paralogues, and measure the sample's median inbreeding."""
    columns = thinned(markers.columns, markers.weight * ~_paralogues(markers, similarity.rows))
    king = King(markers, columns, missing, _unit_variance(markers.data, similarity.rows, columns))

    # An individual and its nearest neighbour are of one population, so a kinship below 0 is inbreeding.
    others = similarity.mean.copy()
    np.fill_diagonal(others, -np.inf)
    nearest = np.minimum(king.of_pairs(similarity.rows, similarity.rows[others.argmax(1)])[0], SIBLING_KINSHIP)
    low, median, high = np.quantile(nearest / (nearest - 1), ONE_SD_QUANTILES)
    return replace(king, inbreeding=float(median), inbreeding_sd=float(high - low) / 2) if median > 0 else king


def thinned(columns: Indices, weight: Floats) -> Indices:
    """At most MOST_MARKERS of `columns`, spaced evenly in cumulative `weight`, so that linked runs give few."""
    total = np.cumsum(weight) * min(1, MOST_MARKERS / max(weight.sum(), 1))
    return columns[np.diff(np.floor(total + 0.5), prepend=0) > 0]


def _paralogues(markers: Markers, rows: Indices) -> np.ndarray:
    """A mask of the markers with far too many heterozygotes, as when two paralogous loci are read as one.

    Such markers make everybody look related. None is marked if together they hold most of the heterozygotes, since the
    sample is then truly related, as a clone is.
    """
    counts = [
        markers.data.valued([[0], [1], [0]], rows, markers.columns[each]).sum(0) for each in markers.chunks(len(rows))
    ]
    heterozygotes, called = (
        np.concatenate(counts),
        markers.data.called[markers.columns] * len(rows) / markers.data.n_samples,
    )
    # Under random mating, the heterozygotes' number over its expectation has a variance of 1/n.
    most = 2 * markers.frequency * (1 - markers.frequency) * (called + thresholds.CRITICAL * np.sqrt(called))
    excess = heterozygotes > most
    return excess & (heterozygotes[excess].sum() < thresholds.MOSTLY * heterozygotes.sum())


def _unit_variance(data: Genotypes, rows: Indices, columns: Indices) -> float:
    """Estimate `King.unit_variance` by a block jackknife on random pairs, which allows for linkage."""
    rows = rows[: 4 * MOST_MEMBERS]
    places, blocks = np.arange(len(rows)), pieces(len(columns), max(-(-len(columns) // BLOCKS), 64))
    if len(blocks) < 4:
        return UNLINKED * (1 + data.loci.by_allele)
    counts = np.array(
        [pair_counts(individual_planes(data, rows, columns[each]), places[:-1], places[1:]) for each in blocks], float
    )
    heterozygotes = counts[:, 1] + counts[:, 2]
    distance, error = ratio_of_blocks(counts[:, 0], heterozygotes)
    # Pairs from different populations, and inbred ones, differ more, and the variance grows with that.
    return max(
        UNLINKED / 2 * (1 + data.loci.by_allele),
        float(np.median((error / 2 / np.maximum(distance, 1)) ** 2 * heterozygotes.sum(0))),
    )
