"""While STRUCTURE's chains run, maximum-likelihood fits stand in for the Ks whose chains have not ended."""

from dataclasses import replace

from whichk.core.analysis.result import Analysis


def with_stand_ins(so_far: Analysis, preview: Analysis | None) -> Analysis:
    """The unfinished analysis, with the preview's fit at each K that it lacks. `stand_ins` lists those Ks.

    `preview` is the maximum-likelihood analysis that came before the chains, if there was one. Its log-likelihoods are
    left out of the criteria's table, since they cannot be compared with the chains' ln P(D).
    """
    if preview is None or not (ks := tuple(k for k in preview.fits if k not in so_far.fits)):
        return so_far
    assert so_far.answer and so_far.lineage and preview.answer and preview.lineage
    steps = (*so_far.answer.ladder, *(step for step in preview.answer.ladder if step.k in ks))
    trees = {**so_far.lineage.trees, **{k: tree for k, tree in preview.lineage.trees.items() if k in ks}}
    return replace(
        so_far,
        fits={**so_far.fits, **{k: preview.fits[k] for k in ks}},
        fst={**so_far.fst, **{k: preview.fst[k] for k in ks}},
        answer=replace(so_far.answer, ladder=steps),
        lineage=replace(so_far.lineage, trees=trees),
        stand_ins=ks,
    )
