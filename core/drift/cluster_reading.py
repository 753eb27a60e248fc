"""Read the tree and the groups' admixture from a fit that began from a tree of clusters and still has its shape.

The leaves are known to be the clusters, so a leaf does not need an unadmixed group to mark it.
"""

import numpy as np

from whichk.core import thresholds
from whichk.core.drift.dense import Floats
from whichk.core.drift.fit import DriftFit
from whichk.core.drift.groups import ROOT, Groups
from whichk.core.simulation.scenario import Branch, Group, Scenario


def leaf_name(cluster: int) -> str:
    return f"cluster {cluster + 1}"


def tree_of_clusters(fit: DriftFit, groups: Groups) -> Scenario:
    """The clusters' tree, with the fit's prior variances as branch lengths and each group as a mixture of leaves.

    An inner branch with next to no variance is collapsed, and a leaf's branch with next to none gets the length 0.
    """
    assert fit.clades is not None
    negligible, clades = fit.empty | groups.faint, [frozenset(np.flatnonzero(row).tolist()) for row in fit.clades]
    names, branches = {clades[0]: ROOT}, [Branch(ROOT, None, float(fit.prior_variances[0]))]
    for k, clade in enumerate(clades[1:], 1):
        if len(clade) == 1 or not negligible[k]:
            parent = next(names[other] for other in reversed(names) if clade < other)
            names[clade] = " + ".join(map(leaf_name, sorted(clade)))
            branches.append(Branch(names[clade], parent, 0.0 if negligible[k] else float(fit.prior_variances[k])))
    ancestry, placed = fit.cluster_ancestry, []
    for g, name in enumerate(groups.names):
        own = ancestry[groups.member == g]
        placed.append(Group(name, _main_sources(own.mean(0)), float(len(own))))
    return Scenario(tuple(branches), tuple(placed))


def _main_sources(ancestry: Floats) -> dict[str, float]:
    """A group's ancestry proportions by cluster, the largest first, without those that are small enough to be noise.

    A group that has no more than half of its ancestry from any cluster has at least two sources.
    """
    count = max(int((ancestry > thresholds.MIXED).sum()), 1 if ancestry.max() > thresholds.MOSTLY else 2)
    named = np.argsort(-ancestry, kind="stable")[:count]
    return {leaf_name(cluster): float(ancestry[cluster] / ancestry[named].sum()) for cluster in named}
