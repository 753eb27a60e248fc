"""A CSV or TSV with a row per individual: of allele counts, or of any real numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.genotypes import MISSING, Genotypes
from whichk.core.errors import InputError
from whichk.core.io import limits
from whichk.core.io.columns import NAMES, ids_and_groups, numbered, plain
from whichk.core.io.genotypes.calls import Layout, Request
from whichk.core.io.text import Sheet, as_number, looks_numeric
from whichk.core.runtime import scheduler
from whichk.core.wording import counted, listed, quoted

GAPS = frozenset(("", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", ".", "-", "?"))
MISSING_NUMBERS = (-1, -9, 9)
SNP_NAMES = frozenset(("snp", "snpid", "marker", "locus", "rsid", "rs", "variant", "chrom", "chr", "pos"))
SUMMARIES = ("total", "totals", "grandtotal", "sum", "mean", "average")
EXTRAS = 12  # the most columns before the first number that are found unaided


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
        """The line's number, the cells beside its values, and its values."""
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
        return cells[: self.leading] + cells[self.end : self.width]

    def people(self, leading: list[list[str]]) -> tuple[tuple[str, ...] | None, tuple[str, ...] | None]:
        return ids_and_groups(self.beside(self.header), list(zip(*leading, strict=True)))

    def described(self) -> str:
        titles = f"{counted(self.titles, 'title row')}, " if self.titles else ""
        header = "a header" if self.header else "no header"
        trailing = f", {counted(self.width - self.end, 'column')} of text last" * (self.end < self.width)
        leading = counted(self.leading, "leading column")
        return f"Layout of {self.sheet.name}: {titles}{header}, {leading}{trailing}"


def find_table(sheet: Sheet, layout: Layout) -> Table:
    gaps = GAPS | {layout.missing}

    def is_text(cell: str) -> bool:
        return cell not in gaps and not looks_numeric(cell)

    ends = [sheet.cells(line) for line in sheet.lines[-9:]]
    full = sorted(map(len, ends))[len(ends) // 2]
    titles = 0
    for line in sheet.lines[: min(10, len(sheet.lines) - 1)]:
        cells = sheet.cells(line)
        wordy = sum(map(is_text, cells[:20])) >= sum(map(bool, cells[:20]))
        if not (wordy and (len(cells) < full - 1 or (full > 2 and not any(cells[1:])))):
            break
        titles += 1
    first, *rest = [sheet.cells(line) for line in sheet.lines[titles : titles + 30]]

    has_header = layout.header
    if has_header is None:
        pairs = list(zip(reversed(first[1:] or first), reversed((rest or [[]])[0]), strict=False))[:20]
        over_numbers = [cell for cell, below in pairs if not is_text(below)]
        # Such as 0, 1, 2, … from pandas, or positions.
        places = [float(cell) for cell in reversed(over_numbers) if cell.isdecimal()]
        rising = len(places) == len(over_numbers) > 3 and all(a < b for a, b in pairwise(places))
        wordy = 2 * sum(map(is_text, over_numbers)) > len(over_numbers)
        has_header = wordy or rising or plain(first[0]) in NAMES | SNP_NAMES
    header, sample = (first, rest) if has_header else ([], [first, *rest])
    if not sample:
        raise InputError(f"{sheet.name} has a header but no rows.")
    if header and len(header) == full - 1 and any(cells[-1] for cells in sample):
        header = ["", *header]  # R writes no heading above the row names
    width = len(header) or full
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
                or (c == leading and (heading in NAMES | SNP_NAMES or heading == ""))
                or (c == leading and not any(column) and not heading)
                or (c == 0 and _are_serial(column, [cells[:end][-1] for cells in sample]))
            ):
                leading = c + 1
    if end - leading <= width - end:
        raise InputError(f"{sheet.name} is not a table of numbers: a row ends in {quoted(sample[0][-1])}.")
    if plain(ends[-1][0]) in SUMMARIES:
        raise InputError(f"The last row of {sheet.name}, {quoted(ends[-1][0])}, is no individual. Delete it.")
    return Table(sheet, header, sheet.lines[titles + bool(header) :], leading, end, width, titles)


def _are_serial(column: list[str], last: list[str]) -> bool:
    """Whether a column of whole numbers is one of IDs."""
    if len(column) < 4 or not all(map(str.isdecimal, column)) or len(set(column)) < len(column):
        return False
    if set(column) <= {"0", "1", "2", "9"}:
        return False
    counts_too = all(map(str.isdecimal, last)) and len(set(last)) > 4
    return not counts_too or all(int(b) == int(a) + 1 for a, b in pairwise(column))


class _Counts(dict[str, int]):
    """The byte for each spelling of a call. Anything else is a KeyError."""

    def __init__(self, missing: str | None) -> None:
        self.missing = missing

    def __missing__(self, cell: str) -> int:
        value = as_number(cell.replace(",", ".")) if len(cell.partition(",")[2]) != 3 else None
        codes = MISSING_NUMBERS if self.missing is None else (as_number(self.missing),)
        if cell in GAPS or cell == self.missing or (value is not None and value in codes):
            self[cell] = MISSING % 256
        elif value is not None and value in (0, 1, 2):
            self[cell] = int(value)
        else:
            raise KeyError(cell)
        return self[cell]


def read_counts(path: Path, request: Request) -> Genotypes:
    layout = request.layout
    table = find_table(Sheet.read(path), layout)
    turned = layout.snps_in_rows
    if turned is None:
        turned = any(plain(heading) in SNP_NAMES for heading in table.header[: table.leading])
        turned |= all(line.lstrip('"')[:2] == "rs" and line[3:5].isdecimal() for _, line in table.body[:30])
    shape = len(table.body), table.end - table.leading
    request.admit(path.name, *(shape[::-1] if turned else shape))
    calls = np.empty(shape, np.int8, order="F" if turned else "C")
    counts = _Counts(layout.missing)
    leading = []
    for row, (number, names, cells) in enumerate(table.rows()):
        try:
            calls[row] = np.frombuffer(bytes(map(counts.__getitem__, cells)), np.int8)
        except KeyError as error:
            raise InputError(
                f"Line {number:,} of {path.name}{f' ({names[0]})' if names else ''} has "
                f"{quoted(error.args[0])} in column {table.leading + cells.index(error.args[0]) + 1:,}, but "
                "a call must be 0, 1, 2 or missing. Only haploid or diploid counts can be fitted."
            ) from None
        leading.append(names)

    samples, labels = (tuple(table.header[table.leading : table.end]), None) if turned else table.people(leading)
    calls = calls.T if turned else calls
    ploidy = layout.ploidy or max(int(calls.max()), 1)
    if calls.max() > ploidy:
        raise InputError(f"{path.name} cannot be read as haploid: it has counts of 2.")
    gaps = sorted(cell or "an empty cell" for cell, code in counts.items() if code > 2)
    if calls.max() == 1 and "-1" in gaps and len(gaps) > 1 and layout.missing is None:
        raise InputError(f"{path.name} seems to code genotypes as -1, 0 and 1. Add 1, to make them counts.")
    notes = [
        f"{table.described()}, a row per {'SNP' if turned else 'individual'}, "
        + (f"missing calls as {listed(gaps)}." if gaps else "no missing calls.")
    ]
    if layout.ploidy is None and ploidy == 1:
        doubt = " If -1 is a homozygote, add 1 to every call." if "-1" in gaps else ""
        notes.append(f"No count is 2, so the data were read as haploid.{doubt}")
    return Genotypes(calls, ploidy, samples or numbered(len(calls)), labels, tuple(notes), "count table")


def holds_only_counts(path: Path) -> bool:
    table = find_table(Sheet.read(path), Layout())
    counts = _Counts(None)
    try:
        for _, _, cells in table.rows():
            for cell in set(cells):
                counts[cell]
    except KeyError:
        return False
    return True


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
    samples = table.people([names for names, _ in rows])[0]
    if layout.snps_in_rows:
        samples = tuple(table.header[table.leading : table.end])
    if notes is not None:
        notes.append(f"{table.described()}, {len(values):,} individuals × {values.shape[1]:,} values.")
    return values, samples or numbered(len(values))
