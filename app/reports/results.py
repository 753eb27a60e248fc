"""One entry point for every kind of result: its sentences, its layout, and its folder with the report."""

from os import PathLike
from pathlib import Path

from whichk.app.figures.models import sketching
from whichk.app.reports import (
    analysis,
    answer_words,
    check_words,
    comparison,
    diagnosis_words,
    placing_words,
    projection,
    run_words,
    site_words,
    tree_words,
)
from whichk.app.reports.base import REPORT, View, report, write_report
from whichk.app.reports.markup import part
from whichk.app.reports.methods import methods
from whichk.core.analysis import Analysis, Placement, store
from whichk.core.analysis.summary import settings_of
from whichk.core.io import output_folder

METHODS = "methods.txt"
FILES = (*store.FILES, REPORT, METHODS)  # the files that every results folder has


def headline(result: store.Result) -> str:
    if isinstance(result, Placement):
        return " ".join(placing_words.headline(result))
    return " ".join(answer_words.headline(result) if isinstance(result, Analysis) else run_words.headline(result))


def describe(result: store.Result) -> list[str]:
    """The report's sentences: any caveat, the headline, the diagnosis, and what the checks found."""
    if isinstance(result, Placement):
        return [*filter(None, [placing_words.nesting(result)]), headline(result), *placing_words.findings(result)]
    if not isinstance(result, Analysis):
        return [headline(result), *run_words.diagnosis(result)]
    checks = check_words.findings(result.checks, result.cohort) if result.checks else []
    first = [placing_words.nesting(result), answer_words.caveat(result)]
    return [
        *filter(None, first),
        headline(result),
        *diagnosis_words.diagnosis(result),
        *tree_words.findings(result),
        *site_words.findings(result),
        *checks,
    ]


def show(result: store.Result) -> View:
    if isinstance(result, Placement):
        return projection.show(result)
    return analysis.show(result) if isinstance(result, Analysis) else comparison.show(result)


_sketched = sketching()(show)  # `show`, with plots as plain records, which is quicker for a report


def write(result: store.Result, folder: Path) -> None:
    """Write the result's files, its methods paragraph and its report into an empty folder."""
    store.write(result, folder, {"diagnosis": describe(result)})
    paragraph, references = methods(result)
    (folder / METHODS).write_text("\n\n".join([paragraph, *references]) + "\n", encoding="utf-8")
    write_report(folder, result.name, _sketched(result), settings_of(result))


def save_with_report(result: store.Result, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
    """`result.save`, and with it report.html and the summary's sentences, as the commands write them."""
    with output_folder(folder, replaces=FILES, overwrite=overwrite) as staging:
        write(result, staging)


def in_notebook(result: store.Result) -> str:
    """The report in a frame of its own, so that its styles and scripts stay out of the notebook's."""
    return part("frame", report(result.name, _sketched(result), settings_of(result)))
