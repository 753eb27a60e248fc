"""Writing results: nothing overwritten unasked, nothing half written, and no label run as a formula."""

import csv
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from os import PathLike
from pathlib import Path

from whichk.core.errors import InputError
from whichk.core.wording import listed

STAGING = ".unfinished-"
FORMULA = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def output_folder(
    folder: str | PathLike[str], *, replaces: Sequence[str] | None = None, overwrite: bool = False
) -> Iterator[Path]:
    """Yield an empty folder whose files move into `folder` if the block ends without an exception.

    `replaces` are the names, or patterns with `*`, of the earlier results that the new ones stand in for.
    If any exists, entering fails unless `overwrite`; with it, they are removed once the new ones are
    complete. Without `replaces`, any file is an obstacle, and only those of the same name are replaced.
    """
    folder = Path(folder)
    patterns = [pattern.replace("[", "[[]").replace("?", "[?]") for pattern in replaces or ()]

    def earlier() -> list[Path]:
        visible = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
        return [p for p in visible if replaces is None or any(fnmatchcase(p.name, one) for one in patterns)]

    def refusal(paths: list[Path], advice: str) -> InputError:
        return InputError(f"{folder} already holds {listed([path.name for path in paths], 3)}. {advice}")

    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not overwrite and (obstacles := earlier()):
            raise refusal(obstacles, "Choose another place, or pass --overwrite.")
        staging = Path(tempfile.mkdtemp(prefix=STAGING, dir=folder))
    except FileExistsError:
        raise InputError(f"{folder} is a file, not a folder.") from None
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    try:
        yield staging
    except BaseException:
        shutil.rmtree(staging, ignore_errors=True)
        if is_new:
            with suppress(OSError):
                folder.rmdir()
        raise
    moves = {path: folder / path.name for path in staging.iterdir()}
    # Another command may have written there in the meantime.
    if taken := [path for path in moves.values() if path.is_dir() or (path.exists() and not overwrite)]:
        raise refusal(taken, f"The new results are in {staging}.")
    stale = [path for path in earlier() if overwrite and patterns and path not in moves.values()]
    for source, target in moves.items():
        source.replace(target)
    for path in filter(Path.is_file, stale):
        path.unlink()
    staging.rmdir()


def write_csv(path: str | PathLike[str], header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a table. None is an empty cell, and text that a spreadsheet would run gets an apostrophe."""

    def safe(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA) else cell

    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(safe, header))
        writer.writerows(map(safe, row) for row in rows)
