import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import children, linked, on_chromosomes, with_inversion

from whichk.core import read_genotypes, simulate
from whichk.core.answer.count import examine
from whichk.core.checks import bits, check, kinship, pairs
from whichk.core.checks.king import counts_of_pairs, critical_errors, prepare_king
from whichk.core.checks.markers import find_markers
from whichk.core.checks.missing import missing_shares
from whichk.core.checks.similarity import similarity
from whichk.core.choose.held_out import count_axes
from whichk.core.data.eigen import top_axes
from whichk.core.data.genotypes import as_genotypes
from whichk.core.data.likelihoods import Likelihoods
from whichk.core.io import write_plink
from whichk.core.thresholds import SECOND_DEGREE, THIRD_DEGREE

THREE = simulate(n_samples=90, n_snps=3000).calls
ONE = simulate(scenario="one", n_samples=90, n_snps=3000).calls
SEEDS = st.integers(0, 10**6)


def gappy(seed, ploidy=2):
    rng = np.random.default_rng(seed)
    n, width = rng.integers(8, 140, 2)
    calls = rng.integers(ploidy + 1, size=(n, width))[:, rng.integers(width // 2, size=width)]
    return as_genotypes(np.where(rng.random(calls.shape) < 0.2, -1, calls), ploidy)


def plain_r2(x, y):
    both = (x >= 0) & (y >= 0)
    varies = both.any() and x[both].var() and y[both].var()
    return (np.corrcoef(x[both], y[both])[0, 1] ** 2 if varies else 0), both.sum()


@given(SEEDS, st.sampled_from([1, 2]))
def test_near_copies_are_numpys(seed, ploidy):
    data = gappy(seed, ploidy)
    columns = np.arange(data.n_columns)
    found = bits.near_copies(
        bits.snp_planes(data, np.arange(data.n_samples)), columns[:1], columns, columns[:1], columns[-1:] + 1, 0.2, 12.0
    )
    pairs = [plain_r2(data.calls[:, 0], other) for other in data.calls.T[1:]]
    assert found[0] == pytest.approx(sum(r2 for r2, n in pairs if r2 > 0.2 and r2 * n > 12))


@given(SEEDS)
def test_pair_counts_are_numpys(seed):
    data = gappy(seed)
    rows = np.arange(data.n_samples)
    planes = bits.individual_planes(data, rows, np.arange(data.n_columns))
    a, b = data.calls[:-1].astype(int), data.calls[1:]
    expected = (np.array([(a - b) ** 2, a == 1, b == 1]) * ((a >= 0) & (b >= 0))).sum(2)
    np.testing.assert_array_equal(bits.pair_counts(planes, rows[:-1], rows[1:]), expected)


@given(SEEDS)
def test_similarity_is_numpys(seed):
    data = gappy(seed)
    markers = find_markers(data)
    if len(markers) > 4:
        calls, p = data.calls[:, markers.columns], data.frequency[markers.columns]
        x, seen = np.where(calls < 0, 0, calls - 2 * p) / np.sqrt(2 * p * (1 - p)), calls >= 0
        found = similarity(markers, np.arange(len(x))).mean
        np.testing.assert_allclose(found * ((seen * markers.weight) @ seen.T), (x * markers.weight) @ x.T, atol=1e-2)


@pytest.mark.parametrize("noise", [0, 0.1])
def test_the_leading_axes_are_numpys_even_where_eigenvalues_tie(noise):
    rng, group = np.random.default_rng(0), np.arange(120) // 30
    matrix = (group[:, None] == group) + noise * rng.standard_normal((120, 120))
    centre = np.eye(120) - 1 / 120
    values, vectors = np.linalg.eigh(centre @ (matrix + matrix.T) @ centre)
    found, axes = top_axes((matrix + matrix.T).astype(np.float32), 3, np.full(120, 120**-0.5))
    np.testing.assert_allclose(found, values[:-4:-1], rtol=1e-4)
    np.testing.assert_allclose(axes @ axes.T, vectors[:, -3:] @ vectors[:, -3:].T, atol=1e-4)


@pytest.mark.parametrize("calls", [ONE, THREE, simulate(f_root=0.7, n_samples=30).calls])
def test_a_clean_sample_has_no_finding(calls):
    found = check(as_genotypes(calls))
    assert not any([found.pairs, found.families, found.set_aside, found.regions, found.few_calls, found.missing_axes])
    assert not found.skipped


def test_neighbours_in_an_unmapped_file_are_taken_as_linked_only_if_they_are():
    rng = np.random.default_rng(0)
    data = linked(rng, 60, 1500)
    assert check(as_genotypes(data.calls)).by_order and not check(data).by_order
    assert not check(as_genotypes(data.calls[:, rng.permutation(1500)])).by_order
    assert not any(find_markers(as_genotypes(calls)).linked for calls in (ONE, THREE))


def pedigree():
    """Rows 0 and 1 have the children 90 and 91, and 2 and 3 have 92. 93 is a child of 2 and 4, and 94 a copy of 50."""
    rng = np.random.default_rng(0)
    young = [children(rng, THREE[a], THREE[b], count) for a, b, count in ((0, 1, 2), (2, 3, 1), (2, 4, 1))]
    calls = np.vstack([THREE, *young, THREE[50]])
    return on_chromosomes(np.where(rng.random(calls.shape) < 0.05, -1, calls))


def test_relatives_are_named_with_their_degree():
    found = check(pedigree())
    first = [(0, 90), (0, 91), (1, 90), (1, 91), (90, 91), (2, 92), (3, 92), (2, 93), (4, 93)]
    degrees = dict.fromkeys(first, 1) | {(50, 94): 0, (92, 93): 2}
    assert {(pair.first, pair.second): pair.degree for pair in found.pairs} == degrees
    assert {pair.test for pair in found.pairs} == {"king"}
    assert found.pairs[0].duplicate and found.pairs[0].kinship == 0.5
    assert found.families == ((2, 3, 4, 92, 93), (0, 1, 90, 91), (50, 94))
    assert len(found.set_aside) == 5 and all(set(pair) & set(found.set_aside) for pair in degrees)


@pytest.mark.skipif(not shutil.which("plink2"), reason="needs PLINK 2")
def test_kinship_is_plinks(tmp_path):
    data = pedigree()
    write_plink(data, tmp_path / "x")
    options = "--bfile x --make-king-table cols=id,kinship --threads 1 --memory 640"
    subprocess.run(["plink2", *options.split()], cwd=tmp_path, check=True, capture_output=True)
    *ids, expected = np.loadtxt(tmp_path / "plink2.kin0", usecols=(-3, -2, -1)).T
    first, second = np.sort(ids, axis=0).astype(int) - 1
    np.testing.assert_allclose(kinship(data, first, second), expected, atol=1e-5)
    close = {(a, b): value for a, b, value in zip(first, second, expected, strict=True) if value > 0.0884}
    assert {(pair.first, pair.second): pair.kinship for pair in check(data).pairs} == pytest.approx(close, abs=1e-5)


@pytest.mark.parametrize(("width", "missing"), [(1500, 0), (14_000, 0.3)])
def test_the_search_in_slabs_finds_the_pairs_that_a_full_comparison_does(monkeypatch, width, missing):
    """Kinships lie on both sides of the threshold, and one pair shares nothing of the genome's first half."""
    rng, calls = np.random.default_rng(0), simulate(n_samples=90, n_snps=width).calls
    copied = rng.random((29, width)) < np.linspace(0.05, 0.4, 29)[:, None]
    halves = np.append(calls[88, : width // 2], calls[89, width // 2 :])
    calls = np.vstack([calls, np.where(copied, calls[:29], calls[1:30]), halves])
    data = as_genotypes(np.where(rng.random(calls.shape) < missing * rng.random((len(calls), 1)), -1, calls))
    markers = find_markers(data)
    alike = similarity(markers, np.arange(0, len(calls), 2))
    king = prepare_king(markers, alike, missing_shares(data))
    first, second = np.triu_indices(len(calls), 1)
    distance, a, b = counts_of_pairs(data, first, second, king.columns)
    value, error = 0.5 - distance / (4 * np.minimum(a, b)), np.sqrt(king.unit_variance / (a + b))
    close = (0.5 - distance / (2 * (a + b)) > critical_errors(len(calls)) * error) & (value > THIRD_DEGREE)
    for name, setting in {"BAND": 20, "NEAR": 8, "SLAB": 50 * 3 * width // 8}.items():
        monkeypatch.setattr(pairs, name, setting)
    assert close.sum() > 30
    expected = dict(zip(zip(first[close], second[close], strict=True), value[close], strict=True))
    assert {pair: link.kinship for pair, link in pairs.close_pairs(king).items()} == pytest.approx(expected, abs=1e-6)


def test_kinship_is_summed_over_ranges_of_columns(monkeypatch):
    data, rows = pedigree(), np.arange(94)
    whole = kinship(data, rows, rows + 1)
    monkeypatch.setattr("whichk.core.checks.king.MOST_MARKERS", 100)
    np.testing.assert_array_equal(kinship(data, rows, rows + 1), whole)


def test_a_family_is_found_as_a_whole_where_no_pair_stands_out():
    rng = np.random.default_rng(0)
    calls = np.vstack([ONE[11:], children(rng, ONE[0], ONE[1:11], 10)])[:, :900]
    found = check(as_genotypes(calls))
    assert found.families == (tuple(range(79, 89)),) and "group" in {pair.test for pair in found.pairs}
    assert all(pair.kinship > THIRD_DEGREE for pair in found.pairs if pair.test == "king")


def test_half_siblings_are_a_family_although_lost_heterozygotes_lower_their_kinship():
    rng = np.random.default_rng(0)
    brood = children(rng, ONE[0], ONE[1:11], 10)
    brood = np.where((brood == 1) & (rng.random(brood.shape) < 0.075), 2 * rng.integers(2, size=brood.shape), brood)
    found = check(as_genotypes(np.vstack([ONE[11:], brood])[:, :900]))
    assert found.families == (tuple(range(79, 89)),)
    assert max(pair.estimate for pair in found.pairs if pair.test == "group") < SECOND_DEGREE


@pytest.mark.parametrize("errors", [0, 0.01])
def test_thirty_clones_are_duplicates_and_give_no_k(errors):
    rng, calls = np.random.default_rng(0), ONE[[0] * 30]
    data = as_genotypes(np.where(rng.random(calls.shape) < errors, rng.integers(3, size=calls.shape), calls))
    assert check(data).families == (tuple(range(30)),) and all(pair.duplicate for pair in check(data).pairs)
    assert count_axes(data).k is None and "unrelated" in count_axes(data).reason


def test_two_of_a_divergent_population_of_low_diversity_are_no_duplicates():
    rng = np.random.default_rng(0)
    p = np.where(rng.random(3000) < 0.97, rng.integers(2, size=3000), 0.5)
    data = as_genotypes(np.vstack([THREE, rng.binomial(2, p, (2, 3000))]))
    assert not check(data).pairs and count_axes(data).k == 3
    assert [axis.verdict for axis in count_axes(data).axes if axis.rejected] == ["few"]


def test_a_large_clone_makes_no_relatives_of_its_population(outside):
    data = read_genotypes(next((outside / "genotypes/anolis").glob("*.vcf.gz")))
    assert check(data.take(samples=np.r_[:46, [3] * 30])).families == ((3, *range(46, 76)),)


def test_loci_that_are_read_as_one_make_no_relatives():
    calls = THREE.copy()
    calls[:, :200] = 1
    assert not check(as_genotypes(calls)).pairs


@pytest.mark.parametrize("as_likelihoods", [False, True])
def test_false_heterozygotes_make_no_relatives_and_hide_no_siblings(as_likelihoods):
    rng, calls = np.random.default_rng(0), simulate(n_snps=10_000).calls
    calls = np.vstack([children(rng, calls[0], calls[1], 2), calls[2:]])
    if as_likelihoods:  # reads are wrong ten times as often as their likelihoods allow
        data, reads = as_genotypes(calls), rng.poisson(6, calls.T.shape)
        counted, counts = rng.binomial(reads, np.array([0.02, 0.5, 0.98])[calls.T]), np.arange(reads.max() + 1)
        codes = Likelihoods.of_reads(counts[:, None], counts, 0.002)[counted, reads - counted]
        data = replace(data, bits=Likelihoods.of_codes([codes], data.ploidies))
    else:
        data = as_genotypes(np.where(rng.random(calls.shape) < 0.08, 1, calls))
    found = examine(data)
    assert found.count.k == 3 and [(pair.first, pair.second) for pair in found.checks.pairs] == [(0, 1)]
    assert "false heterozygotes" in dict(found.checks.skipped)["relatives"]


def test_a_small_drifted_population_is_no_family():
    data = simulate(f_root=0.25, f_sub=0.25, n_samples=65, sizes=(1, 6, 6))
    assert not check(data).pairs and count_axes(data).k == 3


def test_hybrids_are_no_family():
    calls = simulate(f_root=0.4, n_samples=120).calls
    data = as_genotypes(np.vstack([calls[10:110], children(np.random.default_rng(0), calls[:10], calls[110:], 10)]))
    assert kinship(data, [100], [101]) > 0.1 and not check(data).pairs


@pytest.mark.parametrize("ploidy", [1, 2])
def test_clones_are_found_without_heterozygotes(ploidy):
    calls = ploidy * simulate(n_samples=60, ploidy=1).calls
    found = check(as_genotypes(calls[[*range(60), 7, 7]], ploidy))
    assert found.families == ((7, 60, 61),) and found.set_aside == (60, 61)
    assert all(pair.duplicate and pair.kinship is None and pair.test == "identity" for pair in found.pairs)
    assert "heterozyg" in dict(found.skipped)["relatives"]


@pytest.mark.parametrize("mapped", [True, False])
def test_an_inversion_is_placed_and_its_carriers_scored(mapped):
    calls, copies = with_inversion(np.random.default_rng(0), THREE, 800, 1000)
    data = on_chromosomes(calls) if mapped else as_genotypes(calls)
    (region,) = check(data).regions
    assert (region.start, region.stop, region.n_snps) == pytest.approx((800, 1000, 200), abs=6)
    assert region.inversion and abs(np.corrcoef(region.scores, copies)[0, 1]) > 0.98
    place = ("2", 1 + 100 * (region.start - 750), 1 + 100 * (region.stop - 751)) if mapped else (None,) * 3
    assert (region.chromosome, region.first_position, region.last_position) == place
    assert np.flatnonzero(~examine(data).outside_regions).tolist() == list(range(region.start, region.stop))
    assert count_axes(data).k == 3


def test_a_region_is_found_in_an_unsorted_file():
    rng = np.random.default_rng(0)
    data = on_chromosomes(with_inversion(rng, ONE, 800, 1000)[0]).take(loci=(order := rng.permutation(3000)))
    inside = order[~examine(data).outside_regions]
    assert (inside.min(), inside.max(), len(inside)) == pytest.approx((800, 999, 200), abs=6)
    assert check(data).regions[0].n_snps == len(inside)


def test_an_inversion_is_found_on_many_short_contigs_in_any_order():
    rng = np.random.default_rng(0)
    calls, copies = with_inversion(rng, THREE, 800, 1200)
    data = on_chromosomes(calls, 1000).take(loci=(order := rng.permutation(3000)))
    (region,) = check(data).regions
    inside = order[~examine(data).outside_regions]
    assert region.scattered and region.inversion and abs(np.corrcoef(region.scores, copies)[0, 1]) > 0.98
    assert np.mean((inside >= 800) & (inside < 1200)) > 0.9 and len(inside) > 250 and count_axes(data).k == 3


def test_ordinary_linkage_is_no_region():
    data = linked(np.random.default_rng(0), 80, 4000)
    assert find_markers(data).weight.mean() < 0.3 and not check(data).regions and count_axes(data).k == 1


def test_structure_is_not_taken_for_linkage():
    assert find_markers(simulate(f_root=0.7)).weight.mean() > 0.9


def test_individuals_with_few_calls_are_named_and_still_placed():
    share = np.zeros((90, 1))
    share[[3, 40, 70], 0] = 0.6, 0.95, 0.3
    data = as_genotypes(np.where(np.random.default_rng(0).random(THREE.shape) < share, -1, THREE))
    assert np.array(check(data).few_calls) == pytest.approx(np.array([(40, 0.95), (3, 0.6)]), abs=0.03)
    found = count_axes(data)
    centres = found.scores.reshape(3, 30, 2).mean(1)
    assert found.n_used == 89 and np.linalg.norm(centres - found.scores[40], axis=1).argmin() == 1


def test_an_axis_made_by_poor_calls_is_not_counted():
    rng = np.random.default_rng(0)
    poor = rng.uniform(0, 0.6, (90, 1))
    calls = np.where((THREE == 1) & (rng.random(THREE.shape) < poor), 0, THREE)
    data = as_genotypes(np.where(rng.random(THREE.shape) < poor / 2, -1, calls))
    (axis,) = check(data).missing_axes
    assert (axis.follows, axis.artefact, count_axes(data).axes[axis.axis].verdict) == ("share", True, "missing")
    assert count_axes(data).k == 3


def test_a_poorly_called_population_still_counts():
    rng = np.random.default_rng(0)
    poor = rng.uniform(0, 0.15, (90, 1)) + 0.3 * (np.arange(90) < 30)[:, None]
    data = as_genotypes(np.where(rng.random(THREE.shape) < poor, -1, THREE))
    assert [axis.artefact for axis in check(data).missing_axes] == [False] and count_axes(data).k == 3


def test_libraries_that_hold_different_populations_do_not_split_them():
    rng, calls = np.random.default_rng(0), simulate(f_root=0.4, f_sub=0.1, n_snps=5000).calls
    library = (rng.random(150) < np.where(np.arange(150) < 50, 0.8, 0.2)).astype(int)
    data = as_genotypes(np.where((rng.random((2, 5000)) < 0.4)[library], -1, calls))
    assert any(axis.artefact for axis in check(data).missing_axes)
    assert count_axes(data).k == 3


def test_checks_that_do_not_apply_say_why():
    assert set(dict(check(simulate(markers="microsatellites", n_snps=10)).skipped)) == {"relatives", "regions"}
    assert len(check(as_genotypes(THREE[:3])).skipped) == 3


def test_hapmap3s_known_relatives(outside):
    data = read_genotypes(outside / "hapmap3/hapmap3.bed")
    first, second = np.triu_indices(data.n_samples, 1)
    close = kinship(data, first, second) > 0.0884
    named = {(pair.first, pair.second) for pair in check(data).pairs}
    assert close.any() and set(zip(first[close], second[close], strict=True)) <= named and len(named) < 2 * close.sum()
