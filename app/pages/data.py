"""Your data: genotypes or finished runs in, and a diagnosis of K out."""

import io
import tempfile
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from functools import cache as once
from functools import partial
from pathlib import Path
from typing import Any

from whichk.app.figures.base import Plot
from whichk.app.pages.base import Page
from whichk.app.pages.components import Html
from whichk.app.pages.data_input import (
    FILTERS,
    FITTING,
    LAYOUT,
    DataSettings,
    Input,
    example,
    read_upload,
    reread,
)
from whichk.app.pages.data_upload import DropZone
from whichk.app.pages.form import Form
from whichk.app.pages.likeness import likeness
from whichk.app.reports import analysis, check_words, results
from whichk.app.reports.base import View
from whichk.app.reports.markup import button, part, slot
from whichk.app.server.jobs import Runner, Step
from whichk.app.server.uploads import Upload
from whichk.app.server.visit import Visit, parse_link
from whichk.core.analysis import Options, compare, run
from whichk.core.analysis.result import Cohort
from whichk.core.errors import InputError
from whichk.core.io import Layout
from whichk.core.runs import Runs
from whichk.core.runtime.scheduler import BATCH, REFINING

FITTED_AT_ONCE = 20_000_000  # calls; larger data wait for the Fit button
REST = 0.4

SIDEBAR = f"""{slot("drop")}{slot("buttons")}<div class="for-genotypes">{{max_k}}{{starts}}{{folds}}
<details open><summary>Filters</summary>{{min_maf}}{{max_snp_missing}}{{max_sample_missing}}{{thin}}</details>
<details><summary>Override the layout</summary>{"".join(f"{{{name}}}" for name in LAYOUT)}</details>
<details><summary>More</summary>{{fit_seed}}</details></div>"""
WELCOME = """<div class="stack"><div><h1>Is my K = 2 real?</h1>
<p class="lead">Drop genotypes or finished runs on the left, all files at once. Labels are optional.</p></div>
<div class="row"><div class="card"><h2>Genotypes</h2><p>PLINK (bed, bim and fam; pgen; ped), VCF, EIGENSTRAT,
STRUCTURE input, or a table of counts.</p><p class="small">whichk fits every K, applies seven criteria, and checks
for the pattern that misleads ΔK.</p></div>
<div class="card"><h2>Finished runs</h2><p>STRUCTURE output, or the Q files and logs of ADMIXTURE, fastmixture or
fastStructure: loose, in a folder or zipped.</p><p class="small">You get Evanno's table, aligned bars and their
modes.</p></div>
<div class="card"><h2>Labels</h2><p>A popmap with an individual and its group on each line, or a table with a
header.</p><p class="small">Your files go only to the computer that runs whichk, belong to this tab, and are
deleted when it closes.</p></div></div></div>"""


@dataclass(frozen=True, eq=False)
class Result:
    name: str
    view: View
    write: Callable[[Path], None] | None  # None while no fit belongs to the present settings


class Data(Page):
    def __init__(self, visit: Visit) -> None:
        super().__init__(visit)
        self.settings = DataSettings()
        self.input: Input | None = None
        self.arriving: Upload | None = None
        self.refused: Upload | None = None  # kept, since another layout may make sense of it
        self.result: Result | None = None
        # Reading has a runner of its own, so that a refused upload does not stop a fit.
        self.reader = Runner(visit.loop, visit.paint, self.busy, self.refuse)
        self._steering = False

        self.body = Html(WELCOME, listener=lambda message: visit.follow(parse_link(message["link"]), afresh=True))
        self.drop = DropZone(self.receive)
        self.buttons = Html(listener=lambda message: self.act(message["action"]))
        self.sidebar = Form(self.settings, SIDEBAR, visit.notify, parts={"drop": self.drop, "buttons": self.buttons})
        self.main = Html(slot("status", "pinned") + slot("body", "fades"), {"status": self.status, "body": self.body})
        self.settings.param.watch(lambda *_: self.analyse(delay=REST), [*FITTING, *FILTERS])
        self.settings.param.watch(self.lay_out, list(LAYOUT))
        self.show_buttons()

    def plots(self) -> Iterable[Plot]:
        return self.result.view.plots.values() if self.result else ()

    def receive(self, message: dict[str, Any]) -> None:
        try:
            if "upload" in message:
                self.arriving = Upload(message["upload"])
            elif self.arriving and "piece" in message:
                self.arriving.append(message["index"], message["piece"])
                self.busy("Uploading", self.arriving.received / self.arriving.size)
            elif self.arriving:
                if self.input or self.refused:  # the overrides were meant for those files
                    self.set_layout(Layout())
                self.refused, self.arriving = self.arriving, None
                self.read(partial(read_upload, self.refused, self.settings.layout(), self.input))
        except (InputError, OSError) as error:
            self.arriving = None
            self.refuse(
                f"The files could not be stored: {error.strerror}." if isinstance(error, OSError) else str(error)
            )
        self.drop.tell(go=self.arriving is not None)

    def set_layout(self, layout: Layout) -> None:
        """Bring the controls in line with what is on show, without reading anything again."""
        self._steering = True
        self.settings.param.update(**asdict(layout) | {"missing": layout.missing or ""})
        self._steering = False

    def lay_out(self, *_: object) -> None:
        if self._steering:
            return
        if self.refused:
            self.read(partial(read_upload, self.refused, self.settings.layout(), self.input))
        elif self.input and self.input.files:
            self.read(partial(reread, self.input, self.settings.layout()))

    def read(self, reading: Callable[[], Input]) -> None:
        def accept(found: Input) -> None:
            self.input = found
            self.sidebar.flag(runs=isinstance(found.content, Runs))
            self.analyse(fresh=True)

        self.busy("Reading", 0)
        self.reader.request(Step(reading, accept, REFINING))

    def analyse(self, *, fresh: bool = False, asked: bool = False, delay: float = 0) -> None:
        """Show what was understood, then fit if that is quick or was asked for."""
        if self.input is None:
            return
        self.refused = None
        self.set_layout(self.input.layout)
        name, content = self.input.name, self.input.content
        if isinstance(content, Runs):
            if fresh:
                self.runner.request(Step(partial(_compare, name, content), self.show, REFINING))
            return
        filters, fitting = self.settings.filters(), self.settings.fitting()
        options = Options(**filters, **fitting)
        filtered = once(partial(run.filtered, content, options))

        def fit() -> Result:
            found = run.analyse(content, options)
            return Result(name, analysis.show(found, likeness(found)), partial(results.write, found))

        def preview(understood: str) -> None:
            if fresh or not go or not (self.result and self.result.view.plots):
                self.show(Result(name, View(understood), None))
            self.outdate()
            if go:
                self.busy("Fitting", 0)
            else:
                self.say("Check what was read, set any filters, and press Fit.", "quick")
                self.show_buttons()

        go = asked or content.calls.size <= FITTED_AT_ONCE
        steps = [
            Step(
                lambda: part("understood", check_words.what_was_read(Cohort.of(filtered())), filtered().notes),
                preview,
                REFINING,
                delay,
            )
        ]
        self.runner.request(*steps, *[Step(fit, self.show, BATCH)] * go)

    def act(self, action: str) -> None:
        if action == "example":
            self.read(example)
        elif action == "fit":
            self.analyse(asked=True, fresh=isinstance(self.input and self.input.content, Runs))
        elif action == "stop":
            self.runner.stop()
            self.reader.stop()
            self.say("Stopped. Press Fit to start again.", "quick")
            self.show_buttons()
        elif action == "zip" and self.result and self.result.write:
            name = f"{self.result.name.replace(' ', '-')}-whichk.zip"

            def deliver(data: bytes) -> None:
                self.visit.browser.download(name, data)
                self.say(f"Downloaded {name}", "final")
                self.show_buttons()

            self.reader.request(Step(partial(_zipped, self.result.write), deliver, REFINING))

    def busy(self, stage: str, fraction: float) -> None:
        super().busy(stage, fraction)
        self.show_buttons(working=True)

    def failed(self, message: str) -> None:
        """The present settings have no result, so the one on show is out of date."""
        super().failed(message)
        self.outdate()

    def refuse(self, message: str) -> None:
        kept = f" What is shown below is still for {self.result.name}." if self.result else ""
        super().failed(message + kept)
        self.show_buttons()

    def outdate(self) -> None:
        if self.result and self.result.write:
            self.result = replace(self.result, write=None)
            self.main.flag(stale=True)
        self.show_buttons()

    def show(self, result: Result) -> None:
        self.result = result
        self.restyle()
        self.body.fill(f'<div class="stack">{result.view.html}</div>', result.view.plots)
        self.main.flag(stale=False)
        self.say(f"Results for {result.name}", "final" if result.write else "quick")
        self.show_buttons()

    def show_buttons(self, working: bool = False) -> None:
        run = button("Stop", "stop") if working else button("Fit", "fit", "primary") * bool(self.input)
        zipped = button("Download zip", "zip") * bool(self.result and self.result.write)
        self.buttons.content = f'<div class="buttons">{run}{zipped}{button("Try an example", "example")}</div>'

    def close(self) -> None:
        super().close()
        self.reader.stop()
        for upload in (self.arriving, self.refused, *(self.input.uploads if self.input else ())):
            if upload:
                upload.delete()
        self.input = self.result = None


def _compare(name: str, found: Runs) -> Result:
    comparison = compare(found)
    return Result(name, results.show(comparison), partial(results.write, comparison))


def _zipped(write: Callable[[Path], None]) -> bytes:
    buffer = io.BytesIO()
    with tempfile.TemporaryDirectory(prefix="whichk-") as folder:
        write(Path(folder))
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for path in sorted(Path(folder).iterdir()):
                archive.write(path, path.name)
    return buffer.getvalue()
