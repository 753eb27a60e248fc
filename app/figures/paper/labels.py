"""Names beside an axis and in a legend. None is cut, and none runs into another."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from whichk.app.figures.names import one_line, spread
from whichk.app.figures.paper.fonts import width, wrapped
from whichk.app.figures.paper.sheet import LEADING, MM, RULE, Paper, Point

SMALLEST = 5.0  # points; journals take no smaller type
SHRINK = 1.5  # points by which crowded names may be smaller than the rest
PAD = 0.45  # ems between an axis and its names
GAP = 0.8  # ems between horizontal names
LEADER = 1.3  # ems for the lines that lead to displaced names
TURNED = 25 * MM  # an upright name longer than this is broken into lines, where there is room
MOST_LINES = 3

MARKERS = {  # Bokeh's names, and the scale that gives each the same weight as on screen
    "circle": ("o", 1.0), "square": ("s", 0.9), "triangle": ("^", 1.05), "inverted_triangle": ("v", 1.05),
    "diamond": ("d", 0.95), "plus": ("P", 1.05), "hex": ("H", 1.05), "x": ("x", 0.8), "cross": ("+", 1.0),
}  # fmt: skip


class Names(NamedTuple):
    """Names placed beside an axis. Places are in points along the axis."""

    texts: list[str]
    middles: NDArray[np.float64]  # of the groups or individuals that are named
    at: NDArray[np.float64]
    size: float
    turned: bool
    has_leaders: bool  # whether lines lead from the middles to the texts

    @property
    def start(self) -> float:
        """The distance from the axis to the names."""
        if not self.has_leaders:
            return PAD * self.size
        return float(np.clip(0.7 * np.abs(self.at - self.middles).max(), LEADER * self.size, 4 * self.size))

    @property
    def depth(self) -> float:
        """How far the names reach from the axis."""
        reach = (width(text, self.size) if self.turned else _thickness(text, self.size) for text in self.texts)
        return self.start + max(reach) if self.texts else 0.0

    def draw(self, paper: Paper, side: str, corner: Point) -> None:
        """`side` is "below", "above" or "left", and `corner` is where the axis begins."""
        x, y = corner

        def place(along: float, out: float) -> Point:
            return (x - out, y + along) if side == "left" else (x + along, y + (out if side == "below" else -out))

        upright = self.turned != (side == "left")
        anchor: dict[str, Any]
        if self.turned:
            anchor = {"ha": "left" if side == "above" else "right", "va": "center"}
        else:
            anchor = {"ha": "center", "va": "top" if side == "below" else "bottom"}
        for text, at in zip(self.texts, self.at, strict=True):
            paper.write(
                *place(at, self.start), text, self.size, rotation=90 * upright, rotation_mode="anchor", **anchor
            )
        if self.has_leaders:
            end = self.start - 0.25 * self.size
            paper.rule(
                (
                    [place(middle, 0), place(middle, 1.2), place(at, end - 1.2), place(at, end)]
                    for middle, at in zip(self.middles, self.at, strict=True)
                ),
                0.7 * RULE,
            )


def _thickness(text: str, size: float) -> float:
    return (text.count("\n") + 1) * LEADING * size


def most_names(length: float, size: float) -> int:
    """How many turned names fit beside an axis of this length, in type a little smaller than `size`."""
    return max(int(length / (LEADING * max(size - SHRINK, SMALLEST))), 1)


def fit_names(names: Sequence[str], edges: Sequence[float], length: float, size: float, *, turn: bool = False) -> Names:
    """Place each name by its span: horizontally if all fit so, and otherwise turned. `edges` are the spans' borders."""
    named = [i for i, name in enumerate(names) if name.strip()]
    texts, borders = [one_line(names[i]) for i in named], np.asarray(edges, float)
    spans, middles = np.diff(borders)[named], (borders[:-1] + borders[1:])[named] / 2
    if not texts:
        return Names([], middles, middles, size, turned=False, has_leaders=False)
    if not turn:
        for lines in range(1, MOST_LINES + 1):
            horizontal = [
                _in_lines(text, size, span - GAP * size, lines) for text, span in zip(texts, spans, strict=True)
            ]
            widths = np.array([width(text, size) + GAP * size for text in horizontal])
            if widths.sum() <= length:
                at = spread(middles, length, widths)
                if (np.abs(at - middles) <= np.maximum(0.25 * spans, 1e-6)).all():
                    return Names(horizontal, middles, at, size, turned=False, has_leaders=False)
                if lines == MOST_LINES and (np.abs(at - middles) < widths / 2).all() and widths.sum() < 0.8 * length:
                    return Names(horizontal, middles, at, size, turned=False, has_leaders=True)
    # Names that fill the whole line would stand far from their groups, so the type shrinks before that.
    size = min(size, max(0.8 * length / (LEADING * len(texts)), size - SHRINK, SMALLEST))
    lines = min(int(length / (len(texts) * size * LEADING) - 0.4), MOST_LINES)
    texts = [_in_lines(text, size, TURNED, max(lines, 1)) for text in texts]
    widths = np.array([_thickness(text, size) for text in texts])
    at = spread(middles, length, widths + 0.4 * size * any("\n" in text for text in texts))
    return Names(texts, middles, at, size, turned=True, has_leaders=bool((np.abs(at - middles) > 0.25 * spans).any()))


def _in_lines(text: str, size: float, room: float, most: int) -> str:
    """The text in lines that fit the room, or else in `most` lines that are about as short as they can be."""
    room = max(room, width(text, size) / most)
    while (broken := wrapped(text, size, room)).count("\n") >= most:
        room *= 1.1
    return broken


def legend(paper: Paper, entries: Sequence[tuple[str, str, str]], left: float, top: float, room: float) -> float:
    """Draw a legend in columns, and return its lower edge. An entry is a name, a colour and a marker."""
    size = max(paper.size - (len(entries) > 12), SMALLEST)
    indent, gap = 1.1 * size, 1.2 * size
    texts = [wrapped(name, size, room - indent, anywhere=True) for name, _, _ in entries]
    widths = np.array([indent + width(text, size) + gap for text in texts])
    for rows in range(1, len(entries) + 1):
        columns = np.maximum.reduceat(widths, np.arange(0, len(entries), rows))
        if columns.sum() - gap <= room:
            break
    bottom = y = top
    for i, (text, (_, colour, marker)) in enumerate(zip(texts, entries, strict=True)):
        x, y = left + columns[: i // rows].sum(), y if i % rows else top
        shape, scale = MARKERS[marker]
        style = {"marker": shape, "markersize": 0.7 * size * scale, "markeredgewidth": 0, "color": colour}
        paper.add_artist(Line2D([x + 0.4 * size], [y + 0.55 * size], transform=paper.points, **style))  # type: ignore[arg-type]
        paper.write(x + indent, y, text, size, va="top")
        y += _thickness(text, size) + 0.15 * size
        bottom = max(bottom, y)
    return bottom
