"""The search of all pairs for close kinship.

Most pairs are plainly unrelated after a fraction of the markers, and the kernel gives them up there. Only a slab of
individuals has its planes in memory, and the others' are made as they are compared with it.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from whichk.core.checks.bits import CALLED, HOMOZYGOUS, Indices, Planes, compare, individual_planes, pieces
from whichk.core.checks.king import THIRD_DEGREE, King, Links, as_links, critical_errors
from whichk.core.checks.markers import Floats
from whichk.core.runtime.scheduler import checkpoint, spread

SLAB = 96 << 20  # bytes
BAND = 256  # individuals on each side of a square of pairs
NEAR = 32  # of a band's individuals meet all those of the other before the next do, and so stay in the cache
ALLOWANCE = 3.5  # errors of the sampling of markers, by which a pair must fall short to be given up
SAMPLING = 0.75  # that variance times the heterozygotes, where it is largest: at a frequency of one half


class _Band(NamedTuple):
    start: int
    planes: Planes
    lost: Floats
    most_mixed: int  # the heterozygotes of the one who has most


def close_pairs(king: King) -> Links:
    """Those whose kinship is of the third degree or closer, and clear of its error."""
    n, critical = king.data.n_samples, critical_errors(king.data.n_samples)
    bands = pieces(n, BAND)
    size = bands[0].stop
    turn, second, within = np.indices((-(-size // NEAR), size, NEAR)).reshape(3, -1)
    first = NEAR * turn + within

    def band(part: slice) -> _Band:
        whole = len(king.rows) == n
        planes = king.planes[part] if whole else individual_planes(king.data, np.arange(n)[part], king.dealt)
        mixed = np.bitwise_count(planes[:, CALLED] & ~planes[:, HOMOZYGOUS]).sum(1)
        return _Band(part.start, planes, king.lost[part], int(mixed.max()))

    squares: dict[tuple[int, int, bool], tuple[Indices, Indices]] = {}
    last = bands[-1].stop - bands[-1].start
    for shape in {(size, size, False), (size, last, False), (size, size, True), (last, last, True)}:
        inside = (first < shape[0]) & (second < shape[1]) & ((first < second) | (not shape[2]))
        squares[shape] = first[inside], second[inside]
    doubt = ALLOWANCE**2 * max(king.unit, SAMPLING)

    def search(slab: list[_Band], start: int, index: int) -> Links:
        b = slab[index - start] if index - start < len(slab) else band(bands[index])
        counts, kept = np.empty((3, size * size), np.float32), np.empty(size * size, np.intp)
        links: Links = {}
        for a in slab[: index - start + 1]:
            checkpoint()
            i, j = squares[len(a.planes), len(b.planes), a is b]
            needed = max(THIRD_DEGREE, critical * (king.unit / max(a.most_mixed + b.most_mixed, 1)) ** 0.5)
            if found := compare(a.planes, b.planes, i, j, a.lost, b.lost, needed, doubt, counts, kept):
                i, j = a.start + i[kept[:found]], b.start + j[kept[:found]]
                value, error, cautious = king.of(i, j, counts[:, :found])
                close = (value > critical * error) & (cautious > THIRD_DEGREE)
                links |= as_links(i[close], j[close], value[close])
        return links

    def from_slab(part: slice) -> list[Links]:
        return spread(partial(search, spread(band, bands[part]), part.start), range(part.start, len(bands))[::-1])

    slabs = pieces(len(bands), SLAB // max(size * king.planes[0].nbytes, 1))
    return dict(sorted(link for part in slabs for found in from_slab(part) for link in found.items()))
