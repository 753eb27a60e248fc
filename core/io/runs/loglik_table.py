"""Tables of K and log-likelihood or CV error, with a row per run or per K. They include Structure Harvester's."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from whichk.core.errors import InputError
from whichk.core.io.columns import plain
from whichk.core.io.header import Top, find_header
from whichk.core.io.runs.run_record import NoRun, RunRecord, check_k, number_in, read_output
from whichk.core.io.text import Sheet, looks_numeric, read_lines
from whichk.core.runs import OPTIMISERS_TABLE, SAMPLERS_TABLE

HEADINGS = {
    "k": r"k|maxpops|clusters|nclusters",
    "loglik": r"(?!.*(sd|dev)$)(mean|est|estimated|final)*"
    r"(loglik|loglh|lnp|lnl|(lk|logl|ll)$|likelihood|logprob|elpd).*",
    "cv": r"cv|cverror|crossvalidation(error)?",
    "sd": r"(sd|std|stdev|stddev|standarddeviation)((est|ln|log|lk).*)?|(elpd|ln.*|log.*)(sd|stdev)",
    "count": r"n|n?(reps|runs|replicates)",
    "name": r"filename",
    "evanno": r"evanno",
}
CV_LINE = re.compile(rb"CV error \(K=(\d{1,9})\):\s*(\S+)")
VALUE = re.compile(r"(?i).*\d[.,]\d|[-+−]?([.,]?\d|inf(inity)?$|nan$)|#[A-Z/0]+[!?]")
# Runs closer than this agree. STRUCTURE prints one decimal, so its runs differ by more or not at all.
SAME_LOGLIK = 0.05
HARVESTER = "Structure Harvester"


def looks_like_logliks(sheet: Sheet) -> bool:
    if _header(sheet):
        return True
    rows = [cells for _, cells in sheet.rows()[1]]
    likely = sum(len(cells) == 2 and _k(cells[0]).isdecimal() and _is_loglik(cells[1]) for cells in rows)
    return 2 * likely > len(rows)


def read_loglik_table(path: Path) -> list[RunRecord]:
    lines = enumerate(read_output(path).splitlines(), 1)
    if grepped := [(number, match) for number, line in lines if (match := CV_LINE.search(line))]:
        return [
            RunRecord(path, "ADMIXTURE", check_k(path.name, int(m[1])), cv_error=number_in(m[2]), part=f", line {n}")
            for n, m in grepped
        ]
    sheet = Sheet.read(path)
    start, columns = _header(sheet) or (0, {"k": 0, "loglik": 1})
    runs = _rows(path, sheet, start, columns)
    top = " ".join(line for _, line in sheet.lines[: start or 1])
    if start and "mean" in plain(sheet.lines[start - 1][1]) and "sd" not in columns:
        runs[0].notes.append(f"Each row of {path.name} counts as one run, even if it holds a mean of runs.")
    if "sd" not in columns and "evanno" in columns and _has_values(sheet, start, columns["evanno"]):
        raise NoRun(f"{path.name} has each K's mean, but not the spread of its runs. Bring the whole results folder.")
    if any(run.cv_error is not None for run in runs):
        return assume(runs, False, "it has a CV error")
    if program := re.search(r"ADMIXTURE|STRUCTURE|(?i:ngsadmix|fastmixture)", top):
        return assume(runs, program[0] == "STRUCTURE", f"it names {program[0]}")
    if re.search(r"lnp|elpd|logprob", plain(top)):
        return assume(runs, True, "its heading is STRUCTURE's ln P(D)")
    return assume(runs, *judge_replicates(runs))


def read_harvester(path: Path) -> list[RunRecord]:
    """Read evanno.txt, which has a row per K, or the last table of summary.txt, which has a row per run."""
    lines = list(read_lines(path))
    headers = [line for line in lines if re.search(r"(?i)\bK\b.*\b(Reps|Est\.\sLn)", line[1])]
    below = (line for line in lines if headers and line > headers[-1])
    rows = list(takewhile(lambda line: not re.match(r'[\s"]*(#|Software|CITATION)', line[1]), below))
    if not rows or not (header := _header(sheet := Sheet.of(path.name, [headers[-1], *rows]))):
        raise NoRun(f"{path.name} holds none of Structure Harvester's tables.")
    runs = _rows(path, sheet, *header)
    for run in runs:
        run.program = HARVESTER
    return runs


def judge_replicates(runs: Sequence[RunRecord]) -> tuple[bool, str]:
    """Whether the runs look like an MCMC sampler's and not an optimiser's, and a clause that says why.

    An optimiser's replicates reach the same log-likelihood. The first and last K are ignored, as chains agree there
    too.
    """
    by_k = defaultdict(list)
    for run in runs:
        if run.loglik is not None:
            by_k[run.k or 0].append(run.loglik)
    agree = {run.k or 0: run.sd < SAME_LOGLIK for run in runs if run.sd is not None}
    for k, values in by_k.items():
        if values[1:]:
            best, second, *_ = sorted(values, reverse=True)
            # With one decimal, the best two may tie by chance.
            precise = any(round(value, 1) != value for value in values)
            agree[k] = best - (second if precise else min(values)) < SAME_LOGLIK
    if not agree:
        return False, "it has one value for each K"
    judged = [agree[k] for k in sorted(agree)[1:-1]] or list(agree.values())
    if 2 * sum(judged) > len(judged):
        return False, "at most values of K its runs reach the same best likelihood"
    return True, "its runs of the same K differ"


def assume(runs: list[RunRecord], sampled: bool, why: str) -> list[RunRecord]:
    """Mark the runs of a table that names no program as a sampler's or an optimiser's, with a note that says `why`."""
    for run in runs:
        run.program = SAMPLERS_TABLE if sampled else OPTIMISERS_TABLE
    if any(run.loglik is not None for run in runs):
        what = "a sampler's runs" if sampled else "an optimiser's fits"
        then = "Evanno's" if sampled else "the unnormalised Δ(K), not Evanno's"
        runs[0].notes.append(f"{runs[0].path.name} was taken to hold {what}, since {why}. So ΔK is {then}.")
    return runs


def _rows(path: Path, sheet: Sheet, start: int, columns: dict[str, int]) -> list[RunRecord]:
    """A run for each row from the line `start` on. `columns` maps the keys of `HEADINGS` to their columns."""
    body = Sheet(sheet.name, sheet.lines[start:], sheet.delimiter)
    if not body.lines:
        raise InputError(f"{path.name} has a header but no rows.")
    rows = [(line[0], body.cells(line)) for line in body.lines] if start else body.rows()[1]
    if not start and not _k(rows[0][1][0]).isdecimal():
        rows = rows[1:]  # a header with unrecognised words
    if not rows:
        raise InputError(f"{path.name} has a header but no rows.")
    if start and sheet.delimiter == " ":
        headings = [cell for cell in _top(sheet).header if cell != "#"]
        if len(headings) != len(rows[0][1]) and max(columns.values()) > 1:
            raise InputError(f"The headings of {path.name} do not line up with its columns. Use commas or tabs.")
    commas = body.has_decimal_commas()

    def value(number: int, cell: str) -> float | None:
        if not re.fullmatch(r"[^$#]*\d[^$#]*", cell):
            return None  # such as NA, -inf or STRUCTURE's -1.$; a number that is spelt oddly is refused
        return sheet.numbers(number, [cell], commas)[0]

    runs = []
    for number, cells in rows:
        row = defaultdict(str, {name: cells[column] for name, column in columns.items() if column < len(cells)})
        (k,) = sheet.numbers(number, [_k(row["k"])], commas)
        run = RunRecord(path, "table", check_k(f"{path.name}, line {number}", k))
        run.part = f", {row['name'] or f'line {number}'}"
        run.loglik, run.cv_error = value(number, row["loglik"]), value(number, row["cv"])
        if (sd := value(number, row["sd"])) is not None:
            run.count = max(int(value(number, row["count"]) or 2), 1)
            run.sd = abs(sd) if run.count > 1 else None
        runs.append(run)
    if len({run.k for run in runs}) < len(runs):  # a row per run, so a column of sd is not the spread among runs
        for run in runs:
            run.count, run.sd = 1, None
    elif "sd" in columns and "count" not in columns:
        runs[0].notes.append(f"{path.name} does not say how many runs each mean is of. They are shown as 2.")
    return runs


def _has_values(sheet: Sheet, start: int, column: int) -> bool:
    return any(any(sheet.cells(line)[column : column + 1]) for line in sheet.lines[start:])


def _k(cell: str) -> str:
    return cell.upper().removeprefix("K").removeprefix("=")


def _is_loglik(cell: str) -> bool:
    return cell.startswith("-") and cell != "-9" and looks_numeric(cell)


def _top(sheet: Sheet) -> Top:
    """Find the header. A first run that failed, with -inf, -1.$ or a spreadsheet's error, is not mistaken for one."""
    return find_header(sheet, names=HEADINGS["k"].split("|"), is_value=lambda cell: bool(VALUE.match(cell)))


def _header(sheet: Sheet) -> tuple[int, dict[str, int]] | None:
    """The index of the first row of data and the column of each of `HEADINGS` present; None without a header."""
    top = _top(sheet)
    headings = list(enumerate(plain(cell) for cell in top.header[:30] if cell != "#"))
    columns = {name: c for c, text in reversed(headings) for name in HEADINGS if re.fullmatch(HEADINGS[name], text)}
    return (top.start, columns) if "k" in columns and columns.keys() & {"loglik", "cv"} else None
