"""A report's sketched plots against the same ones built from Bokeh's own classes, as the browser understands each."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pytest

from whichk.app.figures.groups import line_up
from whichk.app.figures.models import sketching
from whichk.app.reports import drift, results
from whichk.app.reports.base import View, report
from whichk.app.reports.markup import slot
from whichk.core import analyse, fit_drift, load, simulate
from whichk.core.analysis.figure import FigureChoices

RELEASED = Path(__file__).parents[1] / "release-0.2"

# Every property of every model, defaults included, with the models numbered in the order in which they are met.
PROPERTIES = """() => {
  const met = new Map(), lines = []
  function plain(value) {
    if (value === null || typeof value != "object") return String(value)
    if (value.properties) return met.get(value) ?? met.set(value, `${value.type} ${met.size}`).get(value)
    if (Array.isArray(value) || ArrayBuffer.isView(value)) return [value.shape?.[1], ...[...value].map(plain)]
    const all = value instanceof Map ? [...value] : Object.entries(value)
    const entries = all.filter(([key, each]) => key != "type" && each !== undefined).sort()
    if (entries.length == 1 && entries[0][0] == "value") return plain(value.value)
    return entries.map(([key, each]) => [key, plain(each)])
  }
  Bokeh.documents[0].roots().toSorted((a, b) => a.name > b.name ? 1 : -1).forEach(plain)
  for (const [model, name] of met)
    for (const property of model) {
      const value = property.is_unset ? null : property.get_value()
      lines.push(`${name}.${property.attr} = ${JSON.stringify(plain(value))}`)
    }
  return lines
}"""


def with_intervals():
    result = analyse(simulate(n_samples=45, n_snps=400), kmax=3, bootstrap=20)
    return lambda: results.show(replace(result, figure=FigureChoices(intervals=True)))


def stored(name):
    result = load(RELEASED / name)
    return lambda: results.show(result)


def drift_plots():
    data = simulate(n_samples=45, n_snps=400)
    fit = fit_drift(data)

    def view():
        plots = drift.plots(fit, line_up(data.samples, data.labels))
        return View("".join(f'<div class="card plot">{slot(name)}</div>' for name in plots), plots)

    return view


@pytest.mark.parametrize("kind", ["intervals", "drift", "fit", "sampled", "compare", "projection"])
def test_the_browser_holds_the_same_models_for_a_sketch_as_for_a_live_plot(kind, browse, tmp_path):
    view = {"intervals": with_intervals, "drift": drift_plots}.get(kind, lambda: stored(kind))()
    held = []
    for way in (sketching, nullcontext):
        path = tmp_path / f"{way.__name__}.html"
        with way():
            path.write_text(report(kind, view(), {}), encoding="utf-8")
        page = browse(path.as_uri())
        page.wait_for_function("window.Bokeh?.documents[0]?.is_idle")
        held.append(page.evaluate(PROPERTIES))
    assert len(held[0]) > 500
    assert [pair for pair in zip(*held, strict=True) if pair[0] != pair[1]][:10] == []


def test_a_name_cannot_end_the_script_that_holds_the_plots(browse, tmp_path):
    data, name = simulate(n_samples=30, n_snps=200), "</script><!--<script>'\\ &amp;"
    results.save_with_report(analyse(replace(data, samples=(name, *data.samples[1:])), kmax=2), tmp_path / "out")
    page = browse((tmp_path / "out/report.html").as_uri())
    page.wait_for_function("window.Bokeh?.documents[0]?.is_idle")
    assert name in page.evaluate("[...Bokeh.documents[0].all_models].flatMap(model => model.data?.sample ?? [])")
