"""What a link can set on the Phase boundary page, and the sweep that it stands for."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple, Self

import param
from param.parameterized import batch_call_watchers

from whichk.app.server.limits import L_RANGE, N_RANGE
from whichk.app.server.link import Log, LogInteger, Numbers, Settings
from whichk.core.errors import InputError
from whichk.core.options import SPECS
from whichk.core.simulation.settings import CHOICES, FLAWS, MICROSATELLITE_SLIDER, NUMBERS, USUAL_LOCI
from whichk.core.sweep.axes import AXES, F_SUB_RANGE, POINTS, ratio_grid, spaced, usual_span
from whichk.core.sweep.design import (
    DELTA_K,
    LEAST_BUDGET,
    PAPER_F_SUBS,
    PAPER_RATIOS,
    POWER,
    POWER_AXES,
    POWER_CRITERION,
    Design,
)
from whichk.core.sweep.rows import SAMPLER_PICKS, titles

VIEWS = {"paper": "The paper's Figure 2", "map": "Any two settings", "power": "Power: the N and L it takes"}
CRITERION_TITLES = {DELTA_K: "ΔK"} | titles() | {"delta": "Unnormalised Δ(K)"} | SAMPLER_PICKS
AXIS_TITLES = {name: axis.label for name, axis in AXES.items()}
FIXED_CONTROLS = {name: f"sweep_{name}" for name in AXES} | {"n_samples": "sweep_n", "n_snps": "sweep_l"}
RANGE_HELP = "From, to; empty is the usual range"


def _one_of(label: str, options: Mapping[Any, str] | None, default: object, doc: str = "") -> param.Selector:
    """A drop-down list. `options` has each value's title."""
    objects = {title: value for value, title in (options or {}).items()}
    return param.Selector(default=default, objects=objects, label=label, doc=doc)


def _fixed_setting(name: str) -> param.Parameter:
    """The control of a simulation's setting, for when the sweep holds it fixed."""
    if spec := CHOICES.get(name):
        return _one_of(spec.label, spec.choices, spec.default)
    spec = NUMBERS[name]
    common = {"default": spec.default, "bounds": spec.slider, "label": spec.label, "doc": ""}
    return Log(**common) if AXES[name].log else param.Number(step=0.05, **common)


class _AxesSnapshot(NamedTuple):
    """The axes and default criterion at one moment, kept to tell what the next change of a setting has altered."""

    x_axis: str
    y_axis: str
    quantities: tuple[str, ...]  # what the axes measure; L counts as another quantity for each kind of marker
    usual_criterion: str

    @classmethod
    def of(cls, settings: "PhaseSettings") -> Self:
        quantities = tuple(settings.sweep_markers if name == "n_snps" else name for name in settings.axes())
        return cls(settings.x_axis, settings.y_axis, quantities, settings.usual_criterion)


class PhaseSettings(Settings):
    view = _one_of("View", VIEWS, "paper")
    criterion = _one_of("Criterion", CRITERION_TITLES, DELTA_K)
    side_by_side = param.Boolean(default=False, label="All criteria side by side", doc="")
    adaptive = param.Boolean(
        default=False,
        label="Adaptive",
        doc=f"Seeks the boundaries with a third of the fits, and at least {LEAST_BUDGET} on a line",
    )

    f_subs = Numbers(PAPER_F_SUBS, bounds=F_SUB_RANGE, most=6, label="F_sub values", doc="Up to six")
    ratios = param.Integer(
        default=len(PAPER_RATIOS), bounds=(5, 65), label="Ratios", doc="For each F_sub; half lie near 3/4"
    )
    ratio_min = Log(default=PAPER_RATIOS[0], bounds=(0.01, 0.5), label="Lowest ratio")
    ratio_max = Log(default=PAPER_RATIOS[-1], bounds=(1, 20), label="Highest ratio")
    replicates = param.Integer(
        default=Design.replicates, bounds=(1, 20), label="Replicates", doc="Data sets at each point"
    )

    x_axis = _one_of("Across", AXIS_TITLES, "ratio")
    y_axis = _one_of("Up", AXIS_TITLES, "f_sub")
    x_range = Numbers((), bounds=(0, L_RANGE[1]), most=2, label="Range across", doc=RANGE_HELP)
    y_range = Numbers((), bounds=(0, L_RANGE[1]), most=2, label="Range up", doc=RANGE_HELP)
    points = param.Integer(default=POINTS, bounds=(3, 15), label="Points", doc="Along each axis")
    per_cell = param.Integer(default=POWER["replicates"], bounds=(1, 20), label="Data sets per cell", doc="")

    sweep_n = param.Integer(
        default=NUMBERS["n_samples"].default, bounds=N_RANGE, step=3, label="N", doc="Individuals in each data set"
    )
    sweep_l = LogInteger(default=USUAL_LOCI["snps"], bounds=L_RANGE, label="L", doc="SNPs in each data set")
    sweep_loci = LogInteger(
        default=USUAL_LOCI["microsatellites"], bounds=MICROSATELLITE_SLIDER, label="Loci", doc="In each data set"
    )
    sweep_f_root, sweep_f_sub, sweep_mix = _fixed_setting("f_root"), _fixed_setting("f_sub"), _fixed_setting("mix")
    sweep_linkage, sweep_relatives, sweep_missing = map(_fixed_setting, FLAWS)
    sweep_scenario, sweep_markers, sweep_ploidy = (
        _fixed_setting("scenario"),
        _fixed_setting("markers"),
        _fixed_setting("ploidy"),
    )
    sweep_model = _one_of("Model", SPECS["model"].choices, Design.model)
    sweep_kmax = param.Integer(default=Design.kmax, bounds=SPECS["kmax"].slider, label="Kmax")
    sweep_restarts = param.Integer(default=Design.restarts, bounds=SPECS["restarts"].slider, label="Restarts")
    sweep_chains = param.Integer(default=Design.chains, bounds=SPECS["replicates"].slider, label="Chains")
    sweep_burnin = LogInteger(default=Design.burnin, bounds=(100, 100_000), label="Burn-in")
    sweep_steps = LogInteger(default=Design.steps, bounds=(100, 100_000), label="Steps")
    sweep_cv = param.Boolean(default=bool(Design.cv), label="Cross-validate")
    sweep_seed = param.Integer(default=Design.seed, bounds=(0, None), label="Seed")

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)
        self._before = _AxesSnapshot.of(self)
        self.param.watch(self._control_changed, ["view", "x_axis", "y_axis", "sweep_model", "sweep_markers"])

    @property
    def is_sampled(self) -> bool:
        """Whether the sweep runs STRUCTURE's chains."""
        return self.view != "paper" and self.sweep_model == "structure"

    @property
    def usual_criterion(self) -> str:
        return POWER_CRITERION if self.view == "power" else DELTA_K

    def offered(self, name: str) -> dict[str, Any]:
        unavailable = SAMPLER_PICKS if name == "criterion" and not self.is_sampled else ()
        return {title: value for title, value in super().offered(name).items() if value not in unavailable}

    def query(self, implied: Mapping[str, str] | None = None) -> dict[str, str]:
        return super().query({"criterion": self.usual_criterion, **(implied or {})})

    def load(self, query: Mapping[str, str], *, reset: bool = False) -> list[str]:
        with batch_call_watchers(self):
            complaints = super().load(query, reset=reset)
            if reset and "criterion" not in query:
                self.criterion = self.usual_criterion
            if "criterion" in query and self.criterion not in self.offered("criterion").values():
                complaints.append(
                    f"In this link, “{CRITERION_TITLES[self.criterion]}” needs STRUCTURE's model. The default is used."
                )
            self._keep_consistent(self.names() if reset else query)
        return complaints

    def _control_changed(self, *events: Any) -> None:
        if _AxesSnapshot.of(self) != self._before or self.criterion not in self.offered("criterion").values():
            self._keep_consistent([event.name for event in events])

    def _keep_consistent(self, chosen: Collection[str]) -> None:
        """Adjust the other settings to the ones that were just `chosen`: the axes, their ranges and the criterion."""
        before, changes = self._before, dict[str, Any]()
        axes_clash = self.x_axis == self.y_axis or {self.x_axis, self.y_axis} == {"ratio", "f_root"}
        if axes_clash and ("x_axis" in chosen) != ("y_axis" in chosen):
            # One axis has taken the other's setting, so the two axes swap their settings.
            changes |= {"y_axis": before.x_axis} if "x_axis" in chosen else {"x_axis": before.y_axis}
        was_usual = self.criterion == before.usual_criterion and "criterion" not in chosen
        if was_usual or self.criterion not in self.offered("criterion").values():
            changes["criterion"] = self.usual_criterion
        with batch_call_watchers(self):
            self.param.update(**changes)
            self._before = _AxesSnapshot.of(self)
            # A range belongs to the quantity that it was typed for, and moves with it from one axis to the other.
            typed = dict(zip(before.quantities, (self.x_range, self.y_range), strict=True))
            for name, quantity in zip(("x_range", "y_range"), self._before.quantities, strict=True):
                if name not in chosen and self._before.quantities != before.quantities:
                    setattr(self, name, typed.get(quantity, ()))

    def axes(self) -> tuple[str, ...]:
        """The names of the simulation's settings along x and y."""
        return POWER_AXES if self.view == "power" else (self.x_axis, self.y_axis)

    def held(self) -> dict[str, str]:
        """The name of the control of each numeric setting that the map holds fixed."""
        snps, axes = self.sweep_markers == "snps", self.axes()
        unused = {
            "ratio": True,
            "f_root": "ratio" in axes,
            "mix": self.sweep_scenario != "admixed",
            "linkage": not snps,
        }
        controls = FIXED_CONTROLS if snps else FIXED_CONTROLS | {"n_snps": "sweep_loci"}
        return {name: control for name, control in controls.items() if name not in axes and not unused.get(name)}

    def in_use(self) -> set[str]:
        """The names of the settings that affect the present view. The page shows only their controls."""
        used = {"view", "criterion", "side_by_side", "sweep_seed", "sweep_kmax"}
        used |= {"adaptive"} if self.view != "power" else set()
        if self.view == "paper":
            used |= {"f_subs", "ratios", "ratio_min", "ratio_max", "replicates", "sweep_n", "sweep_l"}
        else:
            used |= {"x_range", "y_range", "points", "per_cell", "sweep_model", *self.held().values()}
            used |= {f"sweep_{name}" for name in CHOICES} | ({"x_axis", "y_axis"} if self.view == "map" else set())
        return used | (
            {"sweep_chains", "sweep_burnin", "sweep_steps"} if self.is_sampled else {"sweep_cv", "sweep_restarts"}
        )

    def design(self) -> Design:
        """The sweep that the settings describe. Raises InputError for a range that cannot be swept."""
        used = self.in_use()
        same_in_design = (*CHOICES, "model", "seed", "kmax", "restarts", "chains", "burnin", "steps")
        fields = {name: getattr(self, f"sweep_{name}") for name in same_in_design if f"sweep_{name}" in used}
        fields["cv"] = Design.cv * self.sweep_cv
        if self.adaptive and "adaptive" in used:
            fields |= {"adaptive": True, "follow": self.criterion}
        if self.view == "paper":
            ratios = ratio_grid(self.ratios, self.ratio_min, self.ratio_max)
            return Design(self.f_subs, ratios, (self.sweep_n,), (self.sweep_l,), self.replicates, **fields)
        fields |= {AXES[name].field: (getattr(self, control),) for name, control in self.held().items()}
        for name, span in zip(self.axes(), (self.x_range, self.y_range), strict=True):
            fields[AXES[name].field] = spaced(name, self._span(name, span), self.points)
        return Design(axes=self.axes(), replicates=self.per_cell, **fields)

    def _span(self, name: str, span: tuple[float, ...]) -> tuple[float, float]:
        """An axis's range, checked against Explore's sliders so that every data set can be opened there."""
        if not span:
            return usual_span(name, self.sweep_markers)
        loci = (name, self.sweep_markers) == ("n_snps", "microsatellites")
        low, high = (
            (0.01, 20) if name == "ratio" else type(self).param["sweep_loci" if loci else FIXED_CONTROLS[name]].bounds
        )
        if len(span) < 2 or not low <= span[0] < span[1] <= high:
            raise InputError(f"The range of {AXES[name].label} must be two rising numbers from {low:g} to {high:g}.")
        return span[0], span[1]
