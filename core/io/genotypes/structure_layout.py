"""Work out the layout of STRUCTURE input, which the file does not state. If in doubt, an error asks the user."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import PureWindowsPath

from whichk.core.errors import InputError
from whichk.core.io.columns import NAMES, plain
from whichk.core.io.genotypes.format import Layout, Request
from whichk.core.io.genotypes.structure_leading import Column, count_leading, paired
from whichk.core.io.genotypes.table import EXTRAS
from whichk.core.io.genotypes.words import is_allele, polyploid
from whichk.core.io.header import are_words
from whichk.core.io.text import Sheet, as_number
from whichk.core.wording import counted, quoted

COLUMNS_JUDGED = 60  # columns from which the layout is judged
Line = tuple[int, str]


@dataclass(frozen=True)
class FileShape:
    """One file's settled layout. `top` rows come above the data, and `leading` columns before the first locus."""

    body: list[Line]  # the rows of alleles, all equally long
    top: int
    ploidy: int
    rows: int  # rows per individual
    leading: int
    n_loci: int
    names: list[str] | None
    has_ids: bool
    has_groups: bool | None  # known only from mainparams
    missing: str | None
    notes: tuple[str, ...] = ()
    recessive: list[str] | None = None  # for dominant markers, each locus's allele for no band


def words(sheet: Sheet, line: Line) -> list[str]:
    """A line's non-empty cells. STRUCTURE takes any white space, and converters mix tabs, spaces and empty columns."""
    if sheet.delimiter in " \t" and '"' not in line[1]:
        return line[1].split()
    return [cell for cell in sheet.cells(line) if cell]


def without_comments(sheet: Sheet) -> list[Line]:
    """The lines that are not comments. A line that begins with # stays if it has the shape of an individual's."""
    marked = {line for line in sheet.lines if line[1].lstrip().startswith("#")}
    if not marked:
        return sheet.lines

    def has_alleles(line: Line) -> bool:
        row = words(sheet, line)
        return len(row) > 1 and all(map(is_allele, row[len(row) // 2 :][-20:]))

    rows = [line for line in sheet.lines if line not in marked][-5:]
    widths = {len(words(sheet, line)) for line in filter(has_alleles, rows)}
    widths = widths or {len(words(sheet, line)) for line in sheet.lines[-1:]}  # every ID may begin with #
    comments = {line for line in marked if len(words(sheet, line)) not in widths or not has_alleles(line)}
    return [line for line in sheet.lines if line not in comments]


def stated_columns(params: Mapping[str, str]) -> tuple[int, int]:
    """The numbers of leading columns and of allele columns, according to mainparams."""
    extras = sum(_number(params, name) for name in ("POPDATA", "POPFLAG", "LOCDATA", "PHENOTYPE", "EXTRACOLS"))
    per_locus = _number(params, "PLOIDY", 2) if _number(params, "ONEROWPERIND") else 1
    return _number(params, "LABEL") + extras, per_locus * _number(params, "NUMLOCI")


def shape_of(sheet: Sheet, request: Request) -> FileShape:
    """The layout of STRUCTURE input: from mainparams if that fits the file's width, and else inferred."""
    lines = without_comments(sheet)
    if not lines:
        raise InputError(f"{sheet.name} holds only comments.")
    n_comments = len(sheet.lines) - len(lines)
    lines, n_phased = _without_phase(sheet, lines)
    widths = sorted(len(words(sheet, line)) for line in lines[-5:])
    width = widths[len(widths) // 2]
    params, layout = request.params, request.layout
    notes: tuple[str, ...] = ("Passed over the rows of phase information.",) if n_phased else ()
    notes += (f"Passed over {counted(n_comments, 'comment line')} in {sheet.name}.",) if n_comments else ()

    # A mainparams may belong to other data in the folder, unless its INFILE names this file.
    is_meant = PureWindowsPath(params.get("INFILE", "")).name == sheet.name
    fits = "NUMLOCI" in params and sum(stated_columns(params)) == width
    if fits:
        shape = _layout_from_params(sheet, lines, width, params, layout)
        n_samples, stated = len(shape.body) // shape.rows, _number(params, "NUMINDS")
        if stated not in (0, n_samples):
            doubt = f"{sheet.name} holds {counted(n_samples, 'individual')}, but mainparams gives {stated:,}."
            if is_meant and layout.rows_per_individual is None:
                raise InputError(f"{doubt} The file is cut off, or NUMINDS or ONEROWPERIND is wrong.")
            notes += (doubt,)
        return replace(shape, notes=notes)
    if "NUMLOCI" in params:
        leading, alleles = stated_columns(params)
        doubt = (
            f"mainparams gives {leading:,} leading columns and {alleles:,} of alleles, but {sheet.name} has {width:,}"
        )
        if is_meant and layout.leading_columns is None:
            raise InputError(f"{doubt} in all. Correct mainparams, or set the number of leading columns.")
        notes += (f"{doubt} in all, so its layout was not used.",)
    return replace(_inferred_layout(sheet, lines, width, layout, n_phased), notes=notes)


def _number(params: Mapping[str, str], name: str, default: int = 0) -> int:
    value = params.get(name, str(default))
    if not value.isdecimal():
        raise InputError(f"In mainparams, {name} must be a whole number, not {quoted(value)}.")
    return int(value)


def _without_phase(sheet: Sheet, lines: list[Line]) -> tuple[list[Line], int]:
    """Drop PHASEINFO's rows, of which one follows each individual with a probability for each locus.

    Returns the other lines, and the number of loci that the dropped rows show, or 0 if there were none.
    """
    *above, last = (words(sheet, line) for line in lines[-3:])

    def is_phase(row: list[str]) -> bool:
        return len(row) == len(last) and all((p := as_number(word)) is not None and 0 <= p <= 1 for word in row[:50])

    period = 2 if above and is_phase(above[0]) else 3
    if len(lines) < 2 * period or len(last) >= len(above[-1]) or not is_phase(last):
        return lines, 0
    phase = {line[0] for line in lines[::-period] if is_phase(words(sheet, line))}
    return ([line for line in lines if line[0] not in phase], len(last)) if len(phase) > 1 else (lines, 0)


def _layout_from_params(
    sheet: Sheet, lines: list[Line], width: int, params: Mapping[str, str], layout: Layout
) -> FileShape:
    """The layout according to mainparams, except where the user's `layout` overrides it."""
    ploidy = layout.ploidy or _number(params, "PLOIDY", 2)
    if not 1 <= ploidy <= 2:
        raise polyploid(sheet.name, f"mainparams gives PLOIDY {ploidy}")
    named = bool(_number(params, "MARKERNAMES")) if layout.header is None else layout.header
    missing = layout.missing or params.get("MISSING")
    recessive = bool(_number(params, "RECESSIVEALLELES"))
    nulls = words(sheet, lines[min(named, len(lines) - 1)]) if recessive else []
    is_dominant = not set(nulls) <= {missing or "-9"}
    if is_dominant and (len(nulls) != _number(params, "NUMLOCI") or (missing or "-9") in nulls or ploidy != 2):
        raise InputError(
            f"{sheet.name} has dominant markers (RECESSIVEALLELES in mainparams). They can be fitted only in diploids, "
            "and if the row of recessive alleles names one for every locus."
        )
    top = named + recessive + bool(_number(params, "MAPDISTANCES"))
    n_rows = layout.rows_per_individual or (1 if _number(params, "ONEROWPERIND") else ploidy)
    leading = stated_columns(params)[0] if layout.leading_columns is None else layout.leading_columns
    has_ids = bool(_number(params, "LABEL") and leading)
    ids = _columns(sheet, lines[top:], width, 1)[0]
    _check_rows(sheet.name, ids, n_rows, ploidy, has_ids and not layout.rows_per_individual and _mostly_paired(ids))
    n_loci = _count_loci(sheet.name, width, leading, ploidy // n_rows)
    names = _names(words(sheet, lines[0]), n_loci, ploidy // n_rows) if named else None
    has_groups = bool(_number(params, "POPDATA"))
    shape = FileShape(lines[top:], top, ploidy, n_rows, leading, n_loci, names, has_ids, has_groups, missing)
    return replace(shape, recessive=nulls) if is_dominant else shape


def _inferred_layout(sheet: Sheet, lines: list[Line], width: int, layout: Layout, n_phased: int) -> FileShape:
    """The layout as inferred from the file, except where the user's `layout` gives it."""
    name = sheet.name
    top = _count_top_rows(sheet, lines, width, layout.header)
    columns = _columns(sheet, lines[top:], width, max(COLUMNS_JUDGED, layout.leading_columns or 0))
    header = max((words(sheet, line) for line in lines[:top]), key=len, default=[])
    for copies in (3, 4, 6, 8) if header and layout.leading_columns is None and not _fits(header, width, 1, 2) else ():
        if len(header) > EXTRAS and _fits(header, width, copies):
            raise polyploid(name, f"each locus has {copies} columns")
    if 2 * len(header) + EXTRAS < width or (layout.header is None and not _fits(header, width, 1, 2)):
        header = []
    has_ids = layout.leading_columns != 0 and _are_ids(columns[0])
    n_rows = layout.rows_per_individual or _rows_per_individual(name, columns[0], has_ids, layout)
    ploidy = layout.ploidy or (1 if n_rows == 1 and _names_single_columns(header, width) else 2)
    _check_rows(name, columns[0], n_rows, ploidy, has_ids and layout.rows_per_individual is None)
    per_locus = ploidy // n_rows
    leading = layout.leading_columns
    if leading is None and n_phased:
        leading = width - per_locus * n_phased
    if leading is None:
        leading = _from_header(header, width, per_locus)
    if leading is None:
        leading = count_leading(name, columns, width, has_ids, n_rows, per_locus)
    n_loci = _count_loci(name, width, leading, per_locus)
    names = _names(header, n_loci, per_locus)
    return FileShape(lines[top:], top, ploidy, n_rows, leading, n_loci, names, has_ids, None, layout.missing)


def _columns(sheet: Sheet, body: list[Line], width: int, count: int) -> list[tuple[str, ...]]:
    """The first `count` columns. Every row must have `width` cells."""
    starts = []
    for line in body:
        row = words(sheet, line)
        if len(row) != width:
            raise InputError(f"Line {line[0]:,} of {sheet.name} has {len(row):,} columns, but others have {width:,}.")
        starts.append(row[:count])
    if not starts or width < 2:
        raise InputError(f"{sheet.name} holds no rows of genotypes.")
    return list(zip(*starts, strict=True))


def _check_rows(name: str, first: Column, n_rows: int, ploidy: int, by_id: bool) -> None:
    """Raise unless the `first` column allows `n_rows` rows per individual. With `by_id`, its IDs must pair up."""
    if n_rows > ploidy:
        raise InputError("Haploid individuals have one row each, not two.")
    if len(first) % n_rows or (by_id and n_rows == 2 and not paired(first)):
        raise InputError(f"Not every individual of {name} has two rows, one below the other.")


def _count_loci(name: str, width: int, leading: int, per_locus: int) -> int:
    if not 0 <= leading < width or (width - leading) % per_locus:
        raise InputError(
            f"The {width:,} columns of {name} are not {counted(leading, 'leading column')} and "
            f"{counted(per_locus, 'column')} per locus. Set the number of leading columns, or the ploidy."
        )
    return (width - leading) // per_locus


def _names(header: list[str], n_loci: int, per_locus: int) -> list[str] | None:
    """The loci's names from a header that names each locus once or each column, or None if it does neither."""
    step = per_locus if len(_loci_named(header)) >= per_locus * n_loci else 1
    names = header[-step * n_loci :: step]
    return names if len(names) == n_loci and names[0] != "-1" else None  # map distances begin with -1


def _count_top_rows(sheet: Sheet, lines: list[Line], width: int, header: bool | None) -> int:
    """The number of rows above the first individual: titles, marker names, recessive alleles and map distances."""
    if header is False:
        return 0
    top = 0
    for line in lines[: min(6, len(lines) - 1)]:
        row = words(sheet, line)
        # A short row of alleles under an ID is a damaged individual, not a header.
        short = len(row) < 4 < width or (len(row) != width and all(as_number(word) is not None for word in row))
        if not (short or are_words(row[1:][-20:], is_allele) or plain(row[0]) in NAMES):
            break
        top += 1
    return max(top, int(bool(header)))


def _fits(header: list[str], width: int, *per_locus: int) -> bool:
    """Whether a header could name the loci of a row of `width` cells, at one of these numbers of columns per locus."""
    return any(0 <= width - columns * len(header) <= EXTRAS for columns in per_locus)


def _are_ids(column: Column) -> bool:
    """Whether a column holds IDs. Alleles and populations would repeat more."""
    runs = [value for value, _ in groupby(column)]
    if not all(map(is_allele, runs)):
        return 3 * len(runs) > len(column)
    return len(runs) == len(set(column)) and 3 * len(runs) > len(column)


def _mostly_paired(ids: Column) -> bool:
    """Whether most IDs fill two adjacent rows."""
    return 4 * len(list(groupby(ids))) <= 3 * len(ids)


def _rows_per_individual(name: str, first: Column, has_ids: bool, layout: Layout) -> int:
    """One or two, by whether the IDs in the `first` column come in pairs. Raises if they leave it in doubt."""
    if layout.ploidy == 1:
        return 1
    if not has_ids:
        sizes = [len(list(rows)) for _, rows in groupby(first)]
        if len(sizes) > 5 and len(set(sizes)) == 1 and sizes[0] in (3, 4, 6, 8):
            raise InputError(
                f"Each ID of {name} has {sizes[0]} rows, as in polyploid data, which need a VCF. If the first "
                "column is the population, set the rows per individual."
            )
        raise InputError(
            f"The first column of {name} holds no IDs, so it does not show whether an individual has one "
            "row or two. Set the rows per individual."
        )
    twins = [(a, b) for a, b in zip(first[::2], first[1::2], strict=False)]
    if len(twins) > 5 and _differ_by_one_ending(twins):
        raise InputError(
            f"The IDs of {name} come in pairs such as {first[0]} and {first[1]}, which may be one "
            "individual or two. Set the rows per individual."
        )
    return 2 if _mostly_paired(first) else 1


def _differ_by_one_ending(pairs: list[tuple[str, str]]) -> bool:
    """Whether all pairs are like (x, x), (x_1, x_2) or (x, x.1), in the same way."""
    endings = {(a[-1], b[-1]) if a[:-1] == b[:-1] else b.removeprefix(a) for a, b in pairs if a != b}
    return len(endings) == 1


def _loci_named(header: list[str]) -> list[str]:
    """A header without its leading headings, such as ID and pop."""
    return header[next((i for i, word in enumerate(header) if plain(word) not in NAMES), 0) :]


def _names_each_copy(names: list[str]) -> bool:
    """Whether a header names both columns of each locus, as in Loc1 Loc1 or Loc1.1 Loc1.2."""
    last = names[len(names) % 2 :][-20:]
    pairs = list(zip(last[::2], last[1::2], strict=True))
    return len(pairs) > 1 and (all(a == b for a, b in pairs) or _differ_by_one_ending(pairs))


def _names_single_columns(header: list[str], width: int) -> bool:
    """Whether each column has a marker name of its own, as in haploid data."""
    names = _loci_named(header)
    return bool(names) and 2 * len(names) > width and not _names_each_copy(names)


def _from_header(header: list[str], width: int, per_locus: int) -> int | None:
    """The number of leading columns that the marker names imply, or None if they do not tell."""
    names = _loci_named(header)
    leading = width - len(names) * (per_locus if per_locus * len(names) <= width else 1)
    # A header as wide as the rows also names the leading columns, perhaps in words that are not recognised.
    return leading if names and len(header) != width and 0 <= leading <= EXTRAS else None
