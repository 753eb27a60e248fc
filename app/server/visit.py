"""One browser tab: its page and settings, its notices, and the way that background work changes what it shows."""

import asyncio
from collections.abc import Callable, Mapping
from urllib.parse import urlencode

import panel as pn
from bokeh.document import Document
from panel.io.state import set_curdoc

from whichk.app.server.components import Browser
from whichk.app.server.jobs import explain
from whichk.app.server.link import parse_link
from whichk.app.server.place import Place

NOTICES = 12  # the most that are shown at once


class Visit(Place):
    def __init__(self, document: Document, query: Mapping[str, str], openings: Mapping[str, str]) -> None:
        super().__init__(openings)
        self._context = document.session_context
        self.loop = self._context.server_context.application_context.io_loop.asyncio_loop  # the server's
        self.browser = Browser(self._went_back, self._browser_connected)
        self._system_is_dark = False
        self._notices = 0
        self._loaded = asyncio.Event()  # Panel drops changes that are made while the page loads
        pn.state.onload(self._allow_painting)
        self.lost_data = query.get("lost") == "data"  # the tab is back from a lost connection, and had used Your data
        if self.lost_data:
            self.notify("whichk is back. Any files, settings and results on Your data went with the lost connection.")
        self.arrive(query)

    def notify(self, *sentences: str) -> None:
        """Show notices. Each gets a number, so that the browser shows it exactly once, however many arrive together."""
        numbered = [[self._notices + i, sentence] for i, sentence in enumerate(sentences, start=1)]
        self._notices += len(sentences)
        self.browser.notices = [*self.browser.notices, *numbered][-NOTICES:]

    def moved(self) -> None:
        """Send the new address, theme and hidden parts to the browser."""
        view = self.view
        dark = view.theme == "dark" or (view.theme == "system" and self._system_is_dark)
        flags = {"asked": view.theme, "painted": "dark" if dark else "light", "present": view.present}
        query = urlencode(self.address(), safe=",")
        self.browser.param.update(
            query=query, dark=dark, flags=flags | {"lesson": bool(view.lesson)}, hidden=list(view.hide)
        )

    def switch_theme(self) -> None:
        """Switch between light and dark. On returning to the system's theme, the page follows the system again."""
        wanted_dark = not self.browser.dark
        self.view.theme = "system" if wanted_dark == self._system_is_dark else "dark" if wanted_dark else "light"

    def _went_back(self, link: str) -> None:
        self.go_back(parse_link(link))

    def _browser_connected(self, system_is_dark: bool, own_link: str | None) -> None:
        """Take in what only the browser knows: the system's theme, and the visitor's link from before a lesson."""
        if own_link is not None:
            self.recall_address_before_lessons(parse_link(own_link))
        if system_is_dark != self._system_is_dark:
            self._system_is_dark = system_is_dark
            self.paint(self.moved)

    def paint(self, change: Callable[[], None]) -> None:
        """Schedule a change of the page, from any thread. Changes run in order, with the document locked."""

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
        self._allow_painting()

    def _allow_painting(self) -> None:
        self.loop.call_soon_threadsafe(self._loaded.set)
