"""A map of a criterion's share of right picks over any two settings. Only data sets that were fitted are coloured."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from bokeh import models
from bokeh.palettes import interp_palette
from contourpy import contour_generator
from numpy.typing import NDArray

from whichk.app.figures.base import GREY, Plot, Role, floats, source
from whichk.app.figures.chart import Axis
from whichk.app.figures.sweep import DataSetOpener, outcome_marks, tally
from whichk.core.sweep import Design, Setting
from whichk.core.sweep.axes import AXES
from whichk.core.sweep.design import Values
from whichk.core.sweep.rows import titles
from whichk.core.sweep.scores import Cell, MapScores, outcome

SHADES = interp_palette(("#d9604f", "#f1e6d2", "#2a9d8f"), 21)  # legible in both themes
ON_SHADES = Role.INK.value[0]
NO_PICK = "#aab0ba"
TIPS = [("at", "@at"), ("right", "@right"), ("picks", "@picks")]
MOST_LABELLED = 9  # columns or rows; with more, a cell has no room for its count


def shown(value: float) -> str:
    """A setting's value as a tick or a tooltip shows it."""
    return f"{value:,}" if isinstance(value, int) else f"{value:.3g}"


def named(values: Values) -> str:
    """Settings in words, such as "N = 150, L = 2,000"."""
    return ", ".join(f"{AXES[name].label} = {shown(value)}" for name, value in values.items())


def contour(share: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    """The lines along which the share is a half, in columns and rows of the grid, drawn out to the map's edge."""
    y, x = (np.array([-0.5, *range(count), count - 0.5]) for count in share.shape)
    padded = np.ma.masked_invalid(np.pad(share, 1, "edge"))
    lines = contour_generator(x, y, padded, line_type="Separate", corner_mask=False).lines(0.5)
    return [np.asarray(line) for line in lines]


def _feed(data: models.ColumnDataSource, records: Sequence[Mapping[str, Any]]) -> None:
    data.data = {name: [record[name] for record in records] for name in data.data}


class ShareMap(Plot):
    """Each point of the grid has a cell, which fills as its data sets are fitted.

    A cell's coloured area stands for its picks and its grey area for data sets with no pick. Where no K is true, a
    cell names its commonest pick. An adaptive sweep leaves the grid's points, so it gets a mark for each data set.
    """

    def __init__(self, opened: Callable[[Setting], None] | None = None, *, small: bool = False) -> None:
        super().__init__("")
        self.small, self.note = small, self.subtitle()
        self.axes = [self.axis(side, "", ticks={}) for side in ("below", "left")]
        self.unfitted, self.no_pick = source("x", "y"), source("x", "y", "side")
        self.tiles, self.counts = source("x", "y", "side", "fill"), source("x", "y", "text")
        self.half, self.boundaries = source("xs", "ys"), source("left", "right", "bottom", "top")
        self.targets = source("x", "y", "size", "key", "at", "right", "picks")  # for tooltips and clicks

        tile = {"x": "x", "y": "y", "width": "side", "height": "side", "line_color": Role.PAPER, "line_width": 0.5}
        keyed = {
            "not fitted": self.draw(models.Scatter, self.unfitted, size=5, fill_color=None, line_color=GREY),
            "no pick": self.draw(models.Rect, self.no_pick, fill_color=NO_PICK, **tile),
            "boundary": self.draw(
                models.Quad, self.boundaries, left="left", right="right", bottom="bottom", top="top",
                fill_color=GREY, fill_alpha=0.28, line_color=None,
            ),
        }  # fmt: skip
        self.draw(models.Rect, self.tiles, fill_color="fill", **tile)
        self.draw(models.MultiLine, self.half, xs="xs", ys="ys", line_color=ON_SHADES, line_alpha=0.55, line_width=2)
        self.write(self.counts, text_color=ON_SHADES)
        self.marks, marked = outcome_marks(self, 6 if small else 8)
        self.keys = [
            (self.key(name, layer, spacing=2 if small else 8), layer.table)
            for name, layer in (*marked.items(), *keyed.items())
            if not (small and name == "boundary")
        ]
        pointer_targets = self.draw(
            models.Rect, self.targets, x="x", y="y", width="size", height="size", fill_color=None, line_color=None
        )
        self.tips(pointer_targets, TIPS, limit=1)
        self.opener = DataSetOpener(self, self.targets, pointer_targets, opened)
        if not small:
            self.colour_bar(SHADES, Axis((0, 100), ticks={0: "0 %", 50: "50 %", 100: "100 %"}))

    def show(self, scores: MapScores, note: str = "") -> None:
        design, k, title = scores.design, scores.k, titles(scores.design)[scores.criterion]
        question = f"{'Where' if design.adaptive else 'How often'} {title} picks K = {k}"
        self.title.text = title if self.small else question if k else f"The K that {title} picks most often"
        self.note.text = note
        if self.chart.colour_bar:
            self.chart.colour_bar.visible = bool(k) and not design.adaptive
        grids = [design.values(name) for name in design.axes]
        for axis, name, values in zip(self.axes, design.axes, grids, strict=True):
            step = math.ceil(len(values) / (4 if self.small else 7))
            axis.label, axis.ticks = AXES[name].label, {i: shown(values[i]) for i in range(0, len(values), step)}

        targets = self._show_cells(scores) + self._show_data_sets(scores)
        keys = self.opener.keys([target["setting"] for target in targets])
        _feed(self.targets, [target | {"key": key} for target, key in zip(targets, keys, strict=True)])
        for item, data in self.keys:
            item.visible = any(map(len, data.data.values()))
        key_room = (0.2 if self.small else 0.11) * any(item.visible for item, _ in self.keys)
        self.span((-0.5, len(grids[0]) - 0.5), (-0.5, len(grids[1]) * (1 + key_room) - 0.5))

    def _show_cells(self, scores: MapScores) -> list[dict[str, Any]]:
        """Draw the grid of a sweep that is not adaptive, and return the pointer's targets."""
        design, (xs, ys) = scores.design, map(scores.design.values, scores.design.axes)
        has_room = not scores.k or (not self.small and max(len(xs), len(ys)) <= MOST_LABELLED)
        unfitted, no_pick, tiles, counts, targets = (list[dict[str, Any]]() for _ in range(5))
        right_shares = np.full((len(ys), len(xs)), np.nan)
        for j, i in () if design.adaptive else np.ndindex(right_shares.shape):
            point, place = dict(zip(design.axes, (xs[i], ys[j]), strict=True)), {"x": i, "y": j}
            if not (setting := design.setting({**scores.held, **point})):
                continue
            cell = scores.cells.get((xs[i], ys[j]), Cell([], scores.k))
            fitted, picked = len(cell.data_sets), cell.picks.total()
            commonest = next((pick for pick, _ in cell.picks.most_common(1)), None)
            typical = next((each for each, pick in cell.data_sets if pick == commonest), setting)
            targets.append(place | _tips(point, cell) | {"size": 1, "setting": typical})
            if not fitted:
                unfitted.append(place)
            if picked < fitted:
                no_pick.append(place | {"side": math.sqrt(fitted / design.replicates)})
            if picked:
                fill = SHADES[round(20 * cell.share) if scores.k else 10]
                tiles.append(place | {"side": math.sqrt(picked / design.replicates), "fill": fill})
            if picked and fitted == design.replicates:  # dark ink needs a full cell under it
                right_shares[j, i] = cell.share
                counts += [place | {"text": f"{cell.right}/{picked}" if scores.k else str(commonest)}] * has_room
        for data, records in zip(
            (self.unfitted, self.no_pick, self.tiles, self.counts), (unfitted, no_pick, tiles, counts), strict=True
        ):
            _feed(data, records)
        _feed(self.half, [{"xs": floats(line[:, 0]), "ys": floats(line[:, 1])} for line in contour(right_shares)])
        return targets

    def _show_data_sets(self, scores: MapScores) -> list[dict[str, Any]]:
        """Draw an adaptive sweep's picks and boundaries, and return the pointer's targets."""
        design, targets, bands = scores.design, [], []
        rows = design.values(design.axes[1])
        for (x, y), cell in scores.cells.items() if design.adaptive else ():
            for setting, pick in cell.data_sets:
                jitter = 0.6 * (setting.seed * 0.618 % 1 - 0.5)  # so that data sets at one place do not hide each other
                tips = _tips(dict(zip(design.axes, (x, y), strict=True)), Cell([(setting, pick)], scores.k))
                place = {"x": _column(design, x), "y": rows.index(y) + jitter, "size": 0.3, "alpha": 0.8}
                targets.append(place | tips | {"setting": setting, "outcome": outcome(pick, scores.k)})
        for y, trend in scores.trends.items() if design.adaptive else ():
            height = {"bottom": rows.index(y) - 0.42, "top": rows.index(y) + 0.42}
            bands += [
                height | {"left": _column(design, b.low), "right": _column(design, b.high)} for b in trend.boundaries
            ]
        for name, data in self.marks.items():
            _feed(data, [target for target in targets if target["outcome"] == name])
        _feed(self.boundaries, bands)
        return targets


def _column(design: Design, x: float) -> float:
    """Where a value of x lies among the grid's columns."""
    scaled, grid = AXES[design.axes[0]].scaled, design.values(design.axes[0])
    return float(np.interp(scaled(x), list(map(scaled, grid)), range(len(grid))))


def _tips(point: Values, cell: Cell) -> dict[str, Any]:
    right = f"{cell.right} of {cell.picks.total()}" if cell.picks and cell.k else "–"
    return {"at": named(point), "right": right, "picks": tally(cell) or "not fitted"}
