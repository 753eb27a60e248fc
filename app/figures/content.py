"""The numbers behind the bars, the principal components and the drift loadings. Nothing here draws."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whichk.app.figures.groups import Lineup
from whichk.app.figures.palette import colour
from whichk.core.data.spectrum import Spectrum
from whichk.core.drift import DriftFit

MAX_BARS = 1500  # more individuals are averaged with their neighbours, since no screen has a pixel for each
MAX_COMPONENTS = 10

Interval = tuple[NDArray[np.floating], NDArray[np.floating]]


class BarRow(NamedTuple):
    """One row of an ancestry bar plot: one fit's Q."""

    name: str
    q: NDArray[np.floating]  # N × K, in the lineup's order
    clusters: Sequence[int]  # each column's cluster number, which gives its colour
    mark: str = ""  # such as "ΔK"; marked rows are framed until a K is chosen
    k: int | None = None  # the K whose choice frames this row
    interval: Interval | None = None  # the lower and upper ends around `q`; NaN for an individual who has none

    @property
    def title(self) -> str:
        return f"{self.mark} ▸ {self.name}" if self.mark else self.name


def stacked(q: NDArray[np.floating], most: int = MAX_BARS) -> tuple[NDArray[np.float64], NDArray[np.floating]]:
    """The bars' edges from 0 to 1, and the top of each cluster in each bar (bars × K)."""
    return _averaged(q.cumsum(1), most)


def _averaged(rows: NDArray[np.floating], most: int) -> tuple[NDArray[np.float64], NDArray[np.floating]]:
    """Average neighbouring individuals into at most `most` bars. Returns the bars' edges, from 0 to 1, and means."""
    edges = np.append(np.unique(np.linspace(0, len(rows), most, endpoint=False).astype(np.intp)), len(rows))
    return edges / len(rows), np.add.reduceat(rows, edges[:-1]) / np.diff(edges)[:, None]


def hatched_bands(q: NDArray[np.floating], q_low: NDArray[np.floating], most: int = MAX_BARS) -> Interval:
    """Where the hatched band around each border between two clusters begins and ends (bars × K − 1).

    `q_low` is the lower end of each ancestry proportion's interval, and that much of the proportion is drawn solid.
    The rest is hatched, and lies toward the other clusters, so that with two clusters the band is the interval itself.
    """
    uncertain, tops = (q - np.nan_to_num(q_low)).clip(0, q), q.cumsum(1)
    downward = (tops - q + 1e-6) / (tops[:, -1:] - q + 2e-6)
    downward[:, 0], downward[:, -1] = 0, 1
    starts, ends = (tops - uncertain * (1 - downward))[:, :-1], (tops - q + uncertain * downward)[:, 1:]
    return _averaged(starts, most)[1], _averaged(ends, most)[1]


class Component(NamedTuple):
    """One principal component, as an axis of a scatter plot."""

    name: str
    label: str
    scores: NDArray[np.float64]  # in the lineup's order
    limits: tuple[float, float]


def components(spectrum: Spectrum, lineup: Lineup) -> list[Component]:
    """The leading principal components, with their scores in the lineup's order."""
    leading = []
    for axis, value in enumerate(spectrum.values[:MAX_COMPONENTS]):
        name, scores = f"PC{axis + 1}", spectrum.vectors[lineup.order, axis]
        margin = 0.06 * float(np.ptp(scores)) or 0.1
        limits = (float(scores.min()) - margin, float(scores.max()) + margin)
        leading.append(Component(name, f"{name} ({value / spectrum.total:.1%} of the variance)", scores, limits))
    return leading


def main_clusters(q: NDArray[np.floating], clusters: Sequence[int]) -> tuple[NDArray[np.intp], list[str]]:
    """Each individual's largest column of Q, and the colours that the columns have in the bars."""
    return q.argmax(1), [colour(each) for each in clusters]


class Facets(NamedTuple):
    """A drift fit's loadings, as one small plot for each factor."""

    titles: list[str]
    heights: NDArray[np.float64]  # individuals × factors
    note: str  # says how the first factor is scaled, if it is


def facets(fit: DriftFit, rows: NDArray[np.intp]) -> Facets:
    """Each factor's title, and its scaled loadings for the individuals in the rows `rows`."""
    heights, note = fit.scaled_loadings[rows], ""
    k = heights.shape[1]
    n_worded = k if k < 4 else int(k < 6)  # the titles that have room for the word on a phone
    titles = ["factor " * (i < n_worded) + str(i + 1) for i in range(k)]
    # On genotypes the root carries the mean, and at its own scale it would flatten every other factor.
    tops = heights.max(0)
    if k > 1 and 0 < 2 * tops[1:].max() < tops[0] and not fit.empty[1:].all():
        divisor = int(np.ceil(tops[0] / tops[1:].max()))
        heights[:, 0] /= divisor
        titles[0] += f" ÷ {divisor}"
        note = f"Factor 1{', the root,' * bool(fit.loadings[:, 0].min() == 1)} is drawn at 1/{divisor} of its height"
    return Facets(
        [title + "\nempty" * bool(empty) for title, empty in zip(titles, fit.empty, strict=True)], heights, note
    )
