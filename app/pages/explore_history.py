"""A simulated sample's estimated history: the clusters' tree, and tests of admixture by f₃ and by residuals.

The tests are for the "three histories", the scenarios (recent mixture, ghost, bottleneck) that give the same bars.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from whichk.app.figures.cluster_tree import lay_out_clusters
from whichk.app.figures.palette import colour
from whichk.app.figures.tree import as_svg, group_colours, tree_svg
from whichk.app.reports.markup import number
from whichk.core.admixture.residuals import residual_correlation
from whichk.core.admixture.results import Fit
from whichk.core.analysis.diagnosis import group_means
from whichk.core.data.genotypes import Genotypes
from whichk.core.simulation.scenario import LOOKS_MIXED, Group, Scenario
from whichk.core.tree import F3, Kept, Tree, cluster_tree, lowest_f3
from whichk.core.tree.estimate import RESAMPLES
from whichk.core.tree.rough import rough_tree

BARS_K = 3  # the K at which the three histories give the same bars
NAMING_ANCESTRY = 2 / 3  # a cluster is named after the groups that have this ancestry proportion in it
ON_THE_SCALE = "Estimated lengths are relative to the sample, not to its ancestor, so strong drift looks longer."
RESIDUAL_ROWS = 200  # the most individuals in the heatmap, which has about as many pixels


@dataclass(frozen=True, eq=False)
class EstimatedTree:
    """The tree of the clusters at the true K."""

    tree: Tree | str  # or the sentence that says why there is none
    names: tuple[str, ...]  # of Q's columns
    clusters: tuple[int, ...]  # the numbers of their colours in the bars


@dataclass(frozen=True, eq=False)
class MixtureTests:
    """Two tests of whether the group that looks mixed at `BARS_K` is the mixture that its bars show."""

    f3: F3 | None  # None where too few groups have two unrelated members
    rows: NDArray[np.intp]  # the individuals in `residuals`
    residuals: NDArray[np.float32] | None  # their correlations; None unless the data are diploids' calls
    inside: float | None  # the mean correlation of two members of the group


def estimate_tree(data: Genotypes, fit: Fit, tree_data: Kept | None, supported_k: int | None) -> EstimatedTree:
    """The tree of the fit's clusters. It is a rough one without `tree_data`, which only the final pass has.

    `tree_data` are the genotypes without relatives and linked regions. Beyond `supported_k` the forks get no support,
    because every resample shares the noise that such clusters were fitted to.
    """
    means = group_means(fit.q, data.labels or ())
    names = (
        ", ".join(group for group, mean in means.items() if mean[column] >= NAMING_ANCESTRY) or f"Cluster {column + 1}"
        for column in range(fit.q.shape[1])
    )
    resamples = RESAMPLES if fit.q.shape[1] <= (supported_k or 0) else 0
    tree = cluster_tree(tree_data, fit.q, resamples=resamples) if tree_data else rough_tree(data, fit.q, fit.p)
    return EstimatedTree(tree, tuple(names), fit.clusters)


def examine_mixture(tree_data: Kept, q: NDArray[np.float64]) -> MixtureTests:
    """Test the group that looks mixed by f₃ and by its residuals. `q` is the fit at `BARS_K`."""
    data = tree_data.markers.data
    assert data.labels
    f3 = next((each for each in lowest_f3(tree_data, data.labels) if each.group == LOOKS_MIXED), None)
    rows = np.linspace(0, data.n_samples - 1, min(data.n_samples, RESIDUAL_ROWS)).round().astype(np.intp)
    if data.ploidy != 2 or data.doses:
        return MixtureTests(f3, rows, None, None)
    residuals = residual_correlation(data.take(samples=rows), q[rows])
    members = np.flatnonzero(np.array(data.labels)[rows] == LOOKS_MIXED)
    pairs = residuals[np.ix_(members, members)][np.triu_indices(len(members), 1)]
    return MixtureTests(f3, rows, residuals, float(pairs.mean()) if len(pairs) else None)


def true_tree(scenario: Scenario) -> str:
    """The picture of a scenario, in which a population that nobody was sampled from is named so."""
    sampled = [list(group.mix) for group in scenario.groups]
    ghosts = (Group("Unsampled", {leaf: 1.0}) for leaf in scenario.leaves if [leaf] not in sampled)
    named = replace(scenario, groups=(*scenario.groups, *ghosts))
    return tree_svg(named, group_colours(named), rows=4)


def tree_html(estimate: EstimatedTree, supported_k: int | None, *, final: bool) -> str:
    """The picture under its caption. Only a final pass's distances are good enough to say that no tree fits."""
    tree = estimate.tree
    if isinstance(tree, str):
        return f'<div class="estimated"><p class="small">{tree}</p></div>'
    caption = f"Estimated {'' if final else 'roughly '}at K = {tree.k}, midpoint root"
    if supported_k is not None and supported_k < tree.k:
        caption = f"Estimated at K = {tree.k}; the data support {supported_k}"
    elif final and not tree.misfit.fits:
        caption = f"Estimated at K = {tree.k}, but no tree fits"
    layout = lay_out_clusters(tree, estimate.names, [colour(cluster) for cluster in estimate.clusters])
    return f'<div class="estimated"><p class="small" title="{ON_THE_SCALE}">{caption}</p>{as_svg(layout)}</div>'


def on_f3(tests: MixtureTests) -> str:
    """The sentence on whether f₃ shows the group that looks mixed to be a mixture."""
    if (f3 := tests.f3) is None:
        return f"f₃ was not tested: it takes two unrelated members of {LOOKS_MIXED} and of two other groups."
    verdict = "it is a mixture" if f3.confirmed else "a mixture is neither shown nor ruled out"
    return (
        f"f₃ of {LOOKS_MIXED}, with {' and '.join(f3.sources)} as sources, is {number(f3.f3, 4)} "
        f"(Z = {number(f3.z)}): {verdict}."
    )


def on_residuals(tests: MixtureTests) -> str:
    """The sentence on the residual correlation inside the group that looks mixed."""
    if tests.residuals is None:
        return "There are no residual correlations, since they need diploids' calls."
    if tests.inside is None:
        return f"{LOOKS_MIXED} has too few individuals here to compare their residuals."
    return (
        f"Residuals inside {LOOKS_MIXED} correlate at {number(tests.inside, 3)} on average. "
        f"If the bars at K = {BARS_K} were the whole story, that would be near 0."
    )
