"""Calls at two bits each, in the one layout that readers fill and kernels read.

There are two planes of tiles × individuals words. A word has a bit for each of a tile's 32 columns.

    call            SOME  BOTH      as in a bed, whose low bit is BOTH
    no copy          0     0
    one of two       1     0
    all copies       1     1        so a haploid call is a homozygote
    missing          0     1        as is the padding, to whole tiles and to a multiple of 32 individuals
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.blocks import lines_per_block, ranges

Words = NDArray[np.uint32]
Index = slice | NDArray[np.intp]

MISSING = -1
TILE = 32
SOME, BOTH = range(2)
EVERY = slice(None)


def tiles_for(count: int) -> int:
    """The number of tiles that hold `count` columns."""
    return -(-count // TILE)


def block_width(n_samples: int) -> int:
    """The number of columns to handle at a time, which is a whole number of tiles."""
    return lines_per_block(n_samples * TILE, least=2) * TILE


def listed(index: Index, count: int) -> NDArray[np.intp]:
    """The positions that `index` picks among `count`, as an array."""
    return np.arange(*index.indices(count)) if isinstance(index, slice) else np.ascontiguousarray(index, np.intp)


def to_words(flags: NDArray[np.bool_] | NDArray[np.integer]) -> Words:
    """Pack rows × columns flags into tiles × rows words, padded with 0."""
    packed = np.packbits(flags, axis=1, bitorder="little")
    if padding := -packed.shape[1] % 4:
        packed = np.hstack([packed, np.zeros((len(packed), padding), np.uint8)])
    return np.ascontiguousarray(packed).view("<u4").T


@dataclass(frozen=True, eq=False)
class Bits:
    """The calls of N individuals. Only the code that makes a `Bits` may write to it."""

    words: Words = field(repr=False)  # 2 × tiles × individuals
    n_samples: int
    n_columns: int

    @classmethod
    def blank(cls, n_samples: int, n_columns: int) -> "Bits":
        """Bits in which every call is missing."""
        words = np.zeros((2, tiles_for(n_columns), tiles_for(n_samples) * TILE), np.uint32)
        words[BOTH] = ~np.uint32(0)
        return cls(words, n_samples, n_columns)

    @classmethod
    def of(cls, calls: NDArray[np.integer], ploidy: int) -> "Bits":
        """Pack N × columns allele counts, which are negative where missing."""
        bits = cls.blank(*calls.shape)
        width = block_width(len(calls))
        for start in range(0, bits.n_columns, width):
            bits.put(start, calls[:, start : start + width], ploidy)
        return bits

    def put(self, start: int, calls: NDArray[np.integer], ploidy: int) -> None:
        """Fill the columns from `start`, where a tile begins, with N × columns counts, negative where missing."""
        tiles = self._tiles(start, calls.shape[1])
        tiles[SOME] = to_words(calls > 0)
        np.invert(to_words(calls.view(f"u{calls.itemsize}") < ploidy), out=tiles[BOTH])

    def put_bed(self, start: int, packed: NDArray[np.uint8]) -> None:
        """Like `put`, from the rows of a PLINK bed (SNPs × N/4 bytes), counting the second allele.

        Transposing the bytes while each still holds four calls is what makes this fast.
        """
        tiles, across = self._tiles(start, len(packed)), np.ascontiguousarray(packed.T)
        for place in range(4):
            some, both = tiles[:, :, place::4]
            some[:] = to_words(across[: some.shape[1]] & (2 << 2 * place))
            np.invert(to_words(~across[: some.shape[1]] & (1 << 2 * place)), out=both)

    def _tiles(self, start: int, count: int) -> Words:
        """A view of the words (2 × tiles × N) of `count` columns from `start` on."""
        return self.words[:, start // TILE : start // TILE + tiles_for(count), : self.n_samples]

    def unpack(self, rows: Index, columns: Index, ploidy: int) -> NDArray[np.int8]:
        """Rows × columns, in C order: copies of the counted allele, or MISSING."""
        places: Index
        if isinstance(columns, slice) and columns.step in (None, 1):
            start, stop, _ = columns.indices(self.n_columns)
            tiles: Index = slice(start // TILE, tiles_for(stop))
            places, width = slice(start % TILE, start % TILE + stop - start), max(stop - start, 0)
        else:
            wanted = listed(columns, self.n_columns)
            tiles, within = np.unique(wanted // TILE, return_inverse=True)
            places, width = within * TILE + wanted % TILE, len(wanted)
        row_numbers = np.arange(self.n_samples)[rows]
        calls, tile_numbers = np.empty((len(row_numbers), width), np.int8), np.arange(self.words.shape[1])[tiles]
        height = lines_per_block(TILE * len(tile_numbers))
        for top in range(0, len(row_numbers), height):
            band = row_numbers[top : top + height]
            words = self.words[:, tiles, band[0] : band[-1] + 1] if rows is EVERY else self._gather(tile_numbers, band)
            words = np.ascontiguousarray(words.transpose(0, 2, 1), "<u4")
            some, both = np.unpackbits(words.view(np.uint8), axis=2, bitorder="little").view(np.int8)
            missing = (both > some).view(np.int8)
            if ploidy == 2:
                some += both
                some -= missing
            some -= missing
            calls[top : top + height] = some[:, places] if isinstance(places, slice) else some.take(places, axis=1)
        return calls

    def _gather(self, tiles: NDArray[np.intp], rows: NDArray[np.intp]) -> Words:
        """A copy of the words of these tiles and rows, 2 × tiles × rows."""
        return self.words.reshape(2, -1).take(tiles[:, None] * self.words.shape[2] + rows, axis=1)

    def take_rows(self, rows: NDArray[np.intp]) -> "Bits":
        taken = Bits.blank(len(rows), self.n_columns)
        for tiles in self.tile_blocks():
            taken.words[:, tiles, : len(rows)] = self.words[:, tiles].take(rows, axis=2)
        return taken

    def take_columns(self, columns: NDArray[np.intp]) -> "Bits":
        taken, width = Bits.blank(self.n_samples, len(columns)), block_width(self.n_samples)
        for start in range(0, len(columns), width):
            taken.put(start, self.unpack(EVERY, columns[start : start + width], 2), 2)
        return taken

    def swapped(self, columns: NDArray[np.bool_]) -> "Bits":
        """A copy that counts the other allele in the columns that the mask `columns` marks."""
        words, flags = self.words.copy(), to_words(columns[None])
        for tiles in self.tile_blocks():
            words[:, tiles] ^= ~(words[SOME, tiles] ^ words[BOTH, tiles]) & flags[tiles]
        return Bits(words, self.n_samples, self.n_columns)

    def tile_blocks(self) -> list[slice]:
        """Ranges of tiles that together cover the data."""
        _, tiles, individuals = self.words.shape
        return ranges(tiles, lines_per_block(8 * individuals))  # a tile takes 8 bytes for each individual

    def called_by_row(self, columns: NDArray[np.intp] | None = None) -> NDArray[np.int64]:
        """For each individual, the number of its calls, in all columns or in the given ones."""
        flags = np.full((1, self.n_columns), columns is None)
        if columns is not None:
            flags[0, columns] = True
        wanted, counts = to_words(flags), np.zeros(self.words.shape[2], np.int64)
        for tiles in self.tile_blocks():
            some, both = self.words[:, tiles]
            counts += np.bitwise_count((some | ~both) & wanted[tiles]).sum(0, np.int32)
        return counts[: self.n_samples]

    def first_heterozygote(self) -> int | None:
        """The row of an individual with a heterozygous call, or None if nobody has one."""
        for tiles in self.tile_blocks():
            some, both = self.words[:, tiles]
            if (heterozygous := (some & ~both).any(0)).any():
                return int(heterozygous.argmax())
        return None
