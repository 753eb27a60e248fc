"""The flags of `whichk sweep`. `whichk sweep --help` reads them, so importing this must not load NumPy."""

from argparse import Namespace
from dataclasses import fields
from pathlib import Path
from typing import Any

from whichk.core.errors import InputError
from whichk.core.options import SPECS
from whichk.core.simulation.settings import CHOICES, NUMBERS
from whichk.core.sweep.axes import AXES
from whichk.core.sweep.design import DELTA_K, PAPER_F_SUBS, PAPER_RATIOS, POWER, POWER_CRITERION, Design


def add_sweep_flags(sweep: Any) -> None:
    sweep.add("--out", "the folder for the results", Path, required=True, metavar="DIR")
    sweep.add(
        "--axes",
        f"the two settings to map, x first: {', '.join(AXES)}. One without values gets its usual range, and the others "
        "are held at the defaults of whichk simulate (default: the paper's Figure 2)",
        lambda name: name.replace("-", "_"),
        nargs=2,
        metavar=("X", "Y"),
    )
    sweep.flag("--power", "find the N and L at which each criterion is right nine times in ten")
    sweep.flag("--adaptive", "fit a third of the data sets, where the boundaries along x are uncertain")
    sweep.add("--follow", "the criterion whose boundary an adaptive sweep seeks", str, Design.follow, metavar="NAME")
    paper_defaults = {
        "f_sub": " ".join(map(str, PAPER_F_SUBS)),
        "ratio": f"{len(PAPER_RATIOS)} from {PAPER_RATIOS[0]:g} to {PAPER_RATIOS[-1]:g}",
        "f_root": "by --ratios",
    }
    for name, axis in AXES.items():
        flag = "ratios" if name == "ratio" else name.replace("_", "-")
        default = paper_defaults.get(name) or NUMBERS[name].unset or NUMBERS[name].default
        kind = int if axis.whole else float
        sweep.add(
            f"--{flag}", f"values of {axis.label} (default: {default})", kind, nargs="+", dest=axis.field, metavar="V"
        )
    for name, spec in {**CHOICES, "model": SPECS["model"]}.items():
        sweep.add(f"--{name}", spec.help, spec.kind, getattr(Design, name), choices=list(spec.choices or ()))
    default = f"{Design.replicates}, or {POWER['replicates']} with --power"
    sweep.add("--replicates", f"data sets at each point (default: {default})", int, metavar="R")
    for name in ("kmax", "restarts", "cv", "chains", "burnin", "steps", "seed"):
        sweep.add(
            f"--{name}", SPECS["replicates" if name == "chains" else name].help, int, getattr(Design, name), metavar="N"
        )
    sweep.add(
        "--criterion",
        f"the criterion that the report's maps show; {DELTA_K} is the model's ΔK "
        f"(default: the same as --follow, or {POWER_CRITERION} with --power)",
        metavar="NAME",
    )
    sweep.flag("--side-by-side", "add a map of every criterion to the report")
    sweep.add("--scheduler", "run on this Dask scheduler's workers", metavar="ADDRESS")


def design_of(args: Namespace) -> Design:
    """The sweep that the flags describe."""
    if args.power and (args.axes or args.adaptive):
        raise InputError("--power fits the whole grid of L and N, so it takes neither --axes nor --adaptive.")
    if args.power and args.scenario == "gradient":
        raise InputError("On a gradient no K is right, so no N and L can find it.")
    given = {each.name: value for each in fields(Design) if (value := getattr(args, each.name)) is not None}
    return Design(**(POWER if args.power else {}) | given)
