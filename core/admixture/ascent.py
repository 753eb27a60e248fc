"""An ascent: one start's climb to a local optimum of the likelihood. It can be paused, compared and continued."""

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
    CALM,
    COUNTERS,
    FORGIVEN_LOSS,
    ITERATIONS,
    KEEP_FROM,
    KNOWN,
    LONGEST_STEP,
    PATIENCE,
    RELAXATION,
    STEP,
    STREAK,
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
SETTLED = 5  # iterations after which the Hessians change slowly enough to be reused
BURST = 60_000_000  # calls × clusters that are computed between two checkpoints: about 10 ms
TASK = 800_000  # calls × clusters in a pair of the tasks that threads share; each task takes about 25 µs
NAP = 5e-5  # seconds that a thread sleeps once it has waited in vain for another
WIDE = 1 << 20  # a P with this many values is so large that only one ascent runs at a time, on all cores
WIDE_ELSEWHERE = 8  # such ascents that may be under way on an executor at a time, since their Ps wait here
# The SNPs' Hessians are cached up to this many bytes, or twice the calls' memory if that is more.
HESSIAN_CACHE = 64 << 20
# SNPs are cut into over two slices only if each has SLICE tiles, and Q needs at most MOMENTS sums.
SLICE, MOMENTS = 1024, 256
JITTER = 1e-7  # per call: the most that rounding moves a log-likelihood when the calls contradict a fixed P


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
        """Start from `q` (N × K) and `p` (K × L), or from `mixing @ p` if `mixing` is given.

        The ascent has converged when its iterations gain less than `tolerance`. The rows of `held_q` (N × K) that are
        not NaN replace those of `q`, and stay fixed. With `hold_p`, all of P stays fixed.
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
        self._q = to_tiles(q.T, KNOWN + 1, 1 / k)
        self._tiles: Tiles | _Parked = to_tiles(p, 1 if hold_p else ACCEPTED + 1, 0.5, mixing)
        slices = max(2, min(self._p.shape[1] // SLICE, MOMENTS // self._q.shape[1]))
        self._logliks = np.zeros(slices * self._q.shape[1])
        self._counters = np.zeros(COUNTERS)
        self._counters[[BEST, STEP, LONGEST_STEP]] = -np.inf, 1, RELAXATION
        if hold_p:  # with P fixed a plain Newton step is best, and it still improves Q where float32 shows no gain
            self._counters[[LONGEST_STEP, FORGIVEN_LOSS]] = 1, max(tolerance, JITTER * packed.n_samples * columns)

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
        q = from_tiles(self._q[KNOWN], self.packed.n_samples)
        return (q / q.sum(0)).T

    @property
    def p(self) -> NDArray[np.float32]:
        return from_tiles(self._best_p, len(self.packed.frequency), np.float32)

    def climb(self, until: int = MAX_ITERATIONS) -> "Ascent":
        """Iterate until convergence, or until the total number of iterations is `until`. Free cores join in.

        If the job has an executor, a climb that moves P is made there, with the same result.
        """
        if self.converged:
            return self
        if self._hold_p or not has_executor():
            return self._climb_here(until)
        traveller = copy.copy(self)
        del traveller.packed  # it goes separately, so that a cluster can keep one copy for many climbs
        self._q[...], self._p[...], self._counters[...] = run_elsewhere(Ascent._visit, traveller, self.packed, until)
        return self

    def _visit(self, packed: Packed, until: int) -> tuple[Tiles, Tiles, NDArray[np.float64]]:
        """On a worker: climb, and return all that the climb changes."""
        self.packed, self._q, self._tiles = packed, aligned_copy(self._q), aligned_copy(self._p)
        self._counters, self._logliks = self._counters.copy(), self._logliks.copy()
        self._climb_here(until)
        return self._q, self._p, self._counters

    def _climb_here(self, until: int) -> "Ascent":
        make_room(4 * self.size)
        packed, q, p, k = self.packed, self._q, self._p, self._k
        self._counters[KEEP_FROM] = max(SETTLED, self.iterations)
        stepped, tasks = 0 if self._hold_p else p.shape[1], 2 * (1 + self._cost // TASK)
        if packed.edges is None:
            keep = until > self._counters[KEEP_FROM] + 1 and hessian_bytes(packed.n_samples, len(packed.frequency), k)
            pieces, hessians = min(stepped, tasks), empty_rows(stepped if keep else 0, k * (k + 1) // 2)
        else:
            pieces, hessians = stepped and groups(len(packed.edges) - 1), empty_rows(stepped, k * (k + 3) // 2)
        moments = self._empty_moments()  # like the Hessians, these are freed between climbs
        calls = (packed.planes, packed.edges)
        state = (*calls, hessians, moments, q, p, self._held, packed.copies, self._logliks, self._counters)
        parts = (pieces, min(len(moments), tasks), min(q.shape[1], CORES))
        board, budget = np.zeros(2, np.int64), max(sum(parts) * BURST // self._cost, 1)

        def work(seat: int) -> None:
            scratch = new_scratch(k)
            while self.iterations < until and not self.converged:
                checkpoint()
                if kernels.iterate(*state, self.tolerance, until, board, parts, seat, budget, scratch):
                    time.sleep(NAP)

        spread(work, range(min(CORES, parts[0] or CORES, parts[1])))
        return self

    def park(self) -> "Ascent":
        """Move a large P to a temporary file, so that it takes memory only during a climb."""
        if self.size >= WIDE:
            self._tiles = _Parked(self._p)
        return self

    def loglik_of(self, other: Packed, q: NDArray[np.floating] | None = None) -> float:
        """The log-likelihood of other calls of the same individuals, such as masked ones, at the best Q and P.

        `q` takes the place of the best Q.
        """
        tiles = self._q[KNOWN] if q is None else to_tiles(q.T, 1, 1 / self._k)[0]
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
        """An array for the gradient and Hessian of Q, whose rows have K − 1 free dimensions."""
        return empty_rows(len(self._logliks), (self._k - 1) * (self._k + 2) // 2)


def hessian_bytes(n_samples: int, n_snps: int, k: int) -> int:
    """The bytes that a climb spends on caching its SNPs' Hessians, or 0 if it recomputes them at each iteration."""
    size = 2 * k * (k + 1) * n_snps
    return size if size <= max(HESSIAN_CACHE, n_samples * n_snps // 2) else 0


def sparingly(function: Callable[[T], R], items: Sequence[T], size: int) -> list[R]:
    """Map `function` over `items` in parallel, or one at a time if each holds a large P (of `size` values)."""
    at_once = max(len(items), 1) if size < WIDE else WIDE_ELSEWHERE if has_executor() else 1
    return [result for wave in in_waves(function, items, at_once) for result in wave]
