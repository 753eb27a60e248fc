"""How dropped files combine into the data of the Your data page, in whatever order they arrive.

Every function here runs on a worker, and returns a new `HeldFiles` without changing the old one.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from whichk.app.pages import data_needs as needs
from whichk.app.pages.data_files import DroppedFile, is_narrow_table, latest, of_kind, pooled, side_by_side
from whichk.app.pages.data_held import (
    DATA,
    KEPT_FOR_LATER,
    LABELS,
    Dataset,
    DropResult,
    FileSet,
    HeldFiles,
    ReadOptions,
)
from whichk.app.pages.data_labels import with_labels_from
from whichk.app.server.allowance import claim
from whichk.app.server.uploads import FOLDER
from whichk.core.analysis.figure import FIGURE
from whichk.core.analysis.store import SUMMARY, load, results_among
from whichk.core.analysis.tables import tables
from whichk.core.data.source import Source
from whichk.core.errors import InputError
from whichk.core.files import suffix
from whichk.core.io import read_genotypes, read_runs, sort_files
from whichk.core.io.archive import ARCHIVE
from whichk.core.io.detect import Kind
from whichk.core.io.discover import nothing_found
from whichk.core.io.genotypes.params import is_params
from whichk.core.io.genotypes.registry import set_of
from whichk.core.io.runs.recognise import BESIDE_A_SUMMARY
from whichk.core.io.text import MissingCompanion
from whichk.core.runs import UNLABELLED, Runs
from whichk.core.simulation.draws import simulate
from whichk.core.wording import joined, listed

MAX_UNMATCHED = 20  # the most companions that wait for their main file


def example(held: HeldFiles) -> DropResult:
    """Hold the simulated example in place of any data."""
    data = simulate(scenario="admixed", f_root=0.08, f_sub=0.03, n_samples=200, n_snps=5000, sizes=(3, 3, 3, 1))
    note = "These data are simulated: three populations, of which 2 and 3 are sisters, and a mixture of 1 and 2."
    simulated = Dataset("example", replace(data, notes=(note,), source=Source("example")))
    return DropResult(replace(held, data=simulated), {DATA: "", LABELS: ""})


def take(held: HeldFiles, files: Sequence[DroppedFile], reading: ReadOptions) -> DropResult:
    """Add one drop's files to those that are held. `reading` applies to any genotypes among them."""
    results = results_among(file.path for file in files)
    outside = [file for file in files if not any(file.path.is_relative_to(folder) for folder in results)]
    if results and not of_kind(outside, Kind.GENOTYPES):
        return _reopen(held, files, results)
    if len(outside) == 1 and outside[0].kind is Kind.GENOTYPES and is_narrow_table(outside[0].path):
        dropped = _take_data(held, outside, reading)  # if that fails, the table may be labels with coordinates
        labelled = _take_labels(held, outside[0]) if dropped.problems[DATA] else dropped
        return dropped if labelled.problems.get(LABELS) else labelled
    if of_kind(outside, Kind.GENOTYPES, Kind.RUN):
        return _take_data(held, outside, reading)
    return _take_without_data(held, outside, reading)


def read_again(held: HeldFiles, source: FileSet, reading: ReadOptions) -> DropResult:
    """Read the refused genotypes, or the present ones, with other options."""
    if source is held.refused:
        return _read_set(held, replace(source, reading=reading))
    assert held.data
    return _with_data_and_labels(held.data.labels, held, _genotypes(replace(source, reading=reading)))


def _take_data(held: HeldFiles, files: Sequence[DroppedFile], reading: ReadOptions) -> DropResult:
    """Take a drop that has genotypes or runs, and perhaps their companions and labels."""
    by_path, problems = {file.path: file for file in files}, {}
    try:
        roles = sort_files(by_path)
    except InputError as error:  # if only the labels are in doubt, the data need not be sent again
        roles, problems = sort_files(by_path, labels=False), {LABELS: str(error)}
    mains = [*filter(None, [roles.main]), *roles.parts]
    if nested := [path.name for path in mains if path not in by_path]:
        raise InputError(f"{nested[0]} lies in a zip inside a zip. Unpack it first.")
    labels = by_path.get(roles.labels) if roles.labels else None
    with_new_labels = held.with_labels(labels) if labels else held
    if roles.main is None:
        dropped = _take_runs(with_new_labels, [file for file in files if file is not labels])
    else:
        set_files = [by_path[path] for path in dict.fromkeys([*mains, *roles.files])]
        if len({path.name for path in mains}) == len(mains):  # or else only their folders tell the chromosomes apart
            set_files = [file.flat() for file in set_files]
        dropped = _read_set(with_new_labels, FileSet(tuple(set_files), reading, roles.notes))
    return DropResult(dropped.held, {**dropped.problems, **problems})


def _take_without_data(held: HeldFiles, files: Sequence[DroppedFile], reading: ReadOptions) -> DropResult:
    """Take a drop that has no genotypes or runs: companions, labels, or nothing of use."""
    companions, labels = [file.flat() for file in of_kind(files, Kind.COMPANION)], of_kind(files, Kind.LABELS)
    unusable = nothing_found({file.path: file.kind for file in files if file.kind is not Kind.COMPANION}, None)
    if len(labels) > 1:
        raise InputError(f"More than one file could hold the labels ({listed([f.name for f in labels])}). Bring one.")
    if not (companions or labels):
        if pieces := [file.name for file in files if file.name in (ARCHIVE, FIGURE)]:
            raise InputError(f"A result cannot be opened from {joined(pieces)} alone. Drop its whole folder or zip.")
        if len(files) != 1 or files[0].kind is not Kind.OTHER:
            raise unusable
        dropped = _take_labels(held, files[0])
        if held.data and not dropped.problems[LABELS]:
            return dropped
        # An unrecognised file is kept, since it may prove to be genotypes once the user gives its layout.
        unknown = FileSet((files[0].flat(),), reading)
        return DropResult(replace(held, refused=unknown), {DATA: str(unusable)})

    dropped = _take_companions(held, companions, reading, alone=len(files) == 1) if companions else DropResult(held)
    if labels:
        labelled = _take_labels(dropped.held, labels[0])
        return DropResult(labelled.held, {**dropped.problems, **labelled.problems})
    return dropped


def _take_companions(
    held: HeldFiles, companions: Sequence[DroppedFile], reading: ReadOptions, *, alone: bool
) -> DropResult:
    """Add companions to the file set that they complete, or else keep them for a main file that is still to come.

    A .fam or .ind that is dropped `alone` on other data gives those data their labels.
    """
    held, data = (
        replace(held, unmatched_companions=latest(*held.unmatched_companions, *companions)[-MAX_UNMATCHED:]),
        held.data,
    )
    for source in filter(None, (held.incomplete, held.refused)):
        if joining := list(filter(source.is_joined_by, companions)):
            waited = source is held.incomplete
            dropped = _read_set(
                held, FileSet(latest(*source.files, *joining), reading if waited else source.reading, source.notes)
            )
            for_the_data = data and data.source and any(map(data.source.is_completed_by, joining))
            if waited or not (for_the_data and dropped.problems[DATA]):
                return dropped
    if data and data.source and (joining := list(filter(data.source.is_completed_by, companions))):
        source = replace(data.source, files=latest(*data.source.files, *joining))
        return _with_data_and_labels(data.labels, held, _genotypes(source))
    if data and alone and suffix(companions[0].path) in (".fam", ".ind"):
        try:
            return DropResult(_relabelled(held, with_labels_from(data, companions[0])), {LABELS: ""})
        except InputError as error:
            return DropResult(held, {LABELS: f"{error} {KEPT_FOR_LATER}"})
    names = listed([file.name for file in companions])
    return DropResult(held, {DATA: f"Genotypes are still missing for {names}. Drop them too."})


def _take_labels(held: HeldFiles, labels: DroppedFile) -> DropResult:
    """Give the present data these labels. Labels that do not match are kept for later data."""
    held = held.with_labels(labels)
    try:
        data = held.data and with_labels_from(held.data, labels)
    except InputError as error:
        return DropResult(held, {LABELS: f"{error} {KEPT_FOR_LATER}"})
    return DropResult(replace(_relabelled(held, data), labels_used=bool(data and not held.incomplete)), {LABELS: ""})


def _relabelled(held: HeldFiles, data: Dataset | None) -> HeldFiles:
    """Hold the newly labelled data. A .fam that gave the old labels is kept for a later bed, but not listed."""
    before = held.data and held.data.labels
    return replace(
        held,
        data=data,
        used_as_labels=tuple(
            file for file in held.unmatched_companions if file is before or file in held.used_as_labels
        ),
    )


def _read_set(held: HeldFiles, source: FileSet) -> DropResult:
    """Read a set of genotypes' files. A set that lacks a companion, or cannot be read, is kept for another try."""
    main = source.files[0]
    source = replace(source, files=latest(main, *filter(source.is_joined_by, held.unmatched_companions), *source.files))
    try:
        return _with_new_data(held, _genotypes(source))
    except MissingCompanion as error:
        return DropResult(replace(held, incomplete=source, refused=None), {DATA: str(error)})
    except InputError as error:
        incomplete = None if held.incomplete and main in held.incomplete.files else held.incomplete
        unmatched_companions = tuple(
            file for file in held.unmatched_companions if file not in source.files or is_params(file.path)
        )
        return DropResult(
            replace(held, incomplete=incomplete, refused=source, unmatched_companions=unmatched_companions),
            {DATA: str(error)},
        )


def _genotypes(source: FileSet) -> Dataset:
    reading = source.reading
    claim(need := needs.reading(source.files))

    def check(n_samples: int, n_snps: int) -> None:
        """Claim memory only for reading. Data too large to fit are still read, since a filter may shrink them."""
        claim(needs.reading(source.files, (n_samples, n_snps), need))

    with side_by_side(source.files) as folder:
        mains = [folder / main.place for main in source.mains]
        members = {path.name for main in mains for path in set_of(main)}
        data = read_genotypes(mains, layout=reading.layout, all_chromosomes=reading.all_chromosomes, check=check)
    files = tuple(file for file in source.files if file.name in members)
    data = replace(data, notes=(*data.notes, *source.notes))
    return Dataset(data.source.name, data, files, replace(source, files=files))


def _take_runs(held: HeldFiles, files: Sequence[DroppedFile]) -> DropResult:
    """New runs join the present runs, unless they are of other data."""
    data, new = held.data, _runs((*(file for file in held.unmatched_companions if suffix(file.path) == ".fam"), *files))
    assert isinstance(new.content, Runs)
    if not any(run.q is not None or run.loglik or run.cv_error or run.marginal_likelihood for run in new.content.runs):
        names = listed([run.name for run in new.content.runs])
        raise InputError(f"There is neither a likelihood nor any ancestry in {names}. Did the run finish?")
    if data and isinstance(data.content, Runs) and _may_be_the_same_samples(data.content, new.content):
        with suppress(InputError):
            both = _runs(pooled(data.files, files))
            has_new_labels = held.labels and not held.labels_used
            return _with_new_data(held, both) if has_new_labels else _with_data_and_labels(data.labels, held, both)
    return _with_new_data(held, new)


def _may_be_the_same_samples(first: Runs, second: Runs) -> bool:
    """Whether two sets of runs may be pooled. If both state their number of loci, `read_runs` decides."""
    unnamed = first.by_order or second.by_order
    return unnamed or None not in (first.n_snps, second.n_snps) or set(first.samples) == set(second.samples)


def _runs(files: Sequence[DroppedFile]) -> Dataset:
    claim(needs.reading(files))
    with side_by_side(files) as folder:
        runs = read_runs(sorted(folder.iterdir()))
    return Dataset(runs.source.name, runs, tuple(files))


def _reopen(held: HeldFiles, files: Sequence[DroppedFile], folders: Sequence[Path]) -> DropResult:
    """Open the stored result in the one of `folders`, with any labels that were dropped with it."""
    if len(folders) > 1:
        raise InputError(f"These files hold several results ({listed([each.name for each in folders])}). Bring one.")
    stored = [file for file in files if file.path.parent == folders[0]]
    claim(needs.reading([file for file in stored if file.name == ARCHIVE] or stored))
    try:
        result = load(folders[0])
    except InputError as error:  # its message may begin with the name of the folder around loose files
        raise InputError(re.sub(f"^{FOLDER}", FOLDER.capitalize(), str(error))) from None
    result_files = ("samples.csv", *BESIDE_A_SUMMARY, *(f"{name}.csv" for name in tables(result)))
    others = (file for file in of_kind(files, Kind.LABELS) if file.path.parent.name != "tables")
    if labels := next((file for file in others if file.name not in result_files), None):
        held = held.with_labels(labels)
    elif held.labels_used:  # a result opens as it was, unless labels came for it
        held = replace(held, labels=None)
    summary = [file for file in files if file.path == folders[0] / SUMMARY]
    return _with_new_data(held, Dataset(result.name, result, tuple(summary)))


def _with_new_data(held: HeldFiles, data: Dataset) -> DropResult:
    """Replace the data, and give them any waiting labels.

    Labels that were used for earlier data carry over only if they match every individual by ID.
    """
    cleared = HeldFiles(unmatched_companions=held.unmatched_companions, used_as_labels=held.used_as_labels)
    if not (held.labels and held.labels_used):
        dropped = _with_data_and_labels(held.labels, cleared, data)
        return DropResult(dropped.held, {DATA: "", LABELS: ""}) if held.labels_dismissed else dropped
    with suppress(InputError):
        labelled = with_labels_from(data, held.labels)
        individuals = labelled.individuals
        matched_by_order = all(map(str.isdigit, individuals.samples)) or any(
            "by order" in note for note in individuals.notes
        )
        if not matched_by_order and UNLABELLED not in (individuals.labels or ()):
            data = labelled
    return _with_data_and_labels(None, cleared, data)


def _with_data_and_labels(labels: DroppedFile | None, held: HeldFiles, data: Dataset) -> DropResult:
    """Hold these data with these labels. Labels that do not match give a message, and are left off."""
    used = {file.name for file in data.files}  # a waiting companion of such a name is in use now, or was replaced
    held = replace(
        held, unmatched_companions=tuple(file for file in held.unmatched_companions if file.name not in used)
    )
    try:
        return DropResult(
            replace(held, data=with_labels_from(data, labels) if labels else data), {DATA: "", LABELS: ""}
        )
    except InputError as error:
        return DropResult(replace(held, data=data), {DATA: "", LABELS: str(error)})
