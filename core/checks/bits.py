"""Calls as bit planes, and the kernels that compare them 64 at a time.

Planes are items × 3 × words, where an item is a SNP or an individual. The three planes mark the calls that are
present, those that are homozygous, and those that are homozygous for the counted allele. A haploid call is homozygous.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.bits import BOTH, SOME, TILE, Words
from whichk.core.data.genotypes import Genotypes
from whichk.core.runtime.aligned import aligned_zeros
from whichk.core.runtime.jit import inline, kernel
from whichk.core.runtime.popcount import ones
from whichk.core.runtime.scheduler import spread

Planes = NDArray[np.uint64]
Indices = NDArray[np.intp]
CALLED, HOMOZYGOUS, COUNTED = range(3)
STRIDE = 32  # words between two looks at a pair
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
    """A bit for each of `columns`, in planes for each of `rows`, padded to whole strides."""
    planes = aligned_zeros((len(rows), 3, 2 * STRIDE * -(-len(columns) // (64 * STRIDE))), np.uint32)
    rows, columns = np.ascontiguousarray(rows), np.ascontiguousarray(columns)
    order = np.argsort(columns)
    spread(lambda s: _pack_rows(data.bits.words, rows[s], columns, order, planes[s]), pieces(len(rows), 128))
    return planes.view(np.uint64)


@kernel
def _pack_rows(words: Words, rows: Indices, columns: Indices, order: Indices, planes: Words) -> None:
    """`order` sorts the columns, so that each tile of calls is fetched once. Bits that stay unset are missing calls."""
    held, packed = np.empty((2, len(rows)), np.uint32), np.zeros((planes.shape[2], 2, len(rows)), np.uint32)
    tile = -1
    for place in order:
        if columns[place] // TILE != tile:
            tile = columns[place] // TILE
            for i in range(len(rows)):
                row = np.uint64(rows[i])
                held[SOME, i], held[BOTH, i] = words[SOME, tile, row], ~words[BOTH, tile, row]
        source, target = np.uint32(1 << columns[place] % TILE), np.uint32(1 << place % TILE)
        for plane in range(2):
            line = packed[place // TILE, plane]
            for i in range(len(rows)):
                line[i] |= target if np.uint32(held[plane, i] & source) else np.uint32(0)
    for i in range(len(rows)):
        for word in range(planes.shape[2]):
            some, not_both = packed[word, SOME, i], packed[word, BOTH, i]
            planes[i, CALLED, word] = some | not_both
            planes[i, HOMOZYGOUS, word] = some ^ not_both
            planes[i, COUNTED, word] = some & ~not_both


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


@inline
def _r_squared(planes: Planes, a: int, b: int) -> tuple[float, int]:
    """Of two SNPs' calls, over the individuals who have both, and their number. Calls are coded −1, 0 and 1."""
    n = squares_a = squares_b = up_a = up_b = both = opposite = 0
    for w in range(planes.shape[2]):
        called_a, called_b = planes[a, CALLED, w], planes[b, CALLED, w]
        homozygous = planes[a, HOMOZYGOUS, w] & planes[b, HOMOZYGOUS, w]
        n += ones(called_a & called_b)
        squares_a += ones(planes[a, HOMOZYGOUS, w] & called_b)
        squares_b += ones(planes[b, HOMOZYGOUS, w] & called_a)
        up_a += ones(planes[a, COUNTED, w] & called_b)
        up_b += ones(planes[b, COUNTED, w] & called_a)
        both += ones(homozygous)
        opposite += ones(homozygous & (planes[a, COUNTED, w] ^ planes[b, COUNTED, w]))
    sum_a, sum_b = 2 * up_a - squares_a, 2 * up_b - squares_b
    covariance = float(n * (both - 2 * opposite) - sum_a * sum_b)
    variances = float(n * squares_a - sum_a * sum_a) * float(n * squares_b - sum_b * sum_b)
    return covariance * covariance / max(variances, 1.0), n


@kernel
def r_squared(planes: Planes, first: Indices, second: Indices) -> NDArray[np.float64]:
    """Of each pair of SNPs first[i] and second[i]."""
    values = np.empty(len(first))
    for i in range(len(first)):
        values[i] = _r_squared(planes, first[i], second[i])[0]
    return values


@kernel
def near_copies(
    planes: Planes, snps: Indices, others: Indices, starts: Indices, stops: Indices, least: float, chance: float
) -> NDArray[np.float64]:
    """For each of `snps`, the sum of its r² with others[start:stop], where r² exceeds `least` and n·r² `chance`."""
    sums = np.zeros(len(snps))
    for i in range(len(snps)):
        for j in range(starts[i], stops[i]):
            r2, n = _r_squared(planes, snps[i], others[j])
            if r2 > least and r2 * n > chance and others[j] != snps[i]:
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


def pair_counts(planes: Planes, first: Indices, second: Indices) -> NDArray[np.float32]:
    """3 × pairs, over the calls that both have: Σ(difference)², and each one's heterozygotes."""
    if spare := -planes.shape[2] % STRIDE:
        planes = np.concatenate([planes, np.zeros((len(planes), 3, spare), np.uint64)], axis=2)
    counts = np.empty((3, len(first)), np.float32)
    compare(planes, planes, first, second, 0.0, 0.0, counts, np.empty(len(first), np.intp))
    return counts


@inline
def _add_up(a: Planes, i: int, b: Planes, j: int, start: int) -> int:
    """Four counts in one number, 16 bits each: the heterozygotes of each and of both, and opposite homozygotes."""
    total = 0
    for step in range(STRIDE):
        w = np.uint64(start + step)
        only_a, only_b = a[i, CALLED, w] & ~a[i, HOMOZYGOUS, w], b[j, CALLED, w] & ~b[j, HOMOZYGOUS, w]
        opposite = a[i, HOMOZYGOUS, w] & b[j, HOMOZYGOUS, w] & (a[i, COUNTED, w] ^ b[j, COUNTED, w])
        each = ones(only_a & b[j, CALLED, w]) + (ones(only_b & a[i, CALLED, w]) << 16)
        total += each + (ones(only_a & only_b) << 32) + (ones(opposite) << 48)
    return total


@partial(kernel, _nrt=False)
def compare(
    a: Planes,
    b: Planes,
    first: Indices,
    second: Indices,
    needed: float,
    doubt: float,
    counts: NDArray[np.float32],
    kept: Indices,
) -> int:
    """Write the `pair_counts` of a[first[i]] and b[second[i]], and each i in `kept`, and return how many there are.

    With a `doubt`, a pair is given up once its kinship so far falls too far short of what is `needed`. The first words
    must then be a random sample of all. `doubt` is the square of that shortfall, times the number of heterozygotes.
    """
    words, found = a.shape[2], 0
    for pair in range(len(first)):
        i, j = np.uint64(first[pair]), np.uint64(second[pair])
        mixed_a = mixed_b = distance = 0
        for start in range(0, words, STRIDE):
            four = _add_up(a, i, b, j, start)
            new_a, new_b = four & 0xFFFF, four >> 16 & 0xFFFF
            mixed_a, mixed_b = mixed_a + new_a, mixed_b + new_b
            distance += new_a + new_b - 2 * (four >> 32 & 0xFFFF) + 4 * (four >> 48)
            mixed = mixed_a + mixed_b
            short = mixed * (needed - 0.5 - 1e-6) + distance / 2  # of kinship, times `mixed`
            left = words - start - STRIDE
            if doubt and short > 0 and short * short * words > doubt * max(mixed, distance) * left:
                break
        else:
            counts[0, found], counts[1, found], counts[2, found], kept[found] = distance, mixed_a, mixed_b, pair
            found += 1
    return found
