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


def loglik_by_allele(calls, q, p):
    return np.sum(calls * np.log(q @ p), where=calls > 0)


def em_by_allele(calls, edges, q, p, iterations, held=False, hold_p=False):
    """The same for a column per allele. Locus l has the columns from edges[l] up to edges[l + 1]."""
    copies = calls.clip(0)

    def within_loci(values):
        return values / np.repeat(np.add.reduceat(values, edges[:-1], axis=1), np.diff(edges), axis=1)

    for _ in range(iterations):
        ratio = copies / (q @ p)
        new, counts = np.maximum(q * (ratio @ p.T) / copies.sum(1, keepdims=True), 1e-5), p * (q.T @ ratio)
        q = np.where(np.reshape(held, (-1, 1)), q, new / new.sum(1, keepdims=True))
        p = p if hold_p else within_loci(np.maximum(within_loci(counts + 1e-300), 1e-5))
    return q, p
