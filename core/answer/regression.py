"""Least squares, for one response or for many that each have their own missing values."""

import numpy as np

from whichk.core.checks.markers import Floats

RIDGE = 1e-5  # on the diagonal, which keeps a matrix invertible where a design's column is lost with the missing rows


def residual(values: Floats, design: Floats) -> Floats:
    """The residuals of a least-squares fit of the values on the columns of `design`."""
    return values - design @ np.linalg.lstsq(design, values)[0]


def normal_matrices(weights: np.ndarray, design: Floats) -> Floats:
    """Xᵀ diag(w) X, for the design X and each row w of `weights`."""
    first, second = np.triu_indices(width := design.shape[1])
    entries = weights @ (design[:, first] * design[:, second])
    entries[:, first == second] += RIDGE
    places = np.empty((width, width), np.intp)
    places[first, second] = places[second, first] = np.arange(len(first))
    return entries.take(places, axis=1)


def forward_solve(triangles: np.ndarray, right: Floats) -> Floats:
    """Solve many lower triangular systems. NumPy's solver would factorise each again, and SciPy's loops in Python."""
    solved = np.empty_like(right)
    for i in range(right.shape[1]):
        solved[:, i] = (right[:, i] - np.einsum("mj,mj->m", triangles[:, i, :i], solved[:, :i])) / triangles[:, i, i]
    return solved


def centred_basis(columns: Floats) -> Floats:
    """The centred columns made orthonormal, in their order. A column that depends on earlier ones becomes 0."""
    basis, triangle = np.linalg.qr(columns - columns.mean(0))
    return basis * (np.abs(triangle.diagonal()) > 1e-3)
