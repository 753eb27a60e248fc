"""The eigen-gap criterion: how many eigenvalues stand clear of the largest that noise would give."""

import math

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.blocks import column_blocks
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.spectrum import Spectrum
from whichk.core.evidence import NO_GENOTYPES, Choice, Evidence

NO_NOISE = Choice(reason="The eigenvalues show no noise to compare with, as when individuals are duplicates.")


def gap_reach(spectrum: Spectrum) -> int:
    """The most axes that the eigen-gap can count: its regression needs five eigenvalues beyond them."""
    # The lower half of a short spectrum falls toward its other edge, where the regression does not hold.
    return min(len(spectrum.values) - 5, spectrum.rank // 2)


def eigen_gap(evidence: Evidence) -> Choice:
    """Onatski (2010), the edge-distribution estimator."""
    if evidence.spectrum is None:
        return NO_GENOTYPES
    if evidence.spectrum.is_degenerate:
        return NO_NOISE
    eigenvalues = evidence.spectrum.values
    most = min(max(12, *evidence.logliks), gap_reach(evidence.spectrum))
    if most < 2:
        return Choice(reason="There are too few individuals or variable SNPs.")
    gaps = -np.diff(eigenvalues[: most + 1])
    if evidence.data is not None:
        gaps *= _exceeds_own_noise(evidence.data, evidence.spectrum, most)
    # The threshold is twice the slope of the five eigenvalues after the count, against their rank to the power 2/3.
    # Count and threshold are updated in turn until a count repeats.
    visited = [most]
    while visited[-1] not in visited[:-1]:
        r = visited[-1]
        position = np.arange(r, r + 5) ** (2 / 3)
        position -= position.mean()
        threshold = 2 * abs(position @ eigenvalues[r : r + 5]) / (position @ position)
        visited.append(int(np.flatnonzero(gaps >= threshold).max(initial=-1)) + 1)
    if not threshold > 1e-6 * eigenvalues[0]:
        return NO_NOISE
    return Choice(dict(enumerate((gaps / threshold).tolist(), start=2)), visited[-1] + 1)


def _exceeds_own_noise(data: Genotypes, spectrum: Spectrum, count: int) -> NDArray[np.bool_]:
    """For each leading axis, whether its eigenvalue exceeds what the sampling noise of its individuals would give.

    An individual's noise depends on its population's diversity. With few individuals and many SNPs, the noise's
    eigenvalues therefore fall in steps, one for each population. The gaps between such steps are no sign of structure.
    """
    variance = data.ploidy * data.frequency * (1 - data.frequency)
    weight = np.divide(1, variance, out=np.zeros_like(variance), where=variance > 0).astype(np.float32)
    individual_variance = sum(np.square(data.whitened(snps)) @ weight[snps] for snps in column_blocks(*data.shape))
    values, squares = spectrum.values[:count], spectrum.vectors[:, :count] ** 2
    residual_variance = (
        np.reshape(individual_variance, (-1, 1)) - np.cumsum(values * squares, axis=1) + values * squares
    )
    degrees_of_freedom = np.maximum(1 - 1 / data.n_samples - np.cumsum(squares, axis=1) + squares, 1e-3)
    return values > (squares * residual_variance / degrees_of_freedom).sum(0) * (
        1 + math.sqrt(data.n_samples / np.count_nonzero(variance))
    )
