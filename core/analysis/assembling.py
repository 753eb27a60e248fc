"""How a stage's findings go into the growing `Analysis`. Both models' stages use these."""

from dataclasses import replace

from whichk.core.analysis import lineage
from whichk.core.analysis.drifting import with_confirmed
from whichk.core.analysis.judging import Judged
from whichk.core.analysis.plan import Plan
from whichk.core.analysis.result import Analysis
from whichk.core.choose import Selection
from whichk.core.choose.populations import hierarchy
from whichk.core.data.genotypes import Genotypes
from whichk.core.tree import Kept, keep_without


def with_fits(analysis: Analysis, judged: Judged) -> Analysis:
    selection = replace(analysis.selection, loglik={k: fit.loglik for k, fit in judged.fits.items()})
    return replace(analysis, fits=judged.fits, fst=judged.fst, answer=judged.answer, selection=selection)


def with_criteria(analysis: Analysis, selection: Selection, plan: Plan, judged: Judged) -> Analysis:
    """With the criteria's picks, and with K = 3 read as the paper's tree, which explains ΔK's pick."""
    three = judged.part_fits.get(3)
    return replace(analysis, selection=selection, hierarchy=hierarchy(plan.part, three.q, three.p) if three else None)


def kept_for_tree(analysis: Analysis, data: Genotypes) -> Kept:
    """The data for the tree and f₃. They always lack relatives and linked regions, even where the fit has them."""
    assert analysis.checks and analysis.lineage
    return keep_without(data, analysis.checks.set_aside, analysis.lineage.loci)


def with_trees(analysis: Analysis, kept: Kept) -> Analysis:
    assert analysis.answer and analysis.lineage
    grown = lineage.with_trees(analysis.lineage, kept, analysis.fits, analysis.answer, analysis.options.seed)
    answer = lineage.read_ladder(analysis.answer, grown.trees, analysis.fits, analysis.fst, kept.markers.data)
    return replace(analysis, lineage=grown, answer=answer)


def with_f3(analysis: Analysis, kept: Kept) -> Analysis:
    assert analysis.answer and analysis.lineage
    tested = lineage.with_f3(analysis.lineage, kept, analysis.fits[analysis.k].q, analysis.answer)
    return replace(analysis, lineage=tested, drift=with_confirmed(analysis.drift, tested, analysis.cohort.labels))
