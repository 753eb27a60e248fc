"""Empirical Bayes for one factor's loadings: a prior on [0, 1] is fitted, and gives their posterior means."""

import math

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfcx

from whichk.core.drift.dense import Floats, add, clear, dot
from whichk.core.runtime.jit import inline, kernel

# The prior's components, by their inner edge: the point 0, U[0, t] as t rises to ½, U[t, 1] from ½, the
# point 1. Neighbours in this order have the most similar likelihoods.
EDGES = np.concatenate([np.linspace(0, 0.5, 20), np.linspace(0.5, 1, 20)])
COMPONENTS = len(EDGES)
LAST = COMPONENTS - 1
ROOT_TWO_PI = math.sqrt(2 * math.pi)

# Library calls would keep the loops from vectorising, so exp and Mills' ratio are polynomials, lowest power first.
# They are written out, since a loop over their coefficients is not unrolled, and has the same effect.
_EXP = tuple(1 / math.factorial(power) for power in range(16))
_MILLS = tuple(
    Chebyshev.interpolate(lambda u: ROOT_TWO_PI * erfcx(math.sqrt(8) * (1 - u) / (1 + u)) / (1 + u), 19)
    .convert(kind=Polynomial)
    .coef
)


@inline
def _cubic(c: tuple[float, ...], x: float) -> float:
    return c[0] + x * (c[1] + x * (c[2] + x * c[3]))


@inline
def _sixteen_terms(c: tuple[float, ...], x: float) -> float:
    fourth = (x * x) * (x * x)
    high = _cubic(c[8:], x) + fourth * _cubic(c[12:], x)
    return _cubic(c, x) + fourth * (_cubic(c[4:], x) + fourth * high)


@inline
def _exp(x: float) -> float:
    """exp(x) for x ≤ 0, to 12 digits, but at least exp(−256)."""
    return _sixteen_terms(_EXP, (x if x > -256.0 else -256.0) / 512) ** 512


@inline
def _mills(z: float) -> float:
    """(1 − Φ(z)) / φ(z) for z ≥ 0, to 12 digits."""
    t = 4 / (4 + z)
    u = 2 * t - 1
    return t * (_sixteen_terms(_MILLS, u) + u**16 * _cubic(_MILLS[16:], u))


@kernel
def _likelihoods(x: Floats, se: float, weights: Floats, scan: bool, table: Floats) -> None:
    """Fill table[0] with each component's likelihood, and table[1] with the normal curve at its inner edge.

    Both are relative to the curve at the nearest point of [0, 1], so that no far outlier underflows.
    """
    for turn in range(COMPONENTS):
        c = (turn + LAST) % COMPONENTS  # the two points first: the intervals end at them
        point = c == 0 or c == LAST
        if not (scan or point or weights[c] > 0):
            continue
        edge, end = EDGES[c], 0 if 2 * c < COMPONENTS else LAST
        likelihood, curve, tail, end_tail = table[0, c], table[1, c], table[2, c], table[2, end]
        for i in range(len(x)):
            z = (edge - x[i]) / se
            outside = ((x[i] - 1 if x[i] > 1 else 0.0) - (x[i] if x[i] < 0 else 0.0)) / se
            height = _exp((outside - z) * (outside + z) / 2)
            curve[i] = height
            tail[i] = (height if edge < x[i] else -height) * _mills(abs(z))
        if point:
            for i in range(len(x)):
                likelihood[i] = curve[i]
            continue
        outer = EDGES[end]
        density = se / (edge - outer)
        for i in range(len(x)):
            between = (ROOT_TWO_PI if edge >= x[i] else 0.0) - (ROOT_TWO_PI if outer >= x[i] else 0.0)
            likelihood[i] = abs(density * ((tail[i] - end_tail[i]) + between))


@kernel
def _mix(likelihood: Floats, weights: Floats, evidence: Floats) -> None:
    clear(evidence)
    for c in range(COMPONENTS):
        if weights[c] > 0:
            add(evidence, weights[c], likelihood[c])


@kernel
def _slope(to: Floats, away: Floats, evidence: Floats) -> tuple[float, float]:
    """The log-likelihood's slope and negative curvature, as weight moves from one density to another."""
    slope, bend = 0.0, 1e-300
    for i in range(len(evidence)):
        u = (to[i] - away[i]) / evidence[i]
        slope += u
        bend += u * u
    return slope, bend


@kernel
def _fit_weights(likelihood: Floats, weights: Floats, scan: bool, evidence: Floats, inverse: Floats) -> None:
    """Raise the mixture's likelihood: an EM step, a step to the best component, trades between neighbours.

    Each Newton step is damped by a bound on the logarithm's curvature, so none can overshoot.
    """
    n = len(evidence)
    for sweep in range(200):
        for i in range(n):
            inverse[i] = 1 / evidence[i]
        best, steepest = 0, 0.0
        for c in range(COMPONENTS):
            if scan or weights[c] > 0:
                gradient = dot(likelihood[c], inverse) / n
                weights[c] = weights[c] * gradient if weights[c] * gradient > 1e-12 else 0.0
                if gradient > steepest:
                    best, steepest = c, gradient
        _mix(likelihood, weights, evidence)
        if steepest < 1.0001 or (steepest < 4 and sweep >= (10 if scan else 1)):
            return
        slope, bend = _slope(likelihood[best], evidence, evidence)
        if slope > 0:
            # Newton crawls where some individual has almost no likelihood; one individual's share is safe.
            step = 1 / (n + 1) if slope > 3 * n else slope / (bend + slope)
            for c in range(COMPONENTS):
                weights[c] *= 1 - step
            weights[best] += step
            _mix(likelihood, weights, evidence)
        a = -1
        for b in range(COMPONENTS):
            if weights[b] > 0:
                if a >= 0:
                    slope, bend = _slope(likelihood[b], likelihood[a], evidence)
                    step = slope / (bend + 1.01 * abs(slope) * math.sqrt(bend))
                    step = weights[a] if step > weights[a] else -weights[b] if step < -weights[b] else step
                    weights[a] -= step
                    weights[b] += step
                    for i in range(n):
                        evidence[i] += step * (likelihood[b, i] - likelihood[a, i])
                if weights[b] > 0:
                    a = b
    _mix(likelihood, weights, evidence)


@kernel
def normal_means(x: Floats, se: float, weights: Floats, scan: bool, table: Floats) -> tuple[float, float]:
    """Refit the prior `weights` to N estimates `x`, and replace those by their posterior means.

    Returns the summed posterior variance and the KL divergence. Unless `scan` is set or the old prior
    misses an estimate, components without weight stay so. `table` is 4 × COMPONENTS × N of scratch.
    """
    likelihood, curve = table[0], table[1]
    evidence, first, second = table[3, 0], table[3, 1], table[3, 2]
    while True:
        _likelihoods(x, se, weights, scan, table)
        _mix(likelihood, weights, evidence)
        missed = 0
        for i in range(len(x)):
            missed += evidence[i] < 1e-7
        if scan or not missed:
            break
        scan = not scan
    _fit_weights(likelihood, weights, scan, evidence, first)

    # The first two moments of z = (loading − x) / se, times the evidence.
    clear(first)
    clear(second)
    for c in range(COMPONENTS):
        if weights[c] > 0:
            weight, edge, end = weights[c], EDGES[c], 0 if 2 * c < COMPONENTS else LAST
            if c == end:
                for i in range(len(x)):
                    z = (edge - x[i]) / se
                    first[i] += weight * curve[c, i] * z
                    second[i] += weight * curve[c, i] * z * z
            else:
                outer = EDGES[end]
                density = weight / (edge - outer)
                for i in range(len(x)):
                    first[i] += density * se * (curve[end, i] - curve[c, i])
                    ends = (outer - x[i]) * curve[end, i] - (edge - x[i]) * curve[c, i]
                    second[i] += weight * likelihood[c, i] + density * ends
    doubt, divergence, product = 0.0, 0.0, 1.0
    for i in range(len(x)):
        shift, square = first[i] / evidence[i], second[i] / evidence[i]
        outside = (x[i] - 1 if x[i] > 1 else x[i] if x[i] < 0 else 0.0) / se
        divergence += (outside * outside - square) / 2
        product *= evidence[i]
        if product < 1e-150:  # one logarithm serves many individuals
            divergence, product = divergence - math.log(product), 1.0
        mean = x[i] + se * shift
        x[i] = 0.0 if mean < 1e-50 else 1.0 if mean > 1 else mean  # subnormal numbers are slow
        doubt += se * se * (square - shift * shift)
    return (doubt if doubt > 0 else 0.0), divergence - math.log(product)
