"""What the checks find. Rows are those of `Genotypes.calls`, and loci are numbered as `Genotypes.take` takes them."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

# How relatives are sought. "kinship": by KING-robust kinship. "likelihood": by the likelihood of sibships, at a few
# loci with many alleles. "haplotypes": as groups with only two haplotypes, among haploids and inbred lines. "doses": by
# the kinship of dose_kinship.py, for genotype likelihoods, dominant bands, and polyploid or mixed ploidy.
Method = Literal["kinship", "likelihood", "haplotypes", "doses"]


# Which test found a pair. "king": its own KING-robust kinship. "group": the kinship of a tight group as a whole.
# "sibship": the likelihood of a sibship. "cross": the two haplotypes of a cross. "identity": nearly identical calls,
# where there are no heterozygotes. "dose": the kinship of dose_kinship.py.
Test = Literal["king", "group", "sibship", "cross", "identity", "dose"]


DUPLICATE_KINSHIP, SIBLING_KINSHIP, HALF_SIBLING_KINSHIP = 0.5, 0.25, 0.125  # expected values, without inbreeding


class Link(NamedTuple):
    """The evidence that two individuals are related."""

    kinship: float  # as estimated by `test`
    test: Test


Links = dict[tuple[int, int], Link]  # each key is a pair of rows, the lower first


def as_links(first: NDArray[np.intp], second: NDArray[np.intp], kinships: NDArray[np.float64], test: Test) -> Links:
    """A link for each pair of rows first[i] and second[i], with the kinship kinships[i]."""
    rows = zip(np.minimum(first, second).tolist(), np.maximum(first, second).tolist(), strict=True)
    return {pair: Link(value, test) for pair, value in zip(rows, kinships.tolist(), strict=True)}


@dataclass(frozen=True)
class Pair:
    """Two relatives."""

    first: int
    second: int
    kinship: float | None  # KING-robust on all loci, as PLINK 2 gives it; None without heterozygotes
    degree: int  # 0 for duplicates, twins and clones; 1 for siblings, or parent and child; 2; 3 for first cousins
    test: Test | None = None  # None in the results of releases that did not record it
    estimate: float | None = None  # the pair's kinship as estimated by `test`

    @property
    def duplicate(self) -> bool:
        return self.degree == 0


@dataclass(frozen=True, eq=False)
class Region:
    """A run of linked loci that is strong enough to take a principal component, or a cluster, by itself."""

    chromosome: str | None
    last_chromosome: str | None  # differs from `chromosome` only if the region spans neighbouring contigs
    first_position: int | None
    last_position: int | None
    start: int  # its loci lie in range(start, stop), and fill it unless the file is unsorted
    stop: int
    n_snps: int
    strength: float  # its axis's eigenvalue over the largest that the rest of the genome gives by chance
    inversion: bool  # whether its axis shows three groups, the middle one heterozygous
    scores: NDArray[np.float64] = field(repr=False)  # N scores on the region's axis, with mean 0 and variance 1
    scattered: bool = False  # whether its loci lie apart in the file, as on many short contigs


@dataclass(frozen=True)
class MissingAxis:
    """A principal axis that repeats across the genome, but whose scores are correlated with missing calls."""

    axis: int  # its index in `Count.axes`
    follows: str  # "share": how many calls are missing; "pattern": which ones, as between libraries
    # From 0 to 1; for a pattern, the square root of the share of the eigenvalue that the pattern explains.
    correlation: float
    # Whether the correlation holds within groups too. If so the axis is not counted toward K; if not, the groups may
    # simply differ in both ancestry and missing calls.
    artefact: bool


@dataclass(frozen=True, eq=False)
class Checks:
    """The findings of all checks on one sample."""

    pairs: tuple[Pair, ...] = ()  # closest first
    families: tuple[tuple[int, ...], ...] = ()  # the connected sets of `pairs`, largest first
    set_aside: tuple[int, ...] = ()  # relatives whom the count of axes leaves out; some of each family stay
    regions: tuple[Region, ...] = ()  # strongest first; the count of axes discounts them
    few_calls: tuple[tuple[int, float], ...] = ()  # (row, its share of missing calls), worst first
    missing_axes: tuple[MissingAxis, ...] = ()
    by_order: bool = False  # whether, for lack of chromosomes, neighbours in the file were taken to be linked
    skipped: tuple[tuple[str, str], ...] = ()  # ("relatives", "regions" or "missing_axes", why it did not apply)
    relatives_by: Method = "kinship"
