"""VCF, plain or gzipped. The reference allele is counted.

vcf_doses.py reads likelihoods and any ploidy. Here diploid or haploid calls are read from GT. They are collected
at two bits each, and copied into their final layout once their number is known.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.bits import TILE, Bits
from whichk.core.data.genotypes import Genotypes
from whichk.core.errors import InputError
from whichk.core.io.genotypes import vcf_flags
from whichk.core.io.genotypes.chromosomes import hemizygous
from whichk.core.io.genotypes.format import Format, Request
from whichk.core.io.genotypes.sites import parse_sites
from whichk.core.io.genotypes.vcf_alleles import has_many_alleles, read_many_alleles
from whichk.core.io.genotypes.vcf_doses import DeepCalls, read_dosages, read_likelihoods
from whichk.core.io.genotypes.vcf_faults import COLUMNS, OTHER_FORMATS, UNUSABLE, fault, notes_on_sites
from whichk.core.io.genotypes.vcf_text import VcfText
from whichk.core.runtime import scheduler


def read_vcf(path: Path, request: Request) -> Genotypes:
    vcf, least = VcfText.of((path, *request.parts)), request.layout.min_depth
    data, notes = read_likelihoods(vcf, request)
    if data is None and least:
        data = _read_calls(deep := DeepCalls(vcf.paths, vcf.samples, vcf.columns, least), request)
        notes.append(deep.note())
    data = data or _read_calls(vcf, request)
    return replace(data, notes=(*data.notes, *notes))


def _read_calls(vcf: VcfText, request: Request) -> Genotypes:
    """Read GT as two-bit calls, or hand over to the reader for many alleles or for other ploidies if need be."""
    from whichk.core.io.genotypes.vcf_kernel import scan  # only this reader needs numba, which is slow to import

    blocks: deque[NDArray[np.uint8]] = deque()
    all_flags = bytearray()
    site_columns: deque[str] = deque()
    path, samples = vcf.paths[0], vcf.samples
    tally = np.zeros((2, 2, len(samples)), np.int64)
    n_sites = 0
    for name, line, chunk, _ in vcf.chunks():
        text = np.frombuffer(chunk, np.uint8)
        n_lines = int(np.count_nonzero(text == ord("\n")))
        # Skipped sites take no room in `packed`, and any other line has a tab for each individual.
        packed = np.empty((min(n_lines - 3, len(text) // len(samples) + 1), (len(samples) + 3) // 4), np.uint8)
        flags = np.empty(n_lines, np.uint8)
        outcome, count, at, sample, length = scan(text, packed, flags, tally, site_text := np.empty_like(text))
        if outcome == vcf_flags.POLYPLOID:
            return read_dosages(vcf, request)
        if outcome != vcf_flags.OK:
            raise fault(name, outcome, chunk, at, line, samples, sample)
        usable = int(np.count_nonzero(flags[:count] & UNUSABLE == 0))
        all_flags += flags[:count].tobytes()
        if usable:
            blocks.append(packed[:usable])
            site_columns.append(site_text[:length].tobytes().decode(errors="replace"))
        del site_text
        n_sites += usable
        request.admit(path.name, len(samples), n_sites)
    flags = np.frombuffer(all_flags, np.uint8)
    if not len(flags):
        raise InputError(f"{path.name} has a header but no sites.")
    if has_many_alleles(flags, len(samples)):
        return read_many_alleles(vcf, flags, request)

    if (ploidy := _ploidy(tally)) is None:
        return read_dosages(vcf, request)
    other_ploidy = vcf_flags.HAPLOID if ploidy == 2 else vcf_flags.DIPLOID
    usable = flags[flags & UNUSABLE == 0]
    # Parsed late, after the peak of memory.
    sites = cache(lambda: parse_sites(path.name, _joined(site_columns), COLUMNS, delimiter="\t"))
    keep = usable & other_ploidy == 0
    if ploidy == 2 and not keep.all():
        keep |= hemizygous(sites(), request.all_chromosomes)
    notes = notes_on_sites(flags, usable, keep, other_ploidy, request.all_chromosomes)
    if not keep.any():
        advice = OTHER_FORMATS if (flags & vcf_flags.MULTIALLELIC).any() else ""
        raise InputError(" ".join([f"No site of {path.name} can be used.", *notes, advice]).strip())
    bits = Bits.blank(len(samples), int(np.count_nonzero(keep)))
    start = passed = 0
    parts: list[NDArray[np.uint8]] = []
    while blocks:
        scheduler.checkpoint()
        # Gather at least 256 sites at a time: filling fewer is slow, and a chunk of long lines has few.
        while blocks and sum(map(len, parts)) < 256:
            packed = blocks.popleft()
            parts.append(packed[keep[passed : passed + len(packed)]])
            passed += len(packed)
        packed = np.concatenate(parts)
        width = len(packed) // TILE * TILE if blocks else len(packed)
        bits.put_bed(start, packed[:width])
        start, parts = start + width, [packed[width:]]
    loci = sites() if keep.all() else sites().take(np.flatnonzero(keep)).renumbered()
    return Genotypes(bits, ploidy, samples, None, tuple(notes), loci=loci)


def _joined(site_columns: deque[str]) -> Iterator[str]:
    """Yield the sites' first columns in larger pieces, emptying `site_columns` to free memory."""
    while site_columns:
        yield "".join(site_columns.popleft() for _ in range(min(len(site_columns), 4)))


def _ploidy(tally: NDArray[np.int64]) -> int | None:
    """The ploidy of most calls, or None if some individual mostly has the other one; a male's X is not enough.

    `tally` is 2 × 2 × N, as `vcf_kernel.scan` fills it.
    """
    usual = int(tally[:, 1].sum() >= tally[:, 0].sum())
    return None if (tally[1, 1 - usual] > tally[:, usual].sum(0)).any() else usual + 1


FORMAT = Format(
    "VCF",
    read_vcf,
    (".vcf",),
    signature=rb"\A.{0,3}(##fileformat=VCF|#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT)",
    takes=("calls", "min_depth"),
)
