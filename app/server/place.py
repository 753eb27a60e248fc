"""Where a visitor is: the page, the lesson and every setting, and how links, tabs and Back change them."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from param.parameterized import batch_call_watchers

from whichk.app.server.link import Settings, parse_link, plain
from whichk.app.server.settings import DriftSettings, ExploreSettings, PhaseSettings, ViewSettings

Query = Mapping[str, str]

START = {"page": "explore", "lesson": "", "hide": ""}
DISPLAY_SETTINGS = {"theme", "present"}  # chosen for a projector, so neither Back nor a lesson's end resets them


class Place:
    """A tab's settings for every page, kept in step with its address bar. `Visit` connects it to a browser."""

    def __init__(self, openings: Mapping[str, str]) -> None:
        """`openings` has, by each lesson's name, the link whose settings the lesson opens with."""
        self.explore, self.phase, self.drift = ExploreSettings(), PhaseSettings(), DriftSettings()
        self.view = ViewSettings()
        self._by_page: dict[str, Settings] = {"explore": self.explore, "phase": self.phase, "drift": self.drift}
        self._all = (*self._by_page.values(), self.view)
        self._openings = {name: parse_link(link) for name, link in openings.items()}
        self._before_lessons: Query | None = None  # the address to which leaving the lessons returns
        self._moving = False
        for settings in self._all:
            settings.param.watch(self._changed, settings.names())

    def notify(self, *sentences: str) -> None:
        """A hook, which is called with a sentence for each fault in a link."""

    def moved(self) -> None:
        """A hook, which is called once for each change of `address`."""

    def address(self) -> dict[str, str]:
        """The query for the address bar.

        In a lesson it names only the settings that differ from the lesson's opening.
        """
        lesson, page = self.view.lesson, self.view.page
        implied = self._opening(lesson, page) | {"lesson": ""} if lesson else START
        query = {name: text for each in reversed(self._all) for name, text in each.query(implied).items()}
        is_usual_page = page == START["page"] and (not lesson or page == self._opening(lesson)["page"])
        return query if is_usual_page else {"page": page} | query

    def arrive(self, query: Query) -> None:
        """Open the link with which the tab was loaded."""
        self._move(self._read(query))
        self._before_lessons = None

    def recall_address_before_lessons(self, query: Query) -> None:
        """After a reload inside a lesson: `query` is the address that the visitor had before the lessons."""
        if self.view.lesson:
            self._before_lessons = (
                START | _without_display_settings(self._with_canonical_names(query, START["page"])) | {"lesson": ""}
            )

    def go_back(self, query: Query) -> None:
        """Go to an address in the browser's history. Other pages keep their settings, unless the lesson changes."""
        query = START | _without_display_settings(self._read(query))
        self._move(
            query, self._by_page.values() if query["lesson"] != self.view.lesson else self._settings_of_page(query)
        )

    def follow(self, query: Query, *, afresh: bool = False) -> None:
        """Take the values that a link names. `afresh` first resets the settings of the page that it opens."""
        query = self._read(query)
        if self.view.lesson and (page := query.get("page", self.view.page)) != self.view.page:
            query = {"hide": self._opening(self.view.lesson, page)["hide"]} | query
        self._move(query, self._settings_of_page(query) if afresh else ())

    def follow_lesson_link(self, query: Query) -> bool:
        """Follow a link in a lesson's text, and return whether that opened or restarted a lesson.

        A lesson's first link restarts it. Any other changes only the settings that it names, and turns to their page.
        """
        opens = query == self._openings.get(self.view.lesson)
        query = self._opening(self.view.lesson) if opens else self._read(query)
        opens |= "lesson" in query
        if not opens:
            pages = [page for page, settings in self._by_page.items() if query.keys() & settings.names()]
            page = query.get("page", pages[0] if pages and self.view.page not in pages else self.view.page)
            hidden = (
                self._opening(self.view.lesson, page)["hide"] if self.view.lesson and page != self.view.page else ""
            )
            query = {"page": page} | ({"hide": hidden} if hidden else {}) | query
        self._move(query, self._settings_of_page(query) if opens else ())
        return opens

    def open_lesson(self, name: str) -> None:
        query = self._opening(name)
        self._move(query, self._settings_of_page(query))

    def leave_lessons(self) -> None:
        if self._before_lessons is None:
            self._move({"lesson": "", "hide": ""})
        else:
            self._move(self._before_lessons, self._by_page.values())

    def _changed(self, *_: object) -> None:
        if not self._moving:
            self.moved()

    def _settings_of_page(self, query: Query) -> list[Settings]:
        return [settings for page, settings in self._by_page.items() if page == query.get("page", START["page"])]

    def _opening(self, name: str, page: str | None = None) -> dict[str, str]:
        """The query with which a lesson opens. On another `page` than its own, the lesson hides nothing."""
        opening = START | self._with_canonical_names(self._openings[name], START["page"]) | {"lesson": name}
        return opening if page is None or page == opening["page"] else opening | {"page": page, "hide": ""}

    def _read(self, query: Query) -> dict[str, str]:
        """The full query that a link stands for. A lesson's name brings in its opening settings, which the link amends.

        A link that repeats the lesson's own `page` and `hide` is taken as complete: what it leaves out gets its
        default.
        """
        name = next((text for key, text in query.items() if plain(key) == "lesson"), "")
        opening = self._opening(name) if name in self._openings else {}
        query = self._with_canonical_names(query, opening.get("page", self.view.page))
        if name and not opening:
            self.notify(f"There is no lesson called “{name[:40]}”.")
            return query | {"lesson": ""}
        if not name:
            return query
        is_whole = opening["hide"] and all((START | query)[key] == opening[key] for key in ("page", "hide"))
        return query if is_whole else self._opening(name, query.get("page")) | query

    def _with_canonical_names(self, query: Query, page: str) -> dict[str, str]:
        """The query with each key spelt as its setting's name. A shared label, such as N, means the opened page's."""
        names = {name for each in self._all for name in each.names()}
        page = next((text.lower() for key, text in query.items() if plain(key) == "page"), page)
        order = (*reversed(self._all), *self._settings_of_page({"page": page}))
        spellings = {spelling: name for each in order for spelling, name in each.spellings().items()}
        named = {}
        for key, text in query.items():
            if name := key if key in names else spellings.get(plain(key)):
                named[name] = page if name == "page" else text
            elif similar := get_close_matches(plain(key), spellings, 1, 0.8):  # other keys, such as fbclid, are ignored
                self.notify(f"In this link, “{key}” is no setting. Is it {spellings[similar[0]]}?")
        return named

    def _move(self, query: Query, reset: Iterable[Settings] = ()) -> None:
        """Set the values that the query names.

        In the `reset` groups of settings, all others return to their defaults.
        """
        if not query.get("lesson", self.view.lesson):
            self._before_lessons = None
        elif not self.view.lesson:
            self._before_lessons = START | _without_display_settings(self.address())
        reset, self._moving = list(reset), True  # the address changes once, when the whole move is done
        try:
            with batch_call_watchers(self.view):  # the address changes before the page does, so that Back is ready
                complaints = [text for each in self._all for text in each.load(query, reset=each in reset)]
                self.moved()
        finally:
            self._moving = False
        if complaints:
            self.notify(*complaints)


def _without_display_settings(query: Query) -> dict[str, str]:
    return {name: text for name, text in query.items() if name not in DISPLAY_SETTINGS}
