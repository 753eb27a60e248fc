"""The columns that can tell groups apart, and each call's score and weight.

A column holds the counts of one allele: a SNP has one column, and a microsatellite has one for each allele. A marker is
a column whose rarer state has enough copies. The similarities and the axes see the calls only through `Markers.scores`
and `Markers.weights`, whereas KING reads the calls themselves.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from whichk.core import thresholds
from whichk.core.checks.bits import Indices, pieces, snp_planes
from whichk.core.checks.canonical import fingerprints, group_keys, minor_copies, ranks
from whichk.core.checks.linkage import linkage_weights, neighbours_are_linked
from whichk.core.data.genome import genome_blocks, genome_order, locus_numbers
from whichk.core.data.genotypes import BLOCK, Genotypes
from whichk.core.runtime.remember import remembered

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]

MARGIN = 16  # where the genome's halves meet within a chromosome, 1 / MARGIN of the markers is left out on each side
LINKAGE_ROWS = 512  # individuals on whom r² is measured


@dataclass(frozen=True, eq=False)
class Markers:
    """The markers, in the canonical order of canonical.py. Linked markers stay in their order along a chromosome.

    Each array but `rank` has an entry for each marker. `weight` allows for linkage, and is not the `weights` of calls.
    """

    data: Genotypes
    rank: Indices  # N: each individual's place in the canonical order
    linked: bool  # whether neighbouring loci were found to be linked
    columns: Indices
    chromosome: Indices  # a number for its chromosome; without linkage, each locus counts as a chromosome
    locus: Indices
    weight: Floats  # one over the number of its near copies, so that a run of linked SNPs counts about once
    frequency: Floats  # of the allele that is scored: a SNP's minor allele, or else the column's own
    reversed: NDArray[np.bool_]  # whether the column counts the other allele

    def __len__(self) -> int:
        return len(self.columns)

    @remembered
    def n_loci(self) -> int:
        return int(np.count_nonzero(np.diff(self.locus, prepend=-1)))

    def in_order(self, rows: Indices) -> Indices:
        """Individuals in the canonical order, so that the first few are a random sample of them."""
        return rows[np.argsort(self.rank[rows])]

    def take(self, kept: Indices | NDArray[np.bool_]) -> "Markers":
        """The markers that `kept` lists, or marks as a mask."""
        names = "columns", "chromosome", "locus", "weight", "frequency", "reversed"
        return replace(self, **{name: getattr(self, name)[kept] for name in names})

    def unweighted(self) -> "Markers":
        """The markers as a fit sees them, with no allowance for linkage."""
        return replace(self, weight=np.ones(len(self)))

    def among(self, rows: Indices) -> "Markers":
        """The markers that vary enough among `rows`, with the allele frequencies of those individuals."""
        members = np.isin(np.arange(self.data.n_samples), rows)[:, None]
        called, counted = self.data.by_group(members, self.columns)[:, 0]
        copies = self.data.ploidy * called
        minor = np.minimum(counted, copies - counted)
        return _with_frequencies(self, counted, copies).take(minor >= thresholds.FEWEST_COPIES)

    def scores(self, rows: Indices, part: slice = slice(None)) -> Singles:
        """Rows × markers: each call less its expectation, over its standard deviation, times the weight's root.

        A missing call scores 0.
        """
        ploidy, frequency = self.data.ploidy, self.frequency[part]
        scale = np.sqrt(self.weight[part] / ploidy / self._variance(np.maximum(frequency, thresholds.RAREST)))
        if self.data.doses:
            scores = self.data.doses.scores(rows, self.columns[part], self._counted_frequency[part]).T
            scores *= np.where(self.reversed[part], -scale, scale).astype(np.float32)
            return scores
        doses = np.array([[0], [ploidy / 2], [ploidy]])
        deviations = np.where(self.reversed[part], doses[::-1], doses) - ploidy * frequency
        return self.data.valued(deviations * scale, rows, self.columns[part])

    def weights(self, rows: Indices, part: slice = slice(None)) -> Singles:
        """Rows × markers: the standard deviation that each score has under random mating, and 0 for a missing call.

        An uncertain call's is further multiplied by the share of a true deviation that its score recovers.
        """
        weights = self.data.valued(np.sqrt(self.variances[part]), rows, self.columns[part])
        if self.data.doses:
            weights *= self.data.row_weights[rows, None]
        return weights

    @remembered
    def _counted_frequency(self) -> Floats:
        return np.where(self.reversed, 1 - self.frequency, self.frequency)

    @remembered
    def variances(self) -> Floats:
        """The variance of each marker's scores under Hardy–Weinberg proportions."""
        frequency, weight = self.frequency, self.weight
        if self.data.doses:
            weight = weight * self.data.doses.column_weights(self._counted_frequency) ** 2
        return weight * frequency * (1 - frequency) / self._variance(np.maximum(frequency, thresholds.RAREST))

    def _variance(self, frequency: Floats) -> Floats:
        """The variance by which a marker is scaled: f(1 − f) for a SNP, and f where each allele has a column.

        A locus's alleles have the covariance diag(f) − ffᵀ, so dividing by f weighs each free frequency the same.
        """
        return frequency if self.data.loci.by_allele else frequency * (1 - frequency)

    def chunks(self, height: int, part: slice = slice(None)) -> list[slice]:
        """Ranges that cover `part`, each small enough to be scored for `height` individuals at once."""
        start, stop, _ = part.indices(len(self))
        return [slice(start + s.start, start + s.stop) for s in pieces(stop - start, max(BLOCK // height, 512))]

    def blocks(self, count: int) -> list[slice]:
        """At most `count` jackknife blocks of about equal weight, with as little linkage between them as possible."""
        return genome_blocks(self.locus, self.chromosome, self.weight, count)

    def halves(self) -> tuple[slice, slice]:
        """The genome's halves, of about equal weight. A cut through linked loci gets a margin that is in neither."""
        cut = self.blocks(2)[0].stop
        margin = len(self) // MARGIN if self.chromosome[cut - 1] == self.chromosome[cut % len(self)] else 0
        return slice(0, max(cut - margin, 1)), slice(min(cut + margin, len(self) - 1), len(self))


def _with_frequencies(markers: Markers, counted: NDArray[np.number], copies: NDArray[np.number]) -> Markers:
    """The markers with `frequency` and `reversed` set from the counted allele's copies and all copies."""
    other = (2 * counted > copies) & (not markers.data.loci.by_allele)
    return replace(
        markers, frequency=np.where(other, copies - counted, counted) / np.maximum(copies, 1), reversed=other
    )


def find_markers(data: Genotypes, *, every: bool = False) -> Markers:
    """The columns that vary enough, in the canonical order, weighted against linkage if neighbours show any.

    `every` gives all the columns that vary, however rare, and leaves them unweighted.
    """
    keys, (minor, sign) = fingerprints(data), minor_copies(data)
    rank = ranks(np.argsort(keys.individuals, kind="stable"))
    columns, chromosome = genome_order(data.loci)
    columns = columns[minor[columns] >= (1 if every else thresholds.FEWEST_COPIES)]
    chromosome, locus, key = chromosome[columns], locus_numbers(data.loci)[columns], keys.columns[columns]

    # In the measure of linkage, each locus is represented by its allele whose frequency is nearest to one half.
    starts = np.flatnonzero(np.diff(locus, prepend=-1))
    widths = np.diff(starts, append=len(locus))
    representative = (
        np.lexsort((key, -minor[columns], np.repeat(starts, widths)))[starts] if data.loci.by_allele else starts
    )
    locus_key = group_keys(key, starts)
    planes = snp_planes(data, np.argsort(rank)[:LINKAGE_ROWS])
    common = minor[columns[representative]] >= thresholds.FEWEST_COPIES  # rarer alleles would blunt the test of linkage
    representative = representative[common]
    linkage_inputs = (
        planes,
        columns[representative],
        chromosome[representative],
        columns[representative][np.argsort(locus_key[starts[common]])],
    )
    if linked := neighbours_are_linked(*linkage_inputs):
        weight = np.ones(len(columns)) if every else np.repeat(linkage_weights(*linkage_inputs), widths)
        chromosome_key = group_keys(key, np.flatnonzero(np.diff(chromosome, prepend=-1)))
        order = np.lexsort((key, np.repeat(starts, widths), chromosome, chromosome_key))
    else:
        weight, chromosome, order = np.ones(len(columns)), locus, np.lexsort((key, locus, locus_key))
    del planes, linkage_inputs

    copies = data.copies[columns]
    counted = (
        data.frequency[columns] * copies if data.doses else np.where(sign < 0, data.copies - minor, minor)[columns]
    )
    markers = Markers(data, rank, linked, columns, chromosome, locus, weight, np.zeros(0), np.zeros(0, bool))
    return _with_frequencies(markers, counted, copies).take(order)
