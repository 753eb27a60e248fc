"""A sweep's grid, with its defaults. `whichk --help` reads them, so importing this must not load NumPy."""

import itertools
import math
import zlib
from dataclasses import dataclass
from typing import NamedTuple

from whichk.core.analysis.options import SPECS
from whichk.core.errors import InputError, whole

MAX_DATA_SETS = 1_000_000
F_ROOT_RANGE, F_SUB_RANGE = (1e-4, 0.8), (1e-3, 0.5)  # the part of the plane that is mapped


def _even(low: float, high: float, count: int) -> list[float]:
    return [i * ((high - low) / (count - 1)) + low for i in range(count - 1)] + [high]


def _geometric(low: float, high: float, count: int) -> list[float]:
    return [low, *(10**power for power in _even(math.log10(low), math.log10(high), count)[1:-1]), high]


def ratio_grid(count: int = 33, low: float = 0.05, high: float = 4.0) -> tuple[float, ...]:
    """Values of F_root / F_sub. Half of them lie in 0.55–1.0, around 3/4, where the range includes that."""
    count = whole("The number of ratios", count, 2, 1000)
    if not 0 < low < high < math.inf:
        raise InputError(f"The ratios must rise from a positive number, not run from {low:g} to {high:g}.")
    if count < 7 or low >= 0.55 or high <= 1:
        ratios = _geometric(low, high, count)
    else:
        side = count // 4
        below, above = _geometric(low, 0.55, side + 1)[:-1], _geometric(1, high, side + 1)[1:]
        ratios = [*below, *_even(0.55, 1, count - 2 * side), *above]
    return tuple(float(f"{ratio:.4g}") for ratio in ratios)


class Setting(NamedTuple):
    """The arguments of `simulate` for one data set."""

    f_root: float
    f_sub: float
    n_samples: int
    n_snps: int
    seed: int


@dataclass(frozen=True)
class Design:
    """A grid over the paper's scenario. The defaults are the paper's 99 settings."""

    f_subs: tuple[float, ...] = (0.01, 0.05, 0.2)
    ratios: tuple[float, ...] = ratio_grid()
    n_samples: tuple[int, ...] = (150,)
    n_snps: tuple[int, ...] = (2000,)
    replicates: int = 1
    seed: int = 0
    kmax: int = 5
    restarts: int = 3
    cv: int = 5  # folds, or 0 for none

    def __post_init__(self) -> None:
        for name in ("seed", "restarts", "cv"):
            SPECS[name].checked(name, getattr(self, name))
        whole("kmax", self.kmax, *map(int, SPECS["kmax"].slider or ()))
        for n in self.n_samples:
            whole("N", n, self.kmax)
        for n_snps in self.n_snps:
            whole("L", n_snps, 10)
        for ratio in self.ratios:
            if not 0 < ratio < math.inf:
                raise InputError(f"A ratio must be a positive number, not {ratio:g}.")
        for f_sub in self.f_subs:
            if not F_SUB_RANGE[0] <= f_sub <= F_SUB_RANGE[1]:
                raise InputError(f"F_sub must be from {F_SUB_RANGE[0]} to {F_SUB_RANGE[1]}, not {f_sub:g}.")
        count = whole("replicates", self.replicates, 1) * len(self._drifts()) * len(self.n_samples) * len(self.n_snps)
        if not count:
            raise InputError(f"No point of the grid has an F_root from {F_ROOT_RANGE[0]} to {F_ROOT_RANGE[1]}.")
        if count > MAX_DATA_SETS:
            raise InputError(f"The grid has {count:,} data sets; the limit is {MAX_DATA_SETS:,}.")

    def _grid(self) -> dict[tuple[float, float], bool]:
        """Whether each (F_root, F_sub) is in range, coarse first: the ends, the middle, the quarters and so on."""
        ratios = sorted(self.ratios)
        ends = (0, len(ratios) - 1)
        order = sorted(range(len(ratios)), key=lambda i: -math.inf if i in ends else -(i & -i))
        pairs = ((float(f"{ratios[i] * f_sub:.4g}"), f_sub) for i in order for f_sub in self.f_subs)
        return {pair: F_ROOT_RANGE[0] <= pair[0] <= F_ROOT_RANGE[1] for pair in pairs}

    def _drifts(self) -> list[tuple[float, float]]:
        return [pair for pair, in_range in self._grid().items() if in_range]

    def left_out(self) -> list[tuple[float, float]]:
        """The (F_root, F_sub) of the grid's points whose F_root is out of range."""
        return [pair for pair, in_range in self._grid().items() if not in_range]

    def settings(self) -> list[Setting]:
        """Each data set has a seed of its own, which does not depend on the rest of the grid."""
        sizes = list(dict.fromkeys(itertools.product(self.n_samples, self.n_snps)))
        return [
            Setting(f_root, f_sub, n, n_snps, zlib.crc32(f"{self.seed} {f_root:g} {f_sub:g}".encode()) // 8 + copy)
            for copy, (f_root, f_sub), (n, n_snps) in itertools.product(range(self.replicates), self._drifts(), sizes)
        ]
