"""Which files in a folder are whichk's own: those that a result's record lists, unless they have changed since."""

import hashlib
import json
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

FORMAT = 1


class Entry(NamedTuple):
    """One file in a result's record."""

    name: str  # the path within the result's folder, with / between its parts
    size: int
    sha256: str
    grows: bool  # rows may since have been added at the end


def record_name(result: str = "") -> str:
    return f".{result}.whichk.json" if result else ".whichk.json"


def files_under(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if not path.is_dir() and path != folder / record_name())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def describe(folder: Path, names: Iterable[str], growing: Collection[str] = ()) -> list[Entry]:
    """An entry for each of these files in `folder`. Rows may later be added to those in `growing`."""
    sizes = {name: (folder / name).stat().st_size for name in names}
    return [Entry(name, size, _digest(folder / name, size), name in growing) for name, size in sizes.items()]


def write_record(path: Path, entries: Iterable[Entry]) -> None:
    record = {"format": FORMAT, "files": [entry._asdict() for entry in entries]}
    path.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")


def record_result(folder: Path) -> None:
    """Record all that is in a new folder as one result, as is needed before it is zipped."""
    write_record(folder / record_name(), describe(folder, files_under(folder)))


def record_change(folder: Path, name: str, earlier: Iterable[Entry]) -> None:
    """Record that one file of a result was added or rewritten. `earlier` are the result's files before the change."""
    write_record(folder / record_name(), [*(e for e in earlier if e.name != name), *describe(folder, [name])])


def own_files(folder: Path, result: str = "") -> list[Entry]:
    """The files of an earlier result that are still unchanged. With a missing or damaged record, there are none."""
    record = folder / record_name(result)
    with suppress(FileNotFoundError, NotADirectoryError, ValueError, TypeError, KeyError):
        entries = [Entry(**entry) for entry in json.loads(record.read_bytes())["files"]]
        return [entry for entry in entries if _is_inside(folder, entry.name) and _is_intact(folder, entry)]
    return []


def _is_inside(folder: Path, name: str) -> bool:
    """Whether a recorded name is a plain file within the folder. whichk writes no links, and nothing outside it."""
    path = folder.resolve() / name
    return path.is_file() and path.resolve() == path and path.is_relative_to(folder.resolve())


def _is_intact(folder: Path, entry: Entry) -> bool:
    path = folder / entry.name
    return (entry.grows or path.stat().st_size == entry.size) and _digest(path, entry.size) == entry.sha256


def _digest(path: Path, size: int) -> str:
    """The SHA-256 of a file's first `size` bytes."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(min(size - file.tell(), 1 << 20)):
            digest.update(piece)
    return digest.hexdigest()
