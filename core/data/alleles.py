"""Convert between allele counts and named alleles, in which microsatellites and many text formats are written."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.bits import block_width
from whichk.core.data.blocks import ranges
from whichk.core.data.genotypes import MAX_CALLS, MISSING, Genotypes, numbered
from whichk.core.data.loci import Loci, as_text
from whichk.core.data.ploidy import with_haploids
from whichk.core.errors import InputError
from whichk.core.runtime import scheduler
from whichk.core.wording import counted

FEWEST_HAPLOID_CALLS = 3  # fewer lone alleles may be a diploid's failed calls
FIRST_LOCI = 64  # loci that are looked at first. Nearly every diploid shows a second allele in them


def from_alleles(
    codes: NDArray[np.integer],
    names: Sequence[str | None] | None = None,
    *,
    samples: Sequence[str] | None = None,
    labels: Sequence[str] | None = None,
    sites: Loci | None = None,
    spare: float = 0,
) -> Genotypes:
    """Make genotypes from `codes`, N × L × ploidy alleles. A call with one missing allele is wholly missing.

    Among diploids, an individual is haploid if none of its calls has a second allele, and several have a first.

    Without `names`, a code is the allele itself, and negative if missing. With `names`, a code is an index into them,
    and the name None means missing. `sites` has what is known of the L loci.

    If no locus has a third allele, the data are SNPs: each has one column, which counts the commoner allele, or in a
    tie the one that sorts last. Otherwise each allele has a column, in natural order. But if at most the share `spare`
    of the loci have a third allele, they are skipped, and the rest are SNPs.
    """
    if codes.ndim != 3 or codes.shape[2] not in (1, 2) or codes.dtype.kind not in "iu":
        raise InputError(f"Alleles must be N × L × 1 or N × L × 2 whole numbers, not {codes.dtype} {codes.shape}.")
    if names is None:
        values, inverse = np.unique(codes, return_inverse=True)
        codes, names = inverse.reshape(codes.shape), [str(value) if value >= 0 else None for value in values]
    n_samples, n_loci, ploidy = codes.shape
    order = sorted({name for name in names if name is not None}, key=natural)
    place = {name: rank for rank, name in enumerate(order, 1)}
    ranks = np.array([0 if name is None else place[name] for name in names], np.min_scalar_type(len(order)))
    allele_names = as_text(["", *order])
    sites = Loci.unknown(n_loci) if sites is None else sites

    if (haploid := _haploids(codes, ranks)).any():
        codes = codes.copy()
        codes[haploid, :, 1] = codes[haploid, :, 0]

    calls, counted_allele, other, biallelic = _count_commoner(codes, ranks)
    skipped = n_loci - int(biallelic.sum())
    if skipped > spare * n_loci:
        calls, locus, allele = _count_each(codes, ranks)
        loci = replace(sites.take(locus), allele=allele_names[allele], other=None, by_allele=True)
        skipped = 0
    else:
        loci = replace(sites, allele=allele_names[counted_allele], other=allele_names[other])
        if skipped:
            calls, loci = calls.compress(biallelic, axis=1), loci.take(np.flatnonzero(biallelic)).renumbered()
    sample_names = numbered(n_samples) if samples is None else tuple(samples)
    groups = None if labels is None else tuple(labels)
    data = Genotypes.of(calls, ploidy, sample_names, groups, skipped_multiallelic(skipped), loci=loci)
    return with_haploids(data, haploid)


def _haploids(codes: NDArray[np.integer], ranks: NDArray[np.integer]) -> NDArray[np.bool_]:
    """A mask of the individuals who have only first alleles. `ranks` is 0 for the code of a missing allele."""
    haploid = np.zeros(len(codes), bool)
    if codes.shape[2] == 2:
        for row in np.flatnonzero(~ranks[codes[:, :FIRST_LOCI, 1]].any(1)):
            first, second = np.count_nonzero(ranks[codes[row]], axis=0)
            haploid[row] = not second and first >= FEWEST_HAPLOID_CALLS
    return haploid


def to_alleles(data: Genotypes) -> NDArray[np.int16]:
    """N × L × ploidy: each allele's index within its locus, or MISSING. A SNP's counted allele has index 1."""
    copies, calls = np.arange(data.ploidy), data.calls[:, :, None]
    if not data.loci.by_allele:
        return np.where(calls < 0, MISSING, calls + copies >= data.ploidy).astype(np.int16)
    alleles = np.empty((data.n_samples, data.n_snps, data.ploidy), np.int16)
    for locus, (start, end) in enumerate(zip(data.loci.edges[:-1], data.loci.edges[1:], strict=True)):
        so_far = calls[:, start:end].cumsum(1)
        alleles[:, locus] = np.where(so_far[:, 0] < 0, MISSING, (so_far <= copies).sum(1))
    return alleles


def allele_numbers(data: Genotypes) -> NDArray[np.int16]:
    """N × L × ploidy: each allele as a number from 1, and 0 where it is missing.

    If all alleles are numbers from 1 to 999, such as sizes, they stay as they are. Otherwise each locus's are numbered.
    """
    loci = data.loci
    allele_indices = to_alleles(data)
    first_columns = loci.edges[:-1]
    allele_names = loci.allele if loci.by_allele else None
    if loci.allele is not None and loci.other is not None:
        allele_names, first_columns = np.stack([loci.other, loci.allele], 1).ravel(), 2 * first_columns
    values = allele_indices + 1
    if allele_names is not None and all(re.fullmatch(r"([1-9]\d{0,2})?", word) for word in allele_names.tolist()):
        sizes = np.array([int(word or 0) for word in allele_names.tolist()], np.int16)
        values = np.where(allele_indices < 0, 0, sizes[first_columns[:, None] + np.maximum(allele_indices, 0)])
    return values


def skipped_multiallelic(count: int) -> tuple[str, ...]:
    """The note that reports skipped sites, or no note if there were none."""
    return (f"Skipped {counted(count, 'multi-allelic site')}.",) if count else ()


def natural(name: str) -> list[str]:
    """A sort key that puts allele 98 before allele 102, and chr2 before chr10."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


def _copies(codes: NDArray[np.integer], ranks: NDArray[np.integer]) -> NDArray[np.integer]:
    """Ploidy × N × L: each allele's rank in natural order, from 1. Every copy of a missing call has 0."""
    scheduler.checkpoint()
    copies = np.stack([ranks[codes[:, :, copy]] for copy in range(codes.shape[2])])
    copies *= copies.all(0)
    return copies


def _count_commoner(codes: NDArray[np.integer], ranks: NDArray[np.integer]) -> tuple[np.ndarray, ...]:
    """Count each locus's commoner allele.

    Returns the calls (N × L), the ranks of the counted and the other allele (L each), and which loci are biallelic.
    """
    n_samples, n_loci, ploidy = codes.shape
    calls = np.empty((n_samples, n_loci), np.int8)
    commoner, other = np.empty((2, n_loci), ranks.dtype)
    biallelic = np.empty(n_loci, bool)
    for loci in ranges(n_loci, block_width(n_samples)):
        copies = _copies(codes[:, loci], ranks)
        missing = copies[0] == 0
        # Unsigned 0 − 1 wraps round, so missing is never the least.
        last, first = copies.max((0, 1)), (copies - 1).min((0, 1)) + 1
        is_last = copies == last
        biallelic[loci] = (missing | is_last | (copies == first)).all((0, 1))
        count = is_last.sum(0, dtype=np.int8)
        rarer = 2 * (count * ~missing).sum(0) < ploidy * (~missing).sum(0)
        calls[:, loci] = np.where(missing, MISSING, np.where(rarer, ploidy - count, count))
        commoner[loci], other[loci] = np.where(rarer, first, last), np.where(rarer, last, first * (first != last))
    return calls, commoner, other, biallelic


def _count_each(codes: NDArray[np.integer], ranks: NDArray[np.integer]) -> tuple[np.ndarray, ...]:
    """Count every allele. Returns the calls (N × columns), and each column's locus and allele rank.

    A locus without calls keeps one column, of rank 0.
    """
    copies = _copies(codes, ranks)
    n_samples, n_loci = copies.shape[1:]
    seen = np.zeros((n_loci, int(ranks.max()) + 1), bool)
    seen[np.arange(n_loci), copies] = True
    seen[:, 0] = ~seen[:, 1:].any(1)
    locus, allele = np.nonzero(seen)
    if n_samples * len(locus) > MAX_CALLS:
        raise InputError(f"Individuals × alleles is {n_samples * len(locus):,}; the limit is {MAX_CALLS:,}.")
    calls = np.empty((n_samples, len(locus)), np.int8)
    for row in range(n_samples):
        own = copies[:, row, locus]
        calls[row] = np.where(own[0] == 0, MISSING, (own == allele).sum(0))
    return calls, locus, allele
