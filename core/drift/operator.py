"""Products with the data Y, which is never held whole."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.spectrum import PANEL, column_blocks
from whichk.core.drift.dense import Floats
from whichk.core.runtime.scheduler import checkpoint, spread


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

    @classmethod
    def from_array(cls, loadings: Floats, factors: Floats, scale: float, residual: NDArray[np.number]) -> "Operator":
        def block(features: slice) -> Floats:
            return residual[:, features].astype(np.float64, copy=False)

        return cls(loadings, factors, scale, block, column_blocks(*residual.shape))

    def combine(self, rows: Floats) -> Floats:
        """rows × Y (K × L), for K × N rows."""
        products = spread(lambda features: rows @ self.residual(features), self.blocks)
        return self.scale * np.hstack(products) + rows @ self.loadings @ self.factors

    def project(self, rows: Floats) -> Floats:
        """rows × Yᵀ (K × N), for K × L rows."""
        products = spread(lambda features: rows[:, features] @ self.residual(features).T, self.blocks)
        return self.scale * np.sum(products, axis=0) + rows @ self.factors.T @ self.loadings.T

    def complete_gram(self, matrix: Floats) -> Floats:
        """Turn the second term's product with its transpose into YYᵀ, in place."""
        if len(self.factors):
            shift = self.project(self.factors) - self.factors @ self.factors.T @ self.loadings.T / 2
            columns, rows = np.hstack([self.loadings, shift.T]), np.vstack([shift, self.loadings.T])
            for start in range(0, len(matrix), PANEL):
                matrix[start : start + PANEL] += columns[start : start + PANEL] @ rows
        return matrix

    def transposed(self) -> Floats:
        """Yᵀ itself, for data with few features."""
        matrix = self.factors.T @ self.loadings.T
        for features in self.blocks:
            checkpoint()
            matrix[features] += self.scale * self.residual(features).T
        return matrix
