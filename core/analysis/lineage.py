"""The history behind the bars: each K's tree, the ladder as the trees have it, and f₃."""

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
    trees: Mapping[int, Tree] = field(default_factory=dict)  # by K, each rooted at its midpoint
    treeless: Mapping[int, str] = field(default_factory=dict)  # why one of `tree_ks` has no tree
    f3: tuple[F3, ...] | None = None  # None until it is tested, and after new labels that came without the genotypes
    sets: tuple[str | None, ...] | None = None  # each individual's set of alike ones, where those stood in for labels
    loci: NDArray[np.bool_] | None = None  # those outside linked regions, if there are such regions


def tree_ks(answer: Answer | None) -> range:
    """The Ks that get a tree. The clusters of a gradient are no populations, and those beyond the answer are noise."""
    return range(3, answer.k + 1) if answer and answer.k and answer.shape != "gradient" else range(0)


def with_trees(lineage: Lineage, kept: Kept, fits: Mapping[int, Fit], answer: Answer, seed: int) -> Lineage:
    """With the trees of the Ks that were fitted since `lineage` was made."""
    new = [k for k in tree_ks(answer) if k in fits and k not in lineage.trees and k not in lineage.treeless]
    made = {**lineage.trees, **lineage.treeless} | {k: cluster_tree(kept, fits[k].q, seed=seed) for k in new}
    return replace(
        lineage,
        trees={k: tree for k, tree in made.items() if isinstance(tree, Tree)},
        treeless={k: reason for k, reason in made.items() if isinstance(reason, str)},
    )


def with_f3(lineage: Lineage, kept: Kept, q: Floats, answer: Answer) -> Lineage:
    """Labelled groups are tested. Without three of them, sets of individuals who are alike in `q` are."""
    labels = [None if label == UNLABELLED else label for label in kept.markers.data.labels or ()]
    if labels and (tests := lowest_f3(kept, labels)):
        return replace(lineage, f3=tests, sets=None)
    if q.shape[1] < 2 or answer.shape != "clusters" or not kept.can_resample:
        return replace(lineage, f3=(), sets=None)
    sets = alike_sets(kept, q)
    expected = {name: sources_of_set(name) for name in set(sets) if name}
    return replace(lineage, f3=lowest_f3(kept, sets, expected), sets=sets)


def read_ladder(
    answer: Answer, trees: Mapping[int, Tree], fits: Mapping[int, Fit], fst: Mapping[int, Floats], data: Genotypes
) -> Answer:
    """A step that repeats parts the two clusters whose distance on its tree was least visible on the tree before.

    The cluster that held most of a new one's ancestry at K − 1 can be a distant one, if the new one is a mixture.
    """

    def read(step: Step) -> Step:
        k = step.k
        if step.verdict != "repeats" or k not in trees:
            return step
        q, (a, b) = fits[k].q, np.triu_indices(k, 1)
        places = np.array([fits[k - 1].q[q.argmax(1) == column].mean(0) for column in range(k)])
        coarse, gaps = trees[k - 1].distances if k - 1 in trees else fst[k - 1], places[a] - places[b]
        before = -np.einsum("pa,ab,pb->p", gaps, coarse, gaps) / 2  # f₂ between two mixtures of the earlier clusters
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
    """Rooted on the branch to the outgroup's clusters. Where no branch leads to them alone, the tree stays as it is.

    Its clusters are those that it mostly makes up, and any that has most of its ancestry.
    """
    if outgroup is None or outgroup not in (labels or ()):
        return tree
    own = q[[label == outgroup for label in labels or ()]]
    clusters = np.flatnonzero((own.sum(0) > thresholds.MOSTLY * q.sum(0)) | (own.mean(0) > thresholds.MOSTLY))
    return tree.at_outgroup(clusters.tolist(), outgroup) or tree
