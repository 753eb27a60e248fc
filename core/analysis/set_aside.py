"""Fitting the frequencies without relatives and linked regions, where those would take a cluster."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture.ascent import sparingly
from whichk.core.admixture.fit import fit_admixture
from whichk.core.admixture.one_k import fit_k, place
from whichk.core.admixture.results import Fit
from whichk.core.analysis.options import Options
from whichk.core.checks import check, outside_regions
from whichk.core.choose.answer import Answer, SetAside, find_answer
from whichk.core.choose.held_out import count_axes
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.loci import Loci
from whichk.core.runtime.remember import remembered


@dataclass(frozen=True, eq=False)
class Trimmed:
    """The part of some genotypes on which the frequencies are fitted."""

    whole: Genotypes
    rows: NDArray[np.bool_]
    loci: NDArray[np.bool_]
    record: SetAside

    def kept(self) -> Genotypes:
        return _part(self.whole, self.rows, self.loci)

    @remembered
    def _rest(self) -> tuple[Genotypes | None, Genotypes | None]:
        """The other individuals at the loci that are kept, and the other loci of those who are kept."""
        loci = self.whole.loci
        bare = replace(self.whole, loci=Loci(loci.index, loci.n_read, by_allele=loci.by_allele))
        others = None if self.rows.all() else _part(bare, ~self.rows, self.loci)
        return others, None if self.loci.all() else _part(bare, self.rows, ~self.loci)

    def complete(self, fits: Mapping[int, Fit]) -> dict[int, Fit]:
        """Place the other individuals on the fitted frequencies, and fit the other loci to the fitted ancestry."""
        whole, rows, (others, linked) = self.whole, self.rows, self._rest

        def completed(k: int) -> Fit:
            fit, q = fits[k], np.empty((whole.n_samples, k))
            q[rows] = fit.q
            if others:
                q[~rows] = place(others, {k: fit.p})[k].q
            if not linked:
                return replace(fit, q=q)
            columns, p = np.repeat(self.loci, np.diff(whole.loci.edges)), np.empty((k, whole.n_columns), fit.p.dtype)
            p[:, ~columns] = fit_k(linked, k, q=fit.q).p
            for cluster in range(k):
                p[cluster, columns] = fit.p[cluster]
            return replace(fit, q=q, p=p)

        return dict(zip(fits, sparingly(completed, list(fits), max(fits) * whole.n_columns), strict=True))


def _part(data: Genotypes, rows: NDArray[np.bool_], loci: NDArray[np.bool_]) -> Genotypes:
    return data.take(samples=None if rows.all() else rows, loci=None if loci.all() else loci)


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
