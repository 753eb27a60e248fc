"""KING-robust kinship (Manichaikul et al. 2010), of a pair and of a whole group, with its error.

Relatives share more alleles than others do, and so do the members of a population. Relatives, however, are as
heterozygous as anybody, whereas drift costs heterozygotes. So kinship is one less the chance that two individuals'
alleles differ, over the chance that one individual's two alleles do.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from whichk.core import thresholds
from whichk.core.checks.bits import Indices, individual_planes, pair_counts, pieces
from whichk.core.checks.markers import Floats, Markers
from whichk.core.checks.similarity import Similarity
from whichk.core.data.genotypes import BLOCK, Genotypes
from whichk.core.runtime.remember import remembered

MOST_MARKERS = 32_768  # enough for the third degree
MOST_MEMBERS = 64  # of a group, on whom its kinship is measured
UNLINKED = 0.75  # a pair's variance times its heterozygotes, at unlinked SNPs with a frequency of one half
BLOCKS = 16  # of the genome, whose disagreement gives the errors


def critical_errors(n: int) -> float:
    """The standard errors that any one of n individuals' pairs needs, by Bonferroni's correction."""
    return float(-ndtri(thresholds.FALSE_PAIRS / max(n * (n - 1) / 2, 1)))


def kinship(data: Genotypes, first: ArrayLike, second: ArrayLike) -> Floats:
    """KING-robust kinship of the rows first[i] and second[i], as in PLINK 2. NaN if either has no heterozygote."""
    distance, *heterozygotes = counts_of_pairs(data, first, second, np.arange(data.n_columns))
    fewer = np.minimum(*heterozygotes)
    return 0.5 - distance / np.where(fewer > 0, 4 * fewer, np.nan)


def counts_of_pairs(data: Genotypes, first: ArrayLike, second: ArrayLike, columns: Indices) -> Floats:
    """The `pair_counts` of any rows, from planes of a few columns at a time."""
    rows, places = np.unique(np.array([first, second], np.intp), return_inverse=True)
    a, b = places.reshape(2, -1)
    counts = np.zeros((3, len(a)))
    for part in pieces(len(columns), min(max(16 * BLOCK // max(len(rows), 1), 1024), 4 * MOST_MARKERS)):
        counts += pair_counts(individual_planes(data, rows, columns[part]), a, b)
    return counts


def ratio_of_blocks(top: Floats, bottom: Floats) -> tuple[Floats, Floats]:
    """The ratio of two sums over blocks of the genome, which are the first axis, and its jackknife error."""
    total = np.maximum(bottom.sum(0), 1e-9)
    value = top.sum(0) / total
    return value, np.linalg.norm(top - value * bottom, axis=0) / total * np.sqrt(len(top) / max(len(top) - 1, 1))


@dataclass(frozen=True, eq=False)
class King:
    """The markers on which kinship is measured, and what is usual in the sample."""

    markers: Markers
    columns: Indices  # thinned by the markers' weights, so that no linked region decides a kinship
    missing: Floats  # N: each individual's share of missing calls
    unit_variance: float  # a pair's variance times its number of heterozygotes
    inbreeding: float = 0.0  # the sample's median F, which pulls every kinship down
    inbreeding_sd: float = 0.0
    false_kinship: float = 0.0  # what false heterozygotes give to any two members of a population

    def corrected(self, kinship: ArrayLike) -> Floats:
        """Kinships without `false_kinship`. Duplicates keep their one half."""
        return np.subtract(kinship, self.false_kinship) / (1 - 2 * self.false_kinship)

    def of_pairs(self, first: Indices, second: Indices) -> tuple[Floats, Floats]:
        """Kinship by the heterozygosity of the better-called of each two, and its error."""
        distance, a, b = counts_of_pairs(self.markers.data, first, second, self.columns)
        lead = np.sign(self.missing[second] - self.missing[first])
        heterozygotes = np.maximum((a + b + lead * (a - b)) / 2, 0.5)
        return 1 - (distance + a + b) / (4 * heterozygotes), np.sqrt(self.unit_variance / np.maximum(a + b, 1))

    @remembered
    def _sorted_columns(self) -> tuple[Indices, Indices]:
        """`columns` in the order in which they are quickest to decode, and the place of each among those."""
        return np.unique(self.columns, return_inverse=True)

    def of_group(self, rows: Indices) -> tuple[float, float]:
        """The kinship of all pairs of `rows` together, and its error.

        Few reads lose heterozygotes or invent them, so only the better-called half of the group gives their share.
        """
        rows = self.markers.in_order(rows)[:MOST_MEMBERS]
        is_better = self.missing[rows] <= np.median(self.missing[rows])
        # One decoding counts all three genotypes, each in seven bits of a number that a float32 holds exactly.
        in_file_order, places = self._sorted_columns
        coded = self.markers.data.valued([[1], [1 << 7], [1 << 14]], rows, in_file_order)
        sums = (np.array([np.ones(len(rows)), is_better], np.float32) @ coded).astype(np.int32).take(places, axis=1)
        (zero, one, two), better = ((each >> np.array([[0], [7], [14]]) & 127).astype(float) for each in sums)
        called, judges = zero + one + two, better.sum(0)
        weight = judges * (called - 1)
        differ = (2 * zero * two + one * (zero + two) + one * (one - 1) / 2) / np.maximum(called * (called - 1), 1)
        blocks = [block.start for block in pieces(len(one), -(-len(one) // BLOCKS))]
        within = np.add.reduceat(better[1] * (called - 1), blocks)
        share, error = ratio_of_blocks(np.add.reduceat(weight * differ, blocks), within)
        # Depth explains only so much: the share of heterozygotes that it costs is at most twice that of calls.
        poorer = self.missing[rows].mean() - self.missing[rows][is_better].mean()
        among_all = (called * (called - 1)) @ differ / max(one @ (called - 1), 1e-9)
        share = np.maximum(share, among_all * (1 - 2 * poorer))
        return float(self.corrected(1 - share)), float(
            max(error, np.sqrt(self.unit_variance / max(within.sum(), 1e-9)))
        )


def prepare(markers: Markers, alike: Similarity, missing: Floats) -> King:
    """Thin the markers against linkage and paralogues, and measure the sample's usual inbreeding."""
    columns = thinned(markers.columns, markers.weight * ~_paralogues(markers, alike.rows))
    king = King(markers, columns, missing, _unit_variance(markers.data, alike.rows, columns))

    # An individual and its nearest neighbour are of one population, so a kinship below 0 is inbreeding.
    others = alike.mean.copy()
    np.fill_diagonal(others, -np.inf)
    value = np.minimum(king.of_pairs(alike.rows, alike.rows[others.argmax(1)])[0], 0.25)
    low, usual, high = np.quantile(value / (value - 1), [0.16, 0.5, 0.84])
    return replace(king, inbreeding=float(usual), inbreeding_sd=float(high - low) / 2) if usual > 0 else king


def thinned(columns: Indices, weight: Floats) -> Indices:
    """At most MOST_MARKERS of the columns, taken evenly by their weights."""
    total = np.cumsum(weight) * min(1, MOST_MARKERS / max(weight.sum(), 1))
    return columns[np.diff(np.floor(total + 0.5), prepend=0) > 0]


def _paralogues(markers: Markers, rows: Indices) -> np.ndarray:
    """The markers with far too many heterozygotes, as when two loci are read as one. They make everybody related.

    None is marked if together they hold most of the heterozygotes, since the sample is then related, as a clone is.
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
    """`King.unit_variance`, from how much genome blocks disagree about random pairs. It allows for linkage."""
    rows = rows[: 4 * MOST_MEMBERS]
    places, blocks = np.arange(len(rows)), pieces(len(columns), max(-(-len(columns) // BLOCKS), 64))
    if len(blocks) < 4:
        return UNLINKED * (1 + data.loci.by_allele)
    counts = np.array(
        [pair_counts(individual_planes(data, rows, columns[each]), places[:-1], places[1:]) for each in blocks], float
    )
    heterozygotes = counts[:, 1] + counts[:, 2]
    value, error = ratio_of_blocks(counts[:, 0], heterozygotes)
    # Pairs from different populations, and inbred ones, differ more, and the variance grows with that.
    return max(
        UNLINKED / 2 * (1 + data.loci.by_allele),
        float(np.median((error / 2 / np.maximum(value, 1)) ** 2 * heterozygotes.sum(0))),
    )
