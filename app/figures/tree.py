"""A simulated or implied tree, laid out to scale and drawn as SVG. Each group has its own row, so no name is cut."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from html import escape
from textwrap import wrap
from typing import NamedTuple

from whichk.app.figures.base import GREY, colour
from whichk.app.figures.groups import Lineup
from whichk.app.figures.names import text_width
from whichk.core.drift.implied import percents
from whichk.core.simulation.scenario import Group, Scenario

WIDTH, LEFT, ROW, LINE = 240, 12, 24, 15
LEAST_DEPTH = 120  # the picture widens before its branches get less room than this
ARROW_ROOM = 48  # the room for the arrows to an admixed group
BOLD_EM = 15  # for 12 px type, with room for bold letters and for wider fonts
NAME_LENGTH = 28  # characters on a line


def group_colours(scenario: Scenario) -> dict[str, str]:
    """An unadmixed group has its population's colour. An admixed group is grey, which is no cluster's colour."""
    leaves = scenario.leaves
    return {
        group.name: colour(leaves.index(next(iter(group.mix)))) if len(group.mix) == 1 else GREY
        for group in scenario.groups
    }


Point = tuple[float, float]


class Label(NamedTuple):
    x: float
    y: float
    lines: list[str]
    kind: str  # "name", "name before", "length" or "support"


@dataclass
class Tree:
    """Where each part of a drawn tree stands, in pixels from the top left. Screen and print both draw from it."""

    title: str
    width: float
    height: float = 0.0
    branches: list[list[Point]] = field(default_factory=list)
    arrows: list[list[Point]] = field(default_factory=list)  # each goes right and then down
    head: list[Point] = field(default_factory=list)  # the one arrowhead in which all the arrows end
    dots: list[tuple[float, float, str]] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    mixtures: dict[str, str] = field(default_factory=dict)  # each admixed group's sources in words, if it has no arrows


def implied(scenario: Scenario | None, lineup: Lineup) -> Tree | None:
    """The tree that a drift fit's loadings imply, in the colours of its groups."""
    if scenario is None:
        return None
    # A leaf without an unadmixed group is labelled with its own name.
    named = {next(iter(group.mix)) for group in scenario.groups if len(group.mix) == 1}
    groups = (*scenario.groups, *(Group(leaf, {leaf: 1.0}) for leaf in scenario.leaves if leaf not in named))
    colours = dict(zip(lineup.names, lineup.colours, strict=True))
    return lay_out_tree(replace(scenario, groups=groups), colours, "variance")


def implied_svg(tree: Tree | None) -> str:
    return as_svg(tree, 4) if tree else '<p class="small">These loadings imply no tree.</p>'


def tree_svg(scenario: Scenario, colours: Mapping[str, str], *, rows: int = 0, unit: str = "drift") -> str:
    """A scenario's tree as SVG, at least `rows` rows high."""
    return as_svg(lay_out_tree(scenario, colours, unit), rows)


def lay_out_tree(scenario: Scenario, colours: Mapping[str, str], unit: str) -> Tree:
    """Branches run to the right, as long as their drift.

    A lone admixed group gets an arrow from each source. Arrows to several would cross, so those are listed below.
    """
    root, *branches = scenario.branches
    admixed = [group for group in scenario.groups if len(group.mix) > 1]
    arrows = _ancestry_percents(admixed[0]) if len(admixed) == 1 else {}
    residents = {b.name: [g.name for g in scenario.groups if list(g.mix) == [b.name]] for b in scenario.branches}

    depth: dict[str | None, float] = {root.name: 0.0}
    for branch in branches:
        depth[branch.name] = depth[branch.parent] + branch.drift
    margin = (
        16 + max(name_width(name) for names in residents.values() for name in ["", *names]) + ARROW_ROOM * bool(arrows)
    )
    width = max(WIDTH, LEFT + LEAST_DEPTH + margin, *(name_width(group.name) + 30 for group in admixed))
    x = {node: LEFT + (width - margin - LEFT) * value / (max(depth.values()) or 1) for node, value in depth.items()}
    y: dict[str | None, float] = {}
    tree = Tree(f"Tree of {len(scenario.leaves)} populations, with branch lengths in {unit}", width)

    def next_row(name: str) -> float:
        height = ROW + LINE * (len(name_lines(name)) - 1)
        tree.height += height
        return tree.height - height / 2

    def name_rows(node: str) -> None:
        for place, name in enumerate(residents[node] or [""]):
            middle = next_row(name)
            if not place:
                y[node] = middle
            elif node in scenario.leaves:
                tree.branches.append([(x[node], y[node]), (x[node], middle)])
            if name:
                tree.dots.append((x[node], middle, colours.get(name, GREY)))
                tree.labels.append(Label(x[node] + 9, middle, name_lines(name), "name"))

    def lay_out(node: str) -> None:
        """A node that has a name or an arrow gets rows between its children's, where no branch passes."""
        children = [branch.name for branch in branches if branch.parent == node]
        for child in children[: len(children) // 2]:
            lay_out(child)
        if residents[node] or node in arrows or not children:
            name_rows(node)
        for child in children[len(children) // 2 :]:
            lay_out(child)
        if node not in y:
            y[node] = (y[children[0]] + y[children[-1]]) / 2

    lay_out(root.name)
    tree.branches.append([(4, y[root.name]), (LEFT, y[root.name])])
    for name, parent, length in ((b.name, b.parent, f"{b.drift:.2g}") for b in branches):
        tree.branches.append([(x[parent], y[parent]), (x[parent], y[name]), (x[name], y[name])])
        if x[name] - x[parent] > 6 * len(length) + 12:
            tree.labels.append(Label((x[name] + x[parent]) / 2, y[name] - 7, [length], "length"))
    if arrows:
        name, lane = admixed[0].name, width - 8
        tip = next_row(name)
        for node, percent in arrows.items():
            start = x[node] + (12 + name_width(residents[node][0]) if residents[node] else 3)
            tree.arrows.append([(start, y[node]), (lane, y[node]), (lane, tip - 12)])
            tree.labels.append(Label(lane - 20, y[node] - 7, [percent], "length"))
        tree.head = [(lane - 3.5, tip - 13), (lane + 3.5, tip - 13), (lane, tip - 6)]
        tree.dots.append((lane, tip, colours.get(name, GREY)))
        tree.labels.append(Label(lane - 9, tip, name_lines(name), "name before"))
    else:
        for group in admixed:
            sources = (
                f"{percent} {' or '.join(residents[node]) or node}"
                for node, percent in _ancestry_percents(group).items()
            )
            tree.mixtures[group.name] = ", ".join(sources)
    return tree


def as_svg(tree: Tree, rows: int = 0) -> str:
    parts = [_path("branch", _steps(points)) for points in tree.branches]
    for start, (lane, y), (_, tip) in tree.arrows:
        parts.append(_path("arrow", f"{_steps([start, (lane - 8, y)])}q8 0 8 8V{tip:.1f}"))
    parts += [_path("head", _steps(tree.head) + "z")] if tree.head else []
    parts += [_dot(*dot) for dot in tree.dots] + [_text(*label) for label in tree.labels]
    height = max(tree.height, ROW * rows)
    listed = "".join(f"<li><b>{escape(name)}</b>: {escape(mix)}</li>" for name, mix in tree.mixtures.items())
    return (
        f'<svg class="tree" viewBox="0 {(tree.height - height) / 2 - 4:.0f} {tree.width:.0f} {height + 8:.0f}" '
        f'role="img" style="max-width: {tree.width / 10:.0f}rem" aria-label="{escape(tree.title)}">'
        f"{''.join(parts)}</svg>" + (listed and f'<ul class="small plain">{listed}</ul>')
    )


def _steps(points: list[Point]) -> str:
    return "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in points)


def _ancestry_percents(group: Group) -> dict[str, str]:
    return {
        node: f"{percent}%" for node, percent in zip(group.mix, percents(group.mix.values()), strict=True) if percent
    }


def name_lines(text: str) -> list[str]:
    return wrap(text, NAME_LENGTH, drop_whitespace=False) or [""]


@lru_cache(256)
def name_width(name: str) -> float:
    return BOLD_EM * max(map(text_width, name_lines(name)))


def _path(kind: str, steps: str) -> str:
    return f'<path class="{kind}" d="{steps}"/>'


def _dot(x: float, y: float, fill: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="5" fill="{fill}"/>'


def _text(x: float, y: float, lines: list[str], kind: str) -> str:
    top = y - LINE * (len(lines) - 1) / 2
    spans = (f'<tspan x="{x:.1f}" y="{top + LINE * i:.1f}">{escape(line)}</tspan>' for i, line in enumerate(lines))
    return f'<text class="{kind}">{"".join(spans)}</text>'
