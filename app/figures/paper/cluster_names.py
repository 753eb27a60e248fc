"""The names of clusters as people type them, in a file, in a box or after a flag."""

import csv
import re
from collections.abc import Iterable, Sequence

from whichk.app.figures.paper.lists import CLUSTER, HEADINGS, Groups, Pairs, unambiguous
from whichk.core.errors import InputError
from whichk.core.io.columns import GROUP_NAMES, plain
from whichk.core.io.text import as_number, tidy, unguarded
from whichk.core.options import MAX_K

NAME_COLUMNS = ("name", "names", "clustername", "clusternames", "label", "labels")
KEY_COLUMNS = ("cluster", "clusters", "number", "k", *GROUP_NAMES)
HEADER_WORDS = {*HEADINGS, *NAME_COLUMNS, *KEY_COLUMNS}
CERTAIN, POSSIBLE = r"[\t:=]", r"[\t:=;, ]"  # the marks that separate a cluster from its name


def read_cluster_names(lines: Iterable[str], groups: Groups, where: str, notes: list[str]) -> Pairs:
    """Read names in the clusters' order, or each after a cluster's number or a group that is mainly of the cluster.

    A name may hold spaces and commas. So a space or a comma ends the number or the group only if every line then
    begins with a number or a group.
    """
    rows = [row for line in lines if (row := line.strip().strip(" \t,;")) and not row.startswith("# ")]
    if (table := _table(rows)) is not None:
        return checked_cluster_names(table, groups, where)
    header = max((i + 1 for i, row in enumerate(rows[:3]) if _is_header(row, groups)), default=0)
    if header:
        notes.append(f"Passed over the header of {where}.")
    rows = rows[header:]
    if len(rows) == 1 and not _split_key(rows[0], groups, r"\t"):
        cells = _cells(rows[0])
        keyed = [bool(_split_key(cell, groups, CERTAIN)) for cell in cells]
        is_one_pair = (len(cells) == 2 and CLUSTER.fullmatch(cells[0])) or (keyed[0] and not all(keyed))
        rows = rows if is_one_pair else cells
    loose = [_split_key(row, groups, POSSIBLE, numbers_only=" " in row and not re.search("[;,]", row)) for row in rows]
    pairs = []
    for place, (row, guess) in enumerate(zip(rows, loose, strict=True), 1):
        pair = _split_key(row, groups, CERTAIN) or (guess if all(loose) else None)
        if not pair and (
            marked := re.fullmatch(rf"(.*?\w.*?){CERTAIN}\s*(.+)", row)
        ):  # a mistyped group, which is refused
            pair = marked[1].strip(), marked[2]
        pairs.append(pair or (str(place), row))
    return checked_cluster_names([(key, _unquoted(name)) for key, name in pairs], groups, where)


def checked_cluster_names(pairs: Sequence[tuple[str, str]], groups: Groups, where: str) -> Pairs:
    """The pairs of a cluster or group and its name, checked against the result.

    `where` names their source in errors.
    """
    groups.known([key for key, _ in pairs if not key.isdecimal()], where)
    if any(key.isdecimal() and not int(key) for key, _ in pairs):
        raise InputError(f"{where} names cluster 0, but clusters are numbered from 1.")
    named = [(str(int(key)) if key.isdecimal() else groups.find(key) or "", tidy(name)) for key, name in pairs]
    return unambiguous([pair for pair in named if pair[1]], where, "names")


def _table(rows: Sequence[str]) -> Pairs | None:
    """Each cluster or group with its name, if a header says which columns hold them."""
    for top, header in enumerate([list(map(plain, _cells(row))) for row in rows[:3]]):
        name = next((header.index(word) for word in NAME_COLUMNS if word in header), None)
        key = next((header.index(word) for word in KEY_COLUMNS if word in header and word not in NAME_COLUMNS), None)
        if name is not None and key is not None:
            table = [_cells(row) + [""] * len(header) for row in rows[top + 1 :]]
            return [(_as_whole_number(cells[key]), unguarded(cells[name])) for cells in table]
    return None


def _as_whole_number(text: str) -> str:
    """A cluster's number without what a spreadsheet adds, such as 2 for 2.0. Any other text stays as it is."""
    number = as_number(text)
    return str(int(number)) if number is not None and number.is_integer() else text


def _split_key(row: str, groups: Groups, marks: str, *, numbers_only: bool = False) -> tuple[str, str] | None:
    """The cluster's number or the group with which a line begins, and the name after it."""
    for mark in re.finditer(marks, row):
        key, name = _unquoted(row[: mark.start()]), row[mark.end() :].strip(" \t,;:=")
        if (number := CLUSTER.fullmatch(key)) and int(number[1]) <= MAX_K and (key.isdecimal() or not groups.find(key)):
            return number[1], name
        if not numbers_only and (group := groups.find(key)):
            return group, name
    return None


def _cells(row: str) -> list[str]:
    delimiter = next((mark for mark in "\t;" if mark in row), ",")
    return [cell.strip() for cell in next(csv.reader([row], delimiter=delimiter, skipinitialspace=True))]


def _is_header(row: str, groups: Groups) -> bool:
    words = re.split(r"[\s,;]+", row)
    return not groups.find(row) and len(row) > 1 and all(plain(word.strip('"')) in HEADER_WORDS for word in words)


def _unquoted(text: str) -> str:
    text = text.strip()
    return unguarded(text[1:-1].replace('""', '"') if re.fullmatch(r'".*"', text) else text)
