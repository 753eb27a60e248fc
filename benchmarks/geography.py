"""How often a break is found with and without a barrier, what the sites add to a fit, and how long a large map takes.

Run: python benchmarks/geography.py [rates] [cost] [map] [--samples 10] [--first-seed 1000]

The thresholds were chosen on seeds below 1000 of the lattice and scattered landscapes, and on no Wright–Fisher one.
"""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from common import browser, hardware, print_table, timed

from whichk.core import Options, analyse
from whichk.core.analysis.fitting import incremental_fit_for
from whichk.core.analysis.judging import judge
from whichk.core.analysis.plan import make_plan
from whichk.core.analysis.sites import with_sites
from whichk.core.answer.count import examine
from whichk.core.checks.markers import find_markers
from whichk.core.data.coordinates import Coordinates
from whichk.core.data.genotypes import Genotypes, as_genotypes
from whichk.core.data.spectrum import spectrum
from whichk.core.geography.breaks import find_breaks
from whichk.core.simulation.landscape import simulate_landscape

LOCI = 2000
Sample = tuple[Genotypes, Coordinates]


def lattice(seed: int, **settings: object) -> Sample:
    """With the barrier's line anywhere in the middle half of the habitat."""
    at = np.random.default_rng(seed).uniform(0.25, 0.75)
    landscape = simulate_landscape(seed=seed, barrier_at=at, n_snps=LOCI, **settings)
    return landscape.data, landscape.coordinates


def wright_fisher(seed: int, shape: tuple[int, int], barrier: float = 1, patchy: bool = False) -> Sample:
    """Demes of 50 diploids that drift and exchange migrants for 200 generations."""
    random, deme = np.random.default_rng(seed), np.arange(shape[0] * shape[1]).reshape(shape)
    unit, cut = np.eye(deme.size), shape[0] // 2
    links = np.vstack(
        [unit[a.ravel()] - unit[b.ravel()] for a, b in ((deme[:-1], deme[1:]), (deme[:, :-1], deme[:, 1:]))]
    )
    across = unit[deme[cut - 1]] - unit[deme[cut]]

    def laplacian(passing: float) -> np.ndarray:
        return links.T @ links - (1 - passing) * across.T @ across

    shares = np.geomspace(0.01, 1, 200)
    resistances = np.array([np.trace(across @ np.linalg.pinv(laplacian(each)) @ across.T) for each in shares])
    migration = unit - 0.1 * laplacian(shares[np.abs(resistances / resistances[-1] - barrier).argmin()])
    p = np.tile(random.uniform(0.2, 0.8, LOCI), (deme.size, 1))
    for _ in range(200):
        p = random.binomial(100, (migration @ p).clip(0, 1)) / 100
    places = np.column_stack(np.divmod(deme.ravel(), shape[1])).astype(float)
    sites = deme.ravel()
    if patchy:
        nearest = np.linalg.norm(places[:, None] - random.random((3, 2)) * shape, axis=2).min(1)
        sites = np.argsort(nearest)[: deme.size // 2]
    rows = np.repeat(sites, 144 // len(sites))
    return as_genotypes(random.binomial(2, p[rows])), Coordinates(places[rows], degrees=False)


def scattered(seed: int, barrier: float = 0, own_drift: float = 0, per_site: int = 1, height: float = 1) -> Sample:
    """Sites at random places, with a covariance that decays exponentially. Neighbours' F_ST is about 0.013."""
    random, count = np.random.default_rng(seed), 120 // per_site
    places = random.random((count, 2)) * (2, height)
    east = places[:, 0] > 1
    covariance = 0.05 * np.exp(-np.linalg.norm(places[:, None] - places, axis=2) / 0.3)
    covariance += barrier * (east[:, None] == east) + np.diag(own_drift * random.exponential(size=count) + 1e-9)
    root = random.uniform(0.2, 0.8, LOCI)
    p = root + np.linalg.cholesky(covariance) @ random.standard_normal((count, LOCI)) * np.sqrt(root * (1 - root))
    rows = np.repeat(np.arange(count), per_site)
    return as_genotypes(random.binomial(2, p.clip(0, 1)[rows])), Coordinates(places[rows], degrees=False)


CASES: dict[str, Callable[[int], Sample]] = {}
for name, demes in (("line", (16, 1)), ("plane", (6, 4))):
    CASES |= {
        f"lattice {name}, even": partial(lattice, shape=name),
        f"lattice {name}, patchy": partial(lattice, shape=name, sampling="patchy"),
        f"lattice {name}, even, barrier": partial(lattice, shape=name, barrier=3),
        f"Wright–Fisher {name}, even": partial(wright_fisher, shape=demes),
        f"Wright–Fisher {name}, patchy": partial(wright_fisher, shape=demes, patchy=True),
        f"Wright–Fisher {name}, even, barrier": partial(wright_fisher, shape=demes, barrier=3),
    }
CASES |= {
    "scattered individuals": scattered,
    "scattered individuals, barrier": partial(scattered, barrier=0.026),
    "scattered line, sites with own drift": partial(scattered, own_drift=0.01, per_site=6, height=0),
}


def rates(seeds: range, only: str) -> None:
    rows = []
    for case, draw in CASES.items():
        with_break, verdicts = 0, Counter[str]()
        for seed in seeds if only in case else ():
            data, coordinates = draw(seed)
            examination = examine(data)
            plan = make_plan(data, examination, Options(model="admixture", kmax=6, restarts=1))
            fits = incremental_fit_for(plan, spectrum(plan.part)).up_to(6)
            judged, aside = judge(plan, examination, fits), examination.checks.set_aside
            found = find_breaks(find_markers(data), coordinates, judged.fits, judged.answer.ladder, 2, aside)
            with_break += bool(found.breaks)
            verdicts.update(step.verdict for step in found.steps)
        if only in case:
            rows.append(
                [case, f"{with_break} of {len(seeds)}", *map(verdicts.__getitem__, ("break", "distance", "unknown"))]
            )
    print_table(["Landscape", "Samples with a break", "Steps: break", "distance", "cannot be told"], rows)


def cost() -> None:
    rows = []
    for n_samples, n_snps in ((48, 500), (144, 2000), (400, 5000)):  # the first compiles the kernels
        landscape = simulate_landscape(n_samples=n_samples, n_snps=n_snps, barrier=3)
        data, start = replace(landscape.data, coordinates=landscape.coordinates), time.process_time()
        result, middle = analyse(data, model="admixture"), time.process_time()
        with_sites(replace(result, individuals=None), data)
        added = time.process_time() - middle
        rows.append([f"{n_samples} × {n_snps:,}", f"{added / (middle - start - added):.1%}"])
    print_table(["Individuals × SNPs", "Processor time added to the fit (target: 10 %)"], rows[1:])


def large_map() -> None:
    from whichk.app.figures.map_plot import MapPlot
    from whichk.app.figures.models import sketching
    from whichk.app.figures.site_map import site_map
    from whichk.app.reports.base import View, report
    from whichk.app.reports.markup import plot_card

    random = np.random.default_rng(0)
    coordinates = Coordinates(np.repeat(random.normal((10, 48), (8, 4), (500, 2)), 10, axis=0))
    fits = {k: (random.dirichlet([0.3] * k, 5000), range(k)) for k in range(1, 9)}

    @sketching()  # as for every report
    def build() -> str:
        (plot := MapPlot()).show(site_map(coordinates, fits, list(map(str, range(5000)))), 6)
        return report("map", View(plot_card("map", style="min-height: 40rem"), {"map": plot.saveable("map")}), {})

    building, html = timed(build)
    with tempfile.TemporaryDirectory() as folder, browser() as chromium:
        (path := Path(folder, "map.html")).write_text(html, "utf-8")
        page = chromium.new_page()
        drawing, _ = timed(lambda: (page.goto(path.as_uri()), page.wait_for_function("Bokeh.documents[0]?.is_idle")))
    row = [f"{seconds:.2f}" for seconds in (building, drawing, building + drawing)]
    print_table(["5,000 at 500 sites: laying out and writing (s)", "opening the report", "both (target: 2)"], [row])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="rates, cost or map (default: all)")
    parser.add_argument("--samples", type=int, default=10, help="of each landscape")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--only", default="", help="the landscapes with these words in their names")
    args = parser.parse_args()
    print(hardware(), "\n")
    seeds = range(args.first_seed, args.first_seed + args.samples)
    parts = {"rates": partial(rates, seeds, args.only), "cost": cost, "map": large_map}
    for part in args.parts or parts:
        parts[part]()
