"""The estimate of a fit's memory beside the measured peak, each shape in a process of its own.

Run: python benchmarks/memory.py [N COLUMNS KMAX]        (Linux)

Fits stop at a loose tolerance, after they have made all of their arrays. The peak is counted from before the calls
are drawn.
"""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from common import print_table

from whichk.core import fit_admixture
from whichk.core.admixture.size import memory_needed
from whichk.core.data.genotypes import Genotypes

SHAPES = [(20, 600_000, 5), (500, 100_000, 4), (4000, 5000, 3), (30_000, 600, 4)]


def megabytes(entry: str) -> float:
    return int(re.findall(rf"{entry}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def measure(n: int, columns: int, kmax: int) -> None:
    before, rng = megabytes("VmRSS"), np.random.default_rng(0)
    p, calls = rng.uniform(0.2, 0.8, columns) + rng.uniform(-0.07, 0.07, (3, columns)), np.empty((n, columns), np.int8)
    for row in range(n):
        calls[row] = (rng.random((2, columns), np.float32) < p[row % 3]).sum(0)
    del p
    fit_admixture(Genotypes.of(calls, 2, ("",) * n), kmax=kmax, cv=5, tolerance=3e-3 * calls.size)
    peak, estimate = megabytes("VmHWM") - before, memory_needed(n, columns, kmax=kmax, restarts=3, cv=5) / 1e6
    print(f"{n:,} × {columns:,}|{kmax}|{peak:,.0f}|{estimate:,.0f}|{estimate / peak:.2f}")


def main() -> None:
    if sys.argv[1:]:
        return measure(*map(int, sys.argv[1:]))
    lines = (subprocess.check_output([sys.executable, __file__, *map(str, shape)], text=True) for shape in SHAPES)
    print_table(("Input", "Kmax", "peak (MB)", "estimate (MB)", "ratio"), [line.strip().split("|") for line in lines])


if __name__ == "__main__":
    main()
