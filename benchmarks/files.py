"""The default analysis of genotype files through Python, the command and the page: its first bars, and its end.

python benchmarks/files.py [--limit SECONDS] FILE ...

The command's time includes its start, its reading and its report. The page's begins with the drop, and the browser
shares the cores. A fit that takes Python longer than --limit is not repeated through the other two.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

from common import WHICHK, browser, hardware, print_table, run_timed, server

from whichk.core import analyse, read_genotypes, simulate
from whichk.core.analysis import Analysis
from whichk.core.io import write_plink

FIRST_BARS = """() => {
  const [view] = Bokeh.index.query(view => view.model.name === "ancestry")
  return view?.is_idle && view.model.renderers[0].data_source.get_length() >= 2
}"""


def in_python(path: Path) -> tuple[str, float, float]:
    """The data's shape, and the seconds to the first bars and to the end."""
    start, shown = time.perf_counter(), []

    def follow(so_far: Analysis) -> None:
        if so_far.fits:
            shown.append(time.perf_counter() - start)

    data = read_genotypes(path)
    analyse(data, follow=follow, preview=follow)
    return f"{data.n_samples:,} × {data.n_snps:,}", shown[0], time.perf_counter() - start


def by_command(path: Path) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as out:
        return run_timed([WHICHK, "fit", path, "--out", out])


def on_the_page(chromium: Any, url: str, path: Path) -> tuple[float, float]:
    page = chromium.new_page()
    page.set_default_timeout(600_000)
    page.goto(f"{url}?page=data")
    page.wait_for_selector("#kmax")
    files = [path.with_suffix(end) for end in (".bed", ".bim", ".fam")] if path.suffix == ".bed" else [path]
    start = time.perf_counter()
    page.set_input_files("input[type=file]", files)
    fit = page.locator("[data-action=fit]")
    fit.or_(page.locator(".verdict")).first.wait_for()
    if not page.locator(".verdict").count():
        fit.dispatch_event("click")
    page.wait_for_function(FIRST_BARS, polling=20)
    bars = time.perf_counter() - start
    page.wait_for_selector(".status.final")
    whole = time.perf_counter() - start
    page.close()
    return bars, whole


def main(files: list[Path], limit: float) -> None:
    print(hardware(), end="\n\n")
    rows = []
    with tempfile.TemporaryDirectory() as scratch, server() as (url, _), browser() as chromium:
        small = write_plink(simulate(missing=0.05, linkage=0.5), Path(scratch, "small"))[0]
        in_python(small), by_command(small), on_the_page(chromium, url, small)  # loads the kernels
        for path in files:
            shape, bars, whole = in_python(path)
            row = [path.name, shape, f"{bars:.1f} s; {whole:.1f} s", "", ""]
            if whole <= limit:
                row[3] = "{:.1f} s; {:.0f} MB".format(*by_command(path))
                row[4] = "{:.1f} s; {:.1f} s".format(*on_the_page(chromium, url, path))
            rows.append(row)
    print_table(("File", "Shape", "Python: first bars; end", "The command", "The page: first bars; end"), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--limit", type=float, default=60)
    main(**vars(parser.parse_args()))
