"""How often each criterion is right, too low and too high. It changes slowly, so HoloViews draws it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import holoviews as hv
from bokeh import models
from holoviews.plotting.bokeh import BokehRenderer

from whichk.app.figures.base import GREY, TEXT_STYLE, Plot, Role, colour, source
from whichk.app.figures.chart import Layer
from whichk.core.sweep.scores import OUTCOMES

Scores = Mapping[str, Counter[str]]  # by the criteria's titles

FILLS = dict(zip(OUTCOMES, ("#2a9d8f", "#d9604f", "#8f77d6", GREY), strict=True))  # legible in both themes
LONGEST = 0.55  # the longest bar, as a share of its column, which leaves room for the count
CELLS = ("left", "bottom", "right", "top", "fill", "x", "y", "text")  # a bar, and the count at its end
COUNT_STYLE = TEXT_STYLE | {"text_color": Role.INK, "text_align": "left"}


def _cells(scores: Scores, outcomes: Sequence[str]) -> dict[str, list[Any]]:
    """A row for each criterion and outcome, with the columns of `CELLS`."""
    rows = []
    for y, counts in enumerate(scores.values()):
        for x, name in enumerate(outcomes):
            end = x + LONGEST * counts[name] / (counts.total() or 1)
            text = f"{counts[name]:,}" if counts.total() else "–"  # with no data set, nothing has been counted
            rows.append((x, y - 0.34, end, y + 0.34, FILLS.get(name, colour(0)), end + 0.03, y, text))
    return {name: [row[place] for row in rows] for place, name in enumerate(CELLS)}


def _bars(data: dict[str, list[Any]]) -> hv.Overlay:
    bars = hv.Rectangles(data, list(CELLS[:4]), "fill").opts(color="fill", line_color=None, backend="bokeh")
    return bars * hv.Labels(data, ["x", "y"], "text").opts(text_align="left", backend="bokeh")


class Scoreboard(Plot):
    def __init__(self) -> None:
        super().__init__("Scoreboard, in data sets")
        self.cells = source()
        self.cells.data = _cells({"": Counter()}, OUTCOMES)
        self.chart.layers += [
            Layer("Quad", self.cells, {"fill_color": "fill", "line_color": None}),
            Layer("Text", self.cells, COUNT_STYLE),
        ]
        self._pipe = hv.streams.Pipe(dict(self.cells.data))
        renderer = BokehRenderer.instance(theme=None)  # its own theme would restyle the whole page
        self._drawn = renderer.get_plot(hv.DynamicMap(_bars, streams=[self._pipe]))
        for glyphs in self._drawn.state.renderers:
            self.model.renderers.append(glyphs)
            if isinstance(glyphs.glyph, models.Text):
                self.style(glyphs.glyph, **COUNT_STYLE)
        for side in ("left", "above"):
            self.axis(
                side, "", ticks={}, major_label_text_color=Role.INK, major_label_text_font_size=Role.TEXT,
                axis_line_color=None, major_tick_out=0,
            )  # fmt: skip
        self.note = self.subtitle()

    def show(self, scores: Scores, outcomes: Sequence[str] = OUTCOMES, note: str = "") -> None:
        self.note.text = note
        self.span((-0.02, len(outcomes)), (len(scores) - 0.5, -0.5))
        self.x.ticks = {place + 0.18: name for place, name in enumerate(outcomes)}
        self.y.ticks = {float(place): name for place, name in enumerate(scores)}
        self.cells.data = _cells(scores, outcomes)
        self._pipe.send(dict(self.cells.data))
        self.restyle(**self.theme)  # HoloViews resets its glyphs on every update
