"""Criteria that compare the fits of different K."""

import math
import statistics
from collections.abc import Callable

from whichk.core.choose.criteria import NO_GENOTYPES, Choice, Evidence, criterion
from whichk.core.evidence.delta_k import delta, evanno

TIE = 2.0  # standard errors within which two cross-validation errors are not told apart


criterion(
    "ΔK",
    "Δ(K)",
    "Takes the sharpest bend in the log-likelihood. It can pick neither 1 nor Kmax.",
    interior=True,
    curve="Δ(K)",
)(delta)
criterion(
    "Evanno's ΔK",
    "Δ(K) / sd",
    "Divides the bend by the spread among a sampler's replicates, so they must differ.",
    interior=True,
    digits=3,
)(evanno)


@criterion(
    "Cross-validation",
    "CV error",
    "Takes the K that best predicts masked genotypes. Weak structure predicts little.",
    wins="lowest",
    digits=5,
    curve="CV error",
)
def cv(evidence: Evidence) -> Choice:
    """The K with the lowest cross-validation error, and the Ks that tie with it.

    All Ks share their folds, so the standard error of a difference comes from the folds' paired differences.
    """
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
    """An information criterion: −2 × log-likelihood, plus `cost(number of calls)` for each free parameter."""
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
    "Charges log(genotypes) per parameter: a heavy price, since each cluster adds N + L of them.",
    wins="lowest",
    digits=0,
)
def bic(evidence: Evidence) -> Choice:
    return _penalised(evidence, math.log)
