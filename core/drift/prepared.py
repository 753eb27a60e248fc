"""Data made ready for drift fits: all that a fit needs of Y, computed once and shared between fits."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from whichk.core.data.blocks import column_blocks, lines_per_block
from whichk.core.data.eigen import leading
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.spectrum import EXACT, Spectrum, gram, spectrum
from whichk.core.drift.counts import counted_gram, is_countable
from whichk.core.drift.dense import Floats, all_dots
from whichk.core.drift.operator import Operator
from whichk.core.errors import InputError
from whichk.core.gaussian import Draws, GaussianData
from whichk.core.runtime.remember import remembered
from whichk.core.runtime.scheduler import checkpoint, progress, together, working

AXES = 18  # the most leaves of a tree start, and enough further eigenvalues to show where the noise begins
PRODUCT_BLOCK = 1 << 22  # entries multiplied between checkpoints


@dataclass(frozen=True, eq=False)
class DriftData:
    """The data Y (N × L), with the products that every fit needs."""

    n_samples: int
    n_features: int
    means: Floats = field(repr=False)  # L
    y: Operator = field(repr=False)
    draws: Draws | None = field(repr=False)  # a simulation's random numbers, held for the next simulation to reuse
    matrix: Floats = field(repr=False)  # YYᵀ if `is_gram`. Otherwise Yᵀ, or for a large cohort its leading components
    is_gram: bool
    total: float  # Y's sum of squares
    labels: tuple[str, ...] | None = field(repr=False)
    true_loadings: Floats | None = field(repr=False)
    true_factors: Floats | None = field(repr=False)
    genotypes: Genotypes | None = field(repr=False)  # the genotypes, if Y holds their counts
    given_spectrum: Spectrum | None = field(repr=False)  # the genotypes' principal components, if the caller had them

    @remembered
    def scatter(self) -> float:
        """Y's sum of squares about its column means."""
        return max(self.total - self.n_samples * float(self.means @ self.means), 0.0)

    @property
    def least_noise(self) -> float:
        """The residual variance below which rounding would pass for signal."""
        return (1e-6 * self.scatter + 1e-11 * self.total) / (self.n_samples * self.n_features)

    @remembered
    def axes(self) -> tuple[Floats, Floats]:
        """The leading eigenvalues of the centred YYᵀ, and their vectors (N × values)."""
        centred = self.matrix - self.matrix.mean(1, keepdims=True)
        if self.is_gram:
            centred -= centred.mean(0)
            return leading(centred, AXES)
        values, directions = leading(centred @ centred.T, AXES)
        return values, centred.T @ directions / np.sqrt(np.maximum(values, self.least_noise))

    @remembered
    def standardised_axes(self) -> Spectrum:
        """The spectrum of the standardised genotypes. Unless it was given, it takes another pass over the calls."""
        assert self.genotypes is not None
        return self.given_spectrum or spectrum(self.genotypes)

    def times_gram(self, rows: Floats) -> Floats:
        """rows × YYᵀ, for K × N rows."""
        rows, out = np.ascontiguousarray(rows, np.float64), np.zeros(rows.shape)
        height = lines_per_block(self.n_samples, PRODUCT_BLOCK)
        for start in range(0, len(self.matrix), height):
            checkpoint()
            panel = self.matrix[start : start + height]
            if self.is_gram:
                all_dots(rows, panel, out, start)
            else:
                out += rows @ panel.T @ panel
        return out


def real_matrix(name: str, values: ArrayLike) -> NDArray[np.number]:
    """`values` as a two-dimensional array of finite numbers."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} must be a table of numbers whose rows are equally long.") from None
    if array.ndim != 2 or not array.size or array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be a table of real numbers, not {array.dtype} of shape {array.shape}.")
    largest = max(abs(float(extreme)) for extreme in together(array.min, array.max))
    if not np.isfinite(largest):
        row, column = np.argwhere(~np.isfinite(array))[0]
        raise InputError(f"{name} must be finite, but row {row + 1}, column {column + 1} holds {array[row, column]}.")
    if largest and not 1e-30 < largest < 1e30:
        raise InputError(f"The largest value is {largest:.3g}; rescale it to within 1e-30 and 1e30.")
    return array


def counts_of(data: Genotypes) -> Operator:
    """Genotypes as Y: counts, with each missing call at its SNP's mean."""
    means, blocks = data.ploidy * data.frequency, column_blocks(data.n_samples, data.n_columns)
    return Operator(np.ones((data.n_samples, 1)), means[None], 1.0, data.centred, blocks, np.float32)


def is_large(data: Genotypes) -> bool:
    """Whether neither YYᵀ nor Y itself is small enough to be held."""
    return data.n_samples > EXACT and data.n_samples * data.n_columns > EXACT**2


def prepare_drift(
    data: DriftData | Genotypes | GaussianData | ArrayLike,
    *,
    axes: Spectrum | None = None,
    components: Floats | None = None,
) -> DriftData:
    """Do the part of `fit_drift` that grows with N²L, for any number of fits to share.

    Genotypes go in as counts, with each missing call at its SNP's mean. For a large cohort, whose YYᵀ would not fit in
    memory, the loadings are fitted to Y's part along the means and the leading principal components. Two keywords save
    computing those again: `axes` holds the genotypes' own principal components, and `components` (N × any) holds the
    individuals' scores on the principal components of a larger cohort.
    An array is not copied: leave it unchanged while the result is in use.
    """
    if isinstance(data, DriftData):
        return data
    labels, loadings, factors, draws, cross = None, None, None, None, None
    with working():
        progress("Preparing the drift fit")
        if isinstance(data, Genotypes):
            labels, loadings = data.labels, data.truth.loadings if data.truth else None
            y = counts_of(data)
            means = y.factors[0]
        elif isinstance(data, GaussianData):
            labels, loadings, factors, draws = data.labels, data.loadings, data.factors, data.draws
            means = factors @ loadings.mean(0) + data.noise * draws.means
            y = Operator.from_array(loadings, factors.T, data.noise, draws.errors)
            cross = data.noise * data.deviations[:, None] * draws.cross
        else:
            array = real_matrix("The data", data)
            means = array.mean(0, dtype=np.float64)
            y = Operator.from_array(np.empty((len(array), 0)), np.empty((0, len(means))), 1.0, array)

        n_samples, n_features = len(y.loadings), len(means)
        is_gram = n_samples <= 2 * n_features
        if isinstance(data, Genotypes) and is_large(data):
            if components is None:
                axes = axes or spectrum(data)
                components = axes.vectors
            matrix, is_gram = y.along(np.vstack([means, y.combine(components.T)])), False
            total = y.sum_of_squares()
        elif is_gram and isinstance(data, Genotypes) and is_countable(data):
            matrix = counted_gram(data)
            total = float(np.trace(matrix))
        elif is_gram:
            ranges = data.snp_blocks() if isinstance(data, Genotypes) else y.blocks
            matrix = y.complete_gram(y.scale**2 * draws.gram if draws else gram(y.residual, ranges), cross)
            total = float(np.trace(matrix))
        else:
            matrix = y.transposed()
            total = float(np.vdot(matrix, matrix))
    if not total > 0:
        raise InputError("Every value is 0, so there is nothing to factorise.")
    genotypes = data if isinstance(data, Genotypes) else None
    return DriftData(
        n_samples, n_features, means, y, draws, matrix, is_gram, total, labels, loadings, factors, genotypes, axes
    )
