"""Explore's row of chips: each criterion's pick, and what the chosen one assumes."""

from html import escape

from whichk.app.pages.explore_result import Answer
from whichk.app.reports.markup import prose
from whichk.core.choose import CRITERIA, Selection


def mark(pick: int | None, true_k: int) -> str:
    """The CSS class that colours a pick."""
    return "none" if pick is None else "right" if pick == true_k else "wrong"


def chips(answer: Answer, chosen: str, last_final: Selection | None) -> str:
    """In a quick pass a criterion without a pick waits, unless the last final pass left it just the same."""
    selection, buttons, note = answer.ancestry.selection, [], ""
    for name, choice in selection.choices.items():
        hopeless = last_final is not None and last_final.choices[name] == choice
        waiting = choice.pick is None and not answer.final and not hopeless
        reason = "It waits for the final pass." if waiting else choice.reason
        buttons.append(
            f'<button class="chip {mark(choice.pick, answer.ancestry.true_k)}" data-action="{name}" '
            f'aria-pressed="{str(name == chosen).lower()}" title="{escape(reason or CRITERIA[name].assumes)}">'
            f"{escape(selection.title(name))} <b>{'…' if waiting else choice.pick or '–'}</b></button>"
        )
        if name == chosen:
            note = reason or CRITERIA[name].assumes
    return f'<div class="chips">{"".join(buttons)}</div><p class="assumes">{prose(note)}</p>'
