"""The groups' names beside a plot on screen, whose width only the browser knows.

The names are placed here for a series of axis lengths, and the browser draws the placement that fits. The legend is
HTML in the plot's footer, so that it wraps and scrolls. The browser's part is in assets/plots.js.
"""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from whichk.app.figures import models
from whichk.app.figures.base import TEXT_STYLE, Plot, Role, source
from whichk.app.figures.groups import Lineup
from whichk.app.figures.names import LEADER, LINE, LONGEST, horizontal_length, name_placements, one_line, tag

# The axis lengths, in ems, for which names are placed. A placement also holds on any longer axis.
LENGTHS = [round(4 * 1.1**step, 2) for step in range(44)]


class Groups(NamedTuple):
    """The parts of a `Lineup` that decide where the groups' names go."""

    names: tuple[str, ...]
    edges: tuple[float, ...]  # from 0 to 1
    marks: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, lineup: Lineup) -> "Groups":
        edges = (lineup.edges / lineup.edges[-1]).tolist()
        return cls(tuple(map(one_line, lineup.names)), tuple(edges), tuple(lineup.marks()))

    def plan(self, series: Sequence[dict[str, Any]], *, strip: bool = False) -> str:
        """The placements and the legend, as JSON for the browser.

        With `strip`, the legend refers to a strip of colours along the axis, and otherwise to the points.
        """
        key = [
            {"name": name, "tag": tag(g), "colour": colour, "marker": "square" if strip else marker}
            for g, (name, (colour, marker)) in enumerate(zip(self.names, self.marks, strict=True))
        ]
        return json.dumps({"key": key, "edges": self.edges, "strip": strip, "leader": LEADER, "placings": series})


def _placement_for_browser(length: float, **fields: Any) -> dict[str, Any]:
    """The fields of a `NamePlacement` that the browser reads. The browser works out which names need a legend."""
    empty: dict[str, Any] = {"groups": [], "texts": [], "at": [], "walls": [], "turned": False, "depth": 0}
    return empty | {name: fields[name] for name in empty.keys() & fields.keys()} | {"length": length}


def _along(groups: Groups, longest: float) -> str:
    """The JSON for groups that fill an axis: a placement for each length, up to the first at which all names fit."""
    series = []
    for length, placement in zip(LENGTHS, name_placements(groups.names, groups.edges, LENGTHS, longest), strict=True):
        series.append(_placement_for_browser(length, **placement._asdict()))
        if not placement.turned and not placement.in_legend and len(placement.walls) == len(groups.names) - 1:
            break
    return groups.plan(series, strip=True)


class Captions:
    """Names a plot's groups, along its axes where there is room and otherwise in a legend.

    `sides` are where names may stand, "below" and "left". `axis` is the height, in ems, of any axis above the footer.
    `walls` is the style of the lines between groups, if any are drawn.
    """

    def __init__(
        self,
        plot: Plot,
        sides: Sequence[str] = ("below",),
        *,
        size: Role = Role.SMALL,
        longest: float = LONGEST,
        axis: float = 0,
        walls: dict[str, Any] | None = None,
    ) -> None:
        self._chart, self._longest = plot.chart, longest
        self._chart.group_sides = sides
        self._groups: Groups | None = None
        self._plan = source("json")
        texts = source("x", "y", "text", "angle", "align", "baseline")
        drawn = {"texts": texts}
        placed = {
            "angle": "angle",
            "text_align": {"field": "align"},
            "text_baseline": {"field": "baseline"},
            "text_font_size": size,
        }
        words = plot.draw_on_screen(models.Text, texts, **TEXT_STYLE | placed)
        renderers = [words]
        if walls is not None:
            ends = {name: name for name in ("x0", "y0", "x1", "y1")}
            drawn |= {"walls": source(*ends), "leaders": source(*ends), "strips": source(*ends, "colour")}
            renderers += [
                plot.draw_on_screen(models.Segment, drawn["walls"], **ends, **walls),
                plot.draw_on_screen(models.Segment, drawn["strips"], **ends, line_color="colour", line_width=5),
                plot.draw_on_screen(models.Segment, drawn["leaders"], **ends, line_color=Role.MUTED, line_width=0.75),
            ]
        unit = models.Range1d(start=0, end=1, syncable=False)
        plot.model.update(extra_x_ranges={"frame": unit}, extra_y_ranges={"frame": unit})
        for renderer in renderers:  # overlays may reach out of the frame
            renderer.update(x_range_name="frame", y_range_name="frame", level="overlay")
        plot.model.update(elements=[models.HTML(html="<plot-footer></plot-footer>")], min_border_bottom=23)
        arrange = plot.script(
            "arrange", plan=self._plan, drawn=drawn, words=words.glyph, sides=list(sides), longest=longest, axis=axis
        )
        for model, name in (
            (plot.model, "inner_width"),
            (plot.model, "inner_height"),
            (self._plan, "data"),
            (words.glyph, "text_font_size"),
        ):
            model.js_on_change(name, arrange)

    def along(self, lineup: Lineup) -> None:
        """Name groups that lie side by side along the whole axis."""
        self._chart.lineup = lineup
        if (groups := Groups.of(lineup)) != self._groups:
            self._groups = groups
            self._show(_along(groups, self._longest))

    def in_facets(self, lineup: Lineup, starts: Sequence[float], width: float) -> None:
        """Name groups that repeat in each facet: under the facets if all names fit, and otherwise in the legend."""
        groups, self._chart.lineup, self._chart.facets = Groups.of(lineup), lineup, (starts, width)
        middles = [(left + right) / 2 for left, right in zip(groups.edges, groups.edges[1:], strict=False)]
        horizontal = _placement_for_browser(
            horizontal_length(groups.names, groups.edges) / width,
            groups=list(range(len(middles))) * len(starts),
            texts=groups.names * len(starts),
            at=[start + width * middle for start in starts for middle in middles],
            depth=LINE,
        )
        self._show(groups.plan([_placement_for_browser(0), horizontal]))

    def in_legend(self, lineup: Lineup) -> None:
        """Name groups in the legend alone, as for a scatter plot."""
        self._chart.lineup = lineup
        self._show(Groups.of(lineup).plan([_placement_for_browser(0)]))

    def _show(self, plan: str) -> None:
        if self._plan.data["json"] != [plan]:
            self._plan.data = {"json": [plan]}
