"""The checks in their order: missing calls, linked regions, relatives.

The markers and individuals that pass them go on to the count of axes, which gives K.
"""

from dataclasses import dataclass, replace

import numpy as np

from whichk.core import thresholds
from whichk.core.checks.findings import Checks
from whichk.core.checks.markers import Markers, find_markers
from whichk.core.checks.missing import few_calls, missing_shares
from whichk.core.checks.regions import FEWEST_MARKERS, Run, find_regions
from whichk.core.checks.relatives import find_relatives
from whichk.core.checks.similarity import MOST_ROWS, Similarity, similarity
from whichk.core.checks.unrelated import Unrelated
from whichk.core.data.genotypes import Genotypes
from whichk.core.runtime.scheduler import progress

FEWEST_ROWS, FEWEST_LOCI = 6, 4
FEW_INDIVIDUALS = f"There are fewer than {FEWEST_ROWS} individuals with enough data."
FEW_UNRELATED = f"There are fewer than {FEWEST_ROWS} unrelated individuals."
FEW_LOCI = f"There are fewer than {FEWEST_LOCI} loci that vary enough."


@dataclass(frozen=True, eq=False)
class Survey:
    """The checks' findings, and the markers and individuals on which axes are then counted."""

    checks: Checks
    all_markers: Markers
    markers: Markers  # the markers outside the linked regions
    runs: tuple[Run, ...] = ()  # the linked regions
    unrelated: Unrelated | None = None  # None if there are too few individuals or loci
    alike: Similarity | None = None  # the similarities among the unrelated individuals
    reason: str = ""  # a sentence on what is too few, if `unrelated` is None


def survey(data: Genotypes) -> Survey:
    """Run all the checks that need no axes."""
    progress("Checking the sample")
    missing = missing_shares(data)
    markers = all_markers = find_markers(data)
    checks = Checks(few_calls=few_calls(missing), by_order=markers.linked and data.loci.chromosome is None)
    usable = markers.in_order(np.flatnonzero(1 - missing > thresholds.FEWEST_CALLS * np.median(1 - missing)))
    if len(usable) < FEWEST_ROWS or markers.n_loci < FEWEST_LOCI:
        reason = FEW_INDIVIDUALS if len(usable) < FEWEST_ROWS else FEW_LOCI
        skipped = tuple((name, reason) for name in ("relatives", "regions", "missing_axes"))
        return Survey(replace(checks, skipped=skipped), all_markers, markers, reason=reason)

    skips, runs = {}, tuple[Run, ...]()
    if markers.n_loci < FEWEST_MARKERS:
        skips["regions"] = f"There are fewer than {FEWEST_MARKERS} loci that vary enough."
    elif runs := tuple(find_regions(markers, usable)):
        markers = markers.take(~np.isin(markers.locus, np.concatenate([run.loci for run in runs])))

    alike = similarity(markers, usable[:MOST_ROWS])
    relatives = find_relatives(markers, alike, missing)
    if relatives.unseen:
        skips["relatives"] = relatives.unseen
    checks = replace(checks, relatives_by=relatives.method)
    checks = replace(checks, pairs=relatives.pairs, families=relatives.families, set_aside=relatives.set_aside)

    unrelated = Unrelated.of(alike.rows, checks)
    if len(unrelated.rows) < FEWEST_ROWS:
        skips["missing_axes"] = FEW_UNRELATED
        return Survey(replace(checks, skipped=tuple(skips.items())), all_markers, markers, runs, reason=FEW_UNRELATED)
    checks = replace(checks, skipped=tuple(skips.items()))
    return Survey(checks, all_markers, markers, runs, unrelated, unrelated.similarity(alike))
