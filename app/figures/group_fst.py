"""F_ST between each pair of the user's groups, as a heatmap."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from bokeh.palettes import interp_palette
from numpy.typing import NDArray

from whichk.app.figures import models
from whichk.app.figures.base import GREY, Plot, floats, source
from whichk.app.figures.captions import Captions
from whichk.app.figures.chart import Axis
from whichk.app.figures.groups import line_up
from whichk.core.geography.groups import Groups

TITLE = "F_ST between the groups"
SHADES = interp_palette(["#ffffff", "#fdd49e", "#ef6548", "#7f0000"], 101)
MOST_PRINTED = 10  # with more groups, the cells have no room for their values
MOST_WITH_INTERVALS = 60  # with more groups, the tooltips leave out the intervals; the table has them all
LONGEST = 8.0  # the longest name, in ems, that stands beside the axis
NAME_AT = "return groups.data.name[Math.floor(value)]"


class Heatmap(NamedTuple):
    names: list[str]
    fst: NDArray[np.float64]  # G × G, NaN where there is none
    interval: tuple[NDArray[np.float64], NDArray[np.float64]]
    top: float  # the upper end of the colour scale, which begins at 0

    def cells(self) -> list[tuple[float, float, str, str]]:
        """The values to write: each one's x, y, text and colour."""
        places = np.argwhere(np.isfinite(self.fst)).tolist() if len(self.names) <= MOST_PRINTED else []
        values = ((column + 0.5, row + 0.5, self.fst[row, column]) for row, column in places)
        return [
            (x, y, f"{fst:z.3f}".replace("-", "−"), "#ffffff" if fst > 0.65 * self.top else "#1c2330")
            for x, y, fst in values
        ]


def heatmap(groups: Groups, order: Sequence[str]) -> Heatmap | None:
    """The matrix of F_ST, with the groups in the `order` of the bars. None if no pair has an F_ST."""
    if groups.fst is None:
        return None
    place = {name: g for g, name in enumerate(groups.names) if np.isfinite(groups.fst[g]).any()}
    if not (names := [name for name in order if name in place]):
        return None
    pairs = np.ix_(*[[place[name] for name in names]] * 2)
    low, high = groups.interval
    return Heatmap(names, groups.fst[pairs], (low[pairs], high[pairs]), max(float(np.nanmax(groups.fst)), 1e-3))


class GroupFstPlot(Plot):
    def __init__(self, chart: Heatmap) -> None:
        super().__init__(TITLE)
        self.shown, count = chart, len(chart.names)
        self.span((0, count), (count, 0))
        image, groups, texts = source(), source(), source()
        rows = [("row", "$y{name}"), ("column", "$x{name}"), ("F_ST", "@image{0.0000}")]
        image.data, groups.data = {"image": [floats(chart.fst)]}, {"name": chart.names}
        if count <= MOST_WITH_INTERVALS:
            image.data = dict(image.data) | {"low": [floats(chart.interval[0])], "high": [floats(chart.interval[1])]}
            rows.append(("95 % interval", "@low{0.0000} to @high{0.0000}"))
        shades = self.colour_bar(SHADES, Axis((0, chart.top)))
        cells = self.draw(models.Image, image, image="image", x=0, y=0, dw=count, dh=count, color_mapper=shades)
        named = models.CustomJSHover(args={"groups": groups}, code=NAME_AT)
        self.tips(cells, rows, formatters={"$x": named, "$y": named})
        if written := chart.cells():
            texts.data = dict(zip(("x", "y", "text", "ink"), map(list, zip(*written, strict=True)), strict=True))
            self.write(texts, text_color="ink")
        self.model.update(outline_line_color=GREY)
        captions = Captions(self, ("below", "left"), longest=LONGEST, walls={"line_color": GREY, "line_alpha": 0.3})
        captions.along(line_up(chart.names, chart.names))
