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


def radseq(n_samples: int, n_snps: int, seed: int) -> Genotypes:
    """Like raw RADseq: 22 small populations in 7 lineages, with many rare alleles and 10–50 % of calls missing."""
    rng = np.random.default_rng(seed)

    def drifted(p: np.ndarray, f: float) -> np.ndarray:
        return rng.beta(p * (1 - f) / f + 1e-4, (1 - p) * (1 - f) / f + 1e-4)

    root = rng.beta(0.4, 1.5, n_snps).clip(0.02, 0.98)
    lineages = [drifted(root, f) for f in (0.3, 0.2, 0.2, 0.15, 0.15, 0.1, 0.1)]
    populations = [drifted(lineages[i % 7], f) for i, f in enumerate(np.geomspace(0.06, 0.012, 22))]
    calls = np.array([rng.binomial(2, populations[i % 22]) for i in range(n_samples)], np.int8)
    calls[rng.random(calls.shape) < rng.uniform(0.1, 0.5, (n_samples, 1))] = MISSING
    return as_genotypes(calls)


def as_bed(data: Genotypes, prefix: Path) -> Genotypes:
    """Write the variable SNPs, since fastmixture2 accepts no others, and return what was written."""
    data = replace(filter_genotypes(data, min_maf=1e-9), truth=None)
    write_plink(data, prefix)
    return data
