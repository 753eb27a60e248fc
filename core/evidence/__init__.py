"""`Evidence`, which a model gives to the criteria for choosing K, and `Choice`, which a criterion returns.

Two criteria, `delta_k` and `eigen_gap`, are in this package because the models themselves use them.
"""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from whichk.core.data.genotypes import Genotypes
from whichk.core.data.spectrum import Spectrum


class Replicates(NamedTuple):
    """The log-likelihoods of one K's runs, as Structure Harvester summarises them."""

    runs: int
    mean: float
    sd: float | None  # the sample standard deviation; None for one run


@dataclass(frozen=True)
class Evidence:
    """What is known of a set of fits. Finished runs of other programs give only a part of it."""

    logliks: Mapping[int, Sequence[float]]  # for each K, every run's log-likelihood
    noise: float = 0.0  # a difference of log-likelihoods up to this only reflects the optimiser's tolerance
    cv: Mapping[int, float] = field(default_factory=dict)  # each K's cross-validation error
    spectrum: Spectrum | None = None  # the genotypes' principal components
    size: tuple[int, int, int] | None = None  # N, the free frequencies of one cluster, and the number of observed calls
    sampled: bool = False  # whether the runs are a sampler's replicates, as opposed to an optimiser's restarts
    stated: Mapping[int, Replicates] = field(default_factory=dict)  # for tables that give means and not single runs
    cv_folds: Mapping[int, Sequence[float]] = field(default_factory=dict)  # for each K, the error in each fold
    data: Genotypes | None = None

    @property
    def best(self) -> dict[int, float]:
        """Each K's highest log-likelihood, or its mean where only that is known."""
        by_k = {k: each.mean for k, each in self.stated.items()} | {k: max(v) for k, v in self.logliks.items() if v}
        return dict(sorted(by_k.items()))

    @property
    def replicates(self) -> dict[int, Replicates]:
        """For each K, the number of runs and the mean and standard deviation of their log-likelihoods."""
        own = {
            k: Replicates(len(values), statistics.fmean(values), statistics.stdev(values) if values[1:] else None)
            for k, values in self.logliks.items()
            if values
        }
        return dict(sorted({**self.stated, **own}.items()))


@dataclass(frozen=True)
class Choice:
    """A criterion's value for each K where it has one, and its pick or the reason that there is none."""

    values: Mapping[int, float] = field(default_factory=dict)
    pick: int | None = None
    reason: str = ""
    # For each K, the standard error of its difference from the pick.
    errors: Mapping[int, float] = field(default_factory=dict)
    ties: tuple[int, ...] = ()  # the other Ks that the data cannot tell from the pick


NO_GENOTYPES = Choice(reason="It needs the genotypes themselves.")
