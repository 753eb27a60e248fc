"""What the fitted clusters of a simulated sample really are, measured against the simulation's truth.

A cluster's members are the individuals whose largest ancestry proportion is in it. A cluster that is one family, whole
populations, or one stretch of a gradient's line is named so. Any other cluster is compared with its nearest neighbour,
and named after whatever explains most of the contrast between the two.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc, fdtrc

from whichk.core.analysis.diagnosis import ALIKE, ancestry_distance
from whichk.core.answer.families import Families
from whichk.core.checks.missing import missing_shares
from whichk.core.data.genotypes import Genotypes
from whichk.core.simulation.snps import RUN
from whichk.core.simulation.truth import Truth

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Kind = Literal[
    "populations",  # its members are one or more whole populations
    "stretch",  # its members are one stretch of a gradient's line
    "family",  # one family has it almost to itself
    "ancestry",  # this kind and the rest name what sets the cluster apart from its nearest neighbour
    "kinship",
    "linkage",
    "low depth",
    "missing calls",
    "noise",
]

WHOLE = 0.8  # a cluster is a group if it has this share of the group, and the group is this share of its members
EXPLAINS = 0.25  # a cause must explain this share of a contrast's variance,
CHANCE = 0.01  # with an F test's P value below this level


@dataclass(frozen=True)
class Cluster:
    kind: Kind
    populations: tuple[int, ...] = ()  # the populations, numbered from 1, that have more members here than elsewhere
    chromosome: str = ""  # for the kind "linkage": the chromosome of the run of SNPs with the largest loadings


@dataclass(frozen=True)
class Row:
    """One row of the bar plot: the fit at one K."""

    q: Floats  # N × K
    clusters: tuple[Cluster, ...]  # one for each column of `q`
    merged: tuple[tuple[int, ...], ...] = ()  # the sets of whole populations that have one and the same ancestry

    def count(self, *kinds: Kind) -> int:
        return sum(cluster.kind in kinds for cluster in self.clusters)

    @property
    def is_clean(self) -> bool:
        """Whether every cluster is whole populations, or a stretch of the line."""
        return self.count("populations", "stretch") == len(self.clusters)

    @property
    def follows_ancestry(self) -> bool:
        """Whether every cluster follows true ancestry, if only roughly."""
        return self.count("populations", "stretch", "ancestry") == len(self.clusters)

    @property
    def is_one_to_one(self) -> bool:
        """Whether each cluster is the main cluster of exactly one population."""
        return all(len(cluster.populations) == 1 for cluster in self.clusters)

    @property
    def is_the_truth(self) -> bool:
        return self.is_clean and self.is_one_to_one


def describe_row(data: Genotypes, q: Floats, shallow: Mask | None = None) -> Row:
    """Say what each cluster of a fit is.

    `data` are simulated, and `q` (N × K) is a fit to them. `shallow` marks the individuals sequenced at low depth.
    """
    truth = data.truth
    assert truth
    k, main = q.shape[1], q.argmax(1)
    population = np.where(truth.q.max(1) == 1, truth.q.argmax(1), -1) if truth.k else np.full(len(q), -1)
    families = _family_clusters(q, truth)
    is_low_depth = np.zeros(k, bool) if shallow is None else _shallow_clusters(main, k, shallow)
    # A population stays whole when one of its families gets a cluster, or when its shallow members do.
    others = ~(families | is_low_depth)[main]
    group = population[others] if truth.k else _stretches(main[others], k)
    whole, groups_by_cluster = _whole_groups(_cross_table(group, main[others], k))

    clusters = []
    for column in range(k):
        its_populations = tuple(number + 1 for number in groups_by_cluster[column]) if truth.k else ()
        if families[column]:
            clusters.append(Cluster("family"))
        elif is_low_depth[column]:
            clusters.append(Cluster("low depth"))
        elif whole[column]:
            clusters.append(Cluster("populations" if truth.k else "stretch", its_populations))
        else:
            kind, chromosome = _cause_of_cluster(data, q, column, shallow)
            clusters.append(Cluster(kind, its_populations, chromosome))

    def have_one_ancestry(numbers: tuple[int, ...]) -> bool:
        means = [q[population == number - 1].mean(0) for number in numbers]
        return all(ancestry_distance(a, b) < ALIKE for a, b in combinations(means, 2))

    shared = (each.populations for each in clusters if each.kind == "populations" and len(each.populations) > 1)
    return Row(q, tuple(clusters), tuple(sorted(filter(have_one_ancestry, shared))))


def _cross_table(group: Indices, main: Indices, k: int) -> Indices:
    """Groups × clusters: the number of members. Individuals whose group is −1 are left out."""
    known, n_groups = group >= 0, max(group.max(initial=0) + 1, 1)
    return np.bincount(group[known] * k + main[known], minlength=n_groups * k).reshape(n_groups, k)


def _family_clusters(q: Floats, truth: Truth) -> NDArray[np.bool_]:
    """Which clusters are one family, by the ladder's test, given the true family and the true ancestry.

    The family that is tried for a cluster is the one whose siblings, and hardly anybody else, are nearly pure in it.
    """
    siblings, pure = truth.family == np.arange(truth.family.max() + 1)[:, None], q >= WHOLE
    candidates = siblings @ pure.astype(float) >= WHOLE * np.maximum(siblings.sum(1, keepdims=True), pure.sum(0))
    is_family = np.zeros(q.shape[1], bool)
    for number, column in np.argwhere(candidates):
        unrelated = ~siblings[number]
        unrelated[siblings[number].argmax()] = True  # the first sibling stands for the family
        family = Families.of(np.where(siblings[number], 0, -1), unrelated, _ancestry(truth, np.arange(len(q))))
        is_family[column] = family.is_family(q, column)
    return is_family


def _shallow_clusters(main: Indices, k: int, shallow: Mask) -> Mask:
    """Which clusters consist almost wholly of individuals of low depth, with more of them than chance would give."""
    sizes, counts = np.bincount(main, minlength=k), np.bincount(main[shallow], minlength=k)
    return (counts >= WHOLE * sizes) & (bdtrc(counts - 1, sizes, shallow.mean()) < CHANCE)


def _stretches(main: Indices, k: int) -> Indices:
    """The cluster that each individual would be in if the clusters, at their sizes, lay side by side along the line."""
    sizes = np.bincount(main, minlength=k)
    order = np.argsort(np.bincount(main, np.arange(len(main)), k) / np.maximum(sizes, 1))
    return np.repeat(order, sizes[order])


def _whole_groups(table: Indices) -> tuple[list[bool], list[list[int]]]:
    """For each cluster, whether it consists of whole groups, and the groups whose main cluster it is."""
    sizes, whole, groups_by_cluster = table.sum(1), [], []
    for column, counts in enumerate(table.T):
        its_groups = np.flatnonzero((table.argmax(1) == column) & (sizes > 0))
        has_them_whole = len(its_groups) > 0 and (counts[its_groups] >= WHOLE * sizes[its_groups]).all()
        whole.append(bool(has_them_whole and counts[its_groups].sum() >= WHOLE * counts.sum()))
        groups_by_cluster.append(its_groups.tolist())
    return whole, groups_by_cluster


def _cause_of_cluster(data: Genotypes, q: Floats, column: int, shallow: Mask | None) -> tuple[Kind, str]:
    """What best explains the contrast of a cluster with its nearest neighbour, and for linkage the chromosome.

    The contrast is the difference between the two ancestry proportions, among the members of either cluster. The
    causes are regressed out in turn, so that each is credited only with what the earlier ones leave.
    """
    assert data.truth
    overlap = q[:, column] @ q
    overlap[column] = -1
    neighbour = int(overlap.argmax())
    rows = np.flatnonzero(np.isin(q.argmax(1), (column, neighbour)))
    contrast = q[rows, column] - q[rows, neighbour]
    if len(rows) < 2 or not (total := float(np.var(contrast) * len(rows))):
        return "noise", ""

    design, residual, rank = np.ones((len(rows), 1)), contrast - contrast.mean(), 1
    variance_explained: dict[Kind, float] = {"noise": EXPLAINS}
    for kind, predictors in _predictors(data, rows, shallow).items():
        design, before, rank_before = np.column_stack([design, predictors]), residual @ residual, rank
        weights, _, rank, _ = np.linalg.lstsq(design, contrast)
        residual = contrast - design @ weights
        added_df, residual_df = rank - rank_before, len(rows) - rank
        if added_df and residual_df:
            gain, error = before - residual @ residual, max(residual @ residual / residual_df, 1e-12 * total)
            if fdtrc(added_df, residual_df, gain / added_df / error) < CHANCE:
                variance_explained[kind] = (
                    gain - added_df * error
                ) / total  # ω², which is free of the gain that chance brings
    chromosome, linked_share = _linkage(data, rows, residual)
    variance_explained["linkage"] = linked_share * (residual @ residual) / total
    best = max(variance_explained, key=variance_explained.__getitem__)
    return best, chromosome if best == "linkage" else ""


def _predictors(data: Genotypes, rows: Indices, shallow: Mask | None) -> dict[Kind, Floats]:
    """Rows × predictors, for each cause that the simulation knows of each individual."""
    truth = data.truth
    assert truth
    predictors: dict[Kind, Floats] = {"ancestry": _ancestry(truth, rows)}
    if (family := truth.family[rows]).max() >= 0:
        predictors["kinship"] = (family[:, None] == np.unique(family[family >= 0])).astype(float)
    if shallow is not None and shallow[rows].any():  # before the missing calls, which low depth also brings
        predictors["low depth"] = shallow[rows, None] * predictors["ancestry"]
    if (missing := missing_shares(data)[rows]).any():
        predictors["missing calls"] = np.column_stack([missing, truth.library[rows], missing * truth.library[rows]])
    return predictors


def _ancestry(truth: Truth, rows: Indices) -> Floats:
    """The true Q, or for a gradient a cubic in the position along the line."""
    return truth.q[rows] if truth.k else np.vander(truth.landmarks[rows, 1] - 0.5, 4)


def _linkage(data: Genotypes, rows: Indices, contrast: Floats) -> tuple[str, float]:
    """The chromosome of the run of SNPs that loads most on a contrast, and the share of the loadings due to linkage.

    Drift and sampling are independent from one unlinked SNP to the next, so the share is the correlation between the
    loadings of neighbouring SNPs.
    """
    if data.loci.chromosome is None:
        return "", 0.0
    weights = contrast.astype(np.float32)
    loadings = np.concatenate([weights @ data.centred(block, rows=rows) for block in data.snp_blocks()]).astype(float)
    by_run = np.bincount(np.arange(len(loadings)) // RUN, loadings**2)
    share = float(loadings[1:] @ loadings[:-1] / by_run.sum()) if by_run.any() else 0.0
    return str(data.loci.chromosome[RUN * by_run.argmax()]), share
