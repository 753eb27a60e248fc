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
from whichk.core.admixture.one_k import in_terms_of
from whichk.core.admixture.restarts import Restarts
from whichk.core.admixture.results import Fit, Fits, Foothold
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
        fits = Climb(data, kmax=kmax, restarts=restarts, seed=seed, cv=cv, tolerance=tolerance).up_to(kmax)
        return cross_validate(fits, cv) if cv else fits


class Climb:
    """`fit_admixture` in instalments. However they are cut, the fits are the same.

    Each K starts from the one below. `cv` only counts towards the memory that must be available. `guide` holds
    the individuals' scores on the axes that are known to be real: a K whose starts miss one gets further starts.
    On large data, the Ks above `headline_k` get a shorter search.
    `axes` is the spectrum of `data`, if the caller has it already.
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
        self._found = {1: self._search.pooled}  # in the packed calls' terms
        self._last = self._search.pooled  # the highest that is finished, likewise
        self._fits: dict[int, Fit] = {}
        self._anchor = 1 if self._truth is None else min(self._truth.shape[1], self.kmax)
        self._foothold = Foothold(self._fingerprint(), {}, self._search.pooled)

    def resume(self, foothold: Foothold, fit_of: Callable[[int], Fit]) -> int:
        """Take over an earlier climb's fits, if it had the same calls and settings. Returns how many were taken."""
        if foothold.fingerprint != self._foothold.fingerprint:
            return 0
        self._fits = {k: replace(fit_of(k), q=q) for k, q in foothold.qs.items()}
        self._foothold, self._found = foothold, {}
        self._below, self._last = foothold.start, foothold.last or foothold.start
        return len(self._fits)

    def _fingerprint(self) -> str:
        """Any change to a call changes the allele frequencies or the principal components."""
        search = self._search
        settings = version("whichk"), search.restarts, search.seed, search.tolerance, search.headline_k, self._anchor
        digest = hashlib.sha256(repr(settings).encode())
        for array in (self._data.frequency, search.axes.vectors, search.guide):
            digest.update(b"" if array is None else array.tobytes())
        return digest.hexdigest()

    def up_to(self, k: int) -> Fits:
        """The finished fits of K = 1 … `k`. Only those that no earlier call made take time, and every core serves them.

        Simulated clusters are numbered after the truth, so the first call goes on to the true K, if Kmax allows.
        After an interruption the fits that were returned stand, but the climb cannot go on.
        """
        search, anchor, k = self._search, self._anchor, whole("k", k, 1, self.kmax)
        with working():
            while len(self._fits) < k:
                if (first := len(self._fits) + len(self._found) + 1) <= (top := max(k, anchor)):
                    # Where P is large, the ascents and results of every K would otherwise wait in memory.
                    self._rungs(first, max(first, min(top, (WIDE - 1) // self._data.n_columns)))
                if len(self._fits) + len(self._found) >= anchor:
                    self._number()
        fits = {each: self._fits[each] for each in range(1, k + 1)}
        assert self._below
        qs, last = {each: fit.q for each, fit in fits.items()}, None if self._last is self._below else self._last
        foothold = replace(self._foothold, qs=qs, start=self._below, last=last) if len(self._fits) == k else None
        return Fits(fits, self._data, search.axes, search.restarts, search.seed, search.tolerance, foothold=foothold)

    def _rungs(self, k: int, top: int) -> None:
        """Fit `k` … `top`. Each is begun while the one below is still being polished."""
        if k > top:
            return
        assert self._below, "an interrupted climb cannot go on"
        progress(f"Fitting K = {k}", ((k - 2) / (self.kmax - 1)) ** 2)
        restarts, self._below = self._search.above(self._below), None
        self._below = self._search.settle(k, restarts)
        _, self._found[k] = together(partial(self._rungs, k + 1, top), restarts.finish)

    def _number(self) -> None:
        """Turn what has been found into finished fits."""
        found, self._found = dict(sorted(self._found.items())), {}
        for k in found:
            if k > 1 and found[k].loglik < self._last.loglik:
                found[k] = self._overtake(self._last, found[k])
            self._last = found[k]
        numbers = number_clusters({k: fit.q for k, fit in (self._fits | found).items()}, self._truth)
        for k in list(found):
            self._fits[k] = in_terms_of(self._data, self._search.packed, found.pop(k), numbers[k])

    def _overtake(self, below: Fit, fit: Fit) -> Fit:
        """A cluster cut into equal twins changes no likelihood, so K can always match K − 1."""
        search, twin = self._search, below.q.sum(0).argmax()
        share = np.random.default_rng([search.seed, 0]).uniform(0.25, 0.75, len(below.q))
        q = np.column_stack([below.q, below.q[:, twin] * share])
        q[:, twin] *= 1 - share
        rows = [*range(below.q.shape[1]), twin]
        best = Restarts([Ascent(search.packed, q, below.p[rows], search.tolerance)]).finish()
        best = best if best.loglik > below.loglik else replace(below, q=q, p=below.p[rows])
        return replace(best, logliks=(best.loglik, *sorted(fit.logliks)[1:]))
