"""Read finished runs from loose files, pool only those that belong together, and name the individuals."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path

from whichk.core.data.source import Source
from whichk.core.errors import InputError
from whichk.core.files import suffix
from whichk.core.io import limits
from whichk.core.io.columns import numbered
from whichk.core.io.detect import Kind
from whichk.core.io.discover import UNPACKED, Paths, gather, nothing_found, passed_over
from whichk.core.io.genotypes.bed import read_fam
from whichk.core.io.labels import fill_gaps, read_labels
from whichk.core.io.runs.collect import collect
from whichk.core.io.runs.run_record import RunRecord
from whichk.core.io.runs.structure import ID_LENGTH
from whichk.core.io.text import stem
from whichk.core.runs import OPTIMISERS, WITHOUT_LOGLIK, Run, Runs
from whichk.core.runtime.scratch import Scratch
from whichk.core.wording import counted, listed


def read_runs(paths: Paths, *, labels: str | PathLike[str] | None = None) -> Runs:
    """Read other programs' finished runs, or whichk's own, from files, folders or zips.

    A .fam among the files names the rows of Q files that have no IDs.
    """
    given = [Path(paths)] if isinstance(paths, str | PathLike) else list(map(Path, paths))
    with Scratch() as folder:
        kinds = gather(given, folder)
        if labels is not None:
            kinds.pop(Path(os.path.abspath(labels)), None)  # noqa: PTH100 (as `gather` spells paths)
        collected = collect([path for path, kind in kinds.items() if kind is Kind.RUN])
        records, used = collected.runs, collected.used
        if not records:
            raise nothing_found(kinds, "runs")
        names = _names(records)
        n_samples, n_snps = _one_data_set(records, names)
        notes = list(dict.fromkeys(note for run in records for note in run.notes))
        samples, groups = _one_order(records, notes)
        fams = [path for path in kinds if suffix(path) == ".fam" and kinds[path] is Kind.COMPANION]
        if samples is None and len(fams) == 1:
            with suppress(InputError):
                if len((fam := read_fam(fams[0]))[0]) == n_samples:
                    samples, groups = fam[0], groups or fam[1]
                    notes.append(f"The rows of Q were named after {fams[0].name}.")
                    used.add(fams[0])
        others = passed_over([path for path in kinds if path not in used])

    runs = [
        Run(name, r.program, r.k or 0, r.q, r.loglik, r.cv_error, r.marginal_likelihood, r.count, r.sd)
        for r, name in zip(records, names, strict=True)
    ]
    runs.sort(key=lambda run: (run.k, re.sub(r"\d+", lambda digits: digits[0].zfill(12), run.name)))
    notes += _shortcomings(runs) + collected.notes + others
    ids = samples or numbered(n_samples or 0)
    result = Runs(
        tuple(runs), ids, None, n_samples, n_snps, tuple(notes), by_order=samples is None, source=_source(given)
    )
    if labels is not None:
        return with_run_labels(result, labels)
    if groups is not None:
        groups, gaps = fill_gaps(groups)
        return _labelled(result, ids, groups, ["The labels are the runs' own population or family IDs.", *gaps])
    return result


def with_run_labels(runs: Runs, path: str | PathLike[str]) -> Runs:
    """The runs with the groups of a labels file, in place of any that they had."""
    runs = replace(runs, source=replace(runs.source, settings={**runs.source.settings, "labels": Path(path).name}))
    if runs.n_samples is None:
        return _labelled(runs, (), None, [f"{Path(path).name} was not used, as the runs list no individuals."])
    own = numbered(runs.n_samples) if runs.by_order else runs.samples
    cut = any(run.program == "STRUCTURE" for run in runs.runs) and max(map(len, own)) == ID_LENGTH
    matched = read_labels(
        path,
        runs.n_samples if runs.by_order else own,
        id_length=ID_LENGTH if cut else None,
        or_by_order=own == numbered(runs.n_samples),
    )
    labelled = _labelled(runs, matched.ids or own, matched.labels, matched.notes)
    return replace(labelled, by_order=True) if matched.ids else labelled


def _source(given: list[Path]) -> Source:
    paths = [path.resolve() if path.is_dir() else path for path in given]  # so that "." has a name
    name = "runs" if paths[1:] else paths[0].name if paths[0].is_dir() else stem(paths[0])
    return Source(name, {"runs": [path.name for path in paths], "labels": None})


def _labelled(runs: Runs, samples: tuple[str, ...], labels: tuple[str, ...] | None, notes: Sequence[str]) -> Runs:
    others = [note for note in runs.notes if note not in runs.label_notes]
    return replace(runs, samples=samples, labels=labels, notes=(*others, *notes), label_notes=tuple(notes))


def _names(records: list[RunRecord]) -> list[str]:
    """A name for each run: its file's name, with as many of its folders as it takes to tell equal names apart."""
    paths = {run.path for run in records}
    repeated = [name for name, count in Counter(path.name for path in paths).items() if count > 1]
    names = {path: path.name for path in paths}
    for name in repeated:
        twins = {path: [p for p in path.parts[1:] if not p.startswith(UNPACKED)] for path in paths if path.name == name}
        depths = range(2, max(map(len, twins.values())) + 1)
        depth = next((d for d in depths if len({tuple(p[-d:]) for p in twins.values()}) == len(twins)), 2)
        names |= {path: "/".join(parts[-depth:]) for path, parts in twins.items()}
    return [run.name or names[run.path] + run.part for run in records]


def _one_data_set(records: list[RunRecord], names: list[str]) -> tuple[int | None, int | None]:
    """The runs' N and L. Runs of different data sets, or with likelihoods on different scales, are refused."""
    counts = {run.n_samples for run in records} - {None}
    lengths = {run.n_snps for run in records} - {None}
    groups = defaultdict(list)
    if len(counts) > 1 or len(lengths) > 1:
        for run, name in zip(records, names, strict=True):
            sizes = ((run.n_samples, "individuals"), (run.n_snps, "loci"))
            groups[" × ".join(f"{n:,} {what}" for n, what in sizes if n) or "unknown size"].append(name)
        why = "These runs are of different data sets"
    else:
        for run, name in zip(records, names, strict=True):
            if run.loglik is not None:
                groups["maximum likelihood" if run.program in OPTIMISERS else "STRUCTURE"].append(name)
        why = "The likelihoods of these runs are on different scales"
    if len(groups) > 1:
        parts = "; ".join(f"{group} ({listed(members, 3)})" for group, members in groups.items())
        raise InputError(f"{why}, and are never pooled: {parts}. Bring one group at a time.")
    n_samples = next(iter(counts), None)
    limits.check_shape(names[0], n_samples or 0, 0)
    return n_samples, next(iter(lengths), None)


def _one_order(records: list[RunRecord], notes: list[str]) -> tuple[tuple[str, ...] | None, tuple[str, ...] | None]:
    """The IDs and populations that most runs give. Runs with the same IDs in another order are reordered in place."""
    orders = Counter(run.samples for run in records if run.samples is not None)
    samples = orders.most_common(1)[0][0] if orders else None
    labels = next((run.labels for run in records if run.samples == samples and run.labels), None)
    with_other_ids = []
    for run in records:
        if samples is None or run.samples in (None, samples) or run.samples is None or run.q is None:
            continue
        rows = {sample: row for row, sample in enumerate(run.samples)}
        if len(rows) == len(samples) and rows.keys() == set(samples):
            run.q = run.q[[rows[sample] for sample in samples]]
        else:
            with_other_ids.append(run.path.name)
    if with_other_ids:
        notes.append(
            f"The individuals have other IDs in {counted(len(with_other_ids), 'run')} ({listed(with_other_ids)}). "
            "They were taken to be the same individuals, in the same order."
        )
    return samples, labels


def _shortcomings(runs: list[Run]) -> list[str]:
    """Notes on gaps in K, runs without a likelihood, and pooled programs."""
    notes = []
    ks = {run.k for run in runs}
    if gaps := [k for k in range(min(ks), max(ks)) if k not in ks]:
        notes.append(f"There are no runs at K = {listed(gaps, limits.K)}.")
    lacking = [run for run in runs if run.loglik is None and run.marginal_likelihood is None]
    if failed := [run.name for run in lacking if run.program not in WITHOUT_LOGLIK and not run.cv_error]:
        notes.append(f"No likelihood that is a number, so left out of the criteria: {listed(failed, 50)}.")
    if bare := [run.name for run in lacking if run.program in WITHOUT_LOGLIK]:
        notes.append(
            f"{counted(len(bare), 'run')} came without a finished log, and so without a likelihood: {listed(bare)}."
        )
    if any(run.marginal_likelihood is not None for run in runs):
        notes.append("fastStructure's marginal likelihood is no log-likelihood: ΔK does not apply to it.")
    programs = sorted({run.program for run in runs if run.loglik is not None})
    if len(programs) > 1:
        notes.append(f"Runs of different programs were pooled: {listed(programs)}.")
    return notes
