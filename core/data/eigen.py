"""The leading eigenvalues and eigenvectors of a symmetric matrix. Every search for leading axes comes here.

`lanczos` is the one iterative solver. No library offers its block steps, nor its stop after a fixed number of steps: by
then the eigenvalues that stand clear of the noise are exact, and those within the noise are slightly low.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike, NDArray

from whichk.core.runtime.scheduler import checkpoint

Singles = NDArray[np.float32]
Eigenpairs = tuple[NDArray[np.float64], NDArray[np.float64]]  # the values, largest first, and their vectors as columns

DENSE_LIMIT = 400  # above this size, Lanczos iterations beat a dense solver
BRIEF = 1024  # up to this size all iterations together take about 20 ms, and need no checkpoint
# A little random noise is added to each new basis vector, so that the basis still grows if the matrix has low rank.
JITTER = {4: 1e-5, 8: 1e-13}  # its relative size, by the bytes of a float: a little above rounding error
TOLERANCE = 1e-4  # an eigenpair has converged once its residual is this share of its eigenvalue


def leading(matrix: NDArray[np.floating], count: int) -> Eigenpairs:
    """The `count` largest eigenvalues and their vectors, all converged."""
    size = len(matrix)
    count = min(count, size)
    if size > max(DENSE_LIMIT, 4 * count) and matrix.any():
        return lanczos(_times(matrix), size, count, size, tolerance=TOLERANCE, dtype=matrix.dtype)
    values, vectors = np.linalg.eigh(matrix)  # SciPy's could skip the rest, but would hold the GIL
    order = np.argsort(values)[::-1][:count]
    return values[order].astype(np.float64), vectors[:, order].astype(np.float64)


def top_axes(matrix: Singles, count: int, without: NDArray[np.floating]) -> Eigenpairs:
    """The `count` largest eigenvalues and their eigenvectors, orthogonal to the unit vector `without`.

    It takes a fixed number of steps. Eigenvalues above the noise converge in them, and those within it need not.
    """
    return lanczos(_times(matrix), len(matrix), count, min(24 + 2 * count, len(matrix) - 1), without=without)


def scaled_matrix(matrix: Singles, scale: NDArray[np.floating], diagonal: NDArray[np.floating] | float) -> Singles:
    """A copy with its rows and columns scaled, and a new diagonal."""
    scaled = matrix * scale.astype(np.float32)
    scaled *= scale.astype(np.float32)[:, None]
    np.fill_diagonal(scaled, diagonal)
    return scaled


def _times(matrix: NDArray[np.floating]) -> Callable[[np.ndarray], np.ndarray]:
    """The function rows → rows × matrix that `lanczos` takes."""

    def times(rows: np.ndarray) -> np.ndarray:
        if len(matrix) > BRIEF:
            checkpoint()
        return (matrix @ rows.T).T

    return times


def lanczos(
    times: Callable[[Singles], Singles],
    size: int,
    count: int,
    steps: int,
    *,
    start: Singles | None = None,
    without: NDArray[np.floating] | None = None,
    tolerance: float = 0.0,
    dtype: DTypeLike = np.float32,
) -> Eigenpairs:
    """The `count` leading eigenpairs of a `size` × `size` matrix A, of which `times(rows)` gives rows × A.

    Each step multiplies the newest rows of an orthonormal basis by A, and adds the products to the basis. The first
    rows are `start`, or else one random row. The basis stays at right angles to the unit vector `without`.
    With a `tolerance`, the steps end as soon as all `count` eigenpairs have converged.
    """
    checkpoint()
    width, first = 1 if start is None else len(start), int(without is not None)
    rng, basis = np.random.default_rng(0), np.empty((first + steps * width, size), dtype)
    rng.standard_normal((first, size), np.float32)
    if without is not None:
        basis[0] = without
    reduced = np.zeros((len(basis), len(basis)))  # the lower triangle of basis × A × basisᵀ
    product, next_check = start, 5 * count
    jitter = JITTER[basis.itemsize]
    for known in range(first, len(basis), width):
        earlier, new, stop = basis[:known], basis[known : known + width], known + width
        new[:] = rng.standard_normal(new.shape, np.float32)
        if product is not None:
            new *= jitter * (float(np.vdot(product, product)) / product.size) ** 0.5 + 1e-12
            new += product
        for _ in range(2 if width == 1 else 3):  # rounding undoes a single pass, and Cholesky's method loses more
            new[:] = orthonormal(new - new @ earlier.T @ earlier)
        product = times(new)
        reduced[known:stop, :stop] = product @ basis[:stop].T
        if stop == len(basis) or (tolerance and stop >= next_check):
            values, ritz_vectors = np.linalg.eigh(reduced[first:stop, first:stop])
            values, ritz_vectors = values[::-1][:count], ritz_vectors.T[::-1][:count].astype(dtype)
            # Only the newest products reach outside the basis, so they alone make each eigenpair's residual.
            outside = product - reduced[known:stop, :stop].astype(dtype) @ basis[:stop]
            residuals = np.linalg.norm(ritz_vectors[:, -width:] @ outside, axis=1)
            if (residuals <= tolerance * values + jitter / 10 * values[0]).all():
                break
            next_check = stop + stop // 3
    return values, (ritz_vectors @ basis[first:stop]).T.astype(np.float64)


def orthonormal(rows: Singles) -> Singles:
    """Orthonormalise rows by Cholesky QR, in a tenth of Householder's time. Rows of very unequal size need it twice."""
    if len(rows) == 1:
        return rows / (float(np.vdot(rows, rows)) + 1e-37) ** 0.5
    doubles = rows.astype(np.float64)
    overlap = doubles @ doubles.T
    overlap[np.diag_indices(len(rows))] += 1e-14 * np.trace(overlap)
    return (np.linalg.inv(np.linalg.cholesky(overlap)) @ doubles).astype(np.float32)
