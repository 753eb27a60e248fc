"""What the readers of a VCF's SNPs tell the user: the fault that ended a scan, and the sites that were skipped."""

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.alleles import skipped_multiallelic
from whichk.core.data.doses import MOST_COPIES
from whichk.core.errors import InputError
from whichk.core.io.genotypes import vcf_flags
from whichk.core.wording import counted, quoted

COLUMNS = {"chromosome": 0, "position": 1, "id": 2, "allele": 3, "other": 4}
OTHER_FORMATS = "Bring microsatellites as a Genepop file, as STRUCTURE input or as a table of alleles."
UNUSABLE = vcf_flags.MULTIALLELIC | vcf_flags.NO_GT
TO_CALLS = "To use the calls, choose “Keep a VCF's calls” on the page, or --calls."


def fault(
    name: str, outcome: int, chunk: bytes, at: int, lines_before: int, samples: tuple[str, ...], sample: int
) -> InputError:
    """The error for a scan that ended with `outcome`, at the byte `at` of `chunk` and the individual `sample`."""
    start = chunk.rfind(b"\n", 0, at) + 1
    number = lines_before + chunk.count(b"\n", 0, start) + 1
    where = f"Line {number:,} of {name}"
    columns = chunk[start : chunk.index(b"\n", at)].decode(errors="replace").rstrip().split("\t")
    if outcome == vcf_flags.SECOND_HEADER:
        return InputError(f"{where} is a header line among the sites. Join VCFs with `bcftools concat`.")
    if len(columns) != 9 + len(samples):
        return InputError(
            f"{where} has {counted(len(columns), 'column')}, but the header has {9 + len(samples):,}. "
            "The file is cut off or damaged."
        )
    call = f"{where} gives {samples[min(sample, len(samples) - 1)]} the call {quoted(columns[9:][sample])}"
    if outcome == vcf_flags.POLYPLOID:
        return InputError(f"{call}. The highest ploidy that can be fitted is {MOST_COPIES}.")
    if outcome == vcf_flags.BAD_NUMBER:
        return InputError(f"{call}, whose likelihoods or depths are not numbers. {TO_CALLS}")
    return InputError(f"{call}, which is no genotype of a site with two alleles.")


def notes_on_sites(
    flags: NDArray[np.uint8],
    usable: NDArray[np.uint8],
    keep: NDArray[np.bool_],
    other_ploidy: int,
    all_chromosomes: bool,
) -> list[str]:
    """Notes that count the sites that were skipped, and the unusual ones that were kept.

    `flags` are those of all sites, `usable` those of the biallelic sites with a GT field, and `keep` marks which of the
    latter are kept. `other_ploidy` is the flag HAPLOID among diploid data, DIPLOID among haploid data, or else 0.
    """
    notes = list(skipped_multiallelic(int(np.count_nonzero(flags & vcf_flags.MULTIALLELIC))))
    other = "haploid calls among diploid" if other_ploidy == vcf_flags.HAPLOID else "diploid calls among haploid"
    kept = usable[keep]
    for sites, sentence in (
        (flags & UNUSABLE == vcf_flags.NO_GT, "Skipped {} without a GT field."),
        (~keep, f"Skipped {{}} with {other} data."),
        (kept & other_ploidy * all_chromosomes, "Haploid calls at {} were read as homozygous."),
        (kept & vcf_flags.NOT_SNP, "Kept {} with two alleles that are not single bases, such as indels."),
        (kept & vcf_flags.FAILED, "Kept {} whose FILTER is not PASS."),
    ):
        if sites.any():
            notes.append(sentence.format(counted(int(np.count_nonzero(sites)), "site")))
    return notes
