"""Structure within structure: some groups or individuals of a cohort, to be fitted by themselves."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.genotypes import Genotypes
from whichk.core.errors import InputError
from whichk.core.io.columns import GROUP_NAMES, ID_NAMES, plain
from whichk.core.io.text import tidy, unguarded
from whichk.core.wording import counted, joined, listed, quoted

HEADINGS = {*ID_NAMES, *GROUP_NAMES, "fid"}


@dataclass(frozen=True)
class Subset:
    """The part of a cohort that was fitted by itself."""

    part: str  # such as "the groups A and B", or "cluster 2 of K = 3"
    n_samples: int  # individuals in that part, before the filters
    n_whole: int  # individuals in the whole cohort


def keep_named(data: Genotypes, lines: Sequence[str], part: str = "") -> tuple[Genotypes, Subset | None]:
    """The genotypes of the groups and individuals that `lines` name, and a record of that subset.

    If `part` describes the subset, each line is an ID exactly as the data have it. Without `lines`, everybody stays.
    """
    if not lines:
        return data, None
    groups, people = ([], list(lines)) if part else _resolve(data, lines)
    if part and (unknown := sorted(set(people) - {*data.samples, *(each.sample for each in data.removed)})):
        raise InputError(f"The data lack {counted(len(unknown), 'individual')} of {part}: {listed(unknown)}.")
    rows = _among(data.samples, people) | _among(data.labels or [""] * data.n_samples, groups)
    named = [groups_as_part(groups)] if groups else []
    named += [counted(len(people), "named individual")] if people else []
    subset = Subset(part or " and ".join(named), int(rows.sum()), data.n_samples)
    if subset.n_samples < 2:
        raise InputError(f"Keeping {subset.part} leaves {counted(subset.n_samples, 'individual')}, too few to fit.")
    return replace(data.take(samples=rows), truth=None), subset


def groups_as_part(groups: Sequence[str]) -> str:
    """The groups in words, such as "the groups A and B"."""
    return f"the group{'s' if groups[1:] else ''} {listed(groups) if groups[6:] else joined(groups)}"


def groups_named(data: Genotypes, names: Iterable[str]) -> list[str]:
    """The labels that these names stand for, in their order."""
    groups, people = _resolve(data, list(names), people=False)
    assert not people
    return groups


def _among(values: Sequence[str], wanted: Iterable[str]) -> NDArray[np.bool_]:
    wanted = set(wanted)
    return np.array([value in wanted for value in values])


class _Names:
    """Finds a name as it is spelt, or else whatever its case, if that leaves no doubt."""

    def __init__(self, names: Iterable[str]) -> None:
        self.exact = {tidy(name): name for name in names}
        self.folded: dict[str, str | None] = {}
        for spelt, name in self.exact.items():
            self.folded[spelt.casefold()] = None if spelt.casefold() in self.folded else name

    def __call__(self, cell: str) -> str | None:
        return self.exact.get(cell) or self.exact.get(unguarded(cell)) or self.folded.get(cell.casefold())


def _resolve(data: Genotypes, lines: Sequence[str], *, people: bool = True) -> tuple[list[str], list[str]]:
    """The groups and the IDs that `lines` name. Without `people`, only groups are accepted.

    A line is a name, a list of names, or a table's row about one individual, such as PLINK's.
    """
    group = _Names(data.labels or ())
    person = _Names([*data.samples, *(each.sample for each in data.removed)] if people else ())

    def known(cell: str) -> bool:
        return bool(group(cell) or person(cell))

    def words(part: str) -> list[str]:
        first, _, rest = part.partition(" ")
        if known(part) or not any(map(known, [rest, *part.split()])):
            return [part]
        return [first, rest] if known(rest) else part.split()

    def cells(line: str) -> list[str]:
        if known(whole := tidy(line).strip("\"' ")) or known(whole := tidy(line)):
            return [whole]
        line = re.split(r"(?:^|\s)#", line)[0]
        parts = [tidy(part).strip('" ') for part in re.split("[\t,;]", line)]
        return [cell for part in parts for cell in words(part) if cell]

    rows = [row for row in map(cells, lines) if row]
    if (
        rows
        and not any(map(known, rows[0]))
        and HEADINGS & {plain(word) for cell in rows[0] for word in (cell, *cell.split())}
    ):
        rows = rows[1:]
    if len(rows) > 1 and len(set(map(len, rows))) == 1 and len(rows[0]) > 1:
        hits = [len({*filter(None, map(person, column))}) for column in zip(*rows, strict=True)]
        if max(hits) and (min(hits) < len(rows) or all(len(row) == 2 and row[0].isdecimal() for row in rows)):
            column = max(range(len(hits)), key=lambda c: (hits[c], c == 1))
            rows = [[row[column]] for row in rows]
    names = list(dict.fromkeys(cell for row in rows for cell in row))
    if not names:
        raise InputError("The list of names is empty.")
    if unknown := [name for name in names if not known(name)]:
        raise InputError(_refusal(unknown, data, people))
    # Where groups and individuals are both numbered, a list is of groups only if all its names can be.
    as_people = all(map(person, names)) and not all(map(group, names))
    groups = [] if as_people else [*dict.fromkeys(filter(None, map(group, names)))]
    return groups, [*dict.fromkeys(person(name) or "" for name in names if as_people or not group(name))]


def _refusal(unknown: list[str], data: Genotypes, people: bool) -> str:
    """The error message for names that the data lack."""
    groups = list(dict.fromkeys(data.labels or ()))
    close = get_close_matches(unknown[0], [*groups, *(data.samples if people else ())], 1, 0.75)
    return (
        f"The data have no group{' or individual' if people else ''} called {listed([*map(quoted, unknown)])}. "
        + (f"Did you mean {quoted(close[0])}? " if close else "")
        + (f"Their groups are {listed(groups, 12)}." if groups else "They have no labels.")
    )
