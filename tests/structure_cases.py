"""The cases on which the sampler is compared with STRUCTURE 2.3.4, and the record of STRUCTURE's own runs on them.

`python benchmarks/structure.py --agreement --record --nancycats FILE` makes the record again.
"""

import itertools
import json
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from whichk.core import simulate
from whichk.core.admixture.align import match
from whichk.core.data.bits import Bits
from whichk.core.structure.fit import fit_structure
from whichk.core.structure.model import model_settings

RECORD = Path(__file__).with_name("structure") / "peer_runs.json"
LENGTH = {"BURNIN": 3000, "NUMREPS": 7000}
OPTIONS = {
    "defaults": {},
    "independent": {"FREQSCORR": 0},
    "an α each": {"POPALPHAS": 1},
    "one F, another prior": {"ONEFST": 1, "FPRIORMEAN": 0.1, "FPRIORSD": 0.02},
    "fixed α, λ = 0.5": {"INFERALPHA": 0, "ALPHA": 0.3, "LAMBDA": 0.5},
    "Gibbs alone, α < 0.2": {"METROFREQ": 0, "ALPHA": 0.1, "ALPHAMAX": 0.2, "ALPHAPROPSD": 0.01},
}
FIGURES = "mean", "variance", "alpha", "f"
SHOWN = 30  # individuals, evenly spaced, whose Q is compared


class Case(NamedTuple):
    data: str
    k: int
    option: str

    def __str__(self):
        return f"{self.data}, K = {self.k}, {self.option}"

    @property
    def params(self):
        return LENGTH | OPTIONS[self.option] | {"MAXPOPS": self.k}


CASES = [
    *(Case("nancycats", k, "defaults") for k in (1, 3, 4)),
    *(Case("nancycats", 2, option) for option in OPTIONS),
    *(Case("SNPs", k, "defaults") for k in (1, 2, 4)),
    *(Case("SNPs", 3, option) for option in OPTIONS),
    Case("haploid SNPs", 2, "defaults"),
]


def simulated(name):
    """Three populations and an admixed group, with one call in eleven missing."""
    ploidy = 1 if "haploid" in name else 2
    data = simulate(scenario="admixed", f_root=0.1, f_sub=0.15, n_samples=48, n_snps=300 // ploidy, ploidy=ploidy)
    calls = data.calls.copy()
    calls.flat[::11] = -1
    return replace(data, bits=Bits.of(calls, ploidy))


def figures(mean, variance, alpha, f, q):
    """What is compared of one run. α and F are means over the clusters."""
    means = [None if values is None else round(float(np.mean(values)), 5) for values in (mean, variance, alpha, f)]
    return dict(zip(FIGURES, means, strict=True)) | {"q": q[np.arange(SHOWN) * len(q) // SHOWN].round(3).tolist()}


def our_runs(case, data):
    chains = fit_structure(data, kmin=case.k, **model_settings(case.params)).chains
    return [figures(each.mean_loglik, each.variance_loglik, each.alpha, each.f, each.q) for each in chains]


def recorded_runs(case):
    return json.loads(RECORD.read_text("utf-8"))[str(case)]


def typical(runs):
    """Without the runs that spent time in another mode, as either program's now and then do."""
    mean, variance = (np.median([run[name] for run in runs]) for name in ("mean", "variance"))
    return [run for run in runs if abs(run["mean"] - mean) < variance**0.5 and run["variance"] < 1.5 * variance]


def q_distances(ours, theirs):
    """The mean absolute difference of aligned Q: between the two programs' runs, and among STRUCTURE's own."""

    def mean(pairs):
        qs = ((np.array(a["q"]), np.array(b["q"])) for a, b in pairs)
        return float(np.mean([np.abs(a[:, match(a, b)] - b).mean() for a, b in qs]))

    return mean(itertools.product(ours, theirs)), mean(itertools.combinations(theirs, 2))
