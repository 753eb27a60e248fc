"""Reads the figure's lists as people type them, in a file or in a box: orders of groups, colours, regions and Ks."""

import csv
import re
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches

from matplotlib import colors

from whichk.core.errors import InputError
from whichk.core.io.columns import GROUP_NAMES, plain
from whichk.core.io.text import as_number, tidy, unguarded
from whichk.core.wording import listed, quoted

RANKS = ("order", "rank", "position")
REGIONS = ("region", "superpop", "superpopulation", "continent")
HEADINGS = {*GROUP_NAMES, *RANKS, *REGIONS, *("groups", "regions", "clusters", "name", "id", "sample", "x", "k", "hex")}
HEADINGS |= {"colour", "colours", "color", "colors"}
COMMENT = re.compile(r"#(?!\w*\d\w*([,;]|$))")  # a mistyped hex code is not taken for a comment
CLUSTER = re.compile(r"(?i)(?:cluster|k|q|v)?[ _]?(\d+)[.)]?")
RGB = re.compile(r"(?i)(?:rgb\s*\()?\b(\d{1,3})[,; \t]+(\d{1,3})[,; \t]+(\d{1,3})\)?[,;\s]*$")

Pairs = list[tuple[str, str]]


class Groups:
    """Finds a result's groups by typed names. Case and underscores are ignored, unless they tell two groups apart."""

    def __init__(self, labels: Iterable[str] | None) -> None:
        self.names = list(dict.fromkeys(labels or ()))
        alike: dict[str, list[str]] = {}
        for name in self.names:
            alike.setdefault(_loose(name), []).append(name)
        self._exact = {tidy(name): name for name in self.names}
        self._loose = {key: names[0] for key, names in alike.items() if len(names) == 1}

    def find(self, text: str) -> str | None:
        """The group that a text names, if any."""
        spellings = (tidy(text), unguarded(tidy(text)), tidy(text).strip("\"'“”‘’"))
        return next(filter(None, (self._exact.get(s) or self._loose.get(_loose(s)) for s in spellings)), None)

    def guess(self, text: str) -> str | None:
        """The group whose name a mistyped text is most like, if any is close."""
        return next((self._loose[key] for key in get_close_matches(_loose(text), self._loose, 1, 0.65)), None)

    def known(self, texts: Sequence[str], where: str) -> list[str]:
        """Each text's group, or an InputError that names those without one."""
        if unknown := list(dict.fromkeys(text for text in texts if not self.find(text))):
            if not self.names:
                raise InputError(f"{where} names {quoted(unknown[0])}, but this result has no labels.")
            named = [
                quoted(text) + (f" (did you mean {guess}?)" if (guess := self.guess(text)) else "")
                for text in unknown[:5]
            ]
            verb = "is no group" if len(unknown) == 1 else "are no groups"
            raise InputError(
                f"{where} names {listed(named + unknown[5:])}, which {verb} of this result. "
                f"Its groups are {listed(self.names, 12)}."
            )
        return [self.find(text) or "" for text in texts]

    def split(self, text: str) -> list[str]:
        """Split a text at its spaces, except those within a group's name."""
        words, pieces = text.split(), []
        while words:
            count = next((n for n in range(min(len(words), 20), 1, -1) if self.find(" ".join(words[:n]))), 1)
            pieces.append(" ".join(words[:count]))
            words = words[count:]
        return pieces


def _loose(name: str) -> str:
    return tidy(name.replace("_", " ")).casefold()


def as_colour(text: str) -> str | None:
    """The hex code of a colour that is given by code or by name, or None.

    Names are those of CSS, of Matplotlib and of the xkcd survey, which together have most of DISTRUCT's.
    """
    text = _loose(text).strip("\"'“”‘’")
    if re.fullmatch(r"#[0-9a-f]{3}|#?[0-9a-f]{6}(ff)?", text):
        return colors.to_hex("#" + text.lstrip("#"))
    names = colors.get_named_colors_mapping()
    spellings = (text.replace(" ", ""), f"xkcd:{text}")
    return next((colors.to_hex(names[each]) for each in spellings if len(text) > 1 and each in names), None)


def _rows(
    lines: Iterable[str], groups: Groups, is_known: Callable[[str], object], where: str, notes: list[str]
) -> tuple[list[str], list[list[str]]]:
    """The header, if any, and each line's cells. `is_known` says whether a cell is a name or a colour."""
    rows = []
    for line in lines:
        whole = line.strip(" \t,;")
        if not whole or (COMMENT.match(whole) and not is_known(re.split(r"[\s,;]", whole)[0]) and not is_known(whole)):
            continue
        if groups.find(whole):
            rows.append([whole])
            continue
        whole = re.sub(r"\s+#\s.*", "", whole)
        marks = [mark for mark in "\t;," if mark in re.sub(r'"[^"]*"', "", whole)]
        cells = next(csv.reader([whole], delimiter=marks[0] if marks else "\t", skipinitialspace=True), [])
        for i in reversed(range(1, len(cells))):  # a name may hold a comma
            if name := groups.find(f"{cells[i - 1]}, {cells[i]}") or groups.find(f"{cells[i - 1]},{cells[i]}"):
                cells[i - 1 : i + 1] = [name]
        if cells := [tidy(cell) for cell in cells if cell.strip()]:
            rows.append(cells)

    def is_heading(cells: list[str]) -> bool:
        words = " ".join(cells).split()
        return any(plain(cell) in HEADINGS for cell in cells) or all(plain(word) in HEADINGS for word in words)

    def is_title(cells: list[str]) -> bool:
        words = list(map(plain, cells[0].split()))
        return len(cells) == 1 and (len(words) > 3 or not HEADINGS.isdisjoint(words)) and not groups.guess(cells[0])

    start = next((i for i, row in enumerate(rows) if any(is_known(w) for c in row for w in (c, *groups.split(c)))), 0)
    header_end = max((i + 1 for i in range(start) if is_heading(rows[i])), default=0)
    top = rows[: header_end or start * all(map(is_title, rows[:start]))]
    if titles := [quoted(" ".join(row)) for row in (top[:-1] if header_end else top)]:
        notes.append(f"Passed over {listed(titles)} at the top of {where}.")
    header = [] if not header_end else top[-1] if len(top[-1]) > 1 else top[-1][0].split()
    return list(map(plain, header)), rows[len(top) :]


def read_order(lines: Iterable[str], groups: Groups, where: str, notes: list[str]) -> list[str]:
    """The groups in the order in which they are listed, on one line or on many.

    Lines may be numbered, and may have further columns.
    """
    header, rows = _rows(lines, groups, groups.find, where, notes)

    def parts(cell: str) -> list[str]:
        pieces = groups.split(cell)
        fits = any(map(groups.find, pieces)) and all(groups.find(each) or _is_number(each) for each in pieces)
        return pieces if fits else [cell]

    halves = [groups.split(row[0])[:2] for row in rows if len(row) == 1]
    if len(halves) == len(rows) > 1 and all(groups.find(each[0]) and not groups.find(each[-1]) for each in halves):
        rows = halves  # a second column, after spaces
    rows = [[part for cell in row for part in parts(cell)] for row in rows]
    if len(header) > 1 and max(map(len, rows), default=0) == len(header):
        rows = [row + [""] * (len(header) - len(row)) for row in rows]
    width = min(map(len, rows), default=0)
    hits = [len({groups.find(row[c]) for row in rows} - {None}) for c in range(width)]
    if len(rows) < 2 or width < 2 or sum(map(bool, hits)) == width > len(header):
        return groups.known([cell for row in rows for cell in row], where)
    ranked = [c for c in range(width) if c < len(header) and header[c] in RANKS]
    column = max(range(width), key=lambda c: (c not in ranked, hits[c]))
    names = groups.known([row[column] or row[0] for row in rows], where)
    # Without a header, numbers before the names are DISTRUCT's codes, and those after them may be the groups' sizes.
    for c in ranked or range(column + 1, width * (not header)):
        ranks = [as_number(row[c].replace(",", ".")) for row in rows]
        if ranked and None in ranks:
            raise InputError(f"{where} gives {names[ranks.index(None)]} no number in its column {header[c]!r}.")
        if ranked or set(ranks) == set(range(1, len(rows) + 1)):
            notes.append(f"The groups are in the order of the numbers in column {c + 1} of {where}.")
            return [names[i] for i in sorted(range(len(rows)), key=lambda i: ranks[i] or 0)]
    return list(dict.fromkeys(names))


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"\d+[.):]?|[-*•]", text))


def read_colours(lines: Iterable[str], groups: Groups, where: str, notes: list[str]) -> Pairs:
    """Colours in the clusters' order, or each after a cluster's number or a group's name."""

    def to_hex(match: re.Match[str]) -> str:
        shades = list(map(int, match.groups()))
        return match[0] if max(shades) > 255 else "#{:02x}{:02x}{:02x}".format(*shades)

    def is_known(text: str) -> str | None:
        return as_colour(text) or groups.find(text)

    pairs: Pairs = []
    rows = _rows((RGB.sub(to_hex, line) for line in lines), groups, is_known, where, notes)[1]
    for row in rows:
        if len(row) == 1 and not as_colour(row[0]):
            words = [word for word in re.split(r"\s*(?<!tab)[:=]\s*|\s+", row[0]) if word]
            cut = next((i for i in range(1, len(words)) if as_colour(" ".join(words[i:]))), len(words) - 1)
            halves = [" ".join(words[:cut]), " ".join(words[cut:])]
            row = words if all(map(as_colour, words)) else list(filter(None, halves))
        if len(row) > 1 and not as_colour(row[-1]) and (as_colour(row[0]) and groups.find(row[-1])):
            row = row[::-1]
        if len(row) > 1 and (groups.find(row[0]) or not as_colour(row[0])):
            number = None if groups.find(row[0]) else CLUSTER.fullmatch(row[0])
            pairs.append((number[1] if number else row[0], next(filter(as_colour, row[1:]), row[-1])))
        else:
            pairs += [(str(place), cell) for place, cell in enumerate(row, len(pairs) + 1)]
    return checked_colours(pairs, groups, where)


def checked_colours(pairs: Sequence[tuple[str, str]], groups: Groups, where: str) -> Pairs:
    if unknown := [quoted(text) for _, text in pairs if not as_colour(text)]:
        raise InputError(
            f"{where} has {listed(unknown)} where a colour must be: a name such as steelblue, or a code like #4682b4."
        )
    groups.known([key for key, _ in pairs if not key.isdecimal()], where)
    if any(key.isdecimal() and not int(key) for key, _ in pairs):
        raise InputError(f"{where} colours cluster 0, but clusters are numbered from 1.")
    checked = [(key if key.isdecimal() else groups.find(key) or "", as_colour(text) or "") for key, text in pairs]
    return unambiguous(checked, where, "colours")


def read_regions(lines: Iterable[str], groups: Groups, where: str, notes: list[str]) -> Pairs:
    """A group and its region on each line, perhaps among other columns; or "Region: group, group"."""
    header, rows = _rows(lines, groups, groups.find, where, notes)
    pairs: Pairs = []
    for row in rows:
        head, colon, rest = row[0].partition(":")
        if colon and not groups.find(row[0]) and groups.find(rest) and not groups.find(head):
            pairs += [(name, head.strip()) for name in (rest.strip(), *row[1:])]
            continue
        if len(row) == 1 and not groups.find(row[0]):
            parts = [head, rest.strip()] if colon and groups.find(head) else groups.split(row[0])
            cut = next((i for i, part in enumerate(parts) if groups.find(part)), 0)
            row = list(filter(None, [" ".join(parts[:cut]), parts[cut], " ".join(parts[cut + 1 :])]))
        region_column = next((c for c, name in enumerate(header) if name in REGIONS and len(header) == len(row)), None)
        group_column = next(
            (c for c, cell in enumerate(row) if groups.find(cell) and c != region_column), max(len(row) - 2, 0)
        )
        region = row[
            region_column if region_column is not None else group_column + 1 if group_column + 1 < len(row) else 0
        ]
        pairs.append((row[group_column], unguarded(region).strip('"') if len(row) > 1 else ""))
    return checked_regions(pairs, groups, where)


def checked_regions(pairs: Sequence[tuple[str, str]], groups: Groups, where: str) -> Pairs:
    names = groups.known([name for name, _ in pairs], where)
    checked = [(name, region) for name, (_, region) in zip(names, pairs, strict=True) if region]
    if pairs and not checked:
        raise InputError(f"{where} holds no regions. Put each group's region after its name.")
    return unambiguous(checked, where, "regions")


def unambiguous(pairs: Pairs, where: str, what: str) -> Pairs:
    """The pairs without repeats, or an InputError if a group or a cluster is given two different values."""
    by_key: dict[str, str] = {}
    for key, value in pairs:
        if by_key.setdefault(key, value) != value:
            raise InputError(f"{where} gives {key} two {what}: {quoted(by_key[key])} and {quoted(value)}.")
    return list(by_key.items())


def read_ks(text: str) -> list[int]:
    """The Ks in a text such as "2-4, 7"."""
    ks: list[int] = []
    for word in filter(None, re.split(r"[\s,;]+", re.sub(r"\s*(-|–|:|\.\.+|to)\s*", "-", text.lower()))):
        span = re.fullmatch(r"(\d{1,3})(?:-(\d{1,3}))?", word)
        if span and int(span[1]) <= int(span[2] or span[1]):
            ks += range(int(span[1]), int(span[2] or span[1]) + 1)
        elif word != "all":
            raise InputError(f"K must be numbers or ranges, such as 3 or 2-4, not {quoted(word)}.")
    return ks
