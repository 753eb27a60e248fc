"""A sweep's picks: against the ratio (the paper's Figure 2A) and in the F_sub–F_root plane (2B)."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from bokeh import models

from whichk.app.figures.base import GREY, Plot, Role, floats, source
from whichk.app.figures.chart import Layer
from whichk.app.figures.phase_map import BOUNDARIES, F_SUBS, PhaseMap, boundary_ratios
from whichk.core.choose import CRITERIA
from whichk.core.sweep import TRUE_K, Setting
from whichk.core.sweep.scores import OUTCOMES, Cell, MapScores, outcome

MARKS = {
    "right": ("circle", Role.RIGHT),
    "too low": ("inverted_triangle", Role.WRONG),
    "too high": ("triangle", Role.THEORY),
    "no pick": ("x", Role.MUTED),
}
REACH = 7  # pixels from a mark within which the pointer finds it
TIPS = [("F_root, F_sub", "@drifts"), ("ratio", "@ratio"), ("picks", "@picks"), ("seed", "@seed")]


class Point(NamedTuple):
    """The replicates at one point of the grid."""

    setting: Setting  # the first data set with the commonest outcome; a click opens it
    outcome: str
    cell: Cell


def points_of(scores: MapScores) -> list[Point]:
    """The sweep's fitted grid points, each with its replicates' commonest outcome."""
    points = []
    for cell in scores.cells.values():
        results = [outcome(pick) for _, pick in cell.data_sets]
        # A tie between right and wrong counts as wrong. "No pick" wins only if no replicate has a pick.
        commonest = max(reversed(OUTCOMES[:3]), key=results.count) if cell.picks else "no pick"
        points.append(Point(cell.data_sets[results.index(commonest)][0], commonest, cell))
    return points


def sample_size(scores: MapScores) -> tuple[int, int]:
    """The N and L that the map holds fixed."""
    return int(scores.held["n_samples"]), int(scores.held["n_snps"])


def tally(cell: Cell) -> str:
    """The picks of a cell in words, the commonest first."""
    picks = Counter(pick for _, pick in cell.data_sets)
    return ", ".join(f"{f'K = {k}' if k else 'no pick'} (×{n})" for k, n in picks.most_common())


def outcome_marks(plot: Plot, size: int) -> tuple[dict[str, models.ColumnDataSource], dict[str, Layer]]:
    """For each outcome, the table of its marks and their layer."""
    sources = {name: source("x", "y", "alpha") for name in OUTCOMES}
    return sources, {
        name: plot.draw(
            models.Scatter,
            sources[name],
            marker=marker,
            size=size,
            line_color=role,
            fill_color=role,
            fill_alpha="alpha",
        )
        for name, (marker, role) in MARKS.items()
    }


class DataSetOpener:
    """Opens the data set whose mark is clicked.

    The browser sends the mark's key and not its index, since more marks may have come since it drew.
    """

    def __init__(
        self,
        plot: Plot,
        marks: models.ColumnDataSource,
        pointer_targets: Layer,
        opened: Callable[[Setting], None] | None,
    ) -> None:
        self._settings: dict[str, Setting] = {}
        if opened:
            self._opened, self._tap = (
                opened,
                models.TapTool(renderers=[plot.renderer(pointer_targets)], behavior="inspect"),
            )
            self._tap.callback = plot.script("openNearest", marks=marks)
            self._tap.on_change("tags", self._tapped)
            plot.model.add_tools(self._tap)

    def keys(self, settings: Sequence[Setting]) -> list[str]:
        """A key for each mark, for its column `key`. From now on, only these settings can be opened."""
        keys = [" ".join(map(str, setting[:9])) for setting in settings]
        self._settings = dict(zip(keys, settings, strict=True))
        return keys

    def _tapped(self, attr: str, old: object, keys: Sequence[str]) -> None:
        if keys:
            self._tap.tags = []
            if setting := self._settings.get(str(keys[0])):
                self._opened(setting)


class Marks:
    """One marker for each point, shaped and coloured by its outcome. Tooltips and clicks take the nearest."""

    def __init__(self, plot: Plot, size: int, opened: Callable[[Setting], None] | None) -> None:
        self.sources, self.layers = outcome_marks(plot, size)
        self.all = source("x", "y", "key")
        pointer_targets = plot.draw(models.Scatter, self.all, size=2 * REACH, fill_color=None, line_color=None)
        plot.tips(pointer_targets, TIPS, filters={"@key": plot.script("isNearest", marks=self.all)})
        self.opener = DataSetOpener(plot, self.all, pointer_targets, opened)

    def show(self, points: Sequence[Point], place: Callable[[Point], tuple[float, float]]) -> None:
        def places(points: Sequence[Point]) -> dict[str, Any]:
            return {"x": floats([place(p)[0] for p in points]), "y": floats([place(p)[1] for p in points])}

        for name, data in self.sources.items():
            with_outcome = [point for point in points if point.outcome == name]
            # The more a point's replicates disagree, the paler its mark.
            right_shares = np.nan_to_num([point.cell.share for point in with_outcome])
            data.data = places(with_outcome) | {"alpha": floats(0.1 + 0.8 * (2 * right_shares - 1) ** 2)}
        self.all.data = places(points) | {
            "key": self.opener.keys([point.setting for point in points]),
            "drifts": [f"{point.setting.f_root:g}, {point.setting.f_sub:g}" for point in points],
            "ratio": [f"{point.setting.f_root / point.setting.f_sub:.3g}" for point in points],
            "picks": [tally(point.cell) for point in points],
            "seed": [str(point.setting.seed) for point in points],
        }


class RatioPlot(Plot):
    """Picks against F_root / F_sub, in a strip for each F_sub, since the boundaries depend on F_sub."""

    def __init__(self, opened: Callable[[Setting], None] | None = None) -> None:
        super().__init__("")
        self.note = self.subtitle()
        self.axis("below", "log₁₀(F_root / F_sub)")
        self.side = self.axis("left", "", grid=True, ticks={})
        self.strips, self.observed = source("x", "y", "text"), source("left", "right", "bottom", "top")
        self.draw(models.HSpan, self.strips, y="y", line_color=GREY, line_alpha=0.6)
        band = self.draw(
            models.Quad, self.observed, left="left", right="right", bottom="bottom", top="top",
            fill_color=GREY, fill_alpha=0.28, line_color=None,
        )  # fmt: skip
        self.write(self.strips, text_align="right", text_baseline="top", y_offset=4, text_color=Role.INK)
        self.lines = [source("x", "y0", "y1") for _ in BOUNDARIES]
        for data, (name, (style, _)) in zip(self.lines, BOUNDARIES.items(), strict=True):
            self.key(name, self.draw(models.Segment, data, x0="x", x1="x", y0="y0", y1="y1", **style))
        self.band = self.key("observed", band)
        self.marks = Marks(self, 8, opened)

    def show(self, scores: MapScores, note: str) -> None:
        design, title, points = scores.design, CRITERIA[scores.criterion].title, points_of(scores)
        f_subs = sorted(set(design.f_subs), reverse=True)
        self.note.text = note
        # A point with no pick has a level of its own, below all picks.
        names = ["none"] * any(point.outcome == "no pick" for point in points)
        first = len(names)
        if design.replicates > 1 or design.adaptive:
            self.title.text, self.side.label = f"A. How often {title} picks the true K", "share of picks"
            names += ["0", "½", "1"]
            steps = {point.setting: 2 * point.cell.share for point in points if point.cell.picks}
        else:
            self.title.text, self.side.label = f"A. The K that {title} picks", "K picked"
            picked = {point.setting: min(k, design.kmax) for point in points for k in point.cell.picks}
            ks = sorted({2, TRUE_K, *picked.values()})
            names += [f"{k}{'+' * (k == design.kmax)}" for k in ks]
            steps = {setting: ks.index(k) for setting, k in picked.items()}
        levels = {i / (len(names) - 1): name for i, name in enumerate(names)}

        def height(point: Point) -> float:
            return (first + steps[point.setting]) / (len(names) - 1) if point.cell.picks else 0

        def y(f_sub: float, level: float) -> float:
            return round(f_subs.index(f_sub) + 0.16 + 0.56 * level, 4)

        self.side.ticks = {y(f_sub, level): name for f_sub in f_subs for level, name in levels.items()}
        left, right = math.log10(min(design.ratios)) - 0.06, math.log10(max(design.ratios)) + 0.06
        self.span((left, right), (0, len(f_subs) * 1.07))
        rows = list(range(len(f_subs)))
        self.strips.data = {
            "x": [right] * len(rows),
            "y": [r + 1 for r in rows],
            "text": [f"F_sub = {f:g}" for f in f_subs],
        }
        for data, ratios in zip(self.lines, boundary_ratios(*sample_size(scores)), strict=True):
            x = np.log10(np.interp(np.log(f_subs), np.log(F_SUBS), ratios))
            data.data = {"x": x, "y0": rows, "y1": [row + 1 for row in rows]}
        bands = [(f_subs.index(f_sub), each) for f_sub, trend in scores.trends.items() for each in trend.boundaries]
        self.band.visible = bool(bands)
        self.observed.data = {
            "left": [math.log10(boundary.low) for _, boundary in bands],
            "right": [math.log10(boundary.high) for _, boundary in bands],
            "bottom": [row for row, _ in bands],
            "top": [row + 1 for row, _ in bands],
        }
        self.marks.show(
            points, lambda p: (math.log10(p.setting.f_root / p.setting.f_sub), y(p.setting.f_sub, height(p)))
        )


class PlanePlot(PhaseMap):
    """Each point's commonest outcome, on the phase map."""

    def __init__(self, opened: Callable[[Setting], None] | None = None) -> None:
        super().__init__("")
        self.note = self.subtitle()
        self.marks = Marks(self, 7, opened)
        self.keys = {name: self.key(name, layer) for name, layer in self.marks.layers.items()}

    def show(self, scores: MapScores, note: str) -> None:
        design, criterion, points = scores.design, scores.criterion, points_of(scores)
        self.title.text, self.note.text = f"B. {CRITERIA[criterion].title} in the F_sub–F_root plane", note
        self.show_boundaries(*sample_size(scores))
        low, high = min(design.f_subs), max(design.f_subs)
        x = (max(low / 2.5, 0.0008), min(high * 2.5, 0.6))
        self.span(x, (max(low * min(design.ratios), 1e-4) / 1.5, min(high * max(design.ratios), 0.8) * 1.4))
        for region in self.regions:
            region.visible = criterion == "delta"
        self.marks.show(points, lambda point: (point.setting.f_sub, point.setting.f_root))
        for name, item in self.keys.items():
            item.visible = any(point.outcome == name for point in points)
