"""Everything that whichk says about finished runs."""

import statistics
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from whichk.app.figures.bars import BarRow, BarsPlot
from whichk.app.figures.curve import CurvePlot, gains
from whichk.app.figures.groups import line_up
from whichk.app.reports.base import (
    View,
    card,
    notes_card,
    picks_table,
    selection_summary,
    write_report,
    write_summary,
)
from whichk.app.reports.markup import bullets, number, table
from whichk.core.choose import Selection, choose_k, second_differences
from whichk.core.diagnosis import agreement, headline, merger
from whichk.core.modes import Mode, find_modes
from whichk.core.runs import UNLABELLED, Puechmaille, Runs, puechmaille

APPLICABLE = ("evanno", "delta", "cv")
MODES_SHOWN = 3
FILES = ("summary.json", "report.html")


@dataclass(frozen=True, eq=False)
class Comparison:
    runs: Runs
    selection: Selection
    modes: Mapping[int, tuple[Mode, ...]]
    estimators: Puechmaille | None

    @property
    def ks(self) -> list[int]:
        return sorted({run.k for run in self.runs.runs})

    @property
    def headline(self) -> str:
        evanno, marginal = self.selection.choices["evanno"], self.runs.marginal_likelihoods
        if marginal and not self.selection.loglik:
            return f"fastStructure's marginal likelihood is highest at K = {max(marginal, key=marginal.__getitem__)}."
        peak = f" Its peak is ΔK = {evanno.values[evanno.pick]:.3f} at K = {evanno.pick}." if evanno.pick else ""
        return headline(self.selection) + peak

    @property
    def diagnosis(self) -> list[str]:
        picks = self.selection.picks
        pick = picks["evanno"] or picks["delta"]
        sentences = [agreement(self.selection)]
        sentences += merger({k: modes[0].q for k, modes in self.modes.items()}, pick, self.runs.labels)
        if self.estimators:
            found = ", ".join(f"{name} {k}" for name, k in self.estimators.picks.items())
            sentences.append(f"Puechmaille's estimators count the clusters that some group belongs to: {found}.")
        if split := [str(k) for k, modes in self.modes.items() if len(modes) > 1]:
            sentences.append(f"The runs fall into more than one mode at K = {', '.join(split)}.")
        if pick == 2:
            sentences.append(
                "ΔK cannot pick 1, and it picks 2 whenever one split is much deeper than the rest. "
                "Bring the genotypes to test for both."
            )
        return sentences

    def evanno_table(self) -> list[dict[str, float | None]]:
        """Structure Harvester's columns."""
        logliks = self.runs.logliks
        means = {k: statistics.fmean(values) for k, values in logliks.items()}
        slopes, bends = gains(means), second_differences(means)
        return [
            {
                "k": k,
                "runs": len(values),
                "mean": means[k],
                "sd": statistics.stdev(values) if values[1:] else None,
                "slope": slopes.get(k),
                "bend": bends.get(k),
                "evanno": self.selection.choices["evanno"].values.get(k),
            }
            for k, values in sorted(logliks.items())
        ]


def compare(runs: Runs) -> Comparison:
    modes = find_modes(runs)
    labelled = bool(modes and set(runs.labels or ()) - {UNLABELLED})
    return Comparison(runs, choose_k(runs), modes, puechmaille(runs) if labelled else None)


def show(comparison: Comparison) -> View:
    runs, selection, ks = comparison.runs, comparison.selection, comparison.ks
    view = View()
    view.headline(comparison.headline)
    programs = Counter(run.program for run in runs.runs)
    facts = ", ".join(f"{count} run{'s' * (count > 1)} ({program})" for program, count in programs.items())
    facts += f"; K = {ks[0]} to {ks[-1]}"
    facts += "".join(f"; {n:,} {what}" for n, what in ((runs.n_samples, "individuals"), (runs.n_snps, "loci")) if n)
    view.row(card("Diagnosis", bullets(comparison.diagnosis), "double"), notes_card(facts + ".", runs.notes))

    curves = []
    for name, title, replicates in (
        ("log-likelihood", "Mean log-likelihood, and each run's", runs.logliks),
        (
            "marginal-likelihood",
            "Marginal likelihood per call",
            runs.by_k(lambda run: run.marginal_likelihood),
        ),
    ):
        if replicates:
            curve, means = (
                CurvePlot(title, name.replace("l-l", "l l")),
                {k: statistics.fmean(v) for k, v in replicates.items()},
            )
            curve.show(means, ks=(ks[0], ks[-1]), replicates=replicates, from_zero=False)
            curves.append(view.plot(name, curve))
    for name in APPLICABLE:
        if selection.choices[name].values:
            curve = CurvePlot()
            curve.show_criterion(name, selection.choices[name], (ks[0], ks[-1]))
            curves.append(view.plot(name, curve))
    view.row(*curves)
    if selection.loglik:
        view.row(card("Evanno's table", _evanno_html(comparison)))
    if comparison.modes:
        view.row(_bars(view, comparison))
    estimators = ""
    if comparison.estimators:
        by_k, picks = comparison.estimators.by_k, comparison.estimators.picks
        lines = [[name, *map(str, counts.values()), str(picks[name])] for name, counts in by_k.items()]
        header = ["", *(f"K = {k}" for k in comparison.modes), "estimate"]
        estimators = table(header, lines, [(row, len(header) - 1) for row in range(len(lines))])
    view.row(card("Puechmaille's estimators", estimators))
    view.row(card("Every criterion", picks_table(selection, selection.choices)))
    return view


def _evanno_html(comparison: Comparison) -> str:
    choices, rows = comparison.selection.choices, comparison.evanno_table()
    ks = [int(row["k"] or 0) for row in rows]
    header = [
        "K",
        "runs",
        "mean L(K)",
        "sd",
        "L′(K)",
        "|L″(K)|",
        "Evanno's ΔK",
        "Δ(K) of the best runs",
        "CV error",
    ]
    lines = [
        [
            *(number(value, digits) for value, digits in zip(row.values(), (0, 0, 2, 4, 2, 2, 3), strict=True)),
            number(choices["delta"].values.get(k), 2),
            number(choices["cv"].values.get(k), 5),
        ]
        for k, row in zip(ks, rows, strict=True)
    ]
    width = len(header) - (not choices["cv"].values)
    chosen = [(ks.index(k), 6 + i) for i, name in enumerate(APPLICABLE) if (k := choices[name].pick) in ks]
    return table(header[:width], [line[:width] for line in lines], chosen)


def _bars(view: View, comparison: Comparison) -> str:
    runs, modes, picks = comparison.runs, comparison.modes, comparison.selection.picks
    pick = picks["evanno"] or picks["delta"]
    lineup = line_up(runs.samples, runs.labels, modes[pick if pick and pick in modes else max(modes)][0].q)
    rows = []
    for k, found in modes.items():
        total = sum(len(mode.runs) for mode in found)
        for place, mode in enumerate(found[: MODES_SHOWN if k > 1 or len(modes) == 1 else 0]):
            name = f"{'minor' if place else f'K = {k}'} ({len(mode.runs)}/{total})"
            rows.append(BarRow(name, mode.q[lineup.order], range(k), "ΔK" * (k == pick and not place)))
    bars = BarsPlot(f"Ancestry in each K's {MODES_SHOWN} commonest modes (runs in the mode / all runs)")
    bars.show(rows, lineup)
    return view.plot("ancestry", bars, height=5 + 2.8 * len(rows))


def write(comparison: Comparison, folder: Path, name: str, settings: Mapping[str, object]) -> None:
    runs = comparison.runs
    summary = {
        "n_samples": runs.n_samples,
        "n_snps": runs.n_snps,
        **selection_summary(comparison.selection, comparison.ks),
        "evanno_table": comparison.evanno_table(),
        "marginal_likelihood": runs.marginal_likelihoods or None,
        "puechmaille": comparison.estimators and comparison.estimators.picks,
        "modes": {k: [[run.name for run in mode.runs] for mode in found] for k, found in comparison.modes.items()},
        "diagnosis": [comparison.headline, *comparison.diagnosis],
        "notes": runs.notes,
    }
    write_summary(folder, summary, settings)
    write_report(folder, name, show(comparison), settings)
