"""Whether the distances fit a tree and, if they do not, which cluster draws on two branches."""

from dataclasses import dataclass

import numpy as np

from whichk.core import thresholds
from whichk.core.checks.markers import Floats
from whichk.core.tree.distances import Distances, jackknife_error
from whichk.core.tree.joining import Flags, crossings, fit_tree

PLACES = np.linspace(0, 1, 5)  # the points along each branch at which a mixture's source is tried


@dataclass(frozen=True)
class Mixture:
    """A cluster that lies between two branches of the other clusters' tree."""

    cluster: int
    sources: tuple[tuple[int, ...], tuple[int, ...]]  # the clusters beyond each of the two branches
    left: float  # the `Misfit.share` that remains with this cluster as a mixture


@dataclass(frozen=True)
class Misfit:
    """How far a tree's paths are from the distances between the clusters."""

    share: float  # the norm of the residuals over the norm of the distances
    pair: tuple[int, int]  # the clusters whose distance the tree misses most clearly
    z: float  # their distance less the tree's, in jackknife errors
    fits: bool
    mixtures: tuple[Mixture, ...] = ()  # if it does not fit: the best explanation, and then any that are as good
    distance: float = 0.0  # between the `pair`
    path: float = 0.0  # between them on the tree
    noise: float = 0.0  # about the `share` that chance alone leaves

    @property
    def is_one_mixture(self) -> bool:
        """Whether a single mixed cluster would remove most of the misfit that is beyond chance."""
        left = min((each.left for each in self.mixtures), default=self.share)
        return left - self.noise <= thresholds.MOSTLY * (self.share - self.noise)


def critical_z(tests: int, blocks: int) -> float:
    """The critical Z of a one-sided jackknife test, at the level `FALSE_MIXTURES` over all `tests` (Bonferroni)."""
    from scipy.special import stdtrit

    return float(-stdtrit(blocks - 1, thresholds.FALSE_MIXTURES / tests))


def find_misfit(distances: Distances, branches: Flags, lengths: Floats) -> Misfit:
    """A tree fails if it misses some distance both by more than chance and by a share that matters."""
    f2 = distances.f2
    a, b = np.triu_indices(len(f2), 1)
    paths, observed = crossings(branches), f2[a, b]
    residuals = observed - paths @ lengths
    positive_paths, jackknifed = paths[:, lengths > 0], distances.without_each_block()[:, a, b]
    errors = jackknife_error(jackknifed - jackknifed @ (positive_paths @ np.linalg.pinv(positive_paths)))
    matters = np.abs(residuals) > thresholds.MISSED * np.abs(observed)
    z = np.divide(residuals, errors, out=np.zeros_like(errors), where=errors > 1e-9 * np.abs(observed).max())
    worst = int(np.abs(z * matters if matters.any() else z).argmax())
    fits = not (matters[worst] and abs(z[worst]) > critical_z(2 * len(z), len(jackknifed)))
    norm = float(np.linalg.norm(observed)) or 1.0
    share, noise = (float(np.linalg.norm(each)) / norm for each in (residuals, errors))
    mixtures = () if fits else _best_mixtures(f2, norm, noise)
    pair, distance, path = (int(a[worst]), int(b[worst])), float(observed[worst]), float(paths[worst] @ lengths)
    return Misfit(share, pair, float(z[worst]), fits, mixtures, distance, path, noise)


def _best_mixtures(f2: Floats, norm: float, noise: float) -> tuple[Mixture, ...]:
    """The clusters that explain the misfit about equally well as mixtures, the one with the lowest f₃ first.

    `norm` is that of the distances, and `noise` the share of it that chance leaves as residuals.
    """
    tried = [_best_sources(f2, cluster, norm) for cluster in range(len(f2))]
    best = min(each.left for each in tried)
    good = [each for each in tried if each.left <= best + noise]
    f3 = (f2[:, :, None] + f2[:, None] - f2) / 2
    lowest = [np.delete(np.delete(f3[each], each, 0), each, 1).min() for each in range(len(f2))]
    return tuple(sorted(good, key=lambda each: lowest[each.cluster]))


def _best_sources(f2: Floats, cluster: int, norm: float) -> Mixture:
    """The two places u and v on the other clusters' tree that best give this cluster's distances.

    A mixture with the share s from u lies at s d(u, x) + (1 − s) d(v, x) − s (1 − s) d(u, v) + its own drift from x.
    """
    others = np.delete(np.arange(len(f2)), cluster)
    among, observed = f2[np.ix_(others, others)], f2[cluster, others]
    branches, lengths = fit_tree(among)
    missed_among_others = np.square(among[np.triu_indices(len(others), 1)] - crossings(branches) @ lengths).sum()

    # A place has a coordinate for each branch: 1 on the side of its flagged leaves, 0 on the other, or in between.
    beyond = np.asarray(~(branches[:, None] & ~branches).any(2) | (branches[:, None] | branches).all(2))
    on, along = np.repeat(np.arange(len(branches)), len(PLACES)), np.tile(PLACES, len(branches))
    places = beyond[on].astype(float)
    places[np.arange(len(on)), on] = along
    to_leaves = np.abs(places[:, None] - branches.T) @ lengths
    u, v = np.nonzero(on[:, None] < on)
    apart = (np.abs(places[:, None] - places) @ lengths)[u, v]

    # For each pair of places, least squares gives the share s. The mean residual is the mixture's own drift.
    slope, rest = to_leaves[u] - to_leaves[v], observed - to_leaves[v]
    centred = slope - slope.mean(1, keepdims=True)
    share = np.clip((centred * rest).sum(1) / np.maximum(np.square(centred).sum(1), 1e-18), 0, 1)
    residuals = rest - share[:, None] * slope + (share * (1 - share) * apart)[:, None]
    residuals -= np.maximum(residuals.mean(1, keepdims=True), 0)
    squares = np.square(residuals).sum(1)
    best = np.lexsort((apart, np.round(squares / norm**2, 12)))[0]
    first, second = on[u[best]], on[v[best]]
    sources = (others[branches[one] != beyond[other, one]] for one, other in ((first, second), (second, first)))
    near, far = (tuple(each.tolist()) for each in sources)
    return Mixture(cluster, (near, far), float(np.sqrt(missed_among_others + squares[best]) / norm))
