"""The correlation of residuals between individuals (van Waaij et al. 2023): near 0 where a fit is good."""

import numpy as np
from numpy.typing import NDArray

from whichk.core.genotypes import Genotypes
from whichk.core.spectrum import gram
from whichk.core.work import progress, working


def residual_correlation(data: Genotypes, q: NDArray[np.float64], p: NDArray[np.float64]) -> NDArray[np.float32]:
    """N × N: cor(G(I − H)) − cov2cor((I − H)D(I − H)), with H the projection onto Q's columns. Diploids only.

    A missing call takes its fitted value, which leaves no residual, and adds no heterozygosity to D.
    """
    basis, strength, _ = np.linalg.svd(q, full_matrices=False)
    basis = basis[:, strength > 1e-6 * strength[0]].astype(np.float32)
    twice_q = 2 * q.astype(np.float32)
    sums: dict[int, NDArray[np.float64]] = {}

    def residuals(snps: slice) -> NDArray[np.float32]:
        calls = data.calls[:, snps]
        block = twice_q @ p[:, snps].astype(np.float32)
        np.copyto(block, calls, where=calls >= 0)
        block -= basis @ (basis.T @ block)
        sums[snps.start] = np.array([block.sum(1), np.count_nonzero(calls == 1, axis=1)])
        return block

    with working():
        progress("Correlating residuals")
        observed = gram(residuals, data.snp_blocks()).astype(np.float32)
        total, heterozygotes = sum(sums[start] for start in sorted(sums)).astype(np.float32)
        observed -= np.outer(total, total / data.n_snps)
        weighted = heterozygotes[:, None] * basis
        half = basis @ (basis.T @ weighted) / 2 - weighted
        expected = np.hstack([half, basis]) @ np.hstack([basis, half]).T
        expected[np.diag_indices(len(q))] += heterozygotes
        for covariance in (observed, expected):
            variance = covariance.diagonal().copy()
            # An individual who is a cluster of their own has no residual to correlate.
            scale = np.where(variance > 1e-4 * variance.max(), 1 / np.sqrt(variance.clip(1e-20)), 0)
            covariance *= scale
            covariance *= scale[:, None]
        observed -= expected
        np.fill_diagonal(observed, 0)
    return observed
