"""The K whose bars are drawn first, where the axes fade into the noise and the finest K has many small clusters."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import xlogy

from whichk.core import thresholds
from whichk.core.answer.clusters import clusters_of
from whichk.core.answer.regression import centred_basis
from whichk.core.checks.bits import Indices
from whichk.core.checks.markers import Floats, Markers

MOST_MARKERS = 2048  # on which clusters are merged


def k_to_draw(markers: Markers, rows: Indices, scores: Floats, strengths: Sequence[float]) -> int:
    """`k_of_main_axes`, or the first K above it whose bars would show most of the main axes' strength.

    Fits add clusters by their gain in likelihood, so a strong axis that few individuals carry can come late.
    `scores` (n × axes) are those of `rows` on the counted axes.
    """
    k, weights, axes = k_of_main_axes(strengths), np.array(strengths), centred_basis(scores)
    weights[weights.argmax()] = 0  # the deepest split would outweigh all others
    shown = {
        members.shape[1]: np.square(centred_basis(members[:, 1:]).T @ axes).sum(0)
        for members in _successive_mergers(markers, rows, clusters_of(scores))
    }
    # Admixed individuals keep even the finest clusters from showing all of an axis.
    at_best = np.sort(weights * shown[max(shown)])[::-1]
    needed = thresholds.DRAWN * at_best[: k - 2].sum()  # k clusters have k − 2 splits beyond the deepest
    return min((each for each in shown if each >= k and shown[each] @ weights >= needed), default=k)


def k_of_main_axes(strengths: Sequence[float]) -> int:
    """The least K from 3 that holds most of the structure beyond the deepest split, or after which strength plunges.

    The deepest split is the strongest axis, and is left out, so that its size does not change the result.
    """
    beyond_deepest = np.array(sorted(strengths, reverse=True)[1:])
    enough = np.cumsum(beyond_deepest) >= thresholds.DRAWN * beyond_deepest.sum()
    return 3 + int((enough | (beyond_deepest > thresholds.PLUNGE * np.append(beyond_deepest[1:], 0))).argmax())


def _successive_mergers(markers: Markers, rows: Indices, cluster: Indices) -> Iterator[Floats]:
    """Who is in each cluster (rows × K), from the given ones down to two.

    Each step merges the two clusters whose merger costs the least likelihood, as a fit with too low a K does.
    """
    data, members = markers.data, cluster[:, None] == np.unique(cluster)
    everybody = np.zeros((data.n_samples, members.shape[1]), bool)
    everybody[rows] = members
    called, counted = data.by_group(everybody, markers.columns[:: -(-len(markers) // MOST_MARKERS)])
    copies = data.ploidy * called
    alleles = np.stack([counted] if data.loci.by_allele else [counted, np.maximum(copies - counted, 0)], axis=1)

    def loglik(alleles: Floats, copies: Floats) -> Floats:
        return xlogy(alleles, alleles / np.maximum(copies, 1e-9)[:, None]).sum((1, 2))

    logliks = loglik(alleles, copies)
    merged = np.array([loglik(alleles + a, copies + c) for a, c in zip(alleles, copies, strict=True)])
    remains, members = np.ones(len(logliks), bool), members.astype(float)
    yield members[:, remains]
    while remains.sum() > 2:
        cost = np.where(np.triu(np.outer(remains, remains), 1), logliks[:, None] + logliks - merged, np.inf)
        a, b = np.unravel_index(cost.argmin(), cost.shape)
        for each in (alleles, copies, members.T):
            each[a] += each[b]
        logliks[a], remains[b] = merged[a, b], False
        merged[a, remains] = merged[remains, a] = loglik(alleles[remains] + alleles[a], copies[remains] + copies[a])
        yield members[:, remains]
