"""A table of allele counts: a CSV or TSV, PLINK's .raw, or vcftools' .012."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.alleles import from_alleles, to_alleles
from whichk.core.data.doses import MOST_COPIES
from whichk.core.data.genotypes import MISSING, Genotypes, numbered
from whichk.core.data.loci import Loci, as_text
from whichk.core.data.ploidy import from_highest_counts, of_counts
from whichk.core.errors import InputError
from whichk.core.files import suffix
from whichk.core.io.columns import PLINK_NAMES, SNP_NAMES, ids_and_groups, named, plain
from whichk.core.io.genotypes.format import Format, Layout, Request
from whichk.core.io.genotypes.sites import as_positions, read_sites
from whichk.core.io.genotypes.table import Table, find_table, is_numeric
from whichk.core.io.text import GAPS, Sheet, as_number, beside, read_lines, tidy
from whichk.core.wording import PLOIDIES, counted, listed, quoted

MISSING_NUMBERS = (-1, -9, 9, -99, 99, -999, 999, -9999, 9999)
INDIVIDUALS, POSITIONS = ".012.indv", ".012.pos"


class _Counts(dict[str, int]):
    """Maps each spelling of a call to its byte, learning as it goes. A cell that is no call raises KeyError."""

    def __init__(self, missing: str | None, most: int = MOST_COPIES) -> None:
        self.missing, self.most = missing, most

    def __missing__(self, cell: str) -> int:
        value = as_number(cell.replace(",", ".")) if len(cell.partition(",")[2]) != 3 else None
        codes = MISSING_NUMBERS if self.missing is None else (as_number(self.missing),)
        if cell in GAPS or cell == self.missing or (value is not None and value in codes):
            self[cell] = MISSING % 256
        elif value is not None and value in range(self.most + 1):
            self[cell] = int(value)
        else:
            raise KeyError(cell)
        return self[cell]


def read_counts(path: Path, request: Request) -> Genotypes:
    layout = request.layout
    if suffix(path) == ".012" and beside(path, [INDIVIDUALS]) and layout.leading_columns is None:
        layout = replace(layout, leading_columns=_leading_of_012(path), header=False)
    table = find_table(Sheet.read(path), layout)
    snps_are_rows = layout.snps_in_rows
    if snps_are_rows is None:
        snps_are_rows = any(plain(heading) in SNP_NAMES for heading in table.header[: table.leading])
        snps_are_rows |= all(line.lstrip('"')[:2] == "rs" and line[3:5].isdecimal() for _, line in table.body[:30])
    headings = table.header[table.leading : table.end]
    # With `--recode AD`, PLINK follows each count with whether it is heterozygous.
    dominance = len(headings) > 1 and all(heading.endswith("_HET") for heading in headings[1::2])
    step = 1 + dominance
    shape = len(table.body), len(range(table.leading, table.end, step))
    request.admit(path.name, *(shape[::-1] if snps_are_rows else shape))
    calls = np.empty(shape, np.int8, order="F" if snps_are_rows else "C")
    counts, lines = _Counts(layout.missing), []
    leading = []
    for row, (number, names, cells) in enumerate(table.rows()):
        try:
            calls[row] = np.frombuffer(bytes(map(counts.__getitem__, cells[::2] if dominance else cells)), np.int8)
        except KeyError as error:
            raise InputError(
                f"Line {number:,} of {path.name}{f' ({names[0]})' if names else ''} has "
                f"{quoted(error.args[0])} in column {table.leading + cells.index(error.args[0]) + 1:,}, but "
                f"a call must be 0, 1, 2 or missing, or up to {MOST_COPIES} in a polyploid. "
                f"{_likely_cause(error.args[0])}"
            ) from None
        leading.append(names)
        lines.append(number)

    beside_calls, stated = table.beside(table.header), None
    if not snps_are_rows and (column := named(beside_calls, ["ploidy"])) is not None:
        stated = [names.pop(column) for names in [beside_calls, *leading]][1:]
    columns = list(zip(*leading, strict=True))
    samples, labels = (tuple(headings), None) if snps_are_rows else ids_and_groups(beside_calls, columns)
    calls = calls.T if snps_are_rows else calls
    ploidies = _ploidies(path.name, calls, layout.ploidy, stated, set(counts.values()))
    if (excess := calls.max(1) > ploidies).any():
        row = int(excess.argmax())
        place = int(calls[row].argmax())
        line, cell = (place, row) if snps_are_rows else (row, place * step)
        advice = "If that is a dosage, set the ploidy. If it stands for a missing call, set it as the missing code."
        raise InputError(
            f"{path.name} cannot be read as {PLOIDIES[ploidies[row]]}: line {lines[line]:,} has a count of "
            f"{calls[row, place]} in column {table.leading + cell + 1:,}. {advice}"
        )
    ploidy = int(ploidies.max())
    gaps = sorted(cell or "an empty cell" for cell, code in counts.items() if code > MOST_COPIES)
    if calls.max() == 1 and "-1" in gaps and len(gaps) > 1 and layout.missing is None:
        raise InputError(f"{path.name} seems to code genotypes as -1, 0 and 1. Add 1, to make them counts.")
    notes = [
        f"{table.described()}, a row per {'SNP' if snps_are_rows else 'individual'}, "
        + (f"missing calls as {listed(gaps)}." if gaps else "no missing calls.")
    ]
    if dominance:
        notes.append(f"Passed over {counted(len(headings) // 2, 'column')} that mark heterozygotes (_HET).")
    if layout.ploidy is None and stated is None and ploidy > 2:
        notes.append('The ploidy was taken from the highest counts. To state it, set it, or add a column "ploidy".')
    if layout.ploidy is None and stated is None and ploidy == 1 and not layout.dominant:
        doubt = " If -1 is a homozygote, add 1 to every call." if "-1" in gaps else ""
        notes.append(f"No count is 2, so the data were read as haploid.{doubt}")
    loci = _loci_in_rows(table, leading) if snps_are_rows else _loci_in_columns(table, headings[::step], calls.shape[1])
    data = of_counts(calls, ploidies, samples or numbered(len(calls)), labels, tuple(notes), loci=loci)
    if suffix(path) == ".012":
        return _with_vcftools_files(data, path)
    return data if snps_are_rows or data.doses else _joined_into_loci(data, headings[::step])


def _ploidies(
    name: str, calls: NDArray[np.int8], given: int | None, stated: list[str] | None, seen: set[int]
) -> NDArray[np.integer]:
    """Each individual's ploidy: from the table's own column, or the user, or else from the counts that were `seen`.

    A 3 or a 5 among 0, 1 and 2 may be a missing code. So only counts that run to 4 or more without a gap are dosages.
    """
    if stated is not None:
        values = [
            as_number(cell.lower().removesuffix("x").removesuffix("n") or "1") if cell else None for cell in stated
        ]
        for cell, value in zip(stated, values, strict=True):
            if value not in PLOIDIES:
                raise InputError(f"{name} gives the ploidy {quoted(cell)}, which must be from 1 to {MOST_COPIES}.")
        return np.array(values, np.int8)
    highest = max(int(calls.max()), 1)
    if given is None and highest >= 4 and seen >= set(range(highest)):
        return from_highest_counts(calls)
    return np.full(len(calls), given or min(highest, 2))


def _likely_cause(cell: str) -> str:
    """Advice on a cell that is no allele count."""
    value = as_number(cell.replace(",", "."))
    if value is not None and not value.is_integer():
        return "Other numbers, such as imputed dosages or coordinates, cannot be fitted."
    return (
        "If it stands for a missing call, set it as the missing code. If it is an allele, head a locus's two columns "
        "alike, as in Loc1.1 and Loc1.2, or write calls such as 104/106."
    )


def _loci_in_rows(table: Table, leading: list[list[str]]) -> Loci:
    """The loci of a table with a row per SNP, from each row's `leading` cells."""
    header, columns = table.beside(table.header), list(zip(*leading, strict=True))
    chromosome, position = named(header, ["chrom", "chr", "chromosome"]), named(header, ["pos", "position"])
    ids = named(header, ["snp", "snpid", "marker", "locus", "rsid", "rs", "variant", "id"])
    ids = 0 if ids is None and columns and 0 not in (chromosome, position) else ids
    allele, other = named(header, ["counted"]), named(header, ["alt"])  # PLINK's .traw
    return replace(
        Loci.unknown(len(leading)),
        allele=None if allele is None else as_text(columns[allele]),
        other=None if allele is None or other is None else as_text(columns[other]),
        id=None if ids is None else as_text(columns[ids]),
        chromosome=None if chromosome is None else as_text(columns[chromosome]),
        position=None if position is None else as_positions(columns[position]),
    )


def _loci_in_columns(table: Table, headings: list[str], count: int) -> Loci:
    """The `count` loci of a table with a column per SNP, from those columns' headings."""
    if not headings:
        return Loci.unknown(count)
    # PLINK heads a column with the SNP and its counted allele, and on request the other, as in rs1_A(/G).
    if set(PLINK_NAMES[2:]) <= set(map(plain, table.header[: table.leading])) and all("_" in h for h in headings):
        ids, _, alleles = zip(*(heading.rpartition("_") for heading in headings), strict=True)
        allele, _, other = zip(*(both.removesuffix(")").partition("(/") for both in alleles), strict=True)
        return Loci.of(id=as_text(ids), allele=as_text(allele), other=as_text(other) if any(other) else None)
    return Loci.of(id=as_text(headings))


def _joined_into_loci(data: Genotypes, headings: Sequence[str]) -> Genotypes:
    """Join adegenet's columns, one for each allele as in fca8.135, into loci. Other tables are returned unchanged."""
    if len(headings) < 2 or not all("." in heading for heading in headings):
        return data
    stems, _, alleles = zip(*(heading.rpartition(".") for heading in headings), strict=True)
    names, widths = zip(*((stem, len(list(columns))) for stem, columns in groupby(stems)), strict=True)
    loci = Loci(np.repeat(np.arange(len(names)), widths), len(names), by_allele=True)
    sums = np.add.reduceat(data.calls, loci.edges[:-1], axis=1, dtype=np.int16)
    if len(names) == len(stems) or not ((sums == data.ploidy) | (sums == MISSING * np.array(widths))).all():
        return data
    places = to_alleles(replace(data, loci=loci))
    spelt, code = np.unique(alleles, return_inverse=True)
    codes: NDArray[np.integer] = np.where(places < 0, len(spelt), code[loci.edges[:-1, None] + places])
    sites = Loci.of(id=as_text(names))
    joined = from_alleles(codes, [*spelt.tolist(), None], samples=data.samples, labels=data.labels, sites=sites)
    note = f"The {len(stems):,} columns count the alleles of {counted(len(names), 'locus', 'loci')}."
    return replace(joined, notes=(*data.notes, note))


def _leading_of_012(path: Path) -> int:
    """The leading columns of a .012: 1 for vcftools' row numbers, or 0 if the user has cut them off."""
    starts = [line.split(maxsplit=1)[0] for _, line in read_lines(path)]
    return int(starts == [str(row) for row in range(len(starts))])


def _with_vcftools_files(data: Genotypes, path: Path) -> Genotypes:
    """The genotypes with the IDs and positions from the .012.indv and .012.pos beside `path`."""
    ids_file, positions_file = beside(path, [INDIVIDUALS]), beside(path, [POSITIONS])
    samples = tuple(tidy(line) for _, line in read_lines(ids_file)) if ids_file else data.samples
    loci = read_sites(positions_file, lambda _: {"chromosome": 0, "position": 1}) if positions_file else data.loci
    for file, count, wanted, what in (
        (ids_file, len(samples), data.n_samples, "individuals"),
        (positions_file, len(loci), data.n_snps, "SNPs"),
    ):
        if file and count != wanted:
            raise InputError(f"{path.name} holds {wanted:,} {what}, but {file.name} lists {count:,}.")
    return replace(data, samples=samples, loci=loci)


def holds_only_counts(path: Path) -> bool:
    """Whether every cell of a table's data is 0, 1, 2 or missing."""
    table = find_table(Sheet.read(path), Layout())
    counts = _Counts(None, 2)
    try:
        for _, _, cells in table.rows():
            for cell in set(cells):
                counts[cell]
    except KeyError:
        return False
    return True


FORMAT = Format(
    "count table",
    read_counts,
    (".raw", ".012", ".lfmm"),
    (INDIVIDUALS, POSITIONS),
    recognised=lambda _, sheet: is_numeric(sheet),
    takes=("header", "leading_columns", "missing", "snps_in_rows"),
)
