"""A VCF of microhaplotypes or microsatellites, whose sites are loci with many alleles."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.alleles import from_alleles
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.loci import Loci, as_text
from whichk.core.errors import InputError
from whichk.core.io.genotypes import vcf_flags
from whichk.core.io.genotypes.chromosomes import hemizygous
from whichk.core.io.genotypes.format import Request
from whichk.core.io.genotypes.sites import as_positions
from whichk.core.io.genotypes.vcf_text import FIXED, VcfText
from whichk.core.wording import counted, quoted

# Any set of SNP calls has some multi-allelic sites. Up to this share of all sites, they are skipped.
SKIPPABLE_SHARE = 0.25
# Larger files are whole genomes, which lose little without their multi-allelic sites and need the SNPs' two-bit path.
MOST_CALLS = 200_000_000
CALL = re.compile(r"[/|]?(\.|\d{1,4})([/|](\.|\d{1,4}))*")
NO_ALLELE = -1


def has_many_alleles(flags: NDArray[np.uint8], n_samples: int) -> bool:
    """Whether multi-allelic sites are too much of the data to skip, judged by every site's `flags`."""
    called = flags[flags & vcf_flags.NO_GT == 0]
    multiallelic = int(np.count_nonzero(called & vcf_flags.MULTIALLELIC))
    return multiallelic > SKIPPABLE_SHARE * len(called) and len(called) * n_samples <= MOST_CALLS


def read_many_alleles(vcf: VcfText, flags: NDArray[np.uint8], request: Request) -> Genotypes:
    """Read every site that has a GT field as a locus. `flags` are the sites', from the scan."""
    name, called = vcf.paths[0].name, flags[flags & vcf_flags.NO_GT == 0]
    request.admit(name, len(vcf.samples), len(called))
    codes = np.empty((len(called), len(vcf.samples), 2), np.int16)
    site_columns, spellings = [], []
    for locus, (first_columns, alleles, calls) in enumerate(_sites(vcf)):
        site_columns.append(first_columns)
        spellings.append(alleles)
        codes[locus] = calls
    chromosome, position, ids = zip(*site_columns, strict=True)
    sites = Loci.of(chromosome=as_text(chromosome), position=as_positions(position), id=as_text(ids))

    diploid = codes[..., 1] != NO_ALLELE
    haploid = (codes[..., 0] != NO_ALLELE) & ~diploid
    # Where ploidy is mixed, a haploid's calls keep their lone allele, by which `from_alleles` knows it.
    is_haploid = haploid.sum(0) > diploid.sum(0)
    ploidy = 2 if diploid[:, ~is_haploid].any() else 1
    if ploidy == 2:
        codes[:, is_haploid] = np.where(diploid[:, is_haploid, None], NO_ALLELE, codes[:, is_haploid])
        haploid[:, is_haploid] = False
    other_ploidy = haploid if ploidy == 2 else diploid
    kinds = ("diploid", "haploid") if ploidy == 2 else ("haploid", "diploid")
    keep = ~other_ploidy.any(1)
    if ploidy == 2:
        keep |= hemizygous(sites, request.all_chromosomes)
        codes[..., 1][haploid] = codes[..., 0][haploid]
    if not keep.any():
        raise InputError(f"No site of {name} can be used: every one has both haploid and diploid calls.")
    kept = np.flatnonzero(keep)

    # Alleles are numbered within their locus, and spelt out afterwards. The last name is NO_ALLELE's.
    numbers = [*map(str, range(int(codes.max()) + 1)), None]
    data = from_alleles(
        codes[kept, :, :ploidy].transpose(1, 0, 2), numbers, samples=vcf.samples, sites=sites.take(kept).renumbered()
    )
    data = _spelt_out(data, [spellings[site] for site in kept])
    multiallelic = int(np.count_nonzero(called & vcf_flags.MULTIALLELIC))
    notes = [
        f"{multiallelic:,} of {counted(len(called), 'site')} list more than two alleles, "
        + (
            "as microhaplotypes do, so every site was read as a locus with many alleles."
            if data.loci.by_allele
            else "but no site's calls show a third, so all were read as SNPs."
        )
    ]
    for marked, sentence in (
        (flags & vcf_flags.NO_GT, "Skipped {} without a GT field."),
        (~keep, f"Skipped {{}} with {kinds[1]} calls among {kinds[0]} data."),
        (other_ploidy[kept].any(1) & request.all_chromosomes, "Haploid calls at {} were read as homozygous."),
        (called[kept] & vcf_flags.FAILED, "Kept {} whose FILTER is not PASS."),
    ):
        if marked.any():
            notes.append(sentence.format(counted(int(np.count_nonzero(marked)), "site")))
    return replace(data, notes=tuple(notes))


def _sites(vcf: VcfText) -> Iterator[tuple[list[str], list[str], list[tuple[int, int]]]]:
    """For each site with a GT field: its chromosome, position and ID, its alleles, and each individual's call."""
    width = FIXED + len(vcf.samples)
    for name, lines_before, text, _ in vcf.chunks():
        for number, line in enumerate(text.decode(errors="replace").split("\n"), lines_before + 1):
            cells = line.strip().split("\t")
            if len(cells) < FIXED or "GT" not in (fields := cells[8].split(":")):
                continue
            where = f"Line {number:,} of {name}"
            if len(cells) != width:
                raise InputError(
                    f"{where} has {counted(len(cells), 'column')}, but the header has {width:,}. "
                    "The file is cut off or damaged."
                )
            at, alleles = fields.index("GT"), [cells[3], *cells[4].split(",")]
            # A call may leave out its trailing fields.
            words = [parts[at] if len(parts := cell.split(":", at + 1)) > at else "." for cell in cells[FIXED:]]
            calls = {}
            for word in dict.fromkeys(words):
                try:
                    calls[word] = _alleles_of(word.strip(), len(alleles))
                except ValueError as cause:
                    sample = vcf.samples[words.index(word)]
                    raise InputError(f"{where} gives {sample} the call {quoted(word)}, {cause}.") from None
            yield cells[:3], alleles, [calls[word] for word in words]


def _alleles_of(call: str, n_alleles: int) -> tuple[int, int]:
    """The numbers of a call's alleles. A haploid call has no second allele, and a missing call has neither."""
    if not CALL.fullmatch(call):
        raise ValueError("which is no genotype")
    if "." in call:
        return NO_ALLELE, NO_ALLELE
    alleles = [int(number) for number in re.findall(r"\d+", call)]
    if max(alleles) >= n_alleles:
        raise ValueError(f"but the site has {n_alleles} alleles, numbered from 0")
    if len(alleles) > 2:
        raise ValueError("but loci with many alleles can be fitted only if they are haploid or diploid")
    return alleles[0], alleles[1] if len(alleles) == 2 else NO_ALLELE


def _spelt_out(data: Genotypes, spellings: list[list[str]]) -> Genotypes:
    """Replace the alleles' numbers by their sequences. A SNP counts the allele listed first, as in any VCF."""
    loci, bits = data.loci, data.bits
    assert loci.allele is not None

    def spelt(numbers: np.ndarray) -> np.ndarray:
        pairs = zip(loci.index.tolist(), numbers.tolist(), strict=True)
        return as_text([spellings[locus][int(number)] if number else "" for locus, number in pairs])

    if loci.other is None:
        return replace(data, loci=replace(loci, allele=spelt(loci.allele)))
    pairs = zip(loci.allele.tolist(), loci.other.tolist(), strict=True)
    swap = np.array([bool(other) and int(other) < int(allele) for allele, other in pairs])
    allele, other = np.where(swap, loci.other, loci.allele), np.where(swap, loci.allele, loci.other)
    return replace(data, bits=bits.swapped(swap), loci=replace(loci, allele=spelt(allele), other=spelt(other)))
