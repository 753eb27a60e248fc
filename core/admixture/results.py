"""The results of ADMIXTURE fits: one K's `Fit`, all Ks' `Fits`, and the state from which further Ks can be fitted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.genotypes import Genotypes
from whichk.core.data.spectrum import Spectrum, free_frequencies
from whichk.core.evidence import Evidence
from whichk.core.runtime.spill import spilled


@spilled("p")
@dataclass(frozen=True, eq=False)
class Fit:
    """The best optimum found for one K. A large `p` waits in a temporary file, and takes memory only while in use."""

    q: NDArray[np.float64] = field(repr=False)  # N × K ancestry proportions
    # K × columns allele frequencies. At a multi-allelic locus, a cluster's frequencies sum to 1.
    p: NDArray[np.floating] = field(repr=False)
    loglik: float  # as ADMIXTURE prints it: summed over observed calls, with no binomial coefficient
    logliks: tuple[float, ...]  # each restart's final log-likelihood
    converged: bool
    iterations: int
    clusters: tuple[int, ...]  # a number for each column of q, which a cluster keeps from one K to the next


@dataclass(frozen=True, eq=False)
class ResumeState:
    """What `IncrementalFit` needs, besides the finished Ks' P, to fit further Ks as if it had never paused."""

    fingerprint: str  # of the calls, and of every setting on which a fit depends
    qs: Mapping[int, NDArray[np.float64]] = field(repr=False)  # each K's Q as fitted, before any polishing
    start: Fit = field(repr=False)  # the fit of the packed calls from which the next K starts
    # The last K's converged fit, if `start` is an earlier state of it.
    last: Fit | None = field(default=None, repr=False)
    cv: Mapping[int, float] = field(default_factory=dict)  # as in `Fits`, for the Ks that have been cross-validated
    cv_folds: Mapping[int, Sequence[float]] = field(default_factory=dict, repr=False)
    # Each fold's error, where the folds took subsets of the loci.
    cv_shares: Mapping[int, Sequence[float]] = field(default_factory=dict, repr=False)


@dataclass(frozen=True, eq=False)
class Fits(Mapping[int, Fit]):
    """The fits for K = 1 … Kmax, indexed by K."""

    by_k: Mapping[int, Fit]
    data: Genotypes
    spectrum: Spectrum = field(repr=False)
    restarts: int
    seed: int
    tolerance: float  # the gain per iteration below which a fit counts as converged
    cv: Mapping[int, float] = field(default_factory=dict)  # cross-validation error, where it was asked for
    cv_folds: Mapping[int, Sequence[float]] = field(default_factory=dict, repr=False)  # each fold's error
    resume_state: ResumeState | None = field(default=None, repr=False)
    cv_every: int = 1  # each fold took one locus in this many

    @property
    def evidence(self) -> Evidence:
        """What the criteria for choosing K need to know of these fits."""
        data, n_free_frequencies, called = self.data, self.data.n_snps, self.data.called
        if data.loci.by_allele:
            n_free_frequencies, called = free_frequencies(data), called[data.loci.edges[:-1]]
        size = (data.n_samples, n_free_frequencies, int(called.sum()))
        logliks = {k: fit.logliks for k, fit in self.items()}
        loglik_error = 20 * self.tolerance
        return Evidence(logliks, loglik_error, self.cv, self.spectrum, size, cv_folds=self.cv_folds, data=data)

    def __getitem__(self, k: int) -> Fit:
        return self.by_k[k]

    def __iter__(self) -> Iterator[int]:
        return iter(self.by_k)

    def __len__(self) -> int:
        return len(self.by_k)
