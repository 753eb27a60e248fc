"""The restarts of one K that survive their first few iterations, and the rules for taking each to convergence."""

from dataclasses import dataclass
from functools import partial

from whichk.core.admixture.align import alike
from whichk.core.admixture.ascent import MAX_ITERATIONS, Ascent, map_within_memory
from whichk.core.admixture.results import Fit

ROUNDS = (6, 8, 11, 15, 21, 29, 40, 56, 80, 110, 150, MAX_ITERATIONS)  # iterations after which ascents are compared
ABANDON_FROM = 15  # an ascent that fits only noise may be abandoned from this iteration on,
HORIZON = 10  # if this many more iterations at its present pace would still leave it below the best ascent
# The looser tolerance applies only from this iteration on, so that weak structure that was mistaken for noise can
# converge first.
LOOSEN_FROM = 40


@dataclass(frozen=True)
class NoiseRules:
    """Looser rules for a K beyond the significant PCs, where the likelihood is a plateau of near-equal optima."""

    ceiling: float  # the highest log-likelihood that fitting only noise can reach
    tolerance: float


class Restarts:
    """The ascents of one K, best first. Ascents that have become alike are replaced by the best of them.

    With `in_rounds`, the ascents are compared again as they climb, which pays on large data, where a comparison costs
    far less than an iteration. With `leader_only`, an ascent that cannot catch up with the best one is abandoned at
    once, even if it fits real structure.
    """

    def __init__(
        self, runs: list[Ascent], *, in_rounds: bool = False, noise: NoiseRules | None = None, leader_only: bool = False
    ) -> None:
        self.runs, self._in_rounds, self._noise, self._leader_only = runs, in_rounds, noise, leader_only
        self._finished: Fit | None = None
        self._merge()

    @property
    def distinct(self) -> list[Ascent]:
        return list(dict.fromkeys(self.runs))

    @property
    def leader(self) -> Ascent:
        return max(self.runs, key=lambda run: run.loglik)

    def climb(self, until: int) -> None:
        map_within_memory(lambda run: run.climb(until), self.distinct, self.leader.size)

    def so_far(self) -> Fit:
        """The best ascent's present fit, for the packed calls (see `one_k.for_original_calls`)."""
        best, logliks = self.leader, tuple(run.loglik for run in self.runs)
        return Fit(best.q, best.p, best.loglik, logliks, best.converged, best.iterations, ())

    def finish(self) -> Fit:
        """Climb to convergence, free the ascents' memory, and return the best fit."""
        if self._finished is None:
            if self._in_rounds:
                self._climb_in_rounds()
            else:
                map_within_memory(Ascent.climb, self.distinct, self.leader.size)
            self._finished, self.runs = self.so_far(), []
        return self._finished

    def _climb_in_rounds(self) -> None:
        """Climb in rounds. After each, merge the ascents that are alike, and abandon hopeless ones where allowed."""
        given_up: set[Ascent] = set()
        for until in ROUNDS:
            running = [run for run in self.distinct if not run.converged and run not in given_up]
            if len(self.distinct) == 1 and until < LOOSEN_FROM:
                continue
            before = {run: (run.loglik, run.iterations) for run in running}
            map_within_memory(partial(Ascent.climb, until=until), running, self.leader.size)
            self._merge()
            best_loglik = self.leader.loglik
            noise = self._noise if self._noise and best_loglik < self._noise.ceiling else None
            if self._leader_only or (noise and until >= ABANDON_FROM):
                for run, (loglik, iterations) in before.items():
                    if best_loglik - run.loglik > HORIZON * (run.loglik - loglik) / (run.iterations - iterations):
                        given_up.add(run)
                    if noise and until >= LOOSEN_FROM:
                        run.tolerance = noise.tolerance

    def _merge(self) -> None:
        """Replace each ascent by the best one that is alike, so that a shared optimum is climbed only once."""
        qs = {run: run.q for run in sorted(self.distinct, key=lambda run: run.loglik, reverse=True)}
        representative: dict[Ascent, Ascent] = {}
        for run, q in qs.items():
            representatives = dict.fromkeys(representative.values())
            representative[run] = next((first for first in representatives if alike(q, qs[first])), run)
        self.runs = [representative[run] for run in self.runs]
