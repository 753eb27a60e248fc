"""The N and L that each criterion needs to be right nine times in ten."""

import math
from collections.abc import Mapping, Sequence

from bokeh import models

from whichk.app.figures.base import GREY, Plot, Role, colour, floats, source
from whichk.app.figures.palette import MARKERS
from whichk.app.figures.share_map import shown
from whichk.core.sweep import Design
from whichk.core.sweep.scores import Need

HUES = (0, 4, 1, 3, 9, 5, 2, 7, 11, 10)  # the palette's colours that show in both the light and the dark theme
MARGIN = 1.2  # the factor by which the axes reach past the grid


class PowerPlot(Plot):
    """A curve for each criterion. At each N, the criterion is right nine times in ten with that many loci or more."""

    def __init__(self, criteria: Mapping[str, str]) -> None:
        super().__init__("Right nine times in ten: the N and L it takes", log_x=True, log_y=True)
        self.criteria, self.note = criteria, self.subtitle()
        self.axes = [self.axis(side, label, grid=True, ticks={}) for side, label in (("below", "L"), ("left", "N"))]
        self.intervals, self.seen = source("low", "high", "y"), source("x", "y")
        bands = self.draw(
            models.Segment, self.intervals, x0="low", x1="high", y0="y", y1="y",
            line_color=GREY, line_alpha=0.35, line_width=7,
        )  # fmt: skip
        self.curves, self.keys = {name: source("x", "y", "alpha") for name in criteria}, {}
        for i, (name, data) in enumerate(self.curves.items()):
            hue = colour(HUES[i % len(HUES)])
            line = self.draw(models.Line, data, line_color=hue, line_width=2)
            marks = self.draw(
                models.Scatter, data, marker=MARKERS[i % len(MARKERS)], size=8,
                line_color=hue, fill_color=hue, fill_alpha="alpha",
            )  # fmt: skip
            self.tips(marks, [("criterion", criteria[name]), ("N", "@y{0,0}"), ("L", "@x{0,0}")])
            self.keys[name] = self.key(criteria[name], line, marks, orientation="vertical", spacing=1, margin=4)
        # The curves' hollow marks have many shapes, so the legend takes its symbol from one invisible mark.
        nowhere = models.ColumnDataSource(data={"x": floats([math.nan]), "y": floats([math.nan])})
        hollow = self.draw(models.Scatter, nowhere, size=8, fill_color=None, line_color=Role.INK)
        crosses = self.draw(models.Scatter, self.seen, marker="x", size=8, line_color=Role.INK, line_width=1.5)
        self.hollow_key, self.band_key, self.seen_key = (
            self.key("or fewer loci", hollow),
            self.key("", bands),
            self.key("", crosses),
        )

    def show(self, design: Design, needs: Mapping[str, Sequence[Need]], criterion: str, note: str = "") -> None:
        """Draw every curve. The intervals and the crosses are drawn for `criterion` alone."""
        ls, ns = design.values("n_snps"), design.values("n_samples")
        self.note.text = note
        key_room = max(ls[-1] / ls[0], 4) ** 0.6
        self.span((ls[0] / MARGIN, ls[-1] * MARGIN * key_room), (ns[0] / MARGIN, ns[-1] * MARGIN))
        for axis, values in zip(self.axes, (ls, ns), strict=True):
            axis.ticks = {value: shown(value) for value in values[:: math.ceil(len(values) / 4)]}
        for name, data in self.curves.items():
            met: dict[float, Need] = {need.n_samples: need for need in needs.get(name, ()) if need.is_met}
            data.data = {
                "x": floats([max(met[n].loci.at, met[n].fitted[0]) if n in met else math.nan for n in ns]),
                "y": floats(ns),
                "alpha": floats([n in met and met[n].kind == "found" for n in ns]),
            }
            self.keys[name].visible = bool(met)
        criterion_needs, title = needs.get(criterion, ()), self.criteria[criterion]
        estimated = [need for need in criterion_needs if need.is_met and need.loci.high > need.fitted[0]]
        self.intervals.data = {
            "low": floats([max(need.loci.low, ls[0] / MARGIN) for need in estimated]),
            "high": floats([min(need.loci.high, ls[-1] * MARGIN) for need in estimated]),
            "y": floats([need.n_samples for need in estimated]),
        }
        isolated = [
            (n_snps, need.n_samples) for need in criterion_needs if need.kind == "seen" for n_snps in need.enough
        ]
        self.seen.data = {"x": floats([x for x, _ in isolated]), "y": floats([y for _, y in isolated])}
        self.hollow_key.visible = any(need.kind == "fewest" for each in needs.values() for need in each)
        self.band_key.label, self.band_key.visible = f"{title}: 90 % interval", bool(estimated)
        self.seen_key.label, self.seen_key.visible = f"{title}: seen here", bool(isolated)
