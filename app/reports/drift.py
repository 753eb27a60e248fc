"""A drift fit as files and a report."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from whichk.app.figures.base import Plot
from whichk.app.figures.covariance import CovariancePlot
from whichk.app.figures.elbo import ElboPlot
from whichk.app.figures.groups import Lineup, line_up
from whichk.app.figures.loadings import LoadingsPlot
from whichk.app.figures.models import sketching
from whichk.app.figures.tree import implied, implied_svg
from whichk.app.reports.base import REPORT, render, write_report
from whichk.core.analysis.summary_file import SUMMARY, write_summary
from whichk.core.drift import DriftFit, describe_fit, implied_tree
from whichk.core.io import write_csv
from whichk.core.wording import counted

FILES = ("loadings.csv", "factors.csv", SUMMARY, REPORT)
# The fields of a `DriftFit` that the plot of its ELBO needs, which summary.json keeps.
ASCENT = ("trace", "penalties", "stage_starts", "tolerance")


def plots(fit: DriftFit, lineup: Lineup) -> dict[str, Plot]:
    loadings, covariance, elbo = LoadingsPlot(), CovariancePlot(), ElboPlot()
    loadings.show(fit, lineup)
    covariance.show(fit)
    if not len(fit.trace):  # release 0.1.0 did not store the ELBO's trace
        return {"loadings": loadings, "covariance": covariance}
    elbo.show(fit)
    return {"loadings": loadings, "covariance": covariance, "elbo": elbo}


def write(
    fit: DriftFit,
    samples: Sequence[str],
    labels: Sequence[str] | None,
    notes: Sequence[str],
    folder: Path,
    name: str,
    settings: Mapping[str, object],
) -> None:
    """Write a drift fit's loadings, factors, summary and report into an empty folder."""
    (n, k), n_features = fit.loadings.shape, len(fit.factors)
    columns, sentences = [f"factor_{i + 1}" for i in range(k)], describe_fit(fit, labels)
    rows = zip(samples, labels or [""] * n, fit.loadings.round(6).tolist(), strict=True)
    write_csv(
        folder / "loadings.csv", ["sample", "group", *columns], ([sample, group, *row] for sample, group, row in rows)
    )
    np.savetxt(folder / "factors.csv", fit.factors, fmt="%.7g", delimiter=",", header=",".join(columns), comments="")
    summary = {
        "n_samples": n,
        "n_snps": n_features,
        "n_factors": k,
        "elbo": fit.elbo,
        "converged": fit.converged,
        "prior_variances": fit.prior_variances.tolist(),
        "noise_variance": fit.noise_variance,
        "covariance": fit.covariance.tolist(),
        "empty": fit.empty.tolist(),
        "start": fit.start,
        "clades": None if fit.clades is None else fit.clades.tolist(),
        "held": fit.held,
        "ascent": {name: np.asarray(getattr(fit, name)).tolist() for name in ASCENT},
        "description": sentences,
        "notes": notes,
        "settings": settings,
    }
    write_summary(folder, summary)

    lineup = line_up(samples, labels, None if labels else fit.loadings)
    view = render(
        "drift.html",
        sketching()(plots)(fit, lineup),
        summary=f"{counted(k, 'drift factor')}, with an ELBO of {fit.elbo:,.1f}.",
        sentences=sentences,
        facts=f"{n:,} rows × {n_features:,} columns.",
        notes=notes,
        tree=implied_svg(implied(implied_tree(fit, labels), lineup)),
    )
    write_report(folder, name, view, settings)
