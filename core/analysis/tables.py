"""A result as tables, for CSV files and DataFrames. Clusters are counted from 1, in the order of Q's columns."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whichk.core.analysis.comparison import Comparison
from whichk.core.analysis.diagnosis import group_means
from whichk.core.analysis.result import Analysis
from whichk.core.choose.ladder import Side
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


def tables(result: Analysis | Comparison) -> Tables:
    """Those that this result has, by name, each made when it is called."""
    return _of_analysis(result) if isinstance(result, Analysis) else _of_comparison(result)


def data_frame(result: Analysis | Comparison, name: str) -> "pd.DataFrame":
    import pandas as pd

    if name not in (found := tables(result)):
        raise InputError(f"This result has the tables {', '.join(found)}, and none called {name!r}.")
    header, rows = found[name]()
    return pd.DataFrame(list(rows), columns=list(header))


def _of_analysis(analysis: Analysis) -> Tables:
    cohort, answer, checks, spectrum = analysis.cohort, analysis.answer, analysis.checks, analysis.spectrum
    found: Tables = {"criteria": lambda: _of_records(analysis.selection.table(list(analysis.fits)))}
    found |= _ancestry({k: fit.q for k, fit in analysis.fits.items()}, cohort.samples, cohort.labels)
    if answer:
        found["ladder"] = lambda: Table(
            ("k", "one_side", "other_side", "share", "fst", "verdict"),
            [(s.k, *map(_side, s.sides), s.share, s.fst, s.verdict) for s in answer.ladder],
        )
        found["fst"] = lambda: Table(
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
        found["components"] = lambda: _by_individual(names, scores, cohort.samples, cohort.labels)
    if checks:
        found["relatives"] = lambda: Table(
            ("sample", "relative", "kinship", "degree"),
            [(cohort.samples[p.first], cohort.samples[p.second], p.kinship, p.degree) for p in checks.pairs],
        )
    if sampling := analysis.sampling:
        found["evanno"] = lambda: _of_records(sampling.comparison.evanno_table())
    if analysis.intervals:
        found["intervals"] = lambda: Table(("sample", "k", "cluster", "estimate", "low", "high"), _intervals(analysis))
    return found


def _of_comparison(comparison: Comparison) -> Tables:
    runs, majors = comparison.runs, {k: modes[0].q for k, modes in comparison.modes.items()}
    found: Tables = {"criteria": lambda: _of_records(comparison.selection.table(comparison.ks))}
    if comparison.replicates:
        found["evanno"] = lambda: _of_records(comparison.evanno_table())
    return found | (_ancestry(majors, runs.samples, runs.labels) if majors else {})


def _of_records(records: Sequence[dict[str, float | None]]) -> Table:
    return Table(list(records[0]), [list(record.values()) for record in records])


def _ancestry(qs: dict[int, Floats], samples: Sequence[str], labels: Sequence[str] | None) -> Tables:
    names, q = [f"K{k}_{cluster + 1}" for k in qs for cluster in range(k)], np.hstack(list(qs.values()))
    found: Tables = {"ancestry": lambda: _by_individual(names, q, samples, labels)}
    if labels:
        found["group_means"] = lambda: Table(
            ("group", "n", *names),
            [(g, labels.count(g), *mean.round(DECIMALS).tolist()) for g, mean in group_means(q, labels).items()],
        )
    return found


def _by_individual(names: Sequence[str], values: Floats, samples: Sequence[str], labels: Sequence[str] | None) -> Table:
    rows = zip(samples, labels or [None] * len(samples), values.round(DECIMALS).tolist(), strict=True)
    return Table(("sample", "group", *names), ((sample, group, *row) for sample, group, row in rows))


def _side(side: Side) -> str:
    groups = "; ".join(f"{part.group} {part.count}/{part.size}" for part in side.parts)
    return f"cluster {side.column + 1}: {groups or side.size}"


def _intervals(analysis: Analysis) -> Iterable[Sequence[object]]:
    for k, (low, high) in analysis.intervals.items():
        estimates = np.stack([analysis.fits[k].q, low, high], axis=2).round(DECIMALS).tolist()
        for sample, clusters in zip(analysis.cohort.samples, estimates, strict=True):
            yield from ((sample, k, n, *values) for n, values in enumerate(clusters, 1) if not np.isnan(values[1]))
