"""The correlation of residuals between individuals. Groups that a fit merges show as blocks."""

import numpy as np
from bokeh import models
from numpy.typing import NDArray

from whichk.app.figures.base import FONT, GREY, Plot, Role, floats, source
from whichk.app.figures.covariance import BLUE_WHITE_RED
from whichk.app.figures.groups import Lineup

MAX_CELLS = 330  # along a side; past this, neighbours are averaged


def shrink(correlation: NDArray[np.float32], lineup: Lineup) -> NDArray[np.float32]:
    """In the lineup's order, with about one cell for each pixel."""
    n = len(correlation)
    starts = np.unique(np.linspace(0, n, MAX_CELLS, endpoint=False).astype(int))
    rows = np.array([correlation[members].mean(0) for members in np.split(lineup.order, starts[1:])])
    return floats(np.add.reduceat(rows[:, lineup.order], starts, axis=1) / np.diff([*starts, n]))


class ResidualPlot(Plot):
    def __init__(self, k: int, cells: NDArray[np.float32], limit: float, lineup: Lineup) -> None:
        super().__init__(f"Residual correlation at K = {k}")
        n = len(lineup.order)
        self.span((0, n), (n, 0))
        image, walls, names = source(), source(), source()
        image.data = {"image": [cells]}
        shades = models.LinearColorMapper(palette=BLUE_WHITE_RED, low=-limit, high=limit)
        heatmap = self.draw(models.Image, image, image="image", x=0, y=0, dw=n, dh=n, color_mapper=shades)
        self.tips(heatmap, [("correlation", "@image{0.000}")])
        walls.data = {"at": lineup.edges}
        self.draw(models.VSpan, walls, x="at", line_color=GREY)
        self.draw(models.HSpan, walls, y="at", line_color=GREY)
        middles, texts = lineup.captions(42)
        names.data = {"at": middles, "text": texts}
        self.write(names, x="at", y=n, text_baseline="top", y_offset=4).level = "overlay"
        self.write(names, x=0, y="at", text_baseline="bottom", x_offset=-4, angle=np.pi / 2).level = "overlay"
        self.model.update(min_border_left=24, min_border_bottom=24)
        bar = self.make(
            models.ColorBar, color_mapper=shades, width=8, padding=4, background_fill_color=None,
            ticker=models.BasicTicker(desired_num_ticks=4), major_label_text_color=Role.MUTED,
            major_label_text_font=FONT, major_label_text_font_size=Role.SMALL, major_tick_line_color=None,
        )  # fmt: skip
        self.model.add_layout(bar, "right")
