"""The populations that a fit's clusters stand for, and how far they have drifted apart."""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whichk.core.data.genotypes import Genotypes
from whichk.core.runtime.spill import in_blocks
from whichk.core.theory import divergence

Floats = NDArray[np.float64]

COLUMNS = 20_000  # F_ST is estimated from at most this many columns, evenly spaced
BLOCK = 1 << 15  # columns of P that are read at a time


@dataclass(frozen=True)
class Hierarchy:
    """A K = 3 fit read as the paper's tree of two sisters and an outgroup, corrected for sampling noise."""

    sisters: tuple[int, int]  # the two closest columns of Q
    d31: float  # the paper's divergence among all three populations
    d32: float  # the paper's divergence between the two sisters
    f_root: float  # the drift on the branch that the sisters share
    f_sub: float  # the drift of each sister since they split


def fst(data: Genotypes, q: Floats) -> Floats:
    """K × K: Hudson's F_ST between the individuals who are mainly of each cluster. It is 0 for a cluster with none.

    F_ST is computed from the calls, since a sampler shrinks the clusters' frequencies and an optimiser spreads them.
    """
    columns, main = slice(None, None, -(-data.n_columns // COLUMNS)), q.argmax(1)
    called, counted = data.by_group(main[:, None] == np.arange(q.shape[1]), columns)
    copies = data.ploidy * called
    p = counted / np.maximum(copies, 1)
    return _hudson(_hudson_sums(p, 1 / np.maximum(copies, 2), copies > 1))


def _hudson_sums(p: Floats, noise: Floats, known: NDArray[np.bool_]) -> Floats:
    """F_ST's numerators and denominators, 2 × K × K, over the columns that are known for both clusters.

    `p` are K × columns frequencies, whose variances are p(1 − p) × noise.
    """
    p, weight = p * known, known.astype(float)
    unbiased_squares = p * p - noise / (1 - noise) * p * (1 - p)
    means, squares, products = p @ weight.T, unbiased_squares @ weight.T, p @ p.T
    return np.array([squares + squares.T, means + means.T]) - 2 * products


def _hudson(sums: Floats) -> Floats:
    return np.clip(sums[0] / np.maximum(sums[1], 1e-12), 0, 0.99)


def hierarchy(data: Genotypes, q: Floats, p: NDArray[np.floating]) -> Hierarchy | None:
    """The `Hierarchy` of a K = 3 fit of SNPs. None for other loci, or if a cluster is nobody's main one.

    A population is the average of the individuals who are mainly of one cluster. The cluster's own frequencies
    would overstate the drift, because the fit pushes them outward until they enclose the noise.
    """
    variable, main = (data.frequency > 0) & (data.frequency < 1), q.argmax(1)
    sizes = np.bincount(main, data.row_weights, 3) * np.mean(data.column_weights())
    if data.loci.by_allele or not sizes.all():
        return None
    means = np.array([q[main == k].mean(0) for k in range(3)])
    noise = np.minimum(data.n_samples / data.called[variable].mean() / (data.ploidy * sizes), 0.5)
    groups = [*itertools.combinations(range(3), 2), (0, 1, 2)]
    sums, divergences = np.zeros((2, 3, 3)), dict.fromkeys(groups, 0.0)
    for block, varies in zip(in_blocks(p, BLOCK), in_blocks(variable, BLOCK), strict=True):
        if varies.any():
            frequencies = means @ block[:, varies]
            sums += _hudson_sums(frequencies, noise[:, None], np.ones(frequencies.shape, bool))
            for rows in groups:
                divergences[rows] += divergence(frequencies[list(rows)]) * frequencies.shape[1]
    pairwise_fst, count = _hudson(sums), max(int(np.count_nonzero(variable)), 1)

    def d(*rows: int) -> float:
        return max(divergences[rows] / count - float(noise[list(rows)].mean()) * (len(rows) - 1) / 2, 0.0)

    a, b = min(itertools.combinations(range(3), 2), key=lambda pair: d(*pair))
    f_sub, f_out = float(pairwise_fst[a, b]), float(pairwise_fst[3 - a - b, [a, b]].mean())
    return Hierarchy((a, b), d(0, 1, 2), d(a, b), max((f_out - f_sub) / (1 - f_sub), 0.0), f_sub)
