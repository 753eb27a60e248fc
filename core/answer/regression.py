"""Least squares, for one response or for many that each have their own missing values."""

import numpy as np

from whichk.core.checks.markers import Floats
from whichk.core.runtime.jit import kernel

RIDGE = 1e-5  # on the diagonal, which keeps a matrix invertible where a design's column is lost with the missing rows


def residual(values: Floats, design: Floats) -> Floats:
    """The residuals of a least-squares fit of the values on the columns of `design`."""
    return values - design @ np.linalg.lstsq(design, values)[0]


def normal_matrices(weights: np.ndarray, design: Floats) -> Floats:
    """Xᵀ diag(w) X, for the design X and each row w of `weights`."""
    first, second = np.tril_indices(width := design.shape[1])
    places = np.empty((width, width), np.intp)
    places[first, second] = places[second, first] = np.arange(len(first))
    return _lower_triangles(weights, design).take(places, axis=1)


def sequential_fits(weights: np.ndarray, design: Floats, products: Floats) -> tuple[Floats, Floats]:
    """Regress many responses on the design's columns, adding one column at a time.

    Each response has a row of `weights`, and a row of `products` with the design. Returns two arrays of responses ×
    columns: the sum of squares that each column adds, and the column's own sum of squares after the earlier ones.
    """
    solved, pivots = products.copy(), np.empty_like(products)
    _solve_by_cholesky(_lower_triangles(weights, design), solved, pivots)
    return solved**2, pivots


def _lower_triangles(weights: np.ndarray, design: Floats) -> Floats:
    """The lower triangle of each of the `normal_matrices`, row after row."""
    first, second = np.tril_indices(design.shape[1])
    entries = weights @ (design[:, first] * design[:, second])
    entries[:, first == second] += RIDGE
    return entries


@kernel
def _solve_by_cholesky(triangles: Floats, solved: Floats, pivots: Floats) -> None:
    """Factorise each matrix as LLᵀ and divide its row of `solved` by L, both in place. `pivots` gets L's diagonal².

    NumPy would take four times as long over so many small matrices, and has no triangular solver for them.
    """
    for response in range(len(solved)):
        lower, right = triangles[response], solved[response]
        for i in range(len(right)):
            row = lower[i * (i + 1) // 2 :]
            pivot, rest = row[i], right[i]
            for j in range(i):
                above, entry = lower[j * (j + 1) // 2 :], row[j]
                for earlier in range(j):
                    entry -= row[earlier] * above[earlier]
                row[j] = entry = entry * above[j]  # the diagonal holds reciprocals
                pivot, rest = pivot - entry * entry, rest - entry * right[j]
            pivots[response, i], row[i] = pivot, 1 / np.sqrt(pivot)
            right[i] = rest * row[i]


def centred_basis(columns: Floats) -> Floats:
    """The centred columns made orthonormal, in their order. A column that depends on earlier ones becomes 0."""
    basis, triangle = np.linalg.qr(columns - columns.mean(0))
    return basis * (np.abs(triangle.diagonal()) > 1e-3)
