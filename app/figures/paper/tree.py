"""A tree on paper, from the layout of the screen."""

from matplotlib.patches import Circle, Polygon

from whichk.app.figures.paper import fonts
from whichk.app.figures.paper.labels import SMALLEST
from whichk.app.figures.paper.sheet import COLUMN, INK, LEADING, MARGIN, MM, RULE, Paper
from whichk.app.figures.tree import Point, Tree
from whichk.core.analysis.figure import FigureChoices
from whichk.core.errors import InputError

TYPE = 12  # the size of type, in pixels, that the screen's layout leaves room for
ALIGNED = {"name": "left", "name before": "right", "length": "center", "support": "left"}


def tree_on_paper(tree: Tree, choices: FigureChoices) -> Paper:
    paper = Paper(choices, max(COLUMN, round((least_width(tree, choices) + 2 * MARGIN) / MM) + 1))
    paper.end_at(draw_tree(paper, tree, paper.width - 2 * MARGIN))
    return paper


def least_width(tree: Tree, choices: FigureChoices) -> float:
    """The width, in points, that the tree needs at the chosen size of type."""
    return tree.width * choices.font_size / TYPE


def draw_tree(paper: Paper, tree: Tree, room: float) -> float:
    """Draw the tree in the top left corner, `room` points wide, and return its lower edge.

    Its rows are as high as the type needs, and its branches stretch to the width.
    """
    size, down = paper.size, paper.size / TYPE
    if (across := room / tree.width) < down - 1e-9:
        raise InputError(f"Type of {size:g} pt leaves the tree no room. Make it wider, or its type smaller.")

    def paragraph(top: float, text: str, *, bold: bool = False) -> float:
        text = fonts.wrapped(text, 1.15 * size, room)
        paper.write(MARGIN, top, text, bold=bold, va="top")
        return top + (text.count("\n") + 1.4) * LEADING * size

    top = paragraph(MARGIN, tree.title, bold=True)

    def place(x: float, y: float) -> Point:
        return MARGIN + across * x, top + down * y

    paper.rule([[place(*point) for point in line] for line in tree.branches], 2 * RULE, capstyle="projecting")
    paper.rule([[place(*point) for point in line] for line in tree.arrows], linestyles=[(0, (4, 3))])
    shapes: list[Circle | Polygon] = [Circle(place(x, y), 5 * down, fc=tint) for x, y, tint in tree.dots]
    shapes += [Polygon([place(*point) for point in tree.head], fc=INK)] if tree.head else []
    for shape in shapes:
        shape.set(transform=paper.points, linewidth=0, zorder=4)
        paper.add_artist(shape)
    for x, y, lines, kind in tree.labels:
        text, small = "\n".join(line.strip() for line in lines), max(size - 1, SMALLEST) * ("name" not in kind)
        paper.write(*place(x, y), text, small, ha=ALIGNED[kind], va="center")
    bottom = top + down * tree.height
    for name, mixture in tree.mixtures.items():
        bottom = paragraph(bottom, f"{name}: {mixture}")
    return bottom
