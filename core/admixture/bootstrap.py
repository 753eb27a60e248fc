"""95 % intervals around Q, from resampled blocks of the genome.

A replicate is one Newton step from the fit, for which each block's slope is all that is needed. So the calls are read
once, however many replicates there are. Refits would only repeat three biases of maximum likelihood, which are mended:

- Rare alleles pull admixed individuals toward their main cluster, since frequencies cannot fall below 0. So the step
  is that of weighted least squares, on frequencies without bounds.
- Noise in P passes for differences between clusters, and so for certainty. Its share is taken off the curvature.
- The likelihood hardly fixes the corners, and moves them out until unadmixed individuals' noise fits inside. They are
  put back amid those individuals. Where there are none, the doubt about the corners widens the intervals.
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
RARE = 0.01  # is added to each allele's variance, so that no single call weighs too much
RIDGE = 0.05  # individuals' worth of trust in the fitted P, for loci at which a cluster has no calls
FLAT = 0.01  # the least curvature, at which an interval is all of 0 to 1
LEAST_SIGNAL = 0.2  # the share of the curvature that is left, however noisy P is
LEAST_VARIANCE = 0.85  # of what unlinked loci would give; chance alone often takes 50 blocks' below the whole of it
REACH = 3.0  # standard errors within which individuals belong to a corner
FEWEST = 4  # individuals who can place one
UNPLACED = 0.6  # the variance of a corner that nobody marks, as a multiple of an individual's


class _Derivatives(NamedTuple):
    """The derivatives of each individual's weighted least squares with respect to its row of Q, summed over loci."""

    slopes: Floats  # N × blocks × K
    curvature: Floats  # N × K × K
    noise: Floats  # the part of the curvature that the noise in P makes
    scatter: Floats  # the variance of the whole slope, if the loci are unlinked


def bootstrap(
    data: Genotypes,
    fits: Mapping[int, Fit],
    replicates: int,
    seed: int = 0,
    *,
    reference: Mapping[int, Floats] | None = None,
    fixed: NDArray[np.bool_] | None = None,
) -> Intervals:
    """For each K above 1, the low and the high ends (N × K each). They always include the estimate.

    `reference` has the Qs of those on whom P was fitted, if that was not on `data`. Those who were `fixed` get their
    Q as both ends. With no replicates there are no intervals.
    """
    ks = [k for k in fits if k > 1 and replicates]

    def of(k: int) -> tuple[Floats, Floats]:
        return _interval(data, fits[k], replicates, seed, reference[k] if reference else None, fixed)

    return dict(zip(ks, spread(of, ks, stage="Resampling the genome"), strict=True))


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
    """The lower and upper ends of every share at one K, each N × K. The module's docstring has the steps."""
    q, k = fit.q, fit.q.shape[1]
    slopes, curvature, noise, scatter = _derivatives(data, fit, reference)
    step = _steps(curvature, noise)
    # Those who are part of P have pulled it toward themselves, which makes up for what its noise does to others.
    slope = slopes.sum(1) + (0 if reference is None else np.einsum("nab,nb->na", noise, q))
    centre = q + np.einsum("nab,nb->na", step, slope)

    count = slopes.shape[1]
    drawn = np.random.default_rng([seed, k]).multinomial(count, np.full(count, 1 / count), replicates) - 1.0
    moves = slopes @ step  # a replicate moves by `drawn @ moves`, so their variance needs only that of the draws
    resampled = moves.mT @ (drawn.T @ drawn / replicates) @ moves * count / max(count - k + 1, 1)
    # Resampling cannot see chance in blocks without calls, so no variance is much less than for unlinked loci.
    unlinked = LEAST_VARIANCE * step @ (scatter + FLAT * np.eye(k)) @ step

    def variances(back: NDArray[np.floating]) -> Floats:
        return np.maximum(*(((each @ back) * back).sum(1) for each in (resampled, unlinked)))

    variance = variances(np.eye(k))
    if reference is not None:
        usual = variance.min(0) * data.ploidy / 2
        corners, doubt = _corners(reference, np.broadcast_to(np.sqrt(usual), reference.shape))
    elif fixed is not None:
        usual, sizes = np.median(variance[fixed], axis=0), q[fixed].sum(0)
        weights = q[fixed] / variance[fixed].sum(1, keepdims=True)
        corners, doubt = weights.T @ centre[fixed] / weights.sum(0)[:, None], 1 / sizes
    else:
        usual, (corners, doubt) = np.median(variance, axis=0), _corners(centre, np.sqrt(variance))
    back = np.linalg.pinv(corners)
    variance = variances(back) + (q**2 @ doubt)[:, None] * usual
    centre, left = _into_simplex(centre @ back, back.T @ unlinked @ back)
    half = np.sqrt(variance * left) * stdtrit(max(count - 1, 1), 0.975)
    low, high = np.minimum(centre - half, q).clip(0, 1), np.maximum(centre + half, q).clip(0, 1)
    if fixed is not None:
        low[fixed] = high[fixed] = q[fixed]
    return low, high


def _derivatives(data: Genotypes, fit: Fit, reference: Floats | None) -> _Derivatives:
    (n, k), fitted = fit.q.shape, fit.q if reference is None else reference
    q, (a, b) = fit.q.astype(np.float32), np.triu_indices(k)
    pair = np.empty((k, k), np.intp)  # symmetric matrices are summed as their upper halves
    pair[a, b] = pair[b, a] = np.arange(len(a))
    products, ridge = q[:, a] * q[:, b], RIDGE * np.eye(k)
    ease_of_all, mean_q = np.linalg.inv(fitted.T @ fitted + ridge)[None], fitted.mean(0).astype(np.float32)

    def variance(h: Singles) -> Singles:
        return h if data.loci.by_allele else h - h * h

    def of_columns(columns: NDArray[np.intp]) -> tuple[Singles, list[Singles]]:
        checkpoint()
        p = fit.p[:, columns].astype(np.float32)
        seen, shares = _weighted_shares(data, columns, h := q @ p)
        weight, residual = 1 / (RARE + variance(mean_q @ p)), (shares - h) * seen
        if reference is None:
            ease = ease_of_all if (seen == 1).all() else np.linalg.inv((seen.T @ products)[:, pair] + ridge)
            p += (ease @ (residual.T @ q)[:, :, None])[:, :, 0].T
            residual = (shares - q @ p) * seen
            noise = np.square(residual) @ (ease[:, a, b] * weight[:, None]).astype(np.float32)
        else:
            noise = np.outer(seen @ (weight * (mean_q @ (p - p * p)) / 2), ease_of_all[0, a, b])
        p -= p.mean(0)  # only the differences count, which float32 then resolves
        basis = p[a] * p[b] * weight
        scatter = (seen * variance(h)) @ (basis * weight).T / data.ploidy
        return residual @ (p * weight).T, [seen @ basis.T, noise, scatter]

    blocks = blocks_of(data)
    slopes, moments = np.zeros((n, len(blocks), k)), np.zeros((3, n, len(a)))
    for number, block in enumerate(blocks):
        for part in pieces(len(block), lines_per_block(n, CACHED, least=64)):
            slope, more = of_columns(block[part])
            slopes[:, number] += slope
            moments += more
    return _Derivatives(slopes, *moments[:, :, pair])


def _weighted_shares(data: Genotypes, columns: NDArray[np.intp], h: Singles) -> tuple[np.ndarray, np.ndarray]:
    """N × columns: each call's weight, and the share of its copies that it shows to be the counted allele.

    A likelihood's share is taken to first order about the fitted frequency `h`.
    """
    if not data.doses:
        calls = data.block(columns=columns)
        return (calls >= 0).astype(np.float32), calls * np.float32(1 / data.ploidy)
    prior = h.clip(thresholds.RAREST, 1 - thresholds.RAREST)
    scores, copies = (each.T for each in data.doses.evidence(EVERY, columns, prior.T))
    copies = np.maximum(copies, thresholds.RAREST)
    return copies / data.ploidy * data.valued(1, EVERY, columns), prior + scores / copies


def _steps(curvature: Floats, noise: Floats) -> Floats:
    """For each individual, the matrix that turns a slope into a move within the plane of the simplex."""
    plane = null_space(np.ones((1, curvature.shape[1])))
    values, vectors = np.linalg.eigh(plane.T @ curvature @ plane)
    whiten = plane @ vectors / np.sqrt(np.maximum(values, FLAT))[:, None]
    shares, axes = np.linalg.eigh(whiten.mT @ noise @ whiten)
    axes = whiten @ axes
    return axes / np.maximum(1 - shares, LEAST_SIGNAL)[:, None] @ axes.mT


def _into_simplex(centres: Floats, covariances: Floats) -> tuple[Floats, Floats]:
    """The likeliest points with no share below 0, and the part of each share's variance that is then left.

    A share that is held at 0 pins the others down. Since it may be a little more than 0, only two thirds of that count.
    """
    rows, before = np.arange(len(centres)), covariances.diagonal(axis1=1, axis2=2)
    for _ in range(centres.shape[1] - 1):
        lowest = centres.argmin(1)
        along, below = covariances[rows, lowest], centres[rows, lowest]
        pull = along * ((below < -1e-9) / np.maximum(along[rows, lowest], 1e-30))[:, None]
        centres, covariances = centres - pull * below[:, None], covariances - pull[:, :, None] * along[:, None]
    return centres.clip(0, 1), (1 + 2 * covariances.diagonal(axis1=1, axis2=2) / before) / 3


def _corners(centres: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """Row j is where an individual wholly of cluster j lies: amid those who crowd there, if any do.

    With it comes each corner's variance, as a multiple of an individual's.
    """
    corners, doubt = np.eye(centres.shape[1]), np.full(centres.shape[1], UNPLACED)
    for j, corner in enumerate(corners):
        own = centres.argmax(1) == j
        x, error, middle = centres[own], errors[own], corner
        for _ in range(5):
            inward = (middle[j] - x[:, j]) / error[:, j]
            if (near := inward < REACH).sum() < FEWEST:
                break
            middle = np.median(x[near], axis=0)
        else:
            crowding = 1 - ((inward > 1.5) & (inward < 3.5)).sum() / max((np.abs(inward) < 1.5).sum(), 1)
            middle[j] += 1 - middle.sum()
            trust = np.clip(2.5 * crowding - 0.75, 0, 1) * (middle[j] > 0.6)
            corner += trust * (middle - corner)
            doubt[j] += trust * (1 / near.sum() - UNPLACED)
    return corners, doubt
