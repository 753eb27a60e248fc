"""Plots as the pieces of a standalone page."""

from collections.abc import Mapping

from bokeh.document import Document
from bokeh.embed.elements import script_for_render_items
from bokeh.embed.util import standalone_docs_json_and_render_items
from bokeh.model import Model


def embed(figures: Mapping[str, Model]) -> tuple[str, dict[str, str]]:
    """A script element, and a div for each figure.

    `bokeh.embed.components` gives the same, but validates every model unless that is off for the whole process.
    """
    if not figures:
        return "", {}
    document = Document()
    with document.models.freeze():  # or each further plot has Bokeh walk through all the earlier ones
        for figure in figures.values():
            document.add_root(figure)
    documents, [item] = standalone_docs_json_and_render_items(list(figures.values()))
    divs = {
        name: f'<div id="{root.elementid}" data-root-id="{root.id}" style="display: contents"></div>'
        for name, root in zip(figures, item.roots, strict=True)
    }
    return f"<script>{script_for_render_items(documents, [item])}</script>", divs
