"""Whether the chains converged, and whether Evanno's pick depends on one that did not.

Chains are judged by their log-likelihood, which determines ln P(D) and is unaffected by label switching.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whichk.core.evidence import Evidence
from whichk.core.evidence.delta_k import evanno
from whichk.core.structure.results import FEWEST, Chain, StructureRuns

APART = 1.0  # chains further apart than this many standard deviations of the log-likelihood are in different modes


@dataclass(frozen=True)
class Convergence:
    """The convergence diagnostics of a set of chains, which are listed by name. Kept steps follow the burn-in."""

    rhat: Mapping[int, float]  # split R-hat of each K's log-likelihoods: near 1 where the chains agree
    drifting: tuple[str, ...]  # still moving during the kept steps, which inflates the variance and lowers ln P(D)
    elsewhere: tuple[str, ...]  # steady, but at a different log-likelihood than most chains of their K: another mode
    unjudged: tuple[str, ...]  # with too few kept steps to tell
    pick: int | None  # Evanno's pick from all chains
    pick_without: int | None  # Evanno's pick without the unsettled chains
    decisive: tuple[str, ...]  # if the two picks differ, the fewest unsettled chains whose removal changes the pick

    @property
    def unsettled(self) -> tuple[str, ...]:
        """The chains that are drifting or in another mode."""
        return self.drifting + self.elsewhere


def judge_convergence(runs: StructureRuns) -> Convergence:
    """Find the unsettled chains, and whether leaving them out changes the K that Evanno's ΔK picks."""
    traces = {chain.name: chain.kept_loglik for chain in runs.chains}
    judged = [chain for chain in runs.chains if len(traces[chain.name]) >= FEWEST]
    drifting = [chain.name for chain in judged if chain.drifting]
    rhat, elsewhere = {}, []
    for k in dict.fromkeys(chain.k for chain in judged):
        chains_of_k = [chain for chain in judged if chain.k == k]
        rhat[k] = split_rhat([traces[chain.name] for chain in chains_of_k])
        elsewhere += _in_other_modes([chain for chain in chains_of_k if chain.name not in drifting])

    def pick(without: Collection[str]) -> int | None:
        logliks = runs.by_k(lambda run: None if run.name in without else run.loglik)
        return evanno(Evidence(logliks, sampled=True)).pick

    unsettled = drifting + elsewhere
    with_all, without_any = pick(()), pick(unsettled)
    decisive = []
    if with_all not in (None, without_any):
        # Try removing single chains, then all unsettled chains of one K, then all unsettled chains.
        singles = [[name] for name in unsettled]
        by_k = list(runs.by_k(lambda run: run.name if run.name in unsettled else None).values())
        for groups in (singles, by_k, [unsettled]):
            if decisive := [name for group in groups if pick(group) != with_all for name in group]:
                break
    unjudged = tuple(name for name, trace in traces.items() if len(trace) < FEWEST)
    return Convergence(rhat, tuple(drifting), tuple(elsewhere), unjudged, with_all, without_any, tuple(decisive))


def split_rhat(traces: Sequence[NDArray[np.float64]]) -> float:
    """Gelman and Rubin's R-hat, with each chain's halves taken as two chains, so that a trend also raises it."""
    n = min(map(len, traces)) // 2
    halves = np.concatenate([trace[: 2 * n].reshape(2, n) for trace in traces])
    within, between = halves.var(1, ddof=1).mean(), halves.mean(1).var(ddof=1)
    return math.sqrt((n - 1) / n + between / within) if within else 1.0


def _in_other_modes(steady: Sequence[Chain]) -> list[str]:
    """The names of the chains whose mean log-likelihood is far from the main level.

    The main level is set by the chain with the most others near it, and in a tie by the highest log-likelihood.
    """
    if not steady:
        return []
    levels = np.array([chain.mean_loglik for chain in steady])
    margin = APART * math.sqrt(np.median([chain.variance_loglik for chain in steady]))
    near = np.abs(levels[:, None] - levels) <= margin
    main = np.median(levels[near[np.lexsort((levels, near.sum(1)))[-1]]])
    return [chain.name for chain, level in zip(steady, levels, strict=True) if abs(level - main) > margin]
