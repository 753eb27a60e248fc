"""What the Your data page says and offers in each state."""

from typing import NamedTuple

from whichk.app.pages.data_state import Desk
from whichk.app.pages.data_work import State
from whichk.core.analysis import Analysis, Comparison, Placement
from whichk.core.wording import listed

QUESTIONS = {
    "example": ("The example would take the place of your data and their results.", "Show the example"),
    "clear": ("This would forget your files, settings and results.", "Clear all"),
    "": ("", ""),
}


class Status(NamedTuple):
    text: str
    kind: str  # as in `Page.say`


def status(desk: Desk, stage: str = "", *, live: bool = False) -> Status:
    """`stage` is what the work of this state last said of itself. `live` says that the running fit is on show."""
    state, name = desk.state, desk.data.name if desk.data else ""
    if state is State.EMPTY:
        waiting = listed([file.name for file in desk.held.waiting()])
        return Status(waiting and f"{waiting} will be used when the rest comes.", "quick")
    if state is State.DONE:
        reopened = desk.data and isinstance(desk.data.content, Analysis | Comparison | Placement)
        return Status(f"Results for {name}{', reopened' * bool(reopened)}", "final")
    if state is State.FAILED:
        return Status(desk.failure, "failed")
    if state is State.STOPPED:
        sampled = desk.genotypes and desk.options.model == "structure"
        advice = "go on from where the chains were" if sampled else "start again"
        kept = desk.outcome.result if desk.outcome and desk.is_at_hand() else None
        where = f" after K = {max(kept.fits)} of Kmax = {kept.kmax}" if isinstance(kept, Analysis) else ""
        return Status(f"Stopped{where}. Press Fit to {advice}.", "quick")
    if state is State.READY:
        if desk.outcome and desk.data and desk.outcome.goal.key is desk.data.key:
            return Status("These results are for earlier settings. For the new ones, press Fit.", "quick")
        return Status("Check what was read, set any filters, and press Fit.", "quick")
    doing = {
        State.UPLOADING: f"Uploading {listed([path.name for path in desk.arriving.paths], 3) if desk.arriving else ''}",
        State.READING: "Reading",
        State.CHECKING: f"Filtering {name}",
        State.FITTING: f"{'Placing' if desk.onto else 'Fitting' if desk.genotypes else 'Comparing'} {name}",
        State.LABELLING: f"Labelling {name}" if desk.outcome and desk.outcome.laid_out else "Keeping the finished Ks",
    }[state]
    if state is State.FITTING and desk.can_fit():
        doing += " with the earlier settings"
    said = f"{doing}: {stage[0].lower()}{stage[1:]}" if stage else doing
    return Status(f"{said}…{' The results below are the earlier ones.' * bool(earlier(desk) and not live)}", "working")


def earlier(desk: Desk) -> str:
    """What the result on show is of, if that is not the present data and settings."""
    outcome, goal = desk.outcome, desk.goal
    if outcome is None or desk.is_at_hand():
        return ""
    same = goal is not None and outcome.goal.key is goal.key
    return f"Earlier results for {outcome.name}{', with other settings' * same}"


def way(desk: Desk) -> tuple[str, list[tuple[str, str]]]:
    """Where a nested or placed result stands, and the label and action of each button that leads elsewhere."""
    name, back = desk.data.name if desk.data else "", []
    if desk.trail:
        above = desk.trail[-1].outcome
        nest = above.result.nested if isinstance(above.result, Analysis | Placement) else None
        back = [(f"Back to {nest.part if nest else f'all of {above.name}'}", "back")]
    if desk.awaits_samples():
        return f"Drop the files of the new samples, to place them on this result of {name}.", [("Cancel", "unplace")]
    if desk.onto:
        return f"Dropped genotypes are placed on the result of {desk.onto.name}.", [
            *back,
            ("Fit them alone", "unplace"),
        ]
    if desk.trail:
        return " › ".join(filter(None, [name, desk.options.kept_as])), back
    if desk.base and desk.can_place():
        return f"Are these new samples for the earlier result of {desk.base.name}?", [("Place them on it", "place")]
    return "", []


def other(desk: Desk) -> tuple[str, list[tuple[str, str]]]:
    """Like `way`, for the result that a stopped fit has taken the place of."""
    if not desk.other or State.FITTING in desk.tasks:
        return "", []
    kind = "earlier, complete result" if desk.other.finished else "stopped fit"
    return f"The {kind} of {desk.other.name} is kept too.", [("Show it", "swap")]


def previews(desk: Desk) -> bool:
    """Whether what was read stands above the result. A quick refit simply takes the last one's place."""
    if desk.outcome is None or desk.data is None:
        return True
    fitting = desk.tasks.get(State.FITTING)
    quick = fitting and not fitting.long and desk.outcome.goal.key is desk.data.key
    return not (quick or desk.is_at_hand())


def actions(desk: Desk, *, zipping: bool = False, live: bool = False) -> list[tuple[str, str, str]]:
    """Each button's label, action and kind."""
    state, download = desk.state, "Download the earlier zip" if live and State.FITTING in desk.tasks else "Download zip"
    offered = {
        ("Stop", "stop", ""): state in (State.UPLOADING, State.READING, State.CHECKING, State.FITTING),
        ("Fit", "fit", "primary"): desk.can_fit() and state not in (State.UPLOADING, State.READING, State.CHECKING),
        ("Zipping…" if zipping else download, "zip", "primary" * (state is State.DONE)): desk.outcome,
        ("Try an example", "example", ""): True,
    }
    return [action for action, wanted in offered.items() if wanted]


def files(desk: Desk) -> tuple[str, str]:
    """Those in use, and those that wait."""
    data = desk.data
    used = listed([file.name for file in data.files], 3) if data else ""
    labels = f"{used and '; '}labels from {data.labels.name}" if data and data.labels else ""
    return used + labels, listed([file.name for file in desk.held.waiting()], 4)
