"""The drift fit in plain NumPy, on the whole N × L matrix: slow, short, and free of the kernels' devices.

It fits the priors by EM and takes truncated normals from SciPy's log-CDF. It shares no code with the core.
"""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.optimize import nnls
from scipy.special import log_ndtr, logsumexp

WIDTHS = np.linspace(0, 0.5, 20)
INTERVALS = [(0.0, t) for t in WIDTHS] + [(1 - t, 1.0) for t in WIDTHS[::-1]]


@dataclass
class Twin:
    loadings: np.ndarray
    factors: np.ndarray
    prior_variances: np.ndarray
    elbo: float


def log_phi(z):
    return -0.5 * (z * z + np.log(2 * np.pi))


def components(x, se):
    """Components × N: log marginal likelihood, and the posterior mean of z = (loading − x) / se and of z²."""
    rows = []
    for left, right in INTERVALS:
        a, b = (left - x) / se, (right - x) / se
        if left == right:
            rows.append((log_phi(a) - np.log(se), a, a * a))
            continue
        # Mirror the interval into the lower tail, where the CDF keeps its digits.
        far, near = np.minimum(a, -b), np.minimum(b, -a)
        log_mass = log_ndtr(near) + np.log(-np.expm1(log_ndtr(far) - log_ndtr(near)))
        at_a, at_b = np.exp(log_phi(a) - log_mass), np.exp(log_phi(b) - log_mass)
        rows.append((log_mass - np.log(right - left), at_a - at_b, 1 + a * at_a - b * at_b))
    return np.swapaxes(rows, 0, 1)


def posterior(table, x, se, weights):
    """Means, variances, the KL divergence from the prior, and the log evidence."""
    log_likelihood, first, second = table
    with np.errstate(divide="ignore"):
        joint = log_likelihood + np.log(weights)[:, None]
    evidence = logsumexp(joint, axis=0)
    shift, square = (np.exp(joint - evidence) * [first, second]).sum(1)
    divergence = (log_phi(0) - np.log(se) - square / 2 - evidence).sum()
    return x + se * shift, se**2 * (square - shift**2), divergence, evidence.sum()


def em_weights(table, weights, steps):
    likelihood = np.exp(table[0] - table[0].max(0))
    weights = (weights + 1e-5) / (weights + 1e-5).sum()  # lets a component return
    for _ in range(steps):
        weights = weights * (likelihood @ (1 / (weights @ likelihood))) / likelihood.shape[1]
    return weights


def drift(y, loadings, factors, penalty=0.0, max_iter=200, tol=0.01):
    """Coordinate ascent from N × K loadings and L × K factors. A column of ones is held."""
    length = y.shape[1]
    loadings, factors = loadings.astype(float), factors.copy()
    count = loadings.shape[1]
    free = np.flatnonzero(loadings.min(0) < 1 - 1e-9)
    doubt, divergence = np.zeros(count), np.zeros(count)
    weights = np.ones((count, len(INTERVALS)))
    noise, variances = np.mean((y - loadings @ factors.T) ** 2), np.mean(factors**2, axis=0)
    history = []
    while len(history) < max_iter and (len(history) < 5 or history[-1] - history[-2] > tol):
        precision = (loadings.T @ loadings + np.diag(doubt)) / noise + np.diag(1 / variances)
        pull = y.T @ loadings / noise
        sigma = np.linalg.inv(np.diag(precision.diagonal()) if penalty else precision)
        if not penalty:
            factors = pull @ sigma
        for k in range(count if penalty else 0):
            others = np.delete(factors, k, 1)
            free_fit = (pull[:, k] - others @ np.delete(precision[k], k)) * sigma[k, k]
            axes, lengths, _ = np.linalg.svd(others, full_matrices=False)
            stiffness = 4 * penalty * sigma[k, k] * lengths**2
            factors[:, k] = free_fit - axes @ (free_fit @ axes * stiffness / (1 + stiffness))
        moments = factors.T @ factors + length * sigma
        variances, projected = moments.diagonal() / length, y @ factors
        for k in free:
            x = (projected[:, k] - np.delete(loadings, k, 1) @ np.delete(moments[k], k)) / moments[k, k]
            se = np.sqrt(noise / moments[k, k])
            table = components(x, se)
            weights[k] = em_weights(table, weights[k], 100)
            loadings[:, k], spread, divergence[k], _ = posterior(table, x, se, weights[k])
            doubt[k] = spread.sum()
        squares = np.sum((y - loadings @ factors.T) ** 2) + doubt @ moments.diagonal()
        noise = (squares + length * np.sum(loadings.T @ loadings * sigma)) / y.size
        history.append(
            y.size * (log_phi(1) - np.log(noise) / 2)
            + length / 2 * np.linalg.slogdet(sigma / variances)[1]
            - divergence.sum()
            - 2 * penalty * np.sum(np.triu(factors.T @ factors, 1) ** 2)
        )
    return Twin(loadings, factors, variances, history[-1])


def tree_start(y, rank):
    """Loadings and factors from `rank` pure populations, for data with little noise."""
    values, vectors = np.linalg.eigh(y @ y.T)
    points = vectors[:, -rank:] * np.sqrt(values[-rank:])
    reach = 10 * np.sqrt(values[:-rank].mean() / y.shape[1])
    corners, left = [], points
    for _ in range(rank):
        farthest = np.linalg.norm(left, axis=1).argmax()
        corners.append(points[np.linalg.norm(points - points[farthest], axis=1) < reach].mean(0))
        left = points - points @ np.linalg.pinv(corners) @ corners
    corners = np.array(corners)
    shares = np.array([nnls(corners.T, point)[0] for point in points])
    shares /= shares.sum(1, keepdims=True)
    shared = corners @ corners.T
    clades = list(np.eye(rank))
    for a, b, *_ in linkage((shared.max() - shared)[np.triu_indices(rank, 1)], "average"):
        clades.append(clades[int(a)] + clades[int(b)])
    loadings = shares @ np.transpose(clades[::-1])
    return loadings, (np.linalg.pinv(loadings, rtol=1e-8) @ y).T
