"""STRUCTURE's and fastStructure's input. Its layout comes from the user, from mainparams, or else from the file."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from whichk.core.data.genotypes import Genotypes
from whichk.core.data.source import Source
from whichk.core.errors import InputError
from whichk.core.files import suffix
from whichk.core.io.columns import ID_NAMES, are_groups, plain
from whichk.core.io.genotypes.format import Format, Request
from whichk.core.io.genotypes.kinds import as_bands
from whichk.core.io.genotypes.params import params_beside, read_params
from whichk.core.io.genotypes.structure_layout import FileShape, shape_of, stated_columns, without_comments, words
from whichk.core.io.genotypes.structure_leading import paired
from whichk.core.io.genotypes.table import is_numeric
from whichk.core.io.genotypes.words import (
    Codes,
    as_calls,
    check_no_hidden_code,
    first_non_allele,
    missing_codes,
    stacked,
)
from whichk.core.io.text import GAPS, Sheet, looks_numeric
from whichk.core.runtime import scheduler
from whichk.core.wording import counted, listed, quoted


def read_structure(path: Path, request: Request) -> Genotypes:
    name = path.name
    sheet = Sheet.read(path)
    shape = shape_of(sheet, request)
    n_samples = len(shape.body) // shape.rows
    request.admit(name, n_samples, shape.n_loci)
    codes = Codes(name)
    starts, rows = [], []
    for index, line in enumerate(shape.body):
        scheduler.progress(f"Reading {name}", index / len(shape.body))
        scheduler.checkpoint()
        row = words(sheet, line)
        starts.append(row[: shape.leading])
        rows.append(codes.row(row[shape.leading :]))
    alleles = stacked(rows).reshape(n_samples, shape.rows, shape.n_loci, -1)
    alleles = np.swapaxes(alleles[..., 0], 1, 2) if shape.rows == 2 else alleles[:, 0]

    missing = missing_codes(alleles, codes, shape.missing)
    if (word := first_non_allele(codes, missing)) is not None:
        number = next(line[0] for line in shape.body if word in words(sheet, line)[shape.leading :])
        raise InputError(
            f"Line {number:,} of {name} has {quoted(word)}, which is neither an allele nor the missing "
            f"code. Check it, or set that code or the number of leading columns (now {shape.leading})."
        )
    if request.layout.missing is None:
        check_no_hidden_code(alleles, codes, missing)
    columns = list(zip(*starts[:: shape.rows], strict=True))
    samples = columns[0] if shape.has_ids and columns else None
    groups = columns[shape.has_ids] if len(columns) > shape.has_ids and shape.has_groups is not False else ()
    labels = groups if groups and (shape.has_groups or are_groups(groups)) else None
    data = as_calls(alleles, codes, missing, samples, labels, shape.names)
    if shape.has_groups is not None and "RECESSIVEALLELES" in request.params:
        # The row of recessive alleles is dealt with here, so the sampler need not refuse it.
        data = replace(data, source=Source(params={**request.params, "RECESSIVEALLELES": "0"}))
    if shape.recessive and request.layout.dominant is not False:
        data = as_bands(data, name, shape.recessive)
    return replace(data, notes=(_layout_note(name, shape, missing), *shape.notes, *data.notes))


def _layout_note(name: str, shape: FileShape, missing: list[str]) -> str:
    """The note that tells the user which layout was used."""
    return (
        f"Layout of {name}{', as in mainparams' if shape.has_groups is not None else ''}: "
        f"{'diploid' if shape.ploidy == 2 else 'haploid'}, {counted(shape.rows, 'row')} per individual, "
        f"{'marker names' if shape.names else 'no marker names'}, {counted(shape.top, 'row')} above the data, "
        f"{counted(shape.leading, 'leading column')}, {counted(shape.n_loci, 'locus', 'loci')}, "
        + (f"missing code {listed(missing)}." if missing else "no missing code.")
    )


def _recognised(path: Path, sheet: Sheet) -> bool:
    """Whether a sheet is STRUCTURE input, as opposed to a table of counts or measurements."""
    rows = [words(sheet, line) for line in without_comments(sheet)]
    is_csv = sheet.delimiter in ",;" or suffix(path) in (".csv", ".tsv")
    params = read_params(*params_beside(path))
    if rows and (Path(params.get("INFILE", "")).name == path.name or (not is_csv and _is_stated(params, rows))):
        return True
    if not rows or not is_numeric(sheet):
        return False
    width = max(map(len, rows[-3:]))  # a row of phase information is shorter
    body = [row for row in rows if len(row) == width and looks_numeric(row[-1])]
    values = [row[max(min(6, len(row) // 2), len(row) - 400) :] for row in body]
    seen = {value for row in values for value in row} - GAPS
    if not body or not all(value.removeprefix("-").isdecimal() for value in seen):
        return False
    ids = [row[0] for row in body[: len(body) // 2 * 2]]
    if paired(ids) and 2 * len(set(ids)) == len(ids) > 2:
        return True
    # Counts from 0 to 4 or more, under a heading for every column, are polyploids' dosages.
    is_headed = len(rows[0]) == width and plain(rows[0][0]) in ID_NAMES
    if is_headed and set("01234") <= seen <= {*"0123456789", "-1", "-9"}:
        return False
    # With two columns per locus, a missing code of 0 comes in pairs.
    zeros = [[value == "0" for value in row[len(row) % 2 :]] for row in values]
    in_pairs = sum(map(len, zeros)) > 40 and all(row[::2] == row[1::2] for row in zeros)
    return not is_csv and (in_pairs or not seen <= {"0", "1", "2", "9", "-1", "-9", "99", "999", "-99", "-999"})


def _is_stated(params: dict[str, str], rows: list[list[str]]) -> bool:
    """Whether the rows are exactly as wide as mainparams says."""
    return "NUMLOCI" in params and sum(stated_columns(params)) == max(map(len, rows[-3:])) > 3


FORMAT = Format(
    "STRUCTURE input",
    read_structure,
    (".str", ".stru", ".ustr", ".structure", ".strct_in"),
    recognised=_recognised,
    takes=("header", "leading_columns", "missing", "rows_per_individual"),
)
