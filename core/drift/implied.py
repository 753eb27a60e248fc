"""The tree, with admixture, that a fit's loadings imply."""

from collections.abc import Iterable, Sequence

import numpy as np

from whichk.core.drift.cluster_reading import tree_of_clusters
from whichk.core.drift.fit import DriftFit
from whichk.core.drift.groups import ROOT, group_loadings
from whichk.core.drift.mixing import CLOSE, EXACT, by_name, fitted_mixture, simplex_weights
from whichk.core.simulation.scenario import Branch, Group, Scenario

# How near a group's loadings must be to a mixture of sampled groups, where its fitted values are that mixture and
# unsampled ancestors fit no better.
LOOSE = 0.25


def percents(proportions: Iterable[float]) -> list[int]:
    """Whole percentages that sum to 100."""
    return np.diff(np.round(100 * np.cumsum([0, *proportions])).astype(int)).tolist()


def implied_tree(fit: DriftFit, labels: Sequence[str] | None = None) -> Scenario | None:
    """One branch per factor, with its prior variance as drift, or None if the loadings fit no tree.

    A group's `mix` may name inner nodes: {"root": 1} is a group that sits at the root. Factors with next to
    no variance have no branch, and factors that the same groups load on share one.
    """
    groups = group_loadings(fit, labels)
    if fit.clades is not None:
        return tree_of_clusters(fit, groups)
    used = (groups.loadings.max(0) > CLOSE) & ~groups.faint
    loadings, variances = groups.loadings[:, used], fit.prior_variances[used]
    # Scaling loadings up and their factor down changes no fitted value. A factor on which all groups load alike is part
    # of the root.
    shared, tops = np.ptp(loadings, axis=0) < CLOSE, loadings.max(0)
    scales = np.where(shared | (tops > 0.5), tops, 1)
    loadings, variances = np.where(shared, 1, loadings / scales), variances * scales**2

    # Of the groups with the same pattern of 0s and 1s, the one nearest to that pattern is an anchor: it marks a node of
    # the tree.
    patterns, distance_from_binary = loadings > 0.5, abs(loadings - loadings.round()).max(1, initial=0).round(2)
    cleanest = {
        patterns[g].tobytes(): int(g)
        for g in np.argsort(distance_from_binary, kind="stable")[::-1]
        if distance_from_binary[g] < CLOSE
    }
    anchors = sorted(cleanest.values())
    carriers = [frozenset(g for g in anchors if column[g]) for column in patterns.T]
    if not anchors or not all(carriers):
        return None
    clades = sorted({frozenset(anchors), *carriers}, key=lambda clade: (min(clade), -len(clade)))
    if any(a & b and not (a <= b or b <= a) for a in clades for b in clades):
        return None

    names = {clades[0]: ROOT}
    branches = []
    for clade in clades:
        parent = next((names[other] for other in reversed(names) if clade < other), None)
        if parent is not None:
            name = " + ".join(groups.names[g] for g in sorted(clade))
            while name in names.values():
                name += "′"
            names[clade] = name
        drift = sum(float(variance) for variance, each in zip(variances, carriers, strict=True) if each == clade)
        branches.append(Branch(names[clade], parent, drift))

    anchor_nodes = [next(names[clade] for clade in reversed(clades) if g in clade) for g in anchors]
    paths = np.array([[clade <= each for each in carriers] for clade in clades], float)
    for g, anchor_node in zip(anchors, anchor_nodes, strict=True):
        paths[list(names.values()).index(anchor_node)] = loadings[g]

    def mixture(g: int) -> dict[str, float] | None:
        """Group g's sources and their proportions, or None. Sampled groups are tried before unsampled ancestors."""
        gaps = abs(loadings[anchors] - loadings[g]).max(1, initial=0)
        if gaps.min() < CLOSE and groups.within_noise(g, anchors[gaps.argmin()]):
            return {anchor_nodes[gaps.argmin()]: 1.0}
        proportions = fitted_mixture(groups.fitted[anchors], groups.fitted[g])
        miss = np.inf if proportions is None else abs(proportions @ loadings[anchors] - loadings[g]).max(initial=0)
        if miss >= EXACT:
            with_ancestors = simplex_weights(paths * np.sqrt(variances), loadings[g] * np.sqrt(variances))
            miss_with_ancestors = abs(with_ancestors @ paths - loadings[g]).max(initial=0)
            ancestral = any(with_ancestors[[name not in anchor_nodes for name in names.values()]])
            # Factors that are not branches can keep the fitted values from being a mixture, though the loadings are
            # one.
            if miss_with_ancestors < min(miss, CLOSE) and (
                ancestral or (proportions is None and miss_with_ancestors < EXACT)
            ):
                return dict(
                    sorted(
                        by_name(names.values(), with_ancestors).items(), key=lambda item: item[0] not in anchor_nodes
                    )
                )
        return by_name(anchor_nodes, proportions) if proportions is not None and miss < LOOSE else None

    placed = []
    for g, size in enumerate(np.bincount(groups.member)):
        mix = {anchor_nodes[anchors.index(g)]: 1.0} if g in anchors else mixture(g)
        if mix is None:
            return None
        placed.append(Group(groups.names[g], mix, float(size)))
    return Scenario(tuple(branches), tuple(placed))
