"""What a projection or a supervised fit gives: the ancestry of some individuals, in terms of references."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture.results import Fit
from whichk.core.analysis.figure import FigureChoices
from whichk.core.analysis.matching import Matching
from whichk.core.analysis.nesting import Subset
from whichk.core.analysis.result import Cohort
from whichk.core.analysis.shared import ResultMethods
from whichk.core.options import Options

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Reference:
    """The fit on which individuals were projected."""

    name: str
    samples: tuple[str, ...] = field(repr=False)
    labels: tuple[str, ...] | None = field(repr=False)
    q: Mapping[int, Floats] = field(repr=False)
    model: str
    matching: Matching


@dataclass(frozen=True, eq=False)
class Placement(ResultMethods):
    """The result of a projection, which has a `reference`, or of a supervised fit, whose references are `fixed`."""

    cohort: Cohort  # in a projection, the new individuals at the loci that were matched
    options: Options
    version: str
    fits: Mapping[int, Fit] = field(repr=False)
    k: int  # the K to look at first
    n_calls: NDArray[np.int64] = field(repr=False)  # N: each individual's number of loci with a call
    fixed: NDArray[np.bool_] = field(repr=False)  # N: whether the individual is a reference, whose Q was held fixed
    names: tuple[str, ...] = ()  # the clusters' names, where they are labelled groups
    reference: Reference | None = None
    nested: Subset | None = None
    intervals: Mapping[int, tuple[Floats, Floats]] = field(default_factory=dict, repr=False)
    figure: FigureChoices = field(default_factory=FigureChoices, repr=False)

    @property
    def name(self) -> str:
        return self.cohort.source.name
