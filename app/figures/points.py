"""Individuals as points, in their group's colour and shape."""

from whichk.app.figures import models
from whichk.app.figures.base import Plot
from whichk.app.figures.chart import Lookup
from whichk.app.figures.groups import Lineup


class Points:
    """A layer of points, each of which stands for an individual.

    The table `data` takes x, y and `who`, the individual's place in the lineup. Each point's colour, shape and tooltip
    are looked up in the table `people`, which has one row for each individual.
    """

    def __init__(self, plot: Plot, size: float, tips: list[tuple[str, str]]) -> None:
        self.people = models.ColumnDataSource(data={"sample": [], "group": [], "colour": [], "marker": []})
        self.data = models.ColumnDataSource(data={"x": [], "y": [], "who": []}, syncable=False)
        layer = plot.draw(
            models.Scatter, self.data, size=size, fill_color=Lookup(self.people, "colour", "who"), fill_alpha=0.85,
            line_color=None, marker=Lookup(self.people, "marker", "who"),
        )  # fmt: skip
        named = models.CustomJSHover(args={"table": self.people}, code="return table.data[format][value]")
        rows = [("sample", "@who{sample}"), ("group", "@who{group}"), *tips]
        plot.tips(layer, rows, formatters={"@who": named}, limit=3)

    def set_individuals(self, lineup: Lineup) -> None:
        """Fill the table `people` from a lineup."""
        marks = lineup.marks()
        self.people.data = {
            "sample": lineup.samples,
            "group": lineup.labels,
            "colour": [marks[g][0] for g in lineup.group],
            "marker": [marks[g][1] for g in lineup.group],
        }
