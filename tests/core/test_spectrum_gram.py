import numpy as np
import pytest

from whichk.core.data.spectrum import WHOLE, gram


@pytest.mark.parametrize("size", [1, 7, WHOLE, WHOLE + 1])
def test_the_product_is_the_same_whole_and_by_panels(size):
    x = np.random.default_rng(0).standard_normal((size, 45))
    found = gram(lambda part: x[:, part], (slice(at, at + 8) for at in range(0, 45, 8)))
    np.testing.assert_allclose(found, x @ x.T, atol=1e-12)
