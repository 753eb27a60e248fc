"""Dropped files: what kind each is, and how the files of several drops are put into one folder for a reader."""

import filecmp
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from whichk.app.server.uploads import FOLDER, Upload
from whichk.core.errors import InputError
from whichk.core.files import suffix
from whichk.core.io.detect import Kind, first_rows, identify, kind_of
from whichk.core.io.discover import LABELS_ENDINGS, LABELS_NAME, UNPACKED, gather
from whichk.core.io.genotypes import counts
from whichk.core.runtime.scratch import Scratch
from whichk.core.wording import listed

LABELS_COLUMNS = 20  # a table with more columns holds genotypes, whatever its name


@dataclass(frozen=True, eq=False)
class DroppedFile:
    path: Path
    place: Path  # its relative path within its drop, where a zip counts as a folder
    kind: Kind
    upload: Upload  # this reference keeps the file from being deleted

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def dropped_as(self) -> str:
        """The name of the zip or folder in which the file came.

        For a loose file, the names of all files of its drop.
        """
        if len(self.place.parts) == 1:
            return listed([path.name for path in self.upload.paths], 3)
        top, is_loose = self.place.parts[0], self.path in self.upload.paths
        return next((path.name for path in self.upload.paths if path.stem == top and not is_loose), top)

    def flat(self) -> "DroppedFile":
        """The same file, placed at the top of its drop, so that it lies beside companions from other drops."""
        return replace(self, place=Path(self.name))


def unpack(upload: Upload) -> list[DroppedFile]:
    """The drop's files, with zips unpacked.

    System files such as .DS_Store, and a zip's copies of loose files, are left out.
    """
    files = []
    for path, kind in gather(upload.folder, upload.folder).items():
        if kind is not Kind.ASIDE or kind_of(path) is Kind.ASIDE:
            place = Path(*(part for part in path.relative_to(upload.folder).parts if not part.startswith(UNPACKED)))
            files.append(DroppedFile(path, place, Kind.LABELS if _holds_labels(path, kind) else kind, upload))
    return files


def _holds_labels(path: Path, kind: Kind) -> bool:
    """Whether the file holds labels. A name such as popmap.txt decides where the content leaves that in doubt."""
    if suffix(path) not in LABELS_ENDINGS or not LABELS_NAME.search(path.name):
        return False
    return kind is Kind.OTHER or (kind is Kind.GENOTYPES and is_narrow_table(path))


def is_narrow_table(path: Path) -> bool:
    """Whether the file is a table with so few columns that it may hold labels and not genotypes."""
    with suppress(InputError):
        if identify(path)[1] is counts.FORMAT:
            sheet = first_rows(path)
            return len(sheet.cells(sheet.lines[-1])) <= LABELS_COLUMNS
    return False


def of_kind(files: Iterable[DroppedFile], *kinds: Kind) -> list[DroppedFile]:
    return [file for file in files if file.kind in kinds]


def latest(*files: DroppedFile) -> tuple[DroppedFile, ...]:
    """The files without repeats: of several with the same relative path, only the last is kept."""
    return tuple({file.place: file for file in files}.values())


def pooled(earlier: Sequence[DroppedFile], later: Sequence[DroppedFile]) -> tuple[DroppedFile, ...]:
    """The files of two drops together. Identical files count once.

    If a new file has an earlier one's path but other content, the later drop moves into a folder of its own.
    """
    namesakes: dict[str, list[DroppedFile]] = {}
    for file in earlier:
        namesakes.setdefault(file.name, []).append(file)
    new = [f for f in later if not any(filecmp.cmp(f.path, twin.path, False) for twin in namesakes.get(f.name, ()))]
    places = {file.place for file in earlier}
    if places.isdisjoint(file.place for file in new):
        return (*earlier, *new)
    tops = {place.parts[0] for place in places}
    folder = next(name for number in count(2) if (name := f"drop {number}") not in tops)
    return (*earlier, *(replace(file, place=folder / file.place) for file in new))


@contextmanager
def side_by_side(files: Iterable[DroppedFile]) -> Iterator[Path]:
    """A scratch folder with each file at its relative path, since readers look for a file's companions beside it."""
    with Scratch() as scratch:
        (folder := scratch / FOLDER).mkdir()
        for file in latest(*files):
            (folder / file.place).parent.mkdir(parents=True, exist_ok=True)
            (folder / file.place).hardlink_to(file.path)
        yield folder
