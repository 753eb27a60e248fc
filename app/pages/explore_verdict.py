"""Explore's verdict in plain words. Every clause is read off the fit or the settings.

Without flaws only the last sentence, the second opinion, waits for the final pass, unless ΔK's pick is a close one.
What the flaws do is known only then, and STRUCTURE's chains speak for themselves as they come.
"""

import math
import statistics

from whichk.app.figures.spread import sd_text
from whichk.app.pages.explore_question import Sample
from whichk.app.pages.explore_result import Ancestry, Answer
from whichk.core import theory
from whichk.core.analysis.diagnosis import group_means, merged_groups
from whichk.core.wording import joined

SECOND_OPINION = "held_out"
SUSPECTS = ("cv", "delta", "tracy_widom", "aic", "eigen_gap", "bic", SECOND_OPINION)  # in the order of their telling
FITTED = ("cv", "delta", "evanno", "aic", "bic")  # the criteria whose pick is one of the fits on show
FLAW_WORDS = {"linkage": "linkage", "relatives": "relatives", "missing": "missing calls"}
COUNTS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


def headline(answer: Answer) -> str:
    ancestry = answer.ancestry
    true_k, pick = ancestry.true_k, ancestry.selection.delta_k.pick
    truth = "No K is true" if true_k is None else f"True K = {true_k}"
    name = ancestry.selection.title(ancestry.selection.delta_k_name)
    if pick is None:
        return f"{truth}. {name} has no pick{'' if answer.final else ' yet'}."
    opening = f"{truth}. {name} picks K = {pick}{' so far' * ancestry.close}"
    if ancestry.selection.sampled and not answer.final:
        return f"{opening} so far."
    if true_k is None:
        return f"{opening}: it cuts a continuum."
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


def explanation(answer: Answer, chosen: str = "") -> str:
    """If the flaws mislead several criteria, it speaks of the `chosen` one."""
    misled = _misled(answer, chosen)
    if misled == SECOND_OPINION:
        return _blame(answer, misled)
    return f"{_blame(answer, misled) if misled else _cause(answer)} {_second_opinion(answer, misled)}".strip()


def _misled(answer: Answer, chosen: str) -> str | None:
    """A criterion whose pick is wrong because of the flaws: if there is one, one that is right without them."""
    ancestry = answer.ancestry
    causes, picks, true_k = ancestry.causes, ancestry.selection.picks, ancestry.true_k
    if not (causes and true_k and answer.question.sample.flaws):
        return None
    if ancestry.selection.sampled:
        return "evanno" if picks["evanno"] != true_k and _clusters_are(ancestry, "evanno") else None
    wrong = [name for name in SUSPECTS if picks[name] not in (None, true_k, causes.flawless[name])]
    if true_k == 1 and "delta" in wrong:  # it is wrong without the flaws too, and where it lands is chance
        wrong.remove("delta")
    return chosen if chosen in wrong else min(wrong, key=lambda name: causes.flawless[name] != true_k, default=None)


def _blame(answer: Answer, name: str) -> str:
    ancestry, flaws = answer.ancestry, joined(FLAW_WORDS[flaw] for flaw in answer.question.sample.flaws)
    assert ancestry.causes
    opening = f"{_subject(ancestry, name)} picks {ancestry.selection.picks[name]}"
    if clusters := _clusters_are(ancestry, name):
        return f"{opening}: {clusters}."
    flawless = ancestry.causes.flawless[name]
    return f"{opening}: without the {flaws} it would {f'pick {flawless}' if flawless else 'have no pick'}."


def _subject(ancestry: Ancestry, name: str) -> str:
    title = ancestry.selection.title(name)
    return f"The {title.lower()}" if name in (SECOND_OPINION, "eigen_gap") else title


def _clusters_are(ancestry: Ancestry, name: str) -> str:
    """What has taken clusters of a criterion's pick, if anything has."""
    pick, causes = ancestry.selection.picks[name], ancestry.causes
    if name not in FITTED or not (pick and causes):
        return ""
    if count := causes.families[pick]:
        return f"{COUNTS[count - 1]} of its clusters {'is a family' if count == 1 else 'are families'}"
    k = min((k for k in causes.linked if k <= pick), default=None)
    return f"its split at K = {k} follows linked SNPs on chromosome {causes.linked[k]}" if k else ""


def _merged(ancestry: Ancestry, k: int) -> list[list[str]]:
    sets = merged_groups(ancestry.q[k], ancestry.true_q, ancestry.labels)
    pure = [[name.removeprefix("Pop ") for name in names if name != "Admixed"] for names in sets]
    return [names for names in pure if len(names) > 1]


def _main_clusters(ancestry: Ancestry, k: int) -> int:
    """How many clusters are the main one of some population."""
    means = group_means(ancestry.q[k], ancestry.labels)
    return len({int(mean.argmax()) for name, mean in means.items() if name != "Admixed"})


def _second_opinion(answer: Answer, blamed: str | None) -> str:
    selection = answer.ancestry.selection
    if not answer.final or (second := selection.picks[SECOND_OPINION]) is None:
        return ""
    causes, shape = answer.ancestry.causes, ""
    if answer.ancestry.true_k is None and causes and second > 1:
        shape = ", and sees a gradient" if causes.shape == "gradient" else ", and takes it for clusters"
    also = "also " * (second == selection.picks[blamed or selection.delta_k_name])  # as the one last named
    return f"{_subject(answer.ancestry, SECOND_OPINION)} {also}picks {second}{shape}."


def _cause(answer: Answer) -> str:
    sample, selection = answer.question.sample, answer.ancestry.selection
    pick = selection.delta_k.pick
    if pick is None and selection.sampled:
        return selection.delta_k.reason
    if pick is None:
        return "Every Δ(K) is too near 0 for the fits to tell them apart."
    if answer.ancestry.true_k is None:
        return "Frequencies change gradually along a line, so any border is arbitrary."
    if selection.sampled and answer.ancestry.true_k != answer.question.kmax:
        return _spread(answer.ancestry, pick)
    if answer.ancestry.true_k == answer.question.kmax:
        return "ΔK never picks Kmax, so raise Kmax to give it a chance."
    if sample.flaws:
        flaws = joined(FLAW_WORDS[flaw] for flaw in sample.flaws)
        return f"No wrong pick here is due to the {flaws}." if answer.final else f"This sample has {flaws}."
    if sample.scenario == "one":
        return "With one population there is only noise to fit."
    if not sample.equal_sizes:
        sizes = joined(sample.tree().sizes(sample.n_samples))
        return f"The groups hold {sizes} individuals; the paper's boundary assumes equal sizes."
    if sample.is_the_papers:
        return _boundary(sample, pick)
    if sample.scenario == "nested":
        ratio, exact = sample.f_root / sample.f_sub, float(theory.exact_boundary(sample.f_sub)[0])
        return f"F_root/F_sub is {_shown(ratio)}. The paper's boundary, {_shown(exact)}, is for SNPs."
    if sample.scenario == "star":
        ending = "stay at 3" if pick == 3 else "pick 3"
        return f"A star has no split deeper than the others, so with more data ΔK would {ending}."
    return {
        "admixed": "The admixed group needs no cluster of its own; the paper's boundary assumes no admixture.",
        "four": "Two pairs of sisters; the paper's boundary is for three populations.",
    }[sample.scenario]


def _spread(ancestry: Ancestry, pick: int) -> str:
    """Whether Evanno's pick comes from the bend, or from the sd by which it is divided."""
    bend = ancestry.selection.picks["delta"] or pick
    here, there = (sd_text(statistics.stdev(ancestry.chains[k])) for k in (pick, bend))
    if bend == pick:
        return f"The mean ln P(D) also bends most at K = {pick}, where the chains' sd is {here}."
    return f"The sd decides: ln P(D) bends most at K = {bend}, but its sd is {there} there and {here} at K = {pick}."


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
