"""Q files, bare as ADMIXTURE writes them or with IDs and a header, and the P files that go with them."""

import re
from dataclasses import replace
from functools import cache
from itertools import zip_longest
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from whichk.core.errors import InputError
from whichk.core.files import suffix
from whichk.core.io import limits
from whichk.core.io.columns import NAMES, ids_and_groups, plain
from whichk.core.io.header import TOP, find_header
from whichk.core.io.runs.run_record import SUM_TOLERANCE, RunRecord, check_k, proportions
from whichk.core.io.text import GAPS, Sheet, looks_numeric
from whichk.core.runtime.scheduler import checkpoint
from whichk.core.runtime.spill import in_blocks
from whichk.core.wording import counted

ABSENT = GAPS - {"", "-"}
CELLS = 1 << 16  # written at a time


def looks_like_q(rows: list[list[str]]) -> bool:
    """Whether most rows sum to 1. Most is enough, so that a damaged Q file is reported and not passed over."""

    def sums_to_one(cells: list[str]) -> bool:
        words = " ".join(cells[:40]).split()
        values = [float(word.replace(",", ".")) for word in words if looks_numeric(word)]
        fractions = [value for value in values if 0 < value < 1]
        ones = [word for word in words if word.startswith(("1.0", "1,0"))]
        return len(cells) <= 40 and len(values) > 1 and abs(sum(fractions) + len(ones) - 1) <= SUM_TOLERANCE

    numeric = [cells for cells in rows if any(map(looks_numeric, " ".join(cells[:40]).split()))]
    doubtful = [cells for cells in numeric if set(cells[1:]) <= {"0", "1"}]  # a spreadsheet writes 1.0 and 0.0 so
    return 2 * sum(map(sums_to_one, numeric)) >= max(len(numeric) - len(doubtful), 1)


def read_q(path: Path) -> RunRecord:
    """Read a Q file, with any IDs and groups in its other columns."""
    sheet = Sheet.read(path)
    limits.check_shape(sheet.name, len(sheet.lines) - 1, 1)
    if sheet.delimiter == "\t" and '"' not in sheet.lines[-1][1] and " " in sheet.cells(sheet.lines[-1])[-1]:
        sheet = Sheet(sheet.name, sheet.lines, " ")  # `paste` puts a tab between the IDs and the Q file
    titles = _count_titles(sheet)
    sheet = Sheet(sheet.name, sheet.lines[titles:], sheet.delimiter)
    top = find_header(sheet)
    if top.header and any(_are_units(sheet.cells(line)) for line in sheet.lines[top.start : top.start + 1]):
        top = replace(top, start=top.start + 1)
    if top.start == len(sheet.lines):
        raise InputError(f"{sheet.name} has a header but no rows.")
    lines = [number for number, _ in sheet.lines[top.start :]]
    all_columns = list(zip_longest(*map(sheet.cells, sheet.lines[top.start :]), fillvalue=""))
    used = [c for c, column in enumerate(all_columns) if any(column)]
    columns = [all_columns[c] for c in used]
    header = [top.header[c] if c < len(top.header) else "" for c in used] if top.header else []
    headings = [plain(heading) for heading in header] or [""] * len(columns)
    q_columns = [c for c, column in enumerate(columns) if headings[c] not in NAMES and _are_proportions(column)]
    commas = sheet.has_decimal_commas()
    # Beside proportions with fixed decimals, a column of whole numbers is a family ID, a sex or a population.
    # A spreadsheet also writes proportions as 0 and 1, but then other columns do too, or the rest sum to under 1.
    decimal = [c for c in q_columns if not all(map(str.isdecimal, columns[c]))]
    if 0 < len(decimal) < len(q_columns) and not any(cell.isdecimal() for c in decimal for cell in columns[c]):
        q_columns = [c for c in q_columns if c in decimal or (headings[c] and c > decimal[0])]
    elif decimal and any(columns[c].count("1") for c in q_columns if c < decimal[0]):
        sums = np.sum([sheet.column(lines, columns[c], commas) for c in q_columns], 0)
        q_columns = [c for c in q_columns if c >= decimal[0]] if sums.max() > 1.5 else q_columns
    if not q_columns:
        raise InputError(f"{sheet.name} has no columns of proportions from 0 to 1.")
    k = check_k(sheet.name, len(q_columns))
    values = np.column_stack([sheet.column(lines, columns[c], commas) for c in q_columns])
    q = proportions(sheet.name, values, [f"line {number}" for number in lines])
    others = [c for c in range(len(columns)) if c not in q_columns]
    samples, labels = ids_and_groups([header[c] for c in others if header], [columns[c] for c in others])
    program = "fastStructure" if suffix(path) == ".meanq" else "Q file"
    run = RunRecord(path, program, k, q, n_samples=len(q), samples=samples, labels=labels)
    if titles := titles + top.titles:
        run.notes.append(f"Passed over {counted(titles, 'line')} at the top of {sheet.name}.")
    return run


def _count_titles(sheet: Sheet) -> int:
    """The number of title rows, such as "K = 2". A title does not fill its row, and does not end in a proportion."""
    *first, last = map(sheet.cells, [*sheet.lines[:-1][:TOP], sheet.lines[-1]])
    for count, cells in enumerate(first):
        fits = len(cells) in (len(last), len(last) - 1) and (cells[-1] or not last[-1])
        if fits or any(re.fullmatch(r"[01][.,]\d.*", cell) for cell in [*filter(None, cells)][-1:]):
            return count
    return 0


def _are_units(cells: list[str]) -> bool:
    """Whether the row under a header gives units, as dashes. After an ID, dashes would be missing values."""
    return plain(cells[0]) in ("", "unit", "units") and not any(looks_numeric(c) or c in ABSENT for c in cells)


def _are_proportions(column: tuple[str, ...]) -> bool:
    """Whether most of a column's cells are proportions. Most is enough, so that a damaged cell is reported."""
    cells = column[:25]
    return 2 * sum(looks_numeric(cell) and 0 <= float(cell.replace(",", ".")) <= 1 for cell in cells) > len(cells)


def write_q_and_p(prefix: str | PathLike[str], q: NDArray[np.floating], p: NDArray[np.floating] | None) -> None:
    """Write PREFIX.K.Q and PREFIX.K.P as ADMIXTURE does, from `q` (N × K) and `p` (K × L), if there is one."""
    k = q.shape[1]
    for ending, values in [(".Q", q.T)] + ([] if p is None else [(".P", p)]):
        with Path(f"{prefix}.{k}{ending}").open("wb") as file:
            for block in in_blocks(values, 8 * CELLS // k):
                checkpoint()
                file.writelines(_six_decimals(part.T) for part in in_blocks(block, CELLS // k))


def _six_decimals(values: NDArray[np.floating]) -> memoryview:
    """Format proportions as text with six decimals. Each is eight bytes, which two lookup tables give as one word."""
    millionths = np.rint(np.multiply(values, 1e6, dtype=np.float64))
    if not (millionths.min() >= 0 and millionths.max() <= 1e6):
        raise ValueError("Q and P must lie between 0 and 1.")
    whole = millionths.astype(np.uint32, order="C")
    thousandths = whole // 1000
    heads, tails = _digit_tables()
    text = np.empty(values.shape, [("number", np.uint64), ("after", np.uint8)])
    text["number"] = heads.take(thousandths) | tails.take(whole - 1000 * thousandths)
    text["after"], text["after"][:, -1] = b" \n"
    return text.view(np.uint8).data


@cache
def _digit_tables() -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
    """For each n from 0 to 1,000: the first five characters of a number with n thousandths, and n as its last three."""
    heads = "".join(f"{n // 1000}.{n % 1000:03}\0\0\0" for n in range(1001))
    tails = "".join(f"\0\0\0\0\0{n:03}" for n in range(1000))
    return np.frombuffer(heads.encode(), np.uint64), np.frombuffer(tails.encode(), np.uint64)
