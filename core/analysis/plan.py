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
    """What is to be fitted. `Plan(data, options)` fits everybody as they are, and needs no survey."""

    data: Genotypes
    options: Options  # with the model and Kmax settled
    trimmed: Trimmed | None = None  # what is set aside, if anything is
    # Individuals × axes: the scores of `part` on the axes that count toward K, which each fit should reproduce.
    guide: NDArray[np.float64] | None = None
    headline_k: int | None = None  # on large data, the Ks above it get a shorter search

    @property
    def kmax(self) -> int:
        assert self.options.kmax
        return self.options.kmax

    @property
    def part(self) -> Genotypes:
        """The individuals and loci on which the frequencies are fitted."""
        return self.trimmed.part if self.trimmed else self.data

    @property
    def rows(self) -> NDArray[np.intp]:
        """The rows of `data` that are in `part`."""
        return np.flatnonzero(self.trimmed.rows) if self.trimmed else np.arange(self.data.n_samples)


def make_plan(data: Genotypes, examination: Examination, options: Options) -> Plan:
    """Settle Kmax and what to set aside, from the checks and the count of axes.

    With the option `as_is`, nothing is set aside, and the axes neither guide the starts nor shorten the search.
    """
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


def _trimmed(data: Genotypes, examination: Examination, asked_kmax: int | None) -> Trimmed | None:
    """The data without relatives and linked regions, or None if the fit can use all of the data.

    A fit gives its clusters to the strongest axes, whatever makes them. So relatives and linked regions are set aside
    if either is over half as strong as an axis that counts. Then both are, since a cluster that is freed of one would
    be taken by the other. This does not depend on Kmax, so a K's fit is the same however far the fits go on.
    """
    checks = examination.checks
    strengths = sorted((axis.strength for axis in examination.count.axes if axis.counts), reverse=True)
    family = _family_strength(checks, data.n_samples) if checks.set_aside else 0
    nuisance_strength = max(family, examination.region_strength)
    affected_ks = [
        k for k, strength in enumerate(strengths, start=2) if nuisance_strength > thresholds.MOSTLY * strength
    ]
    if not affected_ks or (asked_kmax or len(strengths) + 1) > data.n_samples - len(checks.set_aside):
        return None
    rows, loci = ~np.isin(np.arange(data.n_samples), checks.set_aside), examination.outside_regions
    names = tuple(data.samples[row] for row in checks.set_aside)
    record = SetAside(
        names, int((~loci).sum()), affected_ks[0], "family" if family == nuisance_strength else "linked region"
    )
    return Trimmed(data, rows, loci, record)


def _family_strength(checks: Checks, n_samples: int) -> float:
    """About the strongest family's eigenvalue: the largest sum of one individual's relatedness (2 × kinship)."""
    rows = [row for pair in checks.pairs for row in (pair.first, pair.second)]
    return float(np.bincount(rows, np.repeat([0.5**pair.degree for pair in checks.pairs], 2), n_samples).max())
