"""Choosing SNPs that are not linked: pruning by r², and one SNP for each RAD locus."""

import re
from collections.abc import Iterator
from itertools import repeat

import numpy as np

from whichk.core.checks.bits import PRUNE_BASES, Indices, keep_unlinked, pieces, snp_planes
from whichk.core.checks.markers import Floats
from whichk.core.data.genome import genome_order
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
    """Prune `snps` along each chromosome, dropping each whose r² with a nearby retained SNP exceeds `limit`."""
    snps, chromosome = _in_order(data.loci, snps)
    loci = data.loci
    position = snps * PRUNE_BASES if loci.chromosome is None or loci.position is None else loci.position[snps]
    locations, retained, count = np.array([chromosome, position], np.int64), np.empty(len(snps), np.intp), 0
    with working():
        planes = snp_planes(data, np.arange(data.n_samples))
        for part in pieces(len(snps), 512):
            checkpoint()
            progress("Pruning", part.start / len(snps))
            count = keep_unlinked(planes, snps[: part.stop], locations, retained, count, part.start, float(limit))
    return np.sort(snps[retained[:count]])


def _locus_names(loci: Loci, snps: Indices) -> Iterator[str]:
    """The number that begins each SNP's ID, or "" for one that has none."""
    for part in pieces(len(snps), 1 << 14):
        checkpoint()
        ids = [""] * len(snps[part]) if loci.id is None else loci.id[snps[part]].tolist()
        yield from (match[1] if (match := LOCUS_ID.match(name)) else "" for name in ids)


def one_of_each_locus(loci: Loci, snps: Indices, merit: Floats) -> Indices:
    """Of each locus's SNPs, the one with the highest `merit`.

    A locus ends with its contig, after `LOCUS_BASES`, and where the number that begins every ID changes.
    """
    snps, chromosome = _in_order(loci, snps)
    named = all(_locus_names(loci, snps))
    if not named and loci.chromosome is None:
        raise InputError("one_per_locus needs each SNP's contig, or an ID that begins with its locus's number.")
    positions = np.zeros_like(snps) if loci.position is None else loci.position[snps]
    open_loci: dict[
        str, tuple[int, int]
    ] = {}  # on this contig: where the latest locus of that name starts, and its number
    locus, current_contig = np.empty(len(snps), np.intp), -1
    sites = zip(chromosome.data, positions.data, _locus_names(loci, snps) if named else repeat(""), strict=False)
    for i, (contig, position, number) in enumerate(sites):
        if contig != current_contig:
            open_loci, current_contig = {}, contig
        if number not in open_loci or abs(position - open_loci[number][0]) >= LOCUS_BASES:
            open_loci[number] = position, i
        locus[i] = open_loci[number][1]
    if not positions.any() and (most := np.bincount(locus).max()) > MOST_IN_LOCUS:
        raise InputError(
            f"one_per_locus needs positions here: without them, {most:,} SNPs would be taken for one locus."
        )
    best = np.lexsort((-merit[snps], locus))
    return np.sort(snps[best[np.diff(locus[best], prepend=-1) > 0]])
