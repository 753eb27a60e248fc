"""The last step of a fit to genotype likelihoods, which relaxes ADMIXTURE's bounds on P and Q.

An ascent stays 1e-5 from 0 and 1, as ADMIXTURE does, whereas NGSadmix goes on to 1e-9. The difference changes no plot,
but is worth up to about a unit of log-likelihood, which would spoil a comparison with NGSadmix's log-likelihoods.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture.packed import LOW
from whichk.core.admixture.results import Fit
from whichk.core.data.bits import EVERY
from whichk.core.data.likelihood_kernels import three_of
from whichk.core.data.likelihoods import EVEN, Likelihoods
from whichk.core.runtime.jit import kernel
from whichk.core.runtime.scheduler import checkpoint, spread

RELAXED_BOUND = 2.0**-24  # the nearest to 1 that float32 comes
PRODUCT_LENGTH = 16  # likelihoods that are multiplied before a logarithm is taken; in float64 so few cannot underflow


def with_relaxed_bounds(likelihoods: Likelihoods, fit: Fit) -> Fit:
    """The fit with its values at a bound moved closer to 0 or 1, if the log-likelihood then rises.

    The same gain is added to the log-likelihood of every restart.
    """
    q = np.where(fit.q < 2 * LOW, RELAXED_BOUND**2, fit.q)
    q /= q.sum(1, keepdims=True)
    p, by_cluster = np.array(fit.p), np.ascontiguousarray(q.T)
    p[p < 2 * LOW], p[p > 1 - 2 * LOW] = RELAXED_BOUND, 1 - RELAXED_BOUND

    def loglik_of_columns(part: slice) -> float:
        checkpoint()
        return _loglik(likelihoods.cut(EVERY, part), by_cluster, p[:, part].astype(float))

    gain = sum(spread(loglik_of_columns, likelihoods.parts())) + likelihoods.log_scale() - fit.loglik
    if not gain > 0:
        return fit
    return replace(fit, q=q, p=p, loglik=fit.loglik + gain, logliks=tuple(each + gain for each in fit.logliks))


@kernel
def _loglik(codes: NDArray[np.uint32], q: NDArray[np.float64], p: NDArray[np.float64]) -> float:
    """The log-likelihood, scaled as in the ascent's kernels but in float64. `q` is K × N, and `p` is K × columns."""
    total, h, product = 0.0, np.empty(q.shape[1]), np.ones(q.shape[1])
    for column in range(p.shape[1]):
        h[:] = 0
        for k in range(len(q)):
            for i in range(len(h)):
                h[i] += q[k, i] * p[k, column]
        for i in range(len(h)):
            none, one, two = three_of(codes[column, i])
            rest = 1 - h[i]
            product[i] *= (none * rest * rest + 2 * one * h[i] * rest + two * h[i] * h[i]) * (1 / EVEN)
        if column % PRODUCT_LENGTH == PRODUCT_LENGTH - 1 or column == p.shape[1] - 1:
            for i in range(len(h)):
                total, product[i] = total + math.log(product[i]), 1.0
    return total
