"""Matrix products with the data Y (N × L), which is never held in memory as a whole."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.blocks import column_blocks
from whichk.core.data.spectrum import PANEL
from whichk.core.drift.dense import Floats
from whichk.core.runtime.scheduler import PARTIAL_SUMS, checkpoint, spread


@dataclass(frozen=True, eq=False)
class Operator:
    """Y (N × L) = loadings × factors + scale × residual.

    The first term holds genotypes' means, so that a float32 residual loses no accuracy, or a simulation's signal.
    """

    loadings: Floats  # N × rank
    factors: Floats  # rank × L
    scale: float
    residual: Callable[[slice], NDArray[np.floating]]  # N × the given features
    blocks: tuple[slice, ...]
    dtype: type[np.floating] = np.float64  # of the residual, and of every result with L columns

    @classmethod
    def from_array(cls, loadings: Floats, factors: Floats, scale: float, residual: NDArray[np.number]) -> "Operator":
        def block(features: slice) -> Floats:
            return residual[:, features].astype(np.float64, copy=False)

        return cls(loadings, factors, scale, block, column_blocks(*residual.shape))

    def _block_groups(self) -> list[tuple[slice, ...]]:
        length = -(-len(self.blocks) // PARTIAL_SUMS)
        return [self.blocks[start : start + length] for start in range(0, len(self.blocks), length)]

    def combine(self, rows: Floats) -> NDArray[np.floating]:
        """rows × Y (K × L), for K × N rows."""
        out = np.empty((len(rows), self.factors.shape[1]), self.dtype)
        scaled, on_loadings = (self.scale * rows).astype(self.dtype), rows @ self.loadings

        def fill(run: tuple[slice, ...]) -> None:
            for features in run:
                checkpoint()
                out[:, features] = scaled @ self.residual(features) + on_loadings @ self.factors[:, features]

        spread(fill, self._block_groups())
        return out

    def project(self, rows: NDArray[np.floating]) -> Floats:
        """rows × Yᵀ (K × N), for K × L rows."""

        def part(run: tuple[slice, ...]) -> Floats:
            on_residual, on_factors = (
                np.zeros((len(rows), len(self.loadings))),
                np.zeros((len(rows), len(self.factors))),
            )
            for features in run:
                checkpoint()
                block = rows[:, features]
                on_residual += block.astype(self.dtype, copy=False) @ self.residual(features).T
                on_factors += block @ self.factors[:, features].T
            return self.scale * on_residual + on_factors @ self.loadings.T

        first, *others = spread(part, self._block_groups())
        return sum(others, first)

    def complete_gram(self, matrix: Floats, cross: Floats | None = None) -> Floats:
        """Turn the second term's product with its transpose into YYᵀ, in place.

        `cross` (rank × N) is the factors' product with the second term, if that is known.
        """
        if len(self.factors):
            half = self.factors @ self.factors.T @ self.loadings.T / 2
            shift = self.project(self.factors) - half if cross is None else cross + half
            columns, rows = np.hstack([self.loadings, shift.T]), np.vstack([shift, self.loadings.T])
            for start in range(0, len(matrix), PANEL):
                matrix[start : start + PANEL] += columns[start : start + PANEL] @ rows
        return matrix

    def along(self, directions: Floats) -> Floats:
        """Yᵀ reduced to rank × N: its coordinates in an orthonormal basis of the span of `directions` (K × L)."""
        directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-30
        values, mixing = np.linalg.eigh(directions @ directions.T)
        kept = values > 1e-6
        return (mixing[:, kept] / np.sqrt(values[kept])).T @ self.project(directions)

    def sum_of_squares(self) -> float:
        """Y's sum of squares. The residual's columns must be orthogonal to the loadings, as centred genotypes are."""
        squares = spread(lambda features: np.square(self.residual(features)).sum(0).sum(dtype=float), self.blocks)
        return float(
            self.scale**2 * sum(squares) + np.vdot(self.loadings.T @ self.loadings, inner_products(self.factors))
        )

    def transposed(self) -> Floats:
        """Yᵀ itself, for data with few features."""
        matrix = self.factors.T @ self.loadings.T
        for features in self.blocks:
            checkpoint()
            matrix[features] += self.scale * self.residual(features).T
        return matrix


def inner_products(rows: NDArray[np.floating], about: Floats | float = 0.0) -> Floats:
    """The K × K inner products of `rows` (K × L) minus `about`, in float64 and without copying the rows."""
    total = np.zeros((len(rows), len(rows)))
    for features in column_blocks(*rows.shape):
        block = np.subtract(rows[:, features], about, dtype=np.float64)
        total += block @ block.T
    return total
