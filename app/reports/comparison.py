"""The layout of a comparison of finished runs: Evanno's table, the curves, and the bars of each mode."""

from dataclasses import dataclass

from whichk.app.figures.bars import BarRow, BarsPlot
from whichk.app.figures.base import Plot
from whichk.app.figures.curve import CurvePlot
from whichk.app.figures.groups import Lineup
from whichk.app.figures.order import screen_lineup
from whichk.app.reports import run_words
from whichk.app.reports.base import Table, View, render
from whichk.app.reports.legend import legend_of, styled
from whichk.app.reports.markup import number
from whichk.app.reports.methods import methods
from whichk.core.analysis import Comparison
from whichk.core.choose import CRITERIA
from whichk.core.wording import counted, joined

MODES_SHOWN = 3


@dataclass(frozen=True)
class RunsPart:
    """The plots and tables of replicate runs, which the templates replicates.html and modes.html show."""

    plots: dict[str, Plot]
    curves: list[str]  # the names of the plots that are curves
    title: str  # of the table
    table: Table | None
    bars: str  # the name of the plot of the modes
    bar_rows: int  # the number of rows in that plot
    unshown: str  # a sentence on the modes that are not drawn
    estimators: Table | None  # Puechmaille's


def show(comparison: Comparison) -> View:
    selection, runs = comparison.selection, lay_out(comparison, "ancestry")
    bars = runs.plots.get("ancestry")
    return render(
        "comparison.html",
        runs.plots,
        sentences=run_words.headline(comparison),
        diagnosis=run_words.diagnosis(comparison),
        methods=methods(comparison),
        facts=run_words.what_was_read(comparison),
        notes=comparison.runs.notes,
        runs=runs,
        modes_legend=legend_of(bars) if isinstance(bars, BarsPlot) else None,
        picks=[
            (selection.title(name), choice.pick or "–", choice.reason or CRITERIA[name].assumes)
            for name, choice in selection.choices.items()
        ],
    )


def lay_out(comparison: Comparison, bars: str, where_to_find_q: str = "modes/ has their Q") -> RunsPart:
    """The plots and tables of replicate runs.

    `bars` is the name to give the plot of the modes. `where_to_find_q` ends the sentence on modes that are not drawn.
    """
    modes = comparison.modes
    plots, rows = _curves(comparison), []
    curves = list(plots)
    if modes:
        lineup = screen_lineup(comparison)
        rows = bar_rows(comparison, lineup)
        plots[bars] = plot = BarsPlot("Ancestry in each K's commonest modes (runs in the mode / all runs)")
        styled(plot, comparison).show(rows, lineup)
    hidden = [
        f"{counted(len(rest), 'mode')} at K = {k} ({counted(sum(len(mode.runs) for mode in rest), 'run')})"
        for k, k_modes in modes.items()
        if (rest := k_modes[MODES_SHOWN:])
    ]
    title = "Evanno's table" if comparison.selection.sampled else "Log-likelihoods"
    unshown = (
        f"Rarer modes are not drawn: {joined(hidden)}. summary.json lists their runs, and {where_to_find_q}."
        if hidden
        else ""
    )
    return RunsPart(plots, curves, title, _table(comparison), bars, len(rows), unshown, _estimators(comparison))


def bar_rows(comparison: Comparison, lineup: Lineup) -> list[BarRow]:
    """A row of bars for each of the commonest modes at each K. Its name gives the mode's number of runs."""
    rows, pick = [], comparison.selection.delta_k.pick
    for k, modes in comparison.modes.items():
        total = sum(len(mode.runs) for mode in modes)
        for rank, mode in enumerate(modes[: MODES_SHOWN if k > 1 or len(comparison.modes) == 1 else 0]):
            name = f"K = {k}, minor {rank} of {len(modes) - 1}" if rank else f"K = {k}"
            mark = "ΔK" if k == pick and not rank else ""
            rows.append(BarRow(f"{name} ({len(mode.runs)}/{total})", mode.q[lineup.order], range(k), mark))
    return rows


def _curves(comparison: Comparison) -> dict[str, Plot]:
    """The plots over K, by name: the runs' likelihoods, ΔK and any cross-validation error."""
    runs, selection, ks = comparison.runs, comparison.selection, (comparison.ks[0], comparison.ks[-1])
    curves: dict[str, Plot] = {}
    if selection.loglik:
        title = ("Mean ln P(D)", "ln P(D)") if selection.sampled else ("Best log-likelihood", "log-likelihood")
        curves["log-likelihood"] = curve = CurvePlot(f"{title[0]}, and each run's", title[1], once=True)
        curve.show(selection.loglik, ks=ks, replicates=runs.logliks, from_zero=False)
    if runs.marginal_likelihoods:
        curves["marginal-likelihood"] = curve = CurvePlot(
            "Marginal likelihood per call", "marginal likelihood", once=True
        )
        replicates = runs.by_k(lambda run: run.marginal_likelihood)
        curve.show(runs.marginal_likelihoods, ks=ks, replicates=replicates, from_zero=False)
    for name in (selection.delta_k_name, "cv"):
        if selection.choices[name].values:
            curves[name] = curve = CurvePlot(once=True)
            curve.show_criterion(name, selection.choices[name], ks)
    return curves


def _table(comparison: Comparison) -> Table | None:
    """Evanno's table for a sampler's runs, or the best log-likelihoods and Δ(K) for an optimiser's."""
    selection, ks = comparison.selection, list(comparison.replicates)
    if not ks:
        return None
    if selection.sampled:
        header, digits = ["K", "runs", "mean L(K)", "sd", "L′(K)", "|L″(K)|", "Evanno's ΔK"], (0, 0, 2, 4, 2, 2, 3)
        rows = [list(map(number, row.values(), digits)) for row in comparison.evanno_table()]
    else:
        header, delta = ["K", "runs", "best L(K)", "Δ(K)"], selection.delta_k.values
        runs = comparison.replicates
        rows = [[str(k), str(runs[k].runs), number(selection.loglik[k], 2), number(delta.get(k), 2)] for k in ks]
    pick_by_column = {len(header) - 1: selection.delta_k.pick}
    if errors := selection.choices["cv"].values:
        header, rows = (
            [*header, "CV error"],
            [[*row, number(errors.get(k), 5)] for k, row in zip(ks, rows, strict=True)],
        )
        pick_by_column[len(header) - 1] = selection.picks["cv"]
    return header, rows, [(ks.index(k), column) for column, k in pick_by_column.items() if k in ks]


def _estimators(comparison: Comparison) -> Table | None:
    """The table of Puechmaille's estimators, if the runs have labels."""
    if not (estimators := comparison.estimators) or not estimators.by_k:
        return None
    rows = [[name, *map(str, counts.values()), str(estimators.picks[name])] for name, counts in estimators.by_k.items()]
    header = ["", *(f"K = {k}" for k in comparison.modes), "estimate"]
    return header, rows, [(row, len(header) - 1) for row in range(len(rows))]
