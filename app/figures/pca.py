"""Individuals on any two of the leading principal components, coloured by group or by main cluster."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from whichk.app.figures.base import Components, Plot, floats, source
from whichk.app.figures.captions import Captions
from whichk.app.figures.chart import Chart
from whichk.app.figures.content import components, main_clusters
from whichk.app.figures.groups import Lineup
from whichk.app.figures.points import Points
from whichk.core.data.spectrum import Spectrum
from whichk.core.errors import InputError
from whichk.core.wording import joined

AXIS_HEIGHT = 4.0  # in ems


class PcaPlot(Plot):
    def __init__(
        self,
        spectrum: Spectrum,
        lineup: Lineup,
        fits: Mapping[int, tuple[NDArray[np.floating], Sequence[int]]] | None = None,
        chosen: int | None = None,
    ) -> None:
        """`fits` has each K's Q, in the data's order, and its clusters' numbers.

        The points start with the colours of the clusters at K = `chosen`, or else with those of their groups.
        """
        super().__init__("Principal components")
        pcs = components(spectrum, lineup)
        self.axis("below", pcs[0].label, grid=True)
        self.axis("left", pcs[1].label, grid=True)
        axes = [*self.model.below, *self.model.left]
        self.span(pcs[0].limits, pcs[1].limits)
        points = Points(self, 7 if len(lineup.order) < 1000 else 4, [])
        points.set_individuals(lineup)
        who = np.arange(len(lineup.order), dtype=np.int32)
        points.data.data = {"x": floats(pcs[0].scores), "y": floats(pcs[1].scores), "who": who}

        table, colourings = source(), source()
        table.data = {
            "name": [each.name for each in pcs],
            "label": [each.label for each in pcs],
            "scores": [floats(each.scores) for each in pcs],
            "limits": [list(each.limits) for each in pcs],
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
        Captions(self, (), axis=AXIS_HEIGHT).in_legend(lineup)
        self.components, self.colourings = pcs, colourings

    def for_print(self, components: Components | None = None) -> Chart:
        """The description with the reader's choices, which on screen are made by a script in assets/plots.js."""
        chart, colourings = super().for_print(), self.colourings.data
        if components is None:
            return chart
        x, y, k = components
        if not 0 < min(x, y) <= max(x, y) <= len(self.components):
            raise InputError(f"This result has the principal components 1 to {len(self.components)}, not {x} and {y}.")
        if (k or 0) not in colourings["k"]:
            ks = joined(colourings["k"][1:] or [1])
            raise InputError(f"This result has no K = {k} to colour by. It has K = {ks}.")
        along, up, row = self.components[x - 1], self.components[y - 1], colourings["k"].index(k or 0)
        for axis, component in ((chart.x, along), (chart.y, up)):
            axis.limits, axis.label = component.limits, component.label
        (points,), colours = chart.layers, np.asarray(colourings["colours"][row])[colourings["index"][row]]
        points.style = {**points.style, "x": along.scores, "y": up.scores, "fill_color": colours}
        chart.titles[0].text = colourings["title"][row]
        if k and chart.lineup:  # the colours are the clusters', so the legend of groups shows only their shapes
            chart.lineup = replace(chart.lineup, colours=["#555555"] * len(chart.lineup.names))
        return chart
