"""The tree, with admixture, that a fit's loadings imply."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whichk.core.drift.dense import Floats
from whichk.core.drift.fit import DriftFit
from whichk.core.errors import InputError
from whichk.core.simulation.scenario import Branch, Group, Scenario

ROOT = "root"
CLOSE = 0.15  # loadings that differ by less than this are read as the same
LEAST_SHARE = 0.03
MAX_GROUPS = 40
MAX_CLUSTERS = 12


@dataclass(frozen=True, eq=False)
class Groups:
    names: tuple[str, ...]
    member: NDArray[np.intp]  # N indices into names
    loadings: Floats  # groups × K means, with empty factors at 0


def group_loadings(fit: DriftFit, labels: Sequence[str] | None = None) -> Groups:
    """Mean loadings by label. Without labels, or with too many, like loadings make a group."""
    loadings = fit.loadings * ~fit.empty
    if labels is not None and len(labels) != len(loadings):
        raise InputError(f"The fit has {len(loadings):,} individuals, but there are {len(labels):,} labels.")
    if labels is None or len(set(labels)) > MAX_GROUPS:
        labels = _clusters(loadings)
    index = {label: g for g, label in enumerate(dict.fromkeys(labels))}
    member = np.array([index[label] for label in labels])
    means = np.array([loadings[member == g].mean(0) for g in index.values()])
    return Groups(tuple(map(str, index)), member, means)


def _clusters(loadings: Floats) -> list[str]:
    """Name each individual after the nearest dense spot of loadings, numbered as they first appear."""
    tried = slice(None, None, len(loadings) // 200 + 1)
    distance = np.array([abs(loadings - candidate).max(1) for candidate in loadings[tried]])
    near, centres = distance < CLOSE, list[int]()
    while len(centres) < MAX_CLUSTERS and near.sum(1).max() > 0.03 * len(loadings) * bool(centres):
        centres.append(int(near.sum(1).argmax()))
        near[distance[centres[-1], tried] < 1.5 * CLOSE] = False
        near[:, distance[centres[-1]] < CLOSE] = False
    nearest = distance[centres].argmin(0).tolist()
    number = {centre: place + 1 for place, centre in enumerate(dict.fromkeys(nearest))}
    return [f"Group {number[centre]}" for centre in nearest]


def simplex_weights(sources: Floats, target: Floats) -> Floats:
    """Shares of the rows of `sources`, summing to 1, that mix nearest to `target`. Slivers are dropped."""
    from scipy.optimize import nnls

    offsets = (sources - target).T
    offsets = offsets / max(abs(offsets).max(), 1e-300)
    # Any weight on the row of ones gives the same shares, once they are rescaled.
    system = np.vstack([offsets, np.ones(len(sources))])
    shares = nnls(system, np.eye(len(system))[-1], maxiter=1000)[0]
    shares[shares < min(LEAST_SHARE * shares.sum(), shares.max())] = 0
    return shares / shares.sum()


def implied_tree(fit: DriftFit, labels: Sequence[str] | None = None) -> Scenario | None:
    """One branch per factor, with its prior variance as drift, or None if the loadings fit no tree.

    A group's `mix` may name inner nodes: {"root": 1} is a group that sits at the root. Empty factors have
    no branch, and factors that the same groups load on share one.
    """
    groups = group_loadings(fit, labels)
    used = groups.loadings.max(0) > CLOSE
    loadings, variances = groups.loadings[:, used], fit.prior_variances[used]

    # Of the groups with the same pattern of 0s and 1s, the cleanest marks a node of the tree.
    patterns, blur = loadings > 0.5, abs(loadings - loadings.round()).max(1, initial=0).round(2)
    cleanest = {patterns[g].tobytes(): int(g) for g in np.argsort(blur, kind="stable")[::-1] if blur[g] < CLOSE}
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

    # A mixture of sampled populations is the simpler reading, so unsampled ancestors come second.
    homes = [next(names[clade] for clade in reversed(clades) if g in clade) for g in anchors]
    paths = np.array([[clade <= each for each in carriers] for clade in clades], float)
    readings = [(homes, loadings[anchors]), (list(names.values()), paths)]
    placed = []
    for g, size in enumerate(np.bincount(groups.member)):
        mix = {homes[anchors.index(g)]: 1.0} if g in anchors else _mixture(loadings[g], readings)
        if mix is None:
            return None
        placed.append(Group(groups.names[g], mix, float(size)))
    return Scenario(tuple(branches), tuple(placed))


def _mixture(target: Floats, readings: list[tuple[list[str], Floats]]) -> dict[str, float] | None:
    for nodes, sources in readings:
        shares = simplex_weights(sources, target) if target.size else np.ones(1)
        if abs(shares @ sources - target).max(initial=0) < CLOSE:
            return {node: float(share) for node, share in zip(nodes, shares, strict=True) if share}
    return None
