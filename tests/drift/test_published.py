"""The figures of "Penalized drift: simple admixture event", on its exact data."""

import numpy as np
import pytest

from whichk.core.drift import fit_drift

C = slice(120, 180)
ELBOS = {"pair": 1495564, "tree": 1946805, "admixed_tree": 2473652}


def off_diagonal(matrix):
    return abs(matrix - np.diag(matrix.diagonal())).max()


@pytest.mark.parametrize("name", ELBOS)
def test_the_true_start_gives_the_published_elbo(published, name):
    assert fit_drift(published(name), start="truth").elbo == pytest.approx(ELBOS[name], abs=2)


@pytest.mark.parametrize("name", ELBOS)
def test_the_default_fit_finds_the_truth_from_the_bare_matrix(published, name):
    data = published(name)
    fit = fit_drift(data.y.transposed().T)
    assert fit.converged
    assert fit.elbo == pytest.approx(fit_drift(data, start="truth").elbo, abs=5)
    np.testing.assert_allclose(fit.loadings, data.true_loadings, atol=0.02)


def test_the_greedy_start_puts_c_at_the_root(published):
    fit = fit_drift(published("pair"), start="greedy")
    np.testing.assert_allclose(fit.loadings, np.repeat([[1, 1, 0], [1, 0, 1], [1, 0, 0]], 60, 0), atol=0.02)
    assert fit.elbo == pytest.approx(1465294, abs=50)
    assert fit.covariance[1, 2] == pytest.approx(-0.5, abs=0.02)


def test_the_penalty_keeps_the_true_factors(published):
    fit = fit_drift(published("pair"), start="truth", penalty=10)
    assert off_diagonal(fit.correlation) < 1e-3
    assert fit.true_correlation.diagonal().min() > 0.999
    assert fit.elbo == pytest.approx(1446707, abs=100)


def test_the_true_factors_cannot_be_had_back_once_they_are_lost(published):
    data = published("pair")
    plain = fit_drift(data, start="truth")
    np.testing.assert_allclose(plain.true_correlation.diagonal(), np.sqrt(2 / 3), atol=0.01)
    assert plain.covariance[1, 2] == pytest.approx(-1 / 3, abs=0.02)
    assert fit_drift(data, start=plain, penalty=10).true_correlation.diagonal().min() < 0.82


@pytest.mark.parametrize("ramp", [(1, 10), (1, 10, 0)])
def test_the_ramp_frees_c(published, ramp):
    fit = fit_drift(published("pair"), start="greedy", penalty=ramp)
    np.testing.assert_allclose(fit.loadings[C, 1:], 0.5, atol=0.05)
    assert (fit.penalties, fit.penalty, len(fit.stage_starts)) == (ramp, ramp[-1], len(ramp))
    if fit.penalty:
        assert off_diagonal(fit.correlation) < 1e-3
    else:
        assert fit.elbo > 1494914


def test_a_ramp_is_a_chain_of_fits(published):
    data = published("pair")
    fit = fit_drift(data, start="greedy")
    for penalty in (1, 10):
        fit = fit_drift(data, start=fit, penalty=penalty)
    ramp = fit_drift(data, start="greedy", penalty=(1, 10))
    np.testing.assert_allclose(fit.loadings, ramp.loadings, atol=0.02)
