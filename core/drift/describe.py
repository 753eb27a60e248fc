"""What a drift fit shows, in plain sentences."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress

import numpy as np

from whichk.core import thresholds
from whichk.core.drift.ascent import is_weak
from whichk.core.drift.cluster_reading import leaf_name, tree_of_clusters
from whichk.core.drift.fit import DriftFit
from whichk.core.drift.groups import ROOT, Groups, group_loadings
from whichk.core.drift.implied import implied_tree, percents
from whichk.core.drift.mixing import by_name, fitted_mixture, simplex_weights
from whichk.core.simulation.scenario import Scenario
from whichk.core.wording import counted, joined

ORTHOGONAL = 0.1  # factors with correlations below this are reported as nearly uncorrelated
MAX_LISTED = 4
BETWEEN = 0.25  # a mixture may miss a group by this fraction of the distance to the nearest other group
MOST_SD = 0.35  # a group whose loadings have a larger standard deviation is not one population


def describe_fit(fit: DriftFit, labels: Sequence[str] | None = None) -> tuple[str, ...]:
    """Sentences, the findings first and then their limits, from the fit and the N labels alone."""
    groups, tree = group_loadings(fit, labels), implied_tree(fit, labels)
    shape = _shape(fit, tree)
    if tree and fit.clades is not None:
        mixtures, positions, doubts = _on_clusters(fit, tree, groups)
    else:
        mixtures, positions, doubts = _placements(tree, groups) if tree else (_fitted_mixtures(groups), [], [])
    if tree and fit.clades is None and (mixtures or positions):
        sentences = [*mixtures, *positions, *_correlations(fit, groups), shape, *doubts]
    else:
        carriers = [] if tree else _carriers(fit, groups)
        sentences = [*mixtures, shape, *positions, *doubts, *carriers, *_correlations(fit, groups)]
    sentences += [why_unbranched(fit)] if fit.is_unbranched else []
    sentences += _grouping(fit, groups, labels)
    sentences += _limits(fit, groups)
    sentences += _set_aside(*fit.set_aside)
    return tuple(sentences)


def confirmed_mixtures(fit: DriftFit, labels: Sequence[str] | None) -> list[str]:
    """The sentences of `describe_fit` that give the proportions of a labelled group whose admixture f₃ confirms."""
    if fit.clades is None or labels is None:
        return []
    groups = group_loadings(fit, labels)
    return _on_clusters(fit, tree_of_clusters(fit, groups), groups)[0] if set(groups.names) == set(labels) else []


def why_unbranched(fit: DriftFit) -> str:
    """Why a fit is a root and nothing more. It depends on where the fit began."""
    if fit.start == "tree":
        return (
            "The eigen-gap finds no axis clear of the noise. "
            "In genotypes, linkage and relatives add to the noise and can hide populations."
        )
    if fit.start == "greedy":
        return "The first branch that the greedy start tried explained too little. The tree start may find one."
    return "The fit began with one factor, and a fit adds none."


def _signed(value: float) -> str:
    return (f"{value:.2f}" if 0.1 <= abs(value) < 1000 else f"{value:.2g}").replace("-", "−")


def _abridged(names: Iterable[str]) -> list[str]:
    """All the names, or the first two and a count of the others."""
    names = list(names)
    return names if len(names) <= MAX_LISTED else [*names[:2], f"{len(names) - 2:,} more"]


def _mixture_phrase(mix: Mapping[str, float]) -> str:
    """Such as "a 50:50 mixture of A and B"."""
    proportions = percents(mix.values())
    article = "an" if proportions[0] in (8, 11, 18) or 80 <= proportions[0] < 90 else "a"
    return f"{article} {':'.join(map(str, proportions))} mixture of {joined(mix)}"


def _placements(tree: Scenario, groups: Groups) -> tuple[list[str], list[str], list[str]]:
    """Three lists of sentences on the groups that are not simply at a leaf of the tree.

    They are the mixtures, the other positions, and the mixtures that could be noise.
    """
    if len(tree.branches) == 1:
        return [], [], []
    groups_at = {b.name: [group.name for group in tree.groups if list(group.mix) == [b.name]] for b in tree.branches}

    def descendants(node: str) -> list[str]:
        children = [branch.name for branch in tree.branches if branch.parent == node]
        return [name for child in children for name in (*groups_at[child], *descendants(child))]

    def place(node: str) -> str:
        return "the root" if node == ROOT else f"the ancestor of {joined(_abridged(descendants(node)))}"

    def source(node: str) -> str:
        names = groups_at[node]
        return f"({' or '.join(_abridged(names))})" if len(names) > 1 else names[0] if names else place(node)

    def fitted_as_mixture(g: int, nodes: list[str]) -> list[str]:
        """What group g's fitted values are, in terms of the groups at these nodes."""
        fitted = np.array([groups.fitted[np.isin(groups.names, groups_at[node])].mean(0) for node in nodes])
        proportions = fitted_mixture(fitted, groups.fitted[g])
        if proportions is None or proportions.max() == 1:
            return []
        mix = by_name(map(source, nodes), proportions)
        return [f"Yet the fitted values of {groups.names[g]} are those of {_mixture_phrase(mix)}."]

    mixtures, others, doubts, unresolved = list[str](), list[str](), list[str](), list[str]()
    for g, group in enumerate(tree.groups):
        node, *more = group.mix
        sampled = [each for each, names in groups_at.items() if names and group.name not in names]
        indistinguishable = [
            name for each in sampled for name in groups_at[each] if groups.within_noise(g, groups.names.index(name))
        ]
        if more and indistinguishable:
            doubts.append(f"{group.name} looks mixed, but noise alone could put it as far from {indistinguishable[0]}.")
        elif more:
            mixtures.append(
                f"{group.name} is {_mixture_phrase({source(each): share for each, share in group.mix.items()})}."
            )
            mixtures += [] if set(group.mix) <= set(sampled) else fitted_as_mixture(g, sampled)
        elif node not in tree.leaves:
            where = "sits" if node == ROOT else "has no branch of its own: it sits"
            yet = [] if indistinguishable else fitted_as_mixture(g, sampled)
            (mixtures if yet else others).extend([f"{group.name} {where} at {place(node)}.", *yet])
        elif groups_at[node][0] == group.name and (alike := groups_at[node][1:]):
            unresolved.append(f"{joined(_abridged(alike))} from {group.name}")
    if unresolved:  # in one sentence, since the first is shown as the whole finding
        others.append(f"The fit does not tell {', or '.join(unresolved)}.")
    return mixtures, others, doubts


def _on_clusters(fit: DriftFit, tree: Scenario, groups: Groups) -> tuple[list[str], list[str], list[str]]:
    """Three lists of sentences, for a fit with the shape of the clusters' tree.

    They are the mixtures that f₃ confirms, the other groups that are not at a leaf, and what the tree leaves in doubt.
    """
    proportions = fit.cluster_ancestry
    groups_at = {leaf: [group.name for group in tree.groups if list(group.mix) == [leaf]] for leaf in tree.leaves}

    def source(leaf: str) -> str:
        names = groups_at[leaf]
        return f"({' or '.join(_abridged(names))})" if len(names) > 1 else names[0] if names else leaf

    mixtures, others, unconfirmed = list[str](), list[str](), dict[str, str]()
    for g, group in enumerate(tree.groups):
        if len(group.mix) == 1:
            continue
        mix, members = {source(leaf): share for leaf, share in group.mix.items()}, groups.member == g
        unmixed = (proportions[members] > 1 - thresholds.MIXED).mean(0)  # the fraction of the group in each cluster
        if unmixed.sum() > thresholds.MOSTLY and (unmixed > thresholds.MIXED).sum() > 1:
            others.append(f"{group.name} pools individuals of different clusters.")
        elif fit.admixed is not None and fit.admixed[members].mean() > thresholds.MOSTLY:
            mixtures.append(f"{group.name} is {_mixture_phrase(mix)}.")
        else:
            unconfirmed[group.name] = _mixture_phrase(mix)
    names = list(unconfirmed)
    others += [f"{name} loads like {unconfirmed[name]}, which f₃ does not confirm." for name in names[:MAX_LISTED]]
    if rest := names[MAX_LISTED:]:
        others.append(f"Mixed loadings are also unconfirmed in {joined(_abridged(rest))}.")

    means = np.array([proportions[groups.member == g].mean(0) for g in range(len(groups.names))])
    doubts = [
        f"No group is wholly of {leaf_name(cluster)}; {groups.names[column.argmax()]} has the largest share of it."
        for cluster, column in enumerate(means.T)
        if not groups_at[leaf_name(cluster)]
    ]
    if fit.held:
        doubts.append(
            "A free fit left the clusters' tree, so only the factors were fitted. The shares come from Q, and "
            "are no second estimate of it."
        )
    if not fit.fits_tree:
        doubts.append("The distances between the clusters fit no tree well, so a cluster may itself be a mixture.")
    return mixtures, others, doubts


def _set_aside(individuals: int, loci: int) -> list[str]:
    parts = [counted(individuals, "individual")] if individuals else []
    parts += [counted(loci, "linked locus", "linked loci")] if loci else []
    return [f"The checks set aside {joined(parts)}, which the fit places afterwards."] if parts else []


def _fitted_mixtures(groups: Groups) -> list[str]:
    """Without a tree: the groups whose fitted values lie between those of others, the most clearly mixed first.

    Where noise leaves a short branch's loadings uncertain, their prior pulls them to 0 or 1 and spoils the tree.
    """
    mixed = {}
    for g, target in enumerate(groups.fitted) if len(groups.names) > 2 else ():
        others = [other for other in range(len(groups.names)) if other != g]
        sources = groups.fitted[others]
        proportions, nearest = simplex_weights(sources, target), np.linalg.norm(sources - target, axis=1).min()
        is_distinct = not any(groups.within_noise(g, other) for other in others)
        if is_distinct and np.linalg.norm(proportions @ sources - target) < BETWEEN * nearest:
            recipe = _mixture_phrase(by_name((groups.names[other] for other in others), proportions))
            mixed[f"The fitted values of {groups.names[g]} are close to {recipe}."] = nearest
    return sorted(mixed, key=lambda sentence: -mixed[sentence])[:MAX_LISTED]


def _carriers(fit: DriftFit, groups: Groups) -> list[str]:
    """Without a tree: who loads on the strongest factors that set some groups apart."""
    apart = np.ptp(groups.loadings, axis=0) * ~groups.faint
    strongest = np.argsort(-apart * np.sqrt(fit.prior_variances))[:MAX_LISTED]
    return [
        f"Factor {k + 1} is carried mainly by "
        f"{joined(_abridged(compress(groups.names, groups.loadings[:, k] > 0.6 * groups.loadings[:, k].max())))}."
        for k in sorted(strongest)
        if apart[k] > 0.4
    ]


def _correlations(fit: DriftFit, groups: Groups) -> list[str]:
    """A sentence on the most strongly correlated pair of factors."""
    interpreted = ~fit.empty & ~groups.faint
    if interpreted.sum() < 2:
        return []
    correlation = np.triu(fit.correlation * np.outer(interpreted, interpreted), 1)
    a, b = np.unravel_index(abs(correlation).argmax(), correlation.shape)
    if abs(correlation[a, b]) < ORTHOGONAL:
        return ["The factors are nearly uncorrelated" + (", as the penalty demands." if fit.penalty else ".")]
    kind = "anti-correlated" if correlation[a, b] < 0 else "correlated"
    figures = f"covariance {_signed(fit.covariance[a, b])}, correlation {_signed(correlation[a, b])}"
    return [f"Factors {a + 1} and {b + 1} are {kind} ({figures})."]


def _shape(fit: DriftFit, tree: Scenario | None) -> str:
    """A sentence that gives the tree, or says why there is none."""
    if fit.empty.all():
        return "No factor explains more than chance would: the data look like noise."
    if tree is None:
        return "The loadings do not form a tree, even with admixture."
    if len(tree.branches) == 1:
        return "All groups load alike: the fit finds no branch below the root."
    if len(tree.leaves) == 1:
        return "The loadings form a line of descent, with no split."

    def nested(node: str) -> str:
        below = [nested(branch.name) for branch in tree.branches if branch.parent == node]
        here = [group.name for group in tree.groups if list(group.mix) == [node]]
        return f"({', '.join(below)})" if len(below) > 1 else " = ".join(below or _abridged(here)) or node

    if fit.held:
        return f"The loadings are held on the clusters' tree, {nested(ROOT)}."
    return f"The loadings form the tree {nested(ROOT)}."


def _grouping(fit: DriftFit, groups: Groups, labels: Sequence[str] | None) -> list[str]:
    """Sentences on how the groups were formed, or on labelled groups whose members differ widely."""
    if labels is None or set(groups.names) != set(map(str, labels)):
        sizes = joined(f"{size:,}" for size in np.bincount(groups.member))
        return [f"Groups were formed from the loadings; they hold {sizes} individuals."] * (len(groups.names) > 1)
    loadings = fit.loadings * (~fit.empty & ~groups.faint)
    uneven = [name for g, name in enumerate(groups.names) if loadings[groups.member == g].std(0).max() > MOST_SD]
    if not uneven:
        return []
    return [
        f"Individuals differ widely within {joined(_abridged(uneven))}, so what is said here holds only on average."
    ]


def _limits(fit: DriftFit, groups: Groups) -> list[str]:
    """Sentences on what the fit cannot show: faint, weak, empty and unidentified factors, and a lack of convergence."""
    sentences = []
    faint = np.flatnonzero(groups.faint) + 1
    if len(faint) == 1:
        sentences.append(f"Factor {faint[0]} adds almost no variance, so it is not read as a branch.")
    elif len(faint):
        sentences.append(f"Factors {joined(faint)} add almost no variance, so they are not read as branches.")
    unrevealed = is_weak(fit.loadings.T, fit.prior_variances / fit.noise_variance, len(fit.factors))
    if len(weak := np.flatnonzero(unrevealed & ~fit.empty & ~groups.faint & (np.ptp(fit.loadings, axis=0) > 0)) + 1):
        subject = f"Factor {weak[0]} is" if len(weak) == 1 else f"Factors {joined(weak)} are"
        sentences.append(f"{subject} too weak to be found in this noise, so the loadings there rest on the start.")
    empty = np.flatnonzero(fit.empty) + 1
    if 0 < len(empty) < len(fit.empty):
        subject = f"Factor {empty[0]} is" if len(empty) == 1 else f"Factors {joined(empty)} are"
        reason = ": the penalty can do that, as it needs a direction for each factor" if max(fit.penalties) else ""
        sentences.append(f"{subject} empty{reason}.")

    count = len(fit.empty) - len(empty)
    edge = np.sqrt(fit.noise_variance) * (np.sqrt(len(fit.loadings)) + np.sqrt(len(fit.factors)))
    rank = int((np.linalg.svd(fit.loadings @ groups.factors, compute_uv=False) > edge).sum())
    if 0 < rank < count:
        directions = "one direction" if rank == 1 else f"{rank} directions"
        consequence = (
            "which orthogonal factors come out depends on the start"
            if fit.penalty
            else "even a correct fit has correlated factors"
        )
        sentences.append(
            f"The {count} factors span only {directions} clear of the noise, so the data cannot "
            f"identify each factor, and {consequence}."
        )
    if fit.true_correlation is not None and count:
        least = abs(fit.true_correlation[~fit.empty]).max(1).min()
        owed = ", but they began there" if fit.start == "truth" and fit.penalty and rank < count else ""
        floor = np.floor(least * 1e4) / 1e4
        sentences.append(f"Each factor has a correlation of at least {floor:.4f} with a true one{owed}.")
    if fit.penalty:
        sentences.append(f"This ELBO includes the penalty: compare it only with other fits at λ = {fit.penalty:g}.")
    if not fit.converged:
        sentences.append("The fit stopped before its objective had settled.")
    return sentences
