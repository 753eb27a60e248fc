"""What every plot shares: figures that are built once and fed with data, in colours that follow the theme."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from whichk.app.figures import models
from whichk.app.figures.palette import GREY as GREY
from whichk.app.figures.palette import colour as colour

FONT = "Helvetica, Arial, sans-serif"


class Role(Enum):
    """A property's value in the light and the dark theme, or at the normal and the presentation size."""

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


def floats(values: ArrayLike) -> Any:
    """Arrays travel to the browser as bytes; lists as text, at many times the cost."""
    return np.asarray(values, np.float32)


def source(*columns: str) -> models.ColumnDataSource:
    return models.ColumnDataSource(data={name: [] for name in columns}, syncable=False)


def short_numbers() -> models.TickFormatter:
    """1.5k and 2M, with as many digits as it takes to tell the ticks apart."""
    return models.CustomJSTickFormatter(
        code="""
        const top = Math.max(...ticks.map(Math.abs))
        const [unit, suffix] = top >= 1e6 ? [1e6, "M"] : top >= 1e3 ? [1e3, "k"] : [1, ""]
        return tick ? String(+(tick / unit).toPrecision(7)).replace("-", "−") + suffix : "0"
        """
    )


class Plot:
    """A Bokeh plot with plain axes and no tools but tooltips. Any property may be given as a `Role`."""

    def __init__(self, title: str, *, log_x: bool = False, log_y: bool = False) -> None:
        self._themed: list[tuple[Any, str, Role]] = []
        self.x, self.y = (models.Range1d(start=0.1, end=1, syncable=False) for _ in "xy")
        self.title = self.make(
            models.Title,
            text=title,
            text_color=Role.INK,
            text_font=FONT,
            text_font_size=Role.TITLE,
            standoff=6,
        )
        self.model = self.make(
            models.Plot,
            title=self.title,
            x_range=self.x,
            y_range=self.y,
            x_scale=models.LogScale() if log_x else models.LinearScale(),
            y_scale=models.LogScale() if log_y else models.LinearScale(),
            toolbar_location=None,
            sizing_mode="stretch_both",
            outline_line_color=None,
            background_fill_color=Role.PAPER,
            border_fill_color=Role.PAPER,
            min_border_right=10,
        )
        self.look = {"dark": False, "large": False}
        self.captions: Any = None  # its `Captions`, if it names groups
        self._legend: models.Legend | None = None

    def make(self, kind: type, **properties: Any) -> Any:
        return self.style(kind(), **properties)

    def style(self, model: Any, **properties: Any) -> Any:
        roles = {name: value for name, value in properties.items() if isinstance(value, Role)}
        model.update(**properties | {name: role.value[0] for name, role in roles.items()})
        self._themed += [(model, name, role) for name, role in roles.items()]
        return model

    def restyle(self, *, dark: bool, large: bool) -> None:
        self.look = {"dark": dark, "large": large}
        for model, name, role in self._themed:
            setattr(model, name, role.value[large if name.endswith("size") else dark])

    def usual(self) -> dict[tuple[str, str], str]:
        """Each themed property's value in the light theme and at the normal size, by its model's ID and its name."""
        return {(model.id, name): role.value[0] for model, name, role in self._themed}

    def subtitle(self) -> models.Title:
        """A line under the title, for the settings that a downloaded plot must name."""
        note = self.make(
            models.Title, text="", text_color=Role.MUTED, text_font=FONT, text_font_size=Role.SMALL,
            text_font_style="normal", standoff=4,
        )  # fmt: skip
        self.title.standoff = 1
        self.model.add_layout(note, "above")
        return note

    def axis(self, side: str, label: str, *, whole: bool = False, grid: bool = False, **options: Any) -> Any:
        vertical = side == "left"
        log = isinstance(self.model.y_scale if vertical else self.model.x_scale, models.LogScale)
        ticks = {"desired_num_ticks": 4, "num_minor_ticks": 0}
        if log:
            ticker: models.Ticker = models.LogTicker(**ticks)
        else:
            ticker = models.AdaptiveTicker(**ticks | ({"min_interval": 1, "desired_num_ticks": 10} if whole else {}))
        defaults = {
            "ticker": ticker,
            "formatter": models.CustomJSTickFormatter(code="return String(+tick.toPrecision(3))")
            if log
            else short_numbers(),
            "axis_label": label,
            "axis_label_standoff": 4,
            "axis_label_text_color": Role.MUTED,
            "axis_label_text_font": FONT,
            "axis_label_text_font_size": Role.TEXT,
            "axis_label_text_font_style": "normal",
            "major_label_text_color": Role.MUTED,
            "major_label_text_font": FONT,
            "major_label_text_font_size": Role.SMALL,
            "axis_line_color": None if vertical else GREY,
            "major_tick_line_color": None if vertical else GREY,
            "major_tick_in": 0,
            "major_tick_out": 0 if vertical else 3,
        }
        axis = self.make(models.LogAxis if log else models.LinearAxis, **defaults | options)
        self.model.add_layout(axis, side)
        if grid:
            self.model.add_layout(
                self.make(models.Grid, axis=axis, dimension=int(vertical), grid_line_color=Role.FAINT)
            )
        return axis

    def draw(self, kind: type, data: models.ColumnDataSource, **properties: Any) -> models.GlyphRenderer:
        return self.model.add_glyph(data, self.make(kind, **properties), nonselection_glyph=None)

    def write(self, data: models.ColumnDataSource, **properties: Any) -> models.GlyphRenderer:
        """Text at the columns x and y. Unlike titles and tick labels, it never turns $$…$$ into mathematics."""
        defaults = {"text_color": Role.MUTED, "text_font_size": Role.SMALL, "text_align": "center"}
        return self.draw(
            models.Text,
            data,
            text_font={"value": FONT},
            **{"text_baseline": "middle"} | defaults | properties,
        )

    def tips(self, renderer: models.GlyphRenderer, rows: Sequence[tuple[str, str]], **options: Any) -> None:
        self.model.add_tools(models.HoverTool(renderers=[renderer], tooltips=list(rows), visible=False, **options))

    def key(self, label: str, *renderers: models.GlyphRenderer, **options: Any) -> models.LegendItem:
        """Add a line to the legend. The first call's `options` place it."""
        if self._legend is None:
            defaults = {
                "location": "top_right",
                "orientation": "horizontal",
                "margin": 0,
                "padding": 0,
                "spacing": 8,
            }
            self._legend = self.make(
                models.Legend,
                items=[],
                label_text_color=Role.MUTED,
                label_text_font=FONT,
                label_text_font_size=Role.SMALL,
                background_fill_color=None,
                border_line_color=None,
                glyph_height=12,
                glyph_width=18,
                label_height=12,
                label_standoff=3,
                **defaults | options,
            )
            self.model.add_layout(self._legend)
        item = models.LegendItem(label={"value": label}, renderers=list(renderers))
        self._legend.items = [*self._legend.items, item]
        return item

    def script(self, name: str, **args: Any) -> models.CustomJS:
        """A callback that hands `args` and the plot to the function of that name in assets/plots.js."""
        args["plot"] = self.model
        return models.CustomJS(args=args, code=f"return whichk.{name}({{{', '.join(args)}}}, cb_data, cb_obj)")

    def span(self, x: tuple[float, float], y: tuple[float, float]) -> None:
        self.x.update(start=float(x[0]), end=float(x[1]))
        self.y.update(start=float(y[0]), end=float(y[1]))

    def saveable(self, name: str) -> Self:
        """Name its downloads. It is drawn as SVG, which is what an offline report's button saves."""
        self.model.update(output_backend="svg", name=name)
        return self
