"""The clusters' tree and f₃, against simulated trees, plain sums over pairs, and known histories."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from flaws import tree, with_calls, with_siblings, without

from whichk.core import fit_k, read_genotypes, simulate
from whichk.core.simulation.scenario import Group
from whichk.core.tree import alike_sets, cluster_tree, keep, lowest_f3
from whichk.core.tree.distances import between_clusters, between_groups
from whichk.core.tree.joining import crossings, fit_tree

FIVE = tree(
    ab=("root", 0.02), a=("ab", 0.02), b=("ab", 0.04), cde=("root", 0.02), c=("cde", 0.05), de=("cde", 0.03),
    d=("de", 0.02), e=("de", 0.03),
)  # fmt: skip
LENGTHS = {"a": 0.02, "b": 0.04, "c": 0.05, "d": 0.02, "e": 0.03, "ab": 0.04, "de": 0.03}
MIXED = replace(FIVE, groups=(*FIVE.groups, Group("m", {"a": 0.5, "e": 0.5})))


def by_label(data):
    return (np.array(data.labels)[:, None] == sorted(set(data.labels))).astype(float)


def branches(found, data, q):
    """Each branch by the groups on its smaller side."""
    names = np.array(sorted(set(data.labels)))[(by_label(data).T @ q).argmax(0)]
    sides = (
        (branch, min(names[list(branch.clusters)], np.delete(names, branch.clusters), key=len))
        for branch in found.branches
    )
    return {"".join(sorted(side)): branch for branch, side in sides}


@pytest.fixture(scope="module")
def five():
    return simulate(scenario=FIVE, n_samples=100, n_snps=6000, seed=1)


@pytest.fixture(scope="module")
def mixed():
    return simulate(scenario=MIXED, n_samples=120, n_snps=6000, seed=2)


def test_distances_are_least_squares_on_the_pairs_of_different_individuals():
    data = simulate(n_samples=18, n_snps=200, missing=0.2, seed=3)
    kept, q = keep(data), np.random.default_rng(0).dirichlet([0.5] * 3, 18)
    calls = data.calls[kept.rows][:, kept.markers.columns]
    p = data.frequency[kept.markers.columns]
    design, products = [], []
    for i, j in itertools.permutations(range(len(calls)), 2):
        both = (calls[i] >= 0) & (calls[j] >= 0)
        root = np.sqrt((p * (1 - p))[both].sum())
        design.append(np.outer(q[i], q[j]).ravel() * root)
        products.append(((calls[i] / 2 - p) * (calls[j] / 2 - p))[both].sum() / root)
    c = np.linalg.lstsq(np.array(design), np.array(products))[0].reshape(3, 3)
    expected = c.diagonal()[:, None] + c.diagonal() - 2 * c
    assert between_clusters(kept, q[: len(calls)], kept.blocks).f2 == pytest.approx(expected, abs=1e-4)


def test_f2_between_groups_is_pattersons_unbiased_estimate(five):
    kept, group = keep(five), by_label(five).argmax(1)
    calls = five.calls[:, kept.markers.columns] / 2
    a, b, p = calls[group == 0], calls[group == 1], calls.mean(0)
    f2 = (a.mean(0) - b.mean(0)) ** 2 - a.var(0, ddof=1) / len(a) - b.var(0, ddof=1) / len(b)
    found = between_groups(kept, kept.rows, group[kept.rows]).f2[0, 1]
    assert found == pytest.approx(f2.sum() / (p * (1 - p)).sum(), rel=1e-3)


@pytest.mark.parametrize("k", [3, 4, 7, 12])
def test_additive_distances_give_back_their_tree(k):
    rng, clades = np.random.default_rng(k), list(np.eye(k, dtype=bool))
    true = list(clades)
    while len(clades) > 3:
        clades.append(clades.pop(rng.integers(len(clades))) | clades.pop(rng.integers(len(clades))))
        true.append(clades[-1])
    lengths, f2 = rng.uniform(0.01, 0.2, len(true)), np.zeros((k, k))
    f2[np.triu_indices(k, 1)] = crossings(np.array(true)) @ lengths
    found = {tuple(side ^ side[0]): length for side, length in zip(*fit_tree(f2 + f2.T), strict=True)}
    assert found == pytest.approx({tuple(side ^ side[0]): length for side, length in zip(true, lengths, strict=True)})


@pytest.mark.parametrize("flaw", ["none", "missing calls", "siblings"])
def test_a_fit_gives_the_true_tree_whatever_the_flaws_of_the_sample(five, flaw):
    lost = np.random.default_rng(0).random(five.shape) < np.linspace(0, 0.5, 100)[:, None]
    data = {"none": five, "missing calls": without(five, lost), "siblings": with_siblings(five, 6)}[flaw]
    q = fit_k(five if flaw == "siblings" else data, 5).q
    found = cluster_tree(keep(data), q)
    named = branches(found, data, q)
    assert {side: branch.length for side, branch in named.items()} == pytest.approx(LENGTHS, rel=0.15)
    assert [split.support for split in found.splits] == [1, 1]
    assert found.misfit.fits


def test_rare_alleles_count_toward_the_heterozygosity_that_scales_f(five):
    """Singletons add nothing to f₂, so the lengths shrink by just the share of the heterozygosity that they hold."""
    singletons = np.eye(100, dtype=np.int8)[:, np.random.default_rng(0).integers(100, size=20_000)]
    both = type(five).of(np.hstack([five.calls, singletons]), 2, five.samples, five.labels)
    before, after = (cluster_tree(keep(data), by_label(data)).distances for data in (five, both))
    held = [data.frequency @ (1 - data.frequency) for data in (five, both)]
    assert held[0] / held[1] < 0.95 and after == pytest.approx(before * held[0] / held[1], rel=2e-3)


def test_a_lengths_error_is_its_spread_over_samples():
    samples = [simulate(scenario=FIVE, n_samples=50, n_snps=600, seed=seed) for seed in range(30)]
    named = [branches(cluster_tree(keep(data), by_label(data), resamples=0), data, by_label(data)) for data in samples]
    spread = np.std([[each[side].length for side in "abcde"] for each in named], 0, ddof=1)
    errors = np.array([[each[side].error for side in "abcde"] for each in named])
    assert errors.mean() == pytest.approx(spread.mean(), rel=0.2)


def test_the_root_is_at_the_midpoint_or_at_the_outgroup(five):
    found = cluster_tree(keep(five), by_label(five))

    def depth(node):
        return node.length + max(map(depth, node.children), default=0)

    left, right = found.root.children
    assert depth(left) == pytest.approx(depth(right))
    rooted = found.at_outgroup([1], "b")
    assert [child.clusters for child in rooted.root.children] == [(1,), (0, 2, 3, 4)]
    assert sum(node.length for node in rooted.root.walk()) == pytest.approx(sum(b.length for b in found.branches))
    assert found.at_outgroup([0, 4], "a and e") is None


def test_another_program_reads_the_newick_text(five):
    newick = pytest.importorskip("newick")
    found = cluster_tree(keep(five), by_label(five))
    (read,) = newick.loads(found.newick)
    assert sorted(read.get_leaf_names()) == list("12345")
    assert read.get_node("3").length == pytest.approx(LENGTHS["c"], rel=0.15)


def test_a_mixed_cluster_fits_no_tree_however_high_the_support(mixed):
    found = cluster_tree(keep(mixed), by_label(mixed))
    best = found.misfit.mixtures[0]
    assert not found.misfit.fits
    assert (best.cluster, sorted(best.sources)) == (5, [(0,), (4,)])


def test_f3_names_the_mixture_and_no_other_with_or_without_labels(mixed, five):
    kept = keep(mixed)
    assert [(t.group, t.sources) for t in lowest_f3(kept, mixed.labels) if t.confirmed] == [("m", ("a", "e"))]
    sets = alike_sets(kept, mixed.truth.q)
    assert [t.group for t in lowest_f3(kept, sets) if t.confirmed] == ["clusters 1 + 5"]
    assert not any(test.confirmed for test in lowest_f3(keep(five), five.labels))


def test_a_label_that_pools_two_populations_has_a_negative_f3_but_is_no_mixture(mixed):
    """Half of a and half of e, whose own gene copies expect an f₃ of 0, while those of m expect their group's."""
    labels = ["pool" if row % 2 and label in "ae" else label for row, label in enumerate(mixed.labels)]
    tests = {test.group: test for test in lowest_f3(keep(mixed), labels) if test.negative}
    pool, m = tests["pool"], tests["m"]
    assert not pool.confirmed and pool.in_individuals == pytest.approx(0, abs=0.008)
    assert replace(pool, deficit_error=abs(pool.f3)).confirmed, "a loss within chance refutes nothing"
    assert m.confirmed and m.in_individuals == pytest.approx(m.f3, abs=0.008)


def test_the_eastern_anoles_are_unmixed_individuals_of_several_populations(outside):
    folder = outside / "genotypes/anolis"
    data = read_genotypes(next(folder.glob("*.vcf.gz")), labels=folder / "punctatus_n46_meta.csv")
    lowest = lowest_f3(keep(data), data.labels)[0]
    share, labels = np.where(data.calls < 0, np.nan, data.calls / 2), np.array(data.labels)
    east, p = share[labels == "Eam"], np.nanmean(share, 0)
    a, b = (np.ma.masked_invalid(share[labels == source]).mean(0).filled(np.nan) for source in lowest.sources)
    plain = np.nanmean((east - a) * (east - b) - east * (1 - east)) / np.mean(p * (1 - p))
    assert lowest.group == "Eam" and lowest.negative and not lowest.confirmed
    assert lowest.in_individuals == pytest.approx(plain, rel=0.1)


def test_the_order_of_rows_and_loci_changes_nothing(mixed):
    rng = np.random.default_rng(0)
    rows, q = rng.permutation(mixed.n_samples), by_label(mixed)
    shuffled = mixed.take(samples=rows, loci=rng.permutation(mixed.n_snps))
    assert cluster_tree(keep(shuffled), q[rows]).newick == cluster_tree(keep(mixed), q).newick
    assert lowest_f3(keep(shuffled), shuffled.labels) == lowest_f3(keep(mixed), mixed.labels)


def test_haploid_calls_give_the_same_lengths(five):
    data = with_calls(five, (np.random.default_rng(0).random(five.shape) < five.calls / 2).astype(np.int8), ploidy=1)
    named = branches(cluster_tree(keep(data), by_label(data)), data, by_label(data))
    assert {side: branch.length for side, branch in named.items()} == pytest.approx(LENGTHS, rel=0.25)


def test_a_sentence_says_why_there_is_no_tree(five):
    q, few = by_label(five), five.take(loci=np.arange(8))
    assert "three clusters" in cluster_tree(keep(five), q[:, :2])
    assert "jackknife" in cluster_tree(keep(few), q)
    assert "cluster 6" in cluster_tree(keep(five), np.c_[q, np.zeros(len(q))])
    assert lowest_f3(keep(few), few.labels) == ()


def test_asw_is_the_only_mixture_in_hapmap3(outside):
    data = read_genotypes(outside / "hapmap3/hapmap3.bed", labels=outside / "hapmap3/popmap.txt")
    (asw,) = (test for test in lowest_f3(keep(data), data.labels) if test.confirmed)
    assert (asw.group, asw.sources) == ("ASW", ("CEU", "YRI"))
    assert asw.z == pytest.approx(-42, abs=2)


@pytest.mark.slow
def test_the_cattle_part_into_african_and_french_and_borgou_has_the_lowest_f3(outside):
    data = read_genotypes(outside / "genotypes/cattle/microbov.csv")
    kept, q = keep(data), fit_k(data, 8).q
    found = branches(cluster_tree(kept, q), data, q)
    (african,) = (split for side, split in found.items() if side in ("LagunaireNDamaZebu", "LagunaireSombaZebu"))
    (taurine,) = (split for side, split in found.items() if side in ("LagunaireNDama", "LagunaireSomba"))
    assert african.support > 0.99 and taurine.support > 0.9
    lowest = lowest_f3(kept, data.labels)[0]
    assert (lowest.group, lowest.sources) == ("Borgou", ("Somba", "Zebu"))
    assert lowest.z == pytest.approx(-3.5, abs=0.3)


@pytest.mark.slow
def test_easypops_hierarchy_has_its_three_archipelagos(outside):
    """Its populations are (P1, P2, P3), (P4, P5) and P6, and 30 loci give their splits only weak support."""
    data = read_genotypes(outside / "genotypes/easypop/hierarchy.csv")
    q = fit_k(data, 6).q
    found = branches(cluster_tree(keep(data), q), data, q)
    (three,) = (split for side, split in found.items() if side in ("P1P2P3", "P4P5P6"))
    assert 0.5 < found["P4P5"].support < 0.85 and 0.5 < three.support < 0.85
