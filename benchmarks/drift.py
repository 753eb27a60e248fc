"""The drift fit's CPU time against plain NumPy, and its time per iteration as L grows.

Run: python benchmarks/drift.py [--baseline PATH]

The baseline is a script with `tree_start(y, rank)`, which returns loadings and factors, and
`drift(y, loadings, factors)`, whose result has an `elbo`. Both sides get one thread.
"""

import argparse
import runpy
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from whichk.core.drift import fit_drift, prepare_drift
from whichk.core.drift.ascent import begin
from whichk.core.gaussian import simulate_gaussian
from whichk.core.runtime.scheduler import working
from whichk.core.simulation.draws import simulate

T = TypeVar("T")
TWIN = Path(__file__).resolve().parents[1] / "tests" / "drift_twin.py"
ITERATIONS = 100


def fastest(function: Callable[[], T], repeats: int) -> tuple[float, T]:
    """The least CPU time of several calls, in seconds, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = function()
        times.append(time.process_time() - start)
    return min(times), result


def against_baseline(path: Path, repeats: int) -> None:
    baseline = runpy.run_path(str(path))
    data = simulate_gaussian("admixed_tree")
    rank = len(data.scenario.leaves)
    ours, fit = fastest(lambda: fit_drift(data.y), repeats)
    theirs, other = fastest(lambda: baseline["drift"](data.y, *baseline["tree_start"](data.y, rank)), repeats)
    print("Tree with admixed E, 300 × 10,000, from the bare matrix")
    print(f"  whichk: {1000 * ours:.0f} ms, ELBO {fit.elbo:.1f}")
    print(f"  {path.name}, told the rank: {1000 * theirs:.0f} ms, ELBO {other.elbo:.1f}")
    print(f"  whichk is {theirs / ours:.1f} times faster")


def seconds_per_iteration(n_features: int, repeats: int) -> float:
    simulated = simulate_gaussian("admixed_tree", n_features=n_features)
    data = prepare_drift(simulated)
    seconds, ascent = fastest(lambda: begin(data, simulated.loadings.T).climb(0, 0, ITERATIONS), repeats)
    return seconds / len(ascent.trace)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--baseline", type=Path, default=TWIN, help="default: the tests' NumPy twin")
    parser.add_argument("--repeats", type=int, default=3, help="calls of which the fastest counts")
    arguments = parser.parse_args()
    with working(threads=1):
        default = partial(fit_drift, simulate())
        default()  # compiles or loads the kernels
        print(f"Default genotypes, 150 × 2,000: {1000 * fastest(default, 5 * arguments.repeats)[0]:.1f} ms")
        against_baseline(arguments.baseline, arguments.repeats)
        print("Time per iteration on that tree")
        times = {size: seconds_per_iteration(size, arguments.repeats) for size in (1000, 10_000, 100_000)}
        for size, seconds in times.items():
            print(f"  L = {size:>7,}: {1e6 * seconds:.0f} µs, {seconds / times[1000]:.2f} times the first")


if __name__ == "__main__":
    main()
