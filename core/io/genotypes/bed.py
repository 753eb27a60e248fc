"""PLINK's bed, bim and fam. The .bim's second allele is counted, as in ADMIXTURE's P files."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from whichk.core.data.genotypes import Genotypes
from whichk.core.errors import InputError
from whichk.core.io import limits
from whichk.core.io.columns import are_groups
from whichk.core.io.genotypes.calls import Request, block_width, unpack
from whichk.core.io.text import beside, companion, opened, read_lines, read_words, stem
from whichk.core.runtime import scheduler

MAGIC = b"\x6c\x1b\x01"
FAM = (".fam", ".pedind")
BIM = (".bim", ".pedsnp")
PLINK_ENDINGS = (".bed", ".bim", ".fam", ".labels.txt")  # what write_plink writes
# A bed has no place for the ploidy, so haploid data are written as homozygotes, with SNP names that say so.
HAPLOID = "haploid_snp"


def read_bed(path: Path, request: Request) -> Genotypes:
    if not beside(path, FAM) and not beside(path, BIM):
        raise InputError(f"{path.name} cannot be read without {stem(path)}.bim and .fam, which are missing.")
    fam, bim = companion(path, *FAM), companion(path, *BIM)
    samples, labels = read_fam(fam)
    n_samples, stride = len(samples), (len(samples) + 3) // 4
    with opened(path) as file:
        if file.read(3) != MAGIC:
            raise InputError(f"{path.name} is not a SNP-major PLINK bed. `plink --make-bed` writes one.")
        size = path.stat().st_size - 3
        request.admit(path.name, n_samples, size // stride)
        n_snps = _count_snps(bim, expected=size / stride)
        if size != n_snps * stride:
            raise InputError(
                f"{path.name} has {size + 3:,} bytes, but the {n_samples:,} individuals of {fam.name} and "
                f"the {n_snps:,} SNPs of {bim.name} need {n_snps * stride + 3:,}. One of the three is cut "
                "off, or belongs to another set."
            )
        calls = np.empty((n_samples, n_snps), np.int8)
        width = block_width(n_samples)
        for start in range(0, n_snps, width):
            scheduler.progress(f"Reading {path.name}", start / n_snps)
            scheduler.checkpoint()
            packed = np.frombuffer(file.read(width * stride), np.uint8).reshape(-1, stride)
            # The size does not show up to three individuals lost from the .fam. Their calls do, as a row's
            # spare bits are otherwise all one filler (0 for PLINK, but not for EIGENSOFT).
            if n_samples % 4 and np.ptp(packed[:, -1] >> 2 * (n_samples % 4)):
                raise InputError(f"{path.name} holds more individuals than the {n_samples:,} of {fam.name}.")
            unpack(packed, calls[:, start : start + width])
    with opened(bim) as file:
        haploid = f"\t{HAPLOID}1\t".encode() in file.readline(200)
    data = Genotypes(calls, 2, samples, labels, format="PLINK bed")
    return as_haploid(data, path.name) if haploid else data


def as_haploid(data: Genotypes, name: str) -> Genotypes:
    """Halve, in place, the calls of a format that stores haploid calls as homozygous."""
    for sample, row in zip(data.samples, data.calls, strict=True):
        if (row == 1).any():
            raise InputError(f"{name} cannot be read as haploid: {sample} has heterozygous calls.")
        row >>= 1
    notes = (*data.notes, "Homozygous calls were read as haploid.")
    return Genotypes(data.calls, 1, data.samples, data.labels, notes, data.format)


def read_fam(path: Path) -> tuple[tuple[str, ...], tuple[str, ...] | None]:
    rows = [words for _, words in read_words(path, 5)]
    if not rows:
        raise InputError(f"{path.name} lists no individuals.")
    return ids_and_families(rows)


def ids_and_families(rows: Sequence[Sequence[str]]) -> tuple[tuple[str, ...], tuple[str, ...] | None]:
    """From PLINK's first columns: the individual IDs, and the family IDs if they stand for populations."""
    families = tuple(row[0] for row in rows)
    pedigrees = 5 * sum(row[2] != "0" or row[3] != "0" for row in rows) > len(rows)
    return tuple(row[1] for row in rows), families if are_groups(families) and not pedigrees else None


def _count_snps(bim: Path, expected: float) -> int:
    """Only the number of SNPs is needed. Counting line ends is much quicker than reading lines."""
    with opened(bim) as file:
        chunks = (file.read(1 << 20) for _ in range(limits.TEXT_BYTES >> 20))
        line_ends = 0
        for chunk in chunks:
            if not chunk:
                break
            line_ends += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == 10))
    return line_ends if line_ends == expected else sum(1 for _ in read_lines(bim, "replace"))


def write_plink(data: Genotypes, prefix: str | PathLike[str]) -> list[Path]:
    """Write PREFIX.bed, .bim, .fam and, if there are labels, PREFIX.labels.txt. Returns the paths.

    Positions and alleles are placeholders, and spaces in IDs become underscores.
    """
    bed, bim, fam, popmap = (Path(f"{prefix}{ending}") for ending in PLINK_ENDINGS)
    code = np.array([0, 2, 3, 1] if data.ploidy == 2 else [0, 3, 1], np.uint8)  # MISSING takes the last
    with bed.open("wb") as file:
        file.write(MAGIC)
        for snps in data.snp_blocks():
            scheduler.checkpoint()
            codes = code[data.calls[:, snps]]
            packed = codes[::4].copy()
            for place in (1, 2, 3):
                packed[: len(codes[place::4])] |= codes[place::4] << 2 * place
            file.write(packed.T.tobytes())

    name = HAPLOID if data.ploidy == 1 else "snp"
    with bim.open("w", newline="\n") as text:
        text.writelines(f"1\t{name}{snp}\t0\t{snp}\tA\tG\n" for snp in range(1, data.n_snps + 1))
    ids = [re.sub(r"\s", "_", sample) for sample in data.samples]
    families = [re.sub(r"\s|^#", "_", label) for label in data.labels or ids]
    lines = (f"{family} {sample} 0 0 0 -9\n" for family, sample in zip(families, ids, strict=True))
    fam.write_text("".join(lines), "utf-8", newline="\n")
    if data.labels is None:
        return [bed, bim, fam]
    lines = (f"{sample}\t{label}\n" for sample, label in zip(ids, data.labels, strict=True))
    popmap.write_text("".join(lines), "utf-8", newline="\n")
    return [bed, bim, fam, popmap]
