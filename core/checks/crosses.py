"""Clones and siblings among haploids and inbred lines, from many markers.

Without heterozygotes, the progeny of a cross look as alike as a population that has lost half of its diversity. But a
cross has only two haplotypes. So each SNP that segregates in it has a frequency of one half, and neighbouring SNPs
divide its members in the same way.
"""

import itertools

import numpy as np
from numpy.typing import NDArray

from whichk.core import thresholds
from whichk.core.checks.bits import CALLED, Indices, individual_planes, pair_counts
from whichk.core.checks.canonical import ranks
from whichk.core.checks.findings import DUPLICATE_KINSHIP, SIBLING_KINSHIP, Link, Links, as_links
from whichk.core.checks.king import BLOCKS, King, ratio_of_blocks
from whichk.core.checks.markers import Floats
from whichk.core.checks.similarity import Similarity
from whichk.core.checks.tight import branches, redundant_duplicates
from whichk.core.data.genome import genome_order
from whichk.core.data.genotypes import Genotypes

MOST_LINES = 64  # a larger group is tested on this many of its members
FEWEST_VARIABLE = 2 * BLOCKS  # segregating SNPs that a test needs: two for each block of the jackknife
MOST_RETAINED = 0.99  # a cap on the share of diversity that a group retains, which keeps the odds of that share finite

Calls = NDArray[np.int8]


def _homozygous(data: Genotypes, rows: Indices, columns: Indices) -> Calls:
    """Rows × columns: 1 for the counted allele, −1 for the other, and 0 for a missing call or a heterozygote."""
    calls = data.block(rows[:MOST_LINES], columns)
    return (calls == data.ploidy).astype(np.int8) - (calls == 0)


def _differences(a: Calls, b: Calls) -> tuple[Floats, Floats]:
    """The number of calls that differ, and the number that both lines have: each blocks × rows of `a` × rows of `b`."""
    blocks = zip(*(np.array_split(each.astype(np.float32), BLOCKS, axis=1) for each in (a, b)), strict=True)
    shared, product = np.array([(np.abs(x) @ np.abs(y).T, x @ y.T) for x, y in blocks], float).swapaxes(0, 1)
    return (shared - product) / 2, shared


def is_cross(data: Genotypes, rows: Indices, columns: Indices) -> bool:
    """Whether the three or more lines in `rows` are the progeny of two parents, judged at `columns`.

    The lines must be equally distant from each other. They must also either show their parents' haplotypes as long
    tracts, or have frequencies of one half at the SNPs that segregate.
    """
    calls = _homozygous(data, rows, columns)
    n_counted, n_other = (calls > 0).sum(0), (calls < 0).sum(0)
    varies = (n_counted > 0) & (n_other > 0)
    if varies.sum() < FEWEST_VARIABLE:
        return False
    order, chromosome = genome_order(data.loci)
    by_position = np.argsort(ranks(order)[columns])
    segregating = by_position[varies[by_position]]
    if not data.loci.by_allele and _has_haplotype_tracts(calls[:, segregating], chromosome[columns[segregating]]):
        return _equally_apart(calls[:, by_position])
    called, p = np.maximum(n_counted + n_other, 2), data.frequency[columns]
    diversity = np.sum(n_counted * n_other / called / (called - 1))
    retained = 2 * diversity / np.sum((n_counted * (1 - p) + n_other * p) / called)
    return (
        len(calls) >= 4
        and _segregates_at_one_half(n_counted, n_other, min(retained, MOST_RETAINED))
        and _equally_apart(calls)
    )


def _equally_apart(calls: Calls) -> bool:
    """Whether the lines' pairwise distances vary no more than their standard errors explain.

    That holds for siblings, but not for two populations or a clonal tree. The most distant pair is left out, since it
    may be the parents.
    """
    first, second = np.triu_indices(len(calls), 1)
    distance, error = ratio_of_blocks(*(each[:, first, second] for each in _differences(calls, calls)))
    tested = np.argsort(distance)[: -1 if len(calls) > 4 else None]
    noise = thresholds.CROSS_NOISE * np.mean(error[tested] ** 2)
    most_by_chance = noise * (1 + thresholds.CROSS_CRITICAL * np.sqrt(2 / (len(tested) - 1)))
    return bool(distance[tested].var(ddof=1) < most_by_chance + (thresholds.CROSS_SPREAD * distance.mean()) ** 2)


def _has_haplotype_tracts(calls: Calls, chromosome: Indices) -> bool:
    """Whether neighbouring segregating SNPs of a chromosome divide the lines in the same way."""
    both = (calls[:, 1:] * calls[:, :-1])[:, np.diff(chromosome) == 0]
    shared = np.abs(both).sum(0)
    same = (np.abs(both.sum(0)) == shared)[shared >= 3]  # two lines can be divided in only one way
    least = max(thresholds.SAME_HAPLOTYPE ** len(calls), thresholds.MOSTLY)
    return len(same) >= FEWEST_VARIABLE and float(same.mean()) > least


def _segregates_at_one_half(n_counted: Indices, n_other: Indices, retained: float) -> bool:
    """Whether the segregating SNPs have frequencies of one half, as in a cross.

    The statistic is the mean of (pq)² over the mean of pq, which is 1/4 in a cross. It must clearly exceed the most
    that drift can give in a population that has `retained` this share of its diversity. That maximum arises if every
    frequency began at one half, or else once frequencies have spread evenly.
    """
    called = n_counted + n_other
    # Both estimates are unbiased, which for (pq)² takes four calls.
    pq = (called >= 4) * n_counted * n_other / np.maximum(called * (called - 1), 1)
    pq_squared = pq * (n_counted - 1) * (n_other - 1) / np.maximum((called - 2) * (called - 3), 1)
    sums = (np.array([block.sum() for block in np.array_split(each, BLOCKS)]) for each in (pq_squared, pq))
    statistic, error = ratio_of_blocks(*sums)
    most_by_drift = (1 - 1 / (max(retained / (1 - retained), 2) + 3)) / 4
    return bool(statistic > (most_by_drift + 0.25) / 2 and statistic > most_by_drift + thresholds.SUPPORTING * error)


def lines_stand_apart(data: Genotypes, family: Indices, others: Indices, columns: Indices) -> bool:
    """Whether a cross is clearly farther from `others` than its two parents were from each other.

    The parents' distance is twice the mean distance between their progeny.
    """
    calls = _homozygous(data, family, columns)
    pairs = np.triu_indices(len(calls), 1)
    within, error = ratio_of_blocks(*(each[:, *pairs].sum(1) for each in _differences(calls, calls)))
    across = ratio_of_blocks(*(each.sum(1) for each in _differences(calls, _homozygous(data, others, columns))))[0]
    return bool(
        across.mean() > 2 * (within + thresholds.SUPPORTING * error) * (1 + 2 * thresholds.THIRD_DEGREE)
        and across.min() > 2 * within
    )


def find_crosses(king: King, similarity: Similarity, clones: Links) -> Links:
    """Links within the largest groups of haploids or inbred lines that are siblings. A clone counts as one line."""
    redundant = redundant_duplicates(clones, king.markers.rank)
    similarity = similarity.among(np.flatnonzero(~np.isin(similarity.rows, redundant)))
    links = Links()
    for places, _, _ in reversed(list(branches(similarity)) if len(similarity.rows) > 3 else []):
        pairs = itertools.combinations(np.sort(similarity.rows[places]).tolist(), 2)
        pair, data = next(pairs), king.markers.data
        if len(places) > 2 and pair not in links and is_cross(data, similarity.rows[places], king.columns):
            links |= dict.fromkeys([pair, *pairs], Link(SIBLING_KINSHIP, "cross"))
    return links


def find_clones(king: King, similarity: Similarity) -> Links:
    """Duplicates among haploids or inbred lines: individuals many times closer to each other than to anybody else.

    KING-robust kinship cannot find them, since it needs heterozygotes.
    """
    self_similarity, rows = similarity.mean.diagonal(), similarity.rows
    distance = self_similarity[:, None] + self_similarity - 2 * similarity.mean
    np.fill_diagonal(distance, np.inf)
    quarter, planes = len(rows) // 4, individual_planes(king.markers.data, rows, king.columns)
    links = Links()
    # Only those whose nearest neighbour is much nearer than the nearest quarter of the sample can have a clone.
    for place in np.flatnonzero(
        distance.min(1) < thresholds.MOSTLY * np.partition(distance, quarter, axis=1)[:, quarter]
    ):
        others = np.flatnonzero(rows != rows[place])
        mismatches = pair_counts(planes, np.full(len(others), place), others)[0]
        shared = np.bitwise_count(planes[place, CALLED] & planes[others, CALLED]).sum(1)
        mismatch_rate = (mismatches + 4) / (shared + 1)  # a mismatch (2²) is added, as a few calls prove nothing
        nearest = np.argsort(mismatch_rate, kind="stable")[: quarter + 1]
        if len(jumps := np.flatnonzero(thresholds.CLONE * mismatch_rate[nearest[:-1]] < mismatch_rate[nearest[1:]])):
            clones = rows[others[nearest[: jumps[0] + 1]]]
            links |= as_links(
                np.full(len(clones), rows[place]), clones, np.full(len(clones), DUPLICATE_KINSHIP), "identity"
            )
    return links
