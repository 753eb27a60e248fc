"""A plot's description on paper: its layers, between axes and group names that are measured to fit."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import LogLocator, MaxNLocator

from whichk.app.figures.chart import Axis, Chart
from whichk.app.figures.palette import colour
from whichk.app.figures.paper import fonts
from whichk.app.figures.paper.ancestry import WIDTH, ancestry
from whichk.app.figures.paper.labels import PAD, SMALLEST, Names, fit_names, legend, most_names
from whichk.app.figures.paper.marks import Drawing, subscripted
from whichk.app.figures.paper.sheet import COLUMN, INK, LEADING, MARGIN, MM, RULE, Paper
from whichk.app.figures.paper.site_map import map_on_paper
from whichk.core.analysis.figure import FigureChoices
from whichk.core.errors import InputError

TICK = 2.5
GRID = "#e3e3e3"
STRIP = 4.0  # the thickness of a strip of the groups' colours

Ticks = dict[float, str]


def on_paper(chart: Chart, choices: FigureChoices, tints: Mapping[int, str] | None = None) -> Paper:
    """Draw a plot for print. `tints` are any colours that the user chose for clusters, by their numbers."""
    if chart.site_map:
        return map_on_paper(*chart.site_map, choices, tints, chart.cluster_names)
    if chart.rows and chart.lineup:
        screen = {number: colour(number) for row in chart.rows for number in row.clusters}
        tints = screen | {**chart.strip_colours, **(tints or {})}
        return ancestry(chart.rows, chart.lineup, replace(choices, intervals=True), tints, {}, chart.cluster_names)
    groups = [name for name in chart.lineup.names if name] if chart.lineup else []
    wide = chart.facets or chart.x.side == "above" or sum(len(name) + 4 for name in groups) > 250
    paper = Paper(choices, WIDTH if wide else COLUMN)
    _Layout(paper, chart, {colour(number): tint for number, tint in (tints or {}).items()}).draw()
    return paper


def ticks_of(axis: Axis, most: int) -> Ticks:
    """An axis's ticks with their texts: its fixed ticks, or else about `most` round numbers."""
    low, high = sorted(axis.limits)
    places = list(axis.ticks or ())
    if axis.ticks is None and axis.log:
        steps = (1,) if high / low > 100 else (1, 2, 5)
        places = list(LogLocator(subs=steps, numticks=most + 2).tick_values(low, high))
    elif axis.ticks is None:
        bins = 2 * most if axis.whole and high <= 31 else most
        places = list(MaxNLocator(bins, steps=[1, 2, 5, 10], integer=axis.whole, min_n_ticks=1).tick_values(low, high))
    places = [at for at in places if low - 1e-9 * abs(low) <= at <= high + 1e-9 * abs(high)]
    if axis.log and axis.ticks is None and not 1e-4 <= low <= high <= 1e5:
        powers = {at: f"{at:.0e}".split("e") for at in places}
        return {at: rf"$\mathregular{{{f'{m}×' * (m != '1')}10^{{{int(e)}}}}}$" for at, (m, e) in powers.items()}
    plain = [np.format_float_positional(round(at, 10) + 0.0, 10, fractional=False, trim="-") for at in places]
    if not axis.log:
        digits = max((len(text.partition(".")[2]) for text in plain), default=0)
        plain = [f"{at:z,.{digits}f}" for at in places]
    words = axis.ticks or {}
    return {at: words.get(at) or text.replace("-", "−") for at, text in zip(places, plain, strict=True)}


class _Layout:
    """Lays out one plot from the top down: titles, legend, frame, and the names of groups."""

    def __init__(self, paper: Paper, chart: Chart, recolour: Mapping[str, str]) -> None:
        self.paper, self.chart, self.recolour = paper, chart, recolour
        self.size, self.small = paper.size, max(paper.size - 0.5, SMALLEST)
        self.line = LEADING * self.size
        self.left_names_width = (STRIP + 2) * (
            "left" in chart.group_sides
        )  # the room that the groups take left of the frame

    def words(self, x: float, y: float, text: str, size: float = 0, **style: Any) -> None:
        """Write a text, with F_ST and its like as subscripts."""
        text, mathematical = subscripted(text)
        self.paper.write(x, y, text, size, parse_math=mathematical, **style)

    def reach(self, ticks: Ticks) -> float:
        """The width of the widest tick label. A power of ten is about as wide as four digits."""
        return max((fonts.width("10−0" if text[0] == "$" else text, self.small) for text in ticks.values()), default=0)

    def draw(self) -> None:
        paper, chart, size = self.paper, self.chart, self.size
        up, bar = ticks_of(chart.y, 5), chart.colour_bar and ticks_of(chart.colour_bar.axis, 5)
        left = MARGIN + (self.reach(up) + TICK + 2 + 1.4 * self.line * bool(chart.y.label)) * bool(chart.y.side)
        right = paper.width - MARGIN - (self.reach(bar) + 2.2 * size + TICK if bar else size)
        names = self.names(right - left)
        left += self.left_names_width
        wide = right - left
        if wide < paper.width / 4:
            raise InputError(f"Type of {size:g} pt leaves the plot no room. Make it wider, or its type smaller.")
        square = (
            chart.colour_bar or (chart.x.limits == chart.y.limits[::-1]) or (chart.lineup and not chart.group_sides)
        )
        high = wide * (0.3 if chart.facets or chart.x.side == "above" else 1.0 if square else 0.66)
        high = max(min(high, wide if chart.group_sides else 120 * MM), 1.7 * self.line * len(up))
        along = ticks_of(chart.x, 6)
        if chart.x.ticks is None and len(along) * (self.reach(along) + size) > wide:
            along = ticks_of(chart.x, 3)

        high = max(high, fonts.width(chart.y.label, size))
        top = self.heading(left if wide > 0.7 * paper.width else MARGIN)
        key = self.key_rows(wide)
        top += len(key) * 1.25 * self.line + (TICK + self.line) * (chart.x.side == "above") + 0.3 * size
        axes = paper.frame(left, top, wide, high)
        self.style_axes(axes, along, up)
        for order, layer in enumerate(chart.layers):
            Drawing(paper, axes, layer, self.recolour, wide).draw(2 + order / 100)
        axes.set(xlim=chart.x.limits, ylim=chart.y.limits)
        self.key(axes, key, left, top - 0.3 * size)

        bottom = top + high + (TICK + 2 + self.line) * (chart.x.side == "below") + 0.5 * size * (not chart.x.side)
        if chart.y.label:
            self.words(
                MARGIN, top + high / 2, chart.y.label, rotation=90, rotation_mode="anchor", ha="center", va="top"
            )
        if chart.x.label:
            self.words(left + wide / 2, bottom + 0.2 * size, chart.x.label, ha="center", va="top")
            bottom += 0.4 * size + self.line
        if bar:
            self.colour_bar(bar, right + 0.8 * size, top + high / 4, high / 2)
        paper.end_at(max(bottom, self.groups(names, left, top, wide, high, bottom)))

    def heading(self, left: float) -> float:
        """Write the titles, and return their lower edge."""
        y = MARGIN
        for place, title in enumerate(self.chart.titles):
            text = fonts.wrapped(title.text, 1.15 * self.size, self.paper.width - MARGIN - left)
            self.words(left, y, text, self.small if place else self.size, bold=not place, va="top")
            y += (text.count("\n") + 1.25) * self.line
        return y

    def style_axes(self, axes: Axes, along: Ticks, up: Ticks) -> None:
        """Set the scales, ticks, grid and frame."""
        chart = self.chart
        axes.set(xscale="log" if chart.x.log else "linear", yscale="log" if chart.y.log else "linear")
        for axis, scale, ticks in ((axes.xaxis, chart.x, along), (axes.yaxis, chart.y, up)):
            face = fonts.font("".join(ticks.values()), self.small)
            shown = ticks if scale.side else {}
            axis.set_ticks(list(shown), list(shown.values()), fontproperties=face, usetex=False)
            axis.set_ticks([], minor=True)
            axis.grid(
                **{"color": GRID, "linewidth": 0.7 * RULE, "linestyle": "-"} if scale.grid else {"visible": False}
            )
        above, table = chart.x.side == "above", chart.x.side == "above" or chart.x.limits == chart.y.limits[::-1]
        style: dict[str, Any] = {
            "direction": "out",
            "length": TICK * (not table),
            "width": RULE,
            "pad": 2 + TICK * table,
        }
        axes.tick_params(colors=INK, top=False, right=False, labeltop=above, labelbottom=not above, **style)
        for name, spine in axes.spines.items():
            spine.set(
                visible=bool(chart.colour_bar) or (name in ("left", "bottom") and not table), linewidth=RULE, color=INK
            )
            spine.set_zorder(5)
        axes.set(xlim=chart.x.limits, ylim=chart.y.limits, axisbelow=True)

    def key_rows(self, room: float) -> list[list[int]]:
        """The legend's entries, by their indices, in rows that fit the room."""
        rows: list[list[int]] = []
        used = np.inf
        for place, entry in enumerate(self.chart.key):
            wide = fonts.width(entry.label, self.small) + 3.6 * self.small
            if (used := used + wide) > room:
                rows.append([])
                used = wide
            rows[-1].append(place)
        return rows

    def key(self, axes: Axes, rows: list[list[int]], left: float, bottom: float) -> None:
        """Draw the legend above the frame, where it can hide nothing."""
        for place, row in enumerate(reversed(rows)):
            entries = [self.chart.key[i] for i in row]
            samples: Any = [
                tuple(Drawing(self.paper, axes, each, self.recolour).sample() for each in entry.layers)
                for entry in entries
            ]
            labels = [subscripted(entry.label)[0] for entry in entries]
            self.paper.legend(
                samples, labels, loc="lower left", bbox_to_anchor=(left, bottom - place * 1.25 * self.line),
                bbox_transform=self.paper.points, ncols=len(row), prop=fonts.font("".join(labels), self.small),
                labelcolor=INK, frameon=False, borderpad=0, borderaxespad=0, handlelength=2, handletextpad=0.4,
                columnspacing=1.2,
            )  # fmt: skip

    def colour_bar(self, ticks: Ticks, left: float, top: float, high: float) -> None:
        assert self.chart.colour_bar
        palette, wide = self.chart.colour_bar.palette, 0.8 * self.size
        low, most = self.chart.colour_bar.axis.limits
        axes = self.paper.frame(left, top, wide, high)
        shades = np.arange(len(palette))[:, None]
        axes.imshow(shades, ListedColormap(list(palette)), aspect="auto", origin="lower", interpolation="none")
        axes.set_axis_off()
        right = left + wide
        self.paper.box(left, top, wide, high)
        for at, text in ticks.items():
            y = top + high * (most - at) / (most - low)
            self.paper.rule([[(right, y), (right + TICK, y)]])
            self.paper.write(right + TICK + 2, y, text, self.small, va="center_baseline")

    def names(self, room: float) -> list[Names]:
        """The groups' names along each facet, or none where only a legend can hold them all."""
        lineup, (starts, share) = self.chart.lineup, self.chart.facets or ([0.0], 1.0)
        if not (lineup and self.chart.group_sides):
            return []
        left_names_width = 0.0  # the room for names on the left, which may grow as their axis shortens
        while left_names_width < 0.35 * room and len(lineup.names) <= most_names(
            length := share * (room - left_names_width), self.small
        ):
            placed = fit_names(lineup.names, list(length * lineup.edges / lineup.edges[-1]), length, self.small)
            if "left" not in self.chart.group_sides:
                return [] if placed.turned else [placed] * len(starts)
            if placed.depth <= left_names_width:
                self.left_names_width = left_names_width
                return [placed]
            left_names_width = placed.depth + 1
        return []

    def groups(self, names: list[Names], left: float, top: float, wide: float, high: float, bottom: float) -> float:
        """Name the groups, along the axes or in a legend, and return the lower edge of their names."""
        paper, chart, lineup = self.paper, self.chart, self.chart.lineup
        if not (lineup and any(lineup.names)):
            return bottom
        borders, is_map = lineup.edges / lineup.edges[-1], "left" in chart.group_sides
        marks = [(self.recolour.get(tint, tint), "square" if is_map else marker) for tint, marker in lineup.marks()]
        if is_map and len(borders) < wide / 4:
            walls = [[(left + wide * at, top), (left + wide * at, top + high)] for at in borders[1:-1]]
            walls += [[(left, top + high * at), (left + wide, top + high * at)] for at in borders[1:-1]]
            paper.rule(walls, 0.6 * RULE, "#555555")
        if names:
            for each, start in zip(names, chart.facets[0] if chart.facets else [0], strict=True):
                each.draw(paper, "below", (left + wide * start, top + high))
            if is_map:
                names[0].draw(paper, "left", (left, top))
            return top + high + names[0].depth
        if is_map:
            x, y, spans = left - 1 - STRIP / 2, top + high + 1 + STRIP / 2, list(pairwise(borders))
            strips = [[(left + wide * a, y), (left + wide * b, y)] for a, b in spans]
            strips += [[(x, top + high * a), (x, top + high * b)] for a, b in spans]
            paper.rule(strips, STRIP, [tint for tint, _ in marks], capstyle="butt")
            bottom = y + STRIP
        entries = [(name, *mark) for name, mark in zip(lineup.names, marks, strict=True) if name]
        return legend(paper, entries, left, bottom + PAD * self.size, paper.width - MARGIN - left)
