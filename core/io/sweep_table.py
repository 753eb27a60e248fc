"""sweep.csv, written a row at a time so that an interrupted sweep can go on.

Its columns are found by name, so a table outlives any change to the set of criteria.
"""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

from whichk.core.choose import CRITERIA
from whichk.core.errors import InputError
from whichk.core.sweep import Row, Setting, merged

PICK = "pick_"
ABSENT = "absent"  # the criterion was never applied to this row; an empty cell says that it had no pick


def criteria_of(rows: Iterable[Row]) -> list[str]:
    """The table's columns of picks: every registered criterion, then any other that a row holds."""
    return list(dict.fromkeys([*CRITERIA, *(name for row in rows for name in row.picks)]))


def append(file: TextIO, rows: Iterable[Row], criteria: Sequence[str]) -> None:
    cells = ([*row.setting, *(row.picks.get(name, ABSENT) for name in criteria)] for row in rows)
    csv.writer(file, lineterminator="\n").writerows(cells)


def to_csv(rows: Iterable[Row]) -> str:
    """In one order, whatever the order in which they finished."""
    ordered = sorted(rows, key=lambda row: (*row.setting[1:4], row.setting))
    criteria, text = criteria_of(ordered), io.StringIO()
    csv.writer(text, lineterminator="\n").writerow([*Setting._fields, *(PICK + name for name in criteria)])
    append(text, ordered, criteria)
    return text.getvalue()


def from_csv(text: str) -> list[Row]:
    """A last line without its newline may have been cut off, and is left out."""
    lines = csv.reader(text.split("\n")[:-1])
    try:
        header, width = next(lines, list(Setting._fields)), len(Setting._fields)
        if tuple(header[:width]) != Setting._fields or not all(name.startswith(PICK) for name in header[width:]):
            raise InputError("sweep.csv does not begin with the header that whichk writes. Choose another folder.")
        criteria = [name.removeprefix(PICK) for name in header[width:]]
        return merged(_row(cells, criteria) for cells in lines if cells)
    except InputError:
        raise
    except (ValueError, csv.Error):
        raise InputError(f"Line {lines.line_num} of sweep.csv is damaged. Delete it to have it made again.") from None


def _row(cells: Sequence[str], criteria: Sequence[str]) -> Row:
    f_root, f_sub, n_samples, n_snps, seed, *picks = cells
    setting = Setting(float(f_root), float(f_sub), int(n_samples), int(n_snps), int(seed))
    return Row(setting, {name: int(k) if k else None for name, k in zip(criteria, picks, strict=True) if k != ABSENT})


def read(path: Path) -> list[Row]:
    try:
        return from_csv(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8, or choose another folder.") from None
