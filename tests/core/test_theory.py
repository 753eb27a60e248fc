import numpy as np
import pytest
from scipy.special import rel_entr

from whichk.core import fit_admixture, simulate, theory


def test_the_exact_boundary():
    assert theory.exact_boundary([0.01, 0.05, 0.2]) == pytest.approx([0.75, 0.74, 0.66], abs=0.01)
    assert theory.exact_boundary(0.001) == pytest.approx(0.75, abs=0.002)


def test_divergence_is_the_papers_sum_of_kl():
    p = simulate().truth.p
    mean = p.mean(0)
    assert theory.divergence(p) == pytest.approx((rel_entr(p, mean) + rel_entr(1 - p, 1 - mean)).mean(1).sum())


@pytest.mark.parametrize(("f_root", "f_sub"), [(0.003, 0.01), (0.13, 0.2), (0.3, 0.5)])
def test_quadrature_agrees_with_many_drawn_snps(f_root, f_sub):
    p = simulate(f_root=f_root, f_sub=f_sub, n_samples=3, n_snps=60_000).truth.p
    drawn = theory.divergence(p), theory.divergence(p[1:])
    assert theory.model_divergences(f_root, f_sub) == pytest.approx(drawn, rel=0.025)


def test_ideal_gains_are_the_papers():
    data = simulate()
    d31, d32, scale = theory.divergence(data.truth.p), theory.divergence(data.truth.p[1:]), 2 * 150 * 2000 / 3
    assert theory.ideal_gains(data) == pytest.approx({2: scale * (d31 - d32), 3: scale * d32})
    assert theory.ideal_gains(simulate(scenario="admixed")) is None
    assert theory.ideal_gains(simulate(sizes=(2, 1, 1))) is None


@pytest.mark.parametrize("scenario", ["nested", "four", "star", "one"])
def test_predicted_gains_are_near_the_fitted_ones(scenario):
    data = simulate(scenario=scenario, f_root=0.01, f_sub=0.01)
    fitted = np.diff([fit.loglik for fit in fit_admixture(data).values()])
    predicted = theory.predicted_gains(theory.ideal_gains(data), 5, 150, 2000)
    assert list(predicted.values()) == pytest.approx(fitted, rel=0.1)


def test_the_finite_boundary_rises_to_the_exact_one():
    assert theory.finite_gain(1000, 150, 2000) == pytest.approx(2150)
    assert (
        theory.finite_gain(0, 150, 2000) == pytest.approx(theory.noise_floor(150, 2000)) == pytest.approx(1623, abs=1)
    )
    small, medium, huge = (theory.finite_boundary(0.01, n, 15 * n)[0] for n in (150, 600, 100_000))
    assert 0.4 < small < 0.47 < medium < huge == pytest.approx(theory.exact_boundary(0.01)[0], abs=0.005)
    assert np.isnan(theory.finite_boundary(0.001, 15, 100)[0])
