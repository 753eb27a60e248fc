"""The kernels against plain NumPy."""

import drift_twin
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whichk.core.data.genotypes import as_genotypes
from whichk.core.drift import ascent, counts, fit_drift, prepare_drift
from whichk.core.drift.dense import all_dots
from whichk.core.drift.normal_means import COMPONENTS, normal_means
from whichk.core.gaussian import simulate_gaussian
from whichk.core.simulation.draws import simulate


@given(seed=st.integers(0, 999), log_se=st.floats(-3.5, 1), outlier=st.sampled_from([0.5, -0.3, 1.4]))
def test_normal_means_match_scipy_at_the_best_prior(seed, log_se, outlier):
    rng, se = np.random.default_rng(seed), 10**log_se
    x = np.append(rng.choice([0, 0, 1, rng.random()], 60) + se * rng.standard_normal(60), outlier)
    weights = np.eye(COMPONENTS)[0]  # far from right, so the kernel must look past it
    for _ in range(10):
        means = x.copy()
        doubt, divergence = normal_means(means, se, weights, True, np.empty((4, COMPONENTS, len(x))))
    table = drift_twin.components(x, se)
    expected, variances, expected_divergence, evidence = drift_twin.posterior(table, x, se, weights)
    np.testing.assert_allclose(means, expected, atol=1e-4 * se)
    assert divergence == pytest.approx(expected_divergence, abs=1e-3 + 1e-9 * ((outlier - 0.5) / se) ** 4)
    if outlier == 0.5:  # far out, the twin's own variance has no digits left
        assert doubt == pytest.approx(variances.sum(), abs=1e-6 * se**2)
    best = drift_twin.em_weights(table, np.ones(COMPONENTS), 2000)
    assert weights.sum() == pytest.approx(1)
    assert evidence > drift_twin.posterior(table, x, se, best)[3] - 0.02


@given(rows=st.integers(0, 8), others=st.integers(0, 10), length=st.integers(1, 70))
def test_all_dots_fills_its_own_columns_only(rows, others, length):
    a, b = np.split(np.random.default_rng(0).standard_normal((rows + others, length)), [rows])
    out = np.zeros((rows + 1, others + 5))
    all_dots(a, b, out, 2)
    np.testing.assert_allclose(out, np.pad(a @ b.T, ((0, 1), (2, 3))), atol=1e-12)


@pytest.mark.parametrize("x", [0.0, 5e-324, 0.5, 1.0])
def test_an_estimate_on_an_edge_of_the_prior_has_no_negative_divergence(x):
    weights = np.full(COMPONENTS, 1 / COMPONENTS)
    _, divergence = normal_means(np.full(4, x), 30.0, weights, True, np.empty((4, COMPONENTS, 4)))
    assert divergence == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize(("name", "penalty"), [("pair", 0), ("tree", 0), ("pair", 1)])
def test_a_fit_ends_where_the_twin_does(name, penalty):
    data = simulate_gaussian(name, group_size=12, n_features=600, seed=3)
    fit = fit_drift(data, start="truth", penalty=penalty, max_iter=40, tolerance=0)
    twin = drift_twin.drift(data.y, data.loadings, data.factors, penalty, max_iter=40, tol=-1)
    assert fit.elbo == pytest.approx(twin.elbo, abs=0.5)
    np.testing.assert_allclose(fit.loadings, twin.loadings, atol=0.005)
    np.testing.assert_allclose(fit.factors, twin.factors, atol=0.05)
    np.testing.assert_allclose(fit.prior_variances, twin.prior_variances, rtol=0.02)
    np.testing.assert_allclose(fit.covariance, np.cov(fit.factors.T), atol=1e-12)


@pytest.mark.parametrize(("n_samples", "n_snps"), [(60, 900), (300, 100)])
def test_genotypes_are_their_counts_with_missing_calls_at_the_mean(n_samples, n_snps):
    y = simulate(f_root=0.2, f_sub=0.2, n_samples=n_samples, n_snps=n_snps).calls.astype(float)
    y[np.random.default_rng(0).random(y.shape) < 0.1] = np.nan
    filled = np.where(np.isnan(y), np.nanmean(y, axis=0), y)
    data = prepare_drift(as_genotypes(y))
    np.testing.assert_allclose(data.times_gram(np.eye(n_samples)), filled @ filled.T, rtol=1e-6)
    fit, expected = fit_drift(data), fit_drift(filled)
    assert fit.elbo == pytest.approx(expected.elbo, abs=0.1)
    np.testing.assert_allclose(fit.factors, expected.factors, atol=1e-3)


@pytest.mark.parametrize(("n_snps", "ploidy"), [(20, 2), (64, 1), (97, 2), (1000, 1), (1000, 2)])
def test_counting_bits_gives_the_exact_product_of_complete_calls_and_is_not_tried_on_others(
    monkeypatch, n_snps, ploidy
):
    monkeypatch.setattr(counts, "LEAST_WORK", 0)
    monkeypatch.setattr(counts, "TILES", 5)
    data = simulate(n_samples=35, n_snps=n_snps, ploidy=ploidy)
    calls = data.calls.astype(float)
    np.testing.assert_array_equal(prepare_drift(data).matrix, calls @ calls.T)
    calls[-1, -1] = np.nan
    assert not counts.is_countable(as_genotypes(calls))


@pytest.mark.parametrize("n_features", [25, 400])
def test_the_route_for_large_data_gives_the_same_fit(monkeypatch, n_features):
    data = simulate_gaussian(group_size=20, n_features=n_features)
    settings = {"start": "truth", "penalty": (1, 0), "max_iter": 20}
    expected = fit_drift(data, **settings)
    monkeypatch.setattr(ascent, "CALL", 1)
    np.testing.assert_allclose(fit_drift(data, **settings).trace, expected.trace, atol=1e-3)
