"""What the Drift page computes: a pure function of its settings, cached for all visitors."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from whichk.app.figures.groups import Lineup, line_up
from whichk.app.figures.tree import Tree, group_colours, implied
from whichk.app.server.jobs import cache
from whichk.app.server.settings import RAMPS, DriftSettings
from whichk.core.drift import DriftData, DriftFit, describe_fit, fit_drift, implied_tree, prepare_drift
from whichk.core.gaussian import gaussian_scenario, simulate_gaussian
from whichk.core.runtime.scheduler import progress, spread

SIDES = "ab"


class Problem(NamedTuple):
    """The arguments of `simulate_gaussian`."""

    scenario: str
    mix: float
    noise: float
    group_size: int
    n_features: int
    seed: int


class Recipe(NamedTuple):
    """How one of the two fits is made: its start, its penalty λ, and the key in `RAMPS` of how λ is applied."""

    start: str
    penalty: float
    ramp: str

    @property
    def penalties(self) -> tuple[float, ...]:
        return tuple(self.penalty * multiple for multiple in RAMPS[self.ramp][1]) if self.penalty else (0.0,)


@dataclass(frozen=True, eq=False)
class Outcome:
    fit: DriftFit
    lineup: Lineup
    sentences: tuple[str, ...]
    tree: Tree | None
    lost_tree: bool  # whether a penalty has left no tree, or emptied a branch


def wanted(settings: DriftSettings) -> tuple[Problem, list[Recipe]]:
    """The data and the two fits that the settings ask for."""
    recipes = [Recipe(*(getattr(settings, f"{name}_{side}") for name in Recipe._fields)) for side in SIDES]
    return Problem(
        settings.problem,
        settings.admixture,
        settings.noise,
        settings.group_size,
        settings.features,
        settings.drift_seed,
    ), recipes


def outcomes(problem: Problem, recipes: list[Recipe]) -> list[Outcome]:
    """The fit of the problem's data by each recipe, from the cache where possible."""
    keys = [(problem, recipe.start, recipe.penalties) for recipe in recipes]
    by_key = {key: cache.find(key) for key in keys}
    if missing := [key for key, outcome in by_key.items() if outcome is None]:
        data = _prepare(problem)
        by_key |= zip(missing, spread(lambda key: cache.keep(key, _fit(data, *key)), missing), strict=True)
    return [by_key[key] for key in keys]


@lru_cache(2)  # the data keep their random draws for the next noise or admixture; the largest takes 180 MB
def _prepare(problem: Problem) -> DriftData:
    progress("Simulating")
    data = prepare_drift(simulate_gaussian(**problem._asdict()))
    _ = data.axes  # compute the eigenvectors now, or both fits' threads would do so
    return data


def _fit(data: DriftData, problem: Problem, start: str, penalties: tuple[float, ...]) -> Outcome:
    assert data.labels
    fit = fit_drift(data, start=start, penalty=penalties)
    colours = group_colours(gaussian_scenario(problem.scenario, mix=problem.mix))
    lineup = line_up([f"{label}{i + 1}" for i, label in enumerate(data.labels)], data.labels, colours=colours)
    tree = implied_tree(fit, data.labels)
    lost_tree = any(penalties) and (tree is None or bool(fit.empty.any()))
    return Outcome(fit, lineup, describe_fit(fit, data.labels), implied(tree, lineup), lost_tree)


def compare(first: DriftFit, second: DriftFit) -> str:
    """The page's headline, which compares the two fits' ELBOs."""
    if first.penalty != second.penalty:
        return f"With λ = {first.penalty:g} and λ = {second.penalty:g}, the two ELBOs cannot be compared."
    lead = second.elbo - first.elbo
    if abs(lead) < 2:
        is_printed_alike = f"{first.elbo:.1f}" == f"{second.elbo:.1f}"
        return f"Both fits reach {'' if is_printed_alike else 'nearly '}the same ELBO."
    return f"Fit {2 if lead > 0 else 1} is better: its ELBO is {abs(lead):,.0f} higher."
