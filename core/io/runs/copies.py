"""Find copies of runs, whole or cut off. Counted as runs, they would shrink the sd and so inflate Evanno's ΔK.

Equal results do not prove a copy, since separate runs agree at K = 1 and wherever an optimiser has converged. Two files
hold one run if one is the start of the other, or if they share what separate runs never do: a seed, or an output file's
name. Equal files with neither, such as Q files, are judged by their names and folders.
"""

import re
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from os.path import commonprefix
from pathlib import Path

import numpy as np

from whichk.core.io.runs import logs, structure
from whichk.core.io.runs.run_record import RunRecord, read_output, split_runs
from whichk.core.wording import counted, listed

BANNER = re.compile(b"|".join((structure.BANNER, logs.BANNER)))
# What only one run would print; matched with spaces removed.
UNIQUE_TO_RUN = re.compile(rb"(?i)seed|outfile|outputfile|commandline|totaltime")
COPY_NAME = re.compile(r"(?i) ?\(\d+\)|[-_ ]*\bcopy( of| \d+)?\b ?|_copy")  # what browsers and file managers add
START = 2048  # the first bytes of a run's text, which tell most runs apart without reading the file again


@dataclass(frozen=True, eq=False)
class _Text:
    """What one run printed, or the whole of a table of runs."""

    path: Path
    part: str
    start: bytes
    size: int


def _texts(path: Path) -> dict[str, bytes]:
    """Each run's text from its banner on, without white space, which editors may have changed."""
    texts = {}
    for part, text in split_runs(BANNER.pattern, read_output(path)).items():
        banner = BANNER.search(text)
        texts[part] = b"".join(text[banner.start() if banner else 0 :].split()).rstrip(b"-*")
    return texts


def _original_first(path: Path) -> tuple[bool, int, Path]:
    """A sort key that puts the likely original before its copies."""
    return bool(COPY_NAME.search(path.name)), len(str(path)), path


@dataclass
class Copies:
    """Finds the copies among a set of files, and remembers them for the notes."""

    # Maps each copy's file and part to its original.
    originals: dict[tuple[Path, str], Path] = field(default_factory=dict)

    def distinct(self, runs: Sequence[RunRecord], damaged: Iterable[Path] = ()) -> list[RunRecord]:
        """The runs without their copies. `damaged` files gave no run, and may be cut-off copies too."""
        by_file: dict[Path, list[RunRecord]] = {path: [] for path in damaged}
        for run in runs:
            by_file.setdefault(run.path, []).append(run)
        if len(by_file) < 2:
            return list(runs)
        read = lru_cache(32)(_texts)
        texts = [_Text(path, part, text[:START], len(text)) for path in by_file for part, text in read(path).items()]
        texts.sort(key=lambda text: (-text.size, bool(text.part), _original_first(text.path)))

        originals_so_far: list[_Text] = []  # sorted by their first bytes
        undecided = []
        for text in texts:
            for other in _starting_with(originals_so_far, text.start):
                whole = read(other.path)[other.part]
                if other.path != text.path and whole.startswith(read(text.path)[text.part]):
                    is_table = not text.part and len(by_file[text.path]) > 1
                    if text.size < other.size or is_table or UNIQUE_TO_RUN.search(whole):
                        self.originals[text.path, text.part] = other.path
                        break
                    undecided.append((text, other))
            else:
                insort(originals_so_far, text, key=lambda each: each.start)
        for text, other in undecided:
            if self._names_show_a_copy(text.path, other.path):
                self.originals.setdefault((text.path, text.part), other.path)
        return [run for run in runs if not {(run.path, run.part), (run.path, "")} & self.originals.keys()]

    def among_qs(self, unpaired: Sequence[RunRecord], paired: Sequence[RunRecord]) -> list[RunRecord]:
        """The copies among the Q files that have no log. A Q file with its own log is always a separate run."""
        equal: dict[object, list[RunRecord]] = defaultdict(list)
        for run in (*paired, *sorted(unpaired, key=lambda run: _original_first(run.path))):
            if run.q is not None and not run.part:
                equal[run.k, run.q.tobytes()].append(run)
        copies = []
        # The surest cases come first, since they show which folders are copies of others.
        for runs in sorted(equal.values(), key=lambda runs: not _is_detailed(runs[0])):
            for place, run in enumerate(runs):
                if run in unpaired and (twins := [one for one in runs[:place] if self._is_copied_q(run, one.path)]):
                    self.originals[run.path, ""] = twins[0].path
                    copies.append(run)
        return copies

    def _is_copied_q(self, run: RunRecord, twin: Path) -> bool:
        """Whether a Q file is a copy of its equal `twin`.

        Separate runs of an optimiser sometimes agree to the last decimal, but their paths then differ only in numbers,
        as in run1 and run2.
        """
        is_in_series = re.split(r"\d+", str(run.path)) == re.split(r"\d+", str(twin))
        return (_is_detailed(run) and not is_in_series) or self._names_show_a_copy(run.path, twin)

    def _names_show_a_copy(self, path: Path, twin: Path) -> bool:
        """Whether the names are like "a (1).Q" and "a.Q", or differ just as a known copy's and its original's do."""
        if path.name != twin.name and COPY_NAME.sub("", path.name) == twin.name:
            return True
        difference = _difference(path, twin)
        return any(_difference(copy, original) == difference for (copy, _), original in self.originals.items())

    @property
    def paths(self) -> set[Path]:
        return {path for path, _ in self.originals}

    @property
    def notes(self) -> list[str]:
        def named(path: Path, part: str, original: Path) -> str:
            if path.name == original.name:
                return f"a second {path.name}{part}"
            return f"{path.name}{part} (of {original.name})"

        names = [named(*copy, original) for copy, original in sorted(self.originals.items())]
        copies = counted(len(names), "copy", "copies")
        return [f"Left out {copies}, whole or cut off, so that each run counts once: {listed(names)}."] * bool(names)


def _difference(first: Path, second: Path) -> set[tuple[Path, str]]:
    """How two paths differ: each one's folder, and its name without the start and the end that both names share."""
    start = len(commonprefix([first.name, second.name]))  # noqa: RUF071 (names, not paths)
    backwards = [path.name[start:][::-1] for path in (first, second)]
    end = len(commonprefix(backwards))  # noqa: RUF071 (names, not paths)
    return {(path.parent, name[end:]) for path, name in zip((first, second), backwards, strict=True)}


def _starting_with(texts: list[_Text], start: bytes) -> Iterable[_Text]:
    """The texts that begin with `start`. `texts` must be sorted by their first bytes."""
    place = bisect_left(texts, start, key=lambda text: text.start)
    while place < len(texts) and texts[place].start.startswith(start):
        yield texts[place]
        place += 1


def _is_detailed(run: RunRecord) -> bool:
    """Whether some ancestry proportion has a third decimal, so that separate runs are unlikely to give this Q.

    At K = 1, or where nobody is admixed, separate runs do write the same Q.
    """
    return run.q is not None and bool(np.abs(run.q - run.q.round(2)).max() > 0.001)
