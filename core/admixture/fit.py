"""Maximum-likelihood ADMIXTURE for K = 1 … Kmax (the paper's equation 2)."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.metadata import version

import numpy as np
from numpy.typing import ArrayLike

from whichk.core.admixture.align import number_clusters
from whichk.core.admixture.ascent import WIDE, Ascent
from whichk.core.admixture.cv import cross_validate
from whichk.core.admixture.one_k import for_original_calls
from whichk.core.admixture.restarts import Restarts
from whichk.core.admixture.results import Fit, Fits, ResumeState
from whichk.core.admixture.search import Search
from whichk.core.admixture.size import check_fit_size
from whichk.core.admixture.starts import Matrix
from whichk.core.data.genotypes import Genotypes, as_genotypes
from whichk.core.data.spectrum import Spectrum, spectrum
from whichk.core.errors import whole
from whichk.core.options import LEAST_KMAX, MAX_K, Options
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
    `tolerance`; the default leaves it within about 0.02 of its optimum. On large data the default also spends less on
    the Ks that fit only noise. No result depends on `threads`.
    """
    data = as_genotypes(data, ploidy)
    with working(threads=threads):
        fits = IncrementalFit(data, kmax=kmax, restarts=restarts, seed=seed, cv=cv, tolerance=tolerance).up_to(kmax)
        return cross_validate(fits, cv) if cv else fits


class IncrementalFit:
    """Does the work of `fit_admixture` a few Ks at a time. The fits do not depend on how the Ks are grouped.

    Each K starts from the fit of K − 1. `cv` only counts towards the memory that must be available. `guide` (N × axes)
    holds the individuals' scores on the axes that are known to be real structure: a K whose starts miss one of them
    gets further starts. On large data, the Ks above `headline_k`, the K of the answer's headline, get a shorter search.
    `axes` holds the principal components of `data`, if the caller has them already.
    """

    def __init__(
        self,
        data: Genotypes,
        *,
        kmax: int,
        restarts: int = Options.restarts,
        seed: int = Options.seed,
        cv: int = 0,
        tolerance: float | None = None,
        guide: Matrix | None = None,
        headline_k: int | None = None,
        axes: Spectrum | None = None,
    ) -> None:
        self.kmax, options = whole("kmax", kmax, 1, MAX_K), Options(restarts=restarts, seed=seed, cv=cv)
        size = {"kmax": self.kmax, "restarts": options.restarts, "cv": options.cv}
        check_fit_size(data.n_samples, data.n_columns, **size, loaded=True, checks=False)
        axes = axes or spectrum(data)
        self._data = data
        self._search = Search.of(data, axes, options.restarts, options.seed, tolerance, guide, headline_k)
        self._truth = data.truth.landmarks if data.truth else None
        self._below: Fit | None = self._search.pooled  # what the next K starts from
        self._unnumbered = {1: self._search.pooled}  # fits of the packed calls, whose clusters have no numbers yet
        self._last = self._search.pooled  # the highest finished K's fit of the packed calls
        self._fits: dict[int, Fit] = {}
        self._anchor_k = 1 if self._truth is None else min(self._truth.shape[1], self.kmax)
        self._resume_state = ResumeState(self._fingerprint(), {}, self._search.pooled)

    def resume(self, state: ResumeState, fit_of: Callable[[int], Fit]) -> int:
        """Take over an earlier run's fits, if it had the same calls and settings. Returns how many Ks were taken."""
        if state.fingerprint != self._resume_state.fingerprint:
            return 0
        self._fits = {k: replace(fit_of(k), q=q) for k, q in state.qs.items()}
        self._resume_state, self._unnumbered = state, {}
        self._below, self._last = state.start, state.last or state.start
        return len(self._fits)

    def _fingerprint(self) -> str:
        """A hash of the settings and the data. Allele frequencies and principal components stand in for the calls."""
        search = self._search
        settings = version("whichk"), search.restarts, search.seed, search.tolerance, search.headline_k, self._anchor_k
        digest = hashlib.sha256(repr(settings).encode())
        for array in (self._data.frequency, search.axes.vectors, search.guide):
            digest.update(b"" if array is None else array.tobytes())
        return digest.hexdigest()

    def up_to(self, k: int) -> Fits:
        """The finished fits of K = 1 … `k`. Ks that an earlier call fitted are reused.

        Simulated clusters are numbered after the truth, so the first call goes on to the true K, if Kmax allows.
        After an interruption the fits that were returned remain valid, but no further K can be fitted.
        """
        search, anchor, k = self._search, self._anchor_k, whole("k", k, 1, self.kmax)
        with working():
            while len(self._fits) < k:
                if (first := len(self._fits) + len(self._unnumbered) + 1) <= (top := max(k, anchor)):
                    # Where P is large, the ascents and results of every K would otherwise wait in memory.
                    self._fit_range(first, max(first, min(top, (WIDE - 1) // self._data.n_columns)))
                if len(self._fits) + len(self._unnumbered) >= anchor:
                    self._number_clusters()
        fits = {each: self._fits[each] for each in range(1, k + 1)}
        assert self._below
        qs, last = {each: fit.q for each, fit in fits.items()}, None if self._last is self._below else self._last
        state = replace(self._resume_state, qs=qs, start=self._below, last=last) if len(self._fits) == k else None
        return Fits(fits, self._data, search.axes, search.restarts, search.seed, search.tolerance, resume_state=state)

    def _fit_range(self, k: int, top: int) -> None:
        """Fit K = `k` … `top`. Each K is begun while K − 1 is still converging."""
        if k > top:
            return
        assert self._below, "an interrupted fit cannot go on"
        progress(f"Fitting K = {k}", ((k - 2) / (self.kmax - 1)) ** 2)
        restarts, self._below = self._search.above(self._below), None
        self._below = self._search.start_for_next_k(k, restarts)
        _, self._unnumbered[k] = together(partial(self._fit_range, k + 1, top), restarts.finish)

    def _number_clusters(self) -> None:
        """Finish the new fits: keep the likelihood rising with K, number the clusters, and restore the alleles."""
        new, self._unnumbered = dict(sorted(self._unnumbered.items())), {}
        for k in new:
            if k > 1 and new[k].loglik < self._last.loglik:
                new[k] = self._refit_from_below(self._last, new[k])
            self._last = new[k]
        numbers = number_clusters({k: fit.q for k, fit in (self._fits | new).items()}, self._truth)
        for k in list(new):
            self._fits[k] = for_original_calls(self._data, self._search.packed, new.pop(k), numbers[k])

    def _refit_from_below(self, below: Fit, fit: Fit) -> Fit:
        """Replace a `fit` whose likelihood is lower than that of `below`, the fit of K − 1.

        Splitting a cluster into two with the same allele frequencies changes no likelihood, so K can always match
        K − 1.
        """
        search, largest = self._search, below.q.sum(0).argmax()
        fraction = np.random.default_rng([search.seed, 0]).uniform(0.25, 0.75, len(below.q))
        q = np.column_stack([below.q, below.q[:, largest] * fraction])
        q[:, largest] *= 1 - fraction
        rows = [*range(below.q.shape[1]), largest]
        best = Restarts([Ascent(search.packed, q, below.p[rows], search.tolerance)]).finish()
        best = best if best.loglik > below.loglik else replace(below, q=q, p=below.p[rows])
        return replace(best, logliks=(best.loglik, *sorted(fit.logliks)[1:]))
