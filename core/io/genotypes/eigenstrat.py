"""EIGENSTRAT, packed or as text with a line per SNP and a digit per individual. The .snp's first allele is counted."""

from pathlib import Path

import numpy as np

from whichk.core.data.bits import Bits, block_width
from whichk.core.data.genotypes import MISSING, Genotypes
from whichk.core.data.loci import Loci
from whichk.core.errors import InputError
from whichk.core.io.columns import numbered
from whichk.core.io.genotypes import eigenstrat_packed as packed
from whichk.core.io.genotypes.format import Format, Request
from whichk.core.io.genotypes.sites import Columns, read_sites
from whichk.core.io.text import beside, read_lines, read_words, stem
from whichk.core.runtime import scheduler
from whichk.core.wording import quoted

IGNORE = "Ignore"  # the population of individuals that are to be left out
DIGITS = bytes.maketrans(b"0129", np.array([0, 1, 2, MISSING], np.int8).tobytes())


def read_eigenstrat(path: Path, request: Request) -> Genotypes:
    if header := packed.read_header(path):
        request.admit(path.name, header.n_samples, header.n_snps)
    bits = packed.read_packed(path, header) if header else _read_text(path, request)
    n_samples, n_snps = bits.n_samples, bits.n_columns

    # LEA and sNMF use a .geno alone.
    ind, snp = beside(path, [".ind"]), beside(path, [".snp"])
    people = [words for _, words in read_words(ind, 3)] if ind else []
    loci = read_sites(snp, _columns) if snp else Loci.unknown(n_snps)
    for file, count, wanted, what in (
        (ind, len(people), n_samples, "individuals"),
        (snp, len(loci), n_snps, "SNPs"),
    ):
        if file and count != wanted:
            raise InputError(f"{path.name} holds {wanted:,} {what}, but {file.name} lists {count:,}.")
    notes = [] if ind else [f"There is no {stem(path)}.ind, so the individuals are numbered."]
    samples = tuple(words[0] for words in people) or numbered(n_samples)
    labels = tuple(" ".join(words[2:]) for words in people) or None
    if header:
        for file, ids, stated in ((ind, samples, header.samples_hash), (snp, loci.id, header.snps_hash)):
            if file and ids is not None and stated not in (0, packed.ids_hash(ids)):
                notes.append(
                    f"The IDs in {file.name} are not those that {path.name} was written with. Renaming does no harm, "
                    "but if the rows were reordered, they no longer belong to their calls."
                )
    return Genotypes(bits, 2, samples, labels, tuple(notes), loci=loci)


def _read_text(path: Path, request: Request) -> Bits:
    rows: list[bytes] = []
    for number, line in read_lines(path):
        digits = line.strip().encode()
        if wrong := digits.translate(None, b"0129"):
            raise InputError(
                f"Line {number:,} of {path.name} holds {quoted(wrong.decode()[:1])}, but EIGENSTRAT has only "
                "the digits 0, 1, 2 and 9."
            )
        if rows and len(digits) != len(rows[0]):
            raise InputError(f"Line {number:,} of {path.name} has {len(digits):,} calls, not {len(rows[0]):,}.")
        rows.append(digits.translate(DIGITS))
        request.admit(path.name, len(digits), len(rows))
    n_samples, n_snps = len(rows[0]), len(rows)
    bits = Bits.blank(n_samples, n_snps)
    width = block_width(n_samples)
    for start in range(0, n_snps, width):
        scheduler.progress(f"Reading {path.name}", start / n_snps)
        scheduler.checkpoint()
        block = np.frombuffer(b"".join(rows[start : start + width]), np.int8)
        bits.put(start, np.ascontiguousarray(block.reshape(-1, n_samples).T), 2)
    return bits


def _columns(first: list[str]) -> Columns:
    """The columns of a .snp, judged by its `first` line."""
    alleles = {"allele": 4, "other": 5} if len(first) > 5 else {}
    return {"id": 0, "chromosome": 1, "position": 3 if len(first) > 3 else 2, **alleles}


FORMAT = Format(
    "EIGENSTRAT",
    read_eigenstrat,
    (".geno", ".eigenstratgeno", ".packedancestrymapgeno", ".tgeno"),
    (".ind", ".snp"),
    signature=packed.SIGNATURE,
)
