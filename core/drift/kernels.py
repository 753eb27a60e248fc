"""Coordinate ascent on the drift model's ELBO. docs/drift.md states the model.

One iteration updates, in this order:

    prior variances, if λ = 0   each s_k in turn goes to its exact maximum, with F integrated out
    factors, if λ = 0           Σ = (τ E[AᵀA] + diag(1/s))⁻¹ and F = τ YᵀAΣ; all features share the covariance Σ
    factors, if λ > 0           Σ is diagonal; each F_k is its plain update less a ridge regression on the others
    prior variances             s = diag(C) / L, where C = FᵀF + LΣ
    loadings                    each column is a normal-means problem with standard error (τ C_kk)^−½
    noise                       1/τ is the expected mean squared residual

No kernel sees the L features. A factor is held as its coefficients on a basis of M vectors (the N rows of
Y, then any given factors) and as its inner products with them, which is all that the updates need.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whichk.core.drift.dense import Floats, add, all_dots, clear, dot, invert
from whichk.core.drift.normal_means import normal_means
from whichk.core.runtime.jit import kernel

SCAN_EVERY = 8  # iterations between tests of the loading prior's components that have no weight
EMPTY = 1e-6  # the least prior variance, in units of noise / L; it keeps standard errors finite


class State(NamedTuple):
    """All that an iteration changes, with one row per factor."""

    loadings: Floats  # K × N posterior means
    loading_variance: Floats  # K: the loadings' posterior variances, summed over individuals
    weights: Floats  # K × COMPONENTS: the mixture weights of each factor's prior on its loadings
    divergence: Floats  # K: the KL divergence of the loadings' posterior from that prior
    held: NDArray[np.bool_]  # K: loadings that stay as they are
    coefficients: Floats  # K × M: the factors' posterior means, on the basis
    products: Floats  # K × M: their inner products with the basis
    sigma: Floats  # K × K: the factors' posterior covariance at each feature
    variances: Floats  # K: the factors' prior variances
    noise: Floats  # one number: the residual variance, 1/τ


@kernel
def orthogonalise(loadings: Floats, mixing: Floats, rows: Floats) -> None:
    """Fill orthogonal `rows` (K × N) and triangular `mixing` (K × K) whose product is `loadings`.

    A tree's loadings are linearly dependent. Their products with YYᵀ would cancel, and at low noise the
    rounding left over would swamp the ELBO.
    """
    for k in range(len(rows)):
        clear(mixing[k])
        clear(rows[k])
        add(rows[k], 1.0, loadings[k])
        mixing[k, k] = 1.0
        for j in range(k):
            length = dot(rows[j], rows[j])
            if length > 1e-12:
                mixing[k, j] = dot(rows[k], rows[j]) / length
                add(rows[k], -mixing[k, j], rows[j])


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
                log_det, stale = invert(sigma), False
            clear(row)
            for j in range(count):
                add(row, sigma[k, j], mixing[j])
            if sweep == sweeps:
                for j in range(len(row)):
                    gain += mixing[k, j] * dot(signal[j], row)
                gain -= math.log(variances[k])
                continue
            # The information on this factor that the others leave. In this form an empty factor loses no precision.
            information = dot(sigma[k], precision[k]) / sigma[k, k]
            square = 0.0
            for j in range(len(row)):
                square += row[j] * dot(signal[j], row) / sigma[k, k] ** 2
            # Without the second test, loadings near 0 would be compensated by an unbounded variance.
            supported = square > information and information * floor > 1e-18
            best = (square - information) / information**2 if supported else 0.0
            least = floor if floor < variances[k] else variances[k]
            best = best if best > least else least
            if abs(best / variances[k] - 1) > 1e-6:
                variances[k], stale = best, True
    return log_det, gain + log_det


@kernel
def _times_gram(matrix: Floats, is_gram: bool, rows: Floats, gram_products: Floats) -> None:
    """gram_products[:, :N] = rows × YYᵀ, where `matrix` is YYᵀ or else Yᵀ."""
    if is_gram:
        all_dots(rows, matrix, gram_products, np.intp(0))
        return
    for k in range(len(rows)):
        clear(gram_products[k])
    for i in range(len(matrix)):
        for k in range(len(rows)):
            add(gram_products[k], dot(matrix[i], rows[k]), matrix[i])


@kernel
def _update_factor(
    state: State, k: int, precision: Floats, mixing: Floats, gram_products: Floats, penalty: float
) -> None:
    """The best factor k given the others, with independent posteriors and the orthogonality penalty."""
    coefficients, products, count = state.coefficients, state.products, len(precision)
    variance = 1 / (precision[k, k] + 1 / state.variances[k])
    state.sigma[k, k] = variance
    clear(coefficients[k])
    clear(products[k])
    add(coefficients[k], variance / state.noise[0], state.loadings[k])
    system, overlap = np.empty((count, count)), np.empty(count)
    for j in range(count):
        add(products[k], variance / state.noise[0] * mixing[k, j], gram_products[j])
        if j != k:
            add(coefficients[k], -variance * precision[k, j], coefficients[j])
            add(products[k], -variance * precision[k, j], products[j])
    if penalty > 0:  # take off a ridge regression on the other factors
        for i in range(count):
            overlap[i] = 0.0 if i == k else dot(coefficients[i], products[k])
            for j in range(i + 1):
                system[i, j] = system[j, i] = 0.0 if k in (i, j) else dot(coefficients[i], products[j])
            system[i, i] += 1 / (4 * penalty * variance)
        invert(system)
        for j in range(count):
            if j != k:
                weight = dot(system[j], overlap)
                add(coefficients[k], -weight, coefficients[j])
                add(products[k], -weight, products[j])


@kernel
def ascend(
    state: State,
    matrix: Floats,
    is_gram: bool,
    given: Floats,
    gram_products: Floats,
    table: Floats,
    total: float,
    n_features: int,
    least_noise: float,
    penalty: float | None,
    frozen: int,
    tolerance: float,
    trace: Floats,
    start: int,
    stop: int,
) -> tuple[int, bool]:
    """Run iterations `start` to `stop`, writing the objective to `trace`. Returns (done so far, converged).

    `matrix` is YYᵀ or Yᵀ; if it has no rows, the caller has put the orthogonalised loadings × YYᵀ in `gram_products`
    (K × M). `given` holds the given factors' inner products with the basis, and `total` is Y's sum of squares. With a
    `penalty`, even of 0, the factors after the first `frozen` are updated one at a time. With None all are updated
    together, and numba compiles a separate, smaller kernel.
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
            # The products of frozen rows, and of a held root, have not changed since the last iteration.
            unchanged = 0 if step == start else frozen if frozen else int(state.held[0])
            _times_gram(matrix, is_gram, rows[unchanged:], gram_products[unchanged:])
        for k in range(count):
            for j in range(len(given)):
                gram_products[k, n + j] = dot(rows[k], given[j])
            for j in range(k + 1):
                precision[k, j] = precision[j, k] = tau * dot(loadings[k], loadings[j])
                moments[k, j] = moments[j, k] = tau * tau * dot(rows[k], gram_products[j]) / n_features
            precision[k, k] += tau * state.loading_variance[k]

        if penalty is not None:
            log_det = 0.0
            for k in range(count):
                variance = sigma[k, k]
                clear(sigma[k])
                sigma[k, k] = variance
                if k >= frozen:
                    _update_factor(state, k, precision, mixing, gram_products, penalty)
                log_det += math.log(sigma[k, k])
        else:
            floor = EMPTY / tau / n_features
            log_det, _ = fit_variances(precision, mixing, moments, variances, floor, np.intp(1), sigma)
            for k in range(count):
                clear(state.coefficients[k])
                clear(state.products[k])
                for j in range(count):
                    weight = 0.0
                    for i in range(count):
                        weight += tau * sigma[k, i] * mixing[i, j]
                    add(state.coefficients[k], weight, rows[j])
                    add(state.products[k], weight, gram_products[j])

        objective = n_features * log_det / 2
        for k in range(count):
            for j in range(k + 1):
                cross = dot(state.coefficients[k], state.products[j])
                # Σ's rounding errors cancel in the residual only if both triangles are used.
                moments[k, j] = moments[j, k] = cross + n_features * (sigma[k, j] + sigma[j, k]) / 2
                if penalty is not None and j < k:
                    objective -= 2 * penalty * cross * cross
            variances[k] = moments[k, k] / n_features
            objective -= n_features * math.log(variances[k]) / 2

        for k in range(frozen, count):
            if not state.held[k]:
                for i in range(n):
                    x[i] = state.products[k, i] / moments[k, k]
                for j in range(count):
                    if j != k:
                        add(x, -moments[k, j] / moments[k, k], loadings[j])
                se = 1 / math.sqrt(tau * moments[k, k])
                state.loading_variance[k], state.divergence[k] = normal_means(x, se, state.weights[k], scan, table)
                for i in range(n):
                    loadings[k, i] = x[i]

        residual = total
        for k in range(count):
            objective -= state.divergence[k]
            residual += state.loading_variance[k] * moments[k, k] - 2 * dot(loadings[k], state.products[k])
            for j in range(k + 1):
                residual += (2 if j < k else 1) * moments[k, j] * dot(loadings[k], loadings[j])
        size = n * n_features
        noise = residual / size if residual / size > least_noise else least_noise
        state.noise[0] = noise
        trace[step] = objective - (size * math.log(2 * math.pi * noise) + residual / noise) / 2
        if stalled and trace[step] - trace[step - 1] < tolerance:
            return step + 1, True
    return stop, False
