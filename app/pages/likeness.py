""" "Simulate data like mine": a link to Explore, with settings that resemble an analysis's data."""

from typing import Any
from urllib.parse import urlencode

import numpy as np

from whichk.app.reports.analysis import Likeness
from whichk.app.reports.markup import percent
from whichk.core.analysis import Analysis
from whichk.core.simulation.settings import MICROSATELLITE_SLIDER, NUMBERS
from whichk.core.wording import counted, joined

LINKED = 0.8  # the linkage for data with any linked regions; at this value the checks find some in a simulation too
CLOSE = 2  # relatives up to this degree are simulated as siblings
LARGEST = 1000  # the largest relative group size that a link accepts


def likeness(analysis: Analysis) -> Likeness | None:
    """The link with the data's drifts, sizes, markers and flaws, each limited to its slider's range.

    None unless the fit at K = 3 has three real clusters.
    """
    cohort, answer, multiallelic = analysis.cohort, analysis.answer, analysis.cohort.loci.by_allele
    if (tree := _tree(analysis)) is None or (answer and any(step.verdict != "repeats" for step in answer.ladder[:2])):
        return None
    sisters, f_root, f_sub = tree
    counts = np.bincount(analysis.fits[3].q.argmax(1), minlength=3)[[3 - sum(sisters), *sisters]].tolist()
    if not all(counts):
        return None
    estimates = {"f_root": f_root, "f_sub": f_sub, "n_samples": cohort.n_samples, "n_snps": cohort.n_snps}
    estimates |= _flaws(analysis)
    sliders: dict[str, Any] = {name: spec.slider for name, spec in NUMBERS.items()}
    sliders |= {"n_snps": MICROSATELLITE_SLIDER} if multiallelic else {}
    clamped = {name: min(max(value, sliders[name][0]), sliders[name][1]) for name, value in estimates.items()}

    n, n_loci = clamped["n_samples"], clamped["n_snps"]
    link = {"page": "explore", "f_root": f"{clamped['f_root']:.3g}", "f_sub": f"{clamped['f_sub']:.3g}"}
    link |= {"n": str(n), "l": str(n_loci), "ploidy": str(min(cohort.ploidy, 2))}
    if len(set(counts)) > 1:
        link["sizes"] = ",".join(f"{max(count * min(1, LARGEST / max(counts)), 0.01):.4g}" for count in counts)
    link |= {name: f"{clamped[name]:g}" for name in ("linkage", "relatives", "missing") if clamped[name]}
    link |= {"markers": "microsatellites"} if multiallelic else {}
    link |= {"model": "structure"} if analysis.sampling else {}

    description = f"F_root = {link['f_root']}, F_sub = {link['f_sub']}, N = {n:,}, L = {n_loci:,}"
    description += " microsatellites" * multiallelic
    groups = f"groups of {' : '.join(f'{count:,}' for count in counts)}" if "sizes" in link else "three equal groups"
    regions = len(analysis.checks.regions) if analysis.checks else 0
    words = {
        "linkage": f"linkage in place of {counted(regions, 'linked region')}",
        "relatives": f"{percent(clamped['relatives'])} relatives",
        "missing": f"{percent(clamped['missing'])} of the calls missing",
    }
    flaws = joined(named) if (named := [text for name, text in words.items() if name in link]) else ""
    nearest = "" if clamped == estimates else " (the nearest that the sliders reach)"
    return Likeness(f"?{urlencode(link, safe=',')}", f"{description}, in {groups}{flaws and ', with '}{flaws}{nearest}")


def _tree(analysis: Analysis) -> tuple[tuple[int, int], float, float] | None:
    """The two sister clusters' columns at K = 3, and then F_root and F_sub. None if they cannot be estimated."""
    if tree := analysis.hierarchy:
        return tree.sisters, tree.f_root, tree.f_sub
    if not analysis.cohort.loci.by_allele or 3 not in analysis.fst:
        return None
    fst = analysis.fst[3]
    a, b = min(((0, 1), (0, 2), (1, 2)), key=fst.__getitem__)
    f_sub, f_out = float(fst[a, b]), float(fst[3 - a - b, [a, b]].mean())
    return (a, b), (f_out - f_sub) / (1 - f_sub), f_sub


def _flaws(analysis: Analysis) -> dict[str, float]:
    """The data's linkage, relatives and missing calls, as values of Explore's sliders."""
    cohort, checks = analysis.cohort, analysis.checks
    close = (
        {row for pair in checks.pairs if pair.degree <= CLOSE for row in (pair.first, pair.second)} if checks else ()
    )
    return {
        "linkage": LINKED if checks and checks.regions and not cohort.loci.by_allele else 0.0,
        "relatives": round(len(close) / cohort.n_samples, 2),
        "missing": round(cohort.missing or 0.0, 2),
    }
