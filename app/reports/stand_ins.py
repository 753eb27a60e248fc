"""While STRUCTURE's chains run, maximum-likelihood fits stand in for the Ks whose chains have not ended."""

from dataclasses import replace

from whichk.core.analysis import Analysis

BEFORE_CHAINS = "These bars are maximum-likelihood fits. STRUCTURE's chains are running, and replace them K by K."


def with_stand_ins(so_far: Analysis, preview: Analysis | None) -> tuple[Analysis, str]:
    """The analysis to show, and a note that says which of its Ks are of which method.

    `preview` is the maximum-likelihood analysis that came before the chains, if there was one.
    """
    if preview is None:
        return so_far, ""
    ks = [k for k in preview.fits if k not in so_far.fits]
    if not ks:
        return so_far, f"These bars are from STRUCTURE's chains, which have ended up to K = {max(so_far.fits)}."
    assert so_far.answer and so_far.lineage and preview.answer and preview.lineage
    steps = (*so_far.answer.ladder, *(step for step in preview.answer.ladder if step.k in ks))
    trees = {**so_far.lineage.trees, **{k: tree for k, tree in preview.lineage.trees.items() if k in ks}}
    shown = replace(
        so_far,
        fits={**so_far.fits, **{k: preview.fits[k] for k in ks}},
        fst={**so_far.fst, **{k: preview.fst[k] for k in ks}},
        answer=replace(so_far.answer, ladder=steps),
        lineage=replace(so_far.lineage, trees=trees),
    )
    if ks[0] <= 2:
        return shown, BEFORE_CHAINS
    return shown, (
        f"The bars up to K = {ks[0] - 1} are from STRUCTURE's chains. The others are maximum-likelihood fits, which "
        "the chains replace as they end."
    )
