"""EIGENSTRAT text: a line per SNP and a digit per individual, which counts the .snp's first allele."""

from pathlib import Path

import numpy as np

from whichk.core.data.genotypes import MISSING, Genotypes
from whichk.core.errors import InputError
from whichk.core.io.columns import numbered
from whichk.core.io.genotypes.calls import Request, block_width
from whichk.core.io.text import beside, read_lines, read_words, stem
from whichk.core.runtime import scheduler
from whichk.core.wording import quoted

DIGITS = bytes.maketrans(b"0129", np.array([0, 1, 2, MISSING], np.int8).tobytes())


def read_eigenstrat(path: Path, request: Request) -> Genotypes:
    rows: list[bytes] = []
    for number, line in read_lines(path):
        digits = line.strip().encode()
        if wrong := digits.translate(None, b"0129"):
            raise InputError(
                f"Line {number:,} of {path.name} holds {quoted(wrong.decode()[0])}, but EIGENSTRAT has only "
                "the digits 0, 1, 2 and 9."
            )
        if rows and len(digits) != len(rows[0]):
            raise InputError(f"Line {number:,} of {path.name} has {len(digits):,} calls, not {len(rows[0]):,}.")
        rows.append(digits.translate(DIGITS))
        request.admit(path.name, len(digits), len(rows))
    n_samples, n_snps = len(rows[0]), len(rows)

    # LEA and sNMF use a .geno alone.
    ind, snp = beside(path, [".ind"]), beside(path, [".snp"])
    people = [words for _, words in read_words(ind, 3)] if ind else []
    n_listed = sum(1 for _ in read_words(snp, 3)) if snp else 0
    for file, count, wanted, what in (
        (ind, len(people), n_samples, "individuals"),
        (snp, n_listed, n_snps, "SNPs"),
    ):
        if file and count != wanted:
            raise InputError(f"{path.name} holds {wanted:,} {what}, but {file.name} lists {count:,}.")
    notes = () if ind else (f"There is no {stem(path)}.ind, so the individuals are numbered.",)
    samples = tuple(words[0] for words in people) or numbered(n_samples)
    labels = tuple(" ".join(words[2:]) for words in people) or None

    calls = np.empty((n_samples, n_snps), np.int8)
    width = block_width(n_samples)
    for start in range(0, n_snps, width):
        scheduler.progress(f"Reading {path.name}", start / n_snps)
        scheduler.checkpoint()
        block = np.frombuffer(b"".join(rows[start : start + width]), np.int8)
        calls[:, start : start + width] = block.reshape(-1, n_samples).T
    return Genotypes(calls, 2, samples, labels, notes, "EIGENSTRAT")
