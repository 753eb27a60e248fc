"""Explore: move a slider and watch ΔK flip."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import accumulate

import numpy as np
from bokeh.events import Tap

from whichk.app.figures.bars import BarRow, BarsPlot
from whichk.app.figures.base import Plot
from whichk.app.figures.covariance import CovariancePlot
from whichk.app.figures.curve import GAIN, CurvePlot
from whichk.app.figures.loadings import LoadingsPlot
from whichk.app.figures.phase_map import HereMap
from whichk.app.figures.trace import TracePlot
from whichk.app.figures.tree import group_colours, tree_svg
from whichk.app.pages.base import Page
from whichk.app.pages.components import Html
from whichk.app.pages.explore_criteria import chips, mark
from whichk.app.pages.explore_result import FOLDS, Answer, Question, answer, ready_answer
from whichk.app.pages.explore_verdict import explanation, headline
from whichk.app.pages.form import Form
from whichk.app.reports.markup import button, plot_card, prose, slot
from whichk.app.server.jobs import Step
from whichk.app.server.visit import Visit
from whichk.core import theory
from whichk.core.choose import Selection, gains, second_differences
from whichk.core.runtime.scheduler import REFINING

REST = 0.3  # seconds that a slider must rest before the final pass starts
PLAY_RATIOS = np.geomspace(0.1, 3, 36)
PLAY_PAUSE = 0.12

SIDEBAR = f"""
{{scenario}}{slot("tree")}{{f_root}}{{f_sub}}{{n}}{{l}}{{kmax}}{slot("buttons", "part-buttons")}
<details class="part-more"><summary>More</summary>
{{seed}}{{ploidy}}{{restarts}}{{sizes}}{{mix}}{{start}}{{penalty}}</details>
"""
MAIN = f"""<div class="explore">
<div class="top">{slot("verdict")}{slot("status")}</div>
{slot("criteria", "part-criteria")}
<div class="row curves part-curves">{plot_card("gain", "part-gain")}{plot_card("curve", "part-curve")}
{plot_card("map", "map part-map")}{plot_card("trace", "trace")}</div>
<div class="row bars part-bars">{plot_card("bars")}</div>
<div class="row factors part-factors">{plot_card("loadings", "double")}{plot_card("covariance")}</div>
</div>"""


class Explore(Page):
    def __init__(self, visit: Visit) -> None:
        super().__init__(visit)
        self.settings = visit.explore
        self.shown: Answer | None = None
        self.pinned: Answer | None = None
        self.last_final: Selection | None = None
        self.trail: dict[float, Mapping[int, float]] | None = None  # while Play's trace is on show
        self.playing = False
        self._played: Question | None = None

        self.gain, self.curve, self.map = CurvePlot(*GAIN, "noise"), CurvePlot(), HereMap()
        self.bars, self.loadings, self.covariance = BarsPlot(), LoadingsPlot(), CovariancePlot()
        self.trace = TracePlot()
        self.tree, self.buttons = Html(), Html(listener=lambda message: self.act(message["action"]))
        self.verdict = Html()
        self.criteria = Html(listener=lambda message: visit.follow({"curve": message["action"]}))
        self.sidebar = Form(self.settings, SIDEBAR, visit.notify, parts={"tree": self.tree, "buttons": self.buttons})
        names = (
            "verdict",
            "status",
            "criteria",
            "gain",
            "curve",
            "map",
            "trace",
            "bars",
            "loadings",
            "covariance",
        )
        self.main = Html(MAIN, {name: getattr(self, name) for name in names})

        self.map.model.on_event(Tap, self.move_to)
        self.settings.param.watch(self.changed, [name for name in self.settings.names() if name != "curve"])
        self.settings.param.watch(lambda _: self.show_curves(self.shown) if self.shown else None, "curve")
        self.show_buttons()
        if ready := ready_answer(Question.of(self.settings)):
            self.show(ready)
        else:
            self.busy("Starting", 0)
            self.changed()

    def plots(self) -> Iterable[Plot]:
        return self.gain, self.curve, self.map, self.trace, self.bars, self.loadings, self.covariance

    def changed(self, *_: object) -> None:
        question = Question.of(self.settings)
        if self.playing and question == self._played:
            return
        if self.trail is not None and (not self._played or _but_f_root(question) != _but_f_root(self._played)):
            self.trail = None
        self.playing = False
        self.show_buttons()
        final = Step(partial(answer, question, True), self.show, REFINING, REST)
        if ready_answer(question):
            self.runner.request(Step(final.compute, self.show))
        else:
            self.runner.request(Step(partial(answer, question, False), self.show), final)

    def move_to(self, tap: Tap) -> None:
        (f_sub, f_root), ranges = (tap.x, tap.y), (theory.F_SUB_RANGE, theory.F_ROOT_RANGE)
        if all(low <= value <= high for value, (low, high) in zip((f_sub, f_root), ranges, strict=True)):
            self.visit.follow({"f_sub": f"{f_sub:.3g}", "f_root": f"{f_root:.3g}"})

    def act(self, action: str) -> None:
        if action == "sample":
            self.settings.seed += 1
        elif action == "pin" and self.shown:
            self.pinned = None if self.pinned else self.shown
            self.draw(self.shown)
        elif action == "play":
            self.play()
        elif action == "stop":
            self._played = self.shown.question if self.shown else None
            self.playing = False
            self.changed()
        elif action == "clear":
            self.trail = None
        self.show_buttons()

    def clear(self) -> None:
        self.pinned = self.trail = None
        self.playing = False
        self.changed()

    def play(self) -> None:
        now = Question.of(self.settings)
        f_roots = np.clip(PLAY_RATIOS * now.sample.f_sub, *theory.F_ROOT_RANGE)
        frames = [now._replace(sample=now.sample._replace(f_root=float(f"{f:.3g}"))) for f in np.unique(f_roots)]
        self.playing, self.trail, self._played = True, {}, now

        def show_frame(result: Answer) -> None:
            if not self.playing or self.trail is None:
                return
            sample, bends = result.question.sample, result.ancestry.selection.delta_k.values
            self._played = result.question
            self.settings.f_root = sample.f_root
            self.trail[sample.f_root / sample.f_sub] = bends
            self.trace.show(self.trail, span, result.ancestry.true_k)
            self.show(result)
            if result.question == frames[-1]:
                self.act("stop")

        span = PLAY_RATIOS[0], PLAY_RATIOS[-1]
        self.trace.show({}, span, 1)
        self.runner.request(*(Step(partial(answer, frame, False), show_frame, delay=PLAY_PAUSE) for frame in frames))

    def show_buttons(self) -> None:
        if self.playing:
            play = button("Stop", "stop")
        elif self.trail is None:
            play = button("Play", "play", hint="Sweep F_root across the boundary")
        else:
            play = button("Clear", "clear", hint="Put the phase map back in place of the trace")
        pin = button("Pin", "pin", hint="Keep this result on the plots, to compare")
        if self.pinned:
            _, f_root, f_sub, n, n_snps, seed, *_ = self.pinned.question.sample
            hint = f"Pinned: F_root = {f_root:g}, F_sub = {f_sub:g}, N = {n}, L = {n_snps}, seed {seed}"
            pin = button("Unpin", "pin", hint=hint)
        self.buttons.content = f'<div class="buttons">{button("New sample", "sample")}{play}{pin}</div>'
        self.main.flag(tracing=self.trail is not None)

    def busy(self, stage: str, fraction: float) -> None:
        current = self.shown is not None and self.shown.question == Question.of(self.settings)
        super().busy(f"Quick pass shown. {stage}" if current else stage, fraction)
        if not current:
            self.show_settings()
            self.show_verdict()
            self.main.flag(stale=True)

    def failed(self, message: str) -> None:
        super().failed(message)
        self.show_verdict()
        self.main.flag(stale=True)

    def show(self, result: Answer) -> None:
        self.draw(result)
        self.main.flag(stale=False)  # in a drag each result is a moment behind, and fading would only flicker
        restarts = result.question.restarts
        if not result.final:
            self.say("Quick pass: one start per K", "quick")
        elif result.question == Question.of(self.settings):
            settled = "" if result.ancestry.converged else "; not converged"
            self.say(f"Final: {restarts} start{'s' * (restarts > 1)} per K, {FOLDS}-fold CV{settled}", "final")

    def draw(self, result: Answer) -> None:
        before, self.shown = self.shown, result
        ancestry, sample = result.ancestry, result.question.sample
        if result.final:
            self.last_final = ancestry.selection
        self.map.show_boundaries(sample.n_samples, sample.n_snps, sample.ploidy)
        self.show_settings()
        self.show_verdict()
        self.show_curves(result)
        pick = ancestry.selection.delta_k.pick
        rows = [BarRow("truth", ancestry.true_q, range(ancestry.true_q.shape[1]))]
        rows += [
            BarRow(f"K = {k}", q, ancestry.clusters[k], "ΔK" * (k == pick)) for k, q in ancestry.q.items() if k > 1
        ]
        # Bars line up only where the groups do.
        alike = self.pinned and self.pinned.question.sample.tree().groups == sample.tree().groups
        if self.pinned and alike and (k := self.pinned.ancestry.selection.delta_k.pick):
            rows.append(BarRow(f"pinned {k}", self.pinned.ancestry.q[k], self.pinned.ancestry.clusters[k]))
        self.bars.show(rows, ancestry.lineup)
        self.main.flag(full=len(rows) > 5, crowded=len(rows) > 7, branched=result.drift.loadings.shape[1] > 5)
        if before is None or before.drift is not result.drift:
            self.loadings.show(result.drift, ancestry.lineup)
            self.covariance.show(result.drift)

    def show_settings(self) -> None:
        sample = Question.of(self.settings).sample
        tree = sample.tree()
        self.tree.content = tree_svg(tree, group_colours(tree), rows=4)
        pinned = (self.pinned.question.sample.f_sub, self.pinned.question.sample.f_root) if self.pinned else None
        self.map.show((sample.f_sub, sample.f_root), pinned, sample.is_the_papers)

    def show_verdict(self) -> None:
        if self.shown is None:
            self.verdict.content = '<h1 class="waiting">Simulating and fitting the first sample…</h1>'
            return
        stale = self.shown.question != Question.of(self.settings)
        tone = mark(self.shown.ancestry.selection.delta_k.pick, self.shown.ancestry.true_k)
        self.verdict.content = (
            f'<h1 class="verdict {tone}{" stale" * stale}">{prose(headline(self.shown))}</h1>'
            f'<p class="lead">{prose(explanation(self.shown))}</p>'
        )

    def show_curves(self, result: Answer) -> None:
        ancestry, sample, kmax = result.ancestry, result.question.sample, result.question.kmax
        selection, name = ancestry.selection, self.settings.curve
        is_delta_k = name == selection.delta_k_name
        old_gains = old_values = bends = None
        if self.pinned:
            # Beside twenty times the data the pinned curve would lie flat, so it is drawn to the same scale.
            old, times = self.pinned.ancestry.selection, sample.copies / self.pinned.question.sample.copies
            old_gains = _ghost(self.gain, gains(old.loglik), times)
            old_values = _ghost(self.curve, old.choices[name].values, times if is_delta_k else 1)
        self.gain.show(
            gains(selection.loglik),
            ks=(2, kmax),
            theory=ancestry.predicted,
            pinned=old_gains,
            level=theory.noise_floor(sample.n_samples, sample.n_snps),
            true_k=ancestry.true_k,
        )
        if ancestry.predicted and is_delta_k:
            bends = second_differences(dict(enumerate(accumulate(ancestry.predicted.values(), initial=0.0), start=1)))
        choice = selection.choices[name]
        self.curve.show_criterion(name, choice, (1, kmax), theory=bends, pinned=old_values, true_k=ancestry.true_k)
        self.criteria.content = chips(result, name, self.last_final)


def _ghost(plot: CurvePlot, values: Mapping[int, float], times: float) -> dict[int, float]:
    """The pinned values multiplied, as the plot's legend then says."""
    times = float(f"{times:.2g}")
    plot.keys[plot.pinned].label = {"value": "pinned" if times == 1 else f"pinned ×{times:g}"}
    return {k: times * value for k, value in values.items()}


def _but_f_root(question: Question) -> Question:
    return question._replace(sample=question.sample._replace(f_root=0))
