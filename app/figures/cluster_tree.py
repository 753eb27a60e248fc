"""The tree that was estimated for a fit's clusters, laid out once for the page, the report and print.

`tree.as_svg` draws the layout on screen, and `paper.tree` draws it for print.
"""

from collections.abc import Sequence

import numpy as np

from whichk.app.figures.tree import LEAST_DEPTH, LEFT, LINE, ROW, WIDTH, Label, Tree, name_lines, name_width
from whichk.core import tree as estimated

GAP = 22  # between the end of the longest branch and the edge, beside the name's own width


def lay_out_clusters(tree: estimated.Tree, names: Sequence[str], colours: Sequence[str]) -> Tree:
    """Lay out the tree, with each fork's support in per cent, above a scale bar.

    `names` and `colours` are those of Q's columns.
    """
    root, depths = tree.root, {}

    def descend(node: estimated.Node, start: float) -> None:
        depths[node.clusters] = start + node.length
        for child in node.children:
            descend(child, start + node.length)

    descend(root, 0.0)
    deepest = max(depths.values()) or 1.0
    width = max(WIDTH, LEFT + LEAST_DEPTH + GAP + max(map(name_width, names)))
    rooted = f"by {tree.outgroup}" if tree.outgroup else "at its midpoint"
    layout = Tree(f"Tree of the clusters at K = {tree.k}, rooted {rooted}", width)
    scale = min(
        (width - LEFT - GAP - name_width(name)) / max(depths[leaf,], 1e-3 * deepest) for leaf, name in enumerate(names)
    )

    def place(node: estimated.Node) -> tuple[float, float]:
        """Draw a clade, and return where the branch above it ends."""
        x = LEFT + scale * depths[node.clusters]
        if not node.children:
            lines = name_lines(names[node.clusters[0]])
            height = ROW + LINE * (len(lines) - 1)
            layout.height += height
            y = layout.height - height / 2
            layout.dots.append((x, y, colours[node.clusters[0]]))
            layout.labels.append(Label(x + 9, y, lines, "name"))
            return x, y
        first, *rest = node.children
        ends = [place(first)]
        y = layout.height  # between two rows, where no leaf or other fork can cover its support
        ends += map(place, rest)
        layout.branches += [[(x, y), (x, end[1]), end] for end in ends]
        if node.support is not None:
            layout.labels.append(Label(x + 4, y, [f"{100 * node.support:.0f}"], "support"))
        return x, y

    start = place(root)
    layout.branches.append([(4, start[1]), start])
    length = _round_length(deepest / 2)
    end, y = LEFT + scale * length, layout.height + ROW / 2
    layout.branches.append([(LEFT, y - 3), (LEFT, y), (end, y), (end, y - 3)])
    layout.labels.append(Label(end + 6, y, [f"F = {np.format_float_positional(length, trim='-')}"], "support"))
    layout.height += ROW
    if not tree.misfit.fits:
        layout.title += ". No tree fits these clusters"
    return layout


def _round_length(most: float) -> float:
    """The longest of 1, 2 and 5 times a power of ten that is no longer than `most`."""
    digit, power = f"{most:e}".split("e")
    return float(f"{max(step for step in (1, 2, 5) if step <= float(digit))}e{power}")
