"""What a drift fit shows, in plain sentences."""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from whichk.core.drift.dense import Floats
from whichk.core.drift.fit import DriftFit
from whichk.core.drift.implied import ROOT, Groups, group_loadings, implied_tree, simplex_weights
from whichk.core.simulation.scenario import Scenario
from whichk.core.wording import joined

ORTHOGONAL = 0.1  # correlations below this are not worth a word
MAX_LISTED = 4
MIXED_UP = 0.35  # a group whose loadings have a larger standard deviation is not one population


def describe_fit(fit: DriftFit, labels: Sequence[str] | None = None) -> tuple[str, ...]:
    """Sentences, the findings first and then their limits, from the fit and the N labels alone."""
    groups, tree = group_loadings(fit, labels), implied_tree(fit, labels)
    # Rows of loadings × `root` are as far apart as the rows of fitted values, without their L columns.
    values, vectors = np.linalg.eigh(fit.factors.T @ fit.factors)
    root = vectors * np.sqrt(np.maximum(values, 0))
    shape = _shape(fit, tree)
    if placements := _placements(tree, groups, root) if tree else []:
        sentences = [*placements, *_correlations(fit), shape]
    else:
        sentences = [shape, *([] if tree else _carriers(fit, groups)), *_correlations(fit)]
    sentences += _grouping(fit, groups, labels)
    sentences += _limits(fit, root)
    return tuple(sentences)


def _signed(value: float) -> str:
    return (f"{value:.2f}" if 0.1 <= abs(value) < 1000 else f"{value:.2g}").replace("-", "−")


def _recipe(mix: Mapping[str, float]) -> str:
    """Such as "a 50:50 mixture of A and B", in whole percentages that sum to 100."""
    percents = np.diff(np.round(100 * np.cumsum([0, *mix.values()])).astype(int))
    article = "an" if percents[0] in (8, 11, 18) or 80 <= percents[0] < 90 else "a"
    return f"{article} {':'.join(map(str, percents))} mixture of {joined(mix)}"


def _placements(tree: Scenario, groups: Groups, root: Floats) -> list[str]:
    """Each group that is not simply at the end of a branch."""
    if len(tree.branches) == 1:
        return []
    settled = {group.name: next(iter(group.mix)) for group in tree.groups if len(group.mix) == 1}
    residents = {node: name for name, node in reversed(settled.items())}

    def place(node: str) -> str:
        if node == ROOT:
            return "the root"
        return residents[node] if node in tree.leaves else f"the ancestor of {joined(node.split(' + '))}"

    sources = [groups.names.index(residents[leaf]) for leaf in tree.leaves]
    fitted = groups.loadings @ root
    sentences = []
    for g, group in enumerate(tree.groups):
        node = settled.get(group.name)
        if node is None:
            parts = {residents.get(node) or place(node): share for node, share in group.mix.items()}
            sentences.append(f"{group.name} is {_recipe(parts)}.")
        elif node == ROOT:
            sentences.append(f"{group.name} sits at the root.")
        elif node not in tree.leaves:
            sentences.append(f"{group.name} has no branch of its own: it sits at {place(node)}.")
        elif residents[node] != group.name:
            sentences.append(f"The fit does not tell {group.name} from {residents[node]}.")
        if set(group.mix) - set(tree.leaves) and len(sources) > 1:
            shares = simplex_weights(fitted[sources], fitted[g])
            gaps = np.linalg.norm(fitted[sources] - fitted[g], axis=1)
            if shares.max() < 1 and np.linalg.norm(shares @ fitted[sources] - fitted[g]) < 0.15 * gaps.min():
                mix = {groups.names[s]: share for s, share in zip(sources, shares, strict=True) if share}
                sentences.append(f"Yet the fitted values of {group.name} are those of {_recipe(mix)}.")
    return sentences


def _carriers(fit: DriftFit, groups: Groups) -> list[str]:
    """Without a tree: who loads on the strongest factors that set some groups apart."""
    apart = np.ptp(groups.loadings, axis=0)
    strongest = np.argsort(-apart * np.sqrt(fit.prior_variances))[:MAX_LISTED]
    return [
        f"Factor {k + 1} is carried mainly by "
        f"{joined(compress(groups.names, groups.loadings[:, k] > 0.6 * groups.loadings[:, k].max()))}."
        for k in sorted(strongest)
        if apart[k] > 0.4
    ]


def _correlations(fit: DriftFit) -> list[str]:
    if (~fit.empty).sum() < 2:
        return []
    correlation = np.triu(fit.correlation, 1)
    a, b = np.unravel_index(abs(correlation).argmax(), correlation.shape)
    if abs(correlation[a, b]) < ORTHOGONAL:
        return ["The factors are nearly uncorrelated" + (", as the penalty demands." if fit.penalty else ".")]
    kind = "anti-correlated" if correlation[a, b] < 0 else "correlated"
    figures = f"covariance {_signed(fit.covariance[a, b])}, correlation {_signed(correlation[a, b])}"
    return [f"Factors {a + 1} and {b + 1} are {kind} ({figures})."]


def _shape(fit: DriftFit, tree: Scenario | None) -> str:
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
        return f"({', '.join(below)})" if len(below) > 1 else " = ".join(below or here)

    return f"The loadings form the tree {nested(ROOT)}."


def _grouping(fit: DriftFit, groups: Groups, labels: Sequence[str] | None) -> list[str]:
    if labels is None or set(groups.names) != set(map(str, labels)):
        sizes = joined(f"{size:,}" for size in np.bincount(groups.member))
        return [f"Groups were formed from the loadings; they hold {sizes} individuals."] * (len(groups.names) > 1)
    loadings = fit.loadings * ~fit.empty
    uneven = [name for g, name in enumerate(groups.names) if loadings[groups.member == g].std(0).max() > MIXED_UP]
    if not uneven:
        return []
    return [f"Individuals differ widely within {joined(uneven)}, so what is said here holds only on average."]


def _limits(fit: DriftFit, root: Floats) -> list[str]:
    sentences = []
    empty = np.flatnonzero(fit.empty) + 1
    if 0 < len(empty) < len(fit.empty):
        subject = f"Factor {empty[0]} is" if len(empty) == 1 else f"Factors {joined(empty)} are"
        reason = ": the penalty needs a direction of its own for each factor" if max(fit.penalties) else ""
        sentences.append(f"{subject} empty{reason}.")

    count = len(fit.empty) - len(empty)
    edge = np.sqrt(fit.noise_variance) * (np.sqrt(len(fit.loadings)) + np.sqrt(len(fit.factors)))
    rank = int((np.linalg.svd(fit.loadings @ root, compute_uv=False) > edge).sum())
    if 0 < rank < count:
        directions = "one direction" if rank == 1 else f"{rank} directions"
        consequence = (
            "which orthogonal factors come out depends on the start"
            if fit.penalty
            else "even a right fit has correlated factors"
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
