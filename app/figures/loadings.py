"""Drift loadings: one facet per factor, individuals along x, loading × √(prior variance) along y."""

import numpy as np
from bokeh import models

from whichk.app.figures.base import Plot, Role, floats, source
from whichk.app.figures.groups import Lineup
from whichk.app.figures.points import Points
from whichk.core.drift import DriftFit

GAP = 0.08  # between facets, as a share of one
MAX_POINTS = 6000


class LoadingsPlot(Plot):
    def __init__(self, title: str = "Drift loadings: who shares each branch") -> None:
        super().__init__(title)
        self.axis("left", "loading × √variance", grid=True)
        self.facets, self.captions = source("x", "y", "text"), source("x", "y", "text")
        self.draw(models.VBar, self.facets, x="x", width=1 - GAP, bottom=-1e3, top=1e9, fill_color=Role.FAINT,
                  fill_alpha=0.4, line_color=None)  # fmt: skip
        self.write(self.facets, text_baseline="top", y_offset=3, text_color=Role.INK)
        self.write(self.captions, text_baseline="top", y_offset=3).level = "overlay"
        self.model.min_border_bottom = 22
        self.points = Points(self, 5, [("loading", "@loading{0.000}")])

    def show(self, fit: DriftFit, lineup: Lineup, room: int = 120) -> None:
        """`room` is how many characters fit across the plot."""
        n, k = fit.loadings.shape
        who = np.arange(0, n, -(-n * k // MAX_POINTS), dtype=np.int32)
        loadings, heights = fit.loadings[lineup.order[who]], fit.scaled_loadings[lineup.order[who]]
        names = [f"factor {i + 1}" if k < 6 else str(i + 1) for i in range(k)]
        # On genotypes the root carries the mean, and at its own scale it would flatten every other factor.
        tops = heights.max(0)
        if k > 1 and 0 < 2 * tops[1:].max() < tops[0] and not fit.empty[1:].all():
            shrink = int(np.ceil(tops[0] / tops[1:].max()))
            heights[:, 0] /= shrink
            names[0] += f" ÷ {shrink}"
        top = float(heights.max()) or 1.0

        def along(place: object) -> np.ndarray:
            return np.arange(k)[:, None] + GAP + (1 - 2 * GAP) * np.asarray(place) / n

        self.points.introduce(lineup)
        self.points.data.data = {
            "x": floats(along(who + 0.5).ravel()),
            "y": floats(heights.T.ravel()),
            "loading": floats(loadings.T.ravel()),
            "who": np.tile(who, k),
        }
        self.span((0, k), (-0.07 * top, 1.28 * top))
        self.facets.data = {"x": [i + 0.5 for i in range(k)], "y": [1.28 * top] * k, "text": names}
        middles, texts = lineup.captions(int(room * (1 - 2 * GAP) / k))
        self.captions.data = {
            "x": floats(along(middles).ravel()),
            "y": [-0.07 * top] * len(texts) * k,
            "text": texts * k,
        }
