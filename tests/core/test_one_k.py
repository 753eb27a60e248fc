import admixture_twin as twin
import numpy as np
import pytest

from whichk.core import InputError, fit_admixture, simulate
from whichk.core.admixture import search
from whichk.core.admixture.one_k import fit_k
from whichk.core.data.genotypes import as_genotypes


def sample(ploidy=2):
    data = simulate(scenario="admixed", f_sub=0.2, n_samples=48, n_snps=300, ploidy=ploidy)
    calls = np.where(np.random.default_rng(0).random(data.calls.shape) < 0.2, -1, data.calls)
    return as_genotypes(calls, ploidy), data.truth


def references(truth, groups):
    held = np.isin(truth.group, groups) & (np.arange(len(truth.q)) % 2 == 0)
    return np.where(held[:, None], truth.q, np.nan), held


@pytest.mark.parametrize("k", [1, 2, 3, 5])
def test_a_free_fit_is_the_ladders(k):
    data = simulate(n_samples=60, n_snps=500)
    alone, rung = fit_k(data, k, seed=2), fit_admixture(data, seed=2)[k]
    assert (alone.loglik, len(alone.clusters)) == (rung.loglik, k)
    np.testing.assert_array_equal(alone.q, rung.q)
    np.testing.assert_array_equal(alone.p, rung.p)


@pytest.mark.parametrize("ploidy", [1, 2])
@pytest.mark.parametrize("groups", [(0, 1, 2), (0, 2)], ids=["references for all", "a cluster without"])
@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1]])
def test_held_rows_stay_and_em_finds_nothing_better(ploidy, groups, order):
    data, truth = sample(ploidy)
    q, held = references(truth, groups)
    fit = fit_k(data, 3, q=q[:, order])
    np.testing.assert_array_equal(fit.q[held], q[held][:, order])
    assert np.abs(fit.q - truth.q[:, order]).mean() < 0.06
    assert fit.loglik == pytest.approx(twin.loglik(data.calls, ploidy, fit.q, fit.p), abs=0.01)
    start = np.where(held[:, None], q, 0.9 * truth.q + 0.1 / 3), truth.p.clip(0.01, 0.99)
    best = twin.em(data.calls, ploidy, *start, 1500, held=held)
    assert fit.loglik >= twin.loglik(data.calls, ploidy, *best) - 0.02


def test_with_pure_rows_all_held_p_is_each_groups_frequency():
    data = simulate(n_samples=45, n_snps=200)
    means = data.truth.q.T @ data.calls / data.truth.q.sum(0)[:, None] / 2
    np.testing.assert_allclose(fit_k(data, 3, q=data.truth.q).p, means, atol=1e-3)


@pytest.mark.parametrize("ploidy", [1, 2])
def test_placing_agrees_with_em_and_needs_no_search(ploidy, monkeypatch):
    monkeypatch.setattr(search.Search, "of", None)
    data, truth = sample(ploidy)
    p = truth.p.clip(1e-5, 1 - 1e-5)[::-1]
    fit = fit_k(data, 3, p=p)
    q, _ = twin.em(data.calls, ploidy, np.full((48, 3), 1 / 3), p, 3000, hold_p=True)
    np.testing.assert_allclose(fit.q, q, atol=1e-3)
    np.testing.assert_array_equal(fit.p, p)
    assert fit.loglik == pytest.approx(twin.loglik(data.calls, ploidy, fit.q, p), abs=0.01)
    assert fit.converged and fit.iterations < 25
    np.testing.assert_allclose(fit_k(data.take(samples=[7]), 3, p=p).q, fit.q[[7]], atol=1e-4)


@pytest.mark.parametrize("scenario", ["nested", "admixed", "four", "one"])
def test_a_fits_own_individuals_are_placed_where_they_were(scenario):
    data = simulate(scenario=scenario)
    for k, fit in fit_admixture(data, kmax=6).items():
        np.testing.assert_allclose(fit_k(data, k, p=fit.p).q, fit.q, atol=1e-3)


def test_hapmap3_is_placed_where_it_was(hapmap3):
    for k, fit in hapmap3.items():
        np.testing.assert_allclose(fit_k(hapmap3.data, k, p=fit.p).q, fit.q, atol=1e-3)


def test_frequencies_of_0_and_1_and_individuals_without_calls_can_be_placed():
    calls = np.array([[0] * 40, [2] * 40, [1] * 40, [-1] * 40])
    fit = fit_k(calls, 2, p=np.repeat([[0], [1]], 40, axis=1))
    np.testing.assert_allclose(fit.q, [[1, 0], [0, 1], [0.5, 0.5], [0.5, 0.5]], atol=1e-4)


def test_a_start_keeps_its_columns():
    data, _ = sample()
    best, order = fit_k(data, 3), [1, 2, 0]
    assert fit_k(data, 3, start=best).iterations < 10
    for start in ((best.q[:, order], best.p[order]), best.q[:, order]):
        np.testing.assert_allclose(fit_k(data, 3, start=start).q, best.q[:, order], atol=0.01)


def test_held_fits_do_not_depend_on_threads():
    data = simulate(n_samples=200, n_snps=3000)
    for held in ({"q": references(data.truth, (0, 1))[0]}, {"p": data.truth.p}):
        np.testing.assert_array_equal(fit_k(data, 3, threads=1, **held).q, fit_k(data, 3, threads=2, **held).q)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"q": np.ones((3, 3))}, r"shape \(3, 2\)"),
        ({"q": [[1, 0], [1, np.nan], [0, 1]]}, "for 2. A row must"),
        ({"q": [[1, 0], [0, 1], [2, -1]]}, "for 3"),
        ({"q": np.ones((3, 2))}, "sum to 1"),
        ({"p": np.full((3, 2), 0.5)}, "K × columns"),
        ({"p": [[0, 0, 0], [0, np.nan, 0]]}, "row 2, column 2"),
        ({"start": "best"}, "array of numbers"),
        ({"tolerance": 0}, "tolerance"),
    ],
)
def test_bad_input_is_named(given, message):
    with pytest.raises(InputError, match=message):
        fit_k(np.eye(3), 2, **given)
