"""A result as a command prints it."""

import textwrap

from whichk.app.reports import answer_words
from whichk.app.reports.markup import number, percent
from whichk.app.reports.results import describe, headline
from whichk.core.analysis import Analysis, Comparison
from whichk.core.analysis.store import Result

PARTS = 56  # characters in a line of the ladder's second column


def lines(result: Result) -> list[str]:
    notes = result.runs.notes if isinstance(result, Comparison) else result.cohort.notes
    sentences = describe(result)
    after = sentences.index(headline(result)) + 1
    ladder = _ladder(result) if isinstance(result, Analysis) else []
    return [*notes, *[""] * bool(notes), *sentences[:after], *ladder, "", *sentences[after:]]


def _ladder(analysis: Analysis) -> list[str]:
    rows = [("K", "parts", "share", "F_ST", "in held-out parts")]
    for rung in answer_words.ladder(analysis):
        first, *rest = textwrap.wrap(rung.parts, PARTS) or [""]
        share, fst = "" if rung.share is None else percent(rung.share), "" if rung.fst is None else number(rung.fst, 3)
        rows += [(str(rung.k), first, share, fst, rung.verdict), *(("", line, "", "", "") for line in rest)]
    width = max(len(row[1]) for row in rows)
    table = [
        f"{k:>2}  {parts:<{width}}  {share:>5}  {fst:>5}  {verdict}".rstrip() for k, parts, share, fst, verdict in rows
    ]
    return ["", *table] if rows[1:] else []
