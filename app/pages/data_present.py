"""The part of the Your data page's `Workspace` that holds the settings and results, and derives its state from them.

A "long" fit is one that had to wait for the Fit button. The page never stops or replaces one without asking.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from whichk.app.pages.data_held import Dataset, ReadOptions
from whichk.app.pages.data_history import History, HistoryEntry
from whichk.app.pages.data_queue import DropQueue
from whichk.app.pages.data_work import WORK, FitRequest, Outcome, RunningFit, Setup, State, Task
from whichk.app.server.uploads import Upload
from whichk.core.analysis import Comparison, Options
from whichk.core.analysis.result import Cohort
from whichk.core.analysis.run import model_for, options_for
from whichk.core.analysis.stand_ins import with_stand_ins
from whichk.core.errors import InputError
from whichk.core.options import SPECS

# The key, among the user's options, of the Kmax that the Go on button set. It overrules a typed Kmax until other
# individuals are fitted.
OFFERED_KMAX = "offered_kmax"


class SettingsAndResults(DropQueue):
    def _reset(self) -> None:
        super()._reset()
        self.outcome: Outcome | None = None  # the result on show, which stays until the next is ready
        self.history = History()
        self.replaced: HistoryEntry | None = None  # the result just displaced by a drop or a stopped fit, for Undo
        self.running_fit: RunningFit | None = None  # also kept for a fit that was stopped before its first K
        self.estimates: tuple[FitRequest, Comparison] | None = None
        self.question = ""  # "example" or "clear", while that action waits for the user to confirm it
        # The drop, new layout or earlier result that would stop a long fit, and so waits for the user's confirmation.
        self.interrupter: Upload | ReadOptions | HistoryEntry | None = None
        self.tasks: dict[State, Task] = {}
        self._user_options: dict[str, Any] = {}  # the options that the user set, as a command's flags do
        self._supervision: dict[str, Any] = {"supervised": False, "references": None}
        self.parents: list[Outcome] = []  # the results that the present one is nested in, or placed on
        self.base: Outcome | None = None  # an earlier result on which other genotypes can be placed
        self._is_projecting = False  # whether genotypes are to be projected onto `base`
        self._filtered: tuple[object, Cohort] | None = None  # `_filter_inputs`, and the cohort that they left
        self._requested_by_button: FitRequest | None = None
        self._stopped_or_failed: tuple[FitRequest, State, str] | None = None

    @property
    def options(self) -> Options:
        """The options of the next fit. Once there are genotypes, the model is the one that they will get."""
        chosen = dict(self._user_options)
        if offered := chosen.pop(OFFERED_KMAX, None):
            chosen["kmax"] = offered
        options = Options(**chosen)
        if data := self.genotypes:
            with suppress(InputError):  # parameter files that are refused say why at the fit
                options = options_for(data, **chosen)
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
        return self.base if self._is_projecting and self.genotypes and not self.awaits_samples() else None

    def awaits_samples(self) -> bool:
        """Whether the user has asked to place new samples on a result, but has not dropped them yet."""
        return bool(self._is_projecting and self.base and self.data and self.base.request.key is self.data.key)

    def can_place(self) -> bool:
        """Whether the present genotypes could be projected onto the result that was on show before them."""
        return bool(self.base and not self._is_projecting and self.genotypes and self.genotypes.loci.allele is not None)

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
        """Whether the result is finished, and is of the present data and settings."""
        return bool(self.outcome and self.outcome.finished and self.matches_settings())

    def can_fit(self) -> bool:
        """Whether the Fit button has work to start."""
        fitting = self.tasks.get(State.FITTING)
        return bool(self.data and not self.is_current() and not (fitting and fitting.about == self.request))

    def runs_a_long_fit(self) -> bool:
        return State.FITTING in self.tasks and self.tasks[State.FITTING].long

    def has_own_work(self) -> bool:
        """Whether the page holds any of the user's data or results, which closing the tab would lose."""
        has_own_data = (self.data and self.data.files) or (self.outcome and self.outcome.own)
        return bool(has_own_data or self.arriving or any(self.queue) or any(self.history))

    def objects_in_memory(self) -> list[object]:
        """All the data and results that the tab keeps in memory."""
        return [self.data, self.outcome, self.base, *self.parents, *self.history]

    def values(self) -> dict[str, Any]:
        """The value of every control, by its name."""
        options = {name: getattr(self.options, name) for name in SPECS}
        return options | {"intervals": bool(options["bootstrap"])} | self._supervision | self.reading.values()

    def _filter_inputs(self) -> object:
        return self.data, self.options.of("filters"), self.options.keep

    # Keeping what is replaced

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
            gains_only_sites = successor.key is data.key and successor.annotations[:2] == data.annotations[:2]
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

    def _keep_finished_ks(self, task: Task | None, *, asked: bool = False) -> None:
        """Make a cancelled fit's finished Ks the result, if the fit was long or the user `asked` to keep them."""
        running_fit, before = task and task.running_fit, self.outcome
        analysis = running_fit and running_fit.analysis and with_stand_ins(running_fit.analysis, running_fit.preview)
        if not (task and running_fit and analysis and analysis.fits and (asked or task.long)):
            return
        self.running_fit = None
        existing = (before, *(entry.outcome for entry in self.history))
        if not any(outcome and outcome.reaches(analysis, running_fit.request) for outcome in existing):
            entry = self._show(
                Outcome(analysis, None, running_fit.request, running_fit.setup, task.long, laid_out=False)
            )
            if entry and before and before.finished and before.request.key is running_fit.request.key:
                self.replaced = entry
