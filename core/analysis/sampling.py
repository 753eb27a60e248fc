"""STRUCTURE's model in an analysis: its chains, compared as finished runs are, and one fit for each K."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture.results import Fit
from whichk.core.analysis.comparison import Comparison, compare
from whichk.core.choose import Choice
from whichk.core.options.sampler import Model
from whichk.core.structure.convergence import Convergence, judge_convergence
from whichk.core.structure.output import Outline
from whichk.core.structure.results import Chain, StructureRuns


@dataclass(frozen=True, eq=False)
class Sampling:
    model: Model
    chains: tuple[Chain, ...] = field(repr=False)
    comparison: Comparison = field(repr=False)
    convergence: Convergence = field(repr=False)
    outline: Outline = field(repr=False)
    rows: NDArray[np.intp] = field(repr=False)  # the cohort's individuals in the chains: all but those set aside
    key: str = field(default="", repr=False)  # of the calls and the model, so that a later analysis can keep the chains

    @classmethod
    def of(cls, runs: StructureRuns, rows: NDArray[np.intp], held_out: Choice) -> "Sampling":
        """`held_out` is the held-out test's choice, which would otherwise take the checks and the count anew."""
        outline, comparison = Outline.of(runs.data), compare(runs, known={"held_out": held_out})
        return cls(runs.model, runs.chains, comparison, judge_convergence(runs), outline, rows, runs.key)

    def major(self, k: int) -> list[Chain]:
        """The chains of a K's commonest mode, with their clusters in its order."""
        mode = self.comparison.modes[k][0]
        names = {run.name for run in mode.runs}
        return [chain.aligned(mode.q) for chain in self.chains if chain.name in names]

    def mean(self, k: int, estimate: str) -> NDArray[np.float64] | None:
        """Of a `Chain`'s field, such as "q_low" or "alpha", over the commonest mode."""
        values = [getattr(chain, estimate) for chain in self.major(k)]
        return None if values[0] is None else np.mean(values, axis=0, dtype=np.float64)

    def fits(self) -> Mapping[int, Fit]:
        """Q and P are the commonest mode's means, and the log-likelihood is the mean ln P(D) of all chains."""
        fits = {}
        for k, logliks in self.comparison.runs.logliks.items():
            settled = not any(chain.k == k and chain.name in self.convergence.drifting for chain in self.chains)
            q, p, mean = self.comparison.modes[k][0].q, self.mean(k, "p"), self.comparison.replicates[k].mean
            assert p is not None
            fits[k] = Fit(q, p, mean, tuple(logliks), settled, self.model.burnin + self.model.steps, tuple(range(k)))
        return fits

    def intervals(self, n_samples: int) -> dict[int, tuple[NDArray[np.float64], NDArray[np.float64]]]:
        """The commonest mode's mean credible intervals, with a row for each individual of the cohort."""

        def end(k: int, name: str) -> NDArray[np.float64]:
            values = np.full((n_samples, k), np.nan)
            values[self.rows] = self.mean(k, name)
            return values

        return {k: (end(k, "q_low"), end(k, "q_high")) for k in self.comparison.ks if k > 1}

    def labelled(self, samples: tuple[str, ...], labels: tuple[str, ...] | None) -> "Sampling":
        samples, labels = tuple(samples[row] for row in self.rows), labels and tuple(labels[row] for row in self.rows)
        again = compare(replace(self.comparison.runs, samples=samples, labels=labels))
        outline = replace(self.outline, samples=samples, labels=labels)
        return replace(self, comparison=replace(again, selection=self.comparison.selection), outline=outline)
