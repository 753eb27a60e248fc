"""Explore's status line, which says how the fits on show were made."""

from whichk.app.pages.explore_question import CHAINS, FOLDS, Question
from whichk.app.pages.explore_result import Answer
from whichk.core.wording import counted


def status_of(result: Answer) -> tuple[str, str]:
    """The status line's text for a finished pass, and its style as `Page.say` takes it."""
    question, ancestry = result.question, result.ancestry
    if not result.final:
        return f"Quick pass{' by ADMIXTURE' * (question.model != 'admixture')}: a brief fit per K", "quick"
    if question.is_sampled:
        unsettled = f"; {ancestry.unsettled} of {CHAINS * question.kmax} had not settled" * (ancestry.unsettled > 0)
        return f"Final: {chains_of(question)}{unsettled}", "final"
    if question.model == "structure" and question.sample.likelihoods:
        return "ADMIXTURE is shown: STRUCTURE takes only called genotypes.", "final refused"
    if question.model == "structure":
        return "ADMIXTURE is shown: STRUCTURE would take too long. Lower N, L or Kmax.", "final refused"
    starts, unconverged = counted(question.restarts, "start"), "" if ancestry.converged else "; not converged"
    return f"Final: {starts} per K, {FOLDS}-fold CV{unconverged}", "final"


def chains_of(question: Question) -> str:
    burnin, steps = question.chain_length or (0, 0)
    return f"{CHAINS} short chains per K, {burnin:,} + {steps:,} steps"
