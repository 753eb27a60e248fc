"""A projection or a supervised fit, laid out: the references beside those who were placed."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from whichk.app.figures.bars import BarRow, BarsPlot
from whichk.app.figures.groups import line_up
from whichk.app.figures.palette import colour
from whichk.app.reports import check_words, placing_words
from whichk.app.reports.base import Table, View, render
from whichk.app.reports.methods import methods
from whichk.core.analysis import Placement

NAMED = 24  # individuals without labels, up to which their bars bear their names
LISTED = 200  # individuals in the report's table

Floats = NDArray[np.float64]


def show(placement: Placement) -> View:
    cohort, reference, k = placement.cohort, placement.reference, placement.k
    ks = [each for each in placement.fits if each > 1] or [1]

    def bars(
        title: str,
        samples: Sequence[str],
        labels: Sequence[str] | None,
        qs: Mapping[int, Floats],
        rows: NDArray[np.intp],
        intervals: Mapping[int, tuple[Floats, Floats]],
    ) -> BarsPlot:
        names, groups = [samples[row] for row in rows], labels and [labels[row] for row in rows]
        if not groups and len(names) <= NAMED:
            groups = names
        lineup, plot = line_up(names, groups, qs[max(k, ks[0])][rows]), BarsPlot(title)
        order = rows[lineup.order]
        ends = {each: (low[order], high[order]) for each, (low, high) in intervals.items()}
        shown = [BarRow(f"K = {n}", qs[n][order], placement.fits[n].clusters, k=n, interval=ends.get(n)) for n in ks]
        plot.show(shown, lineup, k if ks[1:] else None)
        return plot

    own = cohort.samples, cohort.labels, {each: fit.q for each, fit in placement.fits.items()}
    known = (reference.samples, reference.labels, reference.q) if reference else own
    among = np.arange(len(reference.samples)) if reference else np.flatnonzero(placement.fixed)
    free = np.flatnonzero(~placement.fixed)
    plots = {
        "references": bars("The references", *known, among, {}),
        "ancestry": bars("Those who were placed", *own, free, placement.intervals),
    }
    names = placing_words.cluster_names(placement, k)
    return render(
        "projection.html",
        plots,
        nesting=placing_words.nesting(placement),
        sentences=placing_words.headline(placement),
        bar_rows=len(ks),
        k=k,
        legend=zip(names, map(colour, placement.fits[k].clusters), strict=True),
        on_intervals=placing_words.on_intervals(placement),
        findings=placing_words.findings(placement),
        facts=check_words.what_was_read(cohort),
        notes=cohort.notes,
        people=people(placement, free[:LISTED]),
        unlisted=len(free[LISTED:]),
        methods=methods(placement),
    )


def people(placement: Placement, rows: NDArray[np.intp]) -> Table:
    cohort, k = placement.cohort, placement.k
    q, ends = placement.fits[k].q, placement.intervals.get(k)

    def share(row: int, cluster: int) -> str:
        within = f" ({ends[0][row, cluster]:.2f}–{ends[1][row, cluster]:.2f})" if ends else ""
        return f"{q[row, cluster]:.2f}{within}"

    groups = [cohort.labels] if cohort.labels else []
    header = ["Individual", *["Group"] * len(groups), "Calls", *placing_words.cluster_names(placement, k)]
    cells = [
        [
            *(column[row] for column in (cohort.samples, *groups)),
            f"{placement.n_calls[row]:,}",
            *(share(row, cluster) for cluster in range(k)),
        ]
        for row in rows
    ]
    return header, cells, [(place, len(header) - k + int(q[row].argmax())) for place, row in enumerate(rows)]
