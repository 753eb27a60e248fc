"""Criteria that compare the fits of different K."""

import math
import statistics
from collections.abc import Callable, Mapping

from whichk.core.choose.criteria import NO_GENOTYPES, Choice, Evidence, criterion

NO_LIKELIHOODS = Choice(reason="It needs log-likelihoods, and these runs have none.")
NO_NEIGHBOURS = Choice(reason="It needs log-likelihoods for three consecutive values of K.")
NO_BEND = "The log-likelihood has no bend: every Δ(K) is 0."
NO_REPLICATES = Choice(
    reason="It needs a sampler's replicates. An optimiser's restarts are none: they meet (sd = 0), "
    "or differ only by the local optimum that each found."
)
TIE = 2.0  # standard errors within which two cross-validation errors are not told apart


def gains(loglik: Mapping[int, float]) -> dict[int, float]:
    """L(K) − L(K−1), wherever both exist."""
    return {k: loglik[k] - loglik[k - 1] for k in loglik if k - 1 in loglik}


def second_differences(loglik: Mapping[int, float]) -> dict[int, float]:
    """The paper's equation 3, Δ(K) = |2·L(K) − L(K−1) − L(K+1)|, wherever both neighbours exist."""
    return {
        k: abs(2 * loglik[k] - loglik[k - 1] - loglik[k + 1]) for k in loglik if k - 1 in loglik and k + 1 in loglik
    }


def _is_straight(bends: Mapping[int, float], evidence: Evidence) -> bool:
    rounding = 1e-12 * max(map(abs, evidence.best.values()))
    return max(bends.values()) <= max(evidence.noise, rounding)


def _highest(values: Mapping[int, float]) -> Choice:
    return Choice(values, max(values, key=values.__getitem__))


@criterion(
    "ΔK",
    "Δ(K)",
    "Takes the sharpest bend in the log-likelihood. It can pick neither 1 nor Kmax.",
    interior=True,
    curve="Δ(K)",
)
def delta(evidence: Evidence) -> Choice:
    """The paper's equation 4."""
    if not evidence.best:
        return NO_LIKELIHOODS
    if not (bends := second_differences(evidence.best)):
        return NO_NEIGHBOURS
    return Choice(bends, reason=NO_BEND) if _is_straight(bends, evidence) else _highest(bends)


@criterion(
    "Evanno's ΔK",
    "Δ(K) / sd",
    "Divides the bend by the spread among a sampler's replicates, so they must differ.",
    interior=True,
    digits=3,
)
def evanno(evidence: Evidence) -> Choice:
    """Evanno, Regnaut and Goudet (2005), as Structure Harvester computes it."""
    if not (replicates := evidence.replicates):
        return NO_LIKELIHOODS
    if not evidence.sampled:
        return NO_REPLICATES
    if not (bends := second_differences({k: each.mean for k, each in replicates.items()})):
        return NO_NEIGHBOURS
    values = {k: bend / sd for k, bend in bends.items() if (sd := replicates[k].sd)}
    causes = {
        "there is only one run": [k for k in bends if replicates[k].sd is None],
        "all runs reach the same likelihood (sd = 0)": [k for k in bends if replicates[k].sd == 0],
    }
    if reasons := [f"at K = {', '.join(map(str, ks))} {cause}" for cause, ks in causes.items() if ks]:
        return Choice(values, reason=f"It is undefined: {'; '.join(reasons)}.")
    return Choice(values, reason=NO_BEND) if _is_straight(bends, evidence) else _highest(values)


@criterion(
    "Cross-validation",
    "CV error",
    "Takes the K that best predicts masked calls. Weak structure predicts little.",
    wins="lowest",
    digits=5,
    curve="CV error",
)
def cv(evidence: Evidence) -> Choice:
    """All Ks share their folds, so the error of a difference comes from the folds' own differences."""
    values, folds = dict(sorted(evidence.cv.items())), evidence.cv_folds
    if not values:
        return Choice(reason="No cross-validation was run.")
    if len(values) == 1:
        return Choice(values, reason="It needs errors for two or more values of K.")
    pick = min(values, key=values.__getitem__)
    errors = {
        k: statistics.stdev(a - b for a, b in zip(own, folds[pick], strict=True)) / math.sqrt(len(own))
        for k, own in folds.items()
    }
    ties = tuple(k for k, error in errors.items() if k != pick and values[k] - values[pick] <= TIE * error)
    return Choice(values, pick, errors=errors, ties=ties)


def _penalised(evidence: Evidence, cost: Callable[[int], float]) -> Choice:
    if evidence.size is None:
        return NO_GENOTYPES
    if evidence.sampled:
        return Choice(reason="It needs a maximised likelihood, which a sampler does not give.")
    n, frequencies, calls = evidence.size
    values = {k: cost(calls) * (k * frequencies + n * (k - 1)) - 2 * loglik for k, loglik in evidence.best.items()}
    if len(values) < 2:
        return Choice(values, reason="It needs two or more values of K.")
    return Choice(values, min(values, key=values.__getitem__))


@criterion(
    "AIC",
    "AIC",
    "Charges 2 per parameter, as if each were well determined and the loci unlinked.",
    wins="lowest",
    digits=0,
)
def aic(evidence: Evidence) -> Choice:
    return _penalised(evidence, lambda calls: 2)


@criterion(
    "BIC",
    "BIC",
    "Charges log(calls) per parameter: a heavy price, since each cluster adds N + L of them.",
    wins="lowest",
    digits=0,
)
def bic(evidence: Evidence) -> Choice:
    return _penalised(evidence, math.log)
