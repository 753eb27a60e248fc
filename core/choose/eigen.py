"""Criteria that count principal components."""

import math

import numpy as np

from whichk.core.choose.criteria import NO_GENOTYPES, Choice, Evidence, criterion
from whichk.core.data.spectrum import Spectrum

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
    values: dict[int, float] = {}
    for k, top in enumerate(spectrum.values.tolist(), start=2):
        if r < 3 or r * s2 <= s1**2 * (1 + 1e-6):
            break
        n = (r + 2) * s1**2 / (r * s2 - s1**2)
        if n <= 1:
            break
        a = math.sqrt(n - 1) + math.sqrt(r)
        values[k] = (r * top / s1 - a * a / n) / (a / n * (1 / math.sqrt(n - 1) + 1 / math.sqrt(r)) ** (1 / 3))
        r, s1, s2 = r - 1, s1 - top, s2 - top**2
    if not values:
        return Choice(reason="There are too few individuals or variable SNPs.")
    pick = next((k - 1 for k, x in values.items() if x <= TRACY_WIDOM_1_PERCENT), None)
    return Choice(values, pick, "" if pick else f"All {len(values)} leading axes are significant.")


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
