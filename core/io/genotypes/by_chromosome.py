"""Genotypes that come as one file, or one file set, for each chromosome."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.bits import EVERY, TILE, Bits
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.loci import Loci
from whichk.core.errors import InputError
from whichk.core.io import limits
from whichk.core.io.genotypes import beagle, bed, eigenstrat, hapmap, ped, pgen, vcf
from whichk.core.io.genotypes.format import Format, Request
from whichk.core.io.genotypes.same_individuals import rows_in
from whichk.core.io.genotypes.stretches import Stretches
from whichk.core.io.text import stem
from whichk.core.runtime import scheduler
from whichk.core.wording import listed

# The formats that say where each site lies.
JOINABLE = (vcf.FORMAT, bed.FORMAT, pgen.FORMAT, ped.FORMAT, eigenstrat.FORMAT, hapmap.FORMAT, beagle.FORMAT)


def read_parts(format: Format, path: Path, request: Request) -> Genotypes:
    """Read the file at `path` and any `request.parts` as one set of genotypes."""
    if not request.parts:
        return format.read(path, request)
    # A VCF's ploidy and kind of marker are judged on all its sites, so its reader takes the files together.
    data = format.read(path, request) if format is vcf.FORMAT else _read_each(format, (path, *request.parts), request)
    names = [part.name for part in (path, *request.parts)]
    return replace(data, notes=(f"Joined {len(names)} files with the same individuals: {listed(names)}.", *data.notes))


def shared_stem(paths: Sequence[Path]) -> str:
    """The name of the whole, such as `cod` for cod.chr1.vcf and cod.chr2.vcf."""
    stems = [stem(path) for path in paths]
    if len(set(stems)) == 1:
        return stems[0]
    start = os.path.commonprefix(stems)  # noqa: RUF071 (no paths)
    return re.sub(r"(?i)((^|[._-])(chr|chrom|chromosome|lg|scaffold))?[._-]*\d*$", "", start) or "genotypes"


def _read_each(format: Format, paths: Sequence[Path], request: Request) -> Genotypes:
    parts: list[Genotypes] = []
    stretches, first = Stretches(), paths[0].name
    for path in paths:

        def check(n_samples: int, n_loci: int) -> None:
            so_far = n_loci + sum(part.n_snps for part in parts)
            request.admit(f"{first} with the other files", n_samples, so_far)
            if format is beagle.FORMAT:
                limits.check_doses(f"{first} with the other files", n_samples, so_far)

        part = format.read(path, replace(request, check=check, parts=()))
        if part.loci.chromosome is None or part.loci.position is None:
            raise InputError(f"{path.name} does not say where its sites lie, so it cannot be joined. Bring one file.")
        if parts:
            if (rows := rows_in(path.name, part.samples, first, parts[0].samples)) is not None:
                part = part.take(samples=rows)
            if _markers(part) != _markers(parts[0]):
                raise InputError(
                    f"{first} holds {_markers(parts[0])} and {path.name} holds {_markers(part)}, "
                    "so they cannot be joined."
                )
        assert part.loci.chromosome is not None and part.loci.position is not None
        stretches.add(path, part.loci.chromosome, part.loci.position)
        parts.append(part)
    return replace(parts[0], bits=_joined_bits(parts), loci=_joined_loci(parts), notes=_joined_notes(paths, parts))


def _markers(data: Genotypes) -> str:
    """The ploidy and kind of marker in words, such as "diploid SNPs". Files must agree in this to be joined."""
    return (
        f"{'haploid' if data.ploidy == 1 else 'diploid'} {'loci with many alleles' if data.loci.by_allele else 'SNPs'}"
    )


def _joined_bits(parts: Sequence[Genotypes]) -> Bits:
    if doses := [part.doses for part in parts if part.doses]:
        blocks = (each.cut(EVERY, columns) for each in doses for columns in each.parts())
        return doses[0].of_codes(blocks, doses[0].ploidies)

    def whole_tiles() -> Iterator[NDArray[np.int8]]:
        """Yield calls in whole tiles. A file's last few columns wait to fill a tile with the next file's first."""
        waiting = np.empty((parts[0].n_samples, 0), np.int8)
        for part in parts:
            for columns in part.snp_blocks():
                scheduler.checkpoint()
                calls = np.hstack([waiting, part.block(columns=columns)])
                calls, waiting = np.hsplit(calls, [calls.shape[1] // TILE * TILE])
                yield calls
        yield waiting

    bits, start = Bits.blank(parts[0].n_samples, sum(part.n_columns for part in parts)), 0
    for calls in whole_tiles():
        if calls.size:
            bits.put(start, np.ascontiguousarray(calls), parts[0].ploidy)
            start += calls.shape[1]
    return bits


def _joined_loci(parts: Sequence[Genotypes]) -> Loci:
    tables = [part.loci for part in parts]
    offsets = np.cumsum([0, *(table.n_read for table in tables)])
    known = {}
    for name in ("chromosome", "position", "id", "allele", "other"):
        columns = [getattr(table, name) for table in tables]
        if all(column is not None for column in columns):
            known[name] = np.concatenate(columns)
    index = np.concatenate([table.index + offset for table, offset in zip(tables, offsets, strict=False)])
    return Loci(index, int(offsets[-1]), by_allele=tables[0].by_allele, **known)


def _joined_notes(paths: Sequence[Path], parts: Sequence[Genotypes]) -> tuple[str, ...]:
    files: dict[str, list[str]] = {}
    for path, part in zip(paths, parts, strict=True):
        for note in part.notes:
            files.setdefault(note, []).append(path.name)
    return tuple(f"{'Each of ' * (len(names) > 1)}{listed(names)}: {note}" for note, names in files.items())
