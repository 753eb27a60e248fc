"""Explore's landscape: its picture, the map of a fit, and whether the clusters' border is a break or only distance."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from whichk.app.figures.site_map import SiteMap, site_map
from whichk.app.figures.transect import RAMP
from whichk.app.figures.tree import ROW, WIDTH
from whichk.core.admixture.results import Fit
from whichk.core.answer.answer import Answer
from whichk.core.answer.count import Examination
from whichk.core.data.genotypes import Genotypes
from whichk.core.geography.breaks import Geography, find_breaks
from whichk.core.simulation.landscape import Landscape, simulate_landscape
from whichk.core.wording import joined

MAPPED_K = 2  # one barrier makes two sides
SIDES = {"West": RAMP[0], "East": RAMP[-1]}  # of the barrier's line, with colours that are no cluster's
MOST_SITES = 24


@dataclass(frozen=True, eq=False)
class Mapped:
    """A landscape's map of ancestry, and the test of whether the clusters' border is a break."""

    site_map: SiteMap  # at `MAPPED_K`
    geography: Geography | None = None  # in the final pass


@lru_cache(16)
def habitat(sampling: str, seed: int) -> Landscape:
    """The sites and the barrier's line, which depend on no other setting."""
    return simulate_landscape(sampling=sampling, seed=seed, n_samples=MOST_SITES, n_snps=1)


def map_fit(data: Genotypes, fit: Fit, landscape: Landscape, barrier: float) -> SiteMap:
    assert data.coordinates
    chart = site_map(data.coordinates, {MAPPED_K: (fit.q, fit.clusters)}, data.samples, data.labels)
    line = np.array([[(landscape.barrier_x, y) for y in (0, landscape.size[1])]])
    return replace(chart, barrier=line) if barrier > 1 else chart


def judge_steps(data: Genotypes, fits: Mapping[int, Fit], answer: Answer, examination: Examination) -> Geography | None:
    assert data.coordinates
    set_aside = examination.checks.set_aside
    return find_breaks(examination.markers, data.coordinates, fits, answer.ladder, MAPPED_K, set_aside)


def the_truth(barrier: float) -> str:
    """The simulated barrier in words, for the headline."""
    return "No barrier" if barrier == 1 else f"A barrier of ×{barrier:g}"


def on_steps(geography: Geography | None) -> str:
    """The verdict on the step that is mapped, and any later step that is a break."""
    step = geography.step(MAPPED_K) if geography else None
    sentence = {
        "break": f"The step to K = {MAPPED_K} is a break.",
        "distance": f"Distance explains the step to K = {MAPPED_K}.",
        "unknown": f"This sample cannot tell a break at K = {MAPPED_K} from distance.",
        None: f"No split at K = {MAPPED_K} is shown to repeat, so none is tested.",
    }[step.verdict if step else None]
    later = [k for k in geography.breaks if k != MAPPED_K] if geography else []
    return f"{sentence} There is a break at K = {joined(later)}." if later else sentence


def habitat_svg(landscape: Landscape, barrier: float, neighbours_fst: float) -> str:
    """The picture of the sites and the barrier, as high as a tree of four rows. A stronger barrier is thicker."""
    height, (wide, high) = 4 * ROW + 8, landscape.size
    scale = (height - 20) / high
    left = (WIDTH - scale * wide) / 2
    places = landscape.coordinates.xy * (scale, -scale) + (left, scale * high + 2)
    east, west = SIDES["East"], SIDES["West"]
    sites = "".join(
        f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3.2" fill="{east if is_east else west}"/>'
        for (x, y), is_east in zip(places, landscape.east, strict=True)
    )
    barrier_line = (
        f'<path class="branch" style="stroke-width: {1 + 2 * np.log(barrier):.1f}; stroke-linecap: butt" '
        f'd="M{left + scale * landscape.barrier_x:.1f} 2v{scale * high:.1f}"/>'
    ) * (barrier > 1)
    apart = f"{neighbours_fst:g} between neighbours" + f", {barrier * neighbours_fst:.2g} across" * (barrier > 1)
    return (
        f'<svg class="tree" viewBox="0 0 {WIDTH} {height}" role="img" aria-label="{the_truth(barrier)}, and '
        f'{MOST_SITES} sites"><path class="arrow" d="M{left:.1f} 2h{scale * wide:.1f}v{scale * high:.1f}H{left:.1f}z"/>'
        f'{barrier_line}{sites}<text class="length" x="{WIDTH / 2}" y="{height - 4}">'
        f'F<tspan font-size="8" style="dominant-baseline: mathematical">ST</tspan> {apart}</text></svg>'
    )
