"""The diagnosis in sentences: why each criterion picks its K, and what in a result needs the user's attention."""

from whichk.app.reports.answer_words import CLUSTER_IS
from whichk.app.reports.ladder_words import VERDICT_NOUNS
from whichk.app.reports.pick_words import delta_k_meaning, merger_sentences
from whichk.app.reports.run_words import convergence, likelier_modes, replicate_findings
from whichk.core.analysis import Analysis
from whichk.core.analysis.costs import chain_seconds, chains_are_affordable
from whichk.core.answer.answer import Answer
from whichk.core.choose import CRITERIA
from whichk.core.structure.convergence import Convergence
from whichk.core.wording import counted, duration, joined, listed

REJECTED = {  # by the verdict on a principal axis, why the axis adds no cluster
    "few": "rests on one or two individuals",
    "family": "parts the members of one family",
    "local": "fails to repeat across the genome",
}
DIVERGENCES = (
    "D32 measures how far the two closest of three populations have diverged, and D31 how far all three have. "
    "Theorem 1 says that ΔK picks 2 whenever D32 < D31/3, however many SNPs there are."
)


def diagnosis(analysis: Analysis) -> list[str]:
    """The report's sentences on the picks of K: why ΔK picks as it does, what needs attention, and the limits."""
    answer, selection = analysis.answer, analysis.selection
    sentences = merger_sentences(selection.delta_k.pick, analysis.diagnosis.mergers)
    if analysis.diagnosis.theorem:
        sentences.append(f"{_theorem(analysis)} {DIVERGENCES}")
    sentences += attention(analysis)
    if answer and answer.k and _is_a_plain_count(answer):
        sentences.append(_on_the_resolution(answer))
    if sampling := analysis.sampling:
        sentences += [] if _needs_attention(sampling.convergence) else convergence(sampling.convergence)
        sentences += replicate_findings(sampling.comparison)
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
    """Sentences on what could mislead: rejected axes, a low Kmax, unclear steps, outliers and limits of resolution."""
    sentences = _rejected_axes_sentences(answer)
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
        sentences.append(_on_the_resolution(answer))
    return sentences


def _on_the_resolution(answer: Answer) -> str:
    """How weak a split could have gone unseen.

    Results from before 0.4 have no `axes`. Their resolution is that of the sample's halves, which suits only K = 1.
    """
    if not answer.resolution or not (answer.axes or answer.k == 1):
        return "Structure too weak for this many individuals and loci would not show."
    fst = f"an F_ST of about {float(f'{answer.resolution:.2g}'):g}"
    if answer.k == 1:
        return f"Two equal populations would show from {fst}. Much weaker structure would not."
    return (
        f"A further population of average size would show from {fst} between it and the nearest cluster. "
        "A much closer one would not."
    )


def _rejected_axes_sentences(answer: Answer) -> list[str]:
    """Sentences on why some principal axes that exceed the noise are not counted.

    Axes that follow missing calls are left to `check_words`, and axes inside a cluster are not mentioned.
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
    """The sentence that compares the pick of the criterion `name` with the answer, or says why it has no pick."""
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
    spurious_steps = [step for step in answer.ladder if answer.k < step.k <= choice.pick and step.verdict in CLUSTER_IS]
    causes = dict.fromkeys(VERDICT_NOUNS.get(step.verdict, step.verdict) for step in spurious_steps)
    return f"{tie}It counts {joined(causes)} as structure." if causes else f"{tie}It counts more than repeats."
