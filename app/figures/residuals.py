"""The correlation of residuals between individuals. Groups that a fit merges show as blocks."""

import numpy as np
from numpy.typing import NDArray

from whichk.app.figures import models
from whichk.app.figures.base import GREY, Plot, source
from whichk.app.figures.captions import Captions
from whichk.app.figures.chart import Axis
from whichk.app.figures.covariance import BLUE_WHITE_RED
from whichk.app.figures.groups import Lineup

LONGEST = 8.0  # the longest name beside an axis, in ems. It is short, since names flank two sides of a small square
GROUP_AT = "return groups.data.name[groups.data.end.findIndex(end => value <= end)]"


class ResidualPlot(Plot):
    def __init__(self, k: int, cells: NDArray[np.float32], limit: float, lineup: Lineup) -> None:
        super().__init__(f"Residual correlation at K = {k}")
        n = len(lineup.order)
        self.span((0, n), (n, 0))
        image, groups = source(), source()
        image.data = {"image": [cells]}
        groups.data = {"name": [name or "–" for name in lineup.names], "end": lineup.edges[1:].tolist()}
        shades = self.colour_bar(BLUE_WHITE_RED, Axis((-limit, limit)))
        heatmap = self.draw(models.Image, image, image="image", x=0, y=0, dw=n, dh=n, color_mapper=shades)
        named = models.CustomJSHover(args={"groups": groups}, code=GROUP_AT)
        rows = [("correlation", "@image{0.000}"), ("row's group", "$y{name}"), ("column's group", "$x{name}")]
        self.tips(heatmap, rows, formatters={"$x": named, "$y": named})
        self.model.update(outline_line_color=GREY)
        Captions(self, ("below", "left"), longest=LONGEST, walls={"line_color": GREY, "line_alpha": 0.6}).along(lineup)
