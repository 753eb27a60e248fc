"""The log-likelihood's derivatives for calls that are dosages or genotype likelihoods (see `data/doses.py`).

`planes` holds four arrays: the calls summarised at two bits, the mask of observed calls, the mask of flipped columns,
and the coded dosages or likelihoods. Each call is fetched as one 32-bit word. For likelihoods the word is their code.
For a dosage, 16 bits hold the copies of the counted allele, and 16 the copies of other alleles.
"""

from typing import Any

import numpy as np

from whichk.core.admixture.packed import Planes, Tiles
from whichk.core.data.bits import TILE
from whichk.core.data.likelihoods import EVEN, FLAT, ROOT, TWO_LIKELIER, WHOLE
from whichk.core.runtime.jit import inline
from whichk.core.runtime.simd import (
    WIDTH,
    as_number,
    by_sign,
    frexp,
    item,
    larger,
    load,
    load_words,
    prefetch,
    sign_mask,
    store,
    transpose_rows,
)

# Rows of `terms`, after those of the derivatives. CALLS has a block's calls, STAGED has them before they are
# transposed, and EXPONENT has the powers of 2 that were split off the likelihoods.
CALLS, STAGED, EXPONENT = 2 * WIDTH, 3 * WIDTH, 5 * WIDTH
NONE, ONE, TWO = range(CALLS, EXPONENT, WIDTH)  # the three genotypes' likelihoods overwrite the calls
AHEAD = 2  # blocks to prefetch


@inline
def _fetch(planes: Planes, own: int, block: int, is_q: bool, terms: Tiles, size: int, blank: int) -> None:
    """Copy the calls at which tile `own` crosses a block into `terms`, with a lane for each member of the tile.

    A stored call takes `size` bytes: one for a dosage, and three for likelihoods. Masked calls become `blank`.
    """
    observed, flips, codes = planes[1], planes[2], planes[3]
    columns, individuals = (block, own) if is_q else (own, block)
    tile, shift = divmod(np.uint64(columns * WIDTH), np.uint64(TILE))
    tiles_of_individuals = codes.shape[1] // WIDTH
    keep = load(terms, 0) * 0.0
    if len(observed):
        keep = (
            load(observed, np.int64(np.uint32(tile) % np.uint32(len(observed))) * tiles_of_individuals + individuals)
            >> shift
        )
    # Where each allele has a column there are no flips, and the other alleles' copies count in their own columns.
    flipped, high = (item(flips, tile) >> shift, 15) if len(flips) else (np.uint64(0), 0)
    for row in range(WIDTH):
        at, is_flipped = (
            (columns * WIDTH + row) * tiles_of_individuals + individuals,
            np.int64(flipped >> np.uint64(row) & np.uint64(1)),
        )
        prefetch(codes, (at + AHEAD * (WIDTH * tiles_of_individuals if is_q else 1)) * size // 4)
        code, half = load_words(codes, at), 4 * is_flipped
        word = (
            code ^ (TWO_LIKELIER * is_flipped)
            if size == 3
            else (code >> half & 15) ^ ((code >> (4 - half) & high) << 16)
        )
        if len(observed):
            word = ((word ^ blank) & sign_mask(keep << (31 - row))) ^ blank
        store(terms, (CALLS if is_q else STAGED) + row, word)
    if not is_q:
        transpose_rows(terms, STAGED, CALLS)


@inline
def fetch_likelihoods(planes: Planes, own: int, block: int, is_q: bool, terms: Tiles) -> None:
    """Fetch a block and decode it as `three_of` does. A separate loop lets `derive_likelihood` fit in registers."""
    _fetch(planes, own, block, is_q, terms, 3, FLAT)
    for row in range(WIDTH):
        word = load(terms, CALLS + row)
        one, root = as_number(word & WHOLE), as_number(word & ROOT) * (1 / ROOT)
        half = WHOLE / 2 - 0.5 * one
        less = (root * root) * (root * root) * half
        more = 2.0 * half - less
        store(terms, NONE + row, by_sign(word << 8, less, more))
        store(terms, ONE + row, one)
        store(terms, TWO + row, by_sign(word << 8, more, less))


@inline
def fetch_dosages(planes: Planes, own: int, block: int, is_q: bool, terms: Tiles) -> None:
    _fetch(planes, own, block, is_q, terms, 1, 0)


@inline
def derive_likelihood(planes: Planes, terms: Tiles, row: int, h: Any, hessian: bool) -> Any:
    """As newton.py's `_derive_snp`, for the likelihood L₀(1 − h)² + 2L₁h(1 − h) + L₂h² (Skotte et al. 2013)."""
    none, one, two, rest = load(terms, NONE + row), load(terms, ONE + row), load(terms, TWO + row), 1.0 - h
    given_other, given_counted = none * rest + one * h, one * rest + two * h
    likelihood = given_other * rest + given_counted * h
    twice_inverse = 2.0 / likelihood
    slope = (given_counted - given_other) * twice_inverse
    store(terms, row, slope)
    if hessian:
        # Likelihoods from reads never curve less than slope² / 2. For any others, that bound keeps the step uphill.
        square = slope * slope
        store(terms, WIDTH + row, larger(square - (WHOLE - 3.0 * one) * twice_inverse, 0.5 * square))
    return likelihood * (1 / EVEN)


@inline
def _factor(word: Any, bit: int, h: Any, rest: Any) -> Any:
    """(h if `bit` is set in the counted allele's copies, else 1) × (1 − h if it is set in the others', else 1)."""
    unset = (word ^ 0xFFFFFFFF) >> bit
    return larger(h, as_number(unset & 1)) * larger(rest, as_number(unset >> 16 & 1))


@inline
def derive_dosage(planes: Planes, terms: Tiles, row: int, h: Any, hessian: bool) -> Any:
    """As newton.py's `_derive_snp`, for the likelihood hᵃ(1 − h)ᵇ of a copies of the counted allele and b of others.

    With eight copies the likelihood can fall to 1e-40, so its exponent is added to the row EXPONENT and only its
    mantissa is returned.
    """
    word, rest = load(terms, CALLS + row), larger(1.0 - h, 1e-6)
    inverse = 1.0 / (h * rest)
    up, down = rest * inverse, h * inverse
    rising, falling = as_number(word & 0xFFFF) * up, as_number(word >> 16) * down
    store(terms, row, rising - falling)
    if hessian:
        store(terms, WIDTH + row, rising * up + falling * down)
    root = _factor(word, 3, h, rest)
    root = root * root * _factor(word, 2, h, rest)
    root = root * root * _factor(word, 1, h, rest) * 2.0**20
    mantissa, exponent = frexp(root * root * _factor(word, 0, h, rest))
    store(terms, EXPONENT, load(terms, EXPONENT) + (exponent - 40.0))
    return mantissa
