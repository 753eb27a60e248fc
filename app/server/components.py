"""The components that the pages are made of.

Panel's own panes lay the whole page out again, and so repaint every plot, whenever their text changes. These
components leave layout to CSS, and use the browser's native controls.
"""

from collections.abc import Callable, Mapping
from typing import Any

import panel as pn
import param
from panel.custom import Children, JSComponent

from whichk.app.figures.base import Plot
from whichk.app.reports.markup import asset

Listener = Callable[[dict[str, Any]], None]


class Component(JSComponent):
    """A piece of the page with a script of its own, whose messages go to `listener`."""

    def __init__(self, listener: Listener | None = None, **params: Any) -> None:
        super().__init__(margin=0, sizing_mode="stretch_width", **params)
        self._listener = listener

    def tell(self, **message: Any) -> None:
        """Send a message to the component's script in the browser."""
        self._send_msg(message)

    def _handle_msg(self, message: dict[str, Any]) -> None:
        if self._listener:
            with pn.io.hold():
                self._listener(message)


class Html(Component):
    """Markup with slots for other components. Buttons, links and controls in it report to `listener`."""

    content = param.String()
    # These are strings, because Panel would search all of the page's models at each change of a Dict.
    classes = param.String(doc="CSS classes")
    values = param.String(doc="The text of each control, as a query string")
    heard = param.Integer(doc="The number of the last message handled. The browser ignores older `values`.")
    slots = param.List()
    parts = Children()

    _esm = asset("html.js")

    def __init__(
        self,
        content: str = "",
        parts: Mapping[str, Component | Plot] | None = None,
        listener: Listener | None = None,
        **params: Any,
    ) -> None:
        super().__init__(listener, **params)
        self._panes: dict[Plot, pn.pane.Bokeh] = {}
        self.fill(content, parts or {})

    def fill(self, content: str, parts: Mapping[str, Component | Plot]) -> None:
        """Replace the markup and its parts. A plot that stays keeps its pane, or the browser would rebuild it."""
        plots = [part for part in parts.values() if isinstance(part, Plot)]
        self._panes = {p: self._panes[p] if p in self._panes else pn.pane.Bokeh(p.model, margin=0) for p in plots}
        panes = [self._panes[part] if isinstance(part, Plot) else part for part in parts.values()]
        changed = {} if panes == self.parts else {"parts": panes}
        self.param.update(content=content, slots=list(parts), **changed)

    def flag(self, **classes: bool) -> None:
        """Set or clear CSS classes."""
        flags = dict.fromkeys(self.classes.split(), True) | classes
        self.classes = " ".join(name for name, on in flags.items() if on)


class Browser(JSComponent):
    """The tab itself: its address bar, its theme, its downloads and its notices."""

    query = param.String()
    heard = param.Integer(doc="The number of the last Back or Forward handled. The browser ignores an older `query`.")
    dark = param.Boolean(doc="Whether the theme in force is dark, by the visitor's choice or by the system's")
    flags = param.Dict(default={}, doc="data-* attributes of the document")
    warns_on_leaving = param.Boolean(doc="Whether the browser asks before the tab is left, since work would go with it")
    hidden = param.List(doc="The parts and controls that the link hides")
    notices = param.List(doc="The latest notices, each as its number and its sentence")

    _esm = asset("browser.js")

    def __init__(self, went_back: Callable[[str], None], browser_connected: Callable[[bool, str | None], None]) -> None:
        super().__init__()
        self._went_back, self._browser_connected = went_back, browser_connected

    def _handle_msg(self, message: dict[str, Any]) -> None:
        if "copy" in message:  # messages arrive in order, so `query` now reflects all that the visitor did
            self._send_msg({"copy": self.query})
            return
        if "system_is_dark" in message:
            self._browser_connected(message["system_is_dark"], message.get("own"))
            return
        with pn.io.hold():
            self._went_back(message["link"])
            self.heard = message["count"]

    def download(self, name: str, data: bytes) -> None:
        self._send_msg({"name": name, "data": data})
