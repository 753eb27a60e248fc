"""The settings that a sweep can vary, and how their values are spaced. Importing this must not load NumPy."""

import math
from typing import NamedTuple

from whichk.core.errors import InputError, whole
from whichk.core.simulation.settings import F_ROOT_RANGE as F_ROOT_RANGE
from whichk.core.simulation.settings import F_SUB_RANGE as F_SUB_RANGE
from whichk.core.simulation.settings import FLAWS, NUMBERS

POINTS = 7  # the number of values along an axis whose values are not given
MICROSATELLITE_SPAN = (5, 80)


class Axis(NamedTuple):
    """One setting that a sweep can vary."""

    field: str  # the field of `Design` that holds its values
    label: str
    span: tuple[float, float]  # its range, unless values are given
    log: bool = True  # whether its values are spaced on a log scale
    whole: bool = False  # whether its values are whole numbers

    def scaled(self, value: float) -> float:
        """The value on the axis's own scale, on which a criterion turns from right to wrong within about one unit."""
        return math.log(value) if self.log else 4 * value

    def unscaled(self, place: float) -> float:
        return math.exp(place) if self.log else place / 4


AXES = {
    "ratio": Axis("ratios", "F_root/F_sub", (0.05, 4)),
    "f_root": Axis("f_roots", "F_root", (0.003, 0.3)),
    "f_sub": Axis("f_subs", "F_sub", (0.003, 0.2)),
    "n_samples": Axis("n_samples", "N", (15, 240), whole=True),
    "n_snps": Axis("n_snps", "L", (100, 6400), whole=True),
    "mix": Axis("mix", "Mix", (0, 1), log=False),
} | {name: Axis(name, NUMBERS[name].label, (0, 0.6 if name == "missing" else 0.9), log=False) for name in FLAWS}


def rounded(value: float, digits: int = 4) -> float:
    return float(f"{value:.{digits}g}")


def usual_span(name: str, markers: str) -> tuple[float, float]:
    return MICROSATELLITE_SPAN if (name, markers) == ("n_snps", "microsatellites") else AXES[name].span


def spaced(name: str, span: tuple[float, float], count: int = POINTS, digits: int = 2) -> tuple[float, ...]:
    """Values for an axis, at even steps on its own scale. All but the ends are rounded to `digits`."""
    axis = AXES[name]
    values = (_geometric if axis.log else _even)(*span, count)
    inner = [each for value in values[1:-1] if span[0] < (each := rounded(value, digits)) < span[1]]
    return tuple(dict.fromkeys(map(round if axis.whole else rounded, [span[0], *inner, span[1]])))


def _even(low: float, high: float, count: int) -> list[float]:
    return [i * ((high - low) / (count - 1)) + low for i in range(count - 1)] + [high]


def _geometric(low: float, high: float, count: int) -> list[float]:
    return [low, *(10**power for power in _even(math.log10(low), math.log10(high), count)[1:-1]), high]


def ratio_grid(count: int = 33, low: float = 0.05, high: float = 4.0) -> tuple[float, ...]:
    """Values of F_root / F_sub. If the range includes 0.55–1.0, around the boundary at 3/4, half lie there."""
    count = whole("The number of ratios", count, 2, 1000)
    if not 0 < low < high < math.inf:
        raise InputError(f"The ratios must rise from a positive number, not run from {low:g} to {high:g}.")
    if count < 7 or low >= 0.55 or high <= 1:
        ratios = _geometric(low, high, count)
    else:
        side = count // 4
        below, above = _geometric(low, 0.55, side + 1)[:-1], _geometric(1, high, side + 1)[1:]
        ratios = [*below, *_even(0.55, 1, count - 2 * side), *above]
    return tuple(map(rounded, ratios))
