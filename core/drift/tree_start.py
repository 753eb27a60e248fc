"""The tree start: loadings = (each individual's ancestry in the unadmixed populations) × (the clades that hold each).

The unadmixed populations are up to `max_leaves` (at most 12) corners of a simplex in the leading eigenvectors.
Neighbour joining gives their tree, and the ELBO chooses its root.
"""

import numpy as np

from whichk.core.drift.ascent import Ascent, best_variances, fit_and_prune, residual_variance
from whichk.core.drift.dense import Floats
from whichk.core.drift.prepared import DriftData
from whichk.core.drift.simplex import corner_ancestry, count_axes
from whichk.core.runtime.scheduler import checkpoint

SUPPORT = 2.5  # the least gain in log-likelihood for which an inner branch is kept


def fit_from_tree(data: DriftData, max_leaves: int, tolerance: float, max_iter: int) -> Ascent:
    """The unpenalised fit, without empty or duplicate factors."""
    axes = count_axes(data, max_leaves - 1)
    ancestry = corner_ancestry(data, axes) if axes else np.ones((data.n_samples, 1))
    starts = [clade_loadings(data, ancestry)]
    if axes == 1:
        starts += _single_factor(data, ancestry)
    fits = [fit_and_prune(data, loadings, tolerance, max_iter) for loadings in starts]
    return max(fits, key=lambda fit: fit.trace[-1])


def clade_loadings(data: DriftData, ancestry: Floats) -> Floats:
    """K × N loadings, root first, from N × leaves ancestry: the neighbour-joining tree at its best rooting.

    Rootings are ranked by the ELBO with the loadings fixed. The full ELBO has a KL term for each
    branch's loadings, and so would prefer any rooting with one branch fewer.
    """
    leaves = ancestry.shape[1]
    if leaves == 1:
        return ancestry.T
    cross_products, projected_gram = ancestry.T @ ancestry, data.times_gram(ancestry.T) @ ancestry
    noise = residual_variance(data, cross_products, projected_gram)
    inverse = np.linalg.pinv(cross_products)
    covariance = inverse @ projected_gram @ inverse / data.n_features - noise * inverse

    def gain(clades: Floats) -> float:
        checkpoint()
        return best_variances(data, clades, cross_products, projected_gram, noise)[2]

    splits = _neighbour_joining(covariance.diagonal() + covariance.diagonal()[:, None] - 2 * covariance)
    rootings = [_rooted(splits, edge) for edge in splits]
    gains = [gain(clades) for clades in rootings]
    clades, best = rootings[np.argmax(gains)], max(gains)
    while (inner := np.flatnonzero(clades[1:].sum(1) > 1) + 1).size:
        gains = [gain(np.delete(clades, k, 0)) for k in inner]
        if best - max(gains) > SUPPORT:
            break
        clades, best = np.delete(clades, inner[np.argmax(gains)], 0), max(gains)
    return np.minimum(clades @ ancestry.T, 1)


def _neighbour_joining(distance: Floats) -> Floats:
    """Edges × leaves: for each edge of the unrooted tree, the leaves on one side of it."""
    nodes = np.eye(len(distance))
    splits = list(nodes if len(nodes) > 2 else nodes[:1])
    while len(nodes) > 3:
        total_distance = distance.sum(1)
        score = (len(nodes) - 2) * distance - total_distance - total_distance[:, None]
        np.fill_diagonal(score, np.inf)
        a, b = np.unravel_index(score.argmin(), score.shape)
        distance[a] = distance[:, a] = (distance[a] + distance[b] - distance[a, b]) / 2
        splits.append(nodes[a] + nodes[b])
        nodes = np.delete(np.where(np.arange(len(nodes))[:, None] == a, splits[-1], nodes), b, 0)
        distance = np.delete(np.delete(distance, b, 0), b, 1)
    return np.array(splits)


def _rooted(splits: Floats, edge: Floats) -> Floats:
    """Clades × leaves, with the root on `edge`: of every other edge, the side that faces away from it."""
    others = splits[(splits != edge).any(1)]
    straddles = (others @ edge > 0) & (others @ (1 - edge) > 0)
    return np.vstack([np.ones_like(edge), edge, 1 - edge, np.where(straddles[:, None], 1 - others, others)])


def _single_factor(data: DriftData, ancestry: Floats) -> list[Floats]:
    """A one-factor start (1 × N) if the two corners are in line with the origin, and otherwise no start.

    Such corners are one factor at two strengths, which no tree describes.
    """
    sums = data.times_gram(ancestry.T)
    (first, cross), (_, second) = sums @ ancestry
    loadings = sums[int(second > first)]
    aligned = cross**2 > 0.999 * first * second
    return [np.clip(loadings / loadings.max(), 0, 1)[None]] if aligned else []
