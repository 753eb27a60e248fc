import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import children

from whichk.core import analyse, choose_k, fit_admixture, read_genotypes, simulate
from whichk.core.answer.count import examine
from whichk.core.answer.drawn import k_of_main_axes, k_to_draw
from whichk.core.checks import check
from whichk.core.checks.markers import find_markers
from whichk.core.choose import CRITERIA, Evidence
from whichk.core.choose.held_out import count_axes
from whichk.core.data.genotypes import as_genotypes
from whichk.core.data.spectrum import spectrum
from whichk.core.runtime.scheduler import together, working
from whichk.core.sweep import Design


def drawn(rng, p):
    return as_genotypes(rng.binomial(2, p.clip(0.01, 0.99)))


@pytest.mark.slow
def test_the_papers_settings_all_give_three():
    found = [count_axes(simulate(**setting._asdict())) for setting in Design().settings()]
    assert [(each.k, each.shape, each.range) for each in found] == [(3, "clusters", (3, 3))] * 99


@pytest.mark.slow
def test_single_populations_give_one():
    found = [count_axes(simulate(scenario="one", seed=seed)) for seed in range(100)]
    assert sum((each.k, each.shape, each.scores.shape) == (1, "none", (150, 0)) for each in found) >= 98


@pytest.mark.parametrize(
    "settings",
    [
        {"ploidy": 1},
        {"n_samples": 450, "n_snps": 120, "f_sub": 0.1},
        {"n_samples": 18, "n_snps": 30_000},
        {"f_root": 0.8},
        {"markers": "microsatellites", "n_snps": 15},
        {"linkage": 0.6, "relatives": 0.3, "missing": 0.5},
    ],
)
def test_three_populations(settings):
    found = count_axes(simulate(**settings))
    assert (found.k, found.main_k, found.shape, found.open_ended, found.at_least) == (3, 3, "clusters", False, False)
    assert [axis.counts for axis in found.axes[:5]] == [True, True, False, False, False]
    assert sum(axis.share for axis in found.axes) == pytest.approx(1)


@pytest.mark.parametrize("linkage", [0.3, 0.7, 0.9])
@pytest.mark.parametrize(("scenario", "k"), [("one", 1), ("nested", 3)])
def test_long_blocks_of_linked_loci_are_no_populations(scenario, k, linkage):
    assert [examine(simulate(scenario=scenario, linkage=linkage, seed=seed)).count.k for seed in range(5)] == [k] * 5


def test_strength_is_twice_f_st_times_a_groups_size():
    rng = np.random.default_rng(0)
    p = rng.uniform(0.3, 0.7, 8000)
    shift = np.sqrt(0.02 * p * (1 - p)) * rng.standard_normal((2, 8000))
    assert count_axes(drawn(rng, (p + shift).repeat(50, axis=0))).axes[0].strength == pytest.approx(2, rel=0.1)


def test_many_small_populations():
    rng = np.random.default_rng(0)
    found = count_axes(drawn(rng, (0.5 + 0.15 * rng.standard_normal((18, 4000))).repeat(6, axis=0)))
    assert (found.k, found.shape) == (18, "clusters")


@pytest.mark.parametrize(("places", "each", "step"), [(40, 4, 0.03), (10, 15, 0.1)])
def test_a_line_of_places_is_a_gradient(places, each, step):
    rng = np.random.default_rng(0)
    p = 0.5 + step * rng.standard_normal((places, 3000)).cumsum(0)
    assert count_axes(drawn(rng, p.repeat(each, axis=0))).shape == "gradient"


@pytest.mark.parametrize("dimensions", [1, 2])
def test_an_even_slope_is_a_gradient(dimensions):
    rng = np.random.default_rng(0)
    found = count_axes(drawn(rng, 0.5 + rng.uniform(-1, 1, (150, dimensions)) @ rng.normal(0, 0.1, (dimensions, 2000))))
    assert (found.k, found.shape) == (dimensions + 1, "gradient")


@pytest.mark.parametrize(("k", "pure"), [(2, 40), (3, 25)])
def test_clusters_with_admixture_are_clusters(k, pure):
    rng = np.random.default_rng(0)
    q = np.vstack([np.eye(k).repeat(pure, axis=0), rng.dirichlet([1] * k, 60)])
    found = count_axes(drawn(rng, q @ rng.normal(0.5, 0.15, (k, 3000))))
    assert (found.k, found.shape) == (k, "clusters")


def test_more_populations_than_axes_are_tried_do_not_pass_for_noise():
    rng = np.random.default_rng(0)
    found = count_axes(drawn(rng, (0.5 + 0.15 * rng.standard_normal((45, 6000))).repeat(8, axis=0)))
    assert found.at_least and found.k > 30


@pytest.mark.slow
def test_countless_distant_relationships_are_no_structure():
    """Each individual draws on three of many ancestors, which relates some pairs a little, at every locus."""
    rng = np.random.default_rng(0)
    ancestors = rng.standard_normal((1500, 40_000), np.float32)
    p = 0.5 + 0.06 * sum(ancestors[rng.integers(1500, size=500)] for _ in range(3))
    assert count_axes(drawn(rng, p)).k == 1


@pytest.mark.slow
def test_a_split_that_the_whole_sample_hides_is_found_inside_its_cluster():
    rng = np.random.default_rng(1)
    p = 0.5 + 0.2 * rng.standard_normal((9, 200))
    p = np.vstack([p, p[0] + 0.11 * rng.standard_normal(200)])
    found = count_axes(drawn(rng, p.repeat(40, axis=0)))
    assert found.k == 10 and [axis.inside_cluster for axis in found.axes if axis.counts] == [False] * 8 + [True]


@pytest.mark.parametrize("deepest", [20, 2000])
def test_the_deepest_split_has_no_say_in_the_k_to_draw(deepest):
    assert k_of_main_axes([deepest, 8, 6, 4, 2, 1.5, 1, 0.7, 0.5]) == 5  # 18 of 23.7
    assert k_of_main_axes([deepest, 10, 3, 2.5, 2, 1.5, 1, 0.7]) == 3


def test_the_range_holds_the_k_of_samples_that_lack_a_little():
    rng = np.random.default_rng(0)
    p = 0.5 + np.geomspace(0.12, 0.015, 12)[:, None] * rng.standard_normal((12, 1500))
    data = drawn(rng, p.repeat(10, axis=0))
    found = count_axes(data)
    low, high = found.range
    ks = [examine(data.take(samples=rng.permutation(120)[6:])).count.k for _ in range(10)]
    ks += [examine(data.take(loci=rng.permutation(1500)[75:])).count.k for _ in range(10)]
    assert low < high <= low + 3 and sum(low <= k <= high for k in ks) >= 18
    assert sum(found.support.values()) == pytest.approx(1) and set(found.support) <= set(range(low, high + 1))


def test_those_set_aside_are_placed_with_their_population():
    calls = simulate().calls
    data = as_genotypes(np.vstack([calls[:148], children(np.random.default_rng(0), calls[148], calls[149], 12)]))
    found = count_axes(data)
    assert (found.k, found.n_used, len(check(data).set_aside)) == (3, 149, 11)
    own = found.scores[100:148]
    assert (np.abs(found.scores[148:].mean(0) - own.mean(0)) < 3 * own.std(0)).all()


def test_beyond_the_most_rows_the_rest_are_projected_alike(monkeypatch):
    monkeypatch.setattr(sys.modules["whichk.core.checks.survey"], "MOST_ROWS", 100)
    calls = simulate(n_samples=300).calls
    data = as_genotypes(calls[[*range(300), *range(295, 300)]])
    found = count_axes(data)
    assert (found.k, len(check(data).pairs)) == (3, 5) and found.n_used <= 100
    groups = found.scores[:300].reshape(3, 100, 2)
    assert (groups.std(1).max(0) < groups.mean(1).std(0) / 3).all()


@pytest.mark.slow
def test_the_result_depends_on_neither_kmax_nor_threads():
    data = simulate(missing=0.3, linkage=0.5, relatives=0.2)
    with working(threads=1):
        alone = count_axes(replace(data))
    first, second = together(lambda: count_axes(data), lambda: count_axes(data))
    assert first.axes == second.axes == alone.axes
    np.testing.assert_array_equal(first.scores, alone.scores)
    assert choose_k(fit_admixture(data, kmax=1)).picks["held_out"] == alone.k == 3


@pytest.mark.parametrize(
    ("calls", "why"),
    [
        (simulate(n_samples=5).calls, "fewer than 6 individuals"),
        (simulate(n_snps=3).calls, "fewer than 4 loci"),
        (simulate(n_samples=3).calls.repeat(20, axis=0), "unrelated"),
        (simulate(scenario="one", n_samples=8, n_snps=20).calls, "even strong structure"),
    ],
)
def test_too_few_data_give_a_reason(calls, why):
    data = as_genotypes(calls)
    choice = CRITERIA["held_out"].rule(Evidence({}, data=data))
    assert choice.pick is None and why in choice.reason and count_axes(data).scores.shape == (len(calls), 0)


@pytest.mark.slow
@settings(max_examples=150)
@given(st.integers(0, 10**6))
def test_degenerate_data_give_finite_results(seed):
    rng = np.random.default_rng(seed)
    n, width, ploidy = rng.choice([1, 6, 7, 30]), rng.choice([1, 4, 9, 65, 300]), int(rng.integers(1, 3))
    calls = rng.binomial(ploidy, rng.beta(0.3, 0.3, (3, width))[rng.integers(3, size=n)])
    calls = (
        calls[rng.integers(n, size=n)] if seed % 3 == 0 else calls[:, np.arange(width) // (1 + 39 * (seed % 3 == 1))]
    )
    calls = np.where(rng.random(calls.shape) < rng.choice([0, 1]) * rng.random((n, 1)), -1, calls)
    calls[0, 0] = 1
    data = as_genotypes(calls, ploidy)
    found, choice = count_axes(data), CRITERIA["held_out"].rule(Evidence({}, data=data))
    assert found.scores.shape == (n, (found.k or 1) - 1) and np.isfinite(found.scores).all()
    assert bool(found.reason) == (found.k is None)
    assert all((value > 1) == (k <= found.k) for k, value in choice.values.items())


@pytest.mark.slow
def test_real_samples(outside):
    hapmap3 = count_axes(read_genotypes(outside / "hapmap3/hapmap3.bed"))
    assert (hapmap3.k, hapmap3.main_k, hapmap3.shape, hapmap3.open_ended) == (3, 3, "clusters", False)
    anolis = count_axes(read_genotypes(next((outside / "genotypes/anolis").glob("*.vcf.gz"))))
    assert (anolis.main_k, anolis.shape, anolis.open_ended) == (3, "clusters", True) and anolis.k > 4
    assert count_axes(read_genotypes(outside / "genotypes/nancycats/nancycats.gen")).k > 1


@pytest.mark.slow
@pytest.mark.parametrize(("name", "k"), [("islands", 6), ("hierarchy", 6), ("stepping-stones", None)])
def test_easypops_known_histories(outside, name, k):
    found = examine(read_genotypes(outside / f"genotypes/easypop/{name}.csv")).count
    assert (found.k, found.shape) == (k, "clusters") if k else found.shape == "gradient"


@pytest.mark.slow
@pytest.mark.parametrize("filters", [{}, {"max_snp_missing": 0.05}])
def test_the_turtles_species_lead_the_axes_and_the_bars(outside, filters):
    folder = outside / "genotypes/turtles"
    data = read_genotypes(folder / "testset_SNPs_2Row.csv", labels=folder / "testset_metadata.csv")
    result = analyse(data, kmax=3, cv=0, **filters)
    assert result.answer.k >= 4 and [step.verdict for step in result.answer.ladder] == ["repeats"] * 2
    assert {"EmvicVictJasp", "EmsubRopeMata"} <= {part.group for part in result.answer.ladder[0].sides[0].parts}
    assert filters or result.fits[3].loglik > -2832


@pytest.mark.slow
def test_the_bars_at_the_k_to_draw_part_the_turtles_three_species(outside):
    folder = outside / "genotypes/turtles"
    data = read_genotypes(folder / "testset_SNPs_2Row.csv", labels=folder / "testset_metadata.csv")
    result = analyse(data, cv=0)
    species = np.array([label[:5] for label in data.labels])
    main = result.fits[result.answer.main_k].q.argmax(1)
    assert len({np.bincount(main[species == name]).argmax() for name in ("Emmac", "Emsub", "Emvic")}) == 3


def test_the_k_to_draw_waits_for_a_strong_axis_that_fits_add_late():
    """Two groups of four differ at a few alleles that nobody else has, and three large groups a little everywhere."""
    rng, sizes = np.random.default_rng(0), [80, 80, 80, 4, 4]
    p = np.tile(rng.uniform(0.2, 0.8, 1000), (5, 1)) + rng.normal(0, 0.12, (5, 1000))
    p[3:] = rng.random(1000) < 0.5
    p[:, :40] = 0
    p[3, :20] = p[4, 20:40] = 1
    data = as_genotypes(rng.binomial(2, p.clip(0, 1).repeat(sizes, 0)))
    group = np.arange(5).repeat(sizes)
    scores = np.array([group >= 3, (group == 3) * 1.0 - (group == 4), group == 0, (group == 1) * 1.0 - (group == 2)]).T
    strengths, fits = [60, 30, 3, 2], fit_admixture(data, kmax=5)
    parted = [k for k in range(2, 6) if fits[k].q[-1].argmax() != fits[k].q[-5].argmax()]
    assert k_of_main_axes(strengths) == 3 < parted[0]
    assert k_to_draw(find_markers(data), np.arange(len(group)), scores, strengths) == parted[0]


def test_a_population_that_was_sampled_as_one_family_still_counts():
    rng = np.random.default_rng(0)
    calls = simulate(n_samples=120, n_snps=3000, f_root=0.2, f_sub=0.2).calls
    found = examine(as_genotypes(np.vstack([calls[:80], children(rng, calls[-1], calls[-2], 12)])))
    assert found.checks.families == (tuple(range(80, 92)),) and found.count.k == 3


def test_four_populations_in_a_row_are_no_gradient():
    """Their short steps are those of stepping stones, but so few clusters can be counted."""
    rng = np.random.default_rng(0)
    steps = rng.normal(0, 0.08, (4, 3000))
    steps += rng.normal(0, 0.08, 3000)  # the same direction, so that the ends lie far apart
    found = count_axes(drawn(rng, (0.5 + steps.cumsum(0) - steps.sum(0) / 2).repeat(30, 0)))
    assert (found.k, found.shape) == (4, "clusters")


def test_the_eigen_gap_ignores_steps_in_the_noise_of_few_individuals():
    data = simulate(n_samples=20, n_snps=100_000)
    blind, seeing = (Evidence({1: [0]}, spectrum=spectrum(data), data=each) for each in (None, data))
    assert [CRITERIA["eigen_gap"].rule(each).pick for each in (blind, seeing)] == [9, 3]


def test_very_strong_axes_do_not_hide_from_tracy_widom():
    data = simulate(scenario="star", f_root=0.8)
    assert CRITERIA["tracy_widom"].rule(Evidence({1: [0]}, spectrum=spectrum(data))).pick >= 3
