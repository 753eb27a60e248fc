"""The state machine of the Your data page. It knows nothing of how the page looks, or of what runs its work.

A `Workspace` is told what the user does, and lists in `tasks` the work that it wants done. Whoever runs a task hands
its value to `finish`, or its error to `fail`. A task that is no longer wanted changes nothing.

This file has the user's actions. The class's other parts are its bases: `TaskPlanner`, `SettingsAndResults` and
`DropQueue`.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from whichk.app.pages.data_held import DATA, LABELS, ReadOptions
from whichk.app.pages.data_history import HistoryEntry
from whichk.app.pages.data_present import OFFERED_KMAX
from whichk.app.pages.data_sites import LabelColumn
from whichk.app.pages.data_tasks import TaskPlanner
from whichk.app.pages.data_work import Outcome, Setup, State, takes_samples
from whichk.app.server.uploads import Upload
from whichk.core.analysis import Analysis
from whichk.core.analysis.nesting import groups_as_part
from whichk.core.errors import InputError
from whichk.core.options import LAYOUT, REPLICATES, SPECS
from whichk.core.wording import listed


class Workspace(TaskPlanner):
    def begin(self, upload: Upload) -> None:
        """An upload has started."""
        self._uploads.add(upload)
        self.arriving, self.question = upload, ""

    def arrived(self) -> None:
        """The upload is complete, and joins the queue to be read."""
        assert self.arriving
        self.queue.append(self.arriving)
        self.arriving = None
        self._advance()

    def set(self, name: str, value: Any) -> None:
        """Change the control with this name. Raises InputError for a value out of range."""
        if name in SPECS:
            self._user_options[name] = SPECS[name].checked(SPECS[name].label, value)
            if name == "kmax":
                self._user_options.pop(OFFERED_KMAX, None)
        elif name == "intervals":
            self._user_options["bootstrap"] = REPLICATES if value else 0
        elif name in self._supervision:
            self._supervision = self._supervision | {name: value}
        else:
            changes = {"layout": replace(self.reading.layout, **{name: value})} if name in LAYOUT else {name: value}
            self.reading, self._reread = replace(self.reading, **changes), True
            if not self.queue:
                self.interrupter = None
                self.tasks.pop(State.READING, None)
        self._advance()

    def choose_column(self, name: str) -> None:
        """Take the groups from another column of the labels file."""
        if self.data and name in self.data.columns:
            self._column = LabelColumn(name)
            self._advance()

    def fit(self) -> None:
        """Start the fit of the present data and settings, as the Fit button does."""
        if self.can_fit():
            self._requested_by_button, self._stopped_or_failed = self.request, None
            self._keep_finished_ks(self.tasks.pop(State.FITTING, None))
            self._advance()

    def go_on_to(self, kmax: int) -> None:
        """Fit the finer Ks that the result offers. This Kmax holds only for the present individuals."""
        self._user_options[OFFERED_KMAX] = SPECS["kmax"].checked(SPECS["kmax"].label, kmax)
        self._fit_now()

    def refit_cluster(self, k: int, cluster: int) -> None:
        """Fit one cluster of the result on show by itself. Raises InputError where there is no such cluster."""
        self._refit_part(lambda result: result.within(k, cluster))

    def refit_groups(self, places: Collection[int]) -> None:
        """Fit some groups by themselves. `places` are their indices, in the order of the result's data."""

        def part(result: Analysis) -> dict[str, Any]:
            samples, labels = result.cohort.samples, result.cohort.labels or ()
            if not (groups := [name for place, name in enumerate(dict.fromkeys(labels)) if place in places]):
                raise InputError("Tick some groups first.")
            within = f" within {result.nested.part}" if result.nested else ""
            members = [sample for sample, label in zip(samples, labels, strict=True) if label in groups]
            return {"keep": tuple(members), "kept_as": groups_as_part(groups) + within}

        self._refit_part(part)

    def await_samples(self) -> None:
        """Have the next dropped genotypes projected onto the result on show."""
        if self.outcome and takes_samples(self.outcome.result) and not self._is_projecting:
            is_of_present_data = self.data and self.data.key is self.outcome.request.key
            if is_of_present_data and self.matches_settings():
                self.parents.append(self.outcome)
            self.base, self._is_projecting = self.outcome, True
            self._fit_now()

    def place(self, *, yes: bool = True) -> None:
        """Project the present genotypes onto `base`. With `yes=False`, fit them by themselves instead."""
        if self.base:
            waiting, self._is_projecting = self.awaits_samples(), yes
            if waiting and not yes:
                self.parents, self.base = [parent for parent in self.parents if parent is not self.base], None
            if yes:
                self.fit()
            self._advance()

    def back(self) -> None:
        """Return to the result that the present one is nested in or placed on. Labels that came since then stay."""
        if self.parents:
            parent, data = self.parents[-1], self.data
            setup = replace(parent.setup, parents=tuple(self.parents[:-1]))
            self._return_to(replace(setup, data=data) if data and data.key is setup.data.key else setup, parent)

    def restore(self, number: int) -> None:
        """Return to an entry of the history. The present data and result take its place there."""
        if (entry := self.history.find(number)) and self.runs_a_long_fit():
            self.interrupter = entry
        elif entry:
            self.history.remove(entry)
            self._return_to(entry.setup, entry.outcome)

    def remove(self, number: int) -> None:
        """Forget an entry of the history, which frees its memory and its files."""
        if entry := self.history.find(number):
            self.history.remove(entry)
            if entry.holds(self.outcome) and not self.matches_settings():
                self.outcome = None
            if entry.holds(self.base) and not self._is_projecting:
                self.base = None
            self._advance()

    def _return_to(self, setup: Setup, outcome: Outcome | None) -> None:
        self._keep_finished_ks(self.tasks.pop(State.FITTING, None))
        self.tasks.pop(State.READING, None)  # a drop that is being read starts again, and adds to the restored data
        self._archive_present_data(setup.data)
        if setup.data is not self.data:
            waiting = None if self.held.labels_used else self.held.labels
            self.held = replace(self.held, data=setup.data, refused=None, labels=waiting, labels_used=False)
            self.problems.pop(LABELS, None)
        self.reading, self._reread = setup.reading, False
        self._user_options, self._supervision = dict(setup.chosen), dict(setup.supervision)
        self.parents, self.base, self._is_projecting = list(setup.parents), setup.onto, bool(setup.onto)
        self._show(outcome)
        self.replaced = None
        self._advance()

    def _refit_part(self, part: Callable[[Analysis], dict[str, Any]]) -> None:
        """Start a nested fit. `part` turns the result on show into the options that select its individuals."""
        outcome = self.outcome
        if not (outcome and isinstance(outcome.result, Analysis) and self.genotypes and self.matches_settings()):
            raise InputError("Only the result of the present genotypes and settings can be refitted in part.")
        changes = part(outcome.result)
        self.place(yes=False)
        self.parents.append(outcome)
        self._user_options.pop(OFFERED_KMAX, None)
        self._user_options |= changes
        self._fit_now()

    def _fit_now(self) -> None:
        """Start a fit that the user asked for with a click, without waiting for the Fit button."""
        self.fit()
        self._advance()

    def stop(self) -> None:
        """Stop any upload or reading, or else the fit."""
        if self.state in (State.UPLOADING, State.READING):
            names = [path.name for each in (*self.queue, self.arriving) if each for path in each.paths]
            self.queue, self.interrupter = [], None
            if names:
                self.upload_failed(f"Stopped before {listed(names)} had been read.")
            self.arriving = None
            self.tasks.pop(State.READING, None)
            self._sync_read_options()
        else:
            self.stop_fit()
        self._advance()

    def stop_fit(self) -> None:
        """Stop the fit or the filtering, and keep any finished Ks as the result."""
        if self.request and self.tasks.keys() & {State.FITTING, State.CHECKING}:
            self._requested_by_button, self._stopped_or_failed = None, (self.request, State.STOPPED, "")
            self._keep_finished_ks(self.tasks.pop(State.FITTING, None), asked=True)
            self._advance()

    def make_room(self) -> None:
        """Free the running fit's memory for files that are being read. A long fit is stopped only after asking."""
        if self.runs_a_long_fit() and (reading := self.tasks.pop(State.READING, None)):
            self._ask_to_interrupt(reading.about)
        else:
            self.stop_fit()

    def interrupt(self, *, yes: bool) -> None:
        """The user's answer to whether `interrupter` may stop the fit."""
        interrupter, self.interrupter = self.interrupter, None
        if yes and interrupter:
            self.stop_fit()
            if isinstance(interrupter, HistoryEntry):
                self.restore(interrupter.number)
        elif isinstance(interrupter, Upload | ReadOptions):
            self._dequeue(interrupter)
            self._sync_read_options()
        self._advance()

    def ask_for(self, action: str) -> None:
        """Show the example ("example") or forget everything ("clear"). Asks first if the user's work would be lost."""
        self.question = action
        if not self.has_own_work():
            self.answer(yes=True)

    def answer(self, *, yes: bool) -> None:
        """Take the user's answer to the question that `ask_for` raised."""
        action, self.question = self.question, ""
        if yes and action == "clear":
            self._reset()
        elif yes and action == "example":
            self._is_projecting = False
            self.queue.append(None)
        self._advance()

    def dismiss(self, subject: str) -> None:
        """Close the message or banner on this subject."""
        if subject == LABELS:
            self._dismiss_labels()
            self.tasks.pop(State.READING, None)  # a drop that is being read starts again, knowing of the dismissal
            self._advance()
        elif subject == "replaced":
            self.replaced = None
        self.problems.pop(subject, None)
        if subject == DATA and State.READING not in self.tasks:
            self._sync_read_options()

    def close(self) -> None:
        self._reset()
        for folder in filter(None, (*self._uploads, self._chains)):
            folder.delete()
