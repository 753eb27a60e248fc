"""The table that names each row of P."""

import csv
from os import PathLike
from pathlib import Path

import numpy as np

from whichk.core.data.loci import Loci, as_text
from whichk.core.errors import InputError
from whichk.core.files import opened_text
from whichk.core.io.text import FORMULA, unguarded
from whichk.core.runtime.scheduler import checkpoint
from whichk.core.runtime.spill import in_blocks

FIELDS = ("chromosome", "position", "id", "allele", "other")
QUOTED = ',"\r\n'  # a cell with one of these needs quotes
ROWS = 1 << 14  # handled at a time


def write_loci(path: str | PathLike[str], loci: Loci) -> None:
    """Write a CSV with a row for each row of P: the SNP's or locus's number, how many were read, and what is known."""
    known = {name: values for name in FIELDS if (values := getattr(loci, name)) is not None}
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["locus" if loci.by_allele else "snp", "of", *known])
        for index, *blocks in zip(*(in_blocks(values, ROWS) for values in (loci.index, *known.values())), strict=True):
            checkpoint()
            columns = [_cells(index + 1), [str(loci.n_read)] * len(index), *map(_cells, blocks)]
            rows = zip(*columns, strict=True)
            if any(letter in text for text in map("".join, columns) for letter in QUOTED):
                writer.writerows(rows)
            else:  # joining by hand is several times faster than csv
                file.write("\r\n".join(map(",".join, rows)) + "\r\n")


def read_loci(path: str | PathLike[str]) -> Loci:
    """The inverse of `write_loci`."""
    path = Path(path)
    damaged = InputError(f"{path.name} is damaged, or no table of loci that whichk wrote.")
    with opened_text(path) as text:
        header = next(csv.reader([text.readline()]))
        if header[:2] not in (["snp", "of"], ["locus", "of"]) or not set(header[2:]) <= set(FIELDS):
            raise damaged
        kinds = [(name, object if name in FIELDS and name != "position" else np.int64) for name in header]
        parts: dict[str, list[np.ndarray]] = {name: [] for name in header}
        while lines := text.readlines(ROWS << 8):
            try:
                table = np.loadtxt(lines, kinds, delimiter=",", quotechar='"', comments=None, ndmin=1)
            except ValueError:
                raise damaged from None
            for name, kind in kinds:
                parts[name].append(_unguarded(table[name]) if kind is object else table[name].copy())
    if not parts["of"]:
        raise damaged
    index, total, *columns = (np.concatenate(parts.pop(name)) for name in header)
    known = dict(zip(header[2:], columns, strict=True))
    return Loci(index - 1, int(total[0]), by_allele=header[0] == "locus", **known)


def _cells(values: np.ndarray) -> list[str]:
    """A column's values as text, with an apostrophe before any that a spreadsheet would run as a formula."""
    if values.dtype.kind in "iu":
        return list(map(str, values.tolist()))
    risky = np.isin(np.strings.lstrip(values, " ").astype("U1"), FORMULA)
    return (np.where(risky, np.strings.add("'", values), values) if risky.any() else values).tolist()


def _unguarded(cells: np.ndarray) -> np.ndarray:
    text = as_text(cells)
    for row in np.flatnonzero(np.strings.startswith(text, "'")):
        text[row] = unguarded(str(text[row]))
    return text
