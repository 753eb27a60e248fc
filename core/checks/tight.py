"""Groups that are clearly more alike than they are like anybody else, each tested as a whole for being a family."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from whichk.core import thresholds
from whichk.core.checks.bits import Indices
from whichk.core.checks.findings import Links, as_links
from whichk.core.checks.king import King, critical_errors
from whichk.core.checks.similarity import Similarity
from whichk.core.runtime.scheduler import checkpoint

HOSTS = 12  # outsiders who stand for a group's population


class Branch(NamedTuple):
    """A group in the tree that average linkage makes of the similarities."""

    places: Indices  # of its members in `Similarity.rows`
    joins_at: float  # the similarity at which it joins another group
    gap: float  # how far the similarity of its own two halves stands above that


def branches(alike: Similarity) -> Iterator[Branch]:
    """The groups whose gap exceeds the least kinship of the third degree, each before any group that contains it."""
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    n, top = len(alike.rows), float(alike.mean.max())
    tree = linkage(top - squareform(alike.mean, checks=False).astype(float), "average")
    children, level = tree[:, :2].astype(int), top - tree[:, 2]
    above = np.full(2 * n - 1, level[-1])
    above[children] = level[:, None]
    members = [[place] for place in range(n)]
    for node, (left, right) in enumerate(children.tolist()):
        members.append(members[left] + members[right])
        if (gap := level[node] - above[n + node]) > thresholds.THIRD_DEGREE:
            yield Branch(np.sort(members[-1]), float(above[n + node]), float(gap))


def copies(links: Links, rank: Indices) -> list[int]:
    """Of each set of duplicates, all but the first in the canonical order."""
    return [max(pair, key=rank.__getitem__) for pair, link in links.items() if link.kinship > thresholds.DUPLICATE]


def tight_families(king: King, alike: Similarity, known: Links) -> Links:
    """The groups whose kinship as a whole is a family's. Of `known` duplicates, only one counts."""
    n, links = len(alike.rows), Links()
    # A family that was found counts as one member of a larger group.
    counted = ~np.isin(alike.rows, copies(known, king.markers.rank))
    for places, joins_at, gap in branches(alike):
        places = places[counted[places]]
        if not 1 < len(places) <= n / 2:
            continue
        if gap < critical_errors(n) * alike.noise[places].mean() / np.sqrt(len(places) - 1):
            continue
        checkpoint()
        rows = np.sort(alike.rows[places])
        value, error = king.of_group(rows)
        # If the group were a family, this would be its kinship.
        expected = (1 + king.inbreeding) * gap / 2 / max(alike.mean.diagonal()[places].mean() - joins_at, gap)
        # In an inbred sample, a family has more than the usual kinship by about that much. An outbred group has more.
        adjusted = value + king.inbreeding * (1 - value)
        in_doubt = not _is_close(value, error, expected) and adjusted < (1 + thresholds.MOSTLY) * expected
        if in_doubt and _has_hosts(alike, places, gap):
            # The group's own inbreeding differs from the usual by chance, and the usual is itself an estimate.
            doubt = king.inbreeding_sd * np.sqrt(0.5 / len(places) + 3 / n)
            value, error = adjusted, np.hypot(error * (1 - king.inbreeding), doubt)
        if _is_close(value, error, expected):
            kinship = min(value, 0.25)  # duplicates are KING's to name
            links = _alike_pairs(alike, places, joins_at, gap, kinship) | links
            counted[places[1:]] = False
    return links


def _is_close(kinship: float, error: float, expected: float) -> bool:
    """Whether a group's kinship is clearly above a population's 0, and may be that of half siblings.

    It must also be most of what is `expected` of a family as tight as the group. Cousins make a population.
    """
    margin = thresholds.CRITICAL * error
    least = max(thresholds.THIRD_DEGREE, margin, thresholds.MOSTLY * expected, thresholds.SECOND_DEGREE - margin)
    return kinship > least


def _has_hosts(alike: Similarity, places: Indices, gap: float) -> bool:
    """Whether a group's nearest outsiders are about as like it as they are like each other, and so of its population.

    Only then does their inbreeding, or their loss of heterozygotes to low depth, say anything of the group's.
    """
    closeness = alike.mean[places].mean(0)
    closeness[places] = -np.inf
    hosts = np.argsort(-closeness, kind="stable")[: min(HOSTS, len(closeness) - len(places))]
    among_hosts = alike.mean[np.ix_(hosts, hosts)][np.triu_indices(len(hosts), 1)]
    return len(hosts) > 1 and bool(np.median(among_hosts) - closeness[hosts].mean() < thresholds.PARTLY * gap)


def _alike_pairs(alike: Similarity, places: Indices, joins_at: float, gap: float, kinship: float) -> Links:
    """A family's pairs, except those no more alike than outsiders and less so than the rest, as parents are."""
    first, second = (places[each] for each in np.triu_indices(len(places), 1))
    excess = alike.mean[first, second] - joins_at
    chance = thresholds.CRITICAL * np.sqrt(alike.noise[first] * alike.noise[second])
    kept = excess > np.minimum(chance, gap - chance)
    return as_links(alike.rows[first[kept]], alike.rows[second[kept]], np.full(kept.sum(), kinship), "group")
