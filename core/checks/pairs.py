"""The search of all pairs for close kinship.

Most pairs are plainly unrelated after a fraction of the markers, and the kernel gives them up there. Individuals are
cut into bands, and pairs are compared band against band. Only a slab of several bands has its bit planes in memory
throughout; each other band's planes are made when it is compared with the slab.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from whichk.core import thresholds
from whichk.core.checks.bits import CALLED, HOMOZYGOUS, Indices, Planes, compare_pairs, individual_planes, pieces
from whichk.core.checks.findings import Links, as_links
from whichk.core.checks.king import UNLINKED, King, critical_errors
from whichk.core.runtime.scheduler import checkpoint, spread

SLAB = 96 << 20  # bytes of bit planes that stay in memory
BAND = 256  # individuals in a band
NEAR = 32  # individuals of one band who are compared with all of the other band in a row, and so stay in the cache


class _Band(NamedTuple):
    """The bit planes of consecutive individuals, from the row `start` on."""

    start: int
    planes: Planes
    most_heterozygotes: int


def close_pairs(king: King) -> Links:
    """The pairs whose KING-robust kinship is of the third degree or closer, and significantly above 0."""
    data = king.markers.data
    n, critical = data.n_samples, critical_errors(data.n_samples)
    shuffled = np.random.default_rng(0).permutation(king.columns)
    bands = pieces(n, BAND)
    size = bands[0].stop
    turn, second, within = np.indices((-(-size // NEAR), size, NEAR)).reshape(3, -1)
    first = NEAR * turn + within

    def band(part: slice) -> _Band:
        planes = individual_planes(data, np.arange(n)[part], shuffled)
        heterozygotes = np.bitwise_count(planes[:, CALLED] & ~planes[:, HOMOZYGOUS]).sum(1)
        return _Band(part.start, planes, int(heterozygotes.max()))

    # The pairs to compare, by the two bands' sizes and by whether they are the same band.
    pairs_by_shape: dict[tuple[int, int, bool], tuple[Indices, Indices]] = {}
    last = bands[-1].stop - bands[-1].start
    for shape in {(size, size, False), (size, last, False), (size, size, True), (last, last, True)}:
        inside = (first < shape[0]) & (second < shape[1]) & ((first < second) | (not shape[2]))
        pairs_by_shape[shape] = first[inside], second[inside]
    margin = thresholds.CRITICAL**2 * max(king.unit_variance, UNLINKED)

    def search(slab: list[_Band], start: int, index: int) -> Links:
        """The close pairs between bands[index] and the bands up to it in `slab`, which begins at bands[start]."""
        b = slab[index - start] if index - start < len(slab) else band(bands[index])
        counts, finished = np.empty((3, size * size), np.float32), np.empty(size * size, np.intp)
        links: Links = {}
        for a in slab[: index - start + 1]:
            checkpoint()
            i, j = pairs_by_shape[len(a.planes), len(b.planes), a is b]
            least_error = (king.unit_variance / max(a.most_heterozygotes + b.most_heterozygotes, 1)) ** 0.5
            least_kinship = max(thresholds.THIRD_DEGREE, critical * least_error)
            if n_finished := compare_pairs(a.planes, b.planes, i, j, least_kinship, margin, counts, finished):
                distance, *heterozygotes = counts[:, :n_finished].astype(float)
                all_heterozygotes = np.maximum(sum(heterozygotes), 1)
                # The less heterozygous of the two sets the kinship, so that one contaminated sample cannot raise it.
                kinship = king.corrected(0.5 - distance / np.maximum(4 * np.minimum(*heterozygotes), 1e-3))
                significant = 0.5 - distance / (2 * all_heterozygotes) - king.false_kinship > critical * np.sqrt(
                    king.unit_variance / all_heterozygotes
                )
                close = finished[:n_finished][chosen := significant & (kinship > thresholds.THIRD_DEGREE)]
                links |= as_links(a.start + i[close], b.start + j[close], kinship[chosen], "king")
        return links

    def from_slab(part: slice) -> list[Links]:
        return spread(partial(search, spread(band, bands[part]), part.start), range(part.start, len(bands))[::-1])

    slabs = pieces(len(bands), SLAB // max(size * 3 * max(len(shuffled), 2048) // 8, 1))
    return dict(sorted(link for part in slabs for links in from_slab(part) for link in links.items()))
