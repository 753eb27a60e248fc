"""whichk's computations. Nothing here imports the app, Panel, Bokeh or HoloViews."""

from typing import TYPE_CHECKING

from whichk.core.errors import InputError
from whichk.core.runtime.lazy import on_first_use

if TYPE_CHECKING:
    from whichk.core.admixture.fit import fit_admixture
    from whichk.core.admixture.one_k import fit_k
    from whichk.core.analysis import Interrupted, Options, analyse, compare, load, project, supervise
    from whichk.core.choose import choose_k
    from whichk.core.drift import fit_drift
    from whichk.core.io import read_genotypes, read_runs
    from whichk.core.simulation.draws import simulate
    from whichk.core.structure.fit import fit_structure

__all__ = [
    "InputError",
    "Interrupted",
    "Options",
    "analyse",
    "choose_k",
    "compare",
    "fit_admixture",
    "fit_drift",
    "fit_k",
    "fit_structure",
    "load",
    "project",
    "read_genotypes",
    "read_runs",
    "simulate",
    "supervise",
]
__getattr__ = on_first_use(
    __name__,
    dict.fromkeys(("Interrupted", "Options", "analyse", "compare", "load", "project", "supervise"), "analysis")
    | dict.fromkeys(("read_genotypes", "read_runs"), "io")
    | {"choose_k": "choose", "fit_admixture": "admixture.fit", "fit_drift": "drift", "simulate": "simulation.draws"}
    | {"fit_k": "admixture.one_k", "fit_structure": "structure.fit"},
)
