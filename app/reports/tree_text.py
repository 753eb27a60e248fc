"""The clusters' tree as the command prints it, with a line for each cluster.

┌100┬─ 2: CEU
│   └─ 4: MEX
└100┬─ 1: YRI
    └─ 3: LWK
"""

from collections.abc import Sequence

from whichk.app.reports import tree_words
from whichk.app.reports.markup import number
from whichk.core.analysis import Analysis
from whichk.core.tree import Node, Tree

STEP = 4  # characters from one fork to the next, which hold a support of up to 100


def lines(analysis: Analysis) -> list[str]:
    """The tree at the headline's K or why there is none, what would explain a misfit, and what f₃ shows."""
    if not (analysis.fits and analysis.lineage):
        return []
    mixtures = tree_words.mixtures(analysis, briefly=True)
    if not (tree := analysis.trees.get(analysis.k)):
        return list(filter(None, [tree_words.why_no_tree(analysis, analysis.k), *mixtures]))
    title = f"The {'tree' if tree.misfit.fits else 'closest tree'} at K = {tree.k}, not to scale"
    title += f"{', with support in %' * (tree.k > 3)}. {tree_words.on_root(analysis, tree)}"
    said = [title, *(f"  {line}" for line in drawing(tree, tree_words.leaf_names(analysis, tree.k)))]
    if not tree.misfit.fits:
        said.append(f"No tree fits (Z = {number(abs(tree.misfit.z))}). {tree_words.cause_of_misfit(analysis, tree)}")
    return [*said, *mixtures]


def drawing(tree: Tree, names: Sequence[str]) -> list[str]:
    """The branching order, not the lengths. A clade's support is written on the branch that leads to it."""

    def below(node: Node, first_corner: str) -> list[str]:
        if not node.children:
            return [""]
        rows = []
        for child, corner, margin in zip(node.children, (first_corner, "└"), ("│", " "), strict=True):
            support = "" if child.support is None else f"{100 * child.support:.0f}"
            first, *rest = below(child, "┬")
            rows.append(f"{corner}{support:─^{STEP - 1}}{first}" if child.children else corner)
            rows += [f"{margin:{STEP}}{row}" for row in rest]
        return rows

    root = tree.root
    rows = below(root, "┌")
    width = max(map(len, rows)) + 1
    return [f"{row:─<{width}} {names[leaf]}" for row, leaf in zip(rows, root.clusters, strict=True)]
