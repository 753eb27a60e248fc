"""Ancestry bars: one row for each fit, one bar for each individual."""

from collections.abc import Mapping, Sequence

import numpy as np

from whichk.app.figures import models
from whichk.app.figures.base import Components, Plot, Role, floats, source
from whichk.app.figures.captions import Captions
from whichk.app.figures.chart import Chart
from whichk.app.figures.clusters import legend
from whichk.app.figures.content import BarRow as BarRow
from whichk.app.figures.content import hatched_bands, stacked
from whichk.app.figures.groups import Lineup
from whichk.app.figures.palette import colour

BAR_HEIGHT = 0.86  # as a share of a row

ANCESTRY_UNDER_POINTER = """
const [row, low, high] = ["q", "low", "high"].map(name => rows.data[name][Math.floor(special_vars.y)])
if (!row?.length) return "–"
const k = row.length / people.get_length()
const ends = at => low[at] >= 0 ? ` (${Math.round(low[at] * 100)}–${Math.round(high[at] * 100)})` : ""
return Array.from({length: k}, (_, i) => `${Math.round(row[value * k + i] * 100)} %${ends(value * k + i)}`).join(" · ")
"""


class BarsPlot(Plot):
    def __init__(self, title: str = "Ancestry of each individual") -> None:
        super().__init__(title)
        self.rows_axis = self.axis(
            "left",
            "",
            ticks={},
            major_label_text_color=Role.INK,
            major_label_text_font_size=Role.TEXT,
        )
        self.areas, self.frames = source("xs", "ys", "colour"), source("y")
        self.people, self.rows = source("x0", "x1", "i", "sample", "group"), source("q", "low", "high", "k")
        self.draw(models.Patches, self.areas, fill_color="colour", line_color=None)
        self.bands, self.note = source("xs", "ys"), self.subtitle()
        self.note.text, self.note.visible = "Hatched: what the intervals leave in doubt", False
        self.model.title.standoff = 6
        self.draw(
            models.Patches, self.bands, fill_color=None, line_color=None,
            hatch_pattern="/", hatch_color="black", hatch_scale=7, hatch_weight=1,
        )  # fmt: skip
        self.hatched = False  # whether `show` hatches the rows' intervals. Tooltips give them in any case
        self.cluster_names: Mapping[int, str] = {}  # by cluster number. On screen, their legend is HTML
        self.captions = Captions(self, size=Role.TEXT, walls={"line_color": Role.PAPER, "line_width": 1.5})
        self.draw(
            models.Rect, self.frames, x=0.5, width=1, height=BAR_HEIGHT,
            fill_color=None, line_color=Role.INK, line_width=2.5, overlay=True,
        )  # fmt: skip
        self.model.js_on_change("tags", self.script("frameRow", rows=self.rows, frames=self.frames))
        strips = self.draw(models.VStrip, self.people, x0="x0", x1="x1", fill_color=None, line_color=None)
        ancestry_formatter = models.CustomJSHover(
            args={"rows": self.rows, "people": self.people}, code=ANCESTRY_UNDER_POINTER
        )
        self.tips(
            strips,
            [("sample", "@sample"), ("group", "@group"), ("ancestry", "@i{shares}")],
            formatters={"@i": ancestry_formatter},
            point_policy="follow_mouse",
            limit=1,
        )

    @property
    def clusters(self) -> list[int]:
        """The numbers of the clusters on show."""
        return sorted({number for row in self.chart.rows for number in row.clusters})

    def for_print(self, components: Components | None = None) -> Chart:
        chart = super().for_print()
        chart.rows = [row if self.hatched else row._replace(interval=None) for row in chart.rows]
        chart.cluster_names = legend(self.clusters, self.cluster_names) if self.cluster_names else {}
        return chart

    def show(self, rows: Sequence[BarRow], lineup: Lineup, chosen: int | None = None) -> None:
        """Draw these rows of bars. The row of K = `chosen` is framed until the reader chooses another K."""
        n = len(lineup.order)
        areas: dict[str, list[object]] = {"xs": [], "ys": [], "colour": []}
        bands: dict[str, list[object]] = {"xs": [], "ys": []}
        for place, row in enumerate(rows):
            edges, tops = stacked(row.q)
            xs, baseline = floats(np.repeat(edges, 2)), place + (1 + BAR_HEIGHT) / 2
            # Each outline reaches down to the baseline and the next covers it, so no seam shows between colours.
            for column in reversed(range(len(row.clusters))):
                areas["xs"].append(xs)
                areas["ys"].append(
                    floats(baseline - BAR_HEIGHT * np.concatenate([[0], np.repeat(tops[:, column], 2), [0]]))
                )
                areas["colour"].append(colour(row.clusters[column]))
            if row.interval and self.hatched:
                for low, high in zip(*(ends.T for ends in hatched_bands(row.q, row.interval[0])), strict=True):
                    bands["xs"].append(np.concatenate([xs[1:-1], xs[-2:0:-1]]))
                    bands["ys"].append(floats(baseline - BAR_HEIGHT * np.repeat(np.concatenate([high, low[::-1]]), 2)))
        self.areas.data, self.chart.rows = areas, rows
        if bands["xs"] or self.note.visible:
            self.bands.data, self.note.visible = bands, bool(bands["xs"])
        self.rows.data = {
            "q": [floats(row.q.ravel() if len(row.q) == n else []) for row in rows],
            "low": [floats(row.interval[0].ravel() if row.interval else []) for row in rows],
            "high": [floats(row.interval[1].ravel() if row.interval else []) for row in rows],
            "k": [row.k or 0 for row in rows],
        }
        self.frames.data = {
            "y": [place + 0.5 for place, row in enumerate(rows) if (row.k == chosen if chosen else row.mark)]
        }
        self.rows_axis.ticks = {place + 0.5: row.title for place, row in enumerate(rows)}
        self.span((0, 1), (len(rows), 0))

        self.captions.along(lineup)
        groups = lineup.labels
        if (self.people.data["sample"], self.people.data["group"]) != (lineup.samples, groups):
            places = np.arange(n, dtype=np.int32)
            self.people.data = {
                "x0": floats(places / n),
                "x1": floats((places + 1) / n),
                "i": places,
                "sample": lineup.samples,
                "group": groups,
            }
