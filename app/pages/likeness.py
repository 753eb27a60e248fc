"""The link from an analysis to Explore, at settings like its data's."""

from urllib.parse import urlencode

import numpy as np

from whichk.app.reports.analysis import Likeness
from whichk.app.server.limits import L_RANGE, N_RANGE
from whichk.core import theory
from whichk.core.analysis import Analysis


def likeness(analysis: Analysis) -> Likeness | None:
    """The estimated drifts, N and L, each brought within its slider's range. None without three real clusters."""
    cohort, tree, answer = analysis.cohort, analysis.hierarchy, analysis.answer
    if tree is None or (answer and any(step.verdict != "repeats" for step in answer.ladder[:2])):
        return None
    estimates = (tree.f_root, tree.f_sub, cohort.n_samples, cohort.n_snps)
    ranges = (theory.F_ROOT_RANGE, theory.F_SUB_RANGE, N_RANGE, L_RANGE)
    f_root, f_sub, n, n_snps = reached = tuple(np.clip(x, *span) for x, span in zip(estimates, ranges, strict=True))
    values = {"f_root": f"{f_root:.3g}", "f_sub": f"{f_sub:.3g}", "n": n, "l": n_snps, "ploidy": cohort.ploidy}
    said = f"F_root = {f_root:.3g}, F_sub = {f_sub:.3g}, N = {n:,}, L = {n_snps:,}"
    nearest = "" if reached == estimates else " (the nearest that the sliders reach)"
    return Likeness(f"?{urlencode({'page': 'explore'} | values)}", f"{said}{nearest}, in three equal groups")
