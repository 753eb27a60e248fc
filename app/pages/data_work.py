"""The background tasks of the Your data page: what identifies a fit, its outcome, and how a worker runs it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any

from whichk.app.pages import data_needs as needs
from whichk.app.pages.data_held import Dataset, ReadOptions
from whichk.app.server.allowance import claim, current_claim
from whichk.core.analysis import Analysis, Comparison, Options, Placement, analyse, compare, project, supervise
from whichk.core.analysis.result import Cohort
from whichk.core.analysis.run import filtered, relabel
from whichk.core.analysis.stand_ins import with_stand_ins
from whichk.core.analysis.store import Result
from whichk.core.data.genotypes import Genotypes
from whichk.core.options import LEAST_KMAX, MAX_K
from whichk.core.runs import Runs
from whichk.core.structure.lanes import LANES

MOST_CALLS_UNASKED = 20_000_000  # calls; larger data wait for the Fit button
MOST_SAMPLING_UNASKED = 2_000_000_000  # allele copies × steps × batches of chains; longer runs wait for it too


class State(Enum):
    """What the page is doing. Where several states hold, the first in this list counts."""

    UPLOADING = auto()
    READING = auto()
    FITTING = auto()
    CHECKING = auto()  # the filters are being applied
    LABELLING = auto()  # a finished result gets new labels
    EMPTY = auto()
    DONE = auto()  # the result is that of the present data and settings
    FAILED = auto()  # these data and settings cannot be fitted
    STOPPED = auto()
    READY = auto()  # the fit is long, or would replace one that was, and waits for its button


WORK = (State.READING, State.FITTING, State.CHECKING, State.LABELLING)  # each has at most one task


@dataclass(frozen=True)
class FitRequest:
    """What identifies a fit. The labels are part of it only for a supervised fit or a projection."""

    key: object  # the `Dataset.key` of the data
    options: Options | None  # None for runs and stored results
    references: str | None = None  # of a supervised fit, as typed
    onto: "Outcome | None" = None  # the fit on which the data are projected
    labels: object = None


@dataclass(eq=False)
class RunningFit:
    """An analysis as far as its worker has come. The worker only ever replaces `analysis` and `preview`."""

    request: FitRequest
    setup: "Setup"  # as it was when the fit began
    cohort: Cohort | None  # with the newest labels
    earlier: Analysis | None = None  # a result of the same genotypes, whose Ks are kept if the settings allow
    analysis: Analysis | None = None
    preview: Analysis | None = None  # the maximum-likelihood fits that come before STRUCTURE's chains
    _shown: tuple[object, Analysis] | None = None  # the last inputs of `to_show`, and its result for them

    def to_show(self) -> Analysis | None:
        """The analysis so far, with any stand-ins and any labels that came since the fit began."""
        analysis, preview, cohort = sources = self.analysis, self.preview, self.cohort
        if analysis is None:
            return None
        if not (self._shown and self._shown[0] == sources):
            shown = with_stand_ins(analysis, preview)
            if cohort and (cohort.samples, cohort.labels) != (shown.cohort.samples, shown.cohort.labels):
                shown = relabel(shown, cohort)
            self._shown = sources, shown
        return self._shown[1]


@dataclass(frozen=True, eq=False)
class Task:
    """Background work that the workspace wants: `compute` runs on a worker, and `accept` takes its value."""

    compute: Callable[[], Any]
    accept: Callable[[Any], None]
    about: object = None  # what the task works on; it is cancelled when that changes
    long: bool = False  # a fit that waited for the Fit button, so a change of settings lets it finish
    running_fit: RunningFit | None = None


@dataclass(frozen=True, eq=False)
class Setup:
    """The data and every control, from which the page can return to a result without a fit."""

    data: Dataset
    reading: ReadOptions
    chosen: Mapping[str, Any]  # the options that the user set
    supervision: Mapping[str, Any]
    parents: "tuple[Outcome, ...]"  # the results that these data are nested in, or placed on
    onto: "Outcome | None"  # the result on which these data are projected


@dataclass(frozen=True, eq=False)
class Outcome:
    """A result on the page, with its layout and all that it was made from."""

    result: Result
    view: Any
    request: FitRequest
    setup: Setup
    long: bool  # it waited for the Fit button, so only that button replaces it with another fit of its data
    laid_out: bool = True  # False while the result of a stopped fit still lacks its `view`

    @property
    def name(self) -> str:
        return self.setup.data.name

    @property
    def annotations(self) -> object:
        return self.setup.data.annotations

    @property
    def own(self) -> bool:
        """Whether the result is of the user's files, and not of the example."""
        return bool(self.setup.data.files)

    @property
    def figure_keys(self) -> tuple[object, object]:
        """The keys under which the figure's choices are remembered: one for the data, and one for this fit of them."""
        request = self.request
        if request.onto:
            return request.onto.figure_keys[0], ("placed", self.setup.data.origin)
        return self.setup.data.origin, (request.options.keep if request.options else (), request.references is not None)

    @property
    def finished(self) -> bool:
        """Whether the fit ran to its end.

        A reopened result counts as finished, since it has no genotypes to go on with.
        """
        return not (self.request.options and isinstance(self.result, Analysis) and not self.result.finished)

    def reaches(self, analysis: Analysis, request: FitRequest) -> bool:
        """Whether this result is of the same request as the unfinished `analysis`, and has come at least as far."""
        return self.request == request and isinstance(self.result, Analysis) and self.result.reach >= analysis.reach

    def includes(self, other: "Outcome") -> bool:
        """Whether the other result is the same fit with the same labels, or an earlier stage of that fit."""
        as_far = self.finished or (isinstance(other.result, Analysis) and self.reaches(other.result, other.request))
        return self.request == other.request and self.annotations == other.annotations and as_far


def checked(data: Genotypes, options: Options) -> Cohort:
    """The individuals and loci that pass the filters."""
    claim(needs.filtering(data, options))
    return Cohort.of(filtered(data, options))


def fitted(
    running_fit: RunningFit,
    store: Path | None,
    watch: Callable[[Comparison], object] | None,
    on_progress: Callable[[], object],
) -> Result:
    """The result that the running fit's request asks for. `store` and `watch` are for a sampler's chains."""
    data, request, cohort = running_fit.setup.data.content, running_fit.request, running_fit.cohort
    memory_claim = current_claim()
    if not (isinstance(data, Genotypes) and cohort and (options := request.options)):
        return _result_without_fit(running_fit.setup.data)
    if request.onto and not isinstance(onto := request.onto.result, Comparison):
        claim(needs.placing(cohort, max(onto.fits), onto.cohort))
        return project(onto, data, bootstrap=options.bootstrap, seed=options.seed)
    if request.references is not None:
        k = request.references.count(",") + 1 if request.references else len(set(cohort.labels or [""]))
        claim(needs.placing(cohort, min(k, MAX_K)))
        return supervise(data, options, references=request.references or ())

    def follow(so_far: Analysis) -> None:
        running_fit.analysis = so_far
        on_progress()
        if memory_claim:  # the answer may have raised Kmax
            memory_claim.grow(needs.fitting(data, cohort, options, so_far.kmax))

    def preview(stand_ins: Analysis) -> None:
        running_fit.preview = stand_ins
        on_progress()

    claim(needs.fitting(data, cohort, options, min(options.kmax or LEAST_KMAX, cohort.n_samples)))
    return analyse(data, options, earlier=running_fit.earlier, store=store, watch=watch, follow=follow, preview=preview)


def labelled(outcome: Outcome, data: Dataset) -> Result:
    """The result of these data, with the labels that they have now."""
    if isinstance(data.content, Genotypes) and isinstance(outcome.result, Analysis):
        claim(needs.filtering(data.content, outcome.result.options))
        genotypes = filtered(data.content, outcome.result.options)
        return relabel(outcome.result, Cohort.of(genotypes), genotypes)
    return _result_without_fit(data)


def takes_samples(result: Result) -> bool:
    """Whether new samples can be projected onto this result: it must be a fit whose loci name their alleles."""
    fitted = isinstance(result, Analysis) or (isinstance(result, Placement) and not result.reference)
    return fitted and not isinstance(result, Comparison) and result.cohort.loci.allele is not None


def _result_without_fit(data: Dataset) -> Result:
    """The result of data that need no fit: a reopened result itself, or a comparison of finished runs."""
    assert not isinstance(data.content, Genotypes)
    if not isinstance(data.content, Runs):
        return data.content
    claim(needs.comparing(data.content))
    return compare(data.content)


def is_long(cohort: Cohort, options: Options) -> bool:
    """Whether the fit is so large that it waits for the Fit button."""
    if options.model != "structure":
        return cohort.n_samples * len(cohort.loci.index) > MOST_CALLS_UNASKED
    batches = (options.kmax or LEAST_KMAX) * -(-options.replicates // LANES)
    return (
        cohort.n_samples * cohort.n_snps * cohort.ploidy * (options.burnin + options.steps) * batches
        > MOST_SAMPLING_UNASKED
    )
