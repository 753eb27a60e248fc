"""The part of the Your data page's `Workspace` that works out which tasks are wanted, and takes their results."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakSet

from whichk.app.pages import data_work as work
from whichk.app.pages.data_held import DATA, LABELS, DropResult, ReadOptions
from whichk.app.pages.data_present import SettingsAndResults
from whichk.app.pages.data_queue import FIT
from whichk.app.pages.data_work import FitRequest, Outcome, RunningFit, Setup, State, Task, is_long, takes_samples
from whichk.app.server.uploads import Upload
from whichk.core.analysis import Analysis, Comparison, Options, Placement
from whichk.core.analysis.result import Cohort
from whichk.core.analysis.run import options_for
from whichk.core.analysis.store import Result
from whichk.core.data.genotypes import Genotypes
from whichk.core.errors import InputError
from whichk.core.options import SPECS
from whichk.core.runtime.scratch import Scratch


class TaskPlanner(SettingsAndResults):
    def __init__(
        self,
        lay_out: Callable[[Result, FitRequest], Any] = lambda result, request: None,
        watch: Callable[[FitRequest, Comparison], object] | None = None,
        on_progress: Callable[[], object] = lambda: None,
    ) -> None:
        """The three functions are called on workers.

        `lay_out` makes each result's view, `watch` gets the chains' provisional estimates, and `on_progress` is called
        whenever the running fit gains a part.
        """
        self._lay_out, self._watch, self._on_progress = lay_out, watch, on_progress
        self._uploads: WeakSet[Upload] = WeakSet()
        self._chains: Scratch | None = None
        self._reset()

    # What the workers report

    def finish(self, task: Task, value: Any) -> None:
        if self._remove_task(task):
            task.accept(value)
            self._advance()

    def fail(self, task: Task, why: str) -> None:
        state = self._remove_task(task)
        if state is State.FITTING:
            self._keep_finished_ks(task, asked=True)
        if state is State.READING:
            self._dequeue(task.about)
            self.problems[DATA] = why
        elif state is State.LABELLING and self.outcome and not self.outcome.laid_out:
            self.problems[FIT], self.outcome = why, self.replaced.outcome if self.replaced else None
        elif state is State.LABELLING and self.outcome and self.data:
            self.problems[LABELS] = why
            self.outcome = replace(self.outcome, setup=replace(self.outcome.setup, data=self.data))
        elif state is State.FITTING and task.about != self.request:
            self.problems[FIT] = f"The fit with the earlier settings failed. {why}"
        elif state and self.request:
            self._requested_by_button, self._stopped_or_failed = None, (self.request, State.FAILED, why)
        self._advance()

    def estimated(self, request: FitRequest, so_far: Comparison) -> None:
        """Keep the chains' provisional estimates, if they are of the fit that is running."""
        if (fitting := self.tasks.get(State.FITTING)) and fitting.about == request:
            self.estimates = request, so_far

    # Working out the next tasks

    def _remove_task(self, task: Task) -> State | None:
        """Remove a task that has ended, and return its state. None if the task was no longer wanted."""
        state = next((state for state, wanted in self.tasks.items() if wanted is task), None)
        if state:
            del self.tasks[state]
        return state

    def _advance(self) -> None:
        """After any event: drop what has become outdated, and work out which tasks are wanted now."""
        request = self.request
        if not self.is_current():  # the history may have a finished result for these settings
            finished = (entry.outcome for entry in self.history if entry.outcome and entry.outcome.finished)
            if earlier := next((outcome for outcome in finished if outcome.request == request), None):
                self._show(earlier)
        if self.replaced and not self.history.find(self.replaced.number):
            self.replaced = None
        if self._stopped_or_failed and self._stopped_or_failed[0] != request:
            self._stopped_or_failed = None
        if self.cohort is None:
            self._filtered = None  # or it would keep earlier data in memory
        if self._requested_by_button != request:
            self._requested_by_button = None
        if State.READING not in self.tasks and not isinstance(self.interrupter, Upload | ReadOptions):
            self._set_task(State.READING, self._next_reading())
        self._set_task(State.CHECKING, self._next_check())
        fitting = self.tasks.get(State.FITTING)
        # A long fit of the present data runs on, even if the settings have changed since it began.
        if not (
            fitting
            and fitting.long
            and request
            and isinstance(fitting.about, FitRequest)
            and fitting.about.key is request.key
        ):
            self._set_task(State.FITTING, self._next_fit())
            if self.tasks.get(State.FITTING) is not fitting:
                self._keep_finished_ks(fitting)
        self._set_task(State.LABELLING, self._next_labelling())
        fitting = self.tasks.get(State.FITTING)
        if self.estimates and self.estimates[0] != (fitting.about if fitting else request):
            self.estimates = None
        if fitting:
            self.running_fit = fitting.running_fit
        elif self.running_fit and self.running_fit.request != request:
            self.running_fit = None
        if self.running_fit and self.running_fit.request == request:
            self.running_fit.cohort = self.cohort or self.running_fit.cohort

    def _set_task(self, state: State, task: Task | None) -> None:
        """Make this the task of that state, unless a task on the same thing is already running."""
        if task is None:
            self.tasks.pop(state, None)
        elif state not in self.tasks or self.tasks[state].about != task.about:
            self.tasks[state] = task

    def _ask_to_interrupt(self, source: object) -> bool:
        """Ask whether `source` may stop the long fit, and return whether the user was asked.

        The example data need no question here, because the user has confirmed them already.
        """
        if isinstance(source, Upload | ReadOptions):
            self.interrupter = source
        return source is not None

    def _accept_drop(self, about: object, dropped: DropResult) -> None:
        before, after = self.data, dropped.held.data
        if before and after and after.key is not before.key:
            if self.runs_a_long_fit() and self._ask_to_interrupt(about):
                return
            self._keep_finished_ks(self.tasks.pop(State.FITTING, None))
        if before and after:
            entry = self._archive_present_data(after)
            is_awaited = self.awaits_samples() and isinstance(after.content, Genotypes)
            if after.origin != before.origin and not is_awaited:
                self.replaced = entry or self.replaced
        super()._accept_drop(about, dropped)
        if self._data_changed_from(before):
            self._user_options = {name: value for name, value in self._user_options.items() if name in SPECS}
            if not (self._is_projecting and self.genotypes):
                self.parents, self._is_projecting = [], False
                if self.outcome and self.outcome.own and takes_samples(self.outcome.result):
                    self.base = self.base if isinstance(about, ReadOptions) else self.outcome
        data, earlier = self.genotypes, before and before.content
        if data and not (isinstance(earlier, Genotypes) and earlier.source.params == data.source.params):
            with suppress(InputError):  # parameter files overrule what was set before they came
                given = vars(options_for(data, model="structure")).items() - vars(Options(model="structure")).items()
                self._user_options = {
                    name: value for name, value in self._user_options.items() if name not in dict(given)
                }

    def _next_check(self) -> Task | None:
        """The task that applies the filters. None if the filtered cohort is known or not needed."""
        data, options, about = self.genotypes, self.options, self._filter_inputs()
        if data is None or self.cohort or self._stopped_or_failed or self.is_current():
            return None

        def accept(cohort: Cohort) -> None:
            self._filtered = about, cohort

        return Task(partial(work.checked, data, options), accept, about)

    def _next_fit(self) -> Task | None:
        """The task that fits the present data. None if no fit is needed, or if the fit waits for the Fit button."""
        data, request, cohort, running = self.data, self.request, self.cohort, self.tasks.get(State.FITTING)
        if not (data and request) or self._stopped_or_failed or self.is_current():
            return None
        if running and running.about == request:
            return running
        if request.options and cohort is None:
            return None
        long = bool(request.options and cohort and not request.onto and is_long(cohort, request.options))
        has_long_result = self.outcome and self.outcome.long and self.outcome.request.key is request.key
        if (long or has_long_result or self.matches_settings()) and not self._requested_by_button:
            return None
        if request.options and request.options.model == "structure":
            self._chains = self._chains or Scratch()
        store, watch = self._chains.path if self._chains else None, self._watch and partial(self._watch, request)
        shown = self.outcome and self.outcome.result  # `analyse` keeps its Ks if the calls and settings are the same
        running_fit = RunningFit(request, self._setup(), cohort, shown if isinstance(shown, Analysis) else None)
        compute = partial(work.fitted, running_fit, store, watch, self._on_progress)

        def accept(outcome: Outcome) -> None:
            self._show(outcome)
            self.running_fit, self.estimates, self._requested_by_button = None, None, None
            if self.replaced and self.replaced.setup.data.key is data.key:  # a stopped fit of these data displaced it
                self.replaced = None

        return Task(
            partial(self._outcome, compute, running_fit.setup, request, long), accept, request, long, running_fit
        )

    def _next_labelling(self) -> Task | None:
        """The task that gives the result on show its new labels, or its missing layout. None if it needs neither."""
        data, outcome, accept = self.data, self.outcome, partial(setattr, self, "outcome")
        if data and outcome and outcome.request.key is data.key and outcome.annotations != data.annotations:
            if self.genotypes and isinstance(outcome.result, Placement):  # its labels are part of its request
                return None
            compute, setup = partial(work.labelled, outcome, data), replace(outcome.setup, data=data)
            return Task(partial(self._outcome, compute, setup, outcome.request, outcome.long), accept, (data, outcome))
        if outcome and not outcome.laid_out:
            lay_out = partial(self._lay_out, outcome.result, outcome.request)
            return Task(lambda: replace(outcome, view=lay_out(), laid_out=True), accept, outcome)
        return None

    def _outcome(self, compute: Callable[[], Result], setup: Setup, request: FitRequest, long: bool) -> Outcome:
        result = compute()
        return Outcome(result, self._lay_out(result, request), request, setup, long)
