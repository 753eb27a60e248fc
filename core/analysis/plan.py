"""The plan stage: what is to be fitted, up to which K, and without which relatives and linked regions."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from whichk.core import thresholds
from whichk.core.analysis.set_aside import Trimmed
from whichk.core.answer.answer import SetAside
from whichk.core.answer.count import Examination
from whichk.core.checks import Checks
from whichk.core.data.genotypes import Genotypes
from whichk.core.options import BEYOND, LEAST_KMAX, MAX_K, Options
from whichk.core.structure.model import model_settings


@dataclass(frozen=True, eq=False)
class Plan:
    """`Plan(data, options)` fits everybody as they are, up to the options' Kmax, and needs no survey."""

    data: Genotypes
    options: Options  # with the model and Kmax settled
    trimmed: Trimmed | None = None  # what is set aside, if anything is
    guide: NDArray[np.float64] | None = None  # the scores of `part` on the axes that count, which each fit should show
    headline_k: int | None = None  # on large data, the Ks above it get a shorter search

    @property
    def kmax(self) -> int:
        assert self.options.kmax
        return self.options.kmax

    @property
    def part(self) -> Genotypes:
        """The individuals and loci on which the frequencies are fitted."""
        return self.trimmed.kept if self.trimmed else self.data

    @property
    def rows(self) -> NDArray[np.intp]:
        """The rows of `data` that are in `part`."""
        return np.flatnonzero(self.trimmed.rows) if self.trimmed else np.arange(self.data.n_samples)


def make_plan(data: Genotypes, examination: Examination, options: Options) -> Plan:
    """With the option `as_is`, nothing is set aside, and the axes neither guide the starts nor shorten the search."""
    count = examination.count
    given = model_settings(data.source.params).get("kmax", 0) if options.model == "structure" else 0
    headline_k = count.main_k if count.shape == "clusters" else count.k
    kmax = options.kmax or max(kmax_for(headline_k or 1), given)
    trimmed = None if options.as_is else _trimmed(data, examination, options.kmax)
    scores = count.scores[trimmed.rows] if trimmed else count.scores
    options = replace(options, kmax=min(kmax, len(scores)))
    return Plan(data, options) if options.as_is else Plan(data, options, trimmed, scores, headline_k)


def kmax_for(k: int) -> int:
    """How far to fit, so that `k` is shown and every criterion could pick it."""
    return min(max(k + BEYOND, LEAST_KMAX), MAX_K)


def _trimmed(data: Genotypes, examination: Examination, asked: int | None) -> Trimmed | None:
    """The data without relatives and linked regions, or None if the fit can use all of the data.

    A fit gives its clusters to the strongest axes, whatever makes them. So relatives and linked regions are set aside
    if either is over half as strong as an axis that counts. Then both go, since a cluster that is freed of one would
    be taken by the other. Kmax has no say in this, so a K's fit is the same however far the fits go on.
    """
    checks = examination.checks
    strengths = sorted((axis.strength for axis in examination.count.axes if axis.counts), reverse=True)
    family = _family_strength(checks, data.n_samples) if checks.set_aside else 0
    rival = max(family, examination.region_strength)
    rivalled = [k for k, strength in enumerate(strengths, start=2) if rival > thresholds.MOSTLY * strength]
    if not rivalled or (asked or len(strengths) + 1) > data.n_samples - len(checks.set_aside):
        return None
    rows, loci = ~np.isin(np.arange(data.n_samples), checks.set_aside), examination.outside_regions
    names = tuple(data.samples[row] for row in checks.set_aside)
    record = SetAside(names, int((~loci).sum()), rivalled[0], "family" if family == rival else "linked region")
    return Trimmed(data, rows, loci, record)


def _family_strength(checks: Checks, n_samples: int) -> float:
    """About the strongest family's eigenvalue: the largest sum of one individual's relatedness (2 × kinship)."""
    rows = [row for pair in checks.pairs for row in (pair.first, pair.second)]
    return float(np.bincount(rows, np.repeat([0.5**pair.degree for pair in checks.pairs], 2), n_samples).max())
