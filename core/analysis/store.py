"""A results folder: tables for people and other programs, and one archive from which `load` brings back everything."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from whichk.core.analysis.comparison import Comparison
from whichk.core.analysis.figure import FIGURE, read_figure, write_figure
from whichk.core.analysis.format_1 import load_format_1
from whichk.core.analysis.placement import Placement
from whichk.core.analysis.result import Analysis
from whichk.core.analysis.summary import settings_of, summarise
from whichk.core.analysis.summary_file import ASIDE, FORMAT, SUMMARY, write_summary
from whichk.core.analysis.tables import tables
from whichk.core.errors import InputError
from whichk.core.io import output_folder, write_csv, write_loci, write_q_and_p
from whichk.core.io.archive import ARCHIVE, Damaged, read_archive, write_archive
from whichk.core.io.discover import gather
from whichk.core.io.loci_table import ROWS
from whichk.core.options import MAX_K
from whichk.core.runs import is_ancestry
from whichk.core.runtime.scheduler import progress
from whichk.core.runtime.scratch import Scratch
from whichk.core.runtime.spill import in_blocks
from whichk.core.structure.output import write_chain_files
from whichk.core.wording import listed

Result = Analysis | Comparison | Placement

FILES = (SUMMARY, ARCHIVE, FIGURE, "tables/*.csv")  # the files of every result
MARKS = ("picks", "placed")  # a summary.json is a result's if it has one of these keys
KINDS: dict[str, type[Result]] = {"analysis": Analysis, "comparison": Comparison, "placement": Placement}


def files_of_analysis(name: str, kmax: int | None) -> list[str]:
    """What `write` may write beside `FILES`, as names and patterns, so that a command can refuse at its start."""
    ks = range(1, (kmax or MAX_K) + 1)
    fits = [f"{name}.{k}.{ending}" for k in ks for ending in ("Q", "P", "nwk")]
    return [*fits, "samples.csv", "loci.csv", "snps.txt", "chains/K*_chain*_f"]


def save(result: Result, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
    """Write a results folder. `overwrite` lets it take the place of an earlier result, and of nothing else."""
    with output_folder(folder, replaces=FILES, overwrite=overwrite) as staging:
        write(result, staging)


def write(result: Result, folder: Path, more: Mapping[str, Any] | None = None) -> None:
    """Fill an empty folder. `more` are further keys for its summary."""
    progress("Writing the results")
    if not isinstance(result, Comparison):
        _write_fits(result, folder)
    elif result.modes:
        (folder / "modes").mkdir()
        for k, modes in result.modes.items():
            for place, mode in enumerate(modes, 1):
                np.savetxt(folder / "modes" / f"{result.name}.{k}.mode{place}.Q", mode.q, "%.6f")
    (folder / "tables").mkdir()
    for name, table in tables(result).items():
        write_csv(folder / "tables" / f"{name}.csv", *table())
    write_summary(folder, {**summarise(result), **(more or {})})
    write_figure(folder, result.figure)
    write_archive(folder / ARCHIVE, result, KINDS)


def _write_fits(analysis: Analysis | Placement, folder: Path) -> None:
    """A projection has no frequencies of its own."""
    cohort, projected = analysis.cohort, isinstance(analysis, Placement) and analysis.reference
    for fit in analysis.fits.values():
        write_q_and_p(folder / analysis.name, fit.q, None if projected else fit.p)
    groups = cohort.labels or [None] * cohort.n_samples
    write_csv(folder / "samples.csv", ("sample", "group"), zip(cohort.samples, groups, strict=True))
    write_loci(folder / "loci.csv", cohort.loci)
    if cohort.n_snps < cohort.loci.n_read and not projected:
        with (folder / "snps.txt").open("w", encoding="utf-8") as file:
            for block in in_blocks(cohort.loci.index, ROWS):
                file.write("\n".join(map(str, (block + 1).tolist())) + "\n")
    for k, tree in analysis.trees.items() if isinstance(analysis, Analysis) else ():
        (folder / f"{analysis.name}.{k}.nwk").write_text(tree.newick + "\n", encoding="utf-8")
    if isinstance(analysis, Analysis) and (sampling := analysis.sampling):
        (folder / "chains").mkdir()
        write_chain_files(sampling.chains, sampling.model, sampling.outline, folder / "chains")


def load(path: str | PathLike[str]) -> Result:
    """Open a results folder, or its zip, of this or any earlier release."""
    path = Path(path)
    if (path / SUMMARY).is_file() or (path.name in (SUMMARY, ARCHIVE) and path.is_file()):
        return _load(path if path.is_dir() else path.parent, path.name)
    with Scratch() as scratch:
        folders = results_among(gather(path, scratch))
        if not folders:
            raise InputError(f"{path.name} holds no result of whichk: it has no {SUMMARY} that whichk wrote.")
        if len(folders) > 1:
            raise InputError(f"{path.name} holds several results ({listed([f.name for f in folders])}). Open one.")
        return _load(folders[0], path.name)


def results_among(files: Iterable[Path]) -> list[Path]:
    """The folders of those files that are a result's summary. A stopped fit within a result is passed over."""
    summaries = (path for path in files if path.name == SUMMARY)
    texts = ((path, path.read_bytes()) for path in summaries)
    folders = [
        path.parent for path, text in texts if b'"version"' in text and any(f'"{k}"'.encode() in text for k in MARKS)
    ]
    return [folder for folder in folders if not (folder.name == ASIDE and folder.parent in folders)]


def _load(folder: Path, given_name: str) -> Result:
    progress("Opening the results")
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
        if not any(key in summary for key in MARKS):
            raise InputError(f"{given_name} is no result of `whichk fit`, `whichk compare` or `whichk project`.")
        if (number := summary.get("format", 1)) > FORMAT:
            raise InputError(f"{given_name} has format {number}, and this whichk reads up to {FORMAT}. Upgrade whichk.")
        result = load_format_1(folder, summary) if number == 1 else read_archive(folder / ARCHIVE, KINDS)
        if not _is_sound(result):
            raise Damaged
        if number > 1 and not _matches_summary(result, summary):
            raise InputError(
                f"In {given_name}, {ARCHIVE} and {SUMMARY} are of different results. Copy the result again."
            )
        made_by = result.version or summary["version"]
        return replace(result, figure=read_figure(folder), version=made_by)
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{given_name} is not whole: {Path(error.filename).name} is missing.") from None
    except (ValueError, LookupError, TypeError, AttributeError):  # a summary may hold any JSON
        raise InputError(f"The results in {given_name} are cut off or damaged. Copy them again.") from None


def _is_sound(result: Result) -> bool:
    """Whether a result's Q and P hold valid numbers, for as many individuals and loci as it names."""
    if isinstance(result, Comparison):
        modes = (is_ancestry(mode.q, result.runs.n_samples, k) for k in result.modes for mode in result.modes[k])
        return result.runs.are_sound and all(modes)
    cohort = result.cohort
    return bool(result.fits) and all(
        is_ancestry(fit.q, cohort.n_samples, k)
        and fit.p.shape == (k, len(cohort.loci.index))
        and all(np.isfinite(block).all() for block in in_blocks(fit.p, ROWS))
        for k, fit in result.fits.items()
    )


def _matches_summary(result: Result, summary: Mapping[str, Any]) -> bool:
    """Whether an archive and a summary are of one result: with the same likelihoods, size, input, labels and seed."""
    if isinstance(result, Placement):
        logliks: Mapping[int, float | None] = {k: fit.loglik for k, fit in result.fits.items()}
    else:
        ks = result.ks if isinstance(result, Comparison) else result.fits
        logliks = {k: result.selection.loglik.get(k) for k in ks}
    individuals = result.runs if isinstance(result, Comparison) else result.cohort
    settings, stored = settings_of(result), summary["settings"]
    return (
        logliks == {row["k"]: row["loglik"] for row in summary["table"]}
        and (individuals.n_samples, individuals.n_snps) == (summary["n_samples"], summary["n_snps"])
        and all(settings.get(name) == stored.get(name) for name in ("input", "runs", "labels", "seed"))
    )
