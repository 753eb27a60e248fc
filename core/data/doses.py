"""Genotype likelihoods, dominant bands and calls of any ploidy. `Dosages` are here, and the rest in `likelihoods.py`.

A dose is an individual's number of copies of the counted allele, and each call is evidence about it. A column is a SNP,
or one allele of a locus with many.

Every kind supplies a call's score, which is its expected dose less the one that a frequency predicts, and its weight,
which is the share of a true deviation that the score recovers. The checks and the answer need nothing else.

A call's code is an unsigned integer, whose meaning each kind gives. Each call is also rounded to a diploid count in
`Bits`, which marks the missing calls and is enough to measure linkage.
"""

import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.bits import EVERY, MISSING, TILE, Bits, Index, block_width, tiles_for
from whichk.core.data.blocks import CACHED, lines_per_block, ranges
from whichk.core.runtime.remember import remembered
from whichk.core.runtime.scheduler import checkpoint
from whichk.core.runtime.spill import spilled, stacked

Kind = Literal["calls", "dosages", "likelihoods", "bands"]
Codes = NDArray[np.unsignedinteger]
Floats = NDArray[np.float64]
Singles = NDArray[np.float32]

MOST_COPIES = 8


@spilled("codes")
@dataclass(frozen=True, eq=False)
class Doses(Bits):
    """The base class of `Dosages`, `Likelihoods` and `Bands`.

    Its methods take and return arrays of columns × individuals, which is how the codes are stored.
    """

    # Columns × individuals, both padded with BLANK to whole tiles, in the form that `_stored` gives.
    codes: Codes = field(repr=False)
    ploidies: NDArray[np.int8] = field(repr=False)  # N

    KIND: ClassVar[Kind]
    BLANK: ClassVar[np.unsignedinteger]  # the code of a missing call

    @classmethod
    def of_codes(cls, blocks: Iterable[Codes], ploidies: NDArray[np.integer]) -> Self:
        """Build the doses from blocks of columns × N codes, which need not all be in memory at once."""
        n, n_columns = len(ploidies), 0

        def padded() -> Iterator[Codes]:
            nonlocal n_columns
            for block in blocks:
                n_columns += len(block)
                yield cls._stored(np.pad(block, ((0, 0), (0, -n % TILE)), constant_values=cls.BLANK))
            yield cls._stored(np.full((-n_columns % TILE, tiles_for(n) * TILE), cls.BLANK))

        codes = stacked(padded())
        doses = cls(Bits.blank(n, n_columns).words, n, n_columns, codes, ploidies.astype(np.int8))
        del codes
        for part in ranges(n_columns, block_width(n)):
            checkpoint()
            doses.put(part.start, np.ascontiguousarray(cls._rounded(doses.cut(EVERY, part)).T), 2)
        return doses

    @staticmethod
    def _stored(codes: Codes) -> Codes:
        """Codes in the form in which they are kept, and from which `cut` restores them."""
        return codes

    @property
    def ploidy(self) -> int:
        """The number of copies that a weight of 1 stands for."""
        return int(self.ploidies.max())

    def held(self) -> Codes:
        """All the codes as stored. Callers at the same time share one memory map of their file."""
        codes = vars(self).get("_held", lambda: None)()
        if codes is None:
            vars(self)["_held"] = weakref.ref(codes := self.codes)
        return codes

    def cut(self, rows: Index, columns: Index) -> Codes:
        """Columns × rows: the codes of some calls."""
        codes = self.held()[: self.n_columns, : self.n_samples][columns]
        return codes[:, rows] if isinstance(rows, slice) else codes.take(rows, axis=1)

    def parts(self, count: int | None = None) -> list[slice]:
        """Ranges that cover all columns, or `count` of them, each small enough for the processor's cache."""
        return ranges(self.n_columns if count is None else count, lines_per_block(self.n_samples, CACHED))

    def take_rows(self, rows: NDArray[np.intp]) -> Self:
        return self.of_codes((self.cut(rows, part) for part in self.parts()), self.ploidies[rows])

    def take_columns(self, columns: NDArray[np.intp]) -> Self:
        return self.of_codes((self.cut(EVERY, columns[part]) for part in self.parts(len(columns))), self.ploidies)

    def swapped(self, columns: NDArray[np.bool_]) -> Self:
        def swapped_codes(part: slice) -> Codes:
            codes = self.cut(EVERY, part)
            return np.where(columns[part, None], self._count_other_allele(codes), codes)

        return self.of_codes(map(swapped_codes, self.parts()), self.ploidies)

    @remembered
    def tally(self) -> tuple[Floats, Floats]:
        """The `frequencies` of the whole sample, at every column."""
        return self.frequencies(np.arange(self.n_samples), np.arange(self.n_columns))

    def column_weights(self, frequency: Floats) -> Floats:
        """Each column's weight. A call's weight is this times its individual's, from `row_weights`."""
        return np.ones(len(frequency))

    @remembered
    def row_weights(self) -> Singles:
        """N: each individual's weight, which is its ploidy over the highest."""
        return (self.ploidies / self.ploidy).astype(np.float32)

    def log_scale(self) -> float:
        """The constant that the fit's kernels leave out of the log-likelihood."""
        return 0.0

    @staticmethod
    def _count_other_allele(codes: Codes) -> Codes:
        """The codes of the same calls, with the other allele counted."""
        raise NotImplementedError

    @staticmethod
    def _rounded(codes: Codes) -> NDArray[np.int8]:
        """0, 1 or 2 for calls that most likely have no copy, some or all, and MISSING."""
        raise NotImplementedError

    def frequencies(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> tuple[Floats, Floats]:
        """For each column, the effective number of allele copies in `rows`, and their maximum-likelihood frequency."""
        raise NotImplementedError

    def scores(self, rows: Index, columns: Index, frequency: Floats) -> Singles:
        """Each call's expected dose less that of its column's `frequency`, and 0 for a missing call."""
        raise NotImplementedError

    def evidence(self, rows: Index, columns: Index, prior: Singles) -> tuple[Singles, Singles]:
        """Each call's score, and its effective number of allele copies, which is lower for an uncertain call.

        `prior` is an allele frequency for each column (columns × 1) or for each call (columns × rows).
        """
        raise NotImplementedError

    def inbreeding(self, rows: Index, columns: Index, frequency: Singles) -> tuple[Singles, Singles]:
        """Each call's estimate of (a − f)(b − f), and its weight, from which inbreeding coefficients are summed.

        Here a and b are two of the individual's own allele copies, and f is the column's `frequency`.
        """
        raise NotImplementedError

    def best_loglik(self, codes: Codes) -> float:
        """The saturated log-likelihood of some calls, in which each call has its own best allele frequency.

        As in the fit's kernels, the constant `log_scale` is left out.
        """
        raise NotImplementedError


def split_dosages(codes: Codes, dtype: Any = np.float32) -> tuple[np.ndarray, np.ndarray]:
    """From the codes of `Dosages`, the copies of the counted allele and the copies of other alleles."""
    return (codes & 15).astype(dtype), (codes >> 4).astype(dtype)


class Dosages(Doses):
    """Allele counts out of each individual's own ploidy.

    A call's code is a byte: its low four bits count the counted allele, and its high four bits count the others.
    """

    KIND = "dosages"
    BLANK = np.uint8(0)

    @staticmethod
    def encode(counts: NDArray[np.integer], ploidies: NDArray[np.integer]) -> Codes:
        """The codes of columns × N allele counts, which are negative where missing."""
        return np.where(counts < 0, 0, counts + 16 * (ploidies.astype(np.int16) - counts)).astype(np.uint8)

    @classmethod
    def of_counts(cls, counts: NDArray[np.integer], ploidies: NDArray[np.integer]) -> Self:
        """Build the dosages from N × columns allele counts."""
        parts = ranges(counts.shape[1], block_width(len(counts)))
        return cls.of_codes((cls.encode(counts[:, part].T, ploidies) for part in parts), ploidies)

    def unpack(self, rows: Index, columns: Index, ploidy: int) -> NDArray[np.int8]:
        codes = self.cut(rows, columns)
        return np.ascontiguousarray(((codes & 15).view(np.int8) - (codes == 0)).T)

    @staticmethod
    def _count_other_allele(codes: np.ndarray) -> Codes:
        return codes << 4 | codes >> 4

    @staticmethod
    def _rounded(codes: Codes) -> NDArray[np.int8]:
        """Each call as a diploid count: 0, 1 or 2 if it most likely has no copy, some or all; else MISSING."""
        counted, other = split_dosages(codes, np.int8)
        return np.where(codes == 0, np.int8(MISSING), 1 + np.sign(counted) - np.sign(other))

    def frequencies(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> tuple[Floats, Floats]:
        sums = np.empty((2, len(columns)))
        for part in self.parts(len(columns)):
            sums[:, part] = [each.sum(1, np.int32) for each in split_dosages(self.cut(rows, columns[part]), np.uint8)]
        return sums.sum(0), sums[0] / np.maximum(sums.sum(0), 1)

    def scores(self, rows: Index, columns: Index, frequency: Floats) -> Singles:
        return self.evidence(rows, columns, frequency.astype(np.float32)[:, None])[0]

    def evidence(self, rows: Index, columns: Index, prior: Singles) -> tuple[Singles, Singles]:
        counted, copies = split_dosages(self.cut(rows, columns))
        copies += counted
        counted -= copies * prior
        return counted, copies

    def inbreeding(self, rows: Index, columns: Index, frequency: Singles) -> tuple[Singles, Singles]:
        counted, other = split_dosages(self.cut(rows, columns))
        f, pairs = frequency[:, None], (counted + other) * (counted + other - 1)
        sums = counted * (counted - 1) * (1 - f) ** 2 - 2 * counted * other * f * (1 - f) + other * (other - 1) * f**2
        return sums / np.maximum(pairs, 1), (pairs > 0).astype(np.float32)

    def best_loglik(self, codes: Codes) -> float:
        return self.best_of_counted(codes) + self.best_of_counted(self._count_other_allele(codes))

    @staticmethod
    def best_of_counted(codes: Codes) -> float:
        """The counted allele's part of `best_loglik`. Where each allele has its own column, there is no other part."""
        counted, other = split_dosages(codes, float)
        return float(counted @ np.log(np.maximum(counted, 1) / np.maximum(counted + other, 1)))
