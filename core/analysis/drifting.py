"""The drift stage: the drift factorisation, started from the clusters' tree, without relatives and linked regions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whichk.core.analysis.fitting import fit_all, spectrum_for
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


def drift_of(analysis: Analysis, tree_data: Kept, whole_spectrum: Spectrum) -> DriftFit:
    """The drift fit that goes with an analysis's ancestry, its tree and its f₃ tests."""
    assert analysis.answer and analysis.lineage
    k = min(_n_leaves(analysis.answer), MAX_LEAVES, max(analysis.fits))
    return _from_tree(tree_data, analysis.fits[k].q, analysis.trees.get(k), analysis.lineage, axes=whole_spectrum)


def drift_alone(data: Genotypes, *, start: str = "tree", max_leaves: int = 8, **options: Any) -> DriftFit:
    """What `whichk drift` does with genotypes. The keywords are those of `fit_drift`.

    Only the stages that the start needs are run, and the clusters are ADMIXTURE's for any kind of locus.
    """
    options |= {"start": start, "max_leaves": max_leaves}
    check_options(**options)
    with working():
        examination = examine(data)
        tree_data, lineage = keep(data, examination), Lineage(loci=examination.outside_regions)
        if start != "tree" or (k := min(_n_leaves(examination.count), max_leaves)) == 1:
            return _fit_without_set_aside(tree_data, lineage, **options)
        plan = make_plan(data, examination, Options(model="admixture", kmax=k, cv=0))
        whole_spectrum = spectrum(data)
        judged = judge(plan, examination, fit_all(plan, spectrum_for(plan, whole_spectrum)))
        q = judged.fits[plan.kmax].q
        tree, lineage = cluster_tree(tree_data, q, resamples=0), with_f3(lineage, tree_data, q, judged.answer)
        return _from_tree(
            tree_data, q, tree if isinstance(tree, Tree) else None, lineage, axes=whole_spectrum, **options
        )


def with_admixed_groups(fit: DriftFit | None, lineage: Lineage, labels: Sequence[str] | None) -> DriftFit | None:
    """The drift fit with its admixed individuals updated, after the f₃ tests were repeated for other labels."""
    return replace(fit, admixed=_admixed(lineage, labels)) if fit and fit.clades is not None else fit


def _n_leaves(answer: Answer | Count) -> int:
    """The tree's leaves, which is the headline's K. A gradient's clusters are no populations, so it has one leaf."""
    return 1 if answer.shape == "gradient" else answer.main_k or answer.k or 1


def _fit_without_set_aside(tree_data: Kept, lineage: Lineage, **options: Any) -> DriftFit:
    """Fit drift to the individuals and loci that the checks keep. `options` are those of `fit_drift`."""
    data = tree_data.markers.data
    loci = np.ones(data.n_snps, bool) if lineage.loci is None else lineage.loci
    return fit_kept_part(data, np.isin(np.arange(data.n_samples), tree_data.rows), loci, **options)


def _from_tree(tree_data: Kept, q: Floats, tree: Tree | None, lineage: Lineage, **options: Any) -> DriftFit:
    """Fit drift, starting from the ancestry `q` (N × K) and its clusters' tree.

    Two clusters need no `tree`, since they can be joined in only one way. Where more have none, the fit finds its own
    start.
    """
    k = q.shape[1]
    if tree:
        clades = [node.clusters for node in tree.root.walk()]
    elif k == 2 and tree_data.can_resample and np.bincount(q[tree_data.rows].argmax(1), minlength=k).min() > 1:
        clades = [(0, 1), (0,), (1,)]
    else:
        return _fit_without_set_aside(tree_data, lineage, **options)
    start = ClusterStart(_denoised_ancestry(tree_data, q), np.array([np.isin(range(k), clade) for clade in clades]))
    fit = _fit_without_set_aside(tree_data, lineage, **options | {"start": start})
    return replace(
        fit, admixed=_admixed(lineage, tree_data.markers.data.labels), fits_tree=not tree or tree.misfit.fits
    )


def _denoised_ancestry(tree_data: Kept, q: Floats) -> Floats:
    """Q (N × K) without the estimation noise that would lengthen the leaves' branches.

    With few loci a true mixture is also within noise of a cluster, so no proportion moves by more than `CLOSE`.
    """
    cleaned, step = recentred_shares(tree_data, q).clip(0), np.zeros(q.shape)
    step[tree_data.rows] = cleaned / cleaned.sum(1, keepdims=True) - q[tree_data.rows]
    return q + step * CLOSE / np.maximum(abs(step).max(1, keepdims=True), CLOSE)


def _admixed(lineage: Lineage, labels: Sequence[str] | None) -> NDArray[np.bool_] | None:
    """A mask of the individuals whose group, or set of similar individuals, f₃ shows to be admixed; else None."""
    confirmed = {test.group for test in lineage.f3 or () if test.confirmed}
    return np.array([each in confirmed for each in lineage.sets or labels or ()]) if confirmed else None
