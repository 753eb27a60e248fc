"""The place where a visitor drops or chooses files."""

from whichk.app.pages.components import Component
from whichk.app.reports.markup import asset


class DropZone(Component):
    """Its listener hears `upload` (names and sizes), each `piece` with its file's `index`, and `uploaded`.

    The browser sends the next piece only after `tell(go=True)`.
    """

    _esm = asset("upload.js")
