"""What the parts of an analysis are expected to cost, for the choice of a default model and for the time left.

The figures are seconds of one recent core. They depend on the data alone, so that the default is the same on every
machine. A `Forecast` corrects them by the pace that it measures.
"""

from collections.abc import Iterable

from whichk.core.admixture.cv import STAGE as CROSS_VALIDATING
from whichk.core.analysis.plan import Plan
from whichk.core.analysis.result import Cohort
from whichk.core.answer.count import Examination
from whichk.core.answer.support import STAGE as RESAMPLING
from whichk.core.checks.similarity import MOST_ROWS
from whichk.core.options import Options
from whichk.core.runtime import compiling
from whichk.core.runtime.forecast import Forecast
from whichk.core.runtime.scheduler import CORES, working
from whichk.core.structure.batch import nanoseconds_per_step
from whichk.core.structure.fit import STAGE as SAMPLING
from whichk.core.structure.lanes import LANES

AFFORDABLE, UP_TO_K = 600, 10  # chains are the default if those up to this K take at most this many seconds
VIEWS = "Views"  # the part after the criteria: residuals, drift and writing

# Seconds for each call and cluster. A K beyond the answer fits noise, on which an ascent takes many more iterations.
SUPPORTED_K, NOISE_K, FOLD = 12e-9, 42e-9, 2e-9
PER_LOCUS = 200  # the work on each locus's frequencies, as a number of further individuals
RESAMPLES_PER_CALL, RESAMPLES_PER_PAIR, VIEWS_PER_CALL = 500e-9, 6e-6, 90e-9


def chain_seconds(cohort: Cohort, options: Options, ks: Iterable[int]) -> float:
    n_alleles = len(cohort.loci.index) * (1 if cohort.loci.by_allele else 2)
    n_copies = cohort.n_samples * cohort.n_snps * cohort.ploidy * (1 - (cohort.missing or 0))
    step = sum(nanoseconds_per_step(cohort.n_samples, n_alleles, n_copies, k, options.correlated) for k in ks)
    return 1e-9 * step * (options.burnin + options.steps) * -(-options.replicates // LANES)


def chains_are_affordable(cohort: Cohort) -> bool:
    """Whether STRUCTURE's default chains take only minutes. Kmax has no say, so raising it never changes the model."""
    return chain_seconds(cohort, Options(), range(1, UP_TO_K + 1)) <= AFFORDABLE


def part_for(k: int) -> str:
    return f"K = {k}"


def start_forecast(plan: Plan, examination: Examination, done: int) -> None:
    """Give the present job a forecast of all that follows the plan, if the Ks up to `done` need no fit."""
    with working() as job:
        job.forecast = Forecast(expected_seconds(plan, examination, done, min(job.threads, CORES)), compiling.clock)


def expected_seconds(plan: Plan, examination: Examination, done: int, cores: int) -> dict[str, float]:
    """The parts that follow the plan, by name, if the Ks up to `done` are taken from an earlier result."""
    (n, columns), options, ks = plan.part.shape, plan.options, range(done + 1, plan.kmax + 1)
    costs = {VIEWS: VIEWS_PER_CALL * n * columns}
    if examination.needs_resampling:
        rows = min(n, MOST_ROWS)
        costs[RESAMPLING] = rows * (RESAMPLES_PER_CALL * columns + RESAMPLES_PER_PAIR * rows)
    if options.model == "structure":
        costs[SAMPLING] = chain_seconds(Cohort.of(plan.part), options, ks)
    else:
        calls, starts = (n + PER_LOCUS) * columns, options.restarts / Options.restarts
        supported = examination.count.k or 1
        costs |= {part_for(k): calls * k * starts * (SUPPORTED_K if k <= supported else NOISE_K) for k in ks if k > 1}
        costs[CROSS_VALIDATING] = FOLD * calls * sum(ks) * options.cv
    return {part: seconds / cores for part, seconds in costs.items()}
