"""Give genotypes the coordinates of their individuals."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from whichk.core.data.genotypes import Genotypes
from whichk.core.errors import InputError
from whichk.core.io.columns import plain
from whichk.core.io.coordinates import Table, match_to_individuals, read_table, with_notes_on_faults
from whichk.core.io.labels import read_labels

File = str | PathLike[str]


def with_coordinates(data: Genotypes, path: File, *, labels: File | None = None) -> Genotypes:
    """The genotypes with the coordinates in a file, which has a row for each individual or each site.

    Sites are matched by the data's labels, or by another column of the `labels` file that has the same heading in both
    files. Earlier coordinates and their notes are replaced.
    """
    table = read_table(path)
    assert table
    groupings = []
    if labels is not None:
        with suppress(InputError):
            headings = {plain(table.header[column]) for column in table.others if table.header}
            shared = [each for each in read_labels(labels, data.roster.ids).columns if plain(each) in headings]
            groupings = [read_labels(labels, data.roster.ids, column=each).labels for each in shared]
    data = _located(data, table, groupings)
    return replace(data, source=replace(data.source, settings={**data.source.settings, "coordinates": Path(path).name}))


def with_any_coordinates(data: Genotypes, table: Table | None) -> Genotypes:
    """The genotypes with any coordinates that were found beside the labels or the calls.

    The user did not ask for them, so a fault in them gives a note and not an error.
    """
    try:
        return _located(data, table) if table else data
    except InputError as error:
        return replace(data, notes=(*data.notes, f"The coordinates in {table and table.name} are not used. {error}"))


def _located(data: Genotypes, table: Table, groupings: Sequence[Sequence[str]] = ()) -> Genotypes:
    """Match `table` to everybody in the file, including those removed since, and give `data` its coordinates."""
    roster, rows = data.roster, np.array(data.roster.rows)
    label_of = dict(zip(roster.rows, data.labels or (), strict=False))
    labels = [label_of.get(row, "") for row in range(len(roster.ids))]
    everybody, faults = match_to_individuals(table, [roster.names, labels, *groupings, *filter(None, [roster.groups])])
    faults = {place: faults[row] for place, row in enumerate(roster.rows) if row in faults}
    coordinates = with_notes_on_faults(table.name, everybody.take(rows), faults, data.samples, data.labels)
    outdated = data.coordinates.notes if data.coordinates else ()
    notes = (*(note for note in data.notes if note not in outdated), *coordinates.notes)
    return replace(data, coordinates=coordinates, notes=notes)
