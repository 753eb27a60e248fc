"""Simulated microsatellites with families, small populations and the faults of real typing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from whichk.core.data.genotypes import Genotypes, numbered
from whichk.core.data.loci import Loci

Rng = np.random.Generator
FEWEST, MOST = 4, 15  # alleles of a locus
NULL = MOST


@dataclass(frozen=True)
class Herd:
    rng: Rng
    p: np.ndarray  # groups × L × (MOST + 1) frequencies; the last allele is null
    copies: np.ndarray  # ploidy × N × L alleles
    group: np.ndarray
    parents: np.ndarray  # 2 × N numbers, which siblings share

    def _founders(self, group: int, count: int) -> np.ndarray:
        bounds = self.p[group].cumsum(1)[:, :-1]
        return (self.rng.random((2, count, len(bounds), 1)) > bounds).sum(3)

    def _gametes(self, parents: np.ndarray) -> np.ndarray:
        return np.where(self.rng.random(parents.shape[1:]) < 0.5, *parents)

    def _with(self, group: int, copies: np.ndarray, parents: np.ndarray) -> "Herd":
        return replace(
            self,
            copies=np.hstack([self.copies, copies]),
            group=np.append(self.group, np.full(copies.shape[1], group)),
            parents=np.hstack([self.parents, parents + self.parents.max(initial=0) + 1]),
        )

    def unrelated(self, group: int, count: int) -> "Herd":
        return self._with(group, self._founders(group, count), np.arange(2 * count).reshape(2, -1))

    def broods(self, group: int, *sizes: int, mothers: int = 1) -> "Herd":
        """For each size, the children of one father and some mothers, who are not in the sample."""
        herd = self
        for size in sizes:
            parents = np.array([np.zeros(size, int), 1 + np.arange(size) % mothers])
            founders = self._founders(group, 1 + mothers)
            herd = herd._with(group, np.array([self._gametes(founders[:, each]) for each in parents]), parents)
        return herd

    def parented(self, group: int, size: int) -> "Herd":
        """Full siblings, and their two parents."""
        herd = self.unrelated(group, 2)
        children = np.array([self._gametes(herd.copies[:, [row] * size]) for row in (-2, -1)])
        return herd._with(group, children, np.arange(2)[:, None].repeat(size, 1))

    def hybrids(self, size: int) -> "Herd":
        """Unrelated children of the first two groups."""
        copies = np.array([self._founders(group, size)[0] for group in (0, 1)])
        return self._with(len(self.p), copies, np.arange(2 * size).reshape(2, -1))

    def crosses(self, group: int, *sizes: int) -> "Herd":
        """For each size, fully inbred lines from a cross of two."""
        herd = self
        for size in sizes:
            lines = self._gametes(self._founders(group, 1).repeat(size, 1))
            herd = herd._with(group, np.array([lines, lines]), np.arange(2)[:, None].repeat(size, 1))
        return herd

    def island(self, group: int, generations: int) -> "Herd":
        """A group breeds among itself, so that it drifts and all its members are a little related."""
        rows, copies, parents = np.flatnonzero(self.group == group), self.copies.copy(), self.parents.copy()
        for _ in range(generations):
            chosen = np.array([self.rng.choice(sex, len(rows)) for sex in (rows[::2], rows[1::2])])
            copies[:, rows] = [self._gametes(copies[:, each]) for each in chosen]
            parents[:, rows] = self.parents[0, chosen]
        return replace(self, copies=copies, parents=parents)

    def inbred(self, share: float) -> "Herd":
        same = self.rng.random(self.copies.shape[1:]) < share
        return replace(self, copies=np.array([self.copies[0], np.where(same, *self.copies)]))

    def haploid(self) -> "Herd":
        return replace(self, copies=self.copies[:1])

    def genotypes(self, *, missing: float = 0.05, errors: float = 0.02) -> Genotypes:
        """`errors` is the share of the calls in which one allele is misread."""
        rng, (ploidy, n, count) = self.rng, self.copies.shape
        copies = np.where(self.copies == NULL, self.copies[::-1], self.copies)
        other = (rng.random(copies.shape) * (self.p[:, :, :NULL] > 0).any(0).sum(1)).astype(int)
        copies = np.where(rng.random(copies.shape) < errors / ploidy, other, copies)
        calls = (copies[..., None] == np.arange(MOST)).sum(0, dtype=np.int8)
        calls[(calls.sum(2) < ploidy) | (rng.random((n, count)) < missing)] = -1
        seen = (calls > 0).any(0)
        loci = Loci(np.nonzero(seen)[0], count, by_allele=True)
        return Genotypes.of(
            np.ascontiguousarray(calls[:, seen]), ploidy, numbered(n), tuple(map(str, self.group)), loci=loci
        )


def herd(
    rng: Rng, sizes: Sequence[int], n_loci: int, drift: float | Sequence[float] = 0.01, nulls: float = 0.1
) -> Herd:
    """Unrelated members of populations that drifted from one. A quarter of the loci have a null allele that common."""
    root = rng.exponential(size=(n_loci, MOST)) * (np.arange(MOST) < rng.integers(FEWEST, MOST + 1, (n_loci, 1)))
    root /= root.sum(1, keepdims=True)
    null = nulls * (np.arange(n_loci)[:, None] % 4 == 0)
    root = np.hstack([root * (1 - null), null])
    p = np.array([[rng.dirichlet(each * (1 / f - 1)) for each in root] for f in np.broadcast_to(drift, len(sizes))])
    found = Herd(rng, p, np.zeros((2, 0, n_loci), int), np.zeros(0, int), np.zeros((2, 0), int))
    for group, size in enumerate(sizes):
        found = found.unrelated(group, size)
    return found
