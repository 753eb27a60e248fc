"""STRUCTURE's model in an analysis: its chains, compared as finished runs are, and one fit for each K."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture.align import match
from whichk.core.admixture.results import Fit
from whichk.core.analysis.comparison import Comparison, compare
from whichk.core.choose import Choice
from whichk.core.modes import Mode
from whichk.core.options.sampler import Model
from whichk.core.structure.convergence import APART, Convergence, judge_convergence
from whichk.core.structure.output import Outline
from whichk.core.structure.results import Chain, StructureRuns


@dataclass(frozen=True, eq=False)
class Sampling:
    """STRUCTURE's chains for every K, with their modes and their convergence."""

    model: Model
    chains: tuple[Chain, ...] = field(repr=False)
    comparison: Comparison = field(repr=False)
    convergence: Convergence = field(repr=False)
    outline: Outline = field(repr=False)
    rows: NDArray[np.intp] = field(repr=False)  # the cohort's individuals in the chains: all but those set aside
    # A hash of the calls and the model, by which a later analysis knows that it can reuse the chains.
    key: str = field(default="", repr=False)
    # For each K whose commonest mode is clearly less likely than another, the place of the mode that is shown.
    likelier: Mapping[int, int] = field(default_factory=dict)

    @classmethod
    def of(cls, runs: StructureRuns, rows: NDArray[np.intp], held_out: Choice) -> "Sampling":
        """Compare the chains. `held_out` is the held-out test's choice, passed in so that it is not computed again."""
        outline, comparison = Outline.of(runs.data), compare(runs, known={"held_out": held_out})
        places = {k: _first_likely(modes, runs.chains) for k, modes in comparison.modes.items()}
        likelier = {k: place for k, place in places.items() if place}
        return cls(runs.model, runs.chains, comparison, judge_convergence(runs), outline, rows, runs.key, likelier)

    def mode(self, k: int) -> Mode:
        """The mode that is shown: the commonest of those that are about as likely as the best."""
        return self.comparison.modes[k][self.likelier.get(k, 0)]

    def _q(self, k: int) -> NDArray[np.float64]:
        """The shown mode's Q, with each cluster in the column that it has in the shown mode of K − 1."""
        q = self.mode(k).q
        return q[:, match(q, self._q(k - 1))] if k >= min(self.likelier, default=k + 1) else q

    def mean(self, k: int, estimate: str) -> NDArray[np.float64] | None:
        """The mean of a field of `Chain`, such as "q_low" or "alpha", over the chains of the shown mode."""
        q = self._q(k)
        values = [getattr(chain.aligned(q), estimate) for chain in _chains_of(self.mode(k), self.chains)]
        return None if values[0] is None else np.mean(values, axis=0, dtype=np.float64)

    def fits(self) -> Mapping[int, Fit]:
        """Q and P are the shown mode's means, and the log-likelihood is the mean ln P(D) of all chains."""
        fits = {}
        for k, logliks in self.comparison.runs.logliks.items():
            settled = not any(chain.k == k and chain.name in self.convergence.drifting for chain in self.chains)
            q, p, mean = self._q(k), self.mean(k, "p"), self.comparison.replicates[k].mean
            assert p is not None
            fits[k] = Fit(q, p, mean, tuple(logliks), settled, self.model.burnin + self.model.steps, tuple(range(k)))
        return fits

    def intervals(self, n_samples: int) -> dict[int, tuple[NDArray[np.float64], NDArray[np.float64]]]:
        """The shown mode's mean credible intervals, with a row for each individual of the cohort."""

        def end(k: int, name: str) -> NDArray[np.float64]:
            values = np.full((n_samples, k), np.nan)
            values[self.rows] = self.mean(k, name)
            return values

        return {k: (end(k, "q_low"), end(k, "q_high")) for k in self.comparison.ks if k > 1}

    def labelled(self, samples: tuple[str, ...], labels: tuple[str, ...] | None) -> "Sampling":
        """The same chains with the cohort's new IDs and labels."""
        samples, labels = tuple(samples[row] for row in self.rows), labels and tuple(labels[row] for row in self.rows)
        again = compare(replace(self.comparison.runs, samples=samples, labels=labels))
        outline = replace(self.outline, samples=samples, labels=labels)
        return replace(self, comparison=replace(again, selection=self.comparison.selection), outline=outline)


def _chains_of(mode: Mode, chains: Sequence[Chain]) -> list[Chain]:
    names = {run.name for run in mode.runs}
    return [chain for chain in chains if chain.name in names]


def _first_likely(modes: Sequence[Mode], chains: Sequence[Chain]) -> int:
    """The place of the first mode whose steady chains are about as likely as any mode's, or 0 if all chains drift.

    Chains seldom leave a mode. So the number in a mode shows how easily it is reached, not how probable it is.
    """
    steady = [[chain for chain in _chains_of(mode, chains) if not chain.drifting] for mode in modes]
    if not any(steady):
        return 0
    median_logliks = np.array([np.median([chain.mean_loglik for chain in own]) if own else -np.inf for own in steady])
    tolerance = APART * np.sqrt(np.median([chain.variance_loglik for own in steady for chain in own]))
    return int(np.argmax(median_logliks >= median_logliks.max() - tolerance))
