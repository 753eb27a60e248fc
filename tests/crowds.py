"""A report of every plot that names groups, for any names."""

from functools import cache

from bokeh.resources import Resources

from whichk.app.figures.bars import BarRow, BarsPlot
from whichk.app.figures.embed import embed
from whichk.app.figures.groups import line_up
from whichk.app.figures.loadings import LoadingsPlot
from whichk.app.figures.pca import PcaPlot
from whichk.app.figures.residuals import ResidualPlot
from whichk.app.reports.markup import asset, styles
from whichk.core import fit_admixture, fit_drift, simulate
from whichk.core.admixture.residuals import residual_correlation

N = 402
LADDER = """<table><tr data-k="2" tabindex="0" aria-selected="false"><td>two</td></tr>
<tr data-k="3" tabindex="0" aria-selected="true"><td>three</td></tr></table>
<p data-for-k="2" hidden>of two</p><p data-for-k="3">of three</p>"""


@cache
def fitted():
    data = simulate(n_samples=N, n_snps=300, f_root=0.2, f_sub=0.1)
    return data, fit_admixture(data, kmax=3, restarts=1), fit_drift(data)


def write_page(path, names, dark=False, hidden=None):
    """The plot named by `hidden` shows only once K = 2 is chosen."""
    data, fits, drift = fitted()
    lineup = line_up(data.samples, [names[i * len(names) // N] for i in range(N)])
    rows = [BarRow(f"K = {k}", fits[k].q[lineup.order], fits[k].clusters, "ΔK" * (k == 2), k) for k in (2, 3)]
    plots = {
        "bars": BarsPlot(),
        "pca": PcaPlot(fits.spectrum, lineup, {k: (fits[k].q, fits[k].clusters) for k in (2, 3)}),
        "residuals": ResidualPlot(2, residual_correlation(data, fits[2].q), 0.15, lineup),
        "loadings": LoadingsPlot(),
    }
    plots["bars"].show([*rows, rows[1]._replace(name="K = 12, minor 2 (3/20)", k=None)], lineup, 3)
    plots["loadings"].show(drift, lineup)
    for name, plot in plots.items():
        plot.saveable(name).restyle(dark=dark, large=False)
    script, divs = embed({name: plot.model for name, plot in plots.items()})
    bars, pca, residuals, loadings = (
        f'<div class="card plot" id="{name}" style="min-height: {height}rem"'
        + (' data-for-k="2" hidden' if name == hidden else "")
        + f"><div data-slot>{divs[name]}</div>"
        f'<button class="save" data-save="{name}">SVG</button></div>'
        for name, height in zip(plots, (13, 24, 24, 14), strict=True)
    )
    path.write_text(
        f'<!DOCTYPE html><html data-theme="{"dark" if dark else "light"}"><meta charset="utf-8">'
        f'<style id="whichk-styles">{styles()}</style>{Resources(mode="inline", components=["bokeh"]).render_js()}'
        f'<script>{asset("plots.js")}</script><div class="report"><div class="stack">{LADDER}{bars}'
        f'<div class="row">{pca}{residuals}</div>{loadings}</div></div>{script}',
        encoding="utf-8",
    )
    return path.as_uri()
