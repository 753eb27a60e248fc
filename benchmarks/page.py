"""How long the page takes, in a real browser: slider to repaint, a continuous drag, and the first load.

Run: python benchmarks/page.py [--real | --sliders]

--real gives only the rows for flaws and for STRUCTURE, and --sliders only those for sliders, with more shapes.
"""

import argparse
import itertools
import statistics
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from common import browser, hardware, print_table, server

# A title, a link, a slider and its steps, and the slider to drag.
CASES = (
    ("Explore, 150 × 2,000", "", "f_root", range(61, 105), "f_sub"),
    ("Explore, 600 × 10,000", "?n=600&l=10000", "f_root", range(60, 101, 4), ""),
    ("Drift, 180 × 10,000", "?page=drift", "noise", [step for step in range(29, 60) if step != 40], "noise"),
    (
        "Drift, 1,000 × 20,000",
        "?page=drift&problem=admixed_tree&group_size=200&features=20000",
        "noise",
        (20, 30, 50, 60),
        "",
    ),
)

FLAWED = "?linkage=0.5&relatives=0.3&missing=0.2"
MORE_CASES = (
    ("Explore, 600 × 10,000, every flaw", f"{FLAWED}&n=600&l=10000", "f_root", (60, 70, 80, 100), ""),
    ("Explore, N near 300 × 20,000", "?n=300&l=20000", "n", (285, 294, 306, 315), ""),
    ("Explore, 1,200 × L near 3,000", "?n=1200&l=3000", "l", (62, 64, 67, 69), ""),
    ("Drift, 600 × 5,000", "?page=drift&problem=tree&group_size=150&features=5000", "noise", (20, 30, 50, 60), ""),
)
SAMPLED = "?markers=microsatellites&l=15&model=structure"

# Moves a slider, and resolves with the milliseconds until the last plot has repainted with the new result.
MOVE = """
async ([slider, step]) => {
  const plots = [...Bokeh.index.query(view => view.model.toolbar)]
  const last = plots.filter(plot => plot.model.title.text === "Factor covariance")
  const settled = last.map(plot => plot.model.renderers[0].data_source)
  let arrived, painted
  const onData = () => { arrived ??= performance.now() }, onPaint = () => { painted = performance.now() }
  for (const source of settled) source.properties.data.change.connect(onData)
  for (const plot of plots) plot.repainted.connect(onPaint)
  const start = performance.now()
  slider.value = step
  slider.dispatchEvent(new Event("input", {bubbles: true}))
  while (!(painted > arrived) || performance.now() - painted < 100) {
    if (performance.now() - start > 30000) throw new Error("no repaint")
    await new Promise(done => setTimeout(done, 20))
  }
  for (const source of settled) source.properties.data.change.disconnect(onData)
  for (const plot of plots) plot.repainted.disconnect(onPaint)
  return painted - start
}
"""

# Moves a slider on every frame, and resolves with the milliseconds between repaints that show new results.
DRAG = """
async ([slider, first, last]) => {
  const plot = [...Bokeh.index.query(view => view.model.title?.text === "Factor covariance")][0]
  let fresh = false, repaints = 0
  for (const {data_source} of plot.model.renderers) data_source.properties.data.change.connect(() => { fresh = true })
  plot.repainted.connect(() => { repaints += fresh; fresh = false })
  slider.step = "any"
  const start = performance.now()
  for (let share = 0; share < 1; share = (performance.now() - start) / 4000) {
    slider.value = first + share * (last - first)
    slider.dispatchEvent(new Event("input", {bubbles: true}))
    await new Promise(requestAnimationFrame)
  }
  return (performance.now() - start) / repaints
}
"""

# Moves a slider, and resolves with the milliseconds until Evanno's ΔK for the new setting has been painted.
FIRST_DELTA_K = """
async ([slider, step]) => {
  const plot = [...Bokeh.index.query(view => view.model.title?.text?.startsWith("Evanno"))][0]
  let quick = false, painted
  const onPaint = () => {
    if (!plot.model.title.text.startsWith("Evanno")) quick = true
    else if (quick) painted ??= performance.now()
  }
  plot.repainted.connect(onPaint)
  const start = performance.now()
  slider.value = step
  slider.dispatchEvent(new Event("input", {bubbles: true}))
  while (!painted) {
    if (performance.now() - start > 30000) throw new Error("no ΔK")
    await new Promise(done => setTimeout(done, 20))
  }
  plot.repainted.disconnect(onPaint)
  return painted - start
}
"""


def open_page(chromium: Any, url: str) -> tuple[Any, float]:
    page = chromium.new_page(viewport={"width": 1440, "height": 900})
    page.set_default_timeout(90_000)
    start = time.perf_counter()
    page.goto(url)
    page.wait_for_selector(".verdict")
    return page, time.perf_counter() - start


def slider_of(page: Any, name: str) -> Any:
    return page.query_selector(f"input[type=range][data-name={name}]")


def moved(page: Any, slider: Any, step: int, script: str = MOVE) -> float:
    page.wait_for_selector(".status.final")
    page.wait_for_timeout(300)
    return page.evaluate(script, [slider, step])


def slider_times(page: Any, name: str, steps: Sequence[int]) -> tuple[float, float]:
    """Median milliseconds to a repaint: of settings never seen before, and of the same ones from the cache."""
    slider = slider_of(page, name)

    move = partial(moved, page, slider)
    move(steps[0])
    # The two kinds take turns, because the machine's speed drifts.
    fresh, ready = zip(*((move(step), move(before)) for before, step in itertools.pairwise(steps)), strict=True)
    page.wait_for_selector(".status.final")
    return statistics.median(fresh), statistics.median(ready)


def real_data() -> None:
    """Flawed and clean samples take turns, each in a tab of its own, at settings that neither has seen."""
    with server() as (url, _), browser() as chromium:
        time.sleep(5)
        pages = [open_page(chromium, url + query)[0] for query in (FLAWED, "?seed=1")]
        times: list[list[float]] = [[], []]
        for step in range(61, 105, 3):
            for page, own in zip(pages, times, strict=True):
                page.bring_to_front()
                own.append(moved(page, slider_of(page, "f_root"), step))
                page.wait_for_selector(".status.final")
        flawed, clean = (statistics.median(own[1:]) for own in times)
        for page in pages:
            page.close()
        page = open_page(chromium, url + SAMPLED)[0]
        firsts = [moved(page, slider_of(page, "f_root"), step, FIRST_DELTA_K) / 1000 for step in range(60, 101, 10)]
    repaint = f"{flawed:.0f} ms against {clean:.0f} ms, a ratio of {flawed / clean:.2f}"
    first = f"{statistics.median(firsts):.1f} s; the slowest of {len(firsts)}, {max(firsts):.1f} s"
    rows = [
        ("Slider to repaint, with every flaw on against none", repaint, "1.3"),
        ("Slider to the first ΔK of STRUCTURE, 150 × 15 microsatellites", first, "2 s"),
    ]
    print_table(("Explore", "median", "at most"), rows)


def main(real: bool, sliders: bool) -> None:
    print(hardware(), end="\n\n")
    if not sliders:
        real_data()
    if real:
        return
    rows, loads = [], []
    with server() as (url, _), browser() as chromium:
        time.sleep(5)
        for title, query, name, steps, dragged in CASES + MORE_CASES * sliders:
            page, seconds = open_page(chromium, url + query)
            loads.append((f"Page load to first result: {title}", f"{seconds:.1f} s"))
            fresh, ready = slider_times(page, name, steps)
            drag = dragged and f"{page.evaluate(DRAG, [slider_of(page, dragged), 30, 90]):.0f} ms"
            rows.append((title, f"{fresh:.0f} ms", f"{ready:.0f} ms", f"{fresh / ready:.2f}", drag))
            page.close()
    print_table(("Slider to repaint", "new settings", "ready result", "ratio", "between repaints in a drag"), rows)
    if sliders:
        return
    with tempfile.TemporaryDirectory() as empty, browser() as chromium:
        for title, env in (("with the kernel cache", {}), ("without it", {"NUMBA_CACHE_DIR": empty})):
            start = time.perf_counter()
            with server(env) as (url, _):
                page = open_page(chromium, url)[0]
                loads.append((f"`whichk` to first result, {title}", f"{time.perf_counter() - start:.1f} s"))
                page.wait_for_selector(".status.final")
                loads.append(("… and to the final pass, with its drift fit", f"{time.perf_counter() - start:.1f} s"))
                page.close()
    print_table(("Start-up", "time"), loads)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", action="store_true")
    parser.add_argument("--sliders", action="store_true")
    main(**vars(parser.parse_args()))
