"""The ladder's rows in words: which groups each added cluster splits, and the verdict on the split."""

from typing import NamedTuple

from whichk.app.reports.check_words import place
from whichk.core.analysis import Analysis
from whichk.core.answer.ladder import Side, Step
from whichk.core.wording import listed

MOST_OF_GROUP = 0.75  # a side of a split is named after a group if it has this share of the group's members
LEAST_OF_SIDE = 0.2  # part of a group is named only if it makes up this share of its side
VERDICT_NOUNS = {"family": "a family", "linked region": "a linked region", "unknown": "cannot be told"}


class Rung(NamedTuple):
    """A row of the ladder, which describes the cluster that is added at one K."""

    k: int
    parts: str  # whom the step splits, such as "Pop 1 | Pop 2, Pop 3"
    share: float | None  # of all the structure that repeats, the fraction that this split holds
    fst: float | None  # between the split's two sides
    verdict: str


def ladder(analysis: Analysis) -> list[Rung]:
    """A row for each fitted K from 2 upward."""
    return [_rung(analysis, step) for step in analysis.answer.ladder] if analysis.answer else []


def _rung(analysis: Analysis, step: Step) -> Rung:
    small, large = step.sides
    parts = f"{_name_of_side(small, large)} | {_name_of_side(large, small)}"
    if step.verdict in ("family", "outliers"):
        parts = _name_of_side(small, large) + (f": {listed(small.members, 4)}" if small.members else "")
    elif step.region is not None and analysis.checks:
        parts = f"by genotype at {place(analysis.checks.regions[step.region])}"
    elif step.verdict == "noise" and not any(part.count >= MOST_OF_GROUP * part.size for part in small.parts):
        return Rung(step.k, "nobody in particular", None, None, "noise")
    fst = step.fst if step.verdict in ("repeats", "outliers", "unclear", "unknown") and step.fst > 0 else None
    return Rung(step.k, parts, step.share, fst, VERDICT_NOUNS.get(step.verdict, step.verdict))


def _name_of_side(side: Side, other: Side) -> str:
    """Name one side of a split after its groups, such as "North, 12 of South".

    A group is named without a count only if most of it is on this side and the other side does not name it too.
    """
    if not side.parts:
        return f"cluster {side.column + 1} ({side.size:,})"
    on_both_sides = {part.group for part in other.parts if part.count >= LEAST_OF_SIDE * other.size}
    whole_groups = [
        part.group for part in side.parts if part.count >= MOST_OF_GROUP * part.size and part.group not in on_both_sides
    ]
    partial_groups = [
        part for part in side.parts if part.group not in whole_groups and part.count >= LEAST_OF_SIDE * side.size
    ]
    if whole_groups[1:] and all(map(str.isdecimal, whole_groups)):  # bare numbers would read as counts
        return f"groups {listed(sorted(whole_groups, key=int), 10)}"
    names = [
        *map(_name_of_group, whole_groups),
        *(f"{part.count:,} of {_name_of_group(part.group)}" for part in partial_groups),
    ]
    return listed(names, 4) if names else f"{side.size:,} individuals of {len(side.parts):,} groups"


def _name_of_group(name: str) -> str:
    return f"group {name}" if name.isdigit() else name
