"""How often two populations are told apart, at multiples of the answer's resolution.

python benchmarks/resolution.py [SAMPLES [FIRST_SEED]]

Two of a sample's equal populations are close, and the others are far from them. The resolution is that of the same
design when the two are one population.
"""

import sys
from functools import partial

import msprime
import numpy as np
from coalescent import linked_sample
from common import print_table
from flawed import drawn, drift
from pedigrees import herd

from whichk.core.answer.count import examine

FAR, NE, MULTIPLES = 0.1, 1000, (0.4, 0.7, 1, 1.2)


def snps(rng, k, fst, size=20, count=3000):
    ancestral, group = rng.uniform(0.05, 0.95, count), np.arange(k).repeat(size)
    frequencies = np.array([drift(rng, ancestral, f) for f in [fst, fst, *[FAR] * (k - 2)]])
    return drawn(rng, frequencies[group], group).genotypes()


def microsatellites(rng, k, fst):
    return herd(rng, [40] * k, 20, [fst, fst, *[FAR] * (k - 2)]).genotypes()


def linked(rng, k, fst):
    """On 15 chromosomes of 10 cM, with up to 30 % of the calls missing."""
    model = msprime.Demography.isolated_model([NE] * k)
    names = [population.name for population in model.populations]
    pair, root = (model.add_population(initial_size=NE).name for _ in range(2))
    model.add_population_split(2 * NE * fst / (1 - fst), derived=names[:2], ancestral=pair)
    model.add_population_split(2 * NE * FAR, derived=[pair, *names[2:]], ancestral=root)
    genome = {"size": 20, "chromosomes": 15, "bases": 10_000_000, "mutation_rate": 6e-10, "most_missing": 0.3}
    return linked_sample(rng, int(rng.integers(2**30)), model, names, **genome)


DESIGNS = {
    "3,000 unlinked SNPs, 100 each": (partial(snps, size=100), (2,)),
    "3,000 unlinked SNPs, 20 each": (snps, (2, 4, 10)),
    "20 microsatellites, 40 each": (microsatellites, (2, 6)),
    "Linked SNPs, 20 each": (linked, (2, 6)),
}


def row(draw, k, seeds):
    def counts(fst, seeds):
        return [examine(draw(np.random.default_rng([seed, k]), k, fst)).count for seed in seeds]

    resolution = float(np.median([count.resolution for count in counts(1e-6, seeds[:5])]))
    told_apart = (sum((count.k or 0) >= k for count in counts(each * resolution, seeds)) for each in MULTIPLES)
    return k, f"{resolution:.2g}", *told_apart


def main(samples=20, first_seed=0):
    seeds = range(first_seed, first_seed + samples)
    rows = [(name, *row(draw, k, seeds)) for name, (draw, ks) in DESIGNS.items() for k in ks]
    heads = (f"At {each:g}×, of {samples}" for each in MULTIPLES)
    print_table(("Sample", "Populations", "Resolution", *heads), rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
