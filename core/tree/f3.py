"""The three-population test (Patterson et al. 2012): f₃(group; a, b) is negative only if the group is a mixture.

The test compares gene copies of different members, so a label that pools unmixed individuals of two populations passes
it too. Only in admixed individuals does f₃ stay negative between the copies that one member carries.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from whichk.core import thresholds
from whichk.core.checks.bits import Indices
from whichk.core.checks.markers import Floats
from whichk.core.data.copies import are_counts, read_calls
from whichk.core.tree.distances import Distances, between_groups, jackknife_error
from whichk.core.tree.estimate import recentred_shares
from whichk.core.tree.kept import Kept
from whichk.core.tree.misfit import critical_z

MOST_GROUPS = 100  # the largest are tested, since the work grows with the cube of their number


@dataclass(frozen=True)
class F3:
    """A group's f₃ with the two sources that give the lowest Z, in units of F."""

    group: str
    sources: tuple[str, str]
    f3: float
    error: float  # by the block jackknife
    pairs: int  # the number of pairs of sources that were tried
    critical: float  # the Z below which f₃ is significantly negative, allowing for all groups and pairs
    in_individuals: float | None = None  # f₃ of each member's own gene copies, if `negative` and heterozygotes show
    deficit_error: float = 0.0  # of `in_individuals` − `f3`, which is the group's deficit of heterozygotes
    expected_z: float | None = None  # with the sources that the group's bars suggest, if those were given and tested

    @property
    def z(self) -> float:
        return self.f3 / self.error

    @property
    def negative(self) -> bool:
        """Whether f₃ is significantly negative."""
        return self.z < self.critical

    @property
    def holds_in_individuals(self) -> bool:
        """Whether most of the negative f₃ remains inside individuals."""
        return self.in_individuals is not None and self.in_individuals <= thresholds.MOSTLY * self.f3

    @property
    def lacks_heterozygotes(self) -> bool:
        """Whether most of the negative f₃ is lost inside individuals, beyond chance, as in pooled or inbred groups."""
        if self.in_individuals is None or self.holds_in_individuals:
            return False
        return self.in_individuals - self.f3 > 2 * self.deficit_error

    @property
    def confirmed(self) -> bool:
        """Whether f₃ is significantly negative, and a lack of heterozygotes does not explain that."""
        return self.negative and not self.lacks_heterozygotes


def lowest_f3(
    kept: Kept, labels: Sequence[str | None], expected: Mapping[str, tuple[str, ...]] | None = None
) -> tuple[F3, ...]:
    """A test for each group with two or more kept members, the lowest Z first. It takes three such groups.

    `expected` gives some groups the pair of sources whose Z is wanted too.
    """
    sizes = Counter(label for row in kept.rows if (label := labels[row]))
    names = sorted(name for name, size in sizes.most_common(MOST_GROUPS) if size > 1)
    if len(names) < 3 or not kept.can_resample:
        return ()
    numbers: dict[str | None, int] = {name: number for number, name in enumerate(names)}
    group = np.array([numbers.get(labels[row], -1) for row in kept.rows])
    distances = between_groups(kept, kept.rows[group >= 0], group[group >= 0])
    f2 = np.concatenate([distances.f2[None], distances.without_each_block()])
    comparable = np.count_nonzero(distances.weights, axis=0) >= thresholds.FEWEST_BLOCKS
    first, second = np.triu_indices(len(names), 1)
    critical = -critical_z(len(first) * (len(names) - 2), len(kept.blocks))
    tests = []
    for target, name in enumerate(names):
        tried = (first != target) & (second != target) & comparable[target, first] & comparable[target, second]
        a, b = (each[tried & comparable[first, second]] for each in (first, second))
        if len(a):
            f3 = (f2[:, target, a] + f2[:, target, b] - f2[:, a, b]) / 2
            errors = np.maximum(jackknife_error(f3[1:]), 1e-12)
            lowest = (f3[0] / errors).argmin()
            sources = names[a[lowest]], names[b[lowest]]
            test = F3(name, sources, float(f3[0, lowest]), float(errors[lowest]), len(a), critical)
            own = [numbers.get(source, -1) for source in (expected or {}).get(name, ())]
            if len(at := np.flatnonzero(np.isin(a, own) & np.isin(b, own))):
                test = replace(test, expected_z=float(f3[0, at[0]] / errors[at[0]]))
            if test.negative and (deficit := _heterozygote_deficit(kept, kept.rows[group == target])):
                test = replace(test, in_individuals=test.f3 + deficit[0], deficit_error=deficit[1])
            tests.append(test)
    return tuple(sorted(tests, key=lambda test: test.z))


def _heterozygote_deficit(kept: Kept, rows: Indices) -> tuple[float, float] | None:
    """How much more alike a member's own gene copies are than those of two members, in units of F, and its error.

    None where the calls show no heterozygotes: in haploids, likelihoods and dominant bands.
    """
    markers, data = kept.markers, kept.markers.data
    rows = rows[data.ploidies[rows] > 1]
    if len(rows) < 2 or not are_counts(data):
        return None
    sums, weights = np.zeros((2, len(kept.blocks)))
    for place, block in enumerate(kept.blocks):
        for chunk in markers.chunks(len(rows), block):
            calls = read_calls(data, rows, markers.columns[chunk])
            n, total, unlike, squares = (each.sum(0, dtype=float) for each in (*calls, np.square(calls.share)))
            between_members = ((n - 1) * total - total**2 + squares) / np.maximum(n * (n - 1), 1)
            sums[place] += (between_members - unlike / np.maximum(n, 1)) @ (n > 1)
            weights[place] += markers.variances[chunk] @ (n > 1)
    deficit = Distances(sums, weights)
    return float(deficit.f2), float(jackknife_error(deficit.without_each_block()))


def alike_sets(kept: Kept, q: Floats) -> tuple[str | None, ...]:
    """Labels for a sample without any: "cluster 1" for its members, and "clusters 1 + 2" for those who have both.

    Those who were set aside, or who would be in too small a mixed set, get None.
    """
    shares = recentred_shares(kept, q)
    labels: list[str | None] = [None] * len(q)
    for row, own, (second, main) in zip(kept.rows, shares, np.argsort(shares)[:, -2:].tolist(), strict=True):
        low, high = sorted((main + 1, second + 1))
        labels[row] = f"clusters {low} + {high}" if own[second] > thresholds.MIXED else f"cluster {main + 1}"
    sizes = Counter(labels)
    return tuple(label if sizes[label] >= thresholds.FEWEST_ALIKE else None for label in labels)


def clusters_of_set(name: str) -> tuple[int, ...]:
    """The one or two clusters, counted from 1, after which `alike_sets` named a set."""
    return tuple(int(word) for word in name.split() if word.isdecimal())


def sources_of_set(name: str) -> tuple[str, ...]:
    """The unmixed sets of the clusters that a set's bars show."""
    return tuple(f"cluster {cluster}" for cluster in clusters_of_set(name))
