"""The default analysis of genotype files through Python, the command and the page: its first bars, and its end.

python benchmarks/files.py [--limit SECONDS] FILE ...

The command's time includes its start, its reading and its report. The page's begins with the drop, and the browser
shares the cores. A fit that takes the command longer than --limit is followed only to its first bars in the other two.
"""

import argparse
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from common import WHICHK, browser, hardware, print_table, run_timed, server

from whichk.core import analyse, read_genotypes, simulate
from whichk.core.analysis import Analysis
from whichk.core.io import write_genepop, write_plink

FIRST_BARS = """() => {
  const [view] = Bokeh.index.query(view => view.model.name === "ancestry")
  return view?.is_idle && view.model.renderers[0].data_source.get_length() >= 2
}"""


def in_python(path: Path, *, to_the_end: bool = True) -> tuple[str, list[float]]:
    """The data's shape, and the seconds to the first bars and to the end."""
    start, times = time.perf_counter(), []

    def follow(so_far: Analysis) -> None:
        if so_far.fits and not times:
            times.append(time.perf_counter() - start)
            if not to_the_end:
                raise KeyboardInterrupt

    data = read_genotypes(path)
    with suppress(*() if to_the_end else (KeyboardInterrupt,)):
        analyse(data, follow=follow, preview=follow)
        times.append(time.perf_counter() - start)
    return f"{data.n_samples:,} × {data.n_snps:,}", times


def by_command(path: Path) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as out:
        return run_timed([WHICHK, "fit", path, "--out", out])


def drop_and_fit(page: Any, path: Path) -> None:
    """Drop a file on the Your data page, and press Fit if the page waits for that."""
    files = [path.with_suffix(end) for end in (".bed", ".bim", ".fam")] if path.suffix == ".bed" else [path]
    page.set_input_files("input[type=file]", files)
    fit = page.locator("[data-action=fit]")
    fit.or_(page.locator(".verdict")).first.wait_for()
    if not page.locator(".verdict").count():
        fit.dispatch_event("click")


def on_the_page(chromium: Any, url: str, path: Path, *, to_the_end: bool = True) -> list[float]:
    page = chromium.new_page()
    page.set_default_timeout(600_000)
    page.goto(f"{url}?page=data")
    page.wait_for_selector("#kmax")
    start = time.perf_counter()
    drop_and_fit(page, path)
    page.wait_for_function(FIRST_BARS, polling=20)
    times = [time.perf_counter() - start]
    if to_the_end:
        page.wait_for_selector(".status.final")
        times.append(time.perf_counter() - start)
    else:
        page.locator("[data-action=stop]").dispatch_event("click")
        page.wait_for_selector("[data-action=stop]", state="detached")
    page.close()
    return times


def main(files: list[Path], limit: float) -> None:
    print(hardware(), end="\n\n")
    rows = []
    with tempfile.TemporaryDirectory() as scratch, server() as (url, _), browser() as chromium:
        snps = write_plink(simulate(missing=0.05, linkage=0.5), Path(scratch, "small"))[0]
        few = write_genepop(simulate(markers="microsatellites", n_samples=40, n_snps=8), Path(scratch, "few.gen"))
        for small in (snps, few):  # loads the kernels
            in_python(small), by_command(small), on_the_page(chromium, url, small)
        for path in files:
            in_python(path, to_the_end=False)  # compiles the kernels of its format
            seconds, megabytes = by_command(path)
            shape, python = in_python(path, to_the_end=seconds <= limit)
            page = on_the_page(chromium, url, path, to_the_end=seconds <= limit)
            python_cell, page_cell = ("; ".join(f"{each:.1f} s" for each in times) for times in (python, page))
            rows.append([path.name, shape, python_cell, f"{seconds:.1f} s; {megabytes:.0f} MB", page_cell])
            print(*rows[-1], sep=" | ", file=sys.stderr)
    print_table(("File", "Shape", "Python: first bars; end", "The command", "The page: first bars; end"), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--limit", type=float, default=60)
    main(**vars(parser.parse_args()))
