"""The description of a plot: its titles, axes, layers of marks and legend. It imports no library that draws.

A plot's own code changes only this description. On the page and in a report, `base.Plot` has Bokeh follow each change.
For print, `paper/plots.py` draws a copy of the description with Matplotlib.

A new kind of layer needs its defaults here, and a case in `paper/marks.py`. HoloViews is not used for this, because
making its objects anew costs several times as much as feeding a figure with data.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any, NamedTuple, Protocol

import numpy as np

from whichk.app.figures.content import BarRow
from whichk.app.figures.groups import Lineup
from whichk.app.figures.site_map import SiteMap

NO_VALUE = "#8a919c40"  # the colour of an image's cells that are NaN

# What a layer looks like where its style says nothing. The names and the values are Bokeh's.
LINE_DEFAULTS = {"line_color": "black", "line_alpha": 1.0, "line_width": 1, "line_dash": []}
FILL_DEFAULTS = {"fill_color": "gray", "fill_alpha": 1.0}
DEFAULTS: dict[str, dict[str, Any]] = {
    **dict.fromkeys(("Line", "MultiLine", "Segment", "VSpan", "HSpan"), LINE_DEFAULTS),
    **dict.fromkeys(("Quad", "Rect", "VBar", "Patches"), LINE_DEFAULTS | FILL_DEFAULTS),
    "VArea": FILL_DEFAULTS,
    "Scatter": LINE_DEFAULTS | FILL_DEFAULTS | {"marker": "circle", "size": 4},
    "Text": {"x_offset": 0, "y_offset": 0, "angle": 0, "text_alpha": 1.0, "text_font_style": "normal"},
}
# Properties whose values, such as "x" or "right", are meant literally and never name a column.
LITERAL_PROPERTIES = ("marker", "text_align", "text_baseline", "text_font_style", "line_dash")


class Role(Enum):
    """A colour or a size of type, named by its purpose.

    A colour has values for the light and the dark theme, and a size for a desk and a projector. Print uses the first.
    """

    INK = ("#1c2330", "#e9ecf1")
    MUTED = ("#5b6473", "#a5aebb")
    FAINT = ("#e7eaef", "#2d3440")
    PAPER = ("#ffffff", "#1b2029")
    THEORY = ("#6b4fbb", "#b6a2f5")
    WRONG = ("#b8352b", "#ff8f84")
    RIGHT = ("#1b6f6a", "#6fd3c8")
    SMALL = ("11px", "14px")
    TEXT = ("12px", "16px")
    TITLE = ("13px", "17px")


class Table(Protocol):
    """Columns of equal length, by name. A plot replaces `data` whole, and never changes a column in place."""

    @property
    def data(self) -> Mapping[str, Any]: ...


class _CopiedTable(NamedTuple):
    data: Mapping[str, Any]


class Lookup(NamedTuple):
    """A value for each mark, from a `column` of another `table`. The layer's column `row` says which row to take."""

    table: Table
    column: str
    row: str


@dataclass(eq=False, slots=True)
class Part:
    """A part of a plot's description. Setting one of its fields also updates the drawing on screen."""

    _followers: dict[str, Callable[[Any], object]] = field(default_factory=dict, init=False, repr=False)

    def __setattr__(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)
        if follower := self._followers.get(name):
            follower(value)

    def follow(self, **followers: Callable[[Any], object]) -> None:
        """Call each keyword's function with the value of the field of that name, now and after every change."""
        self._followers.update(followers)
        for name, follower in followers.items():
            follower(getattr(self, name))


@dataclass(eq=False, slots=True)
class Title(Part):
    text: str = ""
    visible: bool = True


@dataclass(eq=False, slots=True)
class Axis(Part):
    limits: tuple[float, float] = (0.1, 1)  # at the left and the right, or at the bottom and the top
    log: bool = False
    side: str = ""  # "below", "above" or "left"; empty if the axis is not drawn
    label: str = ""
    ticks: Mapping[float, str | None] | None = None  # fixed ticks, each with its text or None for the number itself
    whole: bool = False  # whether ticks stand only at whole numbers
    grid: bool = False


@dataclass(eq=False, slots=True)
class Layer(Part):
    """Marks of one kind, one for each row of a table."""

    kind: str  # such as "Line" or "Scatter": the name of a Bokeh glyph
    table: Table
    style: Mapping[str, Any]  # by the glyph's properties: a value, a `Role`, a `Lookup` or the name of a column
    visible: bool = True
    overlay: bool = False  # whether the marks may reach out of the frame

    @property
    def n_marks(self) -> int:
        return min(map(len, self.table.data.values()), default=0)

    def value(self, name: str) -> Any:
        """A property in the light theme, as one value for all marks or as a column. None if this kind of mark lacks it.

        A coordinate or a text that the style leaves out is the column of the same name.
        """
        columns, defaults = self.table.data, DEFAULTS.get(self.kind, {})
        match self.style.get(name, defaults.get(name, {"field": name})):
            case Role() as role:
                return role.value[0]
            case Lookup(table, column, row):
                return np.asarray(table.data[column])[columns[row]]
            case {"field": column}:
                return columns.get(column)
            case {"value": value}:
                return value
            case str(column) if column in columns and name not in LITERAL_PROPERTIES:
                return columns[column]
            case value:
                return value

    def copy(self) -> "Layer":
        lookups = {name: each for name, each in self.style.items() if isinstance(each, Lookup)}
        copied = {name: each._replace(table=_CopiedTable(dict(each.table.data))) for name, each in lookups.items()}
        return replace(self, table=_CopiedTable(dict(self.table.data)), style={**self.style, **copied})


@dataclass(eq=False, slots=True)
class KeyEntry(Part):
    """One entry of the legend."""

    label: str
    layers: Sequence[Layer]
    visible: bool = True


@dataclass(eq=False, slots=True)
class ColourBar(Part):
    palette: Sequence[str]
    axis: Axis  # its limits are the values of the palette's first and last colour
    visible: bool = True


@dataclass(eq=False, slots=True)
class Chart:
    titles: list[Title]  # the title, and then any subtitle
    x: Axis
    y: Axis
    layers: list[Layer] = field(default_factory=list)  # from the back to the front
    key: list[KeyEntry] = field(default_factory=list)
    colour_bar: ColourBar | None = None

    # For plots of individuals, whose groups are named along an axis or in a legend.
    lineup: Lineup | None = None
    group_sides: Sequence[str] = ()  # where the groups' names stand: "below", "left", or neither for a legend
    facets: tuple[Sequence[float], float] | None = None  # the facets' starts and their width, in shares of the x axis

    # For ancestry bars, which print draws as the ancestry figure.
    rows: Sequence[BarRow] = field(default=(), repr=False)
    strip_colours: Mapping[int, str] = field(default_factory=dict)  # of any columns of the rows that are no clusters
    cluster_names: Mapping[int, str] = field(default_factory=dict)  # the legend of the clusters, if any has a name

    site_map: tuple[SiteMap, int] | None = None  # for a map, which print draws to scale: its description and its K

    def copy(self) -> "Chart":
        """The parts that are visible now. Later changes leave the copy as it is, so another thread can draw it."""
        layers = {layer: layer.copy() for layer in self.layers if layer.visible}
        return replace(
            self,
            titles=[replace(title) for title in self.titles if title.visible and title.text],
            x=replace(self.x),
            y=replace(self.y),
            layers=[layer for layer in layers.values() if layer.n_marks],
            key=[
                replace(entry, layers=[layers[layer] for layer in entry.layers if layer.visible])
                for entry in self.key
                if entry.visible
            ],
            colour_bar=replace(self.colour_bar) if self.colour_bar and self.colour_bar.visible else None,
        )
