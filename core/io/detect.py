"""What a file is, from its first bytes, its name and, for plain tables, its first rows."""

import re
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

from whichk.core.errors import InputError
from whichk.core.files import opened, opened_text, suffix
from whichk.core.io import limits
from whichk.core.io.coordinates import holds_only_coordinates
from whichk.core.io.genotypes.format import Format
from whichk.core.io.genotypes.params import is_params
from whichk.core.io.genotypes.registry import BY_ENDING, FORMATS, PLAIN, member_ending
from whichk.core.io.labels import looks_like_labels
from whichk.core.io.runs import recognise as runs
from whichk.core.io.sheets import best_sheet
from whichk.core.io.text import BLANK, Sheet
from whichk.core.workbook import is_workbook

HEAD = 1 << 16  # bytes that are read to identify a file
ROWS = 200  # the most rows of text that are looked at
BINARY = (".bed", ".pgen")


class Kind(Enum):
    """The part that a file plays in the input."""

    GENOTYPES = auto()  # the main file of a set
    COMPANION = auto()  # a .bim, a .fam, mainparams and the like
    RUN = auto()
    LABELS = auto()
    COORDINATES = auto()  # without groups; a labels file may hold them too
    ASIDE = auto()  # recognised, but of no use here, such as a plot or a P file
    OTHER = auto()  # not recognised


def kind_of(path: Path) -> Kind:
    return identify(path)[0]


def identify(path: Path) -> tuple[Kind, Format | None]:
    """A file's kind, and its format if it holds genotypes.

    A file that cannot be read is judged by its name, so that its reader can later report the cause.
    """
    if member_ending(path) or is_params(path):
        return Kind.COMPANION, None
    format = BY_ENDING.get(suffix(path))
    if suffix(path) in BINARY:
        return Kind.GENOTYPES, format
    if is_workbook(path):
        with suppress(InputError), best_sheet(path, merit_as_genotypes) as (sheet_file, _):
            return identify(sheet_file)
    head = b""
    with suppress(InputError), opened(path) as file:
        head = file.read(HEAD)
    if run_format := runs.run_format(path, head):
        return Kind.ASIDE if run_format is runs.Format.ASIDE else Kind.RUN, None
    if suffix(path) == ".json":  # such as a result's figure.json, whose lines would pass for labels
        return Kind.ASIDE, None
    format = next((each for each in FORMATS if each.signature and re.search(each.signature, head)), format)
    if format:
        return Kind.GENOTYPES, format
    with suppress(InputError):
        if head and b"\0" not in head and (sheet := first_rows(path)).lines:
            return _identify_text(path, sheet)
    return Kind.OTHER, None


def merit_as_genotypes(sheet: Path) -> tuple[int, ...]:
    """A sort key for how likely a workbook's sheet is to hold the genotypes. Of two alike, the larger wins.

    GenAlEx's sheets of coordinates look like its sheets of genotypes, but are smaller.
    """
    kind, format = identify(sheet)
    is_specific = format is not None and format not in PLAIN
    return is_specific, kind is Kind.GENOTYPES, kind is Kind.LABELS, sheet.stat().st_size


def first_rows(path: Path) -> Sheet:
    """The start of a text file as a sheet, without blank lines."""
    with opened_text(path) as text:
        start = text.read(HEAD) + "".join(text.readline(limits.LINE_BYTES >> 4) for _ in range(8))
    filled = [(number, line) for number, line in enumerate(start.split("\n"), 1) if not BLANK.fullmatch(line)]
    return Sheet.of(path.name, filled[:ROWS], whole=False)


def _identify_text(path: Path, sheet: Sheet) -> tuple[Kind, Format | None]:
    for format in FORMATS:
        if format is PLAIN[0] and runs.table_format(sheet):
            return Kind.RUN, None
        if format is PLAIN[0] and holds_only_coordinates(sheet):
            return Kind.COORDINATES, None
        if format.recognised and format.recognised(path, sheet):
            return Kind.GENOTYPES, format
    return Kind.LABELS if looks_like_labels(sheet) and "seed" not in sheet.name.lower() else Kind.OTHER, None
