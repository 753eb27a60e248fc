"""Criteria that count principal components."""

import math

import numpy as np
from numpy.typing import NDArray

from whichk.core.choose.criteria import NO_GENOTYPES, Choice, Evidence, criterion
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.spectrum import Spectrum, column_blocks

TRACY_WIDOM_1_PERCENT = 2.0234
NO_NOISE = Choice(reason="The eigenvalues show no noise to compare with, as when individuals are duplicates.")


@criterion(
    "Tracy–Widom",
    "test statistic",
    "Counts significant principal components. Relatives and linked SNPs count as structure.",
    threshold=TRACY_WIDOM_1_PERCENT,
    digits=2,
)
def tracy_widom(evidence: Evidence) -> Choice:
    """Patterson, Price and Reich (2006), at the 1 % level."""
    if evidence.spectrum is None:
        return NO_GENOTYPES
    spectrum = evidence.spectrum
    if spectrum.is_degenerate:
        return NO_NOISE
    r, s1, s2 = spectrum.rank, spectrum.total, spectrum.total_squares
    axes = []  # for each: the eigenvalues left, its share of their sum, and the effective number of markers
    for top in spectrum.values.tolist():
        if r < 3 or r * s2 <= s1**2 * (1 + 1e-6):
            break
        axes.append((r, top / s1, (r + 2) * s1**2 / (r * s2 - s1**2)))
        r, s1, s2 = r - 1, s1 - top, s2 - top**2
    values: dict[int, float] = {}
    pick = None
    for i, (r, share, n) in enumerate(axes):
        value = _statistic(r, share, n) if n > 1 else -math.inf
        # A very strong axis drags the number of markers down, and so hides itself. The later axes give a truer one.
        later = min(r, max(markers for _, _, markers in axes[i:]))
        if value <= TRACY_WIDOM_1_PERCENT and later > max(2 * n, 1):
            value = _statistic(r, share, later)
        # The test stops at the first axis that fails, so a later one that passes has no place in the curve.
        if value == -math.inf or (pick and value > TRACY_WIDOM_1_PERCENT):
            break
        values[i + 2] = value
        pick = pick or (i + 1 if value <= TRACY_WIDOM_1_PERCENT else None)
    if not values:
        return Choice(reason="There are too few individuals or variable SNPs.")
    return Choice(values, pick, "" if pick else f"All {len(values)} leading axes are significant.")


def _statistic(r: int, share: float, n: float) -> float:
    a = math.sqrt(n - 1) + math.sqrt(r)
    return (r * share - a * a / n) / (a / n * (1 / math.sqrt(n - 1) + 1 / math.sqrt(r)) ** (1 / 3))


def gap_reach(spectrum: Spectrum) -> int:
    """The most axes that the eigen-gap can count: its regression needs five eigenvalues beyond them."""
    # The lower half of a short spectrum falls toward its other edge, where the regression does not hold.
    return min(len(spectrum.values) - 5, spectrum.rank // 2)


@criterion(
    "Eigen-gap",
    "gap / threshold",
    "Counts principal components that stand clear of the noise's edge, which it estimates from the data.",
    threshold=1.0,
    digits=2,
)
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
        gaps *= _is_shared(evidence.data, evidence.spectrum, most)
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


def _is_shared(data: Genotypes, spectrum: Spectrum, count: int) -> NDArray[np.bool_]:
    """For each leading axis, whether it holds more than the own noise of the individuals on it.

    That noise differs with a population's diversity. With few individuals and many SNPs, the noise's eigenvalues
    therefore fall in steps, one for each population, and the gaps between those say nothing of further axes.
    """
    variance = data.ploidy * data.frequency * (1 - data.frequency)
    weight = np.divide(1, variance, out=np.zeros_like(variance), where=variance > 0).astype(np.float32)
    own = sum(np.square(data.centred(snps)) @ weight[snps] for snps in column_blocks(*data.shape))
    values, squares = spectrum.values[:count], spectrum.vectors[:, :count] ** 2
    left = np.reshape(own, (-1, 1)) - np.cumsum(values * squares, axis=1) + values * squares
    free = np.maximum(1 - 1 / data.n_samples - np.cumsum(squares, axis=1) + squares, 1e-3)
    return values > (squares * left / free).sum(0) * (1 + math.sqrt(data.n_samples / np.count_nonzero(variance)))
