"""Everything that a link can set. Each parameter's name is its name in the URL."""

from collections.abc import Mapping
from typing import Any

import param

from whichk.app.server.link import Log, LogInteger, Numbers, Settings, Words, plain
from whichk.app.server.phase_settings import PhaseSettings as PhaseSettings
from whichk.core.choose import CRITERIA
from whichk.core.drift import STARTS
from whichk.core.gaussian import GAUSSIAN_SCENARIOS
from whichk.core.options import LEAST_KMAX, SPECS, Options
from whichk.core.simulation.settings import MICROSATELLITE_SLIDER, SCENARIOS, SETTINGS, USUAL_LOCI

PAGES = {"explore": "Explore", "phase": "Phase boundary", "drift": "Drift", "data": "Your data"}
CRITERION_TITLES = {name: criterion.title for name, criterion in CRITERIA.items()}
# The curve of the unnormalised Δ(K) under either model. The curve "delta" is Evanno's ΔK if the model is STRUCTURE's.
UNNORMALISED = "bend"
UNNORMALISED_TITLE = "Unnormalised Δ(K)"
LANDSCAPE = "landscape"  # Explore's one scenario that is no tree of populations
FULL_DEPTH = 30.0  # reads at a SNP. Hardly a call would be wrong, so Explore then takes the true genotypes

# How the penalty is applied, as multiples of λ.
RAMPS = {
    "direct": ("λ at once", (1,)),
    "up": ("Ramp: λ/10, then λ", (0.1, 1)),
    "release": ("Ramp, then remove: λ/10, λ, 0", (0.1, 1, 0)),
    "late": ("Unpenalised first: 0, then λ", (0, 1)),
}


def choice(titles: Mapping[Any, str], default: object, label: str, doc: str = "") -> param.Selector:
    """A drop-down list. `titles` has each value's title."""
    return param.Selector(
        default=default, objects={title: value for value, title in titles.items()}, label=label, doc=doc
    )


def option_slider(name: str, default: int, doc: str) -> param.Integer:
    """The slider of one of the analysis's whole-number options, over the range that is commonly wanted."""
    bounds: Any = SPECS[name].slider or SPECS[name].bounds
    return param.Integer(default=default, bounds=bounds, label=SPECS[name].label, doc=doc)


def penalty(doc: str = "") -> param.Number:
    return param.Number(default=0.0, bounds=(0, 100), softbounds=(0, 20), step=0.5, label="Penalty λ", doc=doc)


def ramp() -> param.Selector:
    return choice({name: title for name, (title, _) in RAMPS.items()}, "direct", "Path of λ")


def simulated(name: str, doc: str = "", kind: Any = param.Number, **changes: Any) -> Any:
    """The control of one of the simulation's settings: a drop-down list, or a slider of this `kind`."""
    spec = SETTINGS[name]
    if spec.choices:
        return choice(spec.choices, spec.default, spec.label, doc)
    return kind(**{"default": spec.default, "bounds": spec.slider, "label": spec.label, "doc": doc} | changes)


class ExploreSettings(Settings):
    scenario = choice(SCENARIOS | {LANDSCAPE: "Landscape with a barrier"}, SETTINGS["scenario"].default, "Scenario")
    f_root = simulated("f_root", "Drift that the sisters share", Log)
    f_sub = simulated("f_sub", "Drift of each sister since they split", Log)
    barrier = Log(default=1.0, bounds=(1, 30), label="Barrier", doc="Multiplies F_ST across it; 1 is none")
    neighbours = Log(default=0.01, bounds=(0.001, 0.03), label="Neighbours' F_ST", doc="Between evenly spaced sites")
    sites = choice({"even": "Evenly spaced", "patchy": "In patches"}, "even", "Sites")
    n = simulated("n_samples", "Individuals, in all groups together", param.Integer, step=3)
    l = simulated("n_snps", "SNPs", LogInteger, default=USUAL_LOCI["snps"])  # noqa: E741
    loci = simulated(
        "n_snps", "Microsatellites", param.Integer, default=USUAL_LOCI["microsatellites"], bounds=MICROSATELLITE_SLIDER
    )
    linkage = simulated("linkage", "At 1, runs of 100 SNPs never recombine", step=0.01)
    relatives = simulated("relatives", "Share of the sample with siblings in it", step=0.02)
    missing = simulated("missing", "Share of calls lost, by depth and library", step=0.01)
    depth = Log(
        default=FULL_DEPTH,
        bounds=(0.5, FULL_DEPTH),
        label="Depth",
        doc=f"Reads per SNP in each group's last third; the rest have {FULL_DEPTH:g}",
    )
    reads = choice({"calls": "Called genotypes", "likelihoods": "Genotype likelihoods"}, "calls", "Low depth gives")
    markers = simulated("markers")
    model = choice(SPECS["model"].choices or {}, "admixture", "Model", "Only STRUCTURE's chains give Evanno's ΔK")
    kmax = option_slider("kmax", LEAST_KMAX, "Most clusters fitted; ΔK cannot pick it")
    seed = option_slider("seed", Options.seed, "The same seed gives the same sample")
    ploidy = simulated("ploidy")
    restarts = option_slider("restarts", Options.restarts, "Starts per K that go on after a brief try")
    sizes = Numbers((), bounds=(0.01, 1000), most=4, label="Group sizes", doc="Relative, such as 4,1,1; empty is equal")
    mix = simulated("mix", "The admixed group's share from Pop 1", step=0.05)
    start = choice(STARTS, "tree", "Drift start")
    penalty = penalty("Pushes the drift factors to be orthogonal")
    curve = choice(CRITERION_TITLES | {UNNORMALISED: UNNORMALISED_TITLE}, "delta", "Curve")

    def texts(self) -> dict[str, str]:
        return self._with_one_l(super().texts())

    def default_texts(self) -> dict[str, str]:
        return self._with_one_l(super().default_texts())

    def _with_one_l(self, texts: dict[str, str]) -> dict[str, str]:
        """The texts with one key `l` for the number of loci. SNPs and microsatellites each have a slider for it."""
        unused = "loci" if self.markers == "snps" else "l"
        return {"l" if name == "loci" else name: text for name, text in texts.items() if name != unused}

    def load(self, query: Mapping[str, str], *, reset: bool = False) -> list[str]:
        if plain(query.get("markers", "" if reset else self.markers)) == "microsatellites":
            query = {"loci" if name == "l" else name: text for name, text in query.items()}
        return super().load(query, reset=reset)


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


# The parts of a page that a link can hide with `hide=`, besides single controls.
PARTS = (
    "tabs",
    "sidebar",
    "more",
    "flaws",
    "buttons",
    "criteria",
    "curves",
    "gain",
    "map",
    "bars",
    "factors",
    "estimate",
    "evidence",
    "plane",
    "boundaries",
)


class ViewSettings(Settings):
    page = choice(PAGES, "explore", "Page")
    lesson = param.String(default="")
    theme = choice({"system": "System", "light": "Light", "dark": "Dark"}, "system", "Theme")
    present = param.Boolean(default=False)
    hide = Words(default=[], objects=[*PARTS, *ExploreSettings.names(), *PhaseSettings.names(), *DriftSettings.names()])
