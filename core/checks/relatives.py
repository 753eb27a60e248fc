"""Duplicates, relatives and families.

Relatives share more alleles than others do, and so do the members of a population. What tells them apart is that
relatives are as heterozygous as anybody, whereas drift costs heterozygotes. KING-robust kinship measures just that.
Pair by pair it is noisy, so tight groups are also tested as a whole. A few loci with many alleles, and samples without
heterozygotes, have tests of their own.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whichk.core.checks.bits import CALLED
from whichk.core.checks.crosses import lines_stand_apart
from whichk.core.checks.descent import MOST_LOCI, with_sibships
from whichk.core.checks.findings import Method, Pair
from whichk.core.checks.king import DEGREES, THIRD_DEGREE, King, Links, as_links, critical_errors, kinship, prepare
from whichk.core.checks.markers import Floats, Markers, some
from whichk.core.checks.pairs import close_pairs
from whichk.core.checks.similarity import Similarity
from whichk.core.checks.tight import crosses, tight_groups
from whichk.core.data.genotypes import Genotypes

FEWEST_KEPT = 4  # of a family that is all there is of its population
LINES = 0.8  # the inbreeding above which diploids are taken for inbred lines
UNSEEN = "There are too few loci or heterozygous calls to tell a single pair of siblings from chance."
UNSEEN_LINES = "Without heterozygotes, half siblings and the smallest families look like any others of a population."


@dataclass(frozen=True, eq=False)
class Relatives:
    pairs: tuple[Pair, ...]
    families: tuple[tuple[int, ...], ...]
    set_aside: tuple[int, ...]
    lookalikes: tuple[int, ...]  # one of each two who are alike and not shown to be related; two make no population
    unseen: str  # why some close relatives would not be found, if that is so
    method: Method


def find_relatives(markers: Markers, alike: Similarity, missing: Floats) -> Relatives:
    data = markers.data
    king = prepare(markers, alike, missing)
    lines = data.ploidy == 1 or king.inbreeding > LINES
    links = clones = _clones(king, alike)
    if data.ploidy == 2:
        links = _alike_too(close_pairs(king), alike) | links
    groups, lookalikes = tight_groups(markers, king, alike)
    method: Method = "haplotypes" if lines else "kinship"
    if data.loci.by_allele and data.n_snps <= MOST_LOCI:
        method, links = "likelihood", with_sibships(data, alike, links, lines=lines) | clones
    else:
        links = (crosses(markers, king, alike, clones) if lines else {}) | groups | links
    families = _connected(links)

    def fewest(family: tuple[int, ...]) -> int:
        return FEWEST_KEPT if len(family) >= FEWEST_KEPT and _stands_alone(data, family, king, alike, lines) else 1

    set_aside = [row for family in families for row in _set_aside(family, links, fewest(family), missing)]
    blind = np.median(king.of(alike.rows[:-1], alike.rows[1:])[1]) * critical_errors(data.n_samples) > 0.25
    spare = tuple(max(two, key=lambda row: missing[row]) for two in lookalikes if not set(two) & set(set_aside))
    unseen = UNSEEN_LINES if lines else UNSEEN if blind else ""
    return Relatives(_pairs(data, links, king, method), families, tuple(sorted(set_aside)), spare, unseen, method)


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
    return as_links(pairs[kept, 0], pairs[kept, 1], values[kept])


def _clones(king: King, alike: Similarity) -> Links:
    """Duplicates among haploids and inbred lines, whom kinship misses: ten times closer than to anybody else."""
    own, rows = alike.mean.diagonal(), alike.rows
    distance = own[:, None] + own - 2 * alike.mean
    np.fill_diagonal(distance, np.inf)
    links: Links = {}
    quarter = len(rows) // 4
    for place in np.flatnonzero(3 * distance.min(1) < np.partition(distance, quarter, axis=1)[:, quarter]):
        row = rows[place]
        apart = king.counts(np.full(len(rows), row), rows)[0]
        shared = np.bitwise_count(king.planes[place, CALLED] & king.planes[:, CALLED]).sum(1)
        rate = (apart + 4) / (shared + 1)  # a few calls in common prove nothing
        order = np.argsort(np.where(rows == row, 0, rate))[: quarter + 2]
        jumps = np.flatnonzero(10 * rate[order[1:-1]] < rate[order[2:]])
        for other in rows[order[1 : jumps[0] + 2]].tolist() if len(jumps) else ():
            links[min(int(row), other), max(int(row), other)] = 0.5
    return links


def _connected(links: Links) -> tuple[tuple[int, ...], ...]:
    family: dict[int, list[int]] = {}
    for a, b in links:
        large, small = sorted((family.setdefault(a, [a]), family.setdefault(b, [b])), key=len, reverse=True)
        if large is not small:
            large += small
            family.update(dict.fromkeys(small, large))
    distinct = {id(members): members for members in family.values()}.values()
    return tuple(sorted((tuple(sorted(members)) for members in distinct), key=lambda each: (-len(each), each)))


def _set_aside(family: tuple[int, ...], links: Links, fewest: int, missing: Floats) -> list[int]:
    """Until no two relatives are left, the one with the most goes, or of several the one with the fewest calls."""
    relatives: dict[int, dict[int, float]] = {row: {} for row in family}
    few = len(family) ** 2 < len(links)
    for a, b in itertools.combinations(family, 2) if few else links:
        if a in relatives and (a, b) in links:
            relatives[a][b] = relatives[b][a] = links[a, b]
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


def _stands_alone(data: Genotypes, family: tuple[int, ...], king: King, alike: Similarity, lines: bool) -> bool:
    """Whether even those most like a family are of another population, so that one member could not stand for it."""
    inside: NDArray[np.bool_] = np.isin(alike.rows, family)
    if inside.all() or not inside.any():
        return False
    closeness = np.where(inside, -np.inf, alike.mean[inside].mean(0))
    nearest = alike.rows[np.argsort(-closeness)[: min(6, int((~inside).sum()))]]
    if lines:
        return lines_stand_apart(data, np.array(family), nearest, king.columns)
    first, second = (each.ravel() for each in np.meshgrid(some(np.array(family), 32), nearest))
    value, error, _ = king.of(first, second)
    value += king.inbreeding * (1 - value)
    error += king.inbreeding_sd
    return bool(value.mean() < -THIRD_DEGREE - error.mean() and np.median(value.reshape(len(nearest), -1), 1).max() < 0)


def _pairs(data: Genotypes, links: Links, king: King, method: Method) -> tuple[Pair, ...]:
    if not links:
        return ()
    first, second = np.array(list(links)).T
    values, found = kinship(data, first, second), np.array(list(links.values()))
    # Lost heterozygotes pull the plain figure down, most of all where only one of the two has lost them.
    trusted = (king.lost[first] + king.lost[second] < 0.02) & (values > THIRD_DEGREE) & (found < 0.5)
    degrees = (np.where(trusted & (method == "kinship"), values, found)[:, None] <= DEGREES[:-1]).sum(1)
    return tuple(
        Pair(int(first[i]), int(second[i]), None if np.isnan(values[i]) else float(values[i]), int(degrees[i]))
        for i in np.lexsort((second, first, -found, degrees))
    )
