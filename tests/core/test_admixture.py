import itertools
import os
import subprocess
import sys
from dataclasses import replace

import admixture_twin as twin
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whichk.core import InputError, choose_k, fit_admixture, fit_k, simulate
from whichk.core.admixture import ascent
from whichk.core.admixture import fit as ladder
from whichk.core.admixture.align import alike
from whichk.core.admixture.fit import IncrementalFit
from whichk.core.runtime import scheduler
from whichk.core.simulation.scenario import SCENARIOS

ADMIXTURE = {1: -4169323.010, 2: -3835365.429, 3: -3799887.172, 4: -3789058.689, 5: -3778955.722}
ADMIXTURE_CV = {1: 0.55248, 2: 0.48190, 3: 0.47835}


def check(fits):
    data = fits.data
    for k, fit in fits.items():
        assert fit.q.shape == (data.n_samples, k)
        assert fit.p.shape == (k, data.n_snps)
        np.testing.assert_allclose(fit.q.sum(1), 1)
        assert fit.q.min() >= 0
        assert 1e-5 <= fit.p.min() <= fit.p.max() <= 1 - 1e-5
        rounding = 0.005 + 5e-8 * data.calls.size  # of float32, which fixed differences add up
        assert fit.loglik == pytest.approx(twin.loglik(data.calls, data.ploidy, fit.q, fit.p), abs=rounding)
        assert fit.loglik == max(fit.logliks)
    logliks = [fit.loglik for fit in fits.values()]
    assert logliks == sorted(logliks)


def with_missing(data, share):
    return np.where(np.random.default_rng(0).random(data.calls.shape) < share, -1, data.calls)


def test_hapmap3_matches_admixture(hapmap3, outside):
    for k in (1, 2, 3):
        assert hapmap3[k].loglik == pytest.approx(ADMIXTURE[k], abs=0.1)
        assert hapmap3.cv[k] == pytest.approx(ADMIXTURE_CV[k], abs=0.001)
    for k in (4, 5):
        assert hapmap3[k].loglik >= ADMIXTURE[k]
    theirs = np.loadtxt(outside / "hapmap3/hapmap3.3.Q") @ np.loadtxt(outside / "hapmap3/hapmap3.3.P").T
    assert np.abs(hapmap3[3].q @ hapmap3[3].p - theirs).mean() < 1e-4
    picks = choose_k(hapmap3).picks
    assert (picks["delta"], picks["cv"], picks["eigen_gap"], picks["tracy_widom"]) == (2, 3, 3, 15)


@pytest.mark.parametrize("ploidy", [1, 2])
def test_em_from_the_truth_finds_nothing_better(ploidy):
    data = simulate(scenario="admixed", f_sub=0.2, n_samples=45, n_snps=300, ploidy=ploidy)
    calls = with_missing(data, 0.2)
    fit = fit_admixture(calls, kmax=3)[3]
    start = (0.9 * data.truth.q + 0.1 / 3, data.truth.p.clip(0.01, 0.99))
    assert fit.loglik >= twin.loglik(calls, ploidy, *twin.em(calls, ploidy, *start, 3000)) - 0.02
    assert twin.loglik(calls, ploidy, *twin.em(calls, ploidy, fit.q, fit.p, 200)) < fit.loglik + 0.05


@given(
    scenario=st.sampled_from(list(SCENARIOS)),
    drifts=st.tuples(st.sampled_from([1e-4, 0.05, 0.8]), st.sampled_from([1e-3, 0.05, 0.5])),
    shape=st.tuples(st.integers(6, 70), st.integers(1, 200)),
    ploidy=st.sampled_from([1, 2]),
    missing=st.sampled_from([0, 0.4]),
    restarts=st.integers(1, 4),
)
def test_the_likelihood_is_what_q_and_p_give_and_never_falls_with_k(scenario, drifts, shape, ploidy, missing, restarts):
    data = simulate(
        scenario=scenario, f_root=drifts[0], f_sub=drifts[1], n_samples=shape[0], n_snps=shape[1], ploidy=ploidy
    )
    check(fit_admixture(with_missing(data, missing), kmax=6, restarts=restarts, ploidy=ploidy))


@pytest.mark.parametrize(
    "calls",
    [
        np.zeros((8, 40), int),
        np.full((8, 40), 2),
        np.eye(8, 40, dtype=int),
        np.tile(np.arange(40) % 3, (8, 1)),
        np.repeat([[0], [2]], 4, axis=0) * np.ones(40, int),
        np.where(np.eye(8, 40), 1, -1),
    ],
    ids=["no copies", "fixed", "singletons", "clones", "fixed differences", "nearly all missing"],
)
def test_degenerate_data_give_finite_results(calls):
    fits = fit_admixture(calls, kmax=8, ploidy=2, cv=5)
    check(fits)
    assert np.isfinite(list(fits.cv.values())).all()
    assert choose_k(fits).picks["bic"] in (1, 2)


@pytest.mark.slow
@pytest.mark.parametrize(("f_root", "f_sub"), list(itertools.product([1e-4, 0.8], [1e-3, 0.5])))
@pytest.mark.parametrize(("n", "n_snps"), [(15, 100), (15, 50_000), (1500, 100)])
def test_corners_of_the_sliders(f_root, f_sub, n, n_snps):
    data = simulate(f_root=f_root, f_sub=f_sub, n_samples=n, n_snps=n_snps)
    check(fit_admixture(data, kmax=10, restarts=1, tolerance=1))


def test_results_do_not_depend_on_threads(monkeypatch):
    data = simulate(n_samples=90, n_snps=1100)
    one = fit_admixture(data, cv=3, threads=1)
    two = fit_admixture(data, cv=3, threads=2)
    # More threads than cores now share every iteration, and keep leaving it and coming back.
    monkeypatch.setattr(ascent, "BURST", 100_000)
    monkeypatch.setattr(ascent, "TASK", 10_000)
    for module in (ascent, scheduler):
        monkeypatch.setattr(module, "CORES", 6)
    six = fit_admixture(data, cv=3, threads=6)
    for module in (ascent, ladder):  # and ascents take turns, as on wide data
        monkeypatch.setattr(module, "WIDE", 0)
    for other in (two, six, fit_admixture(data, cv=3, threads=2)):
        assert (other.cv, other.cv_folds) == (one.cv, one.cv_folds)
        for k in one:
            assert other[k].logliks == one[k].logliks
            np.testing.assert_array_equal(other[k].q, one[k].q)
            np.testing.assert_array_equal(other[k].p, one[k].p)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [{"n_snps": 500}, {"markers": "microsatellites", "n_snps": 50, "f_sub": 0.2}])
def test_narrow_vectors_give_the_same_fit(tmp_path, shape):
    code = f"from whichk.core import *; print(fit_admixture(simulate(n_samples=50, **{shape}), kmax=3)[3].loglik)"
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", code], env=os.environ | generic)
    assert float(output) == pytest.approx(fit_admixture(simulate(n_samples=50, **shape), kmax=3)[3].loglik, abs=0.02)


def test_fits_that_differ_only_in_a_small_cluster_are_not_alike():
    def with_family(members):
        q = np.column_stack([np.eye(2).repeat(200, 0), np.zeros(400)])
        q[members] = 0, 0, 1
        return q

    q = with_family([0, 1])
    assert alike(q, 0.999 * q[:, [2, 0, 1]] + 0.001 / 3)
    assert not alike(q, with_family([2, 3]))


@pytest.mark.parametrize("seed", range(3))
def test_a_population_of_one_individual_gets_its_cluster(seed):
    data = simulate(scenario="four", f_root=0.05, f_sub=0.06, n_samples=300, n_snps=4000, seed=seed)
    fit = fit_admixture(data.calls[: np.argmax(data.truth.group == 3) + 1], kmax=4)[4]
    own = fit.q[:, fit.q[-1].argmax()]
    assert own[-1] > 0.99 and own[:-1].max() < 0.3


def test_a_fit_that_ran_out_of_iterations_says_so(monkeypatch):
    data = simulate()
    assert all(fit.converged for fit in fit_admixture(data).values())
    monkeypatch.setattr(ascent.Ascent.climb, "__defaults__", (15,))
    assert not fit_admixture(data)[5].converged


def test_clusters_are_numbered_as_the_true_populations():
    data = simulate(scenario="four", f_root=0.2, f_sub=0.1, n_samples=80)
    fits = fit_admixture(data, kmax=6)
    assert np.abs(fits[4].q - data.truth.q).max() < 0.2
    assert fits[2].clusters == (0, 2)
    assert all(set(fits[k].clusters) < set(fits[k + 1].clusters) for k in range(1, 6))


def test_without_a_truth_a_cluster_keeps_its_column():
    fits = fit_admixture(simulate(f_root=0.2).calls, kmax=3)
    outgroup = fits[2].q[0].argmax()
    assert fits[3].q[:50, outgroup].min() > 0.9


def test_the_folds_errors_make_up_the_whole_and_reach_the_criterion():
    fits = fit_admixture(with_missing(simulate(n_samples=60, n_snps=400), 0.3), kmax=3, cv=4)
    for k, errors in fits.cv_folds.items():
        assert len(set(errors)) == 4
        assert np.mean(errors) == pytest.approx(fits.cv[k], abs=2e-4)
    choice = choose_k(fits).choices["cv"]
    differences = np.subtract(fits.cv_folds[3], fits.cv_folds[choice.pick])
    assert 0 < choice.errors[3] == pytest.approx(differences.std(ddof=1) / 2)


def test_haploid_cross_validation_is_the_deviance_of_masked_calls():
    data = simulate(scenario="one", n_samples=300, n_snps=500, ploidy=1)
    p = data.truth.p.clip(1e-9, 1 - 1e-9)
    entropy = -(p * np.log(p) + (1 - p) * np.log1p(-p)).mean()
    assert fit_admixture(data, kmax=1, cv=5).cv[1] == pytest.approx(entropy, abs=0.006)


@pytest.mark.parametrize(
    ("calls", "options", "message"),
    [
        ([[0, 1], [2, 3]], {}, "Row 2, column 2 holds 3"),
        ([[0.5, 1]], {}, "holds 0.5"),
        ([0, 1, 2], {}, "N × L array"),
        ([[-1, np.nan]], {}, "Every call is missing"),
        (np.eye(3), {}, "only 3 individuals"),
        (np.eye(9), {"restarts": 0}, "restarts"),
        (np.eye(9), {"cv": 1}, "cv"),
    ],
)
def test_bad_input_is_named(calls, options, message):
    with pytest.raises(InputError, match=message):
        fit_admixture(calls, **options)


@pytest.mark.parametrize("simulated", [True, False])
def test_a_climb_in_instalments_gives_the_fits_of_one_call(simulated):
    data = simulate(n_samples=60, n_snps=600, seed=4)
    data = data if simulated else replace(data, truth=None)
    whole, climb = fit_admixture(data, kmax=6), IncrementalFit(data, kmax=6)
    first = climb.up_to(2)
    assert list(first) == [1, 2]
    for fits in (first, climb.up_to(4), climb.up_to(3), climb.up_to(5), climb.up_to(6)):
        assert fits[2] is first[2]
        for k, fit in fits.items():
            assert (fit.logliks, fit.clusters) == (whole[k].logliks, whole[k].clusters)
            assert np.array_equal(fit.q, whole[k].q) and np.array_equal(fit.p, whole[k].p)
            assert fit.p.dtype == np.float32


@pytest.mark.parametrize("seed", range(2))
def test_two_close_populations_are_parted_although_they_alone_miss_calls(seed):
    """Many alleles are rare, so the well-called individuals' own variances outrank the sisters' axis."""
    rng = np.random.default_rng(seed)

    def drifted(p, f):
        return rng.beta(p * (1 - f) / f + 1e-4, (1 - p) * (1 - f) / f + 1e-4)

    root = 0.9 * np.exp(rng.uniform(np.log(0.002), 0, 8000))
    ancestor = drifted(root, 0.05)
    populations = [drifted(ancestor, 0.02) for _ in range(2)] + [drifted(root, 0.05) for _ in range(6)]
    calls, truth = rng.binomial(2, np.repeat(populations, 20, 0)), np.eye(8).repeat(20, 0)
    calls[:40][rng.random((40, 8000)) < 0.3] = -1
    from_truth = fit_k(calls, 8, start=truth)
    for fit in (fit_admixture(calls, kmax=8)[8], fit_k(calls, 8)):
        assert fit.loglik > from_truth.loglik - 5
        assert (np.sort(fit.q.T @ truth, axis=None)[-8:] > 18).all()


def test_an_individual_without_calls_gets_equal_shares():
    calls = simulate(n_samples=45, n_snps=500).calls.copy()
    calls[3] = -1
    for k, fit in {**fit_admixture(calls, kmax=4), 5: fit_k(calls, 5)}.items():
        np.testing.assert_allclose(fit.q[3], 1 / k)
