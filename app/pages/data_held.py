"""What the Your data page holds between drops: its data, and the files that wait for others.

A "companion" is a file that belongs to a main file, such as a .bim or mainparams.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from whichk.app.pages.data_files import DroppedFile, latest, of_kind
from whichk.core.analysis import Analysis, Comparison, Placement
from whichk.core.analysis.result import Cohort
from whichk.core.analysis.store import Result
from whichk.core.data.genotypes import Genotypes
from whichk.core.files import suffix
from whichk.core.io import Layout
from whichk.core.io.detect import Kind
from whichk.core.io.genotypes.params import is_params
from whichk.core.io.genotypes.registry import BY_ENDING, member_ending
from whichk.core.io.text import stem
from whichk.core.runs import Runs

Content = Genotypes | Runs | Result

DATA, LABELS = "data", "labels"  # the subjects of messages; a newer message replaces the last on its subject
KEPT_FOR_LATER = "The file is kept, in case it belongs to data that are still to come."


@dataclass(frozen=True)
class ReadOptions:
    """How genotypes are to be read."""

    layout: Layout = field(default_factory=Layout)
    all_chromosomes: bool = False

    def values(self) -> dict[str, Any]:
        """Each option's value, under the name of its control."""
        return vars(self.layout) | {"all_chromosomes": self.all_chromosomes}


@dataclass(frozen=True, eq=False)
class FileSet:
    """The files of one set of genotypes, not yet read. The main file comes first."""

    files: tuple[DroppedFile, ...]
    reading: ReadOptions
    notes: tuple[str, ...] = ()

    @property
    def mains(self) -> list[DroppedFile]:
        """The main file, and those of any other chromosomes."""
        return [self.files[0], *of_kind(self.files[1:], Kind.GENOTYPES)]

    def is_completed_by(self, file: DroppedFile) -> bool:
        """Whether the file is mainparams, or an optional companion that the set lacks, such as a .geno's .ind."""
        format = BY_ENDING.get(suffix(self.files[0].path))
        lacking = {*format.members} - {member_ending(own.path) for own in self.files} if format else set()
        return is_params(file.path) or (self.is_joined_by(file) and member_ending(file.path) in lacking)

    def is_joined_by(self, file: DroppedFile) -> bool:
        """Whether the file belongs to this set by its name, or is one of STRUCTURE's parameter files."""
        return is_params(file.path) or file.name.startswith(tuple(f"{stem(main.path)}." for main in self.mains))


@dataclass(frozen=True, eq=False)
class Dataset:
    """Genotypes, runs or a reopened result, with the files that they were read from."""

    name: str
    content: Content
    files: tuple[DroppedFile, ...] = ()  # none for the example
    source: FileSet | None = None  # the genotypes' files, so that they can be read again with another layout
    labels: DroppedFile | None = None
    key: object = field(default_factory=object)  # identifies the data, whatever labels they get
    columns: tuple[str, ...] = ()  # the labels file's columns that could give the groups
    column_used: str = ""  # the column that gives the groups now
    column: str | None = None  # the column that the user chose, if any
    coordinates: DroppedFile | None = None

    @property
    def annotations(self) -> tuple[object, ...]:
        """The labels file, its chosen column and the coordinates file, all of which can change without a new fit."""
        return self.labels, self.column, self.coordinates

    @property
    def individuals(self) -> Genotypes | Runs | Cohort:
        """The part of the content that holds the individuals' names and labels."""
        if isinstance(self.content, Analysis | Placement):
            return self.content.cohort
        return self.content.runs if isinstance(self.content, Comparison) else self.content

    @property
    def is_labelled(self) -> bool:
        return bool(self.individuals.labels)

    @property
    def is_reopened(self) -> bool:
        return isinstance(self.content, Analysis | Comparison | Placement)

    @property
    def origin(self) -> object:
        """The first file, which identifies these data through further runs, companions, labels and layouts."""
        return self.files[0].path if self.files else self.key


@dataclass(frozen=True, eq=False)
class HeldFiles:
    """The data, and the files that wait for others."""

    data: Dataset | None = None
    incomplete: FileSet | None = None  # such as a bed without its bim
    refused: FileSet | None = None  # unreadable so far; another layout or a corrected companion may help
    unmatched_companions: tuple[DroppedFile, ...] = ()  # companions without a main file
    used_as_labels: tuple[DroppedFile, ...] = ()  # companions that once gave labels, and are not listed as waiting
    labels: DroppedFile | None = None  # the labels file that the next data will get
    labels_used: bool = False  # the labels matched the present data, so the next data may be of other individuals
    labels_dismissed: bool = False  # the user dismissed the labels' error, so it is not shown again for the next data
    coordinates: DroppedFile | None = None  # a coordinates file that waits for data or labels that it matches

    def with_labels(self, labels: DroppedFile) -> "HeldFiles":
        return replace(self, labels=labels, labels_used=False, labels_dismissed=False)

    def waiting(self) -> list[DroppedFile]:
        """The files that are not in use yet, because they wait for the files that they belong to."""
        files = (
            *(self.incomplete.files if self.incomplete else ()),
            *(file for file in self.unmatched_companions if file not in self.used_as_labels),
            None if self.labels_used else self.labels,
            self.coordinates,
        )
        return list(latest(*(file for file in files if file and not (self.data and file is self.data.labels))))


@dataclass(frozen=True, eq=False)
class DropResult:
    """The files that are held after a drop, and any messages about it."""

    held: HeldFiles
    problems: Mapping[str, str] = field(default_factory=dict)  # by subject; an empty message clears the last one
