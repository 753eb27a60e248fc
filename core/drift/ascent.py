"""An ascent: coordinate ascent of the ELBO from one set of loadings, in short kernel calls that can be cancelled."""

from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.blocks import column_blocks
from whichk.core.drift.dense import Floats
from whichk.core.drift.kernels import EMPTY, State, ascend, fit_variances, orthogonalise
from whichk.core.drift.normal_means import COMPONENTS, LAST
from whichk.core.drift.operator import inner_products
from whichk.core.drift.prepared import DriftData
from whichk.core.errors import InputError
from whichk.core.runtime.scheduler import checkpoint

CALL = 40_000_000  # multiplications in one kernel call: 10 to 20 ms
LOADING_COST = 100  # the cost of one loading's update, in multiplications
GRAM_COST = 0.25  # the relative cost of a multiplication by an entry of YYᵀ, whose sums stay in registers
SWEEPS = 30  # passes over the prior variances when an ascent begins
PLAIN = 40  # iterations before an unpenalised climb counts as slow, and begins to extrapolate its loadings
DIRECTION_STEPS = 12  # iterations whose change of the loadings is the direction of an extrapolation
TRIAL_STEPS = 4  # iterations after an extrapolation, before it is accepted or undone
UNDETERMINED = 0.25  # the data leave a direction undetermined if the posterior keeps this much of its prior variance
DUPLICATE_COSINE = 0.9995  # loadings with a larger cosine between them are duplicates


@dataclass(eq=False)
class Ascent:
    """The state of one ascent. Factors are held as coefficients on a basis of M vectors, as kernels.py explains."""

    data: DriftData
    state: State
    basis: NDArray[np.floating]  # given factors × L: the part of the basis that is not rows of Y
    given: Floats  # given factors × M: their inner products with the whole basis
    trace: Floats = field(default_factory=lambda: np.empty(0))  # the objective after each iteration of the last climb
    converged: bool = False

    def climb(self, penalty: float, tolerance: float, max_iter: int, frozen: int = 0, prune: bool = False) -> "Ascent":
        """Iterate until the objective gains less than `tolerance`. The first `frozen` factors are not updated.

        With `prune`, a slow climb drops the factors that have become both weak and duplicates of others.
        """
        trace, done, self.converged = np.empty(max_iter), 0, False
        iterate = partial(self._iterate, penalty, frozen, tolerance)
        step_length = 1.0
        while done < max_iter and not self.converged:
            if prune and done and (redundant := self.weak() & ~distinct(self.state.loadings))[1:].any():
                self.state = _select_factors(self.state, np.append(True, ~redundant[1:]))
            before = self.state.loadings.copy()
            stop = max_iter if penalty or frozen else min(max(done + DIRECTION_STEPS, PLAIN), max_iter)
            done, self.converged = iterate(trace, done, stop)
            if PLAIN < done < max_iter and not self.converged:
                # Coordinate ascent is slow along a ridge, so extrapolate in its direction. The step doubles as long as
                # it raises the objective.
                previous, trial_trace = self.state, np.empty(TRIAL_STEPS)
                self.state = deepcopy(previous)
                np.clip(previous.loadings + step_length * (previous.loadings - before), 0, 1, out=self.state.loadings)
                steps, _ = iterate(trial_trace, 0, TRIAL_STEPS)
                if trial_trace[steps - 1] > trace[done - 1]:
                    trace[done], done, step_length = trial_trace[steps - 1], done + 1, 2 * step_length
                else:
                    self.state, step_length = previous, max(step_length / 4, 1.0)
        self.trace = trace[:done].copy()
        if not np.isfinite(self.trace).all():
            raise InputError("The fit overflowed. Rescale the data to values near 1, or lower the penalty.")
        # A climb that only stopped because rounding made it fall has not converged.
        self.converged &= bool(self.trace[-1] > self.trace.max() - tolerance - 0.01)
        return self

    def _iterate(
        self, penalty: float, frozen: int, tolerance: float, trace: Floats, done: int, stop: int
    ) -> tuple[int, bool]:
        """Fill `trace` from `done` to `stop`, or until convergence. Returns (done so far, converged)."""
        data, state = self.data, self.state
        count, n = state.loadings.shape
        products = data.matrix.size * (GRAM_COST if data.is_gram else 2)
        cost = int((count - frozen) * (products + n * LOADING_COST) + data.matrix.size)
        cost += (count**3 * n if penalty else count**4) // 2
        in_blocks = cost > CALL  # then one product with the data outlasts a kernel call, and is done in blocks
        matrix = data.matrix[:0] if in_blocks else data.matrix
        gram_products, table = np.empty(state.products.shape), np.empty((4, COMPONENTS, n))
        converged, in_turn = False, float(penalty) if penalty or frozen else None
        while done < stop and not converged:
            checkpoint()
            if in_blocks:
                gram_products[:, :n] = data.times_gram(_orthogonal(state.loadings)[1])
            done, converged = ascend(
                *(state, matrix, data.is_gram, self.given, gram_products, table),
                *(data.total, data.n_features, data.least_noise, in_turn, frozen, float(tolerance)),
                *(trace, done, min(done + (1 if in_blocks else CALL // cost), stop)),
            )
        return done, converged

    def weak(self) -> NDArray[np.bool_]:
        """K flags; see `is_weak`."""
        return is_weak(self.state.loadings, self.state.variances / self.state.noise[0], self.data.n_features)

    def empty(self) -> NDArray[np.bool_]:
        """K flags: weak factors whose variance, even with known loadings, is within three standard errors of 0."""
        signal_to_noise = (self.state.loadings**2).sum(1) * self.state.variances / self.state.noise[0]
        return self.weak() & (signal_to_noise < 3 * np.sqrt(2 / self.data.n_features))

    def factors(self, order: list[int] | slice = slice(None)) -> NDArray[np.floating]:
        """The factors' posterior means, K × L."""
        return self.combine(self.state.coefficients[order])

    def combine(self, coefficients: Floats) -> NDArray[np.floating]:
        """K × L vectors, from their K × M coefficients on the basis."""
        on_rows, on_given = np.hsplit(coefficients, [self.data.n_samples])
        return _add_product(self.data.y.combine(on_rows), on_given, self.basis)


def is_weak(loadings: Floats, relative_variances: Floats, n_features: int) -> NDArray[np.bool_]:
    """K flags: the weak factors, which no eigenvector would reveal.

    `loadings` is K × N, and `relative_variances` has the factors' variances divided by the noise's. Noise hides a
    signal-to-noise ratio of up to √(N/L), the Baik–Ben Arous–Péché threshold.
    """
    return (loadings**2).sum(1) * relative_variances < np.sqrt(loadings.shape[1] / n_features)


def _select_factors(state: State, kept: NDArray[np.bool_]) -> State:
    rows = {name: getattr(state, name)[kept] for name in State._fields if name not in ("sigma", "noise")}
    return State(**rows, sigma=state.sigma[kept].compress(kept, axis=1), noise=state.noise)


def _add_product(out: NDArray[np.floating], mixing: Floats, rows: NDArray[np.floating]) -> NDArray[np.floating]:
    """out += mixing × rows, without a temporary as large as `out`."""
    for features in column_blocks(*rows.shape) if len(rows) else ():
        out[:, features] += mixing @ rows[:, features]
    return out


def _orthogonal(loadings: Floats) -> tuple[Floats, Floats]:
    """A triangular `mixing` (K × K) and orthogonal `rows` (K × N), whose product is `loadings`."""
    mixing, rows = np.empty((len(loadings), len(loadings))), np.empty(loadings.shape)
    orthogonalise(loadings, mixing, rows)
    return mixing, rows


def residual_variance(data: DriftData, cross_products: Floats, projected_gram: Floats) -> float:
    """The residual variance of Y regressed on rows B, from `cross_products` = BBᵀ and `projected_gram` = BYYᵀBᵀ."""
    values, vectors = np.linalg.eigh(cross_products)
    kept = values > 1e-9 * values[-1]
    explained = ((vectors * (projected_gram @ vectors)).sum(0)[kept] / values[kept]).sum()
    freedom = max(data.n_samples - kept.sum(), 1) * data.n_features
    return max(float((data.total - explained) / freedom), data.least_noise)


def best_variances(
    data: DriftData, mixing: Floats, cross_products: Floats, projected_gram: Floats, noise: float
) -> tuple[Floats, Floats, float]:
    """The best prior variances (K), the factors' posterior covariance Σ (K × K), and their gain in ELBO.

    The loadings are `mixing` × B for some rows B, with `cross_products` = BBᵀ and `projected_gram` = BYYᵀBᵀ.
    """
    count, n_features = len(mixing), data.n_features
    variances = np.full(count, data.scatter / (data.n_samples * n_features * count) + noise)
    sigma = np.empty((count, count))
    precision, signal = mixing @ cross_products @ mixing.T / noise, projected_gram / (noise**2 * n_features)
    _, gain = fit_variances(precision, mixing, signal, variances, EMPTY * noise / n_features, SWEEPS, sigma)
    return variances, sigma, gain * n_features / 2


def begin(data: DriftData, loadings: Floats, factors: NDArray[np.floating] | None = None) -> Ascent:
    """Start from K × N loadings, and from K × L factors or else the best ones for those loadings.

    A row of ones is the root, which everyone carries in full, and is held fixed.
    """
    loadings = np.array(loadings, np.float64, order="C")
    count, n = loadings.shape
    mixing, rows = _orthogonal(loadings)
    gram_products = data.times_gram(rows)
    cross_products, projected_gram = rows @ rows.T, gram_products @ rows.T
    noise = residual_variance(data, cross_products, projected_gram)
    variances, sigma, _ = best_variances(data, mixing, cross_products, projected_gram, noise)
    if factors is None:
        basis: NDArray[np.floating] = np.empty((0, data.n_features))
        given = np.empty((0, n))
        to_factors = sigma @ mixing / noise
        coefficients, products = to_factors @ rows, to_factors @ gram_products
    else:
        basis, given = factors, np.hstack([data.y.project(factors), inner_products(factors)])
        coefficients, products = np.eye(count, n + count, n), given.copy()
        variances = given[:, n:].diagonal() / data.n_features + 1 / ((loadings**2).sum(1) / noise + 1 / variances)
    weights = np.zeros((count, COMPONENTS))
    weights[:, [0, LAST // 2, LAST // 2 + 1, LAST]] = 0.25
    state = State(
        loadings=loadings,
        loading_variance=np.zeros(count),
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


def ready_for_penalty(ascent: Ascent) -> Ascent:
    """The same loadings, with factors that are linearly independent, as the orthogonality penalty needs.

    A tree has more factors than its data have dimensions, so the factors' posterior means are linearly dependent. The
    first penalised update could then make them orthogonal only by wrecking the fit. So each factor is given its
    posterior standard deviation in the directions that the data leave undetermined, along the leading eigenvectors of
    the noise. The fitted values do not change.
    """
    from scipy.linalg import qr  # NumPy's cannot work in place

    data, state = ascent.data, ascent.state
    deviations = np.sqrt(state.variances)
    variance_left, directions = np.linalg.eigh(state.sigma / np.outer(deviations, deviations))
    rank = max(int((variance_left <= UNDETERMINED).sum()), 1)
    noise_axes = data.axes[1][
        :, rank - 1 : min(len(variance_left), data.n_features) - 1
    ]  # centring took the root's axis
    if not noise_axes.size:
        return ascent
    strongest = np.linalg.eigh(state.coefficients @ state.products.T)[1].T[::-1][:rank]
    of_noise = np.pad(noise_axes.T, ((0, 0), (0, len(ascent.basis))))
    spanning = ascent.combine(np.vstack([strongest @ state.coefficients, of_noise]))
    fresh = qr(spanning.T, overwrite_a=True, mode="economic", check_finite=False)[0].T[rank:]
    spread = deviations[:, None] * directions * np.sqrt(variance_left.clip(0) * data.n_features)
    return begin(data, state.loadings, _add_product(ascent.factors(), spread[:, -len(fresh) :], fresh))


def distinct(loadings: Floats) -> NDArray[np.bool_]:
    """For K × N loadings, which rows are not zero and not a multiple of an earlier row."""
    cross_products = loadings @ loadings.T
    lengths = np.sqrt(cross_products.diagonal())
    return (lengths > 0) & ~np.tril(cross_products > DUPLICATE_COSINE * np.outer(lengths, lengths), -1).any(1)


def fit_and_prune(data: DriftData, loadings: Floats, tolerance: float, max_iter: int) -> Ascent:
    """The unpenalised fit from K × N loadings, repeated until no weak or duplicate factor is left but the first."""
    while True:
        fit = begin(data, loadings).climb(0, tolerance, max_iter, prune=True)
        kept = distinct(fit.state.loadings) & ~fit.weak()
        kept[0] = True
        if kept.sum() == len(loadings):
            return fit
        loadings = fit.state.loadings[kept]
