"""The compiled step on P where a locus has a column for each allele, so that its frequencies must sum to 1.

Derivatives are taken tile by tile, as for SNPs. Loci straddle tiles, so for the step each is moved into a lane of
its own, with an allele in each row. A locus with fewer alleles than its neighbours has frequencies of 0 in the rest.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture.newton import BOX_SWEEPS, pair_at
from whichk.core.admixture.packed import LOW, Tiles
from whichk.core.runtime.jit import inline, kernel
from whichk.core.runtime.simd import WIDTH, larger, load, smaller, store

# For each allele the room has K rows of frequencies, K of each of these, and then the Hessian.
EASE, LEAST, SLOPE = 1, 2, 3  # one over the curvature; the move to the floor; the gradient
PASSES = 16  # at most, to find a multiplier. What is then left is mended by scaling


def groups(n_loci: int) -> int:
    """Of loci that are stepped together. Even a few loci make two, so that two threads can share them."""
    return max(-(-n_loci // WIDTH), min(n_loci, 2))


@kernel
def advance(new: Tiles, old: Tiles, first: int, stop: int, onwards: bool, momentum: float) -> None:
    """Take one locus's columns onwards with momentum, or back to the last accepted step."""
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
    return smaller(larger(x * 1e30, 0.0), 1.0)


@inline
def _price(room: Tiles, k: int, most: int, k_count: int, spare: Tiles) -> Any:
    """In each lane, the multiplier λ at which the moves max((slope − λ)·ease, floor − x) sum to 0.

    That sum is convex, piecewise linear and falling, so Newton's method ends within a few passes.
    """
    stride = room.shape[1]
    price = load(room, k) * 0.0
    for _ in range(PASSES):
        excess = rate = price * 0.0
        for at in range(k, most * stride, stride):
            ease, least = load(room, at + EASE * k_count), load(room, at + LEAST * k_count)
            move = (load(room, at + SLOPE * k_count) - price) * ease
            excess, rate = excess + larger(move, least), rate + ease * _is_positive(move - least + 1e-9)
        unmet = _is_positive(larger(excess, 0.0 - excess) - 1e-6) * _is_positive(rate)
        store(spare, 0, unmet)
        waiting = 0.0
        for lane in range(WIDTH):
            waiting += spare[0, lane]
        if not waiting:
            break
        price = price + unmet * excess / (rate + 1e-30)
    return price


@kernel
def step_loci(p: Tiles, sums: Tiles, edges: NDArray[np.intp], step: float, spare: Tiles) -> None:
    """Ascent on the quadratics of up to WIDTH loci, cluster by cluster: a cluster's own part is separable.

    `sums` has each column's gradient and Hessian, tiled as `p` is. For two alleles this is the step of `step_in_box`.
    """
    k_count, most = p.shape[1], np.diff(edges).max()
    stride, hessian = SLOPE * k_count + sums.shape[1], (SLOPE + 1) * k_count
    room = np.zeros((most, stride, WIDTH), np.float32)
    for locus in range(len(edges) - 1):
        for allele in range(edges[locus + 1] - edges[locus]):
            tile, lane = divmod(edges[locus] + allele, WIDTH)
            for k in range(k_count):
                room[allele, k, locus] = p[tile, k, lane]
            for row in range(sums.shape[1]):
                room[allele, np.uintp(SLOPE * k_count + row), locus] = sums[tile, row, lane]
    for k in range(k_count):
        # Only differences between slopes count. Less their mean they are small, and float32 resolves them.
        mean = load(room, k) * 0.0
        for at in range(k, most * stride, stride):
            mean = mean + load(room, at) * load(room, at + SLOPE * k_count)
        for at in range(k, most * stride, stride):
            x, curvature = load(room, at), load(room, at - k + hessian + pair_at(k, k))
            store(room, at + SLOPE * k_count, (load(room, at + SLOPE * k_count) - mean) * step)
            store(room, at + EASE * k_count, _is_positive(x) / (curvature + 1e-3 * mean + 1e-6))
            store(room, at + LEAST * k_count, smaller(larger(0.1 * x, LOW) - x, 0.0))
    for _ in range(BOX_SWEEPS):
        for k in range(k_count):
            price = _price(room, k, most, k_count, spare)
            for first in range(0, most * stride, stride):
                at, slopes = first + k, first + SLOPE * k_count
                slope, least = load(room, slopes + k) - price, load(room, at + LEAST * k_count)
                move = larger(slope * load(room, at + EASE * k_count), least)
                store(room, at, load(room, at) + move)
                store(room, at + LEAST * k_count, least - move)
                store(room, slopes + k, slope)
                for j in range(k_count):
                    store(room, slopes + j, load(room, slopes + j) - move * load(room, first + hessian + pair_at(j, k)))
    total = np.empty(WIDTH)  # in float32, sums would round to 1 more often from above than from below
    for k in range(k_count):
        total[:] = 0
        for allele in range(most):
            for locus in range(WIDTH):
                total[locus] += room[allele, k, locus]
        for locus in range(len(edges) - 1):
            scale = 1 / total[locus]
            for allele in range(edges[locus + 1] - edges[locus]):
                tile, lane = divmod(edges[locus] + allele, WIDTH)
                p[tile, k, lane] = room[allele, k, locus] * scale
