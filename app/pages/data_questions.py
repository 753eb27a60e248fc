"""What the Your data page offers under a result's bars: refits of its parts, and placing new samples on it."""

from collections import Counter
from typing import NamedTuple

from whichk.app.figures.palette import colour
from whichk.app.pages.data_controls import piece
from whichk.core.analysis import Analysis
from whichk.core.wording import listed

FEWEST = 2  # individuals in a part that is offered


class Part(NamedTuple):
    action: str
    title: str
    size: int
    colour: str = ""


def questions(analysis: Analysis, *, refittable: bool) -> str:
    """A refit needs the genotypes, which a reopened result lacks. Groups go by their places, not their names."""
    labels = dict(zip(analysis.cohort.samples, analysis.cohort.labels or (), strict=False))

    def clusters(k: int) -> list[Part]:
        parts = []
        for cluster, number in enumerate(analysis.fits[k].clusters, 1):
            members = analysis.members(k, cluster)
            groups = [name for name, _ in Counter(labels[who] for who in members if labels).most_common()]
            title = f"Cluster {cluster}" + (f": {listed(groups, 2)}" if groups else "")
            parts.append(Part(f"cluster:{k}_{cluster}", title, len(members), colour(number)))
        return [part for part in parts if part.size >= FEWEST]

    by_k = {k: clusters(k) for k in analysis.fits if k > 1 and refittable}
    sizes = Counter(analysis.cohort.labels or ()) if refittable else {}
    groups = [Part(f"groups:{place}", *group) for place, group in enumerate(sizes.items())]
    return piece("questions", by_k, analysis.k, groups if groups[1:] else [], analysis.cohort.loci.allele is not None)
