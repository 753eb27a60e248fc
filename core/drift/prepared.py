"""Data made ready for drift fits: all that a fit needs of Y, computed once and shared between fits."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from whichk.core.drift.kernels import Floats
from whichk.core.errors import InputError
from whichk.core.gaussian import GaussianData
from whichk.core.genotypes import BLOCK, Genotypes
from whichk.core.remember import remembered
from whichk.core.spectrum import gram, leading
from whichk.core.work import checkpoint, progress, spread, together, working

AXES = 18  # the most leaves of a tree start, and enough further eigenvalues to show where the noise begins
PRODUCT_BLOCK = 1 << 22  # entries multiplied between checkpoints


@dataclass(frozen=True, eq=False)
class DriftData:
    """Y (N × L), as `offset` plus blocks. Genotypes are centred, so that float32 blocks lose no accuracy."""

    n_samples: int
    n_features: int
    means: Floats = field(repr=False)  # L
    offset: Floats = field(repr=False)  # L
    centred: Callable[[slice], NDArray[np.floating]] = field(repr=False)  # N × the given features, less `offset`
    blocks: tuple[slice, ...] = field(repr=False)
    matrix: Floats = field(repr=False)  # YYᵀ, or Yᵀ where that is cheaper to multiply by
    is_gram: bool
    total: float  # Y's sum of squares
    labels: tuple[str, ...] | None = field(repr=False)
    true_loadings: Floats | None = field(repr=False)
    true_factors: Floats | None = field(repr=False)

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

    def pull(self, rows: Floats) -> Floats:
        """rows × YYᵀ, for K × N rows."""
        out = np.zeros(rows.shape)
        height = max(PRODUCT_BLOCK // self.n_samples, 1)
        for start in range(0, len(self.matrix), height):
            checkpoint()
            part = self.matrix[start : start + height]
            if self.is_gram:
                out[:, start : start + height] = rows @ part.T
            else:
                out += rows @ part.T @ part
        return out

    def combine(self, rows: Floats) -> Floats:
        """rows × Y (K × L), for K × N rows."""
        parts = spread(lambda features: rows @ self.centred(features), self.blocks)
        return np.hstack(parts) + np.outer(rows.sum(1), self.offset)

    def project(self, factors: Floats) -> Floats:
        """factors × Yᵀ (K × N), for K × L factors."""
        parts = spread(lambda features: factors[:, features] @ self.centred(features).T, self.blocks)
        return np.sum(parts, axis=0) + (factors @ self.offset)[:, None]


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


def prepare_drift(data: DriftData | Genotypes | GaussianData | ArrayLike) -> DriftData:
    """Do the part of `fit_drift` that grows with N²L, for any number of fits to share.

    Genotypes go in as counts, with each missing call at its SNP's mean. An array is not copied: leave it
    unchanged while the result is in use.
    """
    if isinstance(data, DriftData):
        return data
    labels, loadings, factors = None, None, None
    centred: Callable[[slice], NDArray[np.floating]]
    with working():
        progress("Preparing the drift fit")
        if isinstance(data, Genotypes):
            labels, loadings = data.labels, data.truth.loadings if data.truth else None
            n_samples, n_features = data.calls.shape
            means, centred, blocks = data.ploidy * data.frequency, data.centred, tuple(data.snp_blocks())
            offset = means
        else:
            if isinstance(data, GaussianData):
                labels, loadings, factors, data = data.labels, data.loadings, data.factors, data.y
            y = real_matrix("The data", data)
            n_samples, n_features = y.shape
            means, width = y.mean(0, dtype=np.float64), max(BLOCK // 16 // n_samples, 512)
            blocks = tuple(slice(start, start + width) for start in range(0, n_features, width))

            offset = np.zeros(n_features)

            def centred(features: slice) -> Floats:
                return y[:, features].astype(np.float64, copy=False)

        is_gram = n_samples <= 2 * n_features
        if is_gram:
            matrix = gram(centred, blocks)
            if offset.any():
                parts = spread(lambda features: centred(features) @ offset[features], blocks)
                shift = np.sum(parts, axis=0) + offset @ offset / 2
                matrix += shift
                matrix += shift[:, None]
            total = float(np.trace(matrix))
        else:
            matrix = np.empty((n_features, n_samples))
            for features in blocks:
                checkpoint()
                matrix[features] = (centred(features) + offset[features]).T
            total = float(np.vdot(matrix, matrix))
    if not total > 0:
        raise InputError("Every value is 0, so there is nothing to factorise.")
    return DriftData(
        n_samples, n_features, means, offset, centred, blocks, matrix, is_gram, total, labels, loadings, factors
    )
