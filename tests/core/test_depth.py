"""Depth is no population and no kinship, and does not bend the principal components."""

import sys
from pathlib import Path

import numpy as np
import pytest

from whichk.core import analyse, read_genotypes, simulate
from whichk.core.answer.count import count_axes
from whichk.core.checks import check
from whichk.core.checks.missing import missing_shares
from whichk.core.data.genotypes import as_genotypes
from whichk.core.data.spectrum import spectrum

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
from flawed import draw, resequenced
from tree import sample

DEPTHS = {
    "1× and 10×": np.where(np.arange(150) % 3, 10, 1),
    "0.5× and 5×": np.where(np.arange(150) % 3, 5, 0.5),
    "a tenth at 1×": np.where(np.arange(150) % 10, 8, 1),
    "from 0.5× to 10×": np.random.default_rng(0).permutation(np.geomspace(0.5, 10, 150)),
}


def pull(vectors, data):
    """The strongest correlation of the first component with missing calls, inside any of three equal populations."""
    inside = zip(np.split(vectors[:, 0], 3), np.split(missing_shares(data), 3), strict=True)
    return max(abs(np.corrcoef(*each)[0, 1]) for each in inside)


@pytest.mark.slow
@pytest.mark.parametrize("depth", DEPTHS)
@pytest.mark.parametrize(("scenario", "k"), [("one", 1), ("nested", 3)])
def test_calls_from_few_reads_make_neither_a_cluster_nor_relatives(scenario, k, depth):
    data = resequenced(np.random.default_rng(0), simulate(scenario=scenario, n_snps=5000), DEPTHS[depth])
    count, checks = count_axes(data), check(data)
    assert (count.k, checks.pairs) == (k, ()) and count.shape != "gradient"
    assert [axis.follows for axis in checks.missing_axes if axis.artefact] == ["share"]


@pytest.mark.parametrize("seed", range(6))
def test_heterozygotes_lost_to_uneven_depth_make_no_population_a_family(seed):
    rng, calls = np.random.default_rng(seed), simulate(f_root=0.15, n_samples=135, n_snps=6000).calls[:90]
    reads = rng.poisson(rng.lognormal(1, 0.8, (90, 1)), calls.shape)
    counted = rng.binomial(reads, calls / 2)
    data = as_genotypes(np.where(reads > 0, (counted > 0) * 1 + (counted == reads), -1))
    assert not check(data).pairs and count_axes(data).k == 2


def test_missing_calls_do_not_bend_the_components():
    rng, calls = np.random.default_rng(0), simulate(f_root=0.4, n_snps=4000).calls
    data = as_genotypes(np.where(rng.random(calls.shape) < rng.uniform(0, 0.7, (150, 1)), -1, calls))
    shown = analyse(data, kmax=1, cv=0).spectrum
    assert (
        pull(spectrum(data).vectors, data) > 0.9 and pull(shown.vectors, data) < 0.45
    )  # three errors of a correlation among 50
    whole = spectrum(as_genotypes(calls))
    assert np.abs((shown.vectors[:, :2] * whole.vectors[:, :2]).sum(0)).min() > 0.98
    assert shown.values[:2] / shown.total == pytest.approx(whole.values[:2] / whole.total, rel=0.15)


def test_low_depth_does_not_bend_the_components():
    data = resequenced(np.random.default_rng(0), simulate(n_snps=5000), DEPTHS["from 0.5× to 10×"])
    assert pull(spectrum(data).vectors, data) > 0.9
    assert pull(analyse(data, kmax=1, cv=0).spectrum.vectors, data) < 0.5


def test_a_drifted_population_with_few_missing_calls_makes_no_other_split_an_artefact():
    data = simulate(f_root=0.15, f_sub=0.015, sizes=(1, 2, 2), n_samples=100, n_snps=6000)
    share = np.repeat([0.0, 0.3, 0.1], [20, 40, 40])[:, None]
    calls = np.where(np.random.default_rng(0).random(data.shape) < share, -1, data.calls)
    assert count_axes(as_genotypes(calls)).k == 3


@pytest.mark.parametrize("seed", [0, 1, 4])
def test_a_poorly_called_population_counts_beside_one_that_has_lost_rare_alleles(seed):
    assert count_axes(draw("three, one poorly called", seed)).k == 3


@pytest.mark.slow
@pytest.mark.parametrize("seed", [10007, 10034, 10042])
def test_chance_differences_in_heterozygosity_make_no_weak_split_an_artefact(seed):
    assert not any(axis.artefact for axis in check(sample(seed, 4 + seed % 9, 15)[0]).missing_axes)


def test_a_poorly_called_population_that_overlaps_its_neighbour_still_counts(outside):
    data = read_genotypes(outside / "hapmap3" / "hapmap3.bed", labels=outside / "hapmap3" / "popmap.txt")
    lost = (np.array(data.labels) == "MEX")[:, None] & (np.random.default_rng(0).random(data.shape) < 0.6)
    assert count_axes(as_genotypes(np.where(lost, -1, data.calls))).k == 3


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "k"), [(1005, 10), (1006, 11)])
def test_many_populations_that_each_miss_their_own_share_of_calls_all_count(seed, k):
    assert count_axes(sample(seed, k, 100)[0]).k == k


@pytest.mark.parametrize("ploidy", [1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_poorly_called_populations_are_parted_beside_well_called_ones(seed, ploidy):
    """Their members are scaled down, so their axes gain less by chance than the sample's other axes do."""
    rng = np.random.default_rng(seed)

    def drifted(p, f):
        return rng.beta(p * (1 - f) / f, (1 - p) * (1 - f) / f).clip(1e-4, 1 - 1e-4)

    root = rng.uniform(0.1, 0.9, 3000)
    well, poorly = drifted(root, 0.08), drifted(root, 0.08)
    population = np.repeat(range(5), [40, 30, 20, 20, 20])
    calls = rng.binomial(ploidy, np.array([drifted(p, 0.05) for p in (well, well, poorly, poorly, poorly)])[population])
    calls[rng.random(calls.shape) < np.where(population < 2, 0.01, 0.5)[:, None]] = -1
    assert count_axes(as_genotypes(calls, ploidy)).k == 5
