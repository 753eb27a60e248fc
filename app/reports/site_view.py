"""The map, the plots of distance, and the tables of groups and individuals, laid out for sites.html."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from whichk.app.figures.base import Plot
from whichk.app.figures.clusters import cluster_names
from whichk.app.figures.distance import DistancePlot, distances
from whichk.app.figures.group_fst import GroupFstPlot, heatmap
from whichk.app.figures.map_plot import MapPlot
from whichk.app.figures.order import screen_lineup
from whichk.app.figures.site_map import SiteMap, site_map
from whichk.app.reports import site_words
from whichk.app.reports.markup import number
from whichk.core.analysis import Analysis, site_tables
from whichk.core.errors import InputError

MAP, DISTANCE, GROUP_FST = "map", "distance", "group_fst"
MOST_ROWS = 600  # the most rows of a table on the page; the results folder has whole tables

Rows = list[list[str]]


class Distance(NamedTuple):
    """One plot of genetic against geographic distance, with its caption."""

    name: str  # of its plot
    ks: list[int]  # the rows of the ladder that show it
    caption: str


class Sites(NamedTuple):
    """The values that the template sites.html shows."""

    plots: dict[str, Plot]
    map_shape: float  # the map's height over its width
    on_map: str  # the map's caption
    distances: list[Distance]
    findings: list[str]
    groups: Rows  # each group's diversity
    copies: str  # the gene copies to which allelic richness was rarefied
    pairs: Rows  # F_ST between groups. This table and the next are empty if they would exceed `MOST_ROWS`
    individuals: Rows


def plot_for_print(analysis: Analysis, name: str) -> Plot:
    """The map, the plot of distances or the groups' F_ST, with the choices of the result's figure.

    If the figure has several Ks, the plot takes the headline's K if that is among them, and otherwise the last.
    """
    ks, geography, groups = analysis.figure.k, analysis.geography, analysis.groups
    k = analysis.k if analysis.k in ks or not ks else ks[-1]
    if name == GROUP_FST:
        if not (cells := groups and heatmap(groups, screen_lineup(analysis).names)):
            raise InputError("This result has no F_ST between groups. Fit genotypes with two or more labelled groups.")
        return GroupFstPlot(cells)
    if not analysis.cohort.coordinates:
        raise InputError(f"This result has no coordinates, and so no plot {name!r}. Fit it with --coordinates.")
    if name == MAP:
        return _map(analysis, [k], k)[0]
    if not geography:
        raise InputError(site_words.without_distances(analysis))
    (plot := DistancePlot()).show(distances(geography, k))
    return plot


def _map(analysis: Analysis, ks: Iterable[int], chosen: int) -> tuple[MapPlot, SiteMap]:
    cohort, fits = analysis.cohort, {k: (analysis.fits[k].q, analysis.fits[k].clusters) for k in ks}
    assert cohort.coordinates
    chart = site_map(cohort.coordinates, fits, cohort.samples, cohort.labels)
    (plot := MapPlot(degrees=chart.degrees)).show(chart, chosen, cluster_names(analysis, analysis.figure, []))
    return plot, chart


def lay_out(analysis: Analysis, order: Sequence[str]) -> Sites:
    """The section on sites, groups and individuals. `order` has the groups in their order under the bars."""
    plots: dict[str, Plot] = {}
    shape, on_map, distance_plots, geography, groups = 0.0, [], [], analysis.geography, analysis.groups
    if analysis.cohort.coordinates:
        plots[MAP], chart = _map(analysis, analysis.fits, analysis.k)
        shape = chart.shape
        on_map = [
            "Sites that are close together share a pie." * chart.pooled,
            "A pie that had to move aside has a line to its site." * bool(chart.moved.any()),
            site_words.on_correlation(geography) if geography else site_words.without_distances(analysis),
        ]
    if geography:
        unjudged = [k for k in analysis.fits if not geography.step(k)]
        for step, ks in [*((step, [step.k]) for step in geography.steps), (None, unjudged)]:
            name = DISTANCE if analysis.k in ks else f"{DISTANCE}-K{step.k}" if step else f"{DISTANCE}-all"
            plots[name] = plot = DistancePlot()
            plot.show(distances(geography, step.k if step else None))
            distance_plots.append(Distance(name, ks, site_words.on_step(step, geography.unit) if step else ""))
    if groups and (cells := heatmap(groups, order)):
        plots[GROUP_FST] = GroupFstPlot(cells)
    place = {name: index for index, name in enumerate(order)}
    has_few_pairs = groups and groups.fst is not None and groups.fst.size / 2 <= MOST_ROWS
    has_few_individuals = analysis.individuals and analysis.cohort.n_samples <= MOST_ROWS
    return Sites(
        plots,
        shape,
        " ".join(filter(None, on_map)),
        distance_plots,
        [*site_words.on_groups(analysis), *site_words.on_individuals(analysis)],
        _cells(sorted(site_tables.group_rows(groups), key=lambda row: place[row[0]])) if groups else [],
        site_words.rarefied_copies(analysis),
        _cells(site_tables.group_fst_rows(groups)) if groups and has_few_pairs else [],
        _cells(site_tables.individual_rows(analysis)) if has_few_individuals else [],
    )


def _cells(rows: Iterable[Sequence[Any]]) -> Rows:
    return [[str(cell) if isinstance(cell, str | int) else number(cell, 3) for cell in row] for row in rows]
