"""The judge stage: what each fitted cluster is, and which K each criterion picks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from whichk.core.admixture.one_k import polish_ancestry
from whichk.core.admixture.results import Fit
from whichk.core.analysis.plan import Plan
from whichk.core.answer.answer import Answer, find_answer
from whichk.core.answer.count import Examination
from whichk.core.answer.ladder import Floats
from whichk.core.choose import Choice, Evidence, Selection, choose_k
from whichk.core.choose.held_out import as_choice
from whichk.core.choose.populations import fst
from whichk.core.runtime.scheduler import working


@dataclass(frozen=True, eq=False)
class Judged:
    """The fits so far, by K, and the answer with its verdict on each added cluster."""

    part_fits: dict[int, Fit]  # of the individuals and loci that the plan keeps
    fits: dict[int, Fit]  # of everybody, at every locus
    fst: dict[int, Floats]  # K × K, between the clusters
    answer: Answer


def judge(plan: Plan, examination: Examination, fits: Mapping[int, Fit], earlier: Judged | None = None) -> Judged:
    """Extend the fits of `plan.part` to whatever the plan set aside, and judge their clusters.

    The Ks that `earlier` holds are taken from there, and only their verdicts are made again.
    """
    part_fits, whole_fits, fsts = (earlier.part_fits, earlier.fits, earlier.fst) if earlier else ({}, {}, {})
    data, trimmed = plan.data, plan.trimmed
    if new := {k: fit for k, fit in fits.items() if k not in part_fits}:
        with working():
            if plan.options.model != "structure":  # a sampler's Q is a posterior mean, and not an optimum
                new = polish_ancestry(plan.part, new)
            part_fits = part_fits | new
            fsts = fsts | {k: fst(plan.part, fit.q) if k > 1 else np.zeros((1, 1)) for k, fit in new.items()}
            whole_fits = whole_fits | (trimmed.complete(new) if trimmed else new)
    answer = find_answer(whole_fits, fsts, examination.count, examination.checks, data.samples, data.labels)
    return Judged(part_fits, whole_fits, fsts, replace(answer, set_aside=trimmed.record if trimmed else None))


def apply_criteria(evidence: Evidence, examination: Examination | None, **known: Choice) -> Selection:
    """Every criterion's choice, except that those which are `known` are taken as they are.

    The held-out test's pick is the examination's count, which is of the whole sample whatever was fitted. Without an
    examination it has no pick.
    """
    return choose_k(evidence, known | {"held_out": as_choice(examination.count) if examination else Choice()})
