"""The top of a result in sentences: the K that the data support, how sure that K is, ΔK's pick, and any caveat."""

from whichk.app.reports import site_words, stand_ins
from whichk.app.reports.markup import percent
from whichk.app.reports.pick_words import delta_k_pick
from whichk.core import thresholds
from whichk.core.analysis import Analysis
from whichk.core.answer.answer import Answer
from whichk.core.choose.criteria import NOT_REACHED
from whichk.core.wording import counted, joined

CLUSTER_IS = {  # by a step's verdict, the words that follow "its new cluster"
    "noise": "is noise",
    "family": "is a family",
    "linked region": "follows a linked region",
    "outliers": "holds only outliers",
}


def headline(analysis: Analysis) -> list[str]:
    """The headline's sentences: the answer, how sure it is, and ΔK's pick with the reason that it differs."""
    answer, selection = analysis.answer, analysis.selection
    if answer is None:
        return [delta_k_pick(selection)]
    first = [_supported_k(answer), *uncertainty(answer), *site_words.headline(analysis)]
    if selection.delta_k == NOT_REACHED:
        return [*first, f"ΔK has no pick yet: it needs every fit up to K = {analysis.kmax}."]
    sentences = [*first, delta_k_pick(selection, _why_delta_k_differs(answer, selection.delta_k.pick))]
    if analysis.sampling and (decisive := analysis.sampling.convergence.decisive):
        sentences.append(f"That pick rests on {counted(len(decisive), 'chain')} that had not settled.")
    return sentences


def _supported_k(answer: Answer) -> str:
    """The headline's first sentence, which gives the answer."""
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


def uncertainty(answer: Answer) -> list[str]:
    """Sentences on how sure the answer is, and on any of its splits that the bars do not show."""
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
    frequencies = [f"{k} in {percent(share)} of resamples", *(f"{k} in {percent(share)}" for k, share in others[:2])]
    return f"{opening} K = {low} {'or' if high == low + 1 else 'to'} {high} open: {', '.join(frequencies)}."


def _not_in_the_bars(answer: Answer) -> str:
    """A warning if the fit at the K to draw shows fewer repeating splits than that K should have."""
    drawn_k = answer.main_k or answer.k or 1
    steps = answer.ladder[: drawn_k - 1]
    n_shown = sum(step.verdict == "repeats" for step in steps)
    if len(steps) < drawn_k - 1 or n_shown == len(steps):
        return ""
    if drawn_k == 2:
        return "The bars at K = 2 do not show that split."
    how_many = f"only {n_shown}" if n_shown else "none"
    return f"The bars at K = {drawn_k} show {how_many} of its {counted(drawn_k - 1, 'split')}."


def _split_beyond_the_drawn_k(answer: Answer) -> str:
    """A warning if a large split gets its cluster only above the K to draw.

    Fits add clusters in the order of their gain in likelihood, so a strong axis that few individuals carry can come
    late.
    """
    drawn_k, steps = answer.main_k or answer.k or 1, [step for step in answer.ladder if step.share]
    least_drawn_share = min((step.share or 0 for step in steps if step.k <= drawn_k), default=1)
    late = [step for step in steps if step.k > drawn_k and thresholds.MOSTLY * (step.share or 0) > least_drawn_share]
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
    return " ".join(filter(None, [stopped(analysis), note_on_the_fit(analysis)]))


def stopped(analysis: Analysis) -> str:
    """The sentences that say where an unfinished result ends and what it lacks. Empty for a finished result."""
    if analysis.finished:
        return ""
    choices, fits = analysis.selection.choices, analysis.fits
    extent = f"its fits end at K = {max(fits)} of Kmax = {analysis.kmax}" if fits else "it has no fits"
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
    return f"This result is unfinished: {extent}.{lacks} {on_fits}"


def note_on_the_fit(analysis: Analysis) -> str:
    """A sentence on what shaped the fit, or an empty text.

    It names the relatives and linked SNPs that were set aside, or else the cluster that a family or a linked region
    took, or else the reason why there is no answer.
    """
    answer = analysis.answer
    if answer is None:
        return (
            f"whichk {analysis.version} stored this result. The answer, the checks, principal components, residuals "
            "and the drift fit are absent from it; fit the genotypes again to get them."
        )
    if set_aside := answer.set_aside:
        without = [counted(len(set_aside.samples), "relative")] if set_aside.samples else []
        without += [counted(set_aside.n_snps, "linked SNP")] if set_aside.n_snps else []
        return (
            f"{'A family' if set_aside.cause == 'family' else 'Linkage'} is strong enough to take a cluster by "
            f"K = {set_aside.k}. So the frequencies were fitted without {joined(without)}, and everybody was then "
            "placed on them."
        )
    if step := answer.taken:
        return f"The data were fitted as they are, and the cluster that K = {step.k} adds {CLUSTER_IS[step.verdict]}."
    return answer.reason
