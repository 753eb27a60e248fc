"""Tight groups, whose members are clearly more similar to each other than to anybody else.

Each is tested as a whole for being a family, which finds siblings whose pairwise kinships are too noisy.

A group's pooled kinship must be `CRITICAL` standard errors above 0, above the least kinship of the third degree, and
not that many errors below the least of the second. It rests on the heterozygosity of the group's better-called half,
and allows for the sample's inbreeding. A single pair's own kinship may be lower.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from whichk.core import thresholds
from whichk.core.checks.bits import Indices
from whichk.core.checks.findings import SIBLING_KINSHIP, Links, as_links
from whichk.core.checks.king import King, critical_errors
from whichk.core.checks.similarity import Similarity
from whichk.core.runtime.scheduler import checkpoint

# The most similar others, who stand for the population of a group or an individual. With this many, a few relatives
# among them do not move their median.
NEIGHBOURS = 12
# The variance of a group's inbreeding about the sample's median, in units of its variance between individuals, is the
# first of these over the group's size, for chance, plus the second over the sample's size, for the median's own error.
GROUP_VARIANCE, MEDIAN_VARIANCE = 0.5, 3


class Branch(NamedTuple):
    """A group in the average-linkage (UPGMA) tree of the similarities."""

    places: Indices  # its members, as indices into `Similarity.rows`
    joins_at: float  # the similarity at which it joins another group
    gap: float  # the similarity between its own two subgroups, less `joins_at`


def branches(similarity: Similarity) -> Iterator[Branch]:
    """The groups whose gap exceeds the least kinship of the third degree, each before any group that contains it."""
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    n, top = len(similarity.rows), float(similarity.mean.max())
    tree = linkage(top - squareform(similarity.mean, checks=False).astype(float), "average")
    children, level = tree[:, :2].astype(int), top - tree[:, 2]
    above = np.full(2 * n - 1, level[-1])
    above[children] = level[:, None]
    members = [[place] for place in range(n)]
    for node, (left, right) in enumerate(children.tolist()):
        members.append(members[left] + members[right])
        if (gap := level[node] - above[n + node]) > thresholds.THIRD_DEGREE:
            yield Branch(np.sort(members[-1]), float(above[n + node]), float(gap))


def redundant_duplicates(links: Links, rank: Indices) -> list[int]:
    """Of each set of duplicates, all but the first in the canonical order."""
    return [max(pair, key=rank.__getitem__) for pair, link in links.items() if link.kinship > thresholds.DUPLICATE]


def tight_families(king: King, similarity: Similarity, known: Links) -> Links:
    """Links within each tight group whose mean kinship is a family's. Duplicates in `known` count as one member."""
    n, links = len(similarity.rows), Links()
    # A family that was found counts as one member of a larger group.
    counted = ~np.isin(similarity.rows, redundant_duplicates(known, king.markers.rank))
    for places, joins_at, gap in branches(similarity):
        places = places[counted[places]]
        if not 1 < len(places) <= n / 2:
            continue
        if gap < critical_errors(n) * similarity.noise[places].mean() / np.sqrt(len(places) - 1):
            continue
        checkpoint()
        rows = np.sort(similarity.rows[places])
        group_kinship, error = king.of_group(rows)
        # If the group were a family, this would be its kinship.
        expected = (1 + king.inbreeding) * gap / 2 / max(similarity.mean.diagonal()[places].mean() - joins_at, gap)
        # Inbreeding lowers KING's estimate, and this undoes it for a group that is as inbred as the sample. If the
        # result is far above what is expected, the group is less inbred, and the adjustment does not apply.
        adjusted = group_kinship + king.inbreeding * (1 - group_kinship)
        in_doubt = (
            not _is_family_kinship(group_kinship, error, expected) and adjusted < (1 + thresholds.MOSTLY) * expected
        )
        if in_doubt and _is_within_population(similarity, places, gap):
            inbreeding_error = king.inbreeding_sd * np.sqrt(GROUP_VARIANCE / len(places) + MEDIAN_VARIANCE / n)
            group_kinship, error = adjusted, np.hypot(error * (1 - king.inbreeding), inbreeding_error)
        if _is_family_kinship(group_kinship, error, expected):
            kinship = min(group_kinship, SIBLING_KINSHIP)  # only the test of single pairs may name duplicates
            links = _family_links(similarity, places, joins_at, gap, kinship) | links
            counted[places[1:]] = False
    return links


def _is_family_kinship(kinship: float, error: float, expected: float) -> bool:
    """Whether a group's kinship is significantly above a population's 0, and may be that of half siblings.

    It must also be most of what is `expected` of a family as tight as the group. A group of cousins counts as a
    population.
    """
    margin = thresholds.CRITICAL * error
    least = max(thresholds.THIRD_DEGREE, margin, thresholds.MOSTLY * expected, thresholds.SECOND_DEGREE - margin)
    return kinship > least


def _is_within_population(similarity: Similarity, places: Indices, gap: float) -> bool:
    """Whether a group's nearest neighbours are about as similar to it as to each other, and so of its population.

    Only then does their inbreeding, or their loss of heterozygotes to low depth, say anything of the group's.
    """
    closeness = similarity.mean[places].mean(0)
    closeness[places] = -np.inf
    neighbours = np.argsort(-closeness, kind="stable")[: min(NEIGHBOURS, len(closeness) - len(places))]
    among_neighbours = similarity.mean[np.ix_(neighbours, neighbours)][np.triu_indices(len(neighbours), 1)]
    return len(neighbours) > 1 and bool(
        np.median(among_neighbours) - closeness[neighbours].mean() < thresholds.PARTLY * gap
    )


def _family_links(similarity: Similarity, places: Indices, joins_at: float, gap: float, kinship: float) -> Links:
    """A link for each pair in a family, except pairs that are as dissimilar as outsiders, such as two parents."""
    first, second = (places[each] for each in np.triu_indices(len(places), 1))
    excess = similarity.mean[first, second] - joins_at
    chance = thresholds.CRITICAL * np.sqrt(similarity.noise[first] * similarity.noise[second])
    related = excess > np.minimum(chance, gap - chance)
    return as_links(
        similarity.rows[first[related]], similarity.rows[second[related]], np.full(related.sum(), kinship), "group"
    )
