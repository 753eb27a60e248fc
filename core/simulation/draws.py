"""Genotypes from a scenario: Balding–Nichols drift along each branch, then binomial calls.

Every variate is an inverse CDF of a uniform that depends only on the seed and its position. So a small
change of drift changes the data a little, and a larger N or L extends the same sample.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.genotypes import MAX_CALLS, Genotypes, Truth
from whichk.core.errors import InputError, whole
from whichk.core.runtime.jit import kernel
from whichk.core.runtime.scheduler import spread, working
from whichk.core.simulation.beta import beta_quantile
from whichk.core.simulation.scenario import Scenario, make_scenario

ROOT_RANGE = (0.1, 0.9)
SNP_BLOCK = 1000


def simulate(
    *,
    f_root: float = 0.08,
    f_sub: float = 0.05,
    n_samples: int = 150,
    n_snps: int = 2000,
    seed: int = 0,
    ploidy: int = 2,
    scenario: str | Scenario = "nested",
    sizes: Sequence[float] = (),
    mix: float = 0.5,
) -> Genotypes:
    """Simulate a named scenario (see `make_scenario`) or one of your own. The result's `truth` is set."""
    if isinstance(scenario, str):
        scenario = make_scenario(scenario, f_root=f_root, f_sub=f_sub, sizes=sizes, mix=mix)
    n_samples, n_snps = whole("n_samples", n_samples, 1), whole("n_snps", n_snps, 1)
    seed, ploidy = whole("seed", seed, 0), whole("ploidy", ploidy, 1, 2)
    if n_samples * n_snps > MAX_CALLS:
        raise InputError(f"N × L is {n_samples * n_snps:,}; the limit is {MAX_CALLS:,} calls.")

    counts = scenario.sizes(n_samples)
    group = np.repeat(np.arange(len(counts)), counts)
    # An individual's stream of uniforms is set by its group and its place in it, not by its row.
    keys = np.concatenate([_stream(seed, 1, g).integers(2**64, size=n, dtype=np.uint64) for g, n in enumerate(counts)])
    uniforms = np.array([_stream(seed, 0, b).random(n_snps) for b in range(len(scenario.branches))])
    calls = np.empty((n_samples, n_snps), np.int8)

    def draw(start: int) -> NDArray[np.float64]:
        p = leaf_frequencies(scenario, uniforms[:, start : start + SNP_BLOCK])
        _draw_calls(calls, start, scenario.group_q @ p, group, keys, ploidy)
        return p

    with working():
        p = np.hstack(spread(draw, range(0, n_snps, SNP_BLOCK), stage="Simulating"))
    labels = tuple(scenario.groups[g].name for g in group)
    samples = tuple(
        f"{each.name.replace(' ', '')}_{i + 1}"
        for each, count in zip(scenario.groups, counts, strict=True)
        for i in range(count)
    )
    return Genotypes(calls, ploidy, samples, labels, format="simulated", truth=Truth(scenario, group, p))


def leaf_frequencies(scenario: Scenario, uniforms: NDArray[np.float64]) -> NDArray[np.float64]:
    """Leaves × L allele frequencies, from branches × L uniforms."""
    low, high = ROOT_RANGE
    nodes: dict[str, NDArray[np.float64]] = {}
    for branch, u in zip(scenario.branches, uniforms, strict=True):
        if branch.parent is None:
            nodes[branch.name] = low + (high - low) * u
        else:
            nodes[branch.name] = drifted(nodes[branch.parent], branch.drift, u)
    return np.array([nodes[leaf] for leaf in scenario.leaves])


def drifted(p: NDArray[np.float64], f: float, u: NDArray[np.float64]) -> NDArray[np.float64]:
    """The `u` quantiles of the Balding–Nichols distribution around `p`. A lost allele stays lost."""
    fixed = np.minimum(p, 1 - p) < 1e-12
    inner = np.where(fixed, 0.5, p)
    scale = (1 - f) / f
    return np.where(fixed, p.round(), beta_quantile(scale * inner, scale * (1 - inner), u))


def _stream(seed: int, *position: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=position))


@kernel
def _draw_calls(
    calls: NDArray[np.int8],
    start: int,
    frequency: NDArray[np.float64],
    group: NDArray[np.intp],
    keys: NDArray[np.uint64],
    ploidy: int,
) -> None:
    """Fill the SNPs from `start` on, given groups × SNPs frequencies. The uniforms are SplitMix64's."""
    for i in range(len(calls)):
        h, row = frequency[group[i]], calls[i, start:]
        for j in range(len(h)):
            z = keys[i] + np.uint64(start + j) * np.uint64(0x9E3779B97F4A7C15)
            z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            u = np.int32(z >> np.uint64(33)) * 2.0**-31
            row[j] = (u < h[j]) if ploidy == 1 else (u < h[j] * (2 - h[j])) + (u < h[j] * h[j])
