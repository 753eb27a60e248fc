"""Why ΔK picks what it does, as findings that a report can put into words."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture.results import Fit
from whichk.core.answer.answer import Answer
from whichk.core.choose import CRITERIA, Selection
from whichk.core.choose.populations import Hierarchy

Q = NDArray[np.floating]
Theorem = Literal["explains 2", "does not explain 2", "expects 2", "expects 3"]

ALIKE = 0.15  # two groups whose `ancestry_distance` is below this are not told apart
DISTINCT = 0.4  # two groups whose `ancestry_distance` is above this are clearly separated


@dataclass(frozen=True)
class Merger:
    """Groups to which ΔK's pick gives one ancestry."""

    groups: tuple[str, ...]
    parted_at: int  # the first K that tells some of them apart


@dataclass(frozen=True)
class Diagnosis:
    """What a reader should know about the criteria's picks."""

    mergers: tuple[Merger, ...]
    theorem: Theorem | None  # how ΔK's pick relates to the paper's Theorem 1, or None if that does not apply
    at_kmax: tuple[str, ...]  # the criteria that pick Kmax, and might go further
    unconverged: tuple[int, ...]


def diagnose(
    fits: Mapping[int, Fit],
    selection: Selection,
    labels: Sequence[str] | None,
    hierarchy: Hierarchy | None,
    answer: Answer | None,
) -> Diagnosis:
    pick, supported = selection.delta_k.pick, answer.k if answer else None
    qs = {k: fit.q for k, fit in fits.items() if k <= (supported or k)}
    lowest = [name for name in selection.choices if CRITERIA[name].wins == "lowest"]
    return Diagnosis(
        mergers(qs, pick, labels),
        _theorem(fits, pick, hierarchy, answer) if hierarchy and answer else None,
        tuple(name for name in lowest if selection.picks[name] == max(fits, default=0)),
        tuple(k for k, fit in fits.items() if not fit.converged),
    )


def _theorem(fits: Mapping[int, Fit], pick: int | None, tree: Hierarchy, answer: Answer) -> Theorem | None:
    """Theorem 1 applies only to three real populations, of which the fit at K = 2 merges the two closest."""
    real = answer.shape == "clusters" and all(step.verdict == "repeats" for step in answer.ladder[:2])
    if not real or answer.k != 3 or pick not in (2, 3):
        return None
    main = fits[3].q.argmax(1)
    means = [fits[2].q[main == column].mean(0) for column in (*tree.sisters, 3 - sum(tree.sisters))]
    if (
        ancestry_distance(means[0], means[1]) > DISTINCT
        or min(ancestry_distance(means[2], sister) for sister in means[:2]) < DISTINCT
    ):
        return None
    if tree.d32 < tree.d31 / 3:
        return "explains 2" if pick == 2 else "expects 2"
    if max(fits) == 3:  # ΔK had no other choice
        return None
    return "does not explain 2" if pick == 2 else "expects 3"


def mergers(qs: Mapping[int, Q], pick: int | None, labels: Sequence[str] | None) -> tuple[Merger, ...]:
    """The sets of groups that ΔK's pick merges, and that a larger K separates. `qs` has each K's Q."""
    if pick is None or pick not in qs or labels is None:
        return ()
    parted_at: dict[tuple[str, ...], int] = {}
    for k in sorted(k for k in qs if k > pick):
        for groups in merged_groups(qs[pick], qs[k], labels):
            parted_at.setdefault(tuple(groups), k)
    return tuple(itertools.starmap(Merger, parted_at.items()))


def group_means(q: Q, labels: Sequence[str]) -> dict[str, NDArray[np.float64]]:
    """Each group's mean row of Q, in the order in which the labels first appear."""
    member = np.array(labels, object)
    return {name: q[member == name].mean(0) for name in dict.fromkeys(labels)}


def merged_groups(q: Q, finer: Q, labels: Sequence[str]) -> list[list[str]]:
    """Sets of groups to which `q` gives the same ancestry, although `finer` tells some of them apart."""
    coarse, fine = group_means(q, labels), group_means(finer, labels)
    sets: list[list[str]] = []
    for name, mean in coarse.items():
        matching_set = next(
            (s for s in sets if all(ancestry_distance(mean, coarse[other]) < ALIKE for other in s)), None
        )
        if matching_set is None:
            sets.append([name])
        else:
            matching_set.append(name)
    return [
        names
        for names in sets
        if any(ancestry_distance(fine[a], fine[b]) > DISTINCT for a, b in itertools.combinations(names, 2))
    ]


def ancestry_distance(a: Q, b: Q) -> float:
    """The proportion of ancestry that must change clusters to turn one row of Q into another."""
    return float(np.abs(a - b).sum() / 2)
