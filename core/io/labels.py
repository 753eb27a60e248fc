"""Labels files: a popmap, a table with a header, one label per line, or a .fam."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path

from whichk.core.errors import InputError
from whichk.core.files import suffix
from whichk.core.io.columns import GROUP_NAMES, ID_NAMES, are_groups, named, plain
from whichk.core.io.coordinates import coordinate_columns
from whichk.core.io.header import find_header
from whichk.core.io.sheets import best_sheet
from whichk.core.io.text import Sheet, looks_numeric, tidy, unguarded, words_of
from whichk.core.runs import UNLABELLED
from whichk.core.wording import counted, joined, listed, quoted

SEXES = {"M", "F", "U"}


@dataclass(frozen=True)
class Labels:
    """The groups that a labels file gives to the individuals."""

    labels: tuple[str, ...]  # one per individual, in the individuals' order
    ids: tuple[str, ...] | None  # the labels file's IDs, if it was matched by order
    notes: tuple[str, ...]
    columns: tuple[str, ...] = ()  # the headings, or else the numbers, of the columns that could give the groups
    column: str = ""  # the column from which the groups were taken


def read_labels(
    path: str | PathLike[str],
    samples: Sequence[str] | int,
    *,
    id_length: int | None = None,
    or_by_order: bool = False,
    column: str | None = None,
) -> Labels:
    """Read each individual's group. `samples` are the individuals' IDs, or their number if they have no IDs.

    `id_length` is the length to which a program has cut the IDs. With `or_by_order`, labels are matched by order if the
    file has none of the IDs, which suits IDs that are only row numbers. `column` is the heading or the number of
    the groups' column, if that is not to be worked out.
    """
    path = Path(path)
    if suffix(path) == ".json":  # its lines would pass for one label each
        raise InputError(f"{path.name} is JSON, which holds no labels. Give a table of each individual's ID and group.")
    if not isinstance(samples, int):
        samples = [tidy(sample) for sample in samples]
    known = set() if isinstance(samples, int) else set(samples)
    count = samples if isinstance(samples, int) else len(samples)
    with best_sheet(path, partial(_merit_as_labels, known)) as (file, sheet_notes):
        sheet = Sheet.read(file)
    header, rows, skipped = _table(sheet, known, count)
    notes = [*sheet_notes, *[f"Passed over {counted(skipped, 'line')} at the top of {path.name}."] * bool(skipped)]

    columns = [list(column) for column in zip(*rows, strict=True)]
    id_column = 1 if suffix(path) == ".fam" and len(columns) > 1 else None
    if id_column is None:
        id_column = _id_column(header, columns, known, id_length)
    if id_column is None and len(columns) == 1 and count > 1 and sorted(columns[0]) == sorted(known):
        raise InputError(f"{path.name} holds only IDs. Add a second column with each individual's group.")
    coordinate_indices = (coordinate_columns(header) or ())[:2]
    titles = {
        c: "".join(header[c : c + 1]) or str(c + 1)
        for c in range(len(columns))
        if c not in (id_column, *coordinate_indices)
    }
    if not titles:
        raise InputError(f"{path.name} holds coordinates, but no groups. Give it as the coordinates, not as labels.")
    if column is None:
        chosen, labels = _label_column(sheet, header, columns, id_column, list(titles), notes)
    else:
        labels = columns[chosen := _column_called(path.name, column, titles)]
        notes.append(f"Labels are column {quoted(titles[chosen]) if header else chosen + 1} of {path.name}.")
    ids = None if id_column is None else columns[id_column]

    if ids is not None and not isinstance(samples, int) and not (or_by_order and known.isdisjoint(ids)):
        labels = _by_id(path.name, [name[:id_length] for name in ids], labels, samples, notes)
        ids = None
    elif len(labels) != count:
        raise InputError(
            f"{path.name} has {counted(len(labels), 'label')} for {counted(count, 'individual')}. "
            "Without IDs on both sides, labels are matched by order and the counts must agree."
        )
    else:
        notes.append(f"The labels of {path.name} were matched to the individuals by order.")
    filled, gaps = fill_gaps(labels)
    return Labels(filled, None if ids is None else tuple(ids), (*notes, *gaps), tuple(titles.values()), titles[chosen])


def fill_gaps(labels: Sequence[str]) -> tuple[tuple[str, ...], list[str]]:
    """Put individuals without a label into a group of their own. Notes count them, and name labels that look alike."""
    filled = tuple(UNLABELLED if label in ("", "-") else label for label in labels)
    spellings: dict[str, list[str]] = {}
    for label in sorted(set(filled)):
        spellings.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip(". "), []).append(label)
    notes = []
    if twins := [joined(group) for group in spellings.values() if len(group) > 1]:
        notes.append(f"These labels are almost the same ({'; '.join(twins)}), but count as different groups.")
    if gaps := filled.count(UNLABELLED):
        notes.append(f'{counted(gaps, "individual")} without a label: group "{UNLABELLED}".')
    return filled, notes


def looks_like_labels(sheet: Sheet) -> bool:
    """Whether the start of a file could be that of a labels file, as opposed to prose or a log."""
    header, rows, skipped = _table(sheet, set())
    if named(header, GROUP_NAMES) is not None:
        return True
    columns = list(zip(*rows, strict=True))
    unique = sum(len(set(column)) == len(rows) for column in columns)
    if sheet.delimiter == " " and (len(columns) > 4 or skipped > 3):
        return False
    repeats = any(all(column) and len(set(column)) < len(rows) for column in columns)
    return repeats and (unique > 0 or sheet.delimiter == " ")


def _merit_as_labels(known: set[str], file: Path) -> tuple[int, ...]:
    """A sort key for how likely a workbook's sheet is to hold the labels.

    A sheet of genotypes has the same IDs, but is larger.
    """
    try:
        sheet = Sheet.read(file)
        header, rows, _ = _table(sheet, known)
        hits = sum(not known.isdisjoint(row) for row in rows)
        return hits > 0, looks_like_labels(sheet), named(header, GROUP_NAMES) is not None, hits, -file.stat().st_size
    except InputError:
        return ()


def _table(sheet: Sheet, known: set[str], count: int = 0) -> tuple[list[str], list[list[str]], int]:
    """The header (empty if there is none), the rows under it padded to one length, and the number of lines above it."""
    rows = [[cell if cell in known else unguarded(cell) for cell in _cells(sheet, line)] for line in sheet.lines]
    top = find_header(sheet, known=known, ragged=True)
    header, start = [cell for cell in top.header if cell != "#"], top.start
    if not header and sheet.delimiter != " " and (len(rows) != count or len(set(map(len, rows))) > 1):
        start = next((index for index, cells in enumerate(rows) if sum(map(bool, cells)) > 1), 0)
        start = min([start, *(index for index in range(start) if known.intersection(rows[index]))])
    while start < len(rows) and rows[start] and rows[start][0].startswith("# "):
        start += 1
    if sheet.delimiter == " ":
        while start < len(rows) and rows[start][:1] == ["#"]:
            start += 1
    body = rows[start:]
    if not any(map(any, body)):
        raise InputError(f"{sheet.name} holds no labels.")
    width = max(map(len, [header, *body]))
    header, *body = [cells + [""] * (width - len(cells)) for cells in [header, *body]]
    used = [column for column in range(width) if any(cells[column] for cells in body)]
    header = [header[column] for column in used] if any(header) else []
    return header, [[cells[column] for column in used] for cells in body], start - bool(header)


def _cells(sheet: Sheet, line: tuple[int, str]) -> list[str]:
    return words_of(line[1]) if suffix(Path(sheet.name)) in (".fam", ".ind") else sheet.cells(line)


def _id_column(header: list[str], columns: list[list[str]], known: set[str], id_length: int | None) -> int | None:
    """The column of IDs: the one with the most `known` IDs, or else a guess by heading or uniqueness, or None."""
    if len(columns) == 1:
        return None
    by_name = named(header, ID_NAMES)
    headings = [plain(heading) for heading in header] or [""] * len(columns)
    candidates = [c for c in range(len(columns)) if headings[c] not in ("fid", "familyid")]
    unique = [c for c in candidates if 2 * len(set(columns[c])) > len(columns[c])]
    # A list that was cut from STRUCTURE input has every ID twice.
    unique += [c for c in candidates if c not in unique and set(columns[c]) == known]
    hits = {c: len(known.intersection(value[:id_length] for value in columns[c])) for c in unique}
    if any(hits.values()):
        # In a tie: the named column, or else the second of PLINK's family ID, individual ID and group.
        return max(hits, key=lambda c: (hits[c], c == by_name, c == 1 and len(columns) > 2))
    if by_name is not None:
        return by_name
    if 2 * columns[1].count("") >= len(columns[1]) and not header:
        return None  # one label per line, and some have spaces
    distinct = [c for c in unique[:2] if c < 2 and len(set(columns[c])) == len(columns[c])]
    if distinct == [0, 1] and len(columns) > 2:
        return 1
    return next(iter(distinct), 0 if known and 0 in unique else None)


def _column_called(file: str, wanted: str, titles: dict[int, str]) -> int:
    """The column that the user named: by its exact heading, by that heading in any case, or by its number from 1."""
    for spellings, name in (
        (titles, wanted),
        ({column: plain(title) for column, title in titles.items()}, plain(wanted)),
        ({column: str(column + 1) for column in titles}, wanted),
    ):
        if matches := [column for column, spelt in spellings.items() if name and spelt == name]:
            return matches[0]
    raise InputError(
        f"{file} has no column of groups called {quoted(wanted)}. It has {listed([*map(quoted, titles.values())], 20)}."
    )


def _label_column(
    sheet: Sheet, header: list[str], columns: list[list[str]], ids: int | None, others: list[int], notes: list[str]
) -> tuple[int, list[str]]:
    """Which of the columns `others` holds the groups, and its labels. A note on the choice is added to `notes`."""
    chosen = named(header, GROUP_NAMES, but=ids)
    spaced = sheet.delimiter == " "
    if chosen is None and not header:
        if ids == 1 and len(columns) in (3, 6):
            chosen = 2 if len(columns) == 3 else 0  # PLINK's cluster file, or a .fam
        elif ids == 0 and len(columns) == 3 and set(columns[1]) <= SEXES:
            chosen = 2  # EIGENSTRAT's .ind
    if spaced and (chosen is None or (header and not any(header[chosen + 1 :]))) and not (header and header[-1]):
        # The words of a name such as "Cape Verde" belong together; coordinates after it do not.
        words = [c for c in others if c >= (chosen or 0)]
        words = [c for c in words if c == words[0] or not all(looks_numeric(v) and "." in v for v in columns[c])]
        return words[0], [" ".join(filter(None, row)) for row in zip(*(columns[c] for c in words), strict=True)]
    if chosen is None:
        if ids is None and len(others) > 1:
            raise InputError(
                f"{sheet.name} has {len(columns)} columns, but none with a different ID in each row. "
                'Head the columns "id" and "pop".'
            )
        chosen = next((column for column in others if are_groups(columns[column])), others[0])
    if len(others) > 1:
        which = quoted(header[chosen]) if header else chosen + 1
        advice = 'head it "pop" instead' if header and plain(header[chosen]) == "pop" else 'name it "pop"'
        choice = "choose it under “Groups from” on the page or with a fit's --label-column"
        notes.append(f"Labels are column {which} of {sheet.name}. To use another column, {choice}, or {advice}.")
    return chosen, columns[chosen]


def _by_id(name: str, ids: list[str], labels: list[str], samples: Sequence[str], notes: list[str]) -> list[str]:
    """The label of each of `samples`, matched by ID. An individual that the file lacks gets an empty label."""
    if ids == list(samples):
        return labels
    known = set(samples)
    label_of: dict[str, str] = {}
    for sample, label in zip(ids, labels, strict=True):
        if sample in known and label_of.setdefault(sample, label) != label:
            raise InputError(f"{name} gives {sample} two labels: {quoted(label_of[sample])} and {quoted(label)}.")
    if not label_of:
        raise InputError(
            f"No ID in {name} ({listed(ids, 3)}) is that of an individual in the data ({listed(samples, 3)})."
        )
    extra = [sample for sample in ids if sample not in known]
    if extra:
        notes.append(f"Passed over {counted(len(extra), 'row')} of {name} with other IDs: {listed(extra)}.")
    return [label_of.get(sample, "") for sample in samples]
