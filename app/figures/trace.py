"""Δ(2) and Δ(3) as F_root sweeps across the boundary: ΔK picks whichever is on top."""

import itertools
from collections.abc import Sequence

from bokeh import models

from whichk.app.figures.base import Plot, Role, source


class TracePlot(Plot):
    def __init__(self) -> None:
        super().__init__("Δ(2) and Δ(3) as F_root grows", log_x=True)
        self.axis("below", "F_root / F_sub", ticker=models.FixedTicker(ticks=[0.1, 0.2, 0.5, 1, 2, 5]))
        self.axis("left", "Δ(K)", grid=True)
        self.points, self.crossing = source("x", "two", "three"), source("x", "y", "text")
        self.draw(models.VSpan, self.crossing, x="x", line_color=Role.MUTED, line_dash="dotted")
        self.write(self.crossing, text_align="right", x_offset=-5, text_color=Role.INK)
        two = self.draw(models.Line, self.points, y="two", line_color=Role.WRONG, line_width=2.5)
        three = self.draw(
            models.Line, self.points, y="three", line_color=Role.RIGHT, line_width=2.5, line_dash="dashed"
        )
        self.key("Δ(2)", two, location="top_left", margin=4)
        self.key("Δ(3)", three)
        self.tips(two, [("ratio", "@x{0.00}"), ("Δ(2)", "@two{0,0}"), ("Δ(3)", "@three{0,0}")], mode="vline")

    def show(self, points: Sequence[tuple[float, float, float]], ratios: tuple[float, float]) -> None:
        """Points are (ratio, Δ(2), Δ(3))."""
        self.points.data = {name: [point[i] for point in points] for i, name in enumerate(("x", "two", "three"))}
        top = 1.2 * max((max(point[1:]) for point in points), default=0) or 1
        self.span(ratios, (0, top))
        crossings = [
            x0 + (x1 - x0) * (b0 - a0) / (b0 - a0 + a1 - b1)
            for (x0, a0, b0), (x1, a1, b1) in itertools.pairwise(points)
            if a0 < b0 and a1 >= b1
        ]
        # Curves that cross again and again are noise, and have no crossing worth naming.
        crossings = crossings[:1] if len(crossings) == 1 and points[0][1] < points[0][2] else []
        texts = [f"they cross at {x:.2f}" for x in crossings]
        self.crossing.data = {"x": crossings, "y": [0.72 * top] * len(texts), "text": texts}
