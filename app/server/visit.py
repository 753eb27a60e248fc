"""One browser tab's state: its settings, its link, and the way to change its page from background work."""

import asyncio
from collections.abc import Callable, Mapping
from urllib.parse import parse_qsl, urlencode

import panel as pn
from bokeh.document import Document
from panel.io.state import set_curdoc

from whichk.app.pages.components import Browser
from whichk.app.server.jobs import explain
from whichk.app.server.settings import DriftSettings, ExploreSettings, PhaseSettings, ViewSettings


def parse_link(link: str) -> dict[str, str]:
    return dict(parse_qsl(link.partition("?")[2], keep_blank_values=True))


class Visit:
    def __init__(self, document: Document, query: Mapping[str, str]) -> None:
        self._context = document.session_context
        self.loop = self._context.server_context.application_context.io_loop.asyncio_loop  # the server's
        self.explore, self.phase, self.drift = ExploreSettings(), PhaseSettings(), DriftSettings()
        self.view = ViewSettings()
        self.by_page = {"explore": self.explore, "phase": self.phase, "drift": self.drift}
        self._all = (*self.by_page.values(), self.view)
        self.browser = Browser(lambda link: self.follow({"page": "explore"} | parse_link(link), afresh=True))
        self._notices = 0
        self._loaded = asyncio.Event()  # Panel drops changes that are made while the page loads
        pn.state.onload(self._release)
        self.lost_data = query.get("lost") == "data"  # the tab is back from a lost connection, and had used Your data
        self.follow(query)
        if self.lost_data:
            self.notify("whichk is back. Any files, settings and results on Your data went with the lost connection.")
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
        """From any thread: make a change with the document locked, after those asked for before it."""

        async def locked(document: Document) -> None:
            with set_curdoc(document), pn.io.hold(document):
                try:
                    change()
                except Exception as error:
                    self.notify(explain(error))

        async def when_loaded() -> None:
            await self._loaded.wait()
            if self._context is not None:
                await self._context.with_locked_document(locked)

        asyncio.run_coroutine_threadsafe(when_loaded(), self.loop)

    def close(self) -> None:
        self._context = None
        self._release()

    def _release(self) -> None:
        self.loop.call_soon_threadsafe(self._loaded.set)

    def _publish(self, *_: object) -> None:
        query = {name: text for each in reversed(self._all) for name, text in each.query().items()}
        flags = {"theme": self.view.theme, "present": self.view.present, "lesson": bool(self.view.lesson)}
        self.browser.param.update(query=urlencode(query, safe=","), flags=flags, hidden=list(self.view.hide))
