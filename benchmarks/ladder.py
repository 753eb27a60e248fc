"""Whole ladders of K on large data, beside another version of whichk: the time, and what it costs in likelihood.

Run: python benchmarks/ladder.py [--against FOLDER] [--inputs target untuned] [--seeds 1] [--threads 2]

FOLDER holds the other version's package `whichk`. Without it, the comparison is with this version at a given
tolerance, which takes every distinct restart to the end. With one thread, times are the processor's.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from common import hardware, print_table
from inputs import admixed

from whichk.core import simulate
from whichk.core.admixture.search import checked_tolerance
from whichk.core.data.genotypes import Genotypes
from whichk.core.runtime.scheduler import CORES

# Each one's maker, true K and Kmax.
INPUTS: dict[str, dict[str, tuple[Callable[..., Genotypes], int, int]]] = {
    "target": {"1,500 × 50,000": (partial(simulate, n_samples=1500, n_snps=50_000), 3, 6)},
    "untuned": {
        "400 × 30,000, 40 % missing": (partial(simulate, n_samples=400, n_snps=30_000, missing=0.4), 3, 6),
        "800 × 14,000, weak sisters": (partial(simulate, n_samples=800, n_snps=14_000, f_sub=0.001), 3, 5),
        "2,000 × 6,000, admixed": (partial(admixed, 2000, 6000), 4, 6),
        "60 × 200,000": (partial(simulate, n_samples=60, n_snps=200_000), 3, 6),
    },
}

FIT = """
import json, sys, time
import numpy as np
from whichk.core import choose_k, fit_admixture, simulate
calls, options = np.load(sys.argv[1]), json.loads(sys.argv[2])
fit_admixture(simulate())
clock = time.process_time if options["threads"] == 1 else time.perf_counter
start = clock()
fits = fit_admixture(calls, **options)
print(json.dumps([clock() - start, [fit.loglik for fit in fits.values()], choose_k(fits).picks["delta"]]))
"""


def fit(calls: Path, package: Path | None, **options: float) -> tuple[float, np.ndarray, int]:
    """Seconds, each K's log-likelihood, and ΔK's pick."""
    environment = os.environ | ({"PYTHONPATH": str(package)} if package else {})
    output = subprocess.check_output([sys.executable, "-c", FIT, calls, json.dumps(options)], env=environment)
    seconds, logliks, pick = json.loads(output)
    return seconds, np.array(logliks), pick


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--against", type=Path, help="the folder of another version's package")
    parser.add_argument("--inputs", nargs="+", default=list(INPUTS), choices=list(INPUTS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[1], help="a data set is made of each")
    parser.add_argument("--threads", type=int, default=CORES)
    args, rows = parser.parse_args(), []
    print(hardware(), end="\n\n")
    for name, (make, true_k, kmax) in (each for group in args.inputs for each in INPUTS[group].items()):
        for seed in args.seeds:
            data, options = make(seed=seed), {"kmax": kmax, "threads": args.threads}
            thorough = {} if args.against else {"tolerance": checked_tolerance(None, data)}
            with tempfile.TemporaryDirectory() as scratch:
                np.save(calls := Path(scratch, "calls.npy"), data.calls)
                seconds, logliks, pick = fit(calls, None, **options)
                before, theirs, their_pick = fit(calls, args.against, **options, **thorough)
            gaps, gain = logliks - theirs, np.diff(theirs)[true_k - 1 :].mean()
            times = f"{seconds:.1f}", f"{before:.1f}", f"{seconds / before:.2f}"
            above = ", ".join(f"{gap:+.0f}" for gap in gaps[true_k:])
            quality = f"{gaps[:true_k].min():+.2f}", above, f"{gain:,.0f}"
            rows.append((name, kmax, *times, f"{pick}; {their_pick}", *quality))
            print(*rows[-1], sep=" | ", file=sys.stderr, flush=True)
    quality_heads = "worst difference up to the true K", "above it", "a noise K's gain"
    print_table(("Input", "Kmax", "s", "the other's", "ratio", "ΔK's picks", *quality_heads), rows)


if __name__ == "__main__":
    main()
