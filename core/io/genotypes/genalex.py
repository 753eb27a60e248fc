"""GenAlEx: a row of counts, a row of names, a row of headings, and then an individual in each row."""

from dataclasses import replace
from itertools import groupby, pairwise, zip_longest
from pathlib import Path

from whichk.core.data.genotypes import Genotypes
from whichk.core.data.source import Source
from whichk.core.errors import InputError
from whichk.core.io.columns import GROUP_NAMES, ID_NAMES, named, plain
from whichk.core.io.coordinates import Table, coordinate_columns
from whichk.core.io.genotypes.allele_table import columns_of_loci
from whichk.core.io.genotypes.format import Format, Request
from whichk.core.io.genotypes.located import with_any_coordinates
from whichk.core.io.genotypes.words import (
    BASES,
    Codes,
    as_calls,
    first_non_allele,
    is_allele,
    missing_codes,
    polyploid,
    stacked,
)
from whichk.core.io.header import TOP
from whichk.core.io.text import GAPS, Sheet, looks_numeric
from whichk.core.runtime import scheduler
from whichk.core.wording import counted, quoted

COORDINATES = ("x", "y", "lat", "latitude", "lon", "long", "longitude")


def read_genalex(path: Path, request: Request) -> Genotypes:
    name = path.name
    whole = Sheet.read(path)
    if not _is_genalex(whole) and _is_genalex(_backwards(whole)):
        raise InputError(f"{name} is a GenAlEx sheet with its columns backwards. Sample and population come first.")
    sheet = _from_counts(whole)
    counts = sheet.cells(sheet.lines[0])
    n_loci, n_samples = map(int, counts[:2])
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
    other_cells, rows = [], []
    for index, line in enumerate(body):
        scheduler.progress(f"Reading {name}", index / n_samples)
        scheduler.checkpoint()
        cells = sheet.cells(line)
        if len(cells) < 2 + ploidy * n_loci:
            raise InputError(f"Line {line[0]:,} of {name} is too short for {counted(n_loci, 'locus', 'loci')}.")
        other_cells.append(cells[:2] + cells[2 + ploidy * n_loci :])
        rows.append(codes.row(cells[2 : 2 + ploidy * n_loci]))
    alleles = stacked(rows).reshape(n_samples, n_loci, ploidy)
    missing = missing_codes(alleles, codes, request.layout.missing, usual=["0"])
    if (word := first_non_allele(codes, missing)) is not None:
        number = next(line[0] for line in body if word in sheet.cells(line)[2:])
        raise InputError(f"Line {number:,} of {name} has {quoted(word)}, which is neither an allele nor 0.")

    titles = sheet.cells(sheet.lines[1]) if top > 1 else []
    beside_loci = sheet.cells(sheet.lines[top])[:2] + headings[ploidy * n_loci :]
    samples, labels, regions = _ids_and_groups(counts, titles, beside_loci, other_cells)
    data = as_calls(alleles, codes, missing, samples, labels, loci)
    data = replace(data, source=Source(regions=tuple(regions.items())))
    if not (coordinate_indices := coordinate_columns(beside_loci)):
        return data
    columns = [["".join(cells[column : column + 1]) for cells in other_cells] for column in coordinate_indices[:2]]
    return with_any_coordinates(data, Table(name, [], columns, 0, 1, coordinate_indices[2]))


def _ids_and_groups(
    counts: list[str], titles: list[str], headings: list[str], other_cells: list[list[str]]
) -> tuple[list[str] | None, list[str], dict[str, str]]:
    """The IDs, the groups, and each group's region. `headings` and `other_cells` are rows without their loci.

    In the regional layout the first two columns are the population and the region, and any IDs follow the loci.
    """
    first, second, *later = map(list, zip_longest(*other_cells, fillvalue=""))
    n_samples, n_groups = len(other_cells), int(counts[2])
    stated_groups = _stated(counts, titles, 2, n_samples, "Pop")
    stated_regions = _stated(counts, titles, 3 + n_groups, n_samples, "Region")
    has_regions = plain(headings[1]) == "region" or bool(stated_regions)
    comes_in_blocks = 2 * len(list(groupby(first))) <= n_samples or plain(headings[0]) in GROUP_NAMES
    if has_regions and comes_in_blocks and len(set(second)) < n_samples and plain(headings[0]) not in ID_NAMES:
        samples, labels, regions = _ids_among(headings[2:], later), first, second
    elif plain(headings[0]) in GROUP_NAMES and plain(headings[1]) in ID_NAMES:
        samples, labels, regions = second, first, stated_regions
    else:
        samples, labels, regions = first, second, stated_regions
    # With empty labels, use the population sizes, as GenAlEx does.
    labels = labels if all(labels) else stated_groups or labels
    pairs = dict.fromkeys(zip(labels, regions, strict=False))
    nested = len(pairs) == len(set(labels)) and all(regions) and len(set(regions)) > 1
    return samples if all(samples) else None, labels, dict(list(pairs)) if nested else {}


def _ids_among(headings: list[str], columns: list[list[str]]) -> list[str]:
    """The column with an ID heading, or else the last one whose values are all different and are not coordinates."""
    if (place := named(headings[: len(columns)], ID_NAMES)) is not None:
        return columns[place]
    for heading, column in reversed(list(zip([*headings, *[""] * len(columns)], columns, strict=False))):
        if len(set(column)) == len(column) and plain(heading) not in COORDINATES:
            return column
    return [""]


def _stated(counts: list[str], titles: list[str], column: int, n_samples: int, noun: str) -> list[str]:
    """Each individual's population or region according to the first two rows. Empty if their sizes do not add up.

    The first row has the number of populations or regions in `column`, and then their sizes. Their names are below the
    sizes.
    """
    number = int(counts[column]) if "".join(counts[column : column + 1]).isdecimal() else 0
    sizes = [int(cell) for cell in counts[column + 1 :][:number] if cell.isdecimal()]
    names = [*titles[column + 1 :], *[""] * len(sizes)]
    if sum(sizes) != n_samples:
        return []
    return [name for n, size in enumerate(sizes) for name in [names[n] or f"{noun} {n + 1}"] * size]


def _headings(sheet: Sheet) -> int:
    """The index of the row with the loci's names. The row of population names above it may be empty."""
    rows = [[*sheet.cells(line)[:12], "", ""] for line in sheet.lines[:TOP]]
    for index, (cells, below) in enumerate(pairwise(rows)):
        if index and not is_allele(cells[2]) and (below[2] in BASES or any(map(looks_numeric, below[2:]))):
            return index
    return 2


def _loci(name: str, headings: list[str], n_loci: int, first: list[str]) -> tuple[int, list[str]]:
    """The ploidy and the loci's names. A name heads a locus's first column, or variants of it head each column."""
    headed = [column for column, heading in enumerate(headings) if heading]
    ploidy = headed[1] - headed[0] if n_loci > 1 and len(headed) > 1 else [*first, ""].index("")
    names = headings[:: max(ploidy, 1)]
    if ploidy == 1 and (paired := columns_of_loci(headings)) and paired.start == 0 and len(paired.names) >= n_loci:
        ploidy, names = paired.ploidy, paired.names
    if ploidy > 2:
        raise polyploid(name, f"each locus has {ploidy} columns")
    count = [*names, ""].index("")
    if count < n_loci or not ploidy or (ploidy == 2 and count > n_loci and not all(headings[2 * n_loci :][:2] or [""])):
        raise InputError(f"The first row of {name} gives {counted(n_loci, 'locus', 'loci')}, but {count:,} are named.")
    return ploidy, names[:n_loci]


def _from_counts(sheet: Sheet) -> Sheet:
    """The sheet from its row of counts on, without any titles above."""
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
    # Rule out other tables with numbered headings: they have calls below, where GenAlEx has names or gaps.
    has_names = len(headings) > 2 and headings[2] not in GAPS and not any(map(looks_numeric, headings[:2]))
    return has_names and not (
        looks_numeric(headings[2]) and all(sheet.cells(sheet.lines[1])[1:3]) and _headings(sheet) == 2
    )


FORMAT = Format("GenAlEx", read_genalex, recognised=_recognised, takes=("missing",))
