"""Genotypes from a scenario: Balding–Nichols drift along each branch, then binomial calls.

Every variate is an inverse CDF of a uniform that depends only on the seed and its position. So a small
change of drift changes the data a little, and a larger N or L extends the same sample.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.genotypes import MAX_CALLS, Genotypes, Truth
from whichk.core.data.loci import Loci
from whichk.core.errors import InputError, whole
from whichk.core.runtime.jit import kernel
from whichk.core.runtime.scheduler import checkpoint, spread, working
from whichk.core.simulation import microsatellites
from whichk.core.simulation.beta import beta_quantile
from whichk.core.simulation.scenario import Scenario, make_scenario

ROOT_RANGE = (0.1, 0.9)
SNP_BLOCK = 1000
MARKERS = {"snps": 2000, "microsatellites": 20}  # each with its usual number of loci
MAX_MICROSATELLITES = 100_000

Drawn = tuple[NDArray[np.int8], NDArray[np.float64], Loci]  # the calls, the leaves' frequencies, and their columns


def simulate(
    *,
    f_root: float = 0.08,
    f_sub: float = 0.05,
    n_samples: int = 150,
    n_snps: int | None = None,
    seed: int = 0,
    ploidy: int = 2,
    scenario: str | Scenario = "nested",
    sizes: Sequence[float] = (),
    mix: float = 0.5,
    markers: str = "snps",
) -> Genotypes:
    """Simulate a named scenario (see `make_scenario`) or one of your own. The result's `truth` is set.

    `markers` are "snps" or "microsatellites", and `n_snps` is their number: 2,000 or 20 unless given.
    """
    if markers not in MARKERS:
        raise InputError(f"markers must be {' or '.join(MARKERS)}, not {markers!r}.")
    if isinstance(scenario, str):
        scenario = make_scenario(scenario, f_root=f_root, f_sub=f_sub, sizes=sizes, mix=mix)
    snps = markers == "snps"
    n_samples = whole("n_samples", n_samples, 1)
    n_snps = whole("n_snps", MARKERS[markers] if n_snps is None else n_snps, 1, None if snps else MAX_MICROSATELLITES)
    seed, ploidy = whole("seed", seed, 0), whole("ploidy", ploidy, 1, 2)
    if n_samples * n_snps > (limit := MAX_CALLS // (1 if snps else microsatellites.MOST)):
        raise InputError(f"N × L is {n_samples * n_snps:,}; the limit is {limit:,} calls.")

    counts = scenario.sizes(n_samples)
    group = np.repeat(np.arange(len(counts)), counts)
    # An individual's stream of uniforms is set by its group and its place in it, not by its row.
    keys = np.concatenate([_stream(seed, 1, g).integers(2**64, size=n, dtype=np.uint64) for g, n in enumerate(counts)])
    with working():
        calls, p, loci = (_snps if snps else _microsatellites)(scenario, group, keys, n_snps, ploidy, seed)
    labels = tuple(scenario.groups[g].name for g in group)
    samples = tuple(
        f"{each.name.replace(' ', '')}_{i + 1}"
        for each, count in zip(scenario.groups, counts, strict=True)
        for i in range(count)
    )
    return Genotypes(calls, ploidy, samples, labels, format="simulated", truth=Truth(scenario, group, p), loci=loci)


def _snps(
    scenario: Scenario, group: NDArray[np.intp], keys: NDArray[np.uint64], count: int, ploidy: int, seed: int
) -> Drawn:
    uniforms = np.array([_stream(seed, 0, b).random(count) for b in range(len(scenario.branches))])
    calls = np.empty((len(group), count), np.int8)

    def draw(start: int) -> NDArray[np.float64]:
        p = leaf_frequencies(scenario, uniforms[:, start : start + SNP_BLOCK])
        _draw_calls(calls, start, scenario.group_q @ p, group, keys, ploidy)
        return p

    return calls, np.hstack(spread(draw, range(0, count, SNP_BLOCK), stage="Simulating")), Loci.unknown(count)


def _microsatellites(
    scenario: Scenario, group: NDArray[np.intp], keys: NDArray[np.uint64], count: int, ploidy: int, seed: int
) -> Drawn:
    shape = count, microsatellites.MOST
    uniforms = np.array([_stream(seed, 2, b).random(shape) for b in range(len(scenario.branches))])
    p = microsatellites.leaf_frequencies(scenario, uniforms)
    mixed = np.tensordot(scenario.group_q, p, 1)
    calls = np.empty((len(group), *shape), np.int8)
    for i, key in enumerate(keys):
        checkpoint()
        calls[i] = microsatellites.draw_copies(mixed[group[i]], np.random.default_rng(key).random((count, ploidy)))
    seen = np.asarray(calls.any(0))
    return np.ascontiguousarray(calls[:, seen]), p[:, seen], microsatellites.loci_of(seen)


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
