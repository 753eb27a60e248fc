"""GenAlEx: a row of counts, a row of names, a row of headings, and then an individual in each row."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from whichk.core.data.genotypes import Genotypes
from whichk.core.errors import InputError
from whichk.core.io.columns import GROUP_NAMES, ID_NAMES, plain
from whichk.core.io.genotypes.allele_table import columns_of_loci
from whichk.core.io.genotypes.format import Format, Request
from whichk.core.io.genotypes.words import (
    BASES,
    Codes,
    as_calls,
    first_odd,
    is_allele,
    missing_codes,
    polyploid,
    stacked,
)
from whichk.core.io.header import TOP
from whichk.core.io.text import GAPS, Sheet, looks_numeric
from whichk.core.runtime import scheduler
from whichk.core.wording import counted, quoted


def read_genalex(path: Path, request: Request) -> Genotypes:
    name = path.name
    whole = Sheet.read(path)
    if not _is_genalex(whole) and _is_genalex(_backwards(whole)):
        raise InputError(f"{name} is a GenAlEx sheet with its columns backwards. Sample and population come first.")
    sheet = _from_counts(whole)
    counts = sheet.cells(sheet.lines[0])
    n_loci, n_samples, n_groups = map(int, counts[:3])
    top = _headings(sheet)
    headings, body = sheet.cells(sheet.lines[top])[2:], sheet.lines[top + 1 :]
    if n_loci == len(body) != n_samples:
        raise InputError(f"The first row of {name} must give the number of loci first, and then that of individuals.")
    if len(body) != n_samples:
        raise InputError(
            f"The first row of {name} gives {counted(n_samples, 'individual')}, but {len(body):,} follow. "
            "The file is cut off, or that number is out of date."
        )
    request.admit(name, n_samples, n_loci)
    ploidy, loci = _loci(name, headings, n_loci, sheet.cells(body[0])[2:])

    codes = Codes(name)
    people, rows = [], []
    for index, line in enumerate(body):
        scheduler.progress(f"Reading {name}", index / n_samples)
        scheduler.checkpoint()
        cells = sheet.cells(line)
        if len(cells) < 2 + ploidy * n_loci:
            raise InputError(f"Line {line[0]:,} of {name} is too short for {counted(n_loci, 'locus', 'loci')}.")
        people.append(cells[:2])
        rows.append(codes.row(cells[2 : 2 + ploidy * n_loci]))
    alleles = stacked(rows).reshape(n_samples, n_loci, ploidy)
    missing = missing_codes(alleles, codes, request.layout.missing, usual=["0"])
    if (word := first_odd(codes, missing)) is not None:
        number = next(line[0] for line in body if word in sheet.cells(line)[2:])
        raise InputError(f"Line {number:,} of {name} has {quoted(word)}, which is neither an allele nor 0.")

    samples, labels = map(list, zip(*people, strict=True))
    first, second = map(plain, sheet.cells(sheet.lines[top])[:2])
    if first in GROUP_NAMES and second in ID_NAMES:
        samples, labels = labels, samples
    sizes = [int(cell) for cell in counts[3 : 3 + n_groups] if cell.isdecimal()]
    if not all(labels) and sum(sizes) == n_samples:  # GenAlEx itself goes by the sizes
        names = sheet.cells(sheet.lines[1])[3:] if top > 1 else []
        labels = [
            group for n, size in enumerate(sizes) for group in ["".join(names[n : n + 1]) or f"Pop {n + 1}"] * size
        ]
    data = as_calls(alleles, codes, missing, samples if all(samples) else None, labels, loci)
    if ploidy == 1 and "0" in codes and "0" not in missing:
        return replace(data, notes=("The calls are 0 or 1, one for each locus, and were read as haploid.", *data.notes))
    return data


def _headings(sheet: Sheet) -> int:
    """The row that names the first locus above its first allele. The row of names above it may be empty."""
    rows = [[*sheet.cells(line)[:12], "", ""] for line in sheet.lines[:TOP]]
    for index, (cells, below) in enumerate(pairwise(rows)):
        if index and not is_allele(cells[2]) and (below[2] in BASES or any(map(looks_numeric, below[2:]))):
            return index
    return 2


def _loci(name: str, headings: list[str], n_loci: int, first: list[str]) -> tuple[int, list[str]]:
    """The ploidy and the names. A locus's name stands over the first of its columns, or a form of it over each."""
    named = [column for column, heading in enumerate(headings) if heading]
    ploidy = named[1] - named[0] if n_loci > 1 and len(named) > 1 else [*first, ""].index("")
    names = headings[:: max(ploidy, 1)]
    if ploidy == 1 and (found := columns_of_loci(headings)) and found.start == 0 and len(found.names) >= n_loci:
        ploidy, names = found.ploidy, found.names
    if ploidy > 2:
        raise polyploid(name, f"each locus has {ploidy} columns")
    count = [*names, ""].index("")
    if count < n_loci or not ploidy or (ploidy == 2 and count > n_loci and not all(headings[2 * n_loci :][:2] or [""])):
        raise InputError(f"The first row of {name} gives {counted(n_loci, 'locus', 'loci')}, but {count:,} are named.")
    return ploidy, names[:n_loci]


def _from_counts(sheet: Sheet) -> Sheet:
    """Without any titles above the row of counts."""
    start = next((index for index, line in enumerate(sheet.lines[:TOP]) if sheet.cells(line)[0].isdecimal()), 0)
    return replace(sheet, lines=sheet.lines[start:])


def _backwards(sheet: Sheet) -> Sheet:
    """The first rows, each read from its end."""
    lines = [(line[0], "\t".join(sheet.cells(line)[:-41:-1])) for line in sheet.lines[: 2 * TOP]]
    return Sheet(sheet.name, lines, " " if sheet.delimiter == " " else "\t")


def _recognised(_: Path, sheet: Sheet) -> bool:
    """A spreadsheet fills up the row of counts with empty cells, which come first if the columns are backwards."""
    starts_empty = not any(sheet.cells(sheet.lines[0])[:2])
    return _is_genalex(sheet) or (starts_empty and _is_genalex(_backwards(sheet)))


def _is_genalex(sheet: Sheet) -> bool:
    sheet = _from_counts(sheet)
    if len(sheet.lines) < 3 or sheet.delimiter == " ":
        return False
    counts, headings = sheet.cells(sheet.lines[0]), sheet.cells(sheet.lines[_headings(sheet)])
    if len(counts) < 4 or not all(cell.isdecimal() and len(cell) < 9 and int(cell) for cell in counts[:4]):
        return False
    # Under a row of numbered headings, other tables have a call where this has a locus's name or a row with gaps.
    named = len(headings) > 2 and headings[2] not in GAPS and not any(map(looks_numeric, headings[:2]))
    return named and not (
        looks_numeric(headings[2]) and all(sheet.cells(sheet.lines[1])[1:3]) and _headings(sheet) == 2
    )


FORMAT = Format("GenAlEx", read_genalex, recognised=_recognised, takes=("missing",))
