"""The line under a result's bars, which names each colour and offers to draw the intervals."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from whichk.app.figures.bars import BarsPlot
from whichk.app.figures.clusters import cluster_names, legend
from whichk.app.figures.palette import colour
from whichk.core.analysis.figure import FigureChoices
from whichk.core.analysis.store import Result


class Legend(NamedTuple):
    entries: list[tuple[str, str]]  # each cluster's name and colour
    hatched: bool | None  # whether the intervals are drawn as hatching; None where the result has no intervals


def on_screen(choices: FigureChoices) -> tuple[object, ...]:
    """The choices for the printed figure that the page and the report follow too."""
    return choices.order, choices.regions, choices.cluster_names, choices.intervals, choices.outgroup


def styled(bars: BarsPlot, result: Result) -> BarsPlot:
    """Give the plot the user's cluster names and choice of hatching. Call this before `bars.show`."""
    bars.cluster_names, bars.hatched = cluster_names(result, result.figure, []), result.figure.intervals
    return bars


def legend_of(bars: BarsPlot, numbers: Iterable[int] = (), defaults: Mapping[int, str] | None = None) -> Legend:
    """The legend of the clusters with these `numbers`, or else of all clusters in the plot.

    `defaults` has names for clusters that the user has not named.
    """
    texts = legend(numbers or bars.clusters, {**(defaults or {}), **bars.cluster_names})
    has_intervals = any(row.interval for row in bars.chart.rows)
    return Legend([(text, colour(number)) for number, text in texts.items()], bars.hatched if has_intervals else None)
