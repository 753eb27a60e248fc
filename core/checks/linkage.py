"""Whether neighbouring loci are linked, and weights with which a run of linked loci counts about once."""

import numpy as np
from numpy.typing import NDArray

from whichk.core import thresholds
from whichk.core.checks.bits import Indices, Planes, near_copies, pieces, r_squared
from whichk.core.runtime.scheduler import spread

WINDOW = 100  # neighbours among which a locus's near copies are sought: loci whose r² with it exceeds NEAR_COPY


def neighbours_are_linked(planes: Planes, loci: Indices, chromosome: Indices, shuffled: Indices) -> bool:
    """Whether neighbours on a chromosome have a higher r² than random pairs, which only structure correlates.

    `loci` are columns of the planes in the genome's order, and `shuffled` are the same columns sorted by their
    hashes. Identical loci are neighbours in `shuffled`, so each locus is paired with one a third of the way round.
    """
    inside = np.flatnonzero(np.diff(chromosome) == 0)
    if len(inside) < 2:
        return False
    near = np.sqrt(r_squared(planes, loci[inside], loci[inside + 1]))  # r² itself has too long a tail
    far = np.sqrt(r_squared(planes, shuffled, np.roll(shuffled, len(shuffled) // 3)))
    error = np.sqrt(near.var() / len(near) + far.var() / len(far))
    return bool(near.mean() - far.mean() > thresholds.CRITICAL * error)


def linkage_weights(planes: Planes, loci: Indices, chromosome: Indices, shuffled: Indices) -> NDArray[np.float64]:
    """For each locus, 1 / (1 + its summed r² with near copies among its neighbours on the chromosome).

    Population structure also correlates loci, but as much far apart as close by. So the sum is taken over loci from all
    over the genome too, and only the excess close by counts as linkage. The arguments are as above.
    """
    edges = np.flatnonzero(np.diff(chromosome, prepend=-1, append=-1))
    first, end = (np.repeat(each, np.diff(edges)) for each in (edges[:-1], edges[1:]))
    starts = np.maximum(np.minimum(np.arange(len(loci)) - WINDOW // 2, end - WINDOW), first)
    stops, background = np.minimum(starts + WINDOW, end), shuffled[:: -(-len(shuffled) // WINDOW)].copy()
    weights, cutoffs = np.empty(len(loci)), (thresholds.NEAR_COPY, thresholds.CRITICAL**2)

    def weigh(part: slice) -> None:
        near = near_copies(planes, loci[part], loci, starts[part], stops[part], *cutoffs)
        linked = np.flatnonzero(near)
        whole = np.zeros_like(linked), np.full_like(linked, len(background))
        far = near_copies(planes, loci[part][linked], background, *whole, *cutoffs)
        far *= (stops[part] - starts[part])[linked] / len(background)
        near[linked] -= far + thresholds.SUPPORTING * np.sqrt(far)
        weights[part] = 1 / (1 + np.maximum(near, 0))

    spread(weigh, pieces(len(loci), 1024))
    return weights
