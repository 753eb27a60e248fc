"""The likelihood of a group's genotypes at multi-allelic loci, as siblings or as unrelated members of one population.

The sibship likelihood sums over the unseen parents' genotypes. To keep that sum short, each locus is reduced to seven
allelic states: the group's five commonest alleles, all other alleles as one, and a null allele, which is never read.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whichk.core.checks.allele_sums import Alleles, count_alleles, sum_over_calls
from whichk.core.checks.bits import Indices
from whichk.core.checks.canonical import fingerprints, group_keys
from whichk.core.checks.markers import Floats
from whichk.core.data.genome import locus_numbers
from whichk.core.data.genotypes import Genotypes

OTHER, NULL = 5, 6  # the last two allelic states; states 0 to 4 are the group's commonest alleles
MISREAD = 0.01  # the genotyping error per allele copy; a misread copy is taken for any of about eight alleles
NULL_ALLELE = 0.01  # the assumed frequency of a null allele at each diploid locus
DROPOUT = 0.005  # allelic dropout: the share of heterozygotes that are read as homozygotes

# A group's members share one genotype, both parents, or (diploids only) one parent.
Kind = Literal["clone", "full", "half"]


@dataclass(frozen=True, eq=False)
class AlleleTable:
    """Genotypes as the alleles that each individual carries.

    Tables of allele frequencies are L × width, with a row for each locus. An allele is its index in such a table when
    flattened.
    """

    alleles: Alleles  # ploidy × n × L; a missing call has the last index of its locus, which no allele has
    called: NDArray[np.bool_]  # n × L
    seen: NDArray[np.bool_]  # L × width: True where the locus has such an allele, and False for padding
    nulls: Floats  # L frequencies of a null allele

    def counts(self, rows: Indices | NDArray[np.bool_]) -> Floats:
        """The allele counts of `rows`, L × width."""
        counts = np.zeros(self.seen.shape)
        count_alleles(self.alleles, np.arange(len(self.called))[rows], counts.ravel())
        return counts * self.seen

    def take(self, rows: Indices) -> "AlleleTable":
        return replace(self, alleles=self.alleles.take(rows, axis=1), called=self.called[rows])

    def frequencies(self, rows: Indices | NDArray[np.bool_]) -> Floats:
        """The allele frequencies of `rows`, L × width."""
        return self.frequencies_from(self.counts(rows))

    def frequencies_from(self, counts: Floats) -> Floats:
        """The allele frequencies that L × width counts give, with half a copy added to every allele."""
        counts = counts + self.seen / 2
        return counts / counts.sum(1, keepdims=True)


def allele_table(data: Genotypes, rows: Indices, ploidy: int) -> AlleleTable:
    """The alleles of these rows. With a `ploidy` of 1, diploids are inbred lines whose heterozygotes count as missing.

    Loci and alleles are put in their canonical order, so that the frequent ties do not depend on the file's order.
    """
    keys, locus = fingerprints(data).columns, locus_numbers(data.loci)
    order = np.lexsort((keys, locus, group_keys(keys, data.loci.edges[:-1])))
    calls, edges = data.block(rows, order), np.flatnonzero(np.diff(locus[order], prepend=-1, append=-1))
    width = max(int(np.diff(edges).max()), OTHER) + 1
    seen = np.arange(width) < np.diff(edges)[:, None]
    copies = np.zeros((len(rows), *seen.shape), np.int8)
    copies[:, seen] = np.maximum(calls, 0) // (data.ploidy // ploidy)
    total = copies.cumsum(2, dtype=np.int8)
    called = total[:, :, -1] == ploidy
    places = np.array([np.where(called, (total > copy).argmax(2), width - 1) for copy in range(ploidy)])
    alleles = (places + width * np.arange(len(seen))).astype(np.uint32)
    return AlleleTable(alleles, called, seen, np.full(len(seen), NULL_ALLELE * (ploidy - 1)))


class _Tables(NamedTuple):
    """Probabilities of each observed call, given true genotypes.

    Seven states make 28 genotypes and 406 pairs of parents. Six states can be read, so a diploid call is one of 36
    ordered pairs, and a haploid call one of six.
    """

    parent: Indices  # 2 × 28: the states of each genotype
    couple: Indices  # 2 × 406: the genotypes of each pair of parents
    own: Floats  # 28 × 36, given the individual's own genotype
    either: Floats  # 406 × 36, for one of a pair of parents
    half: Floats  # 7 × 28 × 36, given one gamete and the other parent
    full: Floats  # 406 × 36
    one: Floats  # 7 × 6, for a haploid
    lines: Floats  # 28 × 6, for the child of two haploids


class Family(NamedTuple):
    """A group's evidence of being siblings, as log likelihood ratios against being unrelated.

    A member's `as_child` and `as_parent` are given the other members only, so that it does not vouch for itself.
    """

    ratio: float  # of the whole group
    as_child: Floats  # n: each individual as another child of these parents
    as_parent: Floats  # n: each individual as one of the parents; for haploids the same as `as_child`
    # L × calls, not logs: the probability of each call in a parent, over the square root of its population frequency.
    # Multiplied for two families and summed over calls, it gives the likelihood ratio of their sharing a parent.
    parent_calls: Floats


@cache
def _tables() -> _Tables:
    one = (1 - MISREAD) * np.eye(NULL + 1, NULL) + MISREAD / 8 * np.array([1, 1, 1, 1, 1, 3])
    alone = (one[:, :, None] * np.eye(NULL)).reshape(NULL + 1, -1)
    read = np.einsum("xa,yb->xyab", one, one).reshape(NULL + 1, NULL + 1, -1)
    read = (1 - DROPOUT) * (read + read.transpose(1, 0, 2)) / 2 + DROPOUT * (alone[:, None] + alone) / 2
    read[NULL, :NULL] = read[:NULL, NULL] = alone[:NULL] + MISREAD**2 / 64
    parent = np.array(np.triu_indices(NULL + 1))
    couple = np.array(np.triu_indices(parent.shape[1]))
    half = read[:, parent].mean(1)
    own, full = read[parent[0], parent[1]], half[parent].mean(0)[couple[0], couple[1]]
    return _Tables(parent, couple, own, own[couple].mean(0), half, full, one, one[parent].mean(0))


def _random_pairs(chances: Floats, pairs: Indices) -> Floats:
    """The probability of each unordered pair of independent draws: Hardy–Weinberg genotypes, or random matings."""
    return chances[:, pairs[0]] * chances[:, pairs[1]] * (1 + (pairs[0] != pairs[1]))


def sibship_evidence(
    genotypes: AlleleTable, members: Indices, p: Floats, kind: Kind, named_among: Indices | None = None
) -> Family:
    """The evidence that the members are siblings of this `kind`, whose parents come from the allele frequencies `p`.

    Each locus's five named states are the commonest alleles among the rows in `named_among`, or else among the members.
    """
    tables, loci = _tables(), np.arange(len(p))[:, None]
    allele_counts = genotypes.counts(members if named_among is None else named_among)
    commonest = np.argsort(-allele_counts - p, axis=1, kind="stable")[:, :OTHER]
    state = np.full(p.shape, OTHER)
    state[loci, commonest] = np.arange(OTHER)
    named = p[loci, commonest]
    gamete = np.column_stack([named, np.maximum(1 - named.sum(1), 0)]) * (1 - genotypes.nulls[:, None])
    gamete = np.column_stack([gamete, genotypes.nulls])
    prior, states = _random_pairs(gamete, tables.parent), state.ravel()[genotypes.alleles[:, members]]
    if len(states) == 1:
        calls, unrelated = states[0], gamete @ tables.one
        prior, child = (gamete, tables.one) if kind == "clone" else (prior, tables.lines)
        parent = child
    else:
        calls, unrelated, child, parent = NULL * states[0] + states[1], prior @ tables.own, tables.own, tables.own
        if kind == "full":
            prior, child, parent = _random_pairs(prior, tables.couple), tables.full, tables.either
        elif kind == "half":
            child = np.tensordot(gamete, tables.half, 1)
    calls = calls + unrelated.shape[1] * loci.T
    call_counts = np.bincount(calls[genotypes.called[members]], minlength=unrelated.size).reshape(unrelated.shape)

    def summed(weights: Floats, table: Floats) -> Floats:
        return weights @ table if table.ndim == 2 else (weights[:, None] @ table)[:, 0]

    logs = summed(call_counts.astype(float), np.log(child).swapaxes(-1, -2)) + np.log(prior + 1e-30)
    largest = logs.max(1, keepdims=True)
    posterior = np.exp(np.maximum(logs - largest, -200))
    total = posterior.sum(1, keepdims=True)
    posterior /= total
    ratio = (largest + np.log(total)).sum() - (call_counts * np.log(unrelated)).sum()
    leave_one_out = summed(posterior, 1 / child)

    def log_ratios(table: Floats) -> Floats:
        by_states, sums = np.zeros((len(p), NULL + 1, NULL + 1)), np.empty(len(genotypes.called))
        by_states[:, :NULL, :NULL] = np.log(summed(posterior, table) / unrelated).reshape(len(p), NULL, -1)
        # A missing call gets the state of the null allele, which is never read, and so adds nothing.
        sum_over_calls(
            genotypes.alleles, np.where(genotypes.seen, state, NULL).astype(np.uint32).ravel(), by_states, sums
        )
        # Leave one out: dividing a member's own likelihood out of the parents' posterior leaves the others' evidence.
        logs = np.log(summed(posterior, table / child) / leave_one_out / unrelated).ravel()[calls]
        sums[members] = (logs * genotypes.called[members]).sum(1)
        return sums

    return Family(float(ratio), log_ratios(child), log_ratios(parent), summed(posterior, parent) / np.sqrt(unrelated))


def shared_parent_log_ratio(genotypes: AlleleTable, first: Indices, second: Indices, p: Floats) -> float:
    """The log likelihood ratio of two families of full siblings having one parent in common, to their having none."""
    a, b = (
        sibship_evidence(genotypes, each, p, "full", np.append(first, second)).parent_calls for each in (first, second)
    )
    return float(np.log((a * b).sum(1)).sum())


def population_loglik(genotypes: AlleleTable, members: Indices, priors: Floats, inbreeding: float = 0.0) -> Floats:
    """The log likelihood that the members are unrelated individuals of one population, under each Dirichlet prior.

    `priors` is any number × L × width. As in a Pólya urn, each allele is predicted from the prior and the alleles
    before it. A homozygote may be a single draw, through inbreeding or beside a null allele.
    """
    alleles, called = genotypes.alleles[:, members], genotypes.called[members]
    first, second, rows = alleles[0], alleles[-1], np.arange(len(members))[:, None]
    single_draw = 1 - (1 - inbreeding) * (1 - genotypes.nulls) / (1 + genotypes.nulls)
    homozygous = first == second
    drawn = np.zeros((len(members), genotypes.seen.size))
    drawn[rows, first] = called
    if len(alleles) == 2:
        drawn[rows, second] += called * (1 - single_draw * homozygous)
    drawn_before = drawn.cumsum(0) - drawn
    total = priors.sum(2)[:, None] + drawn_before.reshape(len(members), *genotypes.seen.shape).sum(2)
    priors = priors.reshape(len(priors), -1)
    chance = (1 - MISREAD) * (priors[:, first] + drawn_before[rows, first]) / total + MISREAD / 8
    if len(alleles) == 2:
        other = single_draw * homozygous + (1 - single_draw) * (
            priors[:, second] + drawn_before[rows, second] + homozygous
        ) / (total + 1)
        chance *= (1 - MISREAD) * other + MISREAD / 8
    return np.log(np.where(called, chance, 1)).sum((1, 2))


def pair_log_ratios(genotypes: AlleleTable, first: Indices, second: Indices, p: Floats) -> Floats:
    """Log likelihood ratios against being unrelated, 4 × pairs: duplicates, parent and child, full and half siblings.

    Haploids have only one copy to share, so for them the first two rows are equal.
    """
    a, b, p = genotypes.alleles[:, first], genotypes.alleles[:, second], np.maximum(p.ravel(), 1e-9)
    ratio_ibd1 = ((a[:, None] == b) / p[a][:, None]).mean((0, 1))
    ratio_ibd2 = (a == b).all(0) / p[a].prod(0) / (1 + (a[0] != a[-1]))
    ibd_shares = np.array([[0, 0, 1], [0, 1, 0], [0.25, 0.5, 0.25], [0.5, 0.5, 0]])  # of 0, 1 and 2 copies
    if len(a) == 1:
        ibd_shares[2:] = [0.5, 0.5, 0], [0.75, 0.25, 0]
    error_rate = 2 * len(a) * MISREAD
    ratios = error_rate + (1 - error_rate) * np.tensordot(
        ibd_shares, [np.ones_like(ratio_ibd1), ratio_ibd1, ratio_ibd2], 1
    )
    return (np.log(ratios) * (genotypes.called[first] & genotypes.called[second])).sum(2)
