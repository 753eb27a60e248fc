"""The answer, the ladder and the diagnosis in plain sentences, which claim no more than the numbers show."""

from typing import NamedTuple

from whichk.app.reports import site_words, stand_ins
from whichk.app.reports.check_words import place
from whichk.app.reports.markup import percent
from whichk.app.reports.pick_words import delta_k_meaning, delta_k_pick, merger_sentences
from whichk.app.reports.run_words import convergence, likelier_modes, of_replicates
from whichk.core import thresholds
from whichk.core.analysis import Analysis
from whichk.core.analysis.costs import chain_seconds, chains_are_affordable
from whichk.core.answer.answer import Answer
from whichk.core.answer.ladder import Side, Step
from whichk.core.choose import CRITERIA
from whichk.core.choose.criteria import NOT_REACHED
from whichk.core.structure.convergence import Convergence
from whichk.core.wording import counted, duration, joined, listed

WHOLE = 0.75  # a side of a split is named after a group if it has this share of the group's members
SLIVER = 0.2  # part of a group is named only if it makes up this share of its side
CLUSTER_IS = {
    "noise": "is noise",
    "family": "is a family",
    "linked region": "follows a linked region",
    "outliers": "holds only outliers",
}
REJECTED = {
    "few": "rests on one or two individuals",
    "family": "parts the members of one family",
    "local": "fails to repeat across the genome",
}
VERDICT_NOUNS = {"family": "a family", "linked region": "a linked region", "unknown": "cannot be told"}
DIVERGENCES = (
    "D32 measures how far the two closest of three populations have diverged, and D31 how far all three have. "
    "Theorem 1 says that ΔK picks 2 whenever D32 < D31/3, however many SNPs there are."
)


def headline(analysis: Analysis) -> list[str]:
    """The headline's sentences: the answer, how sure it is, and ΔK's pick with the reason that it differs."""
    answer, selection = analysis.answer, analysis.selection
    if answer is None:
        return [delta_k_pick(selection)]
    first = [_supported_k(answer), *doubt(answer), *site_words.headline(analysis)]
    if selection.delta_k == NOT_REACHED:
        return [*first, f"ΔK has no pick yet: it needs every fit up to K = {analysis.kmax}."]
    sentences = [*first, delta_k_pick(selection, _why_delta_k_differs(answer, selection.delta_k.pick))]
    if analysis.sampling and (decisive := analysis.sampling.convergence.decisive):
        sentences.append(f"That pick rests on {counted(len(decisive), 'chain')} that had not settled.")
    return sentences


def _supported_k(answer: Answer) -> str:
    if answer.k is None:
        return "These data are too few to show which K they support."
    if answer.shape == "none":
        return "The data support K = 1: no structure repeats across the genome."
    if answer.shape == "gradient":
        return f"The data form a gradient, so K is a resolution, not a count. They resolve it up to K = {answer.k}."
    if answer.main_k == answer.k:
        return f"The data support K = {answer.k}. The last steps are faint, and more data may show further ones."
    if answer.main_k:
        return (
            f"K = {answer.main_k} holds most of the structure. "
            f"Finer structure goes on to K = {answer.k}, with no clear end."
        )
    return f"The data support K = {answer.k}{' or more' if answer.at_least else ''}."


def doubt(answer: Answer) -> list[str]:
    """How sure the answer is, and any of its splits that the bars lack."""
    return list(filter(None, [_how_sure(answer), _not_in_the_bars(answer), _split_beyond_the_drawn_k(answer)]))


def _how_sure(answer: Answer) -> str:
    """The range of K among the resamples. Empty until they are made, and for results stored without them."""
    if not answer.range:
        return ""
    low, high = answer.range
    if not answer.resamples:
        return "No axis is near its threshold, so no other K is open."
    if low == high:
        return f"All {answer.resamples} resamples give K = {low}."
    opening = "The data leave" if answer.main_k in (None, answer.k) else "For the finest level, the data leave"
    (k, share), *others = sorted(answer.support.items(), key=lambda each: -each[1])
    shares = [f"{k} in {percent(share)} of resamples", *(f"{k} in {percent(share)}" for k, share in others[:2])]
    return f"{opening} K = {low} {'or' if high == low + 1 else 'to'} {high} open: {', '.join(shares)}."


def _not_in_the_bars(answer: Answer) -> str:
    """A warning if the fit at the K to draw shows fewer repeating splits than that K should have."""
    drawn = answer.main_k or answer.k or 1
    steps = answer.ladder[: drawn - 1]
    shown = sum(step.verdict == "repeats" for step in steps)
    if len(steps) < drawn - 1 or shown == len(steps):
        return ""
    if drawn == 2:
        return "The bars at K = 2 do not show that split."
    return f"The bars at K = {drawn} show {f'only {shown}' if shown else 'none'} of its {counted(drawn - 1, 'split')}."


def _split_beyond_the_drawn_k(answer: Answer) -> str:
    """A warning if a large split gets its cluster only above the K to draw.

    Fits add clusters in the order of their gain in likelihood, so a strong axis that few individuals carry can come
    late.
    """
    drawn, steps = answer.main_k or answer.k or 1, [step for step in answer.ladder if step.share]
    least_drawn_share = min((step.share or 0 for step in steps if step.k <= drawn), default=1)
    late = [step for step in steps if step.k > drawn and thresholds.MOSTLY * (step.share or 0) > least_drawn_share]
    if not late or not answer.main_k:
        return ""
    step = max(late, key=lambda each: each.share or 0)
    return f"A split with {percent(step.share or 0)} of the structure gets its cluster only at K = {step.k}."


def _why_delta_k_differs(answer: Answer, pick: int | None) -> str:
    """The clause that follows "ΔK picks K = 2", and relates that pick to the answer."""
    if pick is None or answer.k is None:
        return ""
    verdict = answer.ladder[pick - 2].verdict
    if answer.k == 1 and verdict == "noise":
        return ", but it can never pick 1"
    if verdict in CLUSTER_IS:
        return f", whose new cluster {CLUSTER_IS[verdict]}"
    if answer.shape == "gradient":
        return ", which cuts the gradient into parts"
    if pick == (answer.main_k or answer.k):
        return " too"
    if pick > answer.k:
        return ", since a smaller fit spent a cluster on something that does not repeat"
    if pick > (answer.main_k or answer.k):
        return ", one of those finer steps"
    if answer.range and pick >= answer.range[0]:
        return ", one of the Ks that the data leave open"
    deepest = pick == 2 and verdict == "repeats"
    return ", which is only the deepest split" if deepest else ", which leaves out finer splits that repeat"


def caveat(analysis: Analysis) -> str:
    """The warning above the headline: that the result is unfinished, or that the fit left something out."""
    return " ".join(filter(None, [stopped(analysis), on_the_fit(analysis)]))


def stopped(analysis: Analysis) -> str:
    """What an unfinished result lacks. Empty for a finished one."""
    if analysis.finished:
        return ""
    choices, fits = analysis.selection.choices, analysis.fits
    reach = f"its fits end at K = {max(fits)} of Kmax = {analysis.kmax}" if fits else "it has no fits"
    lacking = {
        "the range of K": analysis.answer and analysis.answer.axes and analysis.answer.k and not analysis.answer.range,
        "the other criteria": analysis.selection.delta_k == NOT_REACHED,
        "cross-validation": choices["cv"] == NOT_REACHED and analysis.options.cv and not analysis.selection.sampled,
        "f₃": analysis.lineage and analysis.lineage.f3 is None,
        "residuals": analysis.residuals is None and analysis.cohort.are_diploid_calls,
        "the tables of groups and individuals": analysis.lineage and analysis.individuals is None,
        "the drift fit": analysis.drift is None,
        "intervals": analysis.options.bootstrap and not analysis.intervals,
    }
    names = [name for name, lacks in lacking.items() if lacks]
    lacks = f" It lacks {joined(names)}." if names else ""
    on_fits = stand_ins.after_a_stop(analysis) or "The answer, the checks and any fits that it has are final."
    return f"This result is unfinished: {reach}.{lacks} {on_fits}"


def on_the_fit(analysis: Analysis) -> str:
    """What was set aside from the fit, or which cluster a family or linked region took, or why there is no answer."""
    answer = analysis.answer
    if answer is None:
        return (
            f"whichk {analysis.version} stored this result. The answer, the checks, principal components, residuals "
            "and the drift fit are absent from it; fit the genotypes again to get them."
        )
    if aside := answer.set_aside:
        without = [counted(len(aside.samples), "relative")] if aside.samples else []
        without += [counted(aside.n_snps, "linked SNP")] if aside.n_snps else []
        return (
            f"{'A family' if aside.cause == 'family' else 'Linkage'} is strong enough to take a cluster by "
            f"K = {aside.k}. So the frequencies were fitted without {joined(without)}, and everybody was then placed "
            "on them."
        )
    if step := answer.taken:
        return f"The data were fitted as they are, and the cluster that K = {step.k} adds {CLUSTER_IS[step.verdict]}."
    return answer.reason


class Rung(NamedTuple):
    """A row of the ladder."""

    k: int
    parts: str  # whom the step splits, such as "Pop 1 | Pop 2, Pop 3"
    share: float | None
    fst: float | None
    verdict: str


def ladder(analysis: Analysis) -> list[Rung]:
    return [_rung(analysis, step) for step in analysis.answer.ladder] if analysis.answer else []


def _rung(analysis: Analysis, step: Step) -> Rung:
    small, large = step.sides
    parts = f"{_name_of_side(small, large)} | {_name_of_side(large, small)}"
    if step.verdict in ("family", "outliers"):
        parts = _name_of_side(small, large) + (f": {listed(small.members, 4)}" if small.members else "")
    elif step.region is not None and analysis.checks:
        parts = f"by genotype at {place(analysis.checks.regions[step.region])}"
    elif step.verdict == "noise" and not any(part.count >= WHOLE * part.size for part in small.parts):
        return Rung(step.k, "nobody in particular", None, None, "noise")
    fst = step.fst if step.verdict in ("repeats", "outliers", "unclear", "unknown") and step.fst > 0 else None
    return Rung(step.k, parts, step.share, fst, VERDICT_NOUNS.get(step.verdict, step.verdict))


def _name_of_side(side: Side, other: Side) -> str:
    """Name one side of a split after its groups, such as "North, 12 of South".

    A group is named without a count only if most of it is on this side and the other side does not name it too.
    """
    if not side.parts:
        return f"cluster {side.column + 1} ({side.size:,})"
    shared = {part.group for part in other.parts if part.count >= SLIVER * other.size}
    whole = [part.group for part in side.parts if part.count >= WHOLE * part.size and part.group not in shared]
    partial = [part for part in side.parts if part.group not in whole and part.count >= SLIVER * side.size]
    if whole[1:] and all(map(str.isdecimal, whole)):  # bare numbers would read as counts
        return f"groups {listed(sorted(whole, key=int), 10)}"
    names = [*map(_name_of_group, whole), *(f"{part.count:,} of {_name_of_group(part.group)}" for part in partial)]
    return listed(names, 4) if names else f"{side.size:,} individuals of {len(side.parts):,} groups"


def _name_of_group(name: str) -> str:
    return f"group {name}" if name.isdigit() else name


def diagnosis(analysis: Analysis) -> list[str]:
    """All that the report says of the picks: why ΔK picks as it does, what needs attention, and the limits."""
    answer, selection = analysis.answer, analysis.selection
    sentences = merger_sentences(selection.delta_k.pick, analysis.diagnosis.mergers)
    if analysis.diagnosis.theorem:
        sentences.append(f"{_theorem(analysis)} {DIVERGENCES}")
    sentences += attention(analysis)
    if answer and answer.k and _is_a_plain_count(answer):
        sentences.append("Structure too weak for this many individuals and loci would not show.")
    if sampling := analysis.sampling:
        sentences += [] if _needs_attention(sampling.convergence) else convergence(sampling.convergence)
        sentences += of_replicates(sampling.comparison)
    return [*sentences, *delta_k_meaning(selection)]


def attention(analysis: Analysis) -> list[str]:
    """The part of the diagnosis that asks the user to act, or to read the answer with care. The command prints it."""
    diagnosed, answer, selection, kmax = analysis.diagnosis, analysis.answer, analysis.selection, analysis.kmax
    sentences = _warnings_on_the_answer(answer, answer.k, kmax, analysis.finer_kmax) if answer and answer.k else []
    if kmax == 3 and selection.delta_k.pick:
        sentences.append("With Kmax = 3, ΔK can only pick 2.")
    if diagnosed.at_kmax and not (answer and answer.k and answer.k <= kmax):
        names = joined(CRITERIA[name].title for name in diagnosed.at_kmax)
        sentences.append(f"Kmax itself is the pick of {names}, so a larger K may do better still.")
    if diagnosed.unconverged and not selection.sampled:
        sentences.append(f"The fit had not converged at K = {joined(diagnosed.unconverged)}.")
    sentences += likelier_modes(analysis.sampling) if analysis.sampling else []
    if analysis.sampling and _needs_attention(analysis.sampling.convergence):
        sentences += convergence(analysis.sampling.convergence)
    cohort = analysis.cohort
    if cohort.loci.by_allele and cohort.kind == "calls" and not selection.sampled and not chains_are_affordable(cohort):
        cost = duration(chain_seconds(cohort, analysis.options, range(1, kmax + 1)))
        sentences.append(
            f"These are maximum-likelihood fits. STRUCTURE's chains would take about {cost} of one core. To run them, "
            "choose that model (--model structure)."
        )
    return sentences


def _needs_attention(chains: Convergence) -> bool:
    return bool(chains.unsettled or chains.unjudged)


def _is_a_plain_count(answer: Answer) -> bool:
    """Whether the answer is a number of clusters whose limits no other sentence has stated."""
    has_own_limit = answer.shape == "gradient" or (answer.k == 1 and answer.resolution)
    return not (has_own_limit or answer.main_k or answer.at_least)


def _warnings_on_the_answer(answer: Answer, k: int, kmax: int, finer_kmax: int | None) -> list[str]:
    sentences = _rejected_axes(answer)
    if answer.main_k and answer.main_k <= kmax < k:
        sentences.append(
            f"The fits end at Kmax = {kmax}. For the finer steps, fit again with Kmax = {finer_kmax} "
            f"(--kmax {finer_kmax} --overwrite), which keeps the Ks that are done."
        )
    elif k > kmax:
        sentences.append(
            f"The fits end at Kmax = {kmax}, below the answer. Raise Kmax to see K = {answer.main_k or k}."
        )
    elif k == kmax > 3:
        sentences.append(f"ΔK cannot pick K = {k}, which is Kmax.")
    later_ks = [step.k for step in answer.ladder if step.k > k and step.verdict == "repeats"]
    shows = f"shows only at K = {joined(later_ks)}" if later_ks else "gets no cluster of its own in these fits"
    if unclear_ks := [step.k for step in answer.ladder if step.verdict == "unclear"]:
        sentences.append(
            f"What is added at K = {joined(unclear_ks)} follows none of the axes that repeat, "
            f"so some of that structure {shows}."
        )
    elif taken := answer.taken:
        sentences.append(f"Since K = {taken.k} goes to {VERDICT_NOUNS[taken.verdict]}, some of the structure {shows}.")
    if outliers := [name for step in answer.ladder if step.verdict == "outliers" for name in step.sides[0].members]:
        sentences.append(
            f"Far from the rest, but too few to count as a population: {listed(list(dict.fromkeys(outliers)))}. "
            "Another population or species, inbreeding or genotyping errors can each do that."
        )
    if answer.shape == "gradient":
        sentences.append("On a gradient, bars cut a continuum into colours. The clusters are not populations.")
    elif k == 1 and answer.resolution:
        least_fst = f"{float(f'{answer.resolution:.1g}'):g}"
        sentences.append(
            f"Two equal populations would show from an F_ST of about {least_fst}. Weaker structure would not."
        )
    return sentences


def _rejected_axes(answer: Answer) -> list[str]:
    """Why some axes that exceed the noise are not counted.

    Axes that follow missing calls are left to `check_words`, and those inside a cluster are not mentioned.
    """
    sentences = []
    for verdict, reason in REJECTED.items():
        axis_numbers = [
            number for number, axis in enumerate(answer.axes, 1) if axis.verdict == verdict and not axis.inside_cluster
        ]
        if axis_numbers:
            subject = (
                f"Axes {joined(axis_numbers)} beat the noise but add"
                if axis_numbers[1:]
                else f"Axis {axis_numbers[0]} beats the noise but adds"
            )
            sentences.append(f"{subject} no cluster, since {'each' if axis_numbers[1:] else 'it'} {reason}.")
    return sentences


def _theorem(analysis: Analysis) -> str:
    """Whether the paper's Theorem 1 explains ΔK's pick, going by the divergences of the fit at K = 3."""
    hierarchy = analysis.hierarchy
    assert hierarchy
    side = "below" if hierarchy.d32 < hierarchy.d31 / 3 else "above"
    figures = f"At K = 3, D32 = {hierarchy.d32:.3g} is {side} D31/3 = {hierarchy.d31 / 3:.3g}"
    return (
        figures
        + {
            "explains 2": ": the pattern in which ΔK merges two real populations.",
            "does not explain 2": ", so Theorem 1 does not explain ΔK's pick. Unequal groups or few data can.",
            "expects 2": ": with equal, unadmixed groups ΔK would be expected to pick 2, which did not happen.",
            "expects 3": ", so these data lie outside the region where ΔK must fail.",
        }[str(analysis.diagnosis.theorem)]
    )


def difference(analysis: Analysis, name: str) -> str:
    """Why a criterion's pick is not the answer."""
    choice, answer = analysis.selection.choices[name], analysis.answer
    if choice.pick is None:
        return choice.reason
    tie = f"It ties with K = {joined(choice.ties)}, within two standard errors. " if choice.ties else ""
    if answer is None or answer.k is None:
        return tie.strip()
    if choice.pick == answer.k:
        return f"{tie}It agrees with the answer."
    if choice.pick < answer.k:
        if choice.pick == max(analysis.fits):
            return f"{tie}It was given no larger K."
        if answer.shape == "gradient":
            return f"{tie}It cuts the gradient into fewer parts."
        if answer.main_k and choice.pick >= answer.main_k:
            return f"{tie}It finds the main structure, and leaves out {counted(answer.k - choice.pick, 'finer step')}."
        return f"{tie}It misses {counted(answer.k - choice.pick, 'step')} of the structure that repeats."
    beyond = [step for step in answer.ladder if answer.k < step.k <= choice.pick and step.verdict in CLUSTER_IS]
    causes = dict.fromkeys(VERDICT_NOUNS.get(step.verdict, step.verdict) for step in beyond)
    return f"{tie}It counts {joined(causes)} as structure." if causes else f"{tie}It counts more than repeats."
