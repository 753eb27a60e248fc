"""What finished runs say about K."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from importlib.metadata import version

from whichk.core.analysis.figure import FigureChoices
from whichk.core.analysis.shared import ResultMethods
from whichk.core.choose import Choice, Replicates, Selection, choose_k, gains, second_differences
from whichk.core.modes import Mode, find_modes
from whichk.core.runs import UNLABELLED, Puechmaille, Runs, puechmaille


@dataclass(frozen=True, eq=False)
class Comparison(ResultMethods):
    """The criteria's picks among finished runs, with each K's replicates and modes."""

    runs: Runs
    selection: Selection = field(repr=False)
    replicates: Mapping[int, Replicates] = field(repr=False)
    modes: Mapping[int, tuple[Mode, ...]] = field(repr=False)
    estimators: Puechmaille | None = field(repr=False)  # Puechmaille's estimators of K, where there are labels
    figure: FigureChoices = field(default_factory=FigureChoices, repr=False)
    version: str = ""  # of the whichk that made it; `load` fills it in for releases that stored it only in the summary

    @property
    def name(self) -> str:
        return self.runs.source.name

    @property
    def ks(self) -> list[int]:
        return sorted({*self.replicates, *(run.k for run in self.runs.runs)})

    @property
    def highest_mean(self) -> int | None:
        """Of a sampler's runs, the K with the highest mean ln P(D): Pritchard's own rule."""
        means = self.selection.loglik
        return max(means, key=means.__getitem__) if self.selection.sampled and len(means) > 1 else None

    def evanno_table(self) -> list[dict[str, float | None]]:
        """Structure Harvester's columns."""
        means = {k: each.mean for k, each in self.replicates.items()}
        columns = {
            "slope": gains(means),
            "bend": second_differences(means),
            "evanno": self.selection.choices["evanno"].values,
        }
        return [
            {"k": k, **each._asdict(), **{name: values.get(k) for name, values in columns.items()}}
            for k, each in self.replicates.items()
        ]


def compare(runs: Runs, *, known: Mapping[str, Choice] | None = None) -> Comparison:
    """What `whichk compare` does with the result of `read_runs`, or of `fit_structure`.

    The criteria whose choice is `known` are not applied again.
    """
    evidence, modes = runs.evidence, find_modes(runs)
    labelled = bool(modes and set(runs.labels or ()) - {UNLABELLED})
    runs = Runs(**{each.name: getattr(runs, each.name) for each in fields(Runs)})  # without a sampler's genotypes
    estimators = puechmaille(runs) if labelled else None
    selection = choose_k(evidence, known)
    return Comparison(runs, selection, evidence.replicates, modes, estimators, version=version("whichk"))
