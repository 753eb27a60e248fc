"""Finished runs from a heap of files: pairing logs with Q files, and pooling only what belongs together."""

import os
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from os import PathLike
from pathlib import Path

from whichk.core.errors import InputError
from whichk.core.io import limits
from whichk.core.io.columns import numbered
from whichk.core.io.detect import Kind
from whichk.core.io.discover import UNPACKED, Paths, gather, nothing_found, passed_over
from whichk.core.io.genotypes.bed import read_fam
from whichk.core.io.labels import fill_gaps, read_labels
from whichk.core.io.runs.loglik_table import read_loglik_table
from whichk.core.io.runs.logs import read_log, read_summary
from whichk.core.io.runs.q import read_q
from whichk.core.io.runs.run_record import RunRecord, check_k
from whichk.core.io.runs.structure import ID_LENGTH, read_structure_output
from whichk.core.io.text import stem, suffix
from whichk.core.runs import Run, Runs
from whichk.core.runtime import scheduler
from whichk.core.wording import counted, listed

READERS: dict[Kind, Callable[[Path], list[RunRecord]]] = {
    Kind.STRUCTURE_RUN: lambda path: [read_structure_output(path)],
    Kind.Q: lambda path: [read_q(path)],
    Kind.LOG: read_log,
    Kind.SUMMARY: read_summary,
    Kind.LOGLIKS: read_loglik_table,
}


def read_runs(paths: Paths, *, labels: str | PathLike[str] | None = None) -> Runs:
    """Read the runs of STRUCTURE, ADMIXTURE, fastmixture, fastStructure or whichk in files, folders or zips.

    A .fam among the files names the rows of Q files that have no IDs.
    """
    with tempfile.TemporaryDirectory() as folder:
        kinds = gather(paths, Path(folder))
        if labels is not None:
            kinds.pop(Path(os.path.abspath(labels)), None)  # noqa: PTH100 (as `gather` spells paths)
        found, used = _read_all(kinds)
        if not found:
            raise nothing_found(kinds, "runs")
        names = _names(found)
        n_samples, n_snps = _one_data_set(found, names)
        notes = [note for run in found for note in run.notes]
        samples, groups = _one_order(found, notes)
        fams = [path for path in kinds if suffix(path) == ".fam" and kinds[path] is Kind.COMPANION]
        if samples is None and len(fams) == 1 and len((people := read_fam(fams[0]))[0]) == n_samples:
            samples, groups = people[0], groups or people[1]
            notes.append(f"The rows of Q were named after {fams[0].name}.")
            used.add(fams[0])

    if labels is not None and n_samples is None:
        notes.append(f"{Path(labels).name} was not used, as the runs list no individuals.")
    elif labels is not None and n_samples is not None:
        cut = found[0].program == "STRUCTURE" and max(map(len, samples or [""])) == ID_LENGTH
        matched = read_labels(
            labels,
            samples or n_samples,
            id_length=ID_LENGTH if cut else None,
            or_by_order=samples == numbered(n_samples),
        )
        samples, groups = matched.ids or samples, matched.labels
        notes += matched.notes
    elif groups is not None:
        groups, gaps = fill_gaps(groups)
        notes += ["The labels are the runs' own population or family IDs.", *gaps]

    runs = [
        Run(name, run.program, run.k or 0, run.q, run.loglik, run.cv_error, run.marginal_likelihood)
        for run, name in zip(found, names, strict=True)
    ]
    runs.sort(key=lambda run: (run.k, re.sub(r"\d+", lambda digits: digits[0].zfill(12), run.name)))
    notes += _shortcomings(runs) + passed_over([path for path in kinds if path not in used])
    return Runs(tuple(runs), samples or numbered(n_samples or 0), groups, n_samples, n_snps, tuple(notes))


def _read_all(kinds: dict[Path, Kind]) -> tuple[list[RunRecord], set[Path]]:
    """The runs, and the files that they come from."""
    read: dict[Kind, list[RunRecord]] = defaultdict(list)
    for index, (path, kind) in enumerate(kinds.items()):
        scheduler.progress("Reading runs", index / len(kinds))
        scheduler.checkpoint()
        if kind in READERS and kind is not Kind.LOGLIKS:
            read[kind] += READERS[kind](path)
    structure, qs = read[Kind.STRUCTURE_RUN], read[Kind.Q]
    # What follows repeats what is already there: STRUCTURE's own copy of Q (PRINTQHAT), a summary or a table
    # made from the logs, and fastmixture's screen output beside its log.
    if structure:
        qs = [q for q in qs if not q.path.name.endswith("_q")]
    distinct: dict[Hashable, RunRecord] = {}
    for log in read[Kind.LOG]:
        distinct.setdefault((log.path.parent, log.q_name or log, round(log.loglik or 0)), log)
    logs = list(distinct.values())
    logs += [log for log in read[Kind.SUMMARY] if not logs or any(q.path.parent == log.path.parent for q in qs)]
    if not logs and not structure:
        logs = [run for path, kind in kinds.items() if kind is Kind.LOGLIKS for run in read_loglik_table(path)]
    used = {run.path for run in (*structure, *qs, *logs)}
    return structure + _pair(qs, logs), used


def _pair(qs: list[RunRecord], logs: list[RunRecord]) -> list[RunRecord]:
    """Join each log to its Q file, by the strictest clue that leaves no doubt."""

    def numbers(run: RunRecord) -> Hashable:
        return tuple(sorted(map(int, re.findall(r"\d{1,18}", stem(run.path) + run.part))))

    def join(clue: Callable[[RunRecord], Hashable]) -> None:
        sides: dict[Hashable, tuple[list[RunRecord], list[RunRecord]]] = defaultdict(lambda: ([], []))
        for side, runs in enumerate((lone_qs, logs)):
            for run in runs:
                sides[clue(run)][side].append(run)
        for same_qs, same_logs in sides.values():
            if len(same_qs) == len(same_logs) == 1 and same_logs[0].k in (None, same_qs[0].k):
                _merge(same_qs[0], same_logs[0])
                lone_qs.remove(same_qs[0])
                logs.remove(same_logs[0])

    lone_qs, logs = list(qs), list(logs)
    join(lambda run: (run.path.parent, stem(run.path), run.part))
    join(lambda run: (run.path.parent, run.q_name or run.path.name))
    for log in logs:
        log.k = log.k or _k_from_name(log)
    join(lambda run: (run.k, run.path.parent))
    join(lambda run: (run.k, run.path.parent, numbers(run)))
    join(lambda run: (run.k, numbers(run)))
    join(lambda run: run.k)
    if doubtful := sorted({log.k for log in logs} & {q.k for q in lone_qs}, key=lambda k: k or 0):
        logs[0].notes.append(
            f"At K = {listed(doubtful)} the names do not show which likelihood goes with which Q file, so "
            "they are listed apart. Give a run's log and Q file the same name."
        )
    return qs + logs


def _merge(q: RunRecord, log: RunRecord) -> None:
    if log.n_samples not in (None, q.n_samples):
        raise InputError(
            f"{q.path.name} has {q.n_samples:,} rows, but {log.path.name} is a run on {log.n_samples:,} "
            "individuals. Runs of different data sets are never pooled."
        )
    q.program = q.program if log.program == "table" else log.program
    q.loglik, q.cv_error, q.marginal_likelihood = log.loglik, log.cv_error, log.marginal_likelihood
    q.n_snps = log.n_snps
    q.notes += log.notes


def _k_from_name(log: RunRecord) -> int:
    name = log.path.name
    for pattern, text in (
        (r"(?:(?<![A-Za-z])k|K)[=_.-]?(\d+)", name),
        (r"(?i)log[_.-]?(\d+)", name),
        (r"\.(\d+)\.[A-Za-z]+$", name),
        (r"^(?!.*(?i:run|rep|seed|slurm|job))\D*(\d+)\D*$", name),
        (r"^[kK][=_]?(\d+)$", log.path.parent.name),
    ):
        if not log.part and (match := re.search(pattern, text)):
            log.notes.append(f"{name} does not state K; {match[1]} was taken from its name.")
            return check_k(name, int(match[1]))
    raise InputError(f"Neither {name}{log.part} nor its name says K. Rename it, as in run1.K3.log.")


def _names(found: list[RunRecord]) -> list[str]:
    """Base names, with as much of the folders as it takes to tell equal ones apart."""
    paths = {run.path for run in found}
    repeated = [name for name, count in Counter(path.name for path in paths).items() if count > 1]
    names = {path: path.name for path in paths}
    for name in repeated:
        twins = {path: [p for p in path.parts[1:] if not p.startswith(UNPACKED)] for path in paths if path.name == name}
        depths = range(2, max(map(len, twins.values())) + 1)
        depth = next((d for d in depths if len({tuple(p[-d:]) for p in twins.values()}) == len(twins)), 2)
        names |= {path: "/".join(parts[-depth:]) for path, parts in twins.items()}
    return [names[run.path] + run.part for run in found]


def _one_data_set(found: list[RunRecord], names: list[str]) -> tuple[int | None, int | None]:
    counts = {run.n_samples for run in found} - {None}
    lengths = {run.n_snps for run in found} - {None}
    groups = defaultdict(list)
    if len(counts) > 1 or len(lengths) > 1:
        for run, name in zip(found, names, strict=True):
            sizes = ((run.n_samples, "individuals"), (run.n_snps, "loci"))
            groups[" × ".join(f"{n:,} {what}" for n, what in sizes if n) or "unknown size"].append(name)
        why = "These runs are of different data sets"
    else:
        for run, name in zip(found, names, strict=True):
            if run.loglik is not None:
                groups["STRUCTURE" if run.program == "STRUCTURE" else "maximum likelihood"].append(name)
        why = "The likelihoods of these runs are on different scales"
    if len(groups) > 1:
        parts = "; ".join(f"{group} ({listed(members, 3)})" for group, members in groups.items())
        raise InputError(f"{why}, and are never pooled: {parts}. Bring one group at a time.")
    n_samples = next(iter(counts), None)
    limits.check_shape(names[0], n_samples or 0, 0)
    return n_samples, next(iter(lengths), None)


def _one_order(found: list[RunRecord], notes: list[str]) -> tuple[tuple[str, ...] | None, tuple[str, ...] | None]:
    """The IDs and populations that most runs give. Runs with the same IDs are put in their order."""
    orders = Counter(run.samples for run in found if run.samples is not None)
    samples = orders.most_common(1)[0][0] if orders else None
    labels = next((run.labels for run in found if run.samples == samples and run.labels), None)
    strangers = []
    for run in found:
        if samples is None or run.samples in (None, samples) or run.samples is None or run.q is None:
            continue
        rows = {sample: row for row, sample in enumerate(run.samples)}
        if len(rows) == len(samples) and rows.keys() == set(samples):
            run.q = run.q[[rows[sample] for sample in samples]]
        else:
            strangers.append(run.path.name)
    if strangers:
        notes.append(
            f"The individuals have other IDs in {counted(len(strangers), 'run')} ({listed(strangers)}). "
            "They were taken to be the same individuals, in the same order."
        )
    return samples, labels


def _shortcomings(runs: list[Run]) -> list[str]:
    notes = []
    ks = {run.k for run in runs}
    if gaps := [k for k in range(min(ks), max(ks)) if k not in ks]:
        notes.append(f"There are no runs at K = {listed(gaps, limits.K)}.")
    lacking = [run for run in runs if run.loglik is None and run.marginal_likelihood is None]
    if failed := [run.name for run in lacking if run.program not in ("Q file", "fastStructure") and not run.cv_error]:
        notes.append(f"No likelihood that is a number, so left out of the criteria: {listed(failed, 50)}.")
    if bare := [run.name for run in lacking if run.program in ("Q file", "fastStructure")]:
        notes.append(
            f"{counted(len(bare), 'run')} came without a finished log, and so without a likelihood: {listed(bare)}."
        )
    if any(run.marginal_likelihood is not None for run in runs):
        notes.append("fastStructure's marginal likelihood is no log-likelihood: ΔK does not apply to it.")
    programs = sorted({run.program for run in runs if run.loglik is not None} - {"Q file"})
    if len(programs) > 1:
        notes.append(f"Runs of different programs were pooled: {listed(programs)}.")
    return notes
