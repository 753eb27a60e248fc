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
    """Y (N × L) = left × right + scale × rest.

    The first term holds genotypes' means, so that a float32 rest loses no accuracy, or a simulation's signal.
    """

    left: Floats
    right: Floats
    scale: float
    rest: Callable[[slice], NDArray[np.floating]]  # N × the given features
    blocks: tuple[slice, ...]

    @classmethod
    def of(cls, left: Floats, right: Floats, scale: float, rest: NDArray[np.number]) -> "Operator":
        def block(features: slice) -> Floats:
            return rest[:, features].astype(np.float64, copy=False)

        return cls(left, right, scale, block, column_blocks(*rest.shape))

    def combine(self, rows: Floats) -> Floats:
        """rows × Y (K × L), for K × N rows."""
        parts = spread(lambda features: rows @ self.rest(features), self.blocks)
        return self.scale * np.hstack(parts) + rows @ self.left @ self.right

    def project(self, factors: Floats) -> Floats:
        """factors × Yᵀ (K × N), for K × L factors."""
        parts = spread(lambda features: factors[:, features] @ self.rest(features).T, self.blocks)
        return self.scale * np.sum(parts, axis=0) + factors @ self.right.T @ self.left.T

    def complete_gram(self, matrix: Floats) -> Floats:
        """Turn the second term's product with its transpose into YYᵀ, in place."""
        if len(self.right):
            shift = self.project(self.right) - self.right @ self.right.T @ self.left.T / 2
            columns, rows = np.hstack([self.left, shift.T]), np.vstack([shift, self.left.T])
            for start in range(0, len(matrix), PANEL):
                matrix[start : start + PANEL] += columns[start : start + PANEL] @ rows
        return matrix

    def transposed(self) -> Floats:
        """Yᵀ itself, for data with few features."""
        matrix = self.right.T @ self.left.T
        for features in self.blocks:
            checkpoint()
            matrix[features] += self.scale * self.rest(features).T
        return matrix
