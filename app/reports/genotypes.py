"""Everything that whichk says about a set of genotypes."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from html import escape
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
from numpy.typing import NDArray

from whichk.app.figures.bars import BarRow, BarsPlot
from whichk.app.figures.base import colour
from whichk.app.figures.covariance import CovariancePlot
from whichk.app.figures.curve import GAIN, CurvePlot, gains
from whichk.app.figures.groups import Lineup, line_up
from whichk.app.figures.loadings import LoadingsPlot
from whichk.app.figures.pca import PcaPlot
from whichk.app.figures.residuals import ResidualPlot, shrink
from whichk.app.reports.base import (
    View,
    card,
    notes_card,
    picks_table,
    selection_summary,
    write_report,
    write_summary,
)
from whichk.app.reports.markup import bullets, number, prose, table
from whichk.app.server.limits import L_RANGE, N_RANGE
from whichk.core import theory
from whichk.core.admixture.fit import fit_admixture
from whichk.core.admixture.residuals import residual_correlation
from whichk.core.admixture.results import Fits
from whichk.core.choose import CRITERIA, Selection, choose_k
from whichk.core.data.genotypes import Genotypes
from whichk.core.diagnosis import Hierarchy, diagnose, group_means, headline, hierarchy
from whichk.core.drift import DriftFit, describe_fit, fit_drift
from whichk.core.errors import InputError
from whichk.core.io import write_csv, write_q_and_p
from whichk.core.runtime.scheduler import working

MAX_FOR_RESIDUALS = 10_000  # individuals; the matrices then take 2 GB
FILES = ("{name}.*.Q", "{name}.*.P", "samples.csv", "snps.txt", "summary.json", "report.html")
DIGITS = {"cv": 5, "aic": 0, "bic": 0, "tracy_widom": 2, "eigen_gap": 2}


@dataclass(frozen=True, eq=False)
class Analysis:
    fits: Fits
    selection: Selection
    shape: Hierarchy | None
    lineup: Lineup
    residuals: Mapping[int, NDArray[np.float32]]  # at ΔK's pick and at the second opinion's
    drift: DriftFit

    @property
    def diagnosis(self) -> list[str]:
        return diagnose(self.fits, self.selection, self.shape)


def analyse(data: Genotypes, *, kmax: int, restarts: int, cv: int, seed: int) -> Analysis:
    with working():
        if not ((data.frequency > 0) & (data.frequency < 1)).any():
            raise InputError("No SNP varies among these individuals, so there is no structure to fit.")
        fits = fit_admixture(data, kmax=kmax, restarts=restarts, seed=seed, cv=cv)
        selection = choose_k(fits)
        picks = selection.picks
        ks = sorted({min(k, kmax) for k in (picks["delta"], picks["eigen_gap"] or picks["cv"] or kmax) if k})
        lineup = line_up(data.samples, data.labels, fits[ks[-1]].q, _cluster_colours(fits, ks[-1]))
        wanted = ks if data.ploidy == 2 and data.n_samples <= MAX_FOR_RESIDUALS else []
        residuals = {k: shrink(residual_correlation(data, fits[k].q), lineup) for k in wanted}
        shape = hierarchy(data, fits[3].q, fits[3].p) if kmax >= 3 else None
        return Analysis(fits, selection, shape, lineup, residuals, fit_drift(data))


def _cluster_colours(fits: Fits, k: int) -> dict[str, str]:
    """The group with most of a cluster takes its colour; the others get colours that no cluster has."""
    means = group_means(fits[k].q, fits.data.labels) if fits.data.labels else {}
    numbers: dict[str, int] = {}
    for name in sorted(means, key=lambda name: -means[name].max()):
        own = fits[k].clusters[means[name].argmax()]
        numbers[name] = max(len(fits) - 1, *numbers.values()) + 1 if own in numbers.values() else own
    return {name: colour(each) for name, each in numbers.items()}


def understood(data: Genotypes) -> str:
    missing = 1 - data.called.sum() / data.calls.size
    facts = (
        f"{data.format[0].upper()}{data.format[1:]}: {data.n_samples:,} individuals × {data.n_snps:,} SNPs, "
        f"{'diploid' if data.ploidy == 2 else 'haploid'}, {100 * missing:.2g} % of calls missing. "
    )
    groups = Counter(data.labels or ())
    shown = [f"{name} ({count})" for name, count in groups.items()][:40]
    facts += f"{len(groups)} groups: {', '.join(shown)}{' …' * (len(groups) > 40)}." if groups else "No labels."
    return notes_card(facts, data.notes)


def link_to_a_likeness(analysis: Analysis) -> str:
    """Explore at the estimated drifts, N and L, each brought within its slider's range."""
    data, shape = analysis.fits.data, analysis.shape
    if shape is None:
        return ""
    values = {
        "f_root": f"{np.clip(shape.f_root, *theory.F_ROOT_RANGE):.3g}",
        "f_sub": f"{np.clip(shape.f_sub, *theory.F_SUB_RANGE):.3g}",
        "n": np.clip(data.n_samples, *N_RANGE),
        "l": np.clip(data.n_snps, *L_RANGE),
        "ploidy": data.ploidy,
    }
    said = f"F_root = {values['f_root']}, F_sub = {values['f_sub']}, N = {values['n']:,}, L = {values['l']:,}"
    estimates = (shape.f_root, shape.f_sub, data.n_samples, data.n_snps)
    ranges = (theory.F_ROOT_RANGE, theory.F_SUB_RANGE, N_RANGE, L_RANGE)
    if any(not low <= value <= high for value, (low, high) in zip(estimates, ranges, strict=True)):
        said += " (the nearest that the sliders reach)"
    return (
        f'<p class="next"><a href="?{escape(urlencode({"page": "explore"} | values))}">Simulate data like mine</a> '
        f'<span class="small">{prose(said)}, in three equal groups</span></p>'
    )


def show(analysis: Analysis, link: str = "") -> View:
    fits, selection, lineup = analysis.fits, analysis.selection, analysis.lineup
    data, kmax, picks = fits.data, len(fits), selection.picks
    view = View()
    view.headline(headline(selection))
    view.row(card("Diagnosis", bullets(analysis.diagnosis) + link, "double"), understood(data))

    bars = BarsPlot()
    marks = {picks["eigen_gap"]: "eigen-gap", picks["cv"]: "CV", picks["delta"]: "ΔK"}
    rows = [
        BarRow(f"K = {k}", f.q[lineup.order], f.clusters, marks.get(k, ""))
        for k, f in fits.items()
        if k > 1 or kmax == 1
    ]
    bars.show(rows, lineup)
    view.row(view.plot("ancestry", bars, height=5 + 3.4 * len(rows)))

    gain = CurvePlot(*GAIN, "noise floor")
    gain.show(gains(selection.loglik), ks=(2, max(kmax, 2)), level=theory.noise_floor(data.n_samples, data.n_snps))
    curves = [view.plot("gain", gain, height=14)]
    for name, choice in selection.choices.items():
        if choice.values and (choice.pick or name != "evanno"):
            curve = CurvePlot()
            curve.show_criterion(name, choice, (1, kmax))
            curves.append(view.plot(name, curve, height=14))
    view.html += f'<div class="tiles">{"".join(curves)}</div>'

    cards = [view.plot("pca", PcaPlot(fits.spectrum, lineup), height=24)] if len(fits.spectrum.values) > 1 else []
    limit = max((float(np.quantile(np.abs(cells), 0.98)) for cells in analysis.residuals.values()), default=0) or 1
    for k, cells in analysis.residuals.items():
        cards.append(view.plot(f"residuals-K{k}", ResidualPlot(k, cells, limit, lineup), height=24))
    view.row(*cards)
    view.html += '<p class="small">' + (
        "Residuals are near 0 where a fit is good. Red blocks mark individuals who share drift that the fit lacks.</p>"
        if analysis.residuals
        else f"Residual correlation needs diploid calls of at most {MAX_FOR_RESIDUALS:,} individuals.</p>"
    )

    loadings, covariance = LoadingsPlot(), CovariancePlot()
    loadings.show(analysis.drift, lineup)
    covariance.show(analysis.drift)
    view.row(view.plot("loadings", loadings, "double"), view.plot("covariance", covariance))
    view.row(card("What the drift fit shows", bullets(describe_fit(analysis.drift, data.labels))))

    header = ("K", "log-likelihood", *(each.title for each in CRITERIA.values()))
    lines = [
        [str(k), *(number(value, DIGITS.get(name, 1)) for name, value in row.items() if name != "k")]
        for k, row in zip(fits, selection.table(list(fits)), strict=True)
    ]
    chosen = [(k - 1, 2 + column) for column, k in enumerate(picks.values()) if k]
    view.row(card("Every criterion", table(header, lines, chosen) + picks_table(selection, CRITERIA)))
    return view


def write(
    analysis: Analysis, folder: Path, name: str, settings: Mapping[str, object], kept: NDArray[np.intp] | None
) -> None:
    """`kept` holds the place of each fitted SNP among those read, if filters removed some."""
    fits, data = analysis.fits, analysis.fits.data
    for fit in fits.values():
        write_q_and_p(folder / name, fit.q, fit.p)
    groups = data.labels or [None] * data.n_samples
    write_csv(folder / "samples.csv", ("sample", "group"), zip(data.samples, groups, strict=True))
    if kept is not None:
        np.savetxt(folder / "snps.txt", kept + 1, fmt="%d")
    summary = {
        "n_samples": data.n_samples,
        "n_snps": data.n_snps,
        "ploidy": data.ploidy,
        **selection_summary(analysis.selection, list(fits)),
        "converged": all(fit.converged for fit in fits.values()),
        "diagnosis": [headline(analysis.selection), *analysis.diagnosis],
        "hierarchy": analysis.shape and asdict(analysis.shape),
        "notes": data.notes,
    }
    write_summary(folder, summary, settings)
    write_report(folder, name, show(analysis), settings)
