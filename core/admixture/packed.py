"""Calls and parameters as the kernels read them, in tiles of WIDTH SNPs or WIDTH individuals.

Parameters are tiles × K × WIDTH. Calls are diploid and come as three bit planes, tiles × rows: at least one copy,
two copies, and observed. They are held tiled both ways, which makes six bits per call.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.genotypes import BLOCK, Genotypes
from whichk.core.runtime.jit import kernel
from whichk.core.runtime.scheduler import spread
from whichk.core.runtime.simd import WIDTH

Tiles = NDArray[np.float32]
Bits = NDArray[np.unsignedinteger]
Planes = tuple[Bits, Bits, Bits]

LOW = 1e-5  # ADMIXTURE's bound, on both P and Q
WORD = np.dtype(f"<u{WIDTH // 8}")


@dataclass(frozen=True, eq=False)
class Packed:
    """Haploid calls are stored as homozygotes, which doubles the log-likelihood and moves no optimum.

    The minor allele is counted, because float32 resolves a frequency near 0 far better than one near 1.
    """

    by_snp: Planes
    by_individual: Planes
    n_samples: int
    flipped: NDArray[np.bool_]  # for each SNP, whether the data count the other allele
    frequency: NDArray[np.float64]  # of the minor allele, within the bounds

    def observing(self, seen: Bits) -> "Packed":
        """The same calls, of which only those in `seen` (tiled by SNP) are observed."""
        return replace(
            self,
            by_snp=(*self.by_snp[:2], seen),
            by_individual=(*self.by_individual[:2], transpose(seen)),
        )

    def flip(self, p: NDArray[np.floating]) -> NDArray[np.float64]:
        """Turn K × L frequencies of the data's allele into those of the minor one, or back."""
        p = p.astype(np.float64, order="C")
        np.subtract(1, p, out=p, where=self.flipped)
        return p.clip(LOW, 1 - LOW, out=p)

    @property
    def n_calls(self) -> int:
        return _count(self.by_snp[2])

    @property
    def n_heterozygotes(self) -> int:
        some, both, seen = self.by_snp
        return _count(some & ~both & seen)


def pack(data: Genotypes) -> Packed:
    flipped = data.frequency > 0.5
    flips = _words(flipped[None])

    def planes(rows: slice) -> list[NDArray[np.bool_]]:
        calls = data.calls[rows]
        return [calls > 0, calls == data.ploidy, calls >= 0]

    some, both, seen = bit_planes(planes, 3, *data.calls.shape)
    by_snp = ((some & ~flips) | (~both & flips), (both & ~flips) | (~some & flips), seen)
    turned = spread(transpose, by_snp)
    frequency = np.minimum(data.frequency, 1 - data.frequency).clip(LOW)
    return Packed(by_snp, (turned[0], turned[1], turned[2]), data.n_samples, flipped, frequency)


def bit_planes(masks: Callable[[slice], list[NDArray[np.bool_]]], count: int, n: int, n_snps: int) -> Bits:
    """Pack `count` N × L masks, tiled by SNP. `masks` gives them for a range of individuals."""
    planes = np.zeros((count, _tile_count(n_snps), _tile_count(n) * WIDTH), WORD)
    height = max(BLOCK // n_snps, 1)

    def fill(start: int) -> None:
        rows = slice(start, min(start + height, n))
        for plane, mask in zip(planes, masks(rows), strict=True):
            plane[:, rows] = _words(mask)

    spread(fill, range(0, n, height))
    return planes


@kernel
def transpose(plane: Bits) -> Bits:
    """Turn a bit plane whose tiles run along one side of the matrix into one along the other."""
    tiles, blocks = len(plane), plane.shape[1] // WIDTH
    turned = np.empty((blocks, tiles * WIDTH), plane.dtype)
    for tile in range(tiles):
        for block in range(blocks):
            words = plane[tile, block * WIDTH : (block + 1) * WIDTH]
            for lane in range(WIDTH):
                word = np.uint32(0)
                for row in range(WIDTH):
                    word = np.uint32(word | np.uint32(((words[row] >> lane) & 1) << row))
                turned[block, tile * WIDTH + lane] = word
    return turned


def empty_rows(*shape: int) -> Tiles:
    """An array of `shape` × WIDTH, aligned: a row that straddles cache lines costs twice as much."""
    size = math.prod(shape) * WIDTH
    raw = np.empty(size + WIDTH, np.float32)
    skip = -(raw.ctypes.data // 4) % WIDTH
    return raw[skip : skip + size].reshape(*shape, WIDTH)


def to_tiles(values: NDArray[np.floating], copies: int, padding: float) -> Tiles:
    """K × n values as copies × tiles × K × WIDTH."""
    k, n = values.shape
    padded = np.full((k, _tile_count(n) * WIDTH), padding, np.float32)
    padded[:, :n] = values
    tiles = empty_rows(copies, _tile_count(n), k)
    tiles[:] = padded.reshape(k, -1, WIDTH).transpose(1, 0, 2)
    return tiles


def from_tiles(tiles: Tiles, n: int, dtype: type[np.floating] = np.float64) -> NDArray[Any]:
    return tiles.transpose(1, 0, 2).reshape(tiles.shape[1], -1)[:, :n].astype(dtype)


def _count(plane: Bits) -> int:
    return int(np.bitwise_count(plane).sum())


def _tile_count(n: int) -> int:
    return -(-n // WIDTH)


def _words(mask: NDArray[np.bool_]) -> Bits:
    """Rows × L flags as tiles × rows words."""
    packed = np.packbits(mask, axis=1, bitorder="little")
    padded = np.zeros((len(mask), _tile_count(mask.shape[1]) * WORD.itemsize), np.uint8)
    padded[:, : packed.shape[1]] = packed
    return padded.view(WORD).T
