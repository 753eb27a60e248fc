"""A tree whose leaves are the columns of Q, counted from 0."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from whichk.core.checks.markers import Floats
from whichk.core.tree.joining import Flags
from whichk.core.tree.misfit import Misfit


@dataclass(frozen=True)
class Split:
    """A branch. Its length is in units of F."""

    clusters: tuple[int, ...]  # those on the side away from the root
    length: float
    support: float | None = None  # the share of resamples that have it; None for a tip, or without resampling
    error: float | None = None  # of the length, by the block jackknife


@dataclass(frozen=True)
class Node:
    """A clade of the rooted tree, with the branch above it."""

    clusters: tuple[int, ...]  # in the order in which they are drawn
    length: float
    support: float | None
    children: tuple["Node", ...]

    def walk(self) -> Iterator["Node"]:
        """This node, and then all below it."""
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(frozen=True)
class Tree:
    """An unrooted tree of K clusters, and the place of its root."""

    k: int
    branches: tuple[Split, ...]  # all 2K − 3 of the unrooted tree; the root lies on the first
    root_at: float  # the root's distance from the end of that branch at which its `clusters` lie
    outgroup: str | None  # the group that placed the root; None for the midpoint
    misfit: Misfit
    resamples: int

    @property
    def splits(self) -> tuple[Split, ...]:
        """The inner branches, which have two or more clusters on each side."""
        return tuple(branch for branch in self.branches if 1 < len(branch.clusters) < self.k - 1)

    @property
    def root(self) -> Node:
        """The rooted tree, as nested clades."""
        first = self.branches[0]
        others = Split(self._others(first.clusters), first.length - self.root_at, first.support)
        clades = [replace(first, length=self.root_at), others, *self.branches[1:]]

        def node(clade: Split) -> Node:
            inside = [each for each in clades if set(each.clusters) < set(clade.clusters)]
            top = [each for each in inside if not any(set(each.clusters) < set(other.clusters) for other in inside)]
            children = tuple(map(node, sorted(top, key=lambda each: (len(each.clusters), each.clusters))))
            leaves = tuple(leaf for child in children for leaf in child.clusters)
            return Node(leaves or clade.clusters, clade.length, clade.support, children)

        return node(Split(tuple(range(self.k)), 0.0))

    @property
    def newick(self) -> str:
        """Leaves are named 1 to K, and inner nodes by their support in per cent."""

        def text(node: Node) -> str:
            if not node.children:
                return str(node.clusters[0] + 1)
            inside = ",".join(f"{text(child)}:{child.length:.6g}" for child in node.children)
            return f"({inside})" + ("" if node.support is None else f"{100 * node.support:.0f}")

        return text(self.root) + ";"

    @property
    def distances(self) -> Floats:
        """K × K: the length of the path between two clusters."""
        sides = self._sides()
        return (sides.T[:, None] != sides.T) @ np.array([branch.length for branch in self.branches])

    def at_midpoint(self) -> "Tree":
        """Rooted halfway between the two clusters that are farthest apart."""
        sides, paths = self._sides(), self.distances
        lengths = np.array([branch.length for branch in self.branches])
        a, b = np.unravel_index(paths.argmax(), paths.shape)
        # Along the path from a to b, each branch has more leaves on a's side than the branch before it.
        path = sorted(np.flatnonzero(sides[:, a] != sides[:, b]), key=lambda at: (sides[at] == sides[at, a]).sum())
        if not path:  # every length is 0
            return self._rooted(0, 0.0, None)
        beyond = np.cumsum(lengths[path]) - paths[a, b] / 2
        step = int((beyond >= 0).argmax())
        place = int(path[step])
        return self._rooted(place, float(lengths[place] - beyond[step] if sides[place, a] else beyond[step]), None)

    def at_outgroup(self, clusters: Collection[int], name: str) -> "Tree | None":
        """Rooted halfway along the branch that parts `clusters` from the rest, or None if no branch does."""
        for place, branch in enumerate(self.branches):
            if tuple(sorted(clusters)) in (branch.clusters, self._others(branch.clusters)):
                return self._rooted(place, branch.length / 2, name)
        return None

    def _sides(self) -> Flags:
        """Branches × K: whether a cluster lies beyond a branch, as seen from the root."""
        return np.array([[cluster in branch.clusters for cluster in range(self.k)] for branch in self.branches])

    def _others(self, clusters: Collection[int]) -> tuple[int, ...]:
        return tuple(cluster for cluster in range(self.k) if cluster not in clusters)

    def _rooted(self, place: int, root_at: float, outgroup: str | None) -> "Tree":
        """The tree with its root on branch number `place`, and every branch turned to face away from that root."""
        first = self.branches[place]
        halves = set(first.clusters), set(self._others(first.clusters))
        rest = [
            branch
            if any(set(branch.clusters) < half for half in halves)
            else replace(branch, clusters=self._others(branch.clusters))
            for branch in self.branches
            if branch is not first
        ]
        rest.sort(key=lambda branch: (-len(branch.clusters), branch.clusters))
        if 2 * len(first.clusters) > self.k:
            first, root_at = replace(first, clusters=self._others(first.clusters)), first.length - root_at
        return replace(self, branches=(first, *rest), root_at=root_at, outgroup=outgroup)
