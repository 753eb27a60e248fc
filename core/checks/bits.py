"""Calls as bit planes, and the kernels that compare them 64 at a time.

Planes are items × 3 × words, where an item is a SNP or an individual. The three planes mark the calls that are
present, those that are homozygous, and those that are homozygous for the counted allele. A haploid call is homozygous.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from whichk.core.data.bits import BOTH, SOME, TILE, Words
from whichk.core.data.genotypes import BLOCK, Genotypes
from whichk.core.runtime.jit import inline, kernel
from whichk.core.runtime.scheduler import spread

Planes = NDArray[np.uint64]
Indices = NDArray[np.intp]
CALLED, HOMOZYGOUS, COUNTED = range(3)
# Pruning looks back over this many SNPs that it has kept, and over more while they are within this many bases.
PRUNE_FEWEST, PRUNE_MOST, PRUNE_BASES = 200, 2000, 1_000_000


def pieces(count: int, size: int) -> list[slice]:
    """Ranges of about equal length, none above `size`, that cover range(count)."""
    step = -(-count // -(-count // max(size, 1))) if count else 1
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def snp_planes(data: Genotypes, rows: Indices) -> Planes:
    """A bit for each of `rows`, in planes for every column."""
    planes = np.empty((data.n_columns, 3, -(-len(rows) // 64)), np.uint64)
    spread(lambda s: _pack_columns(data.bits.words, rows, s.start, planes[s]), pieces(data.n_columns, 1 << 14))
    return planes


def individual_planes(data: Genotypes, rows: Indices, columns: Indices) -> Planes:
    """A bit for each of `columns`, in planes for each of `rows`."""
    planes = np.zeros((len(rows), 3, -(-len(columns) // 64) * 8), np.uint8)

    def pack(part: slice) -> None:
        calls = data.block(rows[part], columns)
        counted = calls == data.ploidy
        for plane, bits in enumerate((calls >= 0, counted | (calls == 0), counted)):
            planes[part, plane, : -(-len(columns) // 8)] = np.packbits(bits, axis=1, bitorder="little")

    spread(pack, pieces(len(rows), BLOCK // data.n_columns))
    return planes.view(np.uint64)


@kernel
def _pack_columns(words: Words, rows: Indices, first: int, planes: Planes) -> None:
    held = np.empty((2, 64), np.uint64)
    for tile in range(first // TILE, -(-(first + len(planes)) // TILE)):
        for word in range(planes.shape[2]):
            for i in range(64):
                there = 64 * word + i < len(rows)
                held[SOME, i] = words[SOME, tile, rows[64 * word + i]] if there else 0
                held[BOTH, i] = words[BOTH, tile, rows[64 * word + i]] if there else 0xFFFFFFFF
            for column in range(max(tile * TILE, first), min((tile + 1) * TILE, first + len(planes))):
                some = both = np.uint64(0)
                bit, one = np.uint64(column % TILE), np.uint64(1)
                for i in range(64):
                    some |= (held[SOME, i] >> bit & one) << np.uint64(i)
                    both |= (held[BOTH, i] >> bit & one) << np.uint64(i)
                planes[column - first, CALLED, word] = some | ~both
                planes[column - first, HOMOZYGOUS, word] = ~(some ^ both)
                planes[column - first, COUNTED, word] = some & both


@intrinsic
def _ones(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, values: builder.ctpop(values[0])


@inline
def _r_squared(planes: Planes, a: int, b: int) -> tuple[float, int]:
    """Of two SNPs' calls, over the individuals who have both, and their number. Calls are coded −1, 0 and 1."""
    n = squares_a = squares_b = up_a = up_b = both = opposite = 0
    for w in range(planes.shape[2]):
        called_a, called_b = planes[a, CALLED, w], planes[b, CALLED, w]
        homozygous = planes[a, HOMOZYGOUS, w] & planes[b, HOMOZYGOUS, w]
        n += _ones(called_a & called_b)
        squares_a += _ones(planes[a, HOMOZYGOUS, w] & called_b)
        squares_b += _ones(planes[b, HOMOZYGOUS, w] & called_a)
        up_a += _ones(planes[a, COUNTED, w] & called_b)
        up_b += _ones(planes[b, COUNTED, w] & called_a)
        both += _ones(homozygous)
        opposite += _ones(homozygous & (planes[a, COUNTED, w] ^ planes[b, COUNTED, w]))
    sum_a, sum_b = 2 * up_a - squares_a, 2 * up_b - squares_b
    covariance = float(n * (both - 2 * opposite) - sum_a * sum_b)
    variances = float(n * squares_a - sum_a * sum_a) * float(n * squares_b - sum_b * sum_b)
    return covariance * covariance / max(variances, 1.0), n


@kernel
def near_copies(planes: Planes, snps: Indices, starts: Indices, others: Indices, count: int) -> NDArray[np.float64]:
    """For each of `snps`, the sum of its r² with `count` of `others` from its start on, where r² is beyond chance."""
    sums = np.zeros(len(snps))
    for i in range(len(snps)):
        for j in range(starts[i], starts[i] + count):
            r2, n = _r_squared(planes, snps[i], others[j])
            if r2 > 0.2 and (r2 * n > 16 or (r2 > 0.9 and n > 8)) and others[j] != snps[i]:
                sums[i] += r2
    return sums


@kernel
def keep_unlinked(
    planes: Planes, snps: Indices, places: NDArray[np.int64], kept: Indices, count: int, start: int, limit: float
) -> int:
    """Add to the first `count` of `kept` each index from `start` on whose SNP has no r² above `limit` with those of
    the last ones kept. `places` is 2 × SNPs: chromosomes and positions. Returns the new count."""
    for i in range(start, len(snps)):
        linked = False
        for back in range(1, min(count, PRUNE_MOST) + 1):
            j = kept[count - back]
            if places[0, j] != places[0, i] or (back > PRUNE_FEWEST and places[1, i] - places[1, j] > PRUNE_BASES):
                break
            if _r_squared(planes, snps[i], snps[j])[0] > limit:
                linked = True
                break
        if not linked:
            kept[count] = i
            count += 1
    return count


@kernel
def pair_counts(planes: Planes, first: Indices, second: Indices, start: int, stop: int) -> NDArray[np.float32]:
    """3 × pairs, over the given words and the calls that both have: Σ(difference)², and each one's heterozygotes."""
    counts = np.empty((3, len(first)), np.float32)
    for pair in range(len(first)):
        a, b = planes[first[pair]], planes[second[pair]]
        mixed_a = mixed_b = mixed_both = opposite = 0
        for w in range(np.uint64(start), np.uint64(stop)):
            called = a[CALLED, w] & b[CALLED, w]
            only_a, only_b = called & ~a[HOMOZYGOUS, w], called & ~b[HOMOZYGOUS, w]
            mixed_a += _ones(only_a)
            mixed_b += _ones(only_b)
            mixed_both += _ones(only_a & only_b)
            opposite += _ones(a[HOMOZYGOUS, w] & b[HOMOZYGOUS, w] & (a[COUNTED, w] ^ b[COUNTED, w]))
        counts[0, pair] = mixed_a + mixed_b - 2 * mixed_both + 4 * opposite
        counts[1, pair], counts[2, pair] = mixed_a, mixed_b
    return counts
