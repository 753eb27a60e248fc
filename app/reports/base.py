"""`View`, the layout of a result that the page and the report share, and the writing of a view as report.html."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bokeh.resources import Resources

from whichk.app.figures.base import Plot
from whichk.app.figures.embed import embed
from whichk.app.figures.tree import Tree
from whichk.app.reports.markup import asset, slot, styles, templates

REPORT = "report.html"

Table = tuple[Sequence[str], Sequence[Sequence[str]], Sequence[tuple[int, int]]]  # header, rows, and the bold cells


@dataclass
class View:
    """HTML with named slots, and the plots that go into them."""

    html: str = ""
    plots: dict[str, Plot] = field(default_factory=dict)  # by the name of each plot's slot
    trees: dict[str, Tree] = field(default_factory=dict)  # the trees on show, by the names on their download buttons


def render(template: str, plots: Mapping[str, Plot], **context: Any) -> View:
    """A view from a template, whose slots the plots fill."""
    html = templates.get_template(template).render(plots=plots, **context)
    return View(html, {name: plot.saveable(name) for name, plot in plots.items()})


def write_report(folder: Path, title: str, view: View, settings: Mapping[str, object]) -> None:
    (folder / REPORT).write_text(report(title, view, settings), encoding="utf-8")


def report(title: str, view: View, settings: Mapping[str, object]) -> str:
    """The HTML of a report, with all its scripts and styles inline, so that it opens offline."""
    script, divs = embed({name: plot.model for name, plot in view.plots.items()})
    body = view.html
    for name, div in divs.items():
        body = body.replace(slot(name), f'<div data-slot="{name}">{div}</div>')
    # Only the scripts' own text: in a server, Bokeh would also link to those of every Panel model that it knows.
    bokeh = Resources(mode="inline", components=["bokeh", "bokeh-api"], log_level="warn").js_raw
    return templates.get_template(REPORT).render(
        title=title,
        styles=styles(),
        scripts=[*bokeh, *map(asset, ("internals.js", "plots.js", "sketches.js"))],
        logo=asset("logo.svg"),
        body=body,
        version=version("whichk"),
        settings=settings,
        plots=script,
    )
