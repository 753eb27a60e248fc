"""Logarithms, exponentials and log-gamma on vectors (see lanes.py), from series, to about float32's precision."""

import math
from collections.abc import Sequence
from typing import Any

from whichk.core.structure.lanes import as_float, bits_of, from_bits, larger, traced, where

LN2 = math.log(2)
LEAST_EXPONENT = -36.0  # the product of two such exponentials is still a normal float32, and so not slow
_ONE, _ROOT_HALF, _FRACTION = 0x3F800000, 0x3F3504F3, 0x007FFFFF  # float32's bits


def polynomial(x: Any, coefficients: Sequence[float]) -> Any:
    """Evaluate a polynomial whose coefficients run from the constant up, by Estrin's scheme, which pipelines well."""
    terms: list[Any] = list(coefficients)
    while len(terms) > 1:
        terms = [terms[i] + terms[i + 1] * x if i + 1 < len(terms) else terms[i] for i in range(0, len(terms), 2)]
        x = x * x
    return terms[0]


@traced
def log(x: Any) -> Any:
    """With x = m · 2ᵉ and m near 1, log m = 2 artanh((m − 1)/(m + 1))."""
    shifted = bits_of(x) - _ROOT_HALF
    m = from_bits((shifted & _FRACTION) + _ROOT_HALF)
    s = (m - 1) / (m + 1)
    return as_float(shifted >> 23) * LN2 + s * polynomial(s * s, (2, 2 / 3, 2 / 5, 2 / 7))


@traced
def exp(x: Any) -> Any:
    """exp(x) for x ≤ 0. Below LEAST_EXPONENT, x is clipped."""
    x = larger(x, LEAST_EXPONENT)
    rounded = x * (1 / LN2) + 1.5 * 2**23  # the nearest whole number is now in the lowest bits
    rest = x - (rounded - 1.5 * 2**23) * LN2
    return from_bits(bits_of(polynomial(rest, [1 / math.factorial(n) for n in range(8)])) + (bits_of(rounded) << 23))


@traced
def split(x: Any) -> Any:
    """(m, e) with x = m · 2ᵉ and m in [1, 2), so that a long product needs only one logarithm."""
    return from_bits(bits_of(x) & _FRACTION | _ONE), as_float((bits_of(x) - _ONE) >> 23)


@traced
def gamma_excess(x: Any, log_x: Any) -> Any:
    """log Γ(x) − x log x + x − ½ log 2π. Unlike log Γ, it stays small, so float32 can take its differences.

    Stirling's series is used for x ≥ 3. A smaller x is first shifted by Γ(x + 3) = x(x + 1)(x + 2) Γ(x).
    """
    small = x < 3
    y = where(small, x + 3, x)
    log_y, inverse = log(y), 1 / y
    stirling = inverse * polynomial(inverse * inverse, (1 / 12, -1 / 360, 1 / 1260)) - 0.5 * log_y
    shift = y * log_y - 3 - (x + 1) * log_x - log((x + 1) * (x + 2))
    return stirling + where(small, shift, 0)
