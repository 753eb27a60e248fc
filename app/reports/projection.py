"""The layout of a projection or a supervised fit: the references' bars beside those of the placed individuals."""

import numpy as np
from numpy.typing import NDArray

from whichk.app.figures.bars import BarsPlot
from whichk.app.figures.groups import line_up
from whichk.app.figures.order import all_rows, are_references, screen_lineup
from whichk.app.reports import check_words, placing_words
from whichk.app.reports.base import Table, View, render
from whichk.app.reports.kind_words import calls_of
from whichk.app.reports.legend import legend_of, styled
from whichk.app.reports.methods import methods
from whichk.core.analysis import Placement

MOST_NAMED = 24  # up to this many unlabelled individuals have their names under their bars
MOST_LISTED = 200  # the most individuals in the report's table


def show(placement: Placement) -> View:
    cohort, k, is_reference = placement.cohort, placement.k, are_references(placement)
    ks, rows = [each for each in placement.fits if each > 1] or [1], all_rows(placement)
    whole_lineup = screen_lineup(placement)

    def bars(title: str, individuals: NDArray[np.intp], *, labelled: bool, intervals: bool) -> BarsPlot:
        lineup, plot = whole_lineup.of(individuals), styled(BarsPlot(title), placement)
        order = individuals[lineup.order]
        if not labelled:
            lineup = line_up(lineup.samples, lineup.samples if len(individuals) <= MOST_NAMED else None)
        shown = []
        for (row,) in (rows[each] for each in ks):
            interval = (row.interval[0][order], row.interval[1][order]) if row.interval and intervals else None
            shown.append(row._replace(q=row.q[order], interval=interval))
        plot.show(shown, lineup, k if ks[1:] else None)
        return plot

    references = placement.reference or cohort
    plots = {
        "references": bars(
            "The references", np.flatnonzero(is_reference), labelled=bool(references.labels), intervals=False
        ),
        "ancestry": bars(
            "Those who were placed", np.flatnonzero(~is_reference), labelled=bool(cohort.labels), intervals=True
        ),
    }
    numbers, placed = placement.fits[k].clusters, np.flatnonzero(~placement.fixed)
    names = dict(zip(numbers, placing_words.cluster_names(placement, k), strict=True))
    return render(
        "projection.html",
        plots,
        nesting=placing_words.nesting(placement),
        sentences=placing_words.headline(placement),
        bar_rows=len(ks),
        k=k,
        legend=legend_of(plots["ancestry"], numbers, names),
        on_intervals=placing_words.on_intervals(placement),
        findings=placing_words.findings(placement),
        facts=check_words.what_was_read(cohort),
        notes=cohort.notes,
        people=people(placement, placed[:MOST_LISTED]),
        unlisted=len(placed[MOST_LISTED:]),
        methods=methods(placement),
    )


def people(placement: Placement, rows: NDArray[np.intp]) -> Table:
    """The table of these individuals' ancestry, with each one's main cluster in bold."""
    cohort, k = placement.cohort, placement.k
    q, intervals = placement.fits[k].q, placement.intervals.get(k)

    def proportion(row: int, cluster: int) -> str:
        interval_text = f" ({intervals[0][row, cluster]:.2f}–{intervals[1][row, cluster]:.2f})" if intervals else ""
        return f"{q[row, cluster]:.2f}{interval_text}"

    groups = [cohort.labels] if cohort.labels else []
    header = [
        "Individual",
        *["Group"] * len(groups),
        calls_of(cohort).capitalize(),
        *placing_words.cluster_names(placement, k),
    ]
    cells = [
        [
            *(column[row] for column in (cohort.samples, *groups)),
            f"{placement.n_calls[row]:,}",
            *(proportion(row, cluster) for cluster in range(k)),
        ]
        for row in rows
    ]
    return header, cells, [(place, len(header) - k + int(q[row].argmax())) for place, row in enumerate(rows)]
