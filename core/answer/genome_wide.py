"""How an axis is spread over the genome. Ancestry shows everywhere, whereas a linked region shows in one block."""

from typing import NamedTuple

import numpy as np

from whichk.core import thresholds
from whichk.core.answer.axes import Axes
from whichk.core.checks.bits import Indices
from whichk.core.checks.markers import Floats, Markers, Singles
from whichk.core.checks.similarity import Similarity
from whichk.core.runtime.scheduler import checkpoint, spread

BLOCKS, LINKED_BLOCKS = 256, 16  # fewer and longer where loci are linked, so that little linkage crosses their ends
CHI_SQUARED_MEDIAN = 0.455  # the median of a χ² with one degree of freedom


class AlongGenome(NamedTuple):
    eigenvalues: Floats  # blocks × axes: what each block of loci would give each axis
    shares: Floats  # of the loci, for each block
    chi_squared: Singles  # axes × markers: of each marker's association with each axis

    def without_best_block(self) -> Floats:
        """Each axis's eigenvalue once the block that does most for it is left out."""
        whole, shares = self.shares @ self.eigenvalues, self.shares[:, None]
        return ((whole - shares * self.eigenvalues) / np.maximum(1 - shares, 1e-9)).min(0)

    def sole_carriers(self, axis: int) -> Indices:
        """The markers that carry an axis, if the median marker is hardly associated with it; otherwise none."""
        values = self.chi_squared[axis]
        level = thresholds.MOSTLY * values.mean()
        is_sole = level > 1 and 2 * np.count_nonzero(values < CHI_SQUARED_MEDIAN * level) > len(values)
        return np.flatnonzero(is_sole & (values > thresholds.CRITICAL**2))


def along_genome(markers: Markers, alike: Similarity, axes: Axes) -> AlongGenome:
    """Each block's part in each axis's eigenvalue, and each marker's association with each axis."""
    rows, blocks = alike.rows, markers.blocks(LINKED_BLOCKS if markers.linked else BLOCKS)
    vectors = (axes.vectors.T * axes.scale / alike.called).astype(np.float32)
    pairs, chi_squared = np.empty((2, len(vectors), len(markers)), np.float32)

    def measure(chunk: slice) -> None:
        checkpoint()
        scores = markers.scores(rows, chunk)
        squares = np.square(vectors @ scores)
        by_chance = np.square(vectors) @ np.square(scores, out=scores)
        pairs[:, chunk], chi_squared[:, chunk] = squares - by_chance, squares / (by_chance + np.float32(1e-20))

    spread(measure, markers.chunks(len(rows)))
    starts = [block.start for block in blocks]
    sums, weights = np.add.reduceat(pairs, starts, axis=1, dtype=float).T, np.add.reduceat(markers.variances, starts)
    eigenvalues = axes.eigenvalue + sums / weights[:, None] - sums.sum(0) / weights.sum()
    return AlongGenome(eigenvalues, weights / weights.sum(), chi_squared)
