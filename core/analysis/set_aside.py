"""Fitting the frequencies without relatives and linked regions, where those would take a cluster."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture.fit import fit_admixture
from whichk.core.admixture.one_k import fit_k
from whichk.core.admixture.results import Fit
from whichk.core.analysis.options import Options
from whichk.core.checks import check, outside_regions
from whichk.core.choose.answer import Answer, SetAside, find_answer
from whichk.core.choose.held_out import count_axes
from whichk.core.data.genotypes import Genotypes
from whichk.core.runtime.scheduler import spread


@dataclass(frozen=True, eq=False)
class Trimmed:
    """The part of some genotypes on which the frequencies are fitted."""

    whole: Genotypes
    rows: NDArray[np.bool_]
    loci: NDArray[np.bool_]
    record: SetAside

    def kept(self) -> Genotypes:
        return self.whole.take(samples=self.rows, loci=self.loci)

    def complete(self, fits: Mapping[int, Fit]) -> dict[int, Fit]:
        """Place the other individuals on the fitted frequencies, and fit the other loci to the fitted ancestry."""
        whole, rows, columns = self.whole, self.rows, np.repeat(self.loci, np.diff(self.whole.loci.edges))
        others = None if rows.all() else whole.take(samples=~rows, loci=self.loci)
        linked = None if columns.all() else whole.take(samples=rows, loci=~self.loci)

        def completed(k: int) -> Fit:
            fit, q, p = fits[k], np.empty((whole.n_samples, k)), np.empty((k, whole.n_columns))
            q[rows], p[:, columns] = fit.q, fit.p
            if others:
                q[~rows] = fit_k(others, k, p=fit.p).q
            if linked:
                p[:, ~columns] = fit_k(linked, k, q=fit.q).p
            return replace(fit, q=q, p=p)

        return dict(zip(fits, spread(completed, fits, stage="Placing everybody"), strict=True))


def trim(data: Genotypes, options: Options, kmax: int) -> Trimmed | None:
    """None unless a plain fit up to the answer spends a cluster on relatives or on a linked region.

    Then both go, since a cluster that is freed of one would be taken by the other. Several regions can also lead a
    cluster astray together, with none to blame: then they go if that mends every step.
    """
    checks, axes = check(data), count_axes(data)
    top = min(axes.k or 1, kmax)
    if options.as_is or top < 2 or not (checks.set_aside or checks.regions):
        return None
    if (options.kmax or top) > data.n_samples - len(checks.set_aside):  # too few would be left to fit
        return None

    def fitted(part: Genotypes) -> Mapping[int, Fit]:
        return fit_admixture(part, kmax=top, restarts=options.restarts, seed=options.seed)

    def judged(fits: Mapping[int, Fit]) -> Answer:
        return find_answer(fits, {k: np.zeros((k, k)) for k in fits}, axes, checks, data.samples, None)

    plain = judged(fitted(data))
    step = plain.taken or next((step for step in plain.ladder if checks.regions and step.verdict == "unclear"), None)
    if step is None:
        return None
    rows, loci = ~np.isin(np.arange(data.n_samples), checks.set_aside), outside_regions(data)
    names = tuple(data.samples[row] for row in checks.set_aside)
    trimmed = Trimmed(data, rows, loci, SetAside(names, int((~loci).sum()), step.k, step.verdict))
    if plain.taken or all(
        each.verdict == "repeats" for each in judged(trimmed.complete(fitted(trimmed.kept()))).ladder
    ):
        return trimmed
    return None
