"""Every criterion applied to one set of fits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from whichk.core.choose.criteria import CRITERIA, Choice, Evidence


@dataclass(frozen=True)
class Selection:
    """Each criterion's choice of K, by the criterion's name."""

    loglik: Mapping[int, float]  # each K's log-likelihood: an optimiser's best, or a sampler's mean
    choices: Mapping[str, Choice]
    sampled: bool = False  # whether the runs are a sampler's replicates

    @property
    def picks(self) -> dict[str, int | None]:
        return {name: choice.pick for name, choice in self.choices.items()}

    @property
    def delta_k_name(self) -> str:
        """The one criterion that "ΔK" means: Evanno's for a sampler's runs, and the paper's for an optimiser's."""
        return "evanno" if self.sampled else "delta"

    @property
    def delta_k(self) -> Choice:
        """The choice of the criterion `delta_k_name`. If it has no pick, the other ΔK is not used in its place."""
        return self.choices[self.delta_k_name]

    def title(self, name: str) -> str:
        return "Unnormalised Δ(K) of the best runs" if name == "delta" and self.sampled else CRITERIA[name].title

    def table(self, ks: Sequence[int]) -> list[dict[str, float | None]]:
        """One row per K: `k`, `loglik`, and each criterion's value or None."""
        return [
            {"k": k, "loglik": self.loglik.get(k)} | {name: c.values.get(k) for name, c in self.choices.items()}
            for k in ks
        ]


class HasEvidence(Protocol):
    @property
    def evidence(self) -> Evidence: ...


def choose_k(fits: HasEvidence | Evidence, known: Mapping[str, Choice] | None = None) -> Selection:
    """Apply every criterion to the result of `fit_admixture` or of `read_runs`. Choices in `known` are reused."""
    evidence = fits if isinstance(fits, Evidence) else fits.evidence
    loglik = {k: each.mean for k, each in evidence.replicates.items()} if evidence.sampled else evidence.best
    choices = {name: (known or {}).get(name) or each.rule(evidence) for name, each in CRITERIA.items()}
    return Selection(loglik, choices, evidence.sampled)
