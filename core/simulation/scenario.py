"""A scenario: a rooted tree with drift on its branches, and sampled groups that mix its leaves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from whichk.core.errors import InputError
from whichk.core.simulation.settings import HISTORIES
from whichk.core.simulation.settings import SCENARIOS as SCENARIOS

# A gradient has STEPS steps of drift from its middle to each end, ZONES labelled groups, and SPOTS sampling places.
STEPS, ZONES, SPOTS = 6, 6, 120
LOOKS_MIXED = "Pop 4"  # the group whose ancestry proportions look the same in all of `HISTORIES`


@dataclass(frozen=True)
class Branch:
    """The branch that ends at the node `name`. The root is the one without a parent."""

    name: str
    parent: str | None
    drift: float  # F, unused at the root; for Gaussian data, the variance of the branch's factor


@dataclass(frozen=True)
class Group:
    """A sampled group of individuals who all have the same expected ancestry."""

    name: str
    mix: Mapping[str, float]  # the group's ancestry proportion from each leaf
    weight: float = 1.0  # relative sample size


@dataclass(frozen=True)
class Scenario:
    """A tree of populations, and the groups that are sampled from its leaves."""

    branches: tuple[Branch, ...]  # parents come before their children
    groups: tuple[Group, ...]
    continuous: bool = False  # whether the leaves are points on a line, which the groups cut into equal zones

    @property
    def true_k(self) -> int | None:
        """The number of ancestral populations, or None where no K is true."""
        return None if self.continuous else len(self.leaves)

    @property
    def leaves(self) -> tuple[str, ...]:
        parents = {branch.parent for branch in self.branches}
        return tuple(branch.name for branch in self.branches if branch.name not in parents)

    @property
    def group_q(self) -> NDArray[np.float64]:
        """Groups × leaves: each group's true ancestry."""
        return np.array([[group.mix.get(leaf, 0.0) for leaf in self.leaves] for group in self.groups])

    @property
    def paths(self) -> NDArray[np.float64]:
        """Leaves × branches: 1 for the branches that lead to each leaf."""
        paths: dict[str | None, NDArray[np.float64]] = {None: np.zeros(len(self.branches))}
        for branch, step in zip(self.branches, np.eye(len(self.branches)), strict=True):
            paths[branch.name] = paths[branch.parent] + step
        return np.array([paths[leaf] for leaf in self.leaves])

    @property
    def group_loadings(self) -> NDArray[np.float64]:
        """Groups × branches: the share of each group's ancestry that went down each branch."""
        return self.group_q @ self.paths

    def ancestries(self, counts: NDArray[np.intp]) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """From the groups' sizes: the distinct ancestries (rows × leaves), and each individual's row among them."""
        if not self.continuous:
            return self.group_q, np.repeat(np.arange(len(counts)), counts)
        along = np.concatenate([g + (np.arange(n) + 0.5) / n for g, n in enumerate(counts)]) / len(counts)
        return _between(len(self.leaves), SPOTS), (along * SPOTS).astype(np.intp)

    def sizes(self, n_samples: int) -> NDArray[np.intp]:
        """Each group's number of individuals, by its weight and at least 1. No group shrinks as `n_samples` grows."""
        if n_samples < len(self.groups):
            raise InputError(f"{len(self.groups)} groups need at least as many individuals, not {n_samples}.")
        weights = np.array([group.weight for group in self.groups])
        turns = np.arange(n_samples)[:, None] / weights
        seats = np.argsort(turns.ravel(), kind="stable")[:n_samples] % len(weights)
        return np.bincount(seats, minlength=len(weights))


def f_out(f_root: float, f_sub: float) -> float:
    """The paper's equation 9: the drift that leaves the outgroup as far from the root as the sisters."""
    return f_root + f_sub * (1 - f_root)


def _between(points: int, spots: int) -> NDArray[np.float64]:
    """Spots × points: evenly spread spots on a line, each a mixture of the two points beside it."""
    along = (np.arange(spots) + 0.5) / spots * (points - 1)
    return np.maximum(1 - np.abs(along[:, None] - np.arange(points)), 0)


def _gradient(to_end: float) -> Scenario:
    """Isolation by distance: frequencies drift step by step from the middle of a line, by `to_end` in all."""
    step = 1 - (1 - to_end) ** (1 / STEPS)
    nodes = {0: "root"} | {side * i: f"{side * i:+d}" for i in range(1, STEPS + 1) for side in (-1, 1)}
    walk = [Branch(name, nodes[i - 1 if i > 0 else i + 1], step) for i, name in nodes.items() if i]
    points = [Branch(str(i + STEPS + 1), nodes[i], 0.0) for i in sorted(nodes)]
    mixes = _between(len(points), SPOTS).reshape(ZONES, -1, len(points)).mean(1).tolist()
    names = [point.name for point in points]
    zones = (Group(f"Zone {g + 1}", dict(zip(names, mix, strict=True))) for g, mix in enumerate(mixes))
    return Scenario((Branch("root", None, 0.0), *walk, *points), tuple(zones), continuous=True)


def _history(name: str, drift: float) -> Scenario:
    """Three populations, and a fourth whose bars at K = 3 are about 60 % Pop 1 and 20 % each of the other two.

    Lengths are in multiples of the time that gives `drift`. They were chosen to make the three sets of bars alike.
    """
    others = [("2", "root", 1.0), ("3", "root", 1.0)]
    edges, mix = {
        "recent": ([("1", "root", 1.0), *others], {"1": 0.6, "2": 0.2, "3": 0.2}),
        "ghost": ([("1", "root", 1.0), *others, ("4", "root", 0.6)], {"1": 0.25, "4": 0.75}),
        "bottleneck": ([("14", "root", 0.5), ("1", "14", 1.1), *others, ("4", "14", 0.1)], {"4": 1.0}),
    }[name]
    branches = (Branch(node, parent, 1 - (1 - drift) ** time) for node, parent, time in edges)
    groups = (Group(f"Pop {leaf}", {leaf: 1.0}) for leaf in "123")
    return Scenario((Branch("root", None, 0.0), *branches), (*groups, Group(LOOKS_MIXED, mix)))


def _weighted(scenario: Scenario, sizes: Sequence[float]) -> Scenario:
    """The scenario with `sizes` as the relative sample sizes of its first groups."""
    given = [replace(group, weight=size) for group, size in zip(scenario.groups, sizes, strict=False)]
    return replace(scenario, groups=(*given, *scenario.groups[len(given) :]))


def make_scenario(name: str, *, f_root: float, f_sub: float, sizes: Sequence[float] = (), mix: float = 0.5) -> Scenario:
    """One of `SCENARIOS`. "nested" is the paper's equations 6–8.

    `sizes` are the groups' relative sample sizes, 1 where not given. `mix` is the admixed group's share of
    ancestry from population 1; the rest is from population 2.
    """
    if name not in SCENARIOS:
        raise InputError(f"The scenario must be one of {', '.join(SCENARIOS)}, not {name!r}.")
    for label, value in (("f_root", f_root), ("f_sub", f_sub)):
        if not 1e-6 <= value < 1:
            raise InputError(f"{label} must be at least 0.000001 and below 1, not {value!r}.")
    if not 0 <= mix <= 1:
        raise InputError(f"mix must be from 0 to 1, not {mix!r}.")
    if not all(0 < size < np.inf for size in sizes):
        raise InputError(f"Relative group sizes must be positive numbers, not {tuple(sizes)!r}.")

    out = f_out(f_root, f_sub)
    if name == "gradient":
        return _weighted(_gradient(out), sizes)
    if name in HISTORIES:
        return _weighted(_history(name, out), sizes)
    nested = [("1", "root", out), ("23", "root", f_root), ("2", "23", f_sub), ("3", "23", f_sub)]
    edges = {
        "nested": nested,
        "admixed": nested,
        "four": [("12", "root", f_root), ("34", "root", f_root)]
        + [(leaf, pair, f_sub) for pair in ("12", "34") for leaf in pair],
        "star": [(leaf, "root", out) for leaf in "123"],
        "one": [("1", "root", out)],
    }[name]
    tree = Scenario((Branch("root", None, 0.0), *(Branch(*edge) for edge in edges)), ())
    groups = [Group(f"Pop {leaf}", {leaf: 1.0}) for leaf in tree.leaves]
    if name == "admixed":
        groups.append(Group("Admixed", {"1": mix, "2": 1 - mix}))
    return _weighted(replace(tree, groups=tuple(groups)), sizes)
