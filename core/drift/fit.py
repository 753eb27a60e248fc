"""The drift factorisation's entry point and its result.

The default `tolerance` is max(0.01, 10⁻⁸·NL). The noise variance has a floor of 10⁻⁶ of the data's variance, near which
rounding can end a fit unconverged.

A factor whose signal-to-noise ratio, τ s_k Σᵢ A_ik², is below √(N/L) is weak: it depends on the start. If the ratio
is also below 3√(2/L), the factor is empty.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from whichk.core.data.genotypes import Genotypes
from whichk.core.drift.ascent import Ascent, begin, distinct, ready_for_penalty
from whichk.core.drift.cluster_start import ClusterStart, fit_from_clusters
from whichk.core.drift.dense import Floats
from whichk.core.drift.greedy_start import fit_greedily
from whichk.core.drift.nesting import steady_order
from whichk.core.drift.operator import inner_products
from whichk.core.drift.prepared import DriftData, prepare_drift, real_matrix
from whichk.core.drift.tree_start import fit_from_tree
from whichk.core.errors import InputError, whole
from whichk.core.gaussian import GaussianData
from whichk.core.runtime.remember import remembered
from whichk.core.runtime.scheduler import progress, working
from whichk.core.runtime.spill import spilled

STARTS = {"tree": "Tree", "greedy": "Greedy", "truth": "Truth"}
MAX_LEAVES = 12
MAX_FACTORS = 64
MAX_PENALTY = 1e6


@spilled("factors")
@dataclass(frozen=True, eq=False)
class DriftFit:
    """Y ≈ loadings × factorsᵀ. Fits can be ranked by `elbo` only if their `penalty` is the same."""

    loadings: Floats = field(repr=False)  # N × K posterior means, in [0, 1]
    factors: NDArray[np.floating] = field(repr=False)  # L × K posterior means; float32 for genotypes
    elbo: float  # the evidence lower bound, minus the penalty term if there is one
    trace: Floats = field(repr=False)  # the objective after each iteration, through all stages
    penalties: tuple[float, ...]  # each stage's λ
    stage_starts: tuple[int, ...]  # where each stage begins in `trace`
    prior_variances: Floats  # K
    noise_variance: float
    covariance: Floats = field(repr=False)  # K × K: the covariance of the columns of `factors`
    empty: NDArray[np.bool_] = field(repr=False)  # K flags: factors whose variance cannot be told from 0
    converged: bool  # whether the last stage stopped because it had ceased to gain
    tolerance: float  # the gain per iteration below which a stage has converged
    start: str  # one of STARTS, "clusters", "loadings" or "fit"
    true_correlation: Floats | None = field(repr=False)  # K × true factors, where those are known
    # K × clusters: the clusters below each factor's branch, if the fit has the shape of a tree of clusters.
    clades: NDArray[np.bool_] | None = field(default=None, repr=False)
    held: bool = False  # whether the loadings were held on that tree, since a free fit left it
    fits_tree: bool = True  # whether that tree fits the distances between the clusters
    admixed: NDArray[np.bool_] | None = field(default=None, repr=False)  # N flags: whose admixture f₃ confirms
    set_aside: tuple[int, int] = (0, 0)  # the numbers of individuals and loci left out of the fit, and placed later

    @property
    def penalty(self) -> float:
        """The last stage's λ."""
        return self.penalties[-1]

    @property
    def scaled_loadings(self) -> Floats:
        """N × K: loadings × √(prior variance), on the scale of the data."""
        return self.loadings * np.sqrt(self.prior_variances)

    @property
    def cluster_ancestry(self) -> Floats:
        """N × clusters, for a fit with `clades`: the loadings on the leaves' own branches, scaled to sum to 1."""
        assert self.clades is not None
        on_leaves = self.loadings @ (self.clades & (self.clades.sum(1, keepdims=True) == 1)) + 1e-12
        return on_leaves / on_leaves.sum(1, keepdims=True)

    @property
    def is_unbranched(self) -> bool:
        """Whether the fit is one factor that all individuals carry alike: a root with nothing below it."""
        return self.loadings.shape[1] == 1 and bool(np.ptp(self.loadings) < 1e-6)

    @remembered
    def inner_products(self) -> Floats:
        """K × K: factorsᵀ × factors."""
        return inner_products(self.factors.T)

    @property
    def correlation(self) -> Floats:
        """K × K: the correlation of the columns of `factors`. It is 0 for an empty factor."""
        lengths = np.sqrt(self.covariance.diagonal()) * ~self.empty
        return _scaled(self.covariance, lengths, lengths)


def fit_drift(
    data: DriftData | Genotypes | GaussianData | ArrayLike,
    *,
    start: str | ClusterStart | DriftFit | ArrayLike = "tree",
    penalty: float | Sequence[float] = 0.0,
    max_leaves: int = 8,
    max_iter: int = 1000,
    tolerance: float | None = None,
) -> DriftFit:
    """Factorise N × L data into loadings in [0, 1] and normal factors.

    `start` is one of `STARTS`, a tree of clusters, N × K loadings or an earlier fit; the last three keep their order.
    `penalty` is the λ of the orthogonality penalty, or several to run in turn, such as (1, 10, 0). The tree
    and greedy starts take at most 2·`max_leaves` − 1 factors. A stage ends after `max_iter` iterations, or
    when one gains less than `tolerance`. For several fits of the same data, pass `prepare_drift(data)`.
    """
    penalties = _checked_penalties(penalty)
    max_leaves, max_iter = check_options(start, penalty, max_leaves, max_iter, tolerance)
    name = start if isinstance(start, str) else "fit" if isinstance(start, DriftFit) else "loadings"

    with working():
        data = prepare_drift(data)
        if tolerance is None:
            tolerance = max(0.01, 1e-8 * data.n_samples * data.n_features)
        progress("Fitting drift")
        clades, held = None, False
        if isinstance(start, ClusterStart):
            name, (ascent, held) = "clusters", fit_from_clusters(data, start, tolerance, max_iter)
            if penalties == (0,):
                clades = start.clades
            else:  # the later stages are free to leave the tree
                ascent.state.held[1:] = held = False
        elif name == "tree":
            ascent = fit_from_tree(data, max_leaves, tolerance, max_iter)
        elif name == "greedy":
            ascent = fit_greedily(data, 2 * max_leaves - 1, tolerance, max_iter)
        else:
            ascent = _given_start(data, start)
        is_searched = name in ("tree", "greedy")
        # The order is fixed before any penalty, so that a factor keeps its place as λ changes.
        order = steady_order(ascent.state.loadings) if is_searched else list(range(len(ascent.state.loadings)))
        has_climbed = is_searched or name == "clusters"  # these starts end with an unpenalised climb
        traces = []
        unpenalised = has_climbed or (isinstance(start, DriftFit) and not start.penalty)
        for stage, strength in enumerate(penalties):
            progress("Fitting drift", stage / len(penalties))
            if strength and unpenalised:
                ascent = ready_for_penalty(ascent)
            unpenalised = not strength
            if stage or strength or not has_climbed:
                ascent.climb(strength, tolerance, max_iter)
            traces.append(ascent.trace)
        factors = ascent.factors(order).T
        scatter = inner_products(factors.T, factors.mean(0, dtype=np.float64)[:, None])
        return DriftFit(
            loadings=ascent.state.loadings[order].T.copy(),
            factors=factors,
            elbo=float(ascent.trace[-1]),
            trace=np.concatenate(traces),
            penalties=penalties,
            stage_starts=tuple(sum(map(len, traces[:stage])) for stage in range(len(traces))),
            prior_variances=ascent.state.variances[order],
            noise_variance=float(ascent.state.noise[0]),
            covariance=scatter / max(len(factors) - 1, 1),
            empty=ascent.empty()[order],
            converged=ascent.converged,
            tolerance=tolerance,
            start=name,
            true_correlation=None if data.true_factors is None else _correlation(factors, data.true_factors),
            clades=clades,
            held=held,
        )


def check_options(
    start: object,
    penalty: float | Sequence[float] = 0.0,
    max_leaves: int = 8,
    max_iter: int = 1000,
    tolerance: float | None = None,
) -> tuple[int, int]:
    """Refuse what `fit_drift` cannot take, and return `max_leaves` and `max_iter` as whole numbers."""
    _checked_penalties(penalty)
    if isinstance(start, str) and start not in STARTS:
        raise InputError(f"start must be {', '.join(STARTS)}, loadings or an earlier fit, not {start!r}.")
    if tolerance is not None and not 0 <= tolerance < np.inf:
        raise InputError(f"tolerance must be a number of at least 0, not {tolerance!r}.")
    return whole("max_leaves", max_leaves, 1, MAX_LEAVES), whole("max_iter", max_iter, 1, 10**6)


def _checked_penalties(penalty: float | Sequence[float]) -> tuple[float, ...]:
    refusal = InputError(f"penalty must be one or more numbers from 0 to {MAX_PENALTY:,.0f}, not {penalty!r}.")
    try:
        values = np.atleast_1d(np.asarray(penalty, np.float64))
    except (TypeError, ValueError):
        raise refusal from None
    if values.ndim != 1 or not values.size or not ((values >= 0) & (values <= MAX_PENALTY)).all():
        raise refusal
    return tuple(values.tolist())


def _given_start(data: DriftData, start: str | DriftFit | ArrayLike) -> Ascent:
    """An ascent that begins from the truth, from an earlier fit, or from N × K loadings."""
    if isinstance(start, str):
        if data.true_loadings is None:
            raise InputError("The truth is known only for simulated data; start from tree or greedy instead.")
        # Branches that the same individuals went down, as in one population, are one factor to the data.
        kept = distinct(data.true_loadings.T)
        factors = data.true_factors.T if data.true_factors is not None and kept.all() else None
        return begin(data, data.true_loadings.T[kept], factors)
    if isinstance(start, DriftFit):
        shape = len(start.loadings), len(start.factors)
        if shape != (data.n_samples, data.n_features):
            raise InputError(
                f"The earlier fit is of {shape[0]:,} × {shape[1]:,} data, "
                f"but these are {data.n_samples:,} × {data.n_features:,}."
            )
        return begin(data, start.loadings.T, start.factors.T)
    loadings = real_matrix("The starting loadings", start).astype(np.float64)
    if len(loadings) != data.n_samples or loadings.shape[1] > MAX_FACTORS:
        raise InputError(
            f"The starting loadings need {data.n_samples:,} rows, one per individual, and at most "
            f"{MAX_FACTORS} columns, not the shape {loadings.shape}."
        )
    if loadings.min() < 0 or loadings.max() > 1 + 1e-9 or not loadings.any(0).all():
        raise InputError("The starting loadings must be from 0 to 1, and no column may be all 0.")
    return begin(data, np.minimum(loadings.T, 1))


def _correlation(a: NDArray[np.floating], b: Floats) -> Floats:
    """K × J correlations between the columns of `a` (L × K) and of `b` (L × J). They are 0 for a constant column."""
    a, b = a - a.mean(0), b - b.mean(0)
    return _scaled(a.T @ b, np.linalg.norm(a, axis=0), np.linalg.norm(b, axis=0))


def _scaled(products: Floats, rows: Floats, columns: Floats) -> Floats:
    """`products` divided by the lengths of its `rows` and `columns`, or 0 where a length is 0."""
    lengths = np.outer(rows, columns)
    return np.divide(products, lengths, out=np.zeros(lengths.shape), where=lengths > 0)
