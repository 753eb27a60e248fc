"""Results folders of format 1, which have no archive: their summary and tables are all that there is."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from whichk.core.admixture.align import number_clusters
from whichk.core.admixture.results import Fit
from whichk.core.analysis.comparison import Comparison
from whichk.core.analysis.result import Analysis, Cohort
from whichk.core.choose import CRITERIA, Choice, Replicates, Selection
from whichk.core.choose.populations import Hierarchy
from whichk.core.data.loci import Loci
from whichk.core.data.source import Source
from whichk.core.errors import InputError
from whichk.core.io.text import unguarded
from whichk.core.options import SPECS, Options
from whichk.core.runs import Puechmaille, Run, Runs

ABSENT = Choice(reason="It is absent: the release that stored this result did not compute it.")


def load_format_1(folder: Path, summary: Mapping[str, Any]) -> Analysis | Comparison:
    return _comparison(summary) if "evanno_table" in summary else _analysis(folder, summary)


def _selection(summary: Mapping[str, Any], *, sampled: bool = False) -> Selection:
    def column(name: str) -> dict[int, float]:
        return {row["k"]: row[name] for row in summary["table"] if row[name] is not None}

    stored = {name: Choice(column(name), k, summary["reasons"].get(name, "")) for name, k in summary["picks"].items()}
    return Selection(column("loglik"), dict.fromkeys(CRITERIA, ABSENT) | stored, sampled)


def _analysis(folder: Path, summary: Mapping[str, Any]) -> Analysis:
    settings, selection = summary["settings"], _selection(summary)
    names = [path.name.removesuffix(".1.Q") for path in sorted(folder.glob("*.1.Q"))]
    name = max(names, key=lambda each: (settings["input"].startswith(each), len(each)), default="NAME")

    def read(file: str) -> np.ndarray:
        with (folder / file).open(encoding="utf-8") as text:
            return np.loadtxt(text, ndmin=2)

    qs = {k: read(f"{name}.{k}.Q") for k in selection.loglik}
    ps = {k: read(f"{name}.{k}.P").T for k in qs}
    with (folder / "samples.csv").open(encoding="utf-8-sig", newline="") as file:
        people = [[unguarded(row[column]) for column in ("sample", "group")] for row in csv.DictReader(file)]
    samples, groups = zip(*people, strict=True)
    n_snps = summary["n_snps"]
    if any((qs[k].shape, ps[k].shape) != ((len(samples), k), (k, n_snps)) for k in qs):
        raise InputError(f"The Q and P files of {name} do not match its summary.json and samples.csv.")

    numbers = number_clusters(qs)
    fits = {
        k: Fit(qs[k], ps[k], loglik, (loglik,), summary["converged"], 0, tuple(numbers[k].tolist()))
        for k, loglik in selection.loglik.items()
    }
    loci = Loci.unknown(n_snps)
    if (folder / "snps.txt").exists():
        index = read("snps.txt")[:, 0].astype(np.intp) - 1
        loci = Loci(index, max(int(index[-1]), n_snps) + 1)  # how many were read was not stored, but it was more
    source = Source(name, {key: value for key, value in settings.items() if key not in SPECS})
    labels, notes = groups if any(groups) else None, tuple(summary["notes"])
    cohort = Cohort(samples, labels, loci, summary["ploidy"], None, "genotypes", source, notes, ())
    given: dict[str, Any] = {key: value or 0 for key, value in settings.items() if key in SPECS}
    tree = summary["hierarchy"] and Hierarchy(**summary["hierarchy"] | {"sisters": (*summary["hierarchy"]["sisters"],)})
    return Analysis(cohort, Options(model="admixture", as_is=True, **given), summary["version"], fits, selection, tree)


def _comparison(summary: Mapping[str, Any]) -> Comparison:
    """A comparison from its summary, which does not name the program.

    The runs are taken for an optimiser's if they have a CV error, or if each K's all reach one likelihood.
    """
    replicates = {row["k"]: Replicates(row["runs"], row["mean"], row["sd"]) for row in summary["evanno_table"]}
    optimised = any(row["cv"] for row in summary["table"]) or not any(each.sd for each in replicates.values())
    marginal = summary["marginal_likelihood"] or {}
    runs = tuple(
        Run(name, "stored", k, marginal_likelihood=marginal.get(str(k)))
        for k in (row["k"] for row in summary["table"])
        for name in [name for mode in summary["modes"].get(str(k), []) for name in mode]
        or [f"K = {k}"] * (replicates[k].runs if k in replicates else 1)
    )
    notes = (*summary["notes"], "Each run's own likelihood and ancestry are absent: that release did not store them.")
    old_runs = Runs(
        runs, (), None, summary["n_samples"], summary["n_snps"], notes, source=Source("runs", summary["settings"])
    )
    estimators = summary["puechmaille"] and Puechmaille({}, summary["puechmaille"])
    return Comparison(old_runs, _selection(summary, sampled=not optimised), replicates, {}, estimators)
