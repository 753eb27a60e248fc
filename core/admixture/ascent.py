"""An ascent: the optimisation from one start to a local maximum of the likelihood. It can be paused and continued.

Values are float32, and sums float64. The log-likelihood is right to about 0.001, or to 5·10⁻⁸ per call where there are
many fixed differences.
"""

import copy
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture import kernels
from whichk.core.admixture.alleles import groups
from whichk.core.admixture.kernels import (
    ACCEPTED,
    BEST,
    BEST_Q,
    COUNTERS,
    ITERATIONS,
    LONGEST_STEP,
    N_CONVERGED,
    PATIENCE,
    RELAXATION,
    REUSE_FROM,
    STEP,
    STREAK,
    TOLERATED_LOSS,
    TRIED,
)
from whichk.core.admixture.newton import new_scratch
from whichk.core.admixture.packed import LOW, Packed, Tiles, empty_rows, from_tiles, to_tiles
from whichk.core.runtime.aligned import aligned_copy
from whichk.core.runtime.elsewhere import has_executor, run_elsewhere
from whichk.core.runtime.heap import make_room
from whichk.core.runtime.scheduler import CORES, checkpoint, in_waves, spread
from whichk.core.runtime.spill import spilled

T = TypeVar("T")
R = TypeVar("R")

MAX_ITERATIONS = 2000
REUSE_HESSIANS_AFTER = 5  # iterations after which the Hessians change slowly enough to be reused
BURST = 60_000_000  # calls × clusters that are computed between two checkpoints: about 10 ms
TASK = 800_000  # calls × clusters in every two tasks that threads share; each task takes about 25 µs
WAIT_SECONDS = 5e-5  # seconds that a thread sleeps once it has waited in vain for another
WIDE = 1 << 20  # a P with this many values is so large that only one ascent runs at a time, on all cores
WIDE_ON_EXECUTOR = 8  # ascents with so large a P that may run on an executor at a time; their Ps stay in memory here
# The SNPs' Hessians are cached up to this many bytes, or twice the calls' memory if that is more.
HESSIAN_CACHE = 64 << 20
# Q's derivatives are summed separately over slices of the SNPs. There are more than two slices only if each has at
# least SLICE tiles, and if slices × tiles of Q stays within MOST_Q_SUMS.
SLICE, MOST_Q_SUMS = 1024, 256
ROUNDING_PER_CALL = 1e-7  # the most that rounding moves a call's log-likelihood when calls contradict a fixed P


@spilled("tiles")
@dataclass(frozen=True, eq=False)
class _Parked:
    """A large P that waits in a temporary file between climbs."""

    tiles: Tiles


class Ascent:
    """The state of one ascent.

    Its P and log-likelihood refer to the packed calls: diploid, counting the minor allele.
    """

    def __init__(
        self,
        packed: Packed,
        q: NDArray[np.floating],
        p: NDArray[np.floating],
        tolerance: float,
        *,
        mixing: NDArray[np.floating] | None = None,
        held_q: NDArray[np.floating] | None = None,
        hold_p: bool = False,
    ) -> None:
        """Start from `q` (N × K) and `p` (K × columns), or from `mixing @ p` if `mixing` (K × K − 1) is given.

        The ascent has converged when its iterations gain less log-likelihood than `tolerance`. The rows of `held_q` (N
        × K) that are not NaN replace those of `q`, and stay fixed. With `hold_p`, all of P stays fixed.
        """
        self.packed, self.tolerance, self._hold_p = packed, tolerance, hold_p
        q = np.maximum(q, LOW)
        q = q / q.sum(1, keepdims=True)
        k, columns = q.shape[1], p.shape[1]
        self.size, self._k, self._cost = k * columns, k, packed.n_samples * k * columns
        if held_q is None:
            self._held = empty_rows(0, k)
        else:
            self._held, q = to_tiles(held_q.T, 1, np.nan)[0], np.where(np.isnan(held_q), q, held_q)
        self._q = to_tiles(q.T, BEST_Q + 1, 1 / k)
        self._tiles: Tiles | _Parked = to_tiles(p, 1 if hold_p else ACCEPTED + 1, 0.5, mixing)
        slices = max(2, min(self._p.shape[1] // SLICE, MOST_Q_SUMS // self._q.shape[1]))
        self._logliks = np.zeros(slices * self._q.shape[1])
        self._counters = np.zeros(COUNTERS)
        self._counters[[BEST, STEP, LONGEST_STEP]] = -np.inf, 1, RELAXATION
        if hold_p:  # with P fixed a plain Newton step is best, and it still improves Q where float32 shows no gain
            self._counters[[LONGEST_STEP, TOLERATED_LOSS]] = (
                1,
                max(tolerance, ROUNDING_PER_CALL * packed.n_samples * columns),
            )

    @property
    def loglik(self) -> float:
        return float(self._counters[BEST])

    @property
    def iterations(self) -> int:
        return int(self._counters[ITERATIONS])

    @property
    def converged(self) -> bool:
        return bool(self._counters[N_CONVERGED] >= PATIENCE)

    @property
    def q(self) -> NDArray[np.float64]:
        """The best ancestry proportions so far, N × K."""
        q = from_tiles(self._q[BEST_Q], self.packed.n_samples)
        return (q / q.sum(0)).T

    @property
    def p(self) -> NDArray[np.float32]:
        """The best allele frequencies so far, K × columns."""
        return from_tiles(self._best_p, len(self.packed.frequency), np.float32)

    def climb(self, until: int = MAX_ITERATIONS) -> "Ascent":
        """Iterate until convergence, or until the total number of iterations is `until`. Free cores join in.

        If the job has an executor, a climb that moves P is made there, with the same result.
        """
        if self.converged:
            return self
        if self._hold_p or not has_executor():
            return self._climb_here(until)
        without_calls = copy.copy(self)
        del without_calls.packed  # the calls are sent separately, so that a worker can reuse one copy
        self._q[...], self._p[...], self._counters[...] = run_elsewhere(
            Ascent._climb_on_worker, without_calls, self.packed, until
        )
        return self

    def _climb_on_worker(self, packed: Packed, until: int) -> tuple[Tiles, Tiles, NDArray[np.float64]]:
        """On a worker: climb, and return all that the climb changes."""
        self.packed, self._q, self._tiles = packed, aligned_copy(self._q), aligned_copy(self._p)
        self._counters, self._logliks = self._counters.copy(), self._logliks.copy()
        self._climb_here(until)
        return self._q, self._p, self._counters

    def _climb_here(self, until: int) -> "Ascent":
        make_room(4 * self.size)
        packed, q, p, k = self.packed, self._q, self._p, self._k
        self._counters[REUSE_FROM] = max(REUSE_HESSIANS_AFTER, self.iterations)
        p_tiles, tasks = 0 if self._hold_p else p.shape[1], 2 * (1 + self._cost // TASK)
        if packed.edges is None:
            cache_hessians = until > self._counters[REUSE_FROM] + 1 and hessian_bytes(
                packed.n_samples, len(packed.frequency), k
            )
            p_parts, hessians = min(p_tiles, tasks), empty_rows(p_tiles if cache_hessians else 0, k * (k + 1) // 2)
        else:
            p_parts, hessians = p_tiles and groups(len(packed.edges) - 1), empty_rows(p_tiles, k * (k + 3) // 2)
        moments = self._empty_moments()  # like the Hessians, these are freed between climbs
        calls = (packed.planes, packed.edges)
        state = (*calls, hessians, moments, q, p, self._held, packed.copies, self._logliks, self._counters)
        parts = (p_parts, min(len(moments), tasks), min(q.shape[1], CORES))
        board, budget = np.zeros(2, np.int64), max(sum(parts) * BURST // self._cost, 1)

        def work(thread: int) -> None:
            scratch = new_scratch(k)
            while self.iterations < until and not self.converged:
                checkpoint()
                if kernels.iterate(*state, self.tolerance, until, board, parts, thread, budget, scratch):
                    time.sleep(WAIT_SECONDS)

        spread(work, range(min(CORES, parts[0] or CORES, parts[1])))
        return self

    def park(self) -> "Ascent":
        """Move a large P to a temporary file, so that it takes memory only during a climb."""
        if self.size >= WIDE:
            self._tiles = _Parked(self._p)
        return self

    def loglik_of(self, other: Packed, q: NDArray[np.floating] | None = None) -> float:
        """The log-likelihood of other calls of the same individuals, such as masked ones, at the best Q and P.

        `q` (N × K), if given, takes the place of the best Q.
        """
        tiles = self._q[BEST_Q] if q is None else to_tiles(q.T, 1, 1 / self._k)[0]
        state = (other.planes, tiles, self._best_p, False, self._empty_moments(), self._logliks)
        parts = 1 + 4 * self._cost // BURST
        spread(lambda part: kernels.gather(*state, part, parts, new_scratch(self._k)), range(parts))
        return float(self._logliks.sum())

    @property
    def _p(self) -> Tiles:
        return self._tiles.tiles if isinstance(self._tiles, _Parked) else self._tiles

    @property
    def _best_p(self) -> Tiles:
        return self._p[TRIED if self._counters[STREAK] or self._hold_p else ACCEPTED]

    def _empty_moments(self) -> Tiles:
        """An array for Q's `moments`: its gradient and Hessian. Q's rows have K − 1 free dimensions."""
        return empty_rows(len(self._logliks), (self._k - 1) * (self._k + 2) // 2)


def hessian_bytes(n_samples: int, n_snps: int, k: int) -> int:
    """The bytes that a climb spends on caching its SNPs' Hessians, or 0 if it recomputes them at each iteration."""
    size = 2 * k * (k + 1) * n_snps
    return size if size <= max(HESSIAN_CACHE, n_samples * n_snps // 2) else 0


def map_within_memory(function: Callable[[T], R], items: Sequence[T], size: int) -> list[R]:
    """Map `function` over `items` in parallel, or one at a time if each holds a large P (of `size` values)."""
    at_once = max(len(items), 1) if size < WIDE else WIDE_ON_EXECUTOR if has_executor() else 1
    return [result for wave in in_waves(function, items, at_once) for result in wave]
