"""Tables of coordinates: a row for each individual or for each site, in degrees or on a plane."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.coordinates import Coordinates
from whichk.core.errors import InputError
from whichk.core.io.columns import GROUP_NAMES, ID_NAMES, NAMES, named, plain
from whichk.core.io.header import TOP
from whichk.core.io.sheets import best_sheet
from whichk.core.io.text import GAPS, Sheet, as_number, tidy, unguarded
from whichk.core.wording import counted, listed, quoted

_BEFORE, _AFTER = "(?:decimal|dec|gps|site|pop|mean)?", r"(?:dd|deg(?:rees?)?|dec(?:imal)?|wgs84|º|[nsew])*"
_PLANAR = r"(?:utm|coord|point)?{}(?:coord(?:inate)?|utm|k?m)?|(?:utm)?{}(?:k?m)?|utm{}"
# Patterns for the eastward and the northward column's heading, as `plain` spells it. The key is True for degrees.
HEADINGS = {
    True: (re.compile(f"{_BEFORE}(?:lon|long|lng|longitude){_AFTER}"), re.compile(f"{_BEFORE}lat(?:itude)?{_AFTER}")),
    False: (re.compile(_PLANAR.format("x", "easting", "e")), re.compile(_PLANAR.format("y", "northing", "n"))),
}
FILE_NAME = re.compile(r"(?i)coord|lat.?lon|lon.?lat|\.xy$")
_NUMBER = r"(\d+(?:\.\d*)?)"
ANGLE = re.compile(  # degrees, with any minutes and seconds, and with a hemisphere before or after them
    rf"(?i)([NSEW]?) ?([-+]?){_NUMBER}(?:[°º: ]+{_NUMBER}(?:['′’: ]+{_NUMBER})?)?[°º'′’\"″” ]*([NSEW]?)"
)
SPACED_COMMAS = re.compile(r"\d,\d+[°NSEW ]*\s[-+−]?\d+,\d")  # two numbers with decimal commas, and no delimiter
LONE_HEMISPHERE = re.compile(r"(?<=[\d°'\"]) +([NSEW])(?=\s|$)")
WIDEST = 12  # columns; a wider table holds more than coordinates
ISOLATED_KM = 500.0  # a site this far from the others is tried with its latitude and longitude exchanged
NEARER = 5.0  # such a site must be this many times as isolated as the median, and come this many times nearer
MOST_COMPARED = 1000  # the most sites with which each site is compared


@dataclass(frozen=True)
class Table:
    """A table whose columns `x` and `y` hold coordinates. `degrees` is None if no heading says what they are."""

    name: str
    header: list[str]
    columns: list[list[str]]
    x: int
    y: int
    degrees: bool | None

    @property
    def others(self) -> list[int]:
        """The columns that hold no coordinates."""
        return [column for column in range(len(self.columns)) if column not in (self.x, self.y)]

    @property
    def has_groups(self) -> bool:
        """Whether the table also sorts individuals into groups, and so is a labels file."""
        if not self.header:
            return len(self.others) > 1
        ids = named(self.header, ID_NAMES)
        if ids is None and self.others and plain(self.header[self.others[0]]) not in GROUP_NAMES:
            ids = self.others[0]
        return ids is not None and named(self.header, GROUP_NAMES, but=ids) is not None


def coordinate_columns(header: Sequence[str]) -> tuple[int, int, bool] | None:
    """The eastward and the northward column, and whether their headings mean degrees."""
    headings = [plain(heading) for heading in header]
    for degrees, patterns in HEADINGS.items():
        x, y = (next((c for c, name in enumerate(headings) if each.fullmatch(name)), None) for each in patterns)
        if x is not None and y is not None:
            return x, y, degrees
    return None


def find_table(sheet: Sheet, *, expected: bool = False) -> Table | None:
    """The table of coordinates in a sheet, or None if it has none.

    Without headings, the last two columns count if they hold fractions or hemispheres, or if coordinates are
    `expected`.
    """
    if sheet.delimiter == "," and all(SPACED_COMMAS.search(text) for _, text in sheet.lines[-3:]):
        sheet = replace(sheet, delimiter=" ")
    if sheet.delimiter == " ":
        sheet = replace(sheet, lines=[(n, LONE_HEMISPHERE.sub(r"\1", text).lstrip("# ")) for n, text in sheet.lines])
    rows = [sheet.cells(line) for line in sheet.lines]
    top = next((index for index, cells in enumerate(rows[:TOP]) if coordinate_columns(cells[:200])), None)
    if top is None:
        top = next((index for index, cells in enumerate(rows[:TOP]) if _ends_in_angles(cells)), TOP) - 1
        header = []
    else:
        header = rows[top]
    if not (body := rows[top + 1 :]) or top == TOP - 1:
        return None
    if header and all(len(cells) == len(header) + 1 for cells in body) and any(cells[-1] for cells in body):
        header = ["", *header]  # R writes no heading above the row names
    if sheet.delimiter == " ":  # the words of a name such as "Cape Verde" belong together
        width = len(header) or min(map(len, body))
        body = [
            [" ".join(cells[: len(cells) - width + 1]), *cells[1 - width :]] if cells[width:] else cells
            for cells in body
        ]
    columns = [list(column[1:]) for column in zip_longest(header, *body, fillvalue="")]
    if header and (axes := coordinate_columns(header)):
        return Table(sheet.name, header, columns, *axes)
    columns = [column for column in columns if any(column)]
    cells = [cell for column in columns[-2:] for cell in column if cell not in GAPS]
    are_angles = 10 * sum(_angle(cell) is not None for cell in cells) >= 9 * len(cells)
    has_fractions = 2 * sum(not cell.lstrip("-").isdecimal() for cell in cells) > len(cells)
    are_proportions = all(
        0 <= (as_number(cell) or 0) <= 1 and cell[-1].isdecimal() and "," not in cell for cell in cells
    )
    # Other headings, such as PC1 and PC2, say that the numbers are something else.
    is_headed = top >= 0 and len(rows[top]) >= len(columns) and not NAMES.issuperset(map(plain, rows[top][-2:]))
    looks_right = has_fractions and not are_proportions and len(columns) <= 4 and not is_headed
    if len(columns) < 2 or not are_angles or not (expected or looks_right):
        return None
    return Table(sheet.name, [], columns, len(columns) - 2, len(columns) - 1, None)


def holds_only_coordinates(sheet: Sheet) -> bool:
    """Whether the start of a file is that of a table of coordinates which gives no labels."""
    if len(sheet.cells(sheet.lines[-1])) > WIDEST:
        return False
    expected = bool(FILE_NAME.search(sheet.name))
    if not (table := find_table(sheet, expected=expected)) or table.has_groups:
        return False
    # A small table of allele counts may have individuals or loci that are called x and y.
    return expected or not {*table.columns[table.x], *table.columns[table.y]} <= {"0", "1", "2", *GAPS}


def read_table(path: str | PathLike[str], *, expected: bool = True) -> Table | None:
    """Read a file's table of coordinates. If it has none, raise if they are `expected`, and else return None."""
    path = Path(path)
    with best_sheet(path, _merit_as_coordinates) as (file, _):
        table = find_table(Sheet.read(file), expected=expected)
    if table is None and expected:
        raise InputError(
            f'{path.name} holds no coordinates. Head two columns "latitude" and "longitude", or "x" and "y".'
        )
    return table


def _merit_as_coordinates(file: Path) -> tuple[int, ...]:
    """A sort key for how likely a workbook's sheet is to hold the coordinates."""
    try:
        table = find_table(Sheet.read(file))
    except InputError:
        return ()
    return (bool(table.header), -len(table.columns)) if table else ()


def match_to_individuals(table: Table, keys: Sequence[Sequence[str]]) -> tuple[Coordinates, dict[int, str]]:
    """Everybody's coordinates, and for each individual whose pair is faulty what is wrong with it.

    `keys` are the individuals' IDs, and then their groups by each grouping that is known. The table's column that names
    the most individuals by any of them is used. A table without names is matched by order.
    """
    places, faults, notes = _places(table)
    matches = [(column, each) for each in keys for column in table.others]
    names = {column: [tidy(unguarded(cell)) for cell in table.columns[column]] for column in table.others}

    def n_matched(match: tuple[int, Sequence[str]]) -> int:
        known = set(names[match[0]]) - {""}
        return sum(tidy(key) in known for key in match[1])

    count, best = len(keys[0]), max(matches, key=n_matched, default=None)
    if best and n_matched(best):
        rows = _rows_by_name(table.name, names[best[0]], places.xy, best[1])
        how = "by ID" if best[1] is keys[0] else "by site"
    elif best and not all(cell.isdecimal() for cell in keys[0]):
        raise InputError(
            f"No name in {table.name} ({listed(names[best[0]], 3)}) is that of an individual ({listed(keys[0], 3)}) or "
            "of a labelled group. For coordinates of sites, give the labels too."
        )
    elif len(places.xy) != count:
        raise InputError(
            f"{table.name} has {counted(len(places.xy), 'pair')} of coordinates for {counted(count, 'individual')}. "
            "Without names, they are matched by order and the counts must agree."
        )
    else:
        rows, how = np.arange(count), "by order"
    xy = np.where(rows[:, None] >= 0, places.xy[rows], np.nan)
    kind = "Longitudes and latitudes" if places.degrees else "Projected coordinates"
    notes.insert(0, f"{kind} are from {table.name}, matched {how}.")
    return Coordinates(xy, places.degrees, tuple(notes)), {i: faults[r] for i, r in enumerate(rows) if r in faults}


def with_notes_on_faults(
    name: str, coordinates: Coordinates, faults: dict[int, str], samples: Sequence[str], labels: Sequence[str] | None
) -> Coordinates:
    """The coordinates, with notes that name the individuals whose coordinates are missing or doubtful.

    No note states a location, since sampling sites may be confidential.
    """

    def who(rows: Sequence[int]) -> str:
        """Name these individuals. A group's name stands for its members if all of them are meant."""
        meant = set(rows)
        whole = set(labels or ()) - {label for row, label in enumerate(labels or ()) if row not in meant}
        names = (f"all of {labels[row]}" if labels and labels[row] in whole else samples[row] for row in rows)
        return listed(list(dict.fromkeys(names)), 12)

    lacking = {row: faults.get(row, "are lacking") for row in np.flatnonzero(~coordinates.known).tolist()}
    by_cause = {cause: [row for row in lacking if lacking[row] == cause] for cause in lacking.values()}
    sentences = [
        f"The coordinates of {counted(len(rows), 'individual')} {cause}: {who(rows)}."
        for cause, rows in by_cause.items()
    ]
    if len(lacking) == len(samples):
        raise InputError(f"{name} gives nobody usable coordinates. {' '.join(sentences)}")
    if sentences:
        sentences[-1] += " They are left off the map and out of the distances."
    if coordinates.degrees and len(doubtful := _look_swapped(coordinates)):
        sentences.append(
            f"Latitude and longitude may be swapped for {who(doubtful.tolist())}: as given, the place is far from all "
            "others, and the other way round it is near them. It is used as given."
        )
    return replace(coordinates, notes=(*coordinates.notes, *sentences))


def _angle(cell: str) -> tuple[float, str] | None:
    """A cell's signed number, and the letter of its hemisphere if it has one."""
    text = cell.replace("−", "-").replace("–", "-").replace(",", ".")
    if (number := as_number(text)) is not None:
        return number, ""
    if not (match := ANGLE.fullmatch(text)) or (match[1] and match[6]):
        return None
    hemisphere, (degrees, minutes, seconds) = (match[1] or match[6]).upper(), (float(match[i] or 0) for i in (3, 4, 5))
    if max(minutes, seconds) >= 60 or (match[2] == "-" and hemisphere in ("N", "E")):
        return None
    negative = match[2] == "-" or hemisphere in ("S", "W")
    return (-1 if negative else 1) * (degrees + minutes / 60 + seconds / 3600), hemisphere


def _ends_in_angles(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return len(filled) > 1 and all(_angle(cell) or cell in GAPS for cell in filled[-2:])


def _places(table: Table) -> tuple[Coordinates, dict[int, str], list[str]]:
    """Each row's place, what is wrong with the rows that have none, and what had to be assumed."""
    pairs = list(zip(table.columns[table.x], table.columns[table.y], strict=True))
    xy, faults, has_hemispheres = np.full((len(pairs), 2), np.nan), {}, False
    for row, cells in enumerate(pairs):
        first, second = map(_angle, cells)
        if first and second:  # a hemisphere says which is which, whatever the column
            exchanged = first[1] in ("N", "S") or second[1] in ("E", "W")
            if exchanged and (first[1] in ("E", "W") or second[1] in ("N", "S")):
                faults[row] = "name the hemispheres of one axis twice"
            else:
                xy[row] = (second[0], first[0]) if exchanged else (first[0], second[0])
            has_hemispheres |= bool(first[1] or second[1])
        elif not GAPS.issuperset(cells):
            faults[row] = "lack one of the two numbers" if GAPS.intersection(cells) else "cannot be read as numbers"

    known, notes = np.isfinite(xy).all(1), []
    beyond = np.abs(xy[known]) > 90
    could_be_degrees = bool(2 * (np.abs(xy[known]) <= 360).all(1).sum() > known.sum())
    degrees = has_hemispheres or (could_be_degrees if table.degrees is None else table.degrees)
    if degrees and table.degrees is None and not has_hemispheres:
        latitude_first = beyond[:, 1].sum() > beyond[:, 0].sum()
        xy = xy[:, ::-1] if latitude_first else xy
        order = "latitude and longitude" if latitude_first else "longitude and latitude"
        notes.append(
            f"{table.name} has no headings for its coordinates, which were read as {order}, in that order. "
            'If that is wrong, head them "latitude" and "longitude", or "x" and "y".'
        )
    elif not degrees and could_be_degrees and not beyond.all(1).any():
        notes.append(
            'If x and y are degrees, head their columns "longitude" and "latitude" to get coasts and kilometres.'
        )
    if degrees:
        impossible = (np.abs(xy[:, 1]) > 90) | (xy[:, 0] < -180) | (xy[:, 0] > 360)
        swapped = impossible & (np.abs(xy[:, 0]) <= 90) & (np.abs(xy[:, 1]) <= 360)
        if 2 * swapped.sum() > known.sum():
            raise InputError(
                f"Latitude and longitude are swapped in {table.name}: {counted(int(swapped.sum()), 'latitude')} lie "
                "beyond ±90°. Exchange the two headings."
            )
        for wrong, cause in (
            (impossible, "are impossible as degrees"),
            (swapped, "have a latitude beyond ±90°, so the two may be swapped"),
            ((xy == 0).all(1), "are 0 and 0, which is taken to mean unknown"),
        ):
            faults |= dict.fromkeys(np.flatnonzero(wrong).tolist(), cause)
        xy[list(faults)] = np.nan
    return Coordinates(xy, degrees), faults, notes


def _rows_by_name(file: str, names: list[str], xy: NDArray[np.float64], keys: Sequence[str]) -> NDArray[np.intp]:
    """Each key's row of the table, or −1. Of several rows with one name, those with coordinates must agree."""
    wanted, row_of = set(map(tidy, keys)), dict[str, int]()
    for row, name in enumerate(names):
        earlier = row_of.setdefault(name, row)
        if np.isnan(xy[earlier]).any():
            row_of[name] = row
        elif name in wanted and np.isfinite(xy[row]).all() and (xy[row] != xy[earlier]).any():
            raise InputError(
                f"{file} gives {quoted(name)} two different places. Give each site one row, or each individual its ID."
            )
    return np.array([row_of.get(tidy(key), -1) for key in keys])


def _look_swapped(coordinates: Coordinates) -> NDArray[np.intp]:
    """The individuals whose site is far from all others, and would be near them with its two numbers exchanged."""
    places, site = coordinates.sites()
    count = len(places)
    if count < 4:
        return np.empty(0, np.intp)
    both, others = Coordinates(np.vstack([places, places[:, ::-1]])), np.arange(0, count, -(-count // MOST_COMPARED))
    second_nearest = np.empty(2 * count)  # so that two swapped sites do not vouch for each other
    for rows in np.array_split(np.arange(2 * count), -(-count // 100)):
        distances = both.separation(np.repeat(rows, len(others)), np.tile(others, len(rows)))[0].reshape(len(rows), -1)
        distances[rows[:, None] % count == others] = np.inf
        second_nearest[rows] = np.partition(distances, 1)[:, 1]
    given, exchanged = second_nearest.reshape(2, count)
    is_isolated = given > max(ISOLATED_KM, NEARER * np.median(given))
    doubtful = is_isolated & (given > NEARER * exchanged) & (np.abs(places[:, 0]) <= 90)
    return np.flatnonzero(doubtful[site] & (site >= 0))
