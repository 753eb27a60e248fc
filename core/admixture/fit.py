"""Maximum-likelihood ADMIXTURE for K = 1 … Kmax (the paper's equation 2)."""

import threading
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from whichk.core.admixture.align import alike, number_clusters
from whichk.core.admixture.ascent import Ascent
from whichk.core.admixture.cv import cross_validate
from whichk.core.admixture.packed import Packed, pack
from whichk.core.admixture.results import Fit, Fits
from whichk.core.admixture.starts import Start, starts, unions
from whichk.core.data.genotypes import MAX_K, Genotypes, as_genotypes
from whichk.core.data.spectrum import Spectrum, spectrum
from whichk.core.errors import InputError, whole
from whichk.core.runtime.scheduler import progress, spread, together, working

MAX_RESTARTS = 100
CANDIDATES = 4  # starts that are tried briefly, for each further one that is run to the end
TRIAL = 4  # iterations of that brief try
LEAD = 14  # iterations after which a K's leader is settled enough to seed the next K, where that K is not plain


def fit_admixture(
    data: Genotypes | ArrayLike,
    *,
    kmax: int = 5,
    restarts: int = 3,
    seed: int = 0,
    cv: int = 0,
    tolerance: float | None = None,
    ploidy: int | None = None,
    threads: int | None = None,
) -> Fits:
    """Fit every K from 1 to `kmax`, keeping the best of `restarts` optima each.

    `data` may be an N × L array of allele counts, negative where missing; `ploidy` is for such arrays.
    `cv` is the number of cross-validation folds, or 0 for none. A fit ends when its iterations gain less than
    `tolerance`; the default leaves it within about 0.02 of its optimum. No result depends on `threads`.
    """
    data = as_genotypes(data, ploidy)
    kmax, restarts = whole("kmax", kmax, 1, MAX_K), whole("restarts", restarts, 1, MAX_RESTARTS)
    seed = whole("seed", seed, 0)
    if cv != 0:
        whole("cv", cv, 2, 20)
    if tolerance is None:
        tolerance = max(0.005, 1e-10 * data.calls.size)
    if not 0 < tolerance < np.inf:
        raise InputError(f"tolerance must be a positive number, not {tolerance!r}.")
    if kmax > data.n_samples:
        raise InputError(f"Kmax is {kmax}, but there are only {data.n_samples} individuals. Lower Kmax.")

    with working(threads=threads):
        _ = data.frequency  # once, before two threads both ask for it
        axes, packed = together(lambda: spectrum(data), lambda: pack(data))
        ladder = _Ladder(packed, axes, kmax, restarts, seed, tolerance).fit()
        qs = {k: fit.q for k, fit in ladder.items()}
        numbers = number_clusters(qs, data.truth.q if data.truth else None)
        by_k = {k: _finish(fit, numbers[k], packed, data.ploidy) for k, fit in ladder.items()}
        fits = Fits(by_k, data, axes, restarts, seed, tolerance)
        return cross_validate(fits, cv) if cv else fits


class _Ladder:
    """Climbs from K = 1. Each K starts from the one below while that one is still being polished."""

    def __init__(self, packed: Packed, axes: Spectrum, kmax: int, restarts: int, seed: int, tolerance: float) -> None:
        self.packed, self.axes, self.tolerance = packed, axes, tolerance
        self.kmax, self.restarts, self.seed = kmax, restarts, seed
        self.fits: dict[int, Fit] = {}

    def fit(self) -> dict[int, Fit]:
        pooled = (np.ones((self.packed.n_samples, 1)), self.packed.frequency[None])

        def pool() -> None:
            loglik = Ascent(self.packed, *pooled, self.tolerance).loglik_of(self.packed)
            self.fits[1] = Fit(*pooled, loglik, (loglik,) * self.restarts, True, 0, ())

        together(lambda: self.climb(2, pooled), pool)
        for k in range(2, self.kmax + 1):
            if self.fits[k].loglik < self.fits[k - 1].loglik:
                self.fits[k] = self.overtake(self.fits[k - 1], self.fits[k])
        return dict(sorted(self.fits.items()))

    def climb(self, k: int, below: Start) -> None:
        if k > self.kmax:
            return
        progress(f"Fitting K = {k}", ((k - 2) / (self.kmax - 1)) ** 2)
        runs = _merge_alike(self.search(k, below)[: self.restarts])
        distinct = list(dict.fromkeys(runs))
        if k < self.kmax and not self.is_plain(k):
            spread(lambda run: run.climb(LEAD), distinct)
        leader = max(distinct, key=_value)
        settled = (leader.q, leader.p)

        def polish() -> None:
            best = max(spread(Ascent.climb, distinct), key=_value)
            self.fits[k] = _as_fit(best, tuple(run.loglik for run in runs))

        together(lambda: self.climb(k + 1, settled), polish)

    def is_plain(self, k: int) -> bool:
        """Where K − 1 axes stand far above the rest, the optimum is soon reached and there is little to search for."""
        values = self.axes.values
        return len(values) >= k and values[k - 2] > 2 * values[k - 1]

    def search(self, k: int, below: Start) -> list[Ascent]:
        """Starts for `k` clusters after a brief try, best first."""
        supply = starts(self.axes, self.packed.frequency, *below, np.random.default_rng([self.seed, k]))
        further = self.restarts - 1
        if self.is_plain(k):
            return self.try_out(supply, self.restarts)
        tried = self.try_out(supply, 2 + CANDIDATES * further)
        joined = unions(*below, (run.q for run in tried[: 2 * self.restarts]))
        return sorted(tried + self.try_out(joined, further), key=_value, reverse=True)

    def try_out(self, supply: Iterator[Start], count: int) -> list[Ascent]:
        """Each of up to `count` starts is made only when a core is ready for it. Ties keep their order."""
        lock = threading.Lock()
        tried: list[Ascent] = []

        def attempt(_: int) -> None:
            with lock:
                if (start := next(supply, None)) is None:
                    return
                tried.append(run := Ascent(self.packed, *start, self.tolerance))
            run.climb(TRIAL)

        spread(attempt, range(count))
        return sorted(tried, key=_value, reverse=True)

    def overtake(self, below: Fit, fit: Fit) -> Fit:
        """A cluster cut into equal twins changes no likelihood, so K can always match K − 1."""
        twin = below.q.sum(0).argmax()
        share = np.random.default_rng([self.seed, 0]).uniform(0.25, 0.75, len(below.q))
        q, p = np.column_stack([below.q, below.q[:, twin] * share]), np.vstack([below.p, below.p[twin]])
        q[:, twin] *= 1 - share
        run = Ascent(self.packed, q, p, self.tolerance).climb()
        best = _as_fit(run, ()) if run.loglik > below.loglik else replace(below, q=q, p=p)
        return replace(best, logliks=(best.loglik, *sorted(fit.logliks)[1:]))


def _value(run: Ascent) -> float:
    return run.loglik


def _merge_alike(runs: list[Ascent]) -> list[Ascent]:
    """Let the first of several alike runs stand for them all."""
    merged: list[Ascent] = []
    qs = {run: run.q for run in runs}
    for run in runs:
        merged.append(next((first for first in dict.fromkeys(merged) if alike(qs[run], qs[first])), run))
    return merged


def _as_fit(run: Ascent, logliks: tuple[float, ...]) -> Fit:
    return Fit(run.q, run.p, run.loglik, logliks, run.converged, run.iterations, ())


def _finish(fit: Fit, numbers: NDArray[np.intp], packed: Packed, ploidy: int) -> Fit:
    """From the packed calls' terms to the data's, with the clusters in the order of their numbers."""
    order = np.argsort(numbers)
    return replace(
        fit,
        q=fit.q[:, order],
        p=packed.flip(fit.p[order]),
        loglik=fit.loglik * ploidy / 2,
        logliks=tuple(value * ploidy / 2 for value in fit.logliks),
        clusters=tuple(numbers[order].tolist()),
    )
