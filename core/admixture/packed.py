"""Calls and parameters as the kernels read them, in tiles of WIDTH SNPs or WIDTH individuals.

Parameters are tiles × K × WIDTH. Calls are diploid and come as three bit planes, tiles × rows: at least one copy,
two copies, and observed. They are held tiled both ways, which makes six bits per call. Where each allele has a
column, a missing call is simply one with no copies, and there are only the first two planes.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.genotypes import BLOCK, Genotypes
from whichk.core.runtime.jit import kernel
from whichk.core.runtime.remember import remembered
from whichk.core.runtime.scheduler import spread
from whichk.core.runtime.simd import WIDTH

Tiles = NDArray[np.float32]
Bits = NDArray[np.unsignedinteger]
Planes = tuple[Bits, ...]

LOW = 1e-5  # ADMIXTURE's bound, on both P and Q
WORD = np.dtype(f"<u{WIDTH // 8}")


@dataclass(frozen=True, eq=False)
class Packed:
    """Haploid calls are stored as homozygotes, which doubles the log-likelihood and moves no optimum.

    A SNP's minor allele is counted, because float32 resolves a frequency near 0 far better than one near 1.
    """

    by_snp: Planes
    by_individual: Planes
    n_samples: int
    flipped: NDArray[np.bool_]  # for each column, whether the data count the other allele
    frequency: NDArray[np.float64]  # of the allele that is counted here, within the bounds
    edges: NDArray[np.intp] | None = None  # of the loci, where each allele has a column

    @classmethod
    def of(cls, by_snp: Planes, *rest: Any) -> "Packed":
        return cls(by_snp, tuple(spread(transpose, by_snp)), *rest)

    def observing(self, mask: Bits) -> "Packed":
        """The same calls, of which only those in `mask` (tiled by column) are observed."""
        kept, turned = 2 if self.edges is None else 0, transpose(mask)
        return replace(
            self,
            by_snp=(*self.by_snp[:kept], *(plane & mask for plane in self.by_snp[kept:])),
            by_individual=(*self.by_individual[:kept], *(plane & turned for plane in self.by_individual[kept:])),
        )

    def flip(self, p: NDArray[np.floating]) -> NDArray[np.float64]:
        """Turn K × columns frequencies of the data's alleles into those that are counted here, or back."""
        p = p.astype(np.float64, order="C")
        if self.edges is not None:
            return _within_loci(p, self.edges)
        np.subtract(1, p, out=p, where=self.flipped)
        return p.clip(LOW, 1 - LOW, out=p)

    @remembered
    def copies(self) -> Tiles:
        """By allele, how many copies each individual has in all, tiled. Empty for SNPs."""
        if self.edges is None:
            return empty_rows(0, 1)
        return to_tiles(np.bitwise_count(self.by_snp).sum((0, 1), np.float32)[None], 1, 0)[0]

    def count(self) -> tuple[int, int]:
        """How many calls are observed, and how many of them are heterozygous."""
        some, both = self.by_snp[:2]
        if self.edges is None:
            return _count(self.by_snp[2]), _count(some & ~both & self.by_snp[2])
        heterozygous = _count(some & ~both) // 2
        return heterozygous + _count(both), heterozygous


def pack(data: Genotypes) -> Packed:
    def masks(rows: slice) -> list[NDArray[np.bool_]]:
        calls = data.calls[rows]
        return [calls > 0, calls == data.ploidy] + ([] if data.loci.by_allele else [calls >= 0])

    if data.loci.by_allele:
        planes, edges = tuple(bit_planes(masks, 2, data)), data.loci.edges
        frequency = _within_loci(data.frequency[None], edges)[0]
        return Packed.of(planes, data.n_samples, np.zeros(data.n_columns, bool), frequency, edges)
    flipped = data.frequency > 0.5
    flips = _words(flipped[None])
    some, both, seen = bit_planes(masks, 3, data)
    by_snp = ((some & ~flips) | (~both & flips), (both & ~flips) | (~some & flips), seen)
    return Packed.of(by_snp, data.n_samples, flipped, np.minimum(data.frequency, 1 - data.frequency).clip(LOW))


def _within_loci(p: NDArray[np.float64], edges: NDArray[np.intp]) -> NDArray[np.float64]:
    """Frequencies of at least LOW that sum to 1 in each locus."""
    widths, excess = np.diff(edges), np.maximum(p - LOW, 1e-30)
    scale = (1 - widths * LOW) / np.add.reduceat(excess, edges[:-1], axis=1)
    return LOW + excess * np.repeat(scale, widths, axis=1)


def bit_planes(masks: Callable[[slice], Iterable[NDArray[np.bool_]]], count: int, data: Genotypes) -> Bits:
    """Pack `count` masks of the calls, tiled by column. `masks` gives them for a range of individuals."""
    n = data.n_samples
    planes = np.zeros((count, _tile_count(data.n_columns), _tile_count(n) * WIDTH), WORD)
    height = max(BLOCK // data.n_snps, 1)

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
