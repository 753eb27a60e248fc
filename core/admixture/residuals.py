"""The correlation of residuals between individuals (van Waaij et al. 2023): near 0 where a fit is good."""

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.bits import EVERY
from whichk.core.data.blocks import CACHED, lines_per_block, ranges
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.spectrum import gram
from whichk.core.errors import InputError
from whichk.core.runtime.scheduler import checkpoint, progress, working

Floats = NDArray[np.float32]

INDICATORS = 1, [[0], [1], [0]]  # values for `Genotypes.valued` that mark the observed calls, and the heterozygous ones
ROWS = 330  # the most individuals in an analysis's heat map: about as many as it has pixels
COLUMNS = 100_000  # the most columns that are used, evenly spaced. Chance then moves a correlation by about 0.003
SAMPLED = 3000  # about SAMPLED / K of the SNPs with missing calls are used to estimate the expected correlation


def residual_correlation(data: Genotypes, q: NDArray[np.float64]) -> Floats:
    """N × N: cor(G(I − H)) − cov2cor((I − H)D(I − H)), for diploids only.

    G holds the genotypes, H is the projection onto the columns of `q` (N × K), and D is diagonal, with each
    individual's number of heterozygous calls.

    At a SNP with missing calls, H is the projection among the individuals who are called. Imputing the calls
    instead would make individuals who lack the same SNPs look unrelated. At a multi-allelic locus, each allele's count
    is binomial, and is treated as a SNP.
    """
    if data.ploidy != 2 or data.doses:
        raise InputError("Residual correlation needs diploids' calls, since heterozygotes measure each one's noise.")
    basis, singular_values, _ = np.linalg.svd(q, full_matrices=False)
    basis = basis[:, singular_values > 1e-6 * singular_values[0]].astype(np.float32)
    step = -(-data.n_columns // COLUMNS)
    columns = np.arange(0, data.n_columns, step)
    # Float32, so twice the usual number of values fits in the cache.
    width = min(lines_per_block(data.n_samples, 2 * CACHED, least=512), 4096)
    complete = data.called[columns] == data.n_samples
    sums: dict[int, NDArray[np.float64]] = {}

    def residuals(snps: slice) -> Floats:
        block, incomplete = data.centred(columns[snps]), ~complete[snps]
        seen, heterozygous = (data.valued(each, EVERY, columns[snps]) for each in INDICATORS)
        weights = block.T @ basis
        weights[incomplete] = np.linalg.solve(
            _gram_of_called(basis, seen[:, incomplete]), weights[incomplete, :, None]
        )[..., 0]
        block -= (weights @ basis.T).T
        block *= seen
        sums[snps.start] = np.array([block.sum(1), heterozygous.sum(1), heterozygous @ ~incomplete])
        return block

    with working():
        progress("Correlating residuals")
        observed = gram(residuals, ranges(len(columns), width)).astype(np.float32)
        total, all_heterozygotes, heterozygotes = np.array([sums[at] for at in sorted(sums)], np.float32).sum(0)
        observed -= np.outer(total, total / len(columns))

        expected = _projection_correction(basis[None], heterozygotes[None])
        incomplete = columns[~complete]
        sample = incomplete[:: 1 + len(incomplete) * basis.shape[1] // SAMPLED]
        for snps in np.array_split(sample, 8) if len(sample) else ():
            checkpoint()
            calls = data.block(columns=snps)
            whitening = np.linalg.inv(np.linalg.cholesky(_gram_of_called(basis, calls >= 0))).mT.astype(np.float32)
            bases = basis @ whitening * (calls.T >= 0)[..., None]
            expected += _projection_correction(bases, (calls.T == 1) * np.float32(len(incomplete) / len(sample)))
        expected[np.diag_indices(len(q))] += all_heterozygotes

        for covariance in (observed, expected):
            variance = covariance.diagonal().copy()
            # An individual who is a cluster of their own has no residual to correlate.
            scale = np.where(variance > 1e-2 * variance.max(), 1 / np.sqrt(variance.clip(1e-20)), 0)
            covariance *= scale
            covariance *= scale[:, None]
        observed -= expected
        np.fill_diagonal(observed, 0)
    return observed


def _gram_of_called(basis: Floats, seen: NDArray[np.bool_] | Floats) -> NDArray[np.float64]:
    """SNPs × K × K: BᵀB over the individuals with a call, kept invertible where a cluster has none."""
    k = basis.shape[1]
    products = (basis[:, :, None] * basis[:, None]).reshape(-1, k * k)
    return (seen.T.astype(np.float32, copy=False) @ products).reshape(-1, k, k) + 1e-5 * np.eye(k)


def _projection_correction(bases: Floats, variances: Floats) -> Floats:
    """The sum of (I − BBᵀ)D(I − BBᵀ) − D over orthonormal `bases` (S × N × K) and diagonals D (S × N)."""
    weighted = variances[..., None] * bases
    half_term = bases @ (bases.mT @ weighted) / 2 - weighted
    return np.tensordot(np.concatenate([half_term, bases]), np.concatenate([bases, half_term]), ((0, 2), (0, 2)))
