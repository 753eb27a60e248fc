"""Filters for individuals and SNPs. The defaults keep everything."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whichk.core.checks.bits import Indices
from whichk.core.checks.missing import missing_shares
from whichk.core.checks.survey import survey
from whichk.core.checks.thinning import one_of_each_locus, unlinked
from whichk.core.data.genotypes import Genotypes
from whichk.core.errors import InputError
from whichk.core.options import SPECS, Options
from whichk.core.wording import counted, listed

ROUNDING = 1e-12  # so that rounding does not remove a SNP that lies exactly on a threshold


def filter_genotypes(data: Genotypes, **filters: Any) -> Genotypes:
    """The filtered genotypes. The keywords are those of `filter_with_index`."""
    return filter_with_index(data, **filters)[0]


def filter_with_index(
    data: Genotypes,
    *,
    max_sample_missing: float = Options.max_sample_missing,
    drop_relatives: bool = Options.drop_relatives,
    max_snp_missing: float = Options.max_snp_missing,
    min_maf: float = Options.min_maf,
    min_count: int = Options.min_count,
    one_per_locus: bool = Options.one_per_locus,
    prune: float | None = Options.prune,
    thin: int = Options.thin,
) -> tuple[Genotypes, Indices]:
    """The filtered genotypes, and the index in `data` of each locus that was kept.

    The filters apply in the order of the arguments. As in PLINK, individuals are removed first, and loci are judged on
    the individuals who stay. At a locus with many alleles, all but the commonest count together as the minor allele.
    """
    for name, value in dict(locals()).items():
        if name != "data":
            SPECS[name].checked(name, value)
    if data.loci.by_allele and (one_per_locus or prune is not None):
        name = "one_per_locus" if one_per_locus else "prune"
        raise InputError(f"{name} needs SNPs with two alleles, and these loci have more.")

    calls = "genotypes" if data.kind == "likelihoods" else "calls"
    if max_sample_missing < 1:
        few_missing = missing_shares(data) <= max_sample_missing + ROUNDING
        data = _keep_samples(data, few_missing, f"with more than {100 * max_sample_missing:g} % missing {calls}")
    if drop_relatives:
        data = _without_relatives(data)

    snps, sentences = np.arange(data.n_snps), []
    noun, plural = ("locus", "loci") if data.loci.by_allele else ("SNP", "SNPs")

    def keep(kept: Indices, why: str) -> None:
        nonlocal snps
        n_removed = len(snps) - len(kept)
        sentences.append(f"Removed {counted(n_removed, noun, plural)} {why}.")
        if not len(snps := kept):
            raise InputError(" ".join([f"The filters leave no {noun}.", *sentences]))

    if max_snp_missing < 1 or min_maf > 0 or min_count > 0 or one_per_locus:
        called, minor = _called_and_minor(data)
    if max_snp_missing < 1:
        well_called = 1 - called[snps] / data.n_samples <= max_snp_missing + ROUNDING
        keep(snps[well_called], f"with more than {100 * max_snp_missing:g} % missing {calls}")
    if min_maf > 0:
        keep(snps[minor[snps] >= min_maf - ROUNDING], f"with a minor allele frequency below {min_maf:g}")
    if min_count > 0:
        copies = np.rint(minor * data.copies[data.loci.edges[:-1]])
        keep(snps[copies[snps] >= min_count], f"with a minor allele count below {min_count:,}")
    if one_per_locus:
        keep(one_of_each_locus(data.loci, snps, (minor > 0) * (called + minor)), "by keeping one of each locus")
    if prune is not None:
        order = ", taking neighbours in the file to be linked" if data.loci.chromosome is None else ""
        keep(unlinked(data, snps, prune), f"by pruning at an r² of {prune:g}{order}")
    if thin > 1:
        keep(snps[::thin], f"by keeping one in {thin}")
    if len(snps) == data.n_snps:
        return (replace(data, notes=(*data.notes, *sentences)) if sentences else data), snps
    data = replace(data.take(loci=snps), notes=(*data.notes, *sentences))
    return _keep_samples(data, data.loci_called > 0, f"with no {calls} at the {plural} that were kept"), snps


def _called_and_minor(data: Genotypes) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """For each locus, the number of individuals with a call, and the minor allele's frequency."""
    if not data.loci.by_allele:
        return data.called, np.minimum(data.frequency, 1 - data.frequency)
    starts = data.loci.edges[:-1]
    return data.called[starts], (1 - np.maximum.reduceat(data.frequency, starts)) * (data.called[starts] > 0)


def _without_relatives(data: Genotypes) -> Genotypes:
    checks, kept = survey(data).checks, np.ones(data.n_samples, bool)
    kept[list(checks.set_aside)] = False
    for pair in checks.pairs:  # the checks keep some relatives if their family is its population's whole sample
        kept[pair.second] &= not kept[pair.first]
    if doubt := dict(checks.skipped).get("relatives"):
        data = replace(data, notes=(*data.notes, f"Some relatives may be left. {doubt}"))
    return _keep_samples(data, kept, "with a relative or a duplicate in the sample")


def _keep_samples(data: Genotypes, kept: NDArray[np.bool_], why: str) -> Genotypes:
    if kept.all():
        return data
    if not kept.any():
        raise InputError(f"The filters leave nobody: there are only individuals {why}.")
    removed = [data.samples[row] for row in np.flatnonzero(~kept)]
    note = f"Removed {counted(len(removed), 'individual')} {why}: {listed(removed, 20)}."
    return replace(data.take(samples=kept, why=why), notes=(*data.notes, note))
