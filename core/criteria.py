"""Ways of choosing K: one small function each, in one registry."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from whichk.core.spectrum import Spectrum

TRACY_WIDOM_1_PERCENT = 2.0234


@dataclass(frozen=True)
class Evidence:
    """What is known of a set of fits. Finished runs of other programs give only a part of it."""

    logliks: Mapping[int, Sequence[float]]  # for each K, every replicate's log-likelihood
    noise: float = 0.0  # a spread among replicates up to this only reflects the optimiser's tolerance
    cv: Mapping[int, float] = field(default_factory=dict)
    spectrum: Spectrum | None = None
    size: tuple[int, int, int] | None = None  # N, L and the number of observed calls

    @property
    def best(self) -> dict[int, float]:
        return {k: max(values) for k, values in sorted(self.logliks.items()) if values}


@dataclass(frozen=True)
class Choice:
    """A criterion's value for each K where it has one, and its pick or the reason that there is none."""

    values: Mapping[int, float] = field(default_factory=dict)
    pick: int | None = None
    reason: str = ""


@dataclass(frozen=True)
class Criterion:
    title: str
    measure: str  # what its values are
    assumes: str
    rule: Callable[[Evidence], Choice]
    threshold: float | None = None  # the value that counts as significant, where there is one


CRITERIA: dict[str, Criterion] = {}
Rule = Callable[[Evidence], Choice]

NO_LIKELIHOODS = Choice(reason="It needs log-likelihoods, and these runs have none.")
NO_NEIGHBOURS = Choice(reason="It needs log-likelihoods for three consecutive values of K.")
NO_NOISE = Choice(reason="The eigenvalues show no noise to compare with, as when individuals are duplicates.")
NO_GENOTYPES = Choice(reason="It needs the genotypes themselves.")


def criterion(title: str, measure: str, assumes: str, threshold: float | None = None) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        CRITERIA[rule.__name__] = Criterion(title, measure, assumes, rule, threshold)
        return rule

    return register


def second_differences(loglik: Mapping[int, float]) -> dict[int, float]:
    """The paper's equation 3, Δ(K) = |2·L(K) − L(K−1) − L(K+1)|, wherever both neighbours exist."""
    return {
        k: abs(2 * loglik[k] - loglik[k - 1] - loglik[k + 1]) for k in loglik if k - 1 in loglik and k + 1 in loglik
    }


def _highest(values: Mapping[int, float]) -> Choice:
    return Choice(values, max(values, key=values.__getitem__))


def _lowest(values: Mapping[int, float]) -> Choice:
    return Choice(values, min(values, key=values.__getitem__))


@criterion("ΔK", "Δ(K)", "Takes the sharpest bend in the log-likelihood. It can pick neither 1 nor Kmax.")
def delta(evidence: Evidence) -> Choice:
    """The paper's equation 4."""
    if not evidence.best:
        return NO_LIKELIHOODS
    bends = second_differences(evidence.best)
    return _highest(bends) if bends else NO_NEIGHBOURS


@criterion("Evanno's ΔK", "Δ(K) / sd", "Divides the bend by the spread among replicates, so replicates must differ.")
def evanno(evidence: Evidence) -> Choice:
    """Evanno, Regnaut and Goudet (2005), as Structure Harvester computes it."""
    if not evidence.best:
        return NO_LIKELIHOODS
    runs = evidence.logliks
    bends = second_differences({k: statistics.fmean(runs[k]) for k in evidence.best})
    if not bends:
        return NO_NEIGHBOURS
    spread = {k: statistics.stdev(runs[k]) for k in bends if len(runs[k]) > 1}
    values = {k: bends[k] / sd for k, sd in spread.items() if sd > evidence.noise}
    causes = {
        "there is only one run": [k for k in bends if k not in spread],
        "all runs reach the same likelihood (sd = 0)": [k for k in spread if k not in values],
    }
    reasons = [f"at K = {', '.join(map(str, ks))} {cause}" for cause, ks in causes.items() if ks]
    return Choice(values, reason=f"It is undefined: {'; '.join(reasons)}.") if reasons else _highest(values)


@criterion(
    "Cross-validation",
    "CV error",
    "Takes the K that best predicts masked calls. Weak structure predicts little.",
)
def cv(evidence: Evidence) -> Choice:
    if not evidence.cv:
        return Choice(reason="No cross-validation was run.")
    if len(evidence.cv) == 1:
        return Choice(evidence.cv, reason="It needs errors for two or more values of K.")
    return _lowest(dict(sorted(evidence.cv.items())))


def _penalised(evidence: Evidence, cost: Callable[[int], float]) -> Choice:
    if evidence.size is None:
        return NO_GENOTYPES
    n, n_snps, calls = evidence.size
    values = {k: cost(calls) * (k * n_snps + n * (k - 1)) - 2 * loglik for k, loglik in evidence.best.items()}
    return _lowest(values) if len(values) > 1 else Choice(values, reason="It needs two or more values of K.")


@criterion("AIC", "AIC", "Charges 2 per parameter, as if each were well determined and the SNPs unlinked.")
def aic(evidence: Evidence) -> Choice:
    return _penalised(evidence, lambda calls: 2)


@criterion("BIC", "BIC", "Charges log(calls) per parameter: a heavy price, since each cluster adds N + L of them.")
def bic(evidence: Evidence) -> Choice:
    return _penalised(evidence, math.log)


@criterion(
    "Tracy–Widom",
    "test statistic",
    "Counts significant principal components. Relatives and linked SNPs count as structure.",
    TRACY_WIDOM_1_PERCENT,
)
def tracy_widom(evidence: Evidence) -> Choice:
    """Patterson, Price and Reich (2006), at the 1 % level."""
    if evidence.spectrum is None:
        return NO_GENOTYPES
    spectrum = evidence.spectrum
    if spectrum.is_degenerate:
        return NO_NOISE
    r, s1, s2 = spectrum.rank, spectrum.total, spectrum.total_squares
    values: dict[int, float] = {}
    for k, top in enumerate(spectrum.values.tolist(), start=2):
        if r < 3 or r * s2 <= s1**2 * (1 + 1e-6):
            break
        n = (r + 2) * s1**2 / (r * s2 - s1**2)
        if n <= 1:
            break
        a = math.sqrt(n - 1) + math.sqrt(r)
        values[k] = (r * top / s1 - a * a / n) / (a / n * (1 / math.sqrt(n - 1) + 1 / math.sqrt(r)) ** (1 / 3))
        r, s1, s2 = r - 1, s1 - top, s2 - top**2
    if not values:
        return Choice(reason="There are too few individuals or variable SNPs.")
    pick = next((k - 1 for k, x in values.items() if x <= TRACY_WIDOM_1_PERCENT), None)
    return Choice(values, pick, "" if pick else f"All {len(values)} leading axes are significant.")


def gap_reach(spectrum: Spectrum) -> int:
    """The most axes that the eigen-gap can count: its regression needs five eigenvalues beyond them."""
    # The lower half of a short spectrum falls toward its other edge, where the regression does not hold.
    return min(len(spectrum.values) - 5, spectrum.rank // 2)


@criterion(
    "Eigen-gap",
    "gap / threshold",
    "Counts principal components that stand clear of the noise's edge, which it estimates from the data.",
    1.0,
)
def eigen_gap(evidence: Evidence) -> Choice:
    """Onatski (2010), the edge-distribution estimator."""
    if evidence.spectrum is None:
        return NO_GENOTYPES
    if evidence.spectrum.is_degenerate:
        return NO_NOISE
    eigenvalues = evidence.spectrum.values
    most = min(max(12, *evidence.logliks), gap_reach(evidence.spectrum))
    if most < 2:
        return Choice(reason="There are too few individuals or variable SNPs.")
    gaps = -np.diff(eigenvalues[: most + 1])
    visited = [most]
    while visited[-1] not in visited[:-1]:
        r = visited[-1]
        position = np.arange(r, r + 5) ** (2 / 3)
        position -= position.mean()
        threshold = 2 * abs(position @ eigenvalues[r : r + 5]) / (position @ position)
        visited.append(int(np.flatnonzero(gaps >= threshold).max(initial=-1)) + 1)
    if not threshold > 1e-6 * eigenvalues[0]:
        return NO_NOISE
    return Choice(dict(enumerate((gaps / threshold).tolist(), start=2)), visited[-1] + 1)


@dataclass(frozen=True)
class Selection:
    """Every criterion's answer."""

    loglik: Mapping[int, float]  # the best of each K
    choices: Mapping[str, Choice]

    @property
    def picks(self) -> dict[str, int | None]:
        return {name: choice.pick for name, choice in self.choices.items()}

    def table(self, ks: Sequence[int]) -> list[dict[str, float | None]]:
        """One row per K: `k`, `loglik`, and each criterion's value or None."""
        return [
            {"k": k, "loglik": self.loglik.get(k)} | {name: c.values.get(k) for name, c in self.choices.items()}
            for k in ks
        ]


class HasEvidence(Protocol):
    @property
    def evidence(self) -> Evidence: ...


def choose_k(fits: HasEvidence | Evidence) -> Selection:
    """Apply every criterion to the result of `fit_admixture` or of `read_runs`."""
    evidence = fits if isinstance(fits, Evidence) else fits.evidence
    return Selection(evidence.best, {name: each.rule(evidence) for name, each in CRITERIA.items()})
