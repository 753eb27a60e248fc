"""What further cores give to a fit of K = 1–5, and how an iteration grows with the SNPs.

Run: python benchmarks/scaling.py [--hapmap3 FILE.bed]

A virtual machine's cores are not always whole ones. So each round also times ascents that share nothing, one for
each core, which shows roughly what the machine could give just then.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from common import hardware, print_table, timed

from whichk.core import fit_admixture, read_genotypes, simulate
from whichk.core.admixture.ascent import Ascent
from whichk.core.admixture.packed import Packed, pack
from whichk.core.data.genotypes import Genotypes
from whichk.core.runtime.scheduler import CORES, spread, working

SECONDS = 20  # for which the rounds of one row go on


def ascent(packed: Packed) -> Ascent:
    q = np.random.default_rng(0).dirichlet(np.ones(5), packed.n_samples)
    return Ascent(packed, q, np.tile(packed.frequency, (5, 1)), 1e-12)


def apart(packed: Packed, threads: int) -> None:
    with working(threads=threads):
        spread(lambda _: ascent(packed).climb(100), range(CORES))


def fit_afresh(data: Genotypes, threads: int) -> None:
    fit_admixture(replace(data), threads=threads)  # a copy, which has remembered nothing


def row(name: str, data_sets: list[Genotypes], control: Callable[..., None]) -> tuple[str, ...]:
    """Each data set's median times over the rounds, averaged."""
    tasks = [control, *(partial(fit_afresh, data) for data in data_sets)]
    rounds, end = [], time.perf_counter() + SECONDS
    while time.perf_counter() < end:
        rounds.append([[timed(partial(task, threads=threads))[0] for threads in (1, CORES)] for task in tasks])
    (alone, beside), *fits = np.median(rounds, axis=0)
    one, every = np.mean(fits, axis=0)
    return name, f"{one:.3g} s", f"{every:.3g} s", f"{one / every:.2f} ×", f"{alone / beside:.2f} ×"


def iteration(n_snps: int) -> float:
    """Seconds for one iteration at K = 5 and N = 2,000, on one core."""
    with working(threads=1):
        run = ascent(pack(simulate(n_samples=2000, n_snps=n_snps))).climb(2)
        return timed(lambda: run.climb(10))[0] / 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--hapmap3", type=Path, help="ADMIXTURE's example data; left out if not given")
    hapmap3 = parser.parse_args().hapmap3
    print(hardware(), end="\n\n")
    control = partial(apart, pack(fit_admixture(simulate()).data))
    small = [simulate(f_root=f_root, seed=seed) for seed, f_root in enumerate([0.08, 0.005, 0.01, 0.3], start=200)]
    rows = [row("150 × 2,000, four drifts", small, control)]
    if hapmap3:
        rows.append(row("hapmap3", [read_genotypes(hapmap3, all_chromosomes=True)], control))
    for n, n_snps in [(900, 600), (300, 10_000), (1000, 50_000), (5000, 10_000)]:
        rows.append(row(f"{n:,} × {n_snps:,}", [simulate(n_samples=n, n_snps=n_snps)], control))
    print_table(("Input", "one core", f"{CORES} cores", "ratio", "work that shares nothing"), rows)
    few, many = iteration(10_000), iteration(100_000)
    print(f"An iteration at N = 2,000: {few * 1000:.0f} ms for 10,000 SNPs, {many * 1000:.0f} ms for 100,000")


if __name__ == "__main__":
    main()
