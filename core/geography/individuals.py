"""Each individual's missing calls and heterozygosity, and those far more heterozygous than their cluster.

An individual is named if it has over 1.2 times its cluster's median heterozygosity, and lies 3.5 robust standard
deviations above that median.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whichk.core import thresholds
from whichk.core.data.blocks import lines_per_block, ranges
from whichk.core.data.copies import are_counts, read_calls
from whichk.core.data.genotypes import Genotypes
from whichk.core.runtime.scheduler import checkpoint

FEWEST_PEERS = 5  # the fewest members from whom a cluster's median heterozygosity is taken
MAD_TO_SD = 1.4826


class Heterozygous(NamedTuple):
    """An individual who is far more heterozygous than its cluster."""

    row: int
    heterozygosity: float
    usual: float  # the median heterozygosity of its main cluster


@dataclass(frozen=True, eq=False)
class Individuals:
    calls: NDArray[np.int64] = field(repr=False)  # N: the number of loci with a call
    missing: NDArray[np.float64] = field(repr=False)  # N: the fraction of loci without a call
    heterozygosity: NDArray[np.float64] = field(repr=False)  # N; NaN for haploids and for uncertain calls

    def far_more_heterozygous(self, q: NDArray[np.float64]) -> list[Heterozygous]:
        """The outliers from their main cluster in `q` (N × K), as hybrids and mixed samples are. The largest first."""
        main, outliers, known = q.argmax(1), [], np.isfinite(self.heterozygosity)
        for cluster in np.flatnonzero(np.bincount(main[known]) >= FEWEST_PEERS):
            rows = np.flatnonzero((main == cluster) & known)
            values = self.heterozygosity[rows]
            usual = float(np.median(values))
            # The cluster's own spread, or what chance gives at an individual's number of calls if that is more.
            by_chance = np.sqrt(np.maximum(usual * (1 - usual), values * (1 - values)) / self.calls[rows])
            spread = np.maximum(MAD_TO_SD * np.median(np.abs(values - usual)), by_chance)
            far = (values > usual + thresholds.CRITICAL * spread) & (values > thresholds.HETEROZYGOUS * usual)
            outliers += [Heterozygous(int(row), float(self.heterozygosity[row]), usual) for row in rows[far]]
        return sorted(outliers, key=lambda each: each.usual - each.heterozygosity)


def describe_individuals(data: Genotypes) -> Individuals:
    rows, columns, heterozygous_sums = np.arange(data.n_samples), np.arange(data.n_columns), np.zeros(data.n_samples)
    defined = (data.loci_called > 0) & (data.ploidies > 1) & are_counts(data)
    for part in ranges(len(columns), lines_per_block(len(rows), least=64)) if defined.any() else ():
        checkpoint()
        heterozygous_sums += read_calls(data, rows, columns[part]).unlike.sum(1)
    calls, alleles = data.loci_called, 1 if data.loci.by_allele else 2
    return Individuals(
        calls, 1 - calls / data.n_snps, np.where(defined, alleles * heterozygous_sums / calls.clip(1), np.nan)
    )
