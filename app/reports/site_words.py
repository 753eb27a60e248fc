"""The sampling sites, the groups and the individuals in plain sentences."""

from collections.abc import Sequence

import numpy as np

from whichk.app.reports.markup import number, percent
from whichk.core import thresholds
from whichk.core.analysis import Analysis
from whichk.core.geography.breaks import Crossing, Geography
from whichk.core.wording import counted, joined, listed

ON_THE_LADDER = {"break": "a break", "distance": "distance explains it", "unknown": "break or distance is unclear"}
DOUBTS = {  # why a step can be called neither a break nor distance, by `Crossing.doubt`
    "gap": "too few pairs on one side are about as far apart as those across the boundary. Sites in the gap would help",
    "one site": "one side is a single site, whose own drift would look the same as a break",
    "few": "there are too few loci, or too few individuals with coordinates on one side",
    "noise": "the data fit both",
}


def headline(analysis: Analysis) -> list[str]:
    """Which steps up to the answer are breaks, and which distance explains. The ladder shows the undecided ones."""
    geography, answer = analysis.geography, analysis.answer
    if not (geography and answer):
        return []
    breaks, explained, unknown = (
        [k for k in geography.with_verdict(verdict) if k <= max(answer.k or 1, analysis.k)]
        for verdict in ("break", "distance", "unknown")
    )
    if explained and not breaks:
        rest = ", and no other step is shown to be a break" * bool(unknown)
        return [f"Distance explains {_steps(explained)}{rest}, so these clusters need not be separate populations."]
    if breaks:
        is_break = f"{_steps(breaks).replace('the', 'The', 1)} {'are breaks' if breaks[1:] else 'is a break'}"
        return [
            is_break
            + (f", and distance explains {_steps(explained)}." if explained else " that distance does not explain.")
        ]
    return [f"This sampling cannot tell whether distance explains {_steps(unknown)}."] if unknown else []


def _steps(ks: Sequence[int]) -> str:
    """Such as "the steps to K = 2 and 3"."""
    if len(ks) > 2 and ks[-1] - ks[0] == len(ks) - 1:
        return f"the steps to every K from {ks[0]} to {ks[-1]}"
    return f"the step{'s' * (len(ks) > 1)} to K = {joined(ks)}"


def verdicts_for_the_ladder(analysis: Analysis) -> dict[int, str]:
    """For each K whose step was judged, a few words on whether the step is a break or distance explains it."""
    return {step.k: ON_THE_LADDER[step.verdict] for step in analysis.geography.steps} if analysis.geography else {}


def on_step(step: Crossing, unit: str) -> str:
    """Why a step has its verdict, with the two values that its plot marks."""
    verdict = {"break": "is a break", "distance": "is explained by distance"}.get(step.verdict)
    undecided = f"could be a break or distance: {DOUBTS[step.doubt or 'noise']}"
    sentence = f"The step to K = {step.k} {verdict or undecided}."
    if not (contrast := step.contrast):
        return sentence
    across, at_most = (number(contrast.baseline + value, 3) for value in (contrast.across, contrast.at_most))
    if not contrast.distance:
        compared = f"Where the two clusters share a site, pairs across them have a genetic distance of {across}, and "
        compared += f"pairs inside one {at_most}"
    else:
        apart = f"{float(f'{contrast.distance:.2g}'):,.10g} {unit}"
        compared = (
            f"The nearest pairs across its boundary, {apart} apart on average, have a genetic distance of {across}. "
        )
        compared += f"Pairs as far apart on one side have at most {at_most}"
    return f"{sentence} {compared} (standard error of the difference: {number(contrast.error, 3)})."


def on_correlation(geography: Geography) -> str:
    """The sentence on the correlation of genetic with geographic distance inside the clusters."""
    if geography.correlation is None:
        return f"At K = {geography.k} no cluster has pairs at different distances, so there is no correlation to give."
    inside = f"Inside the clusters at K = {geography.k}" if geography.k > 1 else "Over all pairs"
    return f"{inside}, genetic and geographic distance correlate at {number(geography.correlation, 2)}."


def without_distances(analysis: Analysis) -> str:
    """The reason why a result with a map has no comparison of genetic and geographic distance."""
    coordinates = analysis.cohort.coordinates
    if analysis.geography or not coordinates:
        return ""
    if len(coordinates.sites()[0]) < 2:
        return "Everybody with coordinates is at one site, so there is no distance to compare."
    if not analysis.finished:
        return "The fit was stopped before genetic and geographic distance were compared."
    return "Genetic and geographic distance were not compared: that takes the genotypes, with two or more sites."


def on_groups(analysis: Analysis) -> list[str]:
    """The sentence on groups that differ by F_ST although their ancestry is alike, if there are any."""
    groups, labels = analysis.groups, analysis.cohort.labels
    if not (groups and labels):
        return []
    n_alike, differing = groups.finer_than(analysis.fits[analysis.k].q, labels)
    if not differing:
        return []
    first, second, fst = differing[0]
    if n_alike == 1:
        which = f"{first} and {second} have about the same ancestry, yet they differ (F_ST = {number(fst, 3)})"
    else:
        which = (
            f"of the {n_alike:,} pairs of groups with about the same ancestry, {len(differing):,} "
            f"differ{'s' * (len(differing) == 1)}, up to F_ST = {number(fst, 3)} between {first} and {second}"
        )
    return [f"The groups differ more finely than K = {analysis.k}: {which}. Labels can show what clustering cannot."]


def on_individuals(analysis: Analysis) -> list[str]:
    """The sentence on individuals who are far more heterozygous than their cluster, if there are any."""
    if not analysis.individuals:
        return []
    samples, outliers = analysis.cohort.samples, analysis.individuals.far_more_heterozygous(analysis.fits[analysis.k].q)
    names = [f"{samples[row]} ({percent(own)} against {percent(usual)})" for row, own, usual in outliers]
    kind = "possible hybrids or mixed samples" if outliers[1:] else "a possible hybrid or mixed sample"
    opening = f"Far more heterozygous than the median of their cluster at K = {analysis.k}, and so {kind}"
    return [f"{opening}: {listed(names, 8)}."] if outliers else []


def findings(analysis: Analysis) -> list[str]:
    """The sentences on sites, groups and individuals that the command prints after the headline."""
    correlation = [on_correlation(analysis.geography)] if analysis.geography else []
    return [*correlation, *on_groups(analysis), *on_individuals(analysis)]


def rarefied_copies(analysis: Analysis) -> str:
    """The number of gene copies to which allelic richness was rarefied. Empty if no group has two individuals."""
    low, high = analysis.groups.copies if analysis.groups else (0, 0)
    return f"{high} gene copies" + f" (down to {low} at loci with missing data)" * (low < high) if high else ""


def methods(analysis: Analysis) -> list[str]:
    """The methods paragraph's sentences on diversity, F_ST, the map and isolation by distance."""
    groups, geography, individuals, sentences = analysis.groups, analysis.geography, analysis.individuals, []
    if groups and np.isfinite(groups.he).any():
        measures = "observed and " * bool(np.isfinite(groups.ho).any()) + "unbiased expected heterozygosity"
        measures += " (Nei and Chesser 1983)" + ", F_IS" * bool(np.isfinite(groups.fis).any())
        richness = f" and allelic richness, rarefied to {copies}" if (copies := rarefied_copies(analysis)) else ""
        sentences.append(f"For each group we computed {measures}{richness}.")
        if groups.fst is not None:
            sentences.append(
                "Between groups we computed Hudson's F_ST as a ratio of sums over loci (Bhatia et al. 2013), with 95 % "
                f"intervals from a jackknife over {counted(groups.blocks, 'block')} of loci."
            )
    if individuals and on_individuals(analysis):
        sentences.append(
            f"Individuals whose heterozygosity was over {thresholds.HETEROZYGOUS:g} times their cluster's median, and "
            f"{thresholds.CRITICAL:g} robust standard deviations above it, were flagged but kept."
        )
    if coordinates := analysis.cohort.coordinates:
        outlines = " on the outlines of GSHHG (Wessel and Smith 1996)" * coordinates.degrees
        sentences.append(f"We mapped the mean ancestry at {counted(len(coordinates.sites()[0]), 'site')}{outlines}.")
    if geography and any(step.contrast for step in geography.steps):
        breaks = f"a break at K = {joined(geography.breaks)}" if geography.breaks else "no break"
        sentences.append(
            f"To tell breaks from isolation by distance, we compared, among {geography.n_samples:,} individuals, the "
            "genetic distance of the nearest pairs across each split with that of pairs at least as far apart, in the "
            "same direction, on one side of it, in loci that had not drawn the boundary. A break had to exceed it "
            f"{thresholds.BREAK:g}-fold and by {thresholds.CRITICAL:g} standard errors over loci and sites; we found "
            f"{breaks}."
        )
    return sentences
