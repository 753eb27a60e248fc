"""The one data type: genotype calls, with what is known about the individuals and the loci."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from whichk.core.analysis.options import MAX_K as MAX_K
from whichk.core.data.loci import Loci
from whichk.core.data.source import Roster, Source
from whichk.core.errors import InputError
from whichk.core.runtime.remember import remembered
from whichk.core.simulation.truth import Truth

MISSING = -1
MAX_CALLS = 4_000_000_000
BLOCK = 1 << 21  # calls handled at a time, so that no temporary is as large as the data


class Removed(NamedTuple):
    """An individual who was in the file, and is not in the data."""

    sample: str
    why: str


@dataclass(frozen=True, eq=False)
class Genotypes:
    """A SNP is one column of `calls`. A locus with many alleles has one for each, all MISSING together (see `Loci`)."""

    calls: NDArray[np.int8] = field(repr=False)  # N × columns in C order: copies of the counted allele, or MISSING
    ploidy: int
    samples: tuple[str, ...] = field(repr=False)
    labels: tuple[str, ...] | None = field(default=None, repr=False)  # each individual's group
    notes: tuple[str, ...] = ()  # what was skipped, dropped or assumed, in plain sentences
    format: str = "array"
    truth: Truth | None = field(default=None, repr=False)
    loci: Loci = field(default=cast(Loci, None), repr=False)  # if not given, nothing is known but their order
    removed: tuple[Removed, ...] = field(default=(), repr=False)
    source: Source = field(default_factory=Source, repr=False)
    roster: Roster = field(default=cast(Roster, None), repr=False)  # if not given, the individuals are all there were

    def __post_init__(self) -> None:
        if self.loci is None:
            object.__setattr__(self, "loci", Loci.unknown(self.n_columns))
        if self.roster is None or self.roster.pick(self.roster.names) != self.samples:
            object.__setattr__(self, "roster", Roster.of(self.samples, self.labels))

    @property
    def n_samples(self) -> int:
        return self.calls.shape[0]

    @property
    def n_snps(self) -> int:
        """L, the number of loci of whatever kind."""
        return len(self.loci)

    @property
    def n_columns(self) -> int:
        return self.calls.shape[1]

    def take(self, *, samples: ArrayLike | None = None, loci: ArrayLike | None = None, why: str = "") -> "Genotypes":
        """Some individuals and loci, each given as indices or as a mask, with all that is known of them.

        With `why`, such as "with no calls", those who are left out are recorded in `removed`.
        """
        data = self
        if samples is not None:
            rows = np.arange(self.n_samples)[np.asarray(samples)]
            gone = np.setdiff1d(np.arange(self.n_samples), rows) if why else ()
            data = replace(
                data,
                calls=data.calls[rows],
                samples=tuple(self.samples[row] for row in rows),
                labels=self.labels and tuple(self.labels[row] for row in rows),
                truth=self.truth and self.truth.take(rows),
                removed=(*self.removed, *(Removed(self.samples[row], why) for row in gone)),
                roster=replace(self.roster, rows=tuple(self.roster.rows[row] for row in rows)),
            )
        if loci is not None:
            columns = self.loci.columns_of(np.arange(self.n_snps)[np.asarray(loci)])
            truth = data.truth and replace(data.truth, p=data.truth.p[:, columns])
            data = replace(data, calls=data.calls.take(columns, axis=1), loci=self.loci.take(columns), truth=truth)
        return data

    def snp_blocks(self) -> Iterator[slice]:
        """Ranges of columns that together cover the data."""
        width = max(BLOCK // self.n_samples, 256)
        return (slice(start, start + width) for start in range(0, self.n_columns, width))

    @remembered
    def called(self) -> NDArray[np.int64]:
        """For each column, the number of individuals with a call."""
        counts = [(self.calls[:, snps] >= 0).sum(0, dtype=np.int32) for snps in self.snp_blocks()]
        return np.concatenate(counts, dtype=np.int64)

    @remembered
    def frequency(self) -> NDArray[np.float64]:
        """For each column, the counted allele's frequency; 0 where there is no call."""
        copies = self.calls.sum(0, dtype=np.int32) - MISSING * (self.n_samples - self.called)
        return copies / np.maximum(self.ploidy * self.called, 1)

    def centred(self, snps: slice) -> NDArray[np.float32]:
        """N × the given SNPs: calls less each SNP's mean, and 0 where missing."""
        calls = self.calls[:, snps]
        block = np.subtract(calls, (self.ploidy * self.frequency[snps]).astype(np.float32), dtype=np.float32)
        block *= calls >= 0
        return block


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
    return Genotypes(calls, ploidy or max(int(calls.max()), 1), numbered(len(calls)))
