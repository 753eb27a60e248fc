"""Sums over every individual's alleles. The search for sibships repeats them for each candidate family.

`alleles` is ploidy × n × L, and gives each allele copy's index in a flattened L × width table (see `AlleleTable`).
The ploidy is 1 or 2.
"""

import numpy as np
from numpy.typing import NDArray

from whichk.core.checks.bits import Indices
from whichk.core.checks.markers import Floats
from whichk.core.runtime.jit import kernel

Alleles = NDArray[np.uint32]  # unsigned, so that the kernels need not allow for negative indices


@kernel
def count_alleles(alleles: Alleles, rows: Indices, counts: Floats) -> None:
    """Add the allele copies of `rows` to the flat table `counts`."""
    for copy in range(len(alleles)):
        for row in rows:
            own = alleles[copy, row]
            for locus in range(len(own)):
                counts[own[locus]] += 1


@kernel
def sum_by_individual(alleles: Alleles, rows: Indices, values: Floats, sums: Floats) -> None:
    """For each of the `rows`, add the `values` of all its allele copies to its entry in `sums`."""
    for copy in range(len(alleles)):
        for place in range(len(rows)):
            own, total = alleles[copy, rows[place]], 0.0
            for locus in range(len(own)):
                total += values[own[locus]]
            sums[place] += total


@kernel
def count_in_rings(
    alleles: Alleles, rows: Indices, values: Floats, sums: Floats, limits: Floats, counts: Floats
) -> None:
    """Count the allele copies of `rows` in rings, which are bands of likeness to a candidate family.

    `counts` has a flat table for each ring.
    `sums` are those of `sum_by_individual`. At each locus, an individual's ring is the number of `limits` that exceed
    its sum over the other loci.
    """
    extra = len(alleles) - 1  # copies after the first
    elsewhere, ring = np.empty(alleles.shape[2]), np.empty(alleles.shape[2], np.uint64)
    for place in range(len(rows)):
        first, last = alleles[0, rows[place]], alleles[extra, rows[place]]
        for locus in range(len(ring)):
            elsewhere[locus], ring[locus] = sums[place] - values[first[locus]] - extra * values[last[locus]], 0
        for limit in limits:
            for locus in range(len(ring)):
                ring[locus] += np.uint64(limit > elsewhere[locus])
        for locus in range(len(ring)):
            counts[ring[locus], first[locus]] += 1
            counts[ring[locus], last[locus]] += extra


@kernel
def sum_over_calls(alleles: Alleles, state: Alleles, values: Floats, sums: Floats) -> None:
    """For each individual, put the sum of its calls' `values` in `sums`.

    `state` is a flat table of each allele's state, one of the seven in `mendel.py`. `values` is L × states × states, by
    the states of a call's first and last copies.
    """
    for row in range(len(sums)):
        first, last, total = alleles[0, row], alleles[len(alleles) - 1, row], 0.0
        for locus in range(len(first)):
            total += values[locus, state[first[locus]], state[last[locus]]]
        sums[row] = total
