"""Genotypes from any format: finding the file, and all that is done alike after its reader."""

import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path

import numpy as np

from whichk.core.data.genotypes import Genotypes
from whichk.core.errors import InputError
from whichk.core.io.detect import BY_ENDING, GENOTYPES, MAIN_OF, REFUSALS, RUNS, Kind, kind_of, refusal
from whichk.core.io.discover import nothing_found, sort_files
from whichk.core.io.genotypes.bed import as_haploid, read_bed
from whichk.core.io.genotypes.calls import Layout, Request
from whichk.core.io.genotypes.eigenstrat import read_eigenstrat
from whichk.core.io.genotypes.ped import read_ped
from whichk.core.io.genotypes.pgen import read_pgen
from whichk.core.io.genotypes.structure import read_structure
from whichk.core.io.genotypes.table import holds_only_counts, read_counts
from whichk.core.io.labels import fill_gaps, read_labels
from whichk.core.io.text import companion, suffix
from whichk.core.wording import counted, listed

READERS = {Kind.BED: read_bed, Kind.PGEN: read_pgen, Kind.PED: read_ped, Kind.EIGENSTRAT: read_eigenstrat}


def read_genotypes(
    path: str | PathLike[str],
    *,
    labels: str | PathLike[str] | None = None,
    layout: Layout | None = None,
    all_chromosomes: bool = False,
    check: Callable[[int, int], None] | None = None,
) -> Genotypes:
    """Read PLINK, VCF, EIGENSTRAT or STRUCTURE files, or a table of counts.

    `path` is any member of a file set, its prefix, or a folder or zip that holds one set. Without a `labels`
    file, the data's own population column or family IDs are the labels, if they form groups.

    `check` is called with N and L before the memory is taken (for a VCF, as L grows), and may raise to refuse.
    """
    path, layout = Path(path), layout or Layout()
    if (path.is_dir() and not Path(f"{path}.bed").exists()) or suffix(path) == ".zip":
        with tempfile.TemporaryDirectory() as folder:
            found = sort_files(path, into=Path(folder), want="genotypes")
            assert found.main is not None
            data = read_genotypes(
                found.main, labels=labels or found.labels, layout=layout, all_chromosomes=all_chromosomes, check=check
            )
        return replace(data, notes=(*data.notes, *found.notes))

    path = _main_file(path)
    data = _read(path, Request(layout, check))
    notes = list(data.notes)
    if repeated := [name for name, count in Counter(data.samples).items() if count > 1]:
        notes.append(f"More than one individual has the ID {listed(repeated)}.")
    groups = None
    if labels is not None:
        nameless = data.samples == tuple(map(str, range(1, data.n_samples + 1)))
        matched = read_labels(labels, data.samples, or_by_order=nameless)
        groups, data = matched.labels, replace(data, samples=matched.ids or data.samples)
        notes += matched.notes
    elif data.labels is not None and len(set(data.labels)) > 1:
        groups, gaps = fill_gaps(data.labels)
        notes += ["The labels are the data's own population or family IDs.", *gaps]
    return _drop_empty_samples(replace(data, labels=groups, notes=tuple(notes)), path.name)


def is_real_table(path: str | PathLike[str]) -> bool:
    """Whether this is a table for `read_table`: one with numbers other than allele counts."""
    path = Path(path)
    if not path.is_file() or suffix(path) in BY_ENDING or suffix(path) == ".zip":
        return False
    kind = kind_of(path)
    return (kind in (Kind.TABLE, Kind.Q) or kind not in GENOTYPES | RUNS) and not holds_only_counts(path)


def _main_file(path: Path) -> Path:
    if path.is_file():
        return companion(path, *MAIN_OF[suffix(path)]) if suffix(path) in MAIN_OF else path
    endings = [ending for ending, kind in BY_ENDING.items() if kind in GENOTYPES]
    for ending in (*endings, ".csv", ".tsv", *MAIN_OF):
        for member in (Path(f"{path}{ending}"), Path(f"{path}{ending}.gz")):
            if member.is_file():
                return _main_file(member)
    raise InputError(f"There is no file or file set named {path.name}.")


def _read(path: Path, request: Request) -> Genotypes:
    kind, layout = kind_of(path), request.layout
    if kind in REFUSALS:
        raise refusal(path, kind)
    if kind in RUNS and suffix(path) not in (".csv", ".tsv"):
        raise InputError(f"{path.name} is part of a finished run, not genotypes. Use `whichk compare`.")
    if kind not in (*READERS, Kind.VCF):
        if layout.rows_per_individual or (kind is Kind.STRUCTURE and layout.snps_in_rows is None):
            return read_structure(path, request)
        if kind in GENOTYPES or suffix(path) in (".csv", ".tsv") or layout != Layout():
            return read_counts(path, request)
        raise nothing_found({path: kind}, "genotypes")

    if kind is Kind.VCF:
        from whichk.core.io.genotypes.vcf import read_vcf  # only this reader needs numba, which is slow to import

        data = read_vcf(path, request)
    else:
        data = READERS[kind](path, request)
    if layout.ploidy == 2 and data.ploidy == 1:
        raise InputError(f"{path.name} cannot be read as diploid: its calls are haploid.")
    if layout.ploidy == 1 and data.ploidy == 2:
        data = as_haploid(data, path.name)
    notes = list(data.notes)
    if data.ploidy == 2 and layout.ploidy is None and not any((row == 1).any() for row in data.calls):
        notes.append("No call is heterozygous. If the data are haploid, set the ploidy to 1.")
    given = [field.name for field in fields(layout)[1:] if getattr(layout, field.name) is not None]
    if given:
        notes.append(f"{data.format} has a fixed layout, so these settings were not used: {listed(given)}.")
    return replace(data, notes=tuple(notes))


def _drop_empty_samples(data: Genotypes, name: str) -> Genotypes:
    if not data.n_snps:
        raise InputError(f"{name} holds no SNP with two alleles.")
    doubtful = np.flatnonzero(data.calls[:, :256].max(1) < 0)
    empty = {int(row) for row in doubtful if data.calls[row].max() < 0}
    if not empty:
        return data
    kept = [row for row in range(data.n_samples) if row not in empty]
    if not kept:
        raise InputError(f"Every call in {name} is missing.")
    for new, old in enumerate(kept):  # in place, as a copy would double the memory
        data.calls[new] = data.calls[old]
    dropped = listed([data.samples[row] for row in sorted(empty)], 20)
    return replace(
        data,
        calls=data.calls[: len(kept)],
        samples=tuple(data.samples[row] for row in kept),
        labels=data.labels and tuple(data.labels[row] for row in kept),
        notes=(*data.notes, f"Dropped {counted(len(empty), 'individual')} with no calls: {dropped}."),
    )
