"""A map of ancestry on paper, from the same description as on screen."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection, PolyCollection
from matplotlib.patches import Circle, Wedge
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D

from whichk.app.figures.chart import Role
from whichk.app.figures.clusters import legend as named
from whichk.app.figures.palette import GREY, colour
from whichk.app.figures.paper import fonts
from whichk.app.figures.paper.labels import legend
from whichk.app.figures.paper.sheet import COLUMN, INK, LEADING, MARGIN, RULE, Paper
from whichk.app.figures.site_map import RIVER, SiteMap, degrees_text
from whichk.core.analysis.figure import FigureChoices
from whichk.core.errors import InputError

WIDE = 180  # mm: two columns of a journal
MANY = 40  # a map with more pies takes two columns
TICK = 2.5

Ticks = dict[float, str]


def map_on_paper(
    chart: SiteMap,
    k: int,
    choices: FigureChoices,
    tints: Mapping[int, str] | None = None,
    names: Mapping[int, str] | None = None,
) -> Paper:
    """Draw the map at this K. `tints` and `names` are the user's colours and names, by the clusters' numbers."""
    paper = Paper(choices, WIDE if len(chart.sizes) > MANY else COLUMN)
    along, up = (
        _ticks(limits, partial(degrees_text, hemispheres=hemispheres) if chart.degrees else None)
        for limits, hemispheres in ((chart.box[:2], "EW"), (chart.box[2:], "NS"))
    )
    left, top, wide = _begin(paper, chart.title(k), _reach(paper, up))
    axes = _axes(paper, (left, top, wide, wide * chart.shape), chart.box, along, up)
    land, lakes, borders, rivers = chart.outlines
    faint, (left_end, right_end, y, text) = Role.FAINT.value[0], chart.scale
    tint = {number: (tints or {}).get(number, colour(number)) for number in chart.clusters[k]}
    flat, on_map = chart.centres * (chart.x_scale, 1), Affine2D().scale(1 / chart.x_scale, 1) + axes.transData
    wedges = chart.wedges(k)
    slices = [
        Wedge(flat[pie], chart.radii[pie], *np.degrees((start, end)))
        for pie, start, end, _ in zip(*wedges, strict=True)
    ]
    rims = [Circle(centre, radius) for centre, radius in zip(flat, chart.radii, strict=True)]
    leaders = np.stack([chart.sites, chart.centres], axis=1)[chart.moved]
    layers = [
        LineCollection(land, colors=GREY, linewidths=1.8 * RULE, joinstyle="round"),
        PolyCollection(land, facecolors=faint, edgecolors=faint, linewidths=0.4 * RULE),
        LineCollection(rivers, colors=RIVER, linewidths=0.7 * RULE),
        PolyCollection(lakes, facecolors="white", edgecolors=GREY, linewidths=0.5 * RULE),
        LineCollection(borders, colors=GREY, linewidths=0.6 * RULE),
        LineCollection(list(chart.barrier), colors=INK, linewidths=2 * RULE, linestyles="dashed"),
        LineCollection(list(leaders), colors=INK, linewidths=0.6 * RULE),
        PatchCollection(slices, facecolors=[tint[each] for each in wedges.cluster], linewidths=0, transform=on_map),
        PatchCollection(rims, facecolors="none", edgecolors=INK, linewidths=0.6 * RULE, transform=on_map),
        LineCollection([[(left_end, y), (right_end, y)]], colors=INK, linewidths=3 * RULE),
    ]
    for layer in layers:
        layer.set_zorder(2 if isinstance(layer, PatchCollection) else 1)
        axes.add_collection(layer, autolim=False)
    axes.plot(*chart.sites[chart.moved].T, "o", color=INK, markersize=1.2, markeredgewidth=0, zorder=1.5)
    paper.write(left_end, y + 0.006 * (chart.box[3] - chart.box[2]), text, va="bottom", transform=axes.transData)
    entries = [(name, tint[number], "square") for number, name in named(tint, names or {}).items()]
    bottom = top + wide * chart.shape + TICK + 2 * paper.size
    paper.end_at(legend(paper, entries, left, bottom, wide))
    return paper


def _ticks(limits: tuple[float, ...], spell: Callable[[float], str] | None = None) -> Ticks:
    low, high = limits
    places = [float(at) for at in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high) if low <= at <= high]
    return {at: spell(at) if spell else f"{round(at, 10):z,.10g}".replace("-", "−") for at in places}


def _reach(paper: Paper, ticks: Ticks) -> float:
    """How far the ticks and their texts reach from a vertical axis."""
    return TICK + 2 + max((fonts.width(text, paper.size) for text in ticks.values()), default=0)


def _begin(paper: Paper, title: str, before: float) -> tuple[float, float, float]:
    """Write the title. Returns the frame's left, top and width, with room `before` it."""
    left, wide = MARGIN + before, paper.width - 2 * MARGIN - before - 1.5 * paper.size
    if wide < paper.width / 4:
        raise InputError(f"Type of {paper.size:g} pt leaves the plot no room. Make it wider, or its type smaller.")
    text = fonts.wrapped(title, 1.15 * paper.size, paper.width - MARGIN - left)
    paper.write(left, MARGIN, text, bold=True, va="top")
    return left, MARGIN + (text.count("\n") + 1.5) * LEADING * paper.size, wide


def _axes(paper: Paper, frame: tuple[float, ...], limits: tuple[float, ...], along: Ticks, up: Ticks) -> Axes:
    axes = paper.frame(*frame)
    for axis, ticks in ((axes.xaxis, along), (axes.yaxis, up)):
        face = fonts.font("".join(ticks.values()), paper.size)
        axis.set_ticks(list(ticks), list(ticks.values()), fontproperties=face, usetex=False)
    axes.grid(visible=False)
    axes.tick_params(colors=INK, direction="out", length=TICK, width=RULE, pad=2, top=False, right=False)
    axes.spines[:].set(visible=True, linewidth=RULE, color=INK)
    axes.set(xlim=limits[:2], ylim=limits[2:], autoscale_on=False)
    return axes
