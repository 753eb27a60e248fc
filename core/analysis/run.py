"""From genotypes to an `Analysis`, through stages that each take values and return a frozen value.

    survey, answer   `examine`                        relatives, linkage and missing calls; the count of K
    plan             `make_plan`                      who is set aside, and which Ks are fitted
    fit              `by_admixture`, `by_structure`   each model's fits, K by K. Both go on to the next stage
    judge            `judge`, `apply_criteria`        what each cluster is, and each criterion's pick
    further views    the end of `_stages`             f₃, sites, residuals, drift and intervals

Begin with `_stages`. It yields a fuller `Analysis` after each step, so a stop keeps the last one that was yielded.
Explore and the sweeps call the same stages on simulated samples.
"""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from os import PathLike
from typing import Any

import numpy as np

from whichk.core.admixture.bootstrap import Intervals, bootstrap
from whichk.core.admixture.residuals import ROWS as RESIDUAL_ROWS
from whichk.core.admixture.residuals import residual_correlation
from whichk.core.admixture.results import Fit
from whichk.core.admixture.size import check_fit_size
from whichk.core.analysis import costs
from whichk.core.analysis.assembling import data_for_tree, with_f3, with_fits
from whichk.core.analysis.by_admixture import by_admixture
from whichk.core.analysis.by_structure import SamplerHooks, by_structure
from whichk.core.analysis.comparison import Comparison, compare
from whichk.core.analysis.drifting import drift_of
from whichk.core.analysis.figure import FigureChoices
from whichk.core.analysis.fitting import run_chains, spectrum_for
from whichk.core.analysis.judging import judge
from whichk.core.analysis.lineage import Lineage, check_outgroup
from whichk.core.analysis.plan import make_plan
from whichk.core.analysis.result import Analysis, Cohort, Residuals
from whichk.core.analysis.selected import selected
from whichk.core.analysis.set_aside import Trimmed
from whichk.core.analysis.sites import with_sites, without_outdated
from whichk.core.analysis.stand_ins import with_stand_ins
from whichk.core.answer.components import principal_components
from whichk.core.answer.count import Examination, examine
from whichk.core.choose import CRITERIA, Selection
from whichk.core.choose.criteria import NOT_REACHED
from whichk.core.choose.held_out import as_choice
from whichk.core.data.genotypes import Genotypes, as_genotypes
from whichk.core.data.spectrum import spectrum
from whichk.core.errors import InputError
from whichk.core.options import LEAST_KMAX, SPECS, Options
from whichk.core.runtime.elsewhere import handing_to
from whichk.core.runtime.heap import make_room
from whichk.core.runtime.scheduler import begin, spread, together, working
from whichk.core.structure.fit import check_samplable
from whichk.core.structure.model import model_settings
from whichk.core.structure.results import StructureRuns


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

    `earlier` is a result, finished or not, whose Ks and resampling are kept if the calls and settings are the same.
    `executor` runs the starts and folds, or the chains.

    The rest are for STRUCTURE's model. `store` and `watch` are as in `fit_structure`. Before chains that take more
    than moments, `preview` is called with an unfinished maximum-likelihood analysis up to the answer. After
    Ctrl-C, its fits stand in for the Ks whose chains had not ended.
    """
    data = as_genotypes(data)
    options = replace(options, **changes) if options else options_for(data, **changes)
    options = replace(options, model=model_for(data, options))
    if options.model == "structure":
        check_samplable(data)
    latest: Analysis | None = None
    previewed: Analysis | None = None

    def publish(analysis: Analysis) -> None:
        nonlocal latest
        latest = analysis
        make_room(8 * len(analysis.cohort.loci.index))  # the next stage would seldom reuse what this one freed
        if follow and not analysis.finished:
            follow(analysis)

    def show_preview(analysis: Analysis) -> None:
        nonlocal previewed
        assert preview
        preview(previewed := analysis)

    def show_estimates(so_far: StructureRuns) -> None:
        assert watch and latest
        watch(compare(so_far, known={"held_out": latest.selection.choices["held_out"]}))

    run = partial(run_chains, executor=executor, store=store, watch=show_estimates if watch else None)
    sampler = SamplerHooks(run, publish, show_preview if preview else None)
    try:
        with working(threads=threads), handing_to(executor if options.model == "admixture" else None):
            for analysis in _stages(data, options, earlier, sampler):
                publish(analysis)
    except KeyboardInterrupt:
        if latest and (stopped := with_stand_ins(latest, previewed)).fits:
            raise Interrupted(stopped) from None
        raise
    assert latest
    return latest


def _stages(data: Genotypes, options: Options, earlier: Analysis | None, sampler: SamplerHooks) -> Iterator[Analysis]:
    """The result after each stage: survey and answer, plan, fit and judge, criteria, and then the further views."""
    data, subset = selected(data, options)
    check_outgroup(options.outgroup, data.labels)
    if not ((data.frequency > 0) & (data.frequency < 1)).any():
        raise InputError("No locus varies among these individuals, so there is no structure to fit.")
    _check_size(data.n_samples, data.n_columns, options, loaded=True)
    with costs.measuring_machine_load():
        examination, whole_spectrum = together(partial(examine, data), partial(spectrum, data))
    examination = _with_earlier_support(examination, earlier)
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
        nested=subset,
        fitted_loci=plan.trimmed.loci if plan.trimmed and not plan.trimmed.loci.all() else None,
        finished=False,
    )
    if earlier is None:  # so that the answer comes with the time left. Otherwise that depends on the Ks that are kept
        costs.start_forecast(plan, examination)
    yield (analysis := with_fits(analysis, judge(plan, examination, {})))

    components, tree_data = (
        partial(principal_components, data, whole_spectrum, examination),
        data_for_tree(analysis, data),
    )
    axes = spectrum_for(plan, whole_spectrum)
    if sampled:
        analysis = replace(analysis, spectrum=components())
        analysis = yield from by_structure(analysis, plan, axes, examination, tree_data, earlier, sampler)
    else:
        analysis = yield from by_admixture(analysis, plan, axes, examination, tree_data, earlier, components)
    yield (analysis := with_f3(analysis, tree_data))

    begin(costs.VIEWS)
    yield (analysis := with_sites(analysis, data, examination.markers))
    yield (analysis := replace(analysis, residuals=_residuals(data, analysis.fits)))
    yield (analysis := replace(analysis, drift=drift_of(analysis, tree_data, whole_spectrum)))
    if options.bootstrap and not sampled:
        analysis = replace(analysis, intervals=_intervals(data, analysis.fits, options, plan.trimmed))
    yield replace(analysis, finished=True)


def _with_earlier_support(examination: Examination, earlier: Analysis | None) -> Examination:
    """Reuse an earlier answer's resampling if its axes are the same. A changed call would have changed them."""
    count, answer = examination.count, earlier and earlier.version == version("whichk") and earlier.answer
    if not (answer and answer.resamples and answer.axes == count.axes):
        return examination
    count = replace(count, range=answer.range, support=answer.support, resamples=answer.resamples)
    return replace(examination, count=count)


def options_for(data: Genotypes, **changes: Any) -> Options:
    """The defaults, then what STRUCTURE's parameter files beside the data say if its model is used, then `changes`."""
    options = Options(**changes)
    model = model_for(data, options, chains_asked_for=not changes.keys().isdisjoint(options.of("structure")))
    params = model_settings(data.source.params) if model == "structure" else {}
    given = {name: params[name] for name in params if name in SPECS and name != "kmax"}
    return replace(Options(**given | changes), model=model)


def model_for(data: Genotypes, options: Options, *, chains_asked_for: bool = False) -> str:
    """The model to fit: the options' own, or else ADMIXTURE's for SNPs, likelihoods, bands and dosages.

    Loci with many alleles get STRUCTURE's if its chains take only minutes, or if any of their settings is given.
    """
    if options.model or not data.loci.by_allele or data.doses:
        return options.model or "admixture"
    has_settings = chains_asked_for or data.source.params or options.of("structure") != Options().of("structure")
    return "structure" if has_settings or costs.chains_are_affordable(Cohort.of(data)) else "admixture"


def filtered(data: Genotypes, options: Options) -> Genotypes:
    """The genotypes that `analyse` would fit, after the option `keep` and the filters."""
    return selected(data, options)[0]


def refuse_early(options: Options) -> Callable[[int, int], None] | None:
    """A `check` for `read_genotypes`, which refuses a fit that cannot be made before its data are read.

    There is none where only the calls can tell how much the filters will leave.
    """
    if options.keep or replace(options, thin=1).of("filters") != Options().of("filters"):
        return None
    return lambda n_samples, n_snps: _check_size(n_samples, -(-n_snps // options.thin), options)


def _check_size(n_samples: int, n_columns: int, options: Options, *, loaded: bool = False) -> None:
    """Raise if the fit would be too large. Until the data are `loaded`, `n_samples` may be only those read so far."""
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
        return with_f3(relabelled, data_for_tree(analysis, data))
    return relabelled if lineage.sets else replace(relabelled, lineage=replace(lineage, f3=None))


def _intervals(data: Genotypes, fits: Mapping[int, Fit], options: Options, trimmed: Trimmed | None) -> Intervals:
    """Bootstrap intervals around each K's Q, from the loci that were fitted."""
    if trimmed and not trimmed.loci.all():
        columns = data.loci.columns_of(np.flatnonzero(trimmed.loci))
        data, fits = data.take(loci=trimmed.loci), {k: replace(fit, p=fit.p[:, columns]) for k, fit in fits.items()}
    return bootstrap(data, fits, options.bootstrap, options.seed)


def _residuals(data: Genotypes, fits: Mapping[int, Fit]) -> Residuals | None:
    """The residual correlations of diploid calls. A large cohort is sampled evenly across its clusters."""
    if data.ploidy != 2 or data.doses:
        return None
    rows, q = np.arange(data.n_samples), fits[max(fits)].q
    if len(rows) > RESIDUAL_ROWS:
        rows = np.sort(np.lexsort((q.max(1), q.argmax(1)))[np.linspace(0, len(rows) - 1, RESIDUAL_ROWS).astype(int)])
        data = data.take(samples=rows)
    correlations = spread(lambda k: residual_correlation(data, fits[k].q[rows]), fits)
    return Residuals(rows, dict(zip(fits, correlations, strict=True)))
