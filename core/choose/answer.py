"""The answer: the finest K that the data support, its shape, and what each step toward it is worth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from whichk.core.admixture.results import Fit
from whichk.core.checks import Checks
from whichk.core.choose.held_out import HeldOut
from whichk.core.choose.ladder import Floats, Step, Verdict, Yardstick, climb, side


@dataclass(frozen=True)
class SetAside:
    """Whom and what the frequencies were fitted without, and the step of the plain fit that called for it."""

    samples: tuple[str, ...]
    n_snps: int
    k: int
    cause: Verdict


@dataclass(frozen=True)
class Answer:
    k: int | None  # None where the data are too few
    shape: Literal["none", "clusters", "gradient"] | None
    ladder: tuple[Step, ...]  # from K = 2 to Kmax
    reason: str  # why there is no K
    main_k: int | None  # where the steps shrink with no clear end: the K that holds most of the structure
    at_least: bool  # whether every axis that could be tried repeats
    set_aside: SetAside | None = None
    resolution: float | None = None  # about the least F_ST between two halves of the sample that would show

    @property
    def taken(self) -> Step | None:
        """The first step up to the answer that went to relatives or to a linked region."""
        flawed = (step for step in self.ladder if step.verdict in ("family", "linked region"))
        return next((step for step in flawed if step.k <= (self.k or 1)), None)

    def labelled(self, fits: Mapping[int, Fit], samples: Sequence[str], labels: Sequence[str] | None) -> "Answer":
        def named(step: Step) -> Step:
            a, b = (side(fits[step.k].q, each.column, samples, labels) for each in step.sides)
            return replace(step, sides=(a, b))

        return replace(self, ladder=tuple(map(named, self.ladder)))


def find_answer(
    fits: Mapping[int, Fit],
    fst: Mapping[int, Floats],
    axes: HeldOut,
    checks: Checks,
    samples: Sequence[str],
    labels: Sequence[str] | None,
) -> Answer:
    n = len(samples)
    family = np.full(n, -1)
    for number, rows in enumerate(checks.families):
        family[list(rows)] = number
    yardstick = Yardstick(
        axes.scores if axes.k else None,
        np.array([axis.strength for axis in axes.axes if axis.counts]),
        ~np.isin(np.arange(n), checks.set_aside),
        family,
        np.reshape([region.scores for region in checks.regions], (-1, n)).T,
    )
    fading = axes.open_ended and axes.shape == "clusters" and axes.main_k != axes.k
    ladder = climb(fits, fst, yardstick, samples, labels)
    main_k = axes.main_k if fading else None
    return Answer(axes.k, axes.shape, ladder, axes.reason, main_k, axes.at_least, resolution=axes.resolution)
