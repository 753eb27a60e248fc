"""Loci with many alleles: Dirichlet drift along each branch, which is Balding–Nichols drift for each allele alone.

As for SNPs, every variate is an inverse CDF, so a small change of drift changes the data a little.
"""

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.loci import TEXT, Loci
from whichk.core.runtime.scheduler import checkpoint
from whichk.core.simulation.beta import beta_quantile
from whichk.core.simulation.people import People
from whichk.core.simulation.scenario import Scenario

Floats = NDArray[np.float64]

FEWEST, MOST = 4, 16  # alleles of a locus at the root
SHORTEST, REPEAT = 100, 2  # an allele is named by its length in base pairs: SHORTEST + REPEAT × its index


def leaf_frequencies(scenario: Scenario, uniforms: Floats) -> Floats:
    """Leaves × L × MOST allele frequencies, from branches × L × MOST uniforms. The root's are Dirichlet(1)."""
    nodes: dict[str, Floats] = {}
    for branch, u in zip(scenario.branches, uniforms, strict=True):
        if branch.parent is None:
            # The last allele's frequency is whatever is left, so its uniform can choose the number of alleles.
            shapes = 1.0 * (np.arange(MOST) < FEWEST + (u[:, -1:] * (MOST - FEWEST + 1)).astype(int))
        elif branch.drift:
            shapes = nodes[branch.parent] * (1 - branch.drift) / branch.drift
        else:
            nodes[branch.name] = nodes[branch.parent]
            continue
        nodes[branch.name] = _dirichlet(shapes, u)
    return np.array([nodes[leaf] for leaf in scenario.leaves])


def _dirichlet(shapes: Floats, u: Floats) -> Floats:
    """Dirichlet draws by stick-breaking: each allele takes a Beta share of what is left. A lost allele stays lost."""
    later = np.zeros_like(shapes)
    later[:, :-1] = np.cumsum(shapes[:, :0:-1], axis=1)[:, ::-1]
    shares = (shapes > later).astype(np.float64)
    contested = np.minimum(shapes, later) > 1e-12
    shares[contested] = beta_quantile(shapes[contested], later[contested], u[contested])
    shares[:, 1:] *= np.cumprod(1 - shares[:, :-1], axis=1)
    return shares


def draw_calls(p: Floats, people: People, ploidy: int) -> NDArray[np.int8]:
    """N × L × MOST counts of alleles, from leaves × L × MOST frequencies."""
    bounds, count = np.cumsum(np.tensordot(people.ancestries, p, 1), axis=2), p.shape[1]

    def uniforms(key: np.uint64) -> Floats:
        return np.random.default_rng(key).random((count, ploidy))

    def unrelated(key: np.uint64, cumulative: Floats) -> NDArray[np.intp]:
        """L × ploidy alleles of an unrelated individual, from its L × MOST cumulative allele frequencies."""
        return np.sum(cumulative[:, None, :] <= uniforms(key)[:, :, None] * cumulative[:, None, -1:], axis=2)

    calls, loci = np.empty((len(people.keys), count, MOST), np.int8), np.arange(count)[:, None]
    for i, (key, family) in enumerate(zip(people.keys, people.family, strict=True)):
        checkpoint()
        if family < 0:
            alleles = unrelated(key, bounds[people.ancestry[i]])
        else:
            if i == 0 or family != people.family[i - 1]:
                parents = np.hstack([unrelated(each, bounds[people.ancestry[i]]) for each in people.parents[family]])
            # A diploid has one of each parent's two copies, and a haploid the copy of one parent or the other.
            alleles = parents[loci, 2 * np.arange(ploidy) + (uniforms(key) < 0.5)]
        calls[i] = np.sum(alleles[:, :, None] == np.arange(MOST), axis=1, dtype=np.int8)
    return calls


def loci_of(seen: NDArray[np.bool_]) -> Loci:
    """The loci, with a column for each allele that occurs in the sample, as a reader gives them. `seen` is L × MOST."""
    locus, allele = np.nonzero(seen)
    names = np.strings.add("Locus", (locus + 1).astype(TEXT))
    return Loci(locus, len(seen), id=names, allele=(SHORTEST + REPEAT * allele).astype(TEXT), by_allele=True)
