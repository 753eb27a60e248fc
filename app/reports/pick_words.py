"""The sentences about ΔK's pick, for whichk's own fits and for other programs' runs."""

from collections.abc import Iterable

from whichk.core.analysis.diagnosis import Merger
from whichk.core.choose import Selection
from whichk.core.wording import joined, listed

MAX_MERGERS = 4


def delta_k_pick(selection: Selection, why: str = "") -> str:
    """The sentence that gives ΔK's pick, or the reason why ΔK has none. `why` is a clause to follow the pick."""
    name, choice = "Evanno's ΔK" if selection.sampled else "ΔK", selection.delta_k
    return f"{name} gives no pick. {choice.reason}" if choice.pick is None else f"{name} picks K = {choice.pick}{why}."


def delta_k_meaning(selection: Selection) -> list[str]:
    """The warning that the ΔK of maximum-likelihood fits is not Evanno's. Empty for a sampler's runs."""
    if selection.sampled or not selection.delta_k.values:
        return []
    return [
        "ΔK here is Δ(K) = |2·L(K) − L(K−1) − L(K+1)|, on each K's best log-likelihood. Do not cite it as Evanno's ΔK, "
        "which divides by the spread among a sampler's replicates: an optimiser's restarts are not replicates."
    ]


def merger_sentences(pick: int | None, mergers: Iterable[Merger]) -> list[str]:
    """A sentence for each set of groups that ΔK's pick merges, beginning with the set that is separated first.

    No more sets are named than the pick has clusters, or a reader would count too many clusters.
    """
    sentences = []
    for merger in sorted(mergers, key=lambda each: (each.parted_at, -len(each.groups)))[: min(pick or 0, MAX_MERGERS)]:
        numbered = all(map(str.isdecimal, merger.groups))
        groups = sorted(merger.groups, key=int) if numbered else merger.groups
        names, some = joined(groups) if len(groups) <= 8 else listed(groups, 6), "some of " if groups[2:] else ""
        kind = "groups " if numbered else ""
        sentences.append(f"K = {pick} merges {kind}{names}; K = {merger.parted_at} separates {some}them.")
    return sentences
