"""The controls of the Your data page, made from the options' specs, and their values as text."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import param

from whichk.app.reports.markup import templates
from whichk.app.server.link import from_text, to_text
from whichk.core.options import ALL_CHROMOSOMES, LAYOUT, SPECS, Spec

READING = LAYOUT | {"all_chromosomes": ALL_CHROMOSOMES}
QUESTIONS = {
    "intervals": Spec(bool, "Bootstrap intervals", "give each bar 95 % intervals", default=False),
    "supervised": Spec(
        bool, "Supervised", "make each group of references a cluster, and place the rest", default=False
    ),
    "references": Spec(str, "References", "their groups, with commas between", unset="all labelled groups"),
}
CONTROLS = SPECS | QUESTIONS | READING


def piece(macro: str, *arguments: Any) -> str:
    """Render a macro of data.html."""
    module = templates.get_template("data.html", globals={"controls": CONTROLS, "choices": choices_of}).module
    return str(getattr(module, macro)(*arguments))


def texts(values: Mapping[str, Any]) -> str:
    """The controls' values as the query string that the browser reads."""
    return urlencode({name: "" if value is None else to_text(value) for name, value in values.items()})


def value_of(name: str, text: str, controls: Mapping[str, Spec] = CONTROLS) -> Any:
    """The value that a control's text stands for. Raises an InputError that names the control by its label."""
    spec, text = controls[name], text.strip()
    if spec.unset and not text:
        return None
    if spec.off is not None and text == to_text(spec.off):
        return spec.off
    if spec.choices:
        return from_text(param.Selector(objects=list(spec.choices)), text, spec.label)
    if spec.bounds:
        kind = param.Integer if spec.kind is int else param.Number
        return from_text(kind(default=None, bounds=spec.bounds), text, spec.label)
    return from_text(param.Boolean() if spec.kind is bool else param.String(), text, spec.label)


def choices_of(spec: Spec) -> dict[str, str]:
    """The options of a control's drop-down list: each title by its value's text. Empty for other controls."""
    titles = spec.choices or ({True: "Yes", False: "No"} if spec.kind is bool and spec.unset else {})
    unset = {"": "Work it out"} if titles and spec.unset else {}
    return unset | {to_text(value): title for value, title in titles.items()}
