"""Read genotypes of any format: find the file, call its reader, and apply the steps that all formats share."""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import chain
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.genotypes import Genotypes, numbered
from whichk.core.errors import InputError
from whichk.core.files import suffix
from whichk.core.io.coordinates import read_table
from whichk.core.io.detect import Kind, identify, merit_as_genotypes
from whichk.core.io.discover import Paths, as_paths, nothing_found, sort_files
from whichk.core.io.genotypes import beagle, counts, eigenstrat, structure
from whichk.core.io.genotypes.bed import as_haploid
from whichk.core.io.genotypes.by_chromosome import read_parts, shared_stem
from whichk.core.io.genotypes.chromosomes import not_autosomal, on
from whichk.core.io.genotypes.format import Format, Layout, Request
from whichk.core.io.genotypes.kinds import check_ploidy, with_kind
from whichk.core.io.genotypes.located import with_any_coordinates, with_coordinates
from whichk.core.io.genotypes.params import params_beside, read_params
from whichk.core.io.genotypes.registry import BY_ENDING, MEMBERS, main_of, set_of
from whichk.core.io.labels import fill_gaps, read_labels
from whichk.core.io.sheets import best_sheet
from whichk.core.options.sampler import left_to_the_program, unusual
from whichk.core.runtime.scratch import Scratch
from whichk.core.wording import counted, joined, listed

TABLES = (".csv", ".tsv")
EMPTY, IGNORED = "with no calls", f'marked "{eigenstrat.IGNORE}"'


def read_genotypes(
    path: Paths,
    *,
    labels: str | PathLike[str] | None = None,
    label_column: str | None = None,
    coordinates: str | PathLike[str] | None = None,
    layout: Layout | None = None,
    all_chromosomes: bool = False,
    check: Callable[[int, int], None] | None = None,
) -> Genotypes:
    """Read SNPs or loci with many alleles, from any of the formats in docs/formats.md.

    `path` is any member of a file set, its prefix, or a folder or zip that holds one set. One file for each
    chromosome comes as a list, a folder or a zip, and is joined in the natural order of the names. Without a `labels`
    file, the data's own population column or family IDs are the labels, if they form groups. Sites on X, Y and
    in mitochondria are skipped, unless `all_chromosomes`.

    `label_column` is the heading or the number of the groups' column in the labels file. `coordinates` is a file with a
    row for each individual or site. Without one, any that stand beside the labels or in a GenAlEx sheet are used.

    `check` is called with N and L before the memory is taken (for a VCF, as L grows), and may raise to refuse.
    """
    paths, request = as_paths(path), Request(layout or Layout(), bool(all_chromosomes), check)
    if len(paths) == 1 and not _is_folder_or_zip(paths[0]):
        data = with_labels(_read(_main_file(paths[0]), paths[0].name, request), labels, label_column)
        return with_coordinates(data, coordinates, labels=labels) if coordinates else data
    with Scratch() as folder:
        chosen = sort_files(paths, into=folder, want="genotypes", labels=labels is None)
        assert chosen.main is not None
        given = listed([each.resolve().name for each in paths], 3)
        data = _read(chosen.main, given, replace(request, parts=chosen.parts))
        labels = labels or chosen.labels
        data = with_labels(replace(data, notes=(*data.notes, *chosen.notes)), labels, label_column)
        if coordinates:
            return with_coordinates(data, coordinates, labels=labels)
        return with_any_coordinates(data, read_table(chosen.coordinates) if chosen.coordinates else None)


def with_labels(data: Genotypes, path: str | PathLike[str] | None, column: str | None = None) -> Genotypes:
    """The genotypes as if they had been read with the labels file at `path`, and with any coordinates in it.

    Earlier labels and their notes are replaced. `column` is the heading or the number of the groups' column.
    """
    if column is not None and path is None:
        raise InputError(f"The groups cannot be taken from the column {column!r}, since no labels file was given.")
    roster = data.roster
    names, groups, notes = roster.ids, roster.groups, list[str]()
    if path is not None:
        only_numbered = roster.ids == numbered(len(roster.ids)) or beagle.is_unnamed(roster.ids)
        matched = read_labels(path, roster.ids, or_by_order=only_numbered, column=column)
        names, groups = matched.ids or names, matched.labels
        notes += [note for note in matched.notes if note not in fill_gaps(groups)[1]]
    elif groups is not None and len(set(roster.pick(groups))) > 1:
        notes.append("The labels are the data's own population or family IDs.")
    else:
        groups = None
    if groups is not None:
        groups, gaps = fill_gaps(roster.pick(groups))
        notes += [*_note_on_regions(data.source.regions, set(groups)), *gaps]
    renamed = dict(zip(roster.names, names, strict=True))
    removed = tuple(gone._replace(sample=renamed.get(gone.sample, gone.sample)) for gone in data.removed)
    for why in (IGNORED, EMPTY):
        if dropped := [gone.sample for gone in removed if gone.why == why]:
            notes.append(f"Dropped {counted(len(dropped), 'individual')} {why}: {listed(dropped, 20)}.")
    settings = {name: value for name, value in data.source.settings.items() if name != "label_column"}
    settings |= {"labels": Path(path).name if path else None} | ({"label_column": column} if column else {})
    data = replace(
        data,
        samples=roster.pick(names),
        labels=groups,
        notes=(*(note for note in data.notes if note not in roster.notes), *notes),
        removed=removed,
        source=replace(data.source, settings=settings),
        roster=replace(roster, names=names, notes=tuple(notes)),
    )
    return with_any_coordinates(data, read_table(path, expected=False)) if path else data


def _note_on_regions(regions: tuple[tuple[str, str], ...], groups: set[str]) -> list[str]:
    """A note that lists the file's regions, each with those of its groups that are still among the labels."""
    within: dict[str, list[str]] = {}
    for group, region in regions:
        if group in groups:
            within.setdefault(region, []).append(group)
    named = [f"{region} ({listed(members)})" for region, members in within.items()]
    return [f"The labelled groups lie in regions: {joined(named)}."] if named else []


def files_of(paths: Paths) -> list[Path]:
    """Every existing file that `read_genotypes` would take data from. Bad input raises no error here."""
    return [file for file in dict.fromkeys(chain(*map(_files_of, as_paths(paths)))) if file.is_file()]


def _files_of(path: Path) -> list[Path]:
    files = [path]
    with suppress(InputError):
        if not _is_folder_or_zip(path):
            files += set_of(_main_file(path))
        elif path.is_dir():
            files += [file for file in path.rglob("*") if suffix(file) == ".zip"]
            with Scratch() as folder:
                chosen = sort_files(path, into=folder, want="genotypes")
            files += [*chosen.files, *filter(None, [chosen.labels, chosen.coordinates])]
    return files


def is_real_table(path: str | PathLike[str]) -> bool:
    """Whether this is a table for `read_table`: one with numbers other than allele counts."""
    path = Path(path)
    if not path.is_file() or suffix(path) in (*BY_ENDING, ".zip"):
        return False
    kind, format = identify(path)
    if (
        kind is Kind.COMPANION
        or (kind is Kind.RUN and suffix(path) not in (*TABLES, ".txt"))
        or format not in (None, counts.FORMAT)
    ):
        return False
    return not counts.holds_only_counts(path)


def _is_folder_or_zip(path: Path) -> bool:
    return (path.is_dir() and not Path(f"{path}.bed").exists()) or suffix(path) == ".zip"


def _main_file(path: Path) -> Path:
    if path.is_file():
        return main_of(path)
    for ending in (*BY_ENDING, ".gen", ".dat", *TABLES, *MEMBERS):
        for member in (Path(f"{path}{ending}"), Path(f"{path}{ending}.gz")):
            if member.is_file():
                return main_of(member)
    raise InputError(f"There is no file or file set named {path.name}.")


def _format_of(path: Path, layout: Layout) -> Format:
    """The file's format. For a plain table, the user's `layout` overrides what detection suggests."""
    kind, format = identify(path)
    if kind is Kind.RUN and suffix(path) not in TABLES:
        raise InputError(f"{path.name} is part of a finished run, not genotypes. Use `whichk compare`.")
    if (layout.ploidy or 0) > 2 and format is structure.FORMAT:  # only a table of dosages can be polyploid
        return counts.FORMAT
    if layout.rows_per_individual and (format is None or "header" in format.takes):
        return structure.FORMAT
    if format is structure.FORMAT and layout.snps_in_rows is not None:
        return counts.FORMAT
    if format is None and suffix(path) not in TABLES and layout == Layout():
        raise nothing_found({path: kind}, "genotypes")
    return format or counts.FORMAT


def _read(path: Path, given: str, request: Request) -> Genotypes:
    """Read one file set, without applying labels. `given` is the name by which the user asked for it."""
    layout, params = request.layout, read_params(*params_beside(path))
    with best_sheet(path, merit_as_genotypes) as (file, sheet_notes):
        format = _format_of(file, layout)
        data = read_parts(format, file, replace(request, params=params))
    if not data.n_snps:
        raise InputError(f"{path.name} holds no SNP with two alleles.")
    check_ploidy(data, layout.ploidy, path.name)
    if layout.ploidy == 1 and data.ploidy == 2:
        data = as_haploid(data, path.name)

    notes = [*sheet_notes, *data.notes]
    settings = asdict(layout)
    if unused := [
        name
        for name, value in settings.items()
        if value is not None and name not in ("ploidy", "dominant", *format.takes)
    ]:
        notes.append(
            f"These settings do not apply to this format ({format.name}), and were not used: {listed(unused)}."
        )
    notes += _notes_on_parameters(params)
    if repeated := [name for name, count in Counter(data.samples).items() if count > 1]:
        notes.append(f"More than one individual has the ID {listed(repeated)}.")
    settings = {"input": given, "labels": None, "all_chromosomes": request.all_chromosomes, **settings}
    source = replace(
        data.source, name=shared_stem([path, *request.parts]), settings=settings, params=data.source.params or params
    )
    data = replace(data, notes=tuple(notes), format=format.name, source=source)

    if format is eigenstrat.FORMAT and data.labels:
        data = _without_samples(data, np.array(data.labels) == eigenstrat.IGNORE, IGNORED, path.name)
    if not request.all_chromosomes:
        data = _only_autosomes(data, path.name)
    empty = data.loci_called == 0
    if empty.all():
        raise InputError(f"Every call in {path.name} is missing.")
    return with_kind(_without_samples(data, empty, EMPTY, path.name), layout, path.name)


def _notes_on_parameters(params: Mapping[str, str]) -> list[str]:
    """A note on the settings in STRUCTURE's parameter files that differ from whichk's defaults."""
    sentences = []
    if changed := unusual(params):
        sentences.append(
            "Where they are not set otherwise, STRUCTURE's model takes these from the parameter files beside the data: "
            f"{listed(changed, len(changed))}."
        )
    if absent := unusual(left_to_the_program(params)):
        sentences.append(f"What the parameter files leave out has the program STRUCTURE's defaults: {joined(absent)}.")
    return [" ".join(sentences)] if sentences else []


def _only_autosomes(data: Genotypes, name: str) -> Genotypes:
    chromosomes = not_autosomal(data)
    if not chromosomes or data.loci.chromosome is None:
        return data
    skipped = on(data.loci.chromosome, chromosomes)
    what = f"{'chromosome' if len(chromosomes) == 1 else 'chromosomes'} {joined(chromosomes)}"
    advice = "To keep them, choose “All chromosomes” on the page, or --all-chromosomes."
    if skipped.all():
        raise InputError(f"Every site of {name} lies on {what}, and only autosomes are fitted. {advice}")
    count = counted(len(data.loci.take(np.flatnonzero(skipped))), "site")
    note = f"Skipped {count} on {what}, as X, Y or mitochondrial. {advice}"
    columns = np.flatnonzero(~skipped)
    return replace(data, bits=data.bits.take_columns(columns), loci=data.loci.take(columns), notes=(*data.notes, note))


def _without_samples(data: Genotypes, dropped: NDArray[np.bool_], why: str, name: str) -> Genotypes:
    if dropped.all():
        raise InputError(f"Every individual of {name} is {why}.")
    return data.take(samples=~dropped, why=why) if dropped.any() else data
