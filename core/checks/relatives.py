"""Duplicates, relatives and families: which tests apply to a sample, and whom they leave out of the count."""

from dataclasses import dataclass

import numpy as np

from whichk.core import thresholds
from whichk.core.checks.bits import Indices
from whichk.core.checks.crosses import find_clones, find_crosses, lines_stand_apart
from whichk.core.checks.descent import MOST_LOCI, with_sibships
from whichk.core.checks.dose_kinship import measure
from whichk.core.checks.false_heterozygotes import with_false_kinship
from whichk.core.checks.findings import Links, Method, Pair
from whichk.core.checks.king import MOST_MARKERS, MOST_MEMBERS, King, critical_errors, kinship, prepare
from whichk.core.checks.markers import Floats, Markers
from whichk.core.checks.pairs import close_pairs
from whichk.core.checks.similarity import Similarity
from whichk.core.checks.tight import tight_families

FEWEST_KEPT = 4  # of a family that is all there is of its population
UNSEEN = "There are too few loci or heterozygous calls to tell a single pair of siblings from chance."
UNSEEN_BY_ERRORS = (
    "Nearly everybody seems related to their neighbours, as false heterozygotes would make them, "
    "and that would hide large families of half siblings."
)
UNSEEN_LINES = "Without heterozygotes, half siblings and the smallest families look like any others of a population."


@dataclass(frozen=True, eq=False)
class Relatives:
    pairs: tuple[Pair, ...]
    families: tuple[tuple[int, ...], ...]
    set_aside: tuple[int, ...]
    unseen: str  # a sentence on the close relatives that the tests could miss, or empty
    method: Method


def find_relatives(markers: Markers, alike: Similarity, missing: Floats) -> Relatives:
    data = markers.data
    if data.doses:
        kin = with_false_kinship(measure(markers, data.doses, alike.rows, missing), alike)
        links = _alike_too(kin.close_pairs(), alike) | find_clones(kin, alike)
        return _relatives(links, kin, alike, False, kin.unseen(), "doses")
    king = prepare(markers, alike, missing)
    lines = data.ploidy == 1 or king.inbreeding > thresholds.INBRED_LINES
    king = king if king.inbreeding or lines else with_false_kinship(king, alike)
    clones = find_clones(king, alike) if lines else Links()
    links = _alike_too(_by_king(king), alike) if data.ploidy == 2 else {}
    alike = alike.without_minor_load()
    links = clones | _alike_too(links, alike)
    method: Method
    if data.loci.by_allele and data.n_snps <= MOST_LOCI:
        method, links = "likelihood", with_sibships(data, alike, links, lines=lines) | clones
    elif lines:
        method, links = "haplotypes", find_crosses(king, alike, clones) | links
    else:
        method, links = "kinship", tight_families(king, alike, links) | links

    error = np.median(king.of_pairs(alike.rows[:MOST_MEMBERS][:-1], alike.rows[1:MOST_MEMBERS])[1])
    unseen = UNSEEN_LINES if lines else UNSEEN if error * critical_errors(data.n_samples) > 0.25 else ""
    return _relatives(links, king, alike, lines, unseen, method)


def _relatives(links: Links, king: King, alike: Similarity, lines: bool, unseen: str, method: Method) -> Relatives:
    markers, missing = king.markers, king.missing
    unseen = unseen or (UNSEEN_BY_ERRORS if king.false_kinship > thresholds.THIRD_DEGREE else "")
    families = _families(links, markers.data.n_samples)
    set_aside: list[int] = []
    for members, own in families.items():
        alone = len(members) >= FEWEST_KEPT and _stands_alone(np.array(members), king, alike, lines)
        set_aside += _set_aside(own, FEWEST_KEPT if alone else 1, missing, markers.rank)
    return Relatives(_pairs(markers, links), tuple(families), tuple(sorted(set_aside)), unseen, method)


def _by_king(king: King) -> Links:
    """The search is on thinned markers. A pair is KING's only if KING relates it on all loci too, as PLINK would."""
    links = close_pairs(king)
    values = kinship(king.markers.data, *np.array(list(links), np.intp).reshape(-1, 2).T)
    return {
        pair: link for (pair, link), value in zip(links.items(), values, strict=True) if value > thresholds.THIRD_DEGREE
    }


def _alike_too(links: Links, alike: Similarity) -> Links:
    """The pairs who are also more alike than either is like the nearest quarter of the others.

    Hybrids, contaminated samples and calls from few reads owe their kinship to heterozygotes alone.
    """
    places = alike.places(np.array(list(links), np.intp).reshape(-1, 2))
    inside = np.asarray((places >= 0).all(1))
    first, second = places[inside].T
    unlinked = ~np.eye(len(alike.rows), dtype=bool)
    unlinked[first, second] = unlinked[second, first] = False
    usual = np.full(len(alike.rows), alike.mean.min())
    for place in np.union1d(first, second):
        if len(others := np.sort(alike.mean[place, unlinked[place]])):
            usual[place] = others[3 * len(others) // 4]
    excess = alike.mean[first, second] - np.maximum(usual[first], usual[second])
    kept = ~inside | np.array([link.kinship > thresholds.DUPLICATE for link in links.values()], bool)
    kept[inside] |= excess > thresholds.CRITICAL * np.sqrt(alike.noise[first] * alike.noise[second])
    return {pair: link for (pair, link), keep in zip(links.items(), kept, strict=True) if keep}


def _families(links: Links, n: int) -> dict[tuple[int, ...], Links]:
    """The connected sets of relatives, largest first, each with its own links."""
    if not links:
        return {}
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    family = connected_components(coo_array((np.ones(len(links)), np.array(list(links)).T), (n, n)), False)[1]
    own: dict[int, Links] = {}
    for pair, link in links.items():
        own.setdefault(family[pair[0]], {})[pair] = link
    found = {tuple(sorted({row for pair in each for row in pair})): each for each in own.values()}
    return dict(sorted(found.items(), key=lambda item: (-len(item[0]), item[0])))


def _set_aside(links: Links, fewest: int, missing: Floats, rank: Indices) -> list[int]:
    """The members of a family to leave out, so that no two relatives stay, or only `fewest` members do.

    Duplicates go first, then first-degree relatives, then the rest. Each time, the individual with the most such
    relatives goes, and in a tie the one with the most missing calls.
    """
    relatives: dict[int, dict[int, float]] = {}
    for (a, b), link in links.items():
        relatives.setdefault(a, {})[b] = relatives.setdefault(b, {})[a] = link.kinship
    gone = []
    for least in (thresholds.DUPLICATE, thresholds.FIRST_DEGREE, 0):
        count = {row: sum(value > least for value in others.values()) for row, others in relatives.items()}
        while len(relatives) > (1 if least == thresholds.DUPLICATE else fewest):
            row = max(count, key=lambda row: (count[row], missing[row], rank[row]))
            if not count.pop(row):
                break
            for other, value in relatives.pop(row).items():
                del relatives[other][row]
                count[other] -= value > least
            gone.append(row)
    return gone


def _stands_alone(family: Indices, king: King, alike: Similarity, lines: bool) -> bool:
    """Whether even those most like a family are of another population, so that one member could not stand for it."""
    inside = np.isin(alike.rows, family)
    if inside.all() or not inside.any():
        return False
    family = king.markers.in_order(family)[:MOST_MEMBERS]
    nearest = alike.rows[~inside][np.argsort(-alike.mean[inside].mean(0)[~inside], kind="stable")[:6]]
    if lines:
        # Thinning would drop the SNPs that vary in the cross, since it is the cross that links them.
        columns = king.markers.columns[:: -(-len(king.markers) // MOST_MARKERS)]
        return lines_stand_apart(king.markers.data, family, nearest, columns)
    value, error = king.of_pairs(*(each.ravel() for each in np.meshgrid(family, nearest)))
    value += king.inbreeding * (1 - value)
    far = value.mean() < -thresholds.THIRD_DEGREE - error.mean() - king.inbreeding_sd
    return bool(far and np.median(value.reshape(len(nearest), -1), 1).max() < -king.inbreeding_sd)


def _pairs(markers: Markers, links: Links) -> tuple[Pair, ...]:
    """Closest first. A pair that KING found among SNPs gets the degree of its figure on all loci."""
    bounds = thresholds.DUPLICATE, thresholds.FIRST_DEGREE, thresholds.SECOND_DEGREE
    values = kinship(markers.data, *np.array(list(links), np.intp).reshape(-1, 2).T).tolist()
    pairs = []
    for ((first, second), (estimate, test)), value in zip(links.items(), values, strict=True):
        estimate = value if test == "king" and not markers.data.loci.by_allele else estimate
        degree = sum(estimate <= bound for bound in bounds)
        pairs.append(
            Pair(first, second, None if np.isnan(value) or markers.data.doses else value, degree, test, float(estimate))
        )
    return tuple(sorted(pairs, key=lambda pair: (pair.degree, -(pair.estimate or 0), pair.first, pair.second)))
