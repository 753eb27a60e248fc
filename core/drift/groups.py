"""A fit's loadings, averaged over groups of individuals, from which the tree is read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whichk.core.drift.cluster_start import ancestry_sets
from whichk.core.drift.dense import Floats
from whichk.core.drift.fit import DriftFit
from whichk.core.drift.mixing import CLOSE
from whichk.core.errors import InputError

ROOT = "root"
FAINT = 0.02  # a factor that explains less than this fraction of the variance between groups is not read as a branch
MAX_GROUPS = 40
MAX_FORMED_GROUPS = 12


@dataclass(frozen=True, eq=False)
class Groups:
    """The groups of individuals, with their mean loadings and fitted values."""

    names: tuple[str, ...]
    member: NDArray[np.intp]  # N: each individual's group, as an index into `names`
    loadings: Floats  # groups × K means, with empty factors at 0
    factors: Floats  # K × K: a compact stand-in for the K × L factors, with the same inner products
    fitted: Floats  # groups × K coordinates, with the same distances as the groups' mean fitted values
    faint: NDArray[np.bool_]  # K flags: factors that are not empty, but have next to no variance
    uncertainty: Floats  # for each group: the variance of each coordinate of `fitted`

    def within_noise(self, g: int, other: int) -> bool:
        """Whether two groups' fitted values are within three standard errors of each other."""
        return bool(((self.fitted[g] - self.fitted[other]) ** 2).sum() < 3**2 * self.uncertainty[[g, other]].sum())


def group_loadings(fit: DriftFit, labels: Sequence[str] | None = None) -> Groups:
    """Mean loadings by label. Without labels, or with too many, individuals with similar loadings form a group."""
    loadings = fit.loadings * ~fit.empty
    if labels is not None and len(labels) != len(loadings):
        raise InputError(f"The fit has {len(loadings):,} individuals, but there are {len(labels):,} labels.")
    if labels is None or len(set(labels)) > MAX_GROUPS:
        labels = _numbered(_cluster_loadings(loadings) if fit.clades is None else ancestry_sets(fit.cluster_ancestry))
    index = {label: g for g, label in enumerate(dict.fromkeys(labels))}
    member = np.array([index[label] for label in labels])
    means = np.array([fit.loadings[member == g].mean(0) for g in index.values()])
    values, vectors = np.linalg.eigh(fit.inner_products)
    factors, nonempty_means = vectors * np.sqrt(values.clip(0)), means * ~fit.empty
    faint = _faint(nonempty_means, fit.prior_variances) & ~fit.empty
    # A group's mean has the noise of its members, and any drift of its own that is too weak to be fitted (`is_weak`).
    uncertainty = fit.noise_variance * (1 + np.sqrt(len(member) / len(fit.factors))) / np.bincount(member)
    return Groups(tuple(map(str, index)), member, nonempty_means, factors, means @ factors, faint, uncertainty)


def _faint(loadings: Floats, variances: Floats) -> NDArray[np.bool_]:
    """K flags: the factors with next to no variance. However short, a branch that tells two groups apart counts."""
    steps = loadings[:, None] - loadings
    parts = steps**2 * variances
    distances = parts.sum(2, keepdims=True)
    tells_apart = ((abs(steps) > CLOSE) & (parts > FAINT * distances)).any((0, 1))
    return ~tells_apart & (variances * loadings.max(0) ** 2 < FAINT * distances.max())


def _cluster_loadings(loadings: Floats) -> NDArray[np.intp]:
    """N group numbers: centres are chosen where the N × K loadings are densest, and each row joins the nearest."""
    tried = slice(None, None, len(loadings) // 200 + 1)
    distance = np.array([abs(loadings - candidate).max(1) for candidate in loadings[tried]])
    near, centres = distance < CLOSE, list[int]()
    while len(centres) < MAX_FORMED_GROUPS and near.sum(1).max() > 0.03 * len(loadings) * bool(centres):
        centres.append(int(near.sum(1).argmax()))
        near[distance[centres[-1], tried] < 1.5 * CLOSE] = False
        near[:, distance[centres[-1]] < CLOSE] = False
    return distance[centres].argmin(0)


def _numbered(sets: NDArray[np.intp]) -> list[str]:
    """A name for each individual's set, numbered as the sets first appear."""
    number = {each: place + 1 for place, each in enumerate(dict.fromkeys(sets.tolist()))}
    return [f"Group {number[each]}" for each in sets.tolist()]
