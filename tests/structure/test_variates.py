import numpy as np
import pytest
from numba import njit
from scipy import special, stats

from whichk.core.structure.functions import exp, gamma_excess, log
from whichk.core.structure.lanes import LANES, load, rows, store
from whichk.core.structure.variates import log_gammas, uniform


@njit
def evaluate(x, out):
    for row in range(len(x)):
        value = load(x, row)
        store(out[0], row, log(value))
        store(out[1], row, exp(0.0 - value))
        store(out[2], row, gamma_excess(value, log(value)))


@njit
def draw(seeds, shapes, logs, uniforms, todo):
    stream = load(seeds, 0), load(seeds, 1), load(seeds, 2), load(seeds, 3)
    stream = log_gammas(stream, shapes, len(shapes), logs, uniforms, todo)
    for row in range(len(uniforms)):
        stream, u = uniform(stream)
        store(uniforms, row, u)


def test_the_functions_are_scipys():
    singles = np.geomspace(1e-26, 1e6, 1000 * LANES, dtype=np.float32)
    out, x = np.empty((3, len(singles)), np.float32), singles.astype(float)
    evaluate(singles.reshape(-1, LANES), out.reshape(3, -1, LANES))
    np.testing.assert_allclose(out[0], np.log(x), rtol=3e-7, atol=1e-7)
    np.testing.assert_allclose(out[1], np.exp(-x.clip(0, 36)), rtol=3e-6)
    excess = special.gammaln(x) - x * np.log(x) + x - np.log(2 * np.pi) / 2
    np.testing.assert_allclose(out[2], excess, rtol=3e-7, atol=3e-6)


@pytest.fixture(scope="module")
def drawn():
    shapes, logs, uniforms = rows(100_000), rows(100_000), rows(100_000)
    shapes[:] = np.geomspace(1e-4, 1e6, LANES)
    seeds = np.random.default_rng(0).integers(2**32, size=(4, LANES), dtype=np.uint32)
    draw(seeds, shapes, logs, uniforms, np.zeros(len(shapes), np.int64))
    return shapes[0].astype(float), logs.astype(float), uniforms.astype(float)


def test_gamma_variates_have_their_distribution_at_every_shape(drawn):
    shapes, logs, _ = drawn
    ranks = stats.loggamma.cdf(logs, shapes)
    assert stats.kstest(ranks, "uniform").pvalue.min() > 1e-3
    assert stats.kstest(ranks.ravel(), "uniform").pvalue > 1e-3
    assert np.abs(np.corrcoef(np.hstack([ranks[1:], ranks[:-1]]).T) - np.eye(2 * LANES)).max() < 0.015


def test_successive_uniforms_fill_the_cube(drawn):
    u = drawn[2].T.ravel()
    assert 0 < u.min() < u.max() < 1
    cells = np.histogramdd(u.reshape(-1, 4), 10, [(0, 1)] * 4)[0]
    assert stats.chisquare(cells.ravel()).pvalue > 1e-3
