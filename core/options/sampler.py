"""The settings of STRUCTURE's model, and their names in mainparams and extraparams."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from whichk.core.errors import InputError
from whichk.core.options import SPECS, Checked, Options, option


def _shared(name: str) -> Any:
    """A field with the same default and range as in `Options`."""
    return field(default=getattr(Options, name), metadata={"spec": SPECS[name]})


@dataclass(frozen=True, kw_only=True)
class Model(Checked):
    """The sampler's settings. With the data, K and a chain's number, they determine the chain.

    The defaults are those of STRUCTURE's graphical front end.
    """

    seed: int = _shared("seed")
    burnin: int = _shared("burnin")
    steps: int = _shared("steps")
    correlated: bool = _shared("correlated")
    separate_alphas: bool = _shared("separate_alphas")
    alpha: float = option(1.0, float, "α", "where α starts, or stays if it is not inferred", bounds=(1e-4, 1000))
    infer_alpha: bool = option(True, bool, "Infer α", "learn the degree of admixture from the data")
    alpha_max: float = option(10.0, float, "Largest α", "the end of its uniform prior", bounds=(1e-3, 1000))
    alpha_step: float = option(0.025, float, "Step of α", "the sd of its proposal", bounds=(1e-6, 100))
    allele_prior: float = option(1.0, float, "λ", "of the frequencies' Dirichlet prior", bounds=(1e-3, 1000))
    one_f: bool = option(False, bool, "One F", "all clusters have drifted alike")
    f_mean: float = option(0.01, float, "Mean of F", "of its gamma prior", bounds=(1e-5, 0.99))
    f_sd: float = option(0.05, float, "Sd of F", "of its gamma prior, and of its proposal", bounds=(1e-5, 10))
    metropolis: int = option(
        10, int, "Metropolis period", "steps between proposals of Q from its prior", bounds=(1, 10**9), off=0
    )
    interval: float = option(0.9, float, "Interval", "the probability in Q's credible intervals", bounds=(0.01, 0.999))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.infer_alpha and self.alpha > self.alpha_max:
            raise InputError(f"alpha starts at {self.alpha:g}, beyond alpha_max, which is {self.alpha_max:g}.")


# Each of STRUCTURE's parameters, and its keyword in `fit_structure`.
KEYWORDS = {
    "MAXPOPS": "kmax",
    "SEED": "seed",
    "BURNIN": "burnin",
    "NUMREPS": "steps",
    "FREQSCORR": "correlated",
    "POPALPHAS": "separate_alphas",
    "ALPHA": "alpha",
    "INFERALPHA": "infer_alpha",
    "ALPHAMAX": "alpha_max",
    "ALPHAPROPSD": "alpha_step",
    "LAMBDA": "allele_prior",
    "ONEFST": "one_f",
    "FPRIORMEAN": "f_mean",
    "FPRIORSD": "f_sd",
    "METROFREQ": "metropolis",
    "ANCESTPINT": "interval",
}
# The defaults of STRUCTURE's command-line program, where they differ from those of its front end, which `Model` has.
PROGRAM_DEFAULTS = {"ALPHAPROPSD": "0.05", "FPRIORMEAN": "0.1", "FPRIORSD": "0.1", "METROFREQ": "20"}


def left_to_the_program(params: Mapping[str, Any]) -> dict[str, str]:
    """STRUCTURE's defaults for what `params` leave out. Empty unless they come from a mainparams, which has NUMLOCI."""
    return {name: value for name, value in PROGRAM_DEFAULTS.items() if "NUMLOCI" in params and name not in params}


def unusual(params: Mapping[str, str]) -> list[str]:
    """The parameters that differ from `Model`'s defaults, each as text such as "LAMBDA = 0.5"."""
    changed = []
    for name, keyword in KEYWORDS.items():
        with suppress(ValueError):
            if name in params and name != "MAXPOPS" and float(params[name]) != getattr(Model(), keyword):
                changed.append(f"{name} = {params[name]}")
    return changed
