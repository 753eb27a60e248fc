"""A rough tree from a fit's own allele frequencies, for a moving slider. It does not read the genotypes again."""

import numpy as np
from numpy.typing import NDArray

from whichk.core import thresholds
from whichk.core.checks.markers import Floats
from whichk.core.data.genotypes import Genotypes
from whichk.core.tree.estimate import FEW_CLUSTERS, FEW_LOCI
from whichk.core.tree.joining import fit_tree
from whichk.core.tree.misfit import Misfit
from whichk.core.tree.tree import Split, Tree

PURER = 2 / 3  # a cluster's purer members have at least this share of the most ancestry that anybody has in it
UNTESTED = Misfit(np.nan, (0, 1), np.nan, fits=True)  # rough distances cannot reject a tree


def rough_tree(data: Genotypes, q: Floats, p: NDArray[np.floating]) -> Tree | str:
    """As `cluster_tree`, from Q (N × K) and P (K × columns), and with no support, errors or test of fit.

    A fit puts a cluster beyond its members, so each is moved to the mean of its purer ones. Binomial sampling noise is
    then taken out of f₂. Relatives, and noise that the fit has followed, still lengthen the tips.
    """
    k, members = len(p), q >= PURER * q.max(0)
    sizes = members.sum(0)
    if k < 3:
        return FEW_CLUSTERS
    if data.n_snps < thresholds.FEWEST_BLOCKS:
        return FEW_LOCI
    mean, p = q.mean(0) @ p, (members / sizes).T @ q @ p
    copies = sizes[:, None] * (data.ploidy / len(q) * data.called)
    products = p @ p.T - np.diag((p * (1 - p) / np.maximum(copies - 1, 1)).sum(1))
    squares = products.diagonal()
    branches, lengths = fit_tree((squares[:, None] + squares - 2 * products) / (mean @ (1 - mean) or 1.0))
    splits = tuple(
        Split(tuple(np.flatnonzero(branch).tolist()), length)
        for branch, length in zip(branches, lengths.tolist(), strict=True)
    )
    return Tree(k, splits, 0.0, None, UNTESTED, 0).at_midpoint()
