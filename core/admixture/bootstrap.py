"""95 % confidence intervals for the ancestry proportions Q, by a block bootstrap over the genome.

A replicate is one Newton step from the fit, which needs only each block's gradient. So the calls are read once, however
many replicates there are. Full refits would only repeat three biases of maximum likelihood, which are corrected here:

- Rare alleles pull admixed individuals toward their main cluster, since frequencies cannot fall below 0. So the step is
  that of weighted least squares, on frequencies without bounds.
- Sampling noise in P looks like differences between clusters, and so narrows the intervals. The noise's contribution is
  subtracted from the curvature.
- The likelihood hardly fixes the corners of the simplex (the points of unmixed ancestry), and moves them outward until
  the unadmixed individuals' noise fits inside. Each corner is moved back to the middle of its unadmixed individuals.
  Where a cluster has none, the corner's uncertainty widens the intervals.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import null_space
from scipy.special import stdtrit

from whichk.core import thresholds
from whichk.core.admixture.results import Fit
from whichk.core.checks.bits import pieces
from whichk.core.data.bits import EVERY
from whichk.core.data.blocks import CACHED, lines_per_block
from whichk.core.data.genome import genome_blocks, genome_order, locus_numbers
from whichk.core.data.genotypes import Genotypes
from whichk.core.runtime.scheduler import checkpoint, spread

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Intervals = dict[int, tuple[Floats, Floats]]

BLOCKS = 50
VARIANCE_OFFSET = 0.01  # is added to each allele's variance, so that no single call weighs too much
RIDGE = 0.05  # the weight of the fitted P, in individuals, for loci at which a cluster has no calls
LEAST_CURVATURE = 0.01  # at this curvature an interval already spans 0 to 1
LEAST_SIGNAL = 0.2  # the fraction of the curvature that is retained, however noisy P is
# The least variance, as a fraction of the variance for unlinked loci. It is below 1 because chance alone often takes an
# estimate from 50 blocks below the variance for unlinked loci.
LEAST_VARIANCE = 0.85
CORNER_RADIUS = 3.0  # standard errors within which individuals belong to a corner
FEWEST_AT_CORNER = 4  # the fewest individuals from whom a corner's position is estimated
EMPTY_CORNER_VARIANCE = 0.6  # the variance of a corner with nobody near it, as a multiple of an individual's


class _Derivatives(NamedTuple):
    """The derivatives of each individual's weighted least squares with respect to its row of Q, summed over loci."""

    gradients: Floats  # N × blocks × K
    curvature: Floats  # N × K × K
    noise: Floats  # N × K × K: the part of the curvature that comes from the noise in P
    unlinked_variance: Floats  # N × K × K: the summed gradient's covariance, if the loci are unlinked


def bootstrap(
    data: Genotypes,
    fits: Mapping[int, Fit],
    replicates: int,
    seed: int = 0,
    *,
    reference: Mapping[int, Floats] | None = None,
    fixed: NDArray[np.bool_] | None = None,
) -> Intervals:
    """For each K above 1, the lower and upper limits (N × K each). The intervals always include the estimate.

    If P was fitted on other individuals than `data`, `reference` has their Q for each K. `fixed` (N) marks individuals
    whose ancestry was held fixed: both their limits equal their Q. With no replicates there are no intervals.
    """
    ks = [k for k in fits if k > 1 and replicates]

    def interval_at(k: int) -> tuple[Floats, Floats]:
        return _interval(data, fits[k], replicates, seed, reference[k] if reference else None, fixed)

    return dict(zip(ks, spread(interval_at, ks, stage="Resampling the genome"), strict=True))


def blocks_of(data: Genotypes) -> list[NDArray[np.intp]]:
    """The columns of each block: whole loci, in stretches that end with a chromosome where they can."""
    order, chromosome = genome_order(data.loci)
    locus, ones = locus_numbers(data.loci)[order], np.ones(len(order))
    if data.n_snps <= BLOCKS:
        return np.split(order, np.flatnonzero(np.diff(locus)) + 1)
    return [order[part] for part in genome_blocks(locus, chromosome[order], ones, BLOCKS)]


def _interval(
    data: Genotypes, fit: Fit, replicates: int, seed: int, reference: Floats | None, fixed: NDArray[np.bool_] | None
) -> tuple[Floats, Floats]:
    """The limits of every ancestry proportion at one K, each N × K. The module's docstring has the steps."""
    q, k = fit.q, fit.q.shape[1]
    gradients, curvature, noise, unlinked_variance = _derivatives(data, fit, reference)
    step = _steps(curvature, noise)
    # Individuals who were used to fit P have pulled it toward themselves, which offsets the bias from its noise.
    # Projected individuals have not, so their gradient is corrected.
    gradient = gradients.sum(1) + (0 if reference is None else np.einsum("nab,nb->na", noise, q))
    centre = q + np.einsum("nab,nb->na", step, gradient)

    n_blocks = gradients.shape[1]
    drawn = np.random.default_rng([seed, k]).multinomial(n_blocks, np.full(n_blocks, 1 / n_blocks), replicates) - 1.0
    moves = gradients @ step  # a replicate moves by `drawn @ moves`, so their variance needs only that of the draws
    resampled = moves.mT @ (drawn.T @ drawn / replicates) @ moves * n_blocks / max(n_blocks - k + 1, 1)
    # Resampling underestimates the variance where blocks have no calls, so the variance for unlinked loci is a floor.
    unlinked = LEAST_VARIANCE * step @ (unlinked_variance + LEAST_CURVATURE * np.eye(k)) @ step

    def variances(to_corners: NDArray[np.floating]) -> Floats:
        return np.maximum(*(((each @ to_corners) * to_corners).sum(1) for each in (resampled, unlinked)))

    variance = variances(np.eye(k))
    if reference is not None:
        typical_variance = variance.min(0) * data.ploidy / 2
        corners, corner_variance = _corners(reference, np.broadcast_to(np.sqrt(typical_variance), reference.shape))
    elif fixed is not None:
        typical_variance, sizes = np.median(variance[fixed], axis=0), q[fixed].sum(0)
        weights = q[fixed] / variance[fixed].sum(1, keepdims=True)
        corners, corner_variance = weights.T @ centre[fixed] / weights.sum(0)[:, None], 1 / sizes
    else:
        typical_variance, (corners, corner_variance) = np.median(variance, axis=0), _corners(centre, np.sqrt(variance))
    to_corners = np.linalg.pinv(corners)
    variance = variances(to_corners) + (q**2 @ corner_variance)[:, None] * typical_variance
    centre, variance_left = _into_simplex(centre @ to_corners, to_corners.T @ unlinked @ to_corners)
    half_width = np.sqrt(variance * variance_left) * stdtrit(max(n_blocks - 1, 1), 0.975)
    low, high = np.minimum(centre - half_width, q).clip(0, 1), np.maximum(centre + half_width, q).clip(0, 1)
    if fixed is not None:
        low[fixed] = high[fixed] = q[fixed]
    return low, high


def _derivatives(data: Genotypes, fit: Fit, reference: Floats | None) -> _Derivatives:
    (n, k), fitted = fit.q.shape, fit.q if reference is None else reference
    q, (a, b) = fit.q.astype(np.float32), np.triu_indices(k)
    pair = np.empty((k, k), np.intp)  # symmetric matrices are summed as their upper halves
    pair[a, b] = pair[b, a] = np.arange(len(a))
    products, ridge = q[:, a] * q[:, b], RIDGE * np.eye(k)
    inverse_gram_of_all, mean_q = np.linalg.inv(fitted.T @ fitted + ridge)[None], fitted.mean(0).astype(np.float32)

    def variance(h: Singles) -> Singles:
        return h if data.loci.by_allele else h - h * h

    def of_columns(columns: NDArray[np.intp]) -> tuple[Singles, list[Singles]]:
        checkpoint()
        p = fit.p[:, columns].astype(np.float32)
        call_weights, fractions = _weights_and_fractions(data, columns, h := q @ p)
        weight, residual = 1 / (VARIANCE_OFFSET + variance(mean_q @ p)), (fractions - h) * call_weights
        if reference is None:
            inverse_gram = (
                inverse_gram_of_all
                if (call_weights == 1).all()
                else np.linalg.inv((call_weights.T @ products)[:, pair] + ridge)
            )
            p += (inverse_gram @ (residual.T @ q)[:, :, None])[:, :, 0].T
            residual = (fractions - q @ p) * call_weights
            noise = np.square(residual) @ (inverse_gram[:, a, b] * weight[:, None]).astype(np.float32)
        else:
            noise = np.outer(call_weights @ (weight * (mean_q @ (p - p * p)) / 2), inverse_gram_of_all[0, a, b])
        p -= p.mean(0)  # only differences between clusters matter, and centring lets float32 resolve them
        basis = p[a] * p[b] * weight
        unlinked_variance = (call_weights * variance(h)) @ (basis * weight).T / data.ploidy
        return residual @ (p * weight).T, [call_weights @ basis.T, noise, unlinked_variance]

    blocks = blocks_of(data)
    gradients, moments = np.zeros((n, len(blocks), k)), np.zeros((3, n, len(a)))
    for number, block in enumerate(blocks):
        for part in pieces(len(block), lines_per_block(n, CACHED, least=64)):
            gradient, more = of_columns(block[part])
            gradients[:, number] += gradient
            moments += more
    return _Derivatives(gradients, *moments[:, :, pair])


def _weights_and_fractions(data: Genotypes, columns: NDArray[np.intp], h: Singles) -> tuple[np.ndarray, np.ndarray]:
    """Each call's weight, and the fraction of its copies that are the counted allele. Both are N × columns.

    For genotype likelihoods, the fraction is a first-order estimate about the fitted frequency `h`.
    """
    if not data.doses:
        calls = data.block(columns=columns)
        return (calls >= 0).astype(np.float32), calls * np.float32(1 / data.ploidy)
    prior = h.clip(thresholds.RAREST, 1 - thresholds.RAREST)
    scores, copies = (each.T for each in data.doses.evidence(EVERY, columns, prior.T))
    copies = np.maximum(copies, thresholds.RAREST)
    return copies / data.ploidy * data.valued(1, EVERY, columns), prior + scores / copies


def _steps(curvature: Floats, noise: Floats) -> Floats:
    """N × K × K: each individual's inverse curvature, less the noise, for moves that keep its ancestry's sum at 1."""
    plane = null_space(np.ones((1, curvature.shape[1])))
    values, vectors = np.linalg.eigh(plane.T @ curvature @ plane)
    whiten = plane @ vectors / np.sqrt(np.maximum(values, LEAST_CURVATURE))[:, None]
    noise_fractions, axes = np.linalg.eigh(whiten.mT @ noise @ whiten)
    axes = whiten @ axes
    return axes / np.maximum(1 - noise_fractions, LEAST_SIGNAL)[:, None] @ axes.mT


def _into_simplex(centres: Floats, covariances: Floats) -> tuple[Floats, Floats]:
    """The likeliest ancestries with no negative proportion, and the fraction of each variance that remains (N × K).

    Holding one proportion at 0 reduces the variance of the others. The true proportion may be slightly above 0, so only
    two thirds of the reduction are applied.
    """
    rows, before = np.arange(len(centres)), covariances.diagonal(axis1=1, axis2=2)
    for _ in range(centres.shape[1] - 1):
        lowest = centres.argmin(1)
        along, below = covariances[rows, lowest], centres[rows, lowest]
        pull = along * ((below < -1e-9) / np.maximum(along[rows, lowest], 1e-30))[:, None]
        centres, covariances = centres - pull * below[:, None], covariances - pull[:, :, None] * along[:, None]
    return centres.clip(0, 1), (1 + 2 * covariances.diagonal(axis1=1, axis2=2) / before) / 3


def _corners(centres: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """The position of each cluster's unadmixed individuals (K × K), and that position's variance (K).

    Row j is the median of the individuals who crowd at corner j, or the corner itself if there is no crowd. Variances
    are multiples of an individual's. `centres` and `errors` (N × K) are the ancestry estimates and their standard
    errors.
    """
    corners, corner_variance = np.eye(centres.shape[1]), np.full(centres.shape[1], EMPTY_CORNER_VARIANCE)
    for j, corner in enumerate(corners):
        own = centres.argmax(1) == j
        x, error, middle = centres[own], errors[own], corner
        for _ in range(5):
            inward = (middle[j] - x[:, j]) / error[:, j]
            if (near := inward < CORNER_RADIUS).sum() < FEWEST_AT_CORNER:
                break
            middle = np.median(x[near], axis=0)
        else:
            crowding = 1 - ((inward > 1.5) & (inward < 3.5)).sum() / max((np.abs(inward) < 1.5).sum(), 1)
            middle[j] += 1 - middle.sum()
            trust = np.clip(2.5 * crowding - 0.75, 0, 1) * (middle[j] > 0.6)
            corner += trust * (middle - corner)
            corner_variance[j] += trust * (1 / near.sum() - EMPTY_CORNER_VARIANCE)
    return corners, corner_variance
