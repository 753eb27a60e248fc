"""A CSV or TSV of alleles, with a row per individual, and for each locus two columns or one cell: 104/106, or R."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mode

from whichk.core.data.genotypes import Genotypes
from whichk.core.errors import InputError
from whichk.core.io.columns import NAMES, SNP_NAMES, ids_and_groups, named, plain
from whichk.core.io.genotypes.format import Format, Layout, Request
from whichk.core.io.genotypes.table import EXTRAS, Table
from whichk.core.io.genotypes.words import (
    BASES,
    IUPAC,
    NO_ALLELE,
    Codes,
    as_calls,
    check_no_hidden_code,
    first_non_allele,
    is_allele,
    missing_codes,
    polyploid,
    stacked,
)
from whichk.core.io.header import find_header
from whichk.core.io.text import Sheet, looks_numeric
from whichk.core.wording import counted, listed, quoted

ALLELE = r"(?:-?\d+(?:\.[1-3])?|[ACGTNacgtn.?-]|NA)"
CALL = re.compile(rf"(?!\d\d?/\d\d?/\d{{4}}$){ALLELE}(?: ?[/|:] ?{ALLELE})+|[ACGTacgt]{{2}}")  # a date is no call
UNNAMED = re.compile(r"|X(\.\d+)?|\.\.\.\d+|Unnamed: \d+")  # as R and pandas write an empty heading
NO_CALL = NO_ALLELE | {"0", "-9", "NN", "nn", "--"}
NAMES_AN_ALLELE = re.compile(r"(ref|alt|reference|alternate|major|minor|ancestral|derived)(allele)?|allele[ab12]?")
FIRST_ENDINGS = {"", "0", "1", "a", "A"}


@dataclass(frozen=True)
class Columns:
    """Which of a table's columns hold loci."""

    start: int
    ploidy: int  # the columns of each locus; 1 also where a cell holds a whole call
    names: list[str]
    letters: bool = False  # whether a call is one letter: a base, or an IUPAC code

    @property
    def end(self) -> int:
        return self.start + self.ploidy * len(self.names)


def columns_of_loci(header: Sequence[str], start: int | None = None) -> Columns | None:
    """Find the loci: the longest run of headings in matching sets, such as Loc1.1, Loc1.2, Loc2.1, Loc2.2.

    The endings within a set may also run backwards. `start` is the first locus's column, if it is known.
    """

    def run(start: int, ploidy: int) -> Columns:
        names: list[str] = []
        endings = None
        for at in range(start, len(header) - ploidy + 1, ploidy):
            first, *rest = header[at : at + ploidy]
            group = [first, *(first if UNNAMED.fullmatch(heading) else heading for heading in rest)]
            stem = os.path.commonprefix(group)  # noqa: RUF071 (no paths)
            own_endings = [heading[len(stem) :] for heading in group]
            is_one_locus = (
                len(set(own_endings)) in (1, ploidy)
                and {own_endings[0], own_endings[-1]} & FIRST_ENDINGS
                and max(map(len, own_endings)) < 4
            )
            name = stem.rstrip("._- ") if any(own_endings) else stem
            if (
                not (name and is_one_locus)
                or UNNAMED.fullmatch(first)
                or own_endings != (endings or own_endings)
                or name in names[-1:]
            ):
                break
            names.append(name)
            endings = own_endings
        return Columns(start, ploidy, names)

    starts = range(EXTRAS) if start is None else [start]
    runs = [candidate for ploidy in (2, 3, 4, 6, 8) for at in starts if len((candidate := run(at, ploidy)).names) > 1]
    return max(runs, key=lambda candidate: candidate.end - candidate.start, default=None)


def _locate(sheet: Sheet, layout: Layout) -> tuple[Table, Columns] | None:
    """Locate the table and its loci, or return None if the sheet is no table of alleles."""
    top = find_header(
        sheet,
        told=layout.header,
        is_value=lambda cell: looks_numeric(cell) or cell.upper() in IUPAC or bool(CALL.fullmatch(cell)),
    )
    body = sheet.lines[top.start :]
    width = len(top.header) or top.width
    sample = [cells for line in body[:30] if len(cells := sheet.cells(line)) >= width]
    if not sample:
        return None

    def copies(column: int) -> int:
        """The number of alleles in each of the column's cells, or 0 if it holds no calls such as 104/106."""
        cells = [row[column] for row in sample if row[column] not in NO_CALL]
        calls = list(filter(CALL.fullmatch, cells))
        return len(_split_call(calls[0])) if 2 * len(calls) > len(cells) else 0

    # A date such as 1/2/20 has more parts than the calls.
    parts = {c: n for c in sorted({*range(width)[: 2 * EXTRAS], *range(width)[-2 * EXTRAS :]}) if (n := copies(c))}
    edges = [column for column, count in parts.items() if count == mode(parts.values())]
    if len(edges) >= 3 or (len(edges) == 2 and width <= 4 and any("/" in row[edges[0]] for row in sample)):
        start = edges[0] if layout.leading_columns is None else layout.leading_columns
        loci = Columns(start, 1, (top.header or [""] * width)[start : edges[-1] + 1])
    elif (paired := columns_of_loci(top.header, layout.leading_columns)) and width - paired.end <= EXTRAS:
        loci = paired
        rows = [[cell.removesuffix(".0") for cell in row[loci.start : loci.end][:400]] for row in sample]
        values = [cell for row in rows for cell in row if cell not in NO_ALLELE]
        calls = {tuple(sorted(row[at : at + 2])) for row in rows for at in range(0, len(row) - 1, 2)}
        counts = set(values) <= {"0", "1", "2", "9", "-1", "-9"} and "2" in values and calls & {("0", "1"), ("0", "2")}
        if counts or 2 * sum(map(is_allele, values)) <= len(values):
            return None
    elif lettered := _columns_of_letters(top.header or [""] * width, sample, layout):
        loci = lettered
    else:
        return None
    return Table(sheet, top.header, body, loci.start, loci.end, width, top.titles), loci


def _columns_of_letters(header: list[str], sample: list[list[str]], layout: Layout) -> Columns | None:
    """Find the loci of a table whose calls are single letters, from a `sample` of its rows."""

    def holds_letters(column: int) -> bool:
        cells = {row[column] for row in sample}
        letters = {cell.upper() for cell in cells - NO_CALL - {layout.missing} if cell}
        heading = plain(header[column])
        is_locus = heading not in NAMES and not NAMES_AN_ALLELE.fullmatch(heading)
        return is_locus and letters <= set(IUPAC) and bool(letters or cells & {"N", "n"})

    columns = range(len(header))
    edges = list(filter(holds_letters, sorted({*columns[: 2 * EXTRAS], *columns[-2 * EXTRAS :]})))
    if len(edges) < 3:
        return None
    start = edges[0] if layout.leading_columns is None else layout.leading_columns
    return Columns(start, 1, header[start : edges[-1] + 1], letters=True)


def _ploidy_of_letters(name: str, codes: Codes, columns: Columns, ids: Sequence[str] | None, layout: Layout) -> int:
    """The ploidy of one-letter calls. An IUPAC code for a heterozygote shows diploids, and bases alone haploids.

    Raises if two rows or two columns of single bases may make up one diploid call.
    """
    if any(word.upper() in IUPAC and word not in BASES for word in codes):
        return 2
    if ids and 2 * len(set(ids)) == len(ids):
        raise InputError(f"{name} has one base in each cell and every ID twice. Set the rows per individual to 2.")
    if layout.ploidy != 1 and not all(columns.names):
        raise InputError(
            f"{name} has one base in each cell, and no heading above every column, so a locus may have one column or "
            "two. Head the columns, such as Loc1.1 and Loc1.2, or set the ploidy to 1."
        )
    return layout.ploidy or 1


def read_allele_table(path: Path, request: Request) -> Genotypes:
    name, layout = path.name, request.layout
    located = _locate(Sheet.read(path), layout)
    if located is None:
        raise InputError(f"With these settings, {name} has neither two columns for each locus nor calls such as 1/2.")
    table, columns = located
    if columns.ploidy > 2:
        raise polyploid(name, f"each locus has {columns.ploidy} columns")
    loci_in_rows = layout.snps_in_rows
    if loci_in_rows is None:
        loci_in_rows = columns.ploidy == 1 and named(table.beside(table.header), list(SNP_NAMES)) is not None
    shape = len(table.body), len(columns.names)
    request.admit(name, *(shape[::-1] if loci_in_rows else shape))
    codes = Codes(name)
    beside, rows = [], []
    for _, others, cells in table.rows():
        beside.append(others)
        rows.append(codes.row(cells))

    def at(word: str) -> str:
        """Where a word first occurs, as the end of a sentence that begins with "Line"."""
        number, cell = next((n, c) for n, _, cells in table.rows() for c in cells if word in (c, *_split_call(c)))
        return f"{number:,} of {name} has {quoted(cell)}"

    def alleles_of(word: str) -> list[str]:
        parts = _split_call(word)
        if len(parts) > 2 and CALL.fullmatch(word):
            raise polyploid(name, f"line {at(word)}")
        if len(parts) == 1 and (word in (*NO_ALLELE, layout.missing) or re.fullmatch(r"0+|-\d+|9{3,}", word)):
            return parts * 2
        if len(parts) != 2:
            raise InputError(f"Line {at(word)}, where other calls have two alleles, such as 104/106.")
        return parts

    def bases_of(word: str) -> str:
        if word in NO_CALL or word == layout.missing:
            return "N" * ploidy
        if word.upper() not in IUPAC:
            raise InputError(f"Line {at(word)}, where other calls are one base, or an IUPAC code for two.")
        return IUPAC[word.upper()][:ploidy]

    headings = table.beside(table.header)
    ids, groups = ids_and_groups(headings, list(zip(*beside, strict=True)))
    assumed = []
    if columns.letters:
        ploidy = _ploidy_of_letters(name, codes, columns, ids, layout)
        if ploidy == 1 and layout.ploidy is None:
            assumed.append("Each call is one base, and was read as haploid. For inbred diploids, set the ploidy to 2.")
        alleles, codes = codes.split(stacked(rows), bases_of)
    elif columns.ploidy == 1:
        alleles, codes = codes.split(stacked(rows), alleles_of)
    else:
        alleles = stacked(rows).reshape(*shape, 2)
    # If a dot marks missing calls, as in a VCF, then 0 is an allele.
    missing = missing_codes(alleles, codes, layout.missing or ("." if {".", "0"} <= set(codes) else None))
    if (word := first_non_allele(codes, missing)) is not None:
        raise InputError(
            f"Line {at(word)}, which is neither an allele nor the missing code. Check it, or set that code."
        )
    if layout.missing is None:
        check_no_hidden_code(alleles, codes, missing)

    names = columns.names if all(columns.names) else None
    if loci_in_rows:
        data = as_calls(alleles.transpose(1, 0, 2), codes, missing, names, None, ids)
    else:
        data = as_calls(alleles, codes, missing, ids, groups, names)
    gaps = [word or "an empty cell" for word in missing]
    note = (
        f"{table.described()}, {counted(alleles.shape[0 if loci_in_rows else 1], 'locus', 'loci')} "
        f"{'in rows' if loci_in_rows else 'of ' + counted(columns.ploidy, 'column')}, "
        + (f"missing calls as {listed(gaps)}." if gaps else "no missing calls.")
    )
    others = [heading for heading in headings if heading]
    return replace(
        data, notes=(note + (f" Not loci: {listed(others, EXTRAS)}." if others else ""), *assumed, *data.notes)
    )


def _split_call(word: str) -> list[str]:
    """Split a cell such as 104/106 or AG into its alleles."""
    if word in NO_ALLELE:
        return [word]
    return list(word) if re.fullmatch(r"[ACGTNacgtn]{2}|--", word) else re.split(r" ?[/|:] ?", word)


def _recognised(_: Path, sheet: Sheet) -> bool:
    """Whether the sheet is a table of alleles, and not STRUCTURE input.

    STRUCTURE input may name each column too, but has no commas, and may have two rows for an individual.
    """
    located = _locate(sheet, Layout())
    return located is not None and (located[1].ploidy == 1 or sheet.delimiter in ",;" or _has_full_header(located[0]))


def _has_full_header(table: Table) -> bool:
    ids = [table.sheet.cells(line)[0] for line in table.body[:2]]
    return table.sheet.delimiter == "\t" and table.leading > 0 and bool(table.header[0]) and len(set(ids)) == len(ids)


FORMAT = Format(
    "table of alleles",
    read_allele_table,
    recognised=_recognised,
    takes=("header", "leading_columns", "missing", "snps_in_rows"),
)
