"""Explore's verdict in plain words. What it says of a pick's clusters is read off that pick's `Row`.

The second opinion, and the comparison with the same sample without its flaws, wait for the final pass.
"""

import math
import statistics

from whichk.app.figures.spread import sd_text
from whichk.app.pages.explore_clusters import Kind, Row
from whichk.app.pages.explore_landscape import on_steps, the_truth
from whichk.app.pages.explore_question import Sample
from whichk.app.pages.explore_result import Ancestry, Answer
from whichk.core import theory
from whichk.core.choose import gains
from whichk.core.wording import joined

SECOND_OPINION = "held_out"
FLAW_WORDS = {"linkage": "linkage", "relatives": "relatives", "missing": "missing calls", "depth": "low depth"}
FLAW_KINDS: tuple[Kind, ...] = ("family", "kinship", "linkage", "low depth", "missing calls")
NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
CLAUSES = 2  # the most kinds of cluster that one sentence has room to name


def tone(ancestry: Ancestry, criterion: str) -> str:
    """The CSS class of a criterion's pick. "number-only" is the true K with clusters that are not the populations."""
    pick, row = ancestry.selection.picks[criterion], ancestry.picked_row(criterion)
    if pick is None or ancestry.true_k is None:
        return "none"
    if pick != ancestry.true_k:
        return "wrong"
    return "right" if row is None or row.is_the_truth else "number-only"


def headline(answer: Answer) -> str:
    ancestry = answer.ancestry
    true_k, name = ancestry.true_k, ancestry.selection.delta_k_name
    truth, title = "No K is true" if true_k is None else f"True K = {true_k}", ancestry.selection.title(name)
    if ancestry.mapped:
        truth = the_truth(answer.question.sample.barrier)
    if (pick := ancestry.selection.picks[name]) is None:
        return f"{truth}. {title} has no pick{'' if answer.final else ' yet'}."
    opening, row = f"{truth}. {title} picks K = {pick}", ancestry.picked_row(name)
    if ancestry.selection.sampled and not answer.final:
        return f"{opening} so far."
    return f"{opening}{' so far' * ancestry.close}{_judgement(row, true_k) if row else ''}."


def _judgement(row: Row, true_k: int | None) -> str:
    """The clause that ends the headline, and compares the picked clusters with the truth."""
    pick = len(row.clusters)
    if true_k == 1:
        return ": it can never say 1"
    if pick == 2 and row.count("family") == 1:
        return ": it sets one family apart"
    if true_k is None:
        if row.is_clean:
            return ": it cuts a continuum"
        if row.follows_ancestry:
            return ", and its clusters follow the line only roughly"
        return ", and its clusters are not stretches of the line"
    if pick > true_k:
        return ": more clusters than there are populations"
    if pick == true_k:
        if row.is_the_truth:
            return ", which is right"
        is_rough = row.follows_ancestry and row.is_one_to_one
        return f", but its clusters are {'only roughly' if is_rough else 'not'} the populations"
    if row.is_clean and row.merged:
        return f": it merges populations {', and '.join(map(joined, row.merged))}"
    is_coarser = row.follows_ancestry and all(cluster.populations for cluster in row.clusters)
    return ": too few" if is_coarser else ", and its clusters are not the populations"


def explanation(answer: Answer, pressed: str) -> str:
    """Why ΔK picks what it does. In a flawed sample, a wrong criterion whose chip is `pressed` is explained instead."""
    ancestry = answer.ancestry
    named = ancestry.selection.delta_k_name
    is_wrong = ancestry.selection.picks[pressed] is not None and tone(ancestry, pressed) != "right"
    if pressed != named and is_wrong and (reason := _flaws_effect(answer, pressed)):
        named = pressed
    else:
        reason = _why_delta_k(answer)
    return reason if named == SECOND_OPINION else f"{reason} {_second_opinion(answer, named)}".strip()


def _flaws_effect(answer: Answer, criterion: str) -> str:
    """The sentence on how the flaws affect a criterion other than ΔK. Empty where the effect is unknown."""
    ancestry = answer.ancestry
    opening = f"{_subject(ancestry, criterion)} picks {ancestry.selection.picks[criterion]}"
    if (row := ancestry.picked_row(criterion)) and row.count(*FLAW_KINDS):
        return f"{opening}: {_clusters_are(row)}."
    if ancestry.flawless is None:
        return ""
    if (flawless := ancestry.flawless.picks[criterion]) == ancestry.selection.picks[criterion]:
        return f"{opening}, as it does without the {_flaws(answer)}."
    return f"{opening}: without the {_flaws(answer)} it would {_pick_phrase(flawless)}."


def _why_delta_k(answer: Answer) -> str:
    ancestry, sample = answer.ancestry, answer.question.sample
    selection = ancestry.selection
    if ancestry.mapped:
        return on_steps(ancestry.mapped.geography) if answer.final else "Is that a break, or only distance?"
    if (row := ancestry.picked_row(selection.delta_k_name)) is None:
        return (
            selection.delta_k.reason
            if selection.sampled
            else "Every Δ(K) is too near 0 for the fits to tell them apart."
        )
    pick = len(row.clusters)
    if ancestry.true_k == answer.question.kmax:
        return "ΔK never picks Kmax, so raise Kmax to give it a chance."
    has_no_split_to_find = ancestry.true_k is None or (ancestry.true_k == 1 and sample.flaws)
    if row.count(*FLAW_KINDS) or (has_no_split_to_find and not row.follows_ancestry):
        clusters = _clusters_are(row)
        is_misled = ancestry.true_k and ancestry.flawless and pick != ancestry.true_k == ancestry.flawless.delta_k.pick
        return f"{clusters[0].upper()}{clusters[1:]}. {_without_flaws(answer) if is_misled else ''}".strip()
    if ancestry.true_k is None:
        return "Frequencies change gradually along a line, so any border is arbitrary."
    if selection.sampled:
        return _why_evanno(ancestry, pick)
    return _flaws_on_delta_k(answer, pick) if sample.flaws else _what_theory_says(sample, pick)


def _flaws_on_delta_k(answer: Answer, pick: int) -> str:
    """The sentences on how the flaws affect ΔK's pick.

    Δ(K) at the true K is the gain there minus the next gain, so a flaw can shrink it by changing either gain.
    """
    ancestry, flaws = answer.ancestry, _flaws(answer)
    flawless, true_k, sample = ancestry.flawless, ancestry.true_k, answer.question.sample.flawless
    if flawless is None or true_k is None:
        return f"This sample has {flaws}."
    if flawless.delta_k.pick == pick:
        same = f"ΔK picks {pick} without the {flaws} too"
        return f"{same}: {_side_of_boundary(sample)}." if _is_past_boundary(sample) and pick == 2 else f"{same}."
    without = _without_flaws(answer)
    if flawless.delta_k.pick != true_k or ancestry.selection.delta_k.values[true_k] >= flawless.delta_k.values[true_k]:
        return without
    now, before = gains(ancestry.selection.loglik), gains(flawless.loglik)
    rise_above, fall_at_true_k = now[true_k + 1] - before[true_k + 1], before[true_k] - now[true_k]
    if max(rise_above, fall_at_true_k) <= 0:
        return without
    k, verb = (true_k + 1, "rises") if rise_above > fall_at_true_k else (true_k, "falls")
    change = f"the gain at K = {k} {verb} from {before[k]:,.0f} to {now[k]:,.0f}"
    return f"{without} Here {change}, which flattens the bend at {true_k}."


def _without_flaws(answer: Answer) -> str:
    assert answer.ancestry.flawless
    return f"Without the {_flaws(answer)} ΔK would {_pick_phrase(answer.ancestry.flawless.delta_k.pick)}."


def _clusters_are(row: Row) -> str:
    """A clause on the clusters that do not follow ancestry, beginning with those that flaws have made."""
    chromosome, *more = {cluster.chromosome for cluster in row.clusters if cluster.chromosome} or {""}
    causes: dict[Kind, str] = {
        "kinship": "kinship",
        "linkage": "linked SNPs" if more else f"linked SNPs (most of all on chromosome {chromosome})",
        "low depth": "low depth",
        "missing calls": "missing calls",
        "noise": "noise",
    }
    clauses: list[str] = []
    for kind in ("family", *causes):
        if (count := row.count(kind)) and len(clauses) < CLAUSES:
            subject = "its clusters" if count == len(row.clusters) else NUMBER_WORDS[count - 1]
            subject += " of its clusters" * (not clauses and count < len(row.clusters))
            if kind == "family":
                clauses.append(f"{subject} {'is a family' if count == 1 else 'are families'}")
            else:
                clauses.append(f"{subject} {'is' if count == 1 else 'are'} set apart by {causes[kind]}")
    return ", and ".join(clauses)


def _flaws(answer: Answer) -> str:
    return joined(FLAW_WORDS[flaw] for flaw in answer.question.sample.flaws)


def _pick_phrase(pick: int | None) -> str:
    return f"pick {pick}" if pick else "have no pick"


def _subject(ancestry: Ancestry, criterion: str) -> str:
    if criterion == "delta" and ancestry.selection.sampled:
        return "The unnormalised Δ(K)"
    title = ancestry.selection.title(criterion)
    return f"The {title.lower()}" if criterion in (SECOND_OPINION, "eigen_gap") else title


def _second_opinion(answer: Answer, last_named: str) -> str:
    """The sentence that gives the held-out test's pick, after a sentence about the criterion `last_named`."""
    ancestry, picks = answer.ancestry, answer.ancestry.selection.picks
    if not answer.final or (second := picks[SECOND_OPINION]) is None:
        return ""
    shape = ""
    if ancestry.true_k is None and not ancestry.mapped and second > 1 and ancestry.supported:
        shape = ", and sees a gradient" if ancestry.supported.shape == "gradient" else ", and takes it for clusters"
    return f"{_subject(ancestry, SECOND_OPINION)} {'also ' * (second == picks[last_named])}picks {second}{shape}."


def _what_theory_says(sample: Sample, pick: int) -> str:
    """What theory says of a sample without flaws."""
    if sample.scenario == "one":
        return "With one population there is only noise to fit."
    if not sample.equal_sizes:
        sizes = joined(sample.tree().sizes(sample.n_samples))
        return f"The groups hold {sizes} individuals; the paper's boundary assumes equal sizes."
    if sample.is_papers_scenario:
        return _boundary(sample, pick)
    if sample.scenario == "nested":
        ratio, exact = _ratio_and_boundary(sample)
        return f"F_root/F_sub is {_ratio_text(ratio)}. The paper's boundary, {_ratio_text(exact)}, is for SNPs."
    if sample.scenario == "star":
        ending = "stay at 3" if pick == 3 else "pick 3"
        return f"A star has no split deeper than the others, so with more data ΔK would {ending}."
    return {
        "admixed": "The admixed group needs no cluster of its own; the paper's boundary assumes no admixture.",
        "four": "Two pairs of sisters; the paper's boundary is for three populations.",
        "recent": "Pop 4 is a recent mixture of the other three.",
        "ghost": "Pop 4 is a mixture of Pop 1 and a source that was not sampled.",
        "bottleneck": "Nobody is admixed: Pop 4 is the sister of Pop 1, which had a bottleneck.",
    }[sample.scenario]


def _why_evanno(ancestry: Ancestry, pick: int) -> str:
    """The sentence on whether Evanno's pick comes from its numerator, or from the sd by which that is divided."""
    bend_k = ancestry.selection.picks["delta"] or pick
    here, there = (sd_text(statistics.stdev(ancestry.chains[k])) for k in (pick, bend_k))
    if bend_k == pick:
        return f"The mean ln P(D) also bends most at K = {pick}, where the chains' sd is {here}."
    return f"The sd decides: ln P(D) bends most at K = {bend_k}, but its sd is {there} there and {here} at K = {pick}."


def _boundary(sample: Sample, pick: int) -> str:
    """The sentence on which side of the paper's boundary the sample lies, and on whether more data would help."""
    ratio, exact = _ratio_and_boundary(sample)
    if _ratio_text(ratio) == _ratio_text(exact):
        return f"F_root/F_sub = {_ratio_text(ratio)} is at the boundary, where Δ(2) and Δ(3) tie in a large sample."
    finite = float(theory.finite_boundary(sample.f_sub, sample.n_samples, sample.n_snps, sample.ploidy)[0])
    if ratio > exact:
        ending = "so more data would not help" if pick == 2 else "so with more data ΔK would pick 2"
    elif pick == 3:
        ending = "so with more data ΔK would stay at 3"
    elif math.isnan(finite):
        ending = "but the sisters are too alike for a sample this small"
    elif pick == 2 and ratio > finite:
        ending = f"but samples this small typically move it to about {_ratio_text(finite)}"
    else:
        ending = "so this pick is chance, and more data would cure it"
    return f"{_side_of_boundary(sample)}, {ending}."


def _ratio_and_boundary(sample: Sample) -> tuple[float, float]:
    """F_root/F_sub, and the ratio above which ΔK picks 2 with infinite data."""
    return sample.f_root / sample.f_sub, float(theory.exact_boundary(sample.f_sub)[0])


def _is_past_boundary(sample: Sample) -> bool:
    ratio, exact = _ratio_and_boundary(sample)
    return sample.is_papers_scenario and ratio > exact and _ratio_text(ratio) != _ratio_text(exact)


def _side_of_boundary(sample: Sample) -> str:
    ratio, exact = _ratio_and_boundary(sample)
    side = "above" if ratio > exact else "below"
    return f"F_root/F_sub = {_ratio_text(ratio)} is {side} the boundary, {_ratio_text(exact)}"


def _ratio_text(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio >= 0.095 else f"{ratio:.2g}"
