"""The frame around the pages: the header, the lesson panel, and which page is on show.

It imports every component, since Firefox cannot show one that is imported after a tab has loaded.
"""

from importlib import import_module
from typing import Any
from urllib.parse import quote, urlencode

import panel as pn
from bokeh.io import curdoc

from whichk.app.pages import data_upload, form  # noqa: F401  (a tab knows only the components that exist as it loads)
from whichk.app.pages.base import Page
from whichk.app.pages.lessons import lesson_html, load_lessons
from whichk.app.pages.printer import Printer
from whichk.app.reports.markup import asset, button, slot, styles
from whichk.app.server import memory
from whichk.app.server.components import Html
from whichk.app.server.link import parse_link
from whichk.app.server.settings import PAGES
from whichk.app.server.visit import Visit


class Shell:
    def __init__(self) -> None:
        self.document = curdoc()
        self.lessons = load_lessons()
        query = parse_link("?" + urlencode(pn.state.session_args, doseq=True))
        self.visit = Visit(self.document, query, {name: lesson.setup for name, lesson in self.lessons.items()})
        self.view = self.visit.view

        self.pages: dict[str, Page] = {}
        self.header, self.lesson = Html(listener=self.hear), Html(listener=self.hear_lesson)
        self.sidebar, self.main = Html(), Html()
        self.printer = Printer(self.visit, lambda: self.pages[self.view.page])
        self.view.param.watch(self.show_page, "page")
        self.view.param.watch(self.show_frame, ["page", "lesson", "present"])
        self.view.param.watch(self.restyle, "present")
        self.visit.browser.param.watch(self.show_frame, "dark")
        self.visit.browser.param.watch(self.restyle, "dark")
        self.show_page()
        self.show_frame()
        pn.state.on_session_destroyed(self.close)

    def serve(self) -> None:
        template = pn.Template(asset("page.html"))
        for name in ("header", "sidebar", "main", "lesson", "printer"):
            template.add_panel(name, getattr(self, name))
        template.add_panel("browser", self.visit.browser)
        template.add_variable("styles", styles())
        template.add_variable("script", asset("internals.js") + asset("plots.js"))
        template.add_variable("logo", "data:image/svg+xml," + quote(asset("logo.svg")))
        template.add_variable("flags", self.visit.browser.flags)
        with self.document.models.freeze():  # or Bokeh walks through all models for each part that is added
            template.servable(title="whichk", location=False)

    def show_page(self, *_: object) -> None:
        name = self.view.page
        if name not in self.pages:
            self.pages[name] = getattr(import_module(f"whichk.app.pages.{name}"), name.title())(self.visit)
            self.pages[name].restyle()
        self.sidebar.fill(slot("page"), {"page": self.pages[name].sidebar})
        self.main.fill(slot("page"), {"page": self.pages[name].main})

    def show_frame(self, *_: object) -> None:
        """Draw the header and the lesson panel."""
        view = self.view
        tabs = "".join(
            f'<a href="?page={name}"{" aria-current=page" * (name == view.page)}>{title}</a>'
            for name, title in PAGES.items()
        )
        if view.lesson:
            lessons = button("Lessons", "open:", "on", "Close the lessons")
        else:
            lessons = button("Lessons", f"open:{next(iter(self.lessons), '')}", hint="Your settings wait for you")
        tools = (
            '<button data-copy title="Copy a link to this page, lesson, settings and seed">Copy link</button>'
            + button("Present", "present", "on" * view.present, "Large type, for a projector")
            + button("Light" if self.visit.browser.dark else "Dark", "theme")
        )
        self.header.content = (
            f'<div class="bar"><span class="brand">{asset("logo.svg")}whichk</span>'
            f'<nav class="part-tabs">{tabs}{lessons}</nav><div class="tools">{tools}</div></div>'
        )
        self.lesson.content = lesson_html(self.lessons, view.lesson) if view.lesson else ""

    def restyle(self, *_: object) -> None:
        for page in self.pages.values():
            page.restyle()

    def hear(self, message: dict[str, Any]) -> None:
        verb, _, name = message.get("action", "").partition(":")
        if "link" in message:
            self.visit.follow(parse_link(message["link"]))
        elif verb == "present":
            self.view.present = not self.view.present
        elif verb == "theme":
            self.visit.switch_theme()
        elif name in self.lessons:
            self.visit.open_lesson(name)
            self.pages[self.view.page].clear()
        else:
            self.visit.leave_lessons()

    def hear_lesson(self, message: dict[str, Any]) -> None:
        if "link" not in message:
            self.hear(message)
        elif self.visit.follow_lesson_link(parse_link(message["link"])):
            self.pages[self.view.page].clear()

    def close(self, session_context: object) -> None:
        self.visit.close()
        for page in self.pages.values():
            page.close()
        self.pages.clear()
        memory.release_soon(self.visit.loop)
