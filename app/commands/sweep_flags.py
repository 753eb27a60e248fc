"""The flags of `whichk sweep`. `whichk --help` reads them, so importing this must not load NumPy."""

from pathlib import Path
from typing import Any

from whichk.core.analysis.options import SPECS
from whichk.core.sweep_design import Design


def add_sweep_flags(sweep: Any) -> None:
    sweep.add("--out", "the folder for the results", Path, required=True, metavar="DIR")
    sweep.add("--f-sub", "values of F_sub", float, list(Design.f_subs), nargs="+", metavar="F")
    sweep.add(
        "--ratios",
        f"values of F_root/F_sub (default: {len(Design.ratios)} from {Design.ratios[0]:g} to {Design.ratios[-1]:g})",
        float,
        nargs="+",
        metavar="R",
    )
    sweep.add("--n-samples", "values of N", int, list(Design.n_samples), nargs="+", metavar="N")
    sweep.add("--n-snps", "values of L", int, list(Design.n_snps), nargs="+", metavar="L")
    sweep.add("--replicates", "data sets at each point", int, Design.replicates, metavar="R")
    sweep.add("--kmax", SPECS["kmax"].help, int, Design.kmax, metavar="K")
    sweep.add("--restarts", SPECS["restarts"].help, int, Design.restarts, metavar="R")
    sweep.add("--cv", SPECS["cv"].help, int, Design.cv, metavar="FOLDS")
    sweep.add("--criterion", "the one that the report's maps show", str, "delta", metavar="NAME")
    sweep.add("--seed", "the random seed", int, Design.seed)
    sweep.add("--scheduler", "run on this Dask scheduler's workers", metavar="ADDRESS")
