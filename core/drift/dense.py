"""Small vector and matrix operations for the drift kernels."""

import math

import numpy as np
from numpy.typing import NDArray

from whichk.core.runtime.jit import kernel

Floats = NDArray[np.float64]


@kernel
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def add(out: Floats, scale: float, a: Floats) -> None:
    for i in range(len(a)):
        out[i] += scale * a[i]


@kernel
def clear(out: Floats) -> None:
    for i in range(len(out)):
        out[i] = 0.0


@kernel
def invert(matrix: Floats) -> float:
    """Invert a positive definite matrix in place, and return the log determinant of the result."""
    log_det = 0.0
    for k in range(len(matrix)):
        pivot = abs(matrix[k, k])
        log_det -= math.log(pivot)
        matrix[k, k] = 1.0
        for j in range(len(matrix)):
            matrix[k, j] /= pivot
        for i in range(len(matrix)):
            if i != k:
                scale, matrix[i, k] = matrix[i, k], 0.0
                for j in range(len(matrix)):
                    matrix[i, j] -= scale * matrix[k, j]
    return log_det
