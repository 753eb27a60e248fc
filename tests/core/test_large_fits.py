"""What the search does differently on large or wide data, on small data that are made to count as such."""

import tracemalloc

import admixture_twin as twin
import numpy as np
import pytest

from whichk.core import choose_k, fit_admixture, fit_k, simulate
from whichk.core.admixture import ascent, fit, packed, search
from whichk.core.runtime import spill
from whichk.core.runtime.scheduler import working


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(search, "LARGE", 0)
    monkeypatch.setattr(search, "LOOSE", 2e-7)


@pytest.fixture
def iterations(monkeypatch):
    """Of all ascents, by K."""
    counts, climb = np.zeros(13, int), ascent.Ascent.climb

    def counted(run, until=ascent.MAX_ITERATIONS):
        before = run.iterations
        counts[run.q.shape[1]] += climb(run, until).iterations - before
        return run

    monkeypatch.setattr(ascent.Ascent, "climb", counted)
    return counts


def make_wide(monkeypatch):
    for module in (ascent, fit):
        monkeypatch.setattr(module, "WIDE", 0)
    monkeypatch.setattr(spill, "LARGE", 1000)
    monkeypatch.setattr(packed, "STRETCH", 16)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [{}, {"f_sub": 0.004}, {"missing": 0.4}, {"ploidy": 1}, {"scenario": "four", "sizes": (8, 4, 2, 1)}],
    ids=["plain", "weak", "missing", "haploid", "unequal"],
)
def test_structure_is_fitted_in_full_and_noise_with_less_work(request, iterations, settings):
    data = simulate(n_samples=240, n_snps=4000, seed=7, **settings)
    true_k = data.truth.q.shape[1]
    full, before = fit_admixture(data, kmax=6, threads=1), iterations.copy()
    request.getfixturevalue("large")
    quick = fit_admixture(data, kmax=6, threads=1)
    assert (iterations - before)[true_k + 1 :].sum() < 0.8 * before[true_k + 1 :].sum()
    assert choose_k(quick).picks["delta"] == choose_k(full).picks["delta"]
    for k, found in quick.items():
        assert found.converged and found.loglik == max(found.logliks) and len(found.logliks) == 3
        assert found.loglik == pytest.approx(twin.loglik(data.calls, data.ploidy, found.q, found.p), abs=0.05)
        slack = 0.02 if k <= true_k else 0.02 * (full[k].loglik - full[true_k].loglik)
        assert found.loglik > full[k].loglik - slack


def test_a_tolerance_that_is_given_holds_for_noise_too(large):
    data = simulate(n_samples=240, n_snps=4000, seed=7)

    def left(found):
        return fit_k(data, 5, start=found).loglik - found.loglik

    assert left(fit_admixture(data, tolerance=0.005)[5]) < 0.05 < left(fit_admixture(data)[5])


def test_neither_threads_nor_parking_change_a_large_fit(large, monkeypatch):
    data = simulate(n_samples=90, n_snps=2100)
    monkeypatch.setattr(ascent, "SLICE", 8)
    one, alone = fit_admixture(data, threads=1), fit_k(data, 5)
    two = fit_admixture(data, threads=2)
    make_wide(monkeypatch)
    assert alone.logliks == one[5].logliks
    for other in (two, fit_admixture(data, threads=2)):
        for k in one:
            assert other[k].logliks == one[k].logliks
            assert np.array_equal(other[k].q, one[k].q) and np.array_equal(other[k].p, one[k].p)


def test_hessians_that_are_not_kept_lead_to_the_same_optimum(monkeypatch):
    data = simulate(n_samples=21, n_snps=3000, f_sub=0.2)
    kept = fit_admixture(data, kmax=3)[3]
    monkeypatch.setattr(ascent, "HESSIAN_CACHE", 0)
    assert not ascent.hessian_bytes(*data.shape, 3)
    assert fit_admixture(data, kmax=3)[3].loglik == pytest.approx(kept.loglik, abs=0.02)


def test_a_wide_search_holds_one_ascent_at_a_time(large, monkeypatch):
    data = simulate(n_samples=12, n_snps=40_000)
    climb = fit.IncrementalFit(data, kmax=8, tolerance=100)
    make_wide(monkeypatch)
    monkeypatch.setattr(ascent, "HESSIAN_CACHE", 0)
    climb.up_to(3)
    tracemalloc.start()
    try:
        with working(threads=1):  # a second thread may be slow to let go of the ascent that it helped with
            p = climb.up_to(8)[8].p
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2.6 * p.nbytes


@pytest.mark.parametrize("seed", range(3))
def test_rounding_does_not_keep_an_ascent_going(seed):
    """Strangers defy frequencies near 0 and 1, so that their likelihood is rounded by far more than this tolerance."""
    data = simulate(n_samples=30, n_snps=30_000, f_sub=0.3, seed=seed)
    own, strangers = (data.take(samples=np.arange(30) % 3 == rest) for rest in (0, 1))
    for k, found in fit_admixture(own, kmax=4, tolerance=1e-9).items():
        assert found.converged and found.iterations < 200
        placed = fit_k(strangers, k, p=found.p, tolerance=1e-9)
        assert placed.converged and placed.iterations < 50
