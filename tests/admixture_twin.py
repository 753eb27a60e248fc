"""ADMIXTURE in plain NumPy and float64: the likelihood, and the slow but sure EM algorithm."""

import numpy as np


def loglik(calls, ploidy, q, p):
    h = q @ p
    return np.sum(calls * np.log(h) + (ploidy - calls) * np.log1p(-h), where=calls >= 0)


def em(calls, ploidy, q, p, iterations, held=False, hold_p=False):
    """`held` marks the rows of Q that stay."""
    copies, others = np.where(calls < 0, 0, calls), np.where(calls < 0, 0, ploidy - calls)
    for _ in range(iterations):
        h = q @ p
        a, b = copies / h, others / (1 - h)
        up, down = p * (q.T @ a), (1 - p) * (q.T @ b)
        new = np.maximum(q * (a @ p.T + b @ (1 - p).T) / (copies + others).sum(1, keepdims=True), 1e-5)
        q = np.where(np.reshape(held, (-1, 1)), q, new / new.sum(1, keepdims=True))
        p = p if hold_p else np.clip(up / (up + down + 1e-300), 1e-5, 1 - 1e-5)
    return q, p
