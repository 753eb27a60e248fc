"""Plots as the pieces of a standalone page."""

import json
import math
from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from whichk.app.figures import models
from whichk.app.figures.models import Sketch

# JavaScript has a typed array for each of these dtypes. Other numbers are written as doubles.
JS_DTYPES = {"float32", "float64", "int8", "int16", "int32", "uint8", "uint16", "uint32"}


def embed(figures: Mapping[str, "models.Plot"]) -> tuple[str, dict[str, str]]:
    """The script elements that hold the figures, and a div for each figure by its name.

    Bokeh embeds its own models. A `Sketch` (see models.py) is written as JSON, from which assets/sketches.js builds the
    model in the browser.
    """
    if not figures:
        return "", {}
    if not any(isinstance(figure, Sketch) for figure in figures.values()):
        from bokeh.embed import components

        return components(dict(figures))
    description = _Description()
    numbers = {name: description.number(figure) for name, figure in figures.items()}
    text = json.dumps(description.models, separators=(",", ":")).replace(
        "<", r"\u003c"
    )  # or a name could end the script
    script = (
        f'<script type="application/json">{text}</script>'
        "<script>whichk.showSketches(JSON.parse(document.currentScript.previousSibling.textContent))</script>"
    )
    return script, {name: f'<div data-sketch="{n}" style="display: contents"></div>' for name, n in numbers.items()}


class _Description:
    """Sketches as JSON: a list with each one's class and properties, in which they name each other by their places.

    A value that JSON lacks becomes an object with one of the keys `model`, `entries`, `bytes` or `number`.
    """

    def __init__(self) -> None:
        self.models: list[tuple[str, dict[str, Any]]] = []
        self._numbers: dict[Sketch, int] = {}

    def number(self, sketch: Sketch) -> int:
        """A sketch's place in the list. A new one is added, with all that it refers to."""
        if sketch not in self._numbers:
            self._numbers[sketch], properties = len(self.models), dict[str, Any]()
            self.models.append((type(sketch).__name__, properties))
            properties.update({name: self._plain(value) for name, value in vars(sketch).items()})
        return self._numbers[sketch]

    def _plain(self, value: object) -> Any:
        match value:
            case str() | int() | None:
                return value
            case float():
                return value if math.isfinite(value) else {"number": json.dumps(value)}
            case Sketch():
                return {"model": self.number(value)}
            case np.ndarray() if value.dtype.kind in "fiu":
                numbers = value if value.dtype.name in JS_DTYPES else value.astype(np.float64)
                return {
                    "bytes": b64encode(numbers.tobytes()).decode(),
                    "type": numbers.dtype.name,
                    "shape": value.shape,
                }
            case np.ndarray() | np.generic():
                return self._plain(value.tolist())
            case Mapping():
                return {"entries": [[self._plain(key), self._plain(each)] for key, each in value.items()]}
            case Sequence():
                return list(map(self._plain, value))
        raise TypeError(f"A sketch cannot hold a {type(value).__name__}.")
