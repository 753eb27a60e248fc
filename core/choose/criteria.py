"""What a criterion is: a function from evidence to a choice, registered with what pages and reports say of it."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from whichk.core.data.genotypes import Genotypes
from whichk.core.data.spectrum import Spectrum


class Replicates(NamedTuple):
    """The log-likelihoods of one K's runs, as Structure Harvester sums them up."""

    runs: int
    mean: float
    sd: float | None  # with n − 1; None for one run


@dataclass(frozen=True)
class Evidence:
    """What is known of a set of fits. Finished runs of other programs give only a part of it."""

    logliks: Mapping[int, Sequence[float]]  # for each K, every run's log-likelihood
    noise: float = 0.0  # a difference of log-likelihoods up to this only reflects the optimiser's tolerance
    cv: Mapping[int, float] = field(default_factory=dict)
    spectrum: Spectrum | None = None
    size: tuple[int, int, int] | None = None  # N, the free frequencies of a cluster, and the observed calls
    sampled: bool = False  # whether the runs are a sampler's replicates, as opposed to an optimiser's restarts
    stated: Mapping[int, Replicates] = field(default_factory=dict)  # where a table gives these and not the runs
    cv_folds: Mapping[int, Sequence[float]] = field(default_factory=dict)  # each fold's error, in one order
    data: Genotypes | None = None

    @property
    def best(self) -> dict[int, float]:
        found = {k: each.mean for k, each in self.stated.items()} | {k: max(v) for k, v in self.logliks.items() if v}
        return dict(sorted(found.items()))

    @property
    def replicates(self) -> dict[int, Replicates]:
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
    errors: Mapping[int, float] = field(default_factory=dict)  # the standard error of each value less the pick's
    ties: tuple[int, ...] = ()  # the other Ks that the data cannot tell from the pick


Rule = Callable[[Evidence], Choice]


@dataclass(frozen=True)
class Criterion:
    rule: Rule
    title: str
    measure: str  # what its values are
    assumes: str
    wins: Literal["highest", "lowest"] = "highest"
    threshold: float | None = None  # where values are tests: the one that counts as significant
    interior: bool = False  # whether it has no value at the first and the last K
    curve: str = ""  # its curve's title, if that is not its own
    digits: int = 1  # decimals worth showing


CRITERIA: dict[str, Criterion] = {}
NOT_REACHED = Choice(reason="The analysis has not reached it.")  # as read in an unfinished result
NO_GENOTYPES = Choice(reason="It needs the genotypes themselves.")


def criterion(title: str, measure: str, assumes: str, **shown: Any) -> Callable[[Rule], Rule]:
    """Register a rule under its own name. `shown` are further fields of `Criterion`."""

    def register(rule: Rule) -> Rule:
        CRITERIA[rule.__name__] = Criterion(rule, title, measure, assumes, **shown)
        return rule

    return register
