"""STRUCTURE's sampler in plain NumPy and float64, as the papers state it."""

import numpy as np
from scipy.special import gammaln, logsumexp


def log_dirichlet_variate(rng, shapes):
    logs = np.log(rng.gamma(shapes + 1)) - rng.exponential(size=shapes.shape) / shapes
    return logs - logsumexp(logs, -1, keepdims=True)


def log_dirichlet_density(log_x, shapes):
    return gammaln(shapes.sum(-1)) + ((shapes - 1) * log_x - gammaln(shapes)).sum(-1)


def sample(alleles, k, model, chains):
    """Kept steps × chains of the log-likelihood, α and F, the last two averaged over the clusters.

    `alleles` is N × ploidy × L, with −1 where missing, and each locus has the same codes from 0 up.
    """
    rng = np.random.default_rng(model.seed)
    (n, _, loci), size = alleles.shape, alleles.max() + 1
    who, _, locus = np.nonzero(alleles >= 0)
    column = locus * size + alleles[alleles >= 0]
    owner, carried = np.eye(n)[who].T, np.eye(loci * size)[column].T
    q, p = np.full((chains, n, k), 1 / k), np.full((chains, k, loci, size), 1 / size)
    ancestral = np.full((chains, 1, loci, size), 1 / size)
    alpha, f = np.full((chains, k), model.alpha), np.full((chains, k), model.f_mean)

    def weights(q):
        return q[:, who] * p.reshape(chains, k, -1)[:, :, column].transpose(0, 2, 1)

    def accepted(gain):
        return -rng.exponential(size=gain.shape) < gain

    def prior_of_p(ancestral, f):
        return ancestral * ((1 - f) / f)[:, :, None, None]

    kept, log_q = [], np.log(q)
    for step in range(model.burnin + model.steps):
        bounds = weights(q).cumsum(-1)
        loglik = np.log(bounds[..., -1]).sum(1)
        z = np.eye(k)[(bounds < rng.random((chains, len(who), 1)) * bounds[..., -1:]).sum(-1)]
        counts = (carried @ z).transpose(0, 2, 1).reshape(p.shape)
        log_p = log_dirichlet_variate(
            rng, counts + (prior_of_p(ancestral, f) if model.correlated else model.allele_prior)
        )
        p = np.exp(log_p)

        if model.metropolis and (step + 1) % model.metropolis == 0:
            new = log_dirichlet_variate(rng, np.broadcast_to(alpha[:, None], q.shape))
            gain = np.log(weights(np.exp(new)).sum(-1) / weights(q).sum(-1)) @ owner.T
            log_q = np.where(accepted(gain)[..., None], new, log_q)
        else:
            log_q = log_dirichlet_variate(rng, alpha[:, None] + owner @ z)
        q, floored = np.exp(log_q), log_q.clip(np.log(1e-50))

        for moved in np.eye(k) if model.separate_alphas else np.ones((1, k)):
            new = alpha + moved * rng.normal(0, model.alpha_step, (chains, 1))
            new = np.where((new > 0) & (new < model.alpha_max) & model.infer_alpha, new, alpha)
            gain = log_dirichlet_density(floored, new[:, None]) - log_dirichlet_density(floored, alpha[:, None])
            alpha = np.where(accepted(gain.sum(1))[:, None], new, alpha)

        if model.correlated:
            pair = np.subtract(*rng.permutation(np.eye(size))[:2])
            new = ancestral + pair * rng.normal(0, 0.05, (chains, 1, loci, 1))
            new = np.where((new > 0).all(-1, keepdims=True), new, ancestral)
            gain = log_dirichlet_density(log_p, prior_of_p(new, f)) - log_dirichlet_density(
                log_p, prior_of_p(ancestral, f)
            )
            gain = gain.sum(1, keepdims=True) + (model.allele_prior - 1) * np.log(new / ancestral).sum(-1)
            ancestral = np.where(accepted(gain)[..., None], new, ancestral)

            new = f + rng.normal(0, model.f_sd, (chains, 1 if model.one_f else k))
            new = np.where((new > 0) & (new < 1), new, f)
            gain = log_dirichlet_density(log_p, prior_of_p(ancestral, new)) - log_dirichlet_density(
                log_p, prior_of_p(ancestral, f)
            )
            gain = gain.sum((1, 2))[:, None] if model.one_f else gain.sum(2)
            shape, rate = (model.f_mean / model.f_sd) ** 2, model.f_mean / model.f_sd**2
            f = np.where(accepted(gain + (shape - 1) * np.log(new / f) - rate * (new - f)), new, f)
        if step >= model.burnin:
            kept.append((loglik, alpha.mean(1), f.mean(1)))
    return np.array(kept).transpose(1, 0, 2)
