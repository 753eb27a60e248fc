"""How much memory the Your data page's work will need, and how much its data and results hold."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from functools import partial

import numpy as np

from whichk.app.pages.data_files import DroppedFile
from whichk.app.server.allowance import Need
from whichk.core.admixture.size import memory_needed
from whichk.core.analysis import Comparison, Options
from whichk.core.analysis.result import Cohort
from whichk.core.analysis.store import Result
from whichk.core.data.genotypes import Genotypes
from whichk.core.errors import InputError
from whichk.core.files import opened, suffix
from whichk.core.io import limits
from whichk.core.io.detect import BINARY, Kind, identify
from whichk.core.io.genotypes import beagle, vcf
from whichk.core.runtime.scheduler import checkpoint
from whichk.core.structure.fit import memory_for_chains
from whichk.core.wording import listed

# The readers' peak memory, in bytes per unit of input. These are upper bounds of what was measured.
PER_BYTE, PER_LINE = 5, 150  # for a text file that is read into memory whole
PER_CALL, PER_BED_CALL, PER_LOCUS, PER_SAMPLE = 1.5, 0.5, 200, 1000
PER_LIKELIHOOD = 4.5
PER_ZIPPED = 16  # bytes per entry of Q and P: 7 in the zip, and as many again in the copy that is sent
PER_K = 500_000  # bytes per K of a result, for its matrix of residual correlations
FEW_LOCI = 2000  # thinning is advised only if a fit of this many loci would have room
OR_THE_COMMAND = "or use the command whichk fit"


def reading(files: Iterable[DroppedFile], shape: tuple[int, int] = (0, 0), before: Need | None = None) -> Need:
    """The memory to read these files.

    Call it first with the files alone. Once the reader knows N and L, call it again with that `shape`, and with the
    first estimate as `before`.
    """
    files, (n_samples, n_loci) = list(files), shape
    per_call = {".bed": PER_BED_CALL, ".beagle": PER_LIKELIHOOD}.get(suffix(files[0].path), PER_CALL)
    size = before.size if before else sum(map(_to_read, files))
    size += int(per_call * n_samples * n_loci) + PER_LOCUS * n_loci + PER_SAMPLE * n_samples
    is_text = any(file.kind is Kind.GENOTYPES and suffix(file.path) not in BINARY for file in files)
    advice = f"Bring a subset{' or a PLINK bed' * is_text}, {OR_THE_COMMAND}."
    return Need(size, f"Reading {listed([file.name for file in files], 3)}", lambda room: advice)


def _to_read(file: DroppedFile) -> int:
    """The memory for a file's text, once unpacked.

    An unreadable file counts as empty, and its reader will refuse it.
    """
    if suffix(file.path) == ".npz":
        return 2 * file.path.stat().st_size
    if suffix(file.path) in BINARY or identify(file.path)[1] in (vcf.FORMAT, beagle.FORMAT):  # these are streamed
        return 0
    size = lines = 0
    with suppress(InputError), opened(file.path) as text:
        while size <= limits.TEXT_BYTES and (piece := text.read(1 << 22)):
            checkpoint()
            size, lines = size + len(piece), lines + piece.count(b"\n")
    return PER_BYTE * size + PER_LINE * lines * (file.kind is not Kind.COMPANION)


def filtering(data: Genotypes, options: Options) -> Need:
    """The memory to filter genotypes: filters copy the calls, and dropping relatives also runs the checks."""
    unfiltered = not options.keep and options.of("filters") == Options().of("filters")
    size = 0 if unfiltered else 2 * held_by(data)
    size += memory_needed(*data.shape, kmax=1, restarts=1, cv=0) if options.drop_relatives else 0
    return Need(
        size, f"Filtering {data.n_samples:,} × {data.n_snps:,} calls", lambda room: f"Bring a subset, {OR_THE_COMMAND}."
    )


def fitting(data: Genotypes, cohort: Cohort, options: Options, kmax: int) -> Need:
    """The memory to fit `cohort`, which is what the filters leave of `data`, and then to zip the result."""
    n, columns = cohort.n_samples, len(cohort.loci.index)
    already_held = data.bits.words.nbytes if (n, columns) == data.shape else 0

    def size(k: int, columns: int = columns) -> int:
        needed = partial(memory_needed, n, columns, restarts=options.restarts, copied=not options.as_is)
        # A result that could not be downloaded would be lost. While it is zipped, it is held too.
        zipped = _zipped(n + columns, k * (k + 1) // 2) * 5 // 4 + PER_LOCUS * columns + PER_SAMPLE * n + PER_K * k
        if options.model != "structure":
            return max(needed(kmax=k, cv=options.cv) - already_held, zipped)
        alleles, loci = (columns, min(cohort.n_snps, columns)) if cohort.loci.by_allele else (2 * columns, columns)
        chains = memory_for_chains(n, alleles, n * loci * cohort.ploidy, k, options.replicates)
        return max(max(needed(kmax=k, cv=0), needed(kmax=1, cv=0, checks=False) + chains) - already_held, zipped)

    def advice(room: int) -> str:
        largest = next((k for k in range(kmax - 1, 1, -1) if size(k) <= room), None)
        lower = f"The largest Kmax that would fit is {largest}" if largest else "No Kmax above 1 would fit"
        thinning_helps = size(kmax, min(FEW_LOCI, columns)) + already_held <= room
        remedy = "Thin the loci under Filters" if thinning_helps else "Bring fewer individuals"
        return f"{lower}. {remedy}, {OR_THE_COMMAND}."

    return Need(size(kmax), f"Fitting {n:,} × {cohort.n_snps:,} calls to Kmax {kmax}", advice)


def placing(cohort: Cohort, k: int, onto: Cohort | None = None) -> Need:
    """The memory for a projection `onto` a cohort, or without one for a supervised fit."""
    columns = max(len(each.loci.index) for each in (cohort, onto or cohort))
    size = memory_needed(cohort.n_samples, columns, kmax=k, restarts=1, cv=0, checks=False, copied=True)
    return Need(size, f"Placing {cohort.n_samples:,} individuals at K = {k}")


def comparing(content: object) -> Need:
    """The memory to compare finished runs."""
    return Need(3 * held_by(content), "Comparing these runs", lambda room: "Bring fewer, or use whichk compare.")


def zipping(result: Result) -> Need:
    """The memory to make a result's zip."""
    if isinstance(result, Comparison):
        return comparing(result)
    cohort = result.cohort
    size = _zipped(cohort.n_samples + len(cohort.loci.index), sum(result.fits))
    return Need(size, "It", lambda room: f"Lower Kmax, thin the loci, {OR_THE_COMMAND}.")


def _zipped(rows: int, clusters: int) -> int:
    """The bytes to zip a result. `rows` counts individuals and loci together, and `clusters` is the sum of all Ks."""
    return (PER_ZIPPED * clusters + PER_LOCUS // 2) * rows


def held_by(*things: object) -> int:
    """About the bytes that the arrays and names in these dataclasses take. Shared objects count once."""
    seen: set[int] = set()

    def size(thing: object) -> int:
        if id(thing) in seen:
            return 0
        seen.add(id(thing))
        if isinstance(thing, np.ndarray):
            return thing.nbytes
        if isinstance(thing, tuple | list):
            return 70 * len(thing) if thing and isinstance(thing[0], str | int) else sum(map(size, thing))
        if isinstance(thing, Mapping):
            return sum(map(size, thing.values()))
        return sum(map(size, getattr(thing, "__dict__", {}).values())) if is_dataclass(thing) else 0

    return sum(map(size, things))
