"""The regressions of many markers at once, against one least-squares fit for each."""

import numpy as np

from whichk.core.answer.regression import sequential_fits


def test_each_column_adds_what_a_fit_on_the_called_individuals_gains():
    rng = np.random.default_rng(0)
    design, called = rng.normal(size=(40, 5)), rng.random((7, 40)) < 0.7
    responses = rng.normal(size=called.shape) * called
    gains, pivots = sequential_fits(called.astype(np.float32), design, responses @ design)
    for response, rows, gain, pivot in zip(responses, called, gains, pivots, strict=True):
        q, r = np.linalg.qr(design[rows])
        np.testing.assert_allclose(gain, (response[rows] @ q) ** 2, atol=1e-4)
        np.testing.assert_allclose(pivot, r.diagonal() ** 2, rtol=1e-4)
