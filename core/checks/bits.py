"""Calls as bit planes, and the kernels that compare them 64 at a time.

Planes are items × 3 × words, where an item is a SNP or an individual. The three planes mark the calls that are
present, those that are homozygous, and those that are homozygous for the counted allele. A haploid call is homozygous.
"""

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.bits import BOTH, SOME, TILE, Words
from whichk.core.data.genotypes import Genotypes
from whichk.core.runtime.aligned import aligned_zeros
from whichk.core.runtime.jit import inline, kernel, kernel_without_allocation
from whichk.core.runtime.popcount import ones
from whichk.core.runtime.scheduler import spread

Planes = NDArray[np.uint64]
Indices = NDArray[np.intp]
CALLED, HOMOZYGOUS, COUNTED = range(3)
STRIDE = 32  # words that are compared between two tests of whether a pair can be given up as unrelated
# Pruning compares a SNP with the last PRUNE_FEWEST SNPs that it retained, and with up to PRUNE_MOST of them while they
# lie within PRUNE_BASES base pairs.
PRUNE_FEWEST, PRUNE_MOST, PRUNE_BASES = 200, 2000, 1_000_000


def pieces(count: int, size: int) -> list[slice]:
    """Ranges of about equal length, none above `size`, that cover range(count)."""
    step = -(-count // -(-count // max(size, 1))) if count else 1
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def snp_planes(data: Genotypes, rows: Indices) -> Planes:
    """Columns × 3 × words: the planes of every column of the calls, with a bit for each of `rows`."""
    planes = np.empty((data.n_columns, 3, -(-len(rows) // 64)), np.uint64)
    spread(lambda s: _pack_columns(data.bits.words, rows, s.start, planes[s]), pieces(data.n_columns, 1 << 14))
    return planes


def individual_planes(data: Genotypes, rows: Indices, columns: Indices) -> Planes:
    """Rows × 3 × words: the planes of each of `rows`, with a bit for each of `columns`, padded to whole strides."""
    planes = aligned_zeros((len(rows), 3, 2 * STRIDE * -(-len(columns) // (64 * STRIDE))), np.uint32)
    rows, columns = np.ascontiguousarray(rows), np.ascontiguousarray(columns)
    order = np.argsort(columns)
    spread(lambda s: _pack_rows(data.bits.words, rows[s], columns, order, planes[s]), pieces(len(rows), 128))
    return planes.view(np.uint64)


@kernel
def _pack_rows(words: Words, rows: Indices, columns: Indices, order: Indices, planes: Words) -> None:
    """Fill the `planes` of `individual_planes`. Bits that stay unset are missing calls.

    `order` sorts the columns, so that each tile of calls is fetched once.
    """
    tile_words, packed = np.empty((2, len(rows)), np.uint32), np.zeros((planes.shape[2], 2, len(rows)), np.uint32)
    tile = -1
    for place in order:
        if columns[place] // TILE != tile:
            tile = columns[place] // TILE
            for i in range(len(rows)):
                row = np.uint64(rows[i])
                tile_words[SOME, i], tile_words[BOTH, i] = words[SOME, tile, row], ~words[BOTH, tile, row]
        source, target = np.uint32(1 << columns[place] % TILE), np.uint32(1 << place % TILE)
        for plane in range(2):
            line = packed[place // TILE, plane]
            for i in range(len(rows)):
                line[i] |= target if np.uint32(tile_words[plane, i] & source) else np.uint32(0)
    for i in range(len(rows)):
        for word in range(planes.shape[2]):
            some, not_both = packed[word, SOME, i], packed[word, BOTH, i]
            planes[i, CALLED, word] = some | not_both
            planes[i, HOMOZYGOUS, word] = some ^ not_both
            planes[i, COUNTED, word] = some & ~not_both


@kernel
def _pack_columns(words: Words, rows: Indices, first: int, planes: Planes) -> None:
    """Fill the `planes` of `snp_planes`, for the columns from `first` on."""
    tile_words = np.empty((2, 64), np.uint64)
    for tile in range(first // TILE, -(-(first + len(planes)) // TILE)):
        for word in range(planes.shape[2]):
            for i in range(64):
                is_row = 64 * word + i < len(rows)
                tile_words[SOME, i] = words[SOME, tile, rows[64 * word + i]] if is_row else 0
                tile_words[BOTH, i] = words[BOTH, tile, rows[64 * word + i]] if is_row else 0xFFFFFFFF
            for column in range(max(tile * TILE, first), min((tile + 1) * TILE, first + len(planes))):
                some = both = np.uint64(0)
                bit, one = np.uint64(column % TILE), np.uint64(1)
                for i in range(64):
                    some |= (tile_words[SOME, i] >> bit & one) << np.uint64(i)
                    both |= (tile_words[BOTH, i] >> bit & one) << np.uint64(i)
                planes[column - first, CALLED, word] = some | ~both
                planes[column - first, HOMOZYGOUS, word] = ~(some ^ both)
                planes[column - first, COUNTED, word] = some & both


@inline
def _r_squared(planes: Planes, a: int, b: int) -> tuple[float, int]:
    """The r² between the calls of SNPs `a` and `b`, and the number of individuals who are called at both.

    Calls are coded −1, 0 and 1, so every sum is a count of bits.
    """
    n = squares_a = squares_b = plus_ones_a = plus_ones_b = both = opposite = 0
    for w in range(planes.shape[2]):
        called_a, called_b = planes[a, CALLED, w], planes[b, CALLED, w]
        homozygous = planes[a, HOMOZYGOUS, w] & planes[b, HOMOZYGOUS, w]
        n += ones(called_a & called_b)
        squares_a += ones(planes[a, HOMOZYGOUS, w] & called_b)
        squares_b += ones(planes[b, HOMOZYGOUS, w] & called_a)
        plus_ones_a += ones(planes[a, COUNTED, w] & called_b)
        plus_ones_b += ones(planes[b, COUNTED, w] & called_a)
        both += ones(homozygous)
        opposite += ones(homozygous & (planes[a, COUNTED, w] ^ planes[b, COUNTED, w]))
    sum_a, sum_b = 2 * plus_ones_a - squares_a, 2 * plus_ones_b - squares_b
    covariance = float(n * (both - 2 * opposite) - sum_a * sum_b)
    variances = float(n * squares_a - sum_a * sum_a) * float(n * squares_b - sum_b * sum_b)
    return covariance * covariance / max(variances, 1.0), n


@kernel
def r_squared(planes: Planes, first: Indices, second: Indices) -> NDArray[np.float64]:
    """Linkage disequilibrium as the r² between calls, for each pair of SNPs first[i] and second[i]."""
    values = np.empty(len(first))
    for i in range(len(first)):
        values[i] = _r_squared(planes, first[i], second[i])[0]
    return values


@kernel
def near_copies(
    planes: Planes,
    snps: Indices,
    others: Indices,
    starts: Indices,
    stops: Indices,
    least_r2: float,
    least_chi_squared: float,
) -> NDArray[np.float64]:
    """For each snps[i], the sum of its r² with the SNPs in others[starts[i]:stops[i]] that nearly repeat it.

    A SNP counts if r² exceeds `least_r2`, and n·r², for the n individuals called at both, exceeds `least_chi_squared`.
    """
    sums = np.zeros(len(snps))
    for i in range(len(snps)):
        for j in range(starts[i], stops[i]):
            r2, n = _r_squared(planes, snps[i], others[j])
            if r2 > least_r2 and r2 * n > least_chi_squared and others[j] != snps[i]:
                sums[i] += r2
    return sums


@kernel
def keep_unlinked(
    planes: Planes, snps: Indices, locations: NDArray[np.int64], retained: Indices, count: int, start: int, limit: float
) -> int:
    """Prune snps[start:] for linkage disequilibrium, and return the new number of retained SNPs.

    retained[:count] holds the indices into `snps` that were retained so far. A SNP is appended unless its r² with one
    of the last of them exceeds `limit`. `locations` is 2 × SNPs: chromosomes and positions.
    """
    for i in range(start, len(snps)):
        linked = False
        for back in range(1, min(count, PRUNE_MOST) + 1):
            j = retained[count - back]
            if locations[0, j] != locations[0, i] or (
                back > PRUNE_FEWEST and locations[1, i] - locations[1, j] > PRUNE_BASES
            ):
                break
            if _r_squared(planes, snps[i], snps[j])[0] > limit:
                linked = True
                break
        if not linked:
            retained[count] = i
            count += 1
    return count


def pair_counts(planes: Planes, first: Indices, second: Indices) -> NDArray[np.float32]:
    """3 × pairs: the squared distance between two individuals' calls, and each one's number of heterozygotes.

    All three are summed over the columns at which both are called. KING-robust kinship is made of these counts.
    """
    if spare := -planes.shape[2] % STRIDE:
        planes = np.concatenate([planes, np.zeros((len(planes), 3, spare), np.uint64)], axis=2)
    counts = np.empty((3, len(first)), np.float32)
    compare_pairs(planes, planes, first, second, 0.0, 0.0, counts, np.empty(len(first), np.intp))
    return counts


@inline
def _count_stride(a: Planes, i: int, b: Planes, j: int, start: int) -> int:
    """Four counts over one stride of the individuals a[i] and b[j], packed into 16 bits each.

    From the lowest bits: a's heterozygotes, b's heterozygotes, calls where both are heterozygous, opposite homozygotes.
    """
    total = 0
    for step in range(STRIDE):
        w = np.uint64(start + step)
        heterozygous_a, heterozygous_b = a[i, CALLED, w] & ~a[i, HOMOZYGOUS, w], b[j, CALLED, w] & ~b[j, HOMOZYGOUS, w]
        opposite = a[i, HOMOZYGOUS, w] & b[j, HOMOZYGOUS, w] & (a[i, COUNTED, w] ^ b[j, COUNTED, w])
        each = ones(heterozygous_a & b[j, CALLED, w]) + (ones(heterozygous_b & a[i, CALLED, w]) << 16)
        total += each + (ones(heterozygous_a & heterozygous_b) << 32) + (ones(opposite) << 48)
    return total


@kernel_without_allocation
def compare_pairs(
    a: Planes,
    b: Planes,
    first: Indices,
    second: Indices,
    least_kinship: float,
    margin: float,
    counts: NDArray[np.float32],
    finished: Indices,
) -> int:
    """Compute the `pair_counts` of a[first[i]] and b[second[i]], giving up pairs that are plainly unrelated.

    Each finished pair fills the next column of `counts`, and its i the next place in `finished`. Returns their number.

    A pair is given up once its kinship so far falls significantly short of `least_kinship`, so the first words must be
    a random sample of all. `margin` is the square of the shortfall that is allowed, times the number of heterozygotes.
    With a `margin` of 0, every pair is finished.
    """
    words, n_finished = a.shape[2], 0
    for pair in range(len(first)):
        i, j = np.uint64(first[pair]), np.uint64(second[pair])
        heterozygotes_a = heterozygotes_b = distance = 0
        for start in range(0, words, STRIDE):
            packed = _count_stride(a, i, b, j, start)
            new_a, new_b = packed & 0xFFFF, packed >> 16 & 0xFFFF
            heterozygotes_a, heterozygotes_b = heterozygotes_a + new_a, heterozygotes_b + new_b
            distance += new_a + new_b - 2 * (packed >> 32 & 0xFFFF) + 4 * (packed >> 48)
            heterozygotes = heterozygotes_a + heterozygotes_b
            shortfall = heterozygotes * (least_kinship - 0.5 - 1e-6) + distance / 2  # times `heterozygotes`
            words_left = words - start - STRIDE
            if (
                margin
                and shortfall > 0
                and shortfall * shortfall * words > margin * max(heterozygotes, distance) * words_left
            ):
                break
        else:
            counts[0, n_finished], counts[1, n_finished], counts[2, n_finished], finished[n_finished] = (
                distance,
                heterozygotes_a,
                heterozygotes_b,
                pair,
            )
            n_finished += 1
    return n_finished
