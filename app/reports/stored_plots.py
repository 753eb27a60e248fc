"""The plots of a folder that `whichk drift` or `whichk sweep` wrote. `load` does not open such folders."""

import csv
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from whichk.app.figures.base import Plot
from whichk.app.figures.groups import line_up
from whichk.app.figures.tree import Tree, implied
from whichk.app.reports import drift
from whichk.core.analysis.summary_file import SUMMARY
from whichk.core.drift import DriftFit, implied_tree
from whichk.core.errors import InputError
from whichk.core.io.text import unguarded
from whichk.core.sweep import table as sweep_table


def stored_plots(folder: Path, criterion: str) -> dict[str, Plot | Tree]:
    try:
        return _sweep(folder, criterion) if (folder / "sweep.csv").is_file() else _drift(folder)
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{folder.name} is not whole: {Path(error.filename).name} is missing.") from None
    except (ValueError, KeyError, TypeError, IndexError):
        raise InputError(f"The results in {folder.name} are cut off or damaged. Copy them again.") from None


def drift_plots(fit: DriftFit, samples: Sequence[str], labels: Sequence[str] | None) -> dict[str, Plot | Tree]:
    lineup = line_up(samples, labels, None if labels else fit.loadings)
    tree = implied(implied_tree(fit, labels), lineup)
    return {**drift.plots(fit, lineup), **({"tree": tree} if tree else {})}


def _drift(folder: Path) -> dict[str, Plot | Tree]:
    summary = json.loads((folder / SUMMARY).read_bytes())
    with (folder / "loadings.csv").open(encoding="utf-8-sig", newline="") as file:
        samples, groups, *columns = zip(*list(csv.reader(file))[1:], strict=True)
    k, ascent = len(columns), summary.get("ascent", {})
    fit = DriftFit(
        loadings=np.array(columns, float).T,
        factors=np.loadtxt(folder / "factors.csv", delimiter=",", skiprows=1, ndmin=2),
        trace=np.array(ascent.get("trace", ())),
        penalties=tuple(ascent.get("penalties", ())),
        stage_starts=tuple(ascent.get("stage_starts", ())),
        tolerance=ascent.get("tolerance", 0),
        empty=np.array(summary.get("empty", [False] * k)),
        start=summary.get("start", summary["settings"]["start"]),
        clades=np.array(summary["clades"], bool) if summary.get("clades") else None,
        true_correlation=None,
        **{name: summary[name] for name in ("elbo", "converged", "noise_variance")},
        **{name: np.array(summary[name]) for name in ("prior_variances", "covariance")},  # type: ignore[arg-type]
    )
    return drift_plots(fit, samples, list(map(unguarded, groups)) if any(groups) else None)


def _sweep(folder: Path, criterion: str) -> dict[str, Plot | Tree]:
    from whichk.app.reports import sweep  # it needs HoloViews

    return {**sweep.show(*sweep_table.load(folder), criterion).plots}
