"""STRUCTURE's provisional estimates while its chains run: two plots of a fixed size, which are updated in place."""

from whichk.app.figures.bars import BarRow, BarsPlot
from whichk.app.figures.base import Plot
from whichk.app.figures.curve import CurvePlot
from whichk.app.figures.groups import Lineup, line_up
from whichk.app.pages.data_controls import piece
from whichk.app.server.components import Html
from whichk.core.analysis import Comparison
from whichk.core.data.genotypes import Genotypes


class Estimates:
    def __init__(self) -> None:
        self.bars, self.curve = BarsPlot("Ancestry so far"), CurvePlot("Mean ln P(D) so far", "ln P(D)")
        self.plots: dict[str, Plot] = {"bars": self.bars, "curve": self.curve}
        self.html = Html(piece("estimates"), self.plots)
        self._shown: tuple[Comparison, Genotypes | None] | None = None
        self._lineup: tuple[object, Lineup] | None = None

    def show(self, so_far: Comparison, data: Genotypes | None) -> None:
        """Draw the chains' estimates. The groups come from `data`, whose labels may be newer than the chains."""
        if self._shown == (so_far, data):
            return
        self._shown, runs, modes = (so_far, data), so_far.runs, so_far.modes
        groups = dict(zip(data.samples, data.labels, strict=True)) if data and data.labels else {}
        labels = [groups[name] for name in runs.samples] if groups.keys() >= set(runs.samples) else runs.labels
        individuals = (runs.samples, labels, list(modes))
        if (
            self._lineup is None or self._lineup[0] != individuals
        ):  # individuals keep their places as the estimates move
            self._lineup = individuals, line_up(runs.samples, labels, modes[min(modes, key=lambda k: abs(k - 3))][0].q)
        lineup = self._lineup[1]
        ks = [k for k in modes if k > 1] or list(modes)
        self.bars.show([BarRow(f"K = {k}", modes[k][0].q[lineup.order], range(k)) for k in ks], lineup)
        self.curve.show(so_far.selection.loglik, ks=(1, so_far.ks[-1]), replicates=runs.logliks, from_zero=False)
