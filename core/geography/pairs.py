"""The genetic and geographic distances of pairs of individuals.

A pair's genetic distance is Hudson's F_ST with each individual as a sample of one: (H_between − H_within) / H.
H_between is the chance that a gene copy from each of the two differ, H_within is the chance that an individual's own
two copies differ, and H is the mean of H_between over all pairs.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from whichk.core.checks.markers import Markers
from whichk.core.data.coordinates import Coordinates
from whichk.core.data.copies import read_calls
from whichk.core.runtime.scheduler import checkpoint

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

MOST_INDIVIDUALS = 500  # a larger sample is thinned evenly over its sites
BLOCKS = 20
DIRECTIONS = 4  # east, north-east, north and north-west


@dataclass(frozen=True, eq=False)
class Pairs:
    """Pairs among M individuals, the nearest first."""

    rows: Indices  # M: the individuals' rows in the data
    site: Indices  # M: each individual's site number
    first: Indices  # each pair's individuals, as places in `rows`
    second: Indices
    distance: Floats  # each pair's geographic distance
    direction: Indices  # each pair's direction, as one of DIRECTIONS
    by_block: NDArray[np.float32]  # pairs × blocks of loci: the jackknife's pseudo-values of the genetic distance

    @property
    def genetic(self) -> Floats:
        return self.by_block.mean(1, dtype=np.float64)

    def take(self, kept: NDArray[np.bool_]) -> "Pairs":
        names, chosen = ("first", "second", "distance", "direction", "by_block"), np.flatnonzero(kept)
        return replace(self, **{name: getattr(self, name).take(chosen, axis=0) for name in names})


def find_pairs(markers: Markers, coordinates: Coordinates, rows: Indices) -> Pairs:
    """All pairs among `rows` that share a called locus. Each of `rows` must have coordinates."""
    site, rows = coordinates.sites()[1], markers.in_order(rows)
    by_site = np.argsort(site[rows], kind="stable")
    rank_in_site = np.empty(len(rows), np.intp)  # 0 for the first individual of each site, 1 for the second, and so on
    rank_in_site[by_site] = np.arange(len(rows)) - np.searchsorted(site[rows][by_site], site[rows][by_site])
    rows = rows[np.argsort(rank_in_site, kind="stable")[:MOST_INDIVIDUALS]]

    first, second = np.triu_indices(len(rows), 1)
    distance, angle = coordinates.separation(rows[first], rows[second])
    order = np.argsort(distance, kind="stable")
    first, second, distance, angle = first[order], second[order], distance[order], angle[order]
    blocks = markers.blocks(BLOCKS)
    excess, shared = np.empty((2, len(blocks), len(first)), np.float32)
    cells, mirrored = first * len(rows) + second, second * len(rows) + first
    for number, block in enumerate(blocks):
        one_way, both_called = _sums(markers, rows, block)
        excess[number], shared[number] = one_way.take(cells) + one_way.take(mirrored), both_called.take(cells)

    # The pseudo-values of a ratio. A block that a pair lacks gets the pair's overall value.
    mean_shared = shared.mean(0)
    compared = mean_shared > 0
    mean_shared[~compared] = 1
    overall = excess.mean(0) / mean_shared
    diversity = np.average(2 * markers.frequency * (1 - markers.frequency), weights=markers.weight)
    by_block = (overall + (excess - overall * shared) / mean_shared) / np.float32(diversity)
    direction = np.rint(angle * DIRECTIONS / np.pi).astype(np.intp) % DIRECTIONS
    return Pairs(rows, site[rows], first, second, distance, direction, by_block.T).take(compared)


def _sums(markers: Markers, rows: Indices, block: slice) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Two M × M sums over a block of loci: half of each pair's distance, and the weight of the loci called in both.

    Let x be the fraction of an individual's gene copies that are the allele, and b the chance that two of its copies
    both are. A locus then adds b₁ + b₂ − 2·x₁·x₂ to the pair's distance, of which b₁ − x₁·x₂ is in row 1, column 2.
    """
    one_way, both_called = np.zeros((2, len(rows), len(rows)), np.float32)
    for part in markers.chunks(len(rows), block):
        checkpoint()
        root = np.sqrt(markers.weight[part]).astype(np.float32)
        called, fraction, unlike = (each * root for each in read_calls(markers.data, rows, markers.columns[part]))
        one_way -= fraction @ fraction.T
        if called.all():
            one_way += ((fraction - unlike) @ root)[:, None]
            both_called += root @ root
        else:
            one_way += (fraction - unlike) @ called.T
            both_called += called @ called.T
    return one_way, both_called
