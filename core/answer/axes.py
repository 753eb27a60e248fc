"""The eigenvectors of the pairs' similarities, each tested against the largest eigenvalue that noise would give.

This is the Tracy–Widom test of Patterson et al. (2006), with three changes for real data. An individual's similarity
with itself is left out, since depth and inbreeding change it. Individuals are scaled to be equally noisy. And the
noise's spread and skew are measured, so that linkage and missing calls raise the threshold.

The noise's largest eigenvalue is σ(2 + γ), where σ and γ are the spread and skew of the eigenvalues that are left after
the axis. The noise may be at most twice the variance between the genome's two halves, so weaker axes that are real
cannot hide a stronger one.
"""

from dataclasses import dataclass, replace

import numpy as np

from whichk.core import thresholds
from whichk.core.checks.markers import Floats, Singles
from whichk.core.checks.similarity import Similarity
from whichk.core.data.blocks import ranges
from whichk.core.data.eigen import scaled_matrix, top_axes
from whichk.core.runtime.scheduler import checkpoint

SPARE = 3  # axes that are kept beyond the last that passes
BAND = 384  # rows of a matrix that are worked on at a time


@dataclass(frozen=True, eq=False)
class Axes:
    """The leading axes, strongest first, and the noise behind them."""

    vectors: Floats  # n × axes, orthonormal, of the scaled similarities
    scale: Floats  # n factors that even out the individuals' noise
    eigenvalue: Floats  # for each axis, from pairs of different individuals alone
    noise_sd: Floats  # for each axis, of the eigenvalues of the noise among the individuals who carry it
    noise_skew: Floats  # for each axis, of the noise's eigenvalues: √(N / L) for unlinked SNPs
    dimensions: Floats  # for each axis, the noise's degrees of freedom: n − 1, less the stronger axes

    def first(self, count: int) -> "Axes":
        each = self.eigenvalue, self.noise_sd, self.noise_skew, self.dimensions
        return Axes(self.vectors[:, :count], self.scale, *(values[:count] for values in each))

    @property
    def edge(self) -> Floats:
        """The largest eigenvalue of a noise with that spread and skew (Marchenko and Pastur)."""
        return self.noise_sd * (2 + self.noise_skew)

    @property
    def error(self) -> Floats:
        """The scale on which the noise's largest eigenvalue varies: one unit of the Tracy–Widom law."""
        return self.noise_sd * ((1 + self.noise_skew) ** 2 / self.dimensions) ** (2 / 3)

    @property
    def significant(self) -> Floats:
        """The eigenvalue that noise seldom exceeds."""
        return self.edge + thresholds.CRITICAL * self.error

    @property
    def threshold(self) -> Floats:
        """The eigenvalue that an axis needs. It must be significant, and keep a strength of `WEAKEST` in new loci.

        Distant relatives make axes too, and with enough loci those would always be significant.
        """
        weakest = thresholds.WEAKEST / 2 + np.hypot(thresholds.WEAKEST / 2, self.noise_sd)
        return np.maximum(self.significant, weakest + self.noise_sd**2 / weakest + self.noise_sd * self.noise_skew)

    @property
    def n_passing(self) -> int:
        """The number of axes up to the last that exceeds its threshold."""
        return int(np.flatnonzero(self.eigenvalue > self.threshold).max(initial=-1)) + 1

    def strength_of(self, eigenvalue: Floats) -> Floats:
        """An eigenvalue without the part that noise adds (Baik and Silverstein 2006), or 0 inside the noise."""
        excess = eigenvalue - self.noise_sd * self.noise_skew
        return np.where(eigenvalue > self.edge, (excess + np.sqrt(np.abs(excess**2 - 4 * self.noise_sd**2))) / 2, 0)

    @property
    def rests_on(self) -> Floats:
        """For each axis, the effective number of individuals who carry it."""
        return 1 / (self.vectors**4).sum(0)

    @property
    def scatter(self) -> Floats:
        """For each axis, the variance that the choice of loci gives an individual's score (Paul 2007)."""
        ratio = np.minimum(self.noise_sd / np.maximum(self.strength_of(self.eigenvalue), 1e-9), 1)
        return self.scores.var(0) * (1 - (1 - ratio**2) / (1 + self.noise_skew * ratio))

    @property
    def scores(self) -> Floats:
        """n × axes, whose products add up to the similarities."""
        return self.vectors * np.sqrt(np.maximum(self.eigenvalue, 1e-9)) / self.scale[:, None]


def find_axes(alike: Similarity, most: int) -> Axes:
    """The axes that pass, and `SPARE` more, up to `most` in all.

    The individuals' scales, the diagonal and the noise depend on the axes that have passed. So the search is repeated
    until no further axis passes.
    """
    n = len(alike.rows)
    explained, n_sought, n_known = np.zeros(n), most, 0
    while True:
        # An individual with few calls, or many rare alleles, would otherwise fill the leading axes with its noise.
        own_variance = unexplained_variance(alike, explained)
        # The bounds keep a divergent group, whose axis is not yet known, from being scaled out of sight.
        usual = np.median(own_variance)
        noisiness = np.clip(own_variance, usual * thresholds.MOSTLY, usual / thresholds.MOSTLY) / alike.called
        scale = np.sqrt(np.median(noisiness) / np.maximum(noisiness, np.median(noisiness) * thresholds.MOSTLY))
        matrix = scaled_matrix(alike.mean, scale, explained * scale**2)
        constant = scale / np.linalg.norm(scale)
        values, vectors = top_axes(matrix, n_sought, constant)
        basis = np.column_stack([constant, vectors])
        product = matrix @ basis.astype(np.float32)
        noise = projected_out(basis[:, : n_known + 1], scaled_matrix(alike.difference, scale, np.zeros(n)))
        sampling_variance = float(np.vdot(noise, noise)) / (n - 1 - n_known)
        del noise
        axes = _measure_noise(
            matrix, basis, values, scale, float(np.mean(own_variance / alike.called * scale**2)), sampling_variance
        )
        if (passing := axes.n_passing) <= n_known:
            return axes.first(passing + SPARE)
        n_known, n_sought = passing, min(2 * passing + SPARE, most)
        explained = (
            explained_diagonal(explained * scale**2, basis[:, : n_known + 1], product[:, : n_known + 1]) / scale**2
        )


def unexplained_variance(alike: Similarity, explained: Floats) -> Floats:
    """Each individual's similarity with itself, less the part that axes explain. At least a twentieth is left."""
    self_similarity = alike.mean.diagonal().astype(float)
    return np.maximum(self_similarity - explained, self_similarity / 20) + 1e-12


def projected_out(basis: Floats, matrix: Singles) -> Singles:
    """Take the directions in `basis` out of the matrix's rows and columns, in place."""
    basis32 = basis.astype(np.float32)
    half = matrix @ basis32
    half -= basis32 @ (basis32.T @ half) / 2
    left, right = np.hstack([basis32, half]), np.hstack([half, basis32]).T
    for band in ranges(len(matrix), BAND):
        matrix[band] -= left[band] @ right
    return matrix


def _trace_of_cube(matrix: Singles) -> float:
    """The sum of a symmetric matrix's cubed eigenvalues. By bands of rows, it takes a third of a product's work."""
    total = 0.0
    for band in ranges(len(matrix), BAND):
        checkpoint()
        square, beside, below = matrix[band, band], matrix[band, band.stop :], matrix[band.stop :, band.stop :]
        total += float(np.vdot(square @ square + 3 * beside @ beside.T, square))
        for later in ranges(len(below), BAND):
            products = (beside[:, later].T @ beside[:, later.start :]) * below[later, later.start :]
            # Blocks above the diagonal also stand for their mirror images, and the one on it does not.
            total += 6 * float(products.sum()) - 3 * float(products[:, :BAND].sum())
    return total


def _measure_noise(
    matrix: Singles, basis: Floats, values: Floats, scale: Floats, own_variance: float, sampling_variance: float
) -> Axes:
    """Measure the noise behind each axis, in the matrix with that axis and all stronger ones projected out.

    `basis` is the constant vector and then the axes, whose eigenvalues are `values`. `own_variance` is the variance of
    an individual's scores that no axis explains. `sampling_variance` is what the choice of loci gives the eigenvalues.
    """
    n, squares, remainder = len(matrix), basis[:, 1:] ** 2, projected_out(basis, matrix)
    dimensions = (n - 1 - np.arange(len(values))).astype(float)

    def sum_over_weaker(terms: Floats) -> Floats:
        """For each axis, the sum of `terms` over all weaker axes."""
        return np.cumsum(terms[..., ::-1], -1)[..., ::-1] - terms

    diagonal = remainder.diagonal()[:, None] + sum_over_weaker(values * squares)
    eigenvalue = values - (squares * (diagonal + values * squares)).sum(0)
    traces = np.trace(remainder), np.vdot(remainder, remainder), _trace_of_cube(remainder)
    first, second, third = (
        (each + sum_over_weaker(values**power)) / (dimensions - 1) for power, each in enumerate(traces, 1)
    )
    skew = (third - 3 * first * second + 2 * first**3) / np.maximum(second - first**2, 1e-12) ** 1.5

    # An axis must beat the noise among the individuals who carry it, if that is more than the others have.
    row_squares = (
        np.einsum("ij,ij->i", remainder, remainder)[:, None] + sum_over_weaker(values**2 * squares) - diagonal**2
    )
    variance = np.maximum(row_squares.sum(0), n * (squares * row_squares).sum(0)) / dimensions
    variance *= 1 + 5 / dimensions  # under the null hypothesis the axis is itself part of the noise, at its edge
    # Weaker axes that are real would pass for noise, but they cannot be in the difference of the genome's halves.
    max_variance = max(sampling_variance / thresholds.MOSTLY, variance[-1] * (len(values) < n / 10), 1e-12)
    sd = np.sqrt(np.clip(variance, 1e-12, max_variance))
    highest_edge = 2 * np.sqrt(max_variance) + max_variance / own_variance
    skew = np.clip(skew, sd / own_variance, highest_edge / sd - 2)

    # The axes that pass are no noise, so each of them is tested against the noise that is left after the last.
    axes = Axes(basis[:, 1:], scale, eigenvalue, sd, skew, dimensions)
    last = np.maximum(np.arange(len(values)), axes.n_passing - 1)
    return replace(axes, noise_sd=sd[last], noise_skew=skew[last], dimensions=dimensions[last])


def explained_diagonal(given: Floats, basis: Floats, product: Singles) -> Floats:
    """Each individual's similarity with itself as the axes in `basis` predict it, to replace the observed diagonal.

    `product` is the matrix times the basis, with the `given` diagonal.
    """
    diagonal, unexplained = given, np.maximum(1 - (basis**2).sum(1), 0.4)
    for _ in range(4):
        moved = product + (diagonal - given)[:, None] * basis
        predicted = (basis * (2 * moved - basis @ (basis.T @ moved))).sum(1)
        diagonal = diagonal + (predicted - diagonal) / unexplained
    return diagonal
