"""The compiled step on P for loci with a column for each allele, whose frequencies must sum to 1.

Derivatives are taken tile by tile, as for SNPs (packed.py explains tiles and lanes). A locus can straddle two tiles, so
for the step each locus is copied into a lane of its own, with one row for each allele. A locus with fewer alleles than
its neighbours is padded with frequencies of 0.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture.newton import BOX_SWEEPS, pair_at
from whichk.core.admixture.packed import LOW, Tiles
from whichk.core.runtime.jit import inline, kernel
from whichk.core.runtime.simd import WIDTH, larger, load, smaller, store

# For each allele, the work array has K rows of frequencies, K rows of each quantity below, and then the Hessian.
# LEAST_MOVE is the most negative move allowed, which takes a frequency down to its lower bound.
INVERSE_CURVATURE, LEAST_MOVE, GRADIENT = 1, 2, 3
PASSES = 16  # the most Newton passes to find a multiplier; any error that is left is removed by rescaling


def groups(n_loci: int) -> int:
    """The number of groups of up to WIDTH loci. Even a few loci make two groups, so that two threads can share them."""
    return max(-(-n_loci // WIDTH), min(n_loci, 2))


@kernel
def advance(new: Tiles, old: Tiles, first: int, stop: int, onwards: bool, momentum: float) -> None:
    """Move one locus's columns, `first` to `stop`, onwards with momentum, or else back to the last accepted step."""
    for k in range(new.shape[1]):
        total = 0.0
        for column in range(first, stop):
            at = column // WIDTH, k, column % WIDTH
            if onwards:
                x = new[at]
                new[at], old[at] = max(x + momentum * (x - old[at]), 0.5 * x, LOW), x
                total += new[at]
            else:
                new[at] = old[at]
        for column in range(first, stop if onwards else first):
            new[column // WIDTH, k, column % WIDTH] /= total


@inline
def _is_positive(x: Any) -> Any:
    """1 in the lanes where x > 0, and otherwise 0."""
    return smaller(larger(x * 1e30, 0.0), 1.0)


@inline
def _multiplier(work: Tiles, k: int, n_alleles: int, k_count: int, spare: Tiles) -> Any:
    """In each lane, the Lagrange multiplier λ that keeps cluster k's frequencies summing to 1.

    At λ, the moves max((gradient − λ) / curvature, floor − x) sum to 0. The sum is convex, piecewise linear and falling
    in λ, so Newton's method ends within a few passes.
    """
    stride = work.shape[1]
    multiplier = load(work, k) * 0.0
    for _ in range(PASSES):
        excess = rate = multiplier * 0.0
        for at in range(k, n_alleles * stride, stride):
            inverse_curvature, least = (
                load(work, at + INVERSE_CURVATURE * k_count),
                load(work, at + LEAST_MOVE * k_count),
            )
            move = (load(work, at + GRADIENT * k_count) - multiplier) * inverse_curvature
            excess, rate = excess + larger(move, least), rate + inverse_curvature * _is_positive(move - least + 1e-9)
        unconverged = _is_positive(larger(excess, 0.0 - excess) - 1e-6) * _is_positive(rate)
        store(spare, 0, unconverged)
        n_unconverged = 0.0
        for lane in range(WIDTH):
            n_unconverged += spare[0, lane]
        if not n_unconverged:
            break
        multiplier = multiplier + unconverged * excess / (rate + 1e-30)
    return multiplier


@kernel
def step_loci(p: Tiles, sums: Tiles, edges: NDArray[np.intp], step: float, spare: Tiles) -> None:
    """One Newton step on up to WIDTH loci, taken cluster by cluster, since a cluster's alleles are then separable.

    `sums` has each column's gradient and Hessian, tiled as `p` is. `edges` has the loci's first columns, and the end of
    the last. For two alleles, this is the step of `step_in_box`.
    """
    k_count, n_alleles = p.shape[1], np.diff(edges).max()
    stride, hessian = GRADIENT * k_count + sums.shape[1], (GRADIENT + 1) * k_count
    work = np.zeros((n_alleles, stride, WIDTH), np.float32)
    for locus in range(len(edges) - 1):
        for allele in range(edges[locus + 1] - edges[locus]):
            tile, lane = divmod(edges[locus] + allele, WIDTH)
            for k in range(k_count):
                work[allele, k, locus] = p[tile, k, lane]
            for row in range(sums.shape[1]):
                work[allele, np.uintp(GRADIENT * k_count + row), locus] = sums[tile, row, lane]
    for k in range(k_count):
        # Only differences between gradients matter. Centred on their mean they are small enough for float32.
        mean = load(work, k) * 0.0
        for at in range(k, n_alleles * stride, stride):
            mean = mean + load(work, at) * load(work, at + GRADIENT * k_count)
        for at in range(k, n_alleles * stride, stride):
            x, curvature = load(work, at), load(work, at - k + hessian + pair_at(k, k))
            store(work, at + GRADIENT * k_count, (load(work, at + GRADIENT * k_count) - mean) * step)
            store(work, at + INVERSE_CURVATURE * k_count, _is_positive(x) / (curvature + 1e-3 * mean + 1e-6))
            store(work, at + LEAST_MOVE * k_count, smaller(larger(0.1 * x, LOW) - x, 0.0))
    for _ in range(BOX_SWEEPS):
        for k in range(k_count):
            multiplier = _multiplier(work, k, n_alleles, k_count, spare)
            for first in range(0, n_alleles * stride, stride):
                at, slopes = first + k, first + GRADIENT * k_count
                slope, least = load(work, slopes + k) - multiplier, load(work, at + LEAST_MOVE * k_count)
                move = larger(slope * load(work, at + INVERSE_CURVATURE * k_count), least)
                store(work, at, load(work, at) + move)
                store(work, at + LEAST_MOVE * k_count, least - move)
                store(work, slopes + k, slope)
                for j in range(k_count):
                    store(work, slopes + j, load(work, slopes + j) - move * load(work, first + hessian + pair_at(j, k)))
    total = np.empty(WIDTH)  # in float32, sums would round to 1 more often from above than from below
    for k in range(k_count):
        total[:] = 0
        for allele in range(n_alleles):
            for locus in range(WIDTH):
                total[locus] += work[allele, k, locus]
        for locus in range(len(edges) - 1):
            scale = 1 / total[locus]
            for allele in range(edges[locus + 1] - edges[locus]):
                tile, lane = divmod(edges[locus] + allele, WIDTH)
                p[tile, k, lane] = work[allele, k, locus] * scale
