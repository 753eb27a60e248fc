"""Individuals along an axis, gathered by group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whichk.app.figures.palette import MARKERS, colour
from whichk.core.runs import UNLABELLED


@dataclass(frozen=True, eq=False)
class Lineup:
    """The order in which individuals are drawn, and their groups."""

    order: NDArray[np.intp]  # the rows of the data, from left to right
    samples: list[str]  # the individuals' IDs, from left to right
    group: NDArray[np.intp]  # each individual's index into `names`, from left to right
    names: list[str]  # of the groups
    colours: list[str]  # of the groups

    @property
    def edges(self) -> NDArray[np.intp]:
        """The number of individuals before each group, and then the total."""
        return np.concatenate([[0], np.cumsum(np.bincount(self.group))])

    @property
    def labels(self) -> list[str]:
        """Each individual's group, as a tooltip names it."""
        return [self.names[g] or "–" for g in self.group]

    def of(self, rows: NDArray[np.intp]) -> "Lineup":
        """The lineup of only these rows of the data, in the same order. Its `order` holds indices into `rows`."""
        place = np.full(len(self.order), -1)
        place[rows] = np.arange(len(rows))
        positions = np.flatnonzero(place[self.order] >= 0)
        groups, group = np.unique(self.group[positions], return_inverse=True)
        names, colours = [self.names[g] for g in groups], [self.colours[g] for g in groups]
        return Lineup(place[self.order[positions]], [self.samples[i] for i in positions], group, names, colours)

    def marks(self) -> list[tuple[str, str]]:
        """Each group's colour and marker."""
        return [(tint, MARKERS[g % len(MARKERS)]) for g, tint in enumerate(self.colours)]


def line_up(
    samples: Sequence[str],
    labels: Sequence[str] | None,
    q: NDArray[np.floating] | None = None,
    colours: Mapping[str, str] | None = None,
    *,
    last: str | None = UNLABELLED,
) -> Lineup:
    """Groups come in the order of their first members, except that the group named `last` comes at the end.

    If `q` is given, the individuals of each group are sorted by their main cluster, and then by their ancestry from it.
    """
    labels = labels or [""] * len(samples)
    index = {name: g for g, name in enumerate(sorted(dict.fromkeys(labels), key=lambda name: name == last))}
    group = np.array([index[label] for label in labels])
    if q is None:
        order = np.argsort(group, kind="stable")
    else:
        main = q.argmax(1)
        group_totals = np.zeros((len(index), q.shape[1]))
        np.add.at(group_totals, group, q)
        order = np.lexsort((-q.max(1), main, -group_totals[group, main], group))
    group_colours = [(colours or {}).get(name, colour(g)) for name, g in index.items()]
    return Lineup(order, [samples[i] for i in order], group[order], list(index), group_colours)
