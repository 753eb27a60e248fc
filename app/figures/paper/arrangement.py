"""From a result and the choices for it to rows of bars, an order of individuals, and colours. Nothing here draws."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.cluster import hierarchy

from whichk.app.figures.content import BarRow
from whichk.app.figures.groups import Lineup, line_up
from whichk.app.figures.palette import PALETTE, colour
from whichk.app.figures.paper import lists
from whichk.core.analysis.comparison import Comparison
from whichk.core.analysis.diagnosis import group_means
from whichk.core.analysis.figure import FIGURE_SPECS, FigureChoices
from whichk.core.analysis.placement import Placement
from whichk.core.analysis.result import Analysis
from whichk.core.analysis.store import Result
from whichk.core.errors import InputError
from whichk.core.io.text import read_lines
from whichk.core.runs import UNLABELLED
from whichk.core.wording import counted, joined, listed

REFERENCES = "References"
READERS = {"order": lists.read_order, "colours": lists.read_colours, "regions": lists.read_regions}
MOST_TO_POLISH = 400  # groups; finding the best order of a tree's leaves takes cubic time


def people(result: Result) -> tuple[Sequence[str], Sequence[str] | None]:
    """The individuals' IDs and groups. Placed individuals never share a group with references."""
    if isinstance(result, Comparison):
        return result.runs.samples, result.runs.labels
    samples, labels = result.cohort.samples, result.cohort.labels
    if isinstance(result, Analysis):
        return samples, labels
    labels = labels or (UNLABELLED,) * len(samples)
    if known := result.reference:
        samples, labels = known.samples + samples, (known.labels or ("references",) * len(known.samples)) + labels
    pairs = list(zip(labels, _are_references(result), strict=True))
    taken = {label for label, fixed in pairs if fixed}
    return samples, [label if fixed or label not in taken else f"{label} (placed)" for label, fixed in pairs]


def _are_references(result: Placement) -> NDArray[np.bool_]:
    return np.append(np.ones(len(result.reference.samples) if result.reference else 0, bool), result.fixed)


def sides(result: Result) -> dict[str, str]:
    """Where some were placed among references: each group's side, as a second level of labels."""
    if not isinstance(result, Placement):
        return {}
    pairs = zip(people(result)[1] or (), _are_references(result), strict=True)
    return {label: REFERENCES if fixed else "Placed" for label, fixed in pairs}


def chosen(result: Result | None, start: FigureChoices, changes: Mapping[str, Any], notes: list[str]) -> FigureChoices:
    """`start` with the changes, among which a list may be the path of a file, and `k` a text such as "2-4"."""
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
        order=tuple(dict.fromkeys(groups.known(choices.order, "The order"))),
        colours=tuple(lists.checked_colours(choices.colours, groups, "The list of colours")),
        regions=tuple(lists.checked_regions(choices.regions, groups, "The list of regions")),
    )


def saved_choices(result: Result, notes: list[str]) -> FigureChoices:
    """Those of the result, without what new labels or another fit have outdated."""
    saved, names, ks = result.figure, set(people(result)[1] or ()), all_rows(result)
    kept = replace(
        saved,
        k=tuple(k for k in saved.k if k in ks),
        pc_k=saved.pc_k if saved.pc_k in ks else None,
        order=tuple(name for name in saved.order if name in names),
        colours=tuple(pair for pair in saved.colours if pair[0] in names or pair[0].isdecimal()),
        regions=tuple(pair for pair in saved.regions if pair[0] in names),
    )
    keys = [*saved.order, *(key for key, _ in saved.regions), *(key for key, _ in saved.colours if not key.isdecimal())]
    gone = [f"K = {k}" for k in saved.k if k not in ks] + [name for name in dict.fromkeys(keys) if name not in names]
    if gone:
        notes.append(f"The figure's earlier choices name {listed(gone)}, which this result lacks.")
    return kept


def all_rows(result: Result) -> dict[int, list[BarRow]]:
    """For each K, its fit or its modes, in the order of the data."""
    rows = {}
    if not isinstance(result, Comparison):
        known = result.reference if isinstance(result, Placement) else None
        for k, fit in result.fits.items():
            q, ends = fit.q, result.intervals.get(k)
            if known:  # a projection takes its references as given
                q, ends = (
                    np.vstack([known.q[k], q]),
                    ends and (np.vstack([known.q[k], ends[0]]), np.vstack([known.q[k], ends[1]])),
                )
            rows[k] = [BarRow(f"K = {k}", q, fit.clusters, k=k, interval=ends)]
        return rows
    for k, modes in result.modes.items():
        total = sum(len(mode.runs) for mode in modes)
        shares = [f"\n{len(mode.runs)}/{total} runs" * (total > 1) for mode in modes]
        rows[k] = [BarRow(f"K = {k}{share}", mode.q, range(k), k=k) for mode, share in zip(modes, shares, strict=True)]
    return rows


def arrange(result: Result, choices: FigureChoices, notes: list[str]) -> tuple[list[BarRow], Lineup]:
    found, (samples, labels) = all_rows(result), people(result)
    if not found:
        raise InputError("This result holds no ancestry proportions, so it has no ancestry figure.")
    if lacking := [k for k in choices.k if k not in found]:
        raise InputError(f"This result has no K = {joined(lacking)}. It has K = {joined(found)}.")
    ks, telling = _ks(result, choices)
    rows = [row for k in ks for row in found[k][: choices.modes]]
    if rare := [f"{counted(len(rest), 'mode')} at K = {k}" for k in ks if (rest := found[k][choices.modes :])]:
        notes.append(f"Rarer modes are not drawn: {joined(rare)}.")

    side = sides(result)
    first = [i for i in range(len(samples)) if choices.references or not labels or side.get(labels[i]) != REFERENCES]
    if choices.sort == "name":
        first.sort(key=lambda i: lists.natural(samples[i]))
    if labels:
        names = group_order(np.hstack([_by_number(found[k][0]) for k in telling]), labels, choices, notes)
        if not choices.order:
            names.sort(key=lambda name: side.get(name) != REFERENCES)
        place = {name: i for i, name in enumerate(names)}
        first.sort(key=lambda i: place[labels[i]])
    q = found[telling[-1]][0].q[first] if choices.sort == "ancestry" else None
    lineup = line_up([samples[i] for i in first], labels and [labels[i] for i in first], q, last=None)
    lineup = replace(lineup, order=np.array(first)[lineup.order])
    return [_in_order(row, lineup.order) for row in rows], lineup


def _ks(result: Result, choices: FigureChoices) -> tuple[Sequence[int], Sequence[int]]:
    """Those that are drawn, and those of them to sort by: past what the data support, clusters are noise."""
    ks = choices.k or [k for k in all_rows(result) if k > 1] or [1]
    answer = (isinstance(result, Analysis) and result.answer and result.answer.k) or max(ks)
    if isinstance(result, Placement):
        answer = result.k
    return ks, [k for k in ks if k <= answer] or ks[:1]


def _by_number(row: BarRow) -> NDArray[np.floating]:
    return row.q[:, np.argsort(row.clusters)]


def _in_order(row: BarRow, order: NDArray[np.intp]) -> BarRow:
    """Clusters are stacked by their numbers, so that a colour keeps its place from row to row."""
    cells = np.ix_(order, np.argsort(row.clusters))
    interval = row.interval and (row.interval[0][cells], row.interval[1][cells])
    return row._replace(q=row.q[cells], clusters=sorted(row.clusters), interval=interval)


def group_order(q: NDArray[np.floating], labels: Sequence[str], choices: FigureChoices, notes: list[str]) -> list[str]:
    """The groups that the order names, then the rest with alike ones together and regions whole."""
    means, region = group_means(q, labels), dict(choices.regions)
    rest = [name for name in means if name not in choices.order and name != UNLABELLED]
    if 2 < len(rest) <= 10 * MOST_TO_POLISH:
        points = np.array([means[name] for name in rest])
        tree = hierarchy.linkage(points, "average", "cityblock", optimal_ordering=len(rest) <= MOST_TO_POLISH)
        leaves = hierarchy.leaves_list(tree)
        rest = [rest[i] for i in (leaves if leaves[0] < leaves[-1] else leaves[::-1])]
    places: dict[str, list[int]] = {}
    for place, name in enumerate(rest):
        places.setdefault(region.get(name, ""), []).append(place)
    middles = {name: (not name, np.mean(each), name) for name, each in places.items()}
    rest.sort(key=lambda name: middles[region.get(name, "")])
    if choices.order and rest:
        notes.append(
            f"The order leaves out {listed(rest)}, which {'follows' if len(rest) == 1 else 'follow'} the rest."
        )
    return list(dict.fromkeys([*choices.order, *rest, UNLABELLED]))


def cluster_colours(result: Result, choices: FigureChoices, notes: list[str]) -> dict[int, str]:
    """A group's colour goes to its main cluster, at the K that sorts, or at a later one that tells more apart."""
    rows, labels = [found[0] for found in all_rows(result).values()], people(result)[1]
    tints = {int(key) - 1: tint for key, tint in choices.colours if key.isdecimal()}
    if numbers := [key for key, _ in choices.colours if key.isdecimal() and key in (labels or ())]:
        notes.append(f"Among the colours, {listed(numbers)} are taken as clusters, not as the groups of those names.")
    if rows and labels and (named := {key: tint for key, tint in choices.colours if not key.isdecimal()}):

        def homes(row: BarRow) -> dict[str, int]:
            means = group_means(row.q, labels)
            return {
                name: row.clusters[int(means[name].argmax())] for name in sorted(named, key=lambda n: -means[n].max())
            }

        later = [row for row in rows if len(row.clusters) >= _ks(result, choices)[1][-1]] or rows
        found = max(map(homes, later), key=lambda each: len(set(each.values())))
        if unused := [name for name, home in found.items() if tints.setdefault(home, named[name]) != named[name]]:
            notes.append(f"The colours of {listed(unused)} are not used: another colour has their main cluster.")
    return filled(tints, (number for row in rows for number in row.clusters))


def filled(tints: Mapping[int, str], clusters: Iterable[int]) -> dict[int, str]:
    """Clusters without a colour keep that of the screen, unless another has taken it."""
    found, numbers = dict(tints), sorted(set(clusters))
    spare = (colour(i) for i in count(len(numbers)) if i >= len(PALETTE) or colour(i) not in tints.values())
    for number in numbers:
        if number not in found:
            found[number] = next(spare) if colour(number) in tints.values() else colour(number)
    return found
