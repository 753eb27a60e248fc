"""Maximum-likelihood ADMIXTURE for K = 1 … Kmax (the paper's equation 2)."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from whichk.core.admixture.align import number_clusters
from whichk.core.admixture.ascent import WIDE, Ascent
from whichk.core.admixture.cv import cross_validate
from whichk.core.admixture.one_k import checked_tolerance, in_terms_of, pool
from whichk.core.admixture.results import Fit, Fits
from whichk.core.admixture.search import Restarts, Search
from whichk.core.admixture.size import check_fit_size
from whichk.core.admixture.starts import Start
from whichk.core.analysis.options import LEAST_KMAX, MAX_K, Options
from whichk.core.data.genotypes import Genotypes, as_genotypes
from whichk.core.errors import whole
from whichk.core.runtime.scheduler import progress, together, working


def fit_admixture(
    data: Genotypes | ArrayLike,
    *,
    kmax: int = LEAST_KMAX,
    restarts: int = Options.restarts,
    seed: int = Options.seed,
    cv: int = 0,
    tolerance: float | None = None,
    ploidy: int | None = None,
    threads: int | None = None,
) -> Fits:
    """Fit every K from 1 to `kmax`, keeping the best of `restarts` optima each.

    `data` may be an N × L array of allele counts, negative where missing; `ploidy` is for such arrays.
    Loci with many alleles come as `Genotypes`, and give a P with a column for each allele.
    `cv` is the number of cross-validation folds, or 0 for none. A fit ends when its iterations gain less than
    `tolerance`; the default leaves it within about 0.02 of its optimum. No result depends on `threads`.
    """
    data = as_genotypes(data, ploidy)
    kmax, options = whole("kmax", kmax, 1, MAX_K), Options(restarts=restarts, seed=seed, cv=cv)
    restarts, seed, cv, tolerance = options.restarts, options.seed, options.cv, checked_tolerance(tolerance, data)
    check_fit_size(*data.calls.shape, kmax=kmax, restarts=restarts, cv=cv, loaded=True)

    with working(threads=threads):
        search = Search.of(data, restarts, seed, tolerance)
        by_k = _Ladder(search, kmax).fit()
        numbers = number_clusters({k: fit.q for k, fit in by_k.items()}, data.truth.landmarks if data.truth else None)
        for k in reversed(by_k):  # one at a time, the largest first, since each P doubles in size
            by_k[k] = in_terms_of(data, search.packed, by_k[k], numbers[k])
        fits = Fits(by_k, data, search.axes, restarts, seed, tolerance)
        del search
        return cross_validate(fits, cv) if cv else fits


class _Ladder:
    """Climbs from K = 1. Each K starts from the one below, while that one is still being polished."""

    def __init__(self, search: Search, kmax: int) -> None:
        self.search, self.kmax = search, kmax
        self.fits: dict[int, Fit] = {}

    def fit(self) -> dict[int, Fit]:
        search = self.search
        self.below: Start | None = search.pooled
        _, self.fits[1] = together(partial(self.climb, 2), partial(pool, search.packed, search.restarts))
        for k in range(2, self.kmax + 1):
            if self.fits[k].loglik < self.fits[k - 1].loglik:
                self.fits[k] = self.overtake(self.fits[k - 1], self.fits[k])
        return {k: self.fits.pop(k) for k in sorted(self.fits)}

    def climb(self, k: int) -> None:
        if k > self.kmax or self.below is None:
            return
        progress(f"Fitting K = {k}", ((k - 2) / (self.kmax - 1)) ** 2)
        restarts, self.below = self.search.above(self.below), None
        if k < self.kmax:
            self.below = self.search.settle(k, restarts)

        def polish() -> None:
            self.fits[k] = restarts.finish()

        if restarts.leader.size * k < WIDE:
            together(partial(self.climb, k + 1), polish)
        else:  # the ascents of every K would otherwise wait in memory
            polish()
            self.climb(k + 1)

    def overtake(self, below: Fit, fit: Fit) -> Fit:
        """A cluster cut into equal twins changes no likelihood, so K can always match K − 1."""
        twin = below.q.sum(0).argmax()
        share = np.random.default_rng([self.search.seed, 0]).uniform(0.25, 0.75, len(below.q))
        q, p = np.column_stack([below.q, below.q[:, twin] * share]), np.vstack([below.p, below.p[twin]])
        q[:, twin] *= 1 - share
        best = Restarts([Ascent(self.search.packed, q, p, self.search.tolerance)]).finish()
        best = best if best.loglik > below.loglik else replace(below, q=q, p=p)
        return replace(best, logliks=(best.loglik, *sorted(fit.logliks)[1:]))
