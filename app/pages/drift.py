"""Drift: two fits of the same data side by side, and the story of the admixed population at the root."""

from collections.abc import Iterable
from functools import partial

from whichk.app.figures.base import Plot
from whichk.app.figures.covariance import CovariancePlot
from whichk.app.figures.elbo import ElboPlot
from whichk.app.figures.loadings import LoadingsPlot
from whichk.app.figures.tree import group_colours, tree_svg
from whichk.app.pages.base import Page
from whichk.app.pages.components import Html
from whichk.app.pages.drift_result import SIDES, Outcome, Problem, Recipe, outcomes, wanted
from whichk.app.pages.form import Form
from whichk.app.reports.markup import bullets, button, plot_card, prose, slot, table
from whichk.app.server.jobs import Step
from whichk.app.server.visit import Visit
from whichk.core.drift import (
    STARTS,
    DriftFit,
)
from whichk.core.gaussian import gaussian_scenario

PAUSE = 3.0  # seconds for which each step of the story stays
MAX_KEPT = 24

SIDEBAR = f"""{{problem}}{slot("tree")}{slot("buttons", "part-buttons")}{{admixture}}{{noise}}
{{group_size}}{{features}}{{drift_seed}}"""
MAIN = f"""<div class="stack">
<div class="top">{slot("verdict")}{slot("status")}</div>
<div class="row">{slot("a")}{slot("b")}</div>
<div class="card"><h2>The fits made so far on these data</h2>{slot("history")}</div></div>"""


STORY = {
    "greedy start": Recipe("greedy", 0, "direct"),
    "true start": Recipe("truth", 0, "direct"),
    "penalised, from the truth": Recipe("truth", 10, "direct"),
    "ramp from the greedy fit": Recipe("greedy", 10, "up"),
    "penalty removed": Recipe("greedy", 10, "release"),
}


class Side:
    """One fit's controls, words and plots."""

    def __init__(self, visit: Visit, side: str) -> None:
        self.shown: Outcome | None = None
        self.loadings, self.covariance, self.elbo = LoadingsPlot(), CovariancePlot(), ElboPlot()
        self.words, self.tree, self.limits = Html(), Html(), Html()
        layout = f"""<div class="stack side">
        <div class="card"><div class="recipe">{{start_{side}}}{{ramp_{side}}}{{penalty_{side}}}</div>
        {slot("words", "fades")}</div>
        {plot_card("loadings")}
        <div class="row">{plot_card("covariance")}
        <div class="card fades"><h2>Implied tree</h2>{slot("tree")}</div></div>
        <div class="row">{plot_card("elbo")}<div class="card fades limits">{slot("limits")}</div></div></div>"""
        names = ("words", "loadings", "covariance", "tree", "elbo", "limits")
        self.form = Form(visit.drift, layout, visit.notify, parts={name: getattr(self, name) for name in names})

    def show(self, outcome: Outcome) -> None:
        if outcome is not self.shown:
            self.shown, fit = outcome, outcome.fit
            self.loadings.show(fit, outcome.lineup, 80)
            self.covariance.show(fit)
            self.elbo.show(fit)
            self.tree.content = outcome.tree
            self.words.content = (
                f'<h2 class="elbo">{"Penalised ELBO" if fit.penalty else "ELBO"} {fit.elbo:,.1f}</h2>'
                f'<p class="finding">{prose(outcome.sentences[0])}</p>'
            )
            self.limits.content = bullets(outcome.sentences[1:], "small plain")


class Drift(Page):
    def __init__(self, visit: Visit) -> None:
        super().__init__(visit)
        self.settings = visit.drift
        self.problem: Problem | None = None
        self.kept: dict[tuple[str, tuple[float, ...]], tuple[float, str]] = {}
        self.telling = self._steering = False

        self.sides = [Side(visit, side) for side in SIDES]
        self.tree, self.verdict, self.history = Html(), Html(), Html()
        self.buttons = Html(listener=lambda message: self.tell() if message["action"] == "play" else self.changed())
        self.sidebar = Form(self.settings, SIDEBAR, visit.notify, parts={"tree": self.tree, "buttons": self.buttons})
        parts = {"verdict": self.verdict, "status": self.status, "history": self.history}
        self.main = Html(MAIN, parts | {name: side.form for name, side in zip(SIDES, self.sides, strict=True)})
        self.settings.param.watch(self.changed, self.settings.names())
        self.busy("Starting", 0)
        self.changed()

    def plots(self) -> Iterable[Plot]:
        return [plot for side in self.sides for plot in (side.loadings, side.covariance, side.elbo)]

    def changed(self, *_: object) -> None:
        if not self._steering:
            problem, recipes = wanted(self.settings)
            self.sidebar.flag(unmixed=problem.scenario == "tree")
            self.show_buttons(telling=False)
            self.runner.request(Step(partial(outcomes, problem, recipes), partial(self.show, problem, recipes, "")))

    def tell(self) -> None:
        """The left fit stays at the story's first step, and the right one goes through the rest."""
        problem, (first, *rest) = wanted(self.settings)[0], STORY.items()
        self.show_buttons(telling=True)

        def show_step(number: int, title: str, recipes: list[Recipe], results: list[Outcome]) -> None:
            if self.telling:
                values = {
                    f"{k}_{side}": v for side, r in zip(SIDES, recipes, strict=True) for k, v in r._asdict().items()
                }
                self._steering = True
                self.settings.param.update(**values)
                self._steering = False
                self.show(problem, recipes, f"Step {number} of {len(STORY)}, on the right: {title}.", results)
                self.show_buttons(telling=number < len(STORY))

        steps = []
        for number, (title, recipe) in enumerate([first, *rest], start=1):
            recipes = [first[1], recipe]
            show = partial(show_step, number, title, recipes)
            steps.append(Step(partial(outcomes, problem, recipes), show, delay=PAUSE * (number > 1)))
        self.runner.request(*steps)

    def show_buttons(self, telling: bool) -> None:
        self.telling = telling
        hint = "Greedy, truth, penalised, ramp, penalty removed"
        play = button("Stop", "stop") if telling else button("Play the five steps", "play", "primary", hint)
        self.buttons.content = f'<div class="buttons">{play}</div>'

    def busy(self, stage: str, fraction: float) -> None:
        super().busy(stage, fraction)
        self.fade(True)

    def fade(self, stale: bool) -> None:
        self.main.flag(stale=stale)
        for side in self.sides:
            side.form.flag(stale=stale)

    def show(self, problem: Problem, recipes: list[Recipe], caption: str, results: list[Outcome]) -> None:
        if problem != self.problem:
            self.problem, self.kept = problem, {}
            truth = gaussian_scenario(problem.scenario, mix=problem.mix)
            self.tree.content = "<h2>True tree</h2>" + tree_svg(truth, group_colours(truth), rows=4, unit="variance")
        for side, recipe, outcome in zip(self.sides, recipes, results, strict=True):
            side.show(outcome)
            self.kept[recipe.start, recipe.penalties] = outcome.fit.elbo, outcome.sentences[0]
        self.kept = dict(list(self.kept.items())[-MAX_KEPT:])
        lead = caption or "Two fits of the same data. The ELBO is the objective that each maximises."
        self.verdict.content = (
            f'<h1 class="verdict">{_compare(*(o.fit for o in results))}</h1><p class="lead">{lead}</p>'
        )
        self.history.content = self.history_html()
        self.fade(False)
        if (problem, recipes) == wanted(self.settings):
            self.say("Both fits are shown", "final")

    def history_html(self) -> str:
        """One table for each λ, because fits with different penalties have different objectives."""
        tables = []
        for penalty in sorted({penalties[-1] for _, penalties in self.kept}):
            own = {key: value for key, value in self.kept.items() if key[1][-1] == penalty}
            best = max(elbo for elbo, _ in own.values())
            rows = [
                (
                    STARTS[start],
                    " → ".join(f"{x:g}" for x in path),
                    f"{elbo:,.1f}",
                    f"{best - elbo:,.1f}",
                    finding,
                )
                for (start, path), (elbo, finding) in own.items()
            ]
            name = f"ELBO at λ = {penalty:g}" if penalty else "ELBO, unpenalised"
            tables.append(table(("Start", "Path of λ", name, "below the best of these", "Finding"), rows))
        return f'<div class="history">{"".join(tables)}</div>'


def _compare(left: DriftFit, right: DriftFit) -> str:
    if left.penalty != right.penalty:
        return f"With λ = {left.penalty:g} and λ = {right.penalty:g}, the two ELBOs cannot be compared."
    lead = right.elbo - left.elbo
    if abs(lead) < 2:
        return "Both fits reach the same ELBO."
    return f"The fit on the {'right' if lead > 0 else 'left'} is better: its ELBO is {abs(lead):,.0f} higher."
