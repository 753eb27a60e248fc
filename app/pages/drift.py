"""The Drift page: two drift fits of the same data, and a five-step story of a fit that puts a mixture at the root."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from whichk.app.figures.base import Plot
from whichk.app.figures.covariance import CovariancePlot
from whichk.app.figures.elbo import ElboPlot
from whichk.app.figures.loadings import LoadingsPlot
from whichk.app.figures.tree import Tree, group_colours, implied_svg, tree_svg
from whichk.app.pages import drift_story as story
from whichk.app.pages.base import Page
from whichk.app.pages.drift_result import SIDES, Outcome, Problem, Recipe, compare, outcomes, wanted
from whichk.app.pages.form import Form
from whichk.app.reports.markup import bullets, plot_card, prose, saves, slot, table
from whichk.app.server.components import Html
from whichk.app.server.jobs import Step
from whichk.app.server.visit import Visit
from whichk.core.drift import STARTS
from whichk.core.gaussian import gaussian_scenario

PAUSE = 4.0  # seconds for which Play shows each step of the story
MAX_FITS_LISTED = 24  # the most rows in the table of fits made so far

SIDEBAR = f"""{{problem}}{slot("tree")}{slot("buttons", "part-buttons")}{{admixture}}{{noise}}
{{group_size}}{{features}}{{drift_seed}}"""
MAIN = f"""<div class="stack">
<div class="top">{slot("verdict")}{slot("status")}</div>
<div class="row">{slot("a")}{slot("b")}</div>
<div class="card"><h2>The fits made so far on these data</h2>{slot("history")}</div></div>"""

LOST_TREE = (
    "The penalty itself works against a tree. A tree has more branches than its data have directions, so its factors "
    "can be orthogonal only by borrowing from the noise, and a fit with fewer or tangled factors can score higher. "
    "To see whether this one does, give the other fit the same λ and path, from the truth."
)


class Side:
    """One fit's controls, words and plots."""

    def __init__(self, visit: Visit, side: str) -> None:
        self.shown: Outcome | None = None
        self.loadings, self.covariance, self.elbo = LoadingsPlot("Drift loadings"), CovariancePlot(), ElboPlot()
        self.words, self.tree, self.limits = Html(), Html(), Html()
        layout = f"""<div class="stack side">
        <div class="card"><h2>Fit {SIDES.index(side) + 1}</h2>
        <div class="recipe">{{start_{side}}}{{ramp_{side}}}{{penalty_{side}}}</div>
        {slot("words", "fades")}</div>
        {plot_card("loadings", save=True)}
        <div class="row">{plot_card("covariance", "tight", save=True)}
        <div class="card fades tight implied"><h2>Implied tree</h2>{slot("tree")}{saves(f"tree-{side}")}</div></div>
        {plot_card("elbo", save=True)}
        <div class="card fades limits">{slot("limits")}</div></div>"""
        names = ("words", "loadings", "covariance", "tree", "elbo", "limits")
        self.form = Form(visit.drift, layout, visit.notify, parts={name: getattr(self, name) for name in names})

    def show(self, outcome: Outcome) -> None:
        if outcome is not self.shown:
            self.shown, fit = outcome, outcome.fit
            self.loadings.show(fit, outcome.lineup)
            self.covariance.show(fit)
            self.elbo.show(fit)
            self.tree.content = implied_svg(outcome.tree)
            self.form.flag(treeless=not outcome.tree)
            self.words.content = (
                f'<h2 class="elbo">{"Penalised ELBO" if fit.penalty else "ELBO"} {_number(fit.elbo)}</h2>'
                f'<p class="finding">{prose(outcome.sentences[0])}</p>'
                + (f'<p class="small lost">{LOST_TREE}</p>' if outcome.lost_tree else "")
            )
            self.limits.content = bullets(outcome.sentences[1:], "small plain")


class Drift(Page):
    def __init__(self, visit: Visit) -> None:
        super().__init__(visit)
        self.settings = visit.drift
        self.problem: Problem | None = None
        # Each fit's ELBO and finding, by its start and its penalties.
        self.fits_so_far: dict[tuple[str, tuple[float, ...]], tuple[float, str]] = {}
        self.playing = self._story_is_setting_controls = False

        self.sides = [Side(visit, side) for side in SIDES]
        self.tree, self.verdict, self.history = Html(), Html(), Html()
        self.buttons = Html(listener=self.act)
        self.sidebar = Form(self.settings, SIDEBAR, visit.notify, parts={"tree": self.tree, "buttons": self.buttons})
        parts = {"verdict": self.verdict, "status": self.status, "history": self.history}
        self.main = Html(MAIN, parts | {name: side.form for name, side in zip(SIDES, self.sides, strict=True)})
        self.settings.param.watch(self.changed, self.settings.names())
        self.busy("Starting", 0)
        self.changed()

    def plots(self) -> Iterable[Plot]:
        return [plot for side in self.sides for plot in (side.loadings, side.covariance, side.elbo)]

    def trees(self) -> dict[str, Tree]:
        shown = {f"tree-{name}": side.shown for name, side in zip(SIDES, self.sides, strict=True)}
        return {name: outcome.tree for name, outcome in shown.items() if outcome and outcome.tree}

    def changed(self, *_: object) -> None:
        if not self._story_is_setting_controls:
            problem, recipes = wanted(self.settings)
            self.sidebar.flag(unmixed=problem.scenario == "tree")
            self.show_buttons(playing=False)
            self.runner.request(Step(partial(outcomes, problem, recipes), partial(self.show, problem, recipes)))

    @property
    def step(self) -> int:
        """The step of the story that the settings show, from 1, or 0 if they show none."""
        return story.step_of(wanted(self.settings)[1])

    def act(self, message: dict[str, Any]) -> None:
        if message["action"] != "play":
            step = self.step + (1 if message["action"] == "next" else -1)
            if step in story.NUMBERS:
                self.settings.param.update(**story.settings_at(step))
        elif self.playing:
            self.changed()
        else:
            self.play()

    def play(self) -> None:
        problem = wanted(self.settings)[0]
        self.show_buttons(playing=True)

        def show_step(step: int, results: list[Outcome]) -> None:
            if self.playing:
                self._story_is_setting_controls = True
                self.settings.param.update(**story.settings_at(step))
                self._story_is_setting_controls = False
                self.show(problem, story.recipes_at(step), results)
                self.show_buttons(playing=step + 1 in story.NUMBERS)

        steps = [
            Step(partial(outcomes, problem, story.recipes_at(step)), partial(show_step, step), delay=PAUSE * (step > 1))
            for step in story.NUMBERS
        ]
        self.runner.request(*steps)

    def show_buttons(self, playing: bool) -> None:
        self.playing = playing
        self.buttons.content = story.buttons(self.step, playing)

    def busy(self, stage: str, fraction: float) -> None:
        super().busy(stage, fraction)
        self.fade(True)

    def fade(self, stale: bool) -> None:
        """Fade the plots while they are of earlier settings."""
        self.main.flag(stale=stale)
        for side in self.sides:
            side.form.flag(stale=stale)

    def show(self, problem: Problem, recipes: list[Recipe], results: list[Outcome]) -> None:
        if problem != self.problem:
            self.problem, self.fits_so_far = problem, {}
            truth = gaussian_scenario(problem.scenario, mix=problem.mix)
            self.tree.content = "<h2>True tree</h2>" + tree_svg(truth, group_colours(truth), rows=4, unit="variance")
        for side, recipe, outcome in zip(self.sides, recipes, results, strict=True):
            side.show(outcome)
            self.fits_so_far[recipe.start, recipe.penalties] = outcome.fit.elbo, outcome.sentences[0]
        self.fits_so_far = dict(list(self.fits_so_far.items())[-MAX_FITS_LISTED:])
        step = 0 if self.visit.view.lesson else story.step_of(recipes)  # a lesson has steps of its own
        lead = (
            story.caption(step) if step else "Two fits of the same data. The ELBO is the objective that each maximises."
        )
        self.verdict.content = (
            f'<h1 class="verdict">{compare(*(o.fit for o in results))}</h1><p class="lead">{lead}</p>'
        )
        self.history.content = self.history_html()
        self.fade(False)
        if (problem, recipes) == wanted(self.settings):
            self.say("Both fits are shown", "final")

    def history_html(self) -> str:
        """One table for each λ, because fits with different penalties have different objectives."""
        tables = []
        for penalty in sorted({penalties[-1] for _, penalties in self.fits_so_far}):
            with_this_penalty = {key: value for key, value in self.fits_so_far.items() if key[1][-1] == penalty}
            best = max(elbo for elbo, _ in with_this_penalty.values())
            rows = [
                (
                    STARTS[start],
                    " → ".join(f"{x:g}" for x in path),
                    _number(elbo),
                    _number(best - elbo),
                    finding,
                )
                for (start, path), (elbo, finding) in with_this_penalty.items()
            ]
            name = f"ELBO at λ = {penalty:g}" if penalty else "ELBO, unpenalised"
            tables.append(table(("Start", "Path of λ", name, "below the best of these", "Finding"), rows))
        return f'<div class="history">{"".join(tables)}</div>'


def _number(elbo: float) -> str:
    return f"{elbo:,.1f}".replace("-", "−")
