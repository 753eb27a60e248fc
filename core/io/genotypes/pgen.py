"""PLINK 2's pgen, pvar and psam. The reference allele is counted."""

import codecs
import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.genotypes import MISSING, Genotypes
from whichk.core.errors import InputError
from whichk.core.io import limits
from whichk.core.io.columns import GROUP_NAMES, are_groups, named
from whichk.core.io.genotypes.bed import read_fam
from whichk.core.io.genotypes.calls import Request, block_width, skipped_multiallelic
from whichk.core.io.text import companion, opened, read_lines, stem
from whichk.core.runtime import scheduler


def read_pgen(path: Path, request: Request) -> Genotypes:
    try:
        import pgenlib
    except ImportError:
        raise InputError(
            f"Reading {path.name} needs pgenlib, which is not installed and has no Windows version. "
            f"Convert it: plink2 --pfile {stem(path)} --max-alleles 2 --make-bed --out converted"
        ) from None
    psam, pvar = companion(path, ".psam", ".fam"), companion(path, ".pvar", ".pvar.zst", ".bim")
    samples, labels = _read_psam(psam)
    alleles = _count_alleles_zst(pvar) if pvar.suffix == ".zst" else _count_alleles(pvar)
    n_variants = len(alleles)
    kept = np.flatnonzero(alleles == 2).astype(np.uint32)
    offsets = np.cumsum(np.append(0, alleles)).astype(np.uintp) if len(kept) < n_variants else None
    request.admit(path.name, len(samples), len(kept))
    try:
        with pgenlib.PgenReader(os.fsencode(path), len(samples), n_variants, None, offsets) as reader:
            calls = np.empty((len(samples), len(kept)), np.int8)
            width = block_width(len(samples))
            for start in range(0, len(kept), width):
                scheduler.progress(f"Reading {path.name}", start / len(kept))
                scheduler.checkpoint()
                snps = kept[start : start + width]
                block = np.empty((len(snps), len(samples)), np.int8)
                reader.read_list(snps, block, allele_idx=0)
                calls[:, start : start + width] = np.maximum(block, MISSING, out=block).T
    except RuntimeError:
        raise InputError(
            f"{path.name} is cut off or damaged, or does not hold the {len(samples):,} individuals of "
            f"{psam.name} and the {n_variants:,} variants of {pvar.name}."
        ) from None
    notes = tuple(skipped_multiallelic(n_variants - len(kept)))
    return Genotypes(calls, 2, samples, labels, notes, "PLINK 2 pgen")


def _count_alleles(pvar: Path) -> NDArray[np.uint8]:
    """For each variant. Streamed, as the INFO column can make the file larger than the pgen."""
    counts = bytearray()
    alt = 4  # in a .bim too, which has no header
    with opened(pvar) as file:
        for number, line in enumerate(iter(lambda: file.readline(limits.LINE_BYTES), b""), 1):
            words = line.removeprefix(codecs.BOM_UTF8).split(maxsplit=8)
            if words[:1] == [b"#CHROM"] and b"ALT" in words:
                alt = words.index(b"ALT")
            elif words and not words[0].startswith(b"#"):
                if len(words) <= alt:
                    raise InputError(f"Line {number:,} of {pvar.name} has no ALT column.")
                counts.append(min(words[alt].count(b",") + 2, 255))
            if not number % 10_000:
                scheduler.checkpoint()
                limits.check_shape(pvar.name, 1, len(counts))
    return np.frombuffer(counts, np.uint8)


def _count_alleles_zst(pvar: Path) -> NDArray[np.uint8]:
    import pgenlib

    try:
        with pgenlib.PvarReader(os.fsencode(pvar), omit_chrom=True, omit_pos=True) as variants:
            return np.fromiter(map(variants.get_allele_ct, range(variants.get_variant_ct())), np.uint8)
    except RuntimeError:
        raise InputError(f"{pvar.name} is empty, cut off or damaged.") from None


def _read_psam(path: Path) -> tuple[tuple[str, ...], tuple[str, ...] | None]:
    lines = [(number, line.split()) for number, line in read_lines(path)]
    header = next((words for _, words in lines if words[0] in ("#FID", "#IID")), None)
    if header is None:
        return read_fam(path)
    rows = [(number, words) for number, words in lines if not words[0].startswith("#")]
    ids = named(header, ["iid"])
    if ids is None or not rows:
        raise InputError(f"{path.name} lists no individual IDs (column IID).")
    for number, words in rows:
        if len(words) < len(header):
            raise InputError(f"Line {number:,} of {path.name} has fewer columns than its header.")
    columns = list(zip(*(words for _, words in rows), strict=False))
    groups = named(header, GROUP_NAMES)
    if groups is None and header[0] == "#FID" and are_groups(columns[0]):
        groups = 0
    return columns[ids], None if groups is None else columns[groups]
