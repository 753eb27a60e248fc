"""Cross-validation as ADMIXTURE does it: mask a fold of the calls, refit, and predict them."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture.ascent import Ascent, sparingly
from whichk.core.admixture.packed import bit_planes, pack
from whichk.core.admixture.results import Fit, Fits
from whichk.core.analysis.options import Options
from whichk.core.runtime.scheduler import progress, working

TOLERANCE = 2e-6  # per call; the errors then agree with fully converged folds to about 1e-4
PERFECT = math.log(0.25)  # the best that a heterozygote can get, from which the deviance is measured


def cross_validate(fits: Fits, folds: int = Options.cv) -> Fits:
    """The same fits with `cv` and `cv_folds` filled in: for each K, the mean deviance of a masked call."""
    if not (folds := Options(cv=folds).cv):
        return fits
    data = fits.data

    def deal(rows: slice) -> Iterator[NDArray[np.bool_]]:
        rng = np.random.default_rng([fits.seed, 1, rows.start])
        fold = rng.integers(folds, size=(rows.stop - rows.start, data.n_snps), dtype=np.uint8)
        if data.loci.by_allele:  # a call is masked whole
            fold = np.repeat(fold, np.diff(data.loci.edges), axis=1)
        return (fold == each for each in range(folds))

    with working():
        progress("Cross-validating")
        packed = pack(data)
        masks, size = bit_planes(deal, folds, data), max(fits) * data.n_columns
        finished = itertools.count(1)

        def held_out(fold: int) -> tuple[list[float], int, int]:
            training, masked = packed.observing(~masks[fold]), packed.observing(masks[fold])

            def predict(fit: Fit) -> float:
                run = Ascent(training, fit.q, packed.flip(fit.p), TOLERANCE * data.n_samples * data.n_snps)
                return run.climb().loglik_of(masked)

            logliks = sparingly(predict, [*fits.values()][::-1], size)[::-1]
            progress("Cross-validating", next(finished) / folds)
            return logliks, *masked.count()

        logliks, calls, heterozygotes = map(np.array, zip(*sparingly(held_out, range(folds), size), strict=True))
    logliks = logliks * data.ploidy / 2
    errors = (PERFECT * heterozygotes.sum() - logliks.sum(0)) / calls.sum()
    by_fold = (PERFECT * heterozygotes - logliks.T) / np.maximum(calls, 1)
    return replace(
        fits,
        cv=dict(zip(fits, errors.tolist(), strict=True)),
        cv_folds=dict(zip(fits, map(tuple, by_fold.tolist()), strict=True)),
    )
