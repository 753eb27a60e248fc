"""PLINK 2's pgen, pvar and psam. The reference allele is counted."""

import os
from pathlib import Path

import numpy as np

from whichk.core.data.alleles import skipped_multiallelic
from whichk.core.data.bits import Bits, block_width
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.loci import Loci, as_text
from whichk.core.errors import InputError
from whichk.core.io.columns import GROUP_NAMES, are_groups, named
from whichk.core.io.genotypes.bed import read_fam
from whichk.core.io.genotypes.format import Format, Request
from whichk.core.io.genotypes.sites import Columns, plink_columns, read_sites
from whichk.core.io.text import companion, is_hash_id, read_lines, stem, words_of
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
    loci = _read_zst(pvar) if pvar.suffix == ".zst" else read_sites(pvar, lambda first: _columns(pvar, first))
    if loci.other is None:
        raise InputError(f"{pvar.name} has no ALT column.")
    n_alleles = np.strings.count(loci.other, ",") + 2
    n_variants = len(n_alleles)
    biallelic = np.flatnonzero(n_alleles == 2).astype(np.uint32)
    offsets = np.cumsum(np.append(0, n_alleles)).astype(np.uintp) if len(biallelic) < n_variants else None
    request.admit(path.name, len(samples), len(biallelic))
    try:
        with pgenlib.PgenReader(os.fsencode(path), len(samples), n_variants, None, offsets) as reader:
            bits = Bits.blank(len(samples), len(biallelic))
            width = block_width(len(samples))
            for start in range(0, len(biallelic), width):
                scheduler.progress(f"Reading {path.name}", start / len(biallelic))
                scheduler.checkpoint()
                snps = biallelic[start : start + width]
                block = np.empty((len(snps), len(samples)), np.int8)
                reader.read_list(snps, block, allele_idx=0)
                bits.put(start, np.ascontiguousarray(block.T), 2)
    except RuntimeError:
        raise InputError(
            f"{path.name} is cut off or damaged, or does not hold the {len(samples):,} individuals of "
            f"{psam.name} and the {n_variants:,} variants of {pvar.name}."
        ) from None
    loci = loci if offsets is None else loci.take(biallelic.astype(np.intp)).renumbered()
    return Genotypes(bits, 2, samples, labels, skipped_multiallelic(n_variants - len(biallelic)), loci=loci)


def _columns(pvar: Path, first: list[str]) -> Columns:
    if first[0] != "#CHROM":
        return plink_columns(first)
    headings = {"chromosome": "#CHROM", "position": "POS", "id": "ID", "allele": "REF", "other": "ALT"}
    if lacking := [heading for heading in headings.values() if heading not in first]:
        raise InputError(f"{pvar.name} has no {lacking[0]} column.")
    return {field: first.index(heading) for field, heading in headings.items()}


def _read_zst(pvar: Path) -> Loci:
    import pgenlib

    try:
        with pgenlib.PvarReader(os.fsencode(pvar)) as variants:
            every = range(variants.get_variant_ct())
            code, count = variants.get_allele_code, variants.get_allele_ct
            return Loci.of(
                chromosome=as_text([variants.get_variant_chrom(v).decode() for v in every]),
                position=np.fromiter(map(variants.get_variant_pos, every), np.int64),
                id=as_text([variants.get_variant_id(v).decode() for v in every]),
                allele=as_text([code(v, 0).decode() for v in every]),
                other=as_text([b",".join(code(v, a) for a in range(1, count(v))).decode() for v in every]),
            )
    except (RuntimeError, UnicodeDecodeError):
        raise InputError(f"{pvar.name} is empty, cut off or damaged.") from None


def _read_psam(path: Path) -> tuple[tuple[str, ...], tuple[str, ...] | None]:
    lines = [(number, words_of(line)) for number, line in read_lines(path)]
    header = next((words for _, words in lines if words[0] in ("#FID", "#IID")), None)
    if header is None:
        return read_fam(path)
    rows = [(number, words) for number, words in lines if not words[0].startswith("#") or is_hash_id(words[0])]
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


FORMAT = Format("PLINK 2 pgen", read_pgen, (".pgen",), (".pvar", ".pvar.zst", ".psam", ".bim", ".fam"))
