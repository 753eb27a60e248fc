"""Each kind of layer, drawn by Matplotlib. Lengths that are pixels on screen follow the size of the type on paper."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import ListedColormap, to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import offset_copy
from numpy.typing import NDArray

from whichk.app.figures.chart import DEFAULTS, NO_VALUE, Layer
from whichk.app.figures.paper.fonts import width
from whichk.app.figures.paper.labels import MARKERS, SMALLEST
from whichk.app.figures.paper.sheet import Paper

TEXT_PIXELS = 12  # the size on screen that the type's size stands for
LINES = 0.8  # the weight of lines on paper, relative to the screen
BASELINES = {"middle": "center_baseline", "alphabetic": "baseline", "hanging": "top"}


def subscripted(text: str) -> tuple[str, bool]:
    """The text with F_sub and the like as subscripts, and whether Matplotlib must then read it as mathematics."""
    typeset = re.sub(r"\bF_(root|sub|out|ST)\b", r"F$\\mathregular{_{\1}}$", text).replace(
        "₁₀", r"$\mathregular{_{10}}$"
    )
    return (text, False) if typeset == text or "$" in text else (typeset, True)


class Drawing:
    """One layer of a description, drawn into Matplotlib axes."""

    def __init__(self, paper: Paper, axes: Axes, layer: Layer, recolour: Mapping[str, str], wide: float = 0) -> None:
        """`recolour` maps the screen's colours to the user's, and `wide` is the frame's width in points."""
        self.wide = wide
        self.paper, self.axes, self.layer, self.recolour = paper, axes, layer, recolour
        self.pixel = paper.size / TEXT_PIXELS

    def column(self, name: str) -> list[Any]:
        """A property of the layer, with one value for each mark."""
        value = self.layer.value(name)
        return list(value) if isinstance(value, list | tuple | np.ndarray) else [value] * max(self.layer.n_marks, 1)

    def numbers(self, *names: str) -> list[NDArray[np.float64]]:
        return [np.array(self.column(name), float) for name in names]

    def colours(self, part: str) -> list[tuple[float, float, float, float]]:
        """Each mark's RGBA colour for one `part` of it: "fill", "line" or "text"."""
        pairs = list(zip(self.column(f"{part}_color"), self.column(f"{part}_alpha"), strict=False))
        rgba = {(c, a): to_rgba(self.recolour.get(c, c), a) if c else (0, 0, 0, 0) for c, a in set(pairs)}
        return [rgba[pair] for pair in pairs] or [(0, 0, 0, 0)]

    @property
    def weight(self) -> float:
        return LINES * self.pixel * float(self.column("line_width")[0] or 0)

    @property
    def dashes(self) -> Any:
        pattern = self.layer.value("line_dash")
        pattern = {"solid": [], "dashed": [6], "dotted": [2, 4]}[pattern] if isinstance(pattern, str) else pattern
        return (0, [self.pixel * each / self.weight * LINES for each in pattern * 2]) if pattern else "solid"

    def draw(self, order: float) -> None:
        for artist in self._artists():
            artist.set(zorder=order + 100 * self.layer.overlay, clip_on=artist.get_clip_on() and not self.layer.overlay)

    def sample(self) -> Artist:
        """One mark in the style of this layer, for a legend."""
        if self.layer.kind == "Scatter":
            fills = self.column("fill_color")
            return Line2D([], [], **self._marker(self.column("marker")[0], fills[0] or "none", most=8))
        if "fill_color" in DEFAULTS[self.layer.kind]:
            return Patch(facecolor=self.colours("fill")[0], linewidth=0)
        return Line2D([], [], color=self.colours("line")[0], linewidth=self.weight, linestyle=self.dashes)

    def _marker(self, marker: str, fill: Any, most: float) -> dict[str, Any]:
        shape, scale = MARKERS[marker]
        size = scale * self.pixel * min(self.column("size")[0], most)
        edge = {"markeredgecolor": self.colours("line")[0], "markeredgewidth": self.weight}
        return {"marker": shape, "markersize": size, "markerfacecolor": fill, "linestyle": "none", **edge}

    def _artists(self) -> list[Any]:
        (left, right), (bottom, top) = sorted(self.axes.get_xlim()), sorted(self.axes.get_ylim())
        match self.layer.kind:
            case "Line":
                return self._lines([np.column_stack(self.numbers("x", "y"))])
            case "MultiLine":
                return self._lines(self._ragged())
            case "Segment":
                return self._lines(np.column_stack(self.numbers("x0", "y0", "x1", "y1")).reshape(-1, 2, 2))
            case "VSpan":
                return self._lines([[(x, bottom), (x, top)] for x in self.column("x")])
            case "HSpan":
                return self._lines([[(left, y), (right, y)] for y in self.column("y")])
            case "Quad":
                return self._boxes(*self.numbers("left", "right", "bottom", "top"))
            case "Rect":
                x, y, wide, high = self.numbers("x", "y", "width", "height")
                return self._boxes(x - wide / 2, x + wide / 2, y - high / 2, y + high / 2)
            case "VBar":
                x, wide, low, high = self.numbers("x", "width", "bottom", "top")
                return self._boxes(x - wide / 2, x + wide / 2, low.clip(bottom, top), high.clip(bottom, top))
            case "VArea":
                x, one, other = self.numbers("x", "y1", "y2")
                return self._areas([np.column_stack([np.append(x, x[::-1]), np.append(one, other[::-1])])])
            case "Patches":
                return self._areas(self._ragged())
            case "Scatter":
                return self._points()
            case "Text":
                return self._texts()
            case "Image":
                return self._images()
        raise NotImplementedError(f"A {self.layer.kind} glyph cannot be printed.")

    def _ragged(self) -> list[NDArray[np.float64]]:
        """The layer's paths, each as points × 2. Their lengths may differ."""
        return [np.column_stack(pair) for pair in zip(self.column("xs"), self.column("ys"), strict=True)]

    def _lines(self, paths: Any) -> list[Any]:
        style = {"colors": self.colours("line"), "linewidths": self.weight, "linestyles": [self.dashes]}
        return [self.axes.add_collection(LineCollection(paths, joinstyle="round", **style), autolim=False)]  # type: ignore[arg-type]

    def _boxes(self, left: Any, right: Any, bottom: Any, top: Any) -> list[Any]:
        return self._areas(np.column_stack([left, bottom, right, bottom, right, top, left, top]).reshape(-1, 4, 2))

    def _areas(self, outlines: Any) -> list[Any]:
        style = {"facecolors": self.colours("fill"), "edgecolors": self.colours("line"), "linewidths": self.weight}
        return [self.axes.add_collection(PolyCollection(outlines, **style), autolim=False)]  # type: ignore[arg-type]

    def _points(self) -> list[Any]:
        """Draw one artist for each shape and colour, so that a file holds each once."""
        looks: dict[tuple[str, Any], list[int]] = {}
        for i, look in enumerate(zip(self.column("marker"), self.colours("fill"), strict=True)):
            if look[1][3] or self.layer.value("line_color"):  # invisible marks serve only tooltips
                looks.setdefault(look, []).append(i)
        x, y = self.numbers("x", "y")
        return [
            self.axes.add_line(Line2D(x[indices], y[indices], **self._marker(*look, 99)))
            for look, indices in looks.items()
        ]

    def _texts(self) -> list[Any]:
        names = ("x", "y", "text", "x_offset", "y_offset", "angle", "text_align", "text_baseline", "text_font_size")
        largest = self._largest_type()
        bold, texts = self.column("text_font_style")[0] == "bold", []
        for *row, tint in zip(*map(self.column, names), self.colours("text"), strict=True):
            x, y, text, right, down, angle, align, baseline, size = row
            if text and np.isfinite([x, y]).all():
                words, mathematical = subscripted(str(text))
                moved = offset_copy(self.axes.transData, self.paper, self.pixel * right, -self.pixel * down, "points")
                style = {"ha": align, "va": BASELINES.get(baseline, baseline), "rotation": np.degrees(angle)}
                style |= {"transform": moved, "color": tint, "parse_math": mathematical, "rotation_mode": "anchor"}
                size = max(min(self.pixel * float(size.removesuffix("px")), largest), SMALLEST)
                texts.append(self.paper.write(x, y, words, size, bold=bold, **style))
        return texts

    def _largest_type(self) -> float:
        """The largest type in which centred texts that stand side by side, as in cells, do not touch."""
        xs, (left, right) = np.unique(self.numbers("x")[0]), self.axes.get_xlim()
        ems = max(width(str(text), 1) for text in self.column("text"))
        if len(xs) < 2 or not ems or self.axes.get_xscale() == "log" or self.column("text_align")[0] != "center":
            return np.inf
        largest = float(self.wide * np.diff(xs).min() / abs(right - left) / (ems + 0.3))
        if largest < SMALLEST:
            self.paper.notes.append("Some of the plot's texts run into each other. Make it wider.")
        return largest

    def _images(self) -> list[Any]:
        bar = self.layer.value("color_mapper")
        palette, (low, high) = bar.palette, bar.axis.limits
        shades = ListedColormap(list(palette)).with_extremes(bad=NO_VALUE)
        style = {"vmin": low, "vmax": high, "origin": "lower", "aspect": "auto", "interpolation": "none"}
        return [
            self.axes.imshow(cells, shades, extent=(x, x + wide, y, y + high_), **style)
            for cells, x, y, wide, high_ in zip(*map(self.column, ("image", "x", "y", "dw", "dh")), strict=True)
        ]
