"""Calls at two bits each, as a bed holds them."""

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.genotypes import BLOCK


def unpack(packed: NDArray[np.uint8], out: NDArray[np.int8]) -> None:
    """Fill `out` (N × SNPs) from the rows of a bed (SNPs × N/4), counting the second allele.

    Transposing the bytes while each still holds four calls is what makes this fast.
    """
    across = np.ascontiguousarray(packed.T)
    for place in range(4):
        rows = out[place::4]
        codes = ((across[: len(rows)] >> 2 * place) & 3).view(np.int8)
        np.subtract(codes, 1, out=rows)
        rows ^= -(codes < 2).view(np.int8)  # codes 0, 1, 2, 3 are now 0, MISSING, 1, 2


def block_width(n_samples: int) -> int:
    """How many SNPs to handle at a time."""
    return max(BLOCK // n_samples, 64)
