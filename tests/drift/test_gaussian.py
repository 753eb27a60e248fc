import numpy as np
import pytest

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


@pytest.mark.parametrize(
    "bad",
    [{"scenario": "bush"}, {"mix": 1.5}, {"noise": -1}, {"noise": np.nan}, {"group_size": 0}, {"seed": -1}],
)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        simulate_gaussian(**bad)
