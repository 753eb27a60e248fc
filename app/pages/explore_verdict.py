"""Explore's verdict in plain words. Every clause is read off the fit or the settings."""

import math

from whichk.app.pages.explore_result import Answer, Sample
from whichk.core import theory
from whichk.core.diagnosis import listed, merged_groups


def headline(answer: Answer) -> str:
    ancestry, kmax = answer.ancestry, answer.question.kmax
    true_k, picks = ancestry.true_k, ancestry.selection.picks
    pick = picks["delta"]
    assert pick is not None
    opening = f"True K = {true_k}. ΔK picks K = {pick}"
    if pick == true_k:
        return f"{opening}, which is right."
    if true_k == 1:
        return f"{opening}: it can never say 1."
    if pick > true_k:
        return f"{opening}: more clusters than there are populations."
    if picks["tracy_widom"] == picks["aic"] == 1:
        return f"{opening}, from a sample that shows no structure."
    sets = merged_groups(ancestry.q[pick], ancestry.true_q, ancestry.labels)
    pure = [[name.removeprefix("Pop ") for name in names if name != "Admixed"] for names in sets]
    if merged := [listed(names) for names in pure if len(names) > 1]:
        return f"{opening}: it merges populations {', and '.join(merged)}."
    return f"{opening}: too few." if true_k < kmax else f"{opening}: too few, and it cannot pick Kmax."


def explanation(answer: Answer) -> str:
    picks, sample = answer.ancestry.selection.picks, answer.question.sample
    second = picks["eigen_gap"]
    opinion = f"The eigen-gap {'also ' * (second == picks['delta'])}picks {second}." if second else ""
    if answer.ancestry.true_k == answer.question.kmax:
        return f"ΔK never picks Kmax, so raise Kmax to give it a chance. {opinion}"
    return f"{_boundary(sample, picks['delta']) if sample.is_the_papers else _setting(sample)} {opinion}"


def _boundary(sample: Sample, pick: int | None) -> str:
    ratio, exact = sample.f_root / sample.f_sub, float(theory.exact_boundary(sample.f_sub)[0])
    finite = float(theory.finite_boundary(sample.f_sub, sample.n_samples, sample.n_snps, sample.ploidy)[0])
    shown = f"{ratio:.2f}" if ratio >= 0.095 else f"{ratio:.2g}"
    place = f"F_root/F_sub = {shown} is {'above' if ratio > exact else 'below'} the boundary, {exact:.2f}"
    if ratio > exact:
        ending = "so more data would not help" if pick == 2 else "so with more data ΔK would pick 2"
    elif pick == 3:
        ending = "so with more data ΔK would stay right"
    elif math.isnan(finite):
        ending = "but the sisters are too alike for a sample this small"
    elif ratio > finite:
        ending = f"but a sample this small moves it to about {finite:.2f}"
    else:
        ending = "so this pick is chance, and more data would cure it"
    return f"{place}, {ending}."


def _setting(sample: Sample) -> str:
    if sample.scenario == "one":
        return "With one population there is only noise to fit."
    if not sample.equal_sizes:
        sizes = listed(sample.tree().sizes(sample.n_samples))
        return f"The groups hold {sizes} individuals; the paper's boundary assumes equal sizes."
    return {
        "admixed": "The admixed group needs no cluster of its own; the paper's boundary assumes no admixture.",
        "four": "Two pairs of sisters; the paper's boundary is for three populations.",
        "star": "In a star no two populations are closer than the rest, so no merger is cheap.",
    }[sample.scenario]
