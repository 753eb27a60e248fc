"""Kernels that turn two-bit calls into numbers. Their inner loops run over individuals, as the words are stored."""

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.bits import BOTH, SOME, TILE, Words
from whichk.core.runtime.jit import kernel


@kernel
def tally(words: Words, counts: NDArray[np.int32]) -> None:
    """Fill `counts` (2 × padded columns) with each column's calls and allele copies. A haploid's copy counts twice."""
    for tile in range(words.shape[1]):
        for bit in range(TILE):
            called, copies, flag = np.int32(0), np.int32(0), np.uint32(1 << bit)
            for i in range(words.shape[2]):
                some = np.uint32(words[SOME, tile, i] & flag) != 0
                both = np.uint32(words[BOTH, tile, i] & flag) != 0
                called = np.int32(called + (some | (not both)))
                copies = np.int32(copies + some + (some & both))
            counts[0, tile * TILE + bit], counts[1, tile * TILE + bit] = called, copies


@kernel
def decode(
    words: Words,
    rows: NDArray[np.intp],
    columns: NDArray[np.intp],
    values: NDArray[np.float32],
    tile_words: Words,
    out: NDArray[np.float32],
) -> None:
    """Fill `out` (columns × rows) with a number for each call, and with 0 for a missing call.

    `values` (3 × columns) has the numbers for no copy, a heterozygote, and all copies. `tile_words` (2 × rows) is a
    work array.
    """
    tile = -1
    for c in range(len(columns)):
        if columns[c] // TILE != tile:
            tile = columns[c] // TILE
            for i in range(len(rows)):
                row = np.uint64(rows[i])
                tile_words[SOME, i], tile_words[BOTH, i] = words[SOME, tile, row], words[BOTH, tile, row]
        flag, none, one, every = np.uint32(1 << columns[c] % TILE), values[0, c], values[1, c], values[2, c]
        for i in range(len(rows)):
            some, both = np.uint32(tile_words[SOME, i] & flag) != 0, np.uint32(tile_words[BOTH, i] & flag) != 0
            out[c, i] = (every if both else one) if some else (np.float32(0) if both else none)
