"""The restarts of one K that survive their first few iterations, and how far each is then taken."""

from dataclasses import dataclass
from functools import partial

from whichk.core.admixture.align import alike
from whichk.core.admixture.ascent import MAX_ITERATIONS, Ascent, sparingly
from whichk.core.admixture.results import Fit

ROUNDS = (6, 8, 11, 15, 21, 29, 40, 56, 80, 110, 150, MAX_ITERATIONS)  # iterations after which ascents are compared
ABANDON_FROM = 15  # an ascent that fits only noise may be abandoned from this iteration on,
HORIZON = 10  # if this many more iterations at its present pace would still leave it below the best ascent
# Iterations at the full tolerance, in which weak structure that was taken for noise can still converge.
LOOSEN_FROM = 40


@dataclass(frozen=True)
class Noise:
    """Looser rules for a K beyond the significant PCs, where the likelihood is a plateau of near-equal optima."""

    ceiling: float  # a log-likelihood above this is more than noise can reach
    tolerance: float


class Restarts:
    """The ascents of one K, best first. Ascents that have become alike are replaced by the best of them.

    With `in_rounds`, they are compared again as they climb. That pays on large data, where a comparison costs far less
    than an iteration. With `leader_only`, an ascent that cannot catch up is abandoned at once, even if it fits real
    structure.
    """

    def __init__(
        self, runs: list[Ascent], *, in_rounds: bool = False, noise: Noise | None = None, leader_only: bool = False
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
        sparingly(lambda run: run.climb(until), self.distinct, self.leader.size)

    def so_far(self) -> Fit:
        """The best ascent's present fit, for the packed calls (see `one_k.in_terms_of`)."""
        best, logliks = self.leader, tuple(run.loglik for run in self.runs)
        return Fit(best.q, best.p, best.loglik, logliks, best.converged, best.iterations, ())

    def finish(self) -> Fit:
        """Climb to convergence, free the ascents' memory, and return the best fit."""
        if self._finished is None:
            if self._in_rounds:
                self._climb_in_rounds()
            else:
                sparingly(Ascent.climb, self.distinct, self.leader.size)
            self._finished, self.runs = self.so_far(), []
        return self._finished

    def _climb_in_rounds(self) -> None:
        """Climb in rounds. After each, merge the ascents that are alike, and abandon hopeless ones where allowed."""
        given_up: set[Ascent] = set()
        for until in ROUNDS:
            going = [run for run in self.distinct if not run.converged and run not in given_up]
            if len(self.distinct) == 1 and until < LOOSEN_FROM:
                continue
            before = {run: (run.loglik, run.iterations) for run in going}
            sparingly(partial(Ascent.climb, until=until), going, self.leader.size)
            self._merge()
            lead = self.leader.loglik
            noise = self._noise if self._noise and lead < self._noise.ceiling else None
            if self._leader_only or (noise and until >= ABANDON_FROM):
                for run, (loglik, iterations) in before.items():
                    if lead - run.loglik > HORIZON * (run.loglik - loglik) / (run.iterations - iterations):
                        given_up.add(run)
                    if noise and until >= LOOSEN_FROM:
                        run.tolerance = noise.tolerance

    def _merge(self) -> None:
        qs = {run: run.q for run in sorted(self.distinct, key=lambda run: run.loglik, reverse=True)}
        stands_for: dict[Ascent, Ascent] = {}
        for run, q in qs.items():
            firsts = dict.fromkeys(stands_for.values())
            stands_for[run] = next((first for first in firsts if alike(q, qs[first])), run)
        self.runs = [stands_for[run] for run in self.runs]
