"""Families of full and half siblings, from a few multi-allelic loci such as microsatellites.

With so few loci a pair's kinship is too noisy to show most siblings. A whole family is easier to see, because all of
its alleles come from two parents, or half of them from one. Candidate groups are grown from seeds by that likelihood. A
group counts as a family only if this explains its genotypes better than any population does: the whole sample, the
group's nearest neighbours, or a population of its own.
"""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whichk.core import thresholds
from whichk.core.checks.allele_sums import count_in_rings, sum_by_individual
from whichk.core.checks.bits import Indices
from whichk.core.checks.markers import Floats
from whichk.core.checks.mendel import (
    AlleleTable,
    Kind,
    pair_log_ratios,
    population_loglik,
    shared_parent_log_ratio,
    sibship_evidence,
)
from whichk.core.checks.similarity import Similarity
from whichk.core.data.eigen import top_axes
from whichk.core.runtime.scheduler import checkpoint

# The alternative to a family is a population, whose F_ST and inbreeding coefficient are fitted on these grids.
DRIFTS = np.array([0.02, 0.05, 0.1, 0.18, 0.3, 0.5, 0.7, 0.85])
INBREEDING = (0.0, 0.15, 0.5, 0.9)
CONCENTRATIONS = (1 / DRIFTS - 1)[:, None, None]  # the concentration of the Balding–Nichols Dirichlet at each F_ST
FEWEST_NEIGHBOURS = 20  # the fewest neighbours that give a growing group its frequencies; the nearest may be siblings
AXES = 16  # the most eigenvectors whose ends are tried as seeds
ROUNDS = 12  # the most rounds in which a candidate gains and loses members
NEAREST_FAMILIES = 3  # each family is tested for a shared parent with this many of the most similar families
CIRCLE_GROWTH, MOST_CIRCLES = 1.7, 14  # each circle of neighbours is this much larger than the last, and their number
WIDEST_CIRCLE = 0.8  # of the other individuals. A wider circle differs little from the last one, which holds them all
CERTAIN = 1e6  # a Dirichlet concentration so high that the allele frequencies count as known

Mask = NDArray[np.bool_]


class Sibship(NamedTuple):
    """A family, as indices into `similarity.rows`."""

    members: list[int]
    parents: list[int]  # those that are in the sample


class _Candidate(NamedTuple):
    """A group that may be a sibship."""

    members: Indices
    parents: Indices
    odds: Floats  # each individual's log odds of being a child of these parents
    p: Floats  # L × width allele frequencies of the parents' population
    is_plausible: bool  # whether its log likelihood ratio exceeds the multiple-testing penalty, `ways_to_pick`


class _Neighbours(NamedTuple):
    """Allele frequencies for a group's population, from ever wider circles of its neighbours."""

    whole: Floats  # L × width allele frequencies of all individuals outside the group
    sizes: Indices  # the number of neighbours in each circle
    priors: Floats  # circles × DRIFTS × L × width: Dirichlet parameters, if that circle is the group's population


class Landmarks(NamedTuple):
    """Where to look for families among some individuals. All entries are indices into `similarity.rows`."""

    rows: Indices  # those individuals
    nearest: Indices  # each one's most similar neighbour
    moderately_near: Indices  # a neighbour who is too far down the list to be a sibling
    along_axes: list[Indices]  # the individuals in their order along each eigenvector that exceeds the noise


def landmarks_in(similarity: Similarity) -> Callable[[tuple[int, ...]], Landmarks]:
    """A function that finds the landmarks among some rows. It keeps the last, since each `Kind` needs them."""

    @lru_cache(1)
    def among(chosen: tuple[int, ...]) -> Landmarks:
        rows, n = np.array(chosen), len(chosen)
        matrix = similarity.mean.copy() if n == len(similarity.rows) else similarity.mean[np.ix_(rows, rows)]
        np.fill_diagonal(matrix, -np.inf)
        place, nearest = n - 1 - min(n // 6, FEWEST_NEIGHBOURS), matrix.argmax(1)
        moderately_near = [(likeness == np.partition(likeness, place)[place]).argmax() for likeness in matrix]
        np.fill_diagonal(matrix, 0)
        values, axes = top_axes(matrix, min(AXES, n // 3), np.full(n, n**-0.5))
        width = np.sqrt(n) * similarity.noise[rows].mean()
        axes = axes.T[: 1 + (values > 2 * width + width**2).sum()]  # the edge of the noise (Marchenko and Pastur)
        orders = [rows[np.argsort(axis * np.sign((axis**3).sum()))] for axis in axes]
        return Landmarks(rows, rows[nearest], rows[moderately_near], orders)

    return among


def ways_to_pick(others: int, members: int) -> float:
    """The penalty for multiple testing: the log of the number of groups of this size that could have been picked."""
    return math.log(math.comb(others + members, members))


def find_sibships(
    genotypes: AlleleTable, landmarks: Callable[[tuple[int, ...]], Landmarks], unassigned: Mask, kind: Kind
) -> list[Sibship]:
    """All families of this `kind` among the `unassigned` individuals.

    `unassigned` is changed in place: of each family that is found, only the best-called child stays in it.
    """
    sibships: list[Sibship] = []
    n_unassigned, failed_seeds = 0, set[bytes]()
    while n_unassigned != (n_unassigned := int(unassigned.sum())) and n_unassigned > 2:
        tried = set(failed_seeds)
        for seed in _seeds(genotypes, landmarks(tuple(np.flatnonzero(unassigned).tolist())), kind):
            checkpoint()
            grown = _grow(genotypes, seed := np.sort(seed[unassigned[seed]]), unassigned, kind, tried)
            if grown is None or not grown.is_plausible:
                failed_seeds.update([seed.tobytes()] if grown else [])
                continue
            others = unassigned.copy()
            others[grown.parents] &= kind == "half"  # else the parents would pose as the population
            # Half sibships need higher odds, since many more groups nearly fit as one. Full sibships need lower
            # odds in a sample that is already known to hold families.
            is_expected = kind == "full" and bool(sibships) and len(grown.members) > 3
            odds = thresholds.SIBSHIP + thresholds.MEMBER * ((kind == "half") - is_expected)
            if _support_over_rivals(genotypes, grown.members, others, kind, odds) > 0:
                members = grown.members
                unassigned[members] = unassigned[grown.parents] = False
                unassigned[members[genotypes.called[members].sum(1).argmax()]] = True
                new = Sibship(members.tolist(), grown.parents.tolist())
                for earlier in [each for each in sibships if set(each.members) & set(new.members)]:
                    sibships.remove(earlier)
                    new = Sibship(sorted({*new.members, *earlier.members}), new.parents + earlier.parents)
                sibships.append(new)
    return sibships


def half_related(
    genotypes: AlleleTable, similarity: Similarity, full_sibships: list[Sibship], unassigned: Mask
) -> Iterator[tuple[list[int], list[int]]]:
    """Pairs of full-sibling families that share one parent. Each family is tested against the few most similar."""
    members = [np.array(sibship.members) for sibship in full_sibships]
    tried = set()
    for index, own in enumerate(members):
        likeness = similarity.mean[own].mean(0)
        nearest = np.argsort([-likeness[each].mean() for each in members], kind="stable")[: NEAREST_FAMILIES + 1]
        tried |= {(min(index, other), max(index, other)) for other in nearest.tolist() if other != index}
    for a, b in sorted(tried):
        checkpoint()
        both = np.append(members[a], members[b])
        p = _best_frequencies(genotypes, both, _neighbours(genotypes, both, unassigned, FEWEST_NEIGHBOURS))[0]
        if (
            shared_parent_log_ratio(genotypes, members[a], members[b], p)
            > 2 * np.log(len(full_sibships)) + thresholds.SIBSHIP - thresholds.MEMBER
        ):
            yield full_sibships[a].members, full_sibships[b].members


def _seeds(genotypes: AlleleTable, landmarks: Landmarks, kind: Kind) -> Iterator[Indices]:
    """Small groups from which to grow families.

    First come individuals paired with their most similar neighbour, the likeliest relatives first. Then come the
    individuals at the ends of each eigenvector that exceeds the noise.
    """
    rows, n, p = landmarks.rows, len(landmarks.rows), genotypes.frequencies(landmarks.rows)
    (same, _, full, half), baseline = (
        pair_log_ratios(genotypes, rows, partners, p) for partners in (landmarks.nearest, landmarks.moderately_near)
    )
    # Any two members of a population look a little related. A moderately near neighbour gives that baseline.
    ratios = {"clone": same * (same > full), "full": full, "half": half - thresholds.MEMBER}[kind]
    ratios = ratios - np.maximum(baseline[3], 0) * (kind != "clone" and n > FEWEST_NEIGHBOURS)
    best = np.argsort(-ratios, kind="stable")[: (ratios > np.log(n)).sum()]
    yield from np.column_stack([rows[best], landmarks.nearest[best]])
    for order in () if kind == "clone" else landmarks.along_axes:
        yield from (order[-6:], order[-12:], order[:8]) if kind == "half" else (order[-4:], order[:4])


def _grow(
    genotypes: AlleleTable, members: Indices, unassigned: Mask, kind: Kind, tried: set[bytes]
) -> _Candidate | None:
    """Grow a seed: in each round, add a few individuals who fit as children and drop a few who do not.

    Returns None if the group dissolves, or becomes one that was already `tried`.
    """
    group = None
    for _ in range(ROUNDS):
        members = np.sort(members)
        if len(members) < 2 or members.tobytes() in tried:
            return None
        tried.add(members.tobytes())
        group = _candidate(genotypes, members, unassigned, kind)
        could_join = unassigned & (group.odds > 0)
        could_join[members] = False
        outside = np.flatnonzero(could_join)
        joining = outside[np.argsort(-group.odds[outside], kind="stable")[: (len(members) + 1) // 2]]
        worst = members[np.argsort(group.odds[members], kind="stable")[: 1 + len(members) // 6]]
        leaving = worst[group.odds[worst] < 0]
        if not len(joining) + len(leaving):
            break
        members = np.append(np.setdiff1d(members, leaving), joining)
    return group


def _candidate(genotypes: AlleleTable, members: Indices, unassigned: Mask, kind: Kind) -> _Candidate:
    """Score the members as a family, and tell any sampled parents from their children."""
    p, size = _best_frequencies(genotypes, members, _neighbours(genotypes, members, unassigned, FEWEST_NEIGHBOURS))
    ratio, child, parent, _ = sibship_evidence(genotypes, members, p, kind)
    # A parent passes for a child at most loci, and contradicts the family at the rest. Telling takes three children.
    is_member = np.zeros(len(child), bool)
    is_member[members] = True
    can_tell = len(members) - is_member >= 3
    parent_over_child = can_tell * (parent - child - thresholds.MEMBER)
    parents = np.flatnonzero((parent_over_child > 0) & (parent > np.log(size + 1) + 2 * thresholds.MEMBER) & ~is_member)
    if len(parents) > 2:  # they are children, and a parent is among the members
        parent_over_child[parents], parents = 0, parents[:0]
    odds = np.minimum(
        child - np.log(max(size / len(members), 1)), np.where(parent_over_child > 0, -parent_over_child, np.inf)
    )
    return _Candidate(members, parents, odds, p, ratio > ways_to_pick(size, len(members)))


def _neighbours(genotypes: AlleleTable, members: Indices, unassigned: Mask, fewest: int) -> _Neighbours:
    """Rank the other individuals by how well the group's alleles predict theirs, and count alleles in each circle.

    At each locus the ranking uses only the other loci. Otherwise neighbours would be chosen for having the group's
    alleles there, and those alleles would look common.
    """
    others = unassigned.copy()
    others[members] = False
    rows, counts, in_group = np.flatnonzero(others), genotypes.counts(others), genotypes.counts(members)
    whole = genotypes.frequencies_from(counts)
    in_group /= np.maximum(in_group.sum(1, keepdims=True), 1)
    # A sibling's allele is a copy of a given member's with the chance 1/4, and otherwise comes from the population.
    likeness = np.log(0.75 + 0.25 * in_group / np.maximum(whole, 1e-9))
    # Each locus is centred, so that a missing call neither raises nor lowers an individual's total.
    likeness -= ((likeness * counts).sum(1) / np.maximum(counts.sum(1), 1))[:, None]
    likeness, total = (likeness * genotypes.seen).ravel(), np.zeros(len(rows))
    sum_by_individual(genotypes.alleles, rows, likeness, total)
    sizes = np.round(fewest * CIRCLE_GROWTH ** np.arange(MOST_CIRCLES)).astype(np.intp)
    sizes = sizes[sizes < WIDEST_CIRCLE * len(rows)]
    ranked, rings = np.sort(total)[::-1], np.zeros((len(sizes) + 1, whole.size))
    count_in_rings(genotypes.alleles, rows, likeness, total, (ranked[sizes - 1] + ranked[sizes]) / 2, rings)
    circles = rings.reshape(-1, *whole.shape).cumsum(0) * genotypes.seen
    return _Neighbours(whole, np.append(sizes, len(rows)), circles[:, None] + CONCENTRATIONS * whole)


def _best_frequencies(genotypes: AlleleTable, members: Indices, neighbours: _Neighbours) -> tuple[Floats, int]:
    """The allele frequencies that predict the group's alleles best, and the number of neighbours behind them."""
    counts = genotypes.counts(members)
    loci, places = np.nonzero(counts)
    totals = neighbours.priors.sum(3)
    fit = np.log(neighbours.priors[:, :, loci, places]) @ counts[loci, places] - np.log(totals) @ counts.sum(1)
    best = np.unravel_index(fit.argmax(), fit.shape)
    return neighbours.priors[best] / totals[best][:, None], int(neighbours.sizes[best[0]])


def _support_over_rivals(genotypes: AlleleTable, members: Indices, unassigned: Mask, kind: Kind, odds: float) -> float:
    """The family's log-likelihood, less the best rival hypothesis's and its penalty. Above 0, it is accepted.

    The rivals are populations. The members were picked from among their neighbours for looking like a family, so the
    penalty is `odds` plus the log of the number of ways to pick them.
    """
    neighbours, n = _neighbours(genotypes, members, unassigned, 2), len(members)
    near = _best_frequencies(genotypes, members, neighbours)[0]

    def likelihood(kind: Kind) -> float:
        return max(
            sibship_evidence(genotypes, members, p, kind).ratio
            + population_loglik(genotypes, members, CERTAIN * p[None])[0]
            for p in (near, neighbours.whole)
        )

    ways = [ways_to_pick(size, n) + odds for size in neighbours.sizes.tolist()]
    priors = np.concatenate([*neighbours.priors, CONCENTRATIONS * near, CONCENTRATIONS * neighbours.whole])
    penalties = np.repeat([*ways, thresholds.MEMBER, thresholds.MEMBER], len(DRIFTS))
    levels = INBREEDING if len(genotypes.alleles) == 2 else (0.0,)
    rivals = [(population_loglik(genotypes, members, priors, f) + penalties).max() for f in levels]
    if kind == "clone":
        rivals.append(likelihood("full") + thresholds.SIBSHIP)
    return likelihood(kind) - max(rivals)
