"""Explore's verdict in plain words. Every clause is read off the fit or the settings.

Only the last sentence, the second opinion, waits for the final pass; the words before it do not depend on it.
"""

import math

from whichk.app.pages.explore_result import Ancestry, Answer, Sample
from whichk.core import theory
from whichk.core.analysis.diagnosis import group_means, merged_groups
from whichk.core.wording import joined

SECOND_OPINION = "held_out"


def headline(answer: Answer) -> str:
    ancestry = answer.ancestry
    true_k, pick = ancestry.true_k, ancestry.selection.delta_k.pick
    if pick is None:
        return f"True K = {true_k}. ΔK has no pick{'' if answer.final else ' yet'}."
    opening = f"True K = {true_k}. ΔK picks K = {pick}"
    if true_k == 1:
        return f"{opening}: it can never say 1."
    if pick > true_k:
        return f"{opening}: more clusters than there are populations."
    merged = _merged(ancestry, pick)
    if _main_clusters(ancestry, pick) < pick or (merged and pick == true_k):
        return f"{opening}, {'but' if pick == true_k else 'and'} its clusters are not the populations."
    if pick == true_k:
        return f"{opening}, which is right."
    if merged:
        return f"{opening}: it merges populations {', and '.join(map(joined, merged))}."
    return f"{opening}: too few."


def explanation(answer: Answer) -> str:
    return f"{_cause(answer)} {_second_opinion(answer)}".strip()


def _merged(ancestry: Ancestry, k: int) -> list[list[str]]:
    sets = merged_groups(ancestry.q[k], ancestry.true_q, ancestry.labels)
    pure = [[name.removeprefix("Pop ") for name in names if name != "Admixed"] for names in sets]
    return [names for names in pure if len(names) > 1]


def _main_clusters(ancestry: Ancestry, k: int) -> int:
    """How many clusters are the main one of some population."""
    means = group_means(ancestry.q[k], ancestry.labels)
    return len({int(mean.argmax()) for name, mean in means.items() if name != "Admixed"})


def _second_opinion(answer: Answer) -> str:
    selection = answer.ancestry.selection
    if not answer.final or (second := selection.picks[SECOND_OPINION]) is None:
        return ""
    return f"{selection.title(SECOND_OPINION)} {'also ' * (second == selection.delta_k.pick)}pick {second}."


def _cause(answer: Answer) -> str:
    sample, pick = answer.question.sample, answer.ancestry.selection.delta_k.pick
    if pick is None:
        return f"Every Δ(K) is too near 0 for {'the fits' if answer.final else 'the quick pass'} to tell them apart."
    if answer.ancestry.true_k == answer.question.kmax:
        return "ΔK never picks Kmax, so raise Kmax to give it a chance."
    if sample.scenario == "one":
        return "With one population there is only noise to fit."
    if not sample.equal_sizes:
        sizes = joined(sample.tree().sizes(sample.n_samples))
        return f"The groups hold {sizes} individuals; the paper's boundary assumes equal sizes."
    if sample.is_the_papers:
        return _boundary(sample, pick)
    if sample.scenario == "star":
        ending = "stay at 3" if pick == 3 else "pick 3"
        return f"A star has no split deeper than the others, so with more data ΔK would {ending}."
    return {
        "admixed": "The admixed group needs no cluster of its own; the paper's boundary assumes no admixture.",
        "four": "Two pairs of sisters; the paper's boundary is for three populations.",
    }[sample.scenario]


def _boundary(sample: Sample, pick: int) -> str:
    ratio, exact = sample.f_root / sample.f_sub, float(theory.exact_boundary(sample.f_sub)[0])
    if _shown(ratio) == _shown(exact):
        return f"F_root/F_sub = {_shown(ratio)} is at the boundary, where Δ(2) and Δ(3) tie in a large sample."
    finite = float(theory.finite_boundary(sample.f_sub, sample.n_samples, sample.n_snps, sample.ploidy)[0])
    place = f"F_root/F_sub = {_shown(ratio)} is {'above' if ratio > exact else 'below'} the boundary, {_shown(exact)}"
    if ratio > exact:
        ending = "so more data would not help" if pick == 2 else "so with more data ΔK would pick 2"
    elif pick == 3:
        ending = "so with more data ΔK would stay at 3"
    elif math.isnan(finite):
        ending = "but the sisters are too alike for a sample this small"
    elif pick == 2 and ratio > finite:
        ending = f"but a sample this small moves it to about {_shown(finite)}"
    else:
        ending = "so this pick is chance, and more data would cure it"
    return f"{place}, {ending}."


def _shown(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio >= 0.095 else f"{ratio:.2g}"
