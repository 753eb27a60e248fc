"""A result laid out once, for a page and for a report alike."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bokeh.document import Document
from bokeh.embed import components
from bokeh.resources import Resources

from whichk.app.figures.base import Plot
from whichk.app.reports.markup import asset, bullets, plot_card, prose, slot, styles, table
from whichk.core.choose import CRITERIA, Selection
from whichk.core.diagnosis import titles

REPORT = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>whichk: {title}</title><link rel="icon" href="data:,"><style id="whichk-styles">{styles}</style>{bokeh}
<script>{script}</script></head><body><div class="report"><div class="stack">
<p class="brand">{logo}whichk <span class="small">{title}</span></p>{body}
<div class="card"><h2>Settings</h2><p class="small">whichk {version}; {settings}</p></div>
</div></div>{plots}</body></html>
"""


@dataclass
class View:
    html: str = ""
    plots: dict[str, Plot] = field(default_factory=dict)

    def headline(self, text: str, lead: str = "") -> None:
        self.html += f'<div><h1 class="verdict">{prose(text)}</h1><p class="lead">{prose(lead)}</p></div>'

    def row(self, *cards: str) -> None:
        if any(cards):
            self.html += f'<div class="row">{"".join(cards)}</div>'

    def plot(self, name: str, plot: Plot, kind: str = "", height: float = 17) -> str:
        """A card with the plot in it; `height` is in rem."""
        self.plots[name] = plot.saveable(name)
        return plot_card(name, kind, f"min-height: {height:g}rem", save=True)


def card(title: str, body: str, kind: str = "") -> str:
    return body and f'<div class="card {kind}"><h2>{prose(title)}</h2>{body}</div>'


def notes_card(facts: str, notes: Iterable[str]) -> str:
    return card("What was read", f"<p>{escape(facts)}</p>{bullets(notes, 'small')}", "understood")


def picks_table(selection: Selection, names: Iterable[str]) -> str:
    choices = selection.choices
    rows = [
        (titles(selection)[n], str(choices[n].pick or "–"), choices[n].reason or CRITERIA[n].assumes) for n in names
    ]
    return f'<div class="picks">{table(("Criterion", "Pick", "What it assumes, or why it has no pick"), rows)}</div>'


def selection_summary(selection: Selection, ks: Sequence[int]) -> dict[str, Any]:
    reasons = {name: choice.reason for name, choice in selection.choices.items() if choice.reason}
    return {"table": selection.table(ks), "picks": selection.picks, "reasons": reasons}


def write_report(folder: Path, title: str, view: View, settings: Mapping[str, object]) -> None:
    """One file that opens offline."""
    figures, document = {name: plot.model for name, plot in view.plots.items()}, Document()
    with document.models.freeze():  # or each further plot has Bokeh walk through all the earlier ones
        for figure in figures.values():
            document.add_root(figure)
    script, divs = components(figures) if figures else ("", {})
    body = view.html
    for name, div in divs.items():
        body = body.replace(slot(name), f'<div data-slot="{name}">{div}</div>')
    page = REPORT.format(
        title=escape(title),
        styles=styles(),
        bokeh=Resources(mode="inline", components=["bokeh"], log_level="warn").render_js(),
        script=asset("plots.js"),
        logo=asset("logo.svg"),
        body=body,
        version=version("whichk"),
        settings=escape(
            "; ".join(f"{name} = {_plain(value)}" for name, value in settings.items() if value is not None)
        ),
        plots=script,
    )
    (folder / "report.html").write_text(page, encoding="utf-8")


def _plain(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def write_summary(folder: Path, summary: Mapping[str, object], settings: Mapping[str, object]) -> None:
    whole = {**summary, "settings": settings, "version": version("whichk")}
    (folder / "summary.json").write_text(json.dumps(whole, indent=2, allow_nan=False) + "\n", encoding="utf-8")
