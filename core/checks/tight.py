"""Groups that are clearly more alike than they are like anybody else, each tested as a whole for being a family."""

import itertools

import numpy as np

from whichk.core.checks.bits import Indices
from whichk.core.checks.crosses import is_cross
from whichk.core.checks.king import DEGREES, THIRD_DEGREE, King, Links, critical_errors, pooled_kinship
from whichk.core.checks.markers import Floats, Markers, Singles
from whichk.core.checks.similarity import Similarity, ratio
from whichk.core.runtime.scheduler import checkpoint

MOST_COUSINS = 12  # a larger group that is no closer than cousins is a population
CROSS_GAP = 0.15  # in similarity; a cross has 0.5 where it is a small part of one population


def _tree(similarities: Singles) -> tuple[Indices, Floats, Floats]:
    """By average linkage: each group's two children and how far its similarity stands above that at which it joins
    another, and that similarity for the n individuals and then the groups."""
    from scipy.cluster.hierarchy import linkage

    n, top = len(similarities), float(similarities.max())
    tree = linkage(top - similarities[np.triu(np.ones((n, n), bool), 1)].astype(float), "average")
    children, level = tree[:, :2].astype(int), top - tree[:, 2]
    above = np.full(2 * n - 1, level[-1])
    above[children] = level[:, None]
    return children, level - above[n:], above


def tight_groups(markers: Markers, king: King, alike: Similarity) -> tuple[Links, list[tuple[int, int]]]:
    """The families among them by their pooled kinship, and the other twosomes."""
    n = len(alike.rows)
    children, contrast, above = _tree(alike.mean)
    noise, critical = alike.noise.tolist(), critical_errors(n)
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


def crosses(markers: Markers, king: King, alike: Similarity, clones: Links) -> Links:
    """The largest groups of haploids or inbred lines that are siblings. One of each clone stands for it."""
    places = np.flatnonzero(~np.isin(alike.rows, [second for _, second in clones]))
    if len(places) < 4:
        return {}
    children, contrast, _ = _tree(alike.mean[np.ix_(places, places)])
    members = [[row] for row in alike.rows[places].tolist()]
    for left, right in children.tolist():
        members.append(members[left] + members[right])
    links: Links = {}
    for node in reversed(range(len(children))):
        rows = sorted(members[len(places) + node])
        for child in children[node]:  # an outsider who happens to be close takes part of a family's gap
            if child >= len(places) and len(members[child]) == len(rows) - 1:
                contrast[child - len(places)] += contrast[node] * (contrast[child - len(places)] > CROSS_GAP / 3)
        if contrast[node] < CROSS_GAP:
            continue
        checkpoint()
        if len(rows) > 2 and (rows[0], rows[1]) not in links and is_cross(markers.data, np.array(rows), king.columns):
            links |= dict.fromkeys(itertools.combinations(rows, 2), 0.25)
    return links
