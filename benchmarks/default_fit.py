"""The default `whichk fit`: how true its clock is, and what it costs beside a plain fit of K ≤ 3.

Run: python benchmarks/default_fit.py [FILE …]        (Linux or macOS; without files, five simulated inputs)

The clock is read from the progress bar on a terminal, from a tenth of the way on until two seconds before the end.
"""

import os
import pty
import re
import subprocess
import sys
import tempfile
import termios
import time
from contextlib import suppress
from pathlib import Path

from common import WHICHK, hardware, print_table, run_timed, timed
from inputs import admixed, radseq

from whichk.core import fit_admixture, read_genotypes, simulate
from whichk.core.io import write_plink
from whichk.core.io.genotypes.genepop import write_genepop

TIME_LEFT = re.compile(rb"about ([\d.,]+) (s|min|hours) left(?! of)")
SECONDS = {b"s": 1, b"min": 60, b"hours": 3600}
LAST_SECONDS = 2  # in which the rounding to whole seconds would decide the ratio
PLAIN = "import sys; from whichk import core; core.fit_admixture(core.read_genotypes(sys.argv[1]), kmax=3)"


def watched(path: Path) -> tuple[float, list[float]]:
    """The command's seconds, and each announced time left over the time that was really left."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 160))
    announced = []
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        with subprocess.Popen([WHICHK, "fit", path, "--out", out], stdout=subprocess.DEVNULL, stderr=terminal) as fit:
            os.close(terminal)
            with suppress(OSError):  # Linux raises it when the command has closed the terminal
                while shown := os.read(screen, 1 << 16):
                    for number, unit in TIME_LEFT.findall(shown)[-1:]:
                        announced.append(
                            (time.perf_counter() - start, float(number.replace(b",", b"")) * SECONDS[unit])
                        )
        whole = time.perf_counter() - start
    os.close(screen)
    if fit.returncode:
        raise subprocess.CalledProcessError(fit.returncode, fit.args)
    return whole, [left / (whole - at) for at, left in announced if whole / 10 <= at <= whole - LAST_SECONDS]


def row(name: str, path: Path) -> tuple[str, ...]:
    whole, ratios = watched(path)
    in_python = timed(lambda: fit_admixture(read_genotypes(path), kmax=3))[0]
    as_process = run_timed([sys.executable, "-c", PLAIN, path])[0]
    clock = f"{min(ratios):.2f} to {max(ratios):.2f}" if ratios else "none shown"
    return name, f"{whole:.1f} s", clock, f"{whole / as_process:.1f}", f"{whole / in_python:.1f}"


def simulated(folder: Path) -> dict[str, Path]:
    snps = {
        "RADseq, 166 × 85,000": radseq(166, 85_000, seed=1),
        "Three populations, 600 × 30,000": simulate(n_samples=600, n_snps=30_000, seed=1),
        "Admixed, 2,000 × 20,000": admixed(2000, 20_000, seed=1),
    }
    microsatellites = {
        "Microsatellites, 1,350 × 678": simulate(markers="microsatellites", n_samples=1350, n_snps=678, seed=1),
        "Microsatellites with chains, 400 × 20": simulate(markers="microsatellites", n_samples=400, n_snps=20, seed=1),
    }
    paths = {name: write_plink(data, folder / f"snps{i}")[0] for i, (name, data) in enumerate(snps.items())}
    return paths | {name: write_genepop(data, folder / f"{data.n_snps}.gen") for name, data in microsatellites.items()}


def main(*files: str) -> None:
    print(hardware(), end="\n\n")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        few = simulate(markers="microsatellites", n_samples=60, n_snps=10)
        for path in (write_plink(simulate(), folder / "small")[0], write_genepop(few, folder / "small.gen")):
            watched(path)  # fills the kernel cache
            fit_admixture(read_genotypes(path), kmax=3)
        inputs = {Path(file).name: Path(file) for file in files} or simulated(folder)
        rows = [row(name, path) for name, path in inputs.items()]
    header = ("Input", "Time", "Time left: announced ÷ real", "× a plain fit's process", "× a plain fit in Python")
    print_table(header, rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
