"""The options of an analysis. Each default and range is stated here once, and flags and controls are made from it.

It imports no NumPy, so that `whichk --help` is instant.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

from whichk.core.errors import InputError, whole
from whichk.core.files import opened_text
from whichk.core.wording import PLOIDIES

MAX_K = 30  # the most clusters that are fitted or read
LEAST_KMAX = 5  # the least Kmax that is chosen automatically
BEYOND = 2  # Ks that are fitted past the K that the headline reports, where no Kmax is given
REPLICATES = 1000  # bootstrap replicates, where no number is given


@dataclass(frozen=True)
class Spec:
    """One option's kind and range, and what flags and controls say of it."""

    kind: type  # bool, int, float or str
    label: str
    help: str
    group: str = ""
    default: Any = None
    bounds: tuple[Any, Any] | None = None
    slider: tuple[Any, Any] | None = None  # the part of the range that is commonly wanted
    choices: Mapping[Any, str] | None = None  # each value's title
    unset: str = ""  # what None means, where it is allowed
    off: Any = None  # a value outside the bounds that turns the option off

    def checked(self, name: str, value: Any) -> Any:
        """The value as its plain Python type, or an InputError that says what it should be."""
        if (value is None and self.unset) or (self.off is not None and value == self.off):
            return None if value is None else self.off
        if self.bounds is None:
            allowed = self.choices or ((False, True) if self.kind is bool else None)
            if allowed and value not in allowed:
                raise InputError(f"{name} must be one of {', '.join(map(str, allowed))}, not {value!r}.")
            return self.kind(value)
        low, high = self.bounds
        if self.kind is int:
            name = name if self.off is None else f"Unless it is {self.off}, {name}"
            return whole(name, value, int(low), None if high is None else int(high))
        if not (isinstance(value, Real) and high is not None and low <= float(value) <= high):
            raise InputError(f"{name} must be from {low:g} to {high:g}, not {value!r}.")
        return float(value)


def option(default: Any, kind: type, label: str, help: str, group: str = "", **rest: Any) -> Any:
    """A dataclass field that knows its `Spec`."""
    return field(default=default, metadata={"spec": Spec(kind, label, help, group, default, **rest)})


def specs(options: type) -> dict[str, Spec]:
    """The `Spec` of each `option` field of a dataclass, by the field's name."""
    return {each.name: each.metadata["spec"] for each in fields(options) if each.metadata}


class Checked:
    """The base of a frozen dataclass of `option` fields, which validates them when an instance is made."""

    def __post_init__(self) -> None:
        for name, spec in specs(type(self)).items():
            object.__setattr__(self, name, spec.checked(name, getattr(self, name)))


# fmt: off
@dataclass(frozen=True, kw_only=True)
class Options(Checked):
    """The options of `analyse` and of `whichk fit`. Each field's label and help text say what it means."""

    model: str | None = option(
        None, str, "Model", "ADMIXTURE's maximum likelihood, or STRUCTURE's sampler",
        choices={"admixture": "ADMIXTURE", "structure": "STRUCTURE"},
        unset="structure for loci with many alleles, if its chains take only minutes",
    )
    kmax: int | None = option(
        None, int, "Kmax", "the largest K",
        bounds=(1, MAX_K), slider=(4, 10), unset=f"the K to draw plus {BEYOND}, and at least {LEAST_KMAX}",
    )
    seed: int = option(0, int, "Seed", "the random seed", bounds=(0, None))
    as_is: bool = option(False, bool, "Fit as is", "let relatives and linked regions take clusters")
    bootstrap: int = option(
        0, int, "Bootstrap", f"resamples of the genome for 95 % intervals, such as {REPLICATES}",
        bounds=(20, 100_000), off=0
    )
    outgroup: str | None = option(None, str, "Outgroup", "the group that roots the tree", unset="its midpoint")
    # Groups and individuals to fit by themselves: their names, or `Path`s of files that list them. All, if empty.
    keep: tuple[str, ...] = field(default=(), repr=False)
    kept_as: str = ""  # a description of `keep`, such as a cluster of another result. `keep` then holds plain IDs

    restarts: int = option(
        3, int, "Restarts", "starts per K that go on after a brief try", "admixture", bounds=(1, 100), slider=(1, 10)
    )
    cv: int = option(5, int, "Folds", "cross-validation folds, or 0 for none", "admixture", bounds=(2, 20), off=0)

    replicates: int = option(16, int, "Chains", "chains per K", "structure", bounds=(1, 200), slider=(2, 32))
    burnin: int = option(10_000, int, "Burn-in", "steps that are thrown away", "structure", bounds=(0, 10**8))
    steps: int = option(20_000, int, "Steps", "steps that are kept", "structure", bounds=(10, 10**8))
    correlated: bool = option(True, bool, "Correlated frequencies", "clusters drifted from one source", "structure")
    separate_alphas: bool = option(False, bool, "An α for each cluster", "for unequal samples", "structure")

    max_sample_missing: float = option(
        1.0, float, "Most missing per individual", "drop individuals with a larger share of missing calls", "filters",
        bounds=(0, 1),
    )
    drop_relatives: bool = option(False, bool, "Drop relatives", "keep one of each related pair", "filters")
    max_snp_missing: float = option(
        1.0, float, "Most missing per SNP", "drop SNPs with a larger share of missing calls", "filters", bounds=(0, 1)
    )
    min_maf: float = option(
        0.0, float, "Least MAF", "drop SNPs with a rarer minor allele", "filters", bounds=(0, 0.5), slider=(0, 0.2)
    )
    min_count: int = option(
        0, int, "Least allele count", "drop SNPs with fewer copies of the minor allele", "filters",
        bounds=(0, 200_000), slider=(0, 10),
    )
    one_per_locus: bool = option(False, bool, "One SNP per locus", "keep one SNP of each RAD locus", "filters")
    prune: float | None = option(
        None, float, "Prune at r²", "leave no nearby SNPs with a higher r²", "filters", bounds=(0.01, 1), unset="off"
    )
    thin: int = option(
        1, int, "Keep one SNP in", "keep one SNP in this many", "filters", bounds=(1, None), slider=(1, 20)
    )

    def __post_init__(self) -> None:
        if self.bootstrap is True:
            object.__setattr__(self, "bootstrap", REPLICATES)
        object.__setattr__(self, "keep", _lines(self.keep))
        super().__post_init__()

    def of(self, group: str) -> dict[str, Any]:
        """The values of one group of options: "admixture", "structure" or "filters"."""
        return {name: getattr(self, name) for name, spec in SPECS.items() if spec.group == group}


SPECS = specs(Options)


def _lines(names: Any) -> tuple[str, ...]:
    """Flatten names, paths of files that list names, and lists of either into one tuple of lines."""
    if isinstance(names, PathLike):
        with opened_text(Path(names)) as text:
            lines = tuple(line.rstrip("\n") for line in text if line.strip(' \t\n,;"\x1a'))
        if not lines:  # an empty list would keep everybody
            raise InputError(f"{Path(names).name} is empty.")
        return lines
    if isinstance(names, Iterable) and not isinstance(names, str):
        return tuple(line for each in names for line in _lines(each))
    return () if names is None else (str(names),)


WORKED_OUT = "worked out"
LAYOUT = {  # the fields of `whichk.core.io.Layout`
    "ploidy": Spec(
        int, "Ploidy", "copies of each locus", choices={n: PLOIDIES[n].capitalize() for n in PLOIDIES}, unset=WORKED_OUT
    ),
    "header": Spec(bool, "First row holds names", "a row of names comes first", unset=WORKED_OUT),
    "leading_columns": Spec(
        int, "Leading columns", "columns before the first locus, with the ID", bounds=(0, 1000), unset=WORKED_OUT
    ),
    "missing": Spec(str, "Missing code", "the code of a missing call", unset=WORKED_OUT),
    "rows_per_individual": Spec(
        int, "Rows per individual", "in STRUCTURE input", choices={1: "One", 2: "Two"}, unset=WORKED_OUT
    ),
    "snps_in_rows": Spec(bool, "A table's SNPs are its rows", "a table has a row for each SNP", unset=WORKED_OUT),
    "dominant": Spec(bool, "Dominant markers", "0 and 1 are bands, such as AFLPs", unset="only if the file says so"),
    "calls": Spec(
        bool, "Keep a VCF's calls", "use a VCF's calls, and not its PL, GL or AD", unset="if they are certain enough"
    ),
    "min_depth": Spec(
        int, "Least depth of a call", "use a VCF's calls from at least this many reads", bounds=(1, 10_000), unset="off"
    ),
}
ALL_CHROMOSOMES = Spec(bool, "All chromosomes", "keep X, Y and mitochondrial sites", default=False)
# fmt: on
