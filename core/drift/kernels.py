"""Coordinate ascent on the drift model's ELBO. docs/drift.md states the model and each update.

No kernel sees the L features. A factor is held as its coefficients on a basis of M vectors (the N rows of
Y, then any given factors) and as its inner products with them, which is all that the updates need.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from numpy.typing import NDArray
from scipy.special import erfcx

from whichk.core.jit import inline, kernel

Floats = NDArray[np.float64]

# The prior's components, by their inner edge: the point 0, U[0, t] as t rises to ½, U[t, 1] from ½, the
# point 1. Neighbours in this order have the most similar likelihoods.
EDGES = np.concatenate([np.linspace(0, 0.5, 20), np.linspace(0.5, 1, 20)])
COMPONENTS = len(EDGES)
LAST = COMPONENTS - 1
SCAN_EVERY = 8  # iterations between looks at the components that have no weight
EMPTY = 1e-6  # the least prior variance, in units of noise / L; it keeps standard errors finite
ROOT_TWO_PI = math.sqrt(2 * math.pi)

# Library calls would keep the loops from vectorising, so exp and Mills' ratio are polynomials.
_EXP = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_MILLS = tuple(
    Chebyshev.interpolate(lambda u: ROOT_TWO_PI * erfcx(math.sqrt(8) * (1 - u) / (1 + u)) / (1 + u), 19)
    .convert(kind=Polynomial)
    .coef[::-1]
)


class State(NamedTuple):
    """All that an iteration changes, with one row per factor."""

    loadings: Floats  # K × N posterior means
    doubt: Floats  # K: the loadings' posterior variances, summed over individuals
    weights: Floats  # K × COMPONENTS: each loading prior
    divergence: Floats  # K: the KL divergence of the loadings' posterior from that prior
    held: NDArray[np.bool_]  # K: loadings that stay as they are
    coefficients: Floats  # K × M: the factors' posterior means, on the basis
    products: Floats  # K × M: their inner products with the basis
    sigma: Floats  # K × K: the factors' posterior covariance at each feature
    variances: Floats  # K: the factors' prior variances
    noise: Floats  # one number: the residual variance, 1/τ


@inline
def _exp(x: float) -> float:
    """exp(x) for x ≤ 0, to 12 digits, but at least exp(−256)."""
    x = (x if x > -256.0 else -256.0) / 512
    value = 0.0
    for coefficient in _EXP:
        value = value * x + coefficient
    for _ in range(9):
        value *= value
    return value


@inline
def _mills(z: float) -> float:
    """(1 − Φ(z)) / φ(z) for z ≥ 0, to 12 digits."""
    t = 4 / (4 + z)
    u, value = 2 * t - 1, 0.0
    for coefficient in _MILLS:
        value = value * u + coefficient
    return value * t


@kernel
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def _add(out: Floats, scale: float, a: Floats) -> None:
    for i in range(len(a)):
        out[i] += scale * a[i]


@kernel
def _clear(out: Floats) -> None:
    for i in range(len(out)):
        out[i] = 0.0


@kernel
def _invert(matrix: Floats) -> float:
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
    _clear(evidence)
    for c in range(COMPONENTS):
        if weights[c] > 0:
            _add(evidence, weights[c], likelihood[c])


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
                gradient = _dot(likelihood[c], inverse) / n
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
    _clear(first)
    _clear(second)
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


@kernel
def orthogonalise(loadings: Floats, mixing: Floats, rows: Floats) -> None:
    """Fill orthogonal `rows` (K × N) and triangular `mixing` (K × K) whose product is `loadings`.

    A tree's loadings are linearly dependent. Their products with YYᵀ would cancel, and at low noise the
    rounding left over would swamp the ELBO.
    """
    for k in range(len(rows)):
        _clear(mixing[k])
        _clear(rows[k])
        _add(rows[k], 1.0, loadings[k])
        mixing[k, k] = 1.0
        for j in range(k):
            length = _dot(rows[j], rows[j])
            if length > 1e-12:
                mixing[k, j] = _dot(rows[k], rows[j]) / length
                _add(rows[k], -mixing[k, j], rows[j])


@kernel
def fit_variances(
    precision: Floats,
    mixing: Floats,
    signal: Floats,
    variances: Floats,
    floor: float,
    sweeps: int,
    sigma: Floats,
) -> tuple[float, float]:
    """Maximise over each prior variance in turn, exactly, with the factors integrated out.

    For loadings A = `mixing` × B, `precision` is τE[AAᵀ] and `signal` is τ²BYYᵀBᵀ / L. Fills `sigma`, and
    returns its log determinant and twice the gain in log-likelihood per feature over having no factors.
    """
    count = len(variances)
    row = np.empty(len(signal))
    log_det, gain, stale = 0.0, 0.0, True
    for sweep in range(sweeps + 1):
        for k in range(count):
            if stale:
                for i in range(count):
                    for j in range(count):
                        sigma[i, j] = precision[i, j]
                    sigma[i, i] += 1 / variances[i]
                log_det, stale = _invert(sigma), False
            _clear(row)
            for j in range(count):
                _add(row, sigma[k, j], mixing[j])
            if sweep == sweeps:
                for j in range(len(row)):
                    gain += mixing[k, j] * _dot(signal[j], row)
                gain -= math.log(variances[k])
                continue
            # What the other factors leave to this one. Written so that an empty factor loses no digits.
            information = _dot(sigma[k], precision[k]) / sigma[k, k]
            square = 0.0
            for j in range(len(row)):
                square += row[j] * _dot(signal[j], row) / sigma[k, k] ** 2
            # Loadings that have all but vanished would otherwise be made up for by an endless variance.
            supported = square > information and information * floor > 1e-18
            best = (square - information) / information**2 if supported else 0.0
            least = floor if floor < variances[k] else variances[k]
            best = best if best > least else least
            if abs(best / variances[k] - 1) > 1e-6:
                variances[k], stale = best, True
    return log_det, gain + log_det


@kernel
def _pull(matrix: Floats, is_gram: bool, rows: Floats, pulled: Floats) -> None:
    """pulled[:, :N] = rows × YYᵀ, where `matrix` is YYᵀ or else Yᵀ."""
    for k in range(len(rows)):
        _clear(pulled[k])
    for i in range(len(matrix)):
        for k in range(len(rows)):
            total = _dot(matrix[i], rows[k])
            if is_gram:
                pulled[k, i] = total
            else:
                _add(pulled[k], total, matrix[i])


@kernel
def _update_factor(state: State, k: int, precision: Floats, mixing: Floats, pulled: Floats, penalty: float) -> None:
    """The best factor k given the others, with independent posteriors and the orthogonality penalty."""
    coefficients, products, count = state.coefficients, state.products, len(precision)
    variance = 1 / (precision[k, k] + 1 / state.variances[k])
    state.sigma[k, k] = variance
    _clear(coefficients[k])
    _clear(products[k])
    _add(coefficients[k], variance / state.noise[0], state.loadings[k])
    system, overlap = np.empty((count, count)), np.empty(count)
    for j in range(count):
        _add(products[k], variance / state.noise[0] * mixing[k, j], pulled[j])
        if j != k:
            _add(coefficients[k], -variance * precision[k, j], coefficients[j])
            _add(products[k], -variance * precision[k, j], products[j])
    if penalty > 0:  # take off a ridge regression on the other factors
        for i in range(count):
            overlap[i] = 0.0 if i == k else _dot(coefficients[i], products[k])
            for j in range(i + 1):
                system[i, j] = system[j, i] = 0.0 if k in (i, j) else _dot(coefficients[i], products[j])
            system[i, i] += 1 / (4 * penalty * variance)
        _invert(system)
        for j in range(count):
            if j != k:
                share = _dot(system[j], overlap)
                _add(coefficients[k], -share, coefficients[j])
                _add(products[k], -share, products[j])


@kernel
def ascend(
    state: State,
    matrix: Floats,
    is_gram: bool,
    given: Floats,
    pulled: Floats,
    table: Floats,
    total: float,
    n_features: int,
    least_noise: float,
    penalty: float,
    frozen: int,
    tolerance: float,
    trace: Floats,
    start: int,
    stop: int,
) -> tuple[int, bool]:
    """Run iterations `start` to `stop`, writing the objective to `trace`. Returns (done so far, converged).

    `matrix` is YYᵀ or Yᵀ; if it has no rows, the caller has put the orthogonalised loadings × YYᵀ in
    `pulled` (K × M). `given` holds the given factors' inner products with the basis, and `total` is Y's sum
    of squares. The first `frozen` factors do not change.
    """
    loadings, variances, sigma = state.loadings, state.variances, state.sigma
    count, n = loadings.shape
    precision, moments, x = np.empty((count, count)), np.empty((count, count)), np.empty(n)
    mixing, rows = np.empty((count, count)), np.empty((count, n))
    for step in range(start, stop):
        stalled = step >= 2 and trace[step - 1] - trace[step - 2] < tolerance
        scan = stalled or step < 2 or step % SCAN_EVERY == 0
        tau = 1 / state.noise[0]
        orthogonalise(loadings, mixing, rows)
        if len(matrix):
            _pull(matrix, is_gram, rows, pulled)
        for k in range(count):
            for j in range(len(given)):
                pulled[k, n + j] = _dot(rows[k], given[j])
            for j in range(k + 1):
                precision[k, j] = precision[j, k] = tau * _dot(loadings[k], loadings[j])
                moments[k, j] = moments[j, k] = tau * tau * _dot(rows[k], pulled[j]) / n_features
            precision[k, k] += tau * state.doubt[k]

        if penalty > 0 or frozen:
            log_det = 0.0
            for k in range(count):
                variance = sigma[k, k]
                _clear(sigma[k])
                sigma[k, k] = variance
                if k >= frozen:
                    _update_factor(state, k, precision, mixing, pulled, penalty)
                log_det += math.log(sigma[k, k])
        else:
            floor = EMPTY / tau / n_features
            log_det, _ = fit_variances(precision, mixing, moments, variances, floor, np.intp(1), sigma)
            for k in range(count):
                _clear(state.coefficients[k])
                _clear(state.products[k])
                for j in range(count):
                    share = 0.0
                    for i in range(count):
                        share += tau * sigma[k, i] * mixing[i, j]
                    _add(state.coefficients[k], share, rows[j])
                    _add(state.products[k], share, pulled[j])

        objective = n_features * log_det / 2
        for k in range(count):
            for j in range(k + 1):
                cross = _dot(state.coefficients[k], state.products[j])
                # Σ's rounding errors cancel in the residual only if both triangles are used.
                moments[k, j] = moments[j, k] = cross + n_features * (sigma[k, j] + sigma[j, k]) / 2
                objective -= 2 * penalty * cross * cross if j < k else 0.0
            variances[k] = moments[k, k] / n_features
            objective -= n_features * math.log(variances[k]) / 2

        for k in range(frozen, count):
            if not state.held[k]:
                for i in range(n):
                    x[i] = state.products[k, i] / moments[k, k]
                for j in range(count):
                    if j != k:
                        _add(x, -moments[k, j] / moments[k, k], loadings[j])
                se = 1 / math.sqrt(tau * moments[k, k])
                state.doubt[k], state.divergence[k] = normal_means(x, se, state.weights[k], scan, table)
                for i in range(n):
                    loadings[k, i] = x[i]

        residual = total
        for k in range(count):
            objective -= state.divergence[k]
            residual += state.doubt[k] * moments[k, k] - 2 * _dot(loadings[k], state.products[k])
            for j in range(k + 1):
                residual += (2 if j < k else 1) * moments[k, j] * _dot(loadings[k], loadings[j])
        size = n * n_features
        noise = residual / size if residual / size > least_noise else least_noise
        state.noise[0] = noise
        trace[step] = objective - (size * math.log(2 * math.pi * noise) + residual / noise) / 2
        if stalled and trace[step] - trace[step - 1] < tolerance:
            return step + 1, True
    return stop, False
