"""What is known of the columns of a matrix of calls."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from whichk.core.runtime.remember import remembered
from whichk.core.runtime.spill import spilled

TEXT = np.dtypes.StringDType()


def as_text(values: ArrayLike) -> np.ndarray:
    """A compact array of str. Short texts get a fixed width, at 4 bytes a letter; others are TEXT, at 16 a cell."""
    text = np.asarray(values, None if getattr(values, "dtype", TEXT).kind == "U" else TEXT)
    longest = int(np.strings.str_len(text).max(initial=1))
    return text.astype(f"U{longest}" if longest < 4 else TEXT)


@spilled("index", "chromosome", "position", "allele", "other")
@dataclass(frozen=True, eq=False)
class Loci:
    """A table with a row for each column of the calls, and so for each row of P. What a file lacks is None.

    A SNP has one column, which counts `allele` against `other`. Data `by_allele` have a column for every allele of
    every locus instead: a locus's columns are neighbours, and share its `index`, chromosome, position and ID.
    """

    index: NDArray[np.intp] = field(repr=False)  # the locus's place among those that were read, from 0
    n_read: int
    chromosome: np.ndarray | None = field(default=None, repr=False)  # of str, as are `id`, `allele` and `other`
    position: NDArray[np.int64] | None = field(default=None, repr=False)
    id: np.ndarray | None = field(default=None, repr=False)
    allele: np.ndarray | None = field(default=None, repr=False)
    other: np.ndarray | None = field(default=None, repr=False)
    by_allele: bool = False

    @classmethod
    def unknown(cls, count: int) -> "Loci":
        """`count` SNPs of which nothing is known but their order."""
        return cls(np.arange(count), count)

    @classmethod
    def of(cls, **known: Any) -> "Loci":
        """All the loci of a file, from equally long columns."""
        count = len(next(iter(known.values())))
        return cls(np.arange(count), count, **known)

    def renumbered(self) -> "Loci":
        """The same SNPs, numbered as if no others had been read."""
        return replace(self, index=np.arange(len(self)), n_read=len(self))

    @property
    def edges(self) -> NDArray[np.intp]:
        """L + 1 column numbers: locus l has the columns from edges[l] up to edges[l + 1]."""
        return self._edges if self.by_allele else np.arange(self._count + 1)

    @remembered
    def _edges(self) -> NDArray[np.intp]:
        return np.append(np.flatnonzero(np.diff(self.index, prepend=-1)), len(self.index))

    @remembered
    def _count(self) -> int:
        return len(self._edges) - 1 if self.by_allele else len(self.index)

    def __len__(self) -> int:
        return self._count

    def has_only(self, alleles: tuple[str, ...]) -> bool:
        """Whether the counted alleles are known, and all among `alleles`. Loci without calls are ignored."""
        return self.allele is not None and set(self.allele.tolist()) <= {"", *alleles}

    def columns_of(self, loci: NDArray[np.intp]) -> NDArray[np.intp]:
        """The columns that belong to these loci."""
        if not self.by_allele:
            return loci
        first, widths = self.edges[loci], np.diff(self.edges)[loci]
        return np.repeat(first - np.cumsum(widths) + widths, widths) + np.arange(widths.sum())

    def take(self, columns: NDArray[np.intp]) -> "Loci":
        values: Any = ((each.name, getattr(self, each.name)) for each in fields(self))
        return replace(self, **{name: value[columns] for name, value in values if np.ndim(value)})
