"""The five steps of the Drift page's story. The settings alone say which is shown, so a link keeps it."""

from html import escape

from whichk.app.pages.drift_result import SIDES, Recipe

GREEDY = Recipe("greedy", 0, "direct")
# Fit 1 stays greedy, and fit 2 goes through these recipes. Captions claim no outcome, since the data can be changed.
STEPS = {
    GREEDY: "Both fits start greedily, with the mean of all individuals as the root.",
    Recipe("truth", 0, "direct"): "Fit 2 starts from the truth. Compare its ELBO with the greedy fit's.",
    Recipe("truth", 10, "direct"): "Fit 2 starts from the truth, and λ = 10 keeps its factors orthogonal.",
    Recipe("greedy", 10, "up"): "Fit 2 starts greedily, and the penalty ramps up to λ = 10.",
    Recipe("greedy", 10, "release"): "Fit 2 drops the penalty after the ramp, so the ELBOs can be compared again.",
}
NUMBERS = range(1, len(STEPS) + 1)


def recipes_at(step: int) -> list[Recipe]:
    return [GREEDY, list(STEPS)[step - 1]]


def settings_at(step: int) -> dict[str, object]:
    sides = zip(SIDES, recipes_at(step), strict=True)
    return {f"{name}_{side}": value for side, recipe in sides for name, value in recipe._asdict().items()}


def step_of(recipes: list[Recipe]) -> int:
    """The story's step, from 1, that shows these two fits, or 0 if none does."""
    return next((step for step in NUMBERS if recipes_at(step) == recipes), 0)


def caption(step: int) -> str:
    return f"<b>Step {step} of {len(STEPS)}.</b> {escape(STEPS[recipes_at(step)[1]])}"


def buttons(step: int, playing: bool) -> str:
    """Play, Back and Next. None is ever removed or truly disabled, so none loses the keyboard's focus."""

    def step_button(label: str, action: str, to: int) -> str:
        return f'<button data-action="{action}" aria-disabled="{str(to not in NUMBERS).lower()}">{label}</button>'

    play = f'<button data-action="play" class="primary">{"Stop" if playing else "Play the five steps"}</button>'
    back, onward = step_button("Back", "back", step - 1), step_button("Next", "next", step + 1)
    return f'<div class="buttons story">{play}{back}{onward}</div>'
