"""The ancestry figure: a row of bars for each fit. If the names do not fit across the page, the rows wrap."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.image import AxesImage
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from numpy.typing import NDArray

from whichk.app.figures.content import BarRow, hatched_bands, stacked
from whichk.app.figures.groups import Lineup
from whichk.app.figures.paper.fonts import width, wrapped
from whichk.app.figures.paper.labels import PAD, SMALLEST, Names, fit_names, legend, most_names
from whichk.app.figures.paper.sheet import INK, LEADING, MARGIN, MM, RULE, Paper
from whichk.app.figures.paper.tree import draw_tree, least_width
from whichk.app.figures.tree import Tree
from whichk.core.analysis.figure import FigureChoices
from whichk.core.errors import InputError

WIDTH = 180  # mm: two columns of a journal
PAGE = 225 * MM  # the height that rows shrink to fit
ROWS = (5 * MM, 22 * MM)  # the least and the greatest height of a row, unless the user gives one
TALLEST = 1500 * MM
MOST_STEPS = 50_000  # with more steps in their outlines, the bars would take megabytes, and so become images
MOST_COLUMNS = 8000  # past this many individuals on a line, neighbours are averaged
LEVELS = 200  # an image's rows of pixels
HATCH_COLUMNS = 2000  # the fewest columns of pixels in a hatched image
HATCH = (3.0, 0.5)  # points from one line of the hatching to the next, and their weight
DOUBT = "Hatched: in doubt. The plain part of each colour is the lower end of its interval."


class Line(NamedTuple):
    """One line of the figure: the individuals from `start` to `stop`, with their names."""

    start: int
    stop: int
    walls: NDArray[np.float64]  # the borders between groups. They and the regions' `brackets` are in points
    below: list[Names]  # the individuals' names, and then the groups'
    regions: Names
    brackets: list[tuple[float, float]]

    @property
    def above(self) -> float:
        return self.regions.depth + self.regions.size * PAD * bool(self.brackets)


def ancestry(
    rows: Sequence[BarRow],
    lineup: Lineup,
    choices: FigureChoices,
    cluster_colours: Mapping[int, str],
    regions: Mapping[str, str],
    key: Mapping[int, str],
    tree: Tree | None = None,
) -> Paper:
    """Draw the ancestry figure.

    `cluster_colours` has each cluster's colour, `regions` the region of any group that has one, and `key` the texts of
    any legend. Any `tree` stands to the left of the bars.
    """
    paper = Paper(choices, WIDTH)
    size = paper.size
    tree_width = max(least_width(tree, choices), paper.width / 3) if tree else 0.0
    tree_end = draw_tree(paper, tree, tree_width) if tree else 0.0
    left = MARGIN + tree_width + max(width(row.title, size) for row in rows) + PAD * size + RULE
    length = paper.width - MARGIN - left
    if length < paper.width / 3:
        raise InputError(f"Type of {size:g} pt leaves the bars no room. Make the figure wider, or its type smaller.")
    cuts = _line_breaks(lineup, choices, most_names(length, size))
    if (len(cuts) - 1) * (len(rows) * (choices.row_height or 0) * MM + 3 * size) > TALLEST:
        raise _too_tall(choices, len(cuts) - 1)
    step = length / max(np.diff(cuts))
    lines = [_line(lineup, choices, regions, start, stop, step, length) for start, stop in pairwise(cuts)]

    is_hatched = choices.intervals and any(row.interval for row in rows)
    note = wrapped(DOUBT, max(size - 1, SMALLEST), length) * is_hatched
    line_gap, count = 1.6 * size, len(rows) * len(lines)
    text_height = sum(line.above + sum(names.depth for names in line.below) + line_gap for line in lines)
    tallest_name = max(row.name.count("\n") + 1 for row in rows) * LEADING * size
    usual_height = min(ROWS[1], length / 7.5) * max(len(rows), 1) ** -0.3
    row_height = (
        max(min(usual_height, (PAGE - text_height) / count / 1.1), ROWS[0])
        if not choices.row_height
        else choices.row_height * MM
    )
    gap = max(min(0.1 * row_height, 1.2 * MM), tallest_name - row_height)
    if text_height + count * (row_height + gap) > TALLEST:
        raise _too_tall(choices, len(lines))

    layers = sum(len(row.clusters) * (3 if is_hatched and row.interval else 1) - 1 for row in rows)
    paint = _outlines if layers * len(lineup.order) <= MOST_STEPS else _image
    y = MARGIN - line_gap + max(tallest_name - row_height, 0) / 2
    for line in lines:
        y += line_gap + line.above
        wide = step * (line.stop - line.start)
        line.regions.draw(paper, "above", (left, y - PAD * size))
        paper.rule([[(left + a, y - PAD * size), (left + b, y - PAD * size)] for a, b in line.brackets], 1.5 * RULE)
        for row in rows:
            axes, part = paper.frame(left, y, wide, row_height), slice(line.start, line.stop)
            axes.set(xlim=(0, 1), ylim=(0, 1), label=row.name)
            axes.set_axis_off()
            bands = row.interval and is_hatched and hatched_bands(row.q[part], row.interval[0][part], MOST_COLUMNS)
            paint(
                axes,
                *stacked(row.q[part], MOST_COLUMNS),
                [cluster_colours[each] for each in row.clusters],
                bands or None,
                (wide, row_height),
            )
            paper.write(left - PAD * size, y + row_height / 2, row.title, ha="right", va="center_baseline")
            paper.rule(
                [[(left + x, y), (left + x, y + row_height)] for x in line.walls], RULE * _wall_weight(line, wide)
            )
            paper.box(left, y, wide, row_height, 3 * RULE if row.mark else RULE)
            y += row_height + gap
        y -= gap
        for level, names in enumerate(line.below):
            if level and line.below[0].texts and names.texts:  # a rule gathers each group's individuals
                y += PAD * size
                spans = _inset(pairwise([0, *line.walls, wide]))
                paper.rule([[(left + a, y), (left + b, y)] for a, b in spans])
            names.draw(paper, "below", (left, y))
            y += names.depth
    if key:
        y = legend(
            paper, [(text, cluster_colours[number], "square") for number, text in key.items()], left, y + size, length
        )
    if note:
        paper.write(left, y + 0.6 * size, note, max(size - 1, SMALLEST), va="top")
        y += 0.6 * size + (note.count("\n") + 1) * LEADING * size
    paper.end_at(max(y + max(tallest_name - row_height, 0) / 2, tree_end))
    if len(lines) > 1:
        paper.notes.append(f"The bars run over {len(lines)} lines, so that every name fits. A wider figure has fewer.")
    return paper


def _too_tall(choices: FigureChoices, lines: int) -> InputError:
    names = "the individuals' names" if choices.names else "the groups' names"
    remedy = f"Leave out {names}, which take {lines:,} lines, or draw" if lines > 1 else "Lower its rows, or draw"
    return InputError(f"This figure would be over {TALLEST / MM:,.0f} mm tall. {remedy} fewer Ks.")


def _line_breaks(lineup: Lineup, choices: FigureChoices, most: int) -> list[int]:
    """The individuals at which lines begin and end. Lines are as few and as even as `most` names on each allows."""
    n, edges = len(lineup.order), lineup.edges
    if choices.names:
        return np.linspace(0, n, -(-n // most) + 1).round().astype(int).tolist()

    def filled(capacity: int) -> list[int]:
        groups = [0]
        while groups[-1] < len(edges) - 1:
            reach = int(np.searchsorted(edges, edges[groups[-1]] + capacity, "right")) - 1
            groups.append(min(reach, groups[-1] + most))
        return edges[groups].tolist()

    if not choices.group_names:
        return [0, n]
    fewest, capacities = len(filled(n)), range(np.diff(edges).max(), n + 1)
    return filled(capacities[bisect_left(capacities, True, key=lambda each: len(filled(each)) <= fewest)])


def _line(
    lineup: Lineup, choices: FigureChoices, region: Mapping[str, str], start: int, stop: int, step: float, length: float
) -> Line:
    """The names, walls and brackets of the individuals from `start` to `stop`. `step` is one bar's width in points."""
    size = choices.font_size

    def runs(name_of: Callable[[str], str]) -> tuple[list[str], list[float]]:
        stretches = [(name, len(list(run))) for name, run in groupby(name_of(lineup.names[g]) for g in group)]
        return [name for name, _ in stretches], [0, *(step * np.cumsum([count for _, count in stretches]))]

    group = lineup.group[start:stop].tolist()
    (groups, edges), (regions, borders) = runs(str), runs(lambda name: region.get(name, ""))
    people = lineup.samples[start:stop] * choices.names
    below = [
        fit_names(people, list(step * np.arange(len(people) + 1)), length, max(size - 1, SMALLEST), turn=True),
        fit_names(groups * choices.group_names, edges, length, size),
    ]
    if len(regions) > most_names(length, size):
        raise InputError(f"The names of {len(regions):,} regions do not fit. Make the figure wider, or use fewer.")
    brackets = _inset(span for span, name in zip(pairwise(borders), regions, strict=True) if name)
    return Line(start, stop, np.array(edges[1:-1]), below, fit_names(regions, borders, length, size), brackets)


def _inset(spans: Iterable[tuple[float, float]]) -> list[tuple[float, float]]:
    """Each span made a little shorter, so that the lines drawn for neighbouring spans do not touch."""
    return [(a + min(1, (b - a) / 5), b - min(1, (b - a) / 5)) for a, b in spans]


def _wall_weight(line: Line, wide: float) -> float:
    """The factor on the weight of the lines between groups. It is 0 where those lines would hide the bars."""
    typical = wide / (len(line.walls) + 1)
    return 1.0 if typical > 10 else 0.6 if typical > 2.5 else 0.0


Bands = tuple[NDArray[np.floating], NDArray[np.floating]] | None  # where the hatching starts and ends
Size = tuple[float, float]  # of a row, in points


def _outlines(
    axes: Axes, edges: NDArray[Any], tops: NDArray[Any], colours: Sequence[str], bands: Bands, _: Size
) -> None:
    """Draw a row of bars as shapes. Each cluster reaches down to 0 and the next covers it, so no seam can show."""

    def steps(first: int, heights: NDArray[Any]) -> NDArray[Any]:
        heights = heights.round(3)
        changes = np.flatnonzero(np.diff(heights, prepend=-1))
        xs = np.repeat(edges[first + np.append(changes, len(heights))], 2)[1:-1]
        return np.column_stack([xs, np.repeat(heights[changes], 2)])

    def fill(low: NDArray[Any], high: NDArray[Any], shown: NDArray[np.bool_], **style: Any) -> None:
        """Fill between `low` and `high` where `shown`. Viewers would draw a shape of no height as a hairline."""
        ends = np.flatnonzero(np.diff(shown, prepend=False, append=False)).reshape(-1, 2)
        rings = [np.concatenate([steps(a, high[a:b]), steps(a, low[a:b])[::-1], [(0, 0)]]) for a, b in ends]
        if rings:
            path = Path.make_compound_path(*(Path(ring, closed=True) for ring in rings))
            axes.add_artist(PathPatch(path, linewidth=0, edgecolor="none", snap=False, clip_on=False, **style))

    floor = np.zeros(len(tops))
    fill(floor, floor + 1, floor == 0, facecolor=colours[-1])
    for column in reversed(range(len(colours) - 1)):
        fill(floor, tops[:, column], tops[:, column] > 1e-3, facecolor=colours[column])
    for low, high in zip(*(each.T for each in bands or ()), strict=True):
        fill(low, high, high - low > 2e-3, facecolor="none", hatch="/" * 8, hatchcolor=INK, hatch_linewidth=HATCH[1])


class _Bars(AxesImage):
    def draw(self, renderer: Any) -> None:
        """PDF and SVG get a column for each individual. A PNG has too few, and must average them."""
        self.set_interpolation("none" if renderer.option_scale_image() else "auto")
        super().draw(renderer)


def _image(
    axes: Axes, edges: NDArray[Any], tops: NDArray[Any], colours: Sequence[str], bands: Bands, size: Size
) -> None:
    """Draw a row of bars as an image, which keeps the file of a large cohort small."""

    def n_borders_below(borders: NDArray[Any]) -> NDArray[np.uint8]:
        """For each pixel, how many of its column's borders lie below it."""
        marks = np.zeros((LEVELS + 1, len(tops)), np.uint8)
        for border in (borders.clip(0, 1) * LEVELS).round().astype(int).T:
            marks[border, np.arange(len(tops))] += 1
        return marks[:-1].cumsum(0, dtype=np.uint8)

    index = n_borders_below(tops[:, :-1])
    if bands:
        repeats = -(-HATCH_COLUMNS // len(tops))  # a few wide bars have too few columns for slanting lines
        index, hatched = (
            index.repeat(repeats, 1),
            (n_borders_below(bands[0]) > n_borders_below(bands[1])).repeat(repeats, 1),
        )
        along, up = (np.linspace(0, side, n, dtype=np.float32) for side, n in zip(size, index.shape[::-1], strict=True))
        index[hatched & ((along - up[:, None]) % HATCH[0] < HATCH[1] * 2**0.5)] = len(colours)
    palette = (255 * to_rgba_array([*colours, INK])).round().astype(np.uint8)
    image = _Bars(axes, origin="lower", extent=(0, 1, 0, 1), resample=True)
    image.set_data(palette[index])
    axes.add_image(image)
