"""Test for a barrier: compare pairs across two clusters' boundary with equally distant pairs on one side of it.

Without a barrier, genetic distance rises with geographic distance by one curve, whose shape is unknown. A pair across
the boundary then differs no more than the pairs on one side that are at least as far apart in the same direction, and
no less than those that are at most as far apart. The two sets are called its matches from above and
from below. The curve is never extrapolated.

Clusters follow the noise of the loci that they were fitted to, which would look like a break. So the loci are cut into
folds, and each fold is measured across a boundary that was drawn from the other folds.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whichk.core import thresholds
from whichk.core.geography.pairs import DIRECTIONS, Floats, Indices, Pairs

Mask = NDArray[np.bool_]

FOLDS = 4
FEWEST_INDIVIDUALS = 3  # on each side, among the pairs that are compared
TIED = 1 + 1e-6  # distances within this factor are equal, so that rounding in the coordinates' unit decides nothing
ALIKE = 1.15 * TIED  # distances within this factor of the nearest match are matches too
WINDOWS = [3**power for power in range(2, 11)]  # the numbers of nearest pairs across the boundary that are tried
WIDER = 1.3  # a window is widened only to lower its standard error by this factor
# Individuals are scored from 0, the first side's mean, to 1, the second's. Those outside the range CLEAR are clear
# members of a side. The boundary is placed within the range SEARCHED.
CLEAR, SEARCHED = (0.25, 0.75), (0.1, 0.9)
BANDWIDTH = 0.06  # the kernel bandwidth for the density of those scores


@dataclass(frozen=True)
class Contrast:
    """The nearest pairs across a boundary, and their matches on one side. Genetic distances are on F_ST's scale."""

    distance: float  # the mean geographic distance of the pairs across
    across: float  # their mean genetic distance
    at_most: float  # the most that isolation by distance explains: the mean of the matches from above
    at_least: float  # the least that it explains: the mean of the matches from below
    error: float  # the standard error of `across` − `at_most`, over loci and sites
    baseline: float  # the mean genetic distance within a site, which was subtracted from the other three
    sites: int  # the number of sites on the side that has fewer


def contrast(pairs: Pairs, first_side: Mask, second_side: Mask) -> Contrast | None:
    """Compare the narrowest window of pairs that is precise enough. None if no pairs across have matches.

    A window is a number of the nearest pairs across the boundary. `first_side` and `second_side` (M each) flag the
    members of the two clusters, and `pairs` holds the pairs among those members.
    """
    n_blocks = pairs.by_block.shape[1]
    folds = [fold for fold in np.array_split(np.arange(n_blocks), FOLDS) if len(fold)]
    in_training = np.array([~np.isin(np.arange(n_blocks), fold) for fold in folds], np.float32)
    trained = (in_training / in_training.sum(1, keepdims=True)) @ pairs.by_block.T
    boundaries: dict[bytes, tuple[Mask, list[int]]] = {}
    for fold, genetic in zip(folds, trained, strict=True):
        side = _sides(pairs, genetic, first_side, second_side)
        boundaries.setdefault(side.tobytes(), (side, []))[1].extend(fold)
    members = first_side | second_side
    measures = [_Boundary(pairs, side, members, blocks) for side, blocks in boundaries.values()]

    tried: list[Contrast] = []
    for size in WINDOWS:
        windows = [window for measure in measures if (window := measure.window(size))]
        if 2 * sum(window.by_block.shape[1] for window in windows) > n_blocks:
            tried.append(_pooled(windows))
            if tried[-1].error * thresholds.PRECISE <= tried[-1].at_most:
                break
        if all(size >= len(measure.across) for measure in measures):
            break
    # Noise alone can put one site's members on both sides. A window of only such pairs is used only if they differ
    # significantly, or if there is no other window.
    tried = [each for each in tried if each.distance or each.across > thresholds.CRITICAL * each.error] or tried
    # A wider window dilutes a barrier with distance, so it must bring a real gain in precision.
    least = min((each.error for each in tried), default=0)
    return next((each for each in tried if each.error <= WIDER * least), None)


@dataclass(frozen=True)
class _Window:
    """One window's mean genetic distances, in the blocks of loci that were held out from drawing its boundary."""

    by_block: Floats  # 4 × blocks: the pairs across, the matches above, the matches below, and the baseline
    distance: float
    site_variance: float  # the variance that each site's own drift adds to the difference
    sites: int


def _pooled(windows: list[_Window]) -> Contrast:
    """One contrast from the same window in each fold."""
    values = np.hstack([window.by_block for window in windows])
    weights = [window.by_block.shape[1] for window in windows]
    across, at_most, at_least, baseline = values.mean(1).tolist()
    at_least, at_most = sorted((at_least, at_most))  # among few sites the nearer matches may differ more
    variance = np.var(values[0] - values[1], ddof=1) / values.shape[1]
    variance += np.average([window.site_variance for window in windows], weights=weights)
    distance = float(np.average([window.distance for window in windows], weights=weights))
    sites = min(window.sites for window in windows)
    return Contrast(distance, across, at_most, at_least, float(np.sqrt(variance)), baseline, sites)


def _sides(pairs: Pairs, genetic: NDArray[np.float32], first_side: Mask, second_side: Mask) -> Mask:
    """For each individual, whether these genetic distances put it on the second side.

    A site goes to one side as a whole, unless it has clear members of both. The boundary runs where individuals are
    sparsest between the two sides, since a fit's clusters need not part exactly at a barrier.
    """
    members = first_side | second_side
    score = _mean_to(pairs, genetic, first_side) - _mean_to(pairs, genetic, second_side)
    start, end = score[first_side].mean(), score[second_side].mean()
    score = (score - start) / max(end - start, 1e-12)

    def at_site(values: NDArray[np.number] | Mask) -> NDArray[np.number]:
        return np.bincount(pairs.site, values * members)[pairs.site]

    shared = (at_site(score < CLEAR[0]) > 0) & (at_site(score > CLEAR[1]) > 0)
    score = np.where(shared, score, at_site(score) / np.maximum(at_site(members), 1))
    cuts = np.linspace(*SEARCHED, 33)
    density = np.exp(-0.5 * np.square((cuts[:, None] - score[members]) / BANDWIDTH)).sum(1)
    return members & (score > cuts[density.argmin()])


def _mean_to(pairs: Pairs, genetic: NDArray[np.float32], side: Mask) -> Floats:
    """Each individual's mean genetic distance to the other members of a side."""
    total, count = np.zeros((2, len(side)))
    for one, other in ((pairs.first, pairs.second), (pairs.second, pairs.first)):
        counted = side[other]
        total += np.bincount(one, genetic * counted, len(side))
        count += np.bincount(one, counted, len(side))
    return total / np.maximum(count, 1)


class _Boundary:
    """One division into two sides, measured on the blocks of loci that had no part in drawing it.

    `inside` lists the pairs on one side by direction and then by distance, so the matches of a pair are a run of it.
    `across` lists the pairs across the boundary that have matches, the nearest first.
    """

    def __init__(self, pairs: Pairs, side: Mask, members: Mask, blocks: list[int]) -> None:
        self.pairs, self.side, self.blocks = pairs, side, blocks
        self.cell = np.unique((2 * pairs.site + side) * members, return_inverse=True)[1]  # a cell: one site on one side
        self.sites = min(len(np.unique(pairs.site[members & (side == each)])) for each in (False, True))
        one_side = side[pairs.first] == side[pairs.second]
        baselines = self._baselines(np.flatnonzero(one_side))  # the part of each individual's distances that is its own
        self.baselines, middle = baselines[:, blocks], baselines.shape[1] // 2
        # `halves` is pairs × 2: the genetic distance in each half of the blocks, for `_variance_among_sites`.
        halving = np.repeat(
            np.diag([1 / middle, 1 / (baselines.shape[1] - middle)]), [middle, baselines.shape[1] - middle], axis=0
        )
        baselines = baselines @ halving
        self.halves = (
            pairs.by_block @ halving.astype(np.float32) - (baselines[pairs.first] + baselines[pairs.second]) / 2
        )
        inside = np.flatnonzero(one_side & (pairs.distance > 0))
        runs = [inside[pairs.direction[inside] == direction] for direction in range(DIRECTIONS)]
        self.inside, self.starts = np.concatenate(runs), np.cumsum([0, *map(len, runs)])
        self.distances = [pairs.distance[run] for run in runs]
        reach = np.array([each.max(initial=0) for each in self.distances]) * (1 + 1e-3)
        self.across = np.flatnonzero(~one_side & (pairs.distance <= reach[pairs.direction]))

    def _baselines(self, one_side: Indices) -> Floats:
        """M × blocks: each individual's genetic distance to the others of its site and side.

        Inbreeding and genotyping errors add to all of an individual's distances, and subtracting this baseline removes
        them. An individual who is alone at its site gets the mean of the others. If all are alone, the nearest pairs'
        genetic distances are extrapolated to a geographic distance of 0.
        """
        pairs, size = self.pairs, len(self.side)
        distance = pairs.distance[one_side]
        same_site = one_side[distance == 0]
        if len(same_site) >= FEWEST_INDIVIDUALS or not len(one_side):
            usual = pairs.by_block[same_site].sum(0) / max(len(same_site), 1)
        else:
            near = distance <= TIED * distance[len(distance) // 4]
            scaled = distance[near] / (distance[near][-1] or 1)
            line = np.column_stack([np.ones(near.sum()), scaled - scaled[0]])
            level, slope = np.linalg.lstsq(line, pairs.by_block[one_side[near]], rcond=TIED - 1)[0]
            usual = level - slope * scaled[0]
            usual *= usual.mean() > 0
        ends, total = np.concatenate([pairs.first[same_site], pairs.second[same_site]]), np.zeros((size, len(usual)))
        np.add.at(total, ends, np.tile(pairs.by_block[same_site], (2, 1)))
        count = np.bincount(ends, minlength=size)[:, None]
        return np.where(count > 0, total / np.maximum(count, 1), usual)

    def _minus_baseline(self, chosen: Indices) -> Floats:
        """Pairs × blocks: the genetic distances of the chosen pairs, minus their members' baselines."""
        baseline = (self.baselines[self.pairs.first[chosen]] + self.baselines[self.pairs.second[chosen]]) / 2
        return self.pairs.by_block[chosen][:, self.blocks] - baseline

    def window(self, size: int) -> _Window | None:
        """The `size` nearest pairs across, and any about as near. None if they involve too few individuals."""
        pairs = self.pairs
        if not len(self.across):
            return None
        distance = pairs.distance[self.across]
        across = self.across[distance <= ALIKE * distance[min(size, len(distance)) - 1]]
        ends = np.concatenate([pairs.first[across], pairs.second[across]])
        if np.bincount(self.side[np.unique(ends)], minlength=2).min() < FEWEST_INDIVIDUALS:
            return None
        (above, above_weights), (below, below_weights) = self._matches(across, True), self._matches(across, False)
        by_block = np.array(
            [
                self._minus_baseline(across).mean(0),
                above_weights @ self._minus_baseline(above),
                below_weights @ self._minus_baseline(below),
                self.baselines[ends].mean(0),
            ]
        )
        variance = self._variance_among_sites(across, above, above_weights)
        return _Window(by_block, float(pairs.distance[across].mean()), variance, self.sites)

    def _matches(self, across: Indices, above: bool) -> tuple[Indices, Floats]:
        """The matches of the pairs `across`, from above or from below, and their weights in the matches' mean.

        A pair without a match below is bounded by 0, as a pair at one site is from both sides.
        """
        changes = np.zeros(len(self.inside) + 1)
        for direction, distances in enumerate(self.distances):
            wanted = self.pairs.distance[across[self.pairs.direction[across] == direction]]
            wanted = wanted[wanted > 0]
            if above:
                start = np.searchsorted(distances, wanted / (1 + 2e-3))
                stop = np.searchsorted(distances, ALIKE * distances[start], "right")
            else:
                stop = np.searchsorted(distances, wanted * (1 + 2e-3), "right")
                stop = stop[stop > 0]
                start = np.searchsorted(distances, distances[stop - 1] / ALIKE)
            for edge, sign in ((start, 1), (stop, -1)):
                changes += sign * np.bincount(edge + self.starts[direction], 1 / (stop - start), len(changes))
        weights = changes.cumsum()[:-1] / len(across)
        used = np.flatnonzero(weights > 1e-12)
        return self.inside[used], weights[used]

    def _variance_among_sites(self, across: Indices, matches: Indices, weights: Floats) -> float:
        """The variance of the contrast that comes from each site's own drift, and that more loci would not shrink.

        Pairs of sites on one side scatter around their curve of isolation by distance. One part of the scatter is
        shared by all pairs of a site, as a small population's drift is, and the rest is each pair's own. Both parts are
        measured as covariances between two halves of the loci, which the noise of the calls does not enter.
        """
        pairs, size = self.pairs, self.cell.max() + 1

        def links(chosen: Indices, values: Floats | None = None) -> NDArray[np.number]:
            """Cells × cells, symmetric: the sum of `values` over the pairs between two cells."""
            link = self.cell[pairs.first[chosen]] * size + self.cell[pairs.second[chosen]]
            sums = np.bincount(link, values, size * size).reshape(size, size)
            return sums + sums.T

        near = self.inside[pairs.distance[self.inside] <= 2 * TIED * pairs.distance[matches].max(initial=0)]
        if not len(near):
            return 0.0
        distance = pairs.distance[near] / pairs.distance[near].max()
        curve, halves = np.column_stack([np.ones(len(near)), np.sqrt(distance), distance]), self.halves[near]
        residuals = halves - curve @ np.linalg.lstsq(curve.T @ curve, curve.T @ halves, rcond=1e-9)[0]
        count = links(near)
        one, other = (links(near, half) / np.maximum(count, 1) for half in residuals.T)
        partners = np.count_nonzero(count, axis=1)
        link_variance = np.vdot(one, other) / partners.sum()
        shared = (one.sum(1) @ other.sum(1) - np.vdot(one, other)) / max(partners @ (partners - 1), 1)
        site_part = np.clip(shared, 0, max(link_variance / 2, 0))
        contrast_weights = links(across) / len(across) - links(matches, weights)
        pair_part = max(link_variance - 2 * site_part, 0) * np.square(contrast_weights).sum() / 2
        return float(site_part * np.square(contrast_weights.sum(1)).sum() + pair_part)
