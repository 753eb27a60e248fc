"""Duplicates, relatives and families.

Relatives share more alleles than others do, and so do the members of a population. What tells them apart is that
relatives are as heterozygous as anybody, whereas drift costs heterozygotes. KING-robust kinship measures just that.
Pair by pair it is noisy, so tight groups are also tested as a whole.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whichk.core.checks.bits import CALLED, Indices, pair_counts, pieces
from whichk.core.checks.findings import Pair
from whichk.core.checks.king import DEGREES, THIRD_DEGREE, King, kinship, pooled_kinship, prepare
from whichk.core.checks.markers import Floats, Markers, some
from whichk.core.checks.similarity import Similarity, ratio
from whichk.core.data.genotypes import Genotypes
from whichk.core.runtime.scheduler import checkpoint, spread

SCREEN = 64  # words on which every pair is first compared
MOST_COUSINS = 12  # a larger group that is no closer than cousins is a population
FEWEST_KEPT = 4  # of a family that is all there is of its population

Links = dict[tuple[int, int], float]  # (lower row, higher row) → kinship


@dataclass(frozen=True, eq=False)
class Relatives:
    pairs: tuple[Pair, ...]
    families: tuple[tuple[int, ...], ...]
    set_aside: tuple[int, ...]
    lookalikes: tuple[int, ...]  # one of each two who are alike and not shown to be related; two make no population
    blind: bool  # whether even siblings would not stand out of the noise


def find_relatives(markers: Markers, alike: Similarity, missing: Floats) -> Relatives:
    data = markers.data
    king = prepare(markers, alike, missing)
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


def _links(first: Indices, second: Indices, values: Floats) -> Links:
    return dict(zip(zip(first.tolist(), second.tolist(), strict=True), values.tolist(), strict=True))


def _close_pairs(king: King) -> Links:
    """Every pair is compared, a band of rows at a time, so that memory does not grow with their number."""
    n, words = len(king.planes), king.planes.shape[2]
    critical = _critical(n)

    def search(band: slice) -> Links:
        first, second = np.nonzero(np.arange(band.start, band.stop)[:, None] < np.arange(n))
        first, second = first + band.start, np.ascontiguousarray(second)
        if words > 2 * SCREEN:
            value, error, _ = king.of(first, second, SCREEN)
            hopeful = value + 2.5 * error > THIRD_DEGREE
            first, second = first[hopeful], second[hopeful]
        value, error, cautious = king.of(first, second)
        close = (value > critical * error) & (cautious > THIRD_DEGREE)
        return _links(first[close], second[close], value[close])

    return {pair: value for found in spread(search, pieces(n, 100_000 // n)) for pair, value in found.items()}


def _alike_too(links: Links, alike: Similarity) -> Links:
    """Hybrids and contaminated samples owe their kinship to heterozygotes alone, and are no more alike for it."""
    pairs = np.array(list(links), np.intp).reshape(-1, 2)
    inside = np.asarray(np.isin(pairs, alike.rows).all(1))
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


def _clones(king: King, alike: Similarity) -> Links:
    """Duplicates among haploids and inbred lines, whom kinship misses: ten times closer than to anybody else."""
    own, rows = alike.mean.diagonal(), alike.rows
    distance = own[:, None] + own - 2 * alike.mean
    np.fill_diagonal(distance, np.inf)
    links: Links = {}
    quarter = len(rows) // 4
    for row in rows[3 * distance.min(1) < np.partition(distance, quarter, axis=1)[:, quarter]]:
        apart = pair_counts(king.planes, np.full(len(rows), row), rows, 0, king.planes.shape[2])[0]
        shared = np.bitwise_count(king.planes[row, CALLED] & king.planes[rows, CALLED]).sum(1)
        rate = (apart + 4) / (shared + 1)  # a few calls in common prove nothing
        order = np.argsort(np.where(rows == row, 0, rate))[: quarter + 2]
        jumps = np.flatnonzero(10 * rate[order[1:-1]] < rate[order[2:]])
        for other in rows[order[1 : jumps[0] + 2]].tolist() if len(jumps) else ():
            links[min(int(row), other), max(int(row), other)] = 0.5
    return links


def _tight_groups(markers: Markers, king: King, alike: Similarity) -> tuple[Links, list[tuple[int, int]]]:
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
        value, error = pooled_kinship(markers.data, king, rows)
        # If the group were a family, this would be its kinship.
        expected = (1 + king.inbreeding) * gap / 2 / max(alike.mean.diagonal()[group].mean() - above[n + node], gap)
        # In an inbred sample, a family has more than the usual kinship by about that much. An outbred group has more.
        adjusted = value + king.inbreeding * (1 - value)
        if king.inbreeding and adjusted < 1.5 * expected:
            value, error = (
                adjusted,
                np.hypot(error * (1 - king.inbreeding), king.inbreeding_sd / np.sqrt(2 * len(group))),
            )
        if value > max(THIRD_DEGREE if len(group) <= MOST_COUSINS else DEGREES[2], expected / 2, 3 * error):
            links = dict.fromkeys(itertools.combinations(rows.tolist(), 2), value) | links
            members[-1] = group[:1]
            noises[-1] = noise[group[0]]
        elif len(group) == 2:
            twosomes.append((int(rows[0]), int(rows[1])))
    return links, twosomes


def _connected(links: Links) -> tuple[tuple[int, ...], ...]:
    family: dict[int, list[int]] = {}
    for a, b in links:
        large, small = sorted((family.setdefault(a, [a]), family.setdefault(b, [b])), key=len, reverse=True)
        if large is not small:
            large += small
            family.update(dict.fromkeys(small, large))
    distinct = {id(members): members for members in family.values()}.values()
    return tuple(sorted((tuple(sorted(members)) for members in distinct), key=lambda each: (-len(each), each)))


def _set_aside(family: tuple[int, ...], links: Links, king: King, alike: Similarity, missing: Floats) -> list[int]:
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


def _stands_alone(family: tuple[int, ...], king: King, alike: Similarity) -> bool:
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


def _pairs(data: Genotypes, links: Links, king: King) -> tuple[Pair, ...]:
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
