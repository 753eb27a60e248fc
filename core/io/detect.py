"""What a file is, from its first bytes, its name and, for plain tables, its first rows."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from pathlib import Path

from whichk.core.errors import InputError
from whichk.core.io.columns import GROUP_NAMES, named
from whichk.core.io.genotypes.calls import RUNS_INSTEAD
from whichk.core.io.genotypes.structure import paired, words
from whichk.core.io.genotypes.table import GAPS
from whichk.core.io.labels import looks_like_labels
from whichk.core.io.runs.loglik_table import looks_like_logliks
from whichk.core.io.runs.q import looks_like_q
from whichk.core.io.text import BLANK, Sheet, looks_numeric, opened, stem, suffix

HEAD = 1 << 16


class Kind(Enum):
    BED = auto()
    PGEN = auto()
    VCF = auto()
    PED = auto()
    EIGENSTRAT = auto()
    STRUCTURE = auto()
    TABLE = auto()
    BCF = auto()
    PACKED_EIGENSTRAT = auto()
    GENEPOP = auto()
    COMPANION = auto()  # a .bim, a .fam and the like
    STRUCTURE_RUN = auto()
    Q = auto()
    LOG = auto()
    LOGLIKS = auto()
    SUMMARY = auto()
    LABELS = auto()
    OTHER = auto()


REFUSALS = {
    Kind.BCF: "{name} is BCF, which is not read. Convert it: bcftools view {name} -Oz -o {stem}.vcf.gz",
    Kind.PACKED_EIGENSTRAT: (
        "{name} is packed EIGENSTRAT, which is not read. Convert it with EIGENSOFT: convertf -p PARFILE, "
        "with `outputformat: PACKEDPED` or `outputformat: EIGENSTRAT` in PARFILE."
    ),
    Kind.GENEPOP: "{name} is a Genepop file, which is not read. Export SNPs as VCF or PLINK files. " + RUNS_INSTEAD,
}
GENOTYPES = {Kind.BED, Kind.PGEN, Kind.VCF, Kind.PED, Kind.EIGENSTRAT, Kind.STRUCTURE, Kind.TABLE, *REFUSALS}
RUNS = {Kind.STRUCTURE_RUN, Kind.Q, Kind.LOG, Kind.LOGLIKS, Kind.SUMMARY}

GENO = (".geno", ".eigenstratgeno", ".packedancestrymapgeno")
# For each file that is only part of a set, the endings that the set's main file may have.
MAIN_OF = {
    **dict.fromkeys((".bim", ".fam"), (".bed", ".pgen")),
    **dict.fromkeys((".pedind", ".pedsnp"), (".bed", ".ped")),
    **dict.fromkeys((".pvar", ".psam", ".zst"), (".pgen",)),
    **dict.fromkeys((".ind", ".snp"), GENO),
    ".map": (".ped",),
}
BY_ENDING = {
    ".bed": Kind.BED,
    ".pgen": Kind.PGEN,
    ".vcf": Kind.VCF,
    ".bcf": Kind.BCF,
    ".ped": Kind.PED,
    **dict.fromkeys(GENO, Kind.EIGENSTRAT),
    **dict.fromkeys((".str", ".stru", ".ustr", ".structure", ".strct_in"), Kind.STRUCTURE),
    **dict.fromkeys((".raw", ".012", ".lfmm"), Kind.TABLE),
    ".genepop": Kind.GENEPOP,
    **dict.fromkeys(MAIN_OF, Kind.COMPANION),
    **dict.fromkeys((".q", ".meanq", ".qopt"), Kind.Q),
    **dict.fromkeys((".p", ".meanp", ".varp", ".varq", ".q_se", ".q_bias", ".html", ".md"), Kind.OTHER),
}
BY_CONTENT = (
    (Kind.BCF, rb"\ABCF\x02"),
    (Kind.PACKED_EIGENSTRAT, rb"\AT?GENO +\d+ +\d+"),
    (Kind.VCF, rb"\A.{0,3}(##fileformat=VCF|#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT)"),
    (Kind.STRUCTURE_RUN, rb"STRUCTURE by Pritchard|\d populations assumed"),
    (
        Kind.LOG,
        rb"ADMIXTURE Version|fastmixture2? v\d|Marginal[ _]Likelihood[ =]|[\r\n]Loglikelihood:|Size of G:",
    ),
    (Kind.LOGLIKS, rb"CV error \(K=\d"),
    (Kind.GENEPOP, rb"[\r\n](?i:pop)[ \t]*[\r\n]+[^,\r\n]*,[ \t]*\d{4}"),
)
LABELS_NAME = re.compile(r"(?i)pop|label|group|strata|meta|sample|clust")


def kind_of(path: Path) -> Kind:
    """A file that cannot be read is judged by its name; its reader then says what is wrong."""
    by_ending = BY_ENDING.get(suffix(path))
    if by_ending in (Kind.BED, Kind.PGEN, Kind.COMPANION, Kind.Q, Kind.OTHER):
        return by_ending
    if path.name.endswith("summary.json"):
        return Kind.SUMMARY
    by_ending = by_ending or (Kind.STRUCTURE_RUN if path.name.endswith("_f") else None)
    try:
        with opened(path) as file:
            head = file.read(HEAD)
            by_content = next((kind for kind, pattern in BY_CONTENT if re.search(pattern, head)), None)
            if by_content or by_ending:
                return by_content or by_ending or Kind.OTHER
            if b"\0" in head:
                return Kind.OTHER
            for _ in range(8):
                head += file.readline(HEAD << 6)
            lines = head.decode("utf-8-sig", "replace").splitlines()
        filled = [(number, line) for number, line in enumerate(lines, 1) if not BLANK.fullmatch(line)]
        return _kind_of_table(Sheet.of(path.name, filled[:200])) if filled else Kind.OTHER
    except InputError:
        return by_ending or Kind.OTHER


def refusal(path: Path, kind: Kind) -> InputError:
    return InputError(REFUSALS[kind].format(name=path.name, stem=stem(path)))


def _kind_of_table(sheet: Sheet) -> Kind:
    if looks_like_logliks(sheet):
        return Kind.LOGLIKS
    rows = [sheet.cells(line) for line in sheet.lines[-20:]]
    last = rows[len(rows) // 2 :]
    numbers = sorted(_numbers_at_end(cells) for cells in last)[len(last) // 2]
    if looks_like_q(rows):
        return Kind.Q
    top = [sheet.cells(line)[:40] for line in sheet.lines[:3]]
    # A table of samples may go on with coordinates and measurements.
    if numbers < 8 and any(named(cells, GROUP_NAMES) is not None for cells in top):
        values = {cell for cells in last for cell in cells[-3:]}
        if numbers < 3 or not values <= {"0", "1", "2", "-1", "-9", *GAPS}:
            return Kind.LABELS
    spaced = [words(sheet, line) for line in sheet.lines if not line[1].startswith("#")]
    counts = sorted(sum(cell in ("0", "1", "2") for cell in cells[:50]) for cells in last)[len(last) // 2]
    if numbers >= 3 or counts >= 8 or (spaced and _numbers_at_end(spaced[-1]) >= 8):
        return Kind.STRUCTURE if _looks_like_structure(sheet, spaced) else Kind.TABLE
    return Kind.LABELS if looks_like_labels(sheet) and "seed" not in sheet.name.lower() else Kind.OTHER


def _numbers_at_end(cells: Sequence[str]) -> int:
    """How many of the last cells, up to 50, are numbers or gaps."""
    while len(cells) > 1 and not cells[-1] and len(cells) < 50:
        cells = cells[:-1]
    text = [i for i, cell in enumerate(reversed(cells[-50:])) if cell not in GAPS and not looks_numeric(cell)]
    return text[0] if text else min(len(cells), 50)


def _looks_like_structure(sheet: Sheet, rows: list[list[str]]) -> bool:
    """As opposed to a table of counts or measurements."""
    body = [row for row in rows if len(row) == len(rows[-1]) and looks_numeric(row[-1])]
    values = [row[max(min(6, len(row) // 2), len(row) - 400) :] for row in body]
    seen = {value for row in values for value in row} - GAPS
    if not body or not all(value.removeprefix("-").isdecimal() for value in seen):
        return False
    ids = [row[0] for row in body[: len(body) // 2 * 2]]
    if paired(ids) and 2 * len(set(ids)) == len(ids) > 2:
        return True
    if sheet.delimiter in ",;" or suffix(Path(sheet.name)) in (".csv", ".tsv"):
        return False
    # With two columns per locus, a missing code of 0 comes in pairs.
    zeros = [[value == "0" for value in row[len(row) % 2 :]] for row in values]
    in_pairs = sum(map(len, zeros)) > 40 and all(row[::2] == row[1::2] for row in zeros)
    return in_pairs or not seen <= {"0", "1", "2", "9", "-1", "-9"}
