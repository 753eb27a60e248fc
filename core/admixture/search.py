"""The search for the best optimum of one K: many starts get a brief try, and the best go on."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from whichk.core.admixture.ascent import Ascent, sparingly
from whichk.core.admixture.packed import Packed, pack
from whichk.core.admixture.restarts import Noise, Restarts
from whichk.core.admixture.results import Fit
from whichk.core.admixture.starts import Matrix, Start, along_axes, keeps_frequencies, misses_an_axis, starts, unions
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.spectrum import Spectrum, free_frequencies
from whichk.core.errors import InputError
from whichk.core.evidence import Evidence
from whichk.core.evidence.eigen_gap import eigen_gap
from whichk.core.options import MAX_K
from whichk.core.runtime.remember import remembered

CANDIDATES = 4  # starts that are tried briefly, for each further one that goes on
TRIAL = 4  # iterations of that brief try
GLANCE = 1  # iterations of the still briefer try that a start gets above the headline's K
LEAD = 14  # iterations after which a K's leader is settled enough to seed the next K, where that K is not plain
LARGE = 10_000_000  # calls, from which each K is finished before the next, and its restarts are compared in rounds
LOOSE = 2e-9  # per call: the tolerance on the noise of large data


@dataclass(eq=False)
class _Trial:
    run: Ascent | None = None  # None once it has lost, since its P is large
    loglik: float = -np.inf
    q: Matrix | None = None


@dataclass(frozen=True, eq=False)
class Search:
    data: Genotypes
    packed: Packed
    axes: Spectrum
    restarts: int
    seed: int
    tolerance: float
    thorough: bool  # whether noise gets as much care as structure
    guide: Matrix | None = None  # N × A: scores on the axes that a fit should show, strongest first
    headline_k: int | None = None  # the K that holds most of the structure, if that is known

    @classmethod
    def of(
        cls,
        data: Genotypes,
        axes: Spectrum,
        restarts: int,
        seed: int,
        tolerance: float | None,
        guide: Matrix | None = None,
        headline_k: int | None = None,
    ) -> "Search":
        """A `tolerance` that is given holds for every K."""
        checked = checked_tolerance(tolerance, data)
        return cls(data, pack(data), axes, restarts, seed, checked, tolerance is not None, guide, headline_k)

    @remembered
    def pooled(self) -> Fit:
        return pool(self.packed, self.restarts)

    def above(self, below: Fit) -> Restarts:
        """The best starts with one cluster more than `below`, after their brief try."""
        k, further = below.q.shape[1] + 1, self.restarts - 1
        supply = starts(self.axes, below.q, np.random.default_rng([self.seed, k]))
        if self._is_large and self.headline_k and k > self.headline_k and not (self.thorough or self.is_plain(k)):
            return self._above_headline(below, supply)
        if self.is_plain(k):
            trials = self._try_out(below, supply, self.restarts, [])
        else:
            trials = self._try_out(below, supply, 2 + CANDIDATES * further, [])
            joined = unions(below.q, [trial.q for trial in trials[: 2 * self.restarts] if trial.q is not None])
            trials = self._try_out(below, joined, further, trials)
        trials = self._guided(below, trials)
        runs = [trial.run for trial in trials if trial.run]
        if not self._is_large:
            return Restarts(runs)
        return Restarts(runs, in_rounds=True, noise=self._noise(k, below.loglik, trials[0].loglik))

    def _above_headline(self, below: Fit, supply: Iterator[Start]) -> Restarts:
        """A shorter search, for a K that adds fine structure or noise to the headline's clusters.

        Such a K leaves those clusters much as they are, so only starts that keep their frequencies are tried. These
        begin so near their optima that one iteration ranks them.
        """
        k, count = below.q.shape[1] + 1, 1 + CANDIDATES * (self.restarts - 1)
        candidates = list(islice(filter(keeps_frequencies, supply), count))
        if self.guide is not None and self.guide.shape[1] >= k - 1:
            guided = along_axes(self.guide, below.q, np.random.default_rng([self.seed, k, 1]))
            candidates += filter(keeps_frequencies, guided)
        trials = self._try_out(below, iter(candidates), len(candidates), [], GLANCE)
        runs, noise = [trial.run for trial in trials if trial.run], self._noise(k, below.loglik, trials[0].loglik)
        return Restarts(runs, in_rounds=True, noise=noise, leader_only=True)

    def _guided(self, below: Fit, trials: list[_Trial]) -> list[_Trial]:
        """If the leader misses an axis of the guide, starts along those axes are tried, and join in if they beat it."""
        leader, k = trials[0], below.q.shape[1] + 1
        if self.guide is None or leader.q is None:
            return trials
        # A start that takes a weaker axis may end higher, which is worth trying where starts are cheap.
        if not misses_an_axis(leader.q, self.guide[:, : k - 1 if self._is_large else None]):
            return trials
        further = list(along_axes(self.guide, below.q, np.random.default_rng([self.seed, k, 1])))
        best = self._try_out(below, iter(further), len(further), [])[0]
        if best.q is None or best.loglik <= leader.loglik or not misses_an_axis(leader.q, best.q):
            return trials
        return [best, *[trial for trial in trials if trial.run][: self.restarts - 1]]

    def ascent(self, below: Fit, start: Start) -> Ascent:
        q, mixing = start
        p = pooled_p(self.packed, q.shape[1]) if mixing is None else below.p
        return Ascent(self.packed, q, p, self.tolerance, mixing=mixing)

    def settle(self, k: int, restarts: Restarts) -> Fit:
        """The leader, once it is good enough to start K + 1 from."""
        if self._is_large:
            return restarts.finish()
        if not self.is_plain(k):
            restarts.climb(LEAD)
        return restarts.so_far()

    @property
    def _is_large(self) -> bool:
        return self.data.n_samples * self.data.n_columns >= LARGE

    @remembered
    def _supported(self) -> int:
        """The highest K whose axes stand clear of the noise's edge, or may do so."""
        return eigen_gap(Evidence({MAX_K: ()}, spectrum=self.axes, data=self.data)).pick or MAX_K

    def _noise(self, k: int, below: float, reached: float) -> Noise | None:
        """Going by the log-likelihoods of K − 1 and of K so far, and then by the spectrum, which costs a pass."""
        if self.thorough or self.is_plain(k):
            return None
        from whichk.core.theory import noise_floor  # it brings SciPy, which small fits do without

        data = self.data
        ceiling = below + noise_floor(data.n_samples, free_frequencies(data)) / self.packed.scale
        if reached >= ceiling or k <= self._supported:
            return None
        return Noise(ceiling, max(self.tolerance, LOOSE * data.n_samples * data.n_columns))

    def is_plain(self, k: int) -> bool:
        """Where K − 1 axes stand far above the rest, the optimum is soon reached and there is little to search for."""
        values = self.axes.values
        return len(values) >= k and values[k - 2] > 2 * values[k - 1]

    def _try_out(
        self, below: Fit, supply: Iterator[Start], count: int, trials: list[_Trial], iterations: int = TRIAL
    ) -> list[_Trial]:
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
                trials.append(trial := _Trial())
            run = self.ascent(below, start)
            q = run.climb(iterations).q
            with lock:
                trial.run, trial.loglik, trial.q = run, run.loglik, q
                for loser in [each for each in ranked() if each.q is not None][self.restarts :]:
                    loser.run = None
            if trial.run:
                run.park()

        sparingly(attempt, range(count), (below.q.shape[1] + 1) * self.data.n_columns)
        return ranked()


def pooled_p(packed: Packed, k: int) -> Matrix:
    return np.broadcast_to(packed.frequency, (k, len(packed.frequency)))


def pool(packed: Packed, restarts: int) -> Fit:
    """K = 1, which needs no ascent."""
    q, p = np.ones((packed.n_samples, 1)), packed.frequency[None].astype(np.float32)
    loglik = Ascent(packed, q, p, 0, hold_p=True).loglik_of(packed)
    return Fit(q, p, loglik, (loglik,) * restarts, True, 0, ())


def checked_tolerance(tolerance: float | None, data: Genotypes) -> float:
    if tolerance is None:
        # A few loci pin ancestry down so loosely that a small gain is still a visible move.
        least = min(0.005, 1e-5 + 1e-8 * data.n_samples * data.n_snps) if data.loci.by_allele else 0.005
        return max(least, 1e-10 * data.n_samples * data.n_columns)
    if not 0 < tolerance < np.inf:
        raise InputError(f"tolerance must be a positive number, not {tolerance!r}.")
    return float(tolerance)
