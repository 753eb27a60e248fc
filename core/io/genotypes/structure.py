"""STRUCTURE's and fastStructure's input, whose layout is in neither file nor name and must be worked out."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.genotypes import Genotypes
from whichk.core.errors import InputError
from whichk.core.io.columns import NAMES, are_groups, numbered, plain
from whichk.core.io.genotypes.calls import RUNS_INSTEAD, Codes, Layout, Request, block_width, count_alleles
from whichk.core.io.text import Sheet, as_number
from whichk.core.runtime import scheduler
from whichk.core.wording import counted, listed, quoted

EXTRAS = 12  # the most columns before the first locus that are found unaided
PEEK = 60  # columns from which the layout is judged
BASES = frozenset("ACGT")
GAPS = frozenset(("NA", "N", "?", "."))

Column = Sequence[str]


def read_structure(path: Path, request: Request) -> Genotypes:
    name, layout = path.name, request.layout
    sheet = Sheet.read(path)
    lines = [line for line in sheet.lines if not line[1].lstrip().startswith("#")]
    if not lines:
        raise InputError(f"{name} holds only comments.")
    widths = sorted(len(words(sheet, line)) for line in lines[-5:])
    width = widths[len(widths) // 2]
    top = _count_top_rows(sheet, lines, width, layout.header)
    above, body = [words(sheet, line) for line in lines[:top]], lines[top:]
    starts = []
    for line in body:
        row = words(sheet, line)
        if len(row) != width:
            raise InputError(f"Line {line[0]:,} of {name} has {len(row):,} columns, but others have {width:,}.")
        starts.append(row[: max(PEEK, layout.leading_columns or 0)])
    if not starts or width < 2:
        raise InputError(f"{name} holds no rows of genotypes.")
    columns = list(zip(*starts, strict=True))

    header = max(above, key=len, default=[])
    if 2 * len(header) + EXTRAS < width or (layout.header is None and not _fits(header, width)):
        header = []
    has_ids = layout.leading_columns != 0 and _are_ids(columns[0])
    n_rows = layout.rows_per_individual or _rows_per_individual(name, columns[0], has_ids, layout)
    ploidy = layout.ploidy or (1 if n_rows == 1 and _names_single_columns(header, width) else 2)
    if n_rows > ploidy:
        raise InputError("Haploid individuals have one row each, not two.")
    if len(body) % n_rows or (
        has_ids and layout.rows_per_individual is None and n_rows == 2 and not paired(columns[0])
    ):
        raise InputError(f"Not every individual of {name} has two rows, one below the other.")
    per_locus = ploidy // n_rows
    leading = layout.leading_columns
    if leading is None:
        leading = _from_header(header, width, per_locus)
    if leading is None:
        leading = _from_columns(columns, width, has_ids, n_rows, per_locus)
    if width <= leading or (width - leading) % per_locus:
        raise InputError(
            f"The {width:,} columns of {name} are not {counted(leading, 'leading column')} and "
            f"{counted(per_locus, 'column')} per locus. Set the number of leading columns, or the ploidy."
        )

    n_samples, n_loci = len(body) // n_rows, (width - leading) // per_locus
    request.admit(name, n_samples, n_loci)
    codes = Codes(name)
    alleles = np.empty((n_samples, n_loci, ploidy), np.uint8)
    for index, line in enumerate(body):
        scheduler.progress(f"Reading {name}", index / len(body))
        scheduler.checkpoint()
        coded = codes.row(words(sheet, line)[leading:]).reshape(n_loci, per_locus)
        alleles[index // n_rows, :, index % n_rows :: n_rows] = coded
    missing = _missing_codes(alleles, codes) if layout.missing is None else [layout.missing]
    for word in codes:
        if word not in missing and not (word.isdecimal() or word in BASES):
            number = next(line[0] for line in body if word in words(sheet, line)[leading:])
            raise InputError(
                f"Line {number:,} of {name} has {quoted(word)}, which is neither an allele nor the missing "
                f"code. Check it, or set that code or the number of leading columns (now {leading})."
            )
    understood = (
        f"Layout of {name}: {'diploid' if ploidy == 2 else 'haploid'}, {counted(n_rows, 'row')} per "
        f"individual, {'marker names' if header else 'no marker names'}, {counted(top, 'row')} above the "
        f"data, {counted(leading, 'leading column')}, {n_loci:,} loci, "
        + (f"missing code {listed(missing)}." if missing else "no missing code.")
    )
    try:
        calls, notes = count_alleles(name, alleles, list(codes), missing)
    except InputError as error:
        raise InputError(str(error).replace(RUNS_INSTEAD, f"{understood} {RUNS_INSTEAD}")) from None

    samples = columns[0][::n_rows] if has_ids and leading else numbered(n_samples)
    groups = columns[int(has_ids)][::n_rows] if leading > has_ids else ()
    labels = groups if are_groups(groups) else None
    return Genotypes(calls, ploidy, samples, labels, (understood, *notes), "STRUCTURE input")


def words(sheet: Sheet, line: tuple[int, str]) -> list[str]:
    """STRUCTURE takes any white space, and converters mix tabs, spaces and empty columns."""
    if sheet.delimiter in " \t" and '"' not in line[1]:
        return line[1].split()
    return [cell for cell in sheet.cells(line) if cell]


def paired(ids: Column) -> bool:
    return len(ids) > 1 and ids[::2] == ids[1::2]


def _is_allele(word: str) -> bool:
    return word.removeprefix("-").isdecimal() or word in BASES or word in GAPS


def _count_top_rows(sheet: Sheet, lines: list[tuple[int, str]], width: int, header: bool | None) -> int:
    """Titles, marker names, recessive alleles and map distances come above the first individual."""
    if header is False:
        return 0
    top = 0
    for line in lines[:6]:
        row = words(sheet, line)
        named = 2 * sum(not _is_allele(word) for word in row[1:][-20:]) > len(row[1:][-20:])
        numbers = all(as_number(word) is not None for word in row)
        # A short row of alleles under an ID is a damaged individual, not a header.
        if not (named or (numbers and len(row) != width) or (len(row) < 4 < width) or plain(row[0]) in NAMES):
            break
        top += 1
    return max(top, int(bool(header)))


def _fits(header: list[str], width: int) -> bool:
    return any(0 <= width - per_locus * len(header) <= EXTRAS for per_locus in (1, 2))


def _are_ids(column: Column) -> bool:
    """As opposed to alleles or a population, which come again."""
    runs = [(value, len(list(rows))) for value, rows in groupby(column)]
    if not all(_is_allele(value) for value, _ in runs):
        return 3 * len(runs) > len(column)
    return len(runs) == len(set(column)) and 3 * len(runs) > len(column)


def _rows_per_individual(name: str, first: Column, has_ids: bool, layout: Layout) -> int:
    if layout.ploidy == 1:
        return 1
    if not has_ids:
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
    return 2 if 4 * len(list(groupby(first))) <= 3 * len(first) else 1


def _differ_by_one_ending(pairs: list[tuple[str, str]]) -> bool:
    """Whether all pairs are like (x, x), (x_1, x_2) or (x, x.1), in the same way."""
    endings = {(a[-1], b[-1]) if a[:-1] == b[:-1] else b.removeprefix(a) for a, b in pairs if a != b}
    return len(endings) == 1


def _loci_named(header: list[str]) -> list[str]:
    return header[next((i for i, word in enumerate(header) if plain(word) not in NAMES), 0) :]


def _names_each_copy(names: list[str]) -> bool:
    last = names[len(names) % 2 :][-20:]
    pairs = list(zip(last[::2], last[1::2], strict=True))
    return len(pairs) > 1 and (all(a == b for a, b in pairs) or _differ_by_one_ending(pairs))


def _names_single_columns(header: list[str], width: int) -> bool:
    """Whether each column has a marker name of its own, as in haploid data."""
    names = _loci_named(header)
    return bool(names) and 2 * len(names) > width and not _names_each_copy(names)


def _from_header(header: list[str], width: int, per_locus: int) -> int | None:
    names = _loci_named(header)
    leading = width - len(names) * (per_locus if per_locus * len(names) <= width else 1)
    # A header as wide as the rows also names the leading columns, in words that cannot all be known.
    return leading if names and len(header) != width and 0 <= leading <= EXTRAS else None


def _from_columns(columns: list[tuple[str, ...]], width: int, has_ids: bool, n_rows: int, step: int) -> int:
    """The leading columns end where the columns begin to look like loci."""
    text = [c for c, column in enumerate(columns[:EXTRAS]) if 2 * sum(map(_is_allele, column)) < len(column)]
    leading = max(text[-1] + 1 if text else 0, int(has_ids))
    leading += (width - leading) % step
    later = columns[max(len(columns) // 2, min(6, len(columns) - 1)) :]
    alleles = {word for column in later for word in column}
    inbred = n_rows == 2 and all(map(paired, later))

    def is_extra(c: int) -> bool:
        column = columns[c]
        values = {word for word in column if not word.startswith("-") and word != "0"}
        runs = [len(list(rows)) for _, rows in groupby(column)]
        blocks = len(runs) == len(set(column)) and min(runs) >= 2 * n_rows
        if n_rows == 2 and not paired(column):
            return False
        if len(values) > 2:
            return True
        if len(runs) == 1:  # one population, or a flag; anything else is a locus with one allele
            return column[0] in ("0", "1") or (column[0] not in alleles and len(later) > 10)
        return blocks or (n_rows == 2 and not inbred and c == has_ids and len(values) == 2 and len(column) > 20)

    while leading + step < min(len(columns), 7) and all(is_extra(leading + c) for c in range(step)):
        if step == 2 and columns[leading] == columns[leading + 1] and leading > has_ids:
            break
        leading += step
    return leading


def _missing_codes(alleles: NDArray[np.uint8], codes: Codes) -> list[str]:
    """0 is Stacks' and PLINK's missing code, but an allele for ipyrad and in files of zeros and ones."""
    missing = [word for word in codes if word in GAPS or (word[0] == "-" and word[1:].isdecimal())]
    if "0" not in codes or set(codes) - set(missing) <= {"0", "1"}:
        return missing
    gaps = [codes[word] for word in (*missing, "0")]
    block = alleles[:, : block_width(len(alleles))]
    zero, other = block == codes["0"], ~np.isin(block, gaps)
    two_others = np.where(other, block, 0).max((0, 2)) > np.where(other, block, 255).min((0, 2))
    third = two_others[zero.any((0, 2))]
    heterozygous = alleles.shape[2] == 1 or (zero.any(2) & other.any(2)).any()
    return missing if heterozygous and 4 * third.sum() < len(third) else [*missing, "0"]
