"""Functions that add a stage's findings to the growing `Analysis`. Each returns a new one, and both models use them."""

from dataclasses import replace

from whichk.core.analysis import lineage
from whichk.core.analysis.drifting import with_admixed_groups
from whichk.core.analysis.judging import Judged
from whichk.core.analysis.plan import Plan
from whichk.core.analysis.result import Analysis
from whichk.core.choose import Selection
from whichk.core.choose.populations import hierarchy
from whichk.core.data.genotypes import Genotypes
from whichk.core.tree import Kept, keep_without


def with_fits(analysis: Analysis, judged: Judged) -> Analysis:
    """The analysis with the fits so far, their log-likelihoods and F_ST, and the verdicts on their clusters."""
    selection = replace(analysis.selection, loglik={k: fit.loglik for k, fit in judged.fits.items()})
    return replace(analysis, fits=judged.fits, fst=judged.fst, answer=judged.answer, selection=selection)


def with_criteria(analysis: Analysis, selection: Selection, plan: Plan, judged: Judged) -> Analysis:
    """The analysis with the criteria's picks, and with K = 3 read as the paper's tree, which explains ΔK's pick."""
    three = judged.part_fits.get(3)
    return replace(analysis, selection=selection, hierarchy=hierarchy(plan.part, three.q, three.p) if three else None)


def data_for_tree(analysis: Analysis, data: Genotypes) -> Kept:
    """The data for the tree and f₃. They always lack relatives and linked regions, even where the fit has them."""
    assert analysis.checks and analysis.lineage
    return keep_without(data, analysis.checks.set_aside, analysis.lineage.loci)


def with_trees(analysis: Analysis, tree_data: Kept) -> Analysis:
    """The analysis with a tree for each newly fitted K, and with the ladder's splits corrected by those trees."""
    assert analysis.answer and analysis.lineage
    extended = lineage.with_trees(analysis.lineage, tree_data, analysis.fits, analysis.answer, analysis.options.seed)
    answer = lineage.ladder_by_trees(
        analysis.answer, extended.trees, analysis.fits, analysis.fst, tree_data.markers.data
    )
    return replace(analysis, lineage=extended, answer=answer)


def with_f3(analysis: Analysis, tree_data: Kept) -> Analysis:
    """The analysis with each group's f₃ test of admixture, whose results the drift fit also gets."""
    assert analysis.answer and analysis.lineage
    tested = lineage.with_f3(analysis.lineage, tree_data, analysis.fits[analysis.k].q, analysis.answer)
    return replace(analysis, lineage=tested, drift=with_admixed_groups(analysis.drift, tested, analysis.cohort.labels))
