"""Write genotypes for other programs, in the format that a file's ending names."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np

from whichk.core.data.bits import Bits
from whichk.core.data.genotypes import Genotypes
from whichk.core.errors import InputError
from whichk.core.io.genotypes.bed import LABELS_ENDING, ONLY_SNPS, PLINK_ENDINGS, write_labels, write_plink
from whichk.core.io.genotypes.genepop import write_genepop
from whichk.core.io.genotypes.structure_writer import write_structure
from whichk.core.io.genotypes.vcf_writer import has_sequences, write_vcf


@dataclass(frozen=True)
class Writer:
    name: str
    endings: tuple[str, ...]
    write: Callable[[Genotypes, Path], list[str]]  # returns notes for the user


def _bed(data: Genotypes, path: Path) -> list[str]:
    write_plink(data, path.with_suffix(""))
    return ["Haploid calls are written as homozygotes."] * (data.ploidy == 1)


def _genepop(data: Genotypes, path: Path) -> list[str]:
    """Genepop knows a population only as a block of rows, so each group's members are brought together."""
    place = {label: number for number, label in enumerate(dict.fromkeys(data.labels or ()))}
    order = np.argsort([place[label] for label in data.labels or ()], kind="stable")
    moved = bool((np.diff(order) < 0).any())
    write_genepop(data.take(samples=order) if moved else data, path)
    return ["The individuals are sorted by group, as Genepop needs."] * moved


BED = Writer("PLINK bed", (".bed",), _bed)
VCF = Writer("VCF", (".vcf.gz", ".vcf"), write_vcf)
WRITERS = (
    BED,
    VCF,
    Writer("Genepop", (".gen", ".genepop"), _genepop),
    Writer("STRUCTURE input", (".str", ".stru", ".structure"), write_structure),
)


def writer_for(path: Path) -> Writer:
    for writer in WRITERS:
        if path.name.endswith(writer.endings):
            return writer
    raise InputError(
        f"The ending of {path.name} names no format that is written. Use .bed, .vcf, .vcf.gz, .gen for Genepop, or "
        ".str for STRUCTURE input."
    )


def files_written(path: Path) -> list[str]:
    """The names of the files that `write_genotypes` writes. The last is that of the labels, if there are any."""
    if writer_for(path) is BED:
        return [path.stem + ending for ending in PLINK_ENDINGS]
    return [path.name, path.name + LABELS_ENDING]


def why_not(writer: Writer, data: Genotypes) -> str:
    """Why the format cannot hold these genotypes, or "" if it can."""
    if data.kind == "likelihoods":
        return "Genotype likelihoods are not written. For a VCF, choose “Keep a VCF's calls” on the page, or --calls."
    if data.kind == "bands":
        return (
            "Dominant markers are not written. To write them as 0 and 1, turn “Dominant markers” off (--no-dominant)."
        )
    if data.ploidy > 2 and data.loci.by_allele:
        return "Polyploids are written only with SNPs, and these loci have more alleles."
    if data.ploidy > 2 and writer is not VCF:
        return f"Polyploids are written only as a VCF, and not as {writer.name}. Use the ending .vcf or .vcf.gz."
    if data.loci.by_allele and writer is BED:
        return ONLY_SNPS
    if data.loci.by_allele and writer is VCF and not has_sequences(data.loci):
        return (
            "A VCF needs each allele's bases, and these loci have only sizes or numbers. Write Genepop (.gen) or "
            "STRUCTURE input (.str)."
        )
    return ""


def write_genotypes(data: Genotypes, path: str | PathLike[str]) -> list[str]:
    """Write a bed, a VCF, a Genepop file or STRUCTURE input, by the ending of `path`, with any labels beside it.

    Returns notes on what the format made necessary.
    """
    path = Path(path)
    writer = writer_for(path)
    if obstacle := why_not(writer, data):
        raise InputError(obstacle)
    notes = []
    if data.doses and data.ploidy <= 2:  # haploids among diploids, whose two-bit calls are homozygotes
        data = replace(data, bits=Bits(data.bits.words, *data.shape))
        notes.append("The calls of the haploid individuals are written as homozygotes.")
    notes += writer.write(data, path)
    if data.labels and writer is not BED:
        ids = ["_".join(sample.split()) for sample in data.samples] if writer.write is write_structure else data.samples
        write_labels(ids, data.labels, path.with_name(files_written(path)[-1]))
    if writer in (BED, VCF) and (data.loci.chromosome is None or data.loci.position is None):
        notes.append("The input does not say where its loci lie, so chromosomes and positions are placeholders.")
    return notes
