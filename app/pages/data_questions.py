"""What the Your data page offers under a result's bars: finer Ks, refits of its parts, and placing new samples."""

from collections import Counter
from typing import NamedTuple

from whichk.app.figures.clusters import cluster_names
from whichk.app.figures.order import group_order
from whichk.app.figures.palette import colour
from whichk.app.pages.data_controls import piece
from whichk.core.analysis import Analysis
from whichk.core.wording import groups_listed

FEWEST_MEMBERS = 2  # a cluster with fewer individuals is not offered for a nested fit
MOST_UNFOLDED = 6  # the most groups whose buttons show at once


class Part(NamedTuple):
    """A cluster or group that has a button for a nested fit."""

    action: str
    title: str
    size: int
    colour: str = ""
    place: int = 0  # a group's index, in the order of the data


def questions(analysis: Analysis, *, refittable: bool) -> str:
    """The HTML of the buttons. `refittable` is False for a reopened result, which has no genotypes.

    A group's button carries its index, so that no user's text enters an action.
    """
    labels = dict(zip(analysis.cohort.samples, analysis.cohort.labels or (), strict=False))
    group_sizes = Counter(analysis.cohort.labels or ())
    names = cluster_names(analysis, analysis.figure, [])

    def clusters(k: int) -> list[Part]:
        parts = []
        for cluster, number in enumerate(analysis.fits[k].clusters, 1):
            members = analysis.members(k, cluster)
            groups = [
                name if 2 * count > group_sizes[name] else f"{count} of {groups_listed([name])}"
                for name, count in Counter(labels[sample] for sample in members if labels).most_common()
            ]
            title = names.get(number) or f"Cluster {cluster}" + (f": {groups_listed(groups, 2)}" if groups else "")
            parts.append(Part(f"cluster:{k}_{cluster}", title, len(members), colour(number)))
        return [part for part in parts if part.size >= FEWEST_MEMBERS]

    by_k = {k: clusters(k) for k in analysis.fits if k > 1 and refittable}
    sizes = group_sizes if refittable else {}
    places = {name: place for place, name in enumerate(sizes)}
    ordered = group_order(analysis, analysis.figure) if len(sizes) > 1 else []
    groups = [Part(f"groups:{places[n]}", groups_listed([n]), sizes[n], place=places[n]) for n in ordered]
    placeable = analysis.cohort.loci.allele is not None
    return piece("questions", by_k, analysis.k, groups, len(groups) > MOST_UNFOLDED, placeable)


def finer_fits(analysis: Analysis) -> str:
    """The HTML of the button that goes on to the finer Ks. Empty if the fits reach far enough."""
    return piece("finer", analysis.kmax, analysis.finer_kmax) if analysis.finer_kmax else ""
