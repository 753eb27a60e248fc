"""Coordinates and the choice of the groups' column on the Your data page, in whatever order they arrive.

These functions wrap those of `data_input`, and like them run on a worker and change nothing.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

from whichk.app.pages import data_input
from whichk.app.pages import data_needs as needs
from whichk.app.pages.data_files import DroppedFile, of_kind, unpack
from whichk.app.pages.data_held import KEPT, LABELS, Dataset, DropResult, FileSet, HeldFiles, ReadOptions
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
    """The user's wish for the groups of another column."""

    name: str


def take(held: HeldFiles, upload: Upload, reading: ReadOptions) -> DropResult:
    """Add one drop to the files that are held. `reading` applies to any genotypes in it."""
    files = unpack(upload)
    if len(brought := of_kind(files, Kind.COORDINATES)) > 1:
        names = listed([file.name for file in brought])
        raise InputError(f"More than one file could hold the coordinates ({names}). Bring one.")
    rest = [file for file in files if file not in brought]
    taken = data_input.take(held, rest, reading) if rest or not brought else DropResult(held)
    earlier = held.coordinates or (held.data and held.data.coordinates)
    if not brought and not (earlier and earlier.kind is Kind.COORDINATES):
        labels = (taken.held.labels, taken.held.data and taken.held.data.labels)
        brought = [file for file in files if file in labels and _has_coordinates(file)]
    return _completed(held, taken, next(iter(brought), None))


def read_again(held: HeldFiles, source: FileSet, reading: ReadOptions) -> DropResult:
    return _completed(held, data_input.read_again(held, source, reading))


def choose_column(held: HeldFiles, column: LabelColumn) -> DropResult:
    if not (held.data and held.data.labels):
        return DropResult(held)
    try:
        data = with_labels_from(held.data, held.data.labels, column.name)
    except InputError as error:
        return DropResult(held, {LABELS: str(error)})
    return _completed(held, DropResult(replace(held, data=data), {LABELS: ""}))


def _has_coordinates(labels: DroppedFile) -> bool:
    with suppress(InputError):
        return read_table(labels.path, expected=False) is not None
    return False


def _completed(before: HeldFiles, taken: DropResult, brought: DroppedFile | None = None) -> DropResult:
    """Give the data the column that was chosen, and the coordinates that wait or that they had."""
    old, data, problems = before.data, taken.held.data, dict(taken.problems)
    waiting = brought or before.coordinates
    if data and (brought or data is not old):
        is_same = bool(old and old.origin == data.origin)
        if old and old.column and not data.column and data.labels and data.labels is old.labels:
            with suppress(InputError):
                data = with_labels_from(data, data.labels, old.column)
        if file := waiting or (old.coordinates if old and is_same else None):
            try:
                data, problems[COORDINATES] = _located(data, file), ""
                waiting = waiting if taken.held.incomplete else None
                if file is taken.held.labels and file is not data.labels:  # a list of sites, which passed for labels
                    taken, problems[LABELS] = DropResult(replace(taken.held, labels=None)), ""
            except InputError as error:  # a labels file's faults are told with the labels, or in the data's notes
                problems[COORDINATES] = f"{error} {KEPT}" if waiting and file.kind is Kind.COORDINATES else ""
                data = data if waiting else replace(data, coordinates=file)
        elif not is_same:
            problems[COORDINATES] = ""
    return DropResult(replace(taken.held, data=data, coordinates=waiting), problems)


def _located(data: Dataset, file: DroppedFile) -> Dataset:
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
