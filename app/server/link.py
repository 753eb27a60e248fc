"""Settings as text: what a link or a typed box says, checked one value at a time."""

import math
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl

import numpy as np
import param

from whichk.core.errors import InputError
from whichk.core.wording import joined

GROUPED = re.compile(r"[1-9]\d{0,2}([,\s]\d{3})+")  # such as 20,000


class Log(param.Number):
    """A number whose slider has a log scale."""


class LogInteger(param.Integer):
    """A whole number whose slider has a log scale."""


class Numbers(param.Parameter):
    """A short tuple of numbers within bounds, written with commas or colons between them."""

    __slots__ = ["bounds", "most", "whole"]

    def __init__(
        self,
        default: tuple[float, ...],
        *,
        bounds: tuple[float, float],
        most: int,
        whole: bool = False,
        **kw: Any,
    ) -> None:
        super().__init__(default=default, **kw)
        self.bounds, self.most, self.whole = bounds, most, whole


class Words(param.ListSelector):
    """Some of a fixed set of words, written with commas between them."""


def parse_link(link: str) -> dict[str, str]:
    """The settings in a link's query, as texts by their names."""
    return dict(parse_qsl(link.partition("?")[2], keep_blank_values=True))


def plain(name: str) -> str:
    """A name in lower case and without spaces or underscores, so that "F_sub" and "f sub" match."""
    return re.sub(r"[\W_]", "", name).casefold()


def to_text(value: object) -> str:
    """A value as a link spells it, such as "1" for True and "4,1,1" for a tuple."""
    if isinstance(value, tuple | list):
        return ",".join(map(to_text, value))
    if isinstance(value, bool):
        return str(int(value))
    return np.format_float_positional(value, trim="-") if isinstance(value, float) else str(value)


def from_text(parameter: param.Parameter, text: str, label: str = "") -> Any:
    """The value of the parameter that `text` stands for.

    A bad text raises an InputError that says what is expected, and names the setting by `label` or else by its name.
    """
    text = text.strip()

    def refusal(expected: str, *wrong: str) -> InputError:
        shown = joined(f"“{word if len(word) < 40 else word[:40] + '…'}”" for word in wrong[:10] or [text])
        return InputError(f"{label or parameter.name} must be {expected}, not {shown}.")

    def number(word: str, whole: bool, count: str = "a") -> float:
        low, high = parameter.bounds
        thousands = "," if count == "a" else ""  # in a list, a comma parts two numbers
        span = f"of at least {low:{thousands}}" if high is None else f"from {low:{thousands}} to {high:{thousands}}"
        word = re.sub(r"\D", "", word) if GROUPED.fullmatch(word) else word.replace(",", ".")
        try:
            value = int(word) if whole else float(word)
        except ValueError:
            value = math.nan
        if not low <= value <= (math.inf if high is None else high):
            raise refusal(f"{count} {'whole ' * whole}number{'s' * (count != 'a')} {span}")
        return value

    if isinstance(parameter, Numbers):
        words, count = text.replace(":", " ").replace(",", " ").split(), f"up to {parameter.most}"
        if len(words) > parameter.most or (not words and parameter.default):
            number("", parameter.whole, count)
        return tuple(number(word, parameter.whole, count) for word in words)
    if isinstance(parameter, Words):
        words, known = text.replace(",", " ").split(), {plain(word): word for word in parameter.objects}
        if unknown := [word for word in words if plain(word) not in known]:
            raise refusal("names of controls or of parts of the page", *unknown)
        return [known[plain(word)] for word in words]
    if isinstance(parameter, param.Number):
        return number(text, isinstance(parameter, param.Integer))
    if isinstance(parameter, param.Boolean):
        values_by_title: dict[str, Any] = {"false": False, "true": True}
    elif isinstance(parameter, param.Selector):
        values_by_title = parameter.get_range()
    else:
        return text[:200]
    options = {to_text(value): value for value in values_by_title.values()}
    spellings = {spelling.casefold(): value for spelling, value in (values_by_title | options).items()}
    if text.casefold() not in spellings:
        raise refusal(f"one of {', '.join(filter(None, options))}")
    return spellings[text.casefold()]


class Settings(param.Parameterized):
    """Parameters that live in the link, under their own names."""

    @classmethod
    def names(cls) -> list[str]:
        return [name for name in cls.param if name != "name"]

    @classmethod
    def spellings(cls) -> dict[str, str]:
        """Each setting's name, keyed by the `plain` form of that name and by the `plain` form of its label."""
        labels = {plain(cls.param[name].label or name): name for name in reversed(cls.names())}
        return labels | {plain(name): name for name in cls.names()}

    def offered(self, name: str) -> dict[str, Any]:
        """A selector's options by their titles, less any that the other settings rule out."""
        return dict(type(self).param[name].get_range())

    def texts(self) -> dict[str, str]:
        """Every value as a link spells it."""
        return {name: to_text(getattr(self, name)) for name in self.names()}

    def default_texts(self) -> dict[str, str]:
        return {name: to_text(type(self).param[name].default) for name in self.names()}

    def query(self, implied: Mapping[str, str] | None = None) -> dict[str, str]:
        """The values that a link must state: those that differ from their `implied` value, or else their default."""
        defaults = self.default_texts() | {**(implied or {})}
        return {name: text for name, text in self.texts().items() if text != defaults[name]}

    def load(self, query: Mapping[str, str], *, reset: bool = False) -> list[str]:
        """Take this object's values from a link, and return a complaint about each bad value.

        A bad value gets its default. With `reset`, so does each setting that the link does not name.
        """
        parameters = type(self).param
        values = {name: parameters[name].default for name in self.names() if reset or name in query}
        complaints = []
        for name in filter(query.__contains__, values):
            try:
                values[name] = from_text(parameters[name], query[name])
            except InputError as error:
                complaints.append(f"In this link, {error} The default is used.")
        self.param.update(**values)
        return complaints
