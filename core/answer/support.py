"""How sure the count is: the same count on samples that lack a few individuals or loci."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from whichk.core import thresholds
from whichk.core.answer.inside import all_axes
from whichk.core.answer.verdicts import Axis
from whichk.core.checks.markers import Markers
from whichk.core.checks.similarity import HalfSums, Similarity, add_up, from_sums
from whichk.core.checks.survey import FEWEST_LOCI
from whichk.core.checks.unrelated import Unrelated
from whichk.core.runtime.scheduler import checkpoint, in_waves, progress, spread

STAGE = "Resampling the answer"
RESAMPLES = 32
AT_ONCE = 2  # resamples that run together, since each holds several matrices of pairs


def is_in_doubt(axes: Sequence[Axis]) -> bool:
    """Whether resampling is needed: an axis is faint, near its threshold, or "few", "family" or "local"."""
    return any(
        axis.is_faint
        or axis.verdict in ("few", "family", "local")
        or abs(axis.eigenvalue - axis.threshold) < thresholds.CRITICAL * axis.error
        for axis in axes
    )


def support_of(markers: Markers, sample: Unrelated) -> dict[int, float]:
    """Each K's share of the resamples. Half of them lack some individuals, and the others some loci."""
    progress(STAGE)
    locus, rows, halves = np.cumsum(np.diff(markers.locus, prepend=-1) != 0) - 1, sample.everybody, markers.halves()
    # The genome's two halves are summed once, and each resample subtracts or skips what it lacks.
    sums = spread(partial(add_up, markers, rows), halves)

    def kept(count: int, least: int, rng: np.random.Generator) -> np.ndarray:
        """A mask that leaves out a few of `count` items, and keeps at least `least`."""
        return rng.permutation(count) >= min(np.ceil(thresholds.LEFT_OUT * count), count - least)

    def without_some_loci(rng: np.random.Generator) -> tuple[Markers, Unrelated, Similarity]:
        is_kept = kept(markers.n_loci, FEWEST_LOCI, rng)[locus]
        dropped = (add_up(markers.take(half.start + np.flatnonzero(~is_kept[half])), rows) for half in halves)
        return markers.take(is_kept), sample, from_sums(rows, *map(HalfSums.less, sums, dropped))

    def without_some_individuals(rng: np.random.Generator) -> tuple[Markers, Unrelated, Similarity]:
        individuals = sample.take(kept(len(sample.rows), 0, rng))
        places = np.flatnonzero(np.isin(rows, individuals.everybody))
        return markers, individuals, from_sums(rows[places], *(each.among(places) for each in sums))

    def resampled_k(number: int) -> int:
        checkpoint()
        resample = without_some_loci if number % 2 else without_some_individuals
        part, individuals, alike = resample(np.random.default_rng(number))
        return 1 + sum(each.axis.counts for each in all_axes(part, individuals, individuals.similarity(alike)))

    ks: Counter[int] = Counter()
    for wave in in_waves(resampled_k, range(RESAMPLES), AT_ONCE):
        ks.update(wave)
        progress(STAGE, ks.total() / RESAMPLES)
    return {k: ks[k] / RESAMPLES for k in sorted(ks)}
