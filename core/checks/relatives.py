"""Duplicates, relatives and families: which tests apply to a sample, and whom to leave out of the count of axes.

KING names a pair whose kinship is of the third degree or closer, both on all loci and on markers thinned against
linkage. On the thinned markers the kinship must also be clear of its error, at a level of `FALSE_PAIRS` for the whole
sample. All pairs are searched in that way. The other tests are made among the individuals on whom the axes are found.
"""

from dataclasses import dataclass

import numpy as np

from whichk.core import thresholds
from whichk.core.checks.bits import Indices
from whichk.core.checks.crosses import find_clones, find_crosses, lines_stand_apart
from whichk.core.checks.descent import MOST_LOCI, with_sibships
from whichk.core.checks.dose_kinship import measure_dose_kinship
from whichk.core.checks.false_heterozygotes import with_false_kinship
from whichk.core.checks.findings import SIBLING_KINSHIP, Links, Method, Pair
from whichk.core.checks.king import MOST_MARKERS, MOST_MEMBERS, King, critical_errors, kinship, prepare_king
from whichk.core.checks.markers import Floats, Markers
from whichk.core.checks.pairs import close_pairs
from whichk.core.checks.similarity import Similarity
from whichk.core.checks.tight import tight_families

FEWEST_KEPT = 4  # members who stay of a family that is the only sample of its population, so that it can form an axis
NEAREST_OUTSIDERS = 6  # individuals with whom a family is compared, to tell whether its population has other samples
UNSEEN = "There are too few loci or heterozygotes to tell a single pair of siblings from chance."
UNSEEN_BY_ERRORS = (
    "Nearly everybody seems related to their neighbours, as false heterozygotes would make them, "
    "and that would hide large families of half siblings."
)
UNSEEN_LINES = "Without heterozygotes, half siblings and the smallest families look like any others of a population."


@dataclass(frozen=True, eq=False)
class Relatives:
    """The related pairs, the families that they form, and the rows to leave out. `Checks` describes the fields."""

    pairs: tuple[Pair, ...]
    families: tuple[tuple[int, ...], ...]
    set_aside: tuple[int, ...]
    unseen: str  # a sentence on the close relatives that the tests could miss, or empty
    method: Method


def find_relatives(markers: Markers, similarity: Similarity, missing: Floats) -> Relatives:
    """Find relatives by the tests that suit the data. `missing` has each individual's share of missing calls."""
    data = markers.data
    if data.doses:
        dose_king = with_false_kinship(measure_dose_kinship(markers, data.doses, similarity.rows, missing), similarity)
        links = _confirmed_by_similarity(dose_king.close_pairs(), similarity) | find_clones(dose_king, similarity)
        return _relatives(links, dose_king, similarity, False, dose_king.unseen(), "doses")
    king = prepare_king(markers, similarity, missing)
    lines = data.ploidy == 1 or king.inbreeding > thresholds.INBRED_LINES  # haploids, or inbred lines
    king = king if king.inbreeding or lines else with_false_kinship(king, similarity)
    clones = find_clones(king, similarity) if lines else Links()
    links = _confirmed_by_similarity(_by_king(king), similarity) if data.ploidy == 2 else {}
    similarity = similarity.without_minor_load()
    links = clones | _confirmed_by_similarity(links, similarity)
    method: Method
    if data.loci.by_allele and data.n_snps <= MOST_LOCI:
        method, links = "likelihood", with_sibships(data, similarity, links, lines=lines) | clones
    elif lines:
        method, links = "haplotypes", find_crosses(king, similarity, clones) | links
    else:
        method, links = "kinship", tight_families(king, similarity, links) | links

    error = np.median(king.of_pairs(similarity.rows[:MOST_MEMBERS][:-1], similarity.rows[1:MOST_MEMBERS])[1])
    unseen = UNSEEN_LINES if lines else UNSEEN if error * critical_errors(data.n_samples) > SIBLING_KINSHIP else ""
    return _relatives(links, king, similarity, lines, unseen, method)


def _relatives(links: Links, king: King, similarity: Similarity, lines: bool, unseen: str, method: Method) -> Relatives:
    """Join the linked pairs into families, and choose whom to set aside from each."""
    markers, missing = king.markers, king.missing
    unseen = unseen or (UNSEEN_BY_ERRORS if king.false_kinship > thresholds.THIRD_DEGREE else "")
    families = _families(links, markers.data.n_samples)
    set_aside: list[int] = []
    for members, family_links in families.items():
        own_population = len(members) >= FEWEST_KEPT and _is_own_population(np.array(members), king, similarity, lines)
        set_aside += _set_aside(family_links, FEWEST_KEPT if own_population else 1, missing, markers.rank)
    return Relatives(_pairs(markers, links), tuple(families), tuple(sorted(set_aside)), unseen, method)


def _by_king(king: King) -> Links:
    """The close pairs that are found on thinned markers, and that KING also relates on all loci, as PLINK would."""
    links = close_pairs(king)
    values = kinship(king.markers.data, *np.array(list(links), np.intp).reshape(-1, 2).T)
    return {
        pair: link for (pair, link), value in zip(links.items(), values, strict=True) if value > thresholds.THIRD_DEGREE
    }


def _confirmed_by_similarity(links: Links, similarity: Similarity) -> Links:
    """The links of pairs who are also more similar than either is to the nearest quarter of its non-relatives.

    Hybrids, contaminated samples and low-depth calls owe their kinship to excess heterozygotes alone, and fail this
    test. Duplicates, and pairs outside the similarity matrix, always pass.
    """
    places = similarity.places(np.array(list(links), np.intp).reshape(-1, 2))
    in_matrix = np.asarray((places >= 0).all(1))
    first, second = places[in_matrix].T
    unlinked = ~np.eye(len(similarity.rows), dtype=bool)
    unlinked[first, second] = unlinked[second, first] = False
    upper_quartile = np.full(len(similarity.rows), similarity.mean.min())
    for place in np.union1d(first, second):
        if len(others := np.sort(similarity.mean[place, unlinked[place]])):
            upper_quartile[place] = others[3 * len(others) // 4]
    excess = similarity.mean[first, second] - np.maximum(upper_quartile[first], upper_quartile[second])
    confirmed = ~in_matrix | np.array([link.kinship > thresholds.DUPLICATE for link in links.values()], bool)
    confirmed[in_matrix] |= excess > thresholds.CRITICAL * np.sqrt(similarity.noise[first] * similarity.noise[second])
    return {pair: link for (pair, link), keep in zip(links.items(), confirmed, strict=True) if keep}


def _families(links: Links, n: int) -> dict[tuple[int, ...], Links]:
    """The connected sets of relatives, largest first, each with its own links."""
    if not links:
        return {}
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    family = connected_components(coo_array((np.ones(len(links)), np.array(list(links)).T), (n, n)), False)[1]
    by_family: dict[int, Links] = {}
    for pair, link in links.items():
        by_family.setdefault(family[pair[0]], {})[pair] = link
    families = {tuple(sorted({row for pair in each for row in pair})): each for each in by_family.values()}
    return dict(sorted(families.items(), key=lambda item: (-len(item[0]), item[0])))


def _set_aside(links: Links, fewest: int, missing: Floats, rank: Indices) -> list[int]:
    """The members of a family to leave out, so that no two relatives stay, or only `fewest` members do.

    Duplicates go first, then first-degree relatives, then the rest. Each time, the individual with the most such
    relatives goes, and in a tie the one with the most missing calls.
    """
    relatives: dict[int, dict[int, float]] = {}
    for (a, b), link in links.items():
        relatives.setdefault(a, {})[b] = relatives.setdefault(b, {})[a] = link.kinship
    left_out = []
    for least_kinship in (thresholds.DUPLICATE, thresholds.FIRST_DEGREE, 0):
        count = {row: sum(value > least_kinship for value in others.values()) for row, others in relatives.items()}
        while len(relatives) > (1 if least_kinship == thresholds.DUPLICATE else fewest):
            row = max(count, key=lambda row: (count[row], missing[row], rank[row]))
            if not count.pop(row):
                break
            for other, value in relatives.pop(row).items():
                del relatives[other][row]
                count[other] -= value > least_kinship
            left_out.append(row)
    return left_out


def _is_own_population(family: Indices, king: King, similarity: Similarity, lines: bool) -> bool:
    """Whether even a family's nearest outsiders are of another population, so that one member cannot stand for it."""
    inside = np.isin(similarity.rows, family)
    if inside.all() or not inside.any():
        return False
    family = king.markers.in_order(family)[:MOST_MEMBERS]
    nearest = similarity.rows[~inside][
        np.argsort(-similarity.mean[inside].mean(0)[~inside], kind="stable")[:NEAREST_OUTSIDERS]
    ]
    if lines:
        # Thinning would drop the SNPs that vary in the cross, since it is the cross that links them.
        columns = king.markers.columns[:: -(-len(king.markers) // MOST_MARKERS)]
        return lines_stand_apart(king.markers.data, family, nearest, columns)
    kinships, error = king.of_pairs(*(each.ravel() for each in np.meshgrid(family, nearest)))
    kinships += king.inbreeding * (1 - kinships)
    far = kinships.mean() < -thresholds.THIRD_DEGREE - error.mean() - king.inbreeding_sd
    return bool(far and np.median(kinships.reshape(len(nearest), -1), 1).max() < -king.inbreeding_sd)


def _pairs(markers: Markers, links: Links) -> tuple[Pair, ...]:
    """The links as `Pair`s, closest first. Among SNPs, a pair that KING found is graded by its kinship on all loci."""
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
