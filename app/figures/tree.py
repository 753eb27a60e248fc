"""A scenario's tree, to scale, as plain SVG. Each group has a row of its own, so every name is whole."""

from collections.abc import Mapping
from html import escape
from textwrap import wrap

from whichk.app.figures.base import GREY, colour
from whichk.app.figures.groups import Lineup
from whichk.app.figures.names import text_width
from whichk.core.drift.implied import percents
from whichk.core.simulation.scenario import Group, Scenario

WIDTH, LEFT, ROW, LINE = 240, 12, 24, 15
LEAST_DEPTH = 120  # the picture widens before its branches get less room than this
SHARES = 48  # the room for the arrows to an admixed group
BOLD_EM = 15  # for 12 px type, with room for bold letters and for wider fonts
NAME_LENGTH = 28  # characters on a line


def group_colours(scenario: Scenario) -> dict[str, str]:
    """A pure group has its population's colour; an admixed one is grey, as no cluster is."""
    leaves = scenario.leaves
    return {
        group.name: colour(leaves.index(next(iter(group.mix)))) if len(group.mix) == 1 else GREY
        for group in scenario.groups
    }


def implied_svg(tree: Scenario | None, lineup: Lineup) -> str:
    """The tree that a drift fit's loadings imply, in the colours of its groups."""
    if tree is None:
        return '<p class="small">These loadings imply no tree.</p>'
    return tree_svg(tree, dict(zip(lineup.names, lineup.colours, strict=True)), rows=4, unit="variance")


def tree_svg(scenario: Scenario, colours: Mapping[str, str], *, rows: int = 0, unit: str = "drift") -> str:
    """Branches run to the right, as long as their drift. The picture is at least `rows` rows high.

    A lone admixed group gets an arrow from each source. Arrows to several would cross, so those are listed below.
    """
    root, *branches = scenario.branches
    admixed = [group for group in scenario.groups if len(group.mix) > 1]
    arrows = _shares(admixed[0]) if len(admixed) == 1 else {}
    residents = {b.name: [g.name for g in scenario.groups if list(g.mix) == [b.name]] for b in scenario.branches}

    depth: dict[str | None, float] = {root.name: 0.0}
    for branch in branches:
        depth[branch.name] = depth[branch.parent] + branch.drift
    margin = 16 + max(_width(name) for names in residents.values() for name in ["", *names]) + SHARES * bool(arrows)
    width = max(WIDTH, LEFT + LEAST_DEPTH + margin, *(_width(group.name) + 30 for group in admixed))
    x = {node: LEFT + (width - margin - LEFT) * value / (max(depth.values()) or 1) for node, value in depth.items()}
    y: dict[str | None, float] = {}
    parts: list[str] = []
    bottom = 0.0

    def next_row(name: str) -> float:
        nonlocal bottom
        height = ROW + LINE * (len(_lines(name)) - 1)
        bottom += height
        return bottom - height / 2

    def name_rows(node: str) -> None:
        for place, name in enumerate(residents[node] or [""]):
            middle = next_row(name)
            if not place:
                y[node] = middle
            elif node in scenario.leaves:
                parts.insert(0, _path("branch", f"M{x[node]:.1f} {y[node]:.1f}V{middle:.1f}"))
            if name:
                parts.extend([_dot(x[node], middle, colours.get(name, GREY)), _text(x[node] + 9, middle, name, "name")])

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
    lines = [_path("branch", f"M4 {y[root.name]:.1f}H{LEFT}")]
    for name, parent, length in ((b.name, b.parent, f"{b.drift:.2g}") for b in branches):
        lines.append(_path("branch", f"M{x[parent]:.1f} {y[parent]:.1f}V{y[name]:.1f}H{x[name]:.1f}"))
        if x[name] - x[parent] > 6 * len(length) + 12:
            parts.append(_text((x[name] + x[parent]) / 2, y[name] - 7, length, "length"))
    if arrows:
        name, lane = admixed[0].name, width - 8
        tip = next_row(name)
        for node, share in arrows.items():
            start = x[node] + (12 + _width(residents[node][0]) if residents[node] else 3)
            lines.append(_path("arrow", f"M{start:.1f} {y[node]:.1f}H{lane - 8:.1f}q8 0 8 8V{tip - 12:.1f}"))
            parts.append(_text(lane - 20, y[node] - 7, share, "length"))
        parts.append(_path("head", f"M{lane - 3.5:.1f} {tip - 13:.1f}h7l-3.5 7z"))
        parts += [_dot(lane, tip, colours.get(name, GREY)), _text(lane - 9, tip, name, "name before")]

    height = max(bottom, ROW * rows)
    listed = "".join(
        f"<li><b>{escape(group.name)}</b>: "
        + ", ".join(f"{share} {escape(' or '.join(residents[node]) or node)}" for node, share in _shares(group).items())
        + "</li>"
        for group in ([] if arrows else admixed)
    )
    return (
        f'<svg class="tree" viewBox="0 {(bottom - height) / 2 - 4:.0f} {width:.0f} {height + 8:.0f}" role="img" '
        f'style="max-width: {width / 10:.0f}rem" '
        f'aria-label="Tree of {len(scenario.leaves)} populations, with branch lengths in {unit}">'
        f"{''.join(lines + parts)}</svg>" + (listed and f'<ul class="small plain">{listed}</ul>')
    )


def _shares(group: Group) -> dict[str, str]:
    return {node: f"{share}%" for node, share in zip(group.mix, percents(group.mix.values()), strict=True) if share}


def _lines(text: str) -> list[str]:
    return wrap(text, NAME_LENGTH, drop_whitespace=False) or [""]


def _width(name: str) -> float:
    return BOLD_EM * max(map(text_width, _lines(name)))


def _path(kind: str, steps: str) -> str:
    return f'<path class="{kind}" d="{steps}"/>'


def _dot(x: float, y: float, fill: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="5" fill="{fill}"/>'


def _text(x: float, y: float, text: str, kind: str) -> str:
    lines = _lines(text)
    top = y - LINE * (len(lines) - 1) / 2
    spans = (f'<tspan x="{x:.1f}" y="{top + LINE * i:.1f}">{escape(line)}</tspan>' for i, line in enumerate(lines))
    return f'<text class="{kind}">{"".join(spans)}</text>'
