"""A sweep as words, a table and a report."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from whichk.app.figures.base import Plot
from whichk.app.figures.phase_map import BOUNDARIES, F_SUBS, boundary_ratios
from whichk.app.figures.scoreboard import Scoreboard
from whichk.app.figures.sweep import PlanePlot, RatioPlot, gather, sizes
from whichk.app.reports.base import View, render, write_report
from whichk.app.reports.markup import number, templates
from whichk.core.choose import CRITERIA
from whichk.core.choose.scores import Trend, outcome, picks_of, scoreboard, trends
from whichk.core.sweep import TRUE_K, Design, Row
from whichk.core.sweep_design import F_ROOT_RANGE
from whichk.core.wording import counted, joined


def headline(rows: Sequence[Row], criterion: str) -> str:
    title, counts = CRITERIA[criterion].title, Counter(outcome(pick) for _, pick in picks_of(rows, criterion))
    applied, silent = counts.total(), counts["no pick"]
    if not rows:
        return f"How often does {title} find the true K = {TRUE_K}?"
    if not applied:
        return f"{title} is absent: it was applied to no data set of this sweep."
    absent = f" It was not applied to {len(rows) - applied:,} more." if applied < len(rows) else ""
    if silent == applied:
        return f"{title} gives no pick in {counted(applied, 'data set')}.{absent}"
    rest = f", and gives no pick in {silent:,}" if silent else ""
    return (
        f"{title} finds the true K = {TRUE_K} in {counts['right']:,} of {counted(applied, 'data set')}{rest}.{absent}"
    )


def why_no_pick(rows: Sequence[Row], criterion: str) -> str:
    """The criterion's own reason, where it never has a pick and the reason is always the same."""
    reasons = {row.reasons[criterion] for row in rows if criterion in row.reasons}
    return reasons.pop() if len(reasons) == 1 and not any(pick for _, pick in picks_of(rows, criterion)) else ""


def left_out(design: Design) -> str:
    if not (points := design.left_out()):
        return ""
    f_subs = joined([f"{f_sub:g}" for f_sub in sorted({f_sub for _, f_sub in points})])
    verb = "is" if len(points) == 1 else "are"
    return (
        f"{counted(len(points), 'point')} of the grid, at F_sub = {f_subs}, {verb} left out: "
        f"F_root would lie outside {F_ROOT_RANGE[0]:g}–{F_ROOT_RANGE[1]:g}."
    )


def observed(trend: Trend | None) -> str:
    if trend is None:
        return "–"
    if found := trend.boundary:
        return f"{found.ratio:.2f} ({found.low:.2f}–{found.high:.2f})"
    if trend.kind == "no turn":
        return f"no clear turn ({trend.too_low:,} of {trend.picks:,} too low)"
    return f"{trend.kind} too low"


def boundaries_html(design: Design, size: tuple[int, int], criterion: str, seen: Sequence[Trend]) -> str:
    title, by_f_sub = CRITERIA[criterion].title, {trend.f_sub: trend for trend in seen}
    lines = []
    for f_sub in sorted(set(design.f_subs)):
        ratios = [float(np.interp(np.log(f_sub), np.log(F_SUBS), curve)) for curve in boundary_ratios(*size)]
        lines.append([f"{f_sub:g}", *(number(r if r > 0 else None, 2) for r in ratios), observed(by_f_sub.get(f_sub))])
    meanings = {name: meaning for name, (_, meaning) in BOUNDARIES.items()}
    meanings["observed"] = (
        f"Where half of {title}'s picks turn too low, with a 90 % interval, if a turn explains them better than "
        "a flat rate."
    )
    header = ["F_sub", *BOUNDARIES, "observed" if criterion == "delta" else f"observed: {title}"]
    return templates.get_template("boundaries.html").render(header=header, lines=lines, meanings=meanings)


def scores_note(design: Design) -> str:
    n, n_snps = (" / ".join(f"{each:,}" for each in dict.fromkeys(of)) for of in (design.n_samples, design.n_snps))
    return f"N = {n}, L = {n_snps}"


def lead(design: Design, rows: Sequence[Row], criterion: str) -> str:
    return " ".join(filter(None, [why_no_pick(rows, criterion) or CRITERIA[criterion].assumes, left_out(design)]))


def write(design: Design, rows: Sequence[Row], criterion: str, folder: Path) -> None:
    write_report(folder, "sweep", show(design, rows, criterion), asdict(design))


def show(design: Design, rows: Sequence[Row], criterion: str) -> View:
    board, panels = Scoreboard(), []
    board.show(scoreboard(rows), scores_note(design))
    plots: dict[str, Plot] = {"scoreboard": board}
    for size in dict.fromkeys(itertools.product(design.n_samples, design.n_snps)):
        own = [row for row in rows if row.setting[2:4] == size]
        points, seen = gather(own, criterion), trends(own, criterion)
        ratio, plane, tag = RatioPlot(), PlanePlot(), "N{}-L{}".format(*size)
        ratio.show(design, size, criterion, points, seen)
        plane.show(design, size, criterion, points)
        plots |= {f"picks-{tag}": ratio, f"plane-{tag}": plane}
        panels.append({"tag": tag, "sizes": sizes(size), "boundaries": boundaries_html(design, size, criterion, seen)})
    words = {"summary": headline(rows, criterion), "lead": lead(design, rows, criterion)}
    return render("sweep.html", plots, panels=panels, **words)
