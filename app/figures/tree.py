"""A scenario's tree, to scale, with an arrow from each source of an admixed group. It is plain SVG."""

from collections.abc import Mapping
from html import escape

from whichk.app.figures.base import GREY, colour
from whichk.app.figures.groups import Lineup, abbreviate
from whichk.core.simulation.scenario import Scenario

WIDTH, LEFT, ROW = 240, 12, 24


def group_colours(scenario: Scenario) -> dict[str, str]:
    """A pure group has its population's colour; an admixed one is grey, as no cluster is."""
    leaves = scenario.leaves
    return {
        group.name: colour(leaves.index(next(iter(group.mix)))) if len(group.mix) == 1 else GREY
        for group in scenario.groups
    }


def tree_svg(scenario: Scenario, colours: Mapping[str, str], *, rows: int = 0, unit: str = "drift") -> str:
    """Branches run to the right, as long as their drift. The picture is at least `rows` rows high."""
    depth: dict[str | None, float] = {}
    for branch in scenario.branches:
        depth[branch.name] = depth[branch.parent] + branch.drift if branch.parent else 0.0
    children = {node: [b.name for b in scenario.branches if b.parent == node] for node in depth}
    admixed = [group for group in scenario.groups if len(group.mix) > 1]
    names = {node: [g.name for g in scenario.groups if list(g.mix) == [node]] for node in depth}
    longest = min(max(len(", ".join(group)) for group in names.values()), 16)
    right = WIDTH - 16 - 7 * longest - (84 if admixed else 0)
    x = {node: LEFT + (right - LEFT) * value / (max(depth.values()) or 1) for node, value in depth.items()}

    height = ROW * max(rows, len(scenario.leaves), 1.4 * len(admixed))
    y: dict[str | None, float] = {}
    slots = iter(range(len(scenario.leaves)))

    def place(node: str) -> float:
        below = [place(child) for child in children[node]]
        y[node] = (below[0] + below[-1]) / 2 if below else height * (next(slots) + 0.5) / len(scenario.leaves)
        return y[node]

    place(scenario.branches[0].name)
    parts = [f'<path class="branch" d="M4 {y[scenario.branches[0].name]:.1f}H{LEFT}"/>']
    for name, parent, drift in ((b.name, b.parent, b.drift) for b in scenario.branches[1:]):
        parts.append(f'<path class="branch" d="M{x[parent]:.1f} {y[parent]:.1f}V{y[name]:.1f}H{x[name]:.1f}"/>')
        if x[name] - x[parent] > 34:
            parts.append(_text((x[name] + x[parent]) / 2, y[name] - 7, f"{drift:.2g}", "length"))
    for node, residents in names.items():
        if residents:
            parts.append(_dot(x[node], y[node], colours.get(residents[0], GREY)))
            parts.append(_text(x[node] + 9, y[node], abbreviate(", ".join(residents), 16), "name"))
    for group in admixed:
        middle = sum(y[node] for node in group.mix) / len(group.mix)
        tip = (
            WIDTH - 26,
            middle if len(admixed) == 1 else height * (admixed.index(group) + 0.4) / len(admixed),
        )
        for node, share in group.mix.items():
            start = (x[node] + 12 + 7 * len(abbreviate(", ".join(names[node]), 16)), y[node])
            if share > 0.005:
                parts.append(
                    f'<path class="arrow" marker-end="url(#head)" '
                    f'd="M{start[0]:.1f} {start[1]:.1f}L{tip[0]} {tip[1]:.1f}"/>'
                )
                parts.append(
                    _text(
                        max(start[0], tip[0] - 70) + 15,
                        y[node] + (tip[1] - y[node]) * 0.25 + (9 if y[node] > tip[1] + 1 else -8),
                        f"{share:.0%}",
                        "length",
                    )
                )
        parts.append(_dot(*tip, colours.get(group.name, GREY)))
        parts.append(_text(tip[0], tip[1] + 15, abbreviate(group.name, 8), "name centred"))
    return (
        f'<svg class="tree" viewBox="0 -4 {WIDTH} {height + 8:.0f}" role="img" '
        f'aria-label="Tree of {len(scenario.leaves)} populations, with branch lengths in {unit}">'
        '<marker id="head" viewBox="0 0 8 8" refX="15" refY="4" markerWidth="6" markerHeight="6" orient="auto">'
        f'<path d="M0 0L8 4L0 8z"/></marker>{"".join(parts)}</svg>'
    )


def implied_svg(tree: Scenario | None, lineup: Lineup) -> str:
    """The tree that a drift fit's loadings imply, in the colours of its groups."""
    if tree is None:
        return '<p class="small">These loadings imply no tree.</p>'
    return tree_svg(tree, dict(zip(lineup.names, lineup.colours, strict=True)), rows=4, unit="variance")


def _dot(x: float, y: float, fill: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="5" fill="{fill}"/>'


def _text(x: float, y: float, text: str, kind: str) -> str:
    return f'<text class="{kind}" x="{x:.1f}" y="{y:.1f}">{escape(text)}</text>'
