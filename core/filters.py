"""Filters for individuals and SNPs. The defaults keep everything."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.genotypes import Genotypes
from whichk.core.errors import InputError, whole
from whichk.core.wording import counted, listed

SLACK = 1e-12  # so that rounding does not remove a SNP that lies exactly on a threshold


def filter_genotypes(
    data: Genotypes,
    *,
    min_maf: float = 0,
    max_snp_missing: float = 1,
    max_sample_missing: float = 1,
    thin: int = 1,
) -> Genotypes:
    """`filter_with_index` without the index."""
    return filter_with_index(
        data,
        min_maf=min_maf,
        max_snp_missing=max_snp_missing,
        max_sample_missing=max_sample_missing,
        thin=thin,
    )[0]


def filter_with_index(
    data: Genotypes,
    *,
    min_maf: float = 0,
    max_snp_missing: float = 1,
    max_sample_missing: float = 1,
    thin: int = 1,
) -> tuple[Genotypes, NDArray[np.intp]]:
    """The filtered data, and for each of their SNPs its index in `data`.

    As in PLINK, individuals go first, and the SNPs' shares are taken over those that stay. Of the SNPs that
    pass, every `thin`-th is kept.
    """
    for name, value, high in (
        ("min_maf", min_maf, 0.5),
        ("max_snp_missing", max_snp_missing, 1),
        ("max_sample_missing", max_sample_missing, 1),
    ):
        if not 0 <= value <= high:
            raise InputError(f"{name} must be from 0 to {high}, not {value!r}.")
    thin = whole("thin", thin, 1)

    if max_sample_missing < 1:
        few = _missing_shares(data) <= max_sample_missing + SLACK
        data = _keep_samples(data, few, f"with more than {100 * max_sample_missing:g} % missing calls")
    snps = np.arange(data.n_snps)
    notes = []
    if max_snp_missing < 1:
        snps = snps[1 - data.called / data.n_samples <= max_snp_missing + SLACK]
        notes.append((data.n_snps - len(snps), f"with more than {100 * max_snp_missing:g} % missing calls"))
    if min_maf > 0:
        common = np.minimum(data.frequency, 1 - data.frequency)[snps] >= min_maf - SLACK
        snps = snps[common]
        notes.append((int((~common).sum()), f"with a minor allele frequency below {min_maf:g}"))
    if thin > 1:
        notes.append((len(snps) - len(snps[::thin]), f"by keeping one in {thin}"))
        snps = snps[::thin]
    sentences = tuple(f"Removed {counted(count, 'SNP')} {why}." for count, why in notes)
    if not len(snps):
        raise InputError(" ".join(["The filters leave no SNP.", *sentences]))
    if len(snps) == data.n_snps:
        return (replace(data, notes=data.notes + sentences) if sentences else data), snps
    data = replace(data.take(loci=snps), notes=data.notes + sentences)
    return _keep_samples(data, data.calls.max(1) >= 0, "with no calls at the SNPs that were kept"), snps


def _missing_shares(data: Genotypes) -> NDArray[np.float64]:
    return np.array([np.count_nonzero(row < 0) for row in data.calls]) / data.n_snps


def _keep_samples(data: Genotypes, kept: NDArray[np.bool_], why: str) -> Genotypes:
    if kept.all():
        return data
    if not kept.any():
        raise InputError(f"The filters leave nobody: there are only individuals {why}.")
    gone = [data.samples[row] for row in np.flatnonzero(~kept)]
    note = f"Removed {counted(len(gone), 'individual')} {why}: {listed(gone, 20)}."
    return replace(data.take(samples=kept, why=why), notes=(*data.notes, note))
