"""What the Your data page says and offers in each state."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from whichk.app.pages.data_controls import CONTROLS, choices_of
from whichk.app.pages.data_held import ReadOptions
from whichk.app.pages.data_history import HistoryEntry
from whichk.app.pages.data_state import Workspace
from whichk.app.pages.data_work import State
from whichk.app.server.link import to_text
from whichk.core.analysis import Analysis, Comparison, Placement
from whichk.core.analysis.summary import settings_of
from whichk.core.runs import Runs
from whichk.core.wording import counted, listed

QUESTIONS = {
    "example": ("The example would take the place of your data and their results.", "Show the example"),
    "clear": ("This would forget your files, settings and results.", "Clear all"),
    "": ("", ""),
}


class Status(NamedTuple):
    text: str
    kind: str  # as in `Page.say`


def status(workspace: Workspace, stage: str = "", *, live: bool = False) -> Status:
    """The status line. `stage` is the running task's last progress message, and `live` whether its bars are on show."""
    state, name = workspace.state, workspace.data.name if workspace.data else ""
    if state is State.EMPTY:
        waiting = listed([file.name for file in workspace.held.waiting()])
        return Status(waiting and f"{waiting} will be used when the rest comes.", "quick")
    if state is State.DONE:
        reopened = workspace.data and workspace.data.is_reopened
        return Status(f"Results for {name}{', reopened' * bool(reopened)}", "final")
    if state is State.FAILED:
        return Status(workspace.failure, "failed")
    if state is State.STOPPED:
        sampled = workspace.genotypes and workspace.options.model == "structure"
        advice = "go on from where the chains were" if sampled else "go on"
        stopped_result = workspace.outcome.result if workspace.outcome and workspace.matches_settings() else None
        where = ""
        if isinstance(stopped_result, Analysis):
            ended = stopped_result.fits.keys() - stopped_result.stand_ins
            where = f" after K = {max(ended)} of Kmax = {stopped_result.kmax}" if ended else " before any chains ended"
        return Status(f"Stopped{where}. Press Fit to {advice}.", "quick")
    if state is State.READY:
        if workspace.outcome and workspace.data and workspace.outcome.request.key is workspace.data.key:
            return Status("These results are for earlier settings. For the new ones, press Fit.", "quick")
        return Status("Check what was read, set any filters, and press Fit.", "quick")
    upload = workspace.arriving
    doing = {
        State.UPLOADING: f"Uploading {listed([path.name for path in upload.paths], 3) if upload else ''}",
        State.READING: "Reading",
        State.CHECKING: f"Filtering {name}",
        State.FITTING: f"{'Placing' if workspace.onto else 'Fitting' if workspace.genotypes else 'Comparing'} {name}",
        State.LABELLING: f"Labelling {name}"
        if workspace.outcome and workspace.outcome.laid_out
        else "Keeping the finished Ks",
    }[state]
    if state is State.FITTING and workspace.can_fit():
        doing += " with the earlier settings"
    text = f"{doing}: {stage[0].lower()}{stage[1:]}" if stage else doing
    return Status(
        f"{text}…{' The results below are the earlier ones.' * bool(earlier(workspace) and not live)}", "working"
    )


def earlier(workspace: Workspace) -> str:
    """The caption of a result that belongs to earlier data or settings. Empty if the result is current."""
    outcome, request = workspace.outcome, workspace.request
    if outcome is None or workspace.matches_settings():
        return ""
    same = request is not None and outcome.request.key is request.key
    return f"Earlier results for {outcome.name}{', with other settings' * same}"


def navigation(workspace: Workspace) -> tuple[str, list[tuple[str, str]]]:
    """The banner of a nested or projected result: its text, and the label and action of each of its buttons."""
    name, back = workspace.data.name if workspace.data else "", []
    if workspace.parents:
        parent = workspace.parents[-1]
        subset = parent.result.nested if isinstance(parent.result, Analysis | Placement) else None
        back = [(f"Back to {subset.part if subset else f'all of {parent.name}'}", "back")]
    if workspace.awaits_samples():
        return f"Drop the files of the new samples, to place them on this result of {name}.", [("Cancel", "unplace")]
    if workspace.onto:
        return f"Dropped genotypes are placed on the result of {workspace.onto.name}.", [
            *back,
            ("Fit them alone", "unplace"),
        ]
    if workspace.parents:
        return " › ".join(filter(None, [name, workspace.options.kept_as])), back
    if workspace.base and workspace.can_place() and not workspace.replaced:
        return f"Are these new samples for the earlier result of {workspace.base.name}?", [
            ("Place them on it", "place")
        ]
    return "", []


def replacement(workspace: Workspace) -> tuple[str, list[tuple[str, str]]]:
    """The banner that offers to undo a drop or a stopped fit's replacing of a result: its text and buttons."""
    entry, data = workspace.replaced, workspace.data
    if not (entry and data):
        return "", []
    name, restore, dismiss = entry.setup.data.name, f"restore:{entry.number}", ("Dismiss", "dismiss:replaced")
    if entry.setup.data.key is data.key:
        return f"The earlier, complete result of {name} is kept too.", [("Show it", restore), dismiss]
    place = [(f"Place them on {workspace.base.name}", "place")] if workspace.base and workspace.can_place() else []
    text = f"{data.name} took the place of {name}, which is kept under “Earlier results”."
    return text, [("Undo", restore), *place, dismiss]


def interruption(workspace: Workspace) -> tuple[str, list[tuple[str, str]]]:
    """The banner that asks whether other data may stop a long fit: its text and buttons."""
    source, data = workspace.interrupter, workspace.data
    if not (source and data):
        return "", []
    if isinstance(source, HistoryEntry):
        doing = f"Returning to {source.setup.data.name}"
    elif isinstance(source, ReadOptions):
        doing = "Reading the files in another way"
    else:
        doing = f"Using {listed([path.name for path in source.paths], 3)}"
    if workspace.runs_a_long_fit():
        text, yes, no = f"{doing} would stop the fit of {data.name}.", "Stop the fit and go on", "Keep fitting"
    else:
        text, yes, no = f"{doing} would take the place of {data.name}.", "Go on", "Keep mine"
    waiting = " Later drops wait for your answer." if workspace.queue[1:] else ""
    return text + waiting, [(yes, "interrupt:yes"), (no, "interrupt:no")]


def history(workspace: Workspace) -> list[tuple[int, str, str]]:
    """Each earlier result's number, its name, and what tells it from the others."""
    return [(entry.number, entry.setup.data.name, "; ".join(_traits(entry))) for entry in workspace.history]


def _traits(entry: HistoryEntry) -> list[str]:
    """Short phrases that tell an earlier result from the others, such as its Kmax and its changed settings."""
    setup, result = entry.setup, entry.outcome and entry.outcome.result
    content, traits = setup.data.content, []
    if isinstance(content, Runs):
        traits.append(counted(len(content.runs), "run"))
    elif setup.data.is_reopened:
        traits.append("reopened")
    elif isinstance(result, Analysis):
        traits.append(f"{'to' if result.finished else 'stopped after'} K = {max(result.fits, default=0)}")
    elif result is None:
        traits.append("not fitted")
    if setup.onto:
        traits.append(f"placed on {setup.onto.name}")
    if part := setup.chosen.get("kept_as"):
        traits.append(part)
    if not (isinstance(content, Runs) or setup.data.is_reopened):
        values = {**setup.chosen, **setup.supervision, **setup.reading.values()}
        changed = {name: value for name, value in values.items() if name in CONTROLS and name != "kmax"}
        traits += map(": ".join, _settings({n: value for n, value in changed.items() if value != CONTROLS[n].default}))
    traits += [f"labels from {setup.data.labels.name}"] if setup.data.labels else []
    return traits + ([f"column {setup.data.column}"] if setup.data.column else [])


def stored_settings(workspace: Workspace) -> list[tuple[str, str]]:
    """How a reopened result was made. No control shows that, since such a result cannot be fitted again."""
    content = workspace.data and workspace.data.content
    return _settings(settings_of(content)) if isinstance(content, Analysis | Comparison | Placement) else []


def _settings(values: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Each setting's label and value, as its control words them."""

    def worded(name: str, value: Any) -> tuple[str, str]:
        spec = CONTROLS.get(name)
        label = spec.label if spec else name.replace("_", " ").capitalize()
        if isinstance(value, list | tuple):
            return label, listed(value)
        if isinstance(value, bool):
            return label, "yes" if value else "no"
        return label, (choices_of(spec) if spec else {}).get(to_text(value), to_text(value))

    return [worded(name, value) for name, value in values.items() if value is not None]


def previews(workspace: Workspace) -> bool:
    """Whether to show the card "What was read" above the result. A quick refit of the same data needs none."""
    if workspace.outcome is None or workspace.data is None:
        return True
    fitting = workspace.tasks.get(State.FITTING)
    quick = fitting and not fitting.long and workspace.outcome.request.key is workspace.data.key
    return not (quick or workspace.matches_settings())


def actions(workspace: Workspace, *, zipping: bool = False, live: bool = False) -> list[tuple[str, str, str]]:
    """Each button's label, action and kind."""
    state, download = (
        workspace.state,
        "Download the earlier zip" if live and State.FITTING in workspace.tasks else "Download zip",
    )
    offered = {
        ("Stop", "stop", ""): state in (State.UPLOADING, State.READING, State.CHECKING, State.FITTING),
        ("Fit", "fit", "primary"): workspace.can_fit()
        and state not in (State.UPLOADING, State.READING, State.CHECKING),
        ("Zipping…" if zipping else download, "zip", "primary" * (state is State.DONE)): workspace.outcome,
        ("Try an example", "example", ""): True,
    }
    return [action for action, wanted in offered.items() if wanted]


def files(workspace: Workspace) -> tuple[str, str]:
    """The names of the files in use, and of the files that wait for others."""
    data = workspace.data
    used = listed([file.dropped_as if data.is_reopened else file.name for file in data.files], 3) if data else ""
    labels = f"{used and '; '}labels from {data.labels.name}" if data and data.labels else ""
    if data and data.coordinates and data.coordinates is not data.labels:
        labels += f"{(used or labels) and '; '}coordinates from {data.coordinates.name}"
    return used + labels, listed([file.name for file in workspace.held.waiting()], 4)
