"""Gaussian data from a scenario: one normal factor per branch, plus noise.

The draws are R's, so the defaults give the very matrices of "Penalized drift: simple admixture event".
"""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from whichk.core.errors import InputError, whole
from whichk.core.scenario import Branch, Group, Scenario
from whichk.core.work import checkpoint, spread, working

GAUSSIAN_SCENARIOS = {
    "pair": "Two populations and their mixture",
    "tree": "Four-population tree",
    "admixed_tree": "Four-population tree with admixed E",
}
MAX_ENTRIES = 250_000_000
DRAWS = 1 << 16  # normal variates handled between checkpoints
KEPT = 4_000_000


@dataclass(frozen=True, eq=False)
class GaussianData:
    y: NDArray[np.float64] = field(repr=False)  # N × L: loadings × factorsᵀ + noise
    labels: tuple[str, ...] = field(repr=False)  # each individual's group
    scenario: Scenario
    loadings: NDArray[np.float64] = field(repr=False)  # N × branches
    factors: NDArray[np.float64] = field(repr=False)  # L × branches


def gaussian_scenario(name: str, *, mix: float = 0.5) -> Scenario:
    """One of `GAUSSIAN_SCENARIOS`.

    In "pair", `mix` is C's share of ancestry from A, and the rest is from B. In "admixed_tree" it is E's
    share from B, and the rest is from C and D as 2 to 1.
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
        shares = {"B": mix, "C": (1 - mix) * 2 / 3, "D": (1 - mix) / 3}
        admixed = [Group("E", shares)] if name == "admixed_tree" else []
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
    if not 0 <= noise < np.inf:
        raise InputError(f"noise must be a number of at least 0, not {noise!r}.")
    n_samples = whole("group_size", group_size, 1) * len(scenario.groups)
    n_features = whole("n_features", n_features, 1)
    if n_samples * n_features > MAX_ENTRIES:
        raise InputError(f"N × L is {n_samples * n_features:,}; the limit is {MAX_ENTRIES:,} values.")
    seed = whole("seed", seed, 0, 2**32 - 1)

    group = np.repeat(np.arange(len(scenario.groups)), scenario.sizes(n_samples))
    loadings = scenario.group_loadings[group]
    k, width = len(scenario.branches), max(DRAWS // n_samples, 1)
    count = (k + n_samples) * n_features
    y = np.empty((n_samples, n_features), order="F")  # R fills a matrix column by column
    with working():
        draws = (_kept_draws if count <= KEPT else _draws)(seed, count)
        factors = draws[: k * n_features].reshape(k, -1).T * np.sqrt([branch.drift for branch in scenario.branches])
        errors = draws[k * n_features :].reshape(n_features, n_samples)

        def fill(start: int) -> None:
            part = slice(start, start + width)
            np.matmul(factors[part], loadings.T, out=y.T[part])
            y.T[part] += noise * errors[part]

        spread(fill, range(0, n_features, width))
    return GaussianData(y, tuple(scenario.groups[g].name for g in group), scenario, loadings, factors)


def _draws(seed: int, count: int) -> NDArray[np.float64]:
    twister, draws = r_generator(seed), np.empty(count)
    for start in range(0, count, DRAWS):
        checkpoint()
        draws[start : start + DRAWS] = r_normal(twister, min(DRAWS, count - start))
    return draws


_kept_draws = lru_cache(2)(_draws)  # they are the same for every noise and admixture, and half of the work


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
