"""Individuals on any two of the leading principal components, coloured by group or by main cluster."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from whichk.app.figures.base import Plot, floats, source
from whichk.app.figures.captions import Captions
from whichk.app.figures.content import components, main_clusters
from whichk.app.figures.groups import Lineup
from whichk.app.figures.points import Points
from whichk.core.data.spectrum import Spectrum

AXIS = 4.0  # ems that the lower axis takes


class PcaPlot(Plot):
    def __init__(
        self,
        spectrum: Spectrum,
        lineup: Lineup,
        fits: Mapping[int, tuple[NDArray[np.floating], Sequence[int]]] | None = None,
        chosen: int | None = None,
    ) -> None:
        """`fits` has each K's Q, in the data's order, and its clusters. `chosen` is the K that colours at first."""
        super().__init__("Principal components")
        found = components(spectrum, lineup)
        axes = [self.axis(side, each.label, grid=True) for side, each in zip(("below", "left"), found, strict=False)]
        self.span(found[0].limits, found[1].limits)
        points = Points(self, 7 if len(lineup.order) < 1000 else 4, [])
        points.introduce(lineup)
        who = np.arange(len(lineup.order), dtype=np.int32)
        points.data.data = {"x": floats(found[0].scores), "y": floats(found[1].scores), "who": who}

        table, colourings = source(), source()
        table.data = {
            "name": [each.name for each in found],
            "label": [each.label for each in found],
            "scores": [floats(each.scores) for each in found],
            "limits": [list(each.limits) for each in found],
        }
        mains = {k: main_clusters(q[lineup.order], clusters) for k, (q, clusters) in (fits or {}).items()}
        colourings.data = {
            "k": [0, *mains],
            "title": [self.title.text, *(f"{self.title.text}: clusters at K = {k}" for k in mains)],
            "index": [each.astype(np.int32) for each in (lineup.group, *(main for main, _ in mains.values()))],
            "colours": [lineup.colours, *(colours for _, colours in mains.values())],
        }
        self.model.tags = [chosen if chosen in mains else 0]
        choose = self.script(
            "components", table=table, colourings=colourings, axes=axes, points=points.data, people=points.people
        )
        for name in ("inner_width", "tags"):
            self.model.js_on_change(name, choose)
        Captions(self, (), axis=AXIS).in_legend(lineup)
        self.components, self.colourings = found, colourings
