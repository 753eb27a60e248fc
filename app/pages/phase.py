"""Phase boundary: the paper's Figure 2, or a map over any two settings, computed as you watch."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from functools import partial
from typing import Any

from whichk.app.figures.base import Plot
from whichk.app.figures.scoreboard import Scoreboard
from whichk.app.figures.share_map import ShareMap
from whichk.app.pages.base import Page
from whichk.app.pages.form import Form
from whichk.app.reports.markup import button, plot_card, prose, slot
from whichk.app.reports.sweep import (
    Panels,
    PaperPanels,
    PowerPanels,
    criteria_with_picks,
    panels_for,
    show_scores,
    show_small,
)
from whichk.app.reports.sweep_words import lead
from whichk.app.server.components import Html
from whichk.app.server.jobs import Cache, Step
from whichk.app.server.link import to_text
from whichk.app.server.visit import Visit
from whichk.core.choose import CRITERIA
from whichk.core.errors import InputError
from whichk.core.runtime.scheduler import BATCH, CORES, JobExecutor, working
from whichk.core.sweep import Design, Row, Setting, sweep
from whichk.core.sweep.rows import titles
from whichk.core.sweep.scores import map_scores
from whichk.core.sweep.table import to_csv
from whichk.core.wording import duration

DEBOUNCE = 0.5  # seconds without a change of the controls before a sweep starts
REDRAW = 0.8  # the fewest seconds between two redraws of a running sweep
MAX_DRAWING_SHARE = 0.02  # the largest share of the server thread's time that redrawing may take

SIDEBAR = f"""{{view}}{slot("criteria")}{slot("buttons", "part-buttons")}{{x_axis}}{{y_axis}}
{{sweep_f_root}}{{sweep_f_sub}}{{sweep_n}}{{sweep_l}}{{sweep_loci}}{{replicates}}{{per_cell}}{{f_subs}}{{ratios}}
{{side_by_side}}{{adaptive}}
<details class="part-sample"><summary>Sample and model</summary>{{sweep_scenario}}{{sweep_mix}}{{sweep_markers}}
{{sweep_model}}{{sweep_linkage}}{{sweep_relatives}}{{sweep_missing}}{{sweep_ploidy}}</details>
<details class="part-more"><summary>More</summary>{{ratio_min}}{{ratio_max}}{{x_range}}{{y_range}}{{points}}
{{sweep_kmax}}{{sweep_restarts}}{{sweep_cv}}{{sweep_chains}}{{sweep_burnin}}{{sweep_steps}}{{sweep_seed}}</details>"""
SLOTS = {"picks": "ratio"}  # where a plot's slot has another name than its file
IN_EXPLORE = {"n_samples": "n", "n_snps": "l"}  # the settings that have other names in Explore's links

finished_rows = Cache(20_000)  # shared by all visitors; a row takes about 600 bytes


class Phase(Page):
    def __init__(self, visit: Visit) -> None:
        super().__init__(visit)
        self.settings = visit.phase
        self.design = Design()
        self.rows: list[Row] = []  # the rows on the screen, which Download CSV also gives
        self._arrived: list[Row] = []  # a worker thread appends to it, and may do so once more after Stop
        self.total = 0
        self._redraw_at = self._began = 0.0
        self._n_cached = 0

        self._layout: object = None
        self.panels: Panels
        self.board: Scoreboard
        self.small: dict[str, ShareMap] = {}
        self.main, self.verdict, self.table, self.maps = Html(), Html(), Html(), Html()
        self.buttons = Html(listener=lambda message: self.act(message["action"]))
        self.criteria = Form(self.settings, "{criterion}", visit.notify)  # redrawn when the model changes
        parts = {"buttons": self.buttons, "criteria": self.criteria}
        self.sidebar = Form(self.settings, SIDEBAR, visit.notify, parts=parts)
        self.settings.param.watch(self.changed, self.settings.names())
        self.start()

    def plots(self) -> Iterable[Plot]:
        return *self.panels.plots.values(), self.board, *self.small.values()

    @property
    def criterion(self) -> str:
        """The criterion to draw. If the last settings were refused, the sweep on screen may lack the chosen one."""
        name = self.design.criterion(self.settings.criterion)
        return name if name in titles(self.design) else "delta"

    def changed(self, *events: Any) -> None:
        redrawing_only = {"side_by_side"} if self.design.adaptive else {"side_by_side", "criterion"}
        if {event.name for event in events} <= redrawing_only:
            self.draw()
        else:
            self.start()

    def start(self) -> None:
        used = self.settings.in_use()
        self.sidebar.classes = " ".join(f"no-{name}" for name in self.settings.names() if name not in used)
        self.criteria.redraw()
        try:
            design = self.settings.design()
        except InputError as error:
            self.runner.stop()
            self.failed(str(error))
            return
        self.design, self.total = design, design.most
        known = [] if design.adaptive else [finished_rows.find((each, *design.fitting)) for each in design.settings()]
        self._arrived = list(filter(None, known))
        self._n_cached, self._began = len(self._arrived), time.monotonic() + DEBOUNCE
        self.catch_up()
        self.show_buttons(running=True)
        self.say("Starting the sweep…", "working", 0)
        self.runner.request(
            Step(partial(_run, design, self._arrived), self.end, BATCH, DEBOUNCE * (len(self.rows) < self.total))
        )

    def act(self, action: str) -> None:
        if action == "run":
            self.start()
        elif action == "stop":
            self.runner.stop()
            self.end(False)
        elif action == "csv":
            self.visit.browser.download("sweep.csv", to_csv(self.rows, self.design).encode())

    def open(self, setting: Setting) -> None:
        """Open one of the sweep's data sets in Explore."""
        design, values = self.design, {"page": "explore"}
        fitting = {"model": design.model, "kmax": design.kmax, "restarts": design.restarts}
        usual = Setting._field_defaults | {name: getattr(Design, name) for name in fitting}
        for name, value in (setting._asdict() | fitting).items():
            if value != usual.get(name):
                values[IN_EXPLORE.get(name, name)] = to_text(value)
        curve = self.criterion if self.criterion in CRITERIA else "delta"
        if design.sampler and self.criterion == "delta":
            curve = "bend"  # in Explore, "delta" is the model's own ΔK
        self.visit.follow(values | {"curve": curve}, afresh=True)

    @property
    def counted(self) -> str:
        """The sweep's size in words, such as "120 data sets"."""
        return f"{'at most ' * self.design.adaptive}{self.total:,} data sets"

    def busy(self, stage: str, fraction: float) -> None:
        now = time.monotonic()
        if now < self._redraw_at or self.visit.view.page != "phase":
            return
        done = self.catch_up()
        text = f"{done:,} of {self.counted}" if done else f"Fitting {self.counted}…"
        text = stage if stage.startswith("Compiling") else text
        if done > self._n_cached:
            left = (now - self._began) / (done - self._n_cached) * (self.total - done)
            text += f", about {duration(left)} left"
        self.say(text, "working", done / self.total)

    def failed(self, message: str) -> None:
        super().failed(message)
        self.catch_up()
        self.show_buttons(running=False)

    def end(self, is_complete: bool) -> None:
        done = self.catch_up()
        self.total = done if is_complete else self.total
        self.show_buttons(running=False)
        if done < self.total:
            self.say(f"Stopped at {done:,} of {self.counted}", "quick")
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

    def lay_out(self) -> None:
        """Rebuild the plots if the kind of sweep or its model has changed."""
        kind = panels_for(self.design, as_map=self.settings.view != "paper")
        if self._layout == (kind, self.design.model):
            return
        self._layout, self.panels, self.board = (kind, self.design.model), kind(self.design, self.open), Scoreboard()
        plots = {SLOTS.get(name, name): plot.saveable(name) for name, plot in self.panels.plots.items()}
        cards = [plot_card(name, "part-plane" * (name == "plane"), save=True) for name in plots]
        wide = kind is PowerPanels or bool(self.design.sampler)  # its table has a column for each criterion
        cards.append(plot_card("board", "board", save=True))
        table = f'<div class="card part-boundaries {"wide" * wide}">{slot("table")}</div>'
        cards.insert(2 if wide else -1, table)
        self.restyle()
        self.main.fill(
            f"""<div class="phase"><div class="top">{slot("verdict")}{slot("status")}</div>{slot("maps")}
            <div class="panels">{"".join(cards)}</div></div>""",
            {name: getattr(self, name) for name in ("verdict", "status", "maps", "table")}
            | plots
            | {"board": self.board.saveable("scoreboard")},
        )

    def lay_out_maps(self, names: list[str]) -> None:
        if names != list(self.small):
            self.small = {name: ShareMap(self.open, small=True).saveable(f"map-{name}") for name in names}
            self.restyle()
            cards = "".join(plot_card(name, save=True) for name in names)
            self.maps.fill(cards and f'<div class="side-by-side">{cards}</div>', self.small)

    def draw(self) -> None:
        self.lay_out()
        design, rows, criterion = self.design, self.rows, self.criterion
        self.lay_out_maps(criteria_with_picks(design, rows) * self.settings.side_by_side)
        began = time.monotonic()
        (scores,) = map_scores(design, rows, criterion)
        headline, title, table = self.panels.show(scores)
        for name, plot in self.small.items():
            show_small(plot, scores.of(name))
        show_scores(self.board, design, rows)
        self.table.content = f"<h2>{prose(title)}</h2>{table}"
        words = f"{lead(design, rows, criterion)} {self.reading_aid()}"
        self.verdict.content = f'<h1 class="verdict">{prose(headline)}</h1><p class="lead">{prose(words)}</p>'
        self._redraw_at = began + max(REDRAW, (time.monotonic() - began) / MAX_DRAWING_SHARE)

    def reading_aid(self) -> str:
        """The sentences under the headline on how to read and use the plots."""
        design, is_papers = self.design, isinstance(self.panels, PaperPanels)
        has_cells = not is_papers and not design.adaptive
        sentences = {
            "Pale points' replicates disagree.": is_papers and design.replicates > 1,
            "A cell fills as its data sets are fitted.": has_cells and len(self.rows) < self.total,
            "The map's line is at 50\N{NO-BREAK SPACE}%.": has_cells and self.panels.map.half.data["xs"],
            f"Click a {'cell' if has_cells else 'point'} to open it in Explore.": True,
            "Its chains have other lengths there, so Evanno's pick may differ.": design.sampler,
        }
        return " ".join(sentence for sentence, applies in sentences.items() if applies)


class _CachingExecutor(JobExecutor):
    """An executor that takes a data set's row from the cache if any visitor's sweep has fitted it in the same way."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(finished_rows.get, args, partial(fn, *args))


def _run(design: Design, rows: list[Row]) -> bool:
    with working() as job:
        for row in sweep(design, _CachingExecutor(job), known=list(rows), ahead=CORES):
            rows.append(row)
    return True
