"""What Explore is asked: its settings, as keys for the cache."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whichk.app.server.settings import FULL_DEPTH, LANDSCAPE, ExploreSettings
from whichk.core.data.genotypes import Genotypes
from whichk.core.options import Options
from whichk.core.simulation.draws import simulate
from whichk.core.simulation.landscape import simulate_landscape
from whichk.core.simulation.scenario import Scenario, make_scenario
from whichk.core.simulation.sequencing import call_genotypes, sequence
from whichk.core.simulation.settings import FLAWS, HISTORIES

FOLDS, CHAINS = Options.cv, Options.replicates
LENGTHS = (5000, 5000), (2500, 2500), (1000, 1000), (600, 400)  # the chains' burn-in and steps, longest first
USUAL_WORK, MOST_WORK = 1e10, 4e10  # the cost of all chains together, in about nanoseconds


class Sample(NamedTuple):
    """The settings that decide the genotypes. A landscape has SNPs, no flaws and no `tree`."""

    scenario: str
    f_root: float
    f_sub: float
    n_samples: int
    n_snps: int
    seed: int
    ploidy: int
    sizes: tuple[float, ...]
    mix: float
    markers: str
    linkage: float
    relatives: float
    missing: float
    depth: float = 0.0  # of the `shallow` individuals; 0 where the genotypes are known without sequencing
    likelihoods: bool = False  # whether the reads are kept as genotype likelihoods, and not called
    barrier: float = 1.0
    neighbours: float = 0.0
    sites: str = "even"

    def draw(self) -> Genotypes:
        size: dict[str, Any] = {
            "n_samples": self.n_samples,
            "n_snps": self.n_snps,
            "ploidy": self.ploidy,
            "seed": self.seed,
        }
        if self.is_a_landscape:
            land = simulate_landscape(sampling=self.sites, barrier=self.barrier, neighbours_fst=self.neighbours, **size)
            return replace(land.data, coordinates=land.coordinates)
        flaws = {name: getattr(self, name) for name in FLAWS}
        data = simulate(scenario=self.tree(), markers=self.markers, **size, **flaws)
        if not self.depth:
            return data
        data = sequence(data, self.depth, seed=self.seed, known=~self.shallow)
        return data if self.likelihoods else call_genotypes(data)

    @property
    def shallow(self) -> NDArray[np.bool_]:
        """A mask of the individuals sequenced at low depth: the last third of each group, or nobody."""
        sizes = self.tree().sizes(self.n_samples)
        return np.concatenate([np.arange(size) >= size - size // 3 for size in sizes]) & bool(self.depth)

    @property
    def can_be_sequenced(self) -> bool:
        return self.markers == "snps" and self.ploidy == 2 and not self.is_a_landscape

    def tree(self) -> Scenario:
        return make_scenario(self.scenario, f_root=self.f_root, f_sub=self.f_sub, sizes=self.sizes, mix=self.mix)

    @property
    def is_a_history(self) -> bool:
        """Whether the scenario is one of the three that give the same bars."""
        return self.scenario in HISTORIES

    @property
    def is_a_landscape(self) -> bool:
        return self.scenario == LANDSCAPE

    @property
    def has_drift_fit(self) -> bool:
        """Whether the page's last row is the drift fit, and not the scenario's own evidence."""
        return not (self.is_a_history or self.is_a_landscape)

    @property
    def arrangement(self) -> object:
        """The groups, or a landscape's sites. The bars of two samples line up if this is the same for both."""
        return (self.sites, self.sites == "patchy" and self.seed) if self.is_a_landscape else self.tree().groups

    @property
    def copies(self) -> int:
        """The number of allele copies in the sample. Every real gain in log-likelihood grows in proportion to it."""
        return self.ploidy * self.n_samples * self.n_snps

    @property
    def equal_sizes(self) -> bool:
        return len({group.weight for group in self.tree().groups}) == 1

    @property
    def flaws(self) -> tuple[str, ...]:
        return tuple(name for name in (*FLAWS, "depth") if getattr(self, name))

    @property
    def flawless(self) -> "Sample":
        return self._replace(linkage=0.0, relatives=0.0, missing=0.0, depth=0.0, likelihoods=False)

    @property
    def is_papers_scenario(self) -> bool:
        """Whether the paper's theory applies: nested populations of equal size, with SNPs and no flaws."""
        return self.scenario == "nested" and self.equal_sizes and self.markers == "snps" and not self.flaws


class Question(NamedTuple):
    """All of Explore's settings that affect a result: the sample, and how it is fitted."""

    sample: Sample
    kmax: int
    restarts: int
    start: str
    penalty: float
    model: str

    @classmethod
    def of(cls, settings: ExploreSettings) -> "Question":
        n_loci, linkage = (settings.l, settings.linkage) if settings.markers == "snps" else (settings.loci, 0.0)
        tree = settings.scenario, settings.f_root, settings.f_sub
        sample = Sample(
            *tree,
            settings.n,
            n_loci,
            settings.seed,
            settings.ploidy,
            settings.sizes,
            settings.mix,
            settings.markers,
            linkage,
            settings.relatives,
            settings.missing,
        )
        if sample.is_a_landscape:
            sample = sample.flawless._replace(
                n_snps=settings.l,
                markers="snps",
                barrier=settings.barrier,
                neighbours=settings.neighbours,
                sites=settings.sites,
            )
        if sample.can_be_sequenced and settings.depth < FULL_DEPTH:
            sample = sample._replace(depth=settings.depth, likelihoods=settings.reads == "likelihoods")
        return cls(sample, settings.kmax, settings.restarts, settings.start, settings.penalty, settings.model)

    @property
    def drift_key(self) -> tuple[Sample, str, float]:
        return self.sample, self.start, self.penalty

    @property
    def chain_length(self) -> tuple[int, int] | None:
        """The longest of `LENGTHS` that a class can wait for, or None if even the shortest is too long."""
        sample = self.sample
        cost_per_locus = 80 if sample.markers == "snps" else 400  # of its frequencies, in allele copies
        step_cost = (sample.copies + cost_per_locus * sample.n_snps) * self.kmax**2
        if step_cost * sum(LENGTHS[-1]) > MOST_WORK:
            return None
        return next((length for length in LENGTHS if step_cost * sum(length) <= USUAL_WORK), LENGTHS[-1])

    @property
    def is_sampled(self) -> bool:
        """Whether the final pass runs STRUCTURE's chains."""
        return self.model == "structure" and not self.sample.likelihoods and self.chain_length is not None

    def options(self, final: bool) -> Options:
        """A pass's options. Explore shows what the flaws do to a plain fit, so it sets nobody aside."""
        options = Options(model="admixture", kmax=self.kmax, seed=self.sample.seed, as_is=True, restarts=self.restarts)
        if final and self.is_sampled and self.chain_length:
            return replace(options, model="structure", burnin=self.chain_length[0], steps=self.chain_length[1])
        return options

    def key(self, final: bool) -> tuple[Sample, int, int, int]:
        """A pass's key in the cache: the sample, Kmax, restarts and folds.

        The quick pass has one start and no folds. STRUCTURE's chains have neither restarts nor folds.
        """
        if not final:
            return self.sample, self.kmax, 1, 0
        return (self.sample, self.kmax, 0, 0) if self.is_sampled else (self.sample, self.kmax, self.restarts, FOLDS)
