"""A result as a command prints it. An analysis's lines come in the order in which they become known."""

import textwrap

from whichk.app.reports import (
    answer_words,
    check_words,
    diagnosis_words,
    ladder_words,
    placing_words,
    site_words,
    tree_text,
)
from whichk.app.reports.markup import number, percent
from whichk.app.reports.results import describe, headline
from whichk.core.analysis import Analysis, Comparison
from whichk.core.analysis.store import Result
from whichk.core.drift.describe import confirmed_mixtures

SPLITS_WIDTH = 56  # characters in a line of the ladder's last column


def lines(result: Result) -> list[str]:
    if isinstance(result, Analysis):
        late = [] if _fit_note_is_known_early(result) else [answer_words.note_on_the_fit(result)]
        uncertainty = " ".join(answer_words.uncertainty(result.answer)) if result.answer else ""
        pick = " ".join(answer_words.headline(result)[1:]).removeprefix(uncertainty).strip()
        mixtures = confirmed_mixtures(result.drift, result.cohort.labels) if result.drift else []
        tree = [*tree_text.lines(result), *(f"In the drift fit, {sentence}" for sentence in mixtures)]
        closing = [*late, uncertainty, pick, *site_words.findings(result), *diagnosis_words.attention(result)]
        return [*so_far(result), "", *tree, *[""] * bool(tree), *filter(None, closing)]
    notes = result.runs.notes if isinstance(result, Comparison) else result.cohort.notes
    sentences = describe(result)
    after = sentences.index(headline(result)) + 1
    return [*notes, *[""] * bool(notes), *sentences[:after], "", *sentences[after:]]


def so_far(analysis: Analysis) -> list[str]:
    """The first part of `lines`, for a running analysis. Later calls only add lines, so each is printed once."""
    return [*before_the_ladder(analysis), *_ladder(analysis)]


def before_the_ladder(analysis: Analysis) -> list[str]:
    """The lines that need no fit: the notes, the checks and the answer."""
    checks = check_words.findings(analysis.checks, analysis.cohort) if analysis.checks else []
    first = [*analysis.cohort.notes, *filter(None, [placing_words.nesting(analysis)]), *checks]
    early = [answer_words.note_on_the_fit(analysis)] if _fit_note_is_known_early(analysis) else []
    return [*first, *[""] * bool(first), answer_words.headline(analysis)[0], *early]


def _fit_note_is_known_early(analysis: Analysis) -> bool:
    """Whether `note_on_the_fit` is known before any fit.

    What is set aside is planned in advance. That a cluster went to a family shows only once that K has been fitted.
    """
    return bool(analysis.answer and (analysis.answer.set_aside or analysis.answer.reason))


def _ladder(analysis: Analysis) -> list[str]:
    """The ladder as lines of text. All columns but the last have fixed widths, so rows can be printed one by one."""
    rows = [("K", "share", "F_ST", "across the genome", "splits")]
    for rung in ladder_words.ladder(analysis):
        first, *rest = textwrap.wrap(rung.parts, SPLITS_WIDTH) or [""]
        share, fst = "" if rung.share is None else percent(rung.share), "" if rung.fst is None else number(rung.fst, 3)
        rows += [(str(rung.k), share, fst, rung.verdict, first), *(("", "", "", "", line) for line in rest)]
    table = [f"{k:>2}  {share:>5}  {fst:>5}  {verdict:<17}  {parts}".rstrip() for k, share, fst, verdict, parts in rows]
    return ["", *table] if rows[1:] else []
