"""Phase boundary: the paper's Figure 2, computed as you watch, for any criterion."""

import time
from collections.abc import Iterable
from functools import partial

from whichk.app.figures.base import Plot
from whichk.app.figures.scoreboard import Scoreboard
from whichk.app.figures.sweep import PlanePlot, RatioPlot, gather
from whichk.app.pages.base import Page, time_left
from whichk.app.pages.components import Html
from whichk.app.pages.form import Form
from whichk.app.reports.markup import button, plot_card, prose, slot
from whichk.app.reports.sweep import boundaries_html, headline, lead, scores_note
from whichk.app.server.jobs import Cache, Step
from whichk.app.server.link import to_text
from whichk.app.server.settings import PhaseSettings
from whichk.app.server.visit import Visit
from whichk.core.choose.scores import scoreboard, trends
from whichk.core.errors import InputError
from whichk.core.io.sweep_table import to_csv
from whichk.core.runtime.scheduler import BATCH, CORES, JobExecutor, working
from whichk.core.sweep import Design, Row, Setting, ratio_grid, sweep

REST = 0.5  # seconds that the controls must rest before a sweep starts
REDRAW = 0.8  # seconds between drawings while it runs
SHARE = 0.02  # the most of the server's thread that those drawings may take

SIDEBAR = f"""{{criterion}}{slot("buttons", "part-buttons")}{{sweep_n}}{{sweep_l}}{{replicates}}{{f_subs}}{{ratios}}
<details class="part-more"><summary>More</summary>{{ratio_min}}{{ratio_max}}{{sweep_cv}}{{sweep_seed}}</details>"""
MAIN = f"""<div class="phase">
<div class="top">{slot("verdict")}{slot("status")}</div>
<div class="panels">{plot_card("ratio", save=True)}{plot_card("plane", "part-plane", save=True)}
<div class="card part-boundaries"><h2>ΔK's boundaries, as {prose("F_root/F_sub")}</h2>{slot("table")}</div>
{plot_card("board", "board", save=True)}</div></div>"""

finished = Cache(20_000)  # rows, of about 600 bytes each


class Phase(Page):
    def __init__(self, visit: Visit) -> None:
        super().__init__(visit)
        self.settings = visit.phase
        self.design = Design()
        self.rows: list[Row] = []  # those on the screen, which are those of the CSV
        self._arrived: list[Row] = []  # a worker thread appends to it, and may do so once more after Stop
        self.total = 0
        self._redraw_at = self._began = 0.0
        self._known = 0

        self.ratio = RatioPlot(self.open).saveable("picks")
        self.plane = PlanePlot(self.open).saveable("plane")
        self.board = Scoreboard().saveable("scoreboard")
        self.verdict, self.table = Html(), Html()
        self.buttons = Html(listener=lambda message: self.act(message["action"]))
        self.sidebar = Form(self.settings, SIDEBAR, visit.notify, parts={"buttons": self.buttons})
        names = ("verdict", "status", "ratio", "plane", "table", "board")
        self.main = Html(MAIN, {name: getattr(self, name) for name in names})
        self.settings.param.watch(self.start, [name for name in self.settings.names() if name != "criterion"])
        self.settings.param.watch(self.draw, "criterion")
        self.start()

    def plots(self) -> Iterable[Plot]:
        return self.ratio, self.plane, self.board

    def start(self, *_: object) -> None:
        try:
            design = design_of(self.settings)
        except InputError as error:
            self.runner.stop()
            self.failed(str(error))
            return
        keys = [(setting, design.cv) for setting in design.settings()]
        self.design, self.total = design, len(keys)
        self._arrived = [row for row in map(finished.find, keys) if row]
        self._known, self._began = len(self._arrived), time.monotonic() + REST
        self.catch_up()
        self.show_buttons(running=True)
        self.say("Starting the sweep…", "working", 0)
        self.runner.request(
            Step(partial(_run, design, self._arrived), self.end, BATCH, REST * (len(self.rows) < self.total))
        )

    def act(self, action: str) -> None:
        if action == "run":
            self.start()
        elif action == "stop":
            self.runner.stop()
            self.end(None)
        elif action == "csv":
            self.visit.browser.download("sweep.csv", to_csv(self.rows).encode())

    def open(self, setting: Setting) -> None:
        values = dict(zip(("f_root", "f_sub", "n", "l", "seed"), map(to_text, setting), strict=True))
        self.visit.follow({"page": "explore", "curve": self.settings.criterion, **values}, afresh=True)

    def busy(self, stage: str, fraction: float) -> None:
        now = time.monotonic()
        if now < self._redraw_at or self.visit.view.page != "phase":
            return
        done = self.catch_up()
        text = f"{done:,} of {self.total:,} data sets" if done else f"Fitting {self.total:,} data sets…"
        text = stage if stage.startswith("Compiling") else text
        if done > self._known:
            left = (now - self._began) / (done - self._known) * (self.total - done)
            text += f", {time_left(left)}"
        self.say(text, "working", done / self.total)

    def failed(self, message: str) -> None:
        super().failed(message)
        self.catch_up()
        self.show_buttons(running=False)

    def end(self, _: object) -> None:
        done = self.catch_up()
        self.show_buttons(running=False)
        if done < self.total:
            self.say(f"Stopped at {done:,} of {self.total:,} data sets", "quick")
        else:
            self.say(f"All {done:,} data sets are fitted", "final")

    def show_buttons(self, running: bool) -> None:
        run = (
            button("Stop", "stop") if running else button("Continue", "run", "primary") * (len(self.rows) < self.total)
        )
        self.buttons.content = f'<div class="buttons">{run}{button("Download CSV", "csv")}</div>'

    def catch_up(self) -> int:
        """Show the rows that have arrived, and return their number."""
        self.rows = list(self._arrived)
        self.draw()
        return len(self.rows)

    def draw(self, *_: object) -> None:
        began = time.monotonic()
        design, rows, criterion = self.design, self.rows, self.settings.criterion
        size = (design.n_samples[0], design.n_snps[0])
        points, seen = gather(rows, criterion), trends(rows, criterion)
        self.ratio.show(design, size, criterion, points, seen)
        self.plane.show(design, size, criterion, points)
        self.board.show(scoreboard(rows), scores_note(design))
        self.table.content = boundaries_html(design, size, criterion, seen)
        words = f"{lead(design, rows, criterion)} Click a point to open it in Explore."
        if design.replicates > 1:
            words += " Pale points' replicates disagree."
        self.verdict.content = (
            f'<h1 class="verdict">{prose(headline(rows, criterion))}</h1><p class="lead">{prose(words)}</p>'
        )
        self._redraw_at = began + max(REDRAW, (time.monotonic() - began) / SHARE)


def design_of(s: PhaseSettings) -> Design:
    ratios = ratio_grid(s.ratios, s.ratio_min, s.ratio_max)
    return Design(s.f_subs, ratios, (s.sweep_n,), (s.sweep_l,), s.replicates, s.sweep_seed, cv=Design.cv * s.sweep_cv)


def _run(design: Design, rows: list[Row]) -> None:
    with working() as job:
        for row in sweep(design, JobExecutor(job), skip=[row.setting for row in rows], ahead=CORES):
            rows.append(finished.keep((row.setting, design.cv), row))
