"""The search for the best optimum of one K: many starts get a few trial iterations, and the best are continued.

For r restarts, up to 5r − 3 starts get a trial, and the best r are continued. An ascent has converged when three
iterations in a row each gain less than the tolerance (see `checked_tolerance`).
"""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from whichk.core.admixture.ascent import Ascent, map_within_memory
from whichk.core.admixture.packed import Packed, pack
from whichk.core.admixture.restarts import NoiseRules, Restarts
from whichk.core.admixture.results import Fit
from whichk.core.admixture.starts import Matrix, Start, along_axes, keeps_frequencies, misses_an_axis, starts, unions
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.spectrum import Spectrum, free_frequencies
from whichk.core.errors import InputError
from whichk.core.evidence import Evidence
from whichk.core.evidence.eigen_gap import eigen_gap
from whichk.core.options import MAX_K
from whichk.core.runtime.remember import remembered

CANDIDATES = 4  # starts that get a trial, for each restart after the first
TRIAL = 4  # iterations in a trial
SHORT_TRIAL = 1  # iterations in a trial for a K above the headline's, on large data
HEAD_START = 14  # iterations that a K without a wide eigenvalue gap gets before its best ascent starts K + 1
LARGE = 10_000_000  # from this many calls, each K is finished before the next, and its restarts are compared in rounds
LOOSE = 2e-9  # the tolerance per call for a K that fits only noise, on large data


@dataclass(eq=False)
class _Trial:
    """A start, with its log-likelihood and Q (N × K) after its trial iterations."""

    run: Ascent | None = None  # None once it has lost, since its P is large
    loglik: float = -np.inf
    q: Matrix | None = None


@dataclass(frozen=True, eq=False)
class Search:
    """The data and settings that the searches of all Ks share."""

    data: Genotypes
    packed: Packed
    axes: Spectrum
    restarts: int
    seed: int
    tolerance: float
    thorough: bool  # whether Ks that fit only noise get the full search and tolerance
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
        """Set up a search. A given `tolerance` holds for every K, and turns off the shortcuts for large data."""
        checked = checked_tolerance(tolerance, data)
        return cls(data, pack(data), axes, restarts, seed, checked, tolerance is not None, guide, headline_k)

    @remembered
    def pooled(self) -> Fit:
        """The fit of K = 1."""
        return fit_one_cluster(self.packed, self.restarts)

    def above(self, below: Fit) -> Restarts:
        """The best starts with one cluster more than `below`, after their trial iterations."""
        k, further = below.q.shape[1] + 1, self.restarts - 1
        supply = starts(self.axes, below.q, np.random.default_rng([self.seed, k]))
        if self._is_large and self.headline_k and k > self.headline_k and not (self.thorough or self.has_wide_gap(k)):
            return self._above_headline(below, supply)
        if self.has_wide_gap(k):
            trials = self._try_out(below, supply, self.restarts, [])
        else:
            trials = self._try_out(below, supply, 2 + CANDIDATES * further, [])
            joined = unions(below.q, [trial.q for trial in trials[: 2 * self.restarts] if trial.q is not None])
            trials = self._try_out(below, joined, further, trials)
        trials = self._with_guided_starts(below, trials)
        runs = [trial.run for trial in trials if trial.run]
        if not self._is_large:
            return Restarts(runs)
        return Restarts(runs, in_rounds=True, noise=self._noise_rules(k, below.loglik, trials[0].loglik))

    def _above_headline(self, below: Fit, supply: Iterator[Start]) -> Restarts:
        """A shorter search, for a K that adds fine structure or noise to the headline's clusters.

        Such a K leaves those clusters much as they are, so only starts that keep their frequencies are tried. Such
        starts begin so near their optima that one iteration ranks them.
        """
        k, count = below.q.shape[1] + 1, 1 + CANDIDATES * (self.restarts - 1)
        candidates = list(islice(filter(keeps_frequencies, supply), count))
        if self.guide is not None and self.guide.shape[1] >= k - 1:
            guided = along_axes(self.guide, below.q, np.random.default_rng([self.seed, k, 1]))
            candidates += filter(keeps_frequencies, guided)
        trials = self._try_out(below, iter(candidates), len(candidates), [], SHORT_TRIAL)
        runs, noise = [trial.run for trial in trials if trial.run], self._noise_rules(k, below.loglik, trials[0].loglik)
        return Restarts(runs, in_rounds=True, noise=noise, leader_only=True)

    def _with_guided_starts(self, below: Fit, trials: list[_Trial]) -> list[_Trial]:
        """If the best trial misses an axis of `guide`, try starts along the guide's axes, and add one that beats it."""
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

    def start_for_next_k(self, k: int, restarts: Restarts) -> Fit:
        """The best fit of `k`, once it has converged far enough for K + 1 to start from it."""
        if self._is_large:
            return restarts.finish()
        if not self.has_wide_gap(k):
            restarts.climb(HEAD_START)
        return restarts.so_far()

    @property
    def _is_large(self) -> bool:
        return self.data.n_samples * self.data.n_columns >= LARGE

    @remembered
    def _highest_supported_k(self) -> int:
        """The highest K that the eigenvalue gaps support, or MAX_K if they give no verdict."""
        return eigen_gap(Evidence({MAX_K: ()}, spectrum=self.axes, data=self.data)).pick or MAX_K

    def _noise_rules(self, k: int, below: float, reached: float) -> NoiseRules | None:
        """Looser rules if `k` seems to fit only noise, and otherwise None.

        `below` is the log-likelihood of K − 1, and `reached` the best so far for K. Their difference is tested first,
        because the test of the eigenvalues costs a pass over the data.
        """
        if self.thorough or self.has_wide_gap(k):
            return None
        from whichk.core.theory import noise_floor  # it brings SciPy, which small fits do without

        data = self.data
        ceiling = below + noise_floor(data.n_samples, free_frequencies(data)) / self.packed.scale
        if reached >= ceiling or k <= self._highest_supported_k:
            return None
        return NoiseRules(ceiling, max(self.tolerance, LOOSE * data.n_samples * data.n_columns))

    def has_wide_gap(self, k: int) -> bool:
        """Whether eigenvalue K − 1 is over twice the next. The optimum is then soon reached, from few starts."""
        values = self.axes.values
        return len(values) >= k and values[k - 2] > 2 * values[k - 1]

    def _try_out(
        self, below: Fit, supply: Iterator[Start], count: int, trials: list[_Trial], iterations: int = TRIAL
    ) -> list[_Trial]:
        """Give up to `count` starts from `supply` a trial. Returns them together with `trials`, best first.

        Ties keep their order. A start is made only when a core is ready for it, and is dropped as soon as enough others
        have beaten it.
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

        map_within_memory(attempt, range(count), (below.q.shape[1] + 1) * self.data.n_columns)
        return ranked()


def pooled_p(packed: Packed, k: int) -> Matrix:
    """K × columns: every cluster with the allele frequencies of the whole sample."""
    return np.broadcast_to(packed.frequency, (k, len(packed.frequency)))


def fit_one_cluster(packed: Packed, restarts: int) -> Fit:
    """The fit of K = 1, which is the pooled allele frequencies and needs no ascent."""
    q, p = np.ones((packed.n_samples, 1)), packed.frequency[None].astype(np.float32)
    loglik = Ascent(packed, q, p, 0, hold_p=True).loglik_of(packed)
    return Fit(q, p, loglik, (loglik,) * restarts, True, 0, ())


def checked_tolerance(tolerance: float | None, data: Genotypes) -> float:
    """The given tolerance once it is validated, or else the default for data of this size."""
    if tolerance is None:
        # A few loci pin ancestry down so loosely that a small gain is still a visible move.
        least = min(0.005, 1e-5 + 1e-8 * data.n_samples * data.n_snps) if data.loci.by_allele else 0.005
        return max(least, 1e-10 * data.n_samples * data.n_columns)
    if not 0 < tolerance < np.inf:
        raise InputError(f"tolerance must be a positive number, not {tolerance!r}.")
    return float(tolerance)
