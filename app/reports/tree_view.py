"""The cards of an analysis that show its trees and its f₃ tests."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from markupsafe import Markup

from whichk.app.figures.cluster_tree import lay_out_clusters
from whichk.app.figures.palette import colour
from whichk.app.figures.tree import Tree, as_svg
from whichk.app.reports import tree_words
from whichk.app.reports.markup import number
from whichk.core.analysis import Analysis
from whichk.core.analysis.lineage import tree_ks
from whichk.core.runs import UNLABELLED

if TYPE_CHECKING:
    from whichk.app.reports.base import Table


class TreeCard(NamedTuple):
    svg: Markup | None
    caption: str  # or else why there is no tree
    misfit: str = ""


class TreeView(NamedTuple):
    """What tree.html needs."""

    cards: dict[int, TreeCard]  # by K; none where no K has a tree
    reason: str  # why none has
    groups: list[str]  # that can be chosen as the outgroup
    outgroup: str | None
    mixtures: list[str]
    on_f3: str
    f3: "Table | None"


def layout(analysis: Analysis, k: int, tints: Mapping[int, str] | None = None) -> Tree:
    """`tints` are the clusters' colours, where they are not those of the screen."""
    colours = [tints[cluster] if tints else colour(cluster) for cluster in analysis.fits[k].clusters]
    return lay_out_clusters(analysis.trees[k], tree_words.leaf_names(analysis, k), colours)


def layouts(analysis: Analysis) -> dict[str, Tree]:
    """By the names under which they are downloaded."""
    return {f"tree-K{k}": layout(analysis, k) for k in analysis.trees}


def tree_view(analysis: Analysis, ks: Iterable[int]) -> TreeView:
    """A running fit has its cards from the start, so that the bars keep their width when the first tree comes."""
    trees, wanted = analysis.trees, tree_ks(analysis.answer)
    has_cards = bool(trees) or (not analysis.finished and any(k not in analysis.fits for k in wanted))

    def card(k: int) -> TreeCard:
        if k not in trees:
            return TreeCard(None, tree_words.why_no_tree(analysis, k) or f"K = {k} is not fitted yet.")
        svg = Markup(as_svg(layout(analysis, k)))
        caption = f"{tree_words.caption(analysis, trees[k])} {tree_words.on_lengths(trees[k])}"
        return TreeCard(svg, caption, tree_words.misfit(analysis, trees[k]))

    return TreeView(
        {k: card(k) for k in ks} if has_cards else {},
        "" if has_cards else tree_words.why_no_tree(analysis, analysis.awaited_k),
        sorted(set(analysis.cohort.labels or ()) - {UNLABELLED}),
        analysis.figure.outgroup,
        tree_words.mixtures(analysis),
        tree_words.on_f3(analysis),
        _table(analysis) if analysis.f3 else None,
    )


def _table(analysis: Analysis) -> "Table":
    rows = [
        [test.group, *test.sources, f"{number(test.f3, 4)} ± {test.error:.4f}", number(test.z)] for test in analysis.f3
    ]
    stressed = [(row, 4) for row, test in enumerate(analysis.f3) if test.negative]
    return ("Group", "Source 1", "Source 2", "f₃ ± its error", "Lowest Z"), rows, stressed
