"""A ladder in few iterations, for a moving slider: as good as a plot of its gains can show."""

import itertools
from collections.abc import Iterable

import numpy as np

from whichk.core.admixture.align import number_clusters
from whichk.core.admixture.fit import fit_admixture
from whichk.core.admixture.one_k import in_terms_of
from whichk.core.admixture.restarts import Restarts
from whichk.core.admixture.results import Fit, Fits
from whichk.core.admixture.search import Search
from whichk.core.admixture.starts import Start, starts
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.spectrum import spectrum
from whichk.core.runtime.scheduler import progress, working
from whichk.core.theory import noise_floor

VISIBLE = 3e-3  # of the largest gain: a fit ends when its iterations add less
FINEST, COARSEST = 1e-3, 0.05  # the limits of that tolerance, in noise floors
PROMISED = 0.8  # of half its eigenvalue: a cluster that gains less gets a second start
WEAK, FEW = 5, 2_000_000  # noise floors of gain, and calls: below both, rival optima show, and a search is quick


def quick_ladder(data: Genotypes, kmax: int, seed: int) -> Fits:
    """K = 1 … `kmax`, mostly from one start each."""
    floor = noise_floor(data.n_samples, data.n_snps)
    with working():
        largest = float(spectrum(data).values.max(initial=0)) / 2
        tolerance = min(max(VISIBLE * largest, FINEST * floor), COARSEST * floor)
        if largest < WEAK * floor and data.n_samples * data.n_columns < FEW:
            return fit_admixture(data, kmax=kmax, restarts=1, seed=seed, tolerance=tolerance)
        search = Search.of(data, 1, seed, tolerance)
        found = {1: search.pooled}
        for k in range(2, kmax + 1):
            progress(f"Fitting K = {k}", ((k - 2) / (kmax - 1)) ** 2)
            found[k] = _above(search, found[k - 1], kmax)
        numbers = number_clusters({k: fit.q for k, fit in found.items()}, data.truth.landmarks if data.truth else None)
        fits = {k: in_terms_of(data, search.packed, fit, numbers[k]) for k, fit in found.items()}
    return Fits(fits, data, search.axes, 1, seed, tolerance)


def slack(fits: Fits) -> float:
    """How far one Δ(K) must lead the others for a full search to agree.

    Rival optima differ by a share of what the last cluster gains, which linkage and families raise above the floor.
    """
    last = fits[len(fits)].loglik - fits[max(len(fits) - 1, 1)].loglik
    return 0.15 * max(noise_floor(fits.data.n_samples, fits.data.n_snps), last) + 4 * fits.tolerance


def _above(search: Search, below: Fit, kmax: int) -> Fit:
    """From the first two starts: the simplex of the leading axes, and the best split of one cluster.

    The simplex finds populations soonest. Where SNPs far outnumber individuals, the split finds noise soonest.
    """
    data, k = search.data, below.q.shape[1] + 1
    pair: Iterable[Start] = itertools.islice(starts(search.axes, below.q, np.random.default_rng([search.seed, k])), 2)
    if data.n_columns > 2 * data.n_samples and not any(map(search.is_plain, range(k, kmax + 2))):
        pair = reversed(list(pair))
    promised = 0 if search.is_plain(k) else PROMISED * search.axes.values[k - 2 : k - 1].sum() / data.ploidy
    runs = []
    for start in pair:
        runs.append(search.ascent(below, start).climb())
        if runs[-1].loglik - below.loglik >= promised:
            break
    return Restarts([max(runs, key=lambda run: run.loglik)]).so_far()
