"""Gaussian data from a scenario: one normal factor per branch, plus noise.

The random numbers are R's, so the defaults give exactly the matrices of "Penalized drift: simple admixture event".
"""

from dataclasses import dataclass, field
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from whichk.core.data.blocks import column_blocks
from whichk.core.data.spectrum import gram
from whichk.core.errors import InputError, whole
from whichk.core.runtime.remember import remembered
from whichk.core.runtime.scheduler import checkpoint, working
from whichk.core.simulation.scenario import Branch, Group, Scenario

GAUSSIAN_SCENARIOS = {
    "pair": "Two populations and their mixture",
    "tree": "Four-population tree",
    "admixed_tree": "Tree with admixed E",
}
MAX_ENTRIES = 250_000_000
DRAWS = 1 << 16  # normal variates handled between checkpoints
MAX_NOISE = 1e20


@dataclass(frozen=True, eq=False)
class Draws:
    """Standard normal variates. Data that differ only in noise or admixture share them, and their products."""

    factors: NDArray[np.float64]  # L × branches
    errors: NDArray[np.float64]  # N × L

    @remembered
    def means(self) -> NDArray[np.float64]:
        return self.errors.mean(0)

    @remembered
    def cross(self) -> NDArray[np.float64]:
        """Branches × N: the factors' inner products with the errors."""
        return self.factors.T @ self.errors.T

    @remembered
    def gram(self) -> NDArray[np.float64]:
        return gram(lambda features: self.errors[:, features], column_blocks(*self.errors.shape))


@dataclass(frozen=True, eq=False)
class GaussianData:
    """Simulated data Y (N × L) = loadings × factorsᵀ + noise, with the truth behind them."""

    labels: tuple[str, ...] = field(repr=False)  # each individual's group
    scenario: Scenario
    loadings: NDArray[np.float64] = field(repr=False)  # N × branches
    noise: float
    draws: Draws = field(repr=False)

    @property
    def deviations(self) -> NDArray[np.float64]:
        """The standard deviation of each branch's factor."""
        return np.sqrt([branch.drift for branch in self.scenario.branches])

    @remembered
    def factors(self) -> NDArray[np.float64]:
        """L × branches."""
        return self.draws.factors * self.deviations

    @remembered
    def y(self) -> NDArray[np.float64]:
        """N × L: loadings × factorsᵀ + noise. It is read-only, because a fit works from those terms."""
        y = self.noise * self.draws.errors
        for features in column_blocks(*y.shape):
            y[:, features] += self.loadings @ self.factors[features].T
        y.flags.writeable = False
        return y


_in_use: WeakValueDictionary[tuple[int, ...], Draws] = WeakValueDictionary()


def gaussian_scenario(name: str, *, mix: float = 0.5) -> Scenario:
    """One of `GAUSSIAN_SCENARIOS`.

    In "pair", `mix` is C's proportion of ancestry from A, and the rest is from B. In "admixed_tree" it is E's
    proportion from B, and the rest is from C and D as 2 to 1.
    """
    if name not in GAUSSIAN_SCENARIOS:
        raise InputError(f"The scenario must be one of {', '.join(GAUSSIAN_SCENARIOS)}, not {name!r}.")
    if not 0 <= mix <= 1:
        raise InputError(f"mix must be from 0 to 1, not {mix!r}.")
    if name == "pair":
        branches = [Branch(leaf, "root", 1.0) for leaf in "AB"]
        admixed = [Group("C", {"A": mix, "B": 1 - mix})]
    else:
        branches = [Branch(pair, "root", 1.0) for pair in ("AB", "CD")]
        branches += [Branch(leaf, pair, 0.25) for pair in ("AB", "CD") for leaf in pair]
        proportions = {"B": mix, "C": (1 - mix) * 2 / 3, "D": (1 - mix) / 3}
        admixed = [Group("E", proportions)] if name == "admixed_tree" else []
    tree = Scenario((Branch("root", None, 1.0), *branches), ())
    return Scenario(tree.branches, (*(Group(leaf, {leaf: 1.0}) for leaf in tree.leaves), *admixed))


def simulate_gaussian(
    scenario: str | Scenario = "pair",
    *,
    mix: float = 0.5,
    noise: float = 0.1,
    group_size: int = 60,
    n_features: int = 10_000,
    seed: int = 666,
) -> GaussianData:
    """Simulate a named scenario (see `gaussian_scenario`) or one of your own.

    `noise` is a standard deviation. `group_size` is the mean size, where the groups' weights differ.
    """
    if isinstance(scenario, str):
        scenario = gaussian_scenario(scenario, mix=mix)
    if not 0 <= noise <= MAX_NOISE:
        raise InputError(f"noise must be a number from 0 to {MAX_NOISE:g}, not {noise!r}.")
    n_samples = whole("group_size", group_size, 1) * len(scenario.groups)
    n_features = whole("n_features", n_features, 1)
    if n_samples * n_features > MAX_ENTRIES:
        raise InputError(f"N × L is {n_samples * n_features:,}; the limit is {MAX_ENTRIES:,} values.")
    seed = whole("seed", seed, 0, 2**32 - 1)

    group = np.repeat(np.arange(len(scenario.groups)), scenario.sizes(n_samples))
    loadings = scenario.group_loadings[group]
    key = (seed, len(scenario.branches), n_samples, n_features)
    draws = _in_use.get(key) or _in_use.setdefault(key, _draw(*key))
    return GaussianData(tuple(scenario.groups[g].name for g in group), scenario, loadings, noise, draws)


def _draw(seed: int, branches: int, n_samples: int, n_features: int) -> Draws:
    twister, values = r_generator(seed), np.empty((branches + n_samples) * n_features)
    with working():
        for start in range(0, len(values), DRAWS):
            checkpoint()
            values[start : start + DRAWS] = r_normal(twister, min(DRAWS, len(values) - start))
    factors, errors = np.split(values, [branches * n_features])
    return Draws(factors.reshape(n_features, -1, order="F"), errors.reshape(n_samples, -1, order="F"))  # as R fills


def r_generator(seed: int) -> np.random.MT19937:
    """The Mersenne Twister as R's `set.seed` leaves it."""
    words = []
    for _ in range(51 + 624):  # R scrambles the seed 50 times, and overwrites the next word with a position
        seed = (69069 * seed + 1) & 0xFFFFFFFF
        words.append(seed)
    twister = np.random.MT19937(0)
    twister.state = {
        "bit_generator": "MT19937",
        "state": {"key": np.array(words[51:], np.uint32), "pos": 624},
    }
    return twister


def r_normal(twister: np.random.MT19937, count: int) -> NDArray[np.float64]:
    """R's `rnorm`: the inverse CDF of a uniform made of 27 bits of one draw and all 32 of the next."""
    coarse, fine = twister.random_raw((count, 2)).T
    return ndtri((((coarse >> 5) << 32) | np.maximum(fine, 1)) * 2.0**-59)
