"""Quick fits of every K for a moving slider, only as accurate as a plot of their gains can show."""

import itertools
from collections.abc import Iterable

import numpy as np

from whichk.core.admixture.align import number_clusters
from whichk.core.admixture.fit import IncrementalFit
from whichk.core.admixture.one_k import for_original_calls
from whichk.core.admixture.restarts import Restarts
from whichk.core.admixture.results import Fit, Fits
from whichk.core.admixture.search import Search
from whichk.core.admixture.starts import Start, starts
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.spectrum import Spectrum
from whichk.core.runtime.scheduler import progress, working
from whichk.core.theory import noise_floor

VISIBLE = 3e-3  # the tolerance, as a fraction of the largest gain in log-likelihood
FINEST, COARSEST = 1e-3, 0.05  # the tolerance's bounds, as fractions of the gain of a cluster that fits only noise
EXPECTED_GAIN = 0.8  # a new cluster that gains less than this fraction of half its eigenvalue gets a second start
# The full search is made if the largest gain is below WEAK_GAIN times the gain from noise, and there are fewer than
# FEW_CALLS calls. Local optima then matter, and the search is cheap.
WEAK_GAIN, FEW_CALLS = 5, 2_000_000


def quick_fits(data: Genotypes, axes: Spectrum, kmax: int, seed: int) -> Fits:
    """Fit K = 1 … `kmax`, mostly from one start each. `axes` holds the principal components of `data`."""
    floor = noise_floor(data.n_samples, data.n_snps)
    with working():
        largest = float(axes.values.max(initial=0)) / 2
        tolerance = min(max(VISIBLE * largest, FINEST * floor), COARSEST * floor)
        if largest < WEAK_GAIN * floor and data.n_samples * data.n_columns < FEW_CALLS:
            return IncrementalFit(data, kmax=kmax, restarts=1, seed=seed, tolerance=tolerance, axes=axes).up_to(kmax)
        search = Search.of(data, axes, 1, seed, tolerance)
        by_k = {1: search.pooled}
        for k in range(2, kmax + 1):
            progress(f"Fitting K = {k}", ((k - 2) / (kmax - 1)) ** 2)
            by_k[k] = _next_k(search, by_k[k - 1], kmax)
        numbers = number_clusters({k: fit.q for k, fit in by_k.items()}, data.truth.landmarks if data.truth else None)
        fits = {k: for_original_calls(data, search.packed, fit, numbers[k]) for k, fit in by_k.items()}
    return Fits(fits, data, search.axes, 1, seed, tolerance)


def margin_of_error(fits: Fits) -> float:
    """How far the largest Δ(K) of quick fits must lead the others for a full search to agree with its pick.

    Local optima differ by a fraction of the last cluster's gain, which linkage and families raise above that of noise.
    """
    last = fits[len(fits)].loglik - fits[max(len(fits) - 1, 1)].loglik
    return 0.15 * max(noise_floor(fits.data.n_samples, fits.data.n_snps), last) + 4 * fits.tolerance


def _next_k(search: Search, below: Fit, kmax: int) -> Fit:
    """Fit one more cluster than `below`, from the simplex of the leading PCs or from the best split of one cluster.

    The simplex finds real populations soonest, so it is usually tried first. Where SNPs far outnumber individuals and
    no structure is left, the split converges sooner.
    """
    data, k = search.data, below.q.shape[1] + 1
    pair: Iterable[Start] = itertools.islice(starts(search.axes, below.q, np.random.default_rng([search.seed, k])), 2)
    if data.n_columns > 2 * data.n_samples and not any(map(search.has_wide_gap, range(k, kmax + 2))):
        pair = reversed(list(pair))
    expected = 0 if search.has_wide_gap(k) else EXPECTED_GAIN * search.axes.values[k - 2 : k - 1].sum() / data.ploidy
    runs = []
    for start in pair:
        runs.append(search.ascent(below, start).climb())
        if runs[-1].loglik - below.loglik >= expected:
            break
    return Restarts([max(runs, key=lambda run: run.loglik)]).so_far()
