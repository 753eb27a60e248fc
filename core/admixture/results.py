"""What an ADMIXTURE fit gives."""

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
    # K × columns allele frequencies; with many alleles, each locus's sum to 1.
    p: NDArray[np.floating] = field(repr=False)
    loglik: float  # as ADMIXTURE prints it: summed over observed calls, with no binomial coefficient
    logliks: tuple[float, ...]  # where each restart ended
    converged: bool
    iterations: int
    clusters: tuple[int, ...]  # a number for each column of q, which a cluster keeps from one K to the next


@dataclass(frozen=True, eq=False)
class Foothold:
    """All that a climb needs, besides the finished Ks' frequencies, to go on later as if it had never paused."""

    fingerprint: str  # of the calls, and of every setting on which a fit depends
    qs: Mapping[int, NDArray[np.float64]] = field(repr=False)  # each K's Q as the climb left it
    start: Fit = field(repr=False)  # what the next K starts from, for the packed calls
    last: Fit | None = field(default=None, repr=False)  # the last K likewise, if it climbed on beyond `start`
    cv: Mapping[int, float] = field(default_factory=dict)  # as in `Fits`, for the Ks that have been cross-validated
    cv_folds: Mapping[int, Sequence[float]] = field(default_factory=dict, repr=False)
    cv_shares: Mapping[int, Sequence[float]] = field(default_factory=dict, repr=False)  # of folds on shares of the loci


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
    foothold: Foothold | None = field(default=None, repr=False)
    cv_every: int = 1  # each fold took one locus in this many

    @property
    def evidence(self) -> Evidence:
        data, free, called = self.data, self.data.n_snps, self.data.called
        if data.loci.by_allele:
            free, called = free_frequencies(data), called[data.loci.edges[:-1]]
        size = (data.n_samples, free, int(called.sum()))
        logliks = {k: fit.logliks for k, fit in self.items()}
        noise = 20 * self.tolerance
        return Evidence(logliks, noise, self.cv, self.spectrum, size, cv_folds=self.cv_folds, data=data)

    def __getitem__(self, k: int) -> Fit:
        return self.by_k[k]

    def __iter__(self) -> Iterator[int]:
        return iter(self.by_k)

    def __len__(self) -> int:
        return len(self.by_k)
