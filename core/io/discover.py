"""Files, folders and zips as a user brings them: unpacking them, and telling genotypes from runs and labels."""

import filecmp
import lzma
import os
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Literal

from whichk.core.data.alleles import natural
from whichk.core.errors import InputError
from whichk.core.files import opened, suffix
from whichk.core.io import limits
from whichk.core.io.detect import HEAD, Kind, first_rows, identify, kind_of
from whichk.core.io.genotypes import counts
from whichk.core.io.genotypes.by_chromosome import JOINABLE
from whichk.core.io.genotypes.refused import REFUSED
from whichk.core.io.genotypes.registry import main_of, set_of
from whichk.core.io.text import holds_nul, stem
from whichk.core.runtime import scheduler
from whichk.core.runtime.scratch import Scratch
from whichk.core.wording import counted, listed
from whichk.core.workbook import SPREADSHEETS

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]
Content = Literal["genotypes", "runs"]

UNPACKED = ".unpacked-"
RECORD = ".whichk.json"  # a result's list of its own files
LABELS_ENDINGS = ("", ".txt", ".csv", ".tsv", ".pop", ".popmap", *SPREADSHEETS)
LABELS_NAME = re.compile(r"(?i)pop|label|group|strata|meta|sample|clust")
ARCHIVE = re.compile(r"(?i).*\.(tar|tar\.gz|tgz|tbz2?|txz|bz2|xz|7z|rar)")


@dataclass(frozen=True)
class Sorted:
    """What a user's files turned out to be, and which reader should get which."""

    kind: Content
    main: Path | None  # for read_genotypes; None for runs
    files: tuple[Path, ...]  # for read_runs: all but the labels file, unpacked
    labels: Path | None
    notes: tuple[str, ...]  # files passed over beside genotypes; read_runs counts its own
    scratch: Scratch | None = field(default=None, repr=False, compare=False)  # unpacked files last as long as this
    parts: tuple[Path, ...] = ()  # the main files of the other chromosomes, if each has its own
    coordinates: Path | None = None  # a file of their own, if exactly one lies beside the genotypes


def sort_files(paths: Paths, *, into: Path | None = None, want: Content | None = None, labels: bool = True) -> Sorted:
    """Tell what these files, folders and zips are. `want` decides if they hold both genotypes and runs.

    Zips are unpacked into a new hidden folder in `into`, or else into one that lasts as long as the result.
    Without `labels`, no labels file is looked for.
    """
    scratch = None if into else Scratch()
    kinds = gather(paths, scratch.path if scratch else into or Path())
    formats = {path: identify(path)[1] for path, kind in kinds.items() if kind is Kind.GENOTYPES}
    runs = [path for path, kind in kinds.items() if kind is Kind.RUN]
    sets = [path for path in formats if formats[path] not in REFUSED]
    # Beside runs or genotypes of a definite format, a plain table is more likely a sample sheet or some result.
    tables = [path for path in sets if formats[path] is counts.FORMAT]
    if len(tables) < len(sets) or (runs and want != "genotypes"):
        sets = [path for path in sets if path not in tables]
    elif len(sets) > 1:
        sets = [path for path in sets if not LABELS_NAME.search(path.name)] or sets
    if refused := [path for path in formats if formats[path] in REFUSED and not (runs and want != "genotypes")]:
        sets = [path for path in sets if not (path in tables and LABELS_NAME.search(path.name))] or refused[:1]

    if sets and runs and want is None:
        raise InputError(
            f"These files hold both genotypes ({_names(sets)}) and finished runs ({_names(runs)}). "
            "Bring one or the other."
        )
    if runs and want != "genotypes":
        # A doubtful or unreadable labels file is left unused, so that it cannot keep the runs from loading.
        label_files = _labels_among(kinds, tables, None) if labels else []
        label_files = [path for path in label_files if kinds[path] is not Kind.OTHER or _is_named_labels(path)]
        chosen = label_files[0] if len(label_files) == 1 else None
        return Sorted("runs", None, tuple(path for path in kinds if path != chosen), chosen, (), scratch)
    if not sets or want == "runs":
        raise nothing_found(kinds, want)
    if len(sets) > 1 and not any(all(formats[path] is format for path in sets) for format in JOINABLE):
        raise InputError(f"These files hold {len(sets)} sets of genotypes ({_names(sets)}). Bring one.")
    main, *parts = sets = sorted(sets, key=lambda path: natural(str(path)))
    label_files = _labels_among(kinds, tables, main) if labels else []
    if len(label_files) > 1:
        raise InputError(f"More than one file could hold the labels ({_names(label_files)}). Bring only one.")
    own = [path for path in dict.fromkeys(chain(*map(set_of, sets))) if path in kinds]
    places = [path for path, kind in kinds.items() if kind is Kind.COORDINATES]
    place = places[0] if len(places) == 1 else None
    notes = passed_over([path for path in kinds if path not in (*own, *label_files, place)])
    return Sorted(
        "genotypes", main, tuple(own), next(iter(label_files), None), tuple(notes), scratch, tuple(parts), place
    )


def as_paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | PathLike) else [Path(path) for path in paths]


def gather(paths: Paths, into: Path) -> dict[Path, Kind]:
    """Every file, with folders opened and zips unpacked, and what it is."""
    is_ignored: dict[Path, bool] = {}  # for each file, whether it is an operating system's, or a duplicate from a zip
    for path in as_paths(paths):
        if not path.exists():
            raise InputError(f"{path.name} does not exist.")
        for file, ignored in _walk(path) if path.is_dir() else [(path, path.name.startswith("._"))]:
            is_ignored[Path(os.path.abspath(file))] = ignored  # noqa: PTH100 (a link keeps its name and its neighbours)
            _check_count(len(is_ignored))
    zips = [path for path, ignored in is_ignored.items() if suffix(path) == ".zip" and not ignored]
    if zips:
        folder = Path(tempfile.mkdtemp(prefix=UNPACKED, dir=into))
        _unpack(zips, folder, len(is_ignored))
        loose: dict[str, list[Path]] = {}
        for path in is_ignored:
            loose.setdefault(path.name, []).append(path)
        is_ignored = {path: ignored for path, ignored in is_ignored.items() if path not in zips}
        for file, ignored in _walk(folder):
            # Results often lie beside the zip that was made of them, and must not count twice.
            is_ignored[file] = ignored or any(filecmp.cmp(file, twin, False) for twin in loose.get(file.name, ()))
    kinds = {}
    for index, (path, ignored) in enumerate(is_ignored.items()):
        scheduler.progress("Looking at the files", index / len(is_ignored))
        scheduler.checkpoint()
        kinds[path] = Kind.ASIDE if ignored else kind_of(path)
    return kinds


def passed_over(paths: list[Path]) -> list[str]:
    """A note that lists unused files, and why an archive or table among them could not be read."""
    if not paths:
        return []
    likely = [path for path in paths if ARCHIVE.fullmatch(path.name) or suffix(path) in LABELS_ENDINGS[1:]]
    causes = [
        str(cause) for path in likely[:50] if not _is_system_file(path.parts[-2:]) and (cause := _unreadable(path))
    ]
    return [f"Passed over {counted(len(paths), 'other file')}: {_names(paths)}.", *causes[:3]]


def nothing_found(kinds: dict[Path, Kind], want: Content | None) -> InputError:
    """The error for files without the content that is wanted. It names a specific cause if there is one."""
    if not kinds:
        return InputError("There are no files to read.")
    for path, kind in kinds.items():
        if kind is Kind.COMPANION and want != "runs":
            main_of(path)
    for path in [path for path, kind in kinds.items() if kind in (Kind.OTHER, Kind.GENOTYPES)][:50]:
        may_be_meant = len(kinds) == 1 or ARCHIVE.fullmatch(path.name) or suffix(path) in LABELS_ENDINGS[1:]
        if may_be_meant and (cause := _unreadable(path)):
            return cause
    genotypes = "genotypes (PLINK, VCF, EIGENSTRAT, HapMap, STRUCTURE input, Genepop, FSTAT, GenAlEx, DArT or a table)"
    runs = "finished runs (STRUCTURE output, Q files, logs or a table of K and log-likelihood)"
    sought = {"genotypes": genotypes, "runs": runs, None: f"{genotypes} or {runs}"}[want]
    return InputError(f"Found no {sought} in {_names(list(kinds))}.")


def _unreadable(path: Path) -> InputError | None:
    """Why a file cannot be opened, or is not the UTF-8 text that it should be."""
    try:
        with opened(path) as file:
            binary = b"\0" in file.read(HEAD)
        if binary:
            return holds_nul(path.name) if suffix(path) in LABELS_ENDINGS[1:] else None
        first_rows(path)
    except InputError as error:
        return error
    return None


def _names(paths: list[Path]) -> str:
    return listed([path.name for path in paths])


def _labels_among(kinds: dict[Path, Kind], tables: list[Path], main: Path | None) -> list[Path]:
    """The files that could hold the labels.

    A CSV, or a file with a name like popmap, counts even if it cannot be read, so that the user is told why.
    """
    # The list of samples in a result is read with that result.
    candidates = [
        p for p in kinds if p != main and not (p.name == "samples.csv" and p.with_name("summary.json") in kinds)
    ]
    likely = [path for path in candidates if kinds[path] is Kind.LABELS]
    well_named = [
        path
        for path in candidates
        if (kinds[path] in (Kind.LABELS, Kind.OTHER) or path in tables)
        and suffix(path) in LABELS_ENDINGS
        and LABELS_NAME.search(path.name.removeprefix(stem(main)) if main else path.name)
    ]
    broken = (p for p in candidates if kinds[p] is Kind.OTHER and suffix(p) in (".csv", ".tsv") and p.stat().st_size)
    return [path for path in likely if path in well_named] or likely or well_named or list(filter(_unreadable, broken))


def _is_named_labels(path: Path) -> bool:
    return bool(re.search(r"(?i)popmap|labels", path.name)) and not _unreadable(path)


def _is_system_file(parts: Iterable[str]) -> bool:
    """Whether the parts of a path show a file that macOS adds to folders and zips."""
    return any(part == "__MACOSX" or part.startswith("._") or part == ".DS_Store" for part in parts)


def _walk(folder: Path) -> Iterator[tuple[Path, bool]]:
    """Yield each file under a folder, outside hidden folders, and whether it is a system file."""
    for root, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            path = Path(root, name)
            if path.is_file() and not name.endswith(RECORD):
                yield path, _is_system_file(path.relative_to(folder).parts)


def _check_count(count: int) -> None:
    if count > limits.FILES:
        raise InputError(f"There are more than {limits.FILES:,} files. Bring only the runs or the genotypes.")


def _unpack(zips: list[Path], folder: Path, count: int) -> None:
    """Unpack the zips into `folder`, within the limits. `count` is the number of files found so far.

    zipfile gives no more bytes than a member declares, and keeps `..` and roots out of its path.
    """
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
