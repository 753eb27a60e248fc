"""Simulated cohorts whose true ancestry is known, for judging intervals."""

import numpy as np

from whichk.core import fit_k
from whichk.core.admixture.align import match
from whichk.core.admixture.bootstrap import bootstrap
from whichk.core.data.alleles import from_alleles
from whichk.core.data.genotypes import Genotypes, as_genotypes
from whichk.core.data.loci import Loci, as_text


def covered(truth, q, low, high):
    """Of the true shares between 2 and 98 %: how many lie in their intervals, and the intervals' mean width."""
    low, high, mixed = low[:, match(q, truth)], high[:, match(q, truth)], (truth > 0.02) & (truth < 0.98)
    return ((low <= truth) & (truth <= high))[mixed].mean(), (high - low)[mixed].mean()


def coverage(data, truth, how="fit"):
    """`how` the admixed get their ancestry: in a free "fit", "supervised" by the unadmixed, or "projected" on them."""
    k, pure = truth.shape[1], truth.max(1) > 1 - 1e-9
    if how == "projected":
        reference, data, truth = fit_k(data.take(samples=pure), k), data.take(samples=~pure), truth[~pure]
        fit = fit_k(data, k, p=reference.p)
        ends = bootstrap(data, {k: fit}, 1000, reference={k: reference.q})[k]
        order = np.argsort(match(reference.q, np.repeat(np.eye(k), pure.sum() // k, axis=0)))
        return covered(truth, truth[:, order], *ends)
    held = np.where(pure[:, None], truth, np.nan) if how == "supervised" else None
    fit = fit_k(data, k, q=held, start=held, restarts=1)
    return covered(truth, fit.q, *bootstrap(data, {k: fit}, 1000, fixed=None if held is None else pure)[k])


def ancestries(rng, k, pure, mixed, alpha):
    """`pure` individuals of each population, then mixed ones: of the first two if there is no `alpha`."""
    shares = rng.uniform(0.1, 0.9, mixed)
    rest = rng.dirichlet([alpha] * k, mixed) if alpha else np.c_[shares, 1 - shares, np.zeros((mixed, k - 2))]
    return np.vstack([np.repeat(np.eye(k), pure, axis=0), rest])


def unlinked(seed, k=3, pure=40, mixed=40, alpha=None, n_snps=3000, f=0.1):
    rng = np.random.default_rng(seed)
    root = rng.uniform(0.05, 0.95, n_snps)
    p = rng.beta(root * (1 - f) / f, (1 - root) * (1 - f) / f, (k, n_snps))
    q = ancestries(rng, k, pure, mixed, alpha)
    return as_genotypes(rng.binomial(2, (q @ p).clip(0, 1))), q


def microsatellites(seed, k=3, pure=40, mixed=40, n_loci=60, f=0.1):
    rng = np.random.default_rng(seed)
    q = ancestries(rng, k, pure, mixed, None)
    p = np.array([rng.dirichlet(root * (1 - f) / f, k) for root in rng.dirichlet([2] * 8, n_loci)])
    below = np.einsum("nk,lka->nla", q, p).cumsum(2)
    return from_alleles((rng.random((len(q), n_loci, 2, 1)) > below[:, :, None, :-1]).sum(3) + 1), q


def linked(seed, pure=30, mixed=40, generations=30, chromosomes=20, length=1_000_000, rate=2e-8):
    """Two populations and their mixture, from msprime. The truth is each genome's own share of either source."""
    import msprime

    demography = msprime.Demography()
    for name in ("A", "B", "mixed", "root"):
        demography.add_population(name=name, initial_size=2000)
    demography.add_admixture(generations, derived="mixed", ancestral=["A", "B"], proportions=[0.3, 0.7])
    demography.add_census(generations + 0.5)
    demography.add_population_split(400, derived=["A", "B"], ancestral="root")
    n, calls, positions, from_a = 2 * pure + mixed, [], [], 0
    for tree in msprime.sim_ancestry(
        {"A": pure, "B": pure, "mixed": mixed},
        demography=demography,
        sequence_length=length,
        recombination_rate=rate,
        num_replicates=chromosomes,
        random_seed=seed + 1,
    ):
        census = np.flatnonzero(tree.nodes_flags & msprime.NODE_IS_CEN_EVENT)
        edges = tree.tables.link_ancestors(tree.samples(), census)
        spans = (edges.right - edges.left) * (tree.nodes_population[edges.parent] == 0)
        from_a += np.bincount(edges.child // 2, spans, n) / (2 * length * chromosomes)
        tree = msprime.sim_mutations(tree, 1e-8, model="binary", random_seed=seed + len(calls) + 1)
        calls.append(tree.genotype_matrix().reshape(-1, n, 2).sum(2).T)
        positions.append(tree.sites_position.astype(np.int64))
    names = as_text(np.repeat(np.arange(chromosomes) + 1, [len(each) for each in positions]).astype(str))
    loci = Loci.of(chromosome=names, position=np.concatenate(positions))
    samples = tuple(f"i{row}" for row in range(n))
    from_a[: 2 * pure] = np.repeat([1, 0], pure)
    return Genotypes.of(np.hstack(calls).astype(np.int8, order="C"), 2, samples, loci=loci), np.c_[from_a, 1 - from_a]
