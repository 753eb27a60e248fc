"""A map of ancestry, worked out apart from any library that draws it: its frame, its pies and its scale bar.

Degrees are drawn on an equirectangular projection that is true at the map's middle latitude.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whichk.app.figures import outlines
from whichk.app.figures.outlines import Box, Outlines
from whichk.core.data.coordinates import EARTH_RADIUS, Coordinates
from whichk.core.wording import listed

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

RIVER = "#7fb0d6"
MOST_PIES = 600  # beyond this, sites that are close together share a pie
MARGIN = 0.11  # around the sites, as a share of their span
SHAPES = (0.45, 0.9)  # the least and the greatest height of a map, over its width
LEAST_DEGREES = 0.002  # the least span of a map: about 200 m
LONE_SITE = 10.0  # the span of a map that has only one site
COVERED, LARGEST = 0.13, 0.036  # the share of the map that pies cover at most, and the largest radius over its width
AREA_STEPS = 8  # the largest pie has this many times the area of the smallest, at most
NEIGHBOURS, LEAST_SCALE = 3, 0.6  # pies shrink, down to this scale, until most have room for so many neighbours
GAP = 1.12  # the centres of two pies stay this many times the sum of their radii apart
GRID_COLUMNS = 320  # in the grid of places to which a pie can move
THINNEST = 0.004  # the least ancestry proportion that gets a wedge
SCALE_CORNER = (0.28, 0.06)  # the scale bar's room, into which no pie moves, as shares of the map's width
TRUE_THROUGHOUT = 8.0  # degrees of latitude; over more, the scale bar says where it holds


class Wedges(NamedTuple):
    pie: Indices
    start: Floats  # angles, anticlockwise from east. A pie's wedges run clockwise from north
    end: Floats
    cluster: Indices  # the number of the colour that it has in the bars


class ScaleBar(NamedTuple):
    left: float
    right: float
    y: float
    text: str


@dataclass(frozen=True, eq=False)
class SiteMap:
    """All that a map of ancestry shows.

    Places are in the coordinates' own units. Across the date line, longitudes run on beyond 180.
    """

    degrees: bool  # whether the coordinates are longitudes and latitudes
    box: Box
    x_scale: float  # the length of a unit of x, over that of a unit of y
    outlines: Outlines
    sites: Floats  # pies × 2: where each pie's individuals were sampled
    centres: Floats  # pies × 2: where each is drawn
    radii: Floats  # in units of y
    sizes: Indices  # the individuals in each pie
    names: list[str]
    mean_q: Mapping[int, Floats]  # for each K, pies × K: the mean ancestry
    clusters: Mapping[int, Sequence[int]]
    pooled: bool  # whether some pies stand for several sites
    scale: ScaleBar
    barrier: Floats = field(default_factory=lambda: np.empty((0, 2, 2)))  # lines × ends × 2, of a simulated barrier

    @property
    def shape(self) -> float:
        """Height over width."""
        return (self.box[3] - self.box[2]) / (self.box[1] - self.box[0]) / self.x_scale

    @property
    def moved(self) -> NDArray[np.bool_]:
        """Which pies were moved off their sites, to make room for others."""
        return (self.centres != self.sites).any(1)

    def title(self, k: int) -> str:
        return f"Ancestry at each site, K = {k}"

    def wedges(self, k: int) -> Wedges:
        mean_q = self.mean_q[k]
        pie, column = np.nonzero(mean_q >= THINNEST)
        mean_q = np.where(mean_q >= THINNEST, mean_q, 0)
        mean_q /= mean_q.sum(1, keepdims=True)
        start = np.pi / 2 - 2 * np.pi * mean_q.cumsum(1)[pie, column]
        # Short of a whole turn, which some libraries draw as nothing.
        end = start + 2 * np.pi * np.minimum(mean_q[pie, column], 1 - 1e-5)
        return Wedges(pie, start, end, np.asarray(self.clusters[k])[column])


def site_map(
    coordinates: Coordinates,
    fits: Mapping[int, tuple[NDArray[np.floating], Sequence[int]]],
    samples: Sequence[str],
    labels: Sequence[str] | None = None,
) -> SiteMap:
    """Lay out the map. `fits` has each K's Q and its clusters' numbers. At least one individual needs coordinates."""
    rows = np.flatnonzero(coordinates.known)
    xy = coordinates.xy[rows]
    if coordinates.degrees:
        xy[:, 0] = _unwrapped(xy[:, 0])
    box, x_scale = _frame(xy, degrees=coordinates.degrees)
    width = (box[1] - box[0]) * x_scale
    pie = _pies(xy * (x_scale, 1), width)
    sizes, first = np.bincount(pie), np.unique(pie, return_index=True)[1]

    def means(values: NDArray[np.floating]) -> Floats:
        return np.column_stack([np.bincount(pie, column) / sizes for column in values.T])

    sites = xy[first] + means(xy - xy[first][pie])
    scale = _scale_bar(box, x_scale, degrees=coordinates.degrees)
    flat, size = (sites - (box[0], box[2])) * (x_scale, 1), (width, box[3] - box[2])
    radii = _radii(flat, sizes, size)
    centres = sites + (_separated_centres(flat, radii, size) - flat) / (x_scale, 1)

    members: list[dict[str, None]] = [{} for _ in sizes]
    for place, row in zip(pie.tolist(), rows.tolist(), strict=True):
        members[place][(labels or samples)[row]] = None
    drawn = outlines.NONE
    if coordinates.degrees:  # a screen may be of another shape than the frame, and then shows more
        wide, high = box[1] - box[0], box[3] - box[2]
        around = (box[0] - wide, box[1] + wide, box[2] - high / 2, box[3] + high / 2)
        drawn = outlines.outlines(around if wide < 180 else (box[0] - 90, box[1] + 90, -90, 90), width)
    return SiteMap(
        coordinates.degrees,
        box,
        x_scale,
        drawn,
        sites,
        centres,
        radii,
        sizes,
        [listed(list(names), 3) for names in members],
        {k: means(q[rows]) for k, (q, _) in fits.items()},
        {k: clusters for k, (_, clusters) in fits.items()},
        bool((sites[pie] != xy).any()),
        scale,
    )


def degrees_text(value: float, hemispheres: str) -> str:
    """Such as "170° W" for a longitude of 190. `hemispheres` is "EW" or "NS"."""
    value = round((value + 180) % 360 - 180, 6)
    return f"{abs(value):.9g}°" + f" {hemispheres[value < 0]}" * (abs(value) not in (0, 180))


def _unwrapped(longitudes: Floats) -> Floats:
    """Cut the globe in the widest gap between the sites. The date line stays the cut if its gap is half as wide."""
    longitudes = (longitudes + 180) % 360 - 180
    ordered = np.sort(longitudes)
    gaps = np.diff(ordered, append=ordered[0] + 360)
    return longitudes if 2 * gaps[-1] >= gaps.max() else longitudes + 360 * (longitudes <= ordered[gaps.argmax()])


def _frame(xy: Floats, *, degrees: bool) -> tuple[Box, float]:
    """The map's limits around these points, and the length of a unit of x over that of a unit of y."""
    x, y = (xy.min(0) + xy.max(0)) / 2
    x_scale = max(float(np.cos(np.radians(y))), 0.1) if degrees else 1.0
    wide, high = np.ptp(xy, axis=0) * (x_scale, 1)
    span = max(wide, high, LEAST_DEGREES * degrees) if wide or high else LONE_SITE
    wide, high = wide + 2 * MARGIN * span, high + 2 * MARGIN * span
    wide = max(wide, high / SHAPES[1])
    high = max(high, wide * SHAPES[0])
    if degrees:
        wide, high = min(wide, max(360, np.ptp(xy[:, 0]) + 30) * x_scale), min(high, 180)
        y = np.clip(y, high / 2 - 90, 90 - high / 2)
    return (x - wide / 2 / x_scale, x + wide / 2 / x_scale, y - high / 2, y + high / 2), x_scale


def _pies(flat: Floats, width: float) -> Indices:
    """Each individual's pie. A pie is one site or, with too many sites, one cell of the finest grid that will do."""
    cell, cells = width / 1000, flat
    while (pie := np.unique(cells[:, 0] + 1j * cells[:, 1], return_inverse=True)[1]).max() >= MOST_PIES:
        cell, cells = 1.15 * cell, np.floor(flat / cell)
    return pie


def _radii(sites: Floats, sizes: Indices, size: tuple[float, float]) -> Floats:
    """The pies' radii. Their areas follow the numbers of individuals in steps, and shrink where sites are crowded."""
    radii = np.sqrt(np.ceil(AREA_STEPS * sizes / sizes.max()) / AREA_STEPS)
    radii *= min(np.sqrt(COVERED * size[0] * size[1] / np.pi / np.square(radii).sum()), LARGEST * size[0])
    if len(sites) <= NEIGHBOURS:
        return radii
    to_neighbours = np.sort(np.linalg.norm(sites[:, None] - sites, axis=2))[:, NEIGHBOURS]
    return radii * np.clip(np.median(to_neighbours / radii) / NEIGHBOURS, LEAST_SCALE, 1)


def _separated_centres(sites: Floats, radii: Floats, size: tuple[float, float]) -> Floats:
    """Centres at which no two pies touch, in a frame of `size` whose corner is the origin.

    A pie stays on its site if it can, and otherwise takes the nearest free place. The pies of one size that moved then
    share out their places so that the sum of their squared moves is least, which keeps them in their sites' order.
    """
    xs = np.linspace(0, size[0], GRID_COLUMNS, dtype=np.float32)
    ys = np.arange(0, size[1], xs[1], dtype=np.float32)
    room = np.minimum(np.minimum(xs, size[0] - xs)[:, None], np.minimum(ys, size[1] - ys))  # to a pie or the edge
    room = np.minimum(room, np.maximum(xs[:, None] - SCALE_CORNER[0] * size[0], ys - SCALE_CORNER[1] * size[0]))
    centres, placed, reach = sites.copy(), np.zeros(len(sites), bool), GAP * radii

    def place(pie: int) -> None:
        (x, y), far = centres[pie], reach[pie] + reach.max()
        across, up = (slice(*np.searchsorted(axis, (at - far, at + far))) for axis, at in ((xs, x), (ys, y)))
        np.minimum(room[across, up], np.hypot(xs[across, None] - x, ys[up] - y) - reach[pie], out=room[across, up])
        placed[pie] = True

    largest_first = np.argsort(-radii, kind="stable")
    for pie in largest_first:
        if (np.hypot(*(sites[placed] - sites[pie]).T) >= reach[placed] + reach[pie]).all():
            place(pie)
    moving = largest_first[~placed[largest_first]]
    for pie in moving:
        x, y = sites[pie].astype(np.float32)
        moves = np.where(room >= reach[pie], np.square(xs - x)[:, None] + np.square(ys - y), np.inf)
        column, row = np.unravel_index(moves.argmin(), moves.shape)
        centres[pie] = xs[column], ys[row]
        place(pie)
    for radius in np.unique(radii[moving]):
        from scipy.optimize import linear_sum_assignment  # a map without crowded pies need not wait for its import

        alike = moving[radii[moving] == radius]
        costs = np.square(sites[alike, None] - centres[alike]).sum(2)
        centres[alike] = centres[alike[linear_sum_assignment(costs)[1]]]
    return centres


def _scale_bar(box: Box, x_scale: float, *, degrees: bool) -> ScaleBar:
    per_unit = x_scale * (np.radians(EARTH_RADIUS) if degrees else 1)  # km, or the map's own units, in one unit of x
    most = (box[1] - box[0]) * per_unit / 4
    length = max(step for step in 10 ** np.floor(np.log10(most)) * np.array([1, 2, 5]) if step <= most)
    text = f"{length:,.10g}"
    if degrees:
        text = f"{text} km" if length >= 1 else f"{1000 * length:.0f} m"
        if box[3] - box[2] > TRUE_THROUGHOUT:
            text += f" at {degrees_text(round(np.degrees(np.arccos(x_scale)) * np.sign(box[2] + box[3])), 'NS')}"
    left = box[0] + 0.025 * (box[1] - box[0])
    return ScaleBar(left, left + length / per_unit, box[2] + 0.025 * (box[3] - box[2]), text)
