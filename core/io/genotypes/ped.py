"""PLINK's ped and map. The commoner allele is counted, which PLINK 1.9 makes a .bim's second."""

from pathlib import Path

import numpy as np

from whichk.core.data.genotypes import Genotypes
from whichk.core.errors import InputError
from whichk.core.io.genotypes.bed import ids_and_families
from whichk.core.io.genotypes.calls import Codes, Request, count_alleles
from whichk.core.io.text import companion, read_words
from whichk.core.runtime import scheduler


def read_ped(path: Path, request: Request) -> Genotypes:
    snps = companion(path, ".map", ".pedsnp")
    n_snps = sum(1 for _ in read_words(snps, 3))
    codes = Codes(path.name)
    people, rows = [], []
    for number, words in read_words(path, 7):
        alleles = words[6:]
        if len(alleles) == n_snps and set(map(len, alleles)) == {2}:  # compound genotypes: AG for A G
            alleles = list("".join(alleles))
        if len(alleles) != 2 * n_snps:
            raise InputError(
                f"Line {number:,} of {path.name} has {len(words):,} columns, but the {n_snps:,} SNPs of "
                f"{snps.name} need {6 + 2 * n_snps:,}."
            )
        people.append(words[:6])
        request.admit(path.name, len(people), n_snps)
        scheduler.progress(f"Reading {path.name}", min(len(people) * 4 * n_snps / path.stat().st_size, 1))
        rows.append(codes.row(alleles))
    if not rows:
        raise InputError(f"{path.name} lists no individuals.")
    coded = np.stack(rows).reshape(len(people), n_snps, 2)
    rows.clear()
    calls, notes = count_alleles(path.name, coded, list(codes), ("0", "N", ".", "-9"))
    return Genotypes(calls, 2, *ids_and_families(people), tuple(notes), "PLINK ped")
