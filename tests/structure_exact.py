"""The posterior of STRUCTURE's model on a tiny input: every assignment of origins, and quadrature for α, F and ε."""

import itertools

import numpy as np
from scipy import optimize, special, stats


def grid(low, high, points):
    x, w = np.polynomial.legendre.leggauss(points)
    return low + (high - low) * (x + 1) / 2, w


def simplex_grid(size, points):
    """Nodes and weights for a uniform density, by stick-breaking."""
    x, w = grid(0, 1, points)
    if size == 1:
        return np.ones((1, 1)), np.ones(1)
    rest, weights = simplex_grid(size - 1, points)
    nodes = [[first, *((1 - first) * others)] for first in x for others in rest]
    return np.array(nodes), np.outer(w * (1 - x) ** (size - 2), weights).ravel()


def polya(shapes, counts):
    """The probability of a sequence with these counts, with its Dirichlet frequencies integrated out."""
    return special.poch(shapes, counts).prod(-1) / special.poch(shapes.sum(-1), counts.sum(-1))


def posterior(alleles, model, k=2):
    """Means of α, F, and the first allele's ε and P, over the clusters; the top of the first individual's interval.

    `alleles` is N × ploidy × L, with codes from 0 and −1 where missing.
    """
    who, _, locus = np.nonzero(alleles >= 0)
    allele, sizes = alleles[alleles >= 0], alleles.max((0, 1)) + 1
    z = np.array(list(itertools.product(range(k), repeat=len(who))))[:, :, None] == np.arange(k)
    own = np.einsum("zck,ci->zik", z, np.eye(len(alleles))[who])

    def product_grid(x, w, separate):
        if not separate:
            return np.repeat(x[:, None], k, 1), w
        return np.array(list(itertools.product(x, repeat=k))), np.prod(list(itertools.product(w, repeat=k)), 1)

    start = grid(0, model.alpha_max, 12) if model.infer_alpha else (np.array([model.alpha]), np.ones(1))
    alphas, weights = product_grid(*start, model.separate_alphas)
    of_alpha = weights * polya(alphas[None, :, None], own[:, None]).prod(-1)  # origins × α

    x, w = grid(0, 1, 14) if model.correlated else (np.array([0.5]), np.ones(1))
    w = w * stats.gamma.pdf(x, (model.f_mean / model.f_sd) ** 2, scale=model.f_sd**2 / model.f_mean)
    fs, of_f = product_grid(x, w, not model.one_f)
    for at in reversed(range(len(sizes))):
        counts = np.einsum("zck,ca->zka", z[:, locus == at], np.eye(sizes[at])[allele[locus == at]])
        counts, back = np.unique(counts, axis=0, return_inverse=True)
        ancestral, w = simplex_grid(sizes[at], 8) if model.correlated else (np.ones((1, sizes[at])), np.ones(1))
        w = w * (ancestral ** (model.allele_prior - 1)).prod(1)
        shapes = (
            ((1 - fs) / fs)[:, None, :, None] * ancestral[:, None] * (1 if model.correlated else model.allele_prior)
        )
        joint = w * polya(shapes, counts[:, None, None]).prod(-1)  # counts × F × ε
        of_f = of_f * joint.sum(-1)[back.ravel()]
    after = shapes + counts[:, None, None]
    given = joint / joint.sum(-1, keepdims=True)
    p = (given * (after[..., 0] / after.sum(-1)).mean(-1)).sum(-1)[back.ravel()]

    of_alpha, of_f = of_alpha * of_f.sum(1, keepdims=True), of_f * of_alpha.sum(1, keepdims=True)
    of_alpha, of_f = of_alpha / of_alpha.sum(), of_f / of_f.sum()

    def quantile(i, share):
        a, total = alphas[:, 0] + own[:, i, :1], alphas.sum(1) + own[0, i].sum()
        return optimize.brentq(lambda q: (of_alpha * special.betainc(a, total - a, q)).sum() - share, 0, 1, xtol=1e-4)

    return {
        "alpha": of_alpha.sum(0) @ alphas.mean(1),
        "f": of_f.sum(0) @ fs.mean(1),
        "ancestral": (of_f * (given @ ancestral[:, 0])[back.ravel()]).sum(),
        "p": (of_f * p).sum(),
        "q_high": quantile(0, (1 + model.interval) / 2),
    }
