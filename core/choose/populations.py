"""The populations that a fit's clusters stand for, and how far they have drifted apart."""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.genotypes import Genotypes
from whichk.core.theory import divergence

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Hierarchy:
    """A K = 3 fit read as the paper's tree, with the sampling noise of its frequencies taken out."""

    sisters: tuple[int, int]  # the two closest columns of Q
    d31: float
    d32: float
    f_root: float
    f_sub: float


def _populations(data: Genotypes, q: Floats, p: Floats) -> tuple[Floats, Floats]:
    """Each cluster's population: its frequencies (K × variable columns), and their variances over p(1 − p).

    A population is the average of the individuals who are mainly of one cluster. The cluster's own frequencies
    would overstate the drift, because the fit pushes them outward until they enclose the noise.
    """
    variable, member = (data.frequency > 0) & (data.frequency < 1), q.argmax(1) == np.arange(len(p))[:, None]
    sizes = member.sum(1)
    ancestry = np.where(sizes[:, None], member @ q / np.maximum(sizes, 1)[:, None], np.eye(len(p)))
    copies = data.ploidy * np.maximum(sizes, 1) * data.called[variable].mean() / data.n_samples
    return ancestry @ p[:, variable], np.minimum(1 / copies, 0.5)


def fst(data: Genotypes, q: Floats, p: Floats) -> Floats:
    """K × K: Hudson's F_ST between the clusters' populations, less what sampling alone would give."""
    p, noise = _populations(data, q, p)
    means, products = p.mean(1), p @ p.T / p.shape[1]
    error = noise / (1 - noise) * (means - products.diagonal())
    own = products.diagonal() - error
    between = np.maximum(means[:, None] + means - 2 * products, 1e-12)
    return np.clip((own[:, None] + own - 2 * products) / between, 0, 0.99)


def hierarchy(data: Genotypes, q: Floats, p: Floats) -> Hierarchy | None:
    """From a K = 3 fit of SNPs. None for other loci, or if a cluster is nobody's main one."""
    if data.loci.by_allele or len(set(q.argmax(1))) < 3:
        return None
    (frequencies, noise), apart = _populations(data, q, p), fst(data, q, p)

    def d(*rows: int) -> float:
        return max(divergence(frequencies[list(rows)]) - float(noise[list(rows)].mean()) * (len(rows) - 1) / 2, 0.0)

    a, b = min(itertools.combinations(range(3), 2), key=lambda pair: d(*pair))
    f_sub, f_out = float(apart[a, b]), float(apart[3 - a - b, [a, b]].mean())
    return Hierarchy((a, b), d(0, 1, 2), d(a, b), max((f_out - f_sub) / (1 - f_sub), 0.0), f_sub)
