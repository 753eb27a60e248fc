"""Fast quantiles of the Beta distribution. With SciPy alone they take a third of the work after a slider moves."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, ndtri

from whichk.core.runtime.jit import kernel

Floats = NDArray[np.float64]


def beta_quantile(a: Floats, b: Floats, u: Floats) -> Floats:
    """`scipy.special.betaincinv` to about six digits, with a faster method for bell-shaped distributions."""
    shape = np.broadcast(a, b, u).shape
    a, b, u = (each.flatten() for each in np.broadcast_arrays(a, b, u))
    x = _bell_shaped(a, b, u, ndtri(u))
    rest = np.isnan(x)
    x[rest] = betaincinv(a[rest], b[rest], u[rest])
    return x.reshape(shape)


@kernel
def _bell_shaped(a_all: Floats, b_all: Floats, u: Floats, z: Floats) -> Floats:
    """Quantiles by Halley's method, from approximation 26.5.22 of Abramowitz and Stegun. NaN where it fails."""
    quantiles = np.full(len(u), np.nan)
    for i in range(len(u)):
        a, b = a_all[i], b_all[i]
        if min(a, b) < 0.8:
            continue
        over_a, over_b, skew = 1 / (2 * a - 1), 1 / (2 * b - 1), (z[i] ** 2 - 3) / 6
        h = 2 / (over_a + over_b)
        w = -z[i] * math.sqrt(h + skew) / h - (over_b - over_a) * (skew + 5 / 6 - 2 / (3 * h))
        x, log_beta = a / (a + b * math.exp(2 * w)), math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
        for _ in range(4):
            if not 0 < x < 1:
                break
            front = math.exp(a * math.log(x) + b * math.log(1 - x) - log_beta)
            lower = x < (a + 1) / (a + b + 2)
            excess = (
                front * _continued_fraction(a, b, x) - u[i]
                if lower
                else 1 - u[i] - front * _continued_fraction(b, a, 1 - x)
            )
            newton = excess * x * (1 - x) / front
            x -= newton / (1 - newton / 2 * ((a - 1) / x - (b - 1) / (1 - x)))
            # The error is cubed by each step, and x(1 − x)/√h is about a standard deviation.
            if abs(newton) < 0.01 * x * (1 - x) / math.sqrt(h):
                quantiles[i] = x
                break
    return quantiles


@kernel
def _continued_fraction(a: float, b: float, x: float) -> float:
    """I_x(a, b) · B(a, b) / (xᵃ(1 − x)ᵇ), by the continued fraction 26.5.8 of Abramowitz and Stegun."""
    top, bottom, value = 0.0, 1.0, 1.0  # the last two convergents are top / bottom and value / 1
    for m in range(1000):
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        top, bottom = value + odd * top, 1 + odd * bottom
        scale = 1 / (bottom + even)
        previous, value = value, (top + even * value) * scale
        top, bottom = top * scale, bottom * scale
        if abs(value - previous) < 1e-9 * value:
            break
    return value / a
