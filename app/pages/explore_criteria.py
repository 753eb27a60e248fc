"""Explore's row of chips: each criterion's pick, and what the chosen one assumes."""

from html import escape

from whichk.app.pages.explore_result import Answer
from whichk.app.pages.explore_verdict import tone
from whichk.app.reports.markup import prose
from whichk.app.server.settings import UNNORMALISED, UNNORMALISED_TITLE
from whichk.core.choose import CRITERIA, Selection

NUMBER_ONLY = "The number is right, but the clusters at this K do not match the populations."


def criterion_of(curve: str, selection: Selection) -> str:
    """The criterion that the setting `curve` stands for."""
    return {"delta": selection.delta_k_name, UNNORMALISED: "delta"}.get(curve, curve)


def chips(answer: Answer, chosen: str, last_final: Selection | None) -> str:
    """The HTML of the row: a button with each criterion's pick, and a note on the `chosen` criterion.

    In a quick pass a criterion without a pick shows dots, unless it had none in `last_final` for the same reason.
    """
    selection, buttons, note = answer.ancestry.selection, [], ""
    for name, choice in selection.choices.items():
        never_picks = last_final is not None and last_final.choices[name] == choice
        waiting = choice.pick is None and not (answer.final or selection.sampled or never_picks)
        reason = "It waits for the final pass." if waiting else choice.reason
        marked = tone(answer.ancestry, name)
        reason = NUMBER_ONLY if marked == "number-only" else reason
        # Beside STRUCTURE, Explore's Δ(K) is the second difference of the chains' means, not of the best chains.
        is_unnormalised = name == "delta" and selection.sampled
        action, title = (UNNORMALISED, UNNORMALISED_TITLE) if is_unnormalised else (name, selection.title(name))
        buttons.append(
            f'<button class="chip {marked}" data-action="{action}" '
            f'aria-pressed="{str(name == chosen).lower()}" title="{escape(reason or CRITERIA[name].assumes)}">'
            f"{escape(title)} <b>{'…' if waiting else choice.pick or '–'}</b></button>"
        )
        if name == chosen:
            note = reason or CRITERIA[name].assumes
    return f'<div class="chips">{"".join(buttons)}</div><p class="assumes">{prose(note)}</p>'
