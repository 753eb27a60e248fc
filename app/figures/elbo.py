"""A drift fit's climb: how far the objective still is from where each stage of λ ends."""

import numpy as np
from bokeh import models

from whichk.app.figures.base import GREY, Plot, Role, floats, source
from whichk.core.drift import DriftFit

FLOOR = 0.01


class ElboPlot(Plot):
    def __init__(self) -> None:
        super().__init__("The ELBO's climb", log_y=True)
        self.axis(
            "below",
            "iteration",
            ticker=models.AdaptiveTicker(min_interval=1, num_minor_ticks=0, desired_num_ticks=4),
        )
        self.axis("left", "still to gain", grid=True, formatter=models.LogTickFormatter())
        self.steps, self.stages = source("x", "y", "elbo"), source("x", "y", "text")
        self.draw(models.VSpan, self.stages, x="x", line_color=GREY, line_dash="dotted")
        self.write(self.stages, text_align="left", text_baseline="top", x_offset=4)
        line = self.draw(models.Line, self.steps, line_color=Role.INK, line_width=2)
        self.tips(line, [("iteration", "@x{0}"), ("ELBO", "@elbo{0,0.0}")], mode="vline")

    def show(self, fit: DriftFit) -> None:
        gap = np.concatenate([stage[-1] - stage for stage in np.split(fit.trace, fit.stage_starts[1:])]).clip(FLOOR)
        count, top = len(gap), max(gap.max(), 1) * 100
        self.steps.data = {"x": floats(np.arange(1, count + 1)), "y": floats(gap), "elbo": fit.trace}
        # A short stage's label would run into the next one's, so they take turns in height.
        heights = [top / (top / FLOOR) ** (0.14 * i) for i in range(len(fit.penalties))]
        labels = [f"λ = {penalty:g}" for penalty in fit.penalties]
        self.stages.data = {"x": [start + 1 for start in fit.stage_starts], "y": heights, "text": labels}
        self.span((0.8, max(count, 2) * 1.35), (FLOOR / 2, top))
