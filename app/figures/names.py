"""Where the groups' names go along an axis. A name is never cut: it is horizontal, turned upright, or in a legend.

Nothing here draws. Lengths are in ems of the names' font, and places are shares of the axis's length. A wall is the
line between two neighbouring groups.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

LINE = 1.15  # the distance from one turned name to the next
GAP = 0.5  # the least distance between horizontal names
LEADER = 0.9  # the room for the line from a group to its turned name
LONGEST = 14.0  # a longer name is not turned; its number stands for it
NARROW = 0.8  # no wall stands between two groups that are both narrower, or walls would hide the data

# Helvetica's and Arial's widths, rounded up.
_WIDTHS = dict.fromkeys(map(chr, range(128)), 0.59) | {
    character: width
    for characters, width in (
        ("ijlftI .,:;!|'/\\[]", 0.28),
        ("r-()", 0.34),
        ("abdeghnopqu0123456789_?#$", 0.56),
        ("cksvxyz", 0.5),
        ("ABEFJKLPSTVXYZ&", 0.67),
        ("CDGHNOQRUw", 0.78),
        ("MWm%@", 1.02),
    )
    for character in characters
}


class NamePlacement(NamedTuple):
    """Where the groups' names stand along an axis of one length."""

    groups: list[int]  # the groups that have a text beside the axis
    texts: list[str]  # their names, or the tags of names that are too long
    at: list[float]  # each text's place; a turned one needs a line from its group's middle
    turned: bool
    depth: float  # how far the texts reach from the axis
    in_legend: list[int]  # the groups whose names only a legend can give
    walls: list[float]  # the borders between groups that there is room to draw


def one_line(name: str) -> str:
    return " ".join(name.split())


def text_width(text: str) -> float:
    return sum(_WIDTHS.get(character, 1.05 if character < "\u2190" else 1.3) for character in text)


def tag(group: int) -> str:
    """The short number that stands beside the axis for a name that only the legend can hold."""
    return f"[{group + 1}]"


def horizontal_length(names: Sequence[str], edges: ArrayLike) -> float:
    """The shortest axis on which every name fits horizontally beside its own group."""
    widths = np.array([text_width(one_line(name)) for name in names])
    return float(((widths + GAP) * (widths > 0) / np.diff(_as_fractions(edges))).max())


def place_names(names: Sequence[str], edges: ArrayLike, length: float, longest: float = LONGEST) -> NamePlacement:
    """`edges` are the groups' borders, from 0. Where not even turned names all fit, some are left to the legend."""
    return next(name_placements(names, edges, [length], longest))


def name_placements(
    names: Sequence[str], edges: ArrayLike, lengths: Iterable[float], longest: float
) -> Iterator[NamePlacement]:
    """`place_names` for each of the lengths."""
    names, fractions = [one_line(name) for name in names], _as_fractions(edges)
    widths = np.array([text_width(name) for name in names])
    tag_widths = np.array([text_width(tag(g)) for g in range(len(names))])
    named = np.flatnonzero(widths)
    for length in lengths:
        borders = fractions * length
        spans, middles = np.diff(borders), (borders[:-1] + borders[1:]) / 2
        is_written_out = widths <= np.maximum(spans - GAP, longest)
        turned = bool((np.where(is_written_out, widths, tag_widths) + GAP > spans)[named].any())
        groups, at, depth = named, middles[named], LINE if len(named) else 0.0
        if turned:
            is_written_out = widths <= longest
            if len(named) * LINE <= length:
                at = spread(at, length, np.full(len(at), LINE))
            else:
                groups = named[_thinned(at, length)]
                at = middles[groups]
            depth = LEADER + float(np.where(is_written_out, widths, tag_widths)[groups].max(initial=0))
        yield NamePlacement(
            groups=groups.tolist(),
            texts=[names[g] if is_written_out[g] else tag(g) for g in groups.tolist()],
            at=(at / length).tolist(),
            turned=turned,
            depth=depth,
            in_legend=np.setdiff1d(named, groups[is_written_out[groups]]).tolist(),
            walls=fractions[1:-1][np.maximum(spans[:-1], spans[1:]) >= NARROW].tolist(),
        )


def _as_fractions(edges: ArrayLike) -> NDArray[np.float64]:
    borders = np.asarray(edges, float)
    return borders / borders[-1]


def spread(wanted: NDArray[np.float64], length: float, widths: NDArray[np.float64]) -> NDArray[np.float64]:
    """Centres near the `wanted` ones at which labels of these widths do not overlap.

    Each is midway between where pushing the labels to the right and pushing them to the left would put it.
    """
    steps = widths.cumsum() - widths / 2
    slack = wanted - steps
    even = (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
    return even.clip(0, length - widths.sum()) + steps


def _thinned(wanted: NDArray[np.float64], length: float) -> list[int]:
    """The indices of the places to keep, so that their labels are at least a line apart."""
    indices, next_free = [], LINE / 2
    for i, at in enumerate(wanted.tolist()):
        if next_free <= at <= length - LINE / 2:
            indices.append(i)
            next_free = at + LINE
    return indices
