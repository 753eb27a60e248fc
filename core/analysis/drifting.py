"""The drift stage: the factorisation of genotypes, begun from the clusters' tree, on what the checks keep."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whichk.core.analysis.fitting import axes_for, fit_all
from whichk.core.analysis.judging import judge
from whichk.core.analysis.lineage import Lineage, with_f3
from whichk.core.analysis.plan import make_plan
from whichk.core.analysis.result import Analysis
from whichk.core.answer.answer import Answer
from whichk.core.answer.count import Count, examine
from whichk.core.answer.ladder import Floats
from whichk.core.data.genotypes import Genotypes
from whichk.core.data.spectrum import Spectrum, spectrum
from whichk.core.drift import DriftFit
from whichk.core.drift.cluster_start import ClusterStart
from whichk.core.drift.fit import MAX_LEAVES, check_options
from whichk.core.drift.kept_part import fit_kept_part
from whichk.core.drift.mixing import CLOSE
from whichk.core.options import Options
from whichk.core.runtime.scheduler import working
from whichk.core.tree import Kept, Tree, cluster_tree, keep
from whichk.core.tree.estimate import recentred_shares


def drift_of(analysis: Analysis, kept: Kept, plain_axes: Spectrum) -> DriftFit:
    """The drift fit that goes with an analysis's bars, its tree and its f₃ tests. `plain_axes` is of all the data."""
    assert analysis.answer and analysis.lineage
    k = min(_leaves(analysis.answer), MAX_LEAVES, max(analysis.fits))
    return _from_tree(kept, analysis.fits[k].q, analysis.trees.get(k), analysis.lineage, axes=plain_axes)


def drift_alone(data: Genotypes, *, start: str = "tree", max_leaves: int = 8, **options: Any) -> DriftFit:
    """What `whichk drift` does with genotypes. The keywords are those of `fit_drift`.

    Only the stages that the start needs are run, and the clusters are ADMIXTURE's for any kind of locus.
    """
    options |= {"start": start, "max_leaves": max_leaves}
    check_options(**options)
    with working():
        examination = examine(data)
        kept, lineage = keep(data, examination), Lineage(loci=examination.outside_regions)
        if start != "tree" or (k := min(_leaves(examination.count), max_leaves)) == 1:
            return _on_kept(kept, lineage, **options)
        plan = make_plan(data, examination, Options(model="admixture", kmax=k, cv=0))
        plain_axes = spectrum(data)
        judged = judge(plan, examination, fit_all(plan, axes_for(plan, plain_axes)))
        q = judged.fits[plan.kmax].q
        tree, lineage = cluster_tree(kept, q, resamples=0), with_f3(lineage, kept, q, judged.answer)
        return _from_tree(kept, q, tree if isinstance(tree, Tree) else None, lineage, axes=plain_axes, **options)


def with_confirmed(fit: DriftFit | None, lineage: Lineage, labels: Sequence[str] | None) -> DriftFit | None:
    """The fit after the f₃ tests have been made again, for other labels."""
    return replace(fit, admixed=_admixed(lineage, labels)) if fit and fit.clades is not None else fit


def _leaves(answer: Answer | Count) -> int:
    """The headline's K. The clusters of a gradient are no populations, so they give no leaves."""
    return 1 if answer.shape == "gradient" else answer.main_k or answer.k or 1


def _on_kept(kept: Kept, lineage: Lineage, **options: Any) -> DriftFit:
    data = kept.markers.data
    loci = np.ones(data.n_snps, bool) if lineage.loci is None else lineage.loci
    return fit_kept_part(data, np.isin(np.arange(data.n_samples), kept.rows), loci, **options)


def _from_tree(kept: Kept, q: Floats, tree: Tree | None, lineage: Lineage, **options: Any) -> DriftFit:
    """Two clusters can be joined in only one way. Where more have no `tree`, the fit finds its own start."""
    k = q.shape[1]
    if tree:
        clades = [node.clusters for node in tree.root.walk()]
    elif k == 2 and kept.can_resample and np.bincount(q[kept.rows].argmax(1), minlength=k).min() > 1:
        clades = [(0, 1), (0,), (1,)]
    else:
        return _on_kept(kept, lineage, **options)
    start = ClusterStart(_shares(kept, q), np.array([np.isin(range(k), clade) for clade in clades]))
    fit = _on_kept(kept, lineage, **options | {"start": start})
    return replace(fit, admixed=_admixed(lineage, kept.markers.data.labels), fits_tree=not tree or tree.misfit.fits)


def _shares(kept: Kept, q: Floats) -> Floats:
    """Q without the noise in its kept rows, which would lengthen the leaves' branches.

    With few loci a true mixture is within noise of a cluster too, so no share moves by more than `CLOSE`.
    """
    cleaned, step = recentred_shares(kept, q).clip(0), np.zeros(q.shape)
    step[kept.rows] = cleaned / cleaned.sum(1, keepdims=True) - q[kept.rows]
    return q + step * CLOSE / np.maximum(abs(step).max(1, keepdims=True), CLOSE)


def _admixed(lineage: Lineage, labels: Sequence[str] | None) -> NDArray[np.bool_] | None:
    """N flags for the members of the groups, or of the alike sets, that f₃ shows to be mixtures."""
    confirmed = {test.group for test in lineage.f3 or () if test.confirmed}
    return np.array([each in confirmed for each in lineage.sets or labels or ()]) if confirmed else None
