"""Kernels on genotype likelihoods, whose coding likelihoods.py explains."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.likelihoods import FLAT, ROOT, TIE, TWO_LIKELIER, WHOLE
from whichk.core.runtime.jit import inline, kernel

EDGE = 1e-6  # a maximum-likelihood frequency within this distance of 0 or 1 is taken as 0 or 1
STEPS, SETTLED = 60, 1e-9  # the most steps of Newton's method, and the step size at which it stops


@inline
def code_of(none: float, one: float, two: float) -> int:
    """One call's code, from its likelihoods of no copy, one and two, on any scale. Three zeros are a missing call."""
    total, least = none + one + two, min(none, two)
    if total <= 0:
        return FLAT
    root = int(TIE * np.sqrt(np.sqrt(np.float32(2 * least / (none + two)))) + 0.5) if least > 0 else 0
    return TWO_LIKELIER * ((two > none) & (root < TIE)) | root << 16 | int(one * (WHOLE / total) + 0.5)


@inline
def three_of(code: int) -> tuple[Any, Any, Any]:
    """The inverse of `code_of`, as likelihoods that sum to WHOLE."""
    one, root = np.float32(np.int32(code & WHOLE)), np.float32(np.int32(code & ROOT)) * np.float32(1 / ROOT)
    rest = np.float32(WHOLE) - one
    less = np.float32(0.5) * rest * (root * root) * (root * root)
    return (less, one, rest - less) if code & TWO_LIKELIER else (rest - less, one, less)


@kernel
def encode(likelihoods: NDArray[np.float64]) -> NDArray[np.uint32]:
    """The codes of calls × 3 likelihoods."""
    codes = np.empty(len(likelihoods), np.uint32)
    for i in range(len(codes)):
        codes[i] = code_of(likelihoods[i, 0], likelihoods[i, 1], likelihoods[i, 2])
    return codes


@kernel
def decode(codes: NDArray[np.uint32]) -> NDArray[np.float32]:
    """The 3 × calls likelihoods of some codes."""
    out = np.empty((3, len(codes)), np.float32)
    for i in range(len(codes)):
        out[0, i], out[1, i], out[2, i] = three_of(codes[i])
    return out


@kernel
def as_bytes(codes: NDArray[np.uint32]) -> NDArray[np.uint8]:
    """Codes as three bytes each, columns × individuals × 3, with the lowest byte first."""
    stored = np.empty((*codes.shape, 3), np.uint8)
    flat, out = codes.reshape(-1), stored.reshape(-1)
    for i in range(len(flat)):
        out[3 * i], out[3 * i + 1], out[3 * i + 2] = flat[i], flat[i] >> 8, flat[i] >> 16
    return stored


@kernel
def from_bytes(stored: NDArray[np.uint8], rows: NDArray[np.intp], columns: NDArray[np.intp]) -> NDArray[np.uint32]:
    """The inverse of `as_bytes`, for some columns and rows: columns × rows codes."""
    codes = np.empty((len(columns), len(rows)), np.uint32)
    for c in range(len(columns)):
        column = stored[columns[c]].reshape(-1)
        for i in range(len(rows)):
            at = np.uint64(3 * rows[i])
            codes[c, i] = column[at] | column[at + np.uint64(1)] << 8 | column[at + np.uint64(2)] << 16
    return codes


@inline
def _derivatives(none: float, one: float, two: float, f: float, rest: float) -> tuple[Any, Any]:
    """The first derivative in f of a call's log-likelihood, and the negative second. `rest` is 1 − f."""
    # The call's likelihood, given that one gene copy is the other allele, and given that it is the counted allele.
    given_other, given_counted = none * rest + one * f, one * rest + two * f
    twice_inverse = np.float32(2) / (given_other * rest + given_counted * f)
    slope = ((one - none) * rest + (two - one) * f) * twice_inverse
    return slope, slope * slope - (none + two - one - one) * twice_inverse


@inline
def _summed(calls: NDArray[np.float32], f: float) -> tuple[float, float]:
    """The `_derivatives` at the frequency f, summed over one column's 3 × individuals likelihoods."""
    slope = curvature = 0.0
    for i in range(calls.shape[1]):
        first, second = _derivatives(calls[0, i], calls[1, i], calls[2, i], f, 1 - f)
        slope, curvature = slope + first, curvature + second
    return slope, curvature


@kernel
def likeliest_frequencies(codes: NDArray[np.uint32]) -> NDArray[np.float64]:
    """Each column's allele frequency by maximum likelihood under random mating, and 0 if it has no call.

    It uses Newton's method, and falls back on bisection whenever a step would leave the bracket around the maximum.
    """
    frequencies, calls = np.zeros(len(codes)), np.empty((3, codes.shape[1]), np.float32)
    for c in range(len(codes)):
        for i in range(codes.shape[1]):
            calls[0, i], calls[1, i], calls[2, i] = three_of(codes[c, i])
        if _summed(calls, EDGE)[0] <= 0:
            continue
        if _summed(calls, 1 - EDGE)[0] >= 0:
            frequencies[c] = 1
            continue
        low, f, high = EDGE, 0.5, 1 - EDGE
        for _ in range(STEPS):
            slope, curvature = _summed(calls, f)
            low, high = (f, high) if slope > 0 else (low, f)
            step = slope / max(curvature, 1e-12)
            f = f + step if low <= f + step <= high else (low + high) / 2
            if abs(step) < SETTLED:
                break
        frequencies[c] = f
    return frequencies


@kernel
def scores(codes: NDArray[np.uint32], frequency: NDArray[np.float64]) -> NDArray[np.float32]:
    """Columns × rows: the posterior mean of each dose less the prior's, which is f(1 − f) times the slope in f."""
    out = np.empty(codes.shape, np.float32)
    for c in range(len(codes)):
        prior = min(max(frequency[c], EDGE), 1 - EDGE)
        f, rest, variance = np.float32(prior), np.float32(1 - prior), np.float32(frequency[c] * (1 - frequency[c]))
        for i in range(codes.shape[1]):
            none, one, two = three_of(codes[c, i])
            out[c, i] = variance * _derivatives(none, one, two, f, rest)[0]
    return out
