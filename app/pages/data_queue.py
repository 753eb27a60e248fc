"""The part of the Your data page's `Workspace` that reads dropped files, one drop at a time."""

from dataclasses import replace
from functools import partial

from whichk.app.pages.data_held import DATA, LABELS, Dataset, DropResult, FileSet, HeldFiles, ReadOptions
from whichk.app.pages.data_input import example
from whichk.app.pages.data_sites import LabelColumn, choose_column, read_again, take
from whichk.app.pages.data_work import Task
from whichk.app.server.uploads import Upload
from whichk.core.data.genotypes import Genotypes
from whichk.core.io import Layout

UPLOAD, FIT = "upload", "fit"  # keys of `problems`, besides DATA and LABELS


class DropQueue:
    def _reset(self) -> None:
        """Set every field to its value on an empty page."""
        self.arriving: Upload | None = None
        self.queue: list[Upload | None] = []  # drops that are yet to be read; None is the example
        self.held = HeldFiles()
        self.reading = ReadOptions()
        self.problems: dict[str, str] = {}  # by subject; each stays until it is dismissed or outdated
        self._column: LabelColumn | None = None  # the user's choice, until the labels have been read again
        self._reread = False  # whether the user has changed how the present files are to be read
        self._queued_before_failure = 0  # drops queued before the last failed upload; they must not clear its error

    @property
    def data(self) -> Dataset | None:
        return self.held.data

    @property
    def genotypes(self) -> Genotypes | None:
        return self.data.content if self.data and isinstance(self.data.content, Genotypes) else None

    def to_read_again(self) -> FileSet | None:
        """The files that the layout's controls apply to: refused genotypes while their error shows, or the data."""
        if self.held.refused and DATA in self.problems:
            return self.held.refused
        return self.data.source if self.data else None

    def upload_failed(self, why: str) -> None:
        self.arriving, self._queued_before_failure = None, len(self.queue)
        self.problems[UPLOAD] = why

    def _dismiss_labels(self) -> None:
        """Clear the labels' error. The labels are kept, in case they match data that come later."""
        if self.problems.pop(LABELS, None):
            self.held = replace(self.held, labels_dismissed=True)

    def _next_reading(self) -> Task | None:
        """The next reading task: the same files with a new layout, another column of labels, or the next drop."""
        source = self.to_read_again()
        if self._reread and source and source.reading != self.reading:
            compute, about = partial(read_again, self.held, source, self.reading), self.reading
            return Task(compute, partial(self._accept_drop, about), about)
        self._reread = False
        if column := self._column:
            return Task(partial(choose_column, self.held, column), partial(self._accept_drop, column), column)
        if not self.queue:
            return None
        if (upload := self.queue[0]) is None:
            return Task(partial(example, self.held), partial(self._accept_drop, None))
        # A layout belongs to the files that it was set for.
        reading = replace(self.reading, layout=Layout()) if source else self.reading
        return Task(partial(take, self.held, upload, reading), partial(self._accept_drop, upload), upload)

    def _dequeue(self, about: object) -> None:
        """Remove what a reading task was `about` from the work that is still to do."""
        if isinstance(about, ReadOptions):
            self._reread = self.reading != about
        elif isinstance(about, LabelColumn):
            self._column = None if self._column == about else self._column
        else:
            self.queue, self._queued_before_failure = self.queue[1:], max(self._queued_before_failure - 1, 0)

    def _accept_drop(self, about: object, dropped: DropResult) -> None:
        """Take over the files and messages of a reading task that has ended."""
        before, self.held = self.data, dropped.held
        outdated = (
            {UPLOAD: "", FIT: ""}
            if self._data_changed_from(before) and not (self._queued_before_failure or isinstance(about, ReadOptions))
            else {}
        )
        self._dequeue(about)
        self.problems = {
            subject: why for subject, why in (self.problems | outdated | {**dropped.problems}).items() if why
        }
        if not self._reread:
            self._sync_read_options()

    def _data_changed_from(self, before: Dataset | None) -> bool:
        return bool(self.data and not (before and before.key is self.data.key))

    def _sync_read_options(self) -> None:
        """Set the layout's controls to the options with which their files were read."""
        self._reread = False
        if source := self.to_read_again():
            self.reading = source.reading
