"""PLINK's ped and map. The commoner allele is counted, which PLINK 1.9 makes a .bim's second."""

from dataclasses import replace
from pathlib import Path

from whichk.core.data.alleles import from_alleles
from whichk.core.data.genotypes import Genotypes
from whichk.core.errors import InputError
from whichk.core.io.genotypes.bed import ids_and_families
from whichk.core.io.genotypes.format import Format, Request
from whichk.core.io.genotypes.sites import read_sites
from whichk.core.io.genotypes.words import Codes, check_no_hidden_code, missing_codes, stacked
from whichk.core.io.text import companion, read_words
from whichk.core.runtime import scheduler
from whichk.core.wording import listed


def read_ped(path: Path, request: Request) -> Genotypes:
    snps = companion(path, ".map", ".pedsnp")
    sites = read_sites(snps)
    n_snps = len(sites)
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
    coded = stacked(rows).reshape(len(people), n_snps, 2)
    missing = missing_codes(coded, codes, request.layout.missing, usual=["0"])
    if request.layout.missing is None:
        check_no_hidden_code(coded, codes, missing)
    samples, labels = ids_and_families(people)
    names = [None if word in missing else word for word in codes]
    data = from_alleles(coded, names, samples=samples, labels=labels, sites=sites, spare=0.5)
    notes = ["0 was read as an allele."] if "0" in names else []
    if unusual := [word for word in missing if word != "0"]:
        notes.append(f"Missing calls are written as {listed(unusual)}.")
    return replace(data, notes=(*notes, *data.notes))


FORMAT = Format("PLINK ped", read_ped, (".ped",), (".map", ".pedsnp", ".pedind"), takes=("missing",))
