"""What an analysis gives. It holds no genotypes, so it can be stored whole, and labelled anew without a fit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture.results import Fit, ResumeState
from whichk.core.analysis.diagnosis import Diagnosis, diagnose
from whichk.core.analysis.figure import FigureChoices
from whichk.core.analysis.lineage import Lineage, rooted
from whichk.core.analysis.nesting import Subset
from whichk.core.analysis.plan import kmax_for
from whichk.core.analysis.sampling import Sampling
from whichk.core.analysis.shared import ResultMethods
from whichk.core.answer.answer import Answer
from whichk.core.checks import Checks
from whichk.core.choose import Selection
from whichk.core.choose.populations import Hierarchy
from whichk.core.data.coordinates import Coordinates
from whichk.core.data.doses import Kind
from whichk.core.data.genotypes import Genotypes, Removed
from whichk.core.data.loci import Loci
from whichk.core.data.source import SNP_FORMATS, Source
from whichk.core.data.spectrum import Spectrum
from whichk.core.drift import DriftFit
from whichk.core.errors import InputError, whole
from whichk.core.geography.breaks import Geography
from whichk.core.geography.groups import Groups
from whichk.core.geography.individuals import Individuals
from whichk.core.options import Options
from whichk.core.tree import F3, Tree

# Further sources of SNPs. Results of release 0.1 call every format "genotypes".
SNP_SOURCES = (*SNP_FORMATS, "simulated", "genotypes")


@dataclass(frozen=True, eq=False)
class Cohort:
    """Everything that is known of some genotypes, except their calls."""

    samples: tuple[str, ...] = field(repr=False)
    labels: tuple[str, ...] | None = field(repr=False)
    loci: Loci = field(repr=False)
    ploidy: int  # the highest ploidy
    missing: float | None  # the share of calls that are missing
    format: str
    source: Source
    notes: tuple[str, ...]
    removed: tuple[Removed, ...] = field(repr=False)
    kind: Kind = "calls"
    ploidies: tuple[int, ...] = field(default=(), repr=False)  # each individual's, if they differ
    coordinates: Coordinates | None = field(default=None, repr=False)

    @classmethod
    def of(cls, data: Genotypes) -> "Cohort":
        called = data.called[data.loci.edges[:-1]] if data.loci.by_allele else data.called
        missing = 1 - float(called.mean()) / data.n_samples
        return cls(
            data.samples,
            data.labels,
            data.loci,
            data.ploidy,
            missing,
            data.format,
            data.source,
            data.notes,
            data.removed,
            data.kind,
            tuple(data.ploidies.tolist()) if data.ploidies.min() < data.ploidy else (),
            data.coordinates,
        )

    @property
    def are_diploid_calls(self) -> bool:
        return self.kind == "calls" and self.ploidy == 2

    @property
    def n_samples(self) -> int:
        return len(self.samples)

    @property
    def n_snps(self) -> int:
        return len(self.loci)

    @property
    def are_snps(self) -> bool:
        """Whether the alleles are bases, or the input is of a kind that holds SNPs, as counts of 0, 1 and 2 are."""
        if self.loci.by_allele or self.kind == "bands":
            return False
        are_counts = self.ploidy >= 2 and self.loci.allele is None
        return are_counts or self.format.startswith(SNP_SOURCES) or self.loci.has_only(("A", "C", "G", "T"))

    @property
    def may_be_bands(self) -> bool:
        """Whether each call is a single 0 or 1, which may be a haploid call or a dominant band such as an AFLP."""
        if self.ploidy != 1 or self.loci.by_allele or self.are_snps:
            return False
        return self.loci.allele is None or self.loci.has_only(("0", "1"))


@dataclass(frozen=True, eq=False)
class Residuals:
    """The correlations between individuals' residuals at each K, which show where the model fits badly."""

    rows: NDArray[np.intp]  # M individuals: everybody, or an even sample of a large cohort
    by_k: Mapping[int, NDArray[np.float32]]  # M × M correlations


@dataclass(frozen=True, eq=False)
class Analysis(ResultMethods):
    """The result of `analyse`.

    A field is None where it does not apply, or was not reached, or the release that stored it did not keep it.
    """

    cohort: Cohort
    options: Options  # as they were used, with the model and Kmax settled
    version: str  # of the whichk that made it
    fits: Mapping[int, Fit] = field(repr=False)
    selection: Selection = field(repr=False)
    hierarchy: Hierarchy | None = field(default=None, repr=False)
    answer: Answer | None = field(default=None, repr=False)
    checks: Checks | None = field(default=None, repr=False)
    fst: Mapping[int, NDArray[np.float64]] = field(default_factory=dict, repr=False)  # for each K, between clusters
    spectrum: Spectrum | None = field(default=None, repr=False)
    residuals: Residuals | None = field(default=None, repr=False)
    drift: DriftFit | None = field(default=None, repr=False)
    sampling: Sampling | None = field(default=None, repr=False)  # for STRUCTURE's model
    # For some Ks, the ends (N × K each) of an interval around Q; NaN for an individual who has none.
    intervals: Mapping[int, tuple[NDArray[np.float64], NDArray[np.float64]]] = field(default_factory=dict, repr=False)
    figure: FigureChoices = field(default_factory=FigureChoices, repr=False)
    nested: Subset | None = None  # where only some of the data's individuals were kept
    # A mask of the loci that Q was fitted to, if not all.
    fitted_loci: NDArray[np.bool_] | None = field(default=None, repr=False)
    # What a later analysis needs to fit further Ks. Stored results have it under this name.
    foothold: ResumeState | None = field(default=None, repr=False)
    lineage: Lineage | None = field(default=None, repr=False)  # read it through `trees` and `f3`
    geography: Geography | None = field(default=None, repr=False)  # where there are coordinates
    groups: Groups | None = field(default=None, repr=False)  # where there are labels
    individuals: Individuals | None = field(default=None, repr=False)
    cv_every: int = 1  # each fold of the cross-validation took one locus in this many
    stand_ins: tuple[int, ...] = ()  # the Ks that have a maximum-likelihood fit, since their chains had not ended
    finished: bool = True  # or else it is still growing or was stopped, and `fits` may end below Kmax

    @property
    def name(self) -> str:
        return self.cohort.source.name

    @property
    def kmax(self) -> int:
        """Where the fits end, or were to end."""
        return self.options.kmax if self.options.kmax and not self.finished else max(self.fits)

    @property
    def reach(self) -> tuple[int, int]:
        """How far the fit has come, for comparing two attempts: its number of Ks, and then how many are final."""
        return len(self.fits), len(self.fits) - len(self.stand_ins)

    @property
    def finer_kmax(self) -> int | None:
        """The Kmax that would show the finest K which the data support, if these fits end below that K."""
        finest = self.answer and self.answer.k
        return min(kmax_for(finest), self.cohort.n_samples) if finest and finest > self.kmax else None

    @property
    def awaited_k(self) -> int:
        """The K to look at first, whether or not it has been fitted yet."""
        answer = self.answer
        return min((answer and (answer.main_k or answer.k)) or self.selection.delta_k.pick or 2, self.kmax)

    @property
    def k(self) -> int:
        """The K to look at first, among those that have been fitted."""
        return min(self.awaited_k, max(self.fits))

    @property
    def trees(self) -> dict[int, Tree]:
        """The clusters' tree at each K from 3 to the answer, rooted by `figure.outgroup` or else at its midpoint."""
        trees, labels = self.lineage.trees if self.lineage else {}, self.cohort.labels
        return {k: rooted(tree, self.fits[k].q, labels, self.figure.outgroup) for k, tree in trees.items()}

    @property
    def f3(self) -> tuple[F3, ...]:
        """Each group's lowest f₃, the most negative first."""
        return (self.lineage and self.lineage.f3) or ()

    def members(self, k: int, cluster: int) -> tuple[str, ...]:
        """The IDs of those who have more than half of their ancestry from a cluster, which is counted from 1."""
        ancestry = self.fits[whole("K", k, 1, max(self.fits))].q[:, whole(f"A cluster of K = {k}", cluster, 1, k) - 1]
        return tuple(self.cohort.samples[row] for row in np.flatnonzero(ancestry > 0.5))

    def within(self, k: int, cluster: int) -> dict[str, Any]:
        """The options that refit a cluster's members: `analyse(data, **result.within(3, 1))`."""
        part = f"cluster {cluster} of K = {k}" + (f" within {self.nested.part}" if self.nested else "")
        if not (members := self.members(k, cluster)):
            raise InputError(f"Nobody has more than half of their ancestry from {part}.")
        return {"keep": members, "kept_as": part}

    @property
    def diagnosis(self) -> Diagnosis:
        return diagnose(self.fits, self.selection, self.cohort.labels, self.hierarchy, self.answer)
