"""A `SiteMap` on screen. It keeps its proportions in a card of any shape, and follows the K that is chosen."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from whichk.app.figures import models
from whichk.app.figures.base import GREY, Components, Plot, Role, floats, source
from whichk.app.figures.chart import Chart
from whichk.app.figures.palette import colour
from whichk.app.figures.site_map import RIVER, SiteMap

# The tick labels of a map in degrees: the browser's twin of `site_map.degrees_text`.
DEGREES = """
if (hemispheres === "NS" && Math.abs(tick) > 90) return ""
const value = +(((tick + 180) % 360 + 360) % 360 - 180).toFixed(6)
return Math.abs(value) + "°" + (value % 180 ? " " + hemispheres[+(value < 0)] : "")
"""
PLAIN = "return tick.toLocaleString('en', {maximumFractionDigits: 8})"
# Sets the axes' ranges so that the map keeps its proportions in a frame of any shape.
FRAME = """
const [[west, east, south, north], xScale] = [frame.data.box[0], frame.data.x_scale[0]]
const {inner_width: wide, inner_height: high} = plot
if (!wide || !high) return
const pixel = Math.max((east - west) * xScale / wide, (north - south) / high)
for (const [range, middle, span] of [
  [plot.x_range, (west + east) / 2, pixel * wide / xScale], [plot.y_range, (south + north) / 2, pixel * high],
]) range.setv({start: middle - span / 2, end: middle + span / 2}, {sync: false})
"""
# Redraws the pies for the K that the reader has chosen, which is in the plot's tags.
CHOOSE = """
const ks = [...fits.data.k], place = ks.indexOf(plot.tags[0])
if (place < 0) return
const of = name => Array.from(fits.data[name][place]), at = name => of("pie").map(pie => pies.data[name][pie])
const colours = of("cluster").map(cluster => fits.data.colours[place][cluster])
wedges.data = {x: at("x"), y: at("y"), radius: at("radius"), start: of("start"), end: of("end"), colours}
pies.data.ancestry = fits.data.ancestry[place]
plot.title.setv({text: fits.data.title[place]}, {sync: false})
"""


class MapPlot(Plot):
    def __init__(self, *, degrees: bool = True) -> None:
        super().__init__("")
        self.model.update(outline_line_color=GREY, min_border_left=52 if degrees else 0)
        for side, hemispheres in (("below", "EW"), ("left", "NS")):
            formatter = models.CustomJSTickFormatter(
                args={"hemispheres": hemispheres}, code=DEGREES if degrees else PLAIN
            )
            self.axis(side, "", formatter=formatter, axis_line_color=None)
        self._paths = land, lakes, borders, rivers = [source("x", "y") for _ in range(4)]
        if degrees:
            # The land covers the inner half of its coast's line, and with it the seam along the date line.
            self.draw(models.Line, land, line_color=GREY, line_width=1.8)
            self.draw(models.Patch, land, fill_color=Role.FAINT, line_color=Role.FAINT, line_width=0.5)
            self.draw(models.Line, rivers, line_color=RIVER, line_width=0.7, line_alpha=0.6)
            self.draw(models.Patch, lakes, fill_color=Role.PAPER, line_color=GREY, line_width=0.4)
            self.draw(models.Line, borders, line_color=GREY, line_width=0.6)
        self._barrier, self._leaders, self._sites = (source("x", "y") for _ in range(3))
        self._scale = source("x", "y", "right", "text")
        self._wedges = source("x", "y", "radius", "start", "end", "colours")
        self._pies = source("x", "y", "radius", "name", "n", "ancestry")
        self._frame = source("box", "x_scale")
        self._fits = source("k", "title", "pie", "start", "end", "cluster", "colours", "ancestry")
        self.draw(models.Line, self._barrier, line_color=Role.INK, line_width=2, line_dash="dashed")
        self.draw(models.Line, self._leaders, line_color=Role.INK, line_width=0.7)
        self.draw(models.Scatter, self._sites, size=2.5, fill_color=Role.INK, line_color=None)
        wedge = {"radius": "radius", "start_angle": "start", "end_angle": "end", "fill_color": "colours"}
        self.draw(models.Wedge, self._wedges, **wedge, line_color=None)
        rims = self.draw(
            models.Circle, self._pies, radius="radius", fill_color=None, line_color=Role.INK, line_width=0.5
        )
        self.draw(models.Segment, self._scale, x0="x", x1="right", y0="y", y1="y", line_color=Role.INK, line_width=2.5)
        self.write(self._scale, text_align="left", text_baseline="bottom", y_offset=-3, text_color=Role.INK)
        self.tips(rims, [("site", "@name"), ("individuals", "@n"), ("ancestry", "@ancestry")])

        frame = models.CustomJS(args={"plot": self.model, "frame": self._frame}, code=FRAME)
        for model, name in ((self.model, "inner_width"), (self.model, "inner_height"), (self._frame, "data")):
            model.js_on_change(name, frame)
        parts = {"plot": self.model, "fits": self._fits, "pies": self._pies, "wedges": self._wedges}
        self.model.js_on_change("tags", models.CustomJS(args=parts, code=CHOOSE))

    def show(self, chart: SiteMap, k: int, names: Mapping[int, str] | None = None) -> None:
        """Draw the map at this K. `names` are the user's names for clusters, by the clusters' numbers."""
        if not (self.chart.site_map and self.chart.site_map[0].box == chart.box):
            for data, paths in zip(self._paths, chart.outlines, strict=True):
                data.data = _joined(paths)
            self._frame.data = {"box": [list(map(float, chart.box))], "x_scale": [chart.x_scale]}
            self.span(chart.box[:2], chart.box[2:])
            left, right, y, text = chart.scale
            self._scale.data = {"x": [left], "y": [y], "right": [right], "text": [text]}
        self.chart.site_map, self.chart.cluster_names, self.title.text = (chart, k), names or {}, chart.title(k)
        self._leaders.data = _joined(np.stack([chart.sites, chart.centres], axis=1)[chart.moved])
        self._sites.data, self._barrier.data = _columns(chart.sites[chart.moved]), _joined(chart.barrier)

        fits = {each: _of_k(chart, each, names or {}) for each in chart.mean_q}
        self._fits.data = {column: [fit[column] for fit in fits.values()] for column in fits[k]}
        fit, (x, y) = fits[k], chart.centres.T.copy()
        pies = {"x": x, "y": y, "radius": chart.radii / chart.x_scale}
        self._pies.data = pies | {"name": chart.names, "n": chart.sizes.tolist(), "ancestry": fit["ancestry"]}
        self._wedges.data = {name: values[fit["pie"]] for name, values in pies.items()} | {
            "start": fit["start"],
            "end": fit["end"],
            "colours": [colour(cluster) for cluster in fit["cluster"]],
        }

    def for_print(self, components: Components | None = None) -> Chart:
        """The map's description at the K that is the last item of `components`, or else at the K on show."""
        assert self.chart.site_map
        chart, k = self.chart.site_map
        chosen = (components and components[2]) or k
        return replace(self.chart, site_map=(chart, chosen if chosen in chart.mean_q else k))


def _joined(paths: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
    """The paths as one, with NaN between them. A browser draws that many times as fast as thousands of shapes."""
    gap = np.full((1, 2), np.nan, np.float32)
    return _columns(np.concatenate([gap, *(part for path in paths for part in (gap, path))])[2:])


def _columns(points: np.ndarray) -> dict[str, np.ndarray]:
    return {"x": points[:, 0].copy(), "y": points[:, 1].copy()}


def _of_k(chart: SiteMap, k: int, names: Mapping[int, str]) -> dict[str, Any]:
    """What the browser needs to draw the pies at one K: their wedges, their colours and their tooltips."""
    wedges, cluster_names = (
        chart.wedges(k),
        [names.get(number, f"Cluster {number + 1}") for number in chart.clusters[k]],
    )
    largest = np.argsort(-chart.mean_q[k], axis=1)[:, :3].tolist()
    return {
        "k": k,
        "title": chart.title(k),
        "pie": wedges.pie.astype(np.int32),
        "start": floats(wedges.start),
        "end": floats(wedges.end),
        "cluster": wedges.cluster.astype(np.int32),
        "colours": [colour(number) for number in range(max(chart.clusters[k]) + 1)],
        "ancestry": [
            ", ".join(f"{cluster_names[column]} {100 * q[column]:.0f} %" for column in columns if q[column] >= 0.05)
            for q, columns in zip(chart.mean_q[k].tolist(), largest, strict=True)
        ],
    }
