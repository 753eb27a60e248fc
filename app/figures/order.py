"""The one order of a result's groups and individuals, which the page, the report and the printed figure share."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from whichk.app.figures.content import BarRow
from whichk.app.figures.groups import Lineup, line_up
from whichk.core.analysis.comparison import Comparison
from whichk.core.analysis.diagnosis import group_means
from whichk.core.analysis.figure import FigureChoices
from whichk.core.analysis.placement import Placement
from whichk.core.analysis.result import Analysis
from whichk.core.analysis.store import Result
from whichk.core.runs import UNLABELLED

REFERENCES = "References"
MOST_OPTIMALLY_ORDERED = 400  # groups; finding the best order of a tree's leaves takes cubic time


def people(result: Result) -> tuple[Sequence[str], Sequence[str] | None]:
    """The individuals' IDs and groups. Placed individuals never share a group with references."""
    if isinstance(result, Comparison):
        return result.runs.samples, result.runs.labels
    samples, labels = result.cohort.samples, result.cohort.labels
    if isinstance(result, Analysis):
        return samples, labels
    labels = labels or (UNLABELLED,) * len(samples)
    if reference := result.reference:
        samples, labels = (
            reference.samples + samples,
            (reference.labels or ("references",) * len(reference.samples)) + labels,
        )
    pairs = list(zip(labels, are_references(result), strict=True))
    reference_groups = {label for label, is_reference in pairs if is_reference}
    return samples, [
        label if is_reference or label not in reference_groups else f"{label} (placed)" for label, is_reference in pairs
    ]


def are_references(result: Placement) -> NDArray[np.bool_]:
    """A mask of the references among `people(result)`."""
    return np.append(np.ones(len(result.reference.samples) if result.reference else 0, bool), result.fixed)


def sides(result: Result) -> dict[str, str]:
    """For a result that places individuals among references, whether each group is "References" or "Placed"."""
    if not isinstance(result, Placement):
        return {}
    pairs = zip(people(result)[1] or (), are_references(result), strict=True)
    return {label: REFERENCES if is_reference else "Placed" for label, is_reference in pairs}


def all_rows(result: Result) -> dict[int, list[BarRow]]:
    """For each K, a row of bars for its fit or for each of its modes. Individuals are in the order of the data."""
    rows = {}
    if not isinstance(result, Comparison):
        reference = result.reference if isinstance(result, Placement) else None
        for k, fit in result.fits.items():
            q, ends = fit.q, result.intervals.get(k)
            if reference:  # a projection takes its references as given
                q, ends = (
                    np.vstack([reference.q[k], q]),
                    ends and (np.vstack([reference.q[k], ends[0]]), np.vstack([reference.q[k], ends[1]])),
                )
            method = " (ML)" * (isinstance(result, Analysis) and k in result.stand_ins)
            rows[k] = [BarRow(f"K = {k}{method}", q, fit.clusters, k=k, interval=ends)]
        return rows
    for k, modes in result.modes.items():
        total = sum(len(mode.runs) for mode in modes)
        run_counts = [f"\n{len(mode.runs)}/{total} runs" * (total > 1) for mode in modes]
        rows[k] = [
            BarRow(f"K = {k}{run_count}", mode.q, range(k), k=k)
            for mode, run_count in zip(modes, run_counts, strict=True)
        ]
    return rows


def drawn_ks(result: Result, choices: FigureChoices) -> Sequence[int]:
    """The Ks that the figure draws: the chosen ones, or else all from 2 upward."""
    return choices.k or [k for k in all_rows(result) if k > 1] or [1]


def supported(result: Result, ks: Sequence[int]) -> list[int]:
    """The Ks up to the answer, or up to a later step of the ladder that repeats. Larger Ks add clusters of noise."""
    if isinstance(result, Placement):
        return [k for k in ks if k <= result.k]
    if not (isinstance(result, Analysis) and result.answer and result.answer.k):
        return list(ks)
    repeating = [step.k for step in result.answer.ladder if step.verdict == "repeats"]
    return [k for k in ks if k <= max([result.answer.k, *repeating])]


def sorting_k(result: Result, choices: FigureChoices) -> int:
    """The K by whose ancestry the individuals of a group are sorted."""
    ks = drawn_ks(result, choices)
    return max(supported(result, ks), default=ks[0])


def lineup_of(result: Result, choices: FigureChoices) -> Lineup:
    """The order of the individuals that the choices ask for. Its `order` holds indices into `people(result)`."""
    rows, (samples, labels), side = all_rows(result), people(result), sides(result)
    shown = [i for i in range(len(samples)) if choices.references or not labels or side.get(labels[i]) != REFERENCES]
    if choices.sort == "name":
        shown.sort(key=lambda i: natural(samples[i]))
    if labels:
        place = {name: i for i, name in enumerate(group_order(result, choices))}
        shown.sort(key=lambda i: place[labels[i]])
    q = rows[sorting_k(result, choices)][0].q[shown] if rows and choices.sort == "ancestry" else None
    lineup = line_up([samples[i] for i in shown], labels and [labels[i] for i in shown], q, last=None)
    return replace(lineup, order=np.array(shown)[lineup.order])


def screen_lineup(result: Result) -> Lineup:
    """The order of individuals on screen: everybody, with the groups in the order of the result's figure."""
    return lineup_of(result, FigureChoices(order=result.figure.order, regions=result.figure.regions))


def group_order(result: Result, choices: FigureChoices) -> list[str]:
    """The groups that the chosen order names, and then the rest, with similar groups together and regions whole.

    Similarity is judged on every fitted K, so that no row of bars scatters a cluster's groups, whichever rows are
    drawn.
    """
    rows, labels, region = all_rows(result), people(result)[1] or (), dict(choices.regions)
    groups = dict.fromkeys(labels)
    rest = [name for name in groups if name not in choices.order and name != UNLABELLED]
    has_structure = max(supported(result, list(rows)), default=1) > 1
    if has_structure and 2 < len(rest) <= 10 * MOST_OPTIMALLY_ORDERED:
        means = group_means(np.hstack([modes[0].q for modes in rows.values()]), labels)
        rest = [rest[i] for i in _order_by_ancestry(np.array([means[name] for name in rest]))]
    places: dict[str, list[int]] = {}
    for place, name in enumerate(rest):
        places.setdefault(region.get(name, ""), []).append(place)
    middles = {name: (not name, np.mean(each), name) for name, each in places.items()}
    rest.sort(key=lambda name: middles[region.get(name, "")])
    names = [name for name in dict.fromkeys([*choices.order, *rest, UNLABELLED]) if name in groups]
    side = {} if choices.order else sides(result)
    return sorted(names, key=lambda name: side.get(name) != REFERENCES)


def _order_by_ancestry(means: NDArray[np.floating]) -> NDArray[np.intp]:
    """The leaves of an average-linkage tree of the groups' mean ancestries (groups × clusters), from left to right."""
    from scipy.cluster import hierarchy  # a fit without groups need not wait for its import

    tree = hierarchy.linkage(means, "average", "cityblock", optimal_ordering=len(means) <= MOST_OPTIMALLY_ORDERED)
    leaves = hierarchy.leaves_list(tree)
    return leaves if leaves[0] < leaves[-1] else leaves[::-1]


def natural(name: str) -> list[str | int]:
    """A sorting key by which ind2 comes before ind10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d{1,99})", name.casefold()))]
