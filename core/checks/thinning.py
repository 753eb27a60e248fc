"""Choosing SNPs that are not linked."""

import re

import numpy as np

from whichk.core.checks.bits import PRUNE_BASES, Indices, keep_unlinked, pieces, snp_planes
from whichk.core.checks.markers import Floats, genome_order
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.loci import Loci
from whichk.core.errors import InputError
from whichk.core.runtime.scheduler import checkpoint, progress, working

LOCUS_BASES = 1000  # more than a RAD locus spans
MOST_IN_LOCUS = 200  # SNPs; a longer run without positions is a chromosome
LOCUS_ID = re.compile(r"(?:loc)?(\d+)[:_|-]")  # as Stacks, ipyrad and DArT begin a SNP's ID


def _in_order(loci: Loci, snps: Indices) -> tuple[Indices, Indices]:
    """`snps` in the genome's order, and the numbers of their chromosomes."""
    order, chromosome = genome_order(loci)
    snps = order[np.isin(order, snps, kind="table")]
    return snps, chromosome[snps]


def unlinked(data: Genotypes, snps: Indices, limit: float) -> Indices:
    """Along each chromosome, those of `snps` that have no r² above `limit` with a nearby one that was kept."""
    snps, chromosome = _in_order(data.loci, snps)
    loci = data.loci
    position = snps * PRUNE_BASES if loci.chromosome is None or loci.position is None else loci.position[snps]
    places, kept, count = np.array([chromosome, position], np.int64), np.empty(len(snps), np.intp), 0
    with working():
        planes = snp_planes(data, np.arange(data.n_samples))
        for part in pieces(len(snps), 512):
            checkpoint()
            progress("Pruning", part.start / len(snps))
            count = keep_unlinked(planes, snps[: part.stop], places, kept, count, part.start, float(limit))
    return np.sort(snps[kept[:count]])


def one_of_each_locus(loci: Loci, snps: Indices, merit: Floats) -> Indices:
    """Of each locus's SNPs, the one with the highest `merit`.

    A locus ends with its contig, after `LOCUS_BASES`, and where the number that begins every ID changes.
    """
    snps, chromosome = _in_order(loci, snps)
    named = [] if loci.id is None else [LOCUS_ID.match(name) for name in loci.id[snps].tolist()]
    numbers = [match[1] for match in named if match]
    if len(numbers) < len(snps):
        if loci.chromosome is None:
            raise InputError("one_per_locus needs each SNP's contig, or an ID that begins with its locus's number.")
        numbers = [""] * len(snps)
    positions = np.zeros_like(snps) if loci.position is None else loci.position[snps]
    begun: dict[tuple[int, str], tuple[int, int]] = {}  # where the latest locus of that name starts, and its number
    locus = np.empty(len(snps), np.intp)
    for i, (key, position) in enumerate(
        zip(zip(chromosome.tolist(), numbers, strict=True), positions.tolist(), strict=True)
    ):
        if key not in begun or abs(position - begun[key][0]) >= LOCUS_BASES:
            begun[key] = position, i
        locus[i] = begun[key][1]
    if not positions.any() and (most := np.bincount(locus).max()) > MOST_IN_LOCUS:
        raise InputError(
            f"one_per_locus needs positions here: without them, {most:,} SNPs would be taken for one locus."
        )
    best = np.lexsort((-merit[snps], locus))
    return np.sort(snps[best[np.diff(locus[best], prepend=-1) > 0]])
