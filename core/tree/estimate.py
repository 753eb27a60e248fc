"""From genotypes and Q to the clusters' tree."""

import numpy as np

from whichk.core import thresholds
from whichk.core.checks.markers import Floats
from whichk.core.tree.distances import between_clusters, jackknife_error
from whichk.core.tree.joining import crossings, fit_tree, join
from whichk.core.tree.kept import Kept
from whichk.core.tree.misfit import find_misfit
from whichk.core.tree.tree import Split, Tree

RESAMPLES = 500
PILOT = 4000  # markers for a first estimate of the distances, which only has to tell noise in Q from ancestry
SHIFTS = 5  # rounds in which a cluster's centre moves from its purest member to the mean of the members near it

FEW_CLUSTERS = "There is no tree, since a tree needs at least three clusters."
FEW_LOCI = f"There is no tree, since its jackknife needs at least {thresholds.FEWEST_BLOCKS} loci that vary."
FEW_MEMBERS = "There is no tree, since cluster {} has fewer than two unrelated members to measure its branch by."


def cluster_tree(kept: Kept, q: Floats, *, resamples: int = RESAMPLES, seed: int = 0) -> Tree | str:
    """The tree of the columns of `q` (N × K), rooted at its midpoint, or a sentence that says why there is none."""
    k = q.shape[1]
    if k < 3:
        return FEW_CLUSTERS
    if not kept.can_resample:
        return FEW_LOCI
    if (members := np.bincount(q[kept.rows].argmax(1), minlength=k)).min() < 2:
        return FEW_MEMBERS.format(members.argmin() + 1)
    distances = between_clusters(kept, recentred_shares(kept, q), kept.blocks)
    branches, lengths = fit_tree(distances.f2)
    support: list[float | None] = [None] * len(branches)
    if resamples and k > 3:
        blocks = len(kept.blocks)
        times = np.random.default_rng(seed).multinomial(blocks, np.full(blocks, 1 / blocks), resamples)
        resampled = join(distances.counted(times.astype(float)))
        support[k:] = [float((resampled == branch).all(2).any(1).mean()) for branch in branches[k:]]
    a, b = np.triu_indices(k, 1)
    errors = jackknife_error(distances.without_each_block()[:, a, b] @ np.linalg.pinv(crossings(branches)).T)
    splits = tuple(
        Split(tuple(np.flatnonzero(branch).tolist()), length, share, error)
        for branch, length, share, error in zip(branches, lengths.tolist(), support, errors.tolist(), strict=True)
    )
    return Tree(k, splits, 0.0, None, find_misfit(distances, branches, lengths), resamples).at_midpoint()


def recentred_shares(kept: Kept, q: Floats) -> Floats:
    """The rows of Q for `kept.rows`, with each cluster moved to the centre of its purest members.

    No share can be negative, so a fit puts a cluster beyond its members, where its branch would be too long.
    Individuals who differ from the centre only by noise become wholly of that cluster. The others are mixtures of the
    centres.
    """
    from scipy.special import chdtri

    q, k, data = q[kept.rows], q.shape[1], kept.markers.data
    f2 = between_clusters(kept, q, (slice(0, PILOT),)).f2
    copies = data.ploidy * kept.independent * (data.loci_called * data.row_weights)[kept.rows] / data.n_snps
    # The largest f₂ from its centre that the sampling of an individual's gene copies explains.
    chance = chdtri(k - 1, thresholds.FALSE_MIXTURES) / np.maximum(copies, 1)
    main, centres = np.eye(k)[q.argmax(1)], q[q.argmax(0)]
    for _ in range(SHIFTS):
        offsets = q - main @ centres
        near = -np.einsum("ia,ab,ib->i", offsets, f2, offsets) / 2 < chance  # f₂ between an individual and the centre
        centres = centres + main[near].T @ offsets[near] / np.maximum(main[near].sum(0), 1)[:, None]
    return np.where(near[:, None], main, q @ np.linalg.pinv(centres))
