"""A break, or distance? On simulated landscapes, and against plain NumPy."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from whichk.app.figures.distance import distances
from whichk.core import InputError
from whichk.core.answer.ladder import Step, side
from whichk.core.checks.markers import find_markers
from whichk.core.data.coordinates import Coordinates
from whichk.core.data.genotypes import as_genotypes
from whichk.core.geography.breaks import find_breaks
from whichk.core.geography.groups import describe_groups
from whichk.core.geography.pairs import find_pairs
from whichk.core.simulation.landscape import simulate_landscape


def judged(data, coordinates, second_side):
    """The geography of one step, which parts these individuals from the rest."""
    q = np.column_stack([~second_side, second_side]).astype(float)
    fit = SimpleNamespace(q=q)
    step = Step(2, tuple(side(q, column, data.samples, None) for column in (0, 1)), 1.0, 0.0, "repeats")
    return find_breaks(find_markers(data), coordinates, {2: fit}, [step], 2)


def hudson(calls, first, second):
    p, q = calls[first].mean(0) / 2, calls[second].mean(0) / 2
    between = p * (1 - q) + q * (1 - p)
    within = sum(f * (1 - f) * 2 * rows.sum() / (2 * rows.sum() - 1) for f, rows in ((p, first), (q, second)))
    return 1 - within.sum() / between.sum()


@pytest.mark.parametrize("shape", ["line", "plane"])
@pytest.mark.parametrize("barrier", [1, 3])
def test_the_simulated_barrier_multiplies_the_neighbours_fst(shape, barrier):
    land = simulate_landscape(shape=shape, barrier=barrier, n_samples=480, n_snps=6000)
    (x, y), calls = land.coordinates.xy.T, land.data.calls
    beside = np.abs(x - land.barrier_x) < 1
    fst = [hudson(calls, beside & land.east & (y == row), beside & ~land.east & (y == row)) for row in np.unique(y)]
    assert np.mean(fst) == pytest.approx(0.01 * barrier, rel=0.15)


def test_a_small_change_of_the_barrier_changes_few_calls():
    one, other = (simulate_landscape(barrier=barrier).data.calls for barrier in (2, 2.1))
    assert 0 < (one != other).mean() < 0.01


@pytest.mark.parametrize("wrong", [{"shape": "ring"}, {"sampling": "x"}, {"barrier": 0.5}, {"barrier": np.nan}])
def test_impossible_landscapes_are_refused(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        simulate_landscape(**wrong)


def test_great_circles_match_known_distances_and_cross_the_date_line():
    places = Coordinates(np.array([[-118.408, 33.9425], [-73.7789, 40.6397], [179.5, 0], [-179.5, 0]]))
    distance, angle = places.separation(np.array([0, 2]), np.array([1, 3]))
    assert distance == pytest.approx([3974, 111.2], rel=1e-3)  # Los Angeles to New York; a degree of the equator
    assert angle[1] == 0


def test_genetic_distances_are_those_of_plain_numpy_with_missing_calls():
    land = simulate_landscape(n_samples=24, n_snps=300)
    calls = np.where(np.random.default_rng(0).random((24, 300)) < 0.2, -1, land.data.calls)
    markers = find_markers(as_genotypes(calls))
    pairs = find_pairs(markers, land.coordinates, np.arange(24))
    x = np.where(calls < 0, np.nan, calls / 2)[:, markers.columns]
    a, b, p = x[pairs.rows[pairs.first]], x[pairs.rows[pairs.second]], np.nanmean(x, 0)
    excess = a * (1 - b) + b * (1 - a) - ((a == 0.5) * 1.0 + (b == 0.5)) / 2
    assert pairs.genetic == pytest.approx(np.nanmean(excess, 1) / np.mean(2 * p * (1 - p)), abs=1e-5)


@pytest.mark.parametrize("shape", ["line", "plane"])
@pytest.mark.parametrize("ploidy", [1, 2])
@pytest.mark.parametrize(("barrier", "verdict"), [(1, "distance"), (3, "break")])
def test_a_barrier_is_a_break_and_its_absence_is_distance(shape, ploidy, barrier, verdict):
    land = simulate_landscape(shape=shape, barrier=barrier, ploidy=ploidy, neighbours_fst=0.02)
    found = judged(land.data, land.coordinates, land.east)
    assert found.steps[0].verdict == verdict
    assert found.correlation > 0.2


def test_a_gap_in_the_sampling_cannot_be_told_from_a_barrier():
    land = simulate_landscape(shape="line", barrier=10)
    kept = np.flatnonzero(np.abs(land.coordinates.xy[:, 0] - land.barrier_x) > 4)
    (step,) = judged(land.data.take(samples=kept), land.coordinates.take(kept), land.east[kept]).steps
    assert (step.verdict, step.doubt) == ("unknown", "gap")


def test_clusters_that_share_their_sites_are_a_break():
    land = simulate_landscape(shape="line", barrier=10)
    folded = Coordinates(land.coordinates.xy % land.barrier_x, degrees=False)
    (step,) = judged(land.data, folded, land.east).steps
    assert step.verdict == "break"


def test_sides_that_follow_the_noise_are_no_break():
    for seed in range(5):
        land = simulate_landscape(neighbours_fst=0, n_snps=100, seed=seed)
        calls = land.data.calls - land.data.calls.mean(0)
        assert not judged(land.data, land.coordinates, np.linalg.svd(calls)[0][:, 0] > 0).breaks


def test_the_order_of_rows_and_loci_changes_nothing():
    land, random = simulate_landscape(barrier=2, sampling="patchy"), np.random.default_rng(1)
    rows, loci = random.permutation(144), random.permutation(2000)
    one = judged(land.data, land.coordinates, land.east)
    other = judged(as_genotypes(land.data.calls[rows][:, loci]), land.coordinates.take(rows), land.east[rows])
    assert one.correlation == pytest.approx(other.correlation)
    assert vars(one.steps[0].contrast) == pytest.approx(vars(other.steps[0].contrast))


def test_one_site_has_no_geography():
    land = simulate_landscape()
    assert judged(land.data, Coordinates(np.zeros((144, 2))), land.east) is None


@pytest.mark.parametrize("seed", range(60))
def test_tiny_and_ragged_samples_get_finite_numbers_or_no_verdict(seed):
    random = np.random.default_rng(seed)
    n, n_loci, ploidy = random.integers(2, 30), random.choice([1, 3, 5, 40]), random.integers(1, 3)
    calls = random.binomial(ploidy, random.random((2, n_loci))[np.arange(n) % 2])
    calls = np.where(random.random(calls.shape) < random.choice([0, 0.6]), -1, calls)
    calls[0] = 0
    xy = random.integers(0, random.choice([2, 4, 50]), (n, 2)) * [1.0, random.integers(2)]
    xy[random.random(n) < 0.2] = np.nan
    data = replace(as_genotypes(calls), labels=tuple(map(str, random.integers(0, random.integers(1, n + 1), n))))
    groups = describe_groups(find_markers(data))
    groups.finer_than(np.ones((n, 1)), data.labels)
    assert not np.isinf([*groups.he, *groups.fis, *groups.richness]).any()
    if found := judged(data, Coordinates(xy), np.arange(n) % 2 == 1):
        (step,) = found.steps
        assert np.isfinite([*vars(step.contrast).values()]).all() if step.contrast else step.verdict == "unknown"
        assert np.isfinite([*distances(found, 2).y, *distances(found).x, found.correlation or 0]).all()


@pytest.mark.parametrize("seed", range(12))
def test_the_unit_and_the_origin_of_projected_coordinates_change_nothing(seed):
    """Lattices are the hard case, since rounding can part their many equal distances."""
    random = np.random.default_rng(seed)
    shape, sampling = ("line", "plane")[seed % 2], ("even", "patchy")[seed // 2 % 2]
    land = simulate_landscape(shape=shape, sampling=sampling, barrier=2, n_samples=72, n_snps=400, seed=seed)
    xy = np.round(6 * land.coordinates.xy) + random.integers(-2, 3, (72, 2)) * (0, 6, 6 * random.random())[seed // 4]
    one = judged(land.data, Coordinates(xy, degrees=False), land.east)
    for unit in (1e-12, 0.3048, 1e3 * random.random(), 1e12):
        other = judged(land.data, Coordinates((xy + 1e4 * random.random(2)) * unit, degrees=False), land.east)
        (before,), (after,) = one.steps, other.steps
        assert (after.verdict, after.doubt) == (before.verdict, before.doubt)
        assert other.correlation == pytest.approx(one.correlation)
        if before.contrast:
            scaled = replace(after.contrast, distance=after.contrast.distance / unit)
            assert vars(scaled) == pytest.approx(vars(before.contrast), rel=1e-4, abs=1e-8)
