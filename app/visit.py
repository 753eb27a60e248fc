"""One browser tab's state: its settings, its link, and the way to change its page from background work."""

from collections.abc import Callable, Mapping
from urllib.parse import parse_qsl, urlencode

import panel as pn
from bokeh.document import Document
from panel.io.state import set_curdoc

from whichk.app.components import Browser
from whichk.app.jobs import explain
from whichk.app.settings import DriftSettings, ExploreSettings, PhaseSettings, ViewSettings


def parse_link(link: str) -> dict[str, str]:
    return dict(parse_qsl(link.partition("?")[2], keep_blank_values=True))


class Visit:
    def __init__(self, document: Document, query: Mapping[str, str]) -> None:
        self._document: Document | None = document
        self.explore, self.phase, self.drift = ExploreSettings(), PhaseSettings(), DriftSettings()
        self.view = ViewSettings()
        self.by_page = {"explore": self.explore, "phase": self.phase, "drift": self.drift}
        self._all = (*self.by_page.values(), self.view)
        self.browser = Browser(lambda link: self.follow({"page": "explore"} | parse_link(link), afresh=True))
        self._notices = 0
        # Panel drops changes that are made while the page loads, so they wait here until it has.
        self._early: list[Callable[[], None]] | None = []
        pn.state.onload(self._loaded)
        self.follow(query)
        for settings in self._all:
            settings.param.watch(self._publish, settings.names())
        self._publish()

    def follow(self, query: Mapping[str, str], *, afresh: bool = False) -> None:
        """Take the values that a link names. `afresh` first resets the settings of the page that it opens."""
        opened = self.by_page.get(query.get("page", "explore")) if afresh else None
        complaints = [text for each in self._all for text in each.load(query, reset=each is opened)]
        if complaints:
            self.notify(*complaints)

    def notify(self, *sentences: str) -> None:
        self._notices += 1  # so that the same sentence can be shown twice
        self.browser.notices = [self._notices, *sentences]

    def paint(self, change: Callable[[], None]) -> None:
        """Make a change at the server's next tick, with the document locked, and send it as one message."""

        def locked() -> None:
            if self._document is not None:
                with set_curdoc(self._document), pn.io.hold(self._document):
                    try:
                        change()
                    except Exception as error:
                        self.notify(explain(error))

        if self._early is not None:
            self._early.append(change)
        elif self._document is not None:
            self._document.add_next_tick_callback(locked)

    def _loaded(self) -> None:
        early, self._early = self._early or [], None
        for change in early:
            self.paint(change)

    def close(self) -> None:
        self._document = None

    def _publish(self, *_: object) -> None:
        query = {name: text for each in reversed(self._all) for name, text in each.query().items()}
        flags = {"theme": self.view.theme, "present": self.view.present, "lesson": bool(self.view.lesson)}
        self.browser.param.update(query=urlencode(query, safe=","), flags=flags, hidden=list(self.view.hide))
