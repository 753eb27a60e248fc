"""Write results safely: lose no file of the user's, leave nothing half written, and let no label run as a formula."""

import csv
import errno
import glob
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from whichk.core.errors import InputError
from whichk.core.io.ownership import Entry, describe, files_under, own_files, record_name, write_record
from whichk.core.io.text import FORMULA
from whichk.core.runtime.scratch import Scratch, new_folder, remove_abandoned
from whichk.core.wording import listed

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)  # a full disk, a quota, or a limit on a file's size


@contextmanager
def output_folder(
    folder: str | PathLike[str],
    *,
    replaces: Sequence[str] | None = None,
    overwrite: bool = False,
    inputs: Iterable[str | PathLike[str] | None] = (),
    result: str = "",
    continues: Sequence[str] = (),
    on_overwrite: str = "",
) -> Iterator[Path]:
    """Yield an empty folder whose files and subfolders move into `folder` if the block ends without an exception.

    They take the place of the whole earlier result there, which needs `overwrite`. Entering fails if that would
    lose an input, or if a file that is not the earlier result's is in the way.

    replaces: names, or patterns with `*`, of what will be written. Without them, any file needs `overwrite`.
    inputs: the files that are read. A folder stands for the fits in it, or for a result that is all it holds.
    result: a name that tells apart several results in one folder.
    continues: files that the caller has checked to be its own, writes again, and may add rows to afterwards.
        With these, the earlier result is brought up to date, and keeps its other files.
    on_overwrite: a sentence for the message that asks for --overwrite.
    """
    folder = Path(folder)
    destination = _Destination(
        folder, result, overwrite, [Path(path) for path in inputs if path is not None], continues, on_overwrite
    )
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        remove_abandoned(folder)
        patterns = ["[!.]*"] * (not overwrite) if replaces is None else map(_pattern, replaces)
        destination.check([path.relative_to(folder).as_posix() for one in patterns for path in folder.glob(one)])
        scratch = Scratch(folder)
    except FileExistsError:
        raise InputError(f"{folder} is a file, not a folder.") from None
    except OSError as error:
        raise cannot_write(folder, error) from None
    try:
        with scratch as staging:
            yield staging
            destination.fill(staging)
    except BaseException as error:
        _remove_if_empty(made)
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            raise cannot_write(folder, error) from None
        raise


def cannot_write(folder: Path, error: OSError) -> InputError:
    """The error for a failed write. It names the user's folder, since the failure names no file or a hidden one."""
    advice = " Make room there, or choose another place." if error.errno in NO_ROOM else ""
    return InputError(f"Cannot write to {folder}: {error.strerror}.{advice}")


def _pattern(name: str) -> str:
    return "*".join(map(glob.escape, name.split("*")))


def _remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


@dataclass(frozen=True)
class _Destination:
    """A results folder, and the rules for replacing what is in it."""

    folder: Path
    result: str
    overwrite: bool
    inputs: Sequence[Path]
    continues: Sequence[str]
    on_overwrite: str

    def check(self, names: Sequence[str]) -> list[Entry]:
        """Raise unless files of these names may be written. Returns the earlier result's files."""
        earlier = own_files(self.folder, self.result)
        own = {entry.name for entry in earlier}
        taken = {obstacle for name in names for obstacle in self._obstacles(name)}
        if read := self._inputs_among(taken | own, own):
            raise self._refusal(read, ", which this command reads and would replace. Choose another place.")
        if foreign := taken - own - set(self.continues):
            raise self._refusal(
                foreign,
                ", which would be lost. whichk replaces only its own earlier results, as it wrote them. "
                "Choose another place, or move what is in the way.",
            )
        if self.continues and own and not any((self.folder / name).exists() for name in self.continues):
            raise self._refusal(own, " from another command. Choose another place.")
        if own and not self.overwrite:
            raise self._refusal(own, f". Choose another place, or pass --overwrite. {self.on_overwrite}".rstrip())
        return earlier

    def _obstacles(self, name: str) -> list[str]:
        """The existing files that writing `name` would replace, or that stand where it needs a folder."""
        path = self.folder / name
        if path.is_symlink() or path.is_file():
            return [name]
        if path.is_dir():
            return [f"{name}/{inner}" for inner in files_under(path)] or [name]
        above = {parent.as_posix(): self.folder / parent for parent in Path(name).parents[:-1]}
        return [name for name, path in above.items() if path.is_symlink() or path.is_file()]

    def _inputs_among(self, names: set[str], own: set[str]) -> set[str]:
        """The `names` that are the command's inputs, or lie in an input folder. `own` are the earlier result's."""
        inputs = [path for path in self.inputs if path.exists()]
        paths = {name: path for name in names if (path := self.folder / name).exists()}
        holds_fits = any(name.endswith(".Q") and "/" not in name for name in own)
        mine = {(self.folder / name).resolve() for name in (*own, record_name(self.result))}
        folders = [
            folder
            for folder in (path.resolve() for path in inputs if path.is_dir())
            if holds_fits or all(file in mine or file.is_dir() for file in folder.rglob("*"))
        ]
        return {
            name
            for name, path in paths.items()
            if any(map(path.samefile, inputs)) or any(map(path.resolve().is_relative_to, folders))
        }

    def _refusal(self, names: Iterable[str], rest: str) -> InputError:
        return InputError(f"{self.folder} already holds {listed(sorted(names), 3)}{rest}")

    def fill(self, staging: Path) -> None:
        """Move the staged files in, or into a new subfolder if the folder has changed meanwhile or a file is locked."""
        try:
            self._move_in(staging)
        except (InputError, PermissionError) as error:
            fallback = new_folder(self.folder, "results-")
            write_record(staging / record_name(self.result), describe(staging, files_under(staging)))
            for path in list(staging.iterdir()):
                path.replace(fallback / path.name)
            why = error if isinstance(error, InputError) else f"Cannot replace {error.filename}: {error.strerror}."
            raise InputError(f"{why} The new results are in {fallback}.") from None

    def _move_in(self, staging: Path) -> None:
        names = files_under(staging)
        earlier = self.check(names)
        new = describe(staging, names, self.continues)
        staying = [entry for entry in earlier if self.continues and entry.name not in names]
        self._record(staging, earlier + new)  # if the process is killed halfway, both results' files are on record
        for name in {entry.name for entry in earlier if entry not in staying} - set(self.continues):
            (self.folder / name).unlink()
            _remove_if_empty(self.folder / parent for parent in Path(name).parents[:-1])
        for name in names:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(self.folder / name)
        self._record(staging, staying + new)

    def _record(self, staging: Path, entries: Iterable[Entry]) -> None:
        name = record_name(self.result)
        write_record(staging / name, entries)
        (staging / name).replace(self.folder / name)


def write_csv(path: str | PathLike[str], header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a table. None is an empty cell, and text that a spreadsheet would run gets an apostrophe."""

    def safe(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA) else cell

    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(safe, header))
        writer.writerows(map(safe, row) for row in rows)
