"""The columns of the calls in their order along the genome."""

import itertools

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.loci import Loci

Indices = NDArray[np.intp]


def genome_order(loci: Loci) -> tuple[Indices, Indices]:
    """The columns sorted by chromosome and position, and each column's chromosome as a number."""
    chromosome = np.zeros(len(loci.index), np.intp)
    if (names := loci.chromosome) is None:
        return np.arange(len(chromosome)), chromosome
    starts = np.flatnonzero(np.append(True, names[1:] != names[:-1]))
    numbers: dict[str, int] = {}
    runs = [numbers.setdefault(name, len(numbers)) for name in names[starts].tolist()]
    chromosome, position = np.repeat(runs, np.diff(starts, append=len(chromosome))), loci.position
    out_of_order = (
        0 if position is None else np.count_nonzero((position[1:] < position[:-1]) & (names[1:] == names[:-1]))
    )
    if len(numbers) == len(runs) and not out_of_order:  # as most files are
        return np.arange(len(chromosome)), chromosome
    return np.lexsort((chromosome,) if position is None else (position, chromosome)), chromosome


def locus_numbers(loci: Loci) -> Indices:
    """For each column, its locus as `Genotypes.take` numbers them."""
    return np.repeat(np.arange(len(loci)), np.diff(loci.edges)) if loci.by_allele else np.arange(len(loci))


def genome_blocks(locus: Indices, chromosome: Indices, weight: NDArray[np.float64], count: int) -> list[slice]:
    """Cut markers, in genome order, into at most `count` blocks of about equal weight, as for a block jackknife.

    Each array has an entry for each marker. A block ends with a chromosome if one ends nearby, and else with a locus.
    """
    total = np.cumsum(weight)
    goals = total[-1] * np.arange(1, count) / count

    def nearest_ends(units: Indices) -> Indices:
        ends = np.append(np.flatnonzero(np.diff(units)), len(units) - 1)
        return ends[np.searchsorted((total[ends[1:]] + total[ends[:-1]]) / 2, goals)]

    chromosome_ends = nearest_ends(chromosome)
    ends = np.where(
        np.abs(total[chromosome_ends] - goals) < total[-1] / count / 2, chromosome_ends, nearest_ends(locus)
    )
    edges = np.unique([0, *(ends + 1), len(weight)]).tolist()
    return [slice(start, stop) for start, stop in itertools.pairwise(edges) if weight[start:stop].any()]
