import numpy as np
import pytest

from whichk.core import fit_admixture, simulate, theory
from whichk.core.admixture.residuals import residual_correlation
from whichk.core.choose.populations import hierarchy


@pytest.mark.parametrize(("f_root", "f_sub"), [(0.08, 0.05), (0.02, 0.02), (0.3, 0.1)])
def test_the_drifts_and_divergences_are_recovered(f_root, f_sub):
    data = simulate(f_root=f_root, f_sub=f_sub, n_snps=5000)
    fit = fit_admixture(data, kmax=3)[3]
    found = hierarchy(data, fit.q, fit.p)
    assert found.sisters == (1, 2)
    assert (found.f_root, found.f_sub) == pytest.approx((f_root, f_sub), rel=0.15)
    truth = theory.divergence(data.truth.p), theory.divergence(data.truth.p[1:])
    assert (found.d31, found.d32) == pytest.approx(truth, rel=0.15)


def test_residual_correlation_is_the_published_formula():
    data = simulate(n_samples=40, n_snps=800)
    fit = fit_admixture(data, kmax=2)[2]
    g, away = data.calls.T.astype(float), np.eye(40) - fit.q @ np.linalg.pinv(fit.q)
    expected = away @ np.diag((g * (2 - g)).mean(0)) @ away
    formula = np.corrcoef((g @ away).T) - expected / np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    np.testing.assert_allclose(residual_correlation(data, fit.q), formula, atol=1e-4)


def test_merged_populations_show_as_blocks_and_shared_missingness_does_not():
    calls = simulate(n_samples=90, n_snps=6000).calls.copy()
    calls[:15, ::2] = -1  # half of population 1 lacks the same SNPs
    fits = fit_admixture(calls, kmax=3)
    two, three = (residual_correlation(fits.data, fits[k].q) for k in (2, 3))
    assert two[30:60, 30:60].mean() > 0.02
    assert two[30:60, 60:].mean() < -0.02
    assert np.abs(three.reshape(6, 15, 6, 15).mean((1, 3))).max() < 0.004
