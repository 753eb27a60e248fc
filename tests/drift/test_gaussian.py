import numpy as np
import pytest

from whichk.core.drift import prepare_drift
from whichk.core.errors import InputError
from whichk.core.gaussian import r_generator, r_normal, simulate_gaussian


@pytest.mark.parametrize(
    ("seed", "rnorm"), [(1, [-0.6264538, 0.1836433, -0.8356286]), (42, [1.3709584, -0.5646982, 0.3631284])]
)
def test_the_draws_are_those_of_r(seed, rnorm):
    np.testing.assert_allclose(r_normal(r_generator(seed), 3), rnorm, atol=1e-7)


def test_every_setting_reaches_the_data():
    data = simulate_gaussian("admixed_tree", mix=0.4, noise=0.3, group_size=7, n_features=3000, seed=1)
    assert data.y.shape == (35, 3000)
    assert data.labels == tuple(np.repeat(list("ABCDE"), 7))
    np.testing.assert_allclose(data.loadings[-1], [1, 0.4, 0.6, 0, 0.4, 0.4, 0.2])
    np.testing.assert_allclose(data.factors.std(0), [1, 1, 1, 0.5, 0.5, 0.5, 0.5], rtol=0.05)
    assert (data.y - data.loadings @ data.factors.T).std() == pytest.approx(0.3, rel=0.01)


@pytest.mark.parametrize("n_features", [20, 1500])
def test_data_that_share_their_draws_give_the_products_of_their_own_matrix(n_features):
    shape = {"group_size": 120, "n_features": n_features}
    first, second = (simulate_gaussian("admixed_tree", mix=mix, noise=mix / 2, **shape) for mix in (0.2, 0.9))
    assert first.draws is second.draws
    for data in (first, second):
        ready, y, rows = prepare_drift(data), data.y, np.random.default_rng(0).random((2, 600))
        np.testing.assert_allclose(ready.means, y.mean(0), atol=1e-12)
        np.testing.assert_allclose(ready.times_gram(rows), rows @ y @ y.T)
        np.testing.assert_allclose(ready.y.combine(rows), rows @ y)
        np.testing.assert_allclose(ready.y.project(y[:2]), y[:2] @ y.T)


@pytest.mark.parametrize(
    "bad",
    [{"scenario": "bush"}, {"mix": 1.5}, {"noise": -1}, {"noise": np.nan}, {"group_size": 0}, {"seed": -1}],
)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        simulate_gaussian(**bad)
