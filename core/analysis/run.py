"""From genotypes to an `Analysis`: filters, checks, fits, criteria and the answer."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from importlib.metadata import version
from os import PathLike
from typing import Any

import numpy as np

from whichk.core.admixture.bootstrap import Intervals, bootstrap
from whichk.core.admixture.fit import fit_admixture
from whichk.core.admixture.one_k import settle
from whichk.core.admixture.residuals import residual_correlation
from whichk.core.admixture.results import Fit
from whichk.core.admixture.size import check_fit_size
from whichk.core.analysis.comparison import Comparison, compare
from whichk.core.analysis.options import BEYOND, LEAST_KMAX, MAX_K, SPECS, Options
from whichk.core.analysis.result import Analysis, Cohort, Residuals
from whichk.core.analysis.sampling import Sampling
from whichk.core.analysis.selected import selected
from whichk.core.analysis.set_aside import Trimmed, trim
from whichk.core.checks import check
from whichk.core.choose import CRITERIA, choose_k
from whichk.core.choose.answer import find_answer
from whichk.core.choose.held_out import count_axes
from whichk.core.choose.populations import fst, hierarchy
from whichk.core.data.genotypes import Genotypes, as_genotypes
from whichk.core.data.spectrum import spectrum
from whichk.core.drift import fit_drift
from whichk.core.errors import InputError
from whichk.core.runtime.scheduler import spread, working
from whichk.core.structure.fit import fit_structure
from whichk.core.structure.model import model_settings

RESIDUAL_ROWS = 330  # about as many as a map has pixels


def analyse(
    data: Genotypes,
    options: Options | None = None,
    /,
    *,
    threads: int | None = None,
    executor: Executor | None = None,
    store: str | PathLike[str] | None = None,
    watch: Callable[[Comparison], object] | None = None,
    **changes: Any,
) -> Analysis:
    """What `whichk fit` does. `changes` are fields of `Options`. No result depends on the other keywords.

    `executor`, `store` and `watch` are for STRUCTURE's model, as in `fit_structure`: where its chains run, where they
    are kept for a later call, and who is shown the estimates so far.
    """
    data = as_genotypes(data)
    options = replace(options, **changes) if options else options_for(data, **changes)
    model = model_for(data, options)
    params = model_settings(data.source.params) if model == "structure" else {}
    with working(threads=threads):
        data, nest = selected(data, options)
        if not ((data.frequency > 0) & (data.frequency < 1)).any():
            raise InputError("No locus varies among these individuals, so there is no structure to fit.")
        _check_size(data.n_samples, data.n_columns, options, loaded=True)
        checks, axes = check(data), count_axes(data)
        kmax = options.kmax or min(max((axes.k or 1) + BEYOND, LEAST_KMAX, params.get("kmax", 0)), MAX_K)
        trimmed = trim(data, options, kmax)
        fitted = trimmed.kept() if trimmed else data
        kmax = options.kmax or min(kmax, fitted.n_samples)
        options, sampling = replace(options, kmax=kmax, model=model), None

        settings: dict[str, Any] = params | options.of(model) | {"kmax": kmax, "seed": options.seed}
        if model == "structure":
            shown = (lambda so_far: watch(compare(so_far))) if watch else None
            runs = fit_structure(fitted, executor=executor, store=store, watch=shown, **settings)
            sampling = Sampling.of(runs, np.flatnonzero(trimmed.rows) if trimmed else np.arange(data.n_samples))
            own, evidence = sampling.fits(), runs.evidence
        else:
            found = fit_admixture(fitted, **settings)
            own, evidence = settle(fitted, found), found.evidence

        selection = choose_k(evidence)
        if trimmed:  # the count of the whole sample is the answer
            held_out = CRITERIA["held_out"].rule(replace(evidence, data=data))
            selection = replace(selection, choices={**selection.choices, "held_out": held_out})
        apart = {k: fst(fitted, fit.q) for k, fit in own.items()}
        fits = trimmed.complete(own) if trimmed else dict(own)
        answer = find_answer(fits, apart, axes, checks, data.samples, data.labels)
        return Analysis(
            Cohort.of(data),
            options,
            version("whichk"),
            fits,
            selection,
            hierarchy(fitted, own[3].q, own[3].p) if kmax >= 3 else None,
            replace(answer, set_aside=trimmed.record if trimmed else None),
            checks,
            apart,
            spectrum(data),
            _residuals(data, fits),
            fit_drift(data),
            sampling,
            sampling.intervals(data.n_samples) if sampling else _intervals(data, fits, options, trimmed),
            nested=nest,
            fitted_loci=trimmed.loci if trimmed and not trimmed.loci.all() else None,
        )


def options_for(data: Genotypes, **changes: Any) -> Options:
    """The defaults, then what STRUCTURE's parameter files beside the data say if its model is used, then `changes`."""
    if model_for(data, Options(**changes)) != "structure":
        return Options(**changes)
    params = model_settings(data.source.params)
    return Options(**{name: params[name] for name in params if name in SPECS and name != "kmax"} | changes)


def model_for(data: Genotypes, options: Options) -> str:
    return options.model or ("structure" if data.loci.by_allele else "admixture")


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
    check_fit_size(n_samples, n_columns, kmax=kmax, loaded=loaded, **options.of("admixture"))


def relabel(analysis: Analysis, cohort: Cohort) -> Analysis:
    """What the same individuals with other labels would have given, without a fit."""
    answer = analysis.answer and analysis.answer.labelled(analysis.fits, cohort.samples, cohort.labels)
    sampling = analysis.sampling and analysis.sampling.labelled(cohort.samples, cohort.labels)
    return replace(analysis, cohort=cohort, answer=answer, sampling=sampling)


def _intervals(data: Genotypes, fits: Mapping[int, Fit], options: Options, trimmed: Trimmed | None) -> Intervals:
    if options.bootstrap and trimmed and not trimmed.loci.all():
        columns = data.loci.columns_of(np.flatnonzero(trimmed.loci))
        data, fits = data.take(loci=trimmed.loci), {k: replace(fit, p=fit.p[:, columns]) for k, fit in fits.items()}
    return bootstrap(data, fits, options.bootstrap, options.seed)


def _residuals(data: Genotypes, fits: Mapping[int, Fit]) -> Residuals | None:
    """Of a large cohort, individuals are taken evenly along its clusters, so that each has its share."""
    if data.ploidy != 2:
        return None
    rows, q = np.arange(data.n_samples), fits[max(fits)].q
    if len(rows) > RESIDUAL_ROWS:
        rows = np.sort(np.lexsort((q.max(1), q.argmax(1)))[np.linspace(0, len(rows) - 1, RESIDUAL_ROWS).astype(int)])
        data = data.take(samples=rows)
    maps = spread(lambda k: residual_correlation(data, fits[k].q[rows]), fits)
    return Residuals(rows, dict(zip(fits, maps, strict=True)))
