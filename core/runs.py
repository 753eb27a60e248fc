"""Finished runs of other programs, and what can be said about K from them alone."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.source import Source
from whichk.core.errors import InputError
from whichk.core.evidence import Evidence, Replicates

T = TypeVar("T")

OWN_SAMPLER, SAMPLERS_TABLE, OPTIMISERS_TABLE = "whichk's sampler", "a sampler's table", "an optimiser's table"
OPTIMISERS = ("ADMIXTURE", "fastmixture", "NGSadmix", "whichk", OPTIMISERS_TABLE)
WITHOUT_LOGLIK = ("Q file", "CLUMPP", "fastStructure")
UNLABELLED = "unlabelled"  # the group of individuals that a labels file leaves out


def is_ancestry(q: NDArray[np.floating], n_samples: int | None, k: int) -> bool:
    """Whether `q` is N × K proportions whose rows sum to 1, as far as six stored decimals allow."""
    if q.shape != (n_samples, k) or q.dtype.kind != "f" or not ((q >= 0) & (q <= 1 + 1e-6)).all():
        return False
    return bool((np.abs(q.sum(1) - 1) < 1e-3).all())


@dataclass(frozen=True, eq=False)
class Run:
    """One finished run at one K, with whatever its files give."""

    name: str
    program: str
    k: int
    q: NDArray[np.float64] | None = field(default=None, repr=False)  # N × K
    loglik: float | None = None  # for STRUCTURE, the estimated ln probability of the data
    cv_error: float | None = None
    marginal_likelihood: float | None = None  # fastStructure's bound per call, which is no log-likelihood
    count: int = 1  # above 1 for a table's row that summarises several runs; `loglik` is then their mean
    sd: float | None = None  # the standard deviation of those runs' log-likelihoods
    drifting: bool = False  # whether this is a chain that is known not to have converged


@dataclass(frozen=True, eq=False)
class Runs:
    """Runs on one data set, in order of K. The rows of every Q are in the order of `samples`."""

    runs: tuple[Run, ...] = field(repr=False)
    samples: tuple[str, ...] = field(repr=False)  # empty if no file tells the number of individuals
    labels: tuple[str, ...] | None = field(repr=False)
    n_samples: int | None
    n_snps: int | None
    notes: tuple[str, ...]
    by_order: bool = False  # the runs give no IDs, so `samples` are row numbers or come from a labels file
    label_notes: tuple[str, ...] = ()  # the `notes` about labels, which are replaced when the labels are
    source: Source = field(default_factory=lambda: Source("runs"))

    def by_k(self, value: Callable[[Run], T | None]) -> dict[int, list[T]]:
        """For each K, the values of the runs that have one."""
        values: dict[int, list[T]] = {}
        for run in self.runs:
            if (item := value(run)) is not None:
                values.setdefault(run.k, []).append(item)
        return values

    @property
    def are_sound(self) -> bool:
        """Whether every Q holds valid proportions. A stored result may have been damaged."""
        return all(run.q is None or is_ancestry(run.q, self.n_samples, run.k) for run in self.runs)

    @property
    def logliks(self) -> dict[int, list[float]]:
        return self.by_k(lambda run: run.loglik)

    @property
    def cv_errors(self) -> dict[int, float]:
        """Each K's cross-validation error, averaged over its runs."""
        return _means(self.by_k(lambda run: run.cv_error))

    @property
    def evidence(self) -> Evidence:
        # Any spread among a sampler's runs is real. An optimiser's runs differ by its tolerance.
        sampled = any(run.program not in (*OPTIMISERS, *WITHOUT_LOGLIK) for run in self.runs)
        single = self.by_k(lambda run: run.loglik if run.count == 1 else None)
        stated = {r.k: Replicates(r.count, r.loglik, r.sd) for r in self.runs if r.count > 1 and r.loglik is not None}
        return Evidence(single, 0.0 if sampled else 0.1, self.cv_errors, sampled=sampled, stated=stated)

    @property
    def marginal_likelihoods(self) -> dict[int, float]:
        """Each K's marginal likelihood, averaged over its runs."""
        return _means(self.by_k(lambda run: run.marginal_likelihood))


def _means(values: dict[int, list[float]]) -> dict[int, float]:
    return {k: statistics.fmean(numbers) for k, numbers in values.items()}


@dataclass(frozen=True)
class Puechmaille:
    """Puechmaille's estimators of K: MedMeaK, MaxMeaK, MedMedK and MaxMedK."""

    by_k: dict[str, dict[int, int]]
    picks: dict[str, int]  # the maximum over K


def puechmaille(runs: Runs, threshold: float = 0.5) -> Puechmaille:
    """Count the clusters in which some group's mean (Mea) or median (Med) membership exceeds `threshold`.

    Over a K's runs, take the median, rounded up, or the maximum. Unlabelled individuals are left out.
    """
    qs = runs.by_k(lambda run: run.q)
    labels = np.array(runs.labels or ())
    groups = [labels == name for name in set(runs.labels or ()) - {UNLABELLED}]
    if not qs or not groups:
        raise InputError("Puechmaille's estimators need labels, and runs with ancestry proportions.")
    by_k: dict[str, dict[int, int]] = {name: {} for name in ("MedMeaK", "MaxMeaK", "MedMedK", "MaxMedK")}
    for k, replicates in qs.items():
        stacked = np.stack(replicates)
        for name, centre in (("MeaK", np.mean), ("MedK", np.median)):
            highest = np.max([centre(stacked[:, group], axis=1) for group in groups], axis=0)
            counts = (highest > threshold).sum(1)
            by_k["Med" + name][k] = math.ceil(np.median(counts))
            by_k["Max" + name][k] = int(counts.max())
    return Puechmaille(by_k, {name: max(counts.values()) for name, counts in by_k.items()})
