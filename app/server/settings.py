"""Everything that a link can set. Each parameter's name is its name in the URL."""

from collections.abc import Mapping
from typing import Any

import param

from whichk.app.server.limits import L_RANGE, N_RANGE
from whichk.app.server.link import Log, LogInteger, Numbers, Settings, Words
from whichk.app.server.phase_settings import PhaseSettings as PhaseSettings
from whichk.core.analysis.options import LEAST_KMAX, SPECS, Options
from whichk.core.choose import CRITERIA
from whichk.core.drift import STARTS
from whichk.core.gaussian import GAUSSIAN_SCENARIOS
from whichk.core.simulation.scenario import SCENARIOS, make_scenario
from whichk.core.theory import F_ROOT_RANGE, F_SUB_RANGE

PAGES = {"explore": "Explore", "phase": "Phase boundary", "drift": "Drift", "data": "Your data"}
CRITERION_TITLES = {name: criterion.title for name, criterion in CRITERIA.items()}
# Explore's verdict and marks compare each pick with the true K, so it offers the scenarios that have one.
EXPLORED = {name: title for name, title in SCENARIOS.items() if make_scenario(name, f_root=0.1, f_sub=0.1).true_k}

# How the penalty is applied, as multiples of λ.
RAMPS = {
    "direct": ("λ at once", (1,)),
    "up": ("Ramp: λ/10, then λ", (0.1, 1)),
    "release": ("Ramp, then remove: λ/10, λ, 0", (0.1, 1, 0)),
    "late": ("Unpenalised first: 0, then λ", (0, 1)),
}


def choice(titles: Mapping[Any, str], default: object, label: str, doc: str = "") -> param.Selector:
    return param.Selector(
        default=default, objects={title: value for value, title in titles.items()}, label=label, doc=doc
    )


def shared(name: str, default: int, doc: str) -> param.Integer:
    """A whole-number option of the analysis, within the range that is commonly wanted."""
    bounds: Any = SPECS[name].slider or SPECS[name].bounds
    return param.Integer(default=default, bounds=bounds, label=SPECS[name].label, doc=doc)


def penalty(doc: str = "") -> param.Number:
    return param.Number(default=0.0, bounds=(0, 100), softbounds=(0, 20), step=0.5, label="Penalty λ", doc=doc)


def ramp() -> param.Selector:
    return choice({name: title for name, (title, _) in RAMPS.items()}, "direct", "Path of λ")


class ExploreSettings(Settings):
    scenario = choice(EXPLORED, "nested", "Scenario")
    f_root = Log(default=0.08, bounds=F_ROOT_RANGE, label="F_root", doc="Drift that the sisters share")
    f_sub = Log(default=0.05, bounds=F_SUB_RANGE, label="F_sub", doc="Drift of each sister since they split")
    n = param.Integer(default=150, bounds=N_RANGE, step=3, label="N", doc="Individuals, in all groups together")
    l = LogInteger(default=2000, bounds=L_RANGE, label="L", doc="Unlinked SNPs")  # noqa: E741
    kmax = shared("kmax", LEAST_KMAX, "Most clusters fitted; ΔK cannot pick it")
    seed = shared("seed", Options.seed, "The same seed gives the same sample")
    ploidy = choice({2: "Diploid", 1: "Haploid"}, 2, "Ploidy")
    restarts = shared("restarts", Options.restarts, "Starts per K that are run to the end")
    sizes = Numbers((), bounds=(0.01, 1000), most=4, label="Group sizes", doc="Relative, such as 4,1,1; empty is equal")
    mix = param.Number(default=0.5, bounds=(0, 1), step=0.05, label="Mix", doc="The admixed group's share from Pop 1")
    start = choice(STARTS, "tree", "Drift start")
    penalty = penalty("Pushes the drift factors to be orthogonal")
    curve = choice(CRITERION_TITLES, "delta", "Curve")


class DriftSettings(Settings):
    problem = choice(GAUSSIAN_SCENARIOS, "pair", "Scenario")
    admixture = param.Number(
        default=0.5, bounds=(0, 1), step=0.05, label="Admixture", doc="C's share from A, or E's from B"
    )
    noise = Log(default=0.1, bounds=(0.01, 10), label="Noise", doc="Its standard deviation")
    group_size = param.Integer(default=60, bounds=(2, 200), label="Group size", doc="Individuals in each group")
    features = LogInteger(default=10_000, bounds=(100, 20_000), label="Features", doc="Columns of the data")
    drift_seed = param.Integer(default=666, bounds=(0, 2**32 - 1), label="Seed", doc="666 gives the published data")
    start_a = choice(STARTS, "greedy", "Start")
    penalty_a = penalty()
    ramp_a = ramp()
    start_b = choice(STARTS, "tree", "Start")
    penalty_b = penalty()
    ramp_b = ramp()


PARTS = (
    "tabs",
    "sidebar",
    "more",
    "buttons",
    "criteria",
    "curves",
    "gain",
    "map",
    "bars",
    "factors",
    "plane",
    "boundaries",
)


class ViewSettings(Settings):
    page = choice(PAGES, "explore", "Page")
    lesson = param.String(default="")
    theme = choice({"light": "Light", "dark": "Dark"}, "light", "Theme")
    present = param.Boolean(default=False)
    hide = Words(default=[], objects=[*PARTS, *ExploreSettings.names(), *PhaseSettings.names(), *DriftSettings.names()])
