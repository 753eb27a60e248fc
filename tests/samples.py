"""Small flawed samples, for the tests of checks and filters."""

from dataclasses import replace

import numpy as np

from whichk.core.data.genotypes import as_genotypes
from whichk.core.data.loci import TEXT


def on_chromosomes(calls, count=4):
    data = as_genotypes(calls)
    chromosome, place = np.divmod(np.arange(data.n_snps), -(-data.n_snps // count))
    return replace(data, loci=replace(data.loci, chromosome=(chromosome + 1).astype(TEXT), position=1 + 100 * place))


def linked(rng, n, n_snps, missing=0.0):
    """One population, in which each allele copies the one before it nine times in ten."""
    source = np.maximum.accumulate(np.where(rng.random((2, n, n_snps)) < 0.9, 0, np.arange(n_snps)), axis=2)
    source[:, :, 1::7] = source[:, :, :-1:7]
    calls = np.take_along_axis(rng.random((2, n, n_snps)) < 0.4, source, axis=2).sum(0)
    return on_chromosomes(np.where(rng.random(calls.shape) < missing, -1, calls))


def children(rng, mother, father, count):
    return sum(rng.binomial(1, parent / 2, (count, np.shape(parent)[-1])) for parent in (mother, father))


def with_inversion(rng, calls, start, stop):
    """The calls, and each individual's copies of one haplotype over the given SNPs."""
    copies, haplotype = rng.binomial(2, 0.4, (len(calls), 1)), rng.integers(2, size=stop - start)
    calls = calls.copy()
    calls[:, start:stop] = copies * haplotype + rng.hypergeometric(
        calls[:, start:stop], 2 - calls[:, start:stop], 2 - copies
    )
    return calls, copies[:, 0]
