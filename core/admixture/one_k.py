"""Fits of a single K, in which rows of Q or all of P may be held fixed."""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from whichk.core.admixture.align import match, number_clusters
from whichk.core.admixture.ascent import Ascent, map_within_memory
from whichk.core.admixture.bounds import with_relaxed_bounds
from whichk.core.admixture.packed import Packed, pack
from whichk.core.admixture.restarts import Restarts
from whichk.core.admixture.results import Fit
from whichk.core.admixture.search import HEAD_START, Search, checked_tolerance, fit_one_cluster, pooled_p
from whichk.core.admixture.size import check_fit_size
from whichk.core.admixture.starts import Matrix
from whichk.core.data.genotypes import Genotypes, as_genotypes
from whichk.core.data.likelihoods import Likelihoods
from whichk.core.data.spectrum import spectrum
from whichk.core.errors import InputError, whole
from whichk.core.options import MAX_K, Options
from whichk.core.runtime.scheduler import progress, working

ROUNDING = 0.01  # given proportions may miss a sum of 1 by this much, as they do when read from a file
OFF_OPTIMUM = 0.0009  # ancestry further than this from its optimum is replaced; two optimisations agree to 0.0001


def fit_k(
    data: Genotypes | ArrayLike,
    k: int,
    *,
    q: ArrayLike | None = None,
    p: ArrayLike | None = None,
    start: Fit | tuple[ArrayLike, ArrayLike] | ArrayLike | None = None,
    restarts: int = Options.restarts,
    seed: int = Options.seed,
    tolerance: float | None = None,
    threads: int | None = None,
) -> Fit:
    """Fit `k` clusters. With nothing held or given, this is the search that `fit_admixture` makes for that K.

    `q` (N × K) is NaN in the rows that are free, and holds the others fixed. `p` (K × columns) holds all of P fixed,
    which places individuals on given frequencies. `start` is a `Fit`, a pair (Q, P) or a Q alone, from which one
    ascent is made in place of the search. Clusters keep the order of whatever is given.
    """
    data = as_genotypes(data)
    k, options = whole("k", k, 1, MAX_K), Options(restarts=restarts, seed=seed)
    restarts, seed, used_tolerance = options.restarts, options.seed, checked_tolerance(tolerance, data)
    held_q = None if q is None else _checked_q("q", q, data, k)
    held_p = None if p is None else _checked_p("p", p, data, k)
    first_q, first_p = _checked_start(start, data, k)
    # With all of P or all of Q held, the likelihood is concave in the rest, so that one ascent finds the optimum.
    single_ascent = k == 1 or p is not None or start is not None or (held_q is not None and not np.isnan(held_q).any())
    if not single_ascent:
        check_fit_size(*data.shape, kmax=k, restarts=restarts, cv=0, loaded=True)

    numbers = np.arange(k)
    with working(threads=threads):
        if single_ascent:
            packed, given_p = pack(data), first_p if held_p is None else held_p
            first_p = pooled_p(packed, k) if given_p is None else packed.flip(given_p)
            progress(f"Fitting K = {k}")
            if k == 1 and p is None:
                fit = fit_one_cluster(packed, 1)
            else:
                run = Ascent(packed, first_q, first_p, used_tolerance, held_q=held_q, hold_p=p is not None)
                fit = Restarts([run]).finish()
        else:
            search = Search.of(data, spectrum(data), restarts, seed, tolerance)
            packed, (runs, lower) = search.packed, _work_up_to(search, k)
            if held_q is None or np.isnan(held_q).all():
                search.start_for_next_k(k, runs)  # as on the way to a higher K, so that both give the same fit
                fit = runs.finish()
                numbers = number_clusters(lower | {k: fit.q}, data.truth.landmarks if data.truth else None)[k]
            else:
                fit = _supervise(search, runs, held_q)
        fit = for_original_calls(data, packed, fit, numbers, is_free=q is None and p is None)
    if held_q is not None:
        fit = replace(fit, q=np.where(np.isnan(held_q), fit.q, held_q))
    return fit if held_p is None else replace(fit, p=held_p)


def place(data: Genotypes, ps: Mapping[int, NDArray[np.floating]]) -> dict[int, Fit]:
    """Each individual's ancestry on fixed frequencies, as `fit_k(data, k, p=p)` gives it, for several Ks at once.

    `ps` has a P (K × columns) for each K, and is not checked.
    """
    packed, tolerance = pack(data), checked_tolerance(None, data)

    def placed(k: int) -> Fit:
        run = Ascent(packed, np.ones((data.n_samples, k)), packed.flip(ps[k]), tolerance, hold_p=True)
        if k > 1:
            run.climb()
        loglik = packed.reported(run.loglik if k > 1 else run.loglik_of(packed))
        return Fit(run.q, ps[k], loglik, (loglik,), k == 1 or run.converged, run.iterations, tuple(range(k)))

    return dict(zip(ps, _each_k(placed, ps, data), strict=True))


def polish_ancestry(data: Genotypes, fits: Mapping[int, Fit]) -> dict[int, Fit]:
    """The fits with each individual's ancestry moved to its optimum for the fitted P.

    Where the likelihood is flat, an ascent can end before a few individuals have reached their optima.
    """
    packed, tolerance = pack(data), checked_tolerance(None, data)

    def polished(k: int) -> Fit:
        fit = fits[k]
        if k == 1:
            return fit
        best = Ascent(packed, fit.q, packed.flip(fit.p), tolerance, hold_p=True).climb().q
        is_off_optimum = np.abs(best - fit.q).max(1, keepdims=True) > OFF_OPTIMUM
        return replace(fit, q=np.where(is_off_optimum, best, fit.q))

    return dict(zip(fits, _each_k(polished, fits, data), strict=True))


def _each_k(function: Callable[[int], Fit], ks: Collection[int], data: Genotypes) -> list[Fit]:
    """Apply `function` to each K, in parallel where memory allows, and report progress."""
    stage, finished = "Placing the individuals", itertools.count(1)

    def counted(k: int) -> Fit:
        fit = function(k)
        progress(stage, next(finished) / len(ks))
        return fit

    with working():
        progress(stage)
        return map_within_memory(counted, list(ks), max(ks, default=0) * data.n_columns)


def for_original_calls(
    data: Genotypes, packed: Packed, fit: Fit, numbers: NDArray[np.intp], *, is_free: bool = True
) -> Fit:
    """Convert a fit of the packed calls to the data's alleles and ploidy, with clusters sorted by their `numbers`.

    `is_free` says that no part of P or Q was held. An individual without calls gets equal shares, since it would
    otherwise keep those of its start.
    """
    order = np.argsort(numbers)
    fit = replace(
        fit,
        q=np.where(data.loci_called[:, None], fit.q[:, order], 1 / len(order)),
        p=packed.flip(fit.p[order]),
        loglik=packed.reported(fit.loglik),
        logliks=tuple(map(packed.reported, fit.logliks)),
        clusters=tuple(numbers[order].tolist()),
    )
    return with_relaxed_bounds(data.doses, fit) if isinstance(data.doses, Likelihoods) and is_free else fit


def _work_up_to(search: Search, k: int) -> tuple[Restarts, dict[int, Matrix]]:
    """Fit K = 2 … `k` − 1, and begin `k`.

    Returns the restarts of `k`, and the Qs of the lower Ks, each fitted only far enough to start the next.
    """
    below = search.pooled
    qs = {1: below.q}
    for lower in range(2, k):
        progress(f"Fitting K = {k}", ((lower - 2) / (k - 1)) ** 2)
        below = search.start_for_next_k(lower, search.above(below))
        qs[lower] = below.q
    return search.above(below), qs


def _supervise(search: Search, free: Restarts, held_q: Matrix) -> Fit:
    """Fit with some rows of Q fixed.

    One start comes from the fixed rows alone. The others come from the `free` search, which also finds clusters that
    have no fixed member.
    """
    packed, held, k = search.packed, ~np.isnan(held_q[:, 0]), held_q.shape[1]

    def starts() -> Iterator[tuple[NDArray[np.floating], NDArray[np.floating]]]:
        yield np.ones_like(held_q), pooled_p(packed, k)
        while free.runs:
            run = free.runs.pop(0)
            order = match(run.q[held], held_q[held])
            yield run.q[:, order], run.p[order]

    free.climb(HEAD_START)
    runs = [Ascent(packed, *start, search.tolerance, held_q=held_q).climb(HEAD_START).park() for start in starts()]
    return Restarts(sorted(runs, key=lambda run: run.loglik, reverse=True)[: search.restarts]).finish()


def _checked_start(
    start: Fit | tuple[ArrayLike, ArrayLike] | ArrayLike | None, data: Genotypes, k: int
) -> tuple[Matrix, NDArray[np.floating] | None]:
    """The starting Q, and P if one is given. Individuals without a starting ancestry get equal proportions."""
    if start is None:
        return np.ones((data.n_samples, k)), None
    q, p = (start.q, start.p) if isinstance(start, Fit) else start if isinstance(start, tuple) else (start, None)
    start_q = np.nan_to_num(_checked_q("The start's Q", q, data, k), nan=1)
    return start_q, None if p is None else _checked_p("The start's P", p, data, k)


def _checked_q(name: str, values: ArrayLike, data: Genotypes, k: int) -> Matrix:
    q = _matrix(name, values, (data.n_samples, k), "individuals × K").astype(np.float64, copy=False)
    is_valid = np.isnan(q).all(1) | ((q >= 0).all(1) & (np.abs(q.sum(1) - 1) <= ROUNDING))
    if not is_valid.all():
        row = is_valid.argmin()
        raise InputError(
            f"{name} has {q[row].tolist()} for {data.samples[row]}. A row must hold shares that sum to 1, or only NaN."
        )
    total = q.sum(1, keepdims=True)
    return np.where(np.abs(total - 1) > 1e-12, q / total, q)


def _checked_p(name: str, values: ArrayLike, data: Genotypes, k: int) -> NDArray[np.floating]:
    p = _matrix(name, values, (k, data.n_columns), "K × columns")
    if not (p.min() >= 0 and p.max() <= 1):
        row, column = np.argwhere(~((p >= 0) & (p <= 1)))[0]
        raise InputError(f"{name} has {p[row, column]} in row {row + 1}, column {column + 1}, which is no frequency.")
    if data.loci.by_allele:
        sums = np.add.reduceat(p, data.loci.edges[:-1], axis=1)
        for row, locus in np.argwhere(np.abs(sums - 1) > ROUNDING)[:1]:
            raise InputError(f"{name} sums to {sums[row, locus]:.3g} in row {row + 1} at locus {locus + 1}, not to 1.")
    return p


def _matrix(name: str, values: ArrayLike, shape: tuple[int, int], meaning: str) -> NDArray[np.floating]:
    """Check an array's shape. A float32 array is not converted, since P can be large."""
    try:
        matrix: NDArray[Any] = np.asarray(
            values, np.float32 if getattr(values, "dtype", None) == np.float32 else np.float64
        )
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers, {meaning}.") from None
    if matrix.shape != shape:
        raise InputError(f"{name} must have the shape {shape}, {meaning}, not {matrix.shape}.")
    return matrix
