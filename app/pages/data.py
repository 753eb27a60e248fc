"""The Your data page. It connects a `Workspace` to the browser's controls, to background runners and to the layout."""

import re
import time
from collections.abc import Iterable
from functools import partial
from typing import Any

from whichk.app.figures.base import Plot
from whichk.app.figures.tree import Tree
from whichk.app.pages import data_needs as needs
from whichk.app.pages import data_words as words
from whichk.app.pages.base import Page
from whichk.app.pages.data_body import Body, lay_out
from whichk.app.pages.data_controls import CONTROLS, READING, piece, texts, value_of
from whichk.app.pages.data_downloads import Downloads
from whichk.app.pages.data_export import export_buttons
from whichk.app.pages.data_state import Workspace
from whichk.app.pages.data_upload import DropZone
from whichk.app.pages.data_work import WORK, FitRequest, State, Task
from whichk.app.reports.markup import slot
from whichk.app.server.allowance import Allowance
from whichk.app.server.components import Html
from whichk.app.server.jobs import Runner, Step, explain
from whichk.app.server.link import parse_link
from whichk.app.server.uploads import Upload
from whichk.app.server.visit import Visit
from whichk.core.analysis import Comparison
from whichk.core.errors import InputError
from whichk.core.runtime.scheduler import BATCH, REFINING, Cancelled

DEBOUNCE = 0.4  # seconds without a change of the controls before work starts
ESTIMATE_INTERVAL = 1.0  # seconds between two provisional estimates, at least
SLOW_AFTER = 0.6  # seconds; a fit that ends sooner shows no partial results


class Data(Page):
    def __init__(self, visit: Visit) -> None:
        super().__init__(visit)
        self.workspace = Workspace(lay_out, self.watch, self.on_progress)
        self.allowance = Allowance()
        # Each kind of work has a runner of its own, so that a drop or a download never stops a fit.
        self.runners = {
            state: Runner(visit.loop, visit.paint, partial(self.progressed, state), visit.notify) for state in WORK
        }
        self.running: dict[State, Task | None] = {}
        self.stages: dict[State, tuple[str, float]] = {}
        self.body = Body(visit, self.workspace, self.hear, self.restyle)
        self.downloads = Downloads(visit, self.workspace, self.body.figure, self.allowance, self.refresh)
        self._drop = 0  # the number of the latest drop
        self._next_estimate = 0.0
        self._began = 0.0  # when the latest fit was asked for
        self._ids_in_memory: list[int] = []

        self.drop, self.buttons, self.messages = (
            DropZone(self.receive),
            Html(listener=self.hear),
            Html(listener=self.hear),
        )
        self.history, self.settings = Html(listener=self.hear), Html()
        side = {"drop": self.drop, "buttons": self.buttons, "history": self.history, "settings": self.settings}
        side["exports"] = self.exports = Html(listener=self.hear)
        self.sidebar = Html(piece("sidebar", READING) + slot("exports"), side, self.hear)
        top = {"status": self.status, "messages": self.messages}
        rest = self.body.parts()
        self.status.flag(**{"workspace-top": True})
        self.main = Html(f'<div class="pinned">{"".join(map(slot, top))}</div>{"".join(map(slot, rest))}', top | rest)
        self.refresh()

    def plots(self) -> Iterable[Plot]:
        return self.body.plots()

    def trees(self) -> dict[str, Tree]:
        return self.body.trees()

    def close(self) -> None:
        super().close()
        self.workspace.close()
        self.run_tasks()
        self.downloads.runner.stop()
        self.body.close()

    # From the browser

    def hear(self, message: dict[str, Any]) -> None:
        """Handle a click on a link or button, or a change of a control."""
        if "link" in message:
            self.visit.follow(parse_link(message["link"]), afresh=True)
        elif "action" in message:
            self.act(*message["action"].split(":", 1))
        elif message.get("name") in CONTROLS:
            try:
                self.workspace.set(message["name"], value_of(message["name"], message["text"]))
            except InputError as error:
                self.visit.notify(str(error))
            self.refresh(DEBOUNCE)
            self.sidebar.heard = message["count"]

    def act(self, action: str, subject: str = "") -> None:
        """Carry out a button's action. `subject` is the part of the action after its colon, if any."""
        workspace, arriving = self.workspace, self.workspace.arriving
        if action == "zip":
            self.downloads.want_zip()
        elif action == "export":
            self.downloads.export(subject)
        elif action == "fit":
            workspace.fit()
        elif action == "stop":
            workspace.stop()
        elif action == "dismiss":
            workspace.dismiss(subject)
        elif action in ("yes", "no"):
            workspace.answer(yes=action == "yes")
        elif action == "column":
            workspace.choose_column(subject)
        elif action == "figure":
            self.body.figure.go_to(subject)
        elif action == "outgroup":
            self.body.figure.root_at(subject)
        elif action == "interrupt":
            workspace.interrupt(yes=subject == "yes")
        elif action in ("example", "clear"):
            workspace.ask_for(action)
        else:
            try:
                self.ask(action, subject)
            except InputError as error:
                self.visit.notify(str(error))
        if arriving and not workspace.arriving:
            self.drop.tell(stop=True)
        self.refresh()

    def ask(self, action: str, subject: str) -> None:
        """Carry out a button that refits a part of a result, places new samples, or returns to an earlier result."""
        workspace, numbers = self.workspace, [int(number) for number in re.findall(r"\d{1,6}", subject)]
        if action == "cluster" and len(numbers) == 2:
            workspace.refit_cluster(*numbers)
        elif action in ("groups", "ticked"):
            workspace.refit_groups(numbers or self.body.ticked)
        elif action == "finer" and numbers:
            workspace.go_on_to(numbers[0])
        elif action == "tick":
            self.body.ticked ^= {*numbers}
        elif action == "await":
            workspace.await_samples()
        elif action in ("place", "unplace"):
            workspace.place(yes=action == "place")
        elif action == "back":
            workspace.back()
        elif action == "restore" and numbers:
            workspace.restore(numbers[0])
        elif action == "remove" and numbers:
            workspace.remove(numbers[0])

    def receive(self, message: dict[str, Any]) -> None:
        """Handle one message of an upload, and tell the browser from which byte to go on."""
        workspace, number = self.workspace, message["number"]
        is_new, self._drop, self.body.lost_connection = number > self._drop, max(number, self._drop), False
        try:
            if "unreadable" in message:
                raise InputError("The browser could not read those files. Were they moved or changed? Drop them again.")
            if is_new:
                workspace.begin(Upload(message["files"]))
            elif workspace.arriving and message.get("from") == workspace.arriving.received:
                workspace.arriving.append(message["piece"])
        except InputError as error:
            workspace.upload_failed(str(error))
        except OSError as error:
            workspace.upload_failed(f"The files could not be stored: {error.strerror}.")
        if workspace.arriving and workspace.arriving.received == workspace.arriving.size:
            workspace.arrived()
        self.drop.tell(number=number, **{"from": workspace.arriving.received} if workspace.arriving else {})
        self.refresh()

    # The workspace's work

    def run_tasks(self, delay: float = 0) -> None:
        """Start, replace or cancel each runner's work, to match the workspace's tasks."""
        objects_in_memory = self.workspace.objects_in_memory()
        if (now := list(map(id, objects_in_memory))) != self._ids_in_memory:
            self._ids_in_memory, self.allowance.held = now, needs.held_by(*objects_in_memory)
        for state, runner in self.runners.items():
            task = self.workspace.tasks.get(state)
            if task is not self.running.get(state):
                self.running[state] = task
                self.stages.pop(state, None)
                if state is State.FITTING and task:
                    self._began, self.body.is_slow = time.monotonic() + delay, False
                rank = BATCH if state is State.FITTING else REFINING
                if task:
                    runner.request(Step(partial(self.attempt, task, state), partial(self.report, task), rank, delay))
                else:
                    runner.request()

    def attempt(self, task: Task, state: State) -> tuple[Any, str]:
        """Run a task on a worker. Returns its value and an error message, which is empty if the task succeeded."""
        free_own_memory = partial(self.visit.paint, self.make_room) if state is State.READING else None
        try:
            with self.allowance.claiming(free_own_memory):
                return task.compute(), ""
        except Cancelled:
            raise
        except Exception as error:
            return None, explain(error)

    def make_room(self) -> None:
        self.workspace.make_room()
        self.refresh()

    def report(self, task: Task, outcome: tuple[Any, str]) -> None:
        """Hand a task's value or its error to the workspace, and update the page."""
        value, error_message = outcome
        if error_message:
            self.workspace.fail(task, error_message)
        else:
            self.workspace.finish(task, value)
        self.refresh()

    def progressed(self, state: State, stage: str, fraction: float) -> None:
        """Show a task's stage and progress. A fit that has become slow starts to show its partial results."""
        self.stages[state] = stage, fraction
        if state is State.FITTING and not self.body.is_slow and time.monotonic() - self._began > SLOW_AFTER:
            self.body.is_slow = True
            self.refresh()
        self.show_status()

    def on_progress(self) -> None:
        """Called on a worker whenever the running fit gains a part."""
        if self.body.is_slow:
            self.visit.paint(self.refresh)

    def watch(self, request: FitRequest, so_far: Comparison) -> None:
        """Show the chains' provisional estimates, at most once in `ESTIMATE_INTERVAL`. A worker calls this method."""

        def paint() -> None:
            self._next_estimate = time.monotonic() + ESTIMATE_INTERVAL
            self.workspace.estimated(request, so_far)
            self.refresh()

        if time.monotonic() > self._next_estimate:
            self._next_estimate = float("inf")
            self.visit.paint(paint)

    # To the browser. Only what has changed is sent.

    def refresh(self, delay: float = 0) -> None:
        """Bring the background work and the whole page up to date. New work starts after `delay` seconds."""
        workspace = self.workspace
        self.run_tasks(delay)
        self.body.show_result()
        self.downloads.download_if_wanted()
        self.show_status()
        messages = piece("messages", workspace.problems, *words.QUESTIONS[workspace.question])
        offers = (words.interruption, words.navigation, words.replacement)
        self.messages.content = messages + "".join(piece("way", *offer(workspace)) for offer in offers)
        self.history.content = piece("history", words.history(workspace))
        self.exports.content = export_buttons(workspace.genotypes, zipping=self.downloads.zipping)
        self.settings.content = piece("settings", words.stored_settings(workspace))
        zipping = self.downloads.zipping or self.downloads.zip_wanted
        actions = words.actions(workspace, zipping=zipping, live=bool(self.body.live_bars))
        self.buttons.content = piece("buttons", actions, *words.files(workspace), workspace.data)
        self.sidebar.values = texts(workspace.values())
        unfitted = bool(workspace.data and not workspace.genotypes)
        flags = {"no-fits": unfitted, "no-reading": bool(workspace.data and not workspace.to_read_again())}
        self.sidebar.flag(
            structure=workspace.options.model == "structure",
            placing=bool(workspace.onto),
            supervised=workspace.supervised,
            **flags,
        )
        self.body.show_upcoming()
        self.body.show_estimates()
        self.visit.browser.warns_on_leaving = workspace.has_own_work()

    def show_status(self) -> None:
        upload, state = self.workspace.arriving, self.workspace.state
        stage, fraction = ("", upload.received / upload.size) if upload else self.stages.get(state, ("", 0))
        text, kind = words.status(self.workspace, stage, live=bool(self.body.live_bars or self.body.answer_above()))
        self.say(text, kind, fraction if kind == "working" else None)
