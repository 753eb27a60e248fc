"""What a simulation knows of its sample."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from whichk.core.simulation.scenario import Scenario


@dataclass(frozen=True, eq=False)
class Truth:
    scenario: Scenario
    group: NDArray[np.intp]  # N indices into scenario.groups
    p: NDArray[np.float64]  # leaves × columns allele frequencies
    q: NDArray[np.float64]  # N × leaves
    family: NDArray[np.intp]  # N: a number that the children of two parents share, and −1 for the unrelated
    library: NDArray[np.intp]  # N: individuals of one library tend to lack the same loci

    @property
    def k(self) -> int | None:
        """The true K, or None where no K is true."""
        return self.scenario.true_k

    @property
    def landmarks(self) -> NDArray[np.float64]:
        """N × sources: the true ancestry to which fitted clusters are matched, so that each keeps its colour.

        It is `q`, or in a gradient each individual's nearness to the two ends.
        """
        if self.k:
            return self.q
        along = self.q @ np.linspace(0, 1, self.q.shape[1])
        return np.column_stack([1 - along, along])

    @property
    def loadings(self) -> NDArray[np.float64]:
        """N × branches: the share of each individual's ancestry that went down each branch."""
        return self.q @ self.scenario.paths

    def take(self, rows: NDArray[np.intp]) -> "Truth":
        return replace(
            self, group=self.group[rows], q=self.q[rows], family=self.family[rows], library=self.library[rows]
        )
