"""The search of all pairs for close kinship.

Most pairs are plainly unrelated after a fraction of the markers, and the kernel gives them up there. Only a slab of
individuals has its planes in memory, and the others' are made as they are compared with it.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from whichk.core import thresholds
from whichk.core.checks.bits import CALLED, HOMOZYGOUS, Indices, Planes, compare, individual_planes, pieces
from whichk.core.checks.findings import Links, as_links
from whichk.core.checks.king import UNLINKED, King, critical_errors
from whichk.core.runtime.scheduler import checkpoint, spread

SLAB = 96 << 20  # bytes
BAND = 256  # individuals on each side of a square of pairs
NEAR = 32  # of a band's individuals meet all those of the other before the next do, and so stay in the cache


class _Band(NamedTuple):
    start: int
    planes: Planes
    most_heterozygotes: int


def close_pairs(king: King) -> Links:
    """The pairs whose kinship is of the third degree or closer, and clear of its error."""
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

    squares: dict[tuple[int, int, bool], tuple[Indices, Indices]] = {}
    last = bands[-1].stop - bands[-1].start
    for shape in {(size, size, False), (size, last, False), (size, size, True), (last, last, True)}:
        inside = (first < shape[0]) & (second < shape[1]) & ((first < second) | (not shape[2]))
        squares[shape] = first[inside], second[inside]
    doubt = thresholds.CRITICAL**2 * max(king.unit_variance, UNLINKED)

    def search(slab: list[_Band], start: int, index: int) -> Links:
        b = slab[index - start] if index - start < len(slab) else band(bands[index])
        counts, kept = np.empty((3, size * size), np.float32), np.empty(size * size, np.intp)
        links: Links = {}
        for a in slab[: index - start + 1]:
            checkpoint()
            i, j = squares[len(a.planes), len(b.planes), a is b]
            least_error = (king.unit_variance / max(a.most_heterozygotes + b.most_heterozygotes, 1)) ** 0.5
            needed = max(thresholds.THIRD_DEGREE, critical * least_error)
            if found := compare(a.planes, b.planes, i, j, needed, doubt, counts, kept):
                distance, *heterozygotes = counts[:, :found].astype(float)
                both = np.maximum(sum(heterozygotes), 1)
                # The less heterozygous of the two sets the kinship, so that one contaminated sample cannot raise it.
                value = king.corrected(0.5 - distance / np.maximum(4 * np.minimum(*heterozygotes), 1e-3))
                clear = 0.5 - distance / (2 * both) - king.false_kinship > critical * np.sqrt(king.unit_variance / both)
                close = kept[:found][chosen := clear & (value > thresholds.THIRD_DEGREE)]
                links |= as_links(a.start + i[close], b.start + j[close], value[chosen], "king")
        return links

    def from_slab(part: slice) -> list[Links]:
        return spread(partial(search, spread(band, bands[part]), part.start), range(part.start, len(bands))[::-1])

    slabs = pieces(len(bands), SLAB // max(size * 3 * max(len(shuffled), 2048) // 8, 1))
    return dict(sorted(link for part in slabs for found in from_slab(part) for link in found.items()))
