"""From genotypes to an `Analysis`, through stages that each take values and return a frozen value.

    survey, answer   `examine`                     relatives, linkage and missing calls; the count of K
    plan             `make_plan`                   who is set aside, and which Ks are fitted
    fit              `climb_for`, `run_chains`     ADMIXTURE's or STRUCTURE's model
    judge            `judge`, `apply_criteria`     what each cluster is, and each criterion's pick
    further views    the end of `_stages`          f₃, sites, residuals, drift and intervals

Begin with `_stages`. It yields a fuller `Analysis` after each step, so a stop keeps the last one that was yielded.
Explore and the sweeps call the same stages on simulated samples.
"""

from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from whichk.core.admixture.bootstrap import Intervals, bootstrap
from whichk.core.admixture.cv import cross_validate
from whichk.core.admixture.residuals import residual_correlation
from whichk.core.admixture.results import Fit
from whichk.core.admixture.size import check_fit_size
from whichk.core.analysis import costs
from whichk.core.analysis.comparison import Comparison, compare
from whichk.core.analysis.drifting import drift_of, with_confirmed
from whichk.core.analysis.figure import FigureChoices
from whichk.core.analysis.fitting import axes_for, climb_for, run_chains
from whichk.core.analysis.judging import Judged, apply_criteria, judge
from whichk.core.analysis.lineage import Lineage, check_outgroup, read_ladder, with_f3, with_trees
from whichk.core.analysis.plan import Plan, make_plan
from whichk.core.analysis.result import Analysis, Cohort, Residuals
from whichk.core.analysis.sampling import Sampling
from whichk.core.analysis.selected import selected
from whichk.core.analysis.set_aside import Trimmed
from whichk.core.analysis.sites import with_sites, without_outdated
from whichk.core.answer.components import principal_components
from whichk.core.answer.count import Examination, examine, with_support
from whichk.core.choose import CRITERIA, Selection
from whichk.core.choose.criteria import NOT_REACHED
from whichk.core.choose.held_out import as_choice
from whichk.core.choose.populations import Hierarchy, hierarchy
from whichk.core.data.genotypes import Genotypes, as_genotypes
from whichk.core.data.spectrum import Spectrum, spectrum
from whichk.core.errors import InputError
from whichk.core.options import LEAST_KMAX, SPECS, Options
from whichk.core.runtime import compiling
from whichk.core.runtime.elsewhere import handing_to
from whichk.core.runtime.forecast import Forecast
from whichk.core.runtime.heap import make_room
from whichk.core.runtime.scheduler import CORES, begin, spread, together, working
from whichk.core.structure.fit import check_samplable
from whichk.core.structure.model import model_settings
from whichk.core.structure.results import StructureRuns
from whichk.core.tree import Kept, keep_without

RESIDUAL_ROWS = 330  # about as many as a map has pixels
SMALL, TOGETHER = 6_000_000, 6  # with fewer calls × starts than SMALL, the Ks up to TOGETHER are fitted at once
PREVIEWED = 3.0  # chains that are expected to take longer than this many seconds are previewed


class _Chains(NamedTuple):
    """How STRUCTURE's chains are run and shown. Their Ks end on other threads, so they cannot be yielded."""

    run: Callable[..., StructureRuns]
    publish: Callable[[Analysis], None]
    preview: Callable[[Analysis], object] | None


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during `analyse`. `analysis` is the unfinished result, with every K that had ended."""

    def __init__(self, analysis: Analysis) -> None:
        super().__init__(f"The fits up to K = {max(analysis.fits)} are in this exception's .analysis")
        self.analysis = analysis

    def __reduce__(self) -> tuple[Any, ...]:
        return Interrupted, (self.analysis,)


def analyse(
    data: Genotypes,
    options: Options | None = None,
    /,
    *,
    threads: int | None = None,
    follow: Callable[[Analysis], object] | None = None,
    earlier: Analysis | None = None,
    executor: Executor | None = None,
    store: str | PathLike[str] | None = None,
    watch: Callable[[Comparison], object] | None = None,
    preview: Callable[[Analysis], object] | None = None,
    **changes: Any,
) -> Analysis:
    """What `whichk fit` does. `changes` are fields of `Options`. No result depends on the other keywords.

    `follow` is called with the unfinished result as it grows: first with the checks and the answer but no fits, then
    as Ks end, and then with the criteria and each later part. Ctrl-C raises `Interrupted`, once any K has ended.

    `earlier` is a result, finished or not, whose Ks are kept if they are of the same calls and settings.
    `executor` runs the starts and folds, or the chains.

    The rest are for STRUCTURE's model. `store` and `watch` are as in `fit_structure`. Before chains that take more
    than moments, `preview` is called with an unfinished maximum-likelihood analysis up to the answer.
    """
    data = as_genotypes(data)
    options = replace(options, **changes) if options else options_for(data, **changes)
    options = replace(options, model=model_for(data, options))
    if options.model == "structure":
        check_samplable(data)
    known = {earlier.sampling.key: earlier.sampling.chains} if earlier and earlier.sampling else None
    latest: Analysis | None = None

    def publish(analysis: Analysis) -> None:
        nonlocal latest
        latest = analysis
        make_room(8 * len(analysis.cohort.loci.index))  # the next stage would seldom reuse what this one freed
        if follow and not analysis.finished:
            follow(analysis)

    def show_estimates(so_far: StructureRuns) -> None:
        assert watch and latest
        watch(compare(so_far, known={"held_out": latest.selection.choices["held_out"]}))

    run = partial(run_chains, executor=executor, store=store, watch=show_estimates if watch else None, known=known)
    chains = _Chains(run, publish, preview)
    try:
        with working(threads=threads), handing_to(executor if options.model == "admixture" else None):
            for analysis in _stages(data, options, earlier, chains):
                publish(analysis)
    except KeyboardInterrupt:
        if latest and latest.fits:
            raise Interrupted(latest) from None
        raise
    assert latest
    return latest


def _stages(data: Genotypes, options: Options, earlier: Analysis | None, chains: _Chains) -> Iterator[Analysis]:
    """The result after each stage: survey and answer, plan, fit and judge, criteria, and then the further views."""
    data, nest = selected(data, options)
    check_outgroup(options.outgroup, data.labels)
    if not ((data.frequency > 0) & (data.frequency < 1)).any():
        raise InputError("No locus varies among these individuals, so there is no structure to fit.")
    _check_size(data.n_samples, data.n_columns, options, loaded=True)
    examination, plain_axes = together(partial(examine, data), partial(spectrum, data))
    plan = make_plan(data, examination, options)
    options, sampled = plan.options, options.model == "structure"
    choices = dict.fromkeys(CRITERIA, NOT_REACHED) | {"held_out": as_choice(examination.count)}
    regions = tuple(pair for pair in data.source.regions if pair[0] in (data.labels or ()))
    analysis = Analysis(
        Cohort.of(data),
        options,
        version("whichk"),
        {},
        Selection({}, choices, sampled),
        checks=examination.checks,
        figure=FigureChoices(regions=regions, outgroup=options.outgroup),
        lineage=Lineage(loci=None if examination.outside_regions.all() else examination.outside_regions),
        nested=nest,
        fitted_loci=plan.trimmed.loci if plan.trimmed and not plan.trimmed.loci.all() else None,
        finished=False,
    )
    yield (analysis := _with_fits(analysis, judge(plan, examination, {})))

    components, kept = partial(principal_components, data, plain_axes, examination), _kept(analysis, data)
    axes = axes_for(plan, plain_axes)
    if sampled:
        analysis = replace(analysis, spectrum=components())
        analysis = yield from _by_structure(analysis, plan, axes, examination, kept, chains)
    else:
        analysis = yield from _by_admixture(analysis, plan, axes, examination, kept, earlier, components)
    yield (analysis := _with_f3(analysis, kept))

    begin(costs.VIEWS)
    yield (analysis := with_sites(analysis, data))
    yield (analysis := replace(analysis, residuals=_residuals(data, analysis.fits)))
    yield (analysis := replace(analysis, drift=drift_of(analysis, kept, plain_axes)))
    if options.bootstrap and not sampled:
        analysis = replace(analysis, intervals=_intervals(data, analysis.fits, options, plan.trimmed))
    yield replace(analysis, finished=True)


def _by_admixture(
    analysis: Analysis,
    plan: Plan,
    axes: Spectrum,
    examination: Examination,
    kept: Kept,
    earlier: Analysis | None,
    components: Callable[[], Spectrum],
) -> Generator[Analysis, None, Analysis]:
    """The result after each K, after the criteria, and after cross-validation. The last is also returned."""
    climb, judged, folds, done = climb_for(plan, axes), None, plan.options.cv, 0
    if earlier and earlier.foothold:
        done = climb.resume(earlier.foothold, partial(_of_the_part, earlier))
    _expect(plan, examination, done)
    # Where Ks take moments each, several are fitted together, which keeps the cores busier. A stop loses them all.
    is_quick = plan.part.n_samples * plan.part.n_columns * plan.options.restarts < SMALL
    first_shown = max(TOGETHER if is_quick else 2, done)
    for k in range(min(first_shown, plan.kmax), plan.kmax + 1):
        begin(*map(costs.part_for, range(len(analysis.fits) + 1, k + 1)))
        fits = climb.up_to(k)
        judged = judge(plan, examination, fits, judged)
        yield (analysis := replace(_with_trees(_with_fits(analysis, judged), kept), foothold=fits.foothold))
        # The bars at the answer come first. The principal components follow, and then any resampling.
        if max(fits) >= analysis.awaited_k and analysis.spectrum is None:
            analysis = replace(analysis, spectrum=components())
        if max(fits) >= analysis.awaited_k and examination.needs_resampling:
            begin(costs.RESAMPLING)
            examination = with_support(plan.data, examination)
            yield (analysis := _with_trees(_with_fits(analysis, judge(plan, examination, fits, judged)), kept))
    assert judged
    selection = apply_criteria(fits.evidence, examination, **{"cv": NOT_REACHED} if folds else {})
    yield (analysis := replace(analysis, selection=selection, hierarchy=_hierarchy(plan, judged)))
    if folds:
        known = {name: choice for name, choice in selection.choices.items() if name != "cv"}
        begin(costs.CROSS_VALIDATING)
        fits = cross_validate(fits, folds)
        selection = apply_criteria(fits.evidence, examination, **known)
        yield (analysis := replace(analysis, selection=selection, foothold=fits.foothold))
    return analysis


def _of_the_part(analysis: Analysis, k: int) -> Fit:
    """A K's fit, with the frequencies of only those loci that its plan kept."""
    fit, kept = analysis.fits[k], analysis.fitted_loci
    return fit if kept is None else replace(fit, p=fit.p[:, analysis.cohort.loci.columns_of(np.flatnonzero(kept))])


def _expect(plan: Plan, examination: Examination, done: int) -> None:
    """Give the present job a forecast of all that follows the plan, if the Ks up to `done` need no fit."""
    with working() as job:
        expected = costs.expected_seconds(plan, examination, done, min(job.threads, CORES))
        job.forecast = Forecast(expected, compiling.clock)


def _by_structure(
    analysis: Analysis, plan: Plan, axes: Spectrum, examination: Examination, kept: Kept, chains: _Chains
) -> Generator[Analysis, None, Analysis]:
    """The result with the answer's range, as Ks end, and after the criteria. The last is also returned."""
    _expect(plan, examination, 0)
    if chains.preview and costs.chain_seconds(analysis.cohort, plan.options, range(1, plan.kmax + 1)) > PREVIEWED:
        quick = replace(plan, options=replace(plan.options, model="admixture"))
        first_look = judge(quick, examination, climb_for(quick, axes).up_to(analysis.awaited_k))
        selection = replace(analysis.selection, sampled=False)
        preview = _with_fits(replace(analysis, options=quick.options, selection=selection), first_look)
        chains.preview(_with_trees(preview, kept))
    if examination.needs_resampling:
        begin(costs.RESAMPLING)
        examination = with_support(plan.data, examination)
        yield (analysis := _with_fits(analysis, judge(plan, examination, {})))

    def with_chains(runs: StructureRuns) -> tuple[Analysis, Judged]:
        sampling = Sampling.of(runs, plan.rows, as_choice(examination.count))
        judged = judge(plan, examination, sampling.fits())
        sampled = replace(analysis, sampling=sampling, intervals=sampling.intervals(plan.data.n_samples))
        return _with_trees(_with_fits(sampled, judged), kept), judged

    begin(costs.SAMPLING)
    runs = chains.run(plan, axes, arrived=lambda so_far: chains.publish(with_chains(so_far)[0]))
    analysis, judged = with_chains(runs)
    yield analysis
    selection = apply_criteria(runs.evidence, examination)
    yield (analysis := replace(analysis, selection=selection, hierarchy=_hierarchy(plan, judged)))
    return analysis


def _with_fits(analysis: Analysis, judged: Judged) -> Analysis:
    selection = replace(analysis.selection, loglik={k: fit.loglik for k, fit in judged.fits.items()})
    return replace(analysis, fits=judged.fits, fst=judged.fst, answer=judged.answer, selection=selection)


def _kept(analysis: Analysis, data: Genotypes) -> Kept:
    """The data for the tree and f₃. They always lack relatives and linked regions, even where the fit has them."""
    assert analysis.checks and analysis.lineage
    return keep_without(data, analysis.checks.set_aside, analysis.lineage.loci)


def _with_trees(analysis: Analysis, kept: Kept) -> Analysis:
    assert analysis.answer and analysis.lineage
    lineage = with_trees(analysis.lineage, kept, analysis.fits, analysis.answer, analysis.options.seed)
    answer = read_ladder(analysis.answer, lineage.trees, analysis.fits, analysis.fst, kept.markers.data)
    return replace(analysis, lineage=lineage, answer=answer)


def _with_f3(analysis: Analysis, kept: Kept) -> Analysis:
    assert analysis.answer and analysis.lineage
    lineage = with_f3(analysis.lineage, kept, analysis.fits[analysis.k].q, analysis.answer)
    return replace(analysis, lineage=lineage, drift=with_confirmed(analysis.drift, lineage, analysis.cohort.labels))


def _hierarchy(plan: Plan, judged: Judged) -> Hierarchy | None:
    three = judged.part_fits.get(3)
    return hierarchy(plan.part, three.q, three.p) if three else None


def options_for(data: Genotypes, **changes: Any) -> Options:
    """The defaults, then what STRUCTURE's parameter files beside the data say if its model is used, then `changes`."""
    options = Options(**changes)
    model = model_for(data, options, chains_asked_for=not changes.keys().isdisjoint(options.of("structure")))
    params = model_settings(data.source.params) if model == "structure" else {}
    given = {name: params[name] for name in params if name in SPECS and name != "kmax"}
    return replace(Options(**given | changes), model=model)


def model_for(data: Genotypes, options: Options, *, chains_asked_for: bool = False) -> str:
    """Loci with many alleles get STRUCTURE's chains if those take minutes, or if any of their settings is given."""
    if options.model or not data.loci.by_allele or data.doses:
        return options.model or "admixture"
    has_settings = chains_asked_for or data.source.params or options.of("structure") != Options().of("structure")
    return "structure" if has_settings or costs.chains_are_affordable(Cohort.of(data)) else "admixture"


def filtered(data: Genotypes, options: Options) -> Genotypes:
    return selected(data, options)[0]


def refuse_early(options: Options) -> Callable[[int, int], None] | None:
    """A `check` for `read_genotypes`, which refuses a fit that cannot be made before its data are read.

    There is none where only the calls can tell how much the filters will leave.
    """
    if options.keep or replace(options, thin=1).of("filters") != Options().of("filters"):
        return None
    return lambda n_samples, n_snps: _check_size(n_samples, -(-n_snps // options.thin), options)


def _check_size(n_samples: int, n_columns: int, options: Options, *, loaded: bool = False) -> None:
    """Until the data are `loaded`, the individuals may be only those so far."""
    kmax = options.kmax if loaded and options.kmax else min(options.kmax or LEAST_KMAX, n_samples)
    check_fit_size(n_samples, n_columns, kmax=kmax, loaded=loaded, checks=True, **options.of("admixture"))


def relabel(analysis: Analysis, cohort: Cohort, data: Genotypes | None = None) -> Analysis:
    """What the same individuals with other labels would have given, without a fit.

    The new groups' f₃ and table, and new coordinates' distances, take the `data` that were fitted, with the new labels
    and coordinates. Without them they are left out.
    """
    answer = analysis.answer and analysis.answer.labelled(analysis.fits, cohort.samples, cohort.labels)
    sampling = analysis.sampling and analysis.sampling.labelled(cohort.samples, cohort.labels)
    relabelled, lineage = replace(analysis, cohort=cohort, answer=answer, sampling=sampling), analysis.lineage
    relabelled = without_outdated(relabelled, analysis.cohort) if data is None else with_sites(relabelled, data)
    if lineage is None or lineage.f3 is None or cohort.labels == analysis.cohort.labels:
        return relabelled
    if data is not None:
        return _with_f3(relabelled, _kept(analysis, data))
    return relabelled if lineage.sets else replace(relabelled, lineage=replace(lineage, f3=None))


def _intervals(data: Genotypes, fits: Mapping[int, Fit], options: Options, trimmed: Trimmed | None) -> Intervals:
    if trimmed and not trimmed.loci.all():
        columns = data.loci.columns_of(np.flatnonzero(trimmed.loci))
        data, fits = data.take(loci=trimmed.loci), {k: replace(fit, p=fit.p[:, columns]) for k, fit in fits.items()}
    return bootstrap(data, fits, options.bootstrap, options.seed)


def _residuals(data: Genotypes, fits: Mapping[int, Fit]) -> Residuals | None:
    """Of a large cohort, individuals are taken evenly along its clusters, so that each has its share."""
    if data.ploidy != 2 or data.doses:
        return None
    rows, q = np.arange(data.n_samples), fits[max(fits)].q
    if len(rows) > RESIDUAL_ROWS:
        rows = np.sort(np.lexsort((q.max(1), q.argmax(1)))[np.linspace(0, len(rows) - 1, RESIDUAL_ROWS).astype(int)])
        data = data.take(samples=rows)
    maps = spread(lambda k: residual_correlation(data, fits[k].q[rows]), fits)
    return Residuals(rows, dict(zip(fits, maps, strict=True)))
