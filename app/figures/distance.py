"""Genetic against geographic distance, for pairs inside clusters and between them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whichk.app.figures import models
from whichk.app.figures.base import GREY, Plot, Role, floats, source
from whichk.core.geography.breaks import Geography

Points = NDArray[np.floating]  # 2 × points

BINS = 10
FEWEST_IN_BIN = 8
VERDICTS = {"break": "a break", "distance": "distance explains it", "unknown": "cannot be told"}
KINDS = ("inside a cluster", "between clusters")
COMPARED = "compared"
GENETIC = "genetic distance"


class Distances(NamedTuple):
    """What the plot shows. `points` and `trends` have one entry for each of `KINDS`."""

    title: str
    x_label: str
    points: list[Points]
    trends: list[Points]  # the means of the pairs in bins of geographic distance
    compared: Points  # the nearest pairs across the boundary, and their upper bound under distance alone
    x: tuple[float, float]
    y: tuple[float, float]


def distances(geography: Geography, k: int | None = None) -> Distances:
    """The pairs on the two sides of the ladder's step to `k`.

    If that step was not judged, the pairs are those of all clusters at the answer.
    """
    step = geography.step(k or 0)
    pairs, contrast = step.pairs if step else geography.pairs, step and step.contrast
    points = [np.array([pairs.geographic, pairs.genetic])[:, pairs.between == kind] for kind in (False, True)]
    compared = np.empty((2, 0))
    if contrast:
        compared = np.array(
            [[contrast.distance] * 2, contrast.baseline + np.array([contrast.across, contrast.at_most])]
        )
    heights = np.concatenate([pairs.genetic, compared[1], [0]])
    room, far = float(np.ptp(heights)) or 1.0, float(pairs.geographic.max(initial=0)) or 1.0
    return Distances(
        f"The step to K = {k}: {VERDICTS[step.verdict]}" if step else f"All pairs at K = {geography.k}",
        f"geographic distance ({geography.unit})",
        points,
        [_trend(each) for each in points],
        compared,
        (-0.02 * far, 1.03 * far),
        (float(heights.min()) - 0.04 * room, float(heights.max()) + 0.16 * room),
    )


def _trend(points: Points) -> Points:
    """The points' means in bins of geographic distance that hold about equally many pairs."""
    count = min(BINS, points.shape[1] // FEWEST_IN_BIN)
    if count < 2:
        return np.empty((2, 0))
    bins = np.searchsorted(np.quantile(points[0], np.arange(1, count) / count), points[0])
    return np.column_stack([points[:, bins == each].mean(1) for each in np.unique(bins)])


class DistancePlot(Plot):
    def __init__(self) -> None:
        super().__init__("")
        self.shown: Distances | None = None
        self.axis("below", "", formatter=models.BasicTickFormatter(use_scientific=False))  # 500 km, not 0.5k
        self.axis("left", GENETIC, grid=True)
        self._points, self._trends = ([source("x", "y") for _ in KINDS] for _ in range(2))
        self._compared = source("x", "y", "what")
        for data, tint in zip(self._points, (GREY, Role.THEORY), strict=True):
            self.draw(models.Scatter, data, size=4, fill_color=tint, fill_alpha=0.35, line_color=None)
        self._keys = [
            self.key(kind, self.draw(models.Line, data, line_color=tint, line_width=2.5), location="top_left")
            for kind, data, tint in zip(KINDS, self._trends, (Role.MUTED, Role.THEORY), strict=True)
        ]
        self.draw(models.Line, self._compared, line_color=Role.INK, line_width=1.5)
        ends = self.draw(models.Scatter, self._compared, size=8, fill_color=Role.PAPER, line_color=Role.INK)
        self._keys.append(self.key(COMPARED, ends))
        self.tips(ends, [("pairs", "@what"), (GENETIC, "@y{0.0000}")])

    def show(self, chart: Distances) -> None:
        self.shown, self.title.text, self.x.label = chart, chart.title, chart.x_label
        for data, (x, y) in zip(self._points + self._trends, chart.points + chart.trends, strict=True):
            data.data = {"x": floats(x.copy()), "y": floats(y.copy())}
        x, y = chart.compared
        what = ["the nearest across the boundary", "at least as far apart on one side"][: len(x)]
        self._compared.data = {"x": x.tolist(), "y": y.tolist(), "what": what}
        for key, points in zip(self._keys, (*chart.points, chart.compared), strict=True):
            key.visible = bool(points.size)
        self.span(chart.x, chart.y)
