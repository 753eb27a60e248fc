"""A CSV or TSV with a row per individual: where its parts lie, and reading it as real numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from whichk.core.errors import InputError
from whichk.core.io import limits
from whichk.core.io.columns import GROUP_NAMES, NAMES, SNP_NAMES, ids_and_groups, named, numbered, plain
from whichk.core.io.genotypes.format import Layout
from whichk.core.io.header import find_header
from whichk.core.io.text import GAPS, Sheet, looks_numeric
from whichk.core.runtime import scheduler
from whichk.core.wording import counted, quoted

LEADING = NAMES | SNP_NAMES | {"cm", "counted", "ref", "alt", "ploidy"}  # headings of columns that hold no calls
SUMMARIES = ("total", "totals", "grandtotal", "sum", "mean", "average")
EXTRAS = 12  # the most leading columns that are detected without the user's help


@dataclass(frozen=True)
class Table:
    """Where the parts of a table lie."""

    sheet: Sheet
    header: list[str]  # empty, or as wide as the rows
    body: list[tuple[int, str]]
    leading: int  # the numbers lie in the columns from `leading` up to `end`
    end: int
    width: int
    titles: int

    def rows(self) -> Iterator[tuple[int, list[str], list[str]]]:
        """Yield each row's line number, its cells that are no data (IDs, groups and so on), and its data cells."""
        if plain(last := self.sheet.cells(self.body[-1])[0]) in SUMMARIES:
            raise InputError(f"The last row of {self.sheet.name}, {quoted(last)}, is no individual. Delete it.")
        for index, line in enumerate(self.body):
            scheduler.progress(f"Reading {self.sheet.name}", index / len(self.body))
            scheduler.checkpoint()
            cells = self.sheet.cells(line)
            if len(cells) < self.width or any(cells[self.width :]):
                raise InputError(
                    f"Line {line[0]:,} of {self.sheet.name} has {counted(len(cells), 'column')}, but the "
                    f"table has {self.width:,}."
                )
            yield line[0], self.beside(cells), cells[self.leading : self.end]

    def beside(self, cells: list[str]) -> list[str]:
        """A row's cells before and after the data."""
        return cells[: self.leading] + cells[self.end : self.width]

    def sample_ids_and_groups(self, leading: list[list[str]]) -> tuple[tuple[str, ...] | None, tuple[str, ...] | None]:
        """The IDs and the groups, from each row's cells that are no data."""
        return ids_and_groups(self.beside(self.header), list(zip(*leading, strict=True)))

    def described(self) -> str:
        """The layout in words, for the notes."""
        titles = f"{counted(self.titles, 'title row')}, " if self.titles else ""
        header = "a header" if self.header else "no header"
        trailing = f", {counted(self.width - self.end, 'column')} after the data" * (self.end < self.width)
        leading = counted(self.leading, "leading column")
        return f"Layout of {self.sheet.name}: {titles}{header}, {leading}{trailing}"


def find_table(sheet: Sheet, layout: Layout) -> Table:
    """Find the header and the columns of numbers in a sheet, except where the user's `layout` gives them."""
    gaps = GAPS | {layout.missing}

    def is_text(cell: str) -> bool:
        return cell not in gaps and not looks_numeric(cell)

    top = find_header(sheet, told=layout.header, names=NAMES | SNP_NAMES)
    header, body = top.header, sheet.lines[top.start :]
    if not body:
        raise InputError(f"{sheet.name} has a header but no rows.")
    sample, ends = ([sheet.cells(line) for line in lines] for lines in (body[:30], body[-9:]))
    width = len(header) or top.width
    while width > 1 and not any(cells[width - 1] for cells in [header, *sample, *ends] if len(cells) >= width):
        width -= 1  # a delimiter at the end of each line

    def holds_text(c: int) -> bool:
        return 2 * sum(is_text(cells[c]) for cells in sample if len(cells) > c) > len(sample)

    end = next((c + 1 for c in reversed(range(width)[-EXTRAS:]) if not holds_text(c)), 0)
    leading = layout.leading_columns
    if leading is None:
        leading = 0
        for c in range(min(EXTRAS, end)):
            column = [cells[c] for cells in sample if len(cells) > c]
            heading = plain(header[c]) if header else None
            if (
                holds_text(c)
                or (c == leading and (heading in LEADING or heading == ""))
                or (c == leading and not any(column) and not heading)
                or (c == 0 and _are_serial(column, [cells[:end][-1] for cells in sample]))
            ):
                leading = c + 1
    if end - leading <= width - end:
        raise InputError(f"{sheet.name} is not a table of numbers: a row ends in {quoted(sample[0][-1])}.")
    return Table(sheet, header, body, leading, end, width, top.titles)


def _are_serial(column: list[str], last: list[str]) -> bool:
    """Whether a column of whole numbers holds IDs. `last` is the last column of data, for comparison."""
    if len(column) < 4 or not all(map(str.isdecimal, column)) or len(set(column)) < len(column):
        return False
    if set(column) <= {"0", "1", "2", "9"}:
        return False
    counts_too = all(map(str.isdecimal, last)) and len(set(last)) > 4
    return not counts_too or all(int(b) == int(a) + 1 for a, b in pairwise(column))


def is_numeric(sheet: Sheet) -> bool:
    """Whether a file begins like a table of numbers, as opposed to a sample sheet or prose."""
    rows = [sheet.cells(line) for line in sheet.lines[-20:]]
    last = rows[len(rows) // 2 :]
    numbers = sorted(_numbers_at_end(cells) for cells in last)[len(last) // 2]
    # A sample sheet may also end in numbers, such as coordinates and measurements.
    if numbers < 8 and any(named(sheet.cells(line)[:40], GROUP_NAMES) is not None for line in sheet.lines[:3]):
        values = {cell for cells in last for cell in cells[-3:]}
        if numbers < 3 or not values <= {"0", "1", "2", "-1", "-9", *GAPS}:
            return False
    counts = sorted(sum(cell in ("0", "1", "2") for cell in cells[:50]) for cells in last)[len(last) // 2]
    return numbers >= 3 or counts >= 8 or _numbers_at_end(" ".join(rows[-1][-50:]).split()) >= 8


def _numbers_at_end(cells: Sequence[str]) -> int:
    """How many of the last cells, up to 50, are numbers or gaps."""
    while len(cells) > 1 and not cells[-1] and len(cells) < 50:
        cells = cells[:-1]
    text = [i for i, cell in enumerate(reversed(cells[-50:])) if cell not in GAPS and not looks_numeric(cell)]
    return text[0] if text else min(len(cells), 50)


def read_table(
    path: str | PathLike[str], *, layout: Layout | None = None, notes: list[str] | None = None
) -> tuple[NDArray[np.float64], tuple[str, ...]]:
    """The N × L numbers of a CSV or TSV, and the names of its rows.

    The layout that was understood is appended to `notes`.
    """
    layout = layout or Layout()
    sheet = Sheet.read(Path(path))
    table = find_table(sheet, layout)
    shape = len(table.body), table.end - table.leading
    limits.check_shape(sheet.name, *(shape[::-1] if layout.snps_in_rows else shape))
    commas = sheet.has_decimal_commas()
    rows = [(names, np.array(sheet.numbers(number, cells, commas))) for number, names, cells in table.rows()]
    values = np.stack([row for _, row in rows], axis=int(bool(layout.snps_in_rows)))
    samples = table.sample_ids_and_groups([names for names, _ in rows])[0]
    if layout.snps_in_rows:
        samples = tuple(table.header[table.leading : table.end])
    if notes is not None:
        notes.append(f"{table.described()}, {len(values):,} individuals × {values.shape[1]:,} values.")
    return values, samples or numbered(len(values))
