"""One start's climb to an optimum of the likelihood. It can be paused, compared and continued."""

import time

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture import kernels
from whichk.core.admixture.kernels import BEST, CALM, COUNTERS, HALVES, ITERATIONS, KEEP_FROM, PATIENCE, STEP, STREAK
from whichk.core.admixture.newton import new_scratch
from whichk.core.admixture.packed import LOW, Packed, Tiles, empty_rows, from_tiles, to_tiles
from whichk.core.runtime.scheduler import CORES, checkpoint, spread

MAX_ITERATIONS = 2000
SETTLED = 5  # iterations after which the Hessians change slowly enough to be reused
BURST = 60_000_000  # calls × clusters between checkpoints: about 10 ms
TASK = 800_000  # calls × clusters in a pair of tasks, each of which takes about 25 µs
NAP = 5e-5  # seconds for which a thread that waits in vain leaves its core to the system


class Ascent:
    """Values are those of the packed calls: diploid, counting the minor allele."""

    def __init__(self, packed: Packed, q: NDArray[np.floating], p: NDArray[np.floating], tolerance: float) -> None:
        """Start from `q` (N × K) and `p` (K × L). It ends when iterations gain less than `tolerance`."""
        self.packed, self.tolerance = packed, tolerance
        q = np.maximum(q, LOW)
        self._q = to_tiles(q.T / q.sum(1), 4, 1 / len(p))
        self._p = to_tiles(p, 2, 0.5)
        self._logliks = np.zeros(HALVES * self._q.shape[1])
        self._counters = np.zeros(COUNTERS)
        self._counters[[BEST, STEP]] = -np.inf, 1
        self._k, self._cost = len(p), packed.n_samples * p.size

    @property
    def loglik(self) -> float:
        return float(self._counters[BEST])

    @property
    def iterations(self) -> int:
        return int(self._counters[ITERATIONS])

    @property
    def converged(self) -> bool:
        return bool(self._counters[CALM] >= PATIENCE)

    @property
    def q(self) -> NDArray[np.float64]:
        q = from_tiles(self._q[3], self.packed.n_samples)
        return (q / q.sum(0)).T

    @property
    def p(self) -> NDArray[np.float64]:
        return from_tiles(self._best_p, len(self.packed.frequency))

    def climb(self, until: int = MAX_ITERATIONS) -> "Ascent":
        """Go on until convergence, or until this many iterations have been made in all. Free cores join in."""
        if self.converged:
            return self
        packed, q, p, k = self.packed, self._q, self._p, self._k
        hessians, moments = empty_rows(p.shape[1], k * (k + 1) // 2), self._room_for_moments()  # freed in a pause
        self._counters[KEEP_FROM] = max(SETTLED, self.iterations)
        state = (packed.by_snp, packed.by_individual, hessians, moments, q, p, self._logliks, self._counters)
        tasks = 2 * (1 + self._cost // TASK)
        parts = (min(len(hessians), tasks), min(len(moments), tasks), min(q.shape[1], CORES))
        board, budget = np.zeros(2, np.int64), max(sum(parts) * BURST // self._cost, 1)

        def work(seat: int) -> None:
            scratch = new_scratch(k)
            while self.iterations < until and not self.converged:
                checkpoint()
                if kernels.iterate(*state, self.tolerance, until, board, parts, seat, budget, scratch):
                    time.sleep(NAP)

        spread(work, range(min(CORES, *parts[:2])))
        return self

    def loglik_of(self, other: Packed) -> float:
        """The log-likelihood that this ascent's best point gives to other calls of the same individuals."""
        state = (other.by_individual, self._q[3], self._best_p, False, self._room_for_moments(), self._logliks)
        parts = 1 + 4 * self._cost // BURST
        spread(lambda part: kernels.gather(*state, part, parts, new_scratch(self._k)), range(parts))
        return float(self._logliks.sum())

    @property
    def _best_p(self) -> Tiles:
        return self._p[0 if self._counters[STREAK] else 1]

    def _room_for_moments(self) -> Tiles:
        """For Q's gradient and Hessian, which have K − 1 dimensions."""
        return empty_rows(len(self._logliks), (self._k - 1) * (self._k + 2) // 2)
