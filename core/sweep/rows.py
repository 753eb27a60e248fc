"""Fit one data set of a sweep, and keep its row: each criterion's pick."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache

from whichk.core.analysis.fitting import fit_all, run_chains
from whichk.core.analysis.judging import apply_criteria
from whichk.core.analysis.plan import make_plan
from whichk.core.answer.count import examine
from whichk.core.choose import CRITERIA, Evidence
from whichk.core.choose.likelihood import delta, evanno
from whichk.core.data.spectrum import spectrum
from whichk.core.errors import InputError
from whichk.core.options import Options
from whichk.core.runtime.scheduler import working
from whichk.core.simulation.draws import simulate
from whichk.core.simulation.scenario import make_scenario
from whichk.core.structure.convergence import judge_convergence
from whichk.core.sweep.design import DELTA_K, Design, Sampler, Setting

# With STRUCTURE's model a row has two more picks: Evanno's ΔK without the unsettled chains, and the paper's ΔK on
# maximum-likelihood fits. They show how much the chains' convergence and the sampler itself change ΔK.
SAMPLER_PICKS = {"evanno_settled": "Evanno's, settled chains", "delta_ml": "Maximum-likelihood ΔK"}


@dataclass(frozen=True, slots=True)
class Row:
    """One data set's picks. None is "no pick"; a criterion that was never applied to it has no entry."""

    setting: Setting
    picks: Mapping[str, int | None]
    reasons: Mapping[str, str] = field(default_factory=dict, compare=False)  # why a pick is None; not in sweep.csv

    @property
    def is_whole(self) -> bool:
        """Whether every criterion has been applied to the data set."""
        return CRITERIA.keys() <= self.picks.keys()


@cache
def true_k(scenario: str) -> int | None:
    return make_scenario(scenario, f_root=0.1, f_sub=0.1).true_k


def titles(design: Design | None = None) -> dict[str, str]:
    """The title of each criterion that the design's rows have a pick for, by its name."""
    usual = {name: each.title for name, each in CRITERIA.items()}
    return usual | {"delta": "Unnormalised Δ(K)"} | SAMPLER_PICKS if design and design.sampler else usual


def checked_criterion(design: Design, name: str) -> str:
    if (criterion := design.criterion(name)) not in titles(design):
        raise InputError(f"The criterion must be one of {', '.join([DELTA_K, *titles(design)])}, not {name!r}.")
    return criterion


def merged(rows: Iterable[Row]) -> list[Row]:
    """One row for each setting. A later row fills in what an earlier one lacks, and changes none of its picks."""
    by_setting: dict[Setting, Row] = {}
    for row in rows:
        first = by_setting.setdefault(row.setting, row)
        if first is not row:
            by_setting[row.setting] = Row(row.setting, {**row.picks, **first.picks}, {**row.reasons, **first.reasons})
    return list(by_setting.values())


def fit_setting(setting: Setting, kmax: int, restarts: int, cv: int, sampler: Sampler | None = None) -> Row:
    """Simulate one data set and fit it with nothing set aside, to measure what its flaws do to each criterion."""
    chains = sampler._asdict() if sampler else {}
    options = Options(kmax=kmax, seed=setting.seed, as_is=True, restarts=restarts, cv=0 if sampler else cv, **chains)
    with working(threads=1):
        data = simulate(**setting._asdict())
        examination = examine(data)
        plan = make_plan(data, examination, options)
        axes = spectrum(plan.part)
        fits = fit_all(plan, axes)
        if sampler:
            runs = run_chains(plan, axes)
            unsettled = judge_convergence(runs).unsettled
            settled = Evidence(runs.by_k(lambda run: None if run.name in unsettled else run.loglik), sampled=True)
            choices = dict(apply_criteria(runs.evidence, examination).choices)
            choices |= {"evanno_settled": evanno(settled), "delta_ml": delta(fits.evidence)}
        else:
            choices = dict(apply_criteria(fits.evidence, examination).choices)
    reasons = {name: choice.reason for name, choice in choices.items() if choice.pick is None}
    return Row(setting, {name: choice.pick for name, choice in choices.items()}, reasons)
