"""A sweep as words, a table and a report."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from whichk.app.figures.phase_map import BOUNDARIES, F_SUBS, boundary_ratios
from whichk.app.figures.scoreboard import Scoreboard
from whichk.app.figures.sweep import PlanePlot, RatioPlot, gather
from whichk.app.reports.base import View, card, write_report
from whichk.app.reports.markup import number, prose, table
from whichk.core.choose import CRITERIA
from whichk.core.choose.scores import Boundary, observed_boundaries, outcome, picks_of, scoreboard
from whichk.core.sweep import TRUE_K, Design, Row
from whichk.core.wording import counted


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


def boundaries_html(design: Design, size: tuple[int, int], criterion: str, seen: Sequence[Boundary]) -> str:
    observed = {each.f_sub: f"{each.ratio:.2f} ({each.low:.2f}–{each.high:.2f})" for each in seen}
    lines = []
    for f_sub in sorted(set(design.f_subs)):
        ratios = [float(np.interp(np.log(f_sub), np.log(F_SUBS), curve)) for curve in boundary_ratios(*size)]
        lines.append([f"{f_sub:g}", *(number(r if r > 0 else None, 2) for r in ratios), observed.get(f_sub, "–")])
    meanings = [(name, meaning) for name, (_, meaning) in BOUNDARIES.items()]
    meanings.append(
        ("observed", f"Where half of {CRITERIA[criterion].title}'s picks turn too low, with a 90 % interval.")
    )
    words = "".join(f"<li><b>{name}</b> — {prose(meaning)}</li>" for name, meaning in meanings)
    return (
        table(["F_sub", *BOUNDARIES, "observed" + f": {CRITERIA[criterion].title}" * (criterion != "delta")], lines)
        + f'<ul class="small plain">{words}</ul>'
    )


def write(design: Design, rows: Sequence[Row], criterion: str, folder: Path) -> None:
    view = View()
    view.headline(headline(rows, criterion), CRITERIA[criterion].assumes)
    board = Scoreboard()
    board.show(scoreboard(rows))
    scores = view.plot("scoreboard", board)
    for size in dict.fromkeys(itertools.product(design.n_samples, design.n_snps)):
        own = [row for row in rows if row.setting[2:4] == size]
        points, seen = gather(own, criterion), observed_boundaries(own, criterion)
        ratio, plane, tag = RatioPlot(), PlanePlot(), "N{}-L{}".format(*size)
        ratio.show(design, size, criterion, points, seen)
        plane.show(design, size, criterion, points)
        view.row(view.plot(f"picks-{tag}", ratio, height=27), view.plot(f"plane-{tag}", plane, height=27))
        title = "ΔK's boundaries as F_root/F_sub, at N = {:,} and L = {:,}".format(*size)
        view.row(card(title, boundaries_html(design, size, criterion, seen)), scores)
        scores = ""
    write_report(folder, "sweep", view, asdict(design))
