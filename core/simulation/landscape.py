"""Isolation by distance on a line or a plane, with or without a barrier.

Demes on a lattice exchange migrants with their neighbours. The covariance of their allele frequencies is then the
pseudo-inverse of the lattice's Laplacian, and F_ST between two demes grows with the resistance between them (McRae
2006). A barrier lowers the migration across one straight line. The same seed gives the same random numbers at every
setting, so a small change of the barrier changes the data a little.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from whichk.core.data.coordinates import Coordinates
from whichk.core.data.genotypes import MAX_CALLS, Genotypes
from whichk.core.errors import InputError, whole
from whichk.core.simulation.bits import stream

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

LATTICES = {"line": (48, 1), "plane": (18, 12)}  # demes from west to east, and from south to north
SAMPLINGS = ("even", "patchy")
SPACING = 3  # demes from one site of an even sample to the next
PATCHES = 5  # the sites of a patchy sample gather around this many random places
STRONGEST_BARRIER = 100.0
ANCESTRAL_RANGE = (0.2, 0.8)


@dataclass(frozen=True, eq=False)
class Landscape:
    """A simulated sample. One unit of its coordinates is the distance between the sites of an even sample."""

    data: Genotypes  # each individual's label is its site
    coordinates: Coordinates
    size: tuple[float, float]  # the habitat's width and height
    barrier: float  # the factor by which the barrier multiplies F_ST between neighbouring sites
    barrier_x: float  # the x coordinate of the barrier's line

    @property
    def east(self) -> NDArray[np.bool_]:
        """For each individual, whether it lives east of the barrier's line."""
        return self.coordinates.xy[:, 0] > self.barrier_x


def simulate_landscape(
    *,
    shape: str = "plane",
    sampling: str = "even",
    barrier: float = 1.0,
    barrier_at: float = 0.5,
    neighbours_fst: float = 0.01,
    n_samples: int = 144,
    n_snps: int = 2000,
    ploidy: int = 2,
    seed: int = 0,
) -> Landscape:
    """Sample a "line" at 16 sites or a "plane" at 24, which are "even" or "patchy".

    `neighbours_fst` is F_ST between neighbouring sites of an even sample. `barrier` multiplies it for the neighbours
    that the barrier parts, so 1 is no barrier. `barrier_at` is the share of the habitat that lies west of it.
    """
    if shape not in LATTICES:
        raise InputError(f"The landscape's shape must be {' or '.join(LATTICES)}, not {shape!r}.")
    if sampling not in SAMPLINGS:
        raise InputError(f"The sampling must be {' or '.join(SAMPLINGS)}, not {sampling!r}.")
    for name, value, low, high in (
        ("barrier", barrier, 1, STRONGEST_BARRIER),
        ("barrier_at", barrier_at, 0.1, 0.9),
        ("neighbours_fst", neighbours_fst, 0, 0.1),
    ):
        if not low <= value <= high:
            raise InputError(f"{name} must be from {low:g} to {high:g}, not {value!r}.")
    n_samples, n_snps = whole("n_samples", n_samples, 2), whole("n_snps", n_snps, 1)
    seed, ploidy = whole("seed", seed, 0), whole("ploidy", ploidy, 1, 2)
    if n_samples * n_snps > (limit := MAX_CALLS // 8):
        raise InputError(f"N × L is {n_samples * n_snps:,}; the limit is {limit:,} calls.")

    width, height = LATTICES[shape]
    cut = SPACING * round(barrier_at * width / SPACING)  # the first column of demes east of the barrier
    demes = _even_sites(width, height) if sampling == "even" else _patchy_sites(width, height, seed)
    covariance = neighbours_fst * _covariance(width, height, cut, float(barrier))[np.ix_(demes, demes)]
    values, vectors = np.linalg.eigh(covariance)
    root = (vectors * np.sqrt(values.clip(0))) @ vectors.T  # unlike the eigenvectors, it changes smoothly
    ancestral = stream(seed, 1).uniform(*ANCESTRAL_RANGE, n_snps)
    drift = root @ stream(seed, 2).standard_normal((n_snps, len(demes))).T
    site = np.arange(n_samples) * len(demes) // n_samples
    p = (ancestral + drift * np.sqrt(ancestral * (1 - ancestral))).clip(0, 1).astype(np.float32)[site]
    calls = np.zeros(p.shape, np.int8)
    for copy in range(ploidy):
        calls += p > stream(seed, 3, copy).random(p.shape[::-1], np.float32).T

    places = (np.column_stack(np.divmod(demes, height)) + 0.5) / SPACING
    number = np.arange(n_samples) - np.searchsorted(site, site)
    samples = tuple(f"Site{each + 1}_{i + 1}" for each, i in zip(site, number, strict=True))
    data = Genotypes.of(calls, ploidy, samples, tuple(f"Site {each + 1}" for each in site), format="simulated")
    coordinates = Coordinates(places[site], degrees=False)
    return Landscape(data, coordinates, (width / SPACING, height / SPACING), barrier, cut / SPACING)


def _even_sites(width: int, height: int) -> Indices:
    """The demes of an even sample. Demes are numbered column by column, from the west."""
    columns, rows = (np.arange(min(SPACING // 2, count - 1), count, SPACING) for count in (width, height))
    return (columns[:, None] * height + rows).ravel()


def _patchy_sites(width: int, height: int, seed: int) -> Indices:
    """As many sites as an even sample has: the demes nearest to a few random places."""
    random = stream(seed, 0)
    demes = np.column_stack(np.divmod(np.arange(width * height), height)) + 0.5
    centres = random.random((PATCHES, 2)) * (width, height)
    nearest = np.linalg.norm(demes[:, None] - centres, axis=2).min(1)
    return np.sort(np.argsort(nearest + random.random(len(demes)))[: len(_even_sites(width, height))])


@lru_cache(maxsize=64)
def _covariance(width: int, height: int, cut: int, barrier: float) -> Floats:
    """The demes × demes covariance of allele frequencies, with a barrier west of the column `cut`.

    It is scaled so that F_ST between the neighbouring sites on either side of that line is `barrier`.
    """
    deme = np.arange(width * height).reshape(width, height)
    west = np.concatenate([deme[:-1].ravel(), deme[:, :-1].ravel()])
    east = np.concatenate([deme[1:].ravel(), deme[:, 1:].ravel()])
    unit = np.eye(deme.size)
    links, crossing = unit[west] - unit[east], unit[deme[cut - 1]] - unit[deme[cut]]
    unhindered = np.linalg.inv(links.T @ links + 1 / deme.size) - 1 / deme.size
    sites = _even_sites(width, height)
    beside = sites[(cut - SPACING <= sites // height) & (sites // height < cut)]
    neighbours = unit[beside] - unit[beside + SPACING * height]
    flow = crossing @ unhindered

    def hindered(blocked: float) -> Floats:
        """The covariance with the share `blocked` of the migration across the line removed, by Woodbury's identity."""
        return unhindered + blocked * flow.T @ np.linalg.solve(np.eye(height) - blocked * flow @ crossing.T, flow)

    def fst(covariance: Floats) -> float:
        return float(((neighbours @ covariance) * neighbours).sum(1).mean() / 2)

    usual = fst(unhindered)
    blocked = brentq(lambda share: fst(hindered(share)) - barrier * usual, 0, 1 - 1e-6) if barrier > 1 else 0.0
    return hindered(blocked) / usual
