"""Cross-validation as ADMIXTURE does it: mask a fold of the calls, refit, and predict them.

`Doses`, which ADMIXTURE does not read, are predicted from smoothed frequencies.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture.ascent import Ascent, sparingly
from whichk.core.admixture.packed import pack
from whichk.core.admixture.results import Fit, Fits
from whichk.core.data.bits import TILE, Words, tiles_for, to_words
from whichk.core.data.blocks import lines_per_block
from whichk.core.data.genotypes import Genotypes
from whichk.core.options import Options
from whichk.core.runtime.scheduler import progress, spread, working

STAGE = "Cross-validating"
TOLERANCE = 2e-6  # per call; the errors then agree with fully converged folds to about 1e-4
PRIOR = 2  # allele copies: the weight of a uniform prior, as in Laplace's rule and STRUCTURE's λ = 1
PATTERN = 1 << 24  # the random pattern of folds covers this many calls, or 1,024 SNPs if more; later SNPs repeat it


def cross_validate(fits: Fits, folds: int = Options.cv) -> Fits:
    """The same fits with `cv` and `cv_folds` filled in: for each K, the mean deviance of a masked call.

    The errors that the fits' foothold has for this number of folds are kept, and the new ones are added to it.
    """
    if not (folds := Options(cv=folds).cv):
        return fits
    foothold, errors, by_fold = fits.foothold, dict[int, float](), dict[int, Sequence[float]]()
    if foothold and len(foothold.cv_folds.get(1, ())) == folds:
        errors, by_fold = dict(foothold.cv), dict(foothold.cv_folds)
    if new := {k: fit for k, fit in fits.items() if k not in errors}:
        for k, (error, each) in zip(new, _errors(new, fits.data, folds, fits.seed), strict=True):
            errors[k], by_fold[k] = error, each
    foothold = foothold and replace(foothold, cv=errors, cv_folds=by_fold)
    return replace(fits, cv=errors, cv_folds=by_fold, foothold=foothold)


def _errors(fits: Mapping[int, Fit], data: Genotypes, folds: int, seed: int) -> list[tuple[float, tuple[float, ...]]]:
    """For each K, its error over all folds and its error in each."""
    with working():
        progress(STAGE)
        packed = pack(data)
        masks, size = _fold_masks(data, folds, seed), max(fits) * data.n_columns
        copies = data.ploidy * data.row_weights * (data.loci_called / data.n_snps) * (1 - 1 / folds)
        finished: list[int] = []  # the Ks of the refits that have ended

        def held_out(fold: int) -> tuple[list[float], int, float]:
            """Refit every K without one fold.

            Returns each K's log-likelihood of the masked calls, their number, and that of a perfect prediction.
            """
            training, masked = packed.observing(~masks[fold]), packed.observing(masks[fold])

            def predict(fit: Fit) -> float:
                run = Ascent(training, fit.q, packed.flip(fit.p), TOLERANCE * data.n_samples * data.n_snps)
                loglik = run.climb().loglik_of(masked, _smoothed(run.q, copies) if data.doses else None)
                finished.append(fit.q.shape[1])
                progress(STAGE, sum(finished) / (folds * sum(fits)))
                return loglik

            logliks = sparingly(predict, [*fits.values()][::-1], size)[::-1]
            return logliks, *masked.saturated()

        logliks, calls, perfect = map(np.array, zip(*sparingly(held_out, range(folds), size), strict=True))
    logliks = logliks * packed.scale
    errors = (perfect.sum() - logliks.sum(0)) / calls.sum()
    by_fold = (perfect - logliks.T) / np.maximum(calls, 1)
    return list(zip(errors.tolist(), map(tuple, by_fold.tolist()), strict=True))


def _smoothed(q: NDArray[np.float64], copies: NDArray[np.floating]) -> NDArray[np.float64]:
    """A Q that predicts as if every cluster had PRIOR more allele copies, at the frequency of the whole sample.

    `copies` is what each individual's training calls are worth at a locus. A cluster with few copies lacks many
    alleles by chance, and the likeliest frequency of 0 would call each of them impossible. Those few calls would then
    outweigh all that the clusters predict well. The new frequencies are mixtures of the old, so Q can do the mixing.
    """
    sizes = copies @ q
    return q @ ((np.diag(sizes) + PRIOR * sizes / sizes.sum()) / (sizes[:, None] + PRIOR))


def _fold_masks(data: Genotypes, folds: int, seed: int) -> Words:
    """Assign calls to folds at random. Returns each fold's mask as bits, folds × tiles × individuals.

    All alleles of a call are masked together.
    """
    n, by_allele = data.n_samples, data.loci.by_allele
    width = data.n_snps if by_allele else min(data.n_snps, max(tiles_for(PATTERN // n) * TILE, 1024))
    masks = np.zeros((folds, tiles_for(data.n_columns if by_allele else width), data.bits.words.shape[2]), np.uint32)
    height = lines_per_block(width)  # each block of individuals has its own random numbers

    def fill(start: int) -> None:
        rng = np.random.default_rng([seed, 1, start])
        fold = rng.integers(folds, size=(min(height, n - start), width), dtype=np.uint8)
        if by_allele:
            fold = np.repeat(fold, np.diff(data.loci.edges), axis=1)
        for each, mask in enumerate(masks):
            mask[:, start : start + len(fold)] = to_words(fold == each)

    spread(fill, range(0, n, height))
    return masks
