"""The rows of the tables of groups and individuals, and the summary's `geography`. None of them holds a coordinate."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from whichk.core.analysis.result import Analysis
from whichk.core.geography.breaks import Geography
from whichk.core.geography.groups import Groups

GROUPS = ("group", "n", "ho", "he", "fis", "richness")
GROUP_FST = ("group_1", "group_2", "fst", "low", "high")
INDIVIDUALS = ("sample", "group", "missing", "heterozygosity", "cluster", "share")
DECIMALS = 6

Rows = Iterator[Sequence[Any]]


def group_rows(groups: Groups) -> Rows:
    values = map(_plain, (groups.ho, groups.he, groups.fis, groups.richness))
    return zip(groups.names, groups.n.tolist(), *values, strict=True)


def group_fst_rows(groups: Groups) -> Rows:
    assert groups.fst is not None
    pairs, names = np.triu_indices(len(groups.names), 1), np.array(groups.names, object)
    values = (_plain(each[pairs]) for each in (groups.fst, *groups.interval))
    return zip(names[pairs[0]], names[pairs[1]], *values, strict=True)


def individual_rows(analysis: Analysis) -> Rows:
    """Each individual's row. Its main cluster is that at the headline's K, counted from 1 in Q's column order."""
    cohort, individuals, q = analysis.cohort, analysis.individuals, analysis.fits[analysis.k].q
    assert individuals
    labels: Sequence[str | None] = cohort.labels or [None] * cohort.n_samples
    measures = _plain(individuals.missing), _plain(individuals.heterozygosity)
    return zip(cohort.samples, labels, *measures, (q.argmax(1) + 1).tolist(), _plain(q.max(1)), strict=True)


def summary_of(geography: Geography) -> dict[str, Any]:
    steps = [
        {"k": step.k, "verdict": step.verdict, "doubt": step.doubt, "contrast": step.contrast and asdict(step.contrast)}
        for step in geography.steps
    ]
    names = ("correlation", "breaks", "k", "unit", "n_samples", "n_sites")
    return {name: getattr(geography, name) for name in names} | {"steps": steps}


def _plain(values: np.ndarray) -> list[float | None]:
    """The values as rounded floats, with None where one is not defined."""
    return np.where(np.isfinite(values), values.round(DECIMALS).astype(object), None).tolist()  # type: ignore[call-overload]
