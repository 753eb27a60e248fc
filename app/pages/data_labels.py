"""Give the Your data page's genotypes, runs or reopened result the labels of a dropped file."""

from dataclasses import replace
from pathlib import Path

from whichk.app.pages import data_needs as needs
from whichk.app.pages.data_files import DroppedFile
from whichk.app.pages.data_held import Dataset
from whichk.app.server.allowance import claim
from whichk.core.analysis import Analysis, Placement, compare
from whichk.core.analysis.run import relabel
from whichk.core.data.bits import Bits
from whichk.core.data.genotypes import Genotypes
from whichk.core.errors import InputError
from whichk.core.io import read_labels, with_labels
from whichk.core.io.runs.read import with_run_labels
from whichk.core.runs import Runs


def with_labels_from(data: Dataset, labels: DroppedFile, column: str | None = None) -> Dataset:
    """The data with the groups of a labels file. `column` names the column to take them from."""
    content, path = data.content, labels.path
    claim(needs.reading([labels]))
    if isinstance(content, Genotypes):
        content = with_labels(content, path, column)
    elif isinstance(content, Runs):
        content = with_run_labels(content, path)
    elif isinstance(content, Analysis | Placement):
        content = _labelled_analysis(content, path, column)
    elif content.modes:
        content = replace(compare(with_run_labels(content.runs, path)), figure=content.figure)
    else:
        raise InputError(f"{labels.name} cannot be used, since the results of {data.name} hold no ancestry.")
    data = replace(data, content=content, labels=labels, column=column)
    if not isinstance(content, Genotypes | Analysis):
        return data
    ids = content.roster.ids if isinstance(content, Genotypes) else content.cohort.samples
    offered = read_labels(path, ids, or_by_order=True, column=column)
    return replace(data, columns=offered.columns, column_used=offered.column)


def _labelled_analysis(analysis: Analysis | Placement, path: Path, column: str | None) -> Analysis | Placement:
    """Give a stored result new labels. Notes about its old labels are not marked, so they are found by their words."""
    if isinstance(analysis, Placement) and not analysis.reference:
        raise InputError(f"{path.name} cannot be used, since a supervised fit rests on the labels that it had.")
    cohort = analysis.cohort
    words = ("label", str(cohort.source.settings.get("labels") or "label").lower())
    notes = tuple(note for note in cohort.notes if not any(word in note.lower() for word in words))
    no_loci = Genotypes(Bits.blank(cohort.n_samples, 0), cohort.ploidy, cohort.samples, source=cohort.source)
    labelled = with_labels(no_loci, path, column)
    coordinate_notes = (
        labelled.coordinates.notes if labelled.coordinates else ()
    )  # these come with the coordinates, later
    notes += tuple(note for note in labelled.notes if note not in coordinate_notes)
    cohort = replace(cohort, samples=labelled.samples, labels=labelled.labels, source=labelled.source, notes=notes)
    return relabel(analysis, cohort) if isinstance(analysis, Analysis) else replace(analysis, cohort=cohort)
