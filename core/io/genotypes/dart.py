"""DArT's SNP reports: a column for each individual, and one or two rows for each SNP. The SNP allele is counted.

With one row, 0 and 1 are the homozygotes and 2 is the heterozygote. With two, each row says if its allele is present.
A SilicoDArT report has the same layout, with a row of 0 and 1 for each dominant marker.
"""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from whichk.core.data.genotypes import MISSING, Genotypes
from whichk.core.data.loci import Loci, as_text
from whichk.core.errors import InputError
from whichk.core.io.columns import named, plain
from whichk.core.io.genotypes.format import Format, Request
from whichk.core.io.genotypes.kinds import as_bands
from whichk.core.io.genotypes.sites import as_positions
from whichk.core.io.text import GAPS, Sheet
from whichk.core.runtime import scheduler
from whichk.core.wording import counted, quoted

CHANGE = re.compile(r"([ACGT])>([ACGT])")
IDS = ("alleleid", "cloneid")
LAST_METRICS = ("repavg", "reproducibility")
VALUES = {"0": 0, "1": 1, "2": 2, **dict.fromkeys(GAPS, 3)}
ONE_ROW = np.array([0, 2, 1, MISSING], np.int8)
TWO_ROWS = np.full((4, 4), MISSING, np.int8)  # by the reference allele's row and the SNP allele's
TWO_ROWS[1, 0], TWO_ROWS[1, 1], TWO_ROWS[0, 1] = 0, 1, 2


def read_dart(path: Path, request: Request) -> Genotypes:
    name = path.name
    sheet = Sheet.read(path)
    top = _headings(sheet) or 0
    header, body = sheet.cells(sheet.lines[top]), sheet.lines[top + 1 :]
    if named(header[:3], IDS) is None:
        raise InputError(f"{name} is a DArT report whose columns were moved. AlleleID and the like must come first.")
    while not header[-1]:
        header.pop()
    is_silico = _is_silico(header)
    leading = request.layout.leading_columns or _leading(sheet, top, header)
    if not body or leading >= len(header):
        raise InputError(f"{name} holds no calls.")
    ids, change = named(header, IDS), named(header, ["snp"])
    chromosome, position = (_starting(header[:leading], start) for start in ("chrom_", "chrompos"))
    paired = not is_silico and len(body) > 1 and _are_one_snp(sheet.cells(body[0]), sheet.cells(body[1]), ids, change)
    if len(body) % (1 + paired):
        raise InputError(f"{name} has two rows for each SNP, but an odd number of rows. It is cut off or damaged.")
    shape = len(header) - leading, len(body) // (1 + paired)
    request.admit(name, *shape)

    def parsed(line: tuple[int, str]) -> tuple[list[str], np.ndarray]:
        """A row's leading cells, and its calls as `VALUES`."""
        cells = sheet.cells(line)
        if len(cells) < len(header) or any(cells[len(header) :]):
            raise InputError(f"Line {line[0]:,} of {name} has {counted(len(cells), 'column')}, not {len(header):,}.")
        values = bytes(VALUES.get(cell, 4) for cell in cells[leading : len(header)])
        if (wrong := max(values.find(4), values.find(2) if paired or is_silico else -1)) >= 0:
            raise InputError(
                f"Line {line[0]:,} of {name} has {quoted(cells[leading + wrong])} for {header[leading + wrong]}, but a "
                f"call is {'0, 1' if paired or is_silico else '0, 1, 2'} or -. "
                "A report of read counts holds no genotypes."
            )
        return cells[:leading], np.frombuffer(values, np.uint8)

    calls = np.empty(shape, np.int8)
    sites = []
    for snp in range(calls.shape[1]):
        scheduler.progress(f"Reading {name}", snp / calls.shape[1])
        scheduler.checkpoint()
        snp_cells, values = parsed(line := body[snp * (1 + paired) + paired])
        if paired:
            reference, present = parsed(body[2 * snp])
            if not _are_one_snp(reference, snp_cells, ids, change):
                raise InputError(f"Line {line[0]:,} of {name} and the one above are not the two rows of one SNP.")
        calls[:, snp] = TWO_ROWS[present, values] if paired else ONE_ROW[values]
        match = CHANGE.search(" ".join(snp_cells[c] for c in (change, ids) if c is not None and c < leading))
        sites.append(
            [*(match.groups() if match else ("", "")), *(snp_cells[c or 0] for c in (ids, chromosome, position))]
        )

    other, allele, names, chromosomes, positions = zip(*sites, strict=True)
    loci = Loci.of(
        id=as_text(names),
        allele=as_text(allele),
        other=as_text(other),
        chromosome=None if chromosome is None else as_text(chromosomes),
        position=None if position is None else as_positions(positions),
    )
    if is_silico:  # 1 marks a fragment that is present
        loci = replace(loci, allele=as_text(["1"] * len(loci)), other=as_text(["0"] * len(loci)))
        data = Genotypes.of(calls.clip(max=1), 1, tuple(header[leading:]), loci=loci)
        return data if request.layout.dominant is False else as_bands(data, name)
    note = f"Layout of {name}: {counted(1 + paired, 'row')} per SNP, {counted(leading, 'leading column')}."
    return Genotypes.of(calls, 2, tuple(header[leading:]), None, (note,), loci=loci)


def _is_silico(header: list[str]) -> bool:
    """Whether the headings are those of a SilicoDArT report, which has no columns for a SNP."""
    return named(header, ["snp", "snpposition"]) is None


def _recognised_silico(_: Path, sheet: Sheet) -> bool:
    top = _headings(sheet)
    return top is not None and _is_silico(sheet.cells(sheet.lines[top]))


def _headings(sheet: Sheet) -> int | None:
    """The index of the row of headings, which lies under the rows that give each sample's plate and well."""
    for index, line in enumerate(sheet.lines[:12]):
        cells = sheet.cells(line)
        ends = [*cells[:40], *cells[-40:]]
        if named(ends, IDS) is not None and named(ends, ["snp", "callrate"]) is not None:
            return index
    return None


def _leading(sheet: Sheet, top: int, header: list[str]) -> int:
    """The number of columns before the first individual.

    The row above the headings has a star over each column that describes the SNPs, except any that a user added. So the
    calls begin after the last star.
    """
    above = sheet.cells(sheet.lines[top - 1]) if top else []
    if starred := [column for column, cell in enumerate(above) if cell == "*"]:
        return starred[-1] + 1
    last = [column for column, heading in enumerate(header) if plain(heading) in LAST_METRICS]
    if not last:
        raise InputError(f"{sheet.name} does not show where its individuals begin. Set the number of leading columns.")
    return last[-1] + 1


def _starting(header: list[str], start: str) -> int | None:
    """The first column whose heading begins with `start`. Such headings end in the name of a reference genome."""
    return next((column for column, heading in enumerate(header) if heading.lower().startswith(start)), None)


def _are_one_snp(first: list[str], second: list[str], ids: int | None, change: int | None) -> bool:
    """Whether two rows are one SNP's. The reference allele's row has an extra hyphen in its ID, and no base change."""
    if ids is None or min(len(first), len(second)) <= max(ids, change or 0):
        return False
    if "|" in first[ids]:
        clone, place = (lambda id: id.split("|")[0]), (lambda id: re.findall(r"-(\d+):", id)[:1])
        if clone(first[ids]) != clone(second[ids]) or (place(first[ids]) not in ([], place(second[ids]))):
            return False
        if "--" in first[ids]:
            return "--" not in second[ids]
    return change is not None and not CHANGE.search(first[change]) and bool(CHANGE.search(second[change]))


FORMAT = Format(
    "DArT SNP report", read_dart, recognised=lambda _, sheet: _headings(sheet) is not None, takes=("leading_columns",)
)
SILICO = Format("SilicoDArT report", read_dart, recognised=_recognised_silico, takes=("leading_columns",))
