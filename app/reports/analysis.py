"""The layout of an analysis of genotypes, for the page and the report: its plots, tables and sentences."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from whichk.app.figures.bars import BarRow, BarsPlot
from whichk.app.figures.base import Plot
from whichk.app.figures.covariance import CovariancePlot
from whichk.app.figures.curve import GAIN, CurvePlot
from whichk.app.figures.groups import Lineup
from whichk.app.figures.loadings import LoadingsPlot
from whichk.app.figures.order import screen_lineup
from whichk.app.figures.palette import colour
from whichk.app.figures.pca import PcaPlot
from whichk.app.figures.residuals import ResidualPlot
from whichk.app.reports import (
    answer_words,
    check_words,
    diagnosis_words,
    ladder_words,
    placing_words,
    sampling,
    site_view,
    site_words,
    stand_ins,
)
from whichk.app.reports.base import Table, View, render
from whichk.app.reports.legend import legend_of, styled
from whichk.app.reports.markup import number
from whichk.app.reports.methods import methods
from whichk.app.reports.tree_view import layouts, tree_view
from whichk.core import theory
from whichk.core.analysis import Analysis
from whichk.core.analysis.diagnosis import group_means
from whichk.core.choose import CRITERIA, gains
from whichk.core.drift import describe_fit

ONE_CLUSTER_ROW = ladder_words.Rung(1, "nobody: one population", None, None, "")


class Likeness(NamedTuple):
    """A link to an Explore simulation that resembles the data, and a sentence about the settings in that link."""

    link: str
    description: str


def so_far(analysis: Analysis, bars: BarsPlot | None = None, note: str = "") -> View:
    """The top of the result while the fits are still running.

    Each K still to come has an empty row, so the layout does not jump when its fit arrives. If a bar plot is already on
    the page, pass it as `bars` and it is updated in place.
    """
    bars = bars or BarsPlot()
    feed(bars, analysis, running=True)
    legend = legend_of(bars, range(analysis.kmax))
    return render(
        "answer.html", {"ancestry": bars}, note=note, legend=legend, **_answer_context(analysis, running=True)
    )


def answer_alone(analysis: Analysis) -> str:
    """The HTML of the headline, the description of the input and the checks, for when no fit is running."""
    context = _answer_context(analysis, running=True) | {"ladder": [], "bar_rows": 0}
    return render("answer.html", {}, note="", **context).html


def feed(bars: BarsPlot, analysis: Analysis, *, running: bool = False) -> Lineup:
    """Give the bar plot a row for each K, and return the order in which it draws the individuals."""
    fits, tags, lineup = analysis.fits, marks(analysis), screen_lineup(analysis)
    if fits and analysis.cohort.labels:
        colours = _group_colours(analysis, _k_for_group_colours(analysis))
        lineup = replace(lineup, colours=[colours[name] for name in lineup.names])
    rows = {row.k: row for row in bar_rows(analysis, lineup)} if fits else {}
    ks = _ks_with_bars(analysis, running=running)
    empty = {k: BarRow(f"K = {k}", np.zeros((1, 0)), (), ", ".join(tags.get(k, ())), k) for k in ks}
    styled(bars, analysis).show(
        [rows.get(k, empty[k]) for k in ks], lineup, analysis.awaited_k if running else analysis.k
    )
    return lineup


def _ks_with_bars(analysis: Analysis, *, running: bool) -> range:
    """The Ks that get a row of bars. K = 1 gets one only if it is the K to look at."""
    chosen, last_k = (analysis.awaited_k, analysis.kmax) if running else (analysis.k, max(analysis.fits))
    return range(min(chosen, 2), last_k + 1)


def _k_for_group_colours(analysis: Analysis) -> int:
    """The K whose clusters lend their colours to the groups: the K to look at, but 2 in place of 1."""
    return max(analysis.k, min(2, max(analysis.fits)))


def _answer_context(analysis: Analysis, *, running: bool) -> dict[str, Any]:
    """The variables of the template answer.html."""
    ladder, cohort = ladder_words.ladder(analysis), analysis.cohort
    to_come = range(len(ladder) + 2, analysis.kmax + 1) if running else ()
    return {
        "nesting": placing_words.nesting(analysis),
        "caveat": answer_words.note_on_the_fit(analysis) if running else answer_words.caveat(analysis),
        "sentences": answer_words.headline(analysis),
        "ladder": [ONE_CLUSTER_ROW, *ladder] if ladder or to_come else [],
        "to_come": to_come,
        "chosen": analysis.awaited_k if running else analysis.k,
        "marks": marks(analysis),
        "support": support if len(support := analysis.answer.support if analysis.answer else {}) > 1 else {},
        "facts": check_words.what_was_read(cohort),
        "notes": cohort.notes,
        "bar_rows": len(_ks_with_bars(analysis, running=running)),
        "checks": analysis.checks and check_words.findings(analysis.checks, cohort),
        "tree": tree_view(analysis, range(1, analysis.kmax + 1)),
        "crossings": site_words.verdicts_for_the_ladder(analysis),
        "on_intervals": placing_words.on_intervals(analysis),
    }


def show(analysis: Analysis, likeness: Likeness | None = None, questions: str = "", finer_fits: str = "") -> View:
    """The whole result. `questions` and `finer_fits` are the HTML of the Your data page's buttons."""
    if not analysis.fits:
        return so_far(analysis)
    cohort, fits, selection = analysis.cohort, analysis.fits, analysis.selection
    lineup = feed(bars := BarsPlot(), analysis)
    curves = _curves(analysis)
    plots: dict[str, Plot] = {"ancestry": bars, **curves, **_residuals(analysis, lineup)}
    if analysis.spectrum and len(analysis.spectrum.values) > 1:
        plots["pca"] = PcaPlot(
            analysis.spectrum, lineup, {k: (fit.q, fit.clusters) for k, fit in fits.items() if k > 1}
        )
    if analysis.drift:
        plots["loadings"], plots["covariance"] = loadings, covariance = LoadingsPlot(), CovariancePlot()
        loadings.show(analysis.drift, lineup)
        covariance.show(analysis.drift)
    chains = analysis.sampling and sampling.lay_out(analysis.sampling, lineup.names)
    plots |= chains.plots if chains else {}
    sites = site_view.lay_out(analysis, lineup.names)
    plots |= sites.plots
    view = render(
        "analysis.html",
        plots,
        **_answer_context(analysis, running=False),
        note="",
        legend=legend_of(bars),
        residual_ks=list(analysis.residuals.by_k) if analysis.residuals else [],
        on_residuals=_residuals_caption(analysis),
        diagnosis=diagnosis_words.diagnosis(analysis),
        likeness=likeness,
        questions=questions,
        finer_fits=finer_fits,
        methods=methods(analysis),
        picks=[
            (
                selection.title(name),
                choice.pick or "–",
                diagnosis_words.difference(analysis, name),
                CRITERIA[name].assumes,
            )
            for name, choice in selection.choices.items()
        ],
        curves=curves,
        chains=chains,
        sites=sites,
        sampled_ks=analysis.sampling.comparison.ks if analysis.sampling else (),
        values=_criteria_table(analysis),
        drift=analysis.drift and describe_fit(analysis.drift, cohort.labels),
    )
    return replace(view, trees=layouts(analysis))


def marks(analysis: Analysis) -> dict[int, list[str]]:
    """The tags, such as "answer" and "ΔK", that stand beside each K on the ladder and on the bars."""
    answer, k_by_tag = analysis.answer, {}
    if answer and answer.main_k and answer.main_k != answer.k:
        k_by_tag = {"most": answer.main_k, "finest": answer.k}
    elif answer:
        k_by_tag = {"finest" if answer.shape == "gradient" else "answer": answer.k}
    k_by_tag["ΔK"] = analysis.selection.delta_k.pick
    tags = {k: [name for name in k_by_tag if k_by_tag[name] == k] for k in k_by_tag.values() if k}
    return tags | {k: [*tags.get(k, ()), stand_ins.MARK] for k in analysis.stand_ins}


def bar_rows(analysis: Analysis, lineup: Lineup) -> list[BarRow]:
    """A row of bars for each fitted K, with the individuals in the lineup's order."""
    tags, order = marks(analysis), lineup.order
    intervals = {k: (low[order], high[order]) for k, (low, high) in analysis.intervals.items()}
    return [
        BarRow(f"K = {k}", fit.q[order], fit.clusters, ", ".join(tags.get(k, ())), k, interval=intervals.get(k))
        for k, fit in analysis.fits.items()
        if k > 1 or analysis.k == 1
    ]


def _group_colours(analysis: Analysis, k: int) -> dict[str, str]:
    """A colour for each group. The group with most ancestry from a cluster takes that cluster's colour.

    The remaining groups get colours that no cluster has.
    """
    fit, labels = analysis.fits[k], analysis.cohort.labels
    means = group_means(fit.q, labels) if labels else {}
    colour_numbers: dict[str, int] = {}
    for name in sorted(means, key=lambda name: -means[name].max()):
        main_cluster = fit.clusters[means[name].argmax()]
        colour_numbers[name] = (
            max(analysis.kmax - 1, *colour_numbers.values()) + 1
            if main_cluster in colour_numbers.values()
            else main_cluster
        )
    return {name: colour(each) for name, each in colour_numbers.items()}


def _curves(analysis: Analysis) -> dict[str, Plot]:
    """The plots over K, by name: the gain in log-likelihood, and each criterion's values."""
    selection, cohort, kmax = analysis.selection, analysis.cohort, max(analysis.fits)
    noise_floor = None if cohort.loci.by_allele else theory.noise_floor(cohort.n_samples, cohort.n_snps)
    curves: dict[str, Plot] = {}
    if not selection.sampled:
        curves["gain"] = gain = CurvePlot(*GAIN, "noise floor", once=True)
        gain.show(gains(selection.loglik), ks=(2, max(kmax, 2)), level=noise_floor)
    for name, choice in selection.choices.items():
        if choice.values and name != "evanno":
            curves[name] = curve = CurvePlot(once=True)
            curve.show_criterion(name, choice, (1, kmax))
    return curves


def _residuals(analysis: Analysis, whole_lineup: Lineup) -> dict[str, Plot]:
    """A heatmap of residual correlations for each K.

    No heatmap has a finer colour scale than the one at the K before the answer, which still has real structure left to
    explain. On a finer scale, the noise at larger Ks would look like blocks.
    """
    if analysis.residuals is None:
        return {}
    rows, correlations_by_k = analysis.residuals.rows, analysis.residuals.by_k
    lineup = whole_lineup.of(rows)
    limits = {k: float(np.quantile(np.abs(correlations), 0.98)) for k, correlations in correlations_by_k.items()}
    finest_limit = limits[max(analysis.k - 1, 1)]
    return {
        f"residuals-K{k}": ResidualPlot(
            k, correlations[np.ix_(lineup.order, lineup.order)], max(limits[k], finest_limit) or 1, lineup
        )
        for k, correlations in correlations_by_k.items()
    }


def _residuals_caption(analysis: Analysis) -> str:
    if analysis.residuals is None:
        return "" if analysis.cohort.are_diploid_calls else "Residual correlation needs diploid calls."
    shown, n = len(analysis.residuals.rows), analysis.cohort.n_samples
    subset_note = (
        f" The map shows {shown:,} of the {n:,} individuals, taken evenly from the clusters." if shown < n else ""
    )
    meaning = "Residuals are near 0 where a fit is good. Red blocks mark individuals who share drift that it lacks."
    return meaning + subset_note


def _criteria_table(analysis: Analysis) -> Table:
    """The table of every criterion's value at every K, with each pick and its ties in bold."""
    selection = analysis.selection
    names = [name for name, choice in selection.choices.items() if choice.values]

    def cell(name: str, k: int) -> str:
        choice, digits = selection.choices[name], CRITERIA[name].digits
        return number(choice.values.get(k), digits) + (f" ± {e:.{digits}f}" if (e := choice.errors.get(k)) else "")

    header = ["K", "mean ln P(D)" if selection.sampled else "log-likelihood", *map(selection.title, names)]
    rows = [[str(k), number(selection.loglik.get(k)), *(cell(name, k) for name in names)] for k in analysis.fits]
    best = {name: (selection.picks[name] or 0, *selection.choices[name].ties) for name in names}
    return header, rows, [(k - 1, column) for column, name in enumerate(names, 2) for k in best[name]]
