"""The panel "A figure for print": the ancestry figure's controls, a live preview, and its downloads.

The controls' texts are parsed on a worker, against the result. Nothing is drawn until the panel is first unfolded.
"""

import re
from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlencode

from whichk.app.figures.order import people
from whichk.app.pages.data_controls import choices_of, value_of
from whichk.app.pages.printer import download
from whichk.app.reports.markup import templates
from whichk.app.server.components import Html
from whichk.app.server.jobs import Runner, Step
from whichk.app.server.link import to_text
from whichk.app.server.visit import Visit
from whichk.core.analysis import Comparison, Placement
from whichk.core.analysis.figure import FIGURE_SPECS, FORMATS, FigureChoices
from whichk.core.analysis.store import Result
from whichk.core.errors import InputError
from whichk.core.runtime.scheduler import REFINING

if TYPE_CHECKING:
    from whichk.app.figures.paper.sheet import Paper

DEBOUNCE = 0.3  # seconds without a change of the controls before the preview is redrawn
PIXELS = (1800, 8_000_000)  # the preview's greatest width, and its greatest area
CONTROLS = {name: spec for name, spec in FIGURE_SPECS.items() if spec.group != "pca"}

PRINT_SETTINGS = ("width", "row_height", "font_size", "dpi")  # carried over to other results of the same data

Keys = tuple[object, object]  # as in `Outcome.figure_keys`: which data, and which fit of them


class Preview(NamedTuple):
    choices: FigureChoices
    image: str
    size: tuple[float, float]  # in millimetres
    notes: list[str]
    lists: dict[str, str]  # the order and the colours that were drawn, as texts to edit


def _piece(macro: str, *arguments: Any) -> str:
    known = {"controls": CONTROLS, "choices": choices_of, "formats": FORMATS}
    return str(getattr(templates.get_template("figure.html", globals=known).module, macro)(*arguments))


def _text(value: Any) -> str:
    if isinstance(value, tuple) and not all(isinstance(each, int) for each in value):
        return "\n".join(each if isinstance(each, str) else "\t".join(each) for each in value)
    return "" if value is None else to_text(value)


def _texts(choices: FigureChoices) -> dict[str, str]:
    return {name: _text(getattr(choices, name)) for name in CONTROLS}


class FigurePanel:
    def __init__(self, visit: Visit, on_choices: Callable[[Result, FigureChoices], None]) -> None:
        """`on_choices` is called with a result's choices whenever the controls have been parsed without an error."""
        self.visit, self._on_choices = visit, on_choices
        self.runner = Runner(visit.loop, visit.paint, lambda *_: None, self.failed)
        self.picture, self.remarks = Html(), Html()
        self.html = Html(
            _piece("panel"), {"picture": self.picture, "said": self.remarks}, self.hear, classes="no-figure"
        )
        self.result: Result | None = None
        self.preview: Preview | None = None
        self.texts = _texts(FigureChoices())
        self._keys: Keys | None = None
        self._remembered: dict[Keys, tuple[dict[str, str], FigureChoices | None]] = {}  # for the results shown before
        self._last_valid: FigureChoices | None = None  # the last choices without a mistake
        self._opened = False

    def show(self, result: Result | None = None, keys: Keys = (None, None)) -> None:
        """Switch to another result. The controls return to what was last typed for a result with the same `keys`."""
        if result is not None and keys != self._keys:
            inherited = self._keys and self._keys[0] == keys[0]
            fresh = _texts(result.figure) | {name: self.texts[name] for name in PRINT_SETTINGS if inherited}
            if self._keys:
                self._remembered[self._keys] = self.texts, self._last_valid
            (self.texts, self._last_valid), self._keys = self._remembered.get(keys, (fresh, None)), keys
            self.preview, self.picture.content = None, ""
        self.result = result
        has = {
            "figure": result.modes if isinstance(result, Comparison) else result,
            "modes": isinstance(result, Comparison),
            "intervals": getattr(result, "intervals", None),
            "references": isinstance(result, Placement),
        }
        self.html.flag(**{f"no-{name}": not is_present for name, is_present in has.items()})
        self.update()

    def with_choices(self, result: Result) -> Result:
        """The result with the controls' choices, for saving.

        If a control holds an error, the last valid choices count.
        """
        try:
            return replace(result, figure=_parse_choices(result, self.texts, []))
        except InputError:
            return replace(result, figure=self._last_valid or result.figure)

    def close(self) -> None:
        self.runner.stop()
        self.result = self.preview = None

    def hear(self, message: dict[str, Any]) -> None:
        action = message.get("action")
        if message.get("name") in CONTROLS:
            self.texts = self.texts | {message["name"]: message["text"]}
            self.update(DEBOUNCE)
            self.html.heard = message["count"]
        elif action in FORMATS and self.result:
            name = re.sub(r"\s+", "-", f"{self.result.name} ancestry")
            download(self.visit, name, action, partial(_draw, self.result, self.texts))
        elif action == "list" and self.preview:
            self.texts = self.texts | self.preview.lists
            self.update()
        elif action == "reset":
            self.texts = _texts(FigureChoices())
            self.update()
        elif action == "open" and not self._opened:
            self._opened = True
            self.update()

    def go_to(self, name: str) -> None:
        """Act on a button under the page's bars: switch the intervals, or unfold the panel at the control `name`."""
        if name == "intervals":
            self.texts = self.texts | {name: _text(self.texts[name] != _text(True))}
        elif name in CONTROLS:
            self._opened = True
            self.html.tell(focus=name)
        self.update()

    def root_at(self, outgroup: str) -> None:
        """Root the tree by this outgroup, or for an empty name at its midpoint."""
        self.texts = self.texts | {"outgroup": outgroup}
        self.update()

    def update(self, delay: float = 0) -> None:
        """Parse the controls in the background, and redraw the preview if the panel has been unfolded."""
        self.html.values = urlencode(self.texts)
        result, steps = self.result, []
        if result and (self._opened or self._last_valid or self.texts != _texts(result.figure)):
            steps.append(
                Step(partial(_parse_choices, result, self.texts, []), partial(self.read, result), REFINING, delay)
            )
        if result and self._opened:
            self.picture.flag(outdated=True)
            if not self.picture.content:
                self.remarks.content = _piece("said", "Drawing…", [])
            steps.append(Step(partial(_preview, result, self.texts), self.drawn, REFINING))
        self.runner.request(*steps)

    def read(self, result: Result, choices: FigureChoices) -> None:
        if result is self.result:
            self._last_valid = choices
            self._on_choices(result, choices)

    def drawn(self, preview: Preview) -> None:
        self.preview = preview
        self.picture.content = _piece("picture", preview.image, preview.size[0])
        self.picture.flag(outdated=False)
        self.remarks.content = _piece("said", "{:g} × {:.0f} mm".format(*preview.size), preview.notes)

    def failed(self, message: str) -> None:
        self.remarks.content = _piece("mistake", message)


def _parse_choices(result: Result, texts: Mapping[str, str], notes: list[str]) -> FigureChoices:
    from whichk.app.figures.paper import arrangement, lists

    groups, changes = lists.Groups(people(result)[1]), dict[str, Any](k=texts["k"])
    for name, spec in CONTROLS.items():
        if reader := arrangement.READERS.get(name):
            changes[name] = reader(texts[name].splitlines(), groups, f"“{spec.label}”", notes)
        elif name == "outgroup":  # it is chosen from a list, which new labels can outdate
            changes[name] = groups.find(texts[name])
        elif name != "k":
            changes[name] = value_of(name, texts[name], CONTROLS)
    return arrangement.chosen(result, result.figure, changes, notes)


def _draw(result: Result, texts: Mapping[str, str]) -> "Paper":
    from whichk.app.reports.paper import ANCESTRY, draw

    notes: list[str] = []
    return draw(result, ANCESTRY, _parse_choices(result, texts, notes), notes)


def _preview(result: Result, texts: Mapping[str, str]) -> Preview:
    from whichk.app.figures.paper.arrangement import arrange, cluster_colours

    paper = _draw(result, texts)
    wide, high = paper.get_size_inches()
    png = paper.file("png", min(PIXELS[0] / wide, (PIXELS[1] / wide / high) ** 0.5))
    (rows, lineup), colours = arrange(result, paper.choices, []), cluster_colours(result, paper.choices, [])
    drawn = sorted({number for row in rows for number in row.clusters})
    lists = {"order": "\n".join(lineup.names), "colours": "\n".join(f"{i + 1} {colours[i]}" for i in drawn)}
    return Preview(paper.choices, b64encode(png).decode(), paper.millimetres, paper.remarks(), lists)
