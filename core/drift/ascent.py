"""One climb of the objective: its state from given loadings, and the kernel calls with pauses between."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from whichk.core.drift.kernels import COMPONENTS, EMPTY, LAST, Floats, State, ascend, fit_variances
from whichk.core.drift.prepared import DriftData
from whichk.core.work import checkpoint

CALL = 40_000_000  # multiplications in one kernel call: 10 to 20 ms
LOADING_COST = 400  # what one loading's update costs, in multiplications
SWEEPS = 30
SAME = 0.9995  # loadings with a larger cosine between them are duplicates


@dataclass(eq=False)
class Ascent:
    data: DriftData
    state: State
    basis: Floats  # given factors × L: the part of the basis that is not rows of Y
    given: Floats  # given factors × M: their inner products with the whole basis
    trace: Floats = field(default_factory=lambda: np.empty(0))  # of the last climb
    converged: bool = False

    def climb(self, penalty: float, tolerance: float, max_iter: int, frozen: int = 0) -> "Ascent":
        """Iterate until the objective gains less than `tolerance`. The first `frozen` factors stay."""
        data, state = self.data, self.state
        count, n = state.loadings.shape
        cost = count * (data.matrix.size * (1 if data.is_gram else 2) + n * LOADING_COST)
        cost += (count**3 * n if penalty else count**4) // 2
        # Where one product with the data outlasts a kernel call, BLAS does it in blocks.
        outside = cost > CALL // 4 and data.is_gram or cost > CALL
        matrix = data.matrix[:0] if outside else data.matrix
        pulled, table = np.empty(state.products.shape), np.empty((4, COMPONENTS, n))
        trace, done, self.converged = np.empty(max_iter), 0, False
        while done < max_iter and not self.converged:
            checkpoint()
            if outside:
                pulled[:, :n] = data.pull(state.loadings)
            stop = min(done + (1 if outside else CALL // cost), max_iter)
            done, self.converged = ascend(
                *(state, matrix, data.is_gram, self.given, pulled, table),
                *(data.total, data.n_features, data.least_noise, float(penalty), frozen, float(tolerance)),
                *(trace, done, stop),
            )
        self.trace = trace[:done].copy()
        return self

    def empty(self) -> NDArray[np.bool_]:
        """K flags: factors that explain less than chance would, which is about √L noise variances."""
        state = self.state
        explained = (state.loadings**2).sum(1) * (state.coefficients * state.products).sum(1)
        return explained < state.noise[0] * np.sqrt(self.data.n_features)

    def factors(self) -> Floats:
        """K × L posterior means."""
        on_rows, on_given = np.hsplit(self.state.coefficients, [self.data.n_samples])
        return self.data.combine(on_rows) + on_given @ self.basis


def residual_variance(data: DriftData, overlap: Floats, energy: Floats) -> float:
    """Of Y regressed on loadings A, from AᵀA and AᵀYYᵀA."""
    values, vectors = np.linalg.eigh(overlap)
    kept = values > 1e-9 * values[-1]
    explained = ((vectors * (energy @ vectors)).sum(0)[kept] / values[kept]).sum()
    freedom = max(data.n_samples - kept.sum(), 1) * data.n_features
    return max(float((data.total - explained) / freedom), data.least_noise)


def best_variances(
    data: DriftData, overlap: Floats, energy: Floats, noise: float
) -> tuple[Floats, Floats, float]:
    """For fixed loadings A, from AᵀA and AᵀYYᵀA: prior variances, Σ, and the factors' gain in ELBO."""
    count, n_features = len(overlap), data.n_features
    variances = np.full(count, data.scatter / (data.n_samples * n_features * count) + noise)
    sigma = np.empty((count, count))
    signal = energy / (noise**2 * n_features)
    _, gain = fit_variances(overlap / noise, signal, variances, EMPTY * noise / n_features, SWEEPS, sigma)
    return variances, sigma, gain * n_features / 2


def begin(data: DriftData, loadings: Floats, factors: Floats | None = None) -> Ascent:
    """Start from K × N loadings, and from K × L factors or else the best ones for those loadings.

    A row of ones is the root, which everyone shares in full. It is held.
    """
    loadings = np.array(loadings, np.float64, order="C")
    count, n = loadings.shape
    pulled = data.pull(loadings)
    overlap, energy = loadings @ loadings.T, pulled @ loadings.T
    noise = residual_variance(data, overlap, energy)
    variances, sigma, _ = best_variances(data, overlap, energy, noise)
    if factors is None:
        basis, given = np.empty((0, data.n_features)), np.empty((0, n))
        coefficients, products = sigma @ loadings / noise, sigma @ pulled / noise
    else:
        basis, given = factors, np.hstack([data.project(factors), factors @ factors.T])
        coefficients, products = np.eye(count, n + count, n), given.copy()
        variances = (factors**2).mean(1) + 1 / (overlap.diagonal() / noise + 1 / variances)
    weights = np.zeros((count, COMPONENTS))
    weights[:, [0, LAST // 2, LAST // 2 + 1, LAST]] = 0.25
    state = State(
        loadings=loadings,
        doubt=np.zeros(count),
        weights=weights,
        divergence=np.zeros(count),
        held=loadings.min(1) > 1 - 1e-9,
        coefficients=coefficients,
        products=products,
        sigma=sigma,
        variances=variances,
        noise=np.array([noise]),
    )
    return Ascent(data, state, basis, given)


def distinct(loadings: Floats) -> NDArray[np.bool_]:
    """For K × N loadings, which rows are not zero and not a multiple of an earlier row."""
    overlap = loadings @ loadings.T
    lengths = np.sqrt(overlap.diagonal())
    return (lengths > 0) & ~np.tril(overlap > SAME * np.outer(lengths, lengths), -1).any(1)


def settle(data: DriftData, loadings: Floats, tolerance: float, max_iter: int) -> Ascent:
    """The unpenalised fit from K × N loadings, less empty and duplicate factors. The first always stays."""
    while True:
        fit = begin(data, loadings).climb(0, tolerance, max_iter)
        kept = distinct(fit.state.loadings) & ~fit.empty()
        kept[0] = True
        if kept.all():
            return fit
        loadings = fit.state.loadings[kept]
