"""The ascents of one K that outlast their brief try, and how far each of them is taken."""

from dataclasses import dataclass
from functools import partial

from whichk.core.admixture.align import alike
from whichk.core.admixture.ascent import MAX_ITERATIONS, Ascent, sparingly
from whichk.core.admixture.results import Fit

ROUNDS = (6, 8, 11, 15, 21, 29, 40, 56, 80, 110, 150, MAX_ITERATIONS)  # iterations after which ascents are compared
HEARING = 15  # iterations before an ascent on noise may be given up,
HORIZON = 10  # which it is when so many more, at its present pace, would not bring it to where the leader is
GRACE = 40  # iterations in which weak structure, mistaken for noise, can still converge in full


@dataclass(frozen=True)
class Noise:
    """For a K that the spectrum has no axis for. Its likelihood is a plateau with countless optima, all much alike."""

    ceiling: float  # a log-likelihood above this is more than noise can reach
    tolerance: float


class Restarts:
    """Best first. The first of several alike ascents stands for them all.

    `in_rounds` is for data on which a comparison costs far less than an iteration.
    """

    def __init__(self, runs: list[Ascent], *, in_rounds: bool = False, noise: Noise | None = None) -> None:
        self.runs, self._in_rounds, self._noise = runs, in_rounds, noise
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
        """In the packed calls' terms."""
        best, logliks = self.leader, tuple(run.loglik for run in self.runs)
        return Fit(best.q, best.p, best.loglik, logliks, best.converged, best.iterations, ())

    def finish(self) -> Fit:
        """The ascents are then let go."""
        if self._finished is None:
            if self._in_rounds:
                self._race()
            else:
                sparingly(Ascent.climb, self.distinct, self.leader.size)
            self._finished, self.runs = self.so_far(), []
        return self._finished

    def _race(self) -> None:
        given_up: set[Ascent] = set()
        for until in ROUNDS:
            going = [run for run in self.distinct if not run.converged and run not in given_up]
            if len(self.distinct) == 1 and until < GRACE:
                continue
            before = {run: (run.loglik, run.iterations) for run in going}
            sparingly(partial(Ascent.climb, until=until), going, self.leader.size)
            self._merge()
            lead = self.leader.loglik
            if self._noise and until >= HEARING and lead < self._noise.ceiling:
                for run, (loglik, iterations) in before.items():
                    if lead - run.loglik > HORIZON * (run.loglik - loglik) / (run.iterations - iterations):
                        given_up.add(run)
                    if until >= GRACE:
                        run.tolerance = self._noise.tolerance

    def _merge(self) -> None:
        qs = {run: run.q for run in sorted(self.distinct, key=lambda run: run.loglik, reverse=True)}
        stands_for: dict[Ascent, Ascent] = {}
        for run, q in qs.items():
            firsts = dict.fromkeys(stands_for.values())
            stands_for[run] = next((first for first in firsts if alike(q, qs[first])), run)
        self.runs = [stands_for[run] for run in self.runs]
