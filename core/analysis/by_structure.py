"""The stages from the plan to the criteria under STRUCTURE's model: a quick preview, and then the chains."""

from collections.abc import Callable, Generator
from dataclasses import replace
from typing import NamedTuple

from whichk.core.analysis import costs
from whichk.core.analysis.assembling import with_criteria, with_fits, with_trees
from whichk.core.analysis.fitting import incremental_fit_for, key_of_chains
from whichk.core.analysis.judging import Judged, apply_criteria, judge
from whichk.core.analysis.plan import Plan
from whichk.core.analysis.result import Analysis
from whichk.core.analysis.sampling import Sampling
from whichk.core.answer.count import Examination, with_support
from whichk.core.choose.held_out import as_choice
from whichk.core.data.spectrum import Spectrum
from whichk.core.runtime.scheduler import begin
from whichk.core.structure.results import StructureRuns
from whichk.core.tree import Kept


class SamplerHooks(NamedTuple):
    """The callbacks that run STRUCTURE's chains and show their progress.

    They are needed because a K's chains end on another thread, which cannot yield from the stages' generator.
    """

    run: Callable[..., StructureRuns]  # `run_chains`, with the caller's executor and store
    publish: Callable[[Analysis], None]  # gets the result so far, as Ks end
    preview: Callable[[Analysis], object] | None  # gets a maximum-likelihood result before the chains start


def by_structure(
    analysis: Analysis,
    plan: Plan,
    axes: Spectrum,
    examination: Examination,
    tree_data: Kept,
    earlier: Analysis | None,
    sampler: SamplerHooks,
) -> Generator[Analysis, None, Analysis]:
    """Yield the result once the answer has its range, after the chains, and after the criteria; return the last.

    The results as each K's chains end go to `sampler.publish`. An `earlier` result's chains are reused if they apply.
    """
    before = earlier and earlier.sampling
    known = before.chains if before and before.key == key_of_chains(plan) else ()
    fitted = max((chain.k for chain in known if chain.number == plan.options.replicates), default=0)
    costs.start_forecast(plan, examination, fitted=fitted)
    if sampler.preview and costs.is_previewed(plan, fitted):
        begin(costs.PREVIEW)
        sampler.preview(with_trees(_by_maximum_likelihood(analysis, plan, axes, examination), tree_data))
    if examination.needs_resampling:
        begin(costs.RESAMPLING)
        examination = with_support(examination)
        yield (analysis := with_fits(analysis, judge(plan, examination, {})))

    def with_chains(runs: StructureRuns) -> tuple[Analysis, Judged]:
        sampling = Sampling.of(runs, plan.rows, as_choice(examination.count))
        judged = judge(plan, examination, sampling.fits())
        sampled = replace(analysis, sampling=sampling, intervals=sampling.intervals(plan.data.n_samples))
        return with_trees(with_fits(sampled, judged), tree_data), judged

    begin(costs.SAMPLING)
    runs = sampler.run(plan, axes, known=known, arrived=lambda so_far: sampler.publish(with_chains(so_far)[0]))
    analysis, judged = with_chains(runs)
    yield analysis
    yield (analysis := with_criteria(analysis, apply_criteria(runs.evidence, examination), plan, judged))
    return analysis


def _by_maximum_likelihood(analysis: Analysis, plan: Plan, axes: Spectrum, examination: Examination) -> Analysis:
    """The unfinished analysis that ADMIXTURE's model gives, up to the K to look at."""
    plan = replace(plan, options=replace(plan.options, model="admixture"))
    judged = judge(plan, examination, incremental_fit_for(plan, axes).up_to(analysis.awaited_k))
    selection = replace(analysis.selection, sampled=False)
    return with_fits(replace(analysis, options=plan.options, selection=selection), judged)
