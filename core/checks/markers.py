"""The columns that say something of groups: in the genome's order, standardised, and weighted against linkage."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whichk.core.checks.bits import Indices, Planes, near_copies, pieces, snp_planes
from whichk.core.data.genotypes import BLOCK, Genotypes
from whichk.core.data.loci import Loci
from whichk.core.runtime.scheduler import spread

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]

FEWEST_COPIES = 3  # singletons and doubletons say nothing of groups
COMMON = 0.05  # a frequency at which an allele is always used, if it has those copies
RAREST = 0.01  # rarer alleles are scaled as if they had this frequency, so that no single call weighs too much
WINDOW = 100  # neighbours among which a SNP's near copies are sought
MARGIN = 0.25  # of a part, left out beside a cut through linked SNPs
LINKAGE_ROWS = 512  # individuals enough to see an r² of 0.2


def some(rows: Indices, most: int) -> Indices:
    """All of `rows`, or always the same random `most` of them."""
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def genome_order(loci: Loci) -> tuple[Indices, Indices]:
    """The columns by chromosome and position, and for each column a number for its chromosome."""
    chromosome = np.zeros(len(loci.index), np.intp)
    if (names := loci.chromosome) is None:
        return np.arange(len(chromosome)), chromosome
    starts = np.flatnonzero(np.append(True, names[1:] != names[:-1]))
    numbers: dict[str, int] = {}
    runs = [numbers.setdefault(name, len(numbers)) for name in names[starts].tolist()]
    chromosome, position = np.repeat(runs, np.diff(starts, append=len(chromosome))), loci.position
    falls = 0 if position is None else np.count_nonzero((position[1:] < position[:-1]) & (names[1:] == names[:-1]))
    if len(numbers) == len(runs) and not falls:  # as most files are
        return np.arange(len(chromosome)), chromosome
    return np.lexsort((chromosome,) if position is None else (position, chromosome)), chromosome


def locus_numbers(loci: Loci) -> Indices:
    """For each column, its locus as `Genotypes.take` numbers them."""
    return np.repeat(np.arange(len(loci)), np.diff(loci.edges)) if loci.by_allele else np.arange(len(loci))


@dataclass(frozen=True, eq=False)
class Markers:
    """Each array has an entry for each marker."""

    data: Genotypes
    columns: Indices
    chromosome: Indices
    locus: Indices
    weight: Floats  # one over the number of its near copies, so that a run of linked SNPs counts about once
    collapsed: NDArray[np.bool_]  # whether it has far too many heterozygotes, as when two loci are read as one

    def __len__(self) -> int:
        return len(self.columns)

    @property
    def n_loci(self) -> int:
        return int(np.count_nonzero(np.diff(self.locus, prepend=-1)))

    def loci_in(self, run: slice) -> Indices:
        """All loci from a run's first marker to its last, with those between that vary too little to be markers."""
        order = genome_order(self.data.loci)[0]
        first, last = (np.flatnonzero(order == self.columns[end])[0] for end in (run.start, run.stop - 1))
        return np.unique(locus_numbers(self.data.loci)[order[first : last + 1]])

    def take(self, kept: Indices) -> "Markers":
        arrays: tuple[np.ndarray, ...] = self.columns, self.chromosome, self.locus, self.weight, self.collapsed
        return Markers(self.data, *(each[kept] for each in arrays))

    def standardised(self, rows: Indices, part: slice, *, weighted: bool = True) -> tuple[Singles, Singles]:
        """Two rows × markers arrays: calls with mean 0 and variance 1, and ones. Both hold 0 for a missing call.

        With `weighted`, both are multiplied by the weights' roots.
        """
        columns, ploidy = self.columns[part], self.data.ploidy
        p = self.data.frequency[columns]
        root = np.sqrt(self.weight[part]) if weighted else np.ones(len(p))
        scale = root / np.sqrt(ploidy * np.maximum(p * (1 - p), RAREST))
        present = self.data.valued(root, rows, columns)
        return self.data.centred(columns, scale, rows), present

    def chunks(self, height: int, part: slice = slice(None)) -> list[slice]:
        """Ranges that cover `part`, each small enough to be standardised for `height` rows at once."""
        start, stop, _ = part.indices(len(self))
        return [slice(start + s.start, start + s.stop) for s in pieces(stop - start, max(BLOCK // height, 512))]

    def cut(self, count: int) -> list[slice]:
        """Up to `count` runs of about equal weight, with as little linkage between them as can be.

        Each ends with a chromosome if one is near, and otherwise with a locus and a margin.
        """
        total = np.cumsum(self.weight)
        size, linked = total[-1] / count, self.weight[self.weight > 0].mean() < 0.5
        loci, chromosomes = (np.flatnonzero(np.diff(units)) for units in (self.locus, self.chromosome))

        def nearest(ends: Indices, goal: float) -> int:
            return int(ends[np.abs(total[ends] - goal).argmin()]) + 1

        edges = [0]
        for goal in size * np.arange(1, count):
            if len(chromosomes) and abs(total[(end := nearest(chromosomes, goal)) - 1] - goal) < size / 2:
                edges += [end, end]
            else:
                edges += [nearest(loci, goal + side * MARGIN * size * linked) for side in (-1, 1)]
        edges = np.maximum.accumulate([*edges, len(self)]).tolist()
        return [slice(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if self.weight[a:b].any()]


def find_markers(data: Genotypes) -> Markers:
    columns, chromosome = genome_order(data.loci)
    columns = columns[_telling(data)[columns]]
    chromosome = chromosome[columns]
    planes = snp_planes(data, some(np.arange(data.n_samples), LINKAGE_ROWS))
    collapsed = np.empty(len(columns), bool)
    for part in pieces(len(columns), 1 << 14):
        called, homozygous, _ = np.bitwise_count(planes[columns[part]]).sum(2, dtype=np.intp).T
        p = data.frequency[columns[part]]
        # Under random mating, the heterozygotes' number over its expectation has a variance of 1/n.
        collapsed[part] = called - homozygous > 2 * p * (1 - p) * (called + 3.5 * np.sqrt(called))
    weight = _weights(planes, columns)
    del planes
    locus = locus_numbers(data.loci)[columns] if data.loci.by_allele else columns
    return Markers(data, columns, chromosome, locus, weight, collapsed)


def _telling(data: Genotypes) -> NDArray[np.bool_]:
    """The columns that vary enough."""
    minor = np.minimum(data.frequency, 1 - data.frequency)
    enough = minor * data.ploidy * data.called > FEWEST_COPIES - 0.5
    # A count alone would keep rarer alleles where there are more calls, and libraries would differ in what they show.
    if enough.any() and (few := np.quantile(data.called[enough], 0.25)) < 0.8 * data.called.max():
        enough &= minor > min((FEWEST_COPIES - 1) / (data.ploidy * few), COMMON)
    return enough


def _weights(planes: Planes, columns: Indices) -> Floats:
    """Structure makes near copies too, but as many far away as close by. Only the excess close by is linkage."""
    count = min(WINDOW, len(columns))
    weights = np.empty(len(columns))
    anywhere = columns[np.arange(count) * len(columns) // max(count, 1)]

    def weigh(part: slice) -> None:
        starts = np.clip(np.arange(part.start, part.stop) - count // 2, 0, len(columns) - count)
        near = near_copies(planes, columns[part], starts, columns, count)
        linked = np.flatnonzero(near)
        far = near_copies(planes, columns[part][linked], np.zeros_like(linked), anywhere, count)
        near[linked] -= far + 2 * np.sqrt(far)
        weights[part] = 1 / (1 + np.maximum(near, 0))

    spread(weigh, pieces(len(columns), 1024))
    return weights
