"""What Explore computes: a pure function of its settings, cached for all visitors.

The final pass goes through the stages of `core/analysis/run.py`, as `whichk fit --as-is` does. The quick pass has
fewer starts, and leaves out the survey and the count of axes, which take longer than all of its fits.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache as once
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from whichk.app.figures.groups import Lineup, line_up
from whichk.app.figures.phase_map import boundary_ratios
from whichk.app.figures.transect import zone_colours
from whichk.app.figures.tree import group_colours
from whichk.app.pages.explore_clusters import Row, describe_row
from whichk.app.pages.explore_history import (
    BARS_K,
    EstimatedTree,
    MixtureTests,
    estimate_tree,
    examine_mixture,
)
from whichk.app.pages.explore_landscape import MAPPED_K, SIDES, Mapped, habitat, judge_steps, map_fit
from whichk.app.pages.explore_question import CHAINS, Question, Sample
from whichk.app.server.jobs import cache
from whichk.core import ahead, theory
from whichk.core.admixture.align import number_clusters
from whichk.core.admixture.quick import margin_of_error
from whichk.core.admixture.results import Fit
from whichk.core.analysis.fitting import fit_all, fit_quickly, run_chains
from whichk.core.analysis.judging import apply_criteria, judge
from whichk.core.analysis.plan import Plan, make_plan
from whichk.core.analysis.sampling import Sampling
from whichk.core.answer.answer import Answer as SupportedK
from whichk.core.answer.count import Examination, examine
from whichk.core.checks.missing import missing_shares
from whichk.core.choose import Evidence, Selection
from whichk.core.choose.held_out import as_choice
from whichk.core.choose.likelihood import delta
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.spectrum import Spectrum, spectrum
from whichk.core.drift import DriftFit, fit_drift, prepare_drift
from whichk.core.runtime.scheduler import together
from whichk.core.structure.results import StructureRuns
from whichk.core.tree import keep

CRITERIA_WITH_BARS = ("delta", "evanno", "cv", "aic", "bic")  # those that pick a row of bars
FLAWED_LEAVES = 4  # the most leaves of a flawed sample's drift fit, or each family would get a branch


@dataclass(frozen=True, eq=False)
class Ancestry:
    """The fits at every K, and the truth. Genotypes and allele frequencies are left out: they would fill the cache."""

    lineup: Lineup
    labels: tuple[str, ...]
    true_q: NDArray[np.float64]
    true_k: int | None  # None for a gradient or a landscape
    family: NDArray[np.intp]  # N: a number that siblings share, and −1 for the unrelated
    missing: NDArray[np.float64]  # each individual's share of missing calls
    q: Mapping[int, NDArray[np.float64]]
    clusters: Mapping[int, tuple[int, ...]]
    selection: Selection
    rows: Mapping[int, Row]  # what the clusters really are, at each K that a `CRITERIA_WITH_BARS` criterion picks
    noise_floor: float
    converged: bool
    predicted: Mapping[int, float] | None = None  # each K's gain in log-likelihood, where theory predicts it
    flawless: Selection | None = None  # ADMIXTURE's final pass on the same sample without its flaws, if it has any
    supported: SupportedK | None = None  # in the final pass: the K that the data support, with the ladder
    chains: Mapping[int, Sequence[float]] = field(default_factory=dict)  # STRUCTURE's: each one's ln P(D)
    unsettled: int = 0  # how many chains had not settled
    close: bool = False  # whether ΔK's pick leads by so little that the final pass may change it
    tree: EstimatedTree | None = None  # where three or more populations are true
    mixture: MixtureTests | None = None  # in the final pass of the three histories
    mapped: Mapped | None = None  # of a landscape

    def picked_row(self, criterion: str) -> Row | None:
        """The row of bars that a criterion picks. Criteria that count axes pick a number, and no row.

        A landscape has no populations to compare a row with.
        """
        pick = self.selection.picks[criterion]
        return self.rows.get(pick) if pick and criterion in CRITERIA_WITH_BARS else None


@dataclass(frozen=True, eq=False)
class Answer:
    """One pass, quick or final, at one set of Explore's settings."""

    question: Question
    final: bool
    ancestry: Ancestry
    drift: DriftFit | None  # not in every scenario; and a first start's quick pass does not wait for its kernel


def ready_answer(question: Question) -> Answer | None:
    """The final answer, if the cache has all of it."""
    ancestry, drift = cache.find(question.key(True)), cache.find(question.drift_key)
    is_whole = ancestry and (drift or not question.sample.has_drift_fit)
    return Answer(question, True, ancestry, drift) if is_whole else None


def answer(question: Question, final: bool, watch: Callable[[Answer], object] | None = None) -> Answer:
    """Simulate and fit, or take the pass from the cache. `watch` is called with STRUCTURE's unfinished chains."""
    sample, key, drift_key = question.sample, question.key(final), question.drift_key
    simulated = once(lambda: _simulate(sample))
    if not (cache.find(key) and (cache.find(drift_key) or not sample.has_drift_fit)):
        simulated()  # before two threads both ask for the sample

    def fitted_drift() -> DriftFit | None:
        if not sample.has_drift_fit or (not final and ahead.is_coming(ahead.DRIFT)):
            return None
        ahead.wait_for(ahead.DRIFT)
        return cache.get(drift_key, lambda: _drift_fit(*simulated(), question))

    if not final:
        ancestry, drift = together(lambda: cache.get(key, lambda: _quick_pass(*simulated(), question)), fitted_drift)
    elif question.is_sampled:
        drift = fitted_drift()
        show_estimates = (lambda so_far: watch(Answer(question, False, so_far, drift))) if watch else None
        ancestry = cache.get(key, lambda: _structure_pass(*simulated(), _examine(sample), question, show_estimates))
    else:
        ancestry, drift = together(
            lambda: cache.get(key, lambda: _final_pass(*simulated(), _examine(sample), question)), fitted_drift
        )
    if sample.markers == "snps":
        boundary_ratios(sample.n_samples, sample.n_snps, sample.ploidy)  # the first call is too slow for the page
    return Answer(question, final, ancestry, drift)


@lru_cache(2)  # for the final pass, and for the settings that change only the fits
def _simulate(sample: Sample) -> tuple[Genotypes, Spectrum]:
    data = sample.draw()
    return data, spectrum(data)


@lru_cache(2)
def _examine(sample: Sample) -> Examination:
    return examine(_simulate(sample)[0])


def _drift_fit(data: Genotypes, axes: Spectrum, question: Question) -> DriftFit:
    most = {"max_leaves": FLAWED_LEAVES} if question.sample.flaws else {}
    return fit_drift(prepare_drift(data, axes=axes), start=question.start, penalty=question.penalty, **most)


def _quick_pass(data: Genotypes, axes: Spectrum, question: Question) -> Ancestry:
    fits = fit_quickly(Plan(data, question.options(final=False)), axes)
    evidence = replace(fits.evidence, noise=0.0)  # a quick pick's doubt goes in `close`
    ancestry = _ancestry(data, question.sample, fits, evidence, apply_criteria(evidence, None), None)
    *_, second, first = sorted(ancestry.selection.delta_k.values.values())
    return replace(ancestry, predicted=_predicted_gains(data, question), close=first - second < margin_of_error(fits))


def _final_pass(data: Genotypes, axes: Spectrum, examination: Examination, question: Question) -> Ancestry:
    plan = make_plan(data, examination, question.options(final=True))
    fits = fit_all(plan, axes)
    judged = judge(plan, examination, fits)
    selection = apply_criteria(fits.evidence, examination)
    return replace(
        _ancestry(data, question.sample, judged.fits, fits.evidence, selection, (examination, judged.answer)),
        predicted=_predicted_gains(data, question),
        flawless=_without_flaws(question).selection if question.sample.flaws else None,
    )


def _without_flaws(question: Question) -> Ancestry:
    """The final pass on the flawless sample. It is the same for every value of the flaws, so it is mostly cached."""
    flawless_question = question._replace(sample=question.sample.flawless)

    def compute() -> Ancestry:
        data = flawless_question.sample.draw()
        return _final_pass(data, spectrum(data), examine(data), flawless_question)

    return cache.get(flawless_question.key(True), compute)


def _predicted_gains(data: Genotypes, question: Question) -> Mapping[int, float] | None:
    """Each K's gain in log-likelihood by theory. None for flawed samples and for the three histories.

    The theory describes fits that merge whole populations, and the fits of those samples do not.
    """
    if question.sample.flaws or question.sample.is_a_history or (ideal := theory.ideal_gains(data)) is None:
        return None
    return theory.predicted_gains(ideal, question.kmax, data.n_samples, data.n_snps)


def _structure_pass(
    data: Genotypes,
    axes: Spectrum,
    examination: Examination,
    question: Question,
    watch: Callable[[Ancestry], object] | None,
) -> Ancestry:
    truth, plan = _landmarks(data, question.sample), make_plan(data, examination, question.options(final=True))

    def summarise(runs: StructureRuns, finished: bool) -> Ancestry:
        sampling = Sampling.of(runs, plan.rows, as_choice(examination.count))
        fits = _numbered(sampling.fits(), truth)
        # Beside Evanno's ΔK, the unnormalised one is its numerator: the second difference of the chains' means.
        unnormalised = delta(Evidence({k: [each.mean] for k, each in runs.evidence.replicates.items()}))
        selection = apply_criteria(runs.evidence, examination, delta=unnormalised)
        final = (examination, judge(plan, examination, fits).answer) if finished else None
        return replace(
            _ancestry(data, question.sample, fits, runs.evidence, selection, final),
            chains={k: fit.logliks for k, fit in fits.items()},
            unsettled=len(sampling.convergence.unsettled),
        )

    def show_estimates(runs: StructureRuns) -> None:
        if watch and len(runs.chains) == question.kmax * CHAINS:
            watch(summarise(runs, finished=False))

    return summarise(run_chains(plan, axes, watch=show_estimates), finished=True)


def _landmarks(data: Genotypes, sample: Sample) -> NDArray[np.float64]:
    """The ancestry that clusters are matched to for their colours. In a landscape it is the side of the barrier."""
    if data.truth:
        return data.truth.landmarks
    assert data.coordinates
    is_east = data.coordinates.xy[:, 0] > habitat(sample.sites, sample.seed).barrier_x
    return np.column_stack([~is_east, is_east]).astype(float)


def _numbered(fits: Mapping[int, Fit], landmarks: NDArray[np.float64]) -> dict[int, Fit]:
    """The fits, with each cluster numbered after the true ancestry that it matches, so that it gets that colour."""
    numbers = number_clusters({k: fit.q for k, fit in fits.items()}, landmarks)
    return {k: replace(fit, clusters=tuple(numbers[k].tolist())) for k, fit in fits.items()}


def _ancestry(
    data: Genotypes,
    sample: Sample,
    fits: Mapping[int, Fit],
    evidence: Evidence,
    selection: Selection,
    final: tuple[Examination, SupportedK] | None,
) -> Ancestry:
    """Gather what the page shows of a pass.

    `final` has the final pass's checks and answer. Without them the tree is a rough one, and nothing else is tested.
    """
    assert data.labels and evidence.size
    examination, supported = final or (None, None)
    tree = mixture = mapped = None
    if truth := data.truth:
        labels, true_q, true_k, family = data.labels, truth.q, truth.k, truth.family
        colours = (zone_colours if truth.scenario.continuous else group_colours)(truth.scenario)
        picked = {k for name in CRITERIA_WITH_BARS if (k := selection.picks[name])}
        rows = {k: describe_row(data, fits[k].q, sample.shallow) for k in picked}
    else:
        true_q, true_k, family = _landmarks(data, sample), None, np.full(data.n_samples, -1)
        labels, colours, rows = tuple(list(SIDES)[side] for side in true_q.argmax(1)), SIDES, {}
        fits = _numbered(fits, true_q)
        geography = judge_steps(data, fits, supported, examination) if examination and supported else None
        mapped = Mapped(map_fit(data, fits[MAPPED_K], habitat(sample.sites, sample.seed), sample.barrier), geography)
    if true_k and true_k >= 3:
        tree_data = keep(data, examination) if examination else None
        tree = estimate_tree(data, fits[true_k], tree_data, supported.k if supported else None)
        mixture = examine_mixture(tree_data, fits[BARS_K].q) if tree_data and sample.is_a_history else None
    return Ancestry(
        line_up(data.samples, labels, colours=colours),
        labels,
        true_q,
        true_k,
        family,
        missing_shares(data),
        {k: fit.q for k, fit in fits.items()},
        {k: fit.clusters for k, fit in fits.items()},
        selection,
        rows,
        theory.noise_floor(*evidence.size[:2]),
        all(fit.converged for fit in fits.values()),
        supported=supported,
        tree=tree,
        mixture=mixture,
        mapped=mapped,
    )
