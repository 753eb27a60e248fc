"""Duplicates, relatives and families.

Relatives share more alleles than others do, and so do the members of a population. What tells them apart is that
relatives are as heterozygous as anybody, whereas drift costs heterozygotes. KING-robust kinship (Manichaikul et al.
2010) measures just that. Pair by pair it is noisy, so tight groups are also tested as a whole.
"""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from whichk.core.checks.bits import CALLED, Indices, Planes, individual_planes, pair_counts, pieces
from whichk.core.checks.findings import Pair
from whichk.core.checks.markers import Floats, Markers, some
from whichk.core.checks.similarity import Similarity, ratio
from whichk.core.data.genotypes import Genotypes
from whichk.core.runtime.scheduler import checkpoint, spread

DEGREES = 2.0 ** -np.array([1.5, 2.5, 3.5, 4.5])  # the least kinship of duplicates, and of each degree
THIRD_DEGREE = float(DEGREES[-1])
MOST_MARKERS = 32_768  # enough for the third degree
SCREEN = 32  # words on which every pair is first compared
BLOCKS = 16
MOST_COUSINS = 12  # a larger group that is no closer than cousins is a population
FEWEST_KEPT = 4  # of a family that is all there is of its population


def kinship(data: Genotypes, first: ArrayLike, second: ArrayLike) -> Floats:
    """KING-robust kinship of the rows first[i] and second[i], as in PLINK 2. NaN if either has no heterozygote."""
    rows, places = np.unique(np.array([first, second], np.intp), return_inverse=True)
    planes = individual_planes(data, rows, np.arange(data.n_columns))
    places = places.reshape(2, -1)
    distance, *mixed = pair_counts(planes, places[0], places[1], 0, planes.shape[2]).astype(float)
    fewer = np.minimum(*mixed)
    return 0.5 - distance / np.where(fewer > 0, 4 * fewer, np.nan)


@dataclass(frozen=True, eq=False)
class Relatives:
    pairs: tuple[Pair, ...]
    families: tuple[tuple[int, ...], ...]
    set_aside: tuple[int, ...]
    lookalikes: tuple[int, ...]  # one of each two who are alike and not shown to be related; two make no population
    blind: bool  # whether even siblings would not stand out of the noise


@dataclass(frozen=True, eq=False)
class _King:
    """Kinship on markers that are thinned by their weights, so that no linked region decides it."""

    planes: Planes
    columns: Indices
    lost: Floats  # for each individual, the share of its heterozygotes that low depth seems to have cost
    unit: float  # a pair's variance times its number of heterozygotes
    inbreeding: float = 0.0  # what is usual in the sample, which pulls every kinship down
    inbreeding_sd: float = 0.0

    def of(self, first: Indices, second: Indices, words: int | None = None) -> tuple[Floats, Floats, Floats]:
        """Kinship and its error, and a cautious kinship that one contaminated sample cannot raise."""
        distance, a, b = pair_counts(self.planes, first, second, 0, words or self.planes.shape[2])
        mixed, lost = np.maximum(a + b, 1), (self.lost[first] + self.lost[second]) / 2
        plain, cautious = 0.5 - distance / (2 * mixed), 0.5 - distance / np.maximum(4 * np.minimum(a, b), 1e-3)
        return plain + lost * (1 - plain), np.hypot(np.sqrt(self.unit / mixed), lost / 5), cautious + lost * (1 - plain)


def find_relatives(markers: Markers, alike: Similarity, missing: Floats) -> Relatives:
    data = markers.data
    king = _prepare(markers, alike, missing)
    links = _clones(king, alike)
    if data.ploidy == 2:
        links = _alike_too(_close_pairs(king), alike) | links
    groups, lookalikes = _tight_groups(markers, king, alike)
    links = groups | links
    families = _connected(links)
    set_aside = [row for family in families for row in _set_aside(family, links, king, alike, missing)]
    neighbours = alike.rows[:-1], alike.rows[1:]
    blind = np.median(king.of(*neighbours)[1]) * _critical(data.n_samples) > 0.25
    spare = tuple(max(two, key=lambda row: missing[row]) for two in lookalikes if not set(two) & set(set_aside))
    return Relatives(_pairs(data, links, king), families, tuple(sorted(set_aside)), spare, bool(blind))


def _critical(n: int) -> float:
    """Errors that chance gives to none of n individuals' pairs, in all but about one sample in a hundred."""
    return float(np.sqrt(2 * np.log(5 * n * n)))


def _prepare(markers: Markers, alike: Similarity, missing: Floats) -> _King:
    data = markers.data
    weight = np.where(markers.collapsed, 0, markers.weight > 0 if data.loci.by_allele else markers.weight)
    total = np.cumsum(weight) * min(1, MOST_MARKERS / max(weight.sum(), 1))
    columns = markers.columns[np.diff(np.floor(total + 0.5), prepend=0) > 0]
    planes = individual_planes(data, np.arange(data.n_samples), columns)
    first = alike.rows

    # Blocks show how much linkage adds to the variance, which is about 0.8 for unlinked SNPs of unrelated pairs.
    words = pieces(planes.shape[2], -(-planes.shape[2] // BLOCKS))
    unit = 1.6 if data.loci.by_allele else 0.8
    if len(words) >= 4:
        counts = np.array([pair_counts(planes, first[:-1], first[1:], s.start, s.stop) for s in words], float)
        distance, mixed = counts[:, 0], counts[:, 1] + counts[:, 2]
        sums = np.maximum(mixed.sum(0), 1)
        squares = ((distance - mixed * distance.sum(0) / sums) ** 2).sum(0) / 4 * len(words) / (len(words) - 1)
        # Pairs from different populations, and inbred ones, differ more, and the variance grows with that.
        unit = max(unit / 2, float(np.median(squares / sums / np.maximum(distance.sum(0) / sums, 1) ** 2)))

    others = alike.mean.copy()
    np.fill_diagonal(others, -np.inf)
    second = alike.rows[others.argmax(1)]
    king = _King(planes, columns, np.zeros(len(missing)), unit)
    king = replace(king, lost=_lost(king, first, second, missing))
    value = np.minimum(king.of(first, second)[0], 0.25)
    low, usual, high = np.quantile(value / (value - 1), [0.16, 0.5, 0.84])
    return replace(king, inbreeding=usual, inbreeding_sd=(high - low) / np.sqrt(2)) if usual > THIRD_DEGREE else king


def _lost(king: _King, first: Indices, second: Indices, missing: Floats) -> Floats:
    """Both heterozygosity and kinship must fall with depth. Comparing each individual with the one most like it, in
    `second`, keeps the populations' own diversity out of that."""
    depth = np.maximum(missing - np.quantile(missing, 0.05), 0)
    if depth.max() < 0.02:
        return king.lost
    _, a, b = pair_counts(king.planes, first, second, 0, king.planes.shape[2])
    x, y = depth[first] - depth[second], np.log((a + 1) / (b + 1))
    slope = -(x @ y) / max(x @ x, 1e-9)
    if slope <= 3 * np.sqrt(2 * np.mean((y + slope * x) ** 2) / max(x @ x, 1e-9)):
        return king.lost
    x, y = (depth[first] + depth[second]) / 2, king.of(first, second)[0]
    (low_x, low_y), (high_x, high_y) = (np.median([x[half], y[half]], 1) for half in np.array_split(np.argsort(x), 2))
    return np.minimum(np.clip((low_y - high_y) / max(high_x - low_x, 1e-9), 0, slope) * depth, 0.4)


Links = dict[tuple[int, int], float]  # (lower row, higher row) → kinship


def _links(first: Indices, second: Indices, values: Floats) -> Links:
    return dict(zip(zip(first.tolist(), second.tolist(), strict=True), values.tolist(), strict=True))


def _close_pairs(king: _King) -> Links:
    """Every pair is compared, a band of rows at a time, so that memory does not grow with their number."""
    n, words = len(king.planes), king.planes.shape[2]
    critical = _critical(n)

    def search(band: slice) -> Links:
        first, second = np.nonzero(np.arange(band.start, band.stop)[:, None] < np.arange(n))
        first, second = first + band.start, np.ascontiguousarray(second)
        if words > 4 * SCREEN:
            value, error, _ = king.of(first, second, 2 * SCREEN)
            hopeful = value + 2.5 * error > THIRD_DEGREE
            first, second = first[hopeful], second[hopeful]
        value, error, cautious = king.of(first, second)
        close = (value > critical * error) & (cautious > THIRD_DEGREE)
        return _links(first[close], second[close], value[close])

    return {pair: value for found in spread(search, pieces(n, 100_000 // n)) for pair, value in found.items()}


def _alike_too(links: Links, alike: Similarity) -> Links:
    """Hybrids and contaminated samples owe their kinship to heterozygotes alone, and are no more alike for it."""
    pairs = np.array(list(links), np.intp).reshape(-1, 2)
    inside = np.isin(pairs, alike.rows).all(1)
    first, second = np.searchsorted(alike.rows, pairs[inside]).T
    unlinked = ~np.eye(len(alike.rows), dtype=bool)
    unlinked[first, second] = unlinked[second, first] = False
    usual = np.zeros(len(alike.rows))
    for row in np.union1d(first, second):
        others = np.sort(alike.mean[row, unlinked[row]])
        usual[row] = others[3 * len(others) // 4] if len(others) else -np.inf
    own = alike.mean.diagonal()
    base = np.maximum(np.maximum(usual[first], usual[second]), alike.mean.min())
    values, kept = np.array(list(links.values())), ~inside
    needed = values[inside] / 2 * (np.minimum(own[first], own[second]) - base)  # a quarter of what relatives have
    kept[inside] = (alike.mean[first, second] - base > np.maximum(needed, 0)) | (values[inside] > DEGREES[0])
    return _links(pairs[kept, 0], pairs[kept, 1], values[kept])


def _clones(king: _King, alike: Similarity) -> Links:
    """Duplicates among haploids and inbred lines, whom kinship misses: ten times closer than to anybody else."""
    own, rows = alike.mean.diagonal(), alike.rows
    distance = own[:, None] + own - 2 * alike.mean
    np.fill_diagonal(distance, np.inf)
    links: Links = {}
    for row in rows[distance.min(1) < 0.3 * np.median(own)]:
        apart = pair_counts(king.planes, np.full(len(rows), row), rows, 0, king.planes.shape[2])[0]
        shared = np.bitwise_count(king.planes[row, CALLED] & king.planes[rows, CALLED]).sum(1)
        rate = (apart + 4) / (shared + 1)  # a few calls in common prove nothing
        order = np.argsort(np.where(rows == row, 0, rate))[: len(rows) // 4 + 2]
        jumps = np.flatnonzero(10 * rate[order[1:-1]] < rate[order[2:]])
        for other in rows[order[1 : jumps[0] + 2]].tolist() if len(jumps) else ():
            links[min(int(row), other), max(int(row), other)] = 0.5
    return links


def _tight_groups(markers: Markers, king: _King, alike: Similarity) -> tuple[Links, list[tuple[int, int]]]:
    """Groups that are clearly more alike than they are like anybody else: the families, and the other twosomes."""
    from scipy.cluster.hierarchy import linkage

    n, top = len(alike.rows), float(alike.mean.max())
    tree = linkage(top - alike.mean[np.triu(np.ones((n, n), bool), 1)].astype(float), "average")
    children, level = tree[:, :2].astype(int), top - tree[:, 2]
    above = np.full(2 * n - 1, level[-1])
    above[children] = level[:, None]
    contrast, noise, critical = level - above[n:], alike.noise.tolist(), _critical(n)
    members, noises = [[i] for i in range(n)], list(noise)
    links: Links = {}
    twosomes = []
    for node, ((left, right), gap) in enumerate(zip(children.tolist(), contrast.tolist(), strict=True)):
        group = members[left] + members[right]
        members.append(group)
        noises.append(noises[left] + noises[right])
        if gap < THIRD_DEGREE or not 1 < len(group) <= n / 2:
            continue
        if gap < critical * noises[-1] / len(group) / np.sqrt(len(group) - 1):
            continue
        # Relatives are alike along the whole genome. Others may share one long, rare haplotype.
        across = np.ix_(members[left], members[right])
        parts = [
            ratio(s[across], c[across] if len(c) > 1 else c) for s, c in zip(alike.sums, alike.counts, strict=True)
        ]
        if np.median([each.mean() for each in parts]) - above[n + node] < 0.7 * gap:
            continue
        checkpoint()
        rows = np.sort(alike.rows[group])
        value, error = _pooled_kinship(markers.data, king, rows)
        # If the group were a family, this would be its kinship.
        expected = (1 + king.inbreeding) * gap / 2 / max(alike.mean.diagonal()[group].mean() - above[n + node], gap)
        # In an inbred sample, a family has more than the usual kinship by about that much. An outbred group has more.
        adjusted = value + king.inbreeding * (1 - value)
        if king.inbreeding and adjusted < 1.5 * expected:
            value, error = adjusted, np.hypot(error * (1 - king.inbreeding), king.inbreeding_sd / np.sqrt(len(group)))
        if value > max(THIRD_DEGREE if len(group) <= MOST_COUSINS else DEGREES[2], expected / 2, 3 * error):
            links = dict.fromkeys(itertools.combinations(rows.tolist(), 2), value) | links
            members[-1] = group[:1]
            noises[-1] = noise[group[0]]
        elif len(group) == 2:
            twosomes.append((int(rows[0]), int(rows[1])))
    return links, twosomes


def _pooled_kinship(data: Genotypes, king: _King, rows: Indices) -> tuple[float, float]:
    """The kinship of all pairs of `rows` together, and its error."""
    rows = some(rows, 64)
    calls = data.calls[rows].take(king.columns, axis=1)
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


def _connected(links: Links) -> tuple[tuple[int, ...], ...]:
    family: dict[int, list[int]] = {}
    for a, b in links:
        large, small = sorted((family.setdefault(a, [a]), family.setdefault(b, [b])), key=len, reverse=True)
        if large is not small:
            large += small
            family.update(dict.fromkeys(small, large))
    distinct = {id(members): members for members in family.values()}.values()
    return tuple(sorted((tuple(sorted(members)) for members in distinct), key=lambda each: (-len(each), each)))


def _set_aside(family: tuple[int, ...], links: Links, king: _King, alike: Similarity, missing: Floats) -> list[int]:
    """Until no two relatives are left, the one with the most goes, or of several the one with the fewest calls."""
    relatives: dict[int, dict[int, float]] = {row: {} for row in family}
    few = len(family) ** 2 < len(links)
    for a, b in itertools.combinations(family, 2) if few else links:
        if a in relatives and (a, b) in links:
            relatives[a][b] = relatives[b][a] = links[a, b]
    fewest = FEWEST_KEPT if len(family) >= FEWEST_KEPT and _stands_alone(family, king, alike) else 1
    gone = []
    for least in (DEGREES[0], DEGREES[1], 0):
        count = {row: sum(value > least for value in others.values()) for row, others in relatives.items()}
        while len(relatives) > (1 if least == DEGREES[0] else fewest):
            row = max(count, key=lambda row: (count[row], missing[row], row))
            if not count.pop(row):
                break
            for other, value in relatives.pop(row).items():
                del relatives[other][row]
                count[other] -= value > least
            gone.append(row)
    return gone


def _stands_alone(family: tuple[int, ...], king: _King, alike: Similarity) -> bool:
    """Whether even those most like a family are of another population, so that one member could not stand for it."""
    inside: NDArray[np.bool_] = np.isin(alike.rows, family)
    if inside.all() or not inside.any():
        return False
    closeness = np.where(inside, -np.inf, alike.mean[inside].mean(0))
    nearest = alike.rows[np.argsort(-closeness)[: min(6, int((~inside).sum()))]]
    first, second = (each.ravel() for each in np.meshgrid(some(np.array(family), 32), nearest))
    value, error, _ = king.of(first, second)
    value += king.inbreeding * (1 - value)
    error += king.inbreeding_sd
    return bool(value.mean() < -THIRD_DEGREE - error.mean() and np.median(value.reshape(len(nearest), -1), 1).max() < 0)


def _pairs(data: Genotypes, links: Links, king: _King) -> tuple[Pair, ...]:
    if not links:
        return ()
    first, second = np.array(list(links)).T
    values, found = kinship(data, first, second), np.array(list(links.values()))
    # Lost heterozygotes pull the plain figure down, most of all where only one of the two has lost them.
    trusted = (king.lost[first] + king.lost[second] < 0.02) & (values > THIRD_DEGREE) & (found < 0.5)
    degrees = (np.where(trusted, values, found)[:, None] <= DEGREES[:-1]).sum(1)
    return tuple(
        Pair(int(first[i]), int(second[i]), None if np.isnan(values[i]) else float(values[i]), int(degrees[i]))
        for i in np.lexsort((second, first, -found, degrees))
    )
