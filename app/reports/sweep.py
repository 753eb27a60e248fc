"""A sweep's panels, for the page and for the report."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from whichk.app.figures.base import Plot
from whichk.app.figures.power import PowerPlot
from whichk.app.figures.scoreboard import Scoreboard
from whichk.app.figures.share_map import ShareMap
from whichk.app.figures.sweep import PlanePlot, RatioPlot
from whichk.app.reports import sweep_words as words
from whichk.app.reports.base import View, render, write_report
from whichk.core.sweep import Design, Row, Setting
from whichk.core.sweep.axes import AXES
from whichk.core.sweep.design import POWER_AXES
from whichk.core.sweep.rows import checked_criterion, titles, true_k
from whichk.core.sweep.scores import MapScores, map_scores, outcomes, scoreboard

MAX_F_SUBS = 6  # the most values of F_sub that Figure 2A has room for

# Called with a data set's setting when the user clicks on its mark.
Opened = Callable[[Setting], None] | None


class Words(NamedTuple):
    """The text beside a map's plots."""

    headline: str
    title: str  # of the table
    table: str  # as HTML


class Panels:
    """The plots of one map. They are built once, and `show` updates them with new scores."""

    def __init__(self, design: Design, opened: Opened = None) -> None:
        self.map = ShareMap(opened)
        self.plots: dict[str, Plot] = {"map": self.map}

    def show(self, scores: MapScores) -> Words:
        self.map.show(scores, words.map_note(scores))
        return Words(
            finding(scores), f"Boundaries along {AXES[scores.design.axes[0]].label}", words.map_boundaries_html(scores)
        )


class PaperPanels(Panels):
    """The two panels of the paper's Figure 2."""

    def __init__(self, design: Design, opened: Opened = None) -> None:
        self.ratio, self.plane = RatioPlot(opened), PlanePlot(opened)
        self.plots = {"picks": self.ratio, "plane": self.plane}

    def show(self, scores: MapScores) -> Words:
        note = words.map_note(scores)
        self.ratio.show(scores, note)
        self.plane.show(scores, note)
        return Words(finding(scores), "ΔK's boundaries, as F_root/F_sub", words.boundaries_html(scores))


class PowerPanels(Panels):
    """The loci that each criterion needs, beside the map of L against N."""

    def __init__(self, design: Design, opened: Opened = None) -> None:
        self.power, self.map = PowerPlot(titles(design)), ShareMap(opened)
        self.plots = {"power": self.power, "map": self.map}

    def show(self, scores: MapScores) -> Words:
        design, note = scores.design, words.map_note(scores)
        needs = {name: scores.of(name).needs for name in criteria_with_picks(design, scores.rows)}
        self.map.show(scores, note)
        self.power.show(design, needs, scores.criterion, note)
        return Words(finding(scores), "The L that each criterion needs", words.power_html(design, needs))


def finding(scores: MapScores) -> str:
    """A map's headline."""
    if panels_for(scores.design) is PowerPanels:
        return words.power_headline(scores)
    return words.headline(scores.rows, scores.criterion, scores.design)


def summary(design: Design, rows: Sequence[Row], criterion: str) -> str:
    """A whole sweep's headline, for the report and the terminal."""
    maps = map_scores(design, rows, criterion)
    return finding(maps[0]) if len(maps) == 1 else words.headline(rows, criterion, design)


def panels_for(design: Design, as_map: bool = False) -> type[Panels]:
    """The kind of plots that suits a sweep. `as_map` asks for a plain map in place of the paper's Figure 2."""
    if design.axes == POWER_AXES and true_k(design.scenario) and not design.adaptive:
        return PowerPanels
    return PaperPanels if design.is_papers and len(design.f_subs) <= MAX_F_SUBS and not as_map else Panels


def criteria_with_picks(design: Design, rows: Sequence[Row]) -> list[str]:
    """The criteria that have a pick in at least one data set."""
    return [name for name in titles(design) if any(row.picks.get(name) for row in rows)]


def show_scores(board: Scoreboard, design: Design, rows: Sequence[Row]) -> None:
    """Draw how often each criterion is right, too low and too high."""
    scores = {titles(design)[name]: counts for name, counts in scoreboard(rows, titles(design)).items()}
    board.show(scores, outcomes(true_k(design.scenario)), words.scores_note(design, rows))


def show_small(plot: ShareMap, scores: MapScores) -> None:
    """Draw one of the small maps that stand side by side, one for each criterion."""
    plot.show(scores, words.map_note(scores, small=True))


def write(design: Design, rows: Sequence[Row], criterion: str, folder: Path, side_by_side: bool = False) -> None:
    write_report(folder, "sweep", show(design, rows, criterion, side_by_side), asdict(design))


def show(design: Design, rows: Sequence[Row], criterion: str, side_by_side: bool = False) -> View:
    """The report's view of a sweep, with a map for each combination of the settings that are not its axes."""
    criterion, board, sections = checked_criterion(design, criterion), Scoreboard(), []
    show_scores(board, design, rows)
    plots: dict[str, Plot] = {"scoreboard": board}
    for scores in map_scores(design, rows, criterion):
        panels, fixed = panels_for(design)(design), scores.held
        _, title, table = panels.show(scores)
        distinguishing = [
            name for name in fixed if len(design.values(name)) > 1 or (design.is_papers and AXES[name].whole)
        ]
        tag = "".join(f"-{AXES[name].label if AXES[name].whole else name}{fixed[name]:.10g}" for name in distinguishing)
        large, small = {name + tag: plot for name, plot in panels.plots.items()}, {}
        for name in criteria_with_picks(design, scores.rows) * side_by_side:
            small[f"map-{name}{tag}"] = plot = ShareMap(small=True)
            show_small(plot, scores.of(name))
        plots |= large | small
        sections.append(
            {
                "large": large,
                "small": small,
                "title": f"{title}, at {words.fixed_settings_note(design, fixed)}",
                "table": table,
            }
        )
    headline, lead = summary(design, rows, criterion), words.lead(design, rows, criterion)
    return render("sweep.html", plots, sections=sections, summary=headline, lead=lead)
