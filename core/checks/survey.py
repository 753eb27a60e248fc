"""One pass over a sample, which the checks and the count of axes share."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from whichk.core.checks.axes import PARTS, Axes, find_axes
from whichk.core.checks.bits import Indices
from whichk.core.checks.findings import Checks
from whichk.core.checks.markers import Floats, Markers, find_markers, some
from whichk.core.checks.missing import few_calls, missing_axes, missing_shares
from whichk.core.checks.pooling import pooled
from whichk.core.checks.regions import FEWEST_MARKERS, find_regions
from whichk.core.checks.relatives import find_relatives
from whichk.core.checks.similarity import Similarity, loadings, project, similarity
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.once import once
from whichk.core.runtime.scheduler import progress

MOST_ROWS = 3000  # individuals in the n × n matrices; the others are projected
FEWEST_ROWS = 6
SCARCE = 40  # loci, of which training cannot spare a quarter
FEW_INDIVIDUALS = f"There are fewer than {FEWEST_ROWS} individuals with enough calls."
FEW_UNRELATED = f"There are fewer than {FEWEST_ROWS} unrelated individuals."
FEW_LOCI = f"There are fewer than {PARTS} loci that vary enough."


@dataclass(frozen=True, eq=False)
class Survey:
    checks: Checks
    region_loci: tuple[Indices, ...] = ()
    reason: str = ""  # why there are no axes
    axes: Axes | None = None
    rows: Indices | None = None  # those on which the axes were found
    scores: Floats | None = None  # N × the axes that repeat


@once
def survey(data: Genotypes) -> Survey:
    progress("Checking the sample")
    missing = missing_shares(data)
    checks = Checks(few_calls=few_calls(missing), by_order=data.loci.chromosome is None)
    markers = find_markers(data)
    # With a tenth of the usual calls, an individual has too few in common with some others to be compared.
    usable = np.flatnonzero(1 - missing > np.median(1 - missing) / 10)
    if len(usable) < FEWEST_ROWS or markers.n_loci < PARTS:
        reason = FEW_INDIVIDUALS if len(usable) < FEWEST_ROWS else FEW_LOCI
        skipped = tuple((name, reason) for name in ("relatives", "regions", "missing_axes"))
        return Survey(replace(checks, skipped=skipped), reason=reason)

    skips = {}
    inside: tuple[Indices, ...] = ()
    if markers.n_loci < FEWEST_MARKERS:
        skips["regions"] = f"There are fewer than {FEWEST_MARKERS} loci that vary enough."
    else:
        for run, region in find_regions(markers, usable):
            # A region on a chromosome that is held out whole cannot repeat, and only has to be kept from leading.
            whole = np.isin(markers.chromosome, markers.chromosome[run])
            alone = markers.chromosome[run.start] == markers.chromosome[run.stop - 1] and whole.mean() < 1 / PARTS
            markers.weight[run] *= alone / region.strength**2
            inside += (markers.loci_in(run),)
            checks = replace(checks, regions=(*checks.regions, region))

    alike = similarity(markers, some(usable, MOST_ROWS), markers.cut(PARTS if markers.n_loci > SCARCE else 2 * PARTS))
    relatives = find_relatives(markers, alike, missing)
    if relatives.unseen:
        skips["relatives"] = relatives.unseen
    checks = replace(checks, relatives_by=relatives.method)
    checks = replace(checks, pairs=relatives.pairs, families=relatives.families, set_aside=relatives.set_aside)

    kept = np.flatnonzero(~np.isin(alike.rows, relatives.set_aside + relatives.lookalikes))
    if len(kept) < FEWEST_ROWS:
        skips["missing_axes"] = FEW_UNRELATED
        return Survey(replace(checks, skipped=tuple(skips.items())), inside, FEW_UNRELATED)
    alike = pooled(alike, kept, relatives)
    axes = find_axes(alike)
    following = missing_axes(markers, alike, axes, missing)
    checks = replace(checks, missing_axes=following, skipped=tuple(skips.items()))
    return Survey(checks, inside, "", axes, alike.rows, _everybody(markers, alike, axes))


def _everybody(markers: Markers, alike: Similarity, axes: Axes) -> Floats:
    repeats = axes.repeats
    scores = np.zeros((markers.data.n_samples, repeats.sum()))
    scores[alike.rows] = axes.scores[:, repeats]
    others = np.setdiff1d(np.arange(len(scores)), alike.rows)
    if len(others) and repeats.any():
        called = sum(each.diagonal() for each in alike.counts) / markers.weight.sum()
        weights = axes.weights[:, repeats] / np.maximum(called, 0.01)[:, None]
        found = project(markers, others, loadings(markers, alike.rows, weights), slice(None), weighted=True)
        scores[others] = found - axes.offset[repeats]
    return scores


def check(data: Genotypes) -> Checks:
    """Relatives, linked regions and missing calls. Asking again about the same genotypes costs nothing."""
    return survey(data).checks


def outside_regions(data: Genotypes) -> NDArray[np.bool_]:
    """For each locus, whether it lies outside all the regions that `check` reports."""
    outside = np.ones(data.n_snps, bool)
    for loci in survey(data).region_loci:
        outside[loci] = False
    return outside
