"""whichk's own results as runs: summary.json, with the Q files, chains and samples.csv that lie beside it."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from whichk.core.errors import InputError
from whichk.core.io.archive import ARCHIVE, Damaged, read_archive
from whichk.core.io.runs.loglik_table import assume, judge_replicates
from whichk.core.io.runs.run_record import NoRun, RunRecord, check_k, read_output
from whichk.core.io.text import Sheet, as_number, stem, unguarded
from whichk.core.runs import OPTIMISERS_TABLE, OWN_SAMPLER, SAMPLERS_TABLE, Runs

FITS = ("whichk", OWN_SAMPLER)  # as opposed to a comparison of other programs' runs


def read_summary(path: Path) -> list[RunRecord]:
    """One run for each K, or all the runs of a comparison whose archive is there."""
    try:
        summary = json.loads(read_output(path))
    except (ValueError, RecursionError):
        raise InputError(f"{path.name} is cut off or damaged.") from None
    rows, settings = _by_k(path, _get(summary, "table")), _get(summary, "settings")
    if not rows:
        raise NoRun(f"{path.name} has no table of K.")
    if _get(summary, "placed") is not None:
        raise NoRun(f"{path.name} is of individuals placed on given clusters, so its likelihoods say nothing about K.")
    if _get(settings, "runs") and path.with_name(ARCHIVE).is_file():
        return _compared(path, set(rows))
    program = OWN_SAMPLER if _get(settings, "model") == "structure" else "whichk"
    source = _get(settings, "input")
    runs = [
        RunRecord(
            path,
            program,
            k,
            loglik=_number(row, "loglik"),
            cv_error=_number(row, "cv"),
            n_samples=int(_number(summary, "n_samples") or 0) or None,
            n_snps=int(_number(summary, "n_snps") or 0) or None,
            q_name=os.fsencode(f"{stem(Path(source))}.{k}.Q") if isinstance(source, str) else None,
            part=f", K = {k}",
        )
        for k, row in rows.items()
    ]
    if kmax := _number(_get(summary, "unfinished"), "kmax"):
        runs[0].notes.append(f"This fit is unfinished: its Ks end at {max(rows)} of {kmax:g}, so picks may change.")
    replicates = _by_k(path, _get(summary, "evanno_table"))
    best = [run.loglik for run in runs]
    for run in runs:
        if row := replicates.get(run.k or 0):
            run.loglik, run.sd, run.count = _number(row, "mean"), _number(row, "sd"), int(_number(row, "runs") or 1)
    if _get(settings, "runs") or (replicates and source in (None, "finished runs") and program != OWN_SAMPLER):
        _settle_comparison(summary, runs)
    if runs[0].program in ("whichk", OPTIMISERS_TABLE):
        for run, loglik in zip(runs, best, strict=True):
            run.loglik, run.sd, run.count = loglik, None, 1
    return runs


@dataclass
class _Comparison:
    runs: Runs


def _compared(path: Path, ks: set[int]) -> list[RunRecord]:
    """The runs of an earlier comparison, from the archive beside its summary, which lists the Ks `ks`."""
    try:
        runs = read_archive(path.with_name(ARCHIVE), {"comparison": _Comparison}).runs
        if not runs.are_sound or {run.k for run in runs.runs} != ks:
            raise Damaged
    except Damaged:
        raise InputError(
            f"The {ARCHIVE} beside {path.name} is cut off or damaged, or is another result's. Copy it again."
        ) from None
    samples = None if runs.by_order and not runs.labels else runs.samples or None
    shared = RunRecord(path, "", None, n_samples=runs.n_samples, n_snps=runs.n_snps, labels=runs.labels)
    shared.notes.append("These are the runs of an earlier comparison.")
    fields = [{name: value for name, value in vars(run).items() if name != "drifting"} for run in runs.runs]
    return [replace(shared, **run, samples=samples) for run in fields]


def _settle_comparison(summary: dict[str, Any], runs: list[RunRecord]) -> None:
    """Mark a comparison's runs as a sampler's or an optimiser's.

    A summary of 0.1.0 does not say which, so it is inferred from the names of the runs.
    """
    names = json.dumps(summary.get("modes"))
    if isinstance(sampled := summary.get("sampled"), bool):
        for run in runs:
            run.program = SAMPLERS_TABLE if sampled else OPTIMISERS_TABLE
    elif '_f"' in names:
        assume(runs, True, "it names STRUCTURE's files")
    elif '.Q"' in names or '.qopt"' in names or any(run.cv_error for run in runs):
        assume(runs, False, "it names Q files or has a CV error")
    else:
        assume(runs, *judge_replicates(runs))


def name_individuals(runs: Sequence[RunRecord], table: Path) -> bool:
    """Give runs the IDs and groups of a samples.csv, if it still matches their rows. Returns whether it did."""
    try:
        sheet = Sheet.read(table)
        header, *rows = map(sheet.cells, sheet.lines)
    except InputError:
        return False
    if header[:2] != ["sample", "group"] or not runs or any(run.n_samples != len(rows) for run in runs):
        return False
    samples, groups = (tuple(unguarded([*row, ""][column]) for row in rows) for column in (0, 1))
    for run in runs:
        run.samples, run.labels = samples, groups if any(groups) else None
    return True


def _by_k(path: Path, table: object) -> dict[int, object]:
    """The rows of one of the summary's tables, by their K."""
    rows = table if isinstance(table, list) else []
    return {check_k(path.name, k): row for row in rows if (k := _number(row, "k")) is not None}


def _get(mapping: object, key: str) -> Any:
    return mapping.get(key) if isinstance(mapping, dict) else None


def _number(mapping: object, key: str) -> float | None:
    return as_number(str(_get(mapping, key)))
