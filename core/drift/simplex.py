"""Find the unadmixed populations, as the corners of a simplex in the leading eigenvectors."""

import numpy as np

from whichk.core.data.spectrum import Spectrum
from whichk.core.drift.dense import Floats
from whichk.core.drift.prepared import DriftData
from whichk.core.evidence import Evidence
from whichk.core.evidence.eigen_gap import eigen_gap, gap_reach

EIGENVALUE_CAP = 100.0  # for the eigen-gap rule, eigenvalues are capped at this many times the noise's largest
MARGIN = 3.0  # standard errors within which an ancestry proportion counts as exactly 0 or 1


def count_axes(data: DriftData, most: int) -> int:
    """How many centred eigenvalues stand clear of the noise, up to `most`."""
    rows, columns = data.n_samples - 1, data.n_features
    values = data.axes[0][: min(rows, columns)]
    if len(values) < 2:
        return 0
    # If an eigenvalue and all later ones were noise, it would lie within two Tracy–Widom units of the upper edge of
    # their bulk.
    a, b = (np.sqrt(size - np.arange(len(values))) for size in (rows, columns))
    noise = np.maximum((data.scatter - np.cumsum(values) + values) / (a * b) ** 2, data.least_noise)
    edges = noise * (a + b) * (a + b + 2 * np.cbrt(1 / a + 1 / b))
    count = min(int(np.flatnonzero(values > edges).max(initial=-1)) + 1, most)
    # Unequal noise and linkage push the bulk past that edge, but leave no gap in it, so the eigen-gap rule is applied
    # too. That rule gives no verdict where the noise is a tiny part of the variance, so very large eigenvalues are
    # capped.
    capped = np.minimum(values, EIGENVALUE_CAP * edges[-1])
    total = data.scatter - values.sum() + capped.sum()
    unscaled = Spectrum(capped, data.axes[1], total, total_squares=np.nan, rank=min(rows, columns))
    populations = eigen_gap(Evidence({1: ()}, spectrum=unscaled)).pick if count <= gap_reach(unscaled) else None
    if count and populations == 1 and data.genotypes is not None:
        # Standardised SNPs have equal noise, and can show a gap that counts blur.
        populations = eigen_gap(Evidence({1: ()}, spectrum=data.standardised_axes, data=data.genotypes)).pick or 1
    return min(count, populations - 1) if populations else count


def corner_ancestry(data: DriftData, axes: int) -> Floats:
    """N × (axes + 1): each individual as a mixture of the corners. Proportions within noise of 0 or 1 are rounded."""
    values, vectors = (part[..., :axes] for part in data.axes)
    n, corners = data.n_samples, axes + 1
    noise = max((data.scatter - values.sum()) / (max(n - corners, 1) * data.n_features), data.least_noise)
    points = vectors * np.sqrt(values)
    # A weak axis is partly made of the noise itself, which then scatters the points further along it.
    strength = np.maximum(values - noise * (n + data.n_features), noise * np.sqrt(n * data.n_features))
    scatter = noise * (1 + noise * data.n_features / strength)

    # Successive projection: each corner is the point farthest from the span of those before it.
    picks = [(points**2).sum(1).argmax()]
    away = points - points[picks[0]]
    for _ in range(axes):
        lengths = (away**2).sum(1)
        picks.append(lengths.argmax())
        away -= np.outer(away @ away[picks[-1]], away[picks[-1]] / lengths[picks[-1]])

    # Those points are extremes of the noise too, so move each to the middle of the individuals near it.
    points = np.column_stack([points, np.ones(n)])
    pure = np.zeros((n, corners), bool)
    pure[picks, np.arange(corners)] = True
    for _ in range(20):
        to_ancestry = np.linalg.pinv(pure.T @ points / pure.sum(0)[:, None])
        ancestry = points @ to_ancestry
        margin = MARGIN * np.sqrt(scatter @ to_ancestry[:-1] ** 2)
        near = (ancestry >= 1 - np.minimum(margin, 0.4)) & (ancestry == ancestry.max(1, keepdims=True))
        if np.array_equal(near, pure) or not near.any(0).all():
            break
        pure = near
    pure |= (ancestry == ancestry.max(1, keepdims=True)) & ((ancestry > np.minimum(1.5 * margin, 0.2)).sum(1) <= 1)[
        :, None
    ]
    ancestry = np.where(ancestry > np.minimum(margin, 0.1), ancestry, 0.0)
    ancestry = np.where(pure.any(1, keepdims=True), pure, ancestry)
    return ancestry / ancestry.sum(1, keepdims=True)
