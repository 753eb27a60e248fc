"""A result as tables, for CSV files and DataFrames. Clusters are counted from 1, in the order of Q's columns."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whichk.core.analysis import site_tables
from whichk.core.analysis.comparison import Comparison
from whichk.core.analysis.diagnosis import group_means
from whichk.core.analysis.placement import Placement
from whichk.core.analysis.result import Analysis
from whichk.core.answer.ladder import Side
from whichk.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

COMPONENTS = 10
DECIMALS = 6


class Table(NamedTuple):
    header: Sequence[str]
    rows: Iterable[Sequence[object]]


Tables = dict[str, Callable[[], Table]]
Floats = NDArray[np.float64]


def tables(result: Analysis | Comparison | Placement) -> Tables:
    """The tables that a result has, by name. Each is a function that makes the table when it is called."""
    if isinstance(result, Placement):
        return _of_placement(result)
    return _of_analysis(result) if isinstance(result, Analysis) else _of_comparison(result)


def data_frame(result: Analysis | Comparison | Placement, name: str) -> "pd.DataFrame":
    import pandas as pd

    if name not in (by_name := tables(result)):
        raise InputError(f"This result has the tables {', '.join(by_name)}, and none called {name!r}.")
    header, rows = by_name[name]()
    return pd.DataFrame(list(rows), columns=list(header))


def _of_analysis(analysis: Analysis) -> Tables:
    if not analysis.fits:
        raise InputError("No K of this analysis has been fitted yet, so it has no tables or files.")
    cohort, answer, checks, spectrum = analysis.cohort, analysis.answer, analysis.checks, analysis.spectrum
    by_name: Tables = {"criteria": lambda: _of_records(analysis.selection.table(list(analysis.fits)))}
    by_name |= _ancestry({k: fit.q for k, fit in analysis.fits.items()}, cohort.samples, cohort.labels)
    if answer:
        by_name["ladder"] = lambda: Table(
            ("k", "one_side", "other_side", "share", "fst", "verdict", "support"),
            [
                (
                    s.k,
                    *map(_side, s.sides),
                    s.share,
                    s.fst,
                    s.verdict,
                    answer.support.get(s.k, 0.0 if answer.range else None),
                )
                for s in answer.ladder
            ],
        )
        by_name["fst"] = lambda: Table(
            ("k", "cluster", "other_cluster", "fst"),
            [
                (k, a + 1, b + 1, m[a, b])
                for k, m in analysis.fst.items()
                for a, b in itertools.combinations(range(k), 2)
            ],
        )
    if spectrum:
        scores = spectrum.vectors[:, :COMPONENTS]
        names = [f"PC{axis + 1}" for axis in range(scores.shape[1])]
        by_name["components"] = lambda: _by_individual(names, scores, cohort.samples, cohort.labels)
    if checks:
        by_name["relatives"] = lambda: Table(
            ("sample", "relative", "kinship", "degree", "test", "estimate"),
            [
                (cohort.samples[p.first], cohort.samples[p.second], p.kinship, p.degree, p.test, p.estimate)
                for p in checks.pairs
            ],
        )
    if analysis.f3:
        by_name["f3"] = lambda: Table(
            ("group", "source_1", "source_2", "f3", "z", "error", "pairs", "critical_z", "f3_in_individuals"),
            [(t.group, *t.sources, t.f3, t.z, t.error, t.pairs, t.critical, t.in_individuals) for t in analysis.f3],
        )
    if groups := analysis.groups:
        by_name["groups"] = lambda: Table(site_tables.GROUPS, site_tables.group_rows(groups))
        if groups.fst is not None:
            by_name["group_fst"] = lambda: Table(site_tables.GROUP_FST, site_tables.group_fst_rows(groups))
    if analysis.individuals:
        by_name["individuals"] = lambda: Table(site_tables.INDIVIDUALS, site_tables.individual_rows(analysis))
    if sampling := analysis.sampling:
        by_name["evanno"] = lambda: _of_records(sampling.comparison.evanno_table())
    return by_name | _intervals(analysis)


def _of_placement(placement: Placement) -> Tables:
    cohort, qs = placement.cohort, {k: fit.q for k, fit in placement.fits.items()}
    by_name = _ancestry(qs, cohort.samples, cohort.labels, placement.names)

    def placed() -> Iterable[Sequence[object]]:
        for row in np.flatnonzero(~placement.fixed):
            q, group = qs[placement.k][row], cohort.labels[row] if cohort.labels else None
            main = placement.names[q.argmax()] if placement.names else int(q.argmax()) + 1
            yield cohort.samples[row], group, int(placement.n_calls[row]), placement.k, main, round(q.max(), DECIMALS)

    by_name["placed"] = lambda: Table(("sample", "group", "calls", "k", "main_cluster", "share"), placed())
    return by_name | _intervals(placement, placement.names)


def _of_comparison(comparison: Comparison) -> Tables:
    runs, majors = comparison.runs, {k: modes[0].q for k, modes in comparison.modes.items()}
    by_name: Tables = {"criteria": lambda: _of_records(comparison.selection.table(comparison.ks))}
    if comparison.replicates:
        by_name["evanno"] = lambda: _of_records(comparison.evanno_table())
    return by_name | (_ancestry(majors, runs.samples, runs.labels) if majors else {})


def _of_records(records: Sequence[dict[str, float | None]]) -> Table:
    return Table(list(records[0]), [list(record.values()) for record in records])


def _ancestry(
    qs: dict[int, Floats], samples: Sequence[str], labels: Sequence[str] | None, named: Sequence[str] = ()
) -> Tables:
    """The tables of each individual's ancestry and each group's mean, with the columns of every K side by side."""
    names, q = named or [f"K{k}_{cluster + 1}" for k in qs for cluster in range(k)], np.hstack(list(qs.values()))
    by_name: Tables = {"ancestry": lambda: _by_individual(names, q, samples, labels)}
    if labels:
        by_name["group_means"] = lambda: Table(
            ("group", "n", *names),
            [(g, labels.count(g), *mean.round(DECIMALS).tolist()) for g, mean in group_means(q, labels).items()],
        )
    return by_name


def _by_individual(names: Sequence[str], values: Floats, samples: Sequence[str], labels: Sequence[str] | None) -> Table:
    groups: Sequence[str | None] = labels or [None] * len(samples)
    rows = zip(samples, groups, values.round(DECIMALS).tolist(), strict=True)
    return Table(("sample", "group", *names), ((sample, group, *row) for sample, group, row in rows))


def _side(side: Side) -> str:
    groups = "; ".join(f"{part.group} {part.count}/{part.size}" for part in side.parts)
    return f"cluster {side.column + 1}: {groups or side.size}"


def _intervals(result: Analysis | Placement, names: Sequence[str] = ()) -> Tables:
    def rows() -> Iterable[Sequence[object]]:
        for k, (low, high) in result.intervals.items():
            estimates = np.stack([result.fits[k].q, low, high], axis=2).round(DECIMALS).tolist()
            for sample, clusters in zip(result.cohort.samples, estimates, strict=True):
                each = zip(names or range(1, k + 1), clusters, strict=True)
                yield from ((sample, k, name, *values) for name, values in each if not np.isnan(values[1]))

    header = ("sample", "k", "cluster", "estimate", "low", "high")
    return {"intervals": lambda: Table(header, rows())} if result.intervals else {}
