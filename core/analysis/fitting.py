"""The fit stage: the fits that a plan asks for, made on the part of the data that the plan keeps.

The argument `axes` has the principal components of that part. The fits start from them, and some criteria use them.
"""

from typing import Any

from whichk.core.admixture.cv import cross_validate
from whichk.core.admixture.fit import IncrementalFit
from whichk.core.admixture.quick import quick_fits
from whichk.core.admixture.results import Fits
from whichk.core.analysis.plan import Plan
from whichk.core.data.spectrum import Spectrum, spectrum
from whichk.core.options.sampler import Model
from whichk.core.structure.copies import copies_of
from whichk.core.structure.fit import sample
from whichk.core.structure.model import model_settings
from whichk.core.structure.results import StructureRuns
from whichk.core.structure.store import key_of


def spectrum_for(plan: Plan, whole_spectrum: Spectrum) -> Spectrum:
    """The principal components of `plan.part`. Those of all the data serve if nothing is set aside."""
    return spectrum(plan.part) if plan.trimmed else whole_spectrum


def incremental_fit_for(plan: Plan, axes: Spectrum) -> IncrementalFit:
    """ADMIXTURE's fits of `plan.part`, ready to be made one K after another with `up_to`."""
    settings: dict[str, Any] = plan.options.of("admixture") | {"guide": plan.guide, "headline_k": plan.headline_k}
    return IncrementalFit(plan.part, kmax=plan.kmax, seed=plan.options.seed, axes=axes, **settings)


def fit_all(plan: Plan, axes: Spectrum) -> Fits:
    """ADMIXTURE's fits of every K, with their cross-validation if the options ask for it."""
    fits = incremental_fit_for(plan, axes).up_to(plan.kmax)
    return cross_validate(fits, plan.options.cv) if plan.options.cv else fits


def fit_quickly(plan: Plan, axes: Spectrum) -> Fits:
    """ADMIXTURE's fits of every K, mostly from one start each and with no cross-validation, for a moving slider."""
    return quick_fits(plan.part, axes, plan.kmax, plan.options.seed)


def run_chains(plan: Plan, axes: Spectrum, **running: Any) -> StructureRuns:
    """STRUCTURE's chains for every K. `running` holds the keywords of `sample`, which change no result."""
    return sample(plan.part, axes, _model(plan), range(1, plan.kmax + 1), plan.options.replicates, **running)


def key_of_chains(plan: Plan) -> str:
    """The hash of the calls and the model. An earlier result's chains are reused only if theirs is the same."""
    return key_of(copies_of(plan.part), _model(plan))


def _model(plan: Plan) -> Model:
    """STRUCTURE's model, from any parameter files beside the data, overridden by the options."""
    settings = model_settings(plan.data.source.params) | plan.options.of("structure")
    settings.update(seed=plan.options.seed)
    return Model(**{name: value for name, value in settings.items() if name not in ("kmax", "replicates")})
