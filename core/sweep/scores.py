"""Summaries of a sweep's rows: how often each criterion is right, and where it turns wrong.

A data set on which a criterion has no pick counts as neither right nor wrong. Only `needs` counts it as
wrong, since a study that gets no pick has not found K.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from whichk.core.choose import CRITERIA
from whichk.core.runtime.remember import remembered
from whichk.core.sweep.axes import AXES
from whichk.core.sweep.design import TRUE_K, Design, Setting, Values
from whichk.core.sweep.rows import Row, true_k
from whichk.core.sweep.turns import Interval, Tally, find_turns, reached, refutes

OUTCOMES = ("right", "too low", "too high", "no pick")
UNJUDGED = ("K = 1", "K = 2", "K > 2", "no pick")  # the outcomes where no K is true, as on a gradient
POWER = 0.9  # the chance of a right pick that a power analysis asks for

Picks = list[tuple[Setting, int | None]]


class Cell(NamedTuple):
    """A criterion's picks on the data sets that have been fitted at one point."""

    data_sets: Picks
    k: int | None  # the true K

    @property
    def picks(self) -> Counter[int]:
        return Counter(pick for _, pick in self.data_sets if pick is not None)

    @property
    def right(self) -> int:
        return self.picks[self.k or 0]

    @property
    def share(self) -> float:
        """The fraction of the picks that are right. NaN where there is no pick, or no true K."""
        return self.right / self.picks.total() if self.k and self.picks else math.nan


class Trend(NamedTuple):
    """Where a criterion is right and wrong on one line along the x axis."""

    counts: Counter[str]  # by outcome
    boundaries: tuple[Interval, ...] = ()  # none, one or two, the lower first
    starts_right: bool = True  # whether the picks are right below the first boundary
    is_split: bool = False  # no boundary is supported, but all right picks lie to one side of all wrong ones

    @property
    def picks(self) -> int:
        return self.counts.total() - self.counts["no pick"]


class Need(NamedTuple):
    """The number of loci L from which a criterion picks the true K nine times in ten, at one N.

    `kind` says how far the sweep bears that out:

    - "found": every L from `loci` up is enough.
    - "fewest": even the smallest L that was fitted is enough.
    - "seen": the Ls in `enough` were enough, but the line as a whole supports no estimate.
    - "not reached": no L that was fitted is enough.
    """

    n_samples: int
    kind: Literal["found", "fewest", "seen", "not reached"]
    loci: Interval
    fitted: tuple[int, ...]  # the values of L
    enough: tuple[int, ...]  # the values of L at which nine data sets in ten were right
    data_sets: int  # the data sets from `loci` up if the need is met, and otherwise those at the Ls in `enough`

    @property
    def is_met(self) -> bool:
        return self.kind in ("found", "fewest")

    @property
    def falls_short(self) -> bool:
        """Whether the most loci that were fitted are not enough."""
        return not self.is_met and self.fitted[-1] not in self.enough


@dataclass(frozen=True, eq=False)
class MapScores:
    """One criterion on one map of a sweep. The map's plots, table and sentences are all made from this."""

    design: Design
    held: Values  # the values of the settings that are not axes
    rows: Sequence[Row]  # the rows of this map
    criterion: str

    @property
    def k(self) -> int | None:
        return true_k(self.design.scenario)

    def of(self, criterion: str) -> "MapScores":
        """Another criterion on the same map."""
        return self if criterion == self.criterion else replace(self, criterion=criterion)

    @remembered
    def needs(self) -> list[Need]:
        return needs(self.rows, self.criterion)

    @remembered
    def cells(self) -> dict[tuple[float, float], Cell]:
        """The points that have a fitted data set, by their x and y. An adaptive sweep's may lie off the grid."""
        (x, y), design = self.design.axes, self.design
        data_sets = defaultdict(list)
        for setting, pick in sorted(picks_of(self.rows, self.criterion), key=lambda each: each[0]):
            place = design.place(setting, ())
            data_sets[setting.value(x) if design.adaptive else place[x], place[y]].append((setting, pick))
        return {point: Cell(own, self.k) for point, own in data_sets.items()}

    @remembered
    def trends(self) -> dict[float, Trend]:
        """The trend of each line that has a data set, by its y. There are none where no K is true."""
        lines: dict[float, list[tuple[float, str]]] = defaultdict(list)
        for (x, y), cell in self.cells.items() if self.k else ():
            lines[y] += [(x, outcome(pick, self.k)) for _, pick in cell.data_sets]
        return {y: _trend(self.design.axes[0], line) for y, line in sorted(lines.items())}


def _trend(axis_name: str, line: Sequence[tuple[float, str]]) -> Trend:
    axis, counts = AXES[axis_name], Counter(result for _, result in line)
    judged = [(axis.scaled(x), result == "right") for x, result in line if result != "no pick"]
    if not judged or not (turns := find_turns(Tally.of(*zip(*judged, strict=True)))):
        right, wrong = ([x for x, is_right in judged if is_right == wanted] for wanted in (True, False))
        return Trend(counts, is_split=bool(right and wrong) and (max(right) < min(wrong) or max(wrong) < min(right)))
    return Trend(counts, tuple(Interval(*map(axis.unscaled, each)) for each in turns.boundaries), turns.starts_right)


def map_scores(design: Design, rows: Iterable[Row], criterion: str) -> list[MapScores]:
    """A criterion's scores on each map: one for each combination of the settings that are not axes."""
    return [MapScores(design, held, own, criterion) for held, own in _grouped(design, rows, design.axes)]


def _grouped(design: Design, rows: Iterable[Row], without: Collection[str]) -> list[tuple[Values, list[Row]]]:
    """Each of `design.combinations(without)`, with its rows."""
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(design.place(row.setting, without).values())].append(row)
    return [(values, groups[tuple(values.values())]) for values in design.combinations(without)]


def outcomes(k: int | None) -> tuple[str, ...]:
    return OUTCOMES if k else UNJUDGED


def outcome(pick: int | None, k: int | None = TRUE_K) -> str:
    if pick is None:
        return "no pick"
    if k is None:
        return UNJUDGED[min(pick, 3) - 1]
    return "right" if pick == k else "too low" if pick < k else "too high"


def picks_of(rows: Iterable[Row], criterion: str) -> Picks:
    """Each data set's setting and the criterion's pick, for the rows to which the criterion was applied."""
    return [(row.setting, row.picks[criterion]) for row in rows if criterion in row.picks]


def scoreboard(rows: Sequence[Row], criteria: Iterable[str] | None = None) -> dict[str, Counter[str]]:
    """Each criterion's number of data sets with each outcome."""
    return {
        name: Counter(outcome(pick, true_k(setting.scenario)) for setting, pick in picks_of(rows, name))
        for name in (CRITERIA if criteria is None else criteria)
    }


def needs(rows: Sequence[Row], criterion: str) -> list[Need]:
    """The criterion's `Need` at each N at which it has a pick, from the smallest N up."""
    lines = defaultdict(list)
    for setting, pick in picks_of(rows, criterion):
        lines[setting.n_samples].append((setting.n_snps, outcome(pick, true_k(setting.scenario))))
    return [
        _need(n_samples, Tally.of([n_snps for n_snps, _ in line], [result == "right" for _, result in line]))
        for n_samples, line in sorted(lines.items())
        if any(result != "no pick" for _, result in line)
    ]


def _need(n_samples: int, tally: Tally) -> Need:
    """Estimate the L that is needed, with the chance of a right pick taken as logistic in log L.

    More loci can also harm, as where they are linked or reveal families. So the estimate stands only if the data sets
    from that L up bear it out.
    """
    fitted, right, wrong = map(np.array, tally)
    total = right + wrong
    loci = Interval(*map(math.exp, reached(tally._replace(places=tuple(np.log(fitted))), POWER)))
    enough, above = right / total >= POWER, fitted >= loci.at
    kind: Literal["found", "fewest", "seen", "not reached"] = "seen" if enough.any() else "not reached"
    if above.any() and right[above].sum() / total[above].sum() >= POWER:
        kind = kind if refutes(right[above], total[above], POWER) else "fewest" if above.all() else "found"
    data_sets = int(total[above if kind in ("found", "fewest") else enough].sum())
    return Need(n_samples, kind, loci, tuple(fitted.tolist()), tuple(fitted[enough].tolist()), data_sets)
