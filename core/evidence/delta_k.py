"""The second difference (the bend) of the log-likelihood over K: the paper's Δ(K), and Evanno's ΔK."""

from collections.abc import Mapping

from whichk.core.evidence import Choice, Evidence

NO_LIKELIHOODS = Choice(reason="It needs log-likelihoods, and these runs have none.")
NO_NEIGHBOURS = Choice(reason="It needs log-likelihoods for three consecutive values of K.")
NO_BEND = "The log-likelihood has no bend: every Δ(K) is 0."
NO_REPLICATES = Choice(
    reason="It needs a sampler's replicates. An optimiser's restarts are none: they meet (sd = 0), "
    "or differ only by the local optimum that each found."
)


def gains(loglik: Mapping[int, float]) -> dict[int, float]:
    """L(K) − L(K−1), wherever both exist."""
    return {k: loglik[k] - loglik[k - 1] for k in loglik if k - 1 in loglik}


def second_differences(loglik: Mapping[int, float]) -> dict[int, float]:
    """The paper's equation 3, Δ(K) = |2·L(K) − L(K−1) − L(K+1)|, wherever both neighbours exist."""
    return {
        k: abs(2 * loglik[k] - loglik[k - 1] - loglik[k + 1]) for k in loglik if k - 1 in loglik and k + 1 in loglik
    }


def _is_straight(bends: Mapping[int, float], evidence: Evidence) -> bool:
    """Whether every Δ(K) is within rounding error or the optimiser's tolerance."""
    rounding = 1e-12 * max(map(abs, evidence.best.values()))
    return max(bends.values()) <= max(evidence.noise, rounding)


def highest(values: Mapping[int, float]) -> Choice:
    """The choice of the K with the highest value."""
    return Choice(values, max(values, key=values.__getitem__))


def delta(evidence: Evidence) -> Choice:
    """The paper's equation 4: the K with the largest Δ(K), on each K's best log-likelihood."""
    if not evidence.best:
        return NO_LIKELIHOODS
    if not (bends := second_differences(evidence.best)):
        return NO_NEIGHBOURS
    return Choice(bends, reason=NO_BEND) if _is_straight(bends, evidence) else highest(bends)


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
    return Choice(values, reason=NO_BEND) if _is_straight(bends, evidence) else highest(values)
