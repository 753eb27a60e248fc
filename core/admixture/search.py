"""The search for the best optimum of one K: many starts get a brief try, and the best go on."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture.align import alike
from whichk.core.admixture.ascent import Ascent, sparingly
from whichk.core.admixture.packed import Packed, pack
from whichk.core.admixture.results import Fit
from whichk.core.admixture.starts import Matrix, Start, starts, unions
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.spectrum import Spectrum, spectrum
from whichk.core.runtime.scheduler import together

CANDIDATES = 4  # starts that are tried briefly, for each further one that is run to the end
TRIAL = 4  # iterations of that brief try
TRIALS_AT_ONCE = 2  # on wide data: one start is made while another is tried
LEAD = 14  # iterations after which a K's leader is settled enough to seed the next K, where that K is not plain


class Restarts:
    """The ascents of one K that go on to the end, best first. The first of several alike ones stands for them all."""

    def __init__(self, runs: list[Ascent]) -> None:
        self.runs: list[Ascent] = []
        qs = {run: run.q for run in runs}
        for run in runs:
            self.runs.append(next((first for first in self.distinct if alike(qs[run], qs[first])), run))

    @property
    def distinct(self) -> list[Ascent]:
        return list(dict.fromkeys(self.runs))

    @property
    def leader(self) -> Ascent:
        return max(self.runs, key=lambda run: run.loglik)

    def climb(self, until: int) -> None:
        sparingly(lambda run: run.climb(until), self.distinct, self.leader.size)

    def finish(self) -> Fit:
        """In the packed calls' terms, with P still in float32. The ascents are then let go."""
        sparingly(Ascent.climb, self.distinct, self.leader.size)
        best, logliks, self.runs = self.leader, tuple(run.loglik for run in self.runs), []
        p: NDArray[Any] = best.p
        return Fit(best.q, p, best.loglik, logliks, best.converged, best.iterations, ())


@dataclass(eq=False)
class _Trial:
    run: Ascent | None  # None once it has lost, since its P is large
    loglik: float = -np.inf
    q: Matrix | None = None


@dataclass(frozen=True, eq=False)
class Search:
    packed: Packed
    axes: Spectrum
    restarts: int
    seed: int
    tolerance: float

    @classmethod
    def of(cls, data: Genotypes, restarts: int, seed: int, tolerance: float) -> "Search":
        _ = data.frequency  # once, before two threads both ask for it
        axes, packed = together(lambda: spectrum(data), lambda: pack(data))
        return cls(packed, axes, restarts, seed, tolerance)

    @property
    def pooled(self) -> Start:
        """The fit of K = 1."""
        return np.ones((self.packed.n_samples, 1)), self.packed.frequency[None]

    def above(self, below: Start) -> Restarts:
        """The best starts with one cluster more than `below`, after their brief try."""
        k, further = len(below[1]) + 1, self.restarts - 1
        supply = starts(self.axes, self.packed.frequency, *below, np.random.default_rng([self.seed, k]))
        if self._is_plain(k):
            trials = self._try_out(k, supply, self.restarts, [])
        else:
            trials = self._try_out(k, supply, 2 + CANDIDATES * further, [])
            joined = unions(*below, [trial.q for trial in trials[: 2 * self.restarts] if trial.q is not None])
            trials = self._try_out(k, joined, further, trials)
        return Restarts([trial.run for trial in trials if trial.run])

    def settle(self, k: int, restarts: Restarts) -> Start:
        """The leader, once it is good enough to start K + 1 from."""
        if not self._is_plain(k):
            restarts.climb(LEAD)
        return restarts.leader.q, restarts.leader.p.astype(np.float64)

    def _is_plain(self, k: int) -> bool:
        """Where K − 1 axes stand far above the rest, the optimum is soon reached and there is little to search for."""
        values = self.axes.values
        return len(values) >= k and values[k - 2] > 2 * values[k - 1]

    def _try_out(self, k: int, supply: Iterator[Start], count: int, trials: list[_Trial]) -> list[_Trial]:
        """`trials` and up to `count` more, best first. Ties keep their order.

        A start is made only when a core is ready for it, and is dropped as soon as enough others have beaten it.
        """
        lock = threading.Lock()

        def ranked() -> list[_Trial]:
            return sorted(trials, key=lambda trial: trial.loglik, reverse=True)

        def attempt(_: int) -> None:
            with lock:
                if (start := next(supply, None)) is None:
                    return
                trials.append(trial := _Trial(run := Ascent(self.packed, *start, self.tolerance)))
                del start
            q = run.climb(TRIAL).q
            with lock:
                trial.loglik, trial.q = run.loglik, q
                for loser in [each for each in ranked() if each.q is not None][self.restarts :]:
                    loser.run = None

        sparingly(attempt, range(count), k * len(self.packed.frequency), TRIALS_AT_ONCE)
        return ranked()
