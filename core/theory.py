"""What theory says of ΔK: the paper's divergences, the gains they predict, and three phase boundaries."""

import itertools
from collections.abc import Callable, Mapping
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import entr, ndtr

from whichk.core.data.genotypes import Genotypes
from whichk.core.simulation.scenario import f_out
from whichk.core.simulation.settings import F_ROOT_RANGE as F_ROOT_RANGE
from whichk.core.simulation.settings import F_SUB_RANGE as F_SUB_RANGE
from whichk.core.simulation.snps import ROOT_RANGE, drifted

Array = NDArray[np.float64]

SMALL_DRIFT_BOUNDARY = 0.75  # Theorem 2, as F_root / F_sub


def _entropy(p: Array) -> Array:
    return entr(p) + entr(1 - p)


def divergence(p: Array, weights: ArrayLike | None = None) -> float:
    """Σ over the rows of `p` (populations × L) of weight × mean KL(row ‖ their weighted mean).

    With unit weights this is the paper's D31 for three rows, and its D32 for two.
    """
    w = np.ones(len(p)) if weights is None else np.asarray(weights, float)
    return float(w.sum() * _entropy((w @ p / w.sum()).clip(0, 1)).mean() - w @ _entropy(p).mean(1))


def model_divergences(f_root: float, f_sub: float) -> tuple[float, float]:
    """D31 and D32 of the nested model (equations 6–9) with infinitely many SNPs, by quadrature."""
    scores, w = np.polynomial.hermite_e.hermegauss(12)
    u, w = ndtr(scores), w / w.sum()
    nodes, w_root = np.polynomial.legendre.leggauss(3)
    # The model is symmetric about ½, so half of the root's range will do.
    root = (ROOT_RANGE[0] + (nodes + 1) / 2 * (0.5 - ROOT_RANGE[0]))[:, None]
    outgroup = drifted(root, f_out(f_root, f_sub), u)
    sister = drifted(drifted(root, f_root, u)[..., None], f_sub, u)
    sisters = sister[..., None] + sister[..., None, :]

    def mean_entropy(p: Array) -> float:
        value = _entropy(p.clip(0, 1))
        while value.ndim > 1:
            value = value @ w
        return float(value @ w_root / 2)

    apart = 2 * mean_entropy(sister)
    pooled = 3 * mean_entropy((sisters[..., None] + outgroup[:, None, None, None]) / 3)
    return pooled - apart - mean_entropy(outgroup), 2 * mean_entropy(sisters / 2) - apart


def noise_floor(n_samples: int, n_snps: int) -> float:
    """The log-likelihood gained by a cluster that fits only noise, for unlinked SNPs and unrelated individuals."""
    return (n_samples**0.5 + n_snps**0.5) ** 2 / 2


def finite_gain(gain: ArrayLike, n_samples: int, n_snps: int) -> Array:
    """The log-likelihood that a cluster gains in a finite sample, if it would gain `gain` without noise.

    This formula is whichk's own heuristic, from the spiked random-matrix model, and is not a result of the paper.
    """
    theta = np.maximum(2 * np.asarray(gain, float), (n_samples * n_snps) ** 0.5)
    return (theta + n_samples) * (theta + n_snps) / (2 * theta)


def ideal_gains(data: Genotypes) -> dict[int, float] | None:
    """For a simulated sample, the gain from K − 1 to K without noise, for K up to the true one.

    A gain is the log-likelihood lost by merging the two closest clusters: G₃ = mNL·D32/3 and G₂ = mNL(D31 − D32)/3 in
    the paper's scenario. The result is None with admixed groups or unequal sizes, where the best fit of K − 1 is not
    such a merger. It is also None for markers with many alleles, which these divergences do not describe.
    """
    if data.truth is None or (data.loci is not None and data.loci.by_allele):
        return None
    scenario, p = data.truth.scenario, data.truth.p
    is_mixed = any(len(group.mix) > 1 for group in scenario.groups)
    if is_mixed or len(scenario.groups) != len(p) or len({group.weight for group in scenario.groups}) > 1:
        return None
    copies = data.ploidy * np.bincount(data.truth.group) @ scenario.group_q
    clusters = list(zip(copies, p, strict=True))
    gains = {}
    while len(clusters) > 1:
        cost, i, j = min(
            (divergence(np.array([a[1], b[1]]), [a[0], b[0]]), i, j)
            for (i, a), (j, b) in itertools.combinations(enumerate(clusters), 2)
        )
        gains[len(clusters)] = cost * data.n_snps
        (n_b, p_b), (n_a, p_a) = clusters.pop(j), clusters.pop(i)
        clusters.append((n_a + n_b, (n_a * p_a + n_b * p_b) / (n_a + n_b)))
    return gains


def predicted_gains(ideal: Mapping[int, float], kmax: int, n_samples: int, n_snps: int) -> dict[int, float]:
    """The finite-sample gain for each K from 2 to `kmax`. Past the true K it is the noise floor."""
    return {k: float(finite_gain(ideal.get(k, 0.0), n_samples, n_snps)) for k in range(2, kmax + 1)}


def exact_boundary(f_sub: ArrayLike) -> Array:
    """F_root / F_sub where D32 = D31/3 (Theorem 1). Above it ΔK picks 2, however many data there are."""
    return _crossing(f_sub, lambda d31, d32: d31 / 3 - d32)


def finite_boundary(f_sub: ArrayLike, n_samples: int, n_snps: int, ploidy: int = 2) -> Array:
    """F_root / F_sub where the predicted Δ(2) overtakes Δ(3); NaN if Δ(2) leads even with F_root near 0."""

    def lead(d31: Array, d32: Array) -> Array:
        scale = ploidy * n_samples * n_snps / 3
        second, third = (finite_gain(scale * d, n_samples, n_snps) for d in (d31 - d32, d32))
        return (second - third) - (third - noise_floor(n_samples, n_snps)) + 1e-6

    return _crossing(f_sub, lead)


def _crossing(f_sub: ArrayLike, lead: Callable[[Array, Array], Array]) -> Array:
    """For each F_sub, the ratio at which `lead(D31, D32)` first turns positive."""
    f_sub = np.atleast_1d(np.asarray(f_sub, float))
    ratios = np.geomspace(0.01, 1, 41)
    log_root = np.log(f_sub[:, None] * ratios)
    log_sub = np.broadcast_to(np.log(f_sub)[:, None], log_root.shape)
    leads = lead(*(np.exp(spline(log_root, log_sub, grid=False)) for spline in _divergence_splines()))
    after = (leads > 0).argmax(1)
    rows = np.arange(len(f_sub))
    low, high = leads[rows, after - 1], leads[rows, after]
    with np.errstate(invalid="ignore", divide="ignore"):
        ratio = ratios[after - 1] + (ratios[after] - ratios[after - 1]) * low / (low - high)
    return np.where(after > 0, ratio, np.nan)


@cache
def _divergence_splines() -> list[Callable[..., Array]]:
    """log D31 and log D32 as smooth functions of log F_root and log F_sub, so that a boundary is quick to compute."""
    from scipy.interpolate import RectBivariateSpline

    roots, subs = np.geomspace(1e-5, F_SUB_RANGE[1], 15), np.geomspace(*F_SUB_RANGE, 10)
    table = np.log([[model_divergences(root, sub) for sub in subs] for root in roots])
    return [RectBivariateSpline(np.log(roots), np.log(subs), table[..., i]) for i in range(2)]
