"""Collect each run once. A folder often holds one run in several forms, of which the fullest is used.

Likelihoods come from the first of these that is present: programs' own results and logs, STRUCTURE's screen output,
Harvester's summary.txt, its evanno.txt, other tables, and the summary of an earlier comparison.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from whichk.core.errors import InputError
from whichk.core.files import opened
from whichk.core.io.archive import ARCHIVE
from whichk.core.io.runs.copies import Copies
from whichk.core.io.runs.loglik_table import HARVESTER, looks_like_logliks, read_harvester, read_loglik_table
from whichk.core.io.runs.logs import read_log
from whichk.core.io.runs.pairing import pair
from whichk.core.io.runs.q import read_q
from whichk.core.io.runs.recognise import Format, run_format
from whichk.core.io.runs.results import FITS, name_individuals, read_summary
from whichk.core.io.runs.run_record import NoRun, RunRecord
from whichk.core.io.runs.structure import SCREEN, read_clumpp, read_structure_output
from whichk.core.io.text import Sheet
from whichk.core.runs import OWN_SAMPLER
from whichk.core.runtime import scheduler
from whichk.core.wording import counted, listed

READERS: dict[Format, Callable[[Path], list[RunRecord]]] = {
    Format.STRUCTURE: read_structure_output,
    Format.Q: lambda path: [read_q(path)],
    Format.CLUMPP: read_clumpp,
    Format.LOG: read_log,
    Format.SUMMARY: read_summary,
    Format.HARVESTER: read_harvester,
    Format.TABLE: read_loglik_table,
}
HEAD = 1 << 16
REASONS_SHOWN = 3


@dataclass
class Collection:
    """The runs that were found, the files that they came from, and notes for the user."""

    runs: list[RunRecord] = field(default_factory=list)
    used: set[Path] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)


def collect(paths: Sequence[Path]) -> Collection:
    """Read the runs from files that look as if they hold some, and pair each Q file with its log."""
    read, guessed, failures, damaged = _read_each(paths)
    collection, copies = Collection(), Copies()
    structure = [run for run in read[Format.STRUCTURE] if run.program != SCREEN]
    screens = _distinct((run for run in read[Format.STRUCTURE] if run.program == SCREEN), _screen_identity)
    fits = [run for run in read[Format.SUMMARY] if run.program in FITS and not run.name]
    qs = _independent_qs(read, guessed, bool(structure), fits)
    qs, fits = _own_results(fits, structure, qs, collection)

    # fastmixture and NGSadmix also print their logs on the screen.
    logs = _distinct(read[Format.LOG], lambda log: (log.path.parent, log.q_name or log, round(log.loglik or 0)))
    logs += [fit for fit in fits if not logs or any(q.path.parent == fit.path.parent for q in qs)]
    distinct = set(copies.distinct([*structure, *screens, *logs], damaged))
    structure, screens, logs = ([run for run in runs if run in distinct] for runs in (structure, screens, logs))
    for path, error in damaged.items():
        if path not in copies.paths:
            raise error
    if structure:
        known = {(run.k, run.loglik) for run in structure}
        if lost := [run.path.name + run.part for run in screens if (run.k, run.loglik) not in known]:
            collection.notes.append(f"Left out {counted(len(lost), 'run')} with no results file: {listed(lost)}.")
    elif not logs:
        comparisons = [run for run in read[Format.SUMMARY] if run.program not in FITS or run.name]
        logs = screens or _one_table(read[Format.HARVESTER]) or _tables(copies.distinct(read[Format.TABLE]))
        logs = logs or ([] if qs else _one_table(comparisons))
        if logs and logs[0].name:  # an earlier comparison's runs are complete, and already paired
            return Collection(logs, {logs[0].path, logs[0].path.with_name(ARCHIVE)})
    if not qs and not any(run.q is not None for run in structure):
        qs = _clumpp_runs(read[Format.CLUMPP])

    collection.used |= {run.path for run in (*structure, *qs, *logs)}
    in_order = bool(logs) and logs[0].program == HARVESTER
    collection.runs = structure + pair(qs, logs, copies, in_order=in_order)
    collection.used |= copies.paths
    collection.notes += copies.notes
    if failures and not collection.runs:
        raise failures[0]
    collection.notes += [f"Not read: {failure}" for failure in failures[:REASONS_SHOWN]]
    if more := failures[REASONS_SHOWN:]:
        collection.notes.append(f"{counted(len(more), 'further file')} looked like runs, but held none.")
    return collection


class _Files(NamedTuple):
    read: dict[Format, list[RunRecord]]
    guessed: set[Path]  # files whose format is only a guess
    failures: list[InputError]  # why some files hold no run
    damaged: dict[Path, InputError]  # STRUCTURE's results that cannot be read, which may be cut-off copies


def _read_each(paths: Sequence[Path]) -> _Files:
    """Read every file. A damaged file that is certainly a run is an error, as leaving it out could change K."""
    read, guessed, failures, damaged = files = _Files(defaultdict(list), set(), [], {})
    for index, path in enumerate(paths):
        scheduler.progress("Reading runs", index / len(paths))
        scheduler.checkpoint()
        form = None
        try:
            if not path.stat().st_size:
                raise NoRun(f"{path.name} is empty.")
            with opened(path) as file:
                form = run_format(path, file.read(HEAD))
            if form is None:
                guessed.add(path)
                form = Format.TABLE if looks_like_logliks(Sheet.read(path)) else Format.Q
            if form in READERS:
                read[form] += READERS[form](path)
        except InputError as error:
            if isinstance(error, NoRun) or path in guessed:
                failures.append(error)
            elif form is Format.STRUCTURE:
                damaged[path] = error
            else:
                raise
    return files


def _independent_qs(
    read: dict[Format, list[RunRecord]], guessed: set[Path], structure: bool, fits: list[RunRecord]
) -> list[RunRecord]:
    """The Q files that are runs of their own.

    Many other tables have rows that sum to 1. A file that only looks like a Q is dropped if it has another N, or lies
    beside whichk's or STRUCTURE's results, where it is a copy such as PRINTQHAT's.
    """
    certain = (run for runs in read.values() for run in runs if run.path not in guessed)
    sizes = {run.n_samples for run in certain} - {None}
    own = {fit.path.parent for fit in fits}
    return [
        q
        for q in read[Format.Q]
        if q.path not in guessed or not (structure or q.path.parent in own or (sizes and q.n_samples not in sizes))
    ]


def _own_results(
    fits: list[RunRecord], structure: list[RunRecord], qs: list[RunRecord], collection: Collection
) -> tuple[list[RunRecord], list[RunRecord]]:
    """Give whichk's own runs their IDs from samples.csv, and return `qs` and `fits` without the means of chains."""
    for path, program in {fit.path: fit.program for fit in fits}.items():
        folder = path.parent
        chains = [run for run in structure if program == OWN_SAMPLER and folder in run.path.parents[:2]]
        beside = [q for q in qs if q.path.parent == folder]
        for chain in chains:
            chain.program = OWN_SAMPLER
        if chains:
            qs, fits = [q for q in qs if q not in beside], [fit for fit in fits if fit.path != path]
            collection.used |= {path, *(q.path for q in beside)}
        if name_individuals(chains or beside, folder / "samples.csv"):
            collection.used.add(folder / "samples.csv")
    return qs, fits


def _screen_identity(run: RunRecord) -> Hashable:
    """A key by which a run counts once, even if it is both in its own log and in a log of all runs."""
    return run.k, run.loglik, run.echo


def _distinct(runs: Iterable[RunRecord], identity: Callable[[RunRecord], Hashable]) -> list[RunRecord]:
    """The first of the runs with each `identity`."""
    first: dict[Hashable, RunRecord] = {}
    for run in runs:
        first.setdefault(identity(run), run)
    return list(first.values())


def _by_file(runs: Iterable[RunRecord]) -> list[list[RunRecord]]:
    """The runs grouped by file, the file with the most runs first."""
    files = defaultdict(list)
    for run in runs:
        files[run.path].append(run)
    return sorted(files.values(), key=len, reverse=True)


def _tables(runs: list[RunRecord]) -> list[RunRecord]:
    """Pool the tables that have a row per run. A table of means is used only if they give no likelihood."""
    per_run = [run for table in _by_file(runs) if all(row.count == 1 for row in table) for run in table]
    if any(run.loglik is not None for run in per_run):
        return per_run
    return per_run + _one_table([run for run in runs if run not in per_run])


def _one_table(runs: list[RunRecord]) -> list[RunRecord]:
    """The fullest of the tables that each sum up a set of runs.

    Such tables do not identify their data, so they cannot be pooled, and two that disagree are refused.
    """
    fullest, *others = _by_file(runs) or [[]]

    def means(table: list[RunRecord]) -> dict[int | None, float]:
        values = defaultdict(list)
        for run in table:
            values[run.k].append(run.loglik or 0)
        return {k: float(np.mean(each)) for k, each in values.items()}

    for other in others:
        ours, theirs = means(fullest), means(other)
        if ours.keys() != theirs.keys() or any(abs(ours[k] - theirs[k]) > 0.1 for k in ours):
            names = ["/".join(table[0].path.parts[-2:]) for table in (fullest, other)]
            raise InputError(f"{names[0]} and {names[1]} sum up different runs. Bring one at a time.")
    return fullest


def _clumpp_runs(runs: list[RunRecord]) -> list[RunRecord]:
    """The distinct runs in CLUMPP's files, which also hold aligned copies, subsets and means of the same runs."""
    distinct: list[RunRecord] = []
    seen, pooled = set[Hashable](), set[int | None]()
    for file in _by_file(runs):
        fingerprints = {(run.k, np.sort(run.q, axis=1).round(3).tobytes()) for run in file if run.q is not None}
        if not fingerprints <= seen and (file[1:] or file[0].k not in pooled):
            distinct += file
            seen |= fingerprints
            pooled |= {file[0].k} if file[1:] else set()
    return distinct
