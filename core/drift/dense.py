"""Small vector and matrix operations for the drift kernels."""

import math

import numpy as np
from numpy.typing import NDArray

from whichk.core.runtime.jit import inline, kernel

Floats = NDArray[np.float64]
Four = tuple[float, float, float, float]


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


@inline
def _plus(sums: Four, scale: float, terms: Four) -> Four:
    a, b, c, d = sums
    return a + scale * terms[0], b + scale * terms[1], c + scale * terms[2], d + scale * terms[3]


@kernel
def all_dots(rows: Floats, others: Floats, out: Floats, start: int) -> None:
    """out[k, start + i] = rows[k] · others[i].

    For a few rows this takes half as long as BLAS, which first copies `others`. Three `rows` are multiplied by four
    `others` at a time, so that the twelve sums stay in registers. At the end of either array, its last row is repeated.
    """
    last_row, last = len(rows) - 1, len(others) - 1
    for i in range(0, len(others), 4):
        four = (i, min(i + 1, last), min(i + 2, last), min(i + 3, last))
        for a in range(0, len(rows), 3):
            b, c = min(a + 1, last_row), min(a + 2, last_row)
            at_a = at_b = at_c = (0.0, 0.0, 0.0, 0.0)
            for j in range(rows.shape[1]):
                terms = (others[four[0], j], others[four[1], j], others[four[2], j], others[four[3], j])
                at_a = _plus(at_a, rows[a, j], terms)
                at_b = _plus(at_b, rows[b, j], terms)
                at_c = _plus(at_c, rows[c, j], terms)
            for place in range(4):
                column = start + four[place]
                out[a, column], out[b, column], out[c, column] = at_a[place], at_b[place], at_c[place]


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
