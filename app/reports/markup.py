"""Small pieces of HTML, shared by the pages and the report. Text goes in as text."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from html import escape
from importlib.resources import files


@cache
def asset(name: str) -> str:
    return files("whichk.assets").joinpath(name).read_text(encoding="utf-8")


@cache
def styles() -> str:
    """One sheet for the page, for each component's shadow root and for the report: the frame's rules come first."""
    names = sorted(path.name for path in files("whichk.assets.styles").iterdir() if path.name.endswith(".css"))
    return "\n".join(asset(f"styles/{name}") for name in sorted(names, key="frame.css".__ne__))


def prose(text: str) -> str:
    """Escape the text, and set F_root and its like with subscripts."""
    return re.sub(r"\bF_(root|sub|out|ST)\b", r"F<sub>\1</sub>", escape(text))


def button(label: str, action: str, kind: str = "", hint: str = "") -> str:
    return f'<button data-action="{escape(action)}" class="{kind}" title="{escape(hint)}">{escape(label)}</button>'


def bullets(sentences: Iterable[str], kind: str = "") -> str:
    items = "".join(f"<li>{prose(sentence)}</li>" for sentence in sentences)
    return items and f'<ul class="{kind}">{items}</ul>'


def table(header: Sequence[str], rows: Iterable[Sequence[str]], bold: Iterable[tuple[int, int]] = ()) -> str:
    """`bold` holds the (row, column) of cells to stress."""
    stressed = set(bold)
    head = "".join(f"<th>{prose(title)}</th>" for title in header)
    body = "".join(
        "<tr>"
        + "".join(
            f"<td><mark>{escape(cell)}</mark></td>" if (r, c) in stressed else f"<td>{escape(cell)}</td>"
            for c, cell in enumerate(row)
        )
        + "</tr>"
        for r, row in enumerate(rows)
    )
    return f'<div class="scroll"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'


def number(value: float | None, digits: int = 1) -> str:
    return "–" if value is None else f"{value:z.{digits}f}".replace("-", "−")


def slot(name: str, kind: str = "") -> str:
    """A place for a plot or for another piece of the page."""
    return f'<div data-slot="{name}" class="{kind}"></div>'


def plot_card(name: str, kind: str = "", style: str = "", *, save: bool = False) -> str:
    saver = f'<button class="save" data-save="{name}" title="Download this plot as SVG">SVG</button>' * save
    return f'<div class="card plot {kind}" style="{style}">{slot(name)}{saver}</div>'
