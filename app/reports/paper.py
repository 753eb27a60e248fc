"""`figure`: a result's plots as Matplotlib figures for print.

Bokeh is imported only for the plots that the page shows too.
"""

import re
import warnings
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whichk.app.figures.clusters import cluster_names, legend
from whichk.app.figures.order import sides
from whichk.app.figures.paper import arrangement
from whichk.app.figures.paper.ancestry import ancestry
from whichk.app.figures.paper.sheet import Paper
from whichk.app.reports.tree_paper import tree_figure
from whichk.core.analysis.figure import FigureChoices
from whichk.core.analysis.result import Analysis
from whichk.core.analysis.store import Result, load
from whichk.core.drift import DriftFit
from whichk.core.errors import InputError
from whichk.core.wording import joined

if TYPE_CHECKING:
    from whichk.app.figures.base import Plot
    from whichk.app.figures.tree import Tree

ANCESTRY, TREE = "ancestry", "tree"
TREES = re.compile(r"tree(?:-K(\d{1,2}))?")  # beside the bars, or one K's alone
# For each plot of sites or groups, the ancestry figure's choices that apply to it too.
SITE_PLOTS = {"map": {"k", "cluster_names"}, "distance": {"k"}, "group_fst": {"order"}}
# The choices that arrange the ancestry figure. Other plots ignore them, with the exceptions in `SITE_PLOTS`.
ANCESTRY_ONLY = (
    "k",
    "order",
    "regions",
    "sort",
    "modes",
    "references",
    "cluster_names",
)
SWEEP, FACTORS = "sweep.csv", "factors.csv"  # the files that identify the folder of a sweep, and of a drift fit

Source = Result | dict[str, "Plot | Tree"]


def figure(result: Result | DriftFit | str | PathLike[str], name: str = ANCESTRY, **choices: Any) -> Paper:
    """One of a result's plots as a Matplotlib figure. `result` may also be the path of its folder or zip.

    `choices` are the fields of `FigureChoices`, and overrule those that are saved with the result. The figure's
    `choices` are all that it was drawn with, and its `notes` say what was passed over.
    """
    notes: list[str] = []
    source = opened(result)
    paper = draw(source, name, merged_choices(source, applicable_choices(source, name, choices, notes), notes), notes)
    if paper.texts_without_font:
        warnings.warn(paper.boxes(), stacklevel=2)
    return paper


def plot_names(result: Result | DriftFit | str | PathLike[str]) -> list[str]:
    """The names that `figure` takes for this result."""
    return list(plots_of(opened(result)))


def opened(result: Result | DriftFit | str | PathLike[str], criterion: str = "delta_k") -> Source:
    """Load a result, or the plots of a drift fit or a sweep.

    `criterion` names the criterion that a sweep's maps show.
    """
    if isinstance(result, Result):
        return result
    if not isinstance(result, DriftFit | str | PathLike):
        raise InputError(f"A figure needs a result, such as that of analyse, and not a {type(result).__name__}.")
    if not isinstance(result, DriftFit) and not any((Path(result) / name).is_file() for name in (SWEEP, FACTORS)):
        return load(result)
    from whichk.app.reports.stored_plots import drift_plots, stored_plots

    if isinstance(result, DriftFit):
        return drift_plots(result, [""] * len(result.loadings), None)
    return stored_plots(Path(result), criterion)


def plots_of(source: Source) -> dict[str, "Plot | Tree"]:
    """Every plot and tree that the source has, by name."""
    from whichk.app.reports.results import show

    if isinstance(source, dict):
        return source
    view = show(source)
    beside_bars = {TREE: next(reversed(view.trees.values()))} if view.trees else {}
    return {**view.plots, **beside_bars, **view.trees}


def applicable_choices(source: Source, name: str, changes: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    """The changed choices that apply to the plot `name`. A note is added to `notes` about the others."""
    is_tree = isinstance(source, Analysis) and TREES.fullmatch(name)
    if name == ANCESTRY or (is_tree and name == TREE):
        return changes
    inapplicable = {*ANCESTRY_ONLY, "outgroup"} - ({"cluster_names", "outgroup"} if is_tree else set())
    inapplicable -= _choices_of_site_plot(source, name)
    if ignored := [key for key in changes if key in inapplicable or (key == "colours" and isinstance(source, dict))]:
        notes.append(f"The plot {name} does not follow {joined(ignored)}: only the ancestry figure does.")
    return {key: value for key, value in changes.items() if key not in ignored}


def _choices_of_site_plot(source: Source, name: str) -> set[str]:
    """Which of `ANCESTRY_ONLY` also apply to the map, the plot of distances or the groups' F_ST.

    The set is empty for any other plot.
    """
    return SITE_PLOTS.get(name, set()) if isinstance(source, Analysis) else set()


def merged_choices(source: Source, changes: dict[str, Any], notes: list[str], *, afresh: bool = False) -> FigureChoices:
    """The result's saved choices, or with `afresh` the defaults, updated with these changes."""
    result = None if isinstance(source, dict) else source
    start = arrangement.saved_choices(result, notes) if result and not afresh else FigureChoices()
    return arrangement.chosen(result, start, changes, notes)


def draw(source: Source, name: str, choices: FigureChoices, notes: list[str]) -> Paper:
    """Draw the plot `name` for print. Remarks for the user are added to `notes`, and to the figure's own notes."""
    result = None if isinstance(source, dict) else source
    colours = arrangement.cluster_colours(result, choices, notes) if result else {}
    if result and name == ANCESTRY:
        regions = dict(choices.regions) or (sides(result) if choices.references else {})
        (rows, lineup), names = arrangement.arrange(result, choices, notes), cluster_names(result, choices, notes)
        cluster_legend = legend((number for row in rows for number in row.clusters), names) if names else {}
        paper = ancestry(rows, lineup, choices, colours, regions, cluster_legend)
    elif isinstance(result, Analysis) and (match := TREES.fullmatch(name)):
        paper = tree_figure(replace(result, figure=choices), int(match[1]) if match[1] else None, colours, notes)
    else:
        from whichk.app.figures.paper.plots import on_paper
        from whichk.app.figures.paper.tree import tree_on_paper
        from whichk.app.figures.tree import Tree

        if isinstance(result, Analysis) and _choices_of_site_plot(result, name):
            from whichk.app.reports.site_view import plot_for_print

            plots: dict[str, Plot | Tree] = {name: plot_for_print(replace(result, figure=choices), name)}
        else:
            plots = plots_of(source)
        if name not in plots:
            raise InputError(f"This result has no plot called {name!r}. It has {joined(plots or ['none'])}.")
        if isinstance(plot := plots[name], Tree):
            paper = tree_on_paper(plot, choices)
        else:
            paper = on_paper(plot.for_print((choices.pc_x, choices.pc_y, choices.pc_k)), choices, colours)
    paper.notes[:0] = notes
    return paper
