"""A table of K and log-likelihood or CV error, with a row per run."""

import re
from pathlib import Path

from whichk.core.errors import InputError
from whichk.core.io.columns import plain
from whichk.core.io.genotypes.table import GAPS
from whichk.core.io.runs.run_record import RunRecord, check_k
from whichk.core.io.text import Sheet, looks_numeric

K = re.compile(r"k|maxpops|clusters|nclusters")
LOGLIK = re.compile(r"(mean|est|estimated|final)*(loglik|loglh|lnp|lnl|logl$|ll$|likelihood|logprob|elpd).*")
CV = re.compile(r"cv|cverror|crossvalidation(error)?")
CV_LINE = re.compile(r"CV error \(K=(\d+)\):\s*(\S+)")


def looks_like_logliks(sheet: Sheet) -> bool:
    if _header(sheet):
        return True
    rows = [cells for _, cells in sheet.rows()[1]]
    likely = sum(len(cells) == 2 and _k(cells[0]).isdecimal() and _is_loglik(cells[1]) for cells in rows)
    return 2 * likely > len(rows)


def read_loglik_table(path: Path) -> list[RunRecord]:
    sheet = Sheet.read(path)
    grepped = [(number, match) for number, line in sheet.lines if (match := CV_LINE.search(line))]
    if grepped:
        values = [(n, *sheet.numbers(n, list(match.groups()), False)) for n, match in grepped]
        return [RunRecord(path, "table", check_k(path.name, k), cv_error=cv, part=f", line {n}") for n, k, cv in values]

    start, k_column, loglik_column, cv_column = _header(sheet) or (0, 0, 1, None)
    body = Sheet(sheet.name, sheet.lines[start:], sheet.delimiter)
    if not body.lines:
        raise InputError(f"{path.name} has a header but no rows.")
    rows = [(line[0], body.cells(line)) for line in body.lines] if start else body.rows()[1]
    if not start and not _k(rows[0][1][0]).isdecimal():
        rows = rows[1:]  # headings in words that are not known
    if start and sheet.delimiter == " ":
        headings = [cell for cell in sheet.cells(sheet.lines[start - 1]) if cell != "#"]
        if len(headings) != len(rows[0][1]) and max(k_column, loglik_column or 0, cv_column or 0) > 1:
            raise InputError(f"The headings of {path.name} do not line up with its columns. Use commas or tabs.")
    commas = body.has_decimal_commas()

    def value(number: int, cells: list[str], column: int | None) -> float | None:
        cell = "" if column is None or column >= len(cells) else cells[column]
        if cell in GAPS or not re.fullmatch(r"[^$#]*\d[^$#]*", cell):
            return None  # such as nan, -inf or STRUCTURE's -1.$; a number that is spelt oddly is refused
        return sheet.numbers(number, [cell], commas)[0]

    runs = []
    for number, cells in rows:
        (k,) = sheet.numbers(number, [_k("".join(cells[k_column : k_column + 1]))], commas)
        loglik, cv_error = value(number, cells, loglik_column), value(number, cells, cv_column)
        part = f", line {number}"
        runs.append(RunRecord(path, "table", check_k(path.name + part, k), None, loglik, cv_error, part=part))
    if start and "mean" in sheet.lines[start - 1][1].lower():
        runs[0].notes.append(f"Each row of {path.name} counts as one run, even if it holds a mean of runs.")
    return runs


def _k(cell: str) -> str:
    return cell.upper().removeprefix("K").removeprefix("=")


def _is_loglik(cell: str) -> bool:
    return cell.startswith("-") and cell != "-9" and looks_numeric(cell)


def _header(sheet: Sheet) -> tuple[int, int, int | None, int | None] | None:
    """The first row under the header, and the columns of K, the log-likelihood and the CV error."""
    for index, line in enumerate(sheet.lines[:20]):
        headings = [plain(cell) for cell in sheet.cells(line)[:30] if cell != "#"]
        k, loglik, cv = (
            next((c for c, heading in enumerate(headings) if name.fullmatch(heading)), None) for name in (K, LOGLIK, CV)
        )
        if k is not None and (loglik is not None or cv is not None):
            below = sheet.lines[index + 1 : index + 2]
            if all(any(map(looks_numeric, sheet.cells(row))) for row in below):
                return index + 1, k, loglik, cv
    return None
