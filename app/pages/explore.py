"""The Explore page: simulate a sample from the sliders' settings, fit it, and show which K each criterion picks."""

from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np
import param
from bokeh.events import Tap

from whichk.app.figures.bars import BarRow
from whichk.app.figures.base import Plot
from whichk.app.figures.covariance import CovariancePlot
from whichk.app.figures.curve import CurvePlot
from whichk.app.figures.flaws import MarkedBars, MarkedLoadings
from whichk.app.figures.sample_map import SampleMap
from whichk.app.figures.spread import GainOrSpread
from whichk.app.figures.trace import TracePlot
from whichk.app.figures.transect import transect_svg
from whichk.app.pages.base import Page
from whichk.app.pages.explore_criteria import chips, criterion_of
from whichk.app.pages.explore_curves import draw_curves
from whichk.app.pages.explore_evidence import EvidenceRow
from whichk.app.pages.explore_history import tree_html, true_tree
from whichk.app.pages.explore_landscape import habitat, habitat_svg
from whichk.app.pages.explore_layout import MAIN, SIDEBAR
from whichk.app.pages.explore_question import Question
from whichk.app.pages.explore_result import Answer, answer, ready_answer
from whichk.app.pages.explore_status import chains_of, status_of
from whichk.app.pages.explore_verdict import explanation, headline, tone
from whichk.app.pages.form import Form
from whichk.app.reports.markup import button, prose
from whichk.app.server.components import Html
from whichk.app.server.jobs import Step
from whichk.app.server.visit import Visit
from whichk.core import theory
from whichk.core.choose import Selection
from whichk.core.runtime.scheduler import REFINING
from whichk.core.simulation.scenario import f_out

REST = 0.3  # seconds that a slider must rest before the final pass starts
PLAY_RATIOS = np.geomspace(0.1, 3, 36)
PLAY_PAUSE = 0.12
PLAY_NEEDS = "part-f_root part-map part-curves"  # Play moves F_root and draws in the map's place, so it hides with them


class Explore(Page):
    """Each change of a setting asks for a quick pass, and for a final pass once the settings have rested."""

    def __init__(self, visit: Visit) -> None:
        super().__init__(visit)
        self.settings = visit.explore
        self.shown: Answer | None = None
        self.pinned: Answer | None = None
        self._pin_before_lessons: Answer | None = None  # what the visitor had pinned before opening a lesson
        self.last_final: Selection | None = None
        self.play_deltas: dict[float, Mapping[int, float]] | None = None  # each Δ(K), by Play's F_root/F_sub
        self.playing = False
        self._set_by_play: Question | None = None  # the settings that Play itself last made

        self.gain, self.curve, self.map = GainOrSpread(), CurvePlot(), SampleMap()
        self.bars, self.loadings, self.covariance = MarkedBars(), MarkedLoadings(), CovariancePlot()
        self.trace = TracePlot()
        self.tree, self.buttons = Html(), Html(listener=lambda message: self.act(message["action"]))
        self.verdict, self.estimate, self.evidence = Html(), Html(), EvidenceRow(visit)
        self.criteria = Html(listener=lambda message: visit.follow({"curve": message["action"]}))
        parts = {"tree": self.tree, "estimate": self.estimate, "buttons": self.buttons}
        self.sidebar = Form(self.settings, SIDEBAR, visit.notify, parts=parts)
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
        self.main = Html(MAIN, {name: getattr(self, name) for name in names} | {"evidence": self.evidence.html})

        self.map.model.on_event(Tap, self.move_to)
        self.settings.param.watch(self.changed, [name for name in self.settings.names() if name != "curve"])
        self.settings.param.watch(self.choose_curve, "curve")
        self.settings.param.watch(self.show_controls, ["markers", "scenario", "ploidy"])
        visit.view.param.watch(self.lesson_changed, "lesson")
        self.show_controls()
        self.show_buttons()
        if ready := ready_answer(Question.of(self.settings)):
            self.show(ready)
        else:
            self.busy("Starting", 0)
            self.changed()

    def plots(self) -> Iterable[Plot]:
        always = self.gain, self.curve, self.map, self.trace, self.bars, self.loadings, self.covariance
        return *always, *self.evidence.plots.values()

    def changed(self, *_: object) -> None:
        """Ask for the passes that the present settings need. A change by the user also ends Play."""
        question = Question.of(self.settings)
        if self.playing and question == self._set_by_play:
            return
        if self.play_deltas is not None and (
            not self._set_by_play or _ignoring_f_root(question) != _ignoring_f_root(self._set_by_play)
        ):
            self.play_deltas = None
        self.playing = False
        self.show_buttons()
        final = Step(partial(answer, question, True, self.show_chains), self.show, REFINING, REST)
        if ready_answer(question):
            self.runner.request(Step(final.compute, self.show))
        else:
            self.runner.request(Step(partial(answer, question, False), self.show), final)

    def show_chains(self, so_far: Answer) -> None:
        """Show STRUCTURE's unfinished chains. The sampler's thread calls it."""

        def show_if_wanted() -> None:
            if so_far.question == Question.of(self.settings) and not self.playing:
                self.draw(so_far)
                self.main.flag(stale=False)

        self.visit.paint(show_if_wanted)

    def choose_curve(self, _: object) -> None:
        if self.shown:
            self.show_curves(self.shown)
            self.show_verdict()

    def move_to(self, tap: Tap) -> None:
        """Set F_sub and F_root to the point of the phase map that was clicked."""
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
            self._set_by_play = self.shown.question if self.shown else None
            self.playing = False
            self.changed()
        elif action == "clear":
            self.play_deltas = None
        self.show_buttons()

    def lesson_changed(self, event: param.parameterized.Event) -> None:
        """Put the visitor's pinned result away when the lessons open, and bring it back when they close."""
        if not event.old:
            self._pin_before_lessons = self.pinned
        self._start_afresh(None if event.new else self._pin_before_lessons)

    def clear(self) -> None:
        self._start_afresh(None)

    def _start_afresh(self, pinned: Answer | None) -> None:
        self.pinned, self.play_deltas, self.playing = pinned, None, False
        self.changed()

    def play(self) -> None:
        """Sweep F_root with quick passes, and then put it back, so that a lesson's words still describe the page."""
        question = Question.of(self.settings)
        if question.is_sampled or question.sample.is_a_landscape:
            return
        f_roots = np.clip(PLAY_RATIOS * question.sample.f_sub, *theory.F_ROOT_RANGE)
        frames = [
            question._replace(sample=question.sample._replace(f_root=float(f"{f:.3g}"))) for f in np.unique(f_roots)
        ]
        self.playing, self.play_deltas, self._set_by_play = True, {}, question

        def show_frame(result: Answer) -> None:
            if not self.playing or self.play_deltas is None:
                return
            sample, deltas = result.question.sample, result.ancestry.selection.delta_k.values
            self._set_by_play = result.question
            self.settings.f_root = sample.f_root
            self.play_deltas[sample.f_root / sample.f_sub] = deltas
            self.trace.show(self.play_deltas, span, result.ancestry.true_k or 1)
            self.show(result)
            if result.question == frames[-1]:
                self._set_by_play = question
                self.settings.f_root = question.sample.f_root
                self.playing = False
                self.changed()

        span = PLAY_RATIOS[0], PLAY_RATIOS[-1]
        self.trace.show({}, span, 1)
        self.runner.request(*(Step(partial(answer, frame, False), show_frame, delay=PLAY_PAUSE) for frame in frames))

    def show_controls(self, *_: object) -> None:
        """Show only the controls that apply to the present scenario and markers."""
        sisters = self.settings.scenario in ("nested", "admixed", "four")
        sample = Question.of(self.settings).sample
        self.sidebar.flag(microsatellites=sample.markers != "snps", sisterless=not sisters)
        self.sidebar.flag(history=sample.is_a_history, landscape=sample.is_a_landscape)
        self.sidebar.flag(readless=not sample.can_be_sequenced)

    def show_buttons(self) -> None:
        if self.playing:
            play = button("Stop", "stop")
        elif Question.of(self.settings).sample.is_a_landscape:
            play = ""
        elif Question.of(self.settings).is_sampled:
            play = f'<button class="{PLAY_NEEDS}" title="STRUCTURE is too slow to sweep F_root" disabled>Play</button>'
        elif self.play_deltas is None:
            play = button("Play", "play", PLAY_NEEDS, "Sweep F_root across the boundary")
        else:
            play = button("Clear", "clear", hint="Put the phase map back in place of the trace")
        pin = button("Pin", "pin", hint="Keep this result on the plots, to compare")
        if self.pinned:
            _, f_root, f_sub, n, n_snps, seed, *_ = self.pinned.question.sample
            drift = f"F_root = {f_root:g}, F_sub = {f_sub:g}"
            if self.pinned.question.sample.is_a_landscape:
                drift = f"barrier = {self.pinned.question.sample.barrier:g}"
            hint = f"Pinned: {drift}, N = {n}, L = {n_snps}, seed {seed}"
            pin = button("Unpin", "pin", hint=hint)
        self.buttons.content = f'<div class="buttons">{button("New sample", "sample")}{play}{pin}</div>'
        self.main.flag(tracing=self.play_deltas is not None)

    def busy(self, stage: str, fraction: float) -> None:
        current = self.shown is not None and self.shown.question == Question.of(self.settings)
        if current and self.shown and self.shown.ancestry.selection.sampled:
            stage = f"Sampling {chains_of(self.shown.question)}"
        elif current:
            stage = f"Quick pass shown. {stage}"
        super().busy(stage, fraction)
        if not current:
            self.show_settings()
            self.show_verdict()
            self.main.flag(stale=True)

    def failed(self, message: str) -> None:
        super().failed(message)
        self.show_verdict()
        self.main.flag(stale=True)

    def show(self, result: Answer) -> None:
        """Draw a finished pass, and say in the status line which pass it is."""
        self.draw(result)
        self.main.flag(stale=False)  # in a drag each result is a moment behind, and fading would only flicker
        if not result.final or result.question == Question.of(self.settings):
            self.say(*status_of(result))

    def draw(self, result: Answer) -> None:
        before, self.shown = self.shown, result
        ancestry, sample = result.ancestry, result.question.sample
        if result.final:
            self.last_final = ancestry.selection
        self.map.show_sample(sample.n_samples, sample.n_snps, sample.ploidy, sample.markers)
        self.show_settings()
        self.show_verdict()
        self.show_curves(result)
        pick = ancestry.selection.delta_k.pick
        rows = [BarRow("truth", ancestry.true_q, range(ancestry.true_k))] if ancestry.true_k else []
        rows += [
            BarRow(f"K = {k}", q, ancestry.clusters[k], "ΔK" * (k == pick)) for k, q in ancestry.q.items() if k > 1
        ]
        # Bars line up only where the groups do.
        has_same_groups = self.pinned and self.pinned.question.sample.arrangement == sample.arrangement
        if self.pinned and has_same_groups and (k := self.pinned.ancestry.selection.delta_k.pick):
            rows.append(BarRow(f"pinned {k}", self.pinned.ancestry.q[k], self.pinned.ancestry.clusters[k]))
        self.bars.show_marked(rows, ancestry.lineup, ancestry.family, ancestry.missing)
        self.main.flag(marked=bool(sample.relatives or sample.missing or sample.depth))
        self.main.flag(full=len(rows) > 5, crowded=len(rows) > 7, driftless=not sample.has_drift_fit)
        self.main.flag(landscape=sample.is_a_landscape)
        supported_k = ancestry.supported.k if ancestry.supported else None
        self.estimate.content = tree_html(ancestry.tree, supported_k, final=result.final) if ancestry.tree else ""
        self.evidence.draw(result)
        if result.drift and (before is None or before.drift is not result.drift):
            self.main.flag(branched=result.drift.loadings.shape[1] > 5)
            self.loadings.show(result.drift, ancestry.lineup)
            self.loadings.mark(ancestry.family)
            self.covariance.show(result.drift)

    def show_settings(self) -> None:
        """Draw the parts that follow the settings without a fit: the true tree, and the dot on the phase map."""
        sample = Question.of(self.settings).sample
        if sample.is_a_landscape:
            self.tree.content = habitat_svg(habitat(sample.sites, sample.seed), sample.barrier, sample.neighbours)
        elif (tree := sample.tree()).continuous:
            self.tree.content = transect_svg(tree, f_out(sample.f_root, sample.f_sub))
        else:
            self.tree.content = true_tree(tree)
        pinned_sample = self.pinned and self.pinned.question.sample
        pinned = (
            (pinned_sample.f_sub, pinned_sample.f_root) if pinned_sample and not pinned_sample.is_a_landscape else None
        )
        self.map.show(
            (sample.f_sub, sample.f_root), pinned, sample.is_papers_scenario and self.settings.model == "admixture"
        )

    def show_verdict(self) -> None:
        if self.shown is None:
            self.verdict.content = '<h1 class="waiting">Simulating and fitting the first sample…</h1>'
            return
        stale = self.shown.question != Question.of(self.settings)
        selection = self.shown.ancestry.selection
        colour, pressed = (
            tone(self.shown.ancestry, selection.delta_k_name),
            criterion_of(self.settings.curve, selection),
        )
        self.verdict.content = (
            f'<h1 class="verdict {colour}{" stale" * stale}">{prose(headline(self.shown))}</h1>'
            f'<p class="lead">{prose(explanation(self.shown, pressed))}</p>'
        )

    def show_curves(self, result: Answer) -> None:
        name = criterion_of(self.settings.curve, result.ancestry.selection)
        draw_curves(self.gain, self.curve, result, name, self.pinned)
        self.criteria.content = chips(result, name, self.last_final)


def _ignoring_f_root(question: Question) -> Question:
    return question._replace(sample=question.sample._replace(f_root=0))
