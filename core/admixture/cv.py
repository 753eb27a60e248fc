"""Cross-validation as ADMIXTURE does it: mask a fold of the calls, refit, and predict them.

Dosages and genotype likelihoods, which ADMIXTURE does not read, are predicted from smoothed frequencies.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture.ascent import Ascent, map_within_memory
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
# On large data each fold takes a subset of the loci, with at least this many loci for each individual. The noise in Q
# then adds a hundredth as much to a K's error as the noise in P does, so the subsets favour the same K as all loci do.
LOCI_PER_INDIVIDUAL = 100
LEAST_SUBSET = 2_500_000  # the fewest calls in a subset; data with fewer than twice as many are not thinned
CONFIDENCE = 0.99  # the confidence with which the subsets must put a K's error above the lowest


def cross_validate(fits: Fits, folds: int = Options.cv) -> Fits:
    """The same fits with `cv` and `cv_folds` filled in: for each K, the mean deviance of a masked call.

    Where loci far outnumber individuals, each fold first takes its own subset of the loci. If the subsets leave the
    best K in doubt, the contenders are scored on all loci, and each other K keeps its excess over the subsets' best.
    Errors that `fits.resume_state` already has for this number of folds are reused, and the new ones are added to it.
    """
    if not (folds := Options(cv=folds).cv):
        return fits
    state, every = fits.resume_state, thinning_for(fits.data.n_samples, fits.data.n_snps)
    on_subsets = _with_folds(state.cv_shares, folds) if state else {}
    on_all = _with_folds(state.cv_folds, folds) if state else {}
    means = {k: state.cv[k] for k in on_all} if state else {}
    contenders = list(fits)
    if every > 1:
        on_subsets |= _errors({k: fit for k, fit in fits.items() if k not in on_subsets}, fits, folds, every)[1]
        contenders = _contenders({k: on_subsets[k] for k in fits})
    if every > 1 and len(contenders) == 1:
        errors, by_fold = {k: float(np.mean(on_subsets[k])) for k in fits}, {k: on_subsets[k] for k in fits}
    else:
        new_means, new_by_fold = _errors({k: fits[k] for k in sorted(contenders) if k not in on_all}, fits, folds, 1)
        means, on_all, best = means | new_means, on_all | new_by_fold, contenders[0]
        errors, by_fold = {}, {}
        for k in fits:
            scored = k if k in contenders else best
            excess = np.zeros(folds) if k in contenders else np.subtract(on_subsets[k], on_subsets[best])
            errors[k], by_fold[k] = means[scored] + float(excess.mean()), tuple((on_all[scored] + excess).tolist())
    state = state and replace(state, cv=means, cv_folds=on_all, cv_shares=on_subsets)
    return replace(fits, cv=errors, cv_folds=by_fold, cv_every=every, resume_state=state)


def thinning_for(n_samples: int, n_loci: int) -> int:
    """The spacing of the loci in a fold's subset: a fold takes one locus in this many."""
    return max(n_loci // max(LOCI_PER_INDIVIDUAL * n_samples, LEAST_SUBSET // n_samples), 1)


def _with_folds(by_fold: Mapping[int, Sequence[float]], folds: int) -> dict[int, Sequence[float]]:
    """The errors that were made with this number of folds."""
    return {k: each for k, each in by_fold.items() if len(each) == folds}


def _contenders(by_fold: Mapping[int, Sequence[float]]) -> list[int]:
    """The K with the lowest error, and then each K whose excess is in doubt by a paired t test over the folds."""
    from scipy.special import stdtrit  # imported late, since small fits do without it

    ks, errors = list(by_fold), np.array([*by_fold.values()])
    best, folds = errors.mean(1).argmin(), errors.shape[1]
    excess = errors - errors[best]
    in_doubt = excess.mean(1) <= stdtrit(folds - 1, CONFIDENCE) * excess.std(1, ddof=1) / np.sqrt(folds)
    return [ks[best], *(ks[place] for place in np.flatnonzero(in_doubt) if place != best)]


def _errors(
    new: Mapping[int, Fit], fits: Fits, folds: int, every: int
) -> tuple[dict[int, float], dict[int, Sequence[float]]]:
    """For each of the `new` Ks, its error over all folds and its error in each. A fold takes one locus in `every`."""
    if not new:
        return {}, {}
    data, finished = fits.data, list[int]()  # the Ks of the refits that have ended
    with working():
        progress(STAGE)
        size = max(new) * data.n_columns // every
        copies = data.ploidy * data.row_weights * (data.loci_called / data.n_snps) * (1 - 1 / folds)
        all_masks = _fold_masks(data, folds, fits.seed) if every == 1 else None

        def held_out(fold: int) -> tuple[list[float], int, float]:
            """Refit every K without one fold.

            Returns each K's log-likelihood of the masked calls, the number of those calls, and their log-likelihood
            under a perfect prediction.
            """
            if all_masks is None:
                loci = np.arange(fold % every, data.n_snps, every)
                subset, columns = data.take(loci=loci), data.loci.columns_of(loci)
                mask = _fold_masks(subset, folds, fits.seed)[fold]
            else:
                subset, columns, mask = data, None, all_masks[fold]
            packed, tolerance = pack(subset), TOLERANCE * subset.n_samples * subset.n_snps
            training, masked = packed.observing(~mask), packed.observing(mask)

            def predict(fit: Fit) -> float:
                run = Ascent(training, fit.q, packed.flip(fit.p if columns is None else fit.p[:, columns]), tolerance)
                loglik = run.climb().loglik_of(masked, _smoothed(run.q, copies) if data.doses else None) * packed.scale
                finished.append(fit.q.shape[1])
                progress(STAGE, sum(finished) / (folds * sum(new)))
                return loglik

            return map_within_memory(predict, [*new.values()][::-1], size)[::-1], *masked.saturated()

        logliks, calls, saturated_loglik = map(
            np.array, zip(*map_within_memory(held_out, range(folds), size), strict=True)
        )
    errors = (saturated_loglik.sum() - logliks.sum(0)) / calls.sum()
    by_fold = (saturated_loglik - logliks.T) / np.maximum(calls, 1)
    return dict(zip(new, errors.tolist(), strict=True)), dict(zip(new, map(tuple, by_fold.tolist()), strict=True))


def _smoothed(q: NDArray[np.float64], copies: NDArray[np.floating]) -> NDArray[np.float64]:
    """A Q (N × K) that predicts as if every cluster had PRIOR more allele copies, at the whole sample's frequency.

    `copies` (N) is each individual's mean number of allele copies per locus in the training calls. A cluster with few
    copies lacks many alleles by chance, and the maximum-likelihood frequency of 0 would make each of them impossible.
    Those few calls would then outweigh all that the clusters predict well. The smoothed frequencies are mixtures of the
    fitted ones, so the smoothing can be applied to Q in place of P.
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
