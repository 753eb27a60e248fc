"""Genotypes from a scenario, with the flaws of real samples on request.

Every variate is an inverse CDF of a uniform that depends only on the seed and its position. So a small
change of any setting changes the data a little, and a larger N or L extends the same sample.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.bits import TILE, Bits
from whichk.core.data.genotypes import MAX_CALLS, Genotypes
from whichk.core.data.loci import Loci
from whichk.core.errors import InputError, whole
from whichk.core.runtime.scheduler import spread, working
from whichk.core.simulation import gaps, microsatellites, snps
from whichk.core.simulation.bits import stream
from whichk.core.simulation.people import People, draw_people
from whichk.core.simulation.scenario import Scenario, make_scenario
from whichk.core.simulation.settings import FLAWS, SETTINGS, UNLINKED, USUAL_LOCI
from whichk.core.simulation.truth import Truth

SNP_BLOCK = math.lcm(snps.RUN, TILE)
MAX_MICROSATELLITES = 100_000

Drawn = tuple[Bits, NDArray[np.float64], Loci]  # the calls, the leaves' allele frequencies, and the loci


def simulate(
    *,
    f_root: float = SETTINGS["f_root"].default,
    f_sub: float = SETTINGS["f_sub"].default,
    n_samples: int = SETTINGS["n_samples"].default,
    n_snps: int | None = None,
    seed: int = 0,
    ploidy: int = SETTINGS["ploidy"].default,
    scenario: str | Scenario = SETTINGS["scenario"].default,
    sizes: Sequence[float] = (),
    mix: float = SETTINGS["mix"].default,
    markers: str = SETTINGS["markers"].default,
    linkage: float = 0.0,
    relatives: float = 0.0,
    missing: float = 0.0,
) -> Genotypes:
    """Simulate a named scenario (see `make_scenario`) or one of your own. The result's `truth` is set.

    `markers` are "snps" or "microsatellites", and `n_snps` is their number: 2,000 or 20 unless given.
    `linkage` runs from 0 to 1, where runs of 100 SNPs never recombine. `relatives` is the share of the individuals who
    have siblings in the sample, and `missing` the share of the calls that are lost, up to 0.8.
    """
    if markers not in USUAL_LOCI:
        raise InputError(f"markers must be {' or '.join(USUAL_LOCI)}, not {markers!r}.")
    if isinstance(scenario, str):
        scenario = make_scenario(scenario, f_root=f_root, f_sub=f_sub, sizes=sizes, mix=mix)
    flaws = zip(FLAWS, (linkage, relatives, missing), strict=True)
    linkage, relatives, missing = (SETTINGS[name].checked(name, value) for name, value in flaws)
    biallelic = markers == "snps"
    if linkage and not biallelic:
        raise InputError(UNLINKED)
    n_samples = whole("n_samples", n_samples, 1)
    most = None if biallelic else MAX_MICROSATELLITES
    n_snps = whole("n_snps", USUAL_LOCI[markers] if n_snps is None else n_snps, 1, most)
    seed, ploidy = whole("seed", seed, 0), whole("ploidy", ploidy, 1, 2)
    if n_samples * n_snps > (limit := MAX_CALLS // (1 if biallelic else microsatellites.MOST)):
        raise InputError(f"N × L is {n_samples * n_snps:,}; the limit is {limit:,} calls.")

    people = draw_people(scenario, n_samples, relatives, seed)
    with working():
        if biallelic:
            calls, p, loci = _snps(scenario, people, n_snps, ploidy, seed, linkage, missing)
        else:
            calls, p, loci = _microsatellites(scenario, people, n_snps, ploidy, seed, missing)
    labels = tuple(scenario.groups[g].name for g in people.group)
    samples = tuple(
        f"{each.name.replace(' ', '')}_{i + 1}"
        for each, count in zip(scenario.groups, np.bincount(people.group), strict=True)
        for i in range(count)
    )
    q = people.ancestries[people.ancestry]
    truth = Truth(scenario, people.group, p, q, people.family, gaps.libraries(people.keys))
    return Genotypes(calls, ploidy, samples, labels, format="simulated", truth=truth, loci=loci)


def _snps(
    scenario: Scenario, people: People, count: int, ploidy: int, seed: int, linkage: float, missing: float
) -> Drawn:
    uniforms = np.array([stream(seed, 0, b).random(count) for b in range(len(scenario.branches))])
    bits = Bits.blank(len(people.keys), count)
    reads = gaps.expected_reads(people.keys, count, missing, seed) if missing else None

    def draw(start: int) -> NDArray[np.float64]:
        p = snps.leaf_frequencies(scenario, uniforms[:, start : start + SNP_BLOCK])
        calls = snps.draw_calls(start, p, people, ploidy, linkage)
        if reads:
            gaps.lose_calls(calls, start, *reads)
        bits.put(start, calls, ploidy)
        return p

    p = np.hstack(spread(draw, range(0, count, SNP_BLOCK), stage="Simulating"))
    return bits, p, snps.genome_positions(count) if linkage else Loci.unknown(count)


def _microsatellites(scenario: Scenario, people: People, count: int, ploidy: int, seed: int, missing: float) -> Drawn:
    shape = count, microsatellites.MOST
    uniforms = np.array([stream(seed, 2, b).random(shape) for b in range(len(scenario.branches))])
    p = microsatellites.leaf_frequencies(scenario, uniforms)
    calls = microsatellites.draw_calls(p, people, ploidy)
    if missing:
        lost = np.zeros(calls.shape[:2], np.int8)
        gaps.lose_calls(lost, 0, *gaps.expected_reads(people.keys, count, missing, seed))
        calls |= lost[:, :, None]
    seen = calls.max(0) > 0
    seen[:, 0] |= ~seen.any(1)  # a locus with no call keeps a column
    return Bits.of(np.ascontiguousarray(calls[:, seen]), ploidy), p[:, seen], microsatellites.loci_of(seen)
