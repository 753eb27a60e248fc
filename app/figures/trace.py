"""Every Δ(K) as F_root sweeps across the boundary: ΔK picks whichever is on top."""

from collections.abc import Mapping
from itertools import pairwise

from bokeh import models

from whichk.app.figures.base import GREY, Plot, Role, source

Trail = Mapping[float, Mapping[int, float]]  # each ratio's Δ(K), in rising order of the ratios


def crossing(trail: Trail) -> float | None:
    """The ratio at which one Δ(K) overtakes another. Curves that cross again and again are noise, and have none."""
    crossings = []
    for (x0, before), (x1, after) in pairwise(trail.items()):
        old, new = max(before, key=before.__getitem__), max(after, key=after.__getitem__)
        if old != new:
            lead = before[old] - before[new]
            crossings.append(x0 + (x1 - x0) * lead / (lead + after[new] - after[old]))
    return crossings[0] if len(crossings) == 1 else None


class TracePlot(Plot):
    def __init__(self) -> None:
        super().__init__("Δ(K) as F_root grows", log_x=True)
        self.axis("below", "F_root / F_sub", ticks=dict.fromkeys([0.1, 0.2, 0.5, 1, 2, 5]))
        self.axis("left", "Δ(K)", grid=True)
        self.rest, self.crossing = source("xs", "ys"), source("x", "y", "text", "align", "offset")
        self.draw(
            models.Segment, self.crossing, x0="x", y0=0, x1="x", y1="y", line_color=Role.MUTED, line_dash="dotted"
        )
        faint = self.draw(models.MultiLine, self.rest, xs="xs", ys="ys", line_color=GREY)
        self.lines = []  # two wrong Ks, and the true one
        for role, dash in ((Role.WRONG, "solid"), (Role.WRONG, "dotted"), (Role.RIGHT, "dashed")):
            data = source("x", "y", "k")
            line = self.draw(models.Line, data, line_color=role, line_width=2.5, line_dash=dash)
            self.lines.append((data, self.key("", line, location="top_left", margin=4)))
            self.tips(line, [("ratio", "@x{0.00}"), ("K", "@k"), ("Δ(K)", "@y{0,0}")])
        self.rest_key = self.key("rest", faint)
        self.write(self.crossing, text_align={"field": "align"}, x_offset="offset", text_color=Role.INK)

    def show(self, trail: Trail, ratios: tuple[float, float], true_k: int) -> None:
        """Draw each Δ(K). The legend names Δ(2), Δ(3) and that of the true K, and the rest are grey."""
        curves = {k: [deltas[k] for deltas in trail.values()] for k in next(iter(trail.values()), ())}
        top = 1.4 * max(map(max, curves.values()), default=0) or 1
        self.span(ratios, (0, top))
        named = (2, 0 if true_k == 3 else 3, true_k)
        for k, (data, key) in zip(named, self.lines, strict=True):
            ys = curves.pop(k, [])
            data.data = {"x": list(trail) if ys else [], "y": ys, "k": [k] * len(ys)}
            key.label, key.visible = f"Δ({k})", bool(ys)
        self.rest.data = {"xs": [list(trail)] * len(curves), "ys": list(curves.values())}
        self.rest_key.visible = bool(curves)
        xs = [x] if (x := crossing(trail)) else []
        sides = [1 if x * x < ratios[0] * ratios[1] else -1 for x in xs]  # towards the middle of the log axis
        self.crossing.data = {
            "x": xs,
            "y": [0.79 * top] * len(xs),  # above every curve, and below the key
            "text": [f"they cross at {x:.2f}" for x in xs],
            "align": ["left" if side > 0 else "right" for side in sides],
            "offset": [5 * side for side in sides],
        }
