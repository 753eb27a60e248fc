"""The table of the user's groups: heterozygosity, F_IS, allelic richness, and F_ST between each pair.

Expected heterozygosity is the chance that gene copies of two different individuals differ (Nei and Chesser 1983), so
neither a small sample nor inbreeding biases it. F_ST is Hudson's: 1 minus the ratio of that chance within two groups
to the same chance between them, each summed over the loci (Bhatia et al. 2013).
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, stdtrit

from whichk.core import thresholds
from whichk.core.checks.canonical import fingerprints, group_keys
from whichk.core.checks.markers import Markers
from whichk.core.data.blocks import lines_per_block, ranges
from whichk.core.data.copies import are_counts, read_calls
from whichk.core.data.genome import genome_blocks, genome_order, locus_numbers
from whichk.core.data.genotypes import Genotypes
from whichk.core.geography.pairs import BLOCKS, Floats, Indices
from whichk.core.runs import UNLABELLED
from whichk.core.runtime.scheduler import checkpoint

MOST_PAIRED = 500  # with more groups than this, pairwise F_ST is not computed


class Finer(NamedTuple):
    """Pairs of groups that the clusters do not tell apart."""

    alike: int  # the number of such pairs
    differing: tuple[tuple[str, str, float], ...]  # the pairs with a significant F_ST, and its value; largest first


@dataclass(frozen=True, eq=False)
class Groups:
    """Diversity statistics for each of G groups. A value is NaN where it is not defined, as for a group of one."""

    names: tuple[str, ...]
    n: NDArray[np.intp]
    ho: Floats = field(repr=False)  # observed heterozygosity
    he: Floats = field(repr=False)  # expected heterozygosity
    fis: Floats = field(repr=False)
    richness: Floats = field(repr=False)  # alleles per locus, rarefied to the smallest group's gene copies
    copies: tuple[int, int]  # the range, over the loci, of the number of gene copies in that rarefaction
    fst: Floats | None = field(repr=False)  # G × G
    error: Floats | None = field(repr=False)  # G × G: its standard error, by a jackknife over blocks of loci
    blocks: int

    @property
    def interval(self) -> tuple[Floats, Floats]:
        """The ends of each F_ST's 95 % interval."""
        assert self.fst is not None and self.error is not None
        reach = stdtrit(self.blocks - 1, 0.975) * self.error
        return self.fst - reach, np.minimum(self.fst + reach, 1)

    def finer_than(self, q: Floats, labels: tuple[str, ...]) -> Finer:
        """The pairs of groups with about the same mean ancestry in `q` (N × K), and those whose F_ST is significant."""
        if self.fst is None or self.error is None:
            return Finer(0, ())
        number = {name: place for place, name in enumerate(self.names)}
        group = np.array([number.get(label, len(number)) for label in labels])
        means = np.column_stack([np.bincount(group, column)[: len(number)] / self.n for column in q.T])
        first, second = np.nonzero(np.triu(np.isfinite(self.error), 1))
        alike = np.abs(means[first] - means[second]).sum(1) / 2 < thresholds.MIXED
        first, second = first[alike], second[alike]
        fst, critical = self.fst[first, second], -stdtrit(self.blocks - 1, thresholds.FALSE_PAIRS / max(len(first), 1))
        differ = np.flatnonzero(fst > critical * self.error[first, second])
        pairs = ((self.names[first[i]], self.names[second[i]], float(fst[i])) for i in differ)
        return Finer(len(first), tuple(sorted(pairs, key=lambda pair: -pair[2])))


def describe_groups(markers: Markers) -> Groups | None:
    """The groups' statistics from all of `markers.data`, including rare alleles. None without labelled groups."""
    data = markers.data
    names = tuple(name for name in dict.fromkeys(data.labels or ()) if name != UNLABELLED)
    if not names or not data.labels:
        return None
    number = {name: place for place, name in enumerate(names)}
    group = np.array([number.get(label, -1) for label in data.labels])
    rows, sizes = np.argsort(group, kind="stable")[np.count_nonzero(group < 0) :], np.bincount(group[group >= 0])
    sums = _DiversitySums(data, rows, sizes, blocks := _blocks(data, linked=markers.linked))
    for place, columns in enumerate(blocks):
        for part in ranges(len(columns), lines_per_block(len(rows), least=64)):
            checkpoint()
            sums.add_loci(place, columns[part])

    with np.errstate(divide="ignore", invalid="ignore"):
        ho, fis = sums.ho / sums.loci_with_ho, 1 - sums.ho_for_fis / sums.he_for_fis
        he, richness = sums.he / sums.loci_with_he, sums.alleles / (sums.loci_with_he * are_counts(data))
        fst, error = _jackknife(sums.within, sums.between) if 1 < len(names) <= MOST_PAIRED else (None, None)
    copies = (min(sums.copies, default=0), max(sums.copies, default=0))
    return Groups(names, sizes, ho, he, fis, richness, copies, fst, error, len(blocks))


def _blocks(data: Genotypes, *, linked: bool) -> list[Indices]:
    """The columns of each jackknife block: runs along the genome, if the loci are linked.

    Unlinked loci are dealt out by a hash of their calls, so that their order in the file changes nothing.
    """
    locus = locus_numbers(data.loci)
    if linked:
        order, chromosome = genome_order(data.loci)
        return [order[run] for run in genome_blocks(locus[order], chromosome[order], np.ones(len(order)), BLOCKS)]
    keys = group_keys(fingerprints(data).columns, np.flatnonzero(np.diff(locus, prepend=-1)))
    block = np.unique(keys, return_inverse=True)[1] % BLOCKS
    return [np.flatnonzero(block == each) for each in range(block.max() + 1)]


class _DiversitySums:
    """Each group's heterozygosities and allelic richness, summed over loci.

    At a locus, H_O needs one call with two or more copies, and H_E needs two individuals with calls. F_IS compares
    them at the loci that have both. `within` and `between` (blocks × G × G) are the two sums of Hudson's F_ST.
    """

    def __init__(self, data: Genotypes, rows: Indices, sizes: Indices, blocks: list[Indices]) -> None:
        self.data, self.rows, self.starts = data, rows, np.cumsum(sizes) - sizes
        self.is_first = np.diff(locus_numbers(data.loci), prepend=-1) > 0  # whether a column is the first of its locus
        self.ploidies = data.ploidies[rows, None].astype(np.float32) * are_counts(data)
        self.loci_with_ho, self.loci_with_he, self.alleles = np.zeros((3, len(sizes)))
        self.ho, self.ho_for_fis, self.he, self.he_for_fis = np.zeros((4, len(sizes)))
        side = len(sizes) * (len(sizes) <= MOST_PAIRED)
        self.within, self.between = np.zeros((2, len(blocks), side, side))  # F_ST adds the transposes
        self.copies: set[int] = set()
        self.smallest = int(min(self._by_group(self.ploidies)[sizes > 1, 0], default=0))  # in gene copies
        self.log_factorial = gammaln(np.arange(data.ploidy * sizes.max() + 1) + 1)

    def add_loci(self, block: int, columns: Indices) -> None:
        """Add these columns of one jackknife block. Each array below is groups × columns."""
        calls, is_first = read_calls(self.data, self.rows, columns), self.is_first[columns]
        n, total, squares, unlike = map(self._by_group, (*calls[:2], np.square(calls.share), calls.unlike))
        if self.data.doses:
            weighted = (calls.called * (self.ploidies > 1), calls.called * self.ploidies, calls.share * self.ploidies)
            n_observed, *gene_copies = map(self._by_group, weighted)
        else:
            n_observed, gene_copies = n * (self.data.ploidy > 1), [self.data.ploidy * n, self.data.ploidy * total]
        alleles = 1 if self.data.loci.by_allele else 2  # the alleles that a column stands for
        has_he, p = n > 1, total / np.maximum(n, 1)
        observed = alleles * unlike / np.maximum(n_observed, 1)
        expected = alleles * ((n - 1) * total - total**2 + squares) / np.maximum(n * (n - 1), 1)
        self.loci_with_ho += (n_observed > 0) @ is_first.astype(float)
        self.loci_with_he += has_he @ is_first.astype(float)
        self.ho += observed.sum(1)
        self.ho_for_fis += (observed * has_he).sum(1)
        self.he += expected.sum(1)
        self.he_for_fis += (expected * (n_observed > 0)).sum(1)
        if self.within.size:
            self.within[block] += expected @ has_he.T / 2
            self.between[block] += alleles * (p * has_he) @ ((1 - p) * has_he).T / 2
        if are_counts(self.data):
            copies, counted = (np.rint(each).astype(np.intp) for each in gene_copies)
            self._add_richness(copies, counted, has_he, alleles)

    def _add_richness(self, copies: Indices, counted: Indices, has_he: NDArray[np.bool_], alleles: int) -> None:
        """Rarefy each group's gene `copies`, of which `counted` are the column's allele, to the smallest group's."""
        drawn = np.where(has_he, copies, self.smallest).min(0).clip(max=self.smallest)
        self.copies.update(np.unique(drawn[has_he.any(0)]).tolist())
        for others in (copies - counted, counted)[:alleles]:
            self.alleles += (has_he * (1 - self._all_among(others, copies, drawn))).sum(1)

    def _by_group(self, values: NDArray[np.float32]) -> Floats:
        return np.add.reduceat(values, self.starts).astype(float)

    def _all_among(self, some: Indices, copies: Indices, drawn: Indices) -> Floats:
        """The chance that `drawn` of a group's gene copies are all among `some` of them (Hurlbert 1971)."""
        log = self.log_factorial
        chance = np.exp(log[some] - log[(some - drawn).clip(0)] - log[copies] + log[(copies - drawn).clip(0)])
        return chance * (some >= drawn)


def _jackknife(within: Floats, between: Floats) -> tuple[Floats, Floats]:
    """F_ST and its standard error, from blocks × G × G sums."""
    within, between = (each + each.transpose(0, 2, 1) for each in (within, between))
    fst, count = 1 - within.sum(0) / between.sum(0), len(within)
    without = 1 - (within.sum(0) - within) / (between.sum(0) - between)
    error = np.sqrt((count - 1) * np.square(without - without.mean(0)).mean(0))
    np.fill_diagonal(fst, np.nan)
    return fst, np.where(np.isfinite(fst), error, np.nan)
