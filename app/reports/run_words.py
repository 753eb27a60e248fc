"""Sentences on what replicate runs say about K, and on whether STRUCTURE's chains converged."""

from collections import Counter

from whichk.app.reports.pick_words import delta_k_meaning, delta_k_pick, merger_sentences
from whichk.core.analysis import Comparison
from whichk.core.analysis.diagnosis import mergers
from whichk.core.analysis.sampling import Sampling
from whichk.core.structure.convergence import Convergence
from whichk.core.wording import counted, joined, listed

MOST_NAMED = 8  # the most chains that a sentence names


def what_was_read(comparison: Comparison) -> str:
    runs, ks, programs = comparison.runs, comparison.ks, Counter[str]()
    for run in runs.runs:
        programs[run.program] += run.count
    facts = [", ".join(f"{counted(count, 'run')} ({program})" for program, count in programs.items())]
    facts.append(f"K = {ks[0]} to {ks[-1]}" if ks[1:] else f"K = {ks[0]}")
    facts += [f"{n:,} {what}" for n, what in ((runs.n_samples, "individuals"), (runs.n_snps, "loci")) if n]
    return "; ".join(facts) + "."


def headline(comparison: Comparison) -> list[str]:
    selection, marginal = comparison.selection, comparison.runs.marginal_likelihoods
    if marginal and not selection.loglik:
        return [f"fastStructure's marginal likelihood is highest at K = {max(marginal, key=marginal.__getitem__)}."]
    choice, cv = selection.delta_k, selection.picks["cv"]
    peak = f", with ΔK = {choice.values[choice.pick]:.3f}" if choice.pick and selection.sampled else ""
    return [delta_k_pick(selection, peak), *([f"Cross-validation picks K = {cv}."] if cv else [])]


def diagnosis(comparison: Comparison) -> list[str]:
    pick = comparison.selection.delta_k.pick
    q_by_k = {k: modes[0].q for k, modes in comparison.modes.items()}
    sentences = merger_sentences(pick, mergers(q_by_k, pick, comparison.runs.labels)) + replicate_findings(comparison)
    if pick == 2:
        sentences.append(
            "ΔK cannot pick 1, and it picks 2 whenever one split is much deeper than the rest. "
            "Bring the genotypes to test for both."
        )
    return sentences + delta_k_meaning(comparison.selection)


def replicate_findings(comparison: Comparison) -> list[str]:
    """What replicate runs show besides ΔK: the highest mean ln P(D), Puechmaille's estimators, and modes."""
    sentences = []
    if k := comparison.highest_mean:
        edge = ", the largest that was run" if k == comparison.ks[-1] else ""
        sentences.append(f"The mean ln P(D) is highest at K = {k}{edge}.")
    if comparison.estimators:
        estimates = ", ".join(f"{name} {k}" for name, k in comparison.estimators.picks.items())
        sentences.append(f"Puechmaille's estimators count the clusters that some group belongs to: {estimates}.")
    if multimodal := [k for k, modes in comparison.modes.items() if len(modes) > 1]:
        sentences.append(f"The runs fall into more than one mode at K = {joined(multimodal)}.")
    return sentences


def likelier_modes(sampling: Sampling) -> list[str]:
    """The sentence that names the Ks whose bars show a likelier mode than the commonest, if there are any such Ks."""
    if not (ks := list(sampling.likelier)):
        return []
    reached = joined(str(len(sampling.mode(k).runs)) for k in ks)
    return [
        f"At K = {joined(ks)} the commonest mode is clearly less likely than another. The bars show the likelier mode, "
        f"which {reached} of the {sampling.comparison.replicates[ks[0]].runs} chains reached."
    ]


def convergence(judged: Convergence) -> list[str]:
    """The sentences on which chains have not converged, and on whether Evanno's pick depends on them."""
    sentences = []
    if judged.drifting:
        sentences.append(
            f"Still drifting after the burn-in, which a longer one may mend: {listed(judged.drifting, MOST_NAMED)}."
        )
    if judged.elsewhere:
        sentences.append(
            f"Settled at another likelihood than most chains of their K: {listed(judged.elsewhere, MOST_NAMED)}."
        )
    if judged.decisive:
        without = f"it picks K = {judged.pick_without}" if judged.pick_without else "it has no pick"
        sentences.append(f"Evanno's ΔK rests on {listed(judged.decisive)}. Without the unsettled chains {without}.")
    if max(len(judged.drifting), len(judged.elsewhere)) > MOST_NAMED:
        sentences.append(f"summary.json names all {len(judged.unsettled):,} unsettled chains.")
    if judged.unjudged:
        sentences.append(f"{counted(len(judged.unjudged), 'chain')} had too few steps to judge convergence.")
    return sentences or [f"Every chain had settled. The largest R-hat is {max(judged.rhat.values()):.2f}."]
