"""`Plot`: a description of a plot, and the Bokeh figure that is kept in step with it, in the page's theme.

The figure is built once and then given new data, which is several times as quick as building it anew.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from whichk.app.figures import models
from whichk.app.figures.chart import NO_VALUE, Axis, Chart, ColourBar, KeyEntry, Layer, Lookup, Title
from whichk.app.figures.chart import Role as Role
from whichk.app.figures.palette import GREY as GREY
from whichk.app.figures.palette import colour as colour

FONT = "Helvetica, Arial, sans-serif"
TEXT_STYLE: dict[str, Any] = {
    "text_font": {"value": FONT},
    "text_color": Role.MUTED,
    "text_font_size": Role.SMALL,
    "text_align": "center",
    "text_baseline": "middle",
}
LOOK_UP = "return Array.from(xs, i => table.data[column][i])"

Components = tuple[int, int, int | None]  # the principal components along x and y, and any K that colours the points


def floats(values: ArrayLike) -> Any:
    """A column of numbers as float32. An array is sent to the browser as bytes, which is far quicker than a list."""
    return np.asarray(values, np.float32)


def source(*columns: str) -> models.ColumnDataSource:
    """An empty table with these columns, for a layer of marks or for a script in the browser."""
    return models.ColumnDataSource(data={name: [] for name in columns}, syncable=False)


def short_numbers() -> models.TickFormatter:
    """Tick labels such as 1.5k and 2M, with as many digits as it takes to tell the ticks apart."""
    return models.CustomJSTickFormatter(
        code="""
        const top = Math.max(...ticks.map(Math.abs))
        const [unit, suffix] = top >= 1e6 ? [1e6, "M"] : top >= 1e3 ? [1e3, "k"] : [1, ""]
        return tick ? String(+(tick / unit).toPrecision(7)).replace("-", "−") + suffix : "0"
        """
    )


class Plot:
    """A plot with plain axes and no tools but tooltips. Any colour or size of type may be given as a `Role`.

    `chart` describes what is shown, on screen and in print. `model` is the Bokeh figure that follows the description.
    What only a screen has, such as tooltips and scripts, is added to the figure alone.
    """

    def __init__(self, title: str, *, log_x: bool = False, log_y: bool = False) -> None:
        self.title, self.x, self.y = Title(title), Axis(log=log_x), Axis(log=log_y)
        self.chart = Chart([self.title], self.x, self.y)
        self.theme = {"dark": False, "large": False}
        self._themed: list[tuple[Any, str, Role]] = []
        self._renderers: dict[Layer, models.GlyphRenderer] = {}
        self._legend: models.Legend | None = None
        self.model = self.make(
            models.Plot,
            title=self._title(self.title, text_color=Role.INK, text_font_size=Role.TITLE, standoff=6),
            x_range=_range(self.x),
            y_range=_range(self.y),
            x_scale=models.LogScale() if log_x else models.LinearScale(),
            y_scale=models.LogScale() if log_y else models.LinearScale(),
            toolbar_location=None,
            sizing_mode="stretch_both",
            outline_line_color=None,
            background_fill_color=Role.PAPER,
            border_fill_color=Role.PAPER,
            min_border_right=10,
        )

    def for_print(self, components: Components | None = None) -> Chart:
        """A copy of the description, for Matplotlib to draw.

        `components` is the reader's choice of principal components and of K. Plots that have no such choice ignore it.
        """
        return self.chart.copy()

    def make(self, kind: type, **properties: Any) -> Any:
        """Make a Bokeh model. A property may be a `Role`, which stands for a colour or size of the theme."""
        return self.style(kind(), **properties)

    def style(self, model: Any, **properties: Any) -> Any:
        """Set a Bokeh model's properties. Each that is given as a `Role` follows the theme from now on."""
        roles = {name: value for name, value in properties.items() if isinstance(value, Role)}
        model.update(**properties | {name: role.value[0] for name, role in roles.items()})
        self._themed += [(model, name, role) for name, role in roles.items()]
        return model

    def restyle(self, *, dark: bool, large: bool) -> None:
        """Switch to the light or the dark theme, and to usual or large type."""
        self.theme = {"dark": dark, "large": large}
        for model, name, role in self._themed:
            setattr(model, name, role.value[large if name.endswith("size") else dark])

    def subtitle(self) -> Title:
        """Add a line under the title, for the settings that a downloaded plot must name."""
        self.chart.titles.append(subtitle := Title())
        look = {"text_color": Role.MUTED, "text_font_size": Role.SMALL, "text_font_style": "normal", "standoff": 4}
        self.model.title.standoff = 1
        self.model.add_layout(self._title(subtitle, **look), "above")
        return subtitle

    def _title(self, title: Title, **properties: Any) -> models.Title:
        model = self.make(models.Title, text_font=FONT, **properties)
        title.follow(text=partial(setattr, model, "text"), visible=partial(setattr, model, "visible"))
        return model

    def axis(
        self,
        side: str,
        label: str,
        *,
        whole: bool = False,
        grid: bool = False,
        ticks: Mapping[float, str | None] | None = None,
        **options: Any,
    ) -> Axis:
        """Draw the x or the y axis. `options` are further properties of Bokeh's axis, for the screen alone."""
        vertical = side == "left"
        axis = self.y if vertical else self.x
        axis.side, axis.label, axis.whole, axis.grid, axis.ticks = side, label, whole, grid, ticks
        spacing = {"desired_num_ticks": 4, "num_minor_ticks": 0}
        if ticks is not None:
            ticker = models.FixedTicker()
        elif axis.log:
            ticker = models.LogTicker(**spacing)
        else:
            ticker = models.AdaptiveTicker(**spacing | ({"min_interval": 1, "desired_num_ticks": 10} if whole else {}))
        defaults = {
            "ticker": ticker,
            "formatter": models.CustomJSTickFormatter(code="return String(+tick.toPrecision(3))")
            if axis.log
            else short_numbers(),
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
        model = self.make(models.LogAxis if axis.log else models.LinearAxis, **defaults | options)
        axis.follow(label=partial(setattr, model, "axis_label"), ticks=partial(_fix_ticks, model))
        self.model.add_layout(model, side)
        if grid:
            lines = self.make(models.Grid, axis=model, dimension=int(vertical), grid_line_color=Role.FAINT)
            self.model.add_layout(lines)
        return axis

    def colour_bar(self, palette: Sequence[str], axis: Axis) -> ColourBar:
        """Add a colour bar on the right. An image layer takes the result as its `color_mapper`."""
        self.chart.colour_bar = bar = ColourBar(palette, axis)
        model = self.make(
            models.ColorBar, color_mapper=_in_bokeh(bar), width=8, padding=4, background_fill_color=None,
            ticker=models.BasicTicker(desired_num_ticks=4) if axis.ticks is None else models.FixedTicker(),
            major_label_text_color=Role.MUTED, major_label_text_font=FONT, major_label_text_font_size=Role.SMALL,
            major_tick_line_color=None,
        )  # fmt: skip
        _fix_ticks(model, axis.ticks)
        bar.follow(visible=partial(setattr, model, "visible"))
        self.model.add_layout(model, "right")
        return bar

    def draw(self, kind: type, table: models.ColumnDataSource, **style: Any) -> Layer:
        """Add a layer with a mark for each row of the table. `kind` is a class of Bokeh's glyphs.

        With `overlay=True` among the style, the marks may reach out of the frame.
        """
        overlay = style.pop("overlay", False)
        self.chart.layers.append(layer := Layer(kind.__name__, table, style, overlay=overlay))
        self._renderers[layer] = renderer = self.draw_on_screen(kind, table, **style)
        renderer.level = "overlay" if overlay else "glyph"
        layer.follow(visible=partial(setattr, renderer, "visible"))
        return layer

    def draw_on_screen(self, kind: type, table: models.ColumnDataSource, **style: Any) -> models.GlyphRenderer:
        """Add marks that print leaves out, such as those that a script in the browser places."""
        glyph = self.make(kind, **{name: _in_bokeh(value) for name, value in style.items()})
        return self.model.add_glyph(table, glyph, nonselection_glyph=None)

    def write(self, table: models.ColumnDataSource, **style: Any) -> Layer:
        """Add texts at the columns x and y. Unlike titles and tick labels, they never turn $$…$$ into mathematics."""
        return self.draw(models.Text, table, **TEXT_STYLE | style)

    def renderer(self, layer: Layer) -> models.GlyphRenderer:
        """Bokeh's drawing of a layer, for a tool that acts on it."""
        return self._renderers[layer]

    def tips(self, layer: Layer, rows: Sequence[tuple[str, str]], **options: Any) -> None:
        """Give a layer's marks a tooltip. Each row is a label, and a value in Bokeh's notation."""
        tool = models.HoverTool(renderers=[self.renderer(layer)], tooltips=list(rows), visible=False, **options)
        self.model.add_tools(tool)

    def key(self, label: str, *layers: Layer, **options: Any) -> KeyEntry:
        """Add an entry to the legend. The first call's `options` place the legend on screen."""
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
        self.chart.key.append(entry := KeyEntry(label, layers))
        item = models.LegendItem(renderers=list(map(self.renderer, layers)))
        entry.follow(label=lambda text: item.update(label={"value": text}), visible=partial(setattr, item, "visible"))
        self._legend.items = [*self._legend.items, item]
        return entry

    def script(self, name: str, **args: Any) -> models.CustomJS:
        """A callback that hands `args` and the plot to the function of that name in assets/plots.js."""
        args["plot"] = self.model
        return models.CustomJS(args=args, code=f"return whichk.{name}({{{', '.join(args)}}}, cb_data, cb_obj)")

    def span(self, x: tuple[float, float], y: tuple[float, float]) -> None:
        """Set the limits of both axes."""
        self.x.limits, self.y.limits = (float(x[0]), float(x[1])), (float(y[0]), float(y[1]))

    def saveable(self, name: str) -> Self:
        """Name the plot's downloads, and draw it as SVG, which is what the button of an offline report saves."""
        self.model.update(output_backend="svg", name=name)
        return self


def _range(axis: Axis) -> models.Range1d:
    model = models.Range1d(start=axis.limits[0], end=axis.limits[1], syncable=False)
    axis.follow(limits=lambda limits: model.update(start=limits[0], end=limits[1]))
    return model


def _fix_ticks(model: Any, ticks: Mapping[float, str | None] | None) -> None:
    """Put a Bokeh axis's ticks at these values, with these texts. None leaves the ticks automatic."""
    if ticks is not None:
        model.ticker.ticks = list(ticks)
        model.major_label_overrides = {at: text for at, text in ticks.items() if text is not None}


def _in_bokeh(value: Any) -> Any:
    """A value of a layer's style, as Bokeh takes it."""
    match value:
        case Lookup(table, column, row):
            transform = models.CustomJSTransform(args={"table": table, "column": column}, v_func=LOOK_UP)
            return {"field": row, "transform": transform}
        case ColourBar(palette, axis):
            return models.LinearColorMapper(
                palette=palette, low=axis.limits[0], high=axis.limits[1], nan_color=NO_VALUE
            )
    return value
