"""What Explore computes: a pure function of its settings, cached for all visitors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache as once
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whichk.app.figures.groups import Lineup, line_up
from whichk.app.figures.phase_map import boundary_ratios
from whichk.app.figures.tree import group_colours
from whichk.app.server.jobs import cache
from whichk.app.server.settings import ExploreSettings
from whichk.core import theory
from whichk.core.admixture.fit import fit_admixture
from whichk.core.analysis.options import Options
from whichk.core.choose import Selection, choose_k
from whichk.core.data.genotypes import Genotypes
from whichk.core.drift import DriftFit, fit_drift
from whichk.core.runtime.scheduler import together
from whichk.core.simulation.draws import simulate
from whichk.core.simulation.scenario import Scenario, make_scenario

FOLDS = Options.cv


class Sample(NamedTuple):
    """The arguments of `simulate`."""

    scenario: str
    f_root: float
    f_sub: float
    n_samples: int
    n_snps: int
    seed: int
    ploidy: int
    sizes: tuple[float, ...]
    mix: float

    def tree(self) -> Scenario:
        return make_scenario(self.scenario, f_root=self.f_root, f_sub=self.f_sub, sizes=self.sizes, mix=self.mix)

    @property
    def copies(self) -> int:
        """How many alleles are observed. Every real gain in log-likelihood grows in proportion."""
        return self.ploidy * self.n_samples * self.n_snps

    @property
    def equal_sizes(self) -> bool:
        return len({group.weight for group in self.tree().groups}) == 1

    @property
    def is_the_papers(self) -> bool:
        return self.scenario == "nested" and self.equal_sizes


class Question(NamedTuple):
    sample: Sample
    kmax: int
    restarts: int
    start: str
    penalty: float

    @classmethod
    def of(cls, s: ExploreSettings) -> "Question":
        sample = Sample(s.scenario, s.f_root, s.f_sub, s.n, s.l, s.seed, s.ploidy, s.sizes, s.mix)
        return cls(sample, s.kmax, s.restarts, s.start, s.penalty)

    @property
    def drift_key(self) -> tuple[Sample, str, float]:
        return self.sample, self.start, self.penalty

    def key(self, final: bool) -> tuple[Sample, int, int, int]:
        """The sample, Kmax, restarts and folds. The quick pass has one start per K and no cross-validation."""
        return (self.sample, self.kmax, self.restarts, FOLDS) if final else (self.sample, self.kmax, 1, 0)


@dataclass(frozen=True, eq=False)
class Ancestry:
    """The ADMIXTURE fits without their data and frequencies, which would fill the cache."""

    lineup: Lineup
    labels: tuple[str, ...]
    true_q: NDArray[np.float64]
    q: Mapping[int, NDArray[np.float64]]
    clusters: Mapping[int, tuple[int, ...]]
    selection: Selection
    predicted: Mapping[int, float] | None  # gains, where theory has them
    converged: bool

    @property
    def true_k(self) -> int:
        return int(self.true_q.any(0).sum())


@dataclass(frozen=True, eq=False)
class Answer:
    question: Question
    final: bool
    ancestry: Ancestry
    drift: DriftFit


def ready_answer(question: Question) -> Answer | None:
    """The final answer, if the cache has all of it."""
    ancestry, drift = cache.find(question.key(True)), cache.find(question.drift_key)
    return ancestry and drift and Answer(question, True, ancestry, drift)


def answer(question: Question, final: bool) -> Answer:
    sample, kmax, restarts, folds = key = question.key(final)
    data = once(lambda: simulate(**sample._asdict()))
    drift_key = question.drift_key
    if not (cache.find(key) and cache.find(drift_key)):
        _ = data().frequency  # once, before two threads both ask for it
    ancestry, drift = together(
        lambda: cache.get(key, lambda: _fit_ancestry(data(), kmax, restarts, sample.seed, folds)),
        lambda: cache.get(drift_key, lambda: fit_drift(data(), start=question.start, penalty=question.penalty)),
    )
    boundary_ratios(sample.n_samples, sample.n_snps, sample.ploidy)  # the first call is too slow for the page's thread
    return Answer(question, final, ancestry, drift)


def _fit_ancestry(data: Genotypes, kmax: int, restarts: int, seed: int, folds: int) -> Ancestry:
    assert data.truth and data.labels
    # The quick pass stops once what is left to gain would not show beside the smallest gain on the plots.
    tolerance = None if folds else 1e-3 * theory.noise_floor(data.n_samples, data.n_snps)
    fits = fit_admixture(data, kmax=kmax, restarts=restarts, seed=seed, cv=folds, tolerance=tolerance)
    ideal = theory.ideal_gains(data)
    return Ancestry(
        line_up(data.samples, data.labels, colours=group_colours(data.truth.scenario)),
        data.labels,
        data.truth.q,
        {k: fit.q for k, fit in fits.items()},
        {k: fit.clusters for k, fit in fits.items()},
        choose_k(fits if folds else replace(fits.evidence, data=None)),  # criteria that read the calls can wait
        None if ideal is None else theory.predicted_gains(ideal, kmax, data.n_samples, data.n_snps),
        all(fit.converged for fit in fits.values()),
    )
