"""The HTML templates, which escape every value, and functions that render their small parts for the pages."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from html import escape
from importlib.resources import files
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup


@cache
def asset(name: str) -> str:
    return files("whichk.assets").joinpath(name).read_text(encoding="utf-8")


@cache
def styles() -> str:
    """One style sheet for the page, for each component's shadow root and for the report. frame.css comes first."""
    names = sorted(path.name for path in files("whichk.assets.styles").iterdir() if path.name.endswith(".css"))
    return "\n".join(asset(f"styles/{name}") for name in sorted(names, key="frame.css".__ne__))


def prose(text: str) -> str:
    """Escape the text, and set F_root and its like with subscripts."""
    return re.sub(r"\bF_(root|sub|out|ST|IS)\b", r"F<sub>\1</sub>", escape(text))


def number(value: float | None, digits: int = 1) -> str:
    """A number with a true minus sign, or a dash for None."""
    return "–" if value is None else f"{value:z.{digits}f}".replace("-", "−")


def percent(fraction: float) -> str:
    return "< 1 %" if fraction < 0.005 else f"{100 * fraction:.0f} %"


templates = Environment(
    loader=FunctionLoader(lambda name: asset(f"templates/{name}")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
)
templates.filters |= {"prose": lambda text: Markup(prose(text)), "number": number, "percent": percent}


def part(macro: str, *arguments: Any) -> str:
    """Render a macro of parts.html. The result is a plain string, since Markup would escape any HTML joined to it."""
    return str(getattr(templates.get_template("parts.html").module, macro)(*arguments))


def button(label: str, action: str, kind: str = "", hint: str = "") -> str:
    return part("button", label, action, kind, hint)


def bullets(sentences: Iterable[str], kind: str = "") -> str:
    return part("bullets", list(sentences), kind)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], bold: Iterable[tuple[int, int]] = ()) -> str:
    """An HTML table. `bold` holds the (row, column) of each cell to set in bold."""
    return part("table", header, rows, set(bold))


def slot(name: str, kind: str = "") -> str:
    """A place for a plot or for another piece of the page."""
    return part("slot", name, kind)


def saves(name: str) -> str:
    """The buttons that download the plot with this name."""
    return part("saves", name)


def plot_card(name: str, kind: str = "", style: str = "", *, save: bool = False) -> str:
    return part("plot_card", name, kind, style, save)
