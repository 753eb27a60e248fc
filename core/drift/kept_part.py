"""Fit drift without the individuals and loci that the checks set aside, and then place them on that fit."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.genotypes import Genotypes
from whichk.core.data.spectrum import Spectrum, spectrum
from whichk.core.drift.cluster_start import ClusterStart
from whichk.core.drift.dense import Floats
from whichk.core.drift.fit import DriftFit, fit_drift
from whichk.core.drift.operator import inner_products
from whichk.core.drift.prepared import counts_of, is_large, prepare_drift
from whichk.core.runtime.scheduler import checkpoint, working


def fit_kept_part(
    data: Genotypes,
    rows: NDArray[np.bool_],
    loci: NDArray[np.bool_],
    start: str | ClusterStart = "tree",
    *,
    axes: Spectrum | None = None,
    **options: Any,
) -> DriftFit:
    """`fit_drift` with `options`, on the flagged `rows` and `loci`. `axes` holds the principal components of `data`.

    The other individuals are then placed: by their ancestry proportions if the fit has kept a tree of clusters, and
    otherwise on the factors. The other loci are fitted to the loadings. So the result has a row for everybody and for
    every locus, but its variances, covariance and ELBO come from the flagged part alone.
    """
    if rows.all() and loci.all():
        return fit_drift(prepare_drift(data, axes=axes), start=start, **options)
    with working():
        part = data.take(samples=None if rows.all() else rows, loci=None if loci.all() else loci)
        of_part = start if isinstance(start, str) else replace(start, ancestry=start.ancestry[rows])
        components = (axes or spectrum(data)).vectors[rows] if is_large(part) else None
        fit = fit_drift(prepare_drift(part, components=components), start=of_part, **options)
        del part
        y, columns = counts_of(data), np.repeat(loci, np.diff(data.loci.edges))
        sigma = np.linalg.inv(fit.loadings.T @ fit.loadings / fit.noise_variance + np.diag(1 / fit.prior_variances))
        loadings = np.zeros((data.n_samples, len(sigma)))
        factors = np.zeros((len(sigma), data.n_columns), fit.factors.dtype)
        loadings[rows], factors[:, columns] = fit.loadings, fit.factors.T
        weights = sigma @ loadings.T / fit.noise_variance  # of the individuals, in each factor's posterior mean
        if isinstance(start, ClusterStart) and fit.clades is not None:
            loadings[~rows] = start.loadings.T[~rows]
        elif not rows.all():
            moments = inner_products(factors) + columns.sum() * sigma
            loadings[~rows] = _placed(fit.loadings, moments, y.project(factors).T[~rows])
        if not loci.all():
            factors[:, ~columns] = y.combine(weights)[:, ~columns]
    return replace(fit, loadings=loadings, factors=factors.T, set_aside=(int((~rows).sum()), int((~loci).sum())))


def _placed(fitted: Floats, moments: Floats, products: Floats) -> Floats:
    """The loadings in [0, 1] with the least expected residual, from E[FᵀF] and each new individual's row of YF.

    A factor that all `fitted` individuals carry in full is the root, which the new ones carry too.
    """
    from scipy.optimize import lsq_linear

    loadings, free = np.ones(products.shape), fitted.min(0) < 1 - 1e-9
    if free.any():
        root = np.linalg.cholesky(moments[np.ix_(free, free)])
        targets = np.linalg.solve(root, (products - moments[~free].sum(0))[:, free].T).T
        for row, target in zip(loadings, targets, strict=True):
            checkpoint()
            row[free] = lsq_linear(root.T, target, (0, 1), method="bvls").x.clip(0, 1)
    return loadings
