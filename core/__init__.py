"""whichk's computations. Nothing here imports the app, Panel, Bokeh or HoloViews."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from whichk.core.admixture.fit import fit_admixture
    from whichk.core.choose import choose_k
    from whichk.core.drift import fit_drift
    from whichk.core.errors import InputError
    from whichk.core.io import read_genotypes, read_runs
    from whichk.core.simulation.draws import simulate

__all__ = ["InputError", "choose_k", "fit_admixture", "fit_drift", "read_genotypes", "read_runs", "simulate"]

_HOMES = {
    "InputError": "errors",
    "choose_k": "choose",
    "fit_admixture": "admixture.fit",
    "fit_drift": "drift",
    "read_genotypes": "io",
    "read_runs": "io",
    "simulate": "simulation.draws",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `whichk --help` does not wait for numba."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
