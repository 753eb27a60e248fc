"""What the plots of individuals show, worked out apart from any library that draws it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whichk.app.figures.groups import Lineup
from whichk.app.figures.palette import colour
from whichk.core.data.spectrum import Spectrum
from whichk.core.drift import DriftFit

MAX_BARS = 1500  # past this, neighbours are averaged: no screen has a pixel for each
MAX_COMPONENTS = 10


def stacked(q: NDArray[np.floating], most: int = MAX_BARS) -> tuple[NDArray[np.float64], NDArray[np.floating]]:
    """The bars' edges from 0 to 1, and the top of each cluster in each bar (bars × K)."""
    edges = np.append(np.unique(np.linspace(0, len(q), most, endpoint=False).astype(np.intp)), len(q))
    return edges / len(q), np.add.reduceat(q, edges[:-1]).cumsum(1) / np.diff(edges)[:, None]


class Component(NamedTuple):
    name: str
    label: str
    scores: NDArray[np.float64]  # in the lineup's order
    limits: tuple[float, float]


def components(spectrum: Spectrum, lineup: Lineup) -> list[Component]:
    found = []
    for axis, value in enumerate(spectrum.values[:MAX_COMPONENTS]):
        name, scores = f"PC{axis + 1}", spectrum.vectors[lineup.order, axis]
        margin = 0.06 * float(np.ptp(scores)) or 0.1
        limits = (float(scores.min()) - margin, float(scores.max()) + margin)
        found.append(Component(name, f"{name} ({value / spectrum.total:.1%} of the variance)", scores, limits))
    return found


def main_clusters(q: NDArray[np.floating], clusters: Sequence[int]) -> tuple[NDArray[np.intp], list[str]]:
    """Each individual's largest column of Q, and the colours that the columns have in the bars."""
    return q.argmax(1), [colour(each) for each in clusters]


def facets(fit: DriftFit, who: NDArray[np.intp]) -> tuple[list[str], NDArray[np.float64]]:
    """Each factor's title, and the heights of these individuals in it (individuals × factors)."""
    heights = fit.scaled_loadings[who]
    k = heights.shape[1]
    titles = [f"factor {i + 1}" if k < 6 else str(i + 1) for i in range(k)]
    # On genotypes the root carries the mean, and at its own scale it would flatten every other factor.
    tops = heights.max(0)
    if k > 1 and 0 < 2 * tops[1:].max() < tops[0] and not fit.empty[1:].all():
        divisor = int(np.ceil(tops[0] / tops[1:].max()))
        heights[:, 0] /= divisor
        titles[0] += f" ÷ {divisor}"
    return titles, heights
