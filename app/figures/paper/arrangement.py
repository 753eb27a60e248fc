"""From a result and the choices for its printed figure to rows of bars and their colours. Nothing here draws."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whichk.app.figures.clusters import by_cluster
from whichk.app.figures.content import BarRow
from whichk.app.figures.groups import Lineup
from whichk.app.figures.order import all_rows, drawn_ks, group_order, lineup_of, people
from whichk.app.figures.palette import PALETTE, colour
from whichk.app.figures.paper import lists
from whichk.app.figures.paper.cluster_names import checked_cluster_names, read_cluster_names
from whichk.core.analysis.figure import FIGURE_SPECS, FigureChoices
from whichk.core.analysis.result import Analysis
from whichk.core.analysis.store import Result
from whichk.core.errors import InputError
from whichk.core.io.text import read_lines
from whichk.core.runs import UNLABELLED
from whichk.core.wording import counted, joined, listed

READERS = {
    "order": lists.read_order,
    "colours": lists.read_colours,
    "regions": lists.read_regions,
    "cluster_names": read_cluster_names,
}


def chosen(result: Result | None, start: FigureChoices, changes: Mapping[str, Any], notes: list[str]) -> FigureChoices:
    """The choices `start` with these changes. A list may be given as the path of a file, and `k` as text like "2-4"."""
    if unknown := [name for name in changes if name not in FIGURE_SPECS]:
        raise InputError(f"A figure has no choice called {listed(unknown)}. It has {joined(FIGURE_SPECS)}.")
    groups, read = lists.Groups(people(result)[1] if result else None), dict(changes)
    for name, value in changes.items():
        if name in READERS and isinstance(value, str | PathLike):
            lines = (line for _, line in read_lines(Path(value)))
            read[name] = READERS[name](lines, groups, Path(value).name, notes)
        elif name == "k" and isinstance(value, str):
            read[name] = lists.read_ks(value)
    choices = replace(start, **read)
    return replace(
        choices,
        outgroup=groups.known([choices.outgroup], "The outgroup")[0] if choices.outgroup else None,
        order=tuple(dict.fromkeys(groups.known(choices.order, "The order"))),
        colours=tuple(lists.checked_colours(choices.colours, groups, "The list of colours")),
        regions=tuple(lists.checked_regions(choices.regions, groups, "The list of regions")),
        cluster_names=tuple(checked_cluster_names(choices.cluster_names, groups, "The list of clusters' names")),
    )


def saved_choices(result: Result, notes: list[str]) -> FigureChoices:
    """The choices saved with a result, without any groups or Ks that new labels or another fit have removed."""
    saved, names, ks = result.figure, set(people(result)[1] or ()), all_rows(result)
    valid = replace(
        saved,
        k=tuple(k for k in saved.k if k in ks),
        outgroup=saved.outgroup if saved.outgroup in names else None,
        pc_k=saved.pc_k if saved.pc_k in ks else None,
        order=tuple(name for name in saved.order if name in names),
        colours=tuple(pair for pair in saved.colours if pair[0] in names or pair[0].isdecimal()),
        regions=tuple(pair for pair in saved.regions if pair[0] in names),
        cluster_names=tuple(pair for pair in saved.cluster_names if pair[0] in names or pair[0].isdecimal()),
    )
    keys = [*saved.order, *(key for key, _ in saved.regions)]
    keys += [key for key, _ in (*saved.colours, *saved.cluster_names) if not key.isdecimal()]
    outdated = [f"K = {k}" for k in saved.k if k not in ks] + [
        name for name in dict.fromkeys(keys) if name not in names
    ]
    if outdated:
        notes.append(f"The figure's earlier choices name {listed(outdated)}, which this result lacks.")
    return valid


def arrange(result: Result, choices: FigureChoices, notes: list[str]) -> tuple[list[BarRow], Lineup]:
    """The rows of bars that the choices ask for, and the order of their individuals."""
    by_k = all_rows(result)
    if not by_k:
        raise InputError("This result holds no ancestry proportions, so it has no ancestry figure.")
    if lacking := [k for k in choices.k if k not in by_k]:
        raise InputError(f"This result has no K = {joined(lacking)}. It has K = {joined(by_k)}.")
    ks = drawn_ks(result, choices)
    rows = [row for k in ks for row in by_k[k][: choices.modes]]
    if rare := [f"{counted(len(rest), 'mode')} at K = {k}" for k in ks if (rest := by_k[k][choices.modes :])]:
        notes.append(f"Rarer modes are not drawn: {joined(rare)}.")
    if isinstance(result, Analysis) and set(result.stand_ins) & set(ks):
        notes.append("The rows marked ML are maximum-likelihood fits, since the chains were stopped before their Ks.")
    groups = group_order(result, choices) if choices.order else []
    if left_out := [name for name in groups if name not in choices.order and name != UNLABELLED]:
        verb = "follows" if len(left_out) == 1 else "follow"
        notes.append(f"The order leaves out {listed(left_out)}, which {verb} the rest.")
    lineup = lineup_of(result, choices)
    return [_in_order(row, lineup.order) for row in rows], lineup


def _in_order(row: BarRow, order: NDArray[np.intp]) -> BarRow:
    """The row with its individuals in this order, and its clusters sorted by number.

    A colour then keeps its place in the stack from row to row.
    """
    cells = np.ix_(order, np.argsort(row.clusters))
    interval = row.interval and (row.interval[0][cells], row.interval[1][cells])
    return row._replace(q=row.q[cells], clusters=sorted(row.clusters), interval=interval)


def cluster_colours(result: Result, choices: FigureChoices, notes: list[str]) -> dict[int, str]:
    """Every cluster's colour, by its number from 0."""
    numbers = (number for modes in all_rows(result).values() for number in modes[0].clusters)
    return filled(by_cluster(result, choices.colours, choices, "colour", notes), numbers)


def filled(chosen_colours: Mapping[int, str], clusters: Iterable[int]) -> dict[int, str]:
    """A colour for every cluster. A cluster without a chosen colour keeps its screen colour, unless that is taken."""
    colours, numbers = dict(chosen_colours), sorted(set(clusters))
    spare = (colour(i) for i in count(len(numbers)) if i >= len(PALETTE) or colour(i) not in chosen_colours.values())
    for number in numbers:
        if number not in colours:
            colours[number] = next(spare) if colour(number) in chosen_colours.values() else colour(number)
    return colours
