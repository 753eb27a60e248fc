import zlib

import numpy as np
import pytest
from scipy.special import betaincinv

from whichk.core import InputError, simulate
from whichk.core.simulation.beta import beta_quantile
from whichk.core.simulation.scenario import SCENARIOS, f_out, make_scenario


def hudson(a, b):
    return ((a - b) ** 2).mean() / (a * (1 - b) + b * (1 - a)).mean()


def test_the_populations_have_the_drift_that_was_asked_for():
    p = simulate(f_root=0.1, f_sub=0.05, n_samples=3, n_snps=40_000).truth.p
    assert hudson(p[1], p[2]) == pytest.approx(0.05, rel=0.03)
    assert hudson(p[0], p[1]) == pytest.approx(f_out(0.1, 0.05), rel=0.03)


@pytest.mark.parametrize("ploidy", [1, 2])
def test_calls_are_binomial_draws_from_the_true_frequencies(ploidy):
    data = simulate(scenario="admixed", mix=0.3, n_samples=200, n_snps=3000, ploidy=ploidy)
    h = data.truth.q @ data.truth.p
    residuals = data.calls - ploidy * h
    assert abs(residuals.mean()) < 0.003
    assert (residuals**2).mean() == pytest.approx((ploidy * h * (1 - h)).mean(), rel=0.01)
    assert np.abs(np.corrcoef(residuals) - np.eye(200)).max() < 0.1
    assert abs((residuals[:, 1:] * residuals[:, :-1]).mean()) < 0.002


def test_a_small_step_of_a_slider_changes_few_calls():
    before = simulate(f_root=0.08).calls
    assert 0 < (simulate(f_root=0.085).calls != before).mean() < 0.01
    assert (simulate(f_root=0.08, seed=1).calls != before).mean() > 0.4


def test_a_larger_sample_extends_the_smaller_one():
    small, large = simulate(n_samples=31, n_snps=700), simulate(n_samples=50, n_snps=2500)
    rows = [large.samples.index(name) for name in small.samples]
    np.testing.assert_array_equal(large.calls[rows, :700], small.calls)


def test_an_allele_lost_on_a_branch_stays_lost():
    p = simulate(f_root=0.8, f_sub=0.5, n_samples=3).truth.p
    assert np.isfinite(p).all()
    assert ((p[1] == 0) & (p[2] == 0)).any()
    assert ((p[1] == 1) & (p[2] == 1)).any()


@pytest.mark.parametrize("name", SCENARIOS)
def test_group_sizes_follow_their_weights(name):
    scenario = make_scenario(name, f_root=0.1, f_sub=0.1, sizes=(3,))
    others = len(scenario.groups) - 1
    assert scenario.sizes(10 * (3 + others)).tolist() == [30] + [10] * others
    assert scenario.sizes(others + 1).tolist() == [1] * (others + 1)


@pytest.mark.parametrize(
    "bad", [{"f_root": 0}, {"f_sub": float("nan")}, {"seed": -1}, {"n_snps": 1.5}, {"ploidy": 3}, {"mix": 2}]
)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        simulate(**bad)


def test_beta_quantiles_are_scipys():
    rng = np.random.default_rng(0)
    p, scale, u = rng.uniform(1e-3, 1 - 1e-3, 50_000), 10 ** rng.uniform(-1, 6, 50_000), rng.random(50_000)
    u[:4] = 0, 1e-15, 1e-6, 1 - 1e-9
    ours, theirs = beta_quantile(scale * p, scale * (1 - p), u), betaincinv(scale * p, scale * (1 - p), u)
    assert (np.abs(ours - theirs) <= 1e-5 * np.sqrt(p * (1 - p) / (1 + scale))).all()  # in standard deviations


def microsatellites(**settings):
    return simulate(markers="microsatellites", **settings)


def carried(data):
    """Who has how many copies of what, by name, since only the alleles in the sample have columns."""
    rows, columns = np.nonzero(data.calls)
    names = np.array(data.samples)[rows], data.loci.id[columns], data.loci.allele[columns]
    return set(zip(*names, data.calls[rows, columns], strict=True))


def test_microsatellites_have_the_drift_that_was_asked_for():
    data = microsatellites(f_root=0.1, f_sub=0.05, n_samples=300, n_snps=1500)
    p = data.truth.p
    assert hudson(p[1], p[2]) == pytest.approx(0.05, rel=0.05)
    assert hudson(p[0], p[1]) == pytest.approx(f_out(0.1, 0.05), rel=0.05)
    h = data.truth.q @ p
    assert ((data.calls - 2 * h) ** 2).mean() == pytest.approx((2 * h * (1 - h)).mean(), rel=0.01)


@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.parametrize(("ploidy", "drift"), [(1, 1e-6), (2, 0.05), (2, 0.99)])
def test_a_microsatellite_has_a_column_for_each_allele_in_the_sample(name, ploidy, drift):
    data = microsatellites(scenario=name, ploidy=ploidy, f_root=drift, f_sub=drift, n_samples=30)
    assert data.loci.by_allele and data.n_snps == 20 and data.calls.flags.c_contiguous
    assert (np.add.reduceat(data.calls, data.loci.edges[:-1], axis=1) == ploidy).all()
    assert data.calls.any(0).all() and (data.truth.p.max(0) > 0).all()


def test_microsatellites_change_little_with_a_slider_and_extend_with_the_sample():
    before = carried(microsatellites())
    assert 0 < len(before - carried(microsatellites(f_root=0.082))) < 0.03 * len(before)
    assert before < carried(microsatellites(n_samples=170, n_snps=25))


@pytest.mark.parametrize(
    ("settings", "checksum"),
    [
        ({}, 1539918444),
        ({"scenario": "four", "n_snps": 3333, "ploidy": 1, "seed": 7}, 3255174040),
        ({"n_snps": 2501, "linkage": 0.5, "relatives": 0.3, "missing": 0.2}, 828566775),
        ({"relatives": 0.5, "f_sub": 0.5, "f_root": 0.8}, 1969243431),
        ({"markers": "microsatellites", "missing": 0.3, "relatives": 0.3}, 3089122649),
    ],
)
def test_a_stored_link_gives_the_calls_that_it_always_gave(settings, checksum):
    assert zlib.crc32(simulate(**settings).calls.tobytes()) == checksum
