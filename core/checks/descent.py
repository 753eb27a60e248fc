"""Related pairs and their degrees, from the clones and sibships that a few loci with many alleles show."""

import itertools
from collections.abc import Iterable

import numpy as np

from whichk.core import thresholds
from whichk.core.checks.bits import Indices, pieces
from whichk.core.checks.findings import DUPLICATE_KINSHIP, HALF_SIBLING_KINSHIP, SIBLING_KINSHIP, Link, Links
from whichk.core.checks.markers import Floats
from whichk.core.checks.mendel import AlleleTable, allele_table, pair_log_ratios, sibship_evidence
from whichk.core.checks.sibships import find_sibships, half_related, landmarks_in, ways_to_pick
from whichk.core.checks.similarity import Similarity
from whichk.core.data.genotypes import Genotypes

MOST_LOCI = 120  # with more loci, pairwise kinship is precise enough, and the loci are probably linked


def with_sibships(data: Genotypes, similarity: Similarity, close: Links, *, lines: bool) -> Links:
    """Every pair in a clone or sibship, and the `close` pairs that KING found, each with its likeliest kinship.

    `lines` says that the individuals are haploids or inbred lines.
    """
    rows = np.union1d(similarity.rows, np.array(list(close), np.intp))
    genotypes = allele_table(data, rows, 1 if lines else 2)
    places = np.searchsorted(rows, similarity.rows)
    compared = genotypes.take(places)
    unassigned, landmarks = np.ones(len(places), bool), landmarks_in(similarity)
    links: dict[tuple[int, int], float] = {}

    def link(pairs: Iterable[tuple[int, int]], kinship: float) -> None:
        links.update({(min(row[a], row[b]), max(row[a], row[b])): kinship for a, b in pairs})

    clones, full_sibships = (find_sibships(compared, landmarks, unassigned, kind) for kind in ("clone", "full"))
    half_sibships = [] if lines else find_sibships(compared, landmarks, unassigned, "half")
    row, p = similarity.rows.tolist(), compared.frequencies(unassigned)
    for first, second in () if lines else half_related(compared, similarity, full_sibships, unassigned):
        link(itertools.product(first, second), HALF_SIBLING_KINSHIP)
    for sibship in full_sibships:
        link(itertools.combinations(sibship.members, 2), SIBLING_KINSHIP)
    for half in half_sibships:
        full_inside = [
            np.array(sibship.members) for sibship in full_sibships if set(sibship.members) & set(half.members)
        ]
        members = set(half.members).union(*(sibship.tolist() for sibship in full_inside))
        link(itertools.combinations(members, 2), HALF_SIBLING_KINSHIP)
        for each in full_inside:  # among many half siblings, a few look like full ones by chance
            full_against_half = (
                sibship_evidence(compared, each, p, "full").ratio - sibship_evidence(compared, each, p, "half").ratio
            )
            if full_against_half > ways_to_pick(len(members) - len(each), len(each)):
                link(itertools.combinations(each.tolist(), 2), SIBLING_KINSHIP)
    for sibship in full_sibships + half_sibships:
        link(itertools.product(set(sibship.parents) - set(sibship.members), sibship.members), SIBLING_KINSHIP)
    for clone in clones:
        link(itertools.combinations(clone.members, 2), DUPLICATE_KINSHIP)
    graded = _regraded(genotypes, rows, p, dict.fromkeys(close, 0.0) | links)
    return {pair: Link(value, "sibship" if pair in links else "king") for pair, value in graded.items()}


def _regraded(
    genotypes: AlleleTable, rows: Indices, p: Floats, links: dict[tuple[int, int], float]
) -> dict[tuple[int, int], float]:
    """Each pair's kinship, corrected where the pair's own likelihood contradicts its sibship's.

    The log odds needed for a correction grow with the two individuals' number of pairs, to allow for multiple testing.
    A pair with 0 in `links` has no sibship, and simply gets its likeliest degree. `p` has the allele frequencies.
    """
    if not links:
        return links
    pairs, kinship = np.searchsorted(rows, list(links)), np.array(list(links.values()))
    bands = (pairs[band].T for band in pieces(len(pairs), 4096))
    duplicate, parent, full, half = np.hstack([pair_log_ratios(genotypes, first, second, p) for first, second in bands])
    first_degree = np.maximum(parent, full) if len(genotypes.alleles) == 2 else full
    odds_needed = (kinship > 0) * (thresholds.REGRADING + 2 * np.log(np.bincount(pairs.ravel())[pairs].max(1)))
    # Two parents can pass for their only child's siblings, but are not related to each other.
    unrelated = (kinship == SIBLING_KINSHIP) & (first_degree < -odds_needed)
    kinship = np.where(
        duplicate - first_degree > odds_needed,
        DUPLICATE_KINSHIP,
        np.maximum(kinship, np.where(first_degree - half > odds_needed, SIBLING_KINSHIP, HALF_SIBLING_KINSHIP)),
    )
    return {
        pair: value
        for pair, value, is_unrelated in zip(links, kinship.tolist(), unrelated, strict=True)
        if not is_unrelated
    }
