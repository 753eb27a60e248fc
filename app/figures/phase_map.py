"""The F_sub–F_root plane, with the three boundaries past which ΔK picks 2."""

from functools import lru_cache
from typing import Any

import numpy as np
from bokeh import models

from whichk.app.figures.base import GREY, Plot, Role, floats, source
from whichk.core import theory
from whichk.core.theory import F_ROOT_RANGE, F_SUB_RANGE

F_SUBS = np.geomspace(*F_SUB_RANGE, 80)

# By each boundary's name: the style of its line, and what it means.
BOUNDARIES: dict[str, tuple[dict[str, Any], str]] = {
    "3/4": (
        {"line_color": Role.MUTED, "line_dash": "dotted", "line_width": 1.5},
        "With endless data and little drift (the paper's Theorem 2).",
    ),
    "exact": (
        {"line_color": Role.INK, "line_width": 1.5},
        "With endless data and any drift. ΔK picks 2 once merging the two sisters loses less than a third of "
        "the fit that merging all three populations loses (the paper's Theorem 1, which calls the losses D32 and D31).",
    ),
    "this N and L": (
        {"line_color": Role.THEORY, "line_dash": "dashed", "line_width": 2},
        "whichk's own heuristic for a finite sample, where noise adds to every gain.",
    ),
}


@lru_cache(64)
def boundary_ratios(n_samples: int, n_snps: int, ploidy: int = 2) -> tuple[np.ndarray, ...]:
    """The three boundaries as F_root / F_sub at each of `F_SUBS`."""
    finite = theory.finite_boundary(F_SUBS, n_samples, n_snps, ploidy)
    return np.full(len(F_SUBS), theory.SMALL_DRIFT_BOUNDARY), theory.exact_boundary(F_SUBS), finite


class PhaseMap(Plot):
    def __init__(self, title: str) -> None:
        super().__init__(title, log_x=True, log_y=True)
        self.axis("below", "F_sub")
        self.axis("left", "F_root")
        self.span(F_SUB_RANGE, F_ROOT_RANGE)
        self.lines = source("x", "0", "1", "2", "edge")
        self.regions = [
            self.draw(models.VArea, self.lines, x="x", y1="edge", y2=1, fill_color=Role.WRONG, fill_alpha=0.1),
            self.draw(models.VArea, self.lines, x="x", y1=1e-5, y2="edge", fill_color=Role.RIGHT, fill_alpha=0.12),
        ]
        self.boundary_keys = []
        for column, (name, (style, _)) in enumerate(BOUNDARIES.items()):
            line = self.draw(models.Line, self.lines, y=str(column), **style)
            entry = self.key(name, line, location="bottom_right", orientation="vertical", spacing=1, margin=4)
            self.boundary_keys.append(entry)
        self._shown: object = None

    def show_boundaries(self, n_samples: int, n_snps: int, ploidy: int = 2) -> None:
        if self._shown != (n_samples, n_snps, ploidy):
            self._shown = (n_samples, n_snps, ploidy)
            curves = [ratio * F_SUBS for ratio in boundary_ratios(n_samples, n_snps, ploidy)]
            # Where the third population is too faint to be seen at all, ΔK misses it even near a star.
            edge = np.nan_to_num(curves[2], nan=1e-5)
            columns = {"x": F_SUBS, "0": curves[0], "1": curves[1], "2": edge, "edge": edge}
            self.lines.data = {name: floats(values) for name, values in columns.items()}


class CurrentSettingsMap(PhaseMap):
    """The phase map with a dot at Explore's current settings, and another at any pinned ones."""

    def __init__(self) -> None:
        super().__init__("Phase map: click it")
        self.model.stylesheets = [".bk-events { cursor: crosshair !important }"]
        for x, y, text, role in (
            (0.0012, 0.35, "ΔK picks 2", Role.WRONG),
            (0.07, 0.012, "picks 3", Role.RIGHT),
        ):
            words = models.ColumnDataSource({"x": [x], "y": [y], "text": [text]})
            self.regions.append(self.write(words, text_color=role, text_align="left", text_font_style="bold"))
        self.here, self.pinned = source("x", "y"), source("x", "y")
        self.draw(models.Scatter, self.pinned, size=11, fill_color=GREY, fill_alpha=0.6, line_color=None)
        dot = self.draw(
            models.Scatter, self.here, size=13, fill_color=Role.INK, line_color=Role.PAPER, line_width=2, overlay=True
        )
        self.tips(dot, [("you are here", "F_sub = @x{0.[0000]}, F_root = @y{0.[00000]}")])

    def show(self, here: tuple[float, float], pinned: tuple[float, float] | None, applies: bool) -> None:
        """Points are (F_sub, F_root). The regions are shaded only in the scenario that they describe."""
        self.here.data = {"x": [here[0]], "y": [here[1]]}
        self.pinned.data = {"x": [pinned[0]], "y": [pinned[1]]} if pinned else {"x": [], "y": []}
        self.title.text = "Phase map: click it" if applies else "The paper's phase map"
        for region in self.regions:
            region.visible = applies
