"""Cross-validation as ADMIXTURE does it: mask a fold of the calls, refit, and predict them."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture.ascent import Ascent
from whichk.core.admixture.packed import bit_planes, pack
from whichk.core.admixture.results import Fits
from whichk.core.errors import whole
from whichk.core.runtime.scheduler import progress, spread, working

TOLERANCE = 2e-6  # per call; the errors then agree with fully converged folds to about 1e-4


def cross_validate(fits: Fits, folds: int = 5) -> Fits:
    """The same fits with `cv` filled in: for each K, the mean deviance of a masked call."""
    folds = whole("cv", folds, 2, 20)
    data = fits.data

    def deal(rows: slice) -> list[NDArray[np.bool_]]:
        rng = np.random.default_rng([fits.seed, 1, rows.start])
        fold = rng.integers(folds, size=(rows.stop - rows.start, data.n_snps), dtype=np.uint8)
        return [fold == each for each in range(folds)]

    with working():
        progress("Cross-validating")
        packed = pack(data)
        some, both, seen = packed.by_snp
        masks = bit_planes(deal, folds, *data.calls.shape)
        starts = {k: (fit.q, packed.flip(fit.p)) for k, fit in fits.items()}

        def held_out(fold: int) -> list[float]:
            training, masked = packed.observing(seen & ~masks[fold]), packed.observing(seen & masks[fold])

            def predict(k: int) -> float:
                return Ascent(training, *starts[k], TOLERANCE * data.calls.size).climb().loglik_of(masked)

            return spread(predict, reversed(starts))[::-1]

        logliks = np.sum(spread(held_out, range(folds), stage="Cross-validating"), axis=0) * data.ploidy / 2
    # The deviance is measured from a perfect prediction, which gives a heterozygote the likelihood ¼.
    perfect = math.log(0.25) * int(np.bitwise_count(some & ~both & seen).sum())
    errors = (perfect - logliks) / data.called.sum()
    return replace(fits, cv=dict(zip(fits, errors.tolist(), strict=True)))
