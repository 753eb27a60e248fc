"""sweep.csv, written a row at a time so that an interrupted sweep can go on.

Its columns are found by name, so a table can still be read after the set of criteria has changed.
"""

import csv
import io
import itertools
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO, get_type_hints

from whichk.core.errors import InputError
from whichk.core.sweep.design import Design, Setting
from whichk.core.sweep.rows import Row, merged, titles

SETTINGS, TABLE = "settings.json", "sweep.csv"
KINDS = get_type_hints(Setting)
PLAIN = Setting._fields[:5]
PICK = "pick_"
ABSENT = "absent"  # the criterion was never applied to this row; an empty cell says that it had no pick


class Columns(NamedTuple):
    settings: Sequence[str]
    picks: Sequence[str]


def columns_of(rows: Sequence[Row], design: Design | None = None) -> Columns:
    """The table's columns. The paper's scenario needs only the first five settings.

    The picks are those of the design's criteria, followed by any others that a row holds.
    """
    plain = design.is_plain if design else all(row.setting.is_plain for row in rows)
    picks = dict.fromkeys([*titles(design), *(name for row in rows for name in row.picks)])
    return Columns(PLAIN if plain else Setting._fields, list(picks))


def append(file: TextIO, rows: Iterable[Row], columns: Columns) -> None:
    width = len(columns.settings)
    cells = ([*row.setting[:width], *(row.picks.get(name, ABSENT) for name in columns.picks)] for row in rows)
    csv.writer(file, lineterminator="\n").writerows(cells)


def to_csv(rows: Iterable[Row], design: Design | None = None) -> str:
    """The text of sweep.csv. Rows are sorted by their settings, whatever the order in which they finished."""
    ordered = sorted(rows, key=lambda row: (*row.setting[1:4], *row.setting[5:], row.setting))
    columns, text = columns_of(ordered, design), io.StringIO()
    csv.writer(text, lineterminator="\n").writerow([*columns.settings, *(PICK + name for name in columns.picks)])
    append(text, ordered, columns)
    return text.getvalue()


def from_csv(text: str) -> list[Row]:
    """The rows in the text of sweep.csv. A last line without its newline may have been cut off, and is left out."""
    lines = csv.reader(text.split("\n")[:-1])
    try:
        header = next(lines, list(PLAIN))
        settings = tuple(itertools.takewhile(lambda name: not name.startswith(PICK), header))
        picks = header[len(settings) :]
        if settings not in (PLAIN, Setting._fields) or not all(name.startswith(PICK) for name in picks):
            raise InputError("sweep.csv does not begin with the header that whichk writes. Choose another folder.")
        columns = Columns(settings, [name.removeprefix(PICK) for name in picks])
        return merged(_row(cells, columns) for cells in lines if cells)
    except InputError:
        raise
    except (ValueError, csv.Error):
        raise InputError(f"Line {lines.line_num} of sweep.csv is damaged. Delete it to have it made again.") from None


def _row(cells: Sequence[str], columns: Columns) -> Row:
    width = len(columns.settings)
    values = {name: KINDS[name](cell) for name, cell in zip(columns.settings, cells[:width], strict=True)}
    picks = zip(columns.picks, cells[width:], strict=True)
    return Row(Setting(**values), {name: int(k) if k else None for name, k in picks if k != ABSENT})


def read(path: Path) -> list[Row]:
    try:
        return from_csv(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8, or choose another folder.") from None


def read_design(folder: Path) -> Design:
    """The design in a folder's settings.json. A setting that an earlier release did not write has its default."""
    try:
        stored = dict(json.loads((folder / SETTINGS).read_bytes()))
        if not stored.keys() >= {"f_subs", "ratios"}:
            raise ValueError
        return Design(**stored)
    except (ValueError, TypeError):
        raise InputError(f"{folder / SETTINGS} is not a sweep's settings. Choose another folder.") from None


def load(folder: Path) -> tuple[Design, list[Row]]:
    return read_design(folder), read(folder / TABLE)
