"""Ancestry bars: one row for each fit, one bar for each individual."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from bokeh import models
from numpy.typing import NDArray

from whichk.app.figures.base import Plot, Role, colour, floats, source
from whichk.app.figures.groups import Lineup

MAX_BARS = 1500  # past this, neighbours are averaged: no screen has a pixel for each
HEIGHT = 0.86

ANCESTRY_UNDER_POINTER = """
const row = rows.data.q[Math.floor(special_vars.y)]
if (!row?.length) return "–"
const k = row.length / people.get_length()
return Array.from(row.slice(value * k, value * k + k), share => `${Math.round(share * 100)} %`).join(" · ")
"""


class BarRow(NamedTuple):
    name: str
    q: NDArray[np.floating]  # N × K, in the lineup's order
    clusters: Sequence[int]  # each column's colour
    mark: str = ""  # such as "ΔK"; a marked row is framed


class BarsPlot(Plot):
    def __init__(self, title: str = "Ancestry of each individual") -> None:
        super().__init__(title)
        self.rows_axis = self.axis(
            "left",
            "",
            ticker=models.FixedTicker(),
            major_label_text_color=Role.INK,
            major_label_text_font_size=Role.TEXT,
        )
        self.areas, self.frames = source("xs", "ys", "colour"), source("top", "bottom")
        self.walls, self.captions = source("x", "y"), source("x", "y", "text")
        self.people, self.rows = source("x0", "x1", "i", "sample", "group"), source("q")
        self.draw(models.Patches, self.areas, fill_color="colour", line_color=None)
        self.draw(models.Segment, self.walls, x0="x", x1="x", y0=0, y1="y", line_color=Role.PAPER, line_width=2)
        self.draw(
            models.Quad, self.frames, left=0, right=1, top="top", bottom="bottom",
            fill_color=None, line_color=Role.INK, line_width=2.5,
        )  # fmt: skip
        # Drawn over the border, below the frame, where an axis's labels would be.
        self.write(self.captions, text_baseline="top", y_offset=2, text_font_size=Role.TEXT).level = "overlay"
        self.model.min_border_bottom = 22
        strips = self.draw(models.VStrip, self.people, x0="x0", x1="x1", fill_color=None, line_color=None)
        shares = models.CustomJSHover(args={"rows": self.rows, "people": self.people}, code=ANCESTRY_UNDER_POINTER)
        self.tips(
            strips,
            [("sample", "@sample"), ("group", "@group"), ("ancestry", "@i{shares}")],
            formatters={"@i": shares},
            point_policy="follow_mouse",
            limit=1,
        )

    def show(self, rows: Sequence[BarRow], lineup: Lineup) -> None:
        n = len(lineup.order)
        areas: dict[str, list[object]] = {"xs": [], "ys": [], "colour": []}
        for place, row in enumerate(rows):
            starts = np.unique(np.linspace(0, len(row.q), MAX_BARS, endpoint=False).astype(int))
            edges = np.append(starts, len(row.q))
            tops = np.add.reduceat(row.q, starts).cumsum(1) / np.diff(edges)[:, None]
            xs, floor = floats(np.repeat(edges / len(row.q), 2)), place + (1 + HEIGHT) / 2
            # Each outline reaches down to the floor and the next covers it, so no seam shows between colours.
            for column in reversed(range(len(row.clusters))):
                areas["xs"].append(xs)
                areas["ys"].append(floats(floor - HEIGHT * np.concatenate([[0], np.repeat(tops[:, column], 2), [0]])))
                areas["colour"].append(colour(row.clusters[column]))
        self.areas.data = areas
        self.rows.data = {"q": [floats(row.q.ravel() if len(row.q) == n else []) for row in rows]}
        marked = [place + 0.5 for place, row in enumerate(rows) if row.mark]
        self.frames.data = {
            "top": [y - HEIGHT / 2 for y in marked],
            "bottom": [y + HEIGHT / 2 for y in marked],
        }
        names = {place + 0.5: f"{row.mark} ▸ " * bool(row.mark) + row.name for place, row in enumerate(rows)}
        self.rows_axis.ticker.ticks = list(names)
        self.rows_axis.major_label_overrides = names
        self.span((-0.002, 1.002), (len(rows), 0))

        walls = (lineup.edges[1:-1] / n).tolist()
        self.walls.data = {"x": walls, "y": [len(rows)] * len(walls)}
        middles, texts = lineup.captions(130)
        self.captions.data = {"x": [x / n for x in middles], "y": [len(rows)] * len(texts), "text": texts}
        groups = [lineup.names[g] or "–" for g in lineup.group]
        if (self.people.data["sample"], self.people.data["group"]) != (lineup.samples, groups):
            places = np.arange(n, dtype=np.int32)
            self.people.data = {
                "x0": floats(places / n),
                "x1": floats((places + 1) / n),
                "i": places,
                "sample": lineup.samples,
                "group": groups,
            }
