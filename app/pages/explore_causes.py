"""What the clusters of a simulated sample are made of, for Explore's verdict."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture.results import Fit
from whichk.core.checks import check
from whichk.core.choose.answer import find_answer
from whichk.core.choose.held_out import count_axes
from whichk.core.choose.ladder import RELATED
from whichk.core.choose.populations import fst
from whichk.core.data.genotypes import Genotypes


@dataclass(frozen=True)
class Causes:
    families: Mapping[int, int]  # for each K, how many of its clusters are a family
    linked: Mapping[int, str]  # for each K whose new cluster follows a linked region, that region's chromosome
    shape: str | None  # that the held-out axes show
    flawless: Mapping[str, int | None]  # each criterion's pick on the same sample without its flaws, if it was fitted


def find_causes(data: Genotypes, fits: Mapping[int, Fit], flawless: Mapping[str, int | None]) -> Causes:
    assert data.truth
    axes, linked = count_axes(data), {}
    if data.loci.chromosome is not None and (checks := check(data)).regions:
        apart = {k: fst(data, fit.q) for k, fit in fits.items()}
        for step in find_answer(fits, apart, axes, checks, data.samples, data.labels).ladder:
            if step.region is not None:
                linked[step.k] = str(checks.regions[step.region].chromosome)
    families = {k: _families(fit.q, data.truth.family) for k, fit in fits.items()}
    return Causes(families, linked, axes.shape, flawless)


def _families(q: NDArray[np.float64], family: NDArray[np.intp]) -> int:
    """A cluster is a family if that has most of its weight and of its members, and it most of the family's ancestry.

    The families are the true ones, which the plots mark.
    """
    members, main = family == np.arange(family.max() + 1)[:, None], np.eye(q.shape[1])[q.argmax(1)]
    held = members @ q > RELATED * members.sum(1, keepdims=True)
    for weight in (q**2, main):
        held &= members @ weight > RELATED * weight.sum(0)
    return int(held.any(0).sum())
