"""Explore's plots of individuals, with the relatives and the missing calls marked."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bokeh import models
from numpy.typing import NDArray

from whichk.app.figures.bars import BarRow, BarsPlot
from whichk.app.figures.base import GREY, Components, Role, floats, source
from whichk.app.figures.chart import Chart
from whichk.app.figures.groups import Lineup
from whichk.app.figures.loadings import LoadingsPlot

STRIP = 0.7  # a strip's height, as a share of a row of bars
DARK, PALE, BLANK = -1, -2, -3  # in print the strips are rows of bars, with these cluster numbers
STRIP_TINTS = {DARK: Role.INK.value[0], PALE: GREY, BLANK: "#ffffff"}


def _set_if_changed(data: models.ColumnDataSource, **columns: Any) -> None:
    """Set a table's columns only if they have changed, which saves sending them to the browser."""
    if not all(np.array_equal(values, data.data[name]) for name, values in columns.items()):
        data.data = columns


class MarkedBars(BarsPlot):
    """Bars with two strips above them: a line spanning each family, and each individual's share of missing calls."""

    def __init__(self) -> None:
        super().__init__()
        self.top = 0.0
        self.printed_strips: list[BarRow] = []
        self.model.min_border_left = 64  # for the names, which take no room of their own
        self.families, self.gaps, self.names = source("x0", "x1", "y"), source("xs", "ys"), source("y", "text")
        self.write(self.names, x=0, x_offset=-5, text_align="right", overlay=True)
        self.draw(models.Segment, self.families, x0="x0", x1="x1", y0="y", y1="y", line_color=Role.INK, line_width=4)
        self.draw(models.Patches, self.gaps, fill_color=GREY, line_color=None)

    def for_print(self, components: Components | None = None) -> Chart:
        chart = super().for_print()
        chart.rows, chart.strip_colours = [*self.printed_strips, *chart.rows], STRIP_TINTS
        return chart

    def span(self, x: tuple[float, float], y: tuple[float, float]) -> None:
        super().span(x, (y[0], self.top))

    def show_marked(
        self, rows: Sequence[BarRow], lineup: Lineup, family: NDArray[np.intp], missing: NDArray[np.float64]
    ) -> None:
        """Draw the bars and both strips. `family` has a number that siblings share, or −1 for the unrelated.

        Siblings must be neighbours in the lineup. `missing` is each individual's share of missing calls.
        """
        n, (numbers, firsts, sizes) = len(family), np.unique(family, return_index=True, return_counts=True)
        firsts, sizes = firsts[numbers >= 0], sizes[numbers >= 0]
        strips = ["missing"] * bool(missing.any()) + ["families"] * bool(len(sizes))
        self.top = -STRIP * len(strips)
        self.show(rows, lineup)
        _set_if_changed(self.names, y=[-STRIP * (place + 0.5) for place in range(len(strips))], text=strips)
        heights = floats([self.top + STRIP / 2] * len(sizes))
        _set_if_changed(self.families, x0=floats((firsts + 0.4) / n), x1=floats((firsts + sizes - 0.4) / n), y=heights)
        outline = np.repeat(np.arange(n + 1) / n, 2), -STRIP * np.concatenate([[0], np.repeat(missing, 2), [0]])
        xs, ys = ([floats(each)] * bool(missing.any()) for each in outline)
        _set_if_changed(self.gaps, xs=xs, ys=ys)
        in_turn = np.eye(3)[np.where(family < 0, 2, family % 2)]  # neighbouring families differ in shade
        printed = {
            "families": BarRow("families", in_turn, (DARK, PALE, BLANK)),
            "missing": BarRow("missing", np.column_stack([missing, 1 - missing]), (PALE, BLANK)),
        }
        self.printed_strips = [printed[name] for name in reversed(strips)]


class MarkedLoadings(LoadingsPlot):
    """Drift loadings with a ring around each individual who has relatives."""

    def __init__(self) -> None:
        super().__init__()
        self.plain_title, self.rings = self.title.text, source("x", "y")
        self.draw(models.Scatter, self.rings, size=6, fill_color=None, line_color=Role.INK, line_width=0.75)

    def mark(self, family: NDArray[np.intp]) -> None:
        """Ring the relatives among the points that `show` has drawn."""
        points = self.points.data.data
        related = family[points["who"]] >= 0
        _set_if_changed(self.rings, x=np.asarray(points["x"])[related], y=np.asarray(points["y"])[related])
        self.title.text = "Drift loadings (relatives ringed)" if related.any() else self.plain_title
