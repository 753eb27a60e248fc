"""The main area of the Your data page: what was read, the running fit or the result, and the figure's panel."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from html import escape
from typing import Any

from whichk.app.figures.bars import BarsPlot
from whichk.app.figures.base import Plot
from whichk.app.figures.tree import Tree
from whichk.app.pages import data_words as words
from whichk.app.pages.data_controls import piece
from whichk.app.pages.data_estimates import Estimates
from whichk.app.pages.data_questions import finer_fits, questions
from whichk.app.pages.data_state import Workspace
from whichk.app.pages.data_work import FitRequest, Outcome, RunningFit, State
from whichk.app.pages.figure_panel import FigurePanel
from whichk.app.pages.likeness import likeness
from whichk.app.reports import analysis, check_words, results, stand_ins
from whichk.app.reports.base import View
from whichk.app.reports.legend import on_screen
from whichk.app.reports.markup import slot
from whichk.app.server.components import Html
from whichk.app.server.jobs import Runner, Step
from whichk.app.server.visit import Visit
from whichk.core.analysis import Analysis
from whichk.core.analysis.figure import FigureChoices
from whichk.core.analysis.store import Result
from whichk.core.runtime.scheduler import REFINING


@dataclass(eq=False)
class LiveBars:
    """The bar plot of a running fit, which is shown until the fit's result replaces it."""

    running_fit: RunningFit
    bars: BarsPlot
    drawn: object = None  # the cohort, the number of Ks, ΔK's pick and the note, as they were last drawn


class Body:
    def __init__(
        self,
        visit: Visit,
        workspace: Workspace,
        listener: Callable[[dict[str, Any]], None],
        restyle: Callable[[], None],
    ) -> None:
        """`listener` is called for the buttons inside a result. `restyle` gives new plots the page's theme."""
        self.workspace, self.restyle = workspace, restyle
        self.shown: Outcome | None = None
        self.view: View | None = None  # the layout of the result on show
        self.live_bars: LiveBars | None = None
        self.estimates: Estimates | None = None
        self.ticked: set[int] = set()  # the groups ticked for a nested fit, by their indices in the data
        self.lost_connection = visit.lost_data
        self.is_slow = False  # whether the latest fit has run for long enough to show its partial results
        self._view_choices: object = None  # the figure's choices with which `view` was laid out
        self._redrawing = Runner(visit.loop, visit.paint, lambda *_: None, visit.notify)
        self.figure = FigurePanel(visit, self.follow_figure)
        self.upcoming, self.earlier, self.body, self.live = Html(), Html(), Html(listener=listener), Html()

    def parts(self) -> dict[str, Html]:
        """The parts of the main area by their slots' names, from top to bottom."""
        parts = {"upcoming": self.upcoming, "earlier": self.earlier, "body": self.body, "live": self.live}
        return parts | {"figure": self.figure.html}

    def plots(self) -> Iterable[Plot]:
        parts = (self.shown and self.view, self.estimates)
        plots = [plot for part in parts if part for plot in part.plots.values()]
        return [*plots, self.live_bars.bars] if self.live_bars else plots

    def trees(self) -> dict[str, Tree]:
        return self.view.trees if self.shown and self.view else {}

    def close(self) -> None:
        self.figure.close()
        self._redrawing.stop()
        self.shown = self.view = self.live_bars = self.estimates = None

    def answer_above(self) -> Analysis | None:
        """The running analysis, if its answer should stand alone above an earlier result, without bars."""
        workspace = self.workspace
        worth_showing = self.is_slow or State.FITTING not in workspace.tasks
        running_fit = workspace.running_fit
        return running_fit.to_show() if running_fit and worth_showing and words.previews(workspace) else None

    def show_upcoming(self) -> None:
        """Fill the area above any earlier result: with the card "What was read", or an answer without bars."""
        workspace, cohort = self.workspace, self.workspace.cohort
        if self.live_bars:
            self.upcoming.content = ""
        elif so_far := self.answer_above():
            self.upcoming.content = f'<div class="stack upcoming">{analysis.answer_alone(so_far)}</div>'
        elif cohort and words.previews(workspace):
            title = f"What was read of {cohort.source.name}"
            kind = "upcoming" if workspace.outcome else "upcoming understood"
            self.upcoming.content = piece("upcoming", title, check_words.what_was_read(cohort), cohort.notes, kind)
        elif workspace.state is not State.CHECKING:  # the card stays while filters run, so that nothing jumps
            self.upcoming.content = ""
        is_below = self.upcoming.content or workspace.state is State.FAILED
        caption = words.earlier(workspace) if is_below and not self.live_bars else ""
        self.earlier.content = caption and f'<p class="earlier">{escape(caption)}</p>'

    def show_estimates(self) -> None:
        """Fill the area below a running fit with the provisional estimates of STRUCTURE's chains."""
        workspace = self.workspace
        if workspace.estimates and self.live_bars:
            if self.estimates is None:
                self.estimates = Estimates()
                self.restyle()
                self.live.fill(slot("estimates"), {"estimates": self.estimates.html})
            self.estimates.show(workspace.estimates[1], workspace.genotypes)
        elif self.estimates:
            self.estimates = None
            self.live.fill("", {})

    def show_result(self) -> None:
        """Show the running fit, or else the result. While a result is being laid out anew, the page stays as it is."""
        outcome, before, live = self.workspace.outcome, self.shown, self.live_bars
        if self.show_running_fit():
            return
        if outcome and State.LABELLING in self.workspace.tasks and (live or not outcome.laid_out):
            return
        self.shown, self.live_bars = outcome, None
        if outcome is not before or live:
            self.figure.show(*(outcome.result, outcome.figure_keys) if outcome else ())
        if outcome is None:
            self.view = None
            if (content := "" if self.workspace.data else piece("welcome", self.lost_connection)) != self.body.content:
                self.body.fill(content, {})
        elif outcome is not before:
            if live and live.running_fit.request == outcome.request and isinstance(outcome.result, Analysis):
                analysis.feed(live.bars, outcome.result)  # a new plot would be blank for a moment
                outcome.view.plots["ancestry"] = live.bars
            self.show_view(outcome, outcome.result.figure, outcome.view)

    def show_view(self, outcome: Outcome, choices: FigureChoices, view: View) -> None:
        if outcome is self.shown:
            self.view, self._view_choices, self.ticked = view, on_screen(choices), set()
            self.fill_body(view, outcome.request)

    def follow_figure(self, result: Result, choices: FigureChoices) -> None:
        """Lay the result out again if the printed figure's order, names, outgroup or intervals have changed."""
        outcome = self.shown
        if outcome and outcome.result is result and on_screen(choices) != self._view_choices:
            compute = partial(lay_out, replace(result, figure=choices), outcome.request)
            self._redrawing.request(Step(compute, partial(self.show_view, outcome, choices), REFINING))
        else:
            self._redrawing.stop()

    def show_running_fit(self) -> bool:
        """Show the running fit if it is worth showing, and return whether it is.

        A running fit replaces a result of the same data only once it has reached the K to look at, and has come further
        than any stopped fit with the same settings.
        """
        running_fit, outcome, live = self.workspace.running_fit, self.workspace.outcome, self.live_bars
        if not (running_fit and self.is_slow and State.FITTING in self.workspace.tasks):
            return False
        if not (so_far := running_fit.to_show()):
            return False
        note = stand_ins.while_running(so_far)
        same_data = outcome and outcome.request.key is running_fit.request.key
        if (
            outcome
            and same_data
            and (so_far.awaited_k not in so_far.fits or outcome.reaches(so_far, running_fit.request))
        ):
            return False
        if not (live and live.running_fit is running_fit):
            live = self.live_bars = LiveBars(running_fit, BarsPlot())
            self.shown = None
            self.figure.html.flag(**{"no-figure": True})
        if live.drawn != (now := (so_far.cohort, len(so_far.fits), so_far.selection.delta_k, note)):
            live.drawn = now
            self.fill_body(analysis.so_far(so_far, live.bars, note), running_fit.request)
        return True

    def fill_body(self, view: View, request: FitRequest) -> None:
        """Show a layout. The browser keeps the user's chosen K for as long as the request stays the same."""
        self.restyle()
        kind = "stack running" if self.live_bars else "stack"
        self.body.fill(f'<div class="{kind}" data-of="{hash(request)}">{view.html}</div>', view.plots)


def lay_out(result: Result, request: FitRequest) -> View:
    """A result's view for this page, which adds the buttons for nested fits and the link to Explore."""
    if not isinstance(result, Analysis):
        return results.show(result)
    refittable = request.options is not None
    finer = finer_fits(result) if refittable else ""
    return analysis.show(result, likeness(result), questions(result, refittable=refittable), finer)
