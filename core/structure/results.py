"""The sampler's results: a `Chain`, and `StructureRuns`, which holds all chains and can be used as any other `Runs`."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture.align import match
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.spectrum import Spectrum
from whichk.core.evidence import Evidence
from whichk.core.options.sampler import Model
from whichk.core.runs import Run, Runs

PROGRAM = "STRUCTURE"
SEGMENTS = 10  # a trace is cut into this many segments to test it for a trend
FEWEST = 5 * SEGMENTS  # the fewest points of a trace from which convergence can be judged
INFLATED = 1.5  # a drifting chain's variance is more than this many times that within a segment


@dataclass(frozen=True, eq=False)
class Chain:
    """One chain's posterior means. Where frequencies are independent there is no F, and for K = 1 no α."""

    k: int
    number: int  # among the chains of its K, from 1
    burnin: int
    steps_done: int  # including the burn-in
    finished: bool  # if not, the other fields are provisional, and in the burn-in they describe the latest steps
    mean_loglik: float
    variance_loglik: float
    q: NDArray[np.float64] = field(repr=False)  # N × K
    q_low: NDArray[np.float32] = field(repr=False)  # N × K: the limits of equal-tailed credible intervals
    q_high: NDArray[np.float32] = field(repr=False)
    p: NDArray[np.float32] = field(repr=False)  # K × the data's columns
    ancestral: NDArray[np.float32] | None = field(repr=False)  # ε, the ancestral allele frequency, for each column
    # K: the Dirichlet parameter α, the same for all clusters unless `separate_alphas`.
    alpha: NDArray[np.float64] | None
    f: NDArray[np.float64] | None  # K: each cluster's drift F from the ancestral frequencies
    trace_steps: NDArray[np.int64] = field(repr=False)  # T steps, from 0. Those from `burnin` on are kept steps
    trace_loglik: NDArray[np.float64] = field(repr=False)  # T
    trace_alpha: NDArray[np.float32] | None = field(repr=False)  # T × K
    trace_f: NDArray[np.float32] | None = field(repr=False)  # T × K

    @property
    def name(self) -> str:
        return f"K{self.k}_chain{self.number}"

    @property
    def lnp(self) -> float:
        """Pritchard, Stephens and Donnelly's estimate of ln P(D)."""
        return self.mean_loglik - self.variance_loglik / 2

    @property
    def kept_loglik(self) -> NDArray[np.float64]:
        """The trace after the burn-in."""
        return self.trace_loglik[self.trace_steps >= self.burnin]

    @property
    def drifting(self) -> bool:
        """Whether the log-likelihood was still moving during the kept steps.

        A trend, a jump or too short a burn-in inflates the whole trace's variance, but not a typical segment's.
        """
        if len(trace := self.kept_loglik) < FEWEST:
            return False
        within = np.median([segment.var(ddof=1) for segment in np.array_split(trace, SEGMENTS)])
        return bool(self.variance_loglik > within * max(INFLATED, 1 + 11 / math.sqrt(len(trace))))

    def aligned(self, reference: NDArray[np.floating]) -> "Chain":
        """The chain with its clusters reordered to match `reference` (N × K), such as its mode's Q."""
        order = match(self.q, reference)
        names = "q", "q_low", "q_high", "alpha", "f", "trace_alpha", "trace_f"
        reordered = {name: value[..., order] for name in names if (value := getattr(self, name)) is not None}
        return replace(self, p=self.p[order], **reordered)


@dataclass(frozen=True, eq=False)
class StructureRuns(Runs):
    """The sampler's chains. `runs` has a run for each of `chains`, in order, with ln P(D) as its `loglik`."""

    chains: tuple[Chain, ...] = field(repr=False, kw_only=True)
    model: Model = field(kw_only=True)
    data: Genotypes = field(repr=False, kw_only=True)
    spectrum: Spectrum = field(repr=False, kw_only=True)
    finished: bool = field(kw_only=True)
    key: str = field(default="", repr=False, kw_only=True)  # see `store.key_of`

    @classmethod
    def of(
        cls, chains: Iterable[Chain], model: Model, data: Genotypes, spectrum: Spectrum, *, finished: bool
    ) -> "StructureRuns":
        ordered = tuple(sorted(chains, key=lambda chain: (chain.k, chain.number)))
        runs = tuple(
            Run(chain.name, PROGRAM, chain.k, chain.q, chain.lnp, drifting=chain.drifting) for chain in ordered
        )
        about = data.samples, data.labels, data.n_samples, data.n_snps, ()
        return cls(runs, *about, chains=ordered, model=model, data=data, spectrum=spectrum, finished=finished)

    def chain(self, name: str) -> Chain:
        return {chain.name: chain for chain in self.chains}[name]

    @property
    def evidence(self) -> Evidence:
        data, loci = self.data, self.data.loci
        free = data.n_columns - len(loci) * loci.by_allele
        calls = int(data.called[loci.edges[:-1]].sum() if loci.by_allele else data.called.sum())
        return replace(super().evidence, spectrum=self.spectrum, size=(data.n_samples, free, calls), data=data)
