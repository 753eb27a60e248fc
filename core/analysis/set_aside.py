"""Fitting the frequencies without relatives and linked regions, where those would take a cluster."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from whichk.core.admixture.ascent import map_within_memory
from whichk.core.admixture.one_k import fit_k, place
from whichk.core.admixture.results import Fit
from whichk.core.answer.answer import SetAside
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.loci import Loci
from whichk.core.runtime.remember import remembered


@dataclass(frozen=True, eq=False)
class Trimmed:
    """The part of some genotypes on which the frequencies are fitted."""

    whole: Genotypes
    rows: NDArray[np.bool_]  # N: the individuals who are fitted
    loci: NDArray[np.bool_]  # L: the loci that are fitted
    record: SetAside

    @remembered
    def part(self) -> Genotypes:
        """The genotypes of `rows` at `loci`."""
        return _part(self.whole, self.rows, self.loci)

    @remembered
    def _rest(self) -> tuple[Genotypes | None, Genotypes | None]:
        """The individuals who are set aside, at the fitted loci; and the fitted individuals, at the loci set aside."""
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

        return dict(zip(fits, map_within_memory(completed, list(fits), max(fits) * whole.n_columns), strict=True))


def _part(data: Genotypes, rows: NDArray[np.bool_], loci: NDArray[np.bool_]) -> Genotypes:
    return data.take(samples=None if rows.all() else rows, loci=None if loci.all() else loci)
