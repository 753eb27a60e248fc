"""Drift loadings: one facet per factor, individuals along x, loading × √(prior variance) along y."""

from textwrap import fill

import numpy as np

from whichk.app.figures import models
from whichk.app.figures.base import Plot, Role, floats, source
from whichk.app.figures.captions import Captions
from whichk.app.figures.content import facets
from whichk.app.figures.groups import Lineup
from whichk.app.figures.points import Points
from whichk.core.drift import DriftFit
from whichk.core.drift.describe import why_unbranched

GAP = 0.08  # between facets, as a share of one
MAX_POINTS = 6000  # in all facets together; beyond this, only every n-th individual is drawn
PHONE_LINE = 52  # characters that fit on one line of a phone


class LoadingsPlot(Plot):
    def __init__(self, title: str = "Drift loadings: who shares each branch") -> None:
        super().__init__(title)
        self.axis("left", "loading × √variance", grid=True)
        self.facets = source("x", "y", "text")
        self.draw(models.VBar, self.facets, x="x", width=1 - GAP, bottom=-1e3, top=1e9, fill_color=Role.FAINT,
                  fill_alpha=0.4, line_color=None)  # fmt: skip
        self.write(self.facets, text_baseline="top", y_offset=3, text_color=Role.INK)
        self.note, self.reason = self.subtitle(), source("x", "y", "text")
        self.write(self.reason, text_color=Role.INK)
        self.captions = Captions(self)
        self.points = Points(self, 5, [("loading", "@loading{0.000}")])

    def show(self, fit: DriftFit, lineup: Lineup) -> None:
        n, k = fit.loadings.shape
        who = np.arange(0, n, -(-n * k // MAX_POINTS), dtype=np.int32)
        loadings, (names, heights, note) = fit.loadings[lineup.order[who]], facets(fit, lineup.order[who])
        top = float(heights.max()) or 1.0

        def along(place: object) -> np.ndarray:
            return np.arange(k)[:, None] + GAP + (1 - 2 * GAP) * np.asarray(place) / n

        self.points.set_individuals(lineup)
        self.points.data.data = {
            "x": floats(along(who + 0.5).ravel()),
            "y": floats(heights.T.ravel()),
            "loading": floats(loadings.T.ravel()),
            "who": np.tile(who, k),
        }
        self.span((0, k), (-0.07 * top, 1.28 * top))
        self.facets.data = {"x": [i + 0.5 for i in range(k)], "y": [1.28 * top] * k, "text": names}
        self.note.text = note
        reason = fill(f"No branch below the root. {why_unbranched(fit)}", PHONE_LINE) if fit.is_unbranched else ""
        self.reason.data = {"x": [0.5], "y": [0.45 * top], "text": [reason]}
        self.captions.in_facets(lineup, [(i + GAP) / k for i in range(k)], (1 - 2 * GAP) / k)
