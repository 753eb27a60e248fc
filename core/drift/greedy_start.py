"""The greedy start: the column means as the root, then one factor at a time, each fitted to the residual."""

import numpy as np

from whichk.core.drift.ascent import Ascent, begin, fit_and_prune
from whichk.core.drift.dense import Floats
from whichk.core.drift.kernels import State
from whichk.core.drift.prepared import DriftData

ALTERNATIONS = 30  # the most iterations of alternating least squares for a new factor's loadings


def fit_greedily(data: DriftData, max_factors: int, tolerance: float, max_iter: int) -> Ascent:
    """Add rank-one fits to the residual for as long as the ELBO rises, then refit all factors together."""
    fit = begin(data, np.ones((1, data.n_samples))).climb(0, tolerance, max_iter)
    for count in range(1, max_factors):
        loadings = _clipped_least_squares(fit)
        if loadings is None:
            break
        larger = _extended(fit, loadings).climb(0, tolerance, max_iter, frozen=count)
        if larger.trace[-1] <= fit.trace[-1] + 1:
            break
        fit = larger
    # An early factor was shrunk by noise that later factors explained, and coordinate ascent is too slow to change a
    # factor's scale. So rescale each factor until its highest loadings lie on the prior's point mass at 1.
    loadings = fit.state.loadings
    se = np.sqrt(fit.state.noise / (fit.state.variances * data.n_features))
    top = loadings >= np.maximum(loadings.max(1) - 6 * se, loadings.max(1) / 2)[:, None]
    return fit_and_prune(
        data, np.minimum(loadings / loadings.mean(1, where=top, keepdims=True), 1), tolerance, max_iter
    )


def _on_residual(fit: Ascent, rows: Floats) -> Floats:
    """rows × RRᵀ, for the residual R = Y − loadings × factorsᵀ."""
    state = fit.state
    gram_products = fit.data.times_gram(rows) - rows @ state.loadings.T @ state.products
    return gram_products - gram_products @ state.coefficients.T @ state.loadings


def _clipped_least_squares(fit: Ascent) -> Floats | None:
    """N loadings from 0 to 1 for a new factor, or None if the residual has nothing to explain.

    Non-negative alternating least squares is run from both signs of the residual's leading axis, and the better is
    kept.
    """
    values, vectors = fit.data.axes
    residual_axes = vectors.T - vectors.T @ fit.state.coefficients.T @ fit.state.loadings
    axis = residual_axes[(values * (residual_axes**2).sum(1)).argmax()]
    # Fix the eigenvector's arbitrary sign: the end with the first individuals comes first, and wins a tie.
    axis = axis * np.copysign(1, axis @ np.linspace(1, 0, len(axis)) ** 2)
    ends, image = np.zeros((2, len(axis))), np.array([axis, -axis])
    for _ in range(ALTERNATIONS):
        before, ends = ends, np.maximum(image, 0)
        ends /= np.maximum(np.linalg.norm(ends, axis=1, keepdims=True), 1e-150)
        image = _on_residual(fit, ends)
        if abs(ends - before).max() < 1e-4:
            break
    explained = (image * ends).sum(1)
    best = int(explained[1] > 1.001 * explained[0])
    return ends[best] / ends[best].max() if explained[best] > fit.data.least_noise else None


def _extended(fit: Ascent, loadings: Floats) -> Ascent:
    """`fit` and one more factor, as it stands before its first update."""
    old, new = fit.state, begin(fit.data, loadings[None]).state
    new.variances[0] = fit.data.scatter / fit.data.n_features
    new.held[0] = False
    shared = {"sigma": np.diag(np.append(old.sigma.diagonal(), 1.0)), "noise": old.noise.copy()}
    names = set(State._fields) - set(shared)
    rows = {name: np.concatenate([getattr(old, name), getattr(new, name)]) for name in names}
    return Ascent(fit.data, State(**rows, **shared), fit.basis, fit.given)
