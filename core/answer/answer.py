"""The answer: the K that the data support, how sure it is, its shape, and what each added cluster explains."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from whichk.core.admixture.results import Fit
from whichk.core.answer.count import Count
from whichk.core.answer.ladder import Floats, Step, Verdict, climb, side
from whichk.core.answer.shape import Shape
from whichk.core.answer.verdicts import Axis
from whichk.core.checks import Checks


@dataclass(frozen=True)
class SetAside:
    """The relatives and the loci that the frequencies were fitted without."""

    samples: tuple[str, ...]
    n_snps: int
    k: int  # the first K at which they could have taken a cluster
    cause: Verdict  # "family" or "linked region", whichever is the stronger


@dataclass(frozen=True)
class Answer:
    """The count of K, with the ladder of the fits. A result stored before 0.4 has no range, support or axes."""

    k: int | None  # the finest K that the data support; None where they are too few
    shape: Shape | None
    ladder: tuple[Step, ...]  # from K = 2 to Kmax
    reason: str  # why there is no K
    main_k: int | None  # the K to draw, for clusters whose axes fade into the noise; otherwise None, and `k` is drawn
    at_least: bool  # whether every axis that could be tried counts, so that K may be higher
    set_aside: SetAside | None = None
    resolution: float | None = None  # the F_ST from which two of K + 1 equal populations are usually told apart
    range: tuple[int, int] | None = None  # the least and the largest K that the data leave open
    support: dict[int, float] = field(default_factory=dict)  # each K's share of the resamples
    resamples: int = 0  # none are made where no axis is near its threshold
    axes: tuple[Axis, ...] = ()  # every axis that was tested

    @property
    def taken(self) -> Step | None:
        """The first step up to the answer that went to relatives or to a linked region."""
        flawed = (step for step in self.ladder if step.verdict in ("family", "linked region"))
        return next((step for step in flawed if step.k <= (self.k or 1)), None)

    def labelled(self, fits: Mapping[int, Fit], samples: Sequence[str], labels: Sequence[str] | None) -> "Answer":
        """The same answer, with the ladder's clusters described by new labels."""

        def named(step: Step) -> Step:
            a, b = (side(fits[step.k].q, each.column, samples, labels) for each in step.sides)
            return replace(step, sides=(a, b))

        return replace(self, ladder=tuple(map(named, self.ladder)))


def find_answer(
    fits: Mapping[int, Fit],
    fst: Mapping[int, Floats],
    count: Count,
    checks: Checks,
    samples: Sequence[str],
    labels: Sequence[str] | None,
) -> Answer:
    """Join the count of axes and the ladder of the fits. `fst` has each K's matrix of F_ST between its clusters."""
    return Answer(
        count.k,
        count.shape,
        climb(fits, fst, count, checks, samples, labels),
        count.reason,
        count.main_k if count.open_ended and count.shape == "clusters" else None,
        count.at_least,
        resolution=count.resolution,
        range=count.range,
        support=count.support,
        resamples=count.resamples,
        axes=count.axes,
    )
