"""Coordinates and the choice of the groups' column on the Your data page, in whatever order they arrive.

These functions wrap those of `data_input`. They too run on a worker, and return new values without changing the old.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

from whichk.app.pages import data_input
from whichk.app.pages import data_needs as needs
from whichk.app.pages.data_files import DroppedFile, of_kind, unpack
from whichk.app.pages.data_held import KEPT_FOR_LATER, LABELS, Dataset, DropResult, FileSet, HeldFiles, ReadOptions
from whichk.app.pages.data_labels import with_labels_from
from whichk.app.server.allowance import claim
from whichk.app.server.uploads import Upload
from whichk.core.analysis import Analysis
from whichk.core.analysis.run import relabel
from whichk.core.data.bits import Bits
from whichk.core.data.genotypes import Genotypes
from whichk.core.errors import InputError
from whichk.core.io import with_coordinates
from whichk.core.io.coordinates import read_table
from whichk.core.io.detect import Kind
from whichk.core.wording import listed

COORDINATES = "coordinates"  # a subject of messages


@dataclass(frozen=True)
class LabelColumn:
    """The column of the labels file from which the user wants the groups."""

    name: str


def take(held: HeldFiles, upload: Upload, reading: ReadOptions) -> DropResult:
    """Add one drop to the files that are held. `reading` applies to any genotypes in it."""
    files = unpack(upload)
    if len(new_coordinates := of_kind(files, Kind.COORDINATES)) > 1:
        names = listed([file.name for file in new_coordinates])
        raise InputError(f"More than one file could hold the coordinates ({names}). Bring one.")
    other_files = [file for file in files if file not in new_coordinates]
    dropped = data_input.take(held, other_files, reading) if other_files or not new_coordinates else DropResult(held)
    earlier = held.coordinates or (held.data and held.data.coordinates)
    if not new_coordinates and not (earlier and earlier.kind is Kind.COORDINATES):
        labels = (dropped.held.labels, dropped.held.data and dropped.held.data.labels)
        new_coordinates = [file for file in files if file in labels and _has_coordinates(file)]
    return _with_column_and_coordinates(held, dropped, next(iter(new_coordinates), None))


def read_again(held: HeldFiles, source: FileSet, reading: ReadOptions) -> DropResult:
    return _with_column_and_coordinates(held, data_input.read_again(held, source, reading))


def choose_column(held: HeldFiles, column: LabelColumn) -> DropResult:
    if not (held.data and held.data.labels):
        return DropResult(held)
    try:
        data = with_labels_from(held.data, held.data.labels, column.name)
    except InputError as error:
        return DropResult(held, {LABELS: str(error)})
    return _with_column_and_coordinates(held, DropResult(replace(held, data=data), {LABELS: ""}))


def _has_coordinates(labels: DroppedFile) -> bool:
    with suppress(InputError):
        return read_table(labels.path, expected=False) is not None
    return False


def _with_column_and_coordinates(
    before: HeldFiles, dropped: DropResult, new_coordinates: DroppedFile | None = None
) -> DropResult:
    """Give newly read data the labels' column that the user had chosen, and any new, waiting or earlier coordinates."""
    old, data, problems = before.data, dropped.held.data, dict(dropped.problems)
    waiting = new_coordinates or before.coordinates
    if data and (new_coordinates or data is not old):
        is_same = bool(old and old.origin == data.origin)
        if old and old.column and not data.column and data.labels and data.labels is old.labels:
            with suppress(InputError):
                data = with_labels_from(data, data.labels, old.column)
        if file := waiting or (old.coordinates if old and is_same else None):
            try:
                data, problems[COORDINATES] = _with_coordinates(data, file), ""
                waiting = waiting if dropped.held.incomplete else None
                if file is dropped.held.labels and file is not data.labels:  # a list of sites, which passed for labels
                    dropped, problems[LABELS] = DropResult(replace(dropped.held, labels=None)), ""
            except InputError as error:  # a labels file's faults are told with the labels, or in the data's notes
                problems[COORDINATES] = f"{error} {KEPT_FOR_LATER}" if waiting and file.kind is Kind.COORDINATES else ""
                data = data if waiting else replace(data, coordinates=file)
        elif not is_same:
            problems[COORDINATES] = ""
    return DropResult(replace(dropped.held, data=data, coordinates=waiting), problems)


def _with_coordinates(data: Dataset, file: DroppedFile) -> Dataset:
    content, labels = data.content, data.labels.path if data.labels else None
    claim(needs.reading([file]))
    if isinstance(content, Genotypes):
        return replace(data, content=with_coordinates(content, file.path, labels=labels), coordinates=file)
    if not isinstance(content, Analysis):
        raise InputError(f"{file.name} holds coordinates, but a map is drawn only for whichk's own fit of genotypes.")
    cohort = content.cohort
    known = {name: getattr(cohort, name) for name in ("samples", "labels", "notes", "source", "coordinates")}
    located = with_coordinates(Genotypes(Bits.blank(cohort.n_samples, 0), cohort.ploidy, **known), file.path)
    cohort = replace(cohort, **{name: getattr(located, name) for name in known})
    return replace(data, content=relabel(content, cohort), coordinates=file)
