"""Individuals on the first two principal components."""

import numpy as np

from whichk.app.figures.base import Plot, Role, floats, source
from whichk.app.figures.groups import MAX_NAME, Lineup
from whichk.app.figures.points import Points
from whichk.core.data.spectrum import Spectrum

MAX_NAMED = 30


class PcaPlot(Plot):
    def __init__(self, spectrum: Spectrum, lineup: Lineup) -> None:
        super().__init__("Principal components")
        for side, axis in (("below", 0), ("left", 1)):
            self.axis(
                side,
                f"PC{axis + 1} ({spectrum.values[axis] / spectrum.total:.1%} of the variance)",
                grid=True,
            )
        xy = spectrum.vectors[lineup.order, :2]
        points = Points(self, 7 if len(xy) < 1000 else 4, [])
        points.introduce(lineup)
        points.data.data = {
            "x": floats(xy[:, 0]),
            "y": floats(xy[:, 1]),
            "who": np.arange(len(xy), dtype=np.int32),
        }
        low, high = xy.min(0) - 0.12 * np.ptp(xy, axis=0), xy.max(0) + 0.12 * np.ptp(xy, axis=0)
        self.span((low[0], high[0]), (low[1], high[1]))
        if len(lineup.names) <= MAX_NAMED:
            centres, names = (
                np.array([np.median(part, 0) for part in np.split(xy, lineup.edges[1:-1])]),
                source(),
            )
            names.data = {
                "x": centres[:, 0],
                "y": centres[:, 1],
                "text": [name[:MAX_NAME] for name in lineup.names],
            }
            self.write(names, y_offset=-14, text_color=Role.INK, text_font_style="bold", text_font_size=Role.TEXT)
