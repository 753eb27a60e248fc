"""`bokeh.models`, or while `sketching`, plain records under the same names.

A report's plots are written once and never change. Importing Bokeh's classes, and having them check, watch and walk
every property, would make a small fit take half as long again. A sketch keeps only the properties that it is given, and
the browser passes those to BokehJS's constructors (see `embed.py`), which fill in the defaults.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from typing import Any

from whichk.app.figures.chart import LITERAL_PROPERTIES

_sketching = ContextVar("sketching", default=False)


@contextmanager
def sketching() -> Iterator[None]:
    """Within the block, this thread's plots are built of `Sketch` records. They can be embedded, but not served."""
    token = _sketching.set(True)
    try:
        yield
    finally:
        _sketching.reset(token)


def __getattr__(name: str) -> Any:
    if not name[0].isupper():
        raise AttributeError(name)
    if name == "HTML":  # the one model that is known by its full name
        return _sketch("bokeh.models.dom.HTML") if _sketching.get() else import_module("bokeh.models.dom").HTML
    return _sketch(name) if _sketching.get() else getattr(import_module("bokeh.models"), name)


@cache
def _sketch(name: str) -> type["Sketch"]:
    return type(name, (_Plot if name == "Plot" else Sketch,), {})


class Sketch:
    """A plain record that stands for a Bokeh model, with the model's properties as its attributes.

    A property that was never set cannot be read.
    """

    def __init__(self, **properties: Any) -> None:
        self.update(**properties)

    def update(self, **properties: Any) -> None:
        self.__dict__.update(properties)

    def js_on_change(self, name: str, callback: "Sketch") -> None:
        self.__dict__.setdefault("js_property_callbacks", {}).setdefault(f"change:{name}", []).append(callback)


class _Plot(Sketch):
    def add_layout(self, model: Sketch, place: str = "center") -> None:
        self.__dict__.setdefault(place, []).append(model)

    def add_tools(self, tool: Sketch) -> None:
        self.__dict__.setdefault("toolbar", _sketch("Toolbar")(tools=[])).tools.append(tool)

    def add_glyph(self, data: Sketch, glyph: Sketch, **properties: Any) -> Sketch:
        """Text that names a column of `data` stands for that column."""
        columns, texts = vars(data)["data"], {key: v for key, v in vars(glyph).items() if isinstance(v, str)}
        glyph.update(
            **{key: {"field": text} for key, text in texts.items() if text in columns and key not in LITERAL_PROPERTIES}
        )
        renderer = _sketch("GlyphRenderer")(data_source=data, glyph=glyph, **properties)
        self.add_layout(renderer, "renderers")
        return renderer
