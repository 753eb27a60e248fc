"""STRUCTURE's mainparams and extraparams."""

import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from whichk.core.errors import InputError
from whichk.core.io.text import read_lines, stem

DEFINE = re.compile(r"\s*#define\s+(\w+)\s+(?!//)(\S+?)(?://|\s|$)")


def read_params(*paths: str | PathLike[str]) -> dict[str, str]:
    """Each `#define NAME value` of these files, with the name in capitals. The last one counts."""
    params: dict[str, str] = {}
    for path in map(Path, paths):
        found = {match[1].upper(): match[2] for _, line in read_lines(path) if (match := DEFINE.match(line))}
        if not found:
            raise InputError(f"{path.name} has no line such as `#define NUMLOCI 9`, so it is no file of STRUCTURE's.")
        params |= found
    return params


def is_params(path: Path) -> bool:
    return bool(re.search(r"(\A|[._])(main|extra)params(\.txt)?\Z", path.name))


def params_beside(path: Path) -> list[Path]:
    """The mainparams and extraparams in this file's folder: those with its name, or else those with none."""
    forms = (f"{stem(path)}.{{}}", f"{stem(path)}_{{}}", "{}", "{}.txt")
    found = (_first(path.parent / form.replace("{}", name) for form in forms) for name in ("mainparams", "extraparams"))
    return [file for file in found if file]


def _first(paths: Iterable[Path]) -> Path | None:
    return next((path for path in paths if path.is_file()), None)
