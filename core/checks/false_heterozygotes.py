"""The kinship that errors of reading give to a whole population.

Errors that the calls do not allow for invent heterozygotes, and KING takes too many heterozygotes for kinship.
"""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from whichk.core import thresholds
from whichk.core.checks.king import MOST_MEMBERS, King
from whichk.core.checks.similarity import Similarity
from whichk.core.checks.tight import HOSTS

AnyKing = TypeVar("AnyKing", bound=King)


def with_false_kinship(king: AnyKing, alike: Similarity) -> AnyKing:
    """Set `false_kinship` to what is usual between neighbours, if nearly everybody shows it and it is not siblings'.

    Neighbours are those who resemble the same others, so that a pair's own noise has no say in their choice.
    """
    profiles = alike.mean.copy()
    np.fill_diagonal(profiles, 0)
    some, count = np.arange(len(profiles))[:MOST_MEMBERS], min(HOSTS, len(profiles) - 1)
    distances = np.einsum("ij,ij->i", profiles, profiles) - 2 * profiles[some] @ profiles.T
    distances[some, some] = np.inf
    neighbours = np.argsort(distances, axis=1, kind="stable")[:, :count]
    kinship = king.of_pairs(alike.rows[some.repeat(count)], alike.rows[neighbours.ravel()])[0]
    low, usual = np.quantile(np.median(kinship.reshape(-1, count), 1), [0.16, 0.5])
    is_false = 0 < thresholds.MOSTLY * usual < low and usual < thresholds.FIRST_DEGREE
    return replace(king, false_kinship=float(usual)) if is_false else king
