"""Switch each rule of the checks and the count off in turn, and count the samples whose findings change.

python benchmarks/rules.py [--seeds 1] [--first 100] [GENOTYPE FILES]

With --first 700, on 77 simulated and 11 published samples, the findings change for at least 22 of the 32 rules. Each of
the others guards a case that those samples lack, such as hybrids or a population that was sampled as one family, and a
test fails without it.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
from common import print_table
from flawed import FAMILIES, GRADIENT, KINDS, draw

from whichk.core import read_genotypes
from whichk.core.answer.count import examine
from whichk.core.data.genotypes import Genotypes

# By a rule's name in `whichk.core`, what replaces it so that it never applies.
OFF = {
    "thresholds.FEWEST_CALLS": 0,
    "thresholds.FEWEST_COPIES": 1,
    "thresholds.RAREST": 1e-9,
    "thresholds.NEAR_COPY": 2.0,
    "thresholds.INBRED_LINES": 2,
    "thresholds.CLONE": 1e9,
    "thresholds.SAME_HAPLOTYPE": 2,
    "thresholds.SIBSHIP": 1e9,
    "thresholds.MEMBER": 0.0,
    "thresholds.WEAKEST": 0,
    "thresholds.FEWEST_MEMBERS": 0,
    "thresholds.MARKERS_PER_AXIS": 1,
    "thresholds.STRONG": np.inf,
    "thresholds.COARSEST": np.inf,
    "thresholds.PLUNGE": 1e9,
    "thresholds.FEWEST_FOR_SHAPE": 0,
    "thresholds.SPREAD": 0,
    "thresholds.UNEVEN": 1e9,
    "thresholds.FEWEST_STATIONS": 3,
    "thresholds.STEP": 0,
    "checks.survey.find_regions": lambda *_: [],
    "checks.king._paralogues": lambda markers, _: np.zeros(len(markers), bool),
    "checks.relatives._confirmed_by_similarity": lambda links, _: links,
    "checks.relatives.with_false_kinship": lambda king, _: king,
    "checks.relatives._is_own_population": lambda *_: False,
    "checks.relatives.tight_families": lambda *_: {},
    "checks.tight._is_within_population": lambda *_: True,
    "answer.depth._follows_depth": lambda *_: 0.0,
    "answer.depth._on_own_calls": lambda _, __, axes: axes.eigenvalue,
    "answer.genome_wide.AlongGenome.without_best_block": lambda _: np.inf,
    "answer.verdicts.repeat_in_both_halves": lambda _, axes: np.ones(len(axes.eigenvalue), bool),
    "answer.verdicts.scattered_inversion": lambda *_: None,
}


def findings(data: Genotypes) -> tuple[object, ...]:
    found = examine(data)
    return found.count.k, found.count.shape, found.count.main_k, found.checks.set_aside


def is_right(found: tuple[object, ...], k: int) -> bool:
    return found[1] == "gradient" if k == GRADIENT else found[0] == k and found[1] != "gradient"


def rows(simulated: list[tuple[Genotypes, int]], real: list[Genotypes]) -> Iterator[tuple[str, int, int, int]]:
    usual, usual_real = [findings(data) for data, _ in simulated], list(map(findings, real))
    yield "None", sum(is_right(found, k) for found, (_, k) in zip(usual, simulated, strict=True)), 0, 0
    for name, instead in OFF.items():
        with patch(f"whichk.core.{name}", instead):
            now, now_real = [findings(data) for data, _ in simulated], list(map(findings, real))
        right = sum(is_right(found, k) for found, (_, k) in zip(now, simulated, strict=True))
        yield name, right, sum(map(tuple.__ne__, usual, now)), sum(map(tuple.__ne__, usual_real, now_real))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--first", type=int, default=100)
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.seeds)
    samples = [(draw(kind, seed), k) for kind, (k, _) in (KINDS | FAMILIES).items() for seed in seeds]
    heads = "Rule that is off", f"Right, of {len(samples)}", "Changed", f"Changed, of {len(options.files)} files"
    print_table(heads, list(rows(samples, list(map(read_genotypes, options.files)))))
