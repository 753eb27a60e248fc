"""Calls and parameters in the layout that the kernels read.

The kernels compute on vectors of WIDTH numbers, each of which is called a lane. A tile is WIDTH SNPs of P, or WIDTH
individuals of Q, so both are stored as tiles × K × WIDTH. The calls are the data's own bits, and are not copied.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.bits import EVERY, TILE, Bits, Words, to_words
from whichk.core.data.doses import Dosages, Doses
from whichk.core.data.genotypes import Genotypes
from whichk.core.runtime.aligned import aligned_empty
from whichk.core.runtime.remember import remembered
from whichk.core.runtime.simd import WIDTH
from whichk.core.runtime.spill import in_blocks

Tiles = NDArray[np.float32]
# What the kernels read: the calls' bits, the mask of observed calls, for SNPs the mask of flipped columns, and for
# dosages or genotype likelihoods their codes.
Planes = tuple[Words, ...]

LOW = 1e-5  # ADMIXTURE's bound, on both P and Q
HETEROZYGOTE_LOGLIK = math.log(0.25)  # a heterozygote's log-likelihood under a perfect prediction
STRETCH = 512  # tiles that are converted at a time


@dataclass(frozen=True, eq=False)
class Packed:
    """The calls as a fit sees them: diploid, and counting each SNP's minor allele.

    Haploid calls are stored as homozygotes, which doubles the log-likelihood and moves no optimum. The minor allele is
    counted because float32 resolves a frequency near 0 far better than one near 1. Dosages and genotype likelihoods
    (`Doses`) keep their own ploidy.
    """

    bits: Bits
    flipped: NDArray[np.bool_]  # for each column, whether the data count the other allele
    frequency: NDArray[np.float64]  # of the allele that is counted here, within the bounds
    edges: NDArray[np.intp] | None = None  # each locus's first column, and the end of the last; None for SNPs
    # Tiles × individuals: a mask of the observed calls, or empty for all. A mask with too few tiles is repeated.
    observed: Words = field(default_factory=lambda: np.empty((0, 0), np.uint32))
    scale: float = 1.0  # the factor from the packed calls' log-likelihood to the data's

    @property
    def n_samples(self) -> int:
        return self.bits.n_samples

    @remembered
    def planes(self) -> Planes:
        flips = () if self.edges is not None else (np.ascontiguousarray(to_words(self.flipped[None])[:, 0]),)
        if isinstance(self.bits, Doses):
            return self.bits.words, self.observed, *(flips or [np.empty(0, np.uint32)]), self.bits.held()
        return self.bits.words, self.observed, *flips

    @remembered
    def offset(self) -> float:
        """The constant that the coding of genotype likelihoods leaves out of the log-likelihood."""
        return self.bits.log_scale() if isinstance(self.bits, Doses) else 0.0

    def reported(self, loglik: float) -> float:
        """The log-likelihood of the data's own calls, from that of the packed ones."""
        return loglik * self.scale + self.offset

    def observing(self, observed: Words) -> "Packed":
        """The same calls, with all but those in the mask `observed` treated as missing."""
        return replace(self, observed=observed)

    def flip(self, p: NDArray[np.floating]) -> NDArray[np.float32]:
        """Convert frequencies (K × columns) from the data's counted alleles to the packed ones, or back."""
        if self.edges is not None:
            return _within_loci(p.astype(np.float64), self.edges).astype(np.float32, order="C")
        result = np.subtract(self.flipped, p, out=np.empty(p.shape, np.float32))
        return np.abs(result, out=result).clip(LOW, 1 - LOW, out=result)

    @remembered
    def copies(self) -> Tiles:
        """Each individual's total number of called allele copies, tiled. Empty for SNPs, which do not need it."""
        if self.edges is None:
            return empty_rows(0, 1)
        if isinstance(self.bits, Doses):
            counts = sum((codes & 15).sum(0, np.float32) for _, codes in self._observed_codes(self.bits))
        else:
            counts = sum(np.bitwise_count([some, both]).sum((0, 1), np.float32) for _, some, both in self._observed())
        return to_tiles(np.reshape(counts, (1, -1))[:, : self.n_samples], 1, 0)[0]

    def count(self) -> tuple[int, int]:
        """How many calls are observed, and how many of them are heterozygous."""
        counts = [[np.bitwise_count(plane).sum() for plane in planes] for planes in self._observed()]
        seen, some, both = np.sum(counts, axis=0).tolist()
        return (seen, some - both) if self.edges is None else ((some + both) // 2, (some - both) // 2)

    def saturated(self) -> tuple[int, float]:
        """How many calls are observed, and their log-likelihood under perfect predictions."""
        if not isinstance(doses := self.bits, Doses):
            calls, heterozygotes = self.count()
            return calls, HETEROZYGOTE_LOGLIK * heterozygotes
        calls, loglik = 0, 0.0
        firsts = np.isin(np.arange(doses.n_columns), self.edges) if self.edges is not None else None
        for part, codes in self._observed_codes(doses):
            seen = codes != doses.BLANK
            calls += int((seen if firsts is None else seen[firsts[part]]).sum())
            loglik += (doses.best_loglik if firsts is None else Dosages.best_of_counted)(codes[seen])
        return calls, loglik

    def _observed_codes(self, doses: Doses) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield ranges of columns, each with its columns × N codes, in which masked calls are blank."""
        for part in doses.parts():
            codes = doses.cut(EVERY, part)
            if len(self.observed):
                tiles, bits = np.divmod(np.arange(part.start, part.start + len(codes), dtype=np.uint32), TILE)
                marks = self.observed[tiles % len(self.observed), : self.n_samples] >> bits[:, None] & 1
                codes = np.where(marks, codes, doses.BLANK)
            yield part, codes

    def _observed(self) -> Iterator[tuple[Words, Words, Words]]:
        """Yield three masks for each block: observed calls, observed calls with any copy, and those with two copies."""
        for tiles in self.bits.tile_blocks():
            some, both = self.bits.words[:, tiles]
            seen = some | ~both
            if len(self.observed):
                seen &= self.observed.take(np.arange(tiles.start, tiles.start + len(seen)), axis=0, mode="wrap")
            yield seen, some & seen, both & seen


def pack(data: Genotypes) -> Packed:
    """The calls of `data` as the kernels read them, with the pooled frequency of each counted allele."""
    scale = 1.0 if data.doses else data.ploidy / 2
    if data.loci.by_allele:
        frequency = _within_loci(data.frequency[None], data.loci.edges)[0]
        return Packed(data.bits, np.zeros(data.n_columns, bool), frequency, data.loci.edges, scale=scale)
    minor = np.minimum(data.frequency, 1 - data.frequency).clip(LOW)
    return Packed(data.bits, data.frequency > 0.5, minor, scale=scale)


def _within_loci(p: NDArray[np.float64], edges: NDArray[np.intp]) -> NDArray[np.float64]:
    """Rescale `p` (K × columns) to frequencies that are at least LOW and sum to 1 in each locus."""
    widths, excess = np.diff(edges), np.maximum(p - LOW, 1e-30)
    scale = (1 - widths * LOW) / np.add.reduceat(excess, edges[:-1], axis=1)
    return LOW + excess * np.repeat(scale, widths, axis=1)


def empty_rows(*shape: int) -> Tiles:
    """An array of `shape` × WIDTH, whose rows are loaded as vectors."""
    return aligned_empty((*shape, WIDTH), np.float32)


def to_tiles(
    values: NDArray[np.floating], copies: int, padding: float, mixing: NDArray[np.floating] | None = None
) -> Tiles:
    """K × n values, or `mixing @ values`, as copies × tiles × K × WIDTH."""
    k = len(values if mixing is None else mixing)
    tiles = empty_rows(copies, _tile_count(values.shape[1]), k)
    for number, block in enumerate(in_blocks(values, STRETCH * WIDTH)):
        part = tiles[:, number * STRETCH : (number + 1) * STRETCH]
        padded = np.full((k, part.shape[1] * WIDTH), padding, np.float32)
        padded[:, : block.shape[1]] = block if mixing is None else mixing.astype(np.float32) @ block
        part[:] = padded.reshape(k, -1, WIDTH).transpose(1, 0, 2)
    return tiles


def from_tiles(tiles: Tiles, n: int, dtype: type[np.floating] = np.float64) -> NDArray[Any]:
    """The inverse of `to_tiles`: K × n values from tiles × K × WIDTH."""
    values = np.empty((tiles.shape[1], n), dtype)
    for start in range(0, len(tiles), STRETCH):
        part = values[:, start * WIDTH : (start + STRETCH) * WIDTH]
        part[:] = tiles[start : start + STRETCH].transpose(1, 0, 2).reshape(len(values), -1)[:, : part.shape[1]]
    return values


def _tile_count(n: int) -> int:
    return -(-n // WIDTH)
