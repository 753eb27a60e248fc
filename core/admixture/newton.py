"""The compiled Newton step on one tile: WIDTH SNPs of P, or WIDTH individuals of Q.

One routine serves both matrices. `own` is the matrix that is stepped, and `other` is held still; a tile of `other` is
called a block. h = QP is the expected allele frequency behind each call.
"""

import math
from typing import Any

import numpy as np

from whichk.core.admixture import dose_terms
from whichk.core.admixture.dose_terms import EXPONENT
from whichk.core.admixture.packed import LOW, Planes, Tiles, empty_rows
from whichk.core.data.bits import TILE
from whichk.core.runtime.jit import by_type, inline, kernel, kernel_without_allocation
from whichk.core.runtime.simd import WIDTH, clear, frexp, item, larger, load, prefetch, smaller, store, transposed

BOX_SWEEPS, SIMPLEX_SWEEPS = 4, 8
SOME, BOTH, SEEN = range(2 * WIDTH, 2 * WIDTH + 3)  # the rows of `terms` that hold a block's calls, as words
ONES = 0xFFFFFFFF
AHEAD = 3  # blocks to prefetch, since Q's step jumps through the calls in a way that the processor cannot predict


def new_scratch(k: int) -> Tiles:
    """One thread's work arrays: the `sums`, `basis` and `terms` of `derivatives`."""
    return empty_rows(3, max(k * (k + 5) // 2 + 1, EXPONENT + 1))


@inline
def pair_at(a: int, b: int) -> int:
    """The index of entry (a, b) in a symmetric matrix that is stored as a packed triangle."""
    high = max(a, b)
    return high * (high + 1) // 2 + min(a, b)


@inline
def _predict(own: Tiles, tile: int, other: Tiles, block: int, row: int) -> Any:
    """h = QP, for four of the block's rows."""
    k_count = own.shape[1]
    at, x = block * k_count * WIDTH + row, load(own, tile * k_count)
    h0, h1 = x * item(other, at), x * item(other, at + 1)
    h2, h3 = x * item(other, at + 2), x * item(other, at + 3)
    for k in range(1, k_count):
        at, x = at + WIDTH, load(own, tile * k_count + k)
        h0, h1 = h0 + x * item(other, at), h1 + x * item(other, at + 1)
        h2, h3 = h2 + x * item(other, at + 2), h3 + x * item(other, at + 3)
    return h0, h1, h2, h3


@inline
def _fetch_bits(planes: Planes, own: int, block: int, is_q: bool, terms: Tiles) -> None:
    """Copy the calls at which tile `own` crosses a block into `terms`, as a word of bits for each row of the block."""
    words, observed = planes[0], planes[1]
    columns, individuals = (block, own) if is_q else (own, block)
    tile, shift = divmod(np.uint64(columns * WIDTH), np.uint64(TILE))
    tiles_of_individuals = words.shape[2] // WIDTH
    at, plane_stride = np.int64(tile) * tiles_of_individuals + individuals, words.shape[1] * tiles_of_individuals
    if is_q:
        prefetch(words, at + AHEAD * tiles_of_individuals)
        prefetch(words, at + AHEAD * tiles_of_individuals + plane_stride)
    some, both = load(words, at), load(words, at + plane_stride)
    if len(observed):
        keep = load(observed, np.int64(np.uint32(tile) % np.uint32(len(observed))) * tiles_of_individuals + individuals)
        some, both = some & keep, ((both ^ ONES) & keep) ^ ONES
    if len(planes) == 2:
        both = both & some
    else:
        flip_bits = (some ^ both ^ ONES) & item(planes[-1], tile)
        some, both = some ^ flip_bits, both ^ flip_bits
    some, both = some >> shift, both >> shift
    if is_q and WIDTH == TILE:
        some, both = transposed(some), transposed(both)
    elif is_q:  # each word has room for both planes
        some = transposed((some & 0xFFFF) ^ (both << 16))
        both = some >> 16
    store(terms, SOME, some)
    store(terms, BOTH, both)
    store(terms, SEEN, ((some ^ ONES) & both) ^ ONES)


@inline
def _derive_snp(planes: Planes, terms: Tiles, row: int, h: Any, hessian: bool) -> Any:
    """Write the log-likelihood's first derivative in h to a row of `terms`, and return the likelihood up to its sign.

    If `hessian`, the negative second derivative goes WIDTH rows further on. Each allele copy contributes log|x|,
    where x is h or h − 1, so one division serves both copies.
    """
    missing = clear(terms, SEEN * WIDTH + row)
    a, b = h - clear(terms, SOME * WIDTH + row), h - clear(terms, BOTH * WIDTH + row)
    product, seen = a * b, 1.0 - missing
    inverse = seen / product
    slope = (a + b) * inverse
    store(terms, row, slope)
    if hessian:
        store(terms, WIDTH + row, slope * slope - (inverse + inverse))
    return product * seen + missing


@inline
def _derive_allele(planes: Planes, terms: Tiles, row: int, h: Any, hessian: bool) -> Any:
    """Like `_derive_snp`, for one allele's column. Each copy of the allele contributes log h, and others nothing."""
    none, one_at_most, inverse = clear(terms, SOME * WIDTH + row), clear(terms, BOTH * WIDTH + row), 1.0 / h
    slope = (2.0 - none - one_at_most) * inverse
    store(terms, row, slope)
    if hessian:
        store(terms, WIDTH + row, slope * inverse)
    return larger(h, none) * larger(h, one_at_most)


def _functions_for(planes: Any) -> tuple[Any, Any]:
    """The functions that fetch a kind of calls and take its derivatives. numba picks them by the type of `planes`."""
    if len(planes) < 4:
        return _fetch_bits, _derive_allele if len(planes) == 2 else _derive_snp
    if planes[3].ndim == 2:
        return dose_terms.fetch_dosages, dose_terms.derive_dosage
    return dose_terms.fetch_likelihoods, dose_terms.derive_likelihood


_fetch = by_type(lambda planes, *_: _functions_for(planes)[0])
_derive = by_type(lambda planes, *_: _functions_for(planes)[1])


@inline
def _add(sums: Tiles, start: int, stop: int, basis: Tiles, terms: Tiles, first: int) -> None:
    """sums[start:stop] += basis[start:stop] @ terms[first:first + WIDTH], with four sums in registers at a time."""
    rest = stop - (stop - start) % 4
    for t in range(start, rest, 4):
        a, b, c, d = load(sums, t), load(sums, t + 1), load(sums, t + 2), load(sums, t + 3)
        for row in range(WIDTH):
            x, at = load(terms, first + row), t * WIDTH + row
            a, b = a + x * item(basis, at), b + x * item(basis, at + WIDTH)
            c, d = c + x * item(basis, at + 2 * WIDTH), d + x * item(basis, at + 3 * WIDTH)
        store(sums, t, a)
        store(sums, t + 1, b)
        store(sums, t + 2, c)
        store(sums, t + 3, d)
    for t in range(rest, stop):
        a = load(sums, t)
        b = c = d = a * 0.0
        for row in range(0, WIDTH, 4):
            i, at = first + row, t * WIDTH + row
            a, b = a + load(terms, i) * item(basis, at), b + load(terms, i + 1) * item(basis, at + 1)
            c, d = c + load(terms, i + 2) * item(basis, at + 2), d + load(terms, i + 3) * item(basis, at + 3)
        store(sums, t, (a + b) + (c + d))


@kernel_without_allocation  # counting references to the arrays would cost a third of the time
def derivatives(
    planes: Planes,
    tile: int,
    own: Tiles,
    other: Tiles,
    start: int,
    stop: int,
    is_q: bool,
    hessian: bool,
    scratch: Tiles,
) -> float:
    """Fill scratch[0] with one tile's gradient and, if `hessian`, its negative Hessian.

    For a tile of Q, its log-likelihood is returned. All three are sums over the blocks of `other` from `start` to
    `stop`. Q's derivatives are along the K − 1 moves from the last cluster to another, which stay on the simplex.
    A block is worked in two loops, because in one its values would not fit in AVX2's registers.
    """
    sums, basis, terms = scratch[0], scratch[1], scratch[2]
    k_count = own.shape[1]
    size = k_count - is_q
    end = size + pair_at(size, 0) * hessian
    for t in range(end + 1):
        store(sums, t, 0.0)
    exponent = load(sums, 0)
    product = exponent + 1.0
    store(terms, EXPONENT, 0.0)
    if start < stop:
        _fetch(planes, tile, start, is_q, terms)
    for block in range(start, stop):
        for k in range(size):
            b = load(other, block * k_count + k)
            if is_q:
                b = b - load(other, block * k_count + size)
            store(basis, k, b)
            for j in range((k + 1) * hessian):
                store(basis, size + pair_at(k, j), b * load(basis, j))
        for row in range(0, WIDTH, 4):
            h0, h1, h2, h3 = _predict(own, tile, other, block, row)
            first = _derive(planes, terms, row, h0, hessian) * _derive(planes, terms, row + 1, h1, hessian)
            second = _derive(planes, terms, row + 2, h2, hessian) * _derive(planes, terms, row + 3, h3, hessian)
            if is_q:  # a running product with its exponent split off replaces logs. Four terms can reach 1e-40
                product, split_off = frexp(product * 2.0**64 * first * second)
                exponent = exponent + (split_off - 64.0)
        if block + 1 < stop:  # fetch early, so that the calls are ready when the sums are done
            _fetch(planes, tile, block + 1, is_q, terms)
        _add(sums, 0, size, basis, terms, 0)
        _add(sums, size, end, basis, terms, WIDTH)
    store(basis, 0, product)
    store(basis, 1, exponent + load(terms, EXPONENT))
    mantissa, power = 1.0, 0.0
    for lane in range(WIDTH):
        mantissa *= basis[0, lane]
        power += basis[1, lane]
    return math.log(mantissa) + power * math.log(2.0)


@kernel
def step_in_box(p: Tiles, tile: int, sums: Tiles, step: float, spare: Tiles) -> None:
    """Step one tile of P, by coordinate ascent on each SNP's quadratic approximation within the bounds 0 and 1.

    `sums` has the gradient and Hessian. A frequency goes at most nine tenths of the way to a bound, because Newton's
    method is slow to leave the bound itself.
    """
    k_count = p.shape[1]
    first = tile * k_count
    for k in range(k_count):
        x = load(p, first + k)
        store(sums, k, load(sums, k) * step)
        store(spare, 3 * k, 1.0 / (load(sums, k_count + pair_at(k, k)) + 1e-6))
        store(spare, 3 * k + 1, larger(0.1 * x, LOW))
        store(spare, 3 * k + 2, smaller(0.9 + 0.1 * x, 1 - LOW))
    for _ in range(BOX_SWEEPS):
        for k in range(k_count):
            old = load(p, first + k)
            new = old + load(sums, k) * load(spare, 3 * k)
            new = smaller(larger(new, load(spare, 3 * k + 1)), load(spare, 3 * k + 2))
            store(p, first + k, new)
            for j in range(k_count):
                store(sums, j, load(sums, j) - (new - old) * load(sums, k_count + pair_at(j, k)))


@kernel
def step_on_simplex(q: Tiles, tile: int, sums: Tiles, step: float, slope: Tiles) -> None:
    """Step one tile of Q, by moving ancestry between pairs of clusters, so that each individual's still sums to 1.

    Each move maximises the quadratic approximation whose gradient and Hessian are in `sums`.
    """
    k_count = q.shape[1]
    first, last = tile * k_count, k_count - 1
    for k in range(last):
        store(slope, k, load(sums, k) * step)
    store(slope, last, 0.0)
    for k in range(k_count):
        store(sums, last + pair_at(last, k), 0.0)
    for _ in range(SIMPLEX_SWEEPS):
        for a in range(k_count):
            for b in range(a):
                # One rare allele can push the Hessian to 1e9, and this difference to exactly 0.
                scale = load(sums, last + pair_at(a, a)) + load(sums, last + pair_at(b, b))
                curvature = larger(scale - 2.0 * load(sums, last + pair_at(a, b)), 1e-5 * scale + 1e-6)
                qa, qb = load(q, first + a), load(q, first + b)
                move = smaller(larger((load(slope, a) - load(slope, b)) / curvature, LOW - qa), qb - LOW)
                store(q, first + a, qa + move)
                store(q, first + b, qb - move)
                for j in range(k_count):
                    change = load(sums, last + pair_at(j, a)) - load(sums, last + pair_at(j, b))
                    store(slope, j, load(slope, j) - move * change)
