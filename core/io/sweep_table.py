"""sweep.csv, written a row at a time so that an interrupted sweep can go on."""

from collections.abc import Iterable

from whichk.core.choose import CRITERIA
from whichk.core.errors import InputError
from whichk.core.sweep import Row, Setting

HEADER = ",".join([*Setting._fields, *(f"pick_{name}" for name in CRITERIA)]) + "\n"


def line(row: Row) -> str:
    return ",".join(map(str, [*row.setting, *(row.picks[name] or "" for name in CRITERIA)])) + "\n"


def to_csv(rows: Iterable[Row]) -> str:
    """In one order, whatever the order in which they finished."""
    return HEADER + "".join(map(line, sorted(rows, key=lambda row: (*row.setting[1:4], row.setting))))


def from_csv(text: str) -> list[Row]:
    """A last line without its newline was cut off, and is left out."""
    header, *lines = text.split("\n")[:-1] or [HEADER]
    if header.strip() != HEADER.strip():
        raise InputError("sweep.csv does not begin with the header that whichk writes. Choose another folder.")
    rows = []
    for number, each in enumerate(lines, start=2):
        try:
            f_root, f_sub, n_samples, n_snps, seed, *picks = each.split(",")
            setting = Setting(float(f_root), float(f_sub), int(n_samples), int(n_snps), int(seed))
            rows.append(Row(setting, {name: int(k) if k else None for name, k in zip(CRITERIA, picks, strict=True)}))
        except ValueError:
            raise InputError(f"Line {number} of sweep.csv is damaged. Delete it to have it made again.") from None
    return rows
