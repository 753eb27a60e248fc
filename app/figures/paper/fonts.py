"""Which fonts a text is printed in, and how wide it then is."""

import unicodedata
from contextlib import suppress
from functools import cache, lru_cache

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import text_to_path

PREFERRED = ("Arial", "Helvetica", "Liberation Sans", "DejaVu Sans")  # journals ask for the first two
BOXES = "Last Resort High-Efficiency"  # draws a box for any character. Naming it prevents Matplotlib's warnings


@cache
def _preferred() -> tuple[str, ...]:
    """The preferred fonts that are installed."""
    installed = fontManager.get_font_names()
    return tuple(name for name in PREFERRED if name in installed)


@cache
def _characters(family: str) -> frozenset[int]:
    path = fontManager.findfont(FontProperties(family=[family]))
    return frozenset(FT2Font(path, face_index=path.face_index).get_charmap())


@cache
def _other_fonts() -> list[str]:
    """Every installed upright font. Matplotlib's own list lacks those that were installed after its first run."""
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in fontManager.ttflist}:
        with suppress(OSError, RuntimeError):  # fonts of bitmaps, and damaged ones
            fontManager.addfont(path)
    names = {font.name for font in fontManager.ttflist if (font.style, font.weight) == ("normal", 400)}
    return sorted((name for name in names if "last" not in name.lower()), key=lambda name: ("Sans" not in name, name))


@cache
def _family_of(character: str) -> str:
    """The first font that has this character, trying the preferred fonts first."""
    if unicodedata.category(character) in ("Cf", "Zs"):  # invisible
        return _preferred()[0]
    usual = next((name for name in _preferred() if ord(character) in _characters(name)), None)
    return usual or next((name for name in _other_fonts() if ord(character) in _characters(name)), BOXES)


def families(text: str = "") -> list[str]:
    """The usual fonts, and after them any installed ones that this text needs."""
    needed = {_family_of(character) for character in text if not character.isascii()} - set(_preferred())
    return [*_preferred(), *sorted(needed, key=lambda name: (name == BOXES, name))]


def font(text: str, size: float, *, bold: bool = False) -> FontProperties:
    """The font for a text. Its list ends in a generic family, for whoever opens an SVG without these fonts."""
    *usual, last = families(text)
    named = [*usual, last] if last == BOXES else [*usual, last, "sans-serif"]
    return FontProperties(family=named, style="normal", weight="bold" if bold else "normal", size=size)


@lru_cache(20_000)
def ems(line: str) -> float:
    """The width of one line of text, in multiples of the font's size."""
    return text_to_path.get_text_width_height_descent(line, font(line, 1), ismath=False)[0] if line else 0.0


def width(text: str, size: float) -> float:
    """The width of a text's longest line, in points."""
    return size * max(map(ems, text.split("\n")))


def wrapped(text: str, size: float, room: float, *, anywhere: bool = False) -> str:
    """The text broken at spaces into lines that fit `room`. With `anywhere`, a word that is too long is broken too."""
    lines: list[str] = []
    for word in text.split():
        if lines and width(f"{lines[-1]} {word}", size) <= room:
            lines[-1] += f" {word}"
        elif anywhere and width(word, size) > room:
            lines.append("")
            for character in word:
                if lines[-1] and width(lines[-1] + character, size) > room:
                    lines.append("")
                lines[-1] += character
        else:
            lines.append(word)
    return "\n".join(lines)
