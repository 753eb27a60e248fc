"""The stages from the plan to the criteria under ADMIXTURE's model: fit and judge each K, and then cross-validate."""

from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial

import numpy as np

from whichk.core.admixture.cv import cross_validate
from whichk.core.admixture.results import Fit
from whichk.core.analysis import costs
from whichk.core.analysis.assembling import with_criteria, with_fits, with_trees
from whichk.core.analysis.fitting import incremental_fit_for
from whichk.core.analysis.judging import apply_criteria, judge
from whichk.core.analysis.plan import Plan
from whichk.core.analysis.result import Analysis
from whichk.core.answer.count import Examination, with_support
from whichk.core.choose.criteria import NOT_REACHED
from whichk.core.data.spectrum import Spectrum
from whichk.core.runtime.scheduler import begin
from whichk.core.tree import Kept


def by_admixture(
    analysis: Analysis,
    plan: Plan,
    axes: Spectrum,
    examination: Examination,
    tree_data: Kept,
    earlier: Analysis | None,
    components: Callable[[], Spectrum],
) -> Generator[Analysis, None, Analysis]:
    """Yield the result after each K, after the criteria, and after cross-validation. The last is also returned.

    The Ks of an `earlier` result are reused if they still apply. `components` makes the principal components to show.
    """
    incremental, judged, folds, n_fitted = incremental_fit_for(plan, axes), None, plan.options.cv, 0
    n_validated = 0
    if earlier and earlier.foothold:
        n_fitted = incremental.resume(earlier.foothold, partial(_fit_at_fitted_loci, earlier))
        n_validated = min(n_fitted, max(len(earlier.foothold.cv), len(earlier.foothold.cv_shares)))
    costs.start_forecast(plan, examination, fitted=n_fitted, validated=n_validated)
    for k in range(min(max(n_fitted, 2), plan.kmax), plan.kmax + 1):
        begin(costs.part_for(k))
        fits = incremental.up_to(k)
        judged = judge(plan, examination, fits, judged)
        yield (analysis := replace(with_trees(with_fits(analysis, judged), tree_data), foothold=fits.resume_state))
        # The ancestry at the answer's K is shown first. The principal components follow, and then any resampling.
        if max(fits) >= analysis.awaited_k and analysis.spectrum is None:
            analysis = replace(analysis, spectrum=components())
        if max(fits) >= analysis.awaited_k and examination.needs_resampling:
            begin(costs.RESAMPLING)
            examination = with_support(examination)
            yield (analysis := with_trees(with_fits(analysis, judge(plan, examination, fits, judged)), tree_data))
    assert judged
    selection = apply_criteria(fits.evidence, examination, **{"cv": NOT_REACHED} if folds else {})
    yield (analysis := with_criteria(analysis, selection, plan, judged))
    if folds:
        known = {name: choice for name, choice in selection.choices.items() if name != "cv"}
        begin(costs.CROSS_VALIDATING)
        fits = cross_validate(fits, folds)
        selection = apply_criteria(fits.evidence, examination, **known)
        yield (analysis := replace(analysis, selection=selection, foothold=fits.resume_state, cv_every=fits.cv_every))
    return analysis


def _fit_at_fitted_loci(analysis: Analysis, k: int) -> Fit:
    """A K's fit, with the frequencies of only those loci that its plan kept."""
    fit, loci = analysis.fits[k], analysis.fitted_loci
    return fit if loci is None else replace(fit, p=fit.p[:, analysis.cohort.loci.columns_of(np.flatnonzero(loci))])
