"""Where a table begins: its titles, its row of headings, and its first row of data."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from whichk.core.io.columns import NAMES, plain
from whichk.core.io.text import GAPS, Sheet, looks_numeric

TOP = 10  # the most rows above the data
Test = Callable[[str], bool]


@dataclass(frozen=True)
class Top:
    """The part of a table above its data."""

    header: list[str]  # empty if there is none
    start: int  # the place in the sheet's lines of the first row of data
    width: int  # the usual number of cells in a row of data

    @property
    def titles(self) -> int:
        """The number of lines above the data, apart from the header."""
        return self.start - bool(self.header)


def find_header(
    sheet: Sheet,
    *,
    told: bool | None = None,
    names: Collection[str] = NAMES,
    is_value: Test = looks_numeric,
    known: Collection[str] = (),
    ragged: bool = False,
) -> Top:
    """Skip any titles, and take the last row that `is_header`. `told` says whether there is a header, if it is known.

    A row with a cell in `known` is data. In a `ragged` table, such as one of names with spaces, a short row may be data
    too, so it counts as a title only above a header.
    """
    rows = [sheet.cells(line) for line in sheet.lines[: 2 * TOP]]
    last = [sheet.cells(line) for line in sheet.lines[max(len(sheet.lines) - 9, len(rows)) :]]
    widths = sorted(map(len, [*rows, *last][-9:]))
    width = widths[len(widths) // 2]
    header: list[str] = []
    start = 0
    for index, cells in enumerate(rows[:TOP]):
        below = [*rows[index + 1 :], *last]
        if any(cell in known for cell in cells):
            break
        has_no_values = not any(map(is_value, cells[:20]))
        short = len(cells) < width - 1 or (width > 2 and not any(cells[1:]))
        if has_no_values and short and below and not ragged:
            start = index + 1
        elif told is not None:
            header, start = (cells, index + 1) if told else ([], index)
            break
        elif is_header(cells, below, names, is_value, spaced=ragged and sheet.delimiter == " ", second=bool(header)):
            header, start = cells, index + 1
        elif not ragged and (header or not has_no_values):  # words may stand above the header
            break
    body = [*rows[start:], *last]
    one_short = len(header) > 1 and 2 * sum(len(cells) == len(header) + 1 for cells in body) > len(body)
    if one_short and any(cells[-1] for cells in body) and (not ragged or len(set(map(len, body))) == 1):
        header = ["", *header]  # R writes no heading above the row names
    return Top(header, start, width)


def is_header(
    cells: Sequence[str],
    below: Sequence[Sequence[str]],
    names: Collection[str] = NAMES,
    is_value: Test = looks_numeric,
    *,
    spaced: bool = False,
    second: bool = False,
) -> bool:
    """Whether a row has well-known headings, or words above columns of values, or numbers that count the columns.

    `spaced` means that cells are split at spaces, so that "Pop 1" is two cells. `second` means that a header was
    already seen. In both cases, well-known headings count only if they are most of the row.
    """
    headings = [cell for cell in cells[:40] if plain(cell)]
    hits = [cell for cell in headings if plain(cell) in names]
    # A heading's word that recurs in the rows below is a label.
    unrepeated = set(hits).difference(*(row[:40] for row in below))
    if unrepeated and (not spaced or 2 * len(hits) > len(headings)) and (not second or 2 * len(hits) > len(headings)):
        return True

    # Rows are lined up at their ends, as a header may leave out the first columns.
    full = [row for row in below if len(row) >= len(cells)] if not spaced else []
    above_values: list[str] = []
    fractions = False
    for from_end in range(min(max(len(cells) - 1, 1), 20), 0, -1):
        column = [row[-from_end] for row in full if row[-from_end] not in GAPS]
        if 2 * sum(map(is_value, column)) > len(column):
            above_values.append(cells[-from_end])
            fractions |= not all(cell.lstrip("-").isdecimal() for cell in column)
    if are_words(above_values, is_value):
        return True
    # Rising numbers are headings too, such as pandas' 0, 1, 2, … or positions.
    places = [int(cell) for cell in above_values if cell.isdecimal() and len(cell) < 19]
    rising = len(places) == len(above_values) > 0 and all(a < b for a, b in pairwise(places)) and not second
    return rising and (len(places) > 3 or (fractions and places[-1] > 1 and places[-1] - places[0] < len(places)))


def are_words(cells: Sequence[str], is_value: Test = looks_numeric) -> bool:
    """Whether most of these cells are names, where values could stand."""
    return 2 * sum(cell not in GAPS and not is_value(cell) for cell in cells) > len(cells)
