"""What the parts of an analysis are expected to cost, for the choice of a default model and for the time left.

The figures are seconds of a reference core, which has AVX2. They depend on the data alone, so that the default is the
same on every machine. The time left scales them by this machine's speed, and then by the pace of the fit itself.
"""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from whichk.core.admixture.cv import STAGE as CROSS_VALIDATING
from whichk.core.admixture.cv import thinning_for
from whichk.core.admixture.residuals import COLUMNS as RESIDUAL_COLUMNS
from whichk.core.admixture.residuals import ROWS as RESIDUAL_ROWS
from whichk.core.analysis.plan import Plan
from whichk.core.analysis.result import Cohort
from whichk.core.answer.count import Examination
from whichk.core.answer.support import STAGE as RESAMPLING
from whichk.core.checks.similarity import MOST_ROWS
from whichk.core.options import Options
from whichk.core.runtime import compiling
from whichk.core.runtime.core_speed import seconds_per_division
from whichk.core.runtime.forecast import Forecast
from whichk.core.runtime.scheduler import CORES, working
from whichk.core.runtime.simd import WIDTH
from whichk.core.structure.batch import nanoseconds_per_step
from whichk.core.structure.fit import STAGE as SAMPLING
from whichk.core.structure.lanes import LANES

AFFORDABLE, UP_TO_K = 600, 10  # chains are the default if those up to this K take at most this many seconds
VIEWS = "Views"  # the part after the criteria: residuals, drift and writing
PREVIEW = "Preview"  # the maximum-likelihood fits that come before long chains
TICKS = 0.05  # seconds: a few ticks of the coarsest processor clock, below which a ratio of times means nothing
REFERENCE_DIVISION, REFERENCE_WIDTH = 0.28e-9, 16  # `seconds_per_division` and `WIDTH` on the reference core
PREVIEW_FROM = 3.0  # chains that are expected to take longer than this many seconds are previewed


class _Rates(NamedTuple):
    """Seconds for each call and cluster."""

    supported: float  # to fit a K up to the answer
    above_answer: float  # to fit a K above the answer, in a sample of 1,000
    fold: float  # to refit a K without one fold


SNPS, ALLELES = _Rates(13e-9, 34e-9, 1.45e-9), _Rates(16e-9, 50e-9, 2.6e-9)
# Fixed overheads, expressed as this many extra individuals, alleles and clusters.
OVERHEAD_ROWS, OVERHEAD_ALLELES, OVERHEAD_CLUSTERS = 100, 1500, 3
COSTLIEST_N = 2000  # individuals; with more, a K above the answer is not expected to cost more for each call
# Seconds for resampling the answer, and for the views: a fixed part, and then rates.
RESAMPLES_AT_LEAST, RESAMPLES_PER_CALL, RESAMPLES_PER_PAIR_AND_K = 1.5, 320e-9, 0.9e-6
VIEWS_AT_LEAST, VIEWS_PER_CALL, RESIDUALS_PER_CALL_AND_K = 0.8, 55e-9, 10e-9
VIEWS_PER_CHAIN_AND_ROW = 25e-6  # to average the chains and write their files
SAMPLER = 3e-9  # the reference core's seconds for each nanosecond of `nanoseconds_per_step`, which assumes AVX-512


def chain_seconds(cohort: Cohort, options: Options, ks: Iterable[int]) -> float:
    """The expected seconds for all of STRUCTURE's chains at these Ks."""
    n_alleles = len(cohort.loci.index) * (1 if cohort.loci.by_allele else 2)
    n_copies = cohort.n_samples * cohort.n_snps * cohort.ploidy * (1 - (cohort.missing or 0))
    step = sum(nanoseconds_per_step(cohort.n_samples, n_alleles, n_copies, k, options.correlated) for k in ks)
    return SAMPLER * step * (options.burnin + options.steps) * -(-options.replicates // LANES)


def chains_are_affordable(cohort: Cohort) -> bool:
    """Whether STRUCTURE's default chains take only minutes. Kmax is ignored, so it never changes the model."""
    return chain_seconds(cohort, Options(), range(1, UP_TO_K + 1)) <= AFFORDABLE


def part_for(k: int) -> str:
    """The name by which the forecast knows the fit of one K."""
    return f"K = {k}"


def is_previewed(plan: Plan, fitted: int) -> bool:
    """Whether maximum-likelihood bars should come first, if the chains up to K = `fitted` have ended already."""
    return fitted < (plan.headline_k or 2) and _remaining_chain_seconds(plan, fitted) > PREVIEW_FROM


@contextmanager
def measuring_machine_load() -> Iterator[None]:
    """Record on the present job how much other programs slow the block, so that its first forecast allows for them."""
    with working() as job:
        clock, processor = compiling.clock(), time.process_time()
        yield
        job.crowding = max((TICKS + compiling.clock() - clock) / (TICKS + time.process_time() - processor), 1)


def start_forecast(plan: Plan, examination: Examination, *, fitted: int = 0, validated: int = 0) -> None:
    """Give the present job a forecast of all that follows the plan.

    An earlier result supplies the fits up to K = `fitted`, and their cross-validation up to K = `validated`.
    """
    # Resampling and the views gain from a faster core, but not from its wider vectors.
    costs = _resampling_and_view_seconds(plan, examination)
    costs = {part: seconds * WIDTH / REFERENCE_WIDTH for part, seconds in costs.items()}
    if plan.options.model == "structure":
        costs[SAMPLING] = _remaining_chain_seconds(plan, fitted)
        previewed = range(2, min(plan.headline_k or 2, plan.kmax) + 1) if is_previewed(plan, fitted) else ()
        costs[PREVIEW] = sum(_fit_seconds(plan, examination, k) for k in previewed)
    else:
        costs |= {part_for(k): _fit_seconds(plan, examination, k) for k in range(max(fitted + 1, 2), plan.kmax + 1)}
        refits = sum(_work(plan, k) for k in range(validated + 1, plan.kmax + 1)) * plan.options.cv
        costs[CROSS_VALIDATING] = _rates(plan).fold * refits / thinning_for(plan.part.n_samples, plan.part.n_snps)
    with working() as job:
        speed = min(job.threads, CORES) / job.crowding * REFERENCE_DIVISION / seconds_per_division()
        noise = {part_for(k) for k in range((examination.count.k or 1) + 1, plan.kmax + 1)}
        job.forecast = Forecast({part: seconds / speed for part, seconds in costs.items()}, compiling.clock, noise)


def _resampling_and_view_seconds(plan: Plan, examination: Examination) -> dict[str, float]:
    n, columns = plan.data.shape
    residuals = min(n, RESIDUAL_ROWS) * min(columns, RESIDUAL_COLUMNS) * plan.kmax
    costs = {VIEWS: VIEWS_AT_LEAST + VIEWS_PER_CALL * n * columns + RESIDUALS_PER_CALL_AND_K * residuals}
    if plan.options.model == "structure":
        costs[VIEWS] += VIEWS_PER_CHAIN_AND_ROW * plan.options.replicates * plan.kmax * n
    if examination.needs_resampling:
        rows, k = min(n, MOST_ROWS), examination.count.k or 1
        each_row = RESAMPLES_PER_CALL * columns + RESAMPLES_PER_PAIR_AND_K * rows * k
        costs[RESAMPLING] = RESAMPLES_AT_LEAST + rows * each_row
    return costs


def _remaining_chain_seconds(plan: Plan, fitted: int) -> float:
    return chain_seconds(Cohort.of(plan.part), plan.options, range(fitted + 1, plan.kmax + 1))


def _fit_seconds(plan: Plan, examination: Examination, k: int) -> float:
    """The expected seconds to fit one K.

    Above the answer the likelihood is nearly flat, so a fit takes more iterations, the more individuals there are.
    """
    rate = _rates(plan).supported
    if k > (examination.count.k or 1):
        rate = max(rate, _rates(plan).above_answer * math.sqrt(min(plan.part.n_samples, COSTLIEST_N) / 1000))
    return rate * _work(plan, k) * plan.options.restarts / Options.restarts


def _rates(plan: Plan) -> _Rates:
    return ALLELES if plan.part.loci.by_allele else SNPS


def _work(plan: Plan, k: int) -> int:
    """Calls × clusters, with the fixed overheads."""
    n, columns = plan.part.shape
    return (n + OVERHEAD_ROWS) * (columns + OVERHEAD_ALLELES * plan.part.loci.by_allele) * (k + OVERHEAD_CLUSTERS)
