"""A heap of files with no manifest: unpacking it, and telling genotypes from runs and labels."""

import filecmp
import lzma
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Literal

from whichk.core.errors import InputError
from whichk.core.io import limits
from whichk.core.io.detect import GENOTYPES, LABELS_NAME, MAIN_OF, REFUSALS, RUNS, Kind, kind_of
from whichk.core.io.text import companion, opened, stem, suffix
from whichk.core.runtime import scheduler
from whichk.core.wording import counted, listed

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]
Content = Literal["genotypes", "runs"]

UNPACKED = ".unpacked-"
LABELS_ENDINGS = ("", ".txt", ".csv", ".tsv", ".pop", ".popmap", ".xlsx", ".xls", ".ods")


@dataclass(frozen=True)
class Sorted:
    kind: Content
    main: Path | None  # for read_genotypes; None for runs
    files: tuple[Path, ...]  # for read_runs: all but the labels file, unpacked
    labels: Path | None
    notes: tuple[str, ...]  # files passed over beside genotypes; read_runs counts its own


def sort_files(paths: Paths, *, into: Path | None = None, want: Content | None = None) -> Sorted:
    """Tell what these files, folders and zips are. `want` settles a heap with both genotypes and runs.

    Zips are unpacked into a new hidden folder in `into`, or else beside the first zip.
    """
    kinds = gather(paths, into)
    sets = [path for path, kind in kinds.items() if kind in GENOTYPES]
    runs = [path for path, kind in kinds.items() if kind in RUNS]
    # A plain table beside better evidence is more likely one of samples, or some result.
    tables = [path for path in sets if kinds[path] is Kind.TABLE]
    if len(tables) < len(sets) or (runs and want != "genotypes"):
        sets = [path for path in sets if path not in tables]
    elif len(sets) > 1:
        sets = [path for path in sets if not LABELS_NAME.search(path.name)] or sets
    sets = [path for path in sets if kinds[path] not in REFUSALS] or sets

    if sets and runs and want is None:
        raise InputError(
            f"These files hold both genotypes ({_names(sets)}) and finished runs ({_names(runs)}). "
            "Bring one or the other."
        )
    if runs and want != "genotypes":
        labels = _labels_among(kinds, None)
        return Sorted("runs", None, tuple(path for path in kinds if path != labels), labels, ())
    if not sets or want == "runs":
        raise nothing_found(kinds, want)
    if len(sets) > 1:
        raise InputError(f"These files hold {len(sets)} sets of genotypes ({_names(sets)}). Bring one.")
    (main,) = sets
    labels = _labels_among(kinds, main)
    own = [path for path, kind in kinds.items() if kind is Kind.COMPANION and stem(path) == stem(main)]
    notes = passed_over([path for path in kinds if path not in (main, labels, *own)])
    return Sorted("genotypes", main, (main, *own), labels, tuple(notes))


def gather(paths: Paths, into: Path | None) -> dict[Path, Kind]:
    """Every file, with folders opened and zips unpacked, and what it is."""
    given = [Path(paths)] if isinstance(paths, str | PathLike) else [Path(path) for path in paths]
    found: dict[Path, bool] = {}  # whether it is an operating system's litter
    for path in given:
        if not path.exists():
            raise InputError(f"{path.name} does not exist.")
        for file, litter in _walk(path) if path.is_dir() else [(path, path.name.startswith("._"))]:
            found[Path(os.path.abspath(file))] = litter  # noqa: PTH100 (a link keeps its name and its neighbours)
            _check_count(len(found))
    zips = [path for path, litter in found.items() if suffix(path) == ".zip" and not litter]
    if zips:
        folder = Path(tempfile.mkdtemp(prefix=UNPACKED, dir=into or zips[0].parent))
        _unpack(zips, folder, len(found))
        loose: dict[str, list[Path]] = {}
        for path in found:
            loose.setdefault(path.name, []).append(path)
        found = {path: litter for path, litter in found.items() if path not in zips}
        for file, litter in _walk(folder):
            # Results often lie beside the zip that was made of them, and must not count twice.
            found[file] = litter or any(filecmp.cmp(file, twin, False) for twin in loose.get(file.name, ()))
    kinds = {}
    for index, (path, litter) in enumerate(found.items()):
        scheduler.progress("Looking at the files", index / len(found))
        scheduler.checkpoint()
        kinds[path] = Kind.OTHER if litter else kind_of(path)
    return kinds


def passed_over(paths: list[Path]) -> list[str]:
    return [f"Passed over {counted(len(paths), 'other file')}: {_names(paths)}."] if paths else []


def nothing_found(kinds: dict[Path, Kind], want: Content | None) -> InputError:
    if not kinds:
        return InputError("There are no files to read.")
    for path, kind in kinds.items():
        if kind is Kind.COMPANION and want != "runs":
            companion(path, *MAIN_OF[suffix(path)])
    if len(kinds) == 1:
        (path,) = kinds
        if suffix(path) in (".xlsx", ".xls", ".ods"):
            return InputError(f"{path.name} is a spreadsheet. Save it as CSV UTF-8.")
        with opened(path) as file:
            start = file.read(1 << 16) + file.readline(1 << 24)
            if suffix(path) in LABELS_ENDINGS:
                start.decode()  # so that `opened` names the cause if it is not UTF-8
    genotypes = "genotypes (PLINK, VCF, EIGENSTRAT, STRUCTURE input or a table of counts)"
    runs = "finished runs (STRUCTURE output, Q files, logs or a table of K and log-likelihood)"
    sought = {"genotypes": genotypes, "runs": runs, None: f"{genotypes} or {runs}"}[want]
    return InputError(f"Found no {sought} in {_names(list(kinds))}.")


def _names(paths: list[Path]) -> str:
    return listed([path.name for path in paths])


def _labels_among(kinds: dict[Path, Kind], main: Path | None) -> Path | None:
    """A file with a telling name counts even if it cannot be read, so that the user hears why."""
    likely = [path for path, kind in kinds.items() if kind is Kind.LABELS]
    telling = [
        path
        for path, kind in kinds.items()
        if kind in (Kind.LABELS, Kind.OTHER, Kind.TABLE)
        and path != main
        and suffix(path) in LABELS_ENDINGS
        and LABELS_NAME.search(path.name.removeprefix(stem(main)) if main else path.name)
        and not _is_litter(path.parts[-2:])
    ]
    found = [path for path in likely if path in telling] or likely or telling
    if len(found) > 1:
        raise InputError(f"More than one file could hold the labels ({_names(found)}). Bring only one.")
    return found[0] if found else None


def _is_litter(parts: Iterable[str]) -> bool:
    return any(part == "__MACOSX" or part.startswith("._") or part == ".DS_Store" for part in parts)


def _walk(folder: Path) -> Iterator[tuple[Path, bool]]:
    for root, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            path = Path(root, name)
            if path.is_file():
                yield path, _is_litter(path.relative_to(folder).parts)


def _check_count(count: int) -> None:
    if count > limits.FILES:
        raise InputError(f"There are more than {limits.FILES:,} files. Bring only the runs or the genotypes.")


def _unpack(zips: list[Path], folder: Path, count: int) -> None:
    """zipfile gives no more bytes than a member declares, and keeps `..` and roots out of its path."""
    size = 0
    for path in zips:
        target = folder / path.stem.lstrip(".")
        while target.exists():
            target = folder / f"{target.name}+"
        try:
            with zipfile.ZipFile(path) as archive:
                members = [member for member in archive.infolist() if not member.is_dir()]
                count += len(members)
                size += sum(member.file_size for member in members)
                _check_count(count)
                if size > limits.UNPACKED_BYTES:
                    raise InputError(f"{path.name} unpacks to more than {limits.size(limits.UNPACKED_BYTES)}.")
                if any(member.flag_bits & 1 for member in members):
                    raise InputError(f"{path.name} needs a password. Unpack it first.")
                for index, member in enumerate(members):
                    scheduler.progress(f"Unpacking {path.name}", index / len(members))
                    scheduler.checkpoint()
                    archive.extract(member, target)
        except InputError:
            raise
        except NotImplementedError:
            raise InputError(f"{path.name} uses a compression that is not read. Unpack it first.") from None
        except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError):
            raise InputError(f"{path.name} is a cut-off or damaged zip file.") from None
        except OSError as error:
            raise InputError(f"{path.name} cannot be unpacked: {error.strerror or 'it is damaged'}.") from None
