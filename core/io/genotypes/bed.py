"""PLINK's bed, bim and fam. The .bim's second allele is counted, as in ADMIXTURE's P files."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import repeat
from os import PathLike
from pathlib import Path

import numpy as np

from whichk.core.data.bits import Bits, block_width
from whichk.core.data.genotypes import Genotypes
from whichk.core.errors import InputError
from whichk.core.files import opened
from whichk.core.io.columns import are_groups
from whichk.core.io.genotypes.format import Format, Request
from whichk.core.io.genotypes.sites import read_sites
from whichk.core.io.text import MissingCompanion, beside, companion, read_words, stem
from whichk.core.runtime import scheduler

MAGIC = b"\x6c\x1b\x01"
FAM = (".fam", ".pedind")
BIM = (".bim", ".pedsnp")
LABELS_ENDING = ".labels.txt"
PLINK_ENDINGS = (".bed", ".bim", ".fam", LABELS_ENDING)  # what write_plink writes
# A bed has no place for the ploidy, so haploid data are written as homozygotes, with SNP names that say so.
HAPLOID = "haploid_"
ONLY_SNPS = "A bed holds only SNPs. Write loci with many alleles as Genepop (.gen) or STRUCTURE input (.str)."


def read_bed(path: Path, request: Request) -> Genotypes:
    if not beside(path, FAM) and not beside(path, BIM):
        raise MissingCompanion(f"{path.name} cannot be read without {stem(path)}.bim and .fam, which are missing.")
    fam, bim = companion(path, *FAM), companion(path, *BIM)
    samples, labels = read_fam(fam)
    n_samples, stride = len(samples), (len(samples) + 3) // 4
    with opened(path) as file:
        if file.read(3) != MAGIC:
            raise InputError(f"{path.name} is not a SNP-major PLINK bed. `plink --make-bed` writes one.")
        size = path.stat().st_size - 3
        request.admit(path.name, n_samples, size // stride)
        loci = read_sites(bim)
        n_snps = len(loci)
        if size != n_snps * stride:
            raise InputError(
                f"{path.name} has {size + 3:,} bytes, but the {n_samples:,} individuals of {fam.name} and "
                f"the {n_snps:,} SNPs of {bim.name} need {n_snps * stride + 3:,}. One of the three is cut "
                "off, or belongs to another set."
            )
        bits = Bits.blank(n_samples, n_snps)
        width = block_width(n_samples)
        for start in range(0, n_snps, width):
            scheduler.progress(f"Reading {path.name}", start / n_snps)
            scheduler.checkpoint()
            packed = np.frombuffer(file.read(width * stride), np.uint8).reshape(-1, stride)
            # The file's size does not show if up to three individuals are missing from the .fam. The spare bits at the
            # end of each row do: without those individuals' calls they would all be one filler (0 in PLINK, not in
            # EIGENSOFT).
            if n_samples % 4 and np.ptp(packed[:, -1] >> 2 * (n_samples % 4)):
                raise InputError(f"{path.name} holds more individuals than the {n_samples:,} of {fam.name}.")
            bits.put_bed(start, packed)
    data = Genotypes(bits, 2, samples, labels, loci=loci)
    return as_haploid(data, path.name) if loci.id is not None and loci.id[0].startswith(HAPLOID) else data


def as_haploid(data: Genotypes, name: str) -> Genotypes:
    """Treat homozygous diploid calls as haploid, for formats that store haploids so. Heterozygotes are refused."""
    if (row := data.bits.first_heterozygote()) is not None:
        raise InputError(f"{name} cannot be read as haploid: {data.samples[row]} has heterozygous calls.")
    return replace(data, ploidy=1, notes=(*data.notes, "Homozygous calls were read as haploid."))


def read_fam(path: Path) -> tuple[tuple[str, ...], tuple[str, ...] | None]:
    """A .fam's individual IDs, and its family IDs if they stand for populations."""
    rows = [words for _, words in read_words(path, 5)]
    if not rows:
        raise InputError(f"{path.name} lists no individuals.")
    return ids_and_families(rows)


def ids_and_families(rows: Sequence[Sequence[str]]) -> tuple[tuple[str, ...], tuple[str, ...] | None]:
    """From the rows of a .fam or .ped: the individual IDs, and the family IDs if they stand for populations."""
    families = tuple(row[0] for row in rows)
    pedigrees = 5 * sum(row[2] != "0" or row[3] != "0" for row in rows) > len(rows)
    return tuple(row[1] for row in rows), families if are_groups(families) and not pedigrees else None


def write_plink(data: Genotypes, prefix: str | PathLike[str]) -> list[Path]:
    """Write PREFIX.bed, .bim, .fam and, if there are labels, PREFIX.labels.txt. Returns the paths.

    What is not known of the loci gets placeholders, and spaces in IDs become underscores.
    """
    if data.loci.by_allele:
        raise InputError(ONLY_SNPS)
    bed, bim, fam, popmap = (Path(f"{prefix}{ending}") for ending in PLINK_ENDINGS)
    # MISSING is −1, so it picks the last code.
    code = np.array([0, 2, 3, 1] if data.ploidy == 2 else [0, 3, 1], np.uint8)
    with bed.open("wb") as file:
        file.write(MAGIC)
        for snps in data.snp_blocks():
            scheduler.checkpoint()
            codes = code[data.block(columns=snps)]
            packed = codes[::4].copy()
            for place in (1, 2, 3):
                packed[: len(codes[place::4])] |= codes[place::4] << 2 * place
            file.write(packed.T.tobytes())

    _write_bim(data, bim)
    ids = [re.sub(r"\s", "_", sample) for sample in data.samples]
    families = [re.sub(r"\s|^#", "_", label) for label in data.labels or ids]
    lines = (f"{family} {sample} 0 0 0 -9\n" for family, sample in zip(families, ids, strict=True))
    fam.write_text("".join(lines), "utf-8", newline="\n")
    if data.labels is None:
        return [bed, bim, fam]
    write_labels(ids, data.labels, popmap)
    return [bed, bim, fam, popmap]


def write_labels(ids: Sequence[str], labels: Sequence[str], path: Path) -> None:
    lines = (f"{sample}\t{label}\n" for sample, label in zip(ids, labels, strict=True))
    path.write_text("".join(lines), "utf-8", newline="\n")


def _write_bim(data: Genotypes, path: Path) -> None:
    loci = data.loci

    def cells(known: np.ndarray | None, snps: slice, unknown: str) -> Iterable[str]:
        return repeat(unknown) if known is None else ["_".join(cell.split()) or "0" for cell in known[snps].tolist()]

    with path.open("w", encoding="utf-8", newline="\n") as text:
        for start in range(0, len(loci), 1 << 16):
            snps = slice(start, start + (1 << 16))
            numbers = (loci.index[snps] + 1).tolist()
            ids = [f"snp{number}" for number in numbers] if loci.id is None else cells(loci.id, snps, "")
            if data.ploidy == 1:
                ids = [HAPLOID + name.removeprefix(HAPLOID) for name in ids]
            positions = numbers if loci.position is None else loci.position[snps].tolist()
            other = cells(loci.other, snps, "A" if loci.allele is None else "0")
            rows = zip(
                cells(loci.chromosome, snps, "1"), ids, positions, other, cells(loci.allele, snps, "G"), strict=False
            )
            text.writelines(f"{chromosome}\t{name}\t0\t{at}\t{a}\t{b}\n" for chromosome, name, at, a, b in rows)


FORMAT = Format("PLINK bed", read_bed, (".bed",), (*BIM, *FAM))
