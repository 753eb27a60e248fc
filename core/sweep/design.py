"""A sweep's grid, with its defaults. `whichk --help` reads them, so importing this must not load NumPy."""

import itertools
import math
import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

from whichk.core.errors import InputError, whole
from whichk.core.options import SPECS
from whichk.core.simulation.settings import CHOICES, FLAWS, NUMBERS, SCENARIOS, SETTINGS, UNLINKED, USUAL_LOCI
from whichk.core.sweep.axes import AXES, F_ROOT_RANGE, F_SUB_RANGE, ratio_grid, rounded, spaced, usual_span

MAX_DATA_SETS = 1_000_000
TRUE_K = 3  # in the paper's scenario
PAPER_F_SUBS, PAPER_RATIOS, PAPER_AXES = (0.01, 0.05, 0.2), ratio_grid(), ("ratio", "f_sub")
POWER_AXES = ("n_snps", "n_samples")
POWER: dict[str, Any] = {"axes": POWER_AXES, "replicates": 5}  # the defaults of a power analysis
POWER_CRITERION = "held_out"  # shown first in a power analysis, since past ΔK's boundary no N and L make ΔK right
DELTA_K = "delta_k"  # stands for the criterion that "ΔK" means under the design's model
ADAPTIVE_SAVING = 3  # an adaptive sweep takes at most one data set for this many of the full grid's
LEAST_BUDGET = 8  # the data sets that an adaptive sweep may take on a line, however small the grid

Values = Mapping[str, float]  # settings' values, by their names in `AXES`


class Setting(NamedTuple):
    """The arguments of `simulate` for one data set."""

    f_root: float
    f_sub: float
    n_samples: int
    n_snps: int
    seed: int
    mix: float = SETTINGS["mix"].default
    linkage: float = 0.0
    relatives: float = 0.0
    missing: float = 0.0
    scenario: str = SETTINGS["scenario"].default
    markers: str = SETTINGS["markers"].default
    ploidy: int = SETTINGS["ploidy"].default

    @property
    def is_plain(self) -> bool:
        """Whether this is the paper's scenario, with no linkage, relatives or missing calls."""
        return self == Setting(*self[:5])

    def value(self, axis: str) -> float:
        return self.f_root / self.f_sub if axis == "ratio" else getattr(self, axis)


class Sampler(NamedTuple):
    """The settings of STRUCTURE's sampler in a sweep."""

    replicates: int
    burnin: int
    steps: int


@dataclass(frozen=True)
class Design:
    """A grid: every combination of the numeric settings' values. The defaults are the paper's 99 settings.

    `axes` name the two settings that are mapped, x first. An axis without values gets its usual range, and then any
    other setting without values gets the default of `simulate`. F_root is given by `ratios` or by `f_roots`.
    An `adaptive` sweep seeks, on each line along x, the places where the criterion `follow` turns wrong.
    """

    f_subs: tuple[float, ...] = ()
    ratios: tuple[float, ...] = ()
    n_samples: tuple[int, ...] = ()
    n_snps: tuple[int, ...] = ()
    replicates: int = 1
    seed: int = 0
    kmax: int = 5
    restarts: int = 3
    cv: int = 5  # folds, or 0 for none
    _: KW_ONLY
    f_roots: tuple[float, ...] = ()
    mix: tuple[float, ...] = ()
    linkage: tuple[float, ...] = ()
    relatives: tuple[float, ...] = ()
    missing: tuple[float, ...] = ()
    scenario: str = SETTINGS["scenario"].default
    markers: str = SETTINGS["markers"].default
    ploidy: int = SETTINGS["ploidy"].default
    model: str = "admixture"
    chains: int = SPECS["replicates"].default
    burnin: int = 1000
    steps: int = 2000
    axes: tuple[str, ...] = ()
    adaptive: bool = False
    follow: str = DELTA_K

    def __post_init__(self) -> None:
        for name in ("seed", "restarts", "cv", "model", "burnin", "steps"):
            SPECS[name].checked(name, getattr(self, name))
        for name, spec in CHOICES.items():
            spec.checked(name, getattr(self, name))
        whole("chains", self.chains, 2, 200)
        whole("kmax", self.kmax, *map(int, SPECS["kmax"].slider or ()))
        whole("replicates", self.replicates, 1)
        self._fill()
        self._check_values()
        if (count := self.replicates * math.prod(len(self.values(name)) for name in self.names)) > MAX_DATA_SETS:
            raise InputError(f"The grid has {count:,} data sets; the limit is {MAX_DATA_SETS:,}.")
        if not any(self._drifts().values()):
            raise InputError(f"No point of the grid has an F_root from {F_ROOT_RANGE[0]} to {F_ROOT_RANGE[1]}.")
        if self.adaptive and self.scenario == "gradient":
            raise InputError("On a gradient no K is right, so an adaptive sweep has no boundary to seek.")
        if self.adaptive and len(self.values(self.axes[0])) < 2:
            raise InputError(f"An adaptive sweep needs two or more values of {AXES[self.axes[0]].label}, its x axis.")

    def _fill(self) -> None:
        """Choose the axes if none are given, and give every setting without values its default ones."""
        given = {name: values for name, axis in AXES.items() if (values := tuple(getattr(self, axis.field)))}
        axes = tuple(self.axes)
        if not axes:
            given = {"f_sub": PAPER_F_SUBS} | ({} if "f_root" in given else {"ratio": PAPER_RATIOS}) | given
            drifts = ["f_root" if "f_root" in given else "ratio", "f_sub"]
            varied = [name for name in AXES if len(set(given.get(name, ()))) > 1]
            axes = tuple(dict.fromkeys(varied * bool(given.keys() & {"f_root", "mix", *FLAWS}) + drifts))[:2]
        if len(axes) != 2 or not set(axes) <= AXES.keys():
            raise InputError(f"The axes must be two of {', '.join(AXES)}, not {', '.join(axes)}.")
        if axes[0] == axes[1]:
            raise InputError(f"Both axes are {AXES[axes[0]].label}. Choose two different settings.")
        if {"ratio", "f_root"} <= {*given, *axes}:
            raise InputError("F_root is set by its own values or by F_root/F_sub, and not by both.")
        usual = {name: (spec.default or 0.0,) for name, spec in NUMBERS.items()} | {"ratio": ()}
        usual["n_snps"] = (USUAL_LOCI[self.markers],)
        if "ratio" in {*given, *axes}:
            usual["f_root"] = ()
        for name, axis in AXES.items():
            values = given.get(name) or (spaced(name, usual_span(name, self.markers)) if name in axes else usual[name])
            object.__setattr__(self, axis.field, values)
        object.__setattr__(self, "axes", axes)

    def _check_values(self) -> None:
        for n in self.n_samples:
            whole("N", n, max(self.kmax, 6 * (self.scenario == "gradient")))
        for n_snps in self.n_snps:
            whole("L", n_snps, 10 if self.markers == "snps" else 2)
        for name in ("ratio", "f_root"):
            for value in self.values(name):
                if not 0 < value < math.inf:
                    raise InputError(
                        f"{'A ratio' if self.ratios else 'F_root'} must be a positive number, not {value:g}."
                    )
        for f_sub in self.f_subs:
            if not F_SUB_RANGE[0] <= f_sub <= F_SUB_RANGE[1]:
                raise InputError(f"F_sub must be from {F_SUB_RANGE[0]} to {F_SUB_RANGE[1]}, not {f_sub:g}.")
        for name in ("mix", *FLAWS):
            for value in self.values(name):
                NUMBERS[name].checked(AXES[name].label, value)
        if any(self.linkage) and self.markers != "snps":
            raise InputError(UNLINKED)
        if len(self.values("mix")) > 1 and self.scenario != "admixed":
            raise InputError(f"Mix needs a scenario with an admixed group. Choose “{SCENARIOS['admixed']}” (admixed).")

    @property
    def names(self) -> list[str]:
        """The names of the numeric settings. They include either "ratio" or "f_root"."""
        return [name for name, axis in AXES.items() if getattr(self, axis.field)]

    def values(self, name: str) -> list[float]:
        return sorted(set(getattr(self, AXES[name].field)))

    @property
    def sampler(self) -> Sampler | None:
        return Sampler(self.chains, self.burnin, self.steps) if self.model == "structure" else None

    @property
    def fitting(self) -> tuple[int, int, int, Sampler | None]:
        """The settings of the fit: all that a row depends on besides its data set's `Setting`."""
        return self.kmax, self.restarts, self.cv, self.sampler

    def criterion(self, name: str) -> str:
        """The criterion that `name` means: DELTA_K becomes the ΔK that suits the design's model."""
        return name if name != DELTA_K else "evanno" if self.sampler else "delta"

    @property
    def is_plain(self) -> bool:
        """Whether every data set is of the paper's scenario, with no linkage, relatives or missing calls."""
        usual = Setting._field_defaults.items()
        return all(self.values(n) == [value] if n in AXES else getattr(self, n) == value for n, value in usual)

    @property
    def is_papers(self) -> bool:
        """Whether the paper's Figure 2 and its theory apply."""
        return self.axes == PAPER_AXES and self.is_plain and not self.sampler

    def setting(self, values: Values, replicate: int = 0) -> Setting | None:
        """The `Setting` of one replicate at one point of the grid, or None where F_root is out of range.

        Its seed depends only on the design's seed, F_root, F_sub, the axes' values and `replicate`. So adding points to
        a grid changes none of its other data sets.
        """
        numbers: dict[str, Any] = {name: value if AXES[name].whole else float(value) for name, value in values.items()}
        if "ratio" in numbers:
            numbers["f_root"] = rounded(numbers.pop("ratio") * numbers["f_sub"])
        if not F_ROOT_RANGE[0] <= numbers["f_root"] <= F_ROOT_RANGE[1]:
            return None
        seed_names = ["f_root", "f_sub", *(name for name in AXES if name in self.axes and name not in _DRIFTS)]
        key = " ".join([str(self.seed), *(f"{numbers[name]:g}" for name in seed_names)])
        choices = {name: getattr(self, name) for name in CHOICES}
        return Setting(seed=zlib.crc32(key.encode()) // 8 + replicate, **numbers, **choices)

    def _drifts(self) -> dict[tuple[float, float], bool]:
        """Whether each (F_root, F_sub) is in range."""
        roots = self.ratios or self.f_roots
        pairs = ((rounded(root * f_sub) if self.ratios else root, f_sub) for root in roots for f_sub in self.f_subs)
        return {pair: F_ROOT_RANGE[0] <= pair[0] <= F_ROOT_RANGE[1] for pair in pairs}

    def left_out(self) -> list[tuple[float, float]]:
        """The (F_root, F_sub) of the grid's points whose F_root is out of range."""
        return [pair for pair, in_range in self._drifts().items() if not in_range]

    def combinations(self, without: Collection[str]) -> list[dict[str, float]]:
        """Every combination of the values of the settings that are not in `without`.

        Without the x axis these are the sweep's lines, and without both axes they are its maps.
        """
        names = [name for name in self.names if name not in without]
        return [dict(zip(names, each, strict=True)) for each in itertools.product(*map(self.values, names))]

    def place(self, setting: Setting, without: Collection[str]) -> dict[str, float]:
        """Which of `combinations` a data set belongs to. F_root was rounded, so the grid's nearest ratio is taken."""
        values = {name: setting.value(name) for name in self.names if name not in without}
        if "ratio" in values:
            values["ratio"] = min(self.ratios, key=lambda ratio: abs(ratio - values["ratio"]))
        return values

    def settings(self) -> list[Setting]:
        """Every data set of the grid, in an order that covers the x axis coarsely first."""
        x = self.axes[0]
        points = itertools.product(range(self.replicates), coarse_first(self.values(x)), self.combinations([x]))
        return list(
            dict.fromkeys(filter(None, (self.setting(line | {x: at}, replicate) for replicate, at, line in points)))
        )

    def has(self, settings: Collection[Setting]) -> bool:
        """Whether the sweep could have made all `settings`. An adaptive one also goes between the grid's points."""
        if not self.adaptive:
            return set(settings) <= set(self.settings())
        x, lines = self.axes[0], self.combinations(self.axes[:1])
        return all(
            (line := self.place(each, [x])) in lines
            and (first := self.setting(line | {x: each.value(x)})) is not None
            and 0 <= each.seed - first.seed < self.budget
            and each._replace(seed=first.seed) == first
            for each in settings
        )

    @property
    def budget(self) -> int:
        """The most data sets that an adaptive sweep takes on a line."""
        return max(LEAST_BUDGET, len(self.values(self.axes[0])) * self.replicates // ADAPTIVE_SAVING)

    @property
    def most(self) -> int:
        """The number of data sets. An adaptive sweep may need fewer."""
        return self.budget * len(self.combinations(self.axes[:1])) if self.adaptive else self.size({})

    def size(self, held: Values) -> int:
        """The number of the grid's data sets that have the `held` values."""
        points = {self.setting({**held, **point}) for point in self.combinations(held)}
        return self.replicates * len(points - {None})


_DRIFTS = ("ratio", "f_root", "f_sub")


def coarse_first(values: Sequence[float]) -> list[float]:
    """The values reordered: the ends, then the middle, then the quarters, and so on."""
    ends = (0, len(values) - 1)
    return [values[i] for i in sorted(range(len(values)), key=lambda i: -math.inf if i in ends else -(i & -i))]
