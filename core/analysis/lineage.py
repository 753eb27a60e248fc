"""The clusters' history: each K's tree, the ladder's splits according to those trees, and f₃ tests of admixture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from whichk.core import thresholds
from whichk.core.admixture.results import Fit
from whichk.core.answer.answer import Answer
from whichk.core.answer.ladder import Floats, Step, side
from whichk.core.data.genotypes import Genotypes
from whichk.core.errors import InputError
from whichk.core.runs import UNLABELLED
from whichk.core.tree import F3, Kept, Tree, alike_sets, cluster_tree, lowest_f3
from whichk.core.tree.f3 import sources_of_set
from whichk.core.wording import listed, quoted


@dataclass(frozen=True, eq=False)
class Lineage:
    """The trees and f₃ tests of an analysis."""

    trees: Mapping[int, Tree] = field(default_factory=dict)  # by K, each rooted at its midpoint
    treeless: Mapping[int, str] = field(default_factory=dict)  # why one of `tree_ks` has no tree
    f3: tuple[F3, ...] | None = None  # None until it is tested, and after new labels that came without the genotypes
    # Each individual's set of similar individuals, if f₃ tested such sets for lack of labelled groups.
    sets: tuple[str | None, ...] | None = None
    loci: NDArray[np.bool_] | None = None  # a mask of the loci outside linked regions, if there are such regions


def tree_ks(answer: Answer | None) -> range:
    """The Ks that get a tree. The clusters of a gradient are no populations, and those beyond the answer are noise."""
    return range(3, answer.k + 1) if answer and answer.k and answer.shape != "gradient" else range(0)


def with_trees(lineage: Lineage, tree_data: Kept, fits: Mapping[int, Fit], answer: Answer, seed: int) -> Lineage:
    """The lineage with the trees of the Ks that were fitted since it was made."""
    new = [k for k in tree_ks(answer) if k in fits and k not in lineage.trees and k not in lineage.treeless]
    made = {**lineage.trees, **lineage.treeless} | {k: cluster_tree(tree_data, fits[k].q, seed=seed) for k in new}
    return replace(
        lineage,
        trees={k: tree for k, tree in made.items() if isinstance(tree, Tree)},
        treeless={k: reason for k, reason in made.items() if isinstance(reason, str)},
    )


def with_f3(lineage: Lineage, tree_data: Kept, q: Floats, answer: Answer) -> Lineage:
    """The lineage with f₃ tests of the labelled groups, or without three of those, of sets with similar rows of `q`."""
    labels = [None if label == UNLABELLED else label for label in tree_data.markers.data.labels or ()]
    if labels and (tests := lowest_f3(tree_data, labels)):
        return replace(lineage, f3=tests, sets=None)
    if q.shape[1] < 2 or answer.shape != "clusters" or not tree_data.can_resample:
        return replace(lineage, f3=(), sets=None)
    sets = alike_sets(tree_data, q)
    expected = {name: sources_of_set(name) for name in set(sets) if name}
    return replace(lineage, f3=lowest_f3(tree_data, sets, expected), sets=sets)


def ladder_by_trees(
    answer: Answer, trees: Mapping[int, Tree], fits: Mapping[int, Fit], fst: Mapping[int, Floats], data: Genotypes
) -> Answer:
    """The answer, with the two sides of each real split in its ladder taken from the trees.

    At each K, the sides are the two clusters whose distance on K's tree the fit at K − 1 showed least. Going by Q alone
    can mislead: if a new cluster is a mixture, most of its ancestry at K − 1 may lie in a distant cluster.
    """

    def read(step: Step) -> Step:
        k = step.k
        if step.verdict != "repeats" or k not in trees:
            return step
        q, (a, b) = fits[k].q, np.triu_indices(k, 1)
        earlier_ancestry = np.array([fits[k - 1].q[q.argmax(1) == column].mean(0) for column in range(k)])
        earlier_distances, differences = (
            trees[k - 1].distances if k - 1 in trees else fst[k - 1],
            earlier_ancestry[a] - earlier_ancestry[b],
        )
        before = (
            -np.einsum("pa,ab,pb->p", differences, earlier_distances, differences) / 2
        )  # f₂ between two mixtures of the earlier clusters
        now = trees[k].distances[a, b]
        pair = np.divide(before, now, out=np.full(len(a), np.inf), where=now > 0).argmin()
        columns = int(a[pair]), int(b[pair])
        if set(columns) == {each.column for each in step.sides}:
            return step
        small, large = sorted((side(q, each, data.samples, data.labels) for each in columns), key=lambda s: s.size)
        return replace(step, sides=(small, large), fst=float(fst[k][columns]))

    return replace(answer, ladder=tuple(map(read, answer.ladder)))


def check_outgroup(outgroup: str | None, labels: Sequence[str] | None) -> None:
    if outgroup is None or outgroup in (labels or ()):
        return
    known = f"The groups are {listed(list(dict.fromkeys(labels)), 12)}." if labels else "These data have no labels."
    raise InputError(f"The outgroup {quoted(outgroup)} is no group of the fitted individuals. {known}")


def rooted(tree: Tree, q: Floats, labels: Sequence[str] | None, outgroup: str | None) -> Tree:
    """The tree rooted on the branch to the outgroup's clusters, or unchanged if no branch leads to them alone.

    A cluster is the outgroup's if the outgroup mostly makes it up, or has most of its ancestry from it.
    """
    if outgroup is None or outgroup not in (labels or ()):
        return tree
    own = q[[label == outgroup for label in labels or ()]]
    clusters = np.flatnonzero((own.sum(0) > thresholds.MOSTLY * q.sum(0)) | (own.mean(0) > thresholds.MOSTLY))
    return tree.at_outgroup(clusters.tolist(), outgroup) or tree
