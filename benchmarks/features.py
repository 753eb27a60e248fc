"""What users do with a finished fit, timed through Python, the command and the page.

python benchmarks/features.py FILE ...

Each cell has the seconds in Python, of the whole command, and on the page. A dash means that the interface lacks the
feature, or that the data do not allow it. ADMIXTURE's model is used throughout; `files.py` times the default fit.
"""

import itertools
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from common import WHICHK, browser, hardware, print_table, run_timed, server, timed
from files import drop_and_fit

from whichk.app.figures.paper import figure
from whichk.app.reports.results import save_with_report
from whichk.core import InputError, analyse, project, read_genotypes, simulate
from whichk.core.analysis.drifting import drift_alone
from whichk.core.io import write_genotypes, write_plink

FEATURES = ("Intervals", "Nested fit", "Projection", "Drift", "Figure", "VCF", "Results folder")


def seconds_of(work: dict[str, Callable[[], object]]) -> dict[str, float]:
    """The time of each feature that the data allow."""
    times = {}
    for name, function in work.items():
        try:
            times[name] = timed(function)[0]
        except (InputError, subprocess.CalledProcessError) as refusal:
            print(f"{name}: {refusal}", file=sys.stderr)
    return times


def in_python(path: Path, folder: Path) -> dict[str, float]:
    """This also writes the results folder that the commands start from."""
    data = read_genotypes(path)
    fit = partial(analyse, data, model="admixture")
    result = fit()
    return seconds_of(
        {
            "Intervals": lambda: fit(bootstrap=True, earlier=result),
            "Nested fit": lambda: fit(**result.within(2, 1)),
            "Projection": lambda: project(result, data),
            "Drift": lambda: drift_alone(data),
            "Figure": lambda: figure(result).file("pdf"),
            "VCF": lambda: write_genotypes(data, folder / "python.vcf.gz"),
            "Results folder": lambda: save_with_report(result, folder / "results"),
        }
    )


def by_command(path: Path, folder: Path) -> dict[str, float]:
    results, fit = folder / "results", ["fit", path, "--model", "admixture"]
    commands = {
        "Nested fit": [*fit, "--keep", f"{results}:K2_1", "--out", folder / "nested"],
        "Projection": ["project", results, path, "--out", folder / "placed"],
        "Drift": ["drift", path, "--out", folder / "drift"],
        "Figure": ["plot", results, "--out", folder / "figure.pdf"],
        "VCF": ["convert", path, "--out", folder / "command.vcf.gz"],
        "Intervals": [*fit, "--bootstrap", "--out", results, "--overwrite"],
    }
    return seconds_of({name: partial(run_timed, [WHICHK, *words]) for name, words in commands.items()})


def on_the_page(chromium: Any, url: str, path: Path) -> dict[str, float]:
    page = chromium.new_page()
    page.set_default_timeout(600_000)
    page.goto(f"{url}?page=data")
    page.wait_for_selector("#kmax")
    page.locator("[data-name=model]").first.select_option("admixture", force=True)

    def shows(text: str) -> None:
        page.get_by_text(text).first.wait_for(state="attached")
        page.wait_for_selector(".status.final")

    def after(selector: str, text: str) -> None:
        """Click, press Fit if the page waits for that, and wait for the result."""
        page.locator(selector).first.dispatch_event("click")
        button = page.locator("[data-action=fit]")
        button.or_(page.get_by_text(text)).first.wait_for(state="attached")
        if not page.get_by_text(text).count():
            button.dispatch_event("click")
        shows(text)

    def download(selector: str) -> None:
        with page.expect_download():
            page.locator(selector).first.dispatch_event("click")

    drop_and_fit(page, path)
    page.wait_for_selector(".status.final")
    work = {
        "Figure": partial(download, ".figure [data-action=pdf]"),
        "VCF": partial(download, "[data-action^='export:.vcf']"),
        "Results folder": partial(download, "[data-action=zip]"),
        "Intervals": partial(after, "#intervals", "from 1,000 resamples"),
        "Nested fit": partial(after, "[data-action='cluster:2_1']", "Nested in"),
    }
    times = seconds_of({name: each for name, each in work.items() if page.locator(each.args[0]).count()})
    page.close()
    return times


def main(*files: str) -> None:
    print(hardware(), end="\n\n")
    rows = []
    with tempfile.TemporaryDirectory() as scratch, server() as (url, _), browser() as chromium:
        small = write_plink(simulate(missing=0.05, linkage=0.5), Path(scratch, "small"))[0]
        for number, path in enumerate(itertools.chain([small], map(Path, files))):
            (folder := Path(scratch, str(number))).mkdir()
            times = in_python(path, folder), by_command(path, folder), on_the_page(chromium, url, path)
            cells = (" / ".join(f"{each[name]:.1f}" if name in each else "–" for each in times) for name in FEATURES)
            rows.append((path.name, *cells))
            print(*rows[-1], sep=" | ", file=sys.stderr)
    print_table(("File", *FEATURES), rows[1:])  # the first only loads the kernels


if __name__ == "__main__":
    main(*sys.argv[1:])
