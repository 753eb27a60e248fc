"""One start's climb to an optimum of the likelihood. It can be paused, compared and continued."""

import time

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture import kernels
from whichk.core.admixture.kernels import BEST, CALM, COUNTERS, ITERATIONS, KEEP_FROM, LOW, PATIENCE, STEP, Tiles
from whichk.core.admixture.packed import Packed, from_tiles, to_tiles
from whichk.core.work import CORES, checkpoint, spread

MAX_ITERATIONS = 2000
SETTLED = 5  # iterations after which the Hessians change slowly enough to be reused
BURST = 60_000_000  # calls × clusters between checkpoints: about 10 ms
TASK = 400_000  # calls × clusters that a thread takes on at a time: about 25 µs
NAP = 5e-5  # seconds for which a thread that waits in vain leaves its core to the system


class Ascent:
    """Values are those of the packed calls: diploid, counting the minor allele."""

    def __init__(self, packed: Packed, q: NDArray[np.floating], p: NDArray[np.floating], tolerance: float) -> None:
        """Start from `q` (N × K) and `p` (K × L). It ends when iterations gain less than `tolerance`."""
        self.packed, self.tolerance = packed, tolerance
        q = np.maximum(q, LOW)
        self._q = to_tiles(q.T / q.sum(1), 4, 1 / len(p))
        self._p = to_tiles(p, 2, 0.5)
        self._logliks = np.zeros(self._q.shape[1])
        self._counters = np.zeros(COUNTERS)
        self._counters[[BEST, STEP]] = -np.inf, 1
        self._cost = packed.n_samples * p.size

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
        return from_tiles(self._p[1], len(self.packed.frequency))

    def climb(self, until: int = MAX_ITERATIONS) -> "Ascent":
        """Go on until convergence, or until this many iterations have been made in all. Free cores join in."""
        packed, q, p = self.packed, self._q, self._p
        hessians = (_room_for_hessians(p[0], False), _room_for_hessians(q[0], True))  # a paused ascent holds none
        self._counters[KEEP_FROM] = max(SETTLED, self.iterations)
        state = (packed.by_snp, packed.by_individual, hessians, q, p, self._logliks, self._counters, self.tolerance)
        board, parts = np.zeros(2, np.int64), (self._parts(p[0]), self._parts(q[0]))
        budget = max(sum(parts) * BURST // self._cost, 1)

        def work(_: int) -> None:
            while self.iterations < until and not self.converged:
                checkpoint()
                if kernels.iterate(*state, until, board, parts, budget):
                    time.sleep(NAP)

        spread(work, range(min(CORES, *parts)))
        return self

    def loglik_of(self, other: Packed) -> float:
        """The log-likelihood that this ascent's best point gives to other calls of the same individuals."""
        q, parts = self._q[3].copy(), 1 + 4 * self._cost // BURST
        state = (other.by_individual, q, self._p[1], True, _room_for_hessians(q, True), np.zeros(COUNTERS))
        spread(lambda part: kernels.newton(*state, part, parts, self._logliks), range(parts))
        return float(self._logliks.sum())

    def _parts(self, tiles: Tiles) -> int:
        return min(len(tiles), 1 + self._cost // TASK)


def _room_for_hessians(tiles: Tiles, is_q: bool) -> Tiles:
    count, k, width = tiles.shape
    size = k - is_q
    return np.empty((count, size * (size + 1) // 2, width), np.float32)
