"""The individuals and markers on which trees and f₃ are measured."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from whichk.core import thresholds
from whichk.core.answer.count import Examination, examine
from whichk.core.checks.bits import Indices
from whichk.core.checks.markers import Markers, Singles, find_markers
from whichk.core.data.genotypes import Genotypes
from whichk.core.runtime.remember import remembered
from whichk.core.runtime.scheduler import checkpoint, spread

T = TypeVar("T")
Chunk = tuple[slice, Singles, Singles]  # some markers, with their scores and weights

BLOCKS = 40  # runs of loci that are resampled


@dataclass(frozen=True, eq=False)
class Kept:
    """The genotypes without the relatives and linked regions that the checks set aside."""

    markers: Markers  # weighted by their heterozygosity
    rows: Indices  # n rows of the data, in the canonical order
    blocks: tuple[slice, ...]  # of the markers
    independent: float  # about how many unlinked markers these are worth

    @classmethod
    def of(cls, markers: Markers, rows: Indices) -> "Kept":
        """Weighting by heterozygosity undoes the scaling of the scores, so that f₂ is a ratio of sums over loci.

        Only then do distances add up along a tree, and only then can drift never make f₃ negative.
        """
        frequency = np.maximum(markers.frequency, thresholds.RAREST)
        weight = frequency if markers.data.loci.by_allele else frequency * (1 - frequency)
        blocks = tuple(markers.blocks(BLOCKS)) if len(markers) else ()
        return cls(replace(markers, weight=weight), markers.in_order(rows), blocks, float(markers.variances.sum()))

    @property
    def can_resample(self) -> bool:
        return len(self.blocks) >= thresholds.FEWEST_BLOCKS

    def calls(self, rows: Indices, part: slice) -> tuple[Singles, Singles]:
        """Scores and weights, rows × markers.

        Two individuals' expected product of scores is their coancestry, F, times the product of their weights.
        """
        checkpoint()
        scores = self.markers.scores(rows, part)
        scores /= np.float32(np.sqrt(self.markers.data.ploidy))
        return scores, self.markers.weights(rows, part)

    @remembered
    def _all_calls(self) -> tuple[Singles, Singles]:
        """`calls` of all the kept rows and markers. Small data keep them, since every K's tree reads them twice."""
        return self.calls(self.rows, slice(None))

    def map_blocks(self, function: Callable[[Iterable[Chunk]], T], rows: Indices, blocks: Sequence[slice]) -> list[T]:
        """For each block, `function` of its chunks of `calls`, which it may overwrite.

        Data that fit in one chunk are decoded at once and on one thread, since a small block is not worth a task.
        """
        if len(self.markers.chunks(len(rows))) == 1:
            scores, weights = map(np.copy, self._all_calls) if rows is self.rows else self.calls(rows, slice(None))
            return [function([(block, scores[:, block], weights[:, block])]) for block in blocks]

        def of_block(block: slice) -> T:
            return function((chunk, *self.calls(rows, chunk)) for chunk in self.markers.chunks(len(rows), block))

        return spread(of_block, blocks)


def keep(data: Genotypes, examination: Examination | None = None) -> Kept:
    """The data without the relatives and the linked regions that the checks set aside."""
    examination = examination or examine(data)
    return keep_without(data, examination.checks.set_aside, examination.outside_regions)


def keep_without(data: Genotypes, set_aside: Sequence[int], loci: NDArray[np.bool_] | None) -> Kept:
    """The data without the rows that are `set_aside`, at the flagged `loci` or else at all.

    Singletons and doubletons are kept. They add little to f₂, but without their heterozygosity F would be too large,
    and the more so the smaller the sample.
    """
    markers, rows = find_markers(data, every=True), np.setdiff1d(np.arange(data.n_samples), set_aside)
    return Kept.of(markers if loci is None else markers.take(loci[markers.locus]), rows)
