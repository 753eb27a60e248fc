"""A white Matplotlib figure of an exact size, whose text stays text in PDF and SVG."""

import io
import math
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from whichk.app.figures.paper import fonts
from whichk.core.analysis.figure import FigureChoices
from whichk.core.errors import InputError
from whichk.core.wording import listed

MM = 72 / 25.4  # in points, as all lengths here are
MARGIN = 1 * MM
COLUMN = 88  # mm: one column of a journal
RULE = 0.5  # the weight of frames and ticks; journals print nothing under 0.25
LEADING = 1.15  # as Arial sets its own lines
INK = "#000000"
MOST_PIXELS = 150_000_000
WRITING: dict[Any, Any] = {
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "text.hinting": "no_hinting",  # or a PNG's text would be wider than it was measured
    "svg.fonttype": "none",
    "svg.image_inline": True,
    "svg.hashsalt": "",
    "savefig.bbox": "standard",
}
UNDATED: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}  # the same figure gives the same file

Point = tuple[float, float]

_writing = threading.RLock()  # Matplotlib's settings, and its parser of subscripts, are shared by all threads


class Paper(Figure):
    """A figure for print. Places are in points from the top left corner, so that the height can be set last."""

    def __init__(self, choices: FigureChoices, usual_width: float) -> None:
        self.choices, self.width, self.size = choices, (choices.width or usual_width) * MM, choices.font_size
        inches = self.width / 72
        dpi = (math.ceil(inches * choices.dpi - 1e-6) + 1e-6) / inches  # a hair more, for a whole number of pixels
        super().__init__((inches, 1), dpi, facecolor="white", edgecolor="white", frameon=True)
        self.set_layout_engine("none")
        FigureCanvasAgg(self)
        self.notes: list[str] = []  # for the user, such as choices that could not be followed
        self.texts_without_font: list[str] = []  # texts with characters that no installed font has
        self._down = Affine2D()
        self.points = self._down + self.transFigure
        self._frames: list[tuple[Axes, tuple[float, float, float, float]]] = []

    def frame(self, left: float, top: float, width: float, height: float) -> Axes:
        """Add axes at this place and size, in points."""
        axes = self.add_axes((0, 0, 1, 1), facecolor="none")
        self._frames.append((axes, (left, top, width, height)))
        return axes

    def end_at(self, bottom: float) -> None:
        """Set the figure's height, once everything down to `bottom` has been placed."""
        height = bottom + MARGIN
        self.set_size_inches(self.width / 72, height / 72)
        self._down.clear().scale(1 / self.width, -1 / height).translate(0, 1)
        for axes, (left, top, wide, high) in self._frames:
            axes.set_position((left / self.width, 1 - (top + high) / height, wide / self.width, high / height))

    def write(self, x: float, y: float, text: str, size: float = 0, *, bold: bool = False, **style: Any) -> Text:
        """Write a text as it is typed, so that `$x$` is no formula."""
        face = fonts.font(text, size or self.size, bold=bold)
        if fonts.BOXES in face.get_family():
            self.texts_without_font.append(" ".join(text.split()))
        usual: dict[str, Any] = {"transform": self.points, "color": INK, "parse_math": False, "linespacing": "normal"}
        return self.text(x, y, text, fontproperties=face, usetex=False, **usual | style)

    def rule(self, lines: Iterable[Sequence[Point]], weight: float = RULE, colour: Any = INK, **style: Any) -> None:
        collection = LineCollection(list(lines), linewidths=weight, colors=colour, transform=self.points, **style)
        collection.set(snap=False, joinstyle="miter", zorder=3)
        self.add_artist(collection)

    def box(self, left: float, top: float, width: float, height: float, weight: float = RULE) -> None:
        corners = [(left, top), (left + width, top), (left + width, top + height), (left, top + height)]
        self.rule([[*corners, *corners[:2]]], weight)

    @property
    def millimetres(self) -> tuple[float, float]:
        return self.width / MM, self.get_figheight() * 72 / MM

    def boxes(self, kind: str = "") -> str:
        """A note if a file of this kind would show boxes for some characters. An SVG uses its reader's fonts."""
        if not self.texts_without_font or kind == "svg":
            return ""
        texts = listed(list(dict.fromkeys(self.texts_without_font)))
        return (
            f"No font on this computer has all the characters of {texts}, so PDF "
            "and PNG show boxes for them. Install one that has, such as Noto Sans for that script, or save as SVG."
        )

    def remarks(self, kind: str = "") -> list[str]:
        """All notes for the user on a file of this kind."""
        return list(filter(None, [*self.notes, self.boxes(kind)]))

    def savefig(self, fname: Any, **options: Any) -> None:
        """As Matplotlib's, except that the user's rcParams change neither the size nor the white background."""
        kind = options.get("format") or Path(str(getattr(fname, "name", fname))).suffix[1:].lower()
        usual = {"dpi": "figure", "transparent": False, "metadata": UNDATED.get(kind)}
        if not options.get("transparent"):
            usual["facecolor"] = "white"
        with _writing, matplotlib.rc_context(WRITING):
            super().savefig(fname, **usual | options)  # type: ignore[arg-type]

    def file(self, kind: str, dpi: float | None = None) -> bytes:
        """The figure as a file's bytes. `kind` is one of `FORMATS`."""
        dpi, buffer = dpi or self.dpi, io.BytesIO()
        if kind == "png" and self.get_size_inches().prod() * dpi**2 > MOST_PIXELS:
            raise InputError(f"This PNG would have over {MOST_PIXELS:,} pixels. Lower its dpi, or save as PDF or SVG.")
        self.savefig(buffer, format=kind, dpi=dpi)
        return buffer.getvalue()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        """The picture for a notebook, which otherwise shows no figure until pyplot is imported."""
        return self.file("png", 200), {"width": round(self.width * 1.6)}
