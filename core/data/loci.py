"""What is known of the columns of a matrix of calls."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whichk.core.runtime.remember import remembered

TEXT = np.dtypes.StringDType()


@dataclass(frozen=True, eq=False)
class Loci:
    """A table with a row for each column of the calls, and so for each row of P. What a file lacks is None.

    A SNP has one column, which counts `allele` against `other`. Data `by_allele` have a column for every allele of
    every locus instead: a locus's columns are neighbours, and share its `index`, chromosome, position and ID.
    """

    index: NDArray[np.intp] = field(repr=False)  # the locus's place among those that were read, from 0
    n_read: int
    chromosome: np.ndarray | None = field(default=None, repr=False)  # TEXT, as are `id`, `allele` and `other`
    position: NDArray[np.int64] | None = field(default=None, repr=False)
    id: np.ndarray | None = field(default=None, repr=False)
    allele: np.ndarray | None = field(default=None, repr=False)
    other: np.ndarray | None = field(default=None, repr=False)
    by_allele: bool = False

    @classmethod
    def unknown(cls, count: int) -> "Loci":
        return cls(np.arange(count), count)

    @remembered
    def edges(self) -> NDArray[np.intp]:
        """L + 1 places: locus l has the columns from edges[l] up to edges[l + 1]."""
        return np.append(np.flatnonzero(np.diff(self.index, prepend=-1)), len(self.index))

    def __len__(self) -> int:
        return len(self.edges) - 1 if self.by_allele else len(self.index)

    def columns_of(self, loci: NDArray[np.intp]) -> NDArray[np.intp]:
        if not self.by_allele:
            return loci
        first, widths = self.edges[loci], np.diff(self.edges)[loci]
        return np.repeat(first - np.cumsum(widths) + widths, widths) + np.arange(widths.sum())

    def take(self, columns: NDArray[np.intp]) -> "Loci":
        values: dict[str, Any] = {each.name: getattr(self, each.name) for each in fields(self)}
        return replace(self, **{name: v[columns] if np.ndim(v) else v for name, v in values.items()})
