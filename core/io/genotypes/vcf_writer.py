"""Write calls as a VCF, whose REF is the counted allele."""

import re
import struct
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.alleles import to_alleles
from whichk.core.data.blocks import lines_per_block, ranges
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.loci import Loci
from whichk.core.errors import InputError
from whichk.core.io.genotypes.chromosomes import names_in
from whichk.core.runtime import scheduler
from whichk.core.wording import counted, listed

REF = re.compile(r"(?i)[ACGTN]+")
ALT = re.compile(r"(?i)[ACGTN]+|\*|<[^<>,\s]+>")
PLACEHOLDERS = ["G", "A"]  # for a SNP whose bases are not known, as in whichk's beds
BGZF_BLOCK = 0xFF00  # the most bytes of text in one block
LEVEL = 4  # of compression. On calls, zlib's usual 6 takes five times as long, to save an eighth


def write_vcf(data: Genotypes, path: Path) -> list[str]:
    """Write a plain VCF, or with the ending .gz a bgzip file that tabix can index. Returns notes for the user."""
    if repeated := [sample for sample, count in Counter(data.samples).items() if count > 1]:
        raise InputError(f"A VCF needs a different ID for each individual, but several have {listed(repeated)}.")
    alleles, unknown = _alleles(data)
    with path.open("wb") as file:
        pieces = _text(data, alleles)
        file.writelines(_bgzipped(pieces) if path.suffix == ".gz" else pieces)
    notes = []
    if unknown:
        notes.append(f"The bases of {counted(unknown, 'SNP')} are not known, so G and A stand for their alleles.")
    if data.loci.by_allele:
        notes.append("Each site lists the alleles that its calls showed, and the first stands as REF.")
    elif data.format != "VCF":
        notes.append("REF is the allele that was counted, which need not be the genome's.")
    return notes


def has_sequences(loci: Loci) -> bool:
    """Whether the alleles are bases, as those of microhaplotypes are, and not sizes."""
    return loci.allele is not None and all(ALT.fullmatch(allele) for allele in set(loci.allele.tolist()) if allele)


def _alleles(data: Genotypes) -> tuple[list[str], int]:
    """Each locus's REF and ALT columns, and the number of SNPs that got placeholders."""
    loci = data.loci
    spelt = [""] * data.n_columns if loci.allele is None else loci.allele.tolist()
    if loci.by_allele:
        own = (spelt[start:end] for start, end in zip(loci.edges[:-1], loci.edges[1:], strict=True))
        return [f"{first or 'N'}\t{','.join(rest) or '.'}" for first, *rest in own], 0
    others = [""] * data.n_columns if loci.other is None else loci.other.tolist()
    fixed = ((data.frequency == 1) | (data.called == 0)).tolist()
    columns, unknown = [], 0
    for ref, alt, lacks_other in zip(spelt, others, fixed, strict=True):
        if not (REF.fullmatch(ref) and (lacks_other or ALT.fullmatch(alt))):
            (ref, alt), unknown = PLACEHOLDERS, unknown + 1
        columns.append(f"{ref}\t{alt if ALT.fullmatch(alt) else '.'}")
    return columns, unknown


def _text(data: Genotypes, alleles: list[str]) -> Iterator[bytes]:
    """The header, and then the sites in blocks."""
    sites = data.loci.take(data.loci.edges[:-1])
    contigs = ["1"] if sites.chromosome is None else names_in(sites.chromosome)
    samples = "\t".join(" ".join(sample.split()) for sample in data.samples)
    yield "".join(
        [
            "##fileformat=VCFv4.2\n##source=whichk\n",
            *(f"##contig=<ID={_word(name)}>\n" for name in contigs),
            '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n',
            f"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{samples}\n",
        ]
    ).encode()
    chromosomes, ids = sites.chromosome, sites.id
    positions = sites.index + 1 if sites.position is None else sites.position
    for block, rows in _calls(data):
        scheduler.progress("Writing the VCF", block.start / data.n_snps)
        scheduler.checkpoint()
        lines = []
        for locus, calls in zip(range(data.n_snps)[block], rows, strict=True):
            chromosome = "1" if chromosomes is None else _word(chromosomes[locus])
            name = "." if ids is None else _word(ids[locus])
            lines.append(f"{chromosome}\t{positions[locus]}\t{name}\t{alleles[locus]}\t.\t.\t.\tGT".encode() + calls)
        yield b"\n".join([*lines, b""])


def _calls(data: Genotypes) -> Iterator[tuple[slice, list[bytes]]]:
    """For each block of loci, every locus's calls as text, each call after a tab."""
    blocks = ranges(data.n_snps, lines_per_block(8 * data.n_samples))
    if data.loci.by_allele:
        alleles = to_alleles(data)
        # The last word is that of a missing allele, whose number is −1.
        words = np.array([*map(str, range(int(alleles.max()) + 1)), "."], bytes)
        marks = np.array(["\t", "/"][: data.ploidy], bytes)
        for block in blocks:
            yield block, _lines(np.strings.add(marks, words[alleles[:, block].transpose(1, 0, 2)]))
        return
    words = np.zeros((data.ploidy + 1, data.ploidy + 2), f"S{2 * data.ploidy}")
    for ploidy in range(1, data.ploidy + 1):
        words[ploidy, -1] = "\t" + "/".join("." * ploidy)
        for copies in range(ploidy + 1):
            words[ploidy, copies] = "\t" + "/".join("0" * copies + "1" * (ploidy - copies))
    for block in blocks:
        yield block, _lines(words[data.ploidies, data.block(columns=block).T])


def _lines(words: NDArray[np.bytes_]) -> list[bytes]:
    """Join each row's words, without the padding that gives them one width."""
    return [row.tobytes().replace(b"\0", b"") for row in np.ascontiguousarray(words)]


def _word(name: str) -> str:
    return "_".join(name.replace(",", " ").split()) or "."


def _bgzipped(pieces: Iterator[bytes]) -> Iterator[bytes]:
    for text in pieces:
        yield from scheduler.spread(_bgzf_block, [text[part] for part in ranges(len(text), BGZF_BLOCK)])
    yield _bgzf_block(b"")  # which marks the end


def _bgzf_block(text: bytes) -> bytes:
    """A gzip member that states its own size, as section 4.1 of the SAM specification defines it."""
    packed = zlib.compress(text, LEVEL, wbits=-15)
    header = struct.pack("<4BI2BH2sHH", 0x1F, 0x8B, 8, 4, 0, 0, 0xFF, 6, b"BC", 2, len(packed) + 25)
    return header + packed + struct.pack("<II", zlib.crc32(text), len(text))
