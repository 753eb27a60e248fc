"""The one data type: genotype calls, with what is known about the individuals and the loci."""

from dataclasses import dataclass, field, replace
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from whichk.core.data.bits import EVERY, TILE, Bits, Index, block_width, listed
from whichk.core.data.bits import MISSING as MISSING
from whichk.core.data.blocks import BLOCK as BLOCK
from whichk.core.data.blocks import ranges
from whichk.core.data.coordinates import Coordinates
from whichk.core.data.doses import Doses, Kind
from whichk.core.data.loci import Loci
from whichk.core.data.source import Roster, Source
from whichk.core.errors import InputError
from whichk.core.runtime.remember import remembered

if TYPE_CHECKING:
    from whichk.core.simulation.truth import Truth

MAX_CALLS = 4_000_000_000  # the limit for data that are first built with a byte for each call


class Removed(NamedTuple):
    """An individual who was in the file, and is not in the data."""

    sample: str
    why: str


@dataclass(frozen=True, eq=False)
class Genotypes:
    """The calls of N individuals at L loci, with their names and groups.

    A SNP is one column of `calls`. A locus with many alleles has a column for each allele, and a missing call is
    MISSING in all of them (see `Loci`).

    `bits` holds the calls. Plain `Bits` suffice for called genotypes that are all haploid or all diploid. Likelihoods,
    bands and other ploidies are `Doses`, for which `ploidy` is the highest, and `calls` has the likeliest counts.
    """

    bits: Bits = field(repr=False)
    ploidy: int
    samples: tuple[str, ...] = field(repr=False)
    labels: tuple[str, ...] | None = field(default=None, repr=False)  # each individual's group
    notes: tuple[str, ...] = ()  # what was skipped, dropped or assumed, in plain sentences
    format: str = "array"
    truth: "Truth | None" = field(default=None, repr=False)
    loci: Loci = field(default=cast(Loci, None), repr=False)  # if not given, the loci are only numbered
    removed: tuple[Removed, ...] = field(default=(), repr=False)
    source: Source = field(default_factory=Source, repr=False)
    # Everybody in the file; if not given, just these individuals.
    roster: Roster = field(default=cast(Roster, None), repr=False)
    coordinates: Coordinates | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.doses:
            object.__setattr__(self, "ploidy", self.doses.ploidy)
        if self.coordinates and self.coordinates.xy.shape != (len(self.samples), 2):
            raise InputError(f"Coordinates must be {len(self.samples)} × 2, not {self.coordinates.xy.shape}.")
        if self.loci is None:
            object.__setattr__(self, "loci", Loci.unknown(self.n_columns))
        if self.roster is None or self.roster.pick(self.roster.names) != self.samples:
            object.__setattr__(self, "roster", Roster.of(self.samples, self.labels))

    @classmethod
    def of(cls, calls: NDArray[np.int8], ploidy: int, *rest: Any, **named: Any) -> "Genotypes":
        """Make genotypes from N × columns allele counts, with MISSING for a missing call."""
        return cls(Bits.of(calls, ploidy), ploidy, *rest, **named)

    @property
    def doses(self) -> Doses | None:
        """The calls if they are likelihoods, bands or dosages, and None if they are plain calls."""
        return self.bits if isinstance(self.bits, Doses) else None

    @property
    def kind(self) -> Kind:
        return self.doses.KIND if self.doses else "calls"

    @property
    def ploidies(self) -> NDArray[np.int8]:
        """N: each individual's ploidy."""
        return self.doses.ploidies if self.doses else np.full(self.n_samples, self.ploidy, np.int8)

    @property
    def calls(self) -> NDArray[np.int8]:
        """N × columns: copies of the counted allele, or MISSING. Each use unpacks a new, read-only array."""
        calls = self.block()
        calls.flags.writeable = False
        return calls

    def block(self, rows: Index = EVERY, columns: Index = EVERY) -> NDArray[np.int8]:
        """Some rows and columns of `calls`, without unpacking the rest."""
        return self.bits.unpack(rows, columns, self.ploidy)

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_samples, self.n_columns

    @property
    def n_samples(self) -> int:
        return self.bits.n_samples

    @property
    def n_snps(self) -> int:
        """L, the number of loci of whatever kind."""
        return len(self.loci)

    @property
    def n_columns(self) -> int:
        return self.bits.n_columns

    def take(self, *, samples: ArrayLike | None = None, loci: ArrayLike | None = None, why: str = "") -> "Genotypes":
        """Some individuals and loci, each given as indices or as a mask, with all that is known of them.

        With `why`, such as "with no calls", those who are left out are recorded in `removed`.
        """
        data = self
        if samples is not None:
            rows = np.arange(self.n_samples)[np.asarray(samples)]
            left_out = np.setdiff1d(np.arange(self.n_samples), rows) if why else ()
            data = replace(
                data,
                bits=data.bits.take_rows(rows),
                samples=tuple(self.samples[row] for row in rows),
                labels=self.labels and tuple(self.labels[row] for row in rows),
                coordinates=self.coordinates and self.coordinates.take(rows),
                truth=self.truth and self.truth.take(rows),
                removed=(*self.removed, *(Removed(self.samples[row], why) for row in left_out)),
                roster=replace(self.roster, rows=tuple(self.roster.rows[row] for row in rows)),
            )
        if loci is not None:
            columns = self.loci.columns_of(np.arange(self.n_snps)[np.asarray(loci)])
            truth = data.truth and replace(data.truth, p=data.truth.p[:, columns])
            if not np.array_equal(columns, np.arange(self.n_columns)):
                data = replace(data, bits=data.bits.take_columns(columns), loci=self.loci.take(columns), truth=truth)
        return data

    def snp_blocks(self) -> list[slice]:
        """Ranges of columns that together cover the data."""
        return ranges(self.n_columns, max(block_width(self.n_samples), 256))

    @remembered
    def _tally(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        from whichk.core.data.decode import tally  # reading needs no numba, which is slow to import

        counts = np.empty((2, self.bits.words.shape[1] * TILE), np.int32)
        tally(self.bits.words, counts)
        called, copies = counts[:, : self.n_columns]
        return called.astype(np.int64), self.doses.tally[1] if self.doses else copies / np.maximum(2 * called, 1)

    @property
    def called(self) -> NDArray[np.int64]:
        """For each column, the number of individuals with a call."""
        return self._tally[0]

    @property
    def frequency(self) -> NDArray[np.float64]:
        """For each column, the counted allele's frequency; 0 where there is no call."""
        return self._tally[1]

    @property
    def copies(self) -> NDArray[np.number]:
        """For each column, the number of allele copies that were called; for uncertain calls, the effective number."""
        return self.doses.tally[0] if self.doses else self.ploidy * self.called

    @property
    def row_weights(self) -> NDArray[np.float32]:
        """N: the information in each individual's calls, relative to a certain call of `ploidy` copies."""
        return self.doses.row_weights if self.doses else np.ones(self.n_samples, np.float32)

    def column_weights(self, columns: Index = EVERY) -> NDArray[np.float64] | float:
        """Each column's factor on the information in a call. It differs from 1 only for dominant markers."""
        return self.doses.column_weights(self.frequency[columns]) if self.doses else 1.0

    @remembered
    def loci_called(self) -> NDArray[np.int64]:
        """For each individual, the number of loci at which it has a call."""
        return self.bits.called_by_row(self.loci.edges[:-1] if self.loci.by_allele else None)

    def valued(self, values: ArrayLike, rows: Index, columns: Index) -> NDArray[np.float32]:
        """Decode calls to numbers: rows × columns in Fortran order, with 0 for a missing call.

        `values` (3 × columns) has the numbers for no copy, a heterozygote, and all copies. `Doses` are decoded by their
        likeliest count.
        """
        from whichk.core.data.decode import decode

        rows, columns = listed(rows, self.n_samples), listed(columns, self.n_columns)
        out, tile_words = np.empty((len(columns), len(rows)), np.float32), np.empty((2, len(rows)), np.uint32)
        decode(
            self.bits.words,
            rows,
            columns,
            np.array(np.broadcast_to(values, (3, len(columns))), np.float32, order="C"),
            tile_words,
            out,
        )
        return out.T

    def centred(self, columns: Index, scale: ArrayLike = 1.0, rows: Index = EVERY) -> NDArray[np.float32]:
        """Rows × columns: each call less its column's mean, times the column's `scale`. A missing call is 0.

        `Doses` are scaled to `ploidy` copies, so that neither low depth nor low ploidy shrinks a call toward the mean.
        """
        if self.doses:
            scores = self.doses.scores(rows, columns, self.frequency[columns]).T
            scores *= np.divide(scale, self.column_weights(columns), dtype=np.float32)
            scores /= self.row_weights[rows, None]
            return scores
        copies = np.array([[0], [self.ploidy / 2], [self.ploidy]], np.float32)
        means = (self.ploidy * self.frequency[columns]).astype(np.float32)
        return self.valued((copies - means) * np.asarray(scale, np.float32), rows, columns)

    def whitened(self, columns: Index, scale: ArrayLike = 1.0, rows: Index = EVERY) -> NDArray[np.float32]:
        """`centred`, with each call scaled to be as noisy as a certain count, as tests of eigenvalues assume."""
        if not self.doses:
            return self.centred(columns, scale, rows)
        scores = self.centred(columns, scale * np.sqrt(self.column_weights(columns)), rows)
        scores *= np.sqrt(self.row_weights[rows, None])
        return scores

    def by_group(self, members: NDArray[np.bool_], columns: Index = EVERY) -> NDArray[np.float64]:
        """2 × groups × columns: each group's number of calls, and its copies of the counted allele.

        `members` (N × groups) says who is in each group. For `Doses`, both are effective numbers.
        """
        columns = listed(columns, self.n_columns)
        if self.doses:
            groups = [self.doses.frequencies(np.flatnonzero(group), columns) for group in members.T]
            copies, frequency = np.reshape(groups, (len(groups), 2, len(columns))).transpose(1, 0, 2)
            return np.array([copies / self.ploidy, copies * frequency])
        sums, weights = np.empty((2, members.shape[1], len(columns))), members.T.astype(np.float32)
        for part in ranges(len(columns), block_width(self.n_samples)):
            for total, values in zip(sums, ((1, 1, 1), (0, 1, self.ploidy)), strict=True):
                total[:, part] = weights @ self.valued(np.array(values)[:, None], EVERY, columns[part])
        return sums


def numbered(count: int) -> tuple[str, ...]:
    """Names for individuals that have none."""
    return tuple(str(row + 1) for row in range(count))


def as_genotypes(data: Genotypes | ArrayLike, ploidy: int | None = None) -> Genotypes:
    """Check an N × L array of allele counts, in which negative numbers and NaN are missing calls.

    Unless it is given, the ploidy is 2 if any count is 2, and otherwise 1.
    """
    if isinstance(data, Genotypes):
        return data
    if isinstance(data, str | PathLike):
        raise InputError(f"Genotypes are needed here, not a path. Read them first: read_genotypes({str(data)!r}).")
    array = np.asarray(data)
    if array.ndim != 2 or not array.size or array.dtype.kind not in "biuf":
        raise InputError(
            f"Genotypes must be an N × L array of allele counts, not {array.dtype} of shape {array.shape}."
        )
    if ploidy not in (None, 1, 2):
        raise InputError(f"ploidy must be 1 or 2, not {ploidy!r}.")
    observed = array >= 0
    wrong = observed & (array != 0) & (array != 1) & (array != (ploidy or 2))
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        raise InputError(
            f"Row {row + 1}, column {column + 1} holds {array[row, column]}, but a call must be a whole "
            f"number from 0 to {ploidy or 2}, or negative where it is missing."
        )
    if not observed.any():
        raise InputError("Every call is missing.")
    calls = np.full(array.shape, MISSING, np.int8)
    np.copyto(calls, array, casting="unsafe", where=observed)
    return Genotypes.of(calls, ploidy or max(int(calls.max()), 1), numbered(len(calls)))
