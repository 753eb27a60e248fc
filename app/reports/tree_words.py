"""The clusters' tree and f₃ in plain sentences, each made from the object that is drawn or tabulated."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from whichk.app.figures.clusters import cluster_names
from whichk.app.reports.markup import number
from whichk.core import thresholds
from whichk.core.analysis import Analysis
from whichk.core.analysis.diagnosis import group_means
from whichk.core.analysis.lineage import tree_ks
from whichk.core.runs import UNLABELLED
from whichk.core.tree import F3, Node, Tree
from whichk.core.tree.estimate import FEW_CLUSTERS
from whichk.core.tree.f3 import MOST_GROUPS, clusters_of_set, sources_of_set
from whichk.core.tree.kept import BLOCKS
from whichk.core.wording import counted, groups_listed, joined

NAMED = 3  # groups in the name of a leaf
MOST_SAID = 5  # mixtures that get a sentence each; the table has them all
HINT = -3.0  # the Z from which a single test is usually reported


def leaf_names(analysis: Analysis, k: int) -> list[str]:
    """For each column of Q: the name that the user gave it, or else its number and the groups that are mainly of it.

    A cluster that holds no group is named after the one group, if any, of which it is mainly a part.
    """
    fit, labels, given = analysis.fits[k], analysis.cohort.labels, cluster_names(analysis, analysis.figure, [])
    means, sizes = group_means(fit.q, labels) if labels else {}, Counter(labels or ())
    purest = sorted(means.keys() - {UNLABELLED}, key=lambda group: (-means[group].max(), group))

    def name(column: int) -> str:
        groups = [group for group in purest if means[group][column] > thresholds.MOSTLY]
        if groups:
            return f"{column + 1}: {groups_listed(groups, NAMED)}"
        most = thresholds.MOSTLY * fit.q[:, column].sum()
        home = [group for group in purest if sizes[group] * means[group][column] > most]
        return f"{column + 1}: part of {groups_listed(home)}" if home else f"Cluster {column + 1}"

    return [given.get(cluster) or name(column) for column, cluster in enumerate(fit.clusters)]


def why_no_tree(analysis: Analysis, k: int) -> str:
    """Empty where there is a tree, and where one is still to come."""
    answer, lineage = analysis.answer, analysis.lineage
    if answer is None or (lineage is None and analysis.fits):
        return f"There is no tree, since whichk {analysis.version} stored none. Fit the genotypes again to get it."
    if answer.shape == "gradient":
        return "There is no tree, since the clusters of a gradient are not populations that split."
    if answer.k is None:
        return "There is no tree, since the data are too few to tell which clusters are real."
    if k < 3:
        return FEW_CLUSTERS
    if k not in tree_ks(answer):
        return f"There is no tree at K = {k}, which is beyond the answer."
    return lineage.treeless.get(k, "") if lineage else ""


def caption(analysis: Analysis, tree: Tree) -> str:
    """What a reader needs to read the figure."""
    if tree.k == 3:
        return f"{on_root(analysis, tree)} Three clusters have only one unrooted tree, so no split needs support."
    return f"{on_root(analysis, tree)} Forks show their support in % of {tree.resamples} resamples."


def on_root(analysis: Analysis, tree: Tree) -> str:
    if tree.outgroup:
        is_mixed = any(
            test.group == tree.outgroup and test.negative and _is_mixture(analysis, test) for test in analysis.f3
        )
        return f"Rooted by {tree.outgroup}{', which f₃ shows to be a mixture and so a poor outgroup' * is_mixed}."
    if wanted := analysis.figure.outgroup:
        return f"Rooted at its midpoint, since no branch at K = {tree.k} leads to {wanted} alone."
    return "Rooted at its midpoint, which need not be the true root."


def on_lengths(tree: Tree) -> str:
    """How well the drawn lengths are known, and why one can be too long for an F_ST."""
    errors = [branch.error for branch in tree.branches if branch.error]
    if not errors:
        return ""
    low, high = (_two_digits(each(errors)) for each in (min, max))
    said = f"Lengths have standard errors of {low}{f' to {high}' * (high != low)}."
    if max(branch.length for branch in tree.branches) > 1:
        said += " F is f₂ over the whole sample's p(1 − p), so it can exceed 1."
    return said


def _two_digits(value: float) -> str:
    return np.format_float_positional(value, 2, fractional=False, trim="-")


def misfit(analysis: Analysis, tree: Tree) -> str:
    """The distance that rejects the tree, and what would explain that. Empty where the tree fits."""
    test = tree.misfit
    if test.fits:
        return ""
    names = leaf_names(analysis, tree.k)
    digits = max(3, 1 - int(np.floor(np.log10(abs(test.path - test.distance) or 1))))  # enough to show the gap
    return (
        f"No tree fits the clusters at K = {tree.k}: {_quoted(names, test.pair, ' and ')} are F = "
        f"{number(test.distance, digits)} apart, but {number(test.path, digits)} on the best tree, a gap that chance "
        f"does not explain (Z = {number(abs(test.z))})."
        + " High support means only that the same tree recurs in resamples." * (tree.k > 3)
        + f" {cause_of_misfit(analysis, tree)}"
    )


def cause_of_misfit(analysis: Analysis, tree: Tree) -> str:
    """The cluster that draws on two branches of a tree that does not fit, or why none can be named."""
    test, names = tree.misfit, leaf_names(analysis, tree.k)
    if len(test.mixtures) == tree.k and test.is_one_mixture:
        return "One mixed cluster would explain the misfit, but the distances do not single out which."
    if len(test.mixtures) == tree.k:
        return "No single mixed cluster explains the misfit, so gene flow may link several."
    best, *others = test.mixtures
    near, far = (_quoted(names, source) for source in best.sources)
    rivals = _quoted(names, [each.cluster for each in others], " or ")
    has_finer = tree.k + 1 in tree_ks(analysis.answer)
    return (
        f"{_quoted(names, [best.cluster])} draws on two branches, toward {near} and toward {far}."
        + " It may be admixed, or may hold populations that part at a higher K." * has_finer
        + f" Taking {rivals} for the mixture instead would fit about as well." * bool(others)
        + " Most of the misfit remains even so, and gene flow may link other clusters too." * (not test.is_one_mixture)
    )


def _quoted(names: Sequence[str], columns: Sequence[int], between: str = " + ") -> str:
    return between.join(f"“{names[column]}”" for column in columns)


def mixtures(analysis: Analysis, *, briefly: bool = False) -> list[str]:
    """Whom f₃ shows to be a mixture, and whose mixed bars it does not confirm.

    `briefly` gives one sentence to all the groups whose negative f₃ need not mean admixture.
    """
    tests = analysis.f3
    negative = [test for test in tests if test.negative]
    doubtful = [test for test in negative if briefly and not _is_mixture(analysis, test)]
    negative = [test for test in negative if test not in doubtful]
    said = [_on_negative(analysis, test) for test in negative[:MOST_SAID]]
    if more := [test.group for test in negative[MOST_SAID:]]:
        said.append(f"f₃ is significantly negative for {_names(analysis, more)} too.")
    if doubtful:
        said.append(
            f"f₃ is negative for {_names(analysis, [test.group for test in doubtful])}, but pooled populations could "
            "explain that. The report says why."
        )
    mixed = [test for test in tests if not test.negative and _bars(analysis, test.group) == "mixed"]
    hinted = [test for test in mixed if test.z < HINT][:MOST_SAID]
    said += [
        f"f₃ points to {_names(analysis, [test.group])} as a mixture of {_names(analysis, test.sources)} "
        f"(Z = {number(test.z)}), but among so many tests it takes Z < {number(test.critical)} to confirm that."
        + _on_own_sources(analysis, test)
        for test in hinted
    ]
    if rest := [test.group for test in mixed if test not in hinted]:
        said.append(
            f"The bars of {_names(analysis, rest)} are mixed at K = {analysis.k}, but f₃ there is not significantly "
            "negative. Admixture is unconfirmed, not refuted: later drift, a source that was not sampled, or "
            "too few loci can hide it."
        )
    return said


def _sets(analysis: Analysis) -> Sequence[str | None]:
    """Each individual's set of alike ones. Empty where labelled groups were tested."""
    return (analysis.lineage and analysis.lineage.sets) or ()


def _names(analysis: Analysis, groups: Sequence[str], most: int = 5) -> str:
    """Labelled groups, or else sets of alike individuals, as a sentence names them."""
    sets = _sets(analysis)

    def name(group: str) -> str:
        if sets and len(clusters := clusters_of_set(group)) > 1:
            return f"the set of {sets.count(group)} individuals between clusters {joined(clusters)}"
        return groups_listed([group])

    rest = [counted(len(groups) - most, "other set" if sets else "other group")] * (len(groups) > most)
    return joined([*map(name, groups[:most]), *rest])


def _on_own_sources(analysis: Analysis, test: F3) -> str:
    """Where a mixed set's sources are not the two clusters of its bars, how those two fare."""
    own = sources_of_set(test.group) if _sets(analysis) else ()
    if len(own) < 2 or set(own) == set(test.sources):
        return ""
    clusters = f"clusters {joined(clusters_of_set(test.group))} themselves"
    if test.expected_z is None:
        return f" The pair of {clusters} could not be tried, for want of unmixed members."
    return f" Those sources give the lowest Z of {test.pairs} pairs; {clusters} give Z = {number(test.expected_z)}."


def _on_negative(analysis: Analysis, test: F3) -> str:
    """What a group's significantly negative f₃ shows."""
    name, sources = _names(analysis, [test.group]), _names(analysis, test.sources)
    figures = f"f₃ = {number(test.f3, 4)} ± {test.error:.4f}, Z = {number(test.z)}"
    subject = name if name == test.group and not _sets(analysis) else name.capitalize()
    on_sources = _on_own_sources(analysis, test)
    if _is_mixture(analysis, test):
        return f"{subject} is a mixture of populations related to {sources} ({figures}).{on_sources}"
    if _bars(analysis, test.group) == "pooled":
        return f"{subject} pools unmixed individuals of different clusters, which makes f₃ negative too ({figures})."
    unproven = (
        f"{subject} has a negative f₃ with {sources} as sources ({figures}).{on_sources} "
        "Its members are not shown to be admixed, though"
    )
    if test.lacks_heterozygotes:
        return (
            f"{unproven}: between each one's own gene copies f₃ is {number(test.in_individuals, 4)}. They lack "
            "heterozygotes, as in a group that pools different populations or is inbred."
        )
    return f"{unproven}: their bars are not mixed, and pooling different populations makes f₃ negative too."


def _is_mixture(analysis: Analysis, test: F3) -> bool:
    """A negative f₃ shows a mixture only where the group's heterozygotes, or else its bars, speak against pooling."""
    bars = _bars(analysis, test.group)
    return not test.lacks_heterozygotes and (bars == "mixed" or (bars == "plain" and test.holds_in_individuals))


def _bars(analysis: Analysis, group: str) -> str:
    """Whether a group's bars at the headline's K are "plain", "mixed", or "pooled": plain, but of several colours."""
    assert analysis.lineage
    labels = analysis.lineage.sets or analysis.cohort.labels or ()
    q = analysis.fits[analysis.k].q[[label == group for label in labels]]
    if analysis.k < 2 or np.sort(q.mean(0))[-2] <= thresholds.MIXED:
        return "plain"
    return "pooled" if 1 - q.max(1).mean() < thresholds.PARTLY * (1 - q.mean(0).max()) else "mixed"


def on_f3(analysis: Analysis) -> str:
    """What was tested, or why nothing was."""
    lineage = analysis.lineage
    if lineage is None or (lineage.f3 is None and not analysis.finished):
        return ""
    if lineage.f3 is None:
        return "f₃ was not tested for these labels, since that takes the genotypes."
    if not lineage.f3:
        return f"f₃ was not tested: it takes three groups, and at least {thresholds.FEWEST_BLOCKS} loci that vary."
    first = lineage.f3[0]
    who = f"sets of individuals with alike bars at K = {analysis.k}" if lineage.sets else "groups"
    verdict = "" if first.negative else " None reaches that."
    pairs = {test.pairs for test in lineage.f3}
    said = (
        f"Each of {len(lineage.f3)} {who} was tested with {'up to ' * (len(pairs) > 1)}{counted(max(pairs), 'pair')} "
        f"of others as sources. Allowing for all those tests, f₃ is significantly negative where "
        f"Z < {number(first.critical)}.{verdict}"
    )
    if lineage.sets:
        untested = counted(lineage.sets.count(None), "individual")
        return said + f" The sets leave out {untested}, as relatives or as too few alike." * (None in lineage.sets)
    if rest := sorted(set(analysis.cohort.labels or ()) - {UNLABELLED} - {test.group for test in lineage.f3}):
        why = (
            "unrelated members or calls" if len(lineage.f3) < MOST_GROUPS else f"members for the {MOST_GROUPS} largest"
        )
        said += f" Not tested, with too few {why}: {_names(analysis, rest)}."
    return said


def findings(analysis: Analysis) -> list[str]:
    """For summary.json: the tree at the headline's K or why there is none, any misfit, and f₃."""
    if not (analysis.fits and analysis.lineage):
        return []
    if tree := analysis.trees.get(analysis.k):
        subject = "The tree" if tree.misfit.fits else "The closest tree"
        drawn = f"{subject} at K = {tree.k} groups clusters {_clades(tree)}. {on_root(analysis, tree)}"
        return list(filter(None, [drawn, misfit(analysis, tree), *mixtures(analysis)]))
    return list(filter(None, [why_no_tree(analysis, analysis.k), *mixtures(analysis)]))


def _clades(tree: Tree) -> str:
    """The clusters below each fork, the smallest clade first: "1 + 2 (100 % support) and 1 + 2 + 4 (87 % support)"."""

    def text(clade: Node) -> str:
        support = "" if clade.support is None else f" ({100 * clade.support:.0f} % support)"
        return " + ".join(str(column + 1) for column in sorted(clade.clusters)) + support

    clades = [node for node in tree.root.walk() if 1 < len(node.clusters) < tree.k]
    return joined([text(clade) for clade in sorted(clades, key=lambda clade: len(clade.clusters))])


def methods(analysis: Analysis) -> list[str]:
    """The sentences of the methods paragraph."""
    sentences, tests = [], analysis.f3
    if tree := analysis.trees.get(analysis.k):
        support = f", with support from {tree.resamples} resamples of up to {BLOCKS} blocks of loci" * (tree.k > 3)
        sentences.append(
            f"We built a neighbour-joining tree (Saitou and Nei 1987) of the clusters at K = {tree.k} from f₂ "
            f"distances that were estimated on pairs of different individuals{support}, and rooted it "
            f"{f'with {tree.outgroup} as the outgroup' if tree.outgroup else 'at its midpoint'}."
        )
        if not tree.misfit.fits:
            sentences.append(f"The distances rejected that tree (Z = {number(abs(tree.misfit.z))}).")
    if tests:
        who = "sets of individuals with similar ancestry" if analysis.lineage and analysis.lineage.sets else "groups"
        negative = [test.group for test in tests if test.negative]
        sentences.append(
            f"We tested {len(tests)} {who} for admixture by f₃ (Patterson et al. 2012), with block-jackknife errors "
            f"and a Bonferroni level of {thresholds.FALSE_MIXTURES:g} over all groups and pairs of sources. It was "
            f"significantly negative for {_names(analysis, negative, 10) if negative else 'none'}."
        )
        if doubtful := [test.group for test in tests if test.lacks_heterozygotes]:
            sentences.append(
                f"In {_names(analysis, doubtful, 10)} most of that was lost between the gene copies of single "
                "individuals, as with pooled populations or inbreeding, so we did not take it as evidence of admixed "
                "individuals."
            )
    return sentences
