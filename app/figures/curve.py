"""A value for each K: the gain in log-likelihood, Δ(K), or any other criterion."""

import math
from collections.abc import Mapping

from whichk.app.figures import models
from whichk.app.figures.base import GREY, Plot, Role, source
from whichk.app.figures.chart import KeyEntry, Layer
from whichk.core.choose import CRITERIA, Choice

Values = Mapping[int, float]
GAIN = ("Gain per added cluster", "log-likelihood gain")


class CurvePlot(Plot):
    def __init__(self, title: str = "", measure: str = "", level: str = "threshold", *, once: bool = False) -> None:
        """`measure` labels the y axis, and `level` names any horizontal line in the legend.

        A plot that is shown only `once` leaves out its empty layers, which take most of the time to build.
        """
        super().__init__(title)
        self.axis("below", "K", whole=True)
        self.measure = self.axis("left", measure, grid=True)
        self.fitted, self.theory, self.pinned, self.level, self.pick, self.spread = (source("x", "y") for _ in range(6))
        self.truth, self.note = source("x", "y", "text"), source("x", "y", "text")
        self.keys: dict[models.ColumnDataSource, KeyEntry] = {}
        self._level_name, self._once = level, once
        if not once:
            self._draw_layers()

    def _draw_layers(self) -> None:
        def wanted(data: models.ColumnDataSource) -> bool:
            return not self._once or bool(data.data["x"])

        legend_layers: dict[models.ColumnDataSource, list[Layer]] = {}
        if wanted(self.truth):
            self.draw(models.VSpan, self.truth, x="x", line_color=Role.FAINT, line_width=26)
            self.write(self.truth, text_baseline="bottom", y_offset=-2)
        self.write(self.note, text_font_size=Role.TEXT)
        if wanted(self.level):
            rule = self.draw(models.Line, self.level, line_color=Role.MUTED, line_dash=[2, 4], line_width=1.5)
            legend_layers[self.level] = [rule]
        if wanted(self.pinned):
            legend_layers[self.pinned] = [
                self.draw(models.Line, self.pinned, line_color=GREY, line_width=5, line_alpha=0.45)
            ]
        if wanted(self.theory):
            look = {"line_color": Role.THEORY}
            legend_layers[self.theory] = [
                self.draw(models.Line, self.theory, line_dash=[6], line_width=1.5, **look),
                self.draw(models.Scatter, self.theory, marker="diamond", size=14, fill_color=None, **look),
            ]
        if wanted(self.spread):
            self.draw(models.Scatter, self.spread, size=5, fill_color=GREY, fill_alpha=0.6, line_color=None)
        self.draw(models.Line, self.fitted, line_color=Role.INK, line_width=2)
        dots = self.draw(models.Scatter, self.fitted, size=7, fill_color=Role.INK, line_color=Role.INK)
        if wanted(self.pick):
            self.draw(models.Scatter, self.pick, size=19, fill_color=None, line_color=Role.INK, line_width=2)
            self.write(self.pick, text={"value": "pick"}, y_offset=-18, text_color=Role.INK, text_font_style="bold")
        for data, label in ((self.theory, "theory"), (self.level, self._level_name), (self.pinned, "pinned")):
            if data in legend_layers:
                self.keys[data] = self.key(label, *legend_layers[data])
                self.keys[data].visible = self._once
        self.tips(dots, [("K", "@x"), ("value", "@y{0,0.[00000]} @unit")], mode="vline")

    def show(
        self,
        values: Values,
        *,
        ks: tuple[int, int],
        theory: Values | None = None,
        pinned: Values | None = None,
        level: float | None = None,
        pick: int | None = None,
        true_k: int | None = None,
        replicates: Mapping[int, list[float]] | None = None,
        from_zero: bool = True,
        ceiling: float = math.inf,
    ) -> None:
        """Draw a value for each K. `ks` are the first and last K on the axis, and values above `ceiling` run off the
        top.

        `theory` and `pinned` are curves to compare with, `level` is a horizontal line, and `replicates` has each run's
        value.
        """
        left, right = ks[0] - 0.4, ks[1] + 0.4
        curves = {self.fitted: values, self.theory: theory or {}, self.pinned: pinned or {}}
        points: dict[models.ColumnDataSource, list[tuple[float, float]]]
        points = {data: [(k, v) for k, v in curve.items() if left < k < right] for data, curve in curves.items()}
        points[self.level] = [] if level is None else [(left, level), (right, level)]
        points[self.pick] = [(k, v) for k, v in points[self.fitted] if k == pick]
        points[self.spread] = [(k, v) for k, each in (replicates or {}).items() for v in each]
        for data, pairs in points.items():
            columns = {"x": [x for x, _ in pairs], "y": [y for _, y in pairs]}
            data.data = columns | ({"unit": [self.measure.label] * len(pairs)} if data is self.fitted else {})
        for data, item in self.keys.items():
            item.visible = bool(points[data])

        heights = [y for pairs in points.values() for _, y in pairs] + [0.0] * from_zero or [0.0]
        low, high = min(heights), min(max(heights), ceiling)
        room = (high - low) or abs(high) or 1.0
        bottom = low - 0.14 * room
        self.span((left, right), (bottom, high + 0.38 * room))
        marked = [] if true_k is None else [true_k]
        self.truth.data = {"x": marked, "y": [bottom] * len(marked), "text": ["true"] * len(marked)}
        text = "" if values else "Not available"
        self.note.data = {"x": [(left + right) / 2], "y": [low + 0.6 * room], "text": [text]}
        if self._once:
            self._draw_layers()

    def show_criterion(
        self,
        name: str,
        choice: Choice,
        ks: tuple[int, int],
        *,
        theory: Values | None = None,
        pinned: Values | None = None,
        true_k: int | None = None,
    ) -> None:
        """Draw a criterion's values and ring its pick. `ks` are the first and the last K that were fitted."""
        criterion = CRITERIA[name]
        lowest, ceiling = criterion.wins == "lowest", math.inf
        rule = ": last to pass" if criterion.threshold else f": {criterion.wins} wins"
        self.title.text = (criterion.curve or criterion.title) + rule
        self.measure.label = criterion.measure
        if criterion.interior:
            ks = (ks[0] + 1, max(ks[1] - 1, ks[0] + 1))
        elif criterion.threshold is not None:
            ks = (2, max(ks[1], (choice.pick or 0) + 1))
            # One huge value would flatten the values near the threshold, which decide the pick.
            ceiling = 8 * max(criterion.threshold, choice.values.get(choice.pick or 0, math.inf))
        self.show(
            choice.values,
            ks=ks,
            theory=theory,
            pinned=pinned,
            level=criterion.threshold,
            pick=choice.pick,
            true_k=true_k,
            from_zero=not lowest,
            ceiling=ceiling,
        )
        if criterion.threshold is not None and choice.pick == 1:  # the axis begins at 2, so no point can be ringed
            self.note.data = dict(self.note.data) | {"text": ["none passes: K = 1"]}
