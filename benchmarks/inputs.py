"""The data sets that the benchmarks run on."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from whichk.core import simulate
from whichk.core.data.genotypes import MISSING, Genotypes, as_genotypes
from whichk.core.filters import filter_genotypes
from whichk.core.io import write_plink


def admixed(n_samples: int, n_snps: int, seed: int, missing: float = 0.05) -> Genotypes:
    """Individuals with Dirichlet(0.3) ancestry from the four-population tree."""
    rng = np.random.default_rng(seed)
    truth = simulate(scenario="four", f_root=0.05, f_sub=0.05, n_samples=4, n_snps=n_snps, seed=seed).truth
    assert truth
    calls = np.empty((n_samples, n_snps), np.int8)
    for row, q in zip(calls, rng.dirichlet([0.3] * 4, n_samples), strict=True):
        row[:] = np.where(rng.random(n_snps) < missing, MISSING, rng.binomial(2, (q @ truth.p).clip(0, 1)))
    return as_genotypes(calls)


def as_bed(data: Genotypes, prefix: Path) -> Genotypes:
    """Write the variable SNPs, since fastmixture2 accepts no others, and return what was written."""
    data = replace(filter_genotypes(data, min_maf=1e-9), truth=None)
    write_plink(data, prefix)
    return data
