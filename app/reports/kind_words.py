"""What kind of calls a cohort has, in words: for the line on what was read, and for the methods paragraph."""

from collections import Counter

from whichk.core.analysis.result import Cohort
from whichk.core.wording import PLOIDIES, joined


def ploidy_of(cohort: Cohort) -> str:
    """Such as "diploid", or "12 diploid and 12 tetraploid"."""
    if not cohort.ploidies:
        return PLOIDIES[cohort.ploidy]
    return joined([f"{count:,} {PLOIDIES[ploidy]}" for ploidy, count in sorted(Counter(cohort.ploidies).items())])


def individuals_of(cohort: Cohort) -> str:
    """Such as "24 diploid individuals"."""
    if cohort.ploidies:
        return f"{cohort.n_samples:,} individuals ({ploidy_of(cohort)})"
    return f"{cohort.n_samples:,} {'' if cohort.may_be_bands else ploidy_of(cohort) + ' '}individuals"


def calls_of(cohort: Cohort) -> str:
    """The word for the data's entries. Genotype likelihoods are never called, so they are no "calls"."""
    return "genotypes" if cohort.kind == "likelihoods" else "calls"


def treatment(cohort: Cohort) -> str:
    """The methods' sentence on how likelihoods, bands, dosages or a least depth were treated. Empty for plain calls."""
    if cohort.kind == "likelihoods":
        return "We used genotype likelihoods throughout, and called no genotypes (after Skotte et al. 2013)."
    if cohort.kind == "bands":
        return (
            "A band was treated as a dominant allele, shown by one copy or two, with random mating given each "
            "individual's ancestry."
        )
    if cohort.kind == "dosages":
        polysomic = ", as under polysomic inheritance" * (cohort.ploidy > 2)
        return f"Each individual's own allele copies were treated as independent draws from its ancestry{polysomic}."
    if depth := cohort.source.settings.get("min_depth"):
        return f"Calls from fewer than {depth} reads were treated as missing."
    return "Each locus was scored as 0 or 1, and was treated as a haploid call." * cohort.may_be_bands
