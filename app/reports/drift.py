"""A drift fit as files and a report."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from whichk.app.figures.covariance import CovariancePlot
from whichk.app.figures.elbo import ElboPlot
from whichk.app.figures.groups import Lineup, line_up
from whichk.app.figures.loadings import LoadingsPlot
from whichk.app.figures.tree import tree_svg
from whichk.app.reports.base import View, card, notes_card, write_report, write_summary
from whichk.app.reports.markup import bullets
from whichk.core.drift import DriftFit, describe_fit, implied_tree
from whichk.core.io import write_csv
from whichk.core.simulation.scenario import Scenario

FILES = ("loadings.csv", "factors.csv", "summary.json", "report.html")


def implied_svg(tree: Scenario | None, lineup: Lineup) -> str:
    if tree is None:
        return '<p class="small">These loadings imply no tree.</p>'
    return tree_svg(tree, dict(zip(lineup.names, lineup.colours, strict=True)), rows=4, unit="variance")


def write(
    fit: DriftFit,
    samples: Sequence[str],
    labels: Sequence[str] | None,
    notes: Sequence[str],
    folder: Path,
    name: str,
    settings: Mapping[str, object],
) -> None:
    (n, k), n_features = fit.loadings.shape, len(fit.factors)
    columns, sentences = [f"factor_{i + 1}" for i in range(k)], describe_fit(fit, labels)
    rows = zip(samples, labels or [""] * n, fit.loadings.round(6).tolist(), strict=True)
    write_csv(
        folder / "loadings.csv",
        ["sample", "group", *columns],
        ([who, group, *row] for who, group, row in rows),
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
        "description": sentences,
        "notes": notes,
    }
    write_summary(folder, summary, settings)

    lineup = line_up(samples, labels, None if labels else fit.loadings)
    loadings, covariance, elbo = LoadingsPlot(), CovariancePlot(), ElboPlot()
    loadings.show(fit, lineup, 160)
    covariance.show(fit)
    elbo.show(fit)
    view = View()
    view.headline(f"{k} drift factor{'s' * (k > 1)}, with an ELBO of {fit.elbo:,.1f}.")
    view.row(
        card("What the fit shows", bullets(sentences), "double"),
        notes_card(f"{n:,} rows × {n_features:,} columns.", notes),
    )
    view.row(view.plot("loadings", loadings))
    tree = card("The tree that the loadings imply", implied_svg(implied_tree(fit, labels), lineup))
    view.row(view.plot("covariance", covariance), view.plot("elbo", elbo), tree)
    write_report(folder, name, view, settings)
