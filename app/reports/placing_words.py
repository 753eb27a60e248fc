"""Projections, supervised fits, nested fits and intervals, in plain sentences."""

from collections import Counter

import numpy as np

from whichk.app.figures import clusters
from whichk.app.reports.kind_words import calls_of
from whichk.core.analysis import Analysis, Placement
from whichk.core.analysis.diagnosis import group_means
from whichk.core.analysis.matching import Matching
from whichk.core.runs import UNLABELLED
from whichk.core.wording import counted, groups_listed, joined, listed

MAINLY = 0.8  # an individual or group with this ancestry proportion is "mainly of" a cluster
FEW_CALLS = 1000  # an individual with fewer calls gets a warning, if the best-called has four times as many
MOST_NAMED = 4  # the most clusters that a headline names


def nesting(result: Analysis | Placement) -> str:
    """The sentence that says which part of the sample a nested fit covers. Empty for a fit of the whole sample."""
    if not (subset := result.nested):
        return ""
    return (
        f"Nested in {result.name}: this is a fit of {subset.part} alone, {subset.n_samples:,} of its "
        f"{subset.n_whole:,} individuals."
    )


def on_intervals(result: Analysis | Placement) -> str:
    """The sentence that says what kind of intervals the result has. Empty if it has none."""
    if not result.intervals:
        return ""
    if isinstance(result, Analysis) and result.sampling:
        unused = ", which take the place of a bootstrap" if result.options.bootstrap else ""
        lacking = " The maximum-likelihood fits (ML) have none, and so are never hatched." * bool(result.stand_ins)
        return f"The intervals are the chains' credible intervals{unused}.{lacking}"
    return (
        f"The intervals are at 95 %, from {result.options.bootstrap:,} resamples of blocks of the genome. They take "
        "each K as given."
    )


def cluster_names(placement: Placement, k: int) -> list[str]:
    """Each cluster's name: the one that the user gave it, or else one made from its reference groups."""
    given, numbers = clusters.cluster_names(placement, placement.figure, []), placement.fits[k].clusters
    return [given.get(number, name) for number, name in zip(numbers, _names_from_references(placement, k), strict=True)]


def _names_from_references(placement: Placement, k: int) -> list[str]:
    """Default names: a supervised fit's reference groups, or for a projection such as "cluster 1 (CEU, TSI)"."""
    if placement.names or not (reference := placement.reference):
        return list(placement.names)
    means = group_means(reference.q[k], reference.labels) if reference.labels else {}
    groups = ([name for name, q in means.items() if q[c] >= MAINLY and name != UNLABELLED] for c in range(k))
    return [f"cluster {c}" + (f" ({groups_listed(names, 2)})" if names else "") for c, names in enumerate(groups, 1)]


def headline(placement: Placement) -> list[str]:
    """Who was placed on what, and how many of them are mainly of each cluster."""
    k, reference, is_placed = placement.k, placement.reference, ~placement.fixed
    q, names, individuals = (
        placement.fits[k].q[is_placed],
        cluster_names(placement, k),
        counted(int(is_placed.sum()), "individual"),
    )
    if reference:
        first = f"Placed {individuals} on the fit of {reference.name}."
    else:
        first = f"Placed {individuals} among {int(placement.fixed.sum()):,} references from {k} groups."
    if k == 1:
        return [first, "That fit supports only one population, so there is nothing to tell apart."]
    mainly = Counter(q.argmax(1)[q.max(1) >= MAINLY].tolist()).most_common()
    parts = [f"{count:,} mainly of {names[cluster]}" for cluster, count in mainly[:MOST_NAMED]]
    if others := sum(count for _, count in mainly[MOST_NAMED:]):
        parts.append(f"{others:,} mainly of {'another cluster' if len(mainly) == MOST_NAMED + 1 else 'other clusters'}")
    if mixed := int((q.max(1) < MAINLY).sum()):
        parts.append(f"{mixed:,} with less than {100 * MAINLY:.0f} % from any one cluster")
    return [first, f"At K = {k}: {joined(parts)}."]


def findings(placement: Placement) -> list[str]:
    """The sentences under a placement's bars: how the loci were matched, and what to be careful of."""
    reference, cohort, n_calls = placement.reference, placement.cohort, placement.n_calls
    sentences = matching(reference.matching, cohort.are_snps) if reference else []
    few = np.flatnonzero(~placement.fixed & (n_calls < FEW_CALLS) & (4 * n_calls < n_calls.max()))
    if len(few):
        worst = [f"{cohort.samples[row]} ({n_calls[row]:,})" for row in few[np.argsort(n_calls[few], kind="stable")]]
        sentences.append(f"Few {calls_of(cohort)}, and so uncertain ancestry: {listed(worst)}.")
    if reference and reference.model == "structure":
        sentences.append(
            "These are maximum-likelihood estimates on the chains' mean frequencies. The references' bars are "
            "posterior means, which a prior also shapes."
        )
    if not all(fit.converged for fit in placement.fits.values()):
        sentences.append("The estimates had not settled when the iterations ran out.")
    return [
        *sentences,
        "Everybody is described as a mixture of the references' clusters. Somebody from a population that they lack "
        "also comes out as a mixture.",
    ]


def matching(counts: Matching, are_snps: bool) -> list[str]:
    """How the new data's loci were matched to the fit's, and how many were corrected or left out."""
    how = "their order, as they have no names," if counts.by == "order" else counts.by
    recoded = {"with swapped alleles": counts.swapped, "on the other strand": counts.flipped}
    left_out = {
        "absent from the new data": counts.absent,
        "A/T or C/G, whose strand cannot be told": counts.ambiguous,
        "duplicated": counts.duplicated,
        "with other alleles": counts.different,
    }
    sentences = [
        f"Matched {counts.used:,} of the fit's {counts.n_fitted:,} {'SNPs' if are_snps else 'loci'} by {how} and by "
        "alleles."
    ]
    for verb, kinds in (("Mended", recoded), ("Left out", left_out)):
        if parts := [f"{count:,} {kind}" for kind, count in kinds.items() if count]:
            sentences.append(f"{verb}: {'; '.join(parts)}.")
    if counts.foreign_calls:
        sentences.append(
            f"Taken as missing: {counted(counts.foreign_calls, 'call')} with an allele that the fit lacks."
        )
    return sentences
