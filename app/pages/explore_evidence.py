"""Explore's last row for the scenarios that have their own evidence to show, in place of the drift fit."""

from whichk.app.figures.base import Plot
from whichk.app.figures.distance import DistancePlot, distances
from whichk.app.figures.map_plot import MapPlot
from whichk.app.figures.residuals import ResidualPlot
from whichk.app.pages.explore_history import BARS_K, MixtureTests, on_f3, on_residuals
from whichk.app.pages.explore_landscape import MAPPED_K, Mapped
from whichk.app.pages.explore_result import Ancestry, Answer
from whichk.app.reports.markup import plot_card, prose
from whichk.app.server.components import Html
from whichk.app.server.visit import Visit
from whichk.core.simulation.scenario import LOOKS_MIXED

RESIDUAL_LIMIT = 0.1  # the same for every sample, so that the three histories can be compared by eye
MIXTURE = f"Is {LOOKS_MIXED} what its bars show?"
BREAK = "A break, or distance?"
WAITING = "The tests follow when the sliders rest."


class EvidenceRow:
    """The row of tests for the three histories, or of maps for a landscape.

    Its plots are made only when they are needed. A quick pass has no tests, so their last plot then stays, faded, and
    the row does not jump.
    """

    def __init__(self, visit: Visit) -> None:
        self.html, self._visit = Html(), visit
        self._tests: MixtureTests | None = None
        self.plots: dict[str, Plot] = {}

    def draw(self, result: Answer) -> None:
        if result.question.sample.is_a_history:
            self._show_mixture(result.ancestry)
        elif result.ancestry.mapped:
            self._show_landscape(result.ancestry.mapped)
        elif self.html.content:
            self._lay_out({}, "")

    def _show_mixture(self, ancestry: Ancestry) -> None:
        tests, heatmap = ancestry.mixture, self.plots.get("residuals")
        if tests and (tests is not self._tests or heatmap is None):
            self._tests, heatmap = tests, None
            if tests.residuals is not None:
                heatmap = ResidualPlot(BARS_K, tests.residuals, RESIDUAL_LIMIT, ancestry.lineup.of(tests.rows))
        self.html.flag(waiting=tests is None)
        sentences = [on_f3(tests), on_residuals(tests)] if tests else [WAITING]
        self._lay_out({"residuals": heatmap} if heatmap else {}, _card(MIXTURE, *sentences))

    def _show_landscape(self, mapped: Mapped) -> None:
        sites, pairs = self.plots.get("sites"), self.plots.get("distances")
        sites = sites if isinstance(sites, MapPlot) else MapPlot(degrees=False)
        sites.show(mapped.site_map, MAPPED_K)
        if mapped.geography:
            pairs = pairs if isinstance(pairs, DistancePlot) else DistancePlot()
            pairs.show(distances(mapped.geography, MAPPED_K))
        self.html.flag(waiting=mapped.geography is None)
        if pairs:
            self._lay_out({"sites": sites, "distances": pairs}, "")
        else:
            self._lay_out({"sites": sites}, _card(BREAK, WAITING))

    def _lay_out(self, plots: dict[str, Plot], words: str) -> None:
        for plot in set(plots.values()) - set(self.plots.values()):
            plot.restyle(dark=self._visit.browser.dark, large=self._visit.view.present)
        self.plots = plots
        cards = "".join(plot_card(name, f"{name} tight", save=True) for name in plots) + words
        self.html.fill(cards and f'<div class="row evidence">{cards}</div>', plots)


def _card(heading: str, *sentences: str) -> str:
    return f'<div class="card"><h2>{heading}</h2>{"".join(f"<p>{prose(each)}</p>" for each in sentences)}</div>'
