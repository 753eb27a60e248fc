"""The false kinship that sequencing errors give to all members of a population.

Errors that the genotype caller did not allow for create false heterozygotes. KING-robust kinship rises with
heterozygosity, so any two members of one population then look related.

Where nearly everybody seems related to their nearest neighbours, but less than siblings are, that usual kinship is
taken off before any pair or group is judged.
"""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from whichk.core import thresholds
from whichk.core.checks.king import MOST_MEMBERS, King
from whichk.core.checks.similarity import Similarity
from whichk.core.checks.tight import NEIGHBOURS

AnyKing = TypeVar("AnyKing", bound=King)


def with_false_kinship(king: AnyKing, similarity: Similarity) -> AnyKing:
    """`king`, with `false_kinship` set to the median kinship between neighbours if errors seem to cause it.

    Errors are blamed if nearly everybody shows that kinship, and it is below the first degree. An individual's
    neighbours are those whose similarities to everybody else are most like its own. So a pair's own noise does not
    decide whether they are neighbours.
    """
    profiles = similarity.mean.copy()
    np.fill_diagonal(profiles, 0)
    tested, count = np.arange(len(profiles))[:MOST_MEMBERS], min(NEIGHBOURS, len(profiles) - 1)
    distances = np.einsum("ij,ij->i", profiles, profiles) - 2 * profiles[tested] @ profiles.T
    distances[tested, tested] = np.inf
    neighbours = np.argsort(distances, axis=1, kind="stable")[:, :count]
    kinship = king.of_pairs(similarity.rows[tested.repeat(count)], similarity.rows[neighbours.ravel()])[0]
    low, median = np.quantile(np.median(kinship.reshape(-1, count), 1), [thresholds.UNAFFECTED, 0.5])
    is_false = 0 < thresholds.MOSTLY * median < low and median < thresholds.FIRST_DEGREE
    return replace(king, false_kinship=float(median)) if is_false else king
