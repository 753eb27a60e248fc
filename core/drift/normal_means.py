"""The empirical Bayes normal-means problem: fit a prior on [0, 1] to a factor's loadings, and give posterior means."""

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
def _mix(likelihood: Floats, weights: Floats, marginal: Floats) -> None:
    clear(marginal)
    for c in range(COMPONENTS):
        if weights[c] > 0:
            add(marginal, weights[c], likelihood[c])


@kernel
def _slope(to: Floats, away: Floats, marginal: Floats) -> tuple[float, float]:
    """The log-likelihood's slope and negative curvature, as weight moves from one density to another."""
    slope, curvature = 0.0, 1e-300
    for i in range(len(marginal)):
        u = (to[i] - away[i]) / marginal[i]
        slope += u
        curvature += u * u
    return slope, curvature


@kernel
def _fit_weights(likelihood: Floats, weights: Floats, scan: bool, marginal: Floats, inverse: Floats) -> None:
    """Raise the mixture's likelihood by an EM step, a step toward the best component, and moves between neighbours.

    `marginal` (N) is each estimate's likelihood under the mixture, and is kept up to date. Each Newton step is damped
    by a bound on the logarithm's curvature, so none can overshoot.
    """
    n = len(marginal)
    for sweep in range(200):
        for i in range(n):
            inverse[i] = 1 / marginal[i]
        best, steepest = 0, 0.0
        for c in range(COMPONENTS):
            if scan or weights[c] > 0:
                gradient = dot(likelihood[c], inverse) / n
                weights[c] = weights[c] * gradient if weights[c] * gradient > 1e-12 else 0.0
                if gradient > steepest:
                    best, steepest = c, gradient
        _mix(likelihood, weights, marginal)
        if steepest < 1.0001 or (steepest < 4 and sweep >= (10 if scan else 1)):
            return
        slope, curvature = _slope(likelihood[best], marginal, marginal)
        if slope > 0:
            # Newton's step is tiny where an individual has almost no likelihood. A step of 1/(N + 1) is then safe.
            step = 1 / (n + 1) if slope > 3 * n else slope / (curvature + slope)
            for c in range(COMPONENTS):
                weights[c] *= 1 - step
            weights[best] += step
            _mix(likelihood, weights, marginal)
        a = -1
        for b in range(COMPONENTS):
            if weights[b] > 0:
                if a >= 0:
                    slope, curvature = _slope(likelihood[b], likelihood[a], marginal)
                    step = slope / (curvature + 1.01 * abs(slope) * math.sqrt(curvature))
                    step = weights[a] if step > weights[a] else -weights[b] if step < -weights[b] else step
                    weights[a] -= step
                    weights[b] += step
                    for i in range(n):
                        marginal[i] += step * (likelihood[b, i] - likelihood[a, i])
                if weights[b] > 0:
                    a = b
    _mix(likelihood, weights, marginal)


@kernel
def normal_means(x: Floats, se: float, weights: Floats, scan: bool, table: Floats) -> tuple[float, float]:
    """Refit the prior `weights` to N estimates `x`, and replace those by their posterior means.

    Returns the summed posterior variance and the KL divergence. Components without weight are tried again only if
    `scan` is set, or if the old prior gives an estimate almost no likelihood. `table` (4 × COMPONENTS × N) is scratch.
    """
    likelihood, curve = table[0], table[1]
    marginal, first, second = table[3, 0], table[3, 1], table[3, 2]
    while True:
        _likelihoods(x, se, weights, scan, table)
        _mix(likelihood, weights, marginal)
        missed = 0
        for i in range(len(x)):
            missed += marginal[i] < 1e-7
        if scan or not missed:
            break
        scan = not scan
    _fit_weights(likelihood, weights, scan, marginal, first)

    # The first two moments of z = (loading − x) / se, times the marginal likelihood.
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
    variance, divergence, product = 0.0, 0.0, 1.0
    for i in range(len(x)):
        shift, square = first[i] / marginal[i], second[i] / marginal[i]
        outside = (x[i] - 1 if x[i] > 1 else x[i] if x[i] < 0 else 0.0) / se
        divergence += (outside * outside - square) / 2
        product *= marginal[i]
        if product < 1e-150:  # one logarithm serves many individuals
            divergence, product = divergence - math.log(product), 1.0
        mean = x[i] + se * shift
        x[i] = 0.0 if mean < 1e-50 else 1.0 if mean > 1 else mean  # subnormal numbers are slow
        variance += se * se * (square - shift * shift)
    return (variance if variance > 0 else 0.0), divergence - math.log(product)
