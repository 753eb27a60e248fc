"""SNPs: Balding–Nichols drift along each branch, then calls, which may be linked and inherited.

A gene copy carries the counted allele where its uniform is below the allele's frequency. Under linkage it keeps its
uniform from one SNP to the next until a break, so frequencies stay as they are. Each copy breaks at a rate of its own,
ρz²/4 for a standard normal z. Then r² falls as 1 / (1 + ρ/2), as it does in the coalescent with recombination.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from whichk.core.data.loci import Loci
from whichk.core.runtime.jit import inline, kernel
from whichk.core.simulation.beta import beta_quantile
from whichk.core.simulation.bits import bits32, bits64
from whichk.core.simulation.people import People
from whichk.core.simulation.scenario import Scenario

Floats = NDArray[np.float64]
Pairs = NDArray[np.uint32]  # a value for each of two gene copies, in the low and the high 16 bits

ROOT_RANGE = (0.1, 0.9)
RUN = 100  # SNPs; every gene copy breaks between one run and the next
CHROMOSOMES = 20
SPACING = 5000  # base pairs
ONE = 1 << 15  # a gene copy's uniform variate, and each probability, is a whole number on a scale from 0 to this
_SQUARES = ndtri(0.5 + (np.arange(256) + 0.5) / 512) ** 2  # quantiles of z²


def leaf_frequencies(scenario: Scenario, uniforms: Floats) -> Floats:
    """Leaves × L allele frequencies, from branches × L uniforms."""
    low, high = ROOT_RANGE
    nodes: dict[str, Floats] = {}
    for branch, u in zip(scenario.branches, uniforms, strict=True):
        if branch.parent is None:
            nodes[branch.name] = low + (high - low) * u
        else:
            nodes[branch.name] = drifted(nodes[branch.parent], branch.drift, u)
    return np.array([nodes[leaf] for leaf in scenario.leaves])


def drifted(p: Floats, f: float, u: Floats) -> Floats:
    """The `u` quantiles of the Balding–Nichols distribution around `p`. A lost allele stays lost."""
    if not f:
        return p
    fixed = np.minimum(p, 1 - p) < 1e-12
    inner = np.where(fixed, 0.5, p)
    scale = (1 - f) / f
    return np.where(fixed, p.round(), beta_quantile(scale * inner, scale * (1 - inner), u))


def recombination(linkage: float) -> float:
    """ρ = 4Nr between neighbouring SNPs, such that a gene copy breaks with probability (1 − linkage)²."""
    return 2 / max(linkage * (2 - linkage), 1e-9) ** 2 - 2


def genome_positions(count: int) -> Loci:
    """Chromosomes and positions for linked SNPs. No run is split between chromosomes."""
    run = np.arange(count) // RUN
    chromosome = run * CHROMOSOMES // max(run[-1] + 1, CHROMOSOMES)
    position = (np.arange(count) - np.searchsorted(chromosome, np.arange(CHROMOSOMES))[chromosome] + 1) * SPACING
    return Loci.of(chromosome=np.arange(1, CHROMOSOMES + 1).astype("U2")[chromosome], position=position)


def draw_calls(start: int, p: Floats, people: People, ploidy: int, linkage: float) -> NDArray[np.int8]:
    """Calls (N × SNPs) for a block of SNPs with frequencies `p` (leaves × SNPs). Its first, `start`, begins a run."""
    frequency, calls = people.ancestries @ p, np.empty((len(people.keys), p.shape[1]), np.int8)
    if not linkage:
        _draw_unlinked(calls, start, frequency, people.ancestry, people.keys, ploidy)
    if linkage or len(people.parents):
        unbroken = (np.exp(-recombination(linkage) / 4 * _SQUARES) * ONE).astype(np.int32)
        # Crossovers in one meiosis are far rarer than the breaks of a population's whole past.
        crossover = round((1 - linkage) ** 8 * ONE)
        _draw_copies(calls, start, frequency, *people[2:], ploidy, linkage > 0, unbroken, crossover)
    return calls


@inline
def _call(z: np.uint64, h: float, ploidy: int) -> int | np.bool_:
    """One call under Hardy–Weinberg proportions, from random bits `z` and the allele frequency `h`."""
    u = np.int32(z >> np.uint64(33)) * 2.0**-31
    return (u < h) if ploidy == 1 else (u < h * (2 - h)) + (u < h * h)


@kernel
def _draw_unlinked(
    calls: NDArray[np.int8],
    start: int,
    frequency: Floats,
    ancestry: NDArray[np.intp],
    keys: NDArray[np.uint64],
    ploidy: int,
) -> None:
    """Fill `calls` (N × SNPs) with independent draws. `frequency` is distinct ancestries × SNPs."""
    for i in range(len(calls)):
        h, row = frequency[ancestry[i]], calls[i]
        for j in range(len(h)):
            row[j] = _call(bits64(keys[i], start + j), h[j], ploidy)


@kernel
def _draw_copies(
    calls: NDArray[np.int8],
    start: int,
    frequency: Floats,
    ancestry: NDArray[np.intp],
    keys: NDArray[np.uint64],
    family: NDArray[np.intp],
    parents: NDArray[np.uint64],
    ploidy: int,
    linked: bool,
    unbroken: NDArray[np.int32],
    crossover: int,
) -> None:
    """Draw calls gene copy by gene copy: for the children of families, and under linkage for everybody.

    `unbroken` has 256 equally likely chances that a gene copy does not break between two SNPs, and `crossover` is the
    chance of a crossover there in one meiosis. Both are on the scale of ONE.
    """
    width = frequency.shape[1]
    work = np.empty((5, width), np.uint32)
    mother, father, own, continues, limit = work[0], work[1], work[2], work[3], work[4]
    for i in range(len(calls)):
        h, row = frequency[ancestry[i]], calls[i]
        if family[i] < 0:
            if linked:
                _alleles(own, continues, limit, keys[i], start, h, ploidy, unbroken)
                for j in range(width):
                    row[j] = (own[j] & 1) + (own[j] >> 16 if ploidy == 2 else 0)
            continue
        if i == 0 or family[i] != family[i - 1]:
            _alleles(mother, continues, limit, parents[family[i], 0], start, h, ploidy, unbroken)
            _alleles(father, continues, limit, parents[family[i], 1], start, h, ploidy, unbroken)
        _meioses(own, continues, keys[i], start, crossover)
        for j in range(width):
            if ploidy == 2:
                maternal = mother[j] >> 16 if own[j] & 1 else mother[j] & 1
                row[j] = maternal + (father[j] >> 16 if own[j] >> 16 else father[j] & 1)
            else:
                row[j] = (mother[j] if own[j] & 1 else father[j]) & 1


@kernel
def _alleles(
    out: Pairs,
    continues: Pairs,
    limit: Pairs,
    key: np.uint64,
    start: int,
    h: Floats,
    ploidy: int,
    unbroken: NDArray[np.int32],
) -> None:
    """Fill `out` with an unrelated individual's two alleles at each SNP.

    `h` has its allele frequencies, and `continues` and `limit` are work arrays. Where both gene copies break, the call
    is the same as without linkage.
    """
    for first in range(0, len(h), RUN):
        z = bits64(~key, start + first)
        limit[first : first + RUN] = unbroken[z >> np.uint64(56)] | unbroken[z >> np.uint64(48) & np.uint64(255)] << 16
        limit[first] = 0
    for j in range(len(h)):
        out[j] = _call(bits64(key, start + j), h[j], ploidy) * (3 - ploidy)
    for j in range(len(h)):
        fresh, breaks = bits32(np.uint32(key), start + j), bits32(np.uint32(key >> np.uint64(32)), start + j)
        edge, phase = np.uint32(np.int32(h[j] * ONE)), np.uint32(fresh >> 31)
        low = _uniform(np.uint32(out[j] + phase) > 1, np.uint32(fresh & (ONE - 1)), edge)
        high = _uniform(out[j] > phase, np.uint32(fresh >> 16 & (ONE - 1)), edge)
        continues[j] = _below(np.uint32(breaks & 0x7FFF7FFF), limit[j])
        out[j] = (low | high << 16) & ~continues[j]
        limit[j] = edge | edge << 16
    _carry(out, continues)
    for j in range(len(h)):
        out[j] = _below(out[j], limit[j]) & 0x10001


@kernel
def _meioses(out: Pairs, continues: Pairs, key: np.uint64, start: int, crossover: int) -> None:
    """Fill `out` with which of the mother's and which of the father's two copies a child inherits at each SNP."""
    limit = np.uint32((ONE - crossover) * 0x10001)
    for j in range(len(out)):
        z = bits32(np.uint32(key), start + j)
        out[j] = z >> 15 & 0x10001
        continues[j] = _below(np.uint32(z & 0x7FFF7FFF), limit)
    continues[::RUN] = 0
    for j in range(len(out)):
        out[j] &= ~continues[j]
    _carry(out, continues)


@inline
def _uniform(carries: bool, fresh: np.uint32, edge: np.uint32) -> np.uint32:
    """Draw a gene copy's uniform: below `edge`, the allele's frequency, if it carries the allele, and else above."""
    span = edge if carries else np.uint32(ONE - edge)
    return np.uint32(min(np.uint32((0 if carries else edge) + (np.uint32(fresh * span) >> 15)), np.uint32(ONE - 1)))


@inline
def _below(values: np.uint32, limits: np.uint32) -> np.uint32:
    """For each copy, 15 ones where its value is below its limit. Values are below ONE, and limits at most ONE."""
    flags = np.uint32(~np.uint32((values | 0x80008000) - limits) & 0x80008000)
    return np.uint32(flags - (flags >> 15))


@inline
def _carry(values: Pairs, continues: Pairs) -> None:
    """Where a gene copy does not break (`continues`), carry its value over from the SNP before."""
    last = np.uint32(0)
    for j in range(len(values)):
        last = values[j] = np.uint32(last & continues[j] | values[j])
