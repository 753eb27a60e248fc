"""Criteria that count principal components.

SNPs are centred and divided by √(m·f(1 − f)), for ploidy m and frequency f, with missing calls at 0. The columns of
loci with many alleles are divided by √(m·f), as if each allele had at least 10 copies. If N and L both exceed 3,000,
the eigenvalues of the noise come out slightly low.

The Tracy–Widom test tries the leading 40 eigenvalues, and the eigen-gap the first max(12, Kmax).
"""

import math

from whichk.core.choose.criteria import NO_GENOTYPES, Choice, Evidence, criterion
from whichk.core.evidence.eigen_gap import NO_NOISE, eigen_gap

TRACY_WIDOM_1_PERCENT = 2.0234


@criterion(
    "Tracy–Widom",
    "test statistic",
    "Counts significant principal components. Relatives and linked loci count as structure.",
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
    # For each axis: the number of eigenvalues left, this one's fraction of their sum, and the effective number of
    # markers.
    axes = []
    for top in spectrum.values.tolist():
        if r < 3 or r * s2 <= s1**2 * (1 + 1e-6):
            break
        axes.append((r, top / s1, (r + 2) * s1**2 / (r * s2 - s1**2)))
        r, s1, s2 = r - 1, s1 - top, s2 - top**2
    values: dict[int, float] = {}
    pick = None
    for i, (r, fraction, n) in enumerate(axes):
        value = _statistic(r, fraction, n) if n > 1 else -math.inf
        # A very strong axis lowers the effective number of markers, and so can fail its own test. The later axes give a
        # better estimate of that number.
        later_markers = min(r, max(markers for _, _, markers in axes[i:]))
        if value <= TRACY_WIDOM_1_PERCENT and later_markers > max(2 * n, 1):
            value = _statistic(r, fraction, later_markers)
        # The test stops at the first axis that fails, so a later one that passes has no place in the curve.
        if value == -math.inf or (pick and value > TRACY_WIDOM_1_PERCENT):
            break
        values[i + 2] = value
        pick = pick or (i + 1 if value <= TRACY_WIDOM_1_PERCENT else None)
    if not values:
        return Choice(reason="There are too few individuals or variable SNPs.")
    return Choice(values, pick, "" if pick else f"All {len(values)} leading axes are significant.")


def _statistic(r: int, fraction: float, n: float) -> float:
    """The Tracy–Widom statistic of an eigenvalue that is `fraction` of the sum of `r`, with `n` effective markers."""
    a = math.sqrt(n - 1) + math.sqrt(r)
    return (r * fraction - a * a / n) / (a / n * (1 / math.sqrt(n - 1) + 1 / math.sqrt(r)) ** (1 / 3))


criterion(
    "Eigen-gap",
    "gap / threshold",
    "Counts principal components that stand clear of the noise's edge, which it estimates from the data.",
    threshold=1.0,
    digits=2,
)(eigen_gap)
