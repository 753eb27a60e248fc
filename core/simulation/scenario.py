"""A scenario: a rooted tree with drift on its branches, and sampled groups that mix its leaves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from whichk.core.errors import InputError


@dataclass(frozen=True)
class Branch:
    """The branch that ends at the node `name`. The root is the one without a parent."""

    name: str
    parent: str | None
    drift: float  # F for genotypes, where the root's is unused; the factor's variance for Gaussian data


@dataclass(frozen=True)
class Group:
    name: str
    mix: Mapping[str, float]  # leaf → share of the group's ancestry
    weight: float = 1.0  # relative sample size


@dataclass(frozen=True)
class Scenario:
    branches: tuple[Branch, ...]  # parents come before their children
    groups: tuple[Group, ...]

    @property
    def leaves(self) -> tuple[str, ...]:
        parents = {branch.parent for branch in self.branches}
        return tuple(branch.name for branch in self.branches if branch.name not in parents)

    @property
    def group_q(self) -> NDArray[np.float64]:
        """Groups × leaves: each group's true ancestry."""
        return np.array([[group.mix.get(leaf, 0.0) for leaf in self.leaves] for group in self.groups])

    @property
    def group_loadings(self) -> NDArray[np.float64]:
        """Groups × branches: the share of each group's ancestry that went down each branch."""
        paths: dict[str | None, NDArray[np.float64]] = {None: np.zeros(len(self.branches))}
        for branch, step in zip(self.branches, np.eye(len(self.branches)), strict=True):
            paths[branch.name] = paths[branch.parent] + step
        return self.group_q @ np.array([paths[leaf] for leaf in self.leaves])

    def sizes(self, n_samples: int) -> NDArray[np.intp]:
        """Share out the individuals by weight, at least one each. No group shrinks as `n_samples` grows."""
        if n_samples < len(self.groups):
            raise InputError(f"{len(self.groups)} groups need at least as many individuals, not {n_samples}.")
        weights = np.array([group.weight for group in self.groups])
        turns = np.arange(n_samples)[:, None] / weights
        seats = np.argsort(turns.ravel(), kind="stable")[:n_samples] % len(weights)
        return np.bincount(seats, minlength=len(weights))


SCENARIOS = {
    "nested": "Three nested populations",
    "admixed": "Three plus an admixed group",
    "four": "Four-population tree",
    "star": "Star of three populations",
    "one": "One population (control)",
}


def f_out(f_root: float, f_sub: float) -> float:
    """The paper's equation 9: the drift that leaves the outgroup as far from the root as the sisters."""
    return f_root + f_sub * (1 - f_root)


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
    groups[: len(sizes)] = [replace(group, weight=size) for group, size in zip(groups, sizes, strict=False)]
    return replace(tree, groups=tuple(groups))
