"""KING-robust kinship (Manichaikul et al. 2010), with its error and what low depth and inbreeding do to it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from whichk.core.checks.bits import Indices, Planes, individual_planes, pair_counts, pieces
from whichk.core.checks.markers import Floats, Markers, some
from whichk.core.checks.similarity import Similarity
from whichk.core.data.genotypes import BLOCK, Genotypes

DEGREES = 2.0 ** -np.array([1.5, 2.5, 3.5, 4.5])  # the least kinship of duplicates, and of each degree
THIRD_DEGREE = float(DEGREES[-1])
MOST_MARKERS = 32_768  # enough for the third degree
BLOCKS = 16

Links = dict[tuple[int, int], float]  # (lower row, higher row) → kinship


def as_links(first: Indices, second: Indices, values: Floats) -> Links:
    return dict(zip(zip(first.tolist(), second.tolist(), strict=True), values.tolist(), strict=True))


def critical_errors(n: int) -> float:
    """Errors that chance gives to none of n individuals' pairs, in all but about one sample in a hundred."""
    return float(np.sqrt(2 * np.log(5 * n * n)))


def kinship(data: Genotypes, first: ArrayLike, second: ArrayLike) -> Floats:
    """KING-robust kinship of the rows first[i] and second[i], as in PLINK 2. NaN if either has no heterozygote."""
    distance, *mixed = _counted(data, first, second, np.arange(data.n_columns))
    fewer = np.minimum(*mixed)
    return 0.5 - distance / np.where(fewer > 0, 4 * fewer, np.nan)


def _counted(data: Genotypes, first: ArrayLike, second: ArrayLike, columns: Indices) -> Floats:
    """The `pair_counts` of any rows, from planes of a few columns at a time."""
    rows, places = np.unique(np.array([first, second], np.intp), return_inverse=True)
    a, b = places.reshape(2, -1)
    counts = np.zeros((3, len(a)))
    for part in pieces(len(columns), min(max(16 * BLOCK // max(len(rows), 1), 1024), 4 * MOST_MARKERS)):
        counts += pair_counts(individual_planes(data, rows, columns[part]), a, b)
    return counts


@dataclass(frozen=True, eq=False)
class King:
    """Kinship on markers that are thinned by their weights, so that no linked region decides it."""

    data: Genotypes
    columns: Indices  # in the genome's order
    dealt: Indices  # the same, in the order of the planes' bits
    rows: Indices  # those who have planes
    planes: Planes
    lost: Floats  # for each individual, the share of its heterozygotes that low depth seems to have cost
    unit: float  # a pair's variance times its number of heterozygotes
    inbreeding: float = 0.0  # what is usual in the sample, which pulls every kinship down
    inbreeding_sd: float = 0.0

    def counts(self, first: Indices, second: Indices) -> NDArray[np.floating]:
        a, b = np.minimum(np.searchsorted(self.rows, [first, second]), len(self.rows) - 1)
        if (self.rows[a] == first).all() and (self.rows[b] == second).all():
            return pair_counts(self.planes, a, b)
        return _counted(self.data, first, second, self.columns)

    def of(
        self, first: Indices, second: Indices, counts: NDArray[np.floating] | None = None
    ) -> tuple[Floats, Floats, Floats]:
        """Kinship and its error, and a cautious kinship that one contaminated sample cannot raise."""
        distance, a, b = self.counts(first, second) if counts is None else counts
        mixed, lost = np.maximum(a + b, 1), (self.lost[first] + self.lost[second]) / 2
        plain, cautious = 0.5 - distance / (2 * mixed), 0.5 - distance / np.maximum(4 * np.minimum(a, b), 1e-3)
        return plain + lost * (1 - plain), np.hypot(np.sqrt(self.unit / mixed), lost / 5), cautious + lost * (1 - plain)


def _deal(columns: Indices) -> tuple[Indices, Indices]:
    """An order of the columns whose first words are a random sample of the whole genome, and each word's block.

    Each block of the genome is shuffled, and then they give a word each in turn. A word that is not full stays last.
    """
    words = np.arange(-(-len(columns) // 64))
    step = pieces(len(words), -(-len(words) // BLOCKS))[0].stop if len(words) else 1
    blocks = np.argsort(np.where(words == len(words) - 1, step, words % step), kind="stable") // step
    keys = np.arange(len(columns)) // (64 * step) + np.random.default_rng(0).random(len(columns))
    dealt = np.empty_like(columns)
    dealt[np.argsort(blocks.astype(np.int8).repeat(64)[: len(columns)], kind="stable")] = columns[np.argsort(keys)]
    return dealt, blocks


def prepare(markers: Markers, alike: Similarity, missing: Floats) -> King:
    data = markers.data
    weight = np.where(markers.collapsed, 0, markers.weight > 0 if data.loci.by_allele else markers.weight)
    total = np.cumsum(weight) * min(1, MOST_MARKERS / max(weight.sum(), 1))
    columns = markers.columns[np.diff(np.floor(total + 0.5), prepend=0) > 0]
    dealt, blocks = _deal(columns)
    first, places = alike.rows, np.arange(len(alike.rows))
    planes = individual_planes(data, first, dealt)

    # Blocks show how much linkage adds to the variance, which is about 0.8 for unlinked SNPs of unrelated pairs.
    words = [np.flatnonzero(blocks == block) for block in np.unique(blocks)]
    unit = 1.6 if data.loci.by_allele else 0.8
    if len(words) >= 4:
        counts = np.array([pair_counts(planes.take(each, 2), places[:-1], places[1:]) for each in words], float)
        distance, mixed = counts[:, 0], counts[:, 1] + counts[:, 2]
        sums = np.maximum(mixed.sum(0), 1)
        squares = ((distance - mixed * distance.sum(0) / sums) ** 2).sum(0) / 4 * len(words) / (len(words) - 1)
        # Pairs from different populations, and inbred ones, differ more, and the variance grows with that.
        unit = max(unit / 2, float(np.median(squares / sums / np.maximum(distance.sum(0) / sums, 1) ** 2)))

    others = alike.mean.copy()
    np.fill_diagonal(others, -np.inf)
    second = alike.rows[others.argmax(1)]
    king = King(data, columns, dealt, first, planes, np.zeros(len(missing)), unit)
    king = replace(king, lost=_lost(king, first, second, missing))
    value = np.minimum(king.of(first, second)[0], 0.25)
    low, usual, high = np.quantile(value / (value - 1), [0.16, 0.5, 0.84])
    return replace(king, inbreeding=usual, inbreeding_sd=(high - low) / np.sqrt(2)) if usual > THIRD_DEGREE else king


def _lost(king: King, first: Indices, second: Indices, missing: Floats) -> Floats:
    """Both heterozygosity and kinship must fall with depth. Comparing each individual with the one most like it, in
    `second`, keeps the populations' own diversity out of that."""
    depth = np.maximum(missing - np.quantile(missing, 0.05), 0)
    if depth.max() < 0.02:
        return king.lost
    _, a, b = king.counts(first, second)
    x, y = depth[first] - depth[second], np.log((a + 1) / (b + 1))
    slope = -(x @ y) / max(x @ x, 1e-9)
    if slope <= 3 * np.sqrt(2 * np.mean((y + slope * x) ** 2) / max(x @ x, 1e-9)):
        return king.lost
    x, y = (depth[first] + depth[second]) / 2, king.of(first, second)[0]
    (low_x, low_y), (high_x, high_y) = (np.median([x[half], y[half]], 1) for half in np.array_split(np.argsort(x), 2))
    return np.minimum(np.clip((low_y - high_y) / max(high_x - low_x, 1e-9), 0, slope) * depth, 0.4)


def pooled_kinship(data: Genotypes, king: King, rows: Indices) -> tuple[float, float]:
    """The kinship of all pairs of `rows` together, and its error."""
    rows = some(rows, 64)
    calls = data.block(rows, king.columns)
    zero, one, two = ((calls == copies).sum(0, dtype=np.int8).astype(float) for copies in range(3))
    if data.ploidy == 1 or not one.any():
        return 0.0, np.inf
    starts = [s.start for s in pieces(len(one), -(-len(one) // BLOCKS))]
    top = np.add.reduceat(one * (one - 1) / 2 - 2 * zero * two, starts)
    bottom = np.add.reduceat(one * (zero + one + two - 1), starts)
    total = max(bottom.sum(), 1)
    value = top.sum() / total
    error = max(np.linalg.norm(top - value * bottom) / total, np.sqrt(king.unit / total))
    lost = king.lost[rows].mean() * (1 - value)
    return float(value + lost), float(np.hypot(error, lost / 4))
