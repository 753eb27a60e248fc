"""Placing individuals among references: on a finished fit, or in a fit in which the references are held."""

from collections.abc import Iterable
from dataclasses import replace
from importlib.metadata import version
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture import bootstrap as resampling
from whichk.core.admixture.ascent import WIDE
from whichk.core.admixture.one_k import fit_k, place
from whichk.core.admixture.results import Fit
from whichk.core.admixture.size import check_fit_size
from whichk.core.analysis.matching import match_loci
from whichk.core.analysis.nesting import groups_named
from whichk.core.analysis.placement import Placement, Reference
from whichk.core.analysis.result import Analysis, Cohort
from whichk.core.analysis.selected import selected
from whichk.core.analysis.store import Result, load
from whichk.core.data.genotypes import Genotypes, as_genotypes
from whichk.core.errors import InputError
from whichk.core.options import MAX_K, Options
from whichk.core.runs import UNLABELLED
from whichk.core.runtime.scheduler import progress, working
from whichk.core.wording import counted, listed


def project(
    result: Result | str | PathLike[str],
    data: Genotypes,
    *,
    bootstrap: int | bool = Options.bootstrap,
    seed: int = Options.seed,
    threads: int | None = None,
) -> Placement:
    """What `whichk project` does: new individuals' ancestry at every K of a fit, whose frequencies stay as they are.

    `result` is that of `analyse` or `supervise`, or its folder. No individual's Q depends on the others.
    """
    options = Options(model="admixture", bootstrap=bootstrap, seed=seed)
    fitted = projectable(load(result) if isinstance(result, str | PathLike) else result)
    loci, usable = fitted.cohort.loci, np.arange(len(fitted.cohort.loci.index))
    if isinstance(fitted, Analysis) and fitted.fitted_loci is not None:  # as the references' own Q was fitted
        usable = loci.columns_of(np.flatnonzero(fitted.fitted_loci))
        loci = loci.take(usable)
    with working(threads=threads):
        progress("Matching the loci")
        data, columns, matching = match_loci(loci, as_genotypes(data))
        data, n_calls = _with_calls(data)
        columns = usable[columns]
        whole = len(columns) == len(fitted.cohort.loci.index)
        fits: dict[int, Fit] = {}
        for ks in [[k] for k in fitted.fits] if max(fitted.fits) * len(columns) >= WIDE else [list(fitted.fits)]:
            fits |= place(data, {k: fitted.fits[k].p if whole else fitted.fits[k].p[:, columns] for k in ks})
        fits = {k: replace(fit, clusters=fitted.fits[k].clusters) for k, fit in fits.items()}
        qs, cohort = {k: fit.q for k, fit in fitted.fits.items()}, fitted.cohort
        model = "admixture" if isinstance(fitted, Analysis) and fitted.k in fitted.stand_ins else fitted.options.model
        return Placement(
            Cohort.of(data),
            options,
            version("whichk"),
            fits,
            fitted.k,
            n_calls,
            np.zeros(data.n_samples, bool),
            fitted.names if isinstance(fitted, Placement) else (),
            Reference(fitted.name, cohort.samples, cohort.labels, qs, model or "", matching),
            intervals=resampling.bootstrap(data, fits, options.bootstrap, seed, reference=qs),
        )


def projectable(result: object) -> Analysis | Placement:
    """The result itself if individuals can be projected on it. Raises InputError otherwise."""
    if isinstance(result, Analysis) or (isinstance(result, Placement) and not result.reference):
        return result
    if isinstance(result, Placement):
        raise InputError("This result is itself a projection. Project on the fit that it was made from.")
    raise InputError("Individuals can be placed only on a result of `whichk fit`, `analyse` or `supervise`.")


def supervise(
    data: Genotypes,
    options: Options | None = None,
    /,
    *,
    references: Iterable[str] | str = (),
    threads: int | None = None,
    **changes: Any,
) -> Placement:
    """What `whichk fit --supervised` does: each group of `references` defines a cluster, and is unadmixed.

    Without `references`, they are all groups but "unlabelled". Of the options, `keep`, `bootstrap`, `seed` and the
    filters apply.
    """
    options = replace(options or Options(), **changes)
    if options.model == "structure":
        raise InputError("A supervised fit is by maximum likelihood, and has no form in STRUCTURE's model here.")
    data, named = as_genotypes(data), [references] if isinstance(references, str) else list(references)
    if not data.labels:
        raise InputError("A supervised fit needs labels, which say who the references are.")
    named = groups_named(data, named) if named else []
    with working(threads=threads):
        data, subset = selected(data, options)
        data, n_calls = _with_calls(data)
        labels = data.labels or ()
        groups = named or [group for group in dict.fromkeys(labels) if group != UNLABELLED]
        q = (np.array(labels, object)[:, None] == np.array(groups, object)).astype(float)
        fixed, k = q.any(1), len(groups)
        _check_references(groups, q, fixed)
        if options.kmax not in (None, k):
            raise InputError(f"A supervised fit has a cluster for each of its {k} groups, so Kmax does not apply.")
        check_fit_size(*data.shape, kmax=k, restarts=1, cv=0, loaded=True)
        q[~fixed] = np.nan
        # The references pin every cluster down, so there is no search.
        fits = {k: fit_k(data, k, q=q, start=(q, _frequencies_of(data, q == 1)))}
        intervals = resampling.bootstrap(data, fits, options.bootstrap, options.seed, fixed=fixed)
        options = replace(options, model="admixture", kmax=k)
        cohort, made_by = Cohort.of(data), version("whichk")
        return Placement(cohort, options, made_by, fits, k, n_calls, fixed, tuple(groups), None, subset, intervals)


def _frequencies_of(data: Genotypes, members: NDArray[np.bool_]) -> NDArray[np.float64]:
    """K × columns: the allele frequencies of each group in `members` (N × K).

    One extra copy is shared among a locus's alleles, so that no frequency is 0.
    """
    called, counts = data.by_group(members)
    widths = np.diff(data.loci.edges) if data.loci.by_allele else None
    return (counts + (0.5 if widths is None else np.repeat(1 / widths, widths))) / (data.ploidy * called + 1)


def _check_references(groups: list[str], q: NDArray[np.float64], fixed: NDArray[np.bool_]) -> None:
    if empty := [group for group, column in zip(groups, q.T, strict=True) if not column.any()]:
        raise InputError(f"Nobody of {listed(empty)} is left to be a reference.")
    if not 2 <= len(groups) <= MAX_K:
        raise InputError(f"A supervised fit needs from 2 to {MAX_K} groups of references, not {len(groups)}.")
    if fixed.all():
        raise InputError(
            f"Everybody is a reference, so there is nobody to place. Name only some of the groups ({listed(groups)}) "
            "as references, or leave some individuals out of the labels."
        )


def _with_calls(data: Genotypes) -> tuple[Genotypes, NDArray[np.int64]]:
    """The individuals who have any call, and each one's number of calls. A note names the others."""
    counts = data.loci_called
    if counts.all():
        return data, counts
    if not counts.any():
        raise InputError("Nobody has a call at the loci that match the fit's.")
    why, gone = "with no calls at these loci", [data.samples[row] for row in np.flatnonzero(counts == 0)]
    note = f"Dropped {counted(len(gone), 'individual')} {why}: {listed(gone, 20)}."
    return replace(data.take(samples=counts > 0, why=why), notes=(*data.notes, note)), counts[counts > 0]
