"""The tree of a fit's clusters, and the f₃ test of admixture. docs/tree.md has the method.

kept = keep(data)                             the individuals and loci that the checks keep
tree = cluster_tree(kept, q)                  a `Tree`, or a sentence that says why there is none
tree = cluster_tree(kept, q, resamples=0)     the same without support
mixtures = lowest_f3(kept, data.labels)       each group's lowest f₃

kept.py        the individuals, the markers and their blocks
distances.py   f₂ between clusters and between groups, block by block, free of sampling noise
joining.py     neighbour joining, and the lengths of the branches
tree.py        `Tree`, with its root and its Newick text
misfit.py      whether a tree fits, and which cluster draws on two branches
estimate.py    `cluster_tree`, which puts those together
rough.py       `rough_tree`, a quicker one from a fit's own frequencies, for a moving slider
f3.py          `lowest_f3`, and the sets of alike individuals that stand in for labels
"""

from whichk.core.tree.estimate import cluster_tree
from whichk.core.tree.f3 import F3, alike_sets, lowest_f3
from whichk.core.tree.kept import Kept, keep, keep_without
from whichk.core.tree.misfit import Misfit, Mixture
from whichk.core.tree.tree import Node, Split, Tree

__all__ = [
    "F3",
    "Kept",
    "Misfit",
    "Mixture",
    "Node",
    "Split",
    "Tree",
    "alike_sets",
    "cluster_tree",
    "keep",
    "keep_without",
    "lowest_f3",
]
