"""Simulated samples with the flaws of real ones, for tests of the analysis and its words."""

from dataclasses import replace

import numpy as np

from whichk.core import simulate
from whichk.core.data.bits import Bits
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.loci import TEXT, Loci
from whichk.core.simulation.scenario import Branch, Group, Scenario


def tree(**branches):
    """Each keyword is a node, with its parent and its drift. Each leaf is a group."""
    bare = Scenario((Branch("root", None, 0), *(Branch(name, *rest) for name, rest in branches.items())), ())
    return replace(bare, groups=tuple(Group(leaf, {leaf: 1}) for leaf in bare.leaves))


def sample(**settings):
    """As if from a file: without the truth, and on twenty chromosomes."""
    data = simulate(**settings)
    index = np.arange(data.n_snps)
    loci = Loci(index, data.n_snps, (1 + 20 * index // data.n_snps).astype(TEXT), 1000 * (index + 1))
    return Genotypes(data.bits, data.ploidy, data.samples, data.labels, loci=loci)


def with_calls(data, calls, **changes):
    return replace(data, bits=Bits.of(calls, changes.get("ploidy", data.ploidy)), **changes)


def without(data, *places):
    """With the calls at these indices missing."""
    calls = data.calls.copy()
    for place in places:
        calls[place] = -1
    return with_calls(data, calls)


def with_siblings(data, count=10, seed=0):
    """The first individuals give way to children of the first two."""
    rng, calls = np.random.default_rng(seed), data.calls.copy()
    calls[:count] = sum(rng.random((count, data.n_snps)) < parent / 2 for parent in data.calls[:2])
    return with_calls(data, calls)


def with_inversion(data, first=1000, width=150, seed=0):
    """Two fixed haplotypes, which go with no group."""
    calls = data.calls.copy()
    calls[:, first : first + width] = np.random.default_rng(seed).binomial(2, 0.4, (data.n_samples, 1))
    return with_calls(data, calls)


def gradient(demes=40, n_snps=3000, seed=0):
    rng = np.random.default_rng(seed)
    p = (rng.uniform(0.3, 0.7, n_snps) + rng.normal(0, 0.03, (demes, n_snps)).cumsum(0)).clip(0.01, 0.99)
    calls = rng.binomial(2, p.repeat(4, axis=0)).astype(np.int8)
    return Genotypes.of(calls, 2, tuple(f"s{i}" for i in range(len(calls))))
