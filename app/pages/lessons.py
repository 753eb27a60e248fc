"""Lessons: Markdown files whose links set the live page."""

import os
import re
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

from markdown_it import MarkdownIt

from whichk.app.reports.markup import button

FOLDER_VARIABLE = "WHICHK_LESSONS"
LINK = re.compile(r"\]\((\?[^)\s]*)\)")


@dataclass(frozen=True)
class Lesson:
    name: str  # the file's name without its number and ending, as used in links
    claim: str  # the heading
    setup: str  # the link that the lesson opens on
    text: str


def load_lessons() -> dict[str, Lesson]:
    """The lessons by name. They are read anew for each visitor, so that a teacher sees an edit on reloading."""
    teachers_folder = os.environ.get(FOLDER_VARIABLE)
    folder: Traversable = Path(teachers_folder) if teachers_folder else files("whichk.assets") / "lessons"
    lessons = {}
    for path in sorted(folder.iterdir(), key=lambda path: (int(re.sub(r"\D.*", "", path.name) or 0), path.name)):
        if path.name.endswith(".md") and not path.name.startswith("."):
            text = _read(path)
            name = re.sub(r"^\d+[-_ ]", "", path.name.removesuffix(".md"))
            claim, setup = re.search(r"^# +(.+)", text, re.MULTILINE), LINK.search(text)
            lessons[name] = Lesson(name, claim[1].strip() if claim else name, setup[1] if setup else "", text)
    return lessons


def _read(path: Traversable) -> str:
    """A lesson's text, or a notice in its place if it is not UTF-8, so that the other lessons still open."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        return f"# This lesson cannot be read\n\n`{path.name}` is not UTF-8 text. Save it as UTF-8, and reload."


def lesson_html(lessons: dict[str, Lesson], name: str) -> str:
    """The panel of one lesson. The section under its last `##` heading is the explanation, which starts folded."""
    names = list(lessons)
    place = names.index(name)
    body = MarkdownIt("js-default").render(lessons[name].text)
    body = re.sub(r"(?<![\w=&?])F_(root|sub|ST)\b", r"F<sub>\1</sub>", body)
    start, heading, rest = body.rpartition("<h2>")
    if heading:
        title, _, why = rest.partition("</h2>")
        body = f'{start}<details data-key="{escape(name)}"><summary>{title}</summary>{why}</details>'
    options = "".join(
        f'<option value="{escape(key)}"{" selected" * (key == name)}>'
        f"{i + 1}/{len(names)} {escape(lesson.claim)}</option>"
        for i, (key, lesson) in enumerate(lessons.items())
    )
    back = button("‹ Back", f"open:{names[place - 1]}") if place else "<button disabled>‹ Back</button>"
    ahead = (
        button("Next ›", f"open:{names[place + 1]}", "primary")
        if names[place + 1 :]
        else button("Finish", "open:", "primary")
    )
    return (
        f'<article class="lesson"><div class="text">{body}</div>'
        f'<nav>{back}<select data-choose="open:" aria-label="Lesson">{options}</select>{ahead}</nav></article>'
    )
