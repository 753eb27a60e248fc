"""The state machine of the Your data page. It knows nothing of how the page looks, or of what runs its work.

A `Workspace` is told what the user does, and lists in `tasks` the work that it wants done. Whoever runs a task hands
its value to `finish`, or its error to `fail`. A task that is no longer wanted changes nothing.

A "long" fit is one that had to wait for the Fit button. The page never stops or replaces one without asking.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakSet

from whichk.app.pages import data_work as work
from whichk.app.pages.data_held import DATA, LABELS, Dataset, DropResult, ReadOptions
from whichk.app.pages.data_history import History, HistoryEntry
from whichk.app.pages.data_queue import FIT, DropQueue
from whichk.app.pages.data_sites import LabelColumn
from whichk.app.pages.data_work import WORK, FitRequest, Outcome, RunningFit, Setup, State, Task, is_long, takes_samples
from whichk.app.server.uploads import Upload
from whichk.core.analysis import Analysis, Comparison, Options, Placement
from whichk.core.analysis.nesting import groups_as_part
from whichk.core.analysis.result import Cohort
from whichk.core.analysis.run import model_for, options_for
from whichk.core.analysis.store import Result
from whichk.core.data.genotypes import Genotypes
from whichk.core.errors import InputError
from whichk.core.options import LAYOUT, REPLICATES, SPECS
from whichk.core.runtime.scratch import Scratch
from whichk.core.wording import listed


class Workspace(DropQueue):
    def __init__(
        self,
        lay_out: Callable[[Result, FitRequest], Any] = lambda result, request: None,
        watch: Callable[[FitRequest, Comparison], object] | None = None,
        on_progress: Callable[[], object] = lambda: None,
    ) -> None:
        """Workers call `lay_out` with each result, `watch` with a sampler's estimates, and `on_progress` at each K."""
        self._lay_out, self._watch, self._on_progress = lay_out, watch, on_progress
        self._uploads: WeakSet[Upload] = WeakSet()
        self._chains: Scratch | None = None
        self._forget()

    def _forget(self) -> None:
        super()._forget()
        self.outcome: Outcome | None = None  # the result on show, which stays until the next is ready
        self.history = History()
        self.replaced: HistoryEntry | None = None  # the result just displaced by a drop or a stopped fit, for Undo
        self.running_fit: RunningFit | None = None  # also kept for a fit that was stopped before its first K
        self.estimates: tuple[FitRequest, Comparison] | None = None
        self.question = ""  # "example" or "clear", while that action waits for the user to confirm it
        # What would stop a long fit, and so waits for the user to confirm it.
        self.interrupter: Upload | ReadOptions | HistoryEntry | None = None
        self.tasks: dict[State, Task] = {}
        self._user_options: dict[str, Any] = {}  # the options that the user set, as a command's flags do
        self._supervision: dict[str, Any] = {"supervised": False, "references": None}
        self.parents: list[Outcome] = []  # the results that the present one is nested in, or placed on
        self.base: Outcome | None = None  # an earlier result on which other genotypes can be placed
        self._placing = False  # whether genotypes are to be projected onto `base`
        self._filtered: tuple[object, Cohort] | None = None  # `_filter_inputs`, and the cohort that they left
        self._requested_by_button: FitRequest | None = None
        self._stopped_or_failed: tuple[FitRequest, State, str] | None = None

    # The present state

    @property
    def options(self) -> Options:
        """The options of the next fit. Once there are genotypes, the model is the one that they will get."""
        options = Options(**self._user_options)
        if data := self.genotypes:
            with suppress(InputError):  # parameter files that are refused say why at the fit
                options = options_for(data, **self._user_options)
            if self.onto:
                return Options(model="admixture", bootstrap=options.bootstrap, seed=options.seed)
            if self.supervised:
                return replace(options, model="admixture", kmax=None)
            return replace(options, model=model_for(data, options))
        return options

    @property
    def request(self) -> FitRequest | None:
        """What identifies the fit that the present data and settings call for. None without data."""
        if not (self.data and self.genotypes):
            return FitRequest(self.data.key, None) if self.data else None
        if self.onto or self.supervised:
            references = None if self.onto else self._supervision["references"] or ""
            return FitRequest(self.data.key, self.options, references, self.onto, (self.data.labels, self.data.column))
        return FitRequest(self.data.key, self.options)

    @property
    def supervised(self) -> bool:
        return bool(self._supervision["supervised"])

    @property
    def onto(self) -> Outcome | None:
        """The result on which the present genotypes are to be placed."""
        return self.base if self._placing and self.genotypes and not self.awaits_samples() else None

    def awaits_samples(self) -> bool:
        """Whether the user has asked to place new samples on a result, but has not dropped them yet."""
        return bool(self._placing and self.base and self.data and self.base.request.key is self.data.key)

    def can_place(self) -> bool:
        """Whether the present genotypes could be projected onto the result that was on show before them."""
        return bool(self.base and not self._placing and self.genotypes and self.genotypes.loci.allele is not None)

    @property
    def cohort(self) -> Cohort | None:
        """What the present filters leave of the present genotypes, once that is known."""
        return self._filtered[1] if self._filtered and self._filtered[0] == self._filter_inputs() else None

    @property
    def state(self) -> State:
        if self.arriving:
            return State.UPLOADING
        if working := next((state for state in WORK if state in self.tasks), None):
            return working
        if not self.data:
            return State.EMPTY
        if self.is_current():
            return State.DONE
        if self._stopped_or_failed:
            return self._stopped_or_failed[1]
        return State.STOPPED if self.matches_settings() else State.READY

    @property
    def failure(self) -> str:
        return self._stopped_or_failed[2] if self._stopped_or_failed else ""

    def matches_settings(self) -> bool:
        """Whether the result is of the present data and settings, finished or not."""
        return bool(self.outcome and self.outcome.request == self.request)

    def is_current(self) -> bool:
        return bool(self.outcome and self.outcome.finished and self.matches_settings())

    def can_fit(self) -> bool:
        fitting = self.tasks.get(State.FITTING)
        return bool(self.data and not self.is_current() and not (fitting and fitting.about == self.request))

    def runs_a_long_fit(self) -> bool:
        return State.FITTING in self.tasks and self.tasks[State.FITTING].long

    def has_own_work(self) -> bool:
        """Whether the page holds any of the user's data or results, which would go with the tab."""
        own = (self.data and self.data.files) or (self.outcome and self.outcome.own)
        return bool(own or self.arriving or any(self.queue) or any(self.history))

    def holdings(self) -> list[object]:
        """All the data and results that the tab keeps in memory."""
        return [self.data, self.outcome, self.base, *self.parents, *self.history]

    def values(self) -> dict[str, Any]:
        """The value of every control, by its name."""
        options = {name: getattr(self.options, name) for name in SPECS}
        return options | {"intervals": bool(options["bootstrap"])} | self._supervision | self.reading.values()

    # What the user does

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
        if self.can_fit():
            self._requested_by_button, self._stopped_or_failed = self.request, None
            self._salvage_finished_ks(self.tasks.pop(State.FITTING, None))
            self._advance()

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
        """The next genotypes are to be placed on the result on show."""
        if self.outcome and takes_samples(self.outcome.result) and not self._placing:
            waited = self.data and self.data.key is self.outcome.request.key
            if waited and self.matches_settings():
                self.parents.append(self.outcome)
            self.base, self._placing = self.outcome, True
            self._fit_now()

    def place(self, *, yes: bool = True) -> None:
        """Project the present genotypes onto `base`. With `yes=False`, fit them by themselves instead."""
        if self.base:
            waiting, self._placing = self.awaits_samples(), yes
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
            if entry.holds(self.base) and not self._placing:
                self.base = None
            self._advance()

    def _return_to(self, setup: Setup, outcome: Outcome | None) -> None:
        self._salvage_finished_ks(self.tasks.pop(State.FITTING, None))
        self.tasks.pop(State.READING, None)  # a drop that is being read starts again, and adds to the restored data
        self._archive_present_data(setup.data)
        if setup.data is not self.data:
            waiting = None if self.held.labels_used else self.held.labels
            self.held = replace(self.held, data=setup.data, refused=None, labels=waiting, labels_used=False)
            self.problems.pop(LABELS, None)
        self.reading, self._reread = setup.reading, False
        self._user_options, self._supervision = dict(setup.chosen), dict(setup.supervision)
        self.parents, self.base, self._placing = list(setup.parents), setup.onto, bool(setup.onto)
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
        self._user_options |= changes
        self._fit_now()

    def _fit_now(self) -> None:
        """A fit that the user asked for with a click does not wait for the Fit button."""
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
        if self.request and self.tasks.keys() & {State.FITTING, State.CHECKING}:
            self._requested_by_button, self._stopped_or_failed = None, (self.request, State.STOPPED, "")
            self._salvage_finished_ks(self.tasks.pop(State.FITTING, None), asked=True)
            self._advance()

    def make_room(self) -> None:
        """Free the running fit's memory for files that are being read. A long fit is stopped only after asking."""
        if self.runs_a_long_fit() and (reading := self.tasks.pop(State.READING, None)):
            self._ask_to_interrupt(reading.about)
        else:
            self.stop_fit()

    def _ask_to_interrupt(self, source: object) -> bool:
        """Ask whether `source` may stop the long fit, and return whether the user was asked.

        The example data need no question here, because the user has confirmed them already.
        """
        if isinstance(source, Upload | ReadOptions):
            self.interrupter = source
        return source is not None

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
        action, self.question = self.question, ""
        if yes and action == "clear":
            self._forget()
        elif yes and action == "example":
            self._placing = False
            self.queue.append(None)
        self._advance()

    def dismiss(self, subject: str) -> None:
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
        self._forget()
        for folder in filter(None, (*self._uploads, self._chains)):
            folder.delete()

    # What the workers report

    def finish(self, task: Task, value: Any) -> None:
        if self._remove_task(task):
            task.accept(value)
            self._advance()

    def fail(self, task: Task, why: str) -> None:
        state = self._remove_task(task)
        if state is State.FITTING:
            self._salvage_finished_ks(task, asked=True)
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
        if (fitting := self.tasks.get(State.FITTING)) and fitting.about == request:
            self.estimates = request, so_far

    # Working out the next tasks

    def _remove_task(self, task: Task) -> State | None:
        """Remove a task that has ended, and return its state. None if the task was no longer wanted."""
        state = next((state for state, wanted in self.tasks.items() if wanted is task), None)
        if state:
            del self.tasks[state]
        return state

    def _salvage_finished_ks(self, task: Task | None, *, asked: bool = False) -> None:
        """Make a cancelled fit's finished Ks the result, if the fit was long or the user `asked` to keep them."""
        running_fit, before = task and task.running_fit, self.outcome
        analysis = running_fit and running_fit.analysis
        if not (task and running_fit and analysis and analysis.fits and (asked or task.long)):
            return
        self.running_fit = None
        kept = (before, *(entry.outcome for entry in self.history))
        if not any(outcome and outcome.reaches(analysis, running_fit.request) for outcome in kept):
            entry = self._show(
                Outcome(analysis, None, running_fit.request, running_fit.setup, task.long, laid_out=False)
            )
            if entry and before and before.finished and before.request.key is running_fit.request.key:
                self.replaced = entry

    def _setup(self) -> Setup:
        assert self.data
        return Setup(
            self.data, self.reading, dict(self._user_options), self._supervision, tuple(self.parents), self.onto
        )

    def _add_to_history(self, outcome: Outcome, successor: Dataset | None) -> HistoryEntry | None:
        """Put a result into the history, unless it is a quick fit of the example data."""
        if not (outcome.own or outcome.long):
            return None
        is_variant = not outcome.long and successor is not None and successor.origin == outcome.setup.data.origin
        return self.history.add(outcome.setup, outcome, is_variant=is_variant)

    def _archive_present_data(self, successor: Dataset) -> HistoryEntry | None:
        """Put the present data and any result of theirs into the history, before `successor` replaces them."""
        data, outcome = self.data, self.outcome
        if data is None or data is successor:
            return None
        if outcome and outcome.request.key is data.key:
            gains_labels = successor.key is data.key and not data.is_labelled
            gains_only_sites = successor.key is data.key and successor.sheets[:2] == data.sheets[:2]
            return None if gains_labels or gains_only_sites else self._add_to_history(outcome, successor)
        return self.history.add(self._setup(), None) if data.files and data.origin != successor.origin else None

    def _show(self, outcome: Outcome | None) -> HistoryEntry | None:
        """Put a result on show, and return the history's entry for the one that it replaces."""
        before, self.outcome = self.outcome, outcome
        entry = (
            self._add_to_history(before, self.data) if before and not (outcome and outcome.includes(before)) else None
        )
        if outcome:
            self.history.discard(outcome)
        return entry

    def _advance(self) -> None:
        """After any event: drop what has become outdated, and work out which tasks are wanted now."""
        request = self.request
        if not self.is_current():  # earlier settings have come back, and need no second fit
            kept = (entry.outcome for entry in self.history if entry.outcome and entry.outcome.finished)
            if earlier := next((outcome for outcome in kept if outcome.request == request), None):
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
                self._salvage_finished_ks(fitting)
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

    def _accept_drop(self, about: object, taken: DropResult) -> None:
        before, after = self.data, taken.held.data
        if before and after and after.key is not before.key:
            if self.runs_a_long_fit() and self._ask_to_interrupt(about):
                return
            self._salvage_finished_ks(self.tasks.pop(State.FITTING, None))
        if before and after:
            entry = self._archive_present_data(after)
            is_awaited = self.awaits_samples() and isinstance(after.content, Genotypes)
            if after.origin != before.origin and not is_awaited:
                self.replaced = entry or self.replaced
        super()._accept_drop(about, taken)
        if self._data_changed_from(before):
            self._user_options = {name: value for name, value in self._user_options.items() if name in SPECS}
            if not (self._placing and self.genotypes):
                self.parents, self._placing = [], False
                if self.outcome and self.outcome.own and takes_samples(self.outcome.result):
                    self.base = self.base if isinstance(about, ReadOptions) else self.outcome
        data, earlier = self.genotypes, before and before.content
        if data and not (isinstance(earlier, Genotypes) and earlier.source.params == data.source.params):
            with suppress(InputError):  # parameter files overrule what was set before they came
                given = vars(options_for(data, model="structure")).items() - vars(Options(model="structure")).items()
                self._user_options = {
                    name: value for name, value in self._user_options.items() if name not in dict(given)
                }

    def _filter_inputs(self) -> object:
        return self.data, self.options.of("filters"), self.options.keep

    def _next_check(self) -> Task | None:
        data, options, about = self.genotypes, self.options, self._filter_inputs()
        if data is None or self.cohort or self._stopped_or_failed or self.is_current():
            return None

        def accept(cohort: Cohort) -> None:
            self._filtered = about, cohort

        return Task(partial(work.checked, data, options), accept, about)

    def _next_fit(self) -> Task | None:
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
        shown = self.outcome.result if self.outcome and self.outcome.request.key is request.key else None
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
        if data and outcome and outcome.request.key is data.key and outcome.sheets != data.sheets:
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
