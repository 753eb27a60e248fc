"""One start's climb to an optimum of the likelihood. It can be paused, compared and continued."""

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture import kernels
from whichk.core.admixture.kernels import BEST, CALM, COUNTERS, ITERATIONS, KEEP_FROM, LOW, PATIENCE, STEP, Planes, Tiles
from whichk.core.admixture.packed import Packed, from_tiles, to_tiles
from whichk.core.work import checkpoint, core_is_free, spread

MAX_ITERATIONS = 2000
SETTLED = 5  # iterations after which the Hessians change slowly enough to be reused
BURST = 60_000_000  # calls × clusters between checkpoints: about 10 ms
SPLIT_FROM = 8_000_000  # calls × clusters from which sharing one iteration among threads pays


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
        """Go on until convergence, or until this many iterations have been made in all."""
        packed, q, p, counters = self.packed, self._q, self._p, self._counters
        state = (q, p, self._logliks, counters, self.tolerance)
        hessians = (_room_for_hessians(p[0], False), _room_for_hessians(q[0], True))  # a paused ascent holds none
        counters[KEEP_FROM] = max(SETTLED, self.iterations)
        while self.iterations < until and not self.converged:
            checkpoint()
            if self._cost > BURST or (self._cost > SPLIT_FROM and core_is_free()):
                self._newton(packed.by_snp, p[0], q[0], False, hessians[0], counters)
                self._newton(packed.by_individual, q[0], p[0], True, hessians[1], counters)
                kernels.review(*state)
            else:
                stop = min(until, self.iterations + BURST // self._cost)
                kernels.iterate(packed.by_snp, packed.by_individual, hessians, *state, stop)
        return self

    def loglik_of(self, other: Packed) -> float:
        """The log-likelihood that this ascent's best point gives to other calls of the same individuals."""
        q = self._q[3].copy()
        self._newton(other.by_individual, q, self._p[1], True, _room_for_hessians(q, True), np.zeros(COUNTERS))
        return float(self._logliks.sum())

    def _newton(self, planes: Planes, own: Tiles, *rest: object) -> None:
        """`kernels.newton` on all tiles, shared among the free cores."""
        parts = min(len(own), max(4, 8 * self._cost // BURST))
        edges = [len(own) * part // parts for part in range(parts + 1)]
        spread(lambda i: kernels.newton(planes, own, *rest, edges[i], edges[i + 1], self._logliks), range(parts))


def _room_for_hessians(tiles: Tiles, is_q: bool) -> Tiles:
    count, k, width = tiles.shape
    size = k - is_q
    return np.empty((count, size * (size + 1) // 2, width), np.float32)
